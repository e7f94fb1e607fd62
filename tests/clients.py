"""Builds and runs the programs in peers/drivers, which give every client the same commands."""

import json
import os
import shutil
import subprocess
import sys

from bidder import BUILD
from harness import ROOT

LANGUAGES = ["go", "java", "python"]
DRIVERS = ROOT / "tests/peers/drivers"


class ClientError(Exception):
    """Its text starts with the kind of error, which is the same in every language."""


class Driver:
    def __init__(self, command, settings):
        env = {
            **os.environ,
            "PYTHONPATH": str(ROOT / "proto/clients/python"),
            "LD_LIBRARY_PATH": str(BUILD),
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, env=env, encoding="utf-8", **pipes)
        print(json.dumps(settings), file=self.process.stdin)

    def __call__(self, do, timeout=60, **arguments):
        command = json.dumps({"do": do, "timeout": timeout, **arguments})
        print(command, file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        if "error" in answer:
            raise ClientError(f"{answer['error']}: {answer['message']}")
        return answer["result"]

    def close(self):
        self.process.communicate(timeout=60)
        assert self.process.returncode == 0  # Go's is not, after a data race.


def go(folder, verb, *flags, **env):
    cgo = {"CC": "gcc", **os.environ, "CGO_ENABLED": "1", **env}  # The race detector needs it too.
    subprocess.run(["go", verb, "-buildvcs=false", *flags], cwd=folder, env=cgo, check=True)


def build_driver(language, folder, checked=True):
    """Returns its command. Tests want it `checked`: with Go's race detector, and quick to start."""
    if language == "python":
        return [sys.executable, DRIVERS / "python.py"]
    if language == "go":
        flags = ["-race"] * checked + ["-o", folder / "driver"]
        go(DRIVERS / "go", "build", *flags, PKG_CONFIG_PATH=str(BUILD))
        return [folder / "driver"]
    shutil.copytree(ROOT / "proto/clients/java", folder, dirs_exist_ok=True)
    shutil.copytree(DRIVERS / "java", folder / "src/main/java", dirs_exist_ok=True)
    maven = ["mvn", "-q", "-B", "-Dmaven.compiler.failOnWarning", "package"]
    subprocess.run(maven, cwd=folder, check=True)
    quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"] * checked
    return ["java", *quick, "-cp", next(folder.glob("target/*-all.jar")), "clickodds.Driver"]
