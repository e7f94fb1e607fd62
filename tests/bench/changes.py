"""What a change of features does to p, how soon an added cross pays, and what dead ids cost."""

import argparse
import json
import math
import random
import tempfile
from itertools import pairwise
from statistics import fmean

from figures import table
from harness import Daemon, event, run
from real_logs import add_log_flags, given_logs

CTR = 0.05


def generated(count, seed):
    lines = run("generate", "--count", count, "--ctr", CTR, "--seed", seed).stdout.splitlines()
    return [(row["label"], row["features"]) for row in map(json.loads, lines)]


def learn(daemon, rows):
    daemon.send([event(label, **features) for label, features in rows])


def p_of(daemon, rows):
    return daemon.predict_all([features for _, features in rows])


def ignored(daemon, items, field):
    undo = daemon.call("PUT", "/v1/features", {"ignore": [field]})["undo"]
    p = daemon.predict_all(items)
    daemon.call("POST", "/v1/rollback", {"checkpoint": undo})
    return p


def left_out(daemon, items, field):
    return daemon.predict_all([{k: v for k, v in item.items() if k != field} for item in items])


def worst_drops(rows, count, ways, flags):
    """Drops each field in turn after half of the log, and scores so many of the next events. Gives
    the largest move of their mean p for each way of dropping."""
    half = len(rows) // 2
    items = [features for _, features in rows[half : half + count]]
    fields = dict.fromkeys(field for item in items for field in item)
    with tempfile.TemporaryDirectory() as folder, Daemon("--data-dir", folder, *flags) as daemon:
        learn(daemon, rows[:half])
        before = fmean(daemon.predict_all(items))
        moves = [[fmean(way(daemon, items, f)) / before - 1 for f in fields] for way in ways]
    return [f"{max(of_a_way, key=abs):+.1%}" for of_a_way in moves]


def drops(name, rows, *flags):
    """Shuffled, the events after the change have the same mix as those before it."""
    shuffled = random.Random(1).sample(rows, len(rows))
    return [
        name,
        *worst_drops(shuffled, 50_000, [ignored, left_out], flags),
        *worst_drops(rows, 10_000, [ignored], flags),
    ]


def added_cross(cross):
    """NE on other events, for a cross that is never there, added after 200,000, or always there."""
    probes = generated(100_000, 2)
    rate = fmean(label for label, _ in probes)
    entropy = -rate * math.log(rate) - (1 - rate) * math.log(1 - rate)

    def ne(daemon):
        pairs = zip(probes, p_of(daemon, probes), strict=True)
        return fmean(-math.log(p if label else 1 - p) for (label, _), p in pairs) / entropy

    results = []
    with Daemon() as never, Daemon() as added, Daemon("--cross", cross) as always:
        for start, end in pairwise([0, 200_000, 400_000, 1_000_000, 4_000_000]):
            text = run("generate", "--count", end - start, "--ctr", CTR, "--seed", end).stdout
            for daemon in never, added, always:
                daemon.send(text.encode())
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


def cost_of_ids(log):
    """Served NE at 16 bits, without and with three fields whose values never repeat."""

    def ne(rows):
        with Daemon("--bits", 16, *log.flags) as daemon:
            learn(daemon, rows)
            return daemon.stats()["as_served"]["normalized_entropy"]

    plain = ne(log.rows)
    with_ids = ne((y, row | dict.fromkeys("xyz", i)) for i, (y, row) in enumerate(log.rows))
    return [log.name, f"{plain:.4f}", f"{with_ids:.4f}", f"{with_ids / plain - 1:+.2%}"]


def after_dead_ads(dead=1_000_000, live=100, strong=10):
    """Each dead ad had 5 events. The strong live ones have five times the others' click rate."""
    draw = random.Random(1).random
    with Daemon() as daemon:
        daemon.send(f"{int(draw() < 0.05)} |ad dead{i // 5}" for i in range(5 * dead))
        ads = [i % live for i in range(1000 * live)]
        daemon.send(f"{int(draw() < (0.25 if ad < strong else 0.05))} |ad {ad}" for ad in ads)
        listed = daemon.call("GET", f"/v1/coefficients?field=ad&top={strong}")["coefficients"]
    found = {one["value"] for one in listed} & set(map(str, range(strong)))
    print(
        f"After {dead:,} dead ads, {len(found)} of the {strong} listed first are the strong ones."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_log_flags(parser)
    logs = given_logs(parser.parse_args())
    rows = generated(400_000, 1)
    moves = [drops("Generated", rows), drops("Generated, `-r 10`", rows, "-r", 10)]
    moves += [drops(log.name, log.rows, *log.flags) for log in logs]
    table(["Log", "Ignored", "Left out of the queries", "Ignored, in order of time"], moves)
    added_cross("site:position,ad:device")
    table(["Log", "NE", "With three ids", "Cost"], [cost_of_ids(log) for log in logs])
    after_dead_ads()


if __name__ == "__main__":
    main()
