"""The events that have a rare value, an optional field or a number get their true p."""

import json
import math
import random
from statistics import fmean

import pytest
from harness import SANITIZED, Daemon, event, wait_for
from pytest import approx

long_run = pytest.mark.skipif(SANITIZED, reason="many events, on one thread")
SMALL = ("--bits", 18)


def sigmoid(z):
    return 1 / (1 + math.exp(-z))


def traffic(count, draw, base=-3.5):
    """`draw` gives some more features, and what they add to the logit."""
    rng = random.Random(1)
    for _ in range(count):
        features, effect = draw(rng)
        yield event(int(rng.random() < sigmoid(base + effect)), ad=rng.randrange(5), **features)


def mean_p(daemon, items):
    return fmean(daemon.predict_all([item | {"ad": ad} for item in items for ad in range(5)]))


@long_run
def test_values_that_come_a_few_times_are_not_overbid_where_clicks_are_rare():
    def draw(rng):
        return ({"deal": rng.randrange(3000)} if rng.random() < 0.05 else {}), 0

    with Daemon(*SMALL) as daemon:
        daemon.send(traffic(600_000, draw, base=-4.6))
        deals = mean_p(daemon, [{"deal": deal} for deal in range(3000)])
    assert deals == approx(sigmoid(-4.6), rel=0.15)


@long_run
@pytest.mark.parametrize("effect", [-1, 1])
@pytest.mark.parametrize("share", [0.03, 0.15])
def test_having_an_id_counts_although_each_id_is_new(share, effect):
    def draw(rng):
        return ({"user": rng.randrange(10**9)}, effect) if rng.random() < share else ({}, 0)

    with Daemon(*SMALL) as daemon:
        daemon.send(traffic(300_000, draw, base=-2.5))
        assert mean_p(daemon, [{"user": "new"}]) == approx(sigmoid(effect - 2.5), rel=0.3)
        assert mean_p(daemon, [{}]) == approx(sigmoid(-2.5), rel=0.05)


def numbers(usual, missing):
    """A standard deviation of 12 adds 0.5 to the logit, and having the number adds 0.3."""

    def draw(rng):
        if rng.random() < missing:
            return {}, 0
        x = round(rng.gauss(usual, 12))
        return {"x": x}, 0.3 + 0.5 * (x - usual) / 12

    return draw


@long_run
@pytest.mark.parametrize(
    ("usual", "missing", "flags"),
    [
        (1990, 0, ()),
        (-700, 0.3, ()),
        (40, 0.7, ()),
        (1990, 0.95, ()),
        (1990, 0.3, ("--interactions",)),
    ],
    ids=str,
)
def test_a_number_learns_its_slope_wherever_it_lies(usual, missing, flags):
    with Daemon(*SMALL, "--numeric", "x", *flags) as daemon:
        daemon.send(traffic(200_000, numbers(usual, missing), base=-2.5))
        served = [mean_p(daemon, [{"x": usual + off}]) for off in (-18, 18)]
        assert served == approx([sigmoid(-2.95), sigmoid(-1.45)], rel=0.15)
        if missing:
            assert mean_p(daemon, [{}]) == approx(sigmoid(-2.5), rel=0.1)
        assert daemon.stats()["model_restarts"] == 0


@long_run
@pytest.mark.parametrize("before", [3, 100_000])
def test_a_0_among_years_shakes_no_p(before):
    lines = list(traffic(before + 30_000, numbers(1990, 0), base=-2.5))
    with Daemon(*SMALL, "--numeric", "x") as daemon:
        daemon.send([*lines[:before], event(0, ad=1, x=0), *lines[before:-3000]])
        for at in range(-3000, 0, 100):
            daemon.send(lines[at:][:100])
            assert mean_p(daemon, [{"x": 1990}]) == approx(sigmoid(-2.2), rel=0.25)
        if before > 3:  # The first numbers make the range, whatever they are.
            assert mean_p(daemon, [{"x": 2008}]) == approx(sigmoid(-1.45), rel=0.15)


@long_run
def test_a_few_prices_far_above_the_usual_ones_are_learned():
    def usual(rng):
        return {"x": rng.uniform(9.5, 10.5)}, 0

    def some_dear(rng):
        return ({"x": 20}, 1.5) if rng.random() < 0.03 else usual(rng)

    with Daemon(*SMALL, "--numeric", "x") as daemon:
        daemon.send([*traffic(200, usual, base=-2.5), *traffic(100_000, some_dear, base=-2.5)])
        assert mean_p(daemon, [{"x": 20}]) == approx(sigmoid(-1), rel=0.15)


