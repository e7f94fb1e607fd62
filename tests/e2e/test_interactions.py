"""The crash tests again, with --interactions."""

import pytest
import test_state
from harness import Daemon, run


@pytest.fixture(scope="module")
def lines():
    return run("generate", "--count", 10_000, "--ctr", 0.1, "--format", "vw").stdout.splitlines()


def test_a_restart_equals_no_restart(tmp_path, lines):
    test_state.test_a_broken_run_equals_an_unbroken_one(tmp_path, lines, "--interactions -r 3")


def test_kills_lose_and_repeat_nothing(tmp_path, lines, monkeypatch):
    monkeypatch.setenv("CLICKODDS_INTERACTIONS", "true")
    test_state.test_kills_at_random_moments_lose_and_repeat_nothing(tmp_path, lines, 1)
    monkeypatch.delenv("CLICKODDS_INTERACTIONS")
    with Daemon("--data-dir", tmp_path) as daemon:
        assert daemon.call("GET", "/v1/features")["interactions"]
