"""CPU time and peak memory of the offline commands on generated CSV logs of two lengths."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = os.environ.get("CLICKODDS", Path(__file__).resolve().parents[2] / "build" / "clickodds")
ARROW = Path(__file__).resolve().parents[2] / "build" / "arrow"
TO_PARQUET = """
import sys, pyarrow.csv, pyarrow.parquet
pyarrow.parquet.write_table(pyarrow.csv.read_csv(sys.argv[1]), sys.argv[2])
"""


def measure(*arguments):
    """Returns the command's CPU-seconds and its peak memory in MiB."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([PROGRAM, *map(str, arguments)], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure_commands(rows, folder):
    log, parquet, model = folder / "log.csv", folder / "log.parquet", folder / "model"
    with log.open("wb") as out:
        generate = [PROGRAM, "generate", "--count", str(rows), "--format", "csv"]
        subprocess.run(generate, stdout=out, check=True)
    # In a process of its own, since a command's peak memory counts this one's at the fork.
    subprocess.run([sys.executable, "-c", TO_PARQUET, log, parquet], cwd=ARROW, check=True)
    return {
        "train": measure("train", log, "--out", model),
        "train, Parquet": measure("train", parquet, "--out", model),
        "predict": measure("predict", log, "--model", model),
        "evaluate": measure("evaluate", log, "--model", model, "--by", "site"),
        "sweep": measure("sweep", log, "-r", "10,100", "--seeds", 2),
        "sample": measure("sample", log, "-r", 10),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs=2, default=[1_000_000, 10_000_000])
    lengths = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        short, long = (measure_commands(rows, Path(folder)) for rows in lengths)
    print(f"| Command | {lengths[0]:,} rows | {lengths[1]:,} rows |\n|---|---|---|")
    for command in short:
        cells = (f"{s:.2f} s, {mib:.0f} MiB" for s, mib in (short[command], long[command]))
        print(f"| `{command}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
