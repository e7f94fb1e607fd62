"""--cross auto: the pairs that a model chooses, and all that must follow them."""

import csv
import json
import math
import random

import pytest
import test_state
from bidder import Bidder
from harness import SANITIZED, Daemon, event, run, wait_for
from pytest import approx

SITES, ADS = range(12), range(12)
ITEMS = [{"site": f"s{site}", "ad": f"a{ad}", "geo": "g1"} for site in SITES for ad in ADS]


def truth(site, ad, paired=True):
    together = 0.9 * (-1) ** (site // 2 + ad // 3) if paired else 0
    return 1 / (1 + math.exp(1.5 - together))


def feed(count, seed=0, paired=True):
    """Only site:ad matters, and a third of the events have a value of `request` of their own."""
    rng = random.Random(seed)
    for _ in range(count):
        site, ad = rng.choice(SITES), rng.choice(ADS)
        request = rng.getrandbits(40) if rng.random() < 0.3 else 0
        fields = {"site": f"s{site}", "ad": f"a{ad}", "geo": f"g{rng.randrange(5)}"}
        yield event(int(rng.random() < truth(site, ad, paired)), request=request, **fields)


def chosen(daemon):
    return daemon.call("GET", "/v1/features")["chosen_crosses"]


def error_of(daemon):
    true = [truth(site, ad) for site in SITES for ad in ADS]
    served = daemon.predict_all(ITEMS)
    return sum(abs(p / q - 1) for p, q in zip(served, true, strict=True)) / len(true)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("crosses") / "model"
    run("train", "-", "--cross", "auto", "--bits", 18, "-o", path, stdin="\n".join(feed(60_000)))
    return path


@pytest.mark.skipif(SANITIZED, reason="it is long, and the other tests run the same code")
def test_it_finds_the_three_pairs_among_741(tmp_path):
    log, model = tmp_path / "log", tmp_path / "model"
    flags = ["--shape", "pairs", "--ctr", 0.15, "--count", 300_000, "--format", "vw"]
    log.write_text(run("generate", *flags).stdout)

    def served(*flags):
        stats = json.loads(run("train", log, "--json", "-o", model, *flags).stdout)
        return stats["as_served"]["normalized_entropy"]

    assert served() > 1.02 * served("--cross", "auto")
    pairs = list(csv.DictReader(run("coefficients", "--model", model, "--pairs").stdout.split()))
    assert {pair["fields"] for pair in pairs[:3]} == {"I1:I2", "C14:C6", "C2:C5"}
    assert all(float(pair["gain"]) > 0.002 for pair in pairs[:3])
    assert len(pairs) <= 5


def test_a_chosen_cross_is_served_explained_and_can_be_scored_by_hand(model):
    rows = csv.DictReader(run("coefficients", "--model", model).stdout.splitlines())
    weights = {(row["field"], row["value"]): float(row["weight"]) for row in rows}
    with Daemon("--model", model) as daemon:
        assert chosen(daemon) == ["ad:site"]
        assert error_of(daemon) < 0.12
        query = {"site": "s3", "ad": "a7", "geo": "g1", "request": "0"}
        keys = [("(bias)", ""), ("ad:site", "a7:s3"), *query.items()]
        p = daemon.predict(**query)
        assert p == approx(1 / (1 + math.exp(-sum(weights[key] for key in keys))), rel=1e-5)
        explained = daemon.call("POST", "/v1/explain", {"features": query})
        assert explained["contributions"][0]["field"] == "ad:site"
        z = explained["bias"] + sum(part["contribution"] for part in explained["contributions"])
        assert p == approx(1 / (1 + math.exp(-z)), rel=1e-5)
        for shared in ["site"], ["site", "ad"], ["geo"]:
            batch = {
                "shared": {field: query[field] for field in shared},
                "items": [{field: query[field] for field in query if field not in shared}],
            }
            assert daemon.call("POST", "/v1/predict/batch", batch)["p"] == approx([p], rel=1e-5)


def test_replicas_and_the_library_follow_the_choice():
    with (
        Daemon("--cross", "auto", "--bits", 16) as learner,
        Daemon("--follow", f"http://{learner.http}") as replica,
        Bidder(f"http://{learner.http}", {}, ITEMS) as bidder,
    ):
        learner.send(feed(2000))
        wait_for(lambda: replica.stats().get("model_version", 0) > 0)
        learner.send(feed(30_000, 1))
        assert chosen(learner) == ["ad:site"]
        wanted = learner.predict_all(ITEMS)
        wait_for(lambda: replica.predict_all(ITEMS) == wanted)
        wait_for(lambda: bidder.report()["p"] == approx(wanted))
        [cross] = [one for one in learner.stats()["fields"] if "gain" in one]
        assert cross["field"] == "ad:site" and 0.02 < cross["gain"] < 0.2
        [cross] = [one for one in replica.stats()["fields"] if "gain" in one]
        assert cross["queries"] == {"absent": 0, "unknown": 0}
        history = lambda: learner.call("GET", "/v1/history")["marks"]  # noqa: E731
        wait_for(lambda: any("ad:site was chosen" in mark["message"] for mark in history()))


def test_a_pair_that_stops_mattering_is_dropped_and_the_mean_p_never_jumps(model):
    with Daemon("--model", model) as daemon:
        means = []
        for seed in range(200):
            daemon.send(feed(2000, seed + 1, paired=False))
            means.append(sum(daemon.predict_all(ITEMS)) / len(ITEMS))
            if not chosen(daemon):
                break
        assert not chosen(daemon)
        assert means[-1] == approx(means[-2], rel=0.1)


def test_a_change_of_features_keeps_the_chosen_crosses_or_their_mean_effect(model):
    with Daemon("--model", model) as daemon:
        before = daemon.predict_all(ITEMS)
        changed = daemon.call("PUT", "/v1/features", {"bits": 20, "cross": ["auto", "geo:ad"]})
        assert changed["chosen_crosses"] == ["ad:site"]
        assert daemon.predict_all(ITEMS) == approx(before, rel=0.05)
        assert "chosen_crosses" not in daemon.call("PUT", "/v1/features", {"cross": []})
        assert sum(daemon.predict_all(ITEMS)) == approx(sum(before), rel=0.05)


def test_a_restart_equals_no_restart(tmp_path):
    lines = list(feed(10_000))
    test_state.test_a_broken_run_equals_an_unbroken_one(tmp_path, lines, "--cross auto")


def test_it_needs_the_optimizer_auto():
    flags = ["--cross", "auto", "--optimizer", "sgd", "-o", "/dev/null"]
    assert "optimizer auto" in run("train", "-", *flags, stdin="1 |a b", status=2).stderr


def test_aggregate_cannot_choose_pairs():
    refusal = run("aggregate", "-", "--pairs", "auto", "-o", "-", stdin="1 |a b |c d", status=2)
    assert "name the pairs" in refusal.stderr
