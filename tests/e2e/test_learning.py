"""Drift, adaptive sampling and the guard, on generated traffic: shorter runs of the benchmark."""

import json
import math
import random
from statistics import fmean

import pytest
from experiments import adaptive_and_uniform, drift, worst_change_before_a_hold
from feeds import TEXT, trial
from harness import SANITIZED, Daemon, run
from pytest import approx

long_run = pytest.mark.skipif(SANITIZED, reason="millions of events, on one thread")


@long_run
def test_after_new_weights_and_twice_the_rate_it_is_nearly_as_good_as_a_new_model(tmp_path):
    for seed in range(2):
        recovery = drift(tmp_path, seed, upstream_r=5)
        assert recovery.calibration == approx(1, abs=0.05), seed
        assert recovery.gain > 0.95 * recovery.fresh_gain, seed
        assert recovery.holds == 0, seed


@long_run
def test_a_jump_in_the_rate_alone_is_not_overshot(tmp_path):
    assert drift(tmp_path, 0, upstream_r=5, new_weights=False).calibration == approx(1, abs=0.05)


@long_run
def test_with_few_enough_weights_it_regains_most_of_the_truths_gain(tmp_path):
    assert drift(tmp_path, 0, "--fields", 1, upstream_r=5).gain > 0.7


@long_run
def test_adaptive_sampling_beats_uniform_at_an_equal_number_kept(tmp_path):
    adaptive, uniform = zip(
        *(adaptive_and_uniform(tmp_path, seed, clicks=2000, r=100) for seed in range(10)),
        strict=True,
    )
    assert fmean(t.kept for t in adaptive) == approx(fmean(t.kept for t in uniform), rel=0.02)
    assert fmean(t.gain for t in adaptive) > fmean(t.gain for t in uniform)


def test_when_clicks_stop_the_guard_holds_before_p_has_fallen_by_a_tenth(tmp_path):
    change, hold = worst_change_before_a_hold(tmp_path, 0, clicks=5000, ctr=0)
    assert hold == "stall"
    assert change > -0.1


@pytest.mark.parametrize("r", [1, 10])
def test_a_new_model_is_right_after_its_first_flush_and_does_not_hold_before_the_second(r):
    with trial(0, ("--ctr", 0.005), "-r", r) as t:
        _, *between_flushes = t.send(130_000, "--flush", 350, *TEXT, looks=3)
        assert between_flushes == approx([1, 1], abs=0.3)
        stats = t.daemon.stats()
    assert stats["guard"]["holds"] == 0
    assert stats["received"] == stats["learned"] + stats["sampled_out"] + stats["held"]


def test_a_campaign_that_was_served_blind_leaves_later_ones_calibrated(tmp_path):
    # The 20th campaign of this world has over 25 times the click rate of those around it.
    flags = "--campaign-events", 20_000, "--world", 2, "--truth", tmp_path / "truth"
    lines = run("generate", "--count", 540_000, *flags).stdout.splitlines()
    truth = [float(p) for p in (tmp_path / "truth").read_text().split()]
    ratios = []
    with Daemon() as daemon:
        daemon.send(lines[:398_000])
        for at in range(418_000, 540_000, 20_000):  # Near the end of each campaign.
            daemon.send(lines[at - 20_000 : at])
            served = daemon.predict_all([json.loads(x)["features"] for x in lines[at : at + 2000]])
            ratios.append(sum(served) / sum(truth[at : at + 2000]))
    assert fmean(ratios) == approx(1, abs=0.1)


def test_a_campaign_far_weaker_than_the_last_is_learned_and_not_held():
    # The tenth campaign of this world has about a hundredth of the ninth's click rate.
    with trial(1, ("--ctr", 0.02)) as t:
        t.send(200_000, *TEXT)
        t.send(204_000, "--campaign-events", 20_000, *TEXT)
        stats = t.daemon.stats()
    assert (stats["guard"]["holds"], stats["held"]) == (0, 0)


def weather(seed):
    """60 days of 1,000 events. Each day has its own rate, which is known two days too late."""
    rng = random.Random(seed)
    ads = [rng.gauss(0, 0.3) for _ in range(30)]
    for day in range(60):
        level = rng.gauss(0, 0.9)
        for event in range(1000):
            hour, ad, site = event // 50, rng.randrange(30), rng.randrange(3)
            label = int(rng.random() < 1 / (1 + math.exp(1.2 - level - ads[ad] - 0.04 * hour)))
            yield f"{label} |weekday {day % 7} |week {day // 7} |hour {hour} |ad {ad} |site {site}"


def test_interactions_do_not_carry_a_passing_rate_on_to_later_bids():
    def served(seed, *flags):
        with Daemon("--bits", 16, *flags) as daemon:
            daemon.send(weather(seed))
            return daemon.stats()["as_served"]["normalized_entropy"]

    losses = [served(seed, "--interactions") - served(seed, "--cross", "auto") for seed in range(6)]
    assert fmean(losses) < 0.005


def test_with_interactions_a_sample_of_the_non_clicks_gives_the_progressive_figures():
    lines = run("generate", "--count", 500_000, "--ctr", 0.005, *TEXT).stdout.encode()
    figures = []
    for flags in [], ["--interactions"]:
        with Daemon(*flags) as daemon:
            daemon.send(lines)
            figures.append(daemon.stats())
    linear, sampled = figures
    assert sampled["calibration"] == approx(1, abs=0.05)
    assert sampled["log_loss"] == approx(linear["log_loss"], rel=0.01)
