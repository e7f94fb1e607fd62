"""Seeded experiments on generated traffic, shared by the tests and the benchmark of the learner."""

import json
import math
from statistics import fmean
from typing import NamedTuple

from harness import Daemon, run
from logs import predictions, results

CTR = 0.01


def generate(path, clicks, *flags, ctr=CTR, upstream_r=1):
    """Writes a log that is expected to hold so many clicks."""
    count = round(clicks * (1 + (1 - ctr) / ctr / upstream_r))
    traffic = ("--ctr", ctr, "--upstream-r", upstream_r, *flags)
    run("generate", "--format", "csv", "--count", count, *traffic, "--out", path)
    return path


def cross_entropy(truth, p):
    return -truth * math.log(p) - (1 - truth) * math.log1p(-p)


class Probe:
    """Judges a model against true probabilities, which are far less noisy than labels."""

    def __init__(self, folder, *flags, ctr=CTR):
        self.log, truth = folder / "probe.csv", folder / "truth"
        generate(self.log, 30_000 * ctr, "--seed", 1 << 40, "--truth", truth, *flags, ctr=ctr)
        self.truth = [float(p) for p in truth.read_text().split()]
        self.rate = fmean(self.truth)
        self.best_loss = fmean(map(cross_entropy, self.truth, self.truth))

    def calibration(self, model):
        return fmean(predictions(self.log, "--model", model)) / self.rate

    def gain(self, model):
        """The model's share of the log loss that the truth saves over the best constant."""
        loss = fmean(map(cross_entropy, self.truth, predictions(self.log, "--model", model)))
        constant = cross_entropy(self.rate, self.rate)
        return (constant - loss) / (constant - self.best_loss)


class Recovery(NamedTuple):
    calibration: float  # Progressive, over the second 2,000 clicks after the change.
    last_calibration: float  # Of the model as it stands after 4,000.
    gain: float
    fresh_gain: float  # Of a new model that has seen only those 4,000.
    holds: int


def drift(folder, seed, *shape, clicks_before=20_000, upstream_r=1, new_weights=True):
    """Doubles the base rate, usually draws new weights too, and learns 4,000 more clicks."""
    model, fresh = folder / "model", folder / "fresh"
    before = ("--world", 2 * seed, *shape)
    after = ("--world", 2 * seed + new_weights, *shape)

    def log(part, clicks, world, ctr):
        flags = (*world, "--seed", 3 * seed + part)
        return generate(folder / f"{part}.csv", clicks, *flags, ctr=ctr, upstream_r=upstream_r)

    run("train", log(0, clicks_before, before, CTR), "--out", model)
    halves = [log(part, 2000, after, 2 * CTR) for part in (1, 2)]
    first, last = (results("train", half, "--model", model, "--out", model) for half in halves)
    run("train", *halves, "--out", fresh)

    expected = last["calibration"] * last["positives"] - first["calibration"] * first["positives"]
    probe = Probe(folder, *after, ctr=2 * CTR)
    return Recovery(
        expected / (last["positives"] - first["positives"]),
        probe.calibration(model),
        probe.gain(model),
        probe.gain(fresh),
        last["guard"]["holds"],
    )


def kept_negatives(stats):
    return stats["learned"] - stats["positives"]


def at_equal_cost(learn, r):
    """Gives the stats of `learn(name, *flags)` with adaptive sampling at r, and then with uniform
    sampling at whatever r keeps as many non-clicks."""
    adaptive = learn("adaptive", "--sampling", "adaptive", "-r", r)
    equal_r = 1 + adaptive["sampled_out"] / kept_negatives(adaptive)
    return adaptive, learn("uniform", "-r", equal_r)


class Sampled(NamedTuple):
    kept: int
    gain: float


def adaptive_and_uniform(folder, seed, clicks, r):
    log = generate(folder / "log.csv", clicks, "--world", seed, "--seed", seed)
    probe = Probe(folder, "--world", seed)

    def learn(name, *flags):
        stats = results("train", log, *flags, "--seed", seed, "--out", folder / name)
        return {**stats, "gain": probe.gain(folder / name)}

    return [Sampled(kept_negatives(stats), stats["gain"]) for stats in at_equal_cost(learn, r)]


def worst_change_before_a_hold(folder, seed, clicks, ctr):
    """Trains a daemon and then moves its feed's click rate to `ctr`, which may be 0. Returns the
    furthest that the mean served p moved, as a share, and the hold that followed."""
    world = ("--world", seed)
    log = generate(folder / "log.csv", clicks, *world, "--seed", seed, upstream_r=10)
    count = round(300 / (ctr or CTR))
    feed = run("generate", "--count", count, *world, "--seed", seed + 1000, "--ctr", ctr or CTR)
    events = [json.loads(line) for line in feed.stdout.splitlines()]
    query = {"items": [event["features"] for event in events[:300]]}
    lines = [json.dumps(event) for event in events if ctr or not event["label"]]

    with Daemon() as daemon:

        def mean_p():
            return fmean(daemon.call("POST", "/v1/predict/batch", query)["p"])

        run("send", log, "--to", daemon.events)
        start, changes = mean_p(), []
        # Short requests are the worst case: the guard gives the benefit of the doubt at each end.
        for i in range(0, len(lines), 100):
            daemon.call("POST", "/v1/events", "\n".join(lines[i : i + 100]))
            changes.append(mean_p() / start - 1)
            if (hold := daemon.stats()["guard"]["hold"]) != "none":
                break
    return max(changes, key=abs), hold
