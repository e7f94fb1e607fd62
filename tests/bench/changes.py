"""What a change of features does to p at once, and how soon an added cross is as good as any."""

import argparse
import json
import math
import tempfile
from statistics import fmean

from figures import table
from harness import Daemon, event, run
from real_logs import add_log_flags, given_logs

PROBES = 10_000


def generated(count, seed):
    lines = run("generate", "--count", count, "--ctr", 0.05, "--seed", seed).stdout.splitlines()
    return [(row["label"], row["features"]) for row in map(json.loads, lines)]


def learn(daemon, rows):
    daemon.send([event(label, **features) for label, features in rows])


def p_of(daemon, rows):
    items = [features for _, features in rows]
    return [
        p
        for start in range(0, len(items), 5000)
        for p in daemon.call("POST", "/v1/predict/batch", {"items": items[start : start + 5000]})[
            "p"
        ]
    ]


def worst_drop(name, rows, *flags):
    """Drops each field in turn after half of the log, and scores the events that come next."""
    half = len(rows) // 2
    probes = rows[half : half + PROBES]
    dropped, left_out = [], []
    with tempfile.TemporaryDirectory() as folder, Daemon("--data-dir", folder, *flags) as daemon:
        learn(daemon, rows[:half])
        before = fmean(p_of(daemon, probes))
        for field in rows[0][1]:
            without = [(y, {k: v for k, v in row.items() if k != field}) for y, row in probes]
            left_out.append(fmean(p_of(daemon, without)) / before - 1)
            undo = daemon.call("PUT", "/v1/features", {"ignore": [field]})["undo"]
            dropped.append(fmean(p_of(daemon, probes)) / before - 1)
            daemon.call("POST", "/v1/rollback", {"checkpoint": undo})
    return [name, *(f"{max(moves, key=abs):+.1%}" for moves in (dropped, left_out))]


def added_cross(cross):
    """NE on other events, for a cross that is never there, added after 200,000, or always there."""
    rows, probes = generated(1_000_000, 1), generated(100_000, 2)
    rate = fmean(label for label, _ in probes)
    entropy = -rate * math.log(rate) - (1 - rate) * math.log(1 - rate)

    def ne(daemon):
        pairs = zip(probes, p_of(daemon, probes), strict=True)
        return fmean(-math.log(p if label else 1 - p) for (label, _), p in pairs) / entropy

    results = []
    with Daemon() as never, Daemon() as added, Daemon("--cross", cross) as always:
        for start, end in (0, 200_000), (200_000, 400_000), (400_000, len(rows)):
            lines = [event(label, **features) for label, features in rows[start:end]]
            for daemon in never, added, always:
                daemon.send(lines)
            if start == 0:
                before = p_of(added, probes)
                added.call("PUT", "/v1/features", {"cross": cross.split(",")})
                after = p_of(added, probes)
                moved = fmean(abs(a / b - 1) > 0.02 for a, b in zip(after, before, strict=True))
                print(
                    f"Adding {cross} moves the mean p by {fmean(after) / fmean(before) - 1:+.3%},"
                )
                print(f"and {moved:.2%} of the p by over 2%.\n")
            results.append(
                [f"{end:,}", *(f"{ne(daemon):.4f}" for daemon in (never, added, always))]
            )
    table(["Events", "NE without", "Added", "From the start"], results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_log_flags(parser)
    logs = given_logs(parser.parse_args())
    rows = generated(400_000, 1)
    drops = [worst_drop("Generated", rows), worst_drop("Generated, `-r 10`", rows, "-r", 10)]
    drops += [worst_drop(log.name, log.rows, *log.flags) for log in logs]
    table(["Log", "Ignored", "Left out of the queries"], drops)
    added_cross("site:position,ad:device")


if __name__ == "__main__":
    main()
