"""What `./dev platform arm64` has cross-compiled, run under qemu."""

import json
import os
import subprocess
import time

import pytest
from bidder import Bidder
from harness import ROOT, run

ARM = ROOT / "build-arm64"
QEMU = ["qemu-aarch64", "-L", ARM / "root"]


def test_the_tests_of_core_pass():
    done = subprocess.run([*QEMU, ARM / "tests/core_tests"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    print(done.stdout)


def p_from(bidder):
    with bidder:
        while not (report := bidder.report())["queries"]:
            time.sleep(0.05)
        assert report["failures"] == 0
        return report["p"]


def check_same_p(model, items):
    emulated = [*QEMU, ARM / "tests/bidder"]
    here, there = (
        p_from(Bidder(model, {}, items)),
        p_from(Bidder(model, {}, items, program=emulated)),
    )
    assert len(set(here)) > 1
    # Each C library's exp may round the last bit in its own way.
    assert there == pytest.approx(here, rel=1e-15, abs=0)


@pytest.mark.parametrize(
    "flags", [[], ["--interactions", "--cross", "site:ad", "--numeric", "hour"]]
)
def test_a_model_that_was_learned_here_gives_the_same_p(tmp_path, flags):
    lines = run("generate", "--count", 100_000, "--ctr", 0.1).stdout
    run("train", "-", "--out", tmp_path / "model", "--bits", 16, *flags, stdin=lines)
    items = [json.loads(line)["features"] for line in lines.splitlines()[:500]]
    check_same_p(tmp_path / "model", [*items, {"city": "Sa\u0303o", "hour": "14.0"}])


@pytest.mark.parametrize(
    "model", sorted((ROOT / "tests/formats").glob("model-v*")), ids=os.path.basename
)
def test_a_stored_model_of_each_format_gives_the_same_p(model):
    check_same_p(model, [{"site": site, "ad": 1, "price": 0.5, "age": 30} for site in "abc"])
