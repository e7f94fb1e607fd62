"""The p that is served on untidy feeds: shorter runs of the benchmark `gauntlet`."""

import json
import random

import feeds
import pytest
from harness import SANITIZED, Daemon, event, run, wait_for
from logs import SMALL, as_events, make_rows, results
from pytest import approx

long_run = pytest.mark.skipif(SANITIZED, reason="millions of events, on one thread")
both_models = pytest.mark.parametrize("flags", [(), ("--interactions",)], ids=["linear", "pairs"])


@long_run
@both_models
@pytest.mark.parametrize("name", feeds.SOUND)
def test_a_sound_feed_gives_the_true_p_and_loses_nothing(name, flags):
    feed, *arguments = feeds.SOUND[name]
    outcome = feed(1, flags, 0.4, *arguments)
    assert outcome.figure == approx(1, abs=0.1)
    assert (outcome.dropped, outcome.restarts) == (0, 0)


@long_run
@both_models
def test_one_heavy_click_neither_moves_p_nor_blinds_the_guard(flags):
    assert feeds.one_heavy_click(1, flags, 0.4).figure == approx(1, abs=0.15)
    outcome = feeds.heavy_click_and_dead_feed(1, flags, 0.4)
    assert outcome.holds == 1
    assert outcome.figure == approx(1, abs=0.15)


@long_run
def test_on_steady_traffic_p_stands_nearly_still():
    assert feeds.steady(1, (), 0.4).figure < 0.025


@long_run
def test_on_steady_traffic_interactions_leave_p_still():
    assert feeds.steady(1, ("--interactions",), 1).figure < 0.012


@long_run
@both_models
def test_a_slope_is_learned_soon_and_outlives_an_outlier(flags):
    prices = feeds.prices(1, flags, 0.4, 1e9)
    assert min(prices.odds_ratio, prices.later_odds_ratio) > 4.5
    assert prices.after_outlier == approx(1, abs=0.02)
    assert prices.far_query < 1.5
    assert prices.warnings == 1 and prices.out_of_range > 0


def test_an_amount_far_above_the_only_one_seen_does_not_make_a_click_certain():
    with Daemon(*SMALL) as daemon:
        daemon.send([f"{int(i % 20 == 0)} |site s{i % 3}" for i in range(300)])
        daemon.send(["1 |site s0 |topic cars:0.001"])
        seen, far = (daemon.predict(site="s0", topic={"cars": x}) for x in (0.001, 0.05))
        assert far < 1.5 * seen < 1


def test_as_served_shows_what_progressive_figures_hide(tmp_path):
    """The rate changes every 500 events, so what was learned last is stale when it is bid on."""
    rng = random.Random(1)
    rates = [rng.choice([0.2, 0.5]) for _ in range(60)]
    lines = [event(int(rng.random() < rate), a=1) for rate in rates for _ in range(500)]

    def train(delay):
        flags = ("--label-delay", delay, "--out", tmp_path / "model", *SMALL)
        return results("train", "-", *flags, stdin="\n".join(lines))

    prompt, late = train(0), train(1000)
    assert prompt["as_served"]["normalized_entropy"] == prompt["normalized_entropy"] < 0.99
    assert late["as_served"]["normalized_entropy"] == approx(1.01, abs=0.02)


def test_a_label_delay_in_time_needs_times_in_a_replay(tmp_path):
    rows = [{"ts": 1000 + i, "label": int(i % 4 == 0), "features": {"a": 1}} for i in range(2000)]
    train = ("train", "-", "--label-delay", "5m", "--out", tmp_path / "model", *SMALL)
    stats = results(*train, stdin="\n".join(map(json.dumps, rows)))
    assert stats["label_delay"] == {"seconds": 300}
    assert stats["as_served"]["recent"]["events"] == approx(2000 - 2 * 300, abs=2)
    assert "needs its ts" in run(*train, stdin=as_events(make_rows(5)), status=1).stderr


def test_the_bidders_own_p_is_what_counts_as_served():
    def line(i, p):
        return json.dumps({"label": int(i % 10 == 0), "served_p": p, "features": {"a": 1}})

    with Daemon(*SMALL) as daemon:
        daemon.send(line(i, 0.2) for i in range(1000))
        assert daemon.stats()["as_served"]["calibration"] == approx(2)
        daemon.send([line(1, 7), line(1, "high")])
        assert daemon.stats()["learned"] == 1002
        wait_for(lambda: "served_p" in daemon.log())
