"""Sends sound generated feeds to a daemon, and counts the alarms that begin."""

import argparse
import itertools
import subprocess
import sys
import time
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
    ("--ctr 0.02 --day-events 300000", "", 5_000_000),
    ("--ctr 0.02 --day-events 2000000 --world 1", "-r 10", 10_000_000),
    ("--ctr 0.02 --ad-events 200000 --world 2", "", 5_000_000),
    ("--ctr 0.02 --ad-events 1000000 --day-events 1000000 --world 3", "-r 10", 20_000_000),
]


def watch(feed, flags, count):
    command = [PROGRAM, "generate", "--count", str(count), "--format", "jsonl", *feed.split()]
    looks, alarms, first, before = 0, Counter(), {}, set()
    with (
        Daemon(
            "--monitor", "device,site" if "criteo" not in feed else "C1", *flags.split()
        ) as daemon,
        subprocess.Popen(command, stdout=subprocess.PIPE) as generator,
    ):
        # A prime number of lines, so that the looks fall at every phase of a flush.
        stride = 4999 if count <= 2_000_000 else 49_999
        while lines := b"".join(itertools.islice(generator.stdout, stride)):
            # The model is asked about events before it has learned them, as a bidder would ask.
            for line in lines.split(b"\n", 8)[:8]:
                daemon.call("POST", "/v1/predict", line)
            daemon.send(lines)
            looks += 1
            reasons = [
                one for one in daemon.stats()["health"]["reasons"] if one["kind"] != "not_ready"
            ]
            now = {f"{one['kind']} ({one['level']})" for one in reasons}
            alarms.update(now - before)
            before = now
            for one in reasons:
                first.setdefault(one["kind"], f"look {looks}: {one['message']}")
        # A jump may have come and gone between two looks.
        time.sleep(2.5)
        marks = daemon.call("GET", "/v1/history?seconds=86400")["marks"]
        first.update((mark["date"], mark["message"]) for mark in marks if mark["kind"] == "jump")
        alarms.update("jump in the history" for mark in marks if mark["kind"] == "jump")
    print(
        f"| {feed or 'steady'} | {flags} | {count:,} | {looks} | {dict(alarms) or 0} |", flush=True
    )
    for message in first.values():
        print(message, file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steady", type=int, default=100_000_000, help="events of plain traffic")
    steady = parser.parse_args().steady
    print("| Feed | Flags | Lines | Looks | Alarms |\n|---|---|---|---|---|")
    for feed in [*FEEDS, ("", "-r 10", steady)]:
        watch(*feed)


if __name__ == "__main__":
    main()
