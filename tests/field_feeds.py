"""Generated feeds in which one field, or one value, is out of the ordinary.

Each function makes the events, and queries whose true probabilities are known.
"""

import json
import math
import random
import time
from itertools import accumulate
from statistics import fmean, geometric_mean
from typing import NamedTuple

from harness import Daemon

QUERIES = 4000


class World:
    """Fields whose nth value comes 1/n as often as the first, and has a Gaussian weight."""

    def __init__(self, seed, rate=0.02, **sizes):
        self.random = random.Random(seed)
        self.rate, self.bias = rate, None
        self.shares, self.weights = {}, {}
        for field, size in {"site": 100, "ad": 200, "device": 4, "geo": 20, **sizes}.items():
            self.shares[field] = [1 / (n + 1) for n in range(size)]
            self.weigh(field, size, 0.5)

    def weigh(self, field, size, deviation):
        self.weights[field] = {n: self.random.gauss(0, deviation) for n in range(size)}

    def pin(self, field, value, share):
        """Gives a value this share of the traffic."""
        shares = self.shares[field]
        shares[value] = share / (1 - share) * (sum(shares) - shares[value])

    def rows(self, count, **fixed):
        columns = [
            self.random.choices(range(len(s)), cum_weights=list(accumulate(s)), k=round(count))
            for s in self.shares.values()
        ]
        return [dict(zip(self.shares, v, strict=True), **fixed) for v in zip(*columns, strict=True)]

    def odds(self, row):
        return math.exp(sum(weights.get(row.get(f), 0) for f, weights in self.weights.items()))

    def truth(self, row):
        return 1 / (1 + 1 / (self.bias * self.odds(row)))

    def events(self, rows):
        """The first call sets the bias, so that these rows have the world's rate."""
        self.bias = self.bias or self.rate / fmean(map(self.odds, rows[:20_000]))
        return [line(self.random.random() < self.truth(row), row) for row in rows]

    def feed(self, events, rows, without=None):
        queries = [{f: str(v) for f, v in row.items() if v is not None} for row in rows]
        for query in queries:
            query.pop(without, None)
        return Feed("".join(events).encode(), queries, fmean(map(self.truth, rows)))


def line(clicked, row):
    fields = " ".join(f"|{field} {value}" for field, value in row.items() if value is not None)
    return f"{1 if clicked else -1} {fields}\n"


class Feed(NamedTuple):
    events: bytes
    queries: list
    truth: float  # The mean over the queries.

    def factor_off(self, *flags):
        """By how much the served p is off, up or down."""
        with Daemon(*flags) as daemon:
            assert all("ack" in reply for reply in daemon.send(self.events))
            ratio = fmean(daemon.predict_all(self.queries)) / self.truth
        return max(ratio, 1 / ratio)


def factor_off(feeds, *flags):
    return geometric_mean(feed.factor_off(*flags) for feed in feeds)


def nulls(seed):
    world = World(seed, geo=60)
    world.weights["geo"][None] = -0.7
    rows = world.rows(200_000)
    for row in rows:
        if world.random.random() < 0.25:
            row["geo"] = None
    return world.feed(world.events(rows), world.rows(QUERIES, geo=None))


def new_version(seed):
    world = World(seed, rate=0.005)
    events = world.events(world.rows(300_000, version=1))
    return world.feed(events, world.rows(QUERIES, version=2))


def queries_lack_a_field(seed):
    world = World(seed)
    world.weigh("geo", 20, 1)
    return world.feed(world.events(world.rows(200_000)), world.rows(QUERIES), without="geo")


def fallen_ad(seed):
    world = World(seed)
    world.pin("ad", 3, 0.05)
    events = world.events(world.rows(400_000))
    world.weights["ad"][3] -= math.log(3)
    events += world.events(world.rows(200_000))
    return world.feed(events, world.rows(QUERIES, ad=3))


