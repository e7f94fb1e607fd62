"""Puts this folder on the import path, and gives the harness's assertions pytest's detail."""

import pytest

pytest.register_assert_rewrite("harness")
