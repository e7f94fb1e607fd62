"""Feeds that break while a daemon learns from them, in ways that leave the total looking right."""

from contextlib import contextmanager

from faults import reasons_of
from field_feeds import World, line
from harness import Daemon

STEP = 200  # Clicks' worth of events between two looks at the verdict.


class Traffic:
    """The usual world, with ten hosts. Amounts of it are in clicks' worth."""

    def __init__(self, daemon, seed, rate):
        self.daemon, self.world = daemon, World(seed, rate, host=10)
        self.world.shares["host"] = [1] * 10
        self.world.weigh("host", 10, 0)
        self.world.pin("site", 7, 0.02)
        self.world.events(self.world.rows(20_000))
        self.random = self.world.random

    def events(self, clicks):
        rows = self.world.rows(clicks / self.world.rate)
        return [(self.random.random() < self.world.truth(row), row) for row in rows]

    def deliver(self, events):
        self.daemon.send("".join(line(*one) for one in events).encode())

    def send(self, clicks, fault=list):
        self.deliver(fault(self.events(clicks)))

    def until(self, holds, fault=list, limit=2000):
        """Sends until the reasons are as wanted. Returns them, and the clicks' worth sent."""
        for sent in range(STEP, limit + 1, STEP):
            self.send(STEP, fault)
            if holds(reasons := reasons_of(self.daemon)):
                return reasons, sent
        raise AssertionError(f"after {limit} clicks' worth, the reasons are {reasons}")

    # Each of these breaks a list of events.

    def leak(self, events):
        return [
            (clicked, row | {"dwell": self.random.randrange(5)} if clicked else row)
            for clicked, row in events
        ]

    def clicks_lack_geo(self, events):
        return [(clicked, row | {"geo": None} if clicked else row) for clicked, row in events]

    def non_clicks_lack_geo(self, events):
        return [(clicked, row if clicked else row | {"geo": None}) for clicked, row in events]

    def dead_host(self, events):
        return [(clicked and row["host"] != 3, row) for clicked, row in events]

    def dead_device(self, events):
        return [(clicked and row["device"] != 0, row) for clicked, row in events]

    def lost_clicks(self, events):
        return [(clicked and self.random.random() < 0.4, row) for clicked, row in events]

    def bot(self, events):
        """It clicks as often as everyone else together."""
        bots = [(True, row) for row in self.world.rows(len(events) * self.world.rate, site=7)]
        return self.random.sample(events + bots, len(events) + len(bots))


# Each fault with its kind of reason, and what that must name.
BREAKS = {
    "leak": ("label_leak", "Only clicks have the field dwell"),
    "clicks_lack_geo": ("label_leak", "Only clicks lack the field geo"),
    "non_clicks_lack_geo": ("label_leak", "Only clicks have the field geo"),
    "dead_host": ("slice_jump", "host=3 fell"),
    "dead_device": ("slice_jump", "device=0 fell"),
    "lost_clicks": ("rate_step", "all traffic fell by"),
    "bot": ("slice_jump", "site=7 rose"),
}


@contextmanager
def sound_traffic(*flags, seed=1, rate=0.05):
    with Daemon("--bits", 16, *flags) as daemon:
        traffic = Traffic(daemon, seed, rate)
        traffic.send(2500)
        assert reasons_of(daemon) == {}
        yield traffic
