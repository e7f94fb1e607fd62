"""What the model learns of its fields: a few worlds of the benchmark `gauntlet`, and reports."""

import functools
import json
import math
import random
from statistics import fmean

import field_feeds
import pytest
from harness import SANITIZED, Daemon, event, run
from pytest import approx

long_run = pytest.mark.skipif(SANITIZED, reason="millions of events, on one thread")
SMALL = ("--bits", 18)


@functools.lru_cache(maxsize=1)
def worlds_of(feed):
    return [feed(seed) for seed in range(3)]


@long_run
@pytest.mark.parametrize("flags", [(), ("--interactions",)], ids=["linear", "pairs"])
@pytest.mark.parametrize("name", field_feeds.FEEDS)
def test_one_odd_field_or_value_gets_its_true_p(name, flags):
    feed, limit = field_feeds.FEEDS[name]
    assert field_feeds.factor_off(worlds_of(feed), *SMALL, *flags) < limit


def placed_events(count):
    """The top position has four times the rate of the other, and goes mostly to ad 0."""
    rng = random.Random(1)
    for _ in range(count):
        ad = rng.randrange(2)
        top = rng.random() < (0.8 if ad == 0 else 0.2)
        geo = {"geo": rng.randrange(5)} if rng.random() < 0.75 else {}
        yield event(int(rng.random() < (0.2 if top else 0.05)), ad=ad, top=top, **geo)


@pytest.mark.parametrize(
    "flags", [(), ("--cross", "all"), ("--label-delay", 0), ("--optimizer", "adagrad")], ids=str
)
def test_a_training_only_field_takes_its_credit_and_is_left_out_of_bids(flags):
    with Daemon(*SMALL, "--training-only", "top", *flags) as daemon:
        daemon.send(placed_events(60_000))
        bids = [fmean(daemon.predict(ad=ad, geo=geo) for geo in range(5)) for ad in range(2)]
        assert bids == approx([0.125, 0.125], rel=0.15)
        assert daemon.predict(ad=0, top=True) == daemon.predict(ad=0)
        for _ in range(50):
            daemon.predict(ad=1, geo=1)
        stats = daemon.stats()
        assert daemon.call("GET", "/v1/features")["training_only"] == ["top"]
    assert stats["as_served"]["normalized_entropy"] > 0.99 > 0.95 > stats["normalized_entropy"]
    assert "top" not in json.dumps(stats["health"])


def test_the_fields_are_reported_strongest_first_with_their_gaps():
    with Daemon(*SMALL) as daemon:
        daemon.send(placed_events(20_000))
        assert daemon.stats()["fields"][0]["queries"] is None
        daemon.predict(ad="new", geo=1)
        fields = daemon.stats()["fields"]
    assert fields[0]["field"] == "top" and fields[0]["spread"] == approx(0.78, abs=0.15)
    by_name = {one["field"]: one for one in fields}
    assert by_name["geo"]["events"] == approx({"absent": 0.25, "unknown": 0}, abs=0.04)
    assert by_name["top"]["queries"] == {"absent": 1, "unknown": 0}
    assert by_name["ad"]["queries"] == {"absent": 0, "unknown": 1}


@pytest.mark.parametrize(
    "query", [{"ad": "0", "top": "true", "geo": "1"}, {"ad": "new"}, {"geo": ["1", "2", "9"]}, {}]
)
def test_coefficients_give_the_served_p_by_hand(query):
    with Daemon(*SMALL) as daemon:
        daemon.send(placed_events(5000))
        listing = daemon.call("GET", "/v1/coefficients")
        explained = daemon.call("POST", "/v1/explain", {"features": query})
    weights = {(one["field"], one["value"]): one["weight"] for one in listing["coefficients"]}
    z = listing["bias"]
    for field in "ad", "top", "geo":
        values = query.get(field, "(absent)")
        z += sum(weights.get((field, v), 0) for v in (values if type(values) is list else [values]))
    assert explained["p"] == approx(1 / (1 + math.exp(-z)), rel=1e-5)
    parts = explained["contributions"]
    assert explained["bias"] + sum(part["weight"] for part in parts) == approx(z, abs=1e-5)
    assert {part["field"] for part in parts} == {"ad", "top", "geo"}


def test_a_number_that_is_0_is_not_taken_for_one_that_is_missing():
    rng = random.Random(2)
    rates = {None: 0.3, 0: 0.05, 1: 0.1}
    counts = rng.choices(list(rates), k=60_000)
    with Daemon(*SMALL, "--numeric", "n") as daemon:
        daemon.send(event(int(rng.random() < rates[n]), n=n, site="a") for n in counts)
        assert {n: daemon.predict(n=n, site="a") for n in rates} == approx(rates, rel=0.2)


def test_a_field_cannot_be_both_training_only_and_ignored():
    flags = "--training-only", "top", "--ignore", "top"
    assert "both" in run("serve", *flags, status=2).stderr


@long_run
@pytest.mark.parametrize("flags", [(), ("-r", 10), ("--interactions",)], ids=str)
@pytest.mark.parametrize("replay", field_feeds.REPLAYS)
def test_events_that_come_twice_leave_the_highest_p_true(replay, flags):
    assert field_feeds.top_over_truth(field_feeds.REPLAYS[replay], 1, *flags) < 1.15


@long_run
def test_a_replay_of_request_ids_leaves_the_mean_p_true():
    assert field_feeds.replay_with_request_ids(1).factor_off() < 1.1
