"""Generated conversions that come days late, shared by the tests and the benchmark."""

import heapq
import json
import math
import random
from statistics import fmean
from typing import NamedTuple

from experiments import cross_entropy
from harness import Daemon

HOUR, DAY, WEEK = 3600, 86_400, 7 * 86_400
START = 1_600_000_000
EARLY_SHARE = 0.4
BOTH_WINDOWS = ("--join-window", "1h", "--attribution-window", "7d")


class Period(NamedTuple):
    day: float
    lines: list
    shown: list  # Each impression's features, its true p, and its campaign's age in days.


def periods(seed, days, per_day, varied_delays=False):
    """Two campaigns begin each day and run for eight. Gives six hours of traffic at a time."""
    rng = random.Random(seed)
    sites = [rng.gauss(0, 0.5) for _ in range(20)]
    campaigns = [
        (rng.gauss(0, 0.7), rng.uniform(0.15, 0.65) if varied_delays else EARLY_SHARE)
        for _ in range(2 * days + 1)
    ]
    due, count = [], per_day // 4
    for period in range(4 * days):
        lines, shown = [], []
        for i in range(period * count, (period + 1) * count):
            day = i / per_day
            ts = START + day * DAY
            while due and due[0][0] <= ts:
                at, name = heapq.heappop(due)
                lines.append(json.dumps({"conversion": name, "ts": at}))
            newest = int(2 * day)
            campaign, site = rng.randint(max(0, newest - 15), newest), rng.randrange(len(sites))
            effect, early_share = campaigns[campaign]
            p = 1 / (1 + math.exp(3.3 - effect - sites[site]))
            features = {"campaign": campaign, "site": site}
            lines.append(json.dumps({"id": i, "ts": ts, "features": features}))
            shown.append((features, p, day - campaign / 2))
            if rng.random() < p:
                early = rng.random() < early_share
                delay = HOUR * (rng.random() if early else (WEEK / HOUR) ** rng.random())
                heapq.heappush(due, (ts + delay, i))
        yield Period(period / 4, lines, shown)


class Served(NamedTuple):
    calibration: float  # Of the campaigns that are 2 to 6 days old.
    entropy: float  # The expected log loss, over that of the true p.
    stats: dict


def serve(traffic, flags, from_day, scale=1):
    """Asks for each period's p before it sends the period."""
    judged = []
    with Daemon("--bits", 14, *flags) as daemon:
        for period in traffic:
            if period.day >= from_day:
                sample = period.shown[::10]
                query = {"items": [features for features, _, _ in sample]}
                answers = daemon.call("POST", "/v1/predict/batch", query)["p"]
                for (_, truth, age), p in zip(sample, answers, strict=True):
                    judged.append((truth, min(p * scale, 0.99), age))
            assert daemon.send(period.lines) == [{"ack": len(period.lines)}]
        stats = daemon.stats()
    young = [(truth, p) for truth, p, age in judged if 2 <= age <= 6]
    return Served(
        sum(p for _, p in young) / sum(truth for truth, _ in young),
        fmean(cross_entropy(t, p) for t, p, _ in judged)
        / fmean(cross_entropy(t, t) for t, _, _ in judged),
        stats,
    )
