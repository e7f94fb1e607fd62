"""Runs bidder.cpp, which scores a batch through libclickodds again and again."""

import json
import subprocess
from pathlib import Path

from harness import PROGRAM

BUILD = Path(PROGRAM).parent


class Bidder:
    """As a context manager it checks for a clean exit, with nothing printed by the library."""

    def __init__(self, source, shared, items, threads=1, pause=1000, program=None):
        command = [
            *(program or [BUILD / "tests" / "bidder"]),
            str(source),
            str(threads),
            str(pause),
        ]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, text=True, **pipes)
        for features in shared, *items, {}:
            print(*(f"{k}={v}" for k, v in features.items()), file=self.process.stdin)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.process.kill()
        out, errors = self.process.communicate(timeout=60)
        assert failure or (self.process.returncode, out, errors) == (0, "", ""), errors

    def report(self):
        """On the queries since the last report."""
        print(file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline() or self.process.stderr.read())
