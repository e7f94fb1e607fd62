"""Generated feeds as they really come, shared by the tests and the benchmark of the learner.

Each function runs one against a daemon. `size` scales the amount of traffic, and 1 is the
benchmark's. "p/truth" is the sum of served p over the sum of true p, on fixed queries.
"""

import json
import math
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from harness import PROGRAM, Daemon, run, wait_for


class Trial:
    """A daemon, and fixed queries on the world that it is sent."""

    def __init__(self, daemon, seed, world, queries=5000):
        self.daemon, self.seed, self.world = daemon, seed, ("--world", seed, *world)
        with tempfile.NamedTemporaryFile() as truth:
            flags = (*self.world, "--seed", 1 << 40, "--truth", truth.name)
            lines = run("generate", "--count", queries, *flags).stdout.splitlines()
            self.rate = fmean(map(float, Path(truth.name).read_text().split()))
        self.queries = [json.loads(line)["features"] for line in lines]

    def mean_p(self, **changed):
        return fmean(self.daemon.predict_all([{**query, **changed} for query in self.queries]))

    def look(self):
        return self.mean_p() / self.rate

    def send(self, lines, *flags, looks=1, keep=None):
        """Sends so many more lines, in equal parts, and gives p/truth after each part."""
        self.seed += 1000
        command = [PROGRAM, "generate", "--count", round(lines), *self.world, "--seed", self.seed]
        seen = []
        with subprocess.Popen([*map(str, (*command, *flags))], stdout=subprocess.PIPE) as feed:
            for _ in range(looks):
                part = filter(keep, islice(feed.stdout, math.ceil(lines / looks)))
                assert all("ack" in reply for reply in self.daemon.send(b"".join(part)))
                seen.append(self.look())
        return seen

    def outcome(self, ratio):
        stats = self.daemon.stats()
        guard = stats["guard"]
        return Outcome(ratio, guard["dropped"], guard["holds"], stats["model_restarts"])


class Outcome(NamedTuple):
    figure: float
    dropped: int
    holds: int
    restarts: int


@contextmanager
def trial(seed, world, *flags, **options):
    with Daemon(*flags) as daemon:
        yield Trial(daemon, seed, world, **options)


TEXT = ("--format", "vw")


def settled(seed, flags, lines, world, *feed):
    """The mean p/truth over the second half of a feed."""
    with trial(seed, world, *flags) as t:
        return t.outcome(fmean(t.send(lines, *feed, looks=20)[10:]))


def flushed(seed, flags, size, clicks):
    feed = ("--flush", clicks, *TEXT)
    return settled(seed, ("-r", 10, *flags), 2e6 * size, ("--ctr", 0.005), *feed)


def campaigns(seed, flags, size):
    with trial(seed, ("--ctr", 0.02), *flags) as t:
        t.send(200_000 * size, *TEXT)
        t.send(1.2e6 * size, "--campaign-events", 20_000, *TEXT)
        stats = t.daemon.stats()
        return t.outcome(stats["as_served"]["calibration"])


def weighted(seed, flags, size, weight):
    feed = ("--upstream-r", weight, "--weighted", *TEXT)
    return settled(seed, flags, 30_000 * size, ("--ctr", 0.002), *feed)


def counted(seed, flags, size):
    return settled(seed, flags, 100_000 * size, ("--ctr", 0.01), "--counted", 1000, *TEXT)


def thinned(seed, flags, size, upstream_r):
    return settled(seed, flags, 200_000 * size, ("--ctr", 0.024), "--upstream-r", upstream_r)


def heavy_click(t, weight):
    t.daemon.send([json.dumps({"label": 1, "weight": weight, "features": t.queries[0]})])


def one_heavy_click(seed, flags, size):
    with trial(seed, ("--ctr", 0.01), *flags) as t:
        t.send(1e6 * size, *TEXT)
        heavy_click(t, 1000)
        return t.outcome(t.look())


def heavy_click_and_dead_feed(seed, flags, size):
    with trial(seed, ("--ctr", 0.01), *flags) as t:
        t.send(1e6 * size, *TEXT)
        heavy_click(t, 100_000)
        t.send(100_000 * size, *TEXT)
        return t.outcome(t.send(100_000, *TEXT, keep=lambda line: line.startswith(b"-"))[0])


def steady(seed, flags, size, queries=5000):
    """The root mean square of p/truth - 1, over 50 looks. The model lacks some of the truth, so the
    choice of 5,000 queries adds about 0.8% of its own, the same at every look."""
    with trial(seed, ("--ctr", 0.02), *flags, queries=queries) as t:
        t.send(600_000 * size, "--upstream-r", 10)
        looks = t.send(300_000 * size, "--upstream-r", 10, looks=50)
        return t.outcome(math.sqrt(fmean((look - 1) ** 2 for look in looks)))


class Prices(NamedTuple):
    odds_ratio: float  # Between the prices 3.5 and 0.5. The truth is 6.
    after_outlier: float  # p/truth, over what it was before.
    later_odds_ratio: float
    warnings: float
    far_query: float  # The mean p at a price of 400, over that at 4.
    out_of_range: float


def prices(seed, flags, size, outlier):
    with trial(seed, ("--ctr", 0.01, "--price"), "--numeric", "price", *flags) as t:

        def odds_ratio():
            priced = ([{**query, "price": x} for query in t.queries] for x in (3.5, 0.5))
            logits = [
                fmean(math.log(p / (1 - p)) for p in t.daemon.predict_all(items))
                for items in priced
            ]
            return math.exp(logits[0] - logits[1])

        (before,), first = t.send(1e6 * size, *TEXT), odds_ratio()
        t.daemon.send([json.dumps({"label": 0, "features": {**t.queries[0], "price": outlier}})])
        after = t.look() / before
        t.send(100_000 * size, *TEXT)
        later, far = odds_ratio(), t.mean_p(price=400) / t.mean_p(price=4)
        warned = 'clickodds_warnings_total{kind="outlier"}'
        warnings = wait_for(lambda: t.daemon.metrics()[warned])
        out_of_range = t.daemon.metrics()["clickodds_out_of_range_amounts_total"]
        return Prices(first, after, later, warnings, far, out_of_range)


# The feeds whose p/truth must be within 10%, with nothing dropped and no restart.
SOUND = {
    **{f"Clicks flushed {n} at a time, r = 10": (flushed, n) for n in (70, 140, 350)},
    "60 new campaigns, one after another": (campaigns,),
    **{f"Non-clicks that weigh {n:,}": (weighted, n) for n in (300, 1000)},
    "Counted rows of 1,000 impressions": (counted,),
    **{f"`upstream_r` {n:,} at 2.4% clicks": (thinned, n) for n in (3000, 10_000)},
}
