"""Restarts with other flags, or with none, leave p right."""

import heapq
import json
import math
import random

import pytest
from harness import SANITIZED, Daemon
from pytest import approx

MINUTE, HOUR, START = 60, 3600, 1_600_000_000


def thinned(count):
    """Traffic with 2% clicks, of which 1 non-click in 10 is left."""
    return [f"{int(i % 59 < 10)} |ad a" for i in random.Random(1).sample(range(count), count)]


def test_upstream_r_is_saved_until_a_flag_changes_it(tmp_path):
    for flags in ["--bits", 10, "--upstream-r", 10], []:
        with Daemon("--data-dir", tmp_path, "--no-guard", *flags) as daemon:
            daemon.send(thinned(59_000))
            assert daemon.predict(ad="a") == approx(0.02, rel=0.1)
            (tmp_path / "model").write_bytes(daemon.model())
            daemon.kill()
    for flags in ["--data-dir", tmp_path, "--upstream-r", 1], ["--model", tmp_path / "model"]:
        with Daemon(*flags) as daemon:
            assert daemon.stats()["upstream_r"] == 1


class Conversions:
    """A tenth of the impressions convert, after a log-uniform delay of 1 minute to 8 hours."""

    PER_HOUR = 10_000

    def __init__(self):
        self.draws, self.shown, self.due = random.Random(1), 0, []

    @staticmethod
    def chance_within(seconds):
        return 0.1 * math.log(seconds / MINUTE) / math.log(8 * HOUR / MINUTE)

    def lines(self, hours):
        for _ in range(hours * self.PER_HOUR):
            self.shown += 1
            ts = START + self.shown * HOUR / self.PER_HOUR
            while self.due and self.due[0][0] <= ts:
                at, name = heapq.heappop(self.due)
                yield json.dumps({"conversion": name, "ts": at})
            yield json.dumps({"id": self.shown, "ts": ts, "features": {"ad": "a"}})
            if self.draws.random() < 0.1:
                delay = MINUTE * (8 * HOUR / MINUTE) ** self.draws.random()
                heapq.heappush(self.due, (ts + delay, self.shown))


def windows(join, attribution):
    return "--join-window", f"{join}s", "--attribution-window", f"{attribution}s"


@pytest.mark.skipif(SANITIZED, reason="300,000 events each, on one thread")
@pytest.mark.parametrize("from_file", [False, True], ids=["restart", "file"])
@pytest.mark.parametrize(
    ("before", "after", "settled"),
    [
        ((5 * MINUTE, 2 * HOUR), (HOUR, 2 * HOUR), 0),
        ((HOUR, 2 * HOUR), (5 * MINUTE, 2 * HOUR), 0),
        ((5 * MINUTE, 4 * HOUR), (5 * MINUTE, HOUR // 2), 0),
        # Nothing tells how many convert beyond the old window, until the new one has ended once.
        ((5 * MINUTE, HOUR // 2), (5 * MINUTE, 4 * HOUR), 6),
        ((5 * MINUTE, 0), (5 * MINUTE, 2 * HOUR), 4),
    ],
    ids=str,
)
def test_p_is_the_chance_within_the_new_windows(tmp_path, before, after, settled, from_file):
    traffic, state = Conversions(), ("--data-dir", tmp_path / "data")
    with Daemon("--bits", 10, *state, *windows(*before)) as daemon:
        daemon.send(traffic.lines(16))
        (tmp_path / "model").write_bytes(daemon.model())
    start = ("--model", tmp_path / "model") if from_file else state
    with Daemon(*start, *windows(*after)) as daemon:
        ratios = []
        for _ in range(13):
            ratios.append(daemon.predict(ad="a") / traffic.chance_within(after[1]))
            daemon.send(traffic.lines(1))
        print("p over the truth, by the hour:", *(f"{ratio:.2f}" for ratio in ratios))
        assert all(1 / 1.1 < ratio < 1.1 for ratio in ratios[settled:]), ratios
        stats = daemon.stats()
    fates = "learned", "sampled_out", "rejected", "pending", "click_lines", "held"
    assert sum(stats[fate] for fate in fates) == stats["received"]
    assert stats["guard"]["holds"] == 0
