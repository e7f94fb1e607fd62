"""Puts this folder on the import path, gives the harness's assertions pytest's detail, and tells
ctest what was skipped."""

import os

import pytest

pytest.register_assert_rewrite("harness")


def pytest_sessionfinish(session):
    if "SKIPS" not in os.environ:
        return
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    skipped = outcomes.get("skipped", [])
    with open(os.environ["SKIPS"], "a") as skips:
        skips.writelines(f"{report.longrepr[2]}: {report.nodeid}\n" for report in skipped)
    went_well = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if went_well and skipped and "passed" not in outcomes:
        session.exitstatus = 77  # SKIP_RETURN_CODE in CMakeLists.txt.
