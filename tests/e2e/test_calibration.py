"""Served probabilities against the truth, on generated traffic."""

import json
import math
import random

import pytest
from harness import SANITIZED, Daemon, run

pytestmark = pytest.mark.skipif(SANITIZED, reason="millions of events, and no code of their own")

TRAFFIC = ["generate", "--ctr", 0.005]
CLICKS_PER_LOOK = 15_000 / 9


@pytest.fixture(scope="module")
def holdout(tmp_path_factory):
    """Candidates, and the mean of their true probabilities."""
    truth = tmp_path_factory.mktemp("holdout") / "truth"
    lines = run(*TRAFFIC, "--count", 10_000, "--seed", 99, "--truth", truth).stdout.splitlines()
    items = [json.loads(line)["features"] for line in lines]
    return json.dumps({"items": items}), sum(map(float, truth.read_text().split())) / len(items)


def cut_at_looks(*flags):
    """The stream in ten parts, which end at the 5,000th click, ..., the 20,000th."""
    text = run(*TRAFFIC, "--format", "vw", *flags).stdout.encode()
    ends, at = [0], 0
    for click in range(1, 20_001):
        at = text.index(b"\n1 ", at) + 1
        if click == round(5000 + (len(ends) - 1) * CLICKS_PER_LOOK):
            ends.append(text.index(b"\n", at) + 1)
    return [text[begin:end] for begin, end in zip(ends, ends[1:], strict=False)]


@pytest.fixture(scope="module")
def whole():
    return cut_at_looks("--count", 4_200_000)


def served_over_true(parts, holdout, *flags, later_r=None):
    body, true_mean = holdout
    looks = []
    with Daemon(*flags) as daemon:
        for part in parts:
            if later_r and len(looks) == 3:
                daemon.call("PUT", "/v1/sampling", {"r": later_r})
            daemon.send(part)
            served = daemon.call("POST", "/v1/predict/batch", body)["p"]
            looks.append(sum(served) / len(served) / true_mean)
    assert len(looks) == 10
    print(flags, later_r, sum(looks) / 10)
    return sum(looks) / 10


@pytest.mark.parametrize(("r", "later_r"), [(1, None), (10, None), (100, None), (5, 100)])
def test_the_mean_probability_is_true(whole, holdout, r, later_r):
    assert served_over_true(whole, holdout, "-r", r, later_r=later_r) == pytest.approx(1, abs=0.03)


def test_it_is_true_with_upstream_sampling_on_top(holdout):
    thinned = cut_at_looks("--count", 450_000, "--upstream-r", 10)
    ratio = served_over_true(thinned, holdout, "-r", 10, "--upstream-r", 10)
    assert ratio == pytest.approx(1, abs=0.03)


def test_it_is_far_off_without_the_correction(whole, holdout):
    assert served_over_true(whole, holdout, "-r", 10, "--correction", "none") > 5


def test_reported_loss_agrees_with_that_of_the_unsampled_stream():
    draws = random.Random(3)
    rates = {f"s{i}": 0.002 * (i + 1) for i in range(10)}
    loss = 0
    with Daemon("-r", 50) as daemon:
        for size in [10, 30, 100, 300, 1000, 3000] + [10_000] * 100:
            served = {site: daemon.predict(site=site) for site in rates}
            events = [(draws.random() < rates[s], s) for s in draws.choices(list(rates), k=size)]
            loss -= sum(math.log(served[s] if y else 1 - served[s]) for y, s in events)
            daemon.send(f"{y:d} |site {s}" for y, s in events)
        stats = daemon.stats()
    # The kept negatives' part of the loss, a fifth, has a relative error of 1/sqrt(20,000).
    assert stats["log_loss"] == pytest.approx(loss / stats["received"], rel=0.015)
