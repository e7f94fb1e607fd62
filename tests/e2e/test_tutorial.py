"""The commands of the manual work, and give what it says."""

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
    text = (ROOT / "docs/tutorial.md").read_text()
    return re.findall(f"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


NUMBER = r"(?<![\w.])[-+]?\d+(?:,\d{3})*(?:\.\d+)?"


def figures_shown(shown, output):
    """Finds a block of the manual in the output, and pairs their figures. Times are left out, and
    so is whatever `…` stands for."""
    parts = re.split(f"({NUMBER})", shown.strip())
    texts = (r".*?".join(map(re.escape, text.split("…"))) for text in parts[::2])
    pattern = f" *({NUMBER})".join(re.sub(r"(\\\s)+", r"\\s+", text) for text in texts)
    found = re.search(pattern, output, re.DOTALL)
    assert found, f"the output does not have:\n{shown}\nIt is:\n{output}"
    triples = zip(parts[1::2], found.groups(), parts[2::2], strict=True)
    return [(ours, real) for ours, real, after in triples if not re.match(r" s\b", after)]


def agree(shown, real):
    """A count is exact. Another machine's libm may move the last digits of any other figure."""
    if "." not in shown:
        return shown == real
    last_digit = 10 ** -len(shown.split(".")[1])
    ours, theirs = (float(figure.replace(",", "")) for figure in (shown, real))
    return ours == pytest.approx(theirs, abs=1.01 * last_digit, rel=1e-4)


def run_commands(tmp_path):
    """Runs the tutorial's commands on free ports, and gives their output."""
    ports = {str(port): str(free_port()) for port in (7600, 7601)}
    script = re.sub("|".join(ports), lambda port: ports[port[0]], "".join(blocks("sh")))
    events, http = (f"127.0.0.1:{ports[port]}" for port in ("7600", "7601"))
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
        return shell.stdout.read()


@pytest.mark.skipif(SANITIZED, reason="too long, and other tests run each of its commands")
def test_the_tutorial(tmp_path):
    output = run_commands(tmp_path)
    for shown in blocks("text"):
        wrong = [pair for pair in figures_shown(shown, output) if not agree(*pair)]
        assert not wrong, f"the tutorial's figures and the real ones are {wrong}, in:\n{shown}"
    days, both = [tmp_path / "monday.csv", tmp_path / "tuesday.csv"], tmp_path / "both.model"
    results("train", *days, "-r", 10, "--out", both)
    served, trained = (
        results("coefficients", "--model", m) for m in (tmp_path / "latest.model", both)
    )
    assert served["coefficients"] == trained["coefficients"]
