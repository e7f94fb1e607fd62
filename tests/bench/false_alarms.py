"""Sends sound generated feeds to a daemon, and counts the looks at which it faults the model."""

import argparse
import itertools
import subprocess
import sys
from collections import Counter

from harness import PROGRAM, Daemon

# The flags of `generate`, those of `serve`, and how many lines.
FEEDS = [
    *((f"--ctr 0.005 --flush {clicks}", "-r 10", 2_000_000) for clicks in (70, 140, 350)),
    ("--campaign-events 20000", "", 1_200_000),
    ("--campaign-events 20000 --world 1", "-r 10", 1_200_000),
    ("--campaign-events 20000 --world 2", "", 1_200_000),
    *((f"--upstream-r {r} --weighted", "", 200_000) for r in (300, 1000)),
    ("--counted 1000", "", 100_000),
    *((f"--ctr 0.024 --upstream-r {r}", "", 100_000) for r in (3000, 10_000)),
    ("--price", "--numeric price", 1_000_000),
    ("--ctr 0.1", "--interactions", 500_000),
    ("--shape criteo", "-r auto", 1_000_000),
]


def watch(feed, flags, count):
    command = [PROGRAM, "generate", "--count", str(count), "--format", "jsonl", *feed.split()]
    looks, alarms, first = 0, Counter(), {}
    with (
        Daemon(
            "--monitor", "device,site" if "criteo" not in feed else "C1", *flags.split()
        ) as daemon,
        subprocess.Popen(command, stdout=subprocess.PIPE) as generator,
    ):
        # A prime number of lines, so that the looks fall at every phase of a flush.
        stride = 4999 if count <= 2_000_000 else 49_999
        while lines := b"".join(itertools.islice(generator.stdout, stride)):
            daemon.send(lines)
            looks += 1
            for reason in daemon.stats()["health"]["reasons"]:
                alarms[reason["kind"]] += 1
                first.setdefault(reason["kind"], f"look {looks}: {reason['message']}")
    del alarms["not_ready"]
    print(
        f"| {feed or 'steady'} | {flags} | {count:,} | {looks} | {dict(alarms) or 0} |", flush=True
    )
    for kind in alarms:
        print(first[kind], file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steady", type=int, default=100_000_000, help="events of plain traffic")
    steady = parser.parse_args().steady
    print("| Feed | Flags | Lines | Looks | Alarms |\n|---|---|---|---|---|")
    for feed in [*FEEDS, ("", "-r 10", steady)]:
        watch(*feed)


if __name__ == "__main__":
    main()
