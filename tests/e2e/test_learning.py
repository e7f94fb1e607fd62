"""Drift, adaptive sampling and the guard, on generated traffic: shorter runs of the benchmark."""

from statistics import fmean

import pytest
from experiments import adaptive_and_uniform, drift, worst_change_before_a_hold
from harness import SANITIZED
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