def test_a_replica_has_the_p_of_a_number_that_the_last_events_lacked():
    with Daemon(*SMALL, "--numeric", "x") as daemon:
        daemon.send(traffic(6000, numbers(1990, 0.5), base=-2.5))
        with Daemon("--follow", f"http://127.0.0.1:{daemon.http_port}") as replica:
            for lines in traffic(10, numbers(1990, 0)), traffic(8000, numbers(1990, 1)):
                daemon.send(lines)
                version = daemon.stats()["model_version"]
                wait_for(lambda v=version: replica.stats().get("model_version") == v)
            assert replica.predict(ad=1, x=2000) == daemon.predict(ad=1, x=2000)


@long_run
def test_waiting_impressions_that_lack_a_new_models_number_leave_its_p():
    with Daemon(*SMALL, "--numeric", "x") as daemon:
        daemon.send(traffic(60_000, numbers(1990, 0), base=-2.5))
        model = daemon.model()

    def impressions(start):
        for i, line in enumerate(traffic(40_000, numbers(1990, 0), base=-2.5), start):
            ts, parts = 1.7e9 + i / 100, json.loads(line)
            yield json.dumps({"id": i, "ts": ts, "features": parts["features"]})
            yield from [json.dumps({"click": i, "ts": ts})] * parts["label"]

    with Daemon(*SMALL, "--ignore", "x", "--join-window", 400) as daemon:
        daemon.send(impressions(0))
        daemon.call("PUT", "/v1/model", model)
        daemon.send(impressions(40_000))
        assert mean_p(daemon, [{"x": 1990}]) == approx(sigmoid(-2.2), rel=0.2)


@long_run
def test_many_new_rare_fields_leave_the_other_events_p():
    def one_of_many(rng):
        return ({f"extra{rng.randrange(32)}": rng.randrange(9)} if rng.random() < 0.3 else {}), 0

    lines = list(traffic(30_000, one_of_many))
    with Daemon(*SMALL) as daemon:
        daemon.send(traffic(100_000, lambda _: ({}, 0)))
        for at in range(0, len(lines), 500):
            daemon.send(lines[at:][:500])
            assert mean_p(daemon, [{}]) == approx(sigmoid(-3.5), rel=0.15)


def test_a_rare_field_can_be_scored_by_hand():
    def draw(rng):
        return ({"user": rng.randrange(10**9)}, 2) if rng.random() < 0.03 else ({}, 0)

    with Daemon(*SMALL) as daemon:
        daemon.send(traffic(20_000, draw))
        listing = daemon.call("GET", "/v1/coefficients")
        weights = {(one["field"], one["value"]): one["weight"] for one in listing["coefficients"]}
        z = listing["bias"] + weights["ad", "1"]
        assert daemon.predict(ad=1, user="new") == approx(sigmoid(z), rel=1e-4)
        assert daemon.predict(ad=1) == approx(sigmoid(z + weights["user", "(absent)"]), rel=1e-4)
        parts = daemon.call("GET", "/v1/explain?ad=1")["contributions"]
        assert {part["field"] for part in parts} == {"ad", "(rare fields)"}


@pytest.mark.parametrize("missing", [0, 0.5, 0.9995])
def test_a_number_far_from_0_can_be_scored_by_hand(missing):
    with Daemon(*SMALL, "--numeric", "x") as daemon:
        daemon.send([event(1, x=1980), event(0, x=2000), *traffic(9000, numbers(1990, missing))])
        listing = daemon.call("GET", "/v1/coefficients")
        weights = {(one["field"], one["value"]): one["weight"] for one in listing["coefficients"]}
        for query, of_x in ({"x": 1995}, 1995 * weights["x", ""]), ({}, weights["x", "(absent)"]):
            z = listing["bias"] + weights["ad", "1"] + of_x
            explained = daemon.call("POST", "/v1/explain", {"features": query | {"ad": 1}})
            parts = sum(part["weight"] * part["x"] for part in explained["contributions"])
            assert explained["p"] == approx(sigmoid(z), rel=1e-4)
            assert explained["bias"] + parts == approx(z, abs=1e-4)
