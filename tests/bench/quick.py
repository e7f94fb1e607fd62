"""The headline ratios of the benchmark `speed`, from one short round. It takes about a minute."""

import argparse
import tempfile
from pathlib import Path

from figures import table
from load import generate, ingest_cost
from speed import add_peer_flags, fwumious_wabbit, vowpal_wabbit

# The peers' log, its events, and the daemon's flags for each row that is compared with it.
CASES = {
    "plain": (2_000_000, {"Text, r = 1": [], "Text, r = 100": ["-r", 100]}),
    "crossed": (300_000, {"Text, `--cross all`": ["--cross", "all"]}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_peer_flags(parser)
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for log, (events, cases) in CASES.items():
            path = generate(Path(folder, f"{log}.vw"), events, "vw")
            vw = vowpal_wabbit(path, *["-q", "::"] * (log == "crossed"))
            fw = options.fwumious and fwumious_wabbit(options.fwumious, path, log).cpu
            for name, flags in cases.items():
                ours = ingest_cost(path, *flags)
                base = options.baseline and ingest_cost(path, *flags, program=options.baseline).cpu
                ratios = (
                    f"{theirs / ours.cpu:.2f} ×" if theirs else "" for theirs in (vw, fw, base)
                )
                rows.append([name, f"{events / ours.cpu:,.0f}", *ratios])
    peers = "Vowpal Wabbit", "Fwumious Wabbit", "Baseline"
    table(["Events per CPU-second", "clickodds", *peers], rows)


if __name__ == "__main__":
    main()
