"""A model that is given an outcome scores an impression late, as it would have on arrival."""

import json
import random

import pytest
from harness import Daemon
from pytest import approx

FLAGS = ("--bits", 14, "--join-window", 200, "--no-guard")


def bids():
    """Pairs of whether the bid won, and a line. Each ad runs for two windows."""
    rng = random.Random(1)
    for number in range(60_000):
        ts, ad, won = 1.7e9 + number / 10, number // 4000 * 4 + number % 4, rng.random() < 0.5
        yield won, json.dumps({"id": number, "ts": ts, "features": {"ad": ad}})
        if won:
            yield None, json.dumps({"outcome": "win", "id": number, "ts": ts})
        if won and rng.random() < [0.05, 0.4][ad % 2]:
            yield won, json.dumps({"click": number, "ts": ts})


@pytest.fixture(scope="module")
def lines():
    return list(bids())


def test_it_serves_as_a_model_that_is_sent_only_the_won_bids(lines):
    with Daemon(*FLAGS, "--given", "win") as given, Daemon(*FLAGS) as plain:
        given.send(line for _, line in lines)
        plain.send(line for won, line in lines if won)
        late, on_arrival = given.stats(), plain.stats()
    served = on_arrival["as_served"]["normalized_entropy"]
    assert late["as_served"]["normalized_entropy"] == approx(served, abs=0.02)
    assert served > late["normalized_entropy"] + 0.05


def test_an_unchanged_copy_is_no_better_whenever_it_was_made(lines):
    sent, names = [line for _, line in lines], ["a", "b", "c", "d"]
    with Daemon(*FLAGS, "--given", "win") as daemon:
        daemon.send(sent[:20_000])
        for i, name in enumerate(names):
            daemon.call("PUT", f"/v1/models/{name}", {"from": "default"})
            daemon.send(sent[20_000 + 400 * i :][:400])
        daemon.send(sent[20_000 + 400 * len(names) :])
        for name in names:
            comparison = daemon.call("GET", f"/v1/models/{name}/stats")["comparison"]
            assert comparison["normalized_entropy_difference"] == 0
            assert comparison["verdict"] == "undecided"


def test_a_restart_changes_neither_its_p_nor_its_figures(lines, tmp_path):
    def outcome(daemon):
        return daemon.predict(ad=57), daemon.stats()["as_served"]["normalized_entropy"]

    flags, sent = (*FLAGS, "--given", "win"), [line for _, line in lines]
    with Daemon(*flags) as unbroken:
        unbroken.send(sent)
        expected = outcome(unbroken)
    with Daemon(*flags, "--data-dir", tmp_path) as first:
        first.send(sent[:50_000])
    with Daemon(*flags, "--data-dir", tmp_path) as second:
        second.send(sent[50_000:])
        assert outcome(second) == expected
