"""Daemons that have been brought to serve a wrong p, in the ways that an operator might."""

import json
from contextlib import contextmanager
from functools import cache

from harness import Daemon, event, run
from logs import SMALL


@cache
def generated(count, *flags):
    return run("generate", "--count", count, "--ctr", 0.05, *flags).stdout.splitlines()


def without_clicks(lines):
    return [line.replace('"label":1', '"label":0') for line in lines]


def with_placement(lines, placed=True):
    """Adds a field that says little by its commonest value, and much by its rare one."""
    for number, line in enumerate(lines):
        one = json.loads(line)
        if placed:
            rare = number % (2 if one["label"] else 50) == 0
            one["features"]["placement"] = "top" if rare else "side"
        yield one


def ask(daemon, events):
    items = [one["features"] for one in events]
    for start in range(0, len(items), 20):
        daemon.call("POST", "/v1/predict/batch", {"items": items[start : start + 20]})


@contextmanager
def uncorrected(_):
    with Daemon(*SMALL, "-r", 10, "--correction", "none") as daemon:
        daemon.send(generated(60_000))
        yield daemon


@contextmanager
def stalled(_, *flags, sound=30_000):
    with Daemon(*SMALL, *flags) as daemon:
        daemon.send(generated(60_000)[:sound])
        daemon.send(without_clicks(generated(60_000)))
        yield daemon


@contextmanager
def stalled_and_resumed(folder):
    with stalled(folder) as daemon:
        assert daemon.call("POST", "/v1/guard/resume") == {"resumed": True}
        daemon.send(without_clicks(generated(60_000)))
        yield daemon


def stalled_without_a_guard(folder):
    return stalled(folder, "--no-guard")


def stalled_while_young(folder):
    return stalled(folder, sound=4000)


@contextmanager
def diverged(_):
    with Daemon(*SMALL, "--optimizer", "sgd", "--learning-rate", 1) as daemon:
        daemon.send(generated(60_000))
        yield daemon


@contextmanager
def with_a_field(in_later_events, in_queries):
    lines = generated(60_000)
    with Daemon(*SMALL) as daemon:
        daemon.send(map(json.dumps, with_placement(lines[:20_000])))
        daemon.send(map(json.dumps, with_placement(lines[20_000:], in_later_events)))
        ask(daemon, with_placement(lines[:2000], in_queries))
        yield daemon


def training_lost_a_field(_):
    return with_a_field(in_later_events=False, in_queries=True)


def queries_lack_a_field(_):
    return with_a_field(in_later_events=True, in_queries=False)


def train_nothing(model):
    lines = (json.dumps({"id": f"i{i}", "ts": 1000, "features": {"ad": i % 9}}) for i in range(500))
    return run("train", "-", *SMALL, "--join-window", "1h", "-o", model, stdin="\n".join(lines))


@contextmanager
def empty_model_file(folder):
    train_nothing(folder / "empty.model")
    with Daemon("--model", folder / "empty.model") as daemon:
        yield daemon


@contextmanager
def ready_without_clicks(_):
    with Daemon(*SMALL, "--ready-after", 0) as daemon:
        daemon.send([event(0, ad=1)] * 10)
        yield daemon


# Each with the kinds of reason that may tell of it, and their alerts.
STALLED = {"clicks_stalled": "ClickoddsClicksStalled"}
FIELDS = {"skewed_queries": "ClickoddsSkewedQueries", "field_mismatch": "ClickoddsFieldMismatch"}
FAULTS = {
    uncorrected: {"miscalibrated": "ClickoddsMiscalibrated"},
    stalled: STALLED,
    stalled_and_resumed: STALLED,
    stalled_without_a_guard: STALLED,
    stalled_while_young: STALLED,
    diverged: {"worse_than_constant": "ClickoddsWorseThanConstant"},
    training_lost_a_field: FIELDS,
    queries_lack_a_field: FIELDS,
    empty_model_file: {"not_ready": "ClickoddsNotReady"},
    ready_without_clicks: {"untrained": "ClickoddsUntrained"},
}


def reasons_of(daemon):
    return {one["kind"]: one["message"] for one in daemon.stats()["health"]["reasons"]}