def new_campaign(seed):
    world = World(seed, ad=240)
    world.shares["ad"] = [1] * 240
    for field, count, deviation in ("advertiser", 30, 0.8), ("campaign", 60, 0.2), ("ad", 240, 0.2):
        world.weigh(field, count, deviation)
    rows = world.rows(400_000)
    for row in rows:
        row.update(campaign=row["ad"] // 4, advertiser=row["ad"] // 8)
    worst = sorted(range(30), key=world.weights["advertiser"].get)[:5]
    new = [
        row
        for advertiser in worst
        for row in world.rows(QUERIES / 5, advertiser=advertiser, campaign="new", ad="new")
    ]
    return world.feed(world.events(rows), new)


def near_copies(seed):
    world = World(seed, site=5000)

    def with_copies(rows):
        for row in rows:
            for copy in range(20):
                differs = world.random.random() < 0.05
                row[f"site{copy}"] = world.random.randrange(5000) if differs else row["site"]
        return rows

    worst = set(sorted(range(200), key=world.weights["ad"].get)[:40])
    queries = [row for row in world.rows(5 * QUERIES) if row["ad"] in worst]
    return world.feed(world.events(with_copies(world.rows(400_000))), with_copies(queries))


def bot(seed):
    world = World(seed)
    world.pin("site", 8, 0.02)
    events = world.events(world.rows(300_000))
    burst = world.events(world.rows(25_000))
    burst += [line(True, row) for row in world.rows(1500, site=8)]
    world.random.shuffle(burst)
    events += burst + world.events(world.rows(100_000))
    return world.feed(events, world.rows(QUERIES, site=8))


# Each feed, and the factor by which p may be off.
FEEDS = {
    "A field is NULL in a quarter of the events, which click less": (nulls, 1.08),
    "A field that had one value gets another": (new_version, 1.25),
    "Queries lack a strong field that every event has": (queries_lack_a_field, 1.08),
    "An ad's odds have fallen to a third": (fallen_ad, 1.3),
    "A new campaign of a weak advertiser": (new_campaign, 1.55),
    "The weak ads, beside 20 near copies of the site": (near_copies, 1.3),
    "A site that a bot has left": (bot, 1.35),
}


def last_quarter_again(events):
    return events + events[-len(events) // 4 :]


def some_batches_twice(events):
    batches = (events[at : at + 5000] for at in range(0, len(events), 5000))
    return [one for n, batch in enumerate(batches) for one in batch * (2 if n % 10 == 9 else 1)]


REPLAYS = {
    "The last quarter comes again": last_quarter_again,
    "One batch of 5,000 in ten comes twice": some_batches_twice,
}


def top_over_truth(replay, seed, *flags):
    """Of the highest 1% of p, beside a field of 200,000 user ids that has no effect."""
    world = World(seed)

    def with_users(rows):
        return [{**row, "user": world.random.randrange(200_000)} for row in rows]

    events = replay(world.events(with_users(world.rows(200_000))))
    rows = with_users(world.rows(20_000))
    feed = world.feed(events, rows)
    with Daemon(*flags) as daemon:
        daemon.send(feed.events)
        pairs = zip(daemon.predict_all(feed.queries), map(world.truth, rows), strict=True)
    served, true = map(sum, zip(*sorted(pairs)[-len(rows) // 100 :], strict=True))
    return served / true


def replay_with_request_ids(seed):
    world = World(seed)

    def with_ids(rows):
        return [{**row, "request": f"r{world.random.getrandbits(60)}"} for row in rows]

    events = last_quarter_again(world.events(with_ids(world.rows(200_000))))
    return world.feed(events, with_ids(world.rows(QUERIES)))


def last_week_beside_live(seed, live_has_ts=True, warm_up=50_000):
    """Last week had 0.6 of the odds, and comes at three times the pace, in batches."""
    world, now = World(seed), round(time.time())
    world.events(world.rows(20_000))

    def events(count, ts, odds=1):
        for row in world.rows(count):
            label = int(world.random.random() < odds * world.truth(row))
            yield json.dumps({"label": label, "features": row} | ({"ts": ts} if ts else {})) + "\n"

    live_ts = now if live_has_ts else None
    lines = list(events(warm_up, live_ts))
    for batch in range(60):
        lines += [*events(3000, now - 7 * 86_400 + batch, 0.6), *events(1000, live_ts)]
    return world.feed(lines, world.rows(QUERIES))
