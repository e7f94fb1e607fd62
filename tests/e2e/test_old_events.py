"""Events with an old ts teach their values, but the level of p stays that of live events."""

import json
import random

import pytest
from field_feeds import last_week_beside_live
from harness import SANITIZED, Daemon
from pytest import approx

SMALL, NOW, WEEK = ("--bits", 16), 1_600_000_000, 7 * 86_400


def events(rate, count, ts_of_label, ad="a"):
    rng = random.Random(count)
    for _ in range(count):
        label = int(rng.random() < rate)
        yield json.dumps({"label": label, "ts": ts_of_label(label), "features": {"ad": ad}})


@pytest.mark.skipif(SANITIZED, reason="it is long, and the other tests run the same code")
@pytest.mark.parametrize(("live_has_ts", "warm_up", "r"), [(True, 0, 1), (False, 50_000, 10)])
def test_last_week_beside_live_events_leaves_p_true(live_has_ts, warm_up, r):
    assert last_week_beside_live(1, live_has_ts, warm_up).factor_off(*SMALL, "-r", r) < 1.1


def test_old_events_alone_leave_the_level_through_a_restart_until_they_are_the_feed(tmp_path):
    with Daemon(*SMALL, "--data-dir", tmp_path) as daemon:
        daemon.send(events(0.4, 5000, lambda _: NOW))
    with Daemon("--data-dir", tmp_path) as daemon:
        daemon.send(events(0.2, 15_000, lambda _: NOW - WEEK))
        assert daemon.predict(ad="a") == approx(0.4, rel=0.1)
        assert daemon.stats()["health"]["level"] == "ok"
        daemon.send(events(0.2, 20_000, lambda _: NOW - WEEK))
        assert daemon.predict(ad="a") == approx(0.2, rel=0.1)


@pytest.mark.parametrize("late", [0, 1])
def test_a_label_that_always_comes_a_week_later_is_no_other_level(late):
    with Daemon(*SMALL) as daemon:
        daemon.send(events(0.2, 10_000, lambda label: NOW - WEEK * (label == late)))
        assert daemon.predict(ad="a") == approx(0.2, rel=0.1)


def test_one_line_from_the_future_does_not_make_the_feed_old():
    with Daemon(*SMALL) as daemon:
        daemon.send(events(0.4, 5000, lambda _: NOW))
        daemon.send(events(0.4, 1, lambda _: NOW + WEEK))
        daemon.send(events(0.2, 10_000, lambda _: NOW))
        assert daemon.predict(ad="a") == approx(0.2, rel=0.1)
