"""The memory of `train --shuffle` on a generated log that is ten times the size of its budget."""

import subprocess
import tempfile
from pathlib import Path

from log_scaling import PROGRAM, measure

BUDGET_MIB = 64


def generate(log, rows):
    with log.open("wb") as out:
        command = [PROGRAM, "generate", "--count", str(rows), "--format", "csv"]
        subprocess.run(command, stdout=out, check=True)
    return log.stat().st_size / 2**20


def main():
    with tempfile.TemporaryDirectory() as folder:
        log, model = Path(folder) / "log.csv", Path(folder) / "model"
        rows = int(10.1 * BUDGET_MIB / generate(log, 100_000) * 100_000)
        print(f"{rows:,} rows, {generate(log, rows):.0f} MiB")
        train = ("train", log, "--out", model, "--bits", 16)  # A large table would hide the peak.
        plain, shuffled = measure(*train), measure(*train, "--shuffle")
    for name, (seconds, mib) in ("train", plain), ("train --shuffle", shuffled):
        print(f"| `{name}` | {seconds:.2f} s, {mib:.0f} MiB |")
    assert shuffled[1] - plain[1] <= BUDGET_MIB, "shuffling took more than its budget"


if __name__ == "__main__":
    main()
