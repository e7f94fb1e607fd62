"""The commands of docs/tutorial.md work, and give what it says."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAM, ROOT, SANITIZED, free_port
from logs import results


def blocks(language):
    tutorial = (ROOT / "docs" / "tutorial.md").read_text()
    return re.findall(f"^```{language}\n(.*?)^```", tutorial, re.MULTILINE | re.DOTALL)


def words(text):
    """Leaves out the figures, of which some are times."""
    return " ".join(re.findall("[A-Za-z_]{2,}", text))


@pytest.mark.skipif(SANITIZED, reason="too long, and other tests run each of its commands")
def test_the_tutorial(tmp_path):
    events, http = (f"127.0.0.1:{free_port()}" for _ in range(2))
    script = "".join(blocks("sh")).replace("127.0.0.1:7600", events).replace("127.0.0.1:7601", http)
    path = f"{Path(PROGRAM).resolve().parent}:{os.environ['PATH']}"
    with subprocess.Popen(
        ["bash", "-euc", script],
        cwd=tmp_path,
        env={**os.environ, "PATH": path, "CLICKODDS_EVENTS": events, "CLICKODDS_HTTP": http},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            assert shell.wait(300) == 0
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)  # A failure would leave the daemon running.
        output = shell.stdout.read()

    for shown in blocks("text"):
        assert words(shown) in words(output)
    days, both = [tmp_path / "monday.csv", tmp_path / "tuesday.csv"], tmp_path / "both.model"
    results("train", *days, "-r", 10, "--out", both)
    served, trained = (
        results("coefficients", "--model", m) for m in (tmp_path / "latest.model", both)
    )
    assert served["coefficients"] == trained["coefficients"]
