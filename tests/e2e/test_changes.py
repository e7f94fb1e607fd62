"""Changing the features of a model that is in use, and putting another in its place."""

import http.client
import json
import random
import threading
import time
from contextlib import contextmanager
from statistics import fmean

import pytest
from harness import SANITIZED, Daemon, run, wait_for

SHAPE = ["--ctr", 0.1, "--fields", 4]


def generated(count, seed):
    return run("generate", "--count", count, "--seed", seed, *SHAPE).stdout


@pytest.fixture(scope="module")
def traffic():
    return generated(40_000, 1).encode()


@pytest.fixture(scope="module")
def items():
    return [json.loads(line)["features"] for line in generated(3000, 2).splitlines()]


def answer(daemon, items):
    return daemon.call("POST", "/v1/predict/batch", {"items": items})


def p_of(daemon, items):
    return answer(daemon, items)["p"]


def change(daemon, status=200, **settings):
    return daemon.call("PUT", "/v1/features", settings, status)


def test_what_a_get_gives_can_be_put_back_and_changes_nothing():
    with Daemon("--bits", 10, "--cross", "site:ad", "--bucket", "price") as daemon:
        settings = daemon.call("GET", "/v1/features")
        assert settings == {
            "cross": ["ad:site"],
            "bucket": ["price"],
            "numeric": [],
            "ignore": [],
            "interactions": False,
            "bits": 10,
        }
        assert change(daemon, **settings) == {**settings, "model_version": 0}
        assert change(daemon, cross=[]) == {**settings, "cross": [], "model_version": 1}
        assert "--cross (none) in place of ad:site" in daemon.log()


def test_adding_moves_no_p(traffic, items):
    with Daemon("--bits", 20, "--ignore", "position") as daemon:
        daemon.send(traffic)
        before = p_of(daemon, items)
        for more in {"cross": ["site:ad"]}, {"ignore": []}, {"interactions": True}, {"bits": 21}:
            change(daemon, **more)
            after = p_of(daemon, items)
            # A new feature may fall on a slot that is in use, as 1 in 400 are.
            assert sum(a != pytest.approx(b) for a, b in zip(after, before, strict=True)) < 30
            assert fmean(after) == pytest.approx(fmean(before), rel=0.002)


@pytest.mark.parametrize(
    ("flags", "less"),
    [
        ([], {"ignore": ["ad"]}),
        (["-r", 5, "--cross", "all"], {"ignore": ["site"]}),
        (["--optimizer", "ftrl"], {"ignore": ["device", "position"]}),
        (["--interactions"], {"ignore": ["site"]}),
        (["--interactions", "--cross", "ad:device"], {"interactions": False, "cross": []}),
    ],
    ids=str,
)
def test_taking_away_keeps_the_mean_p(traffic, items, flags, less):
    with Daemon("--bits", 20, *flags) as daemon:
        daemon.send(traffic)
        before = p_of(daemon, items)
        change(daemon, **less)
        assert p_of(daemon, items) != before
        assert fmean(p_of(daemon, items)) == pytest.approx(fmean(before), rel=0.03)
        listed = {c["field"] for c in daemon.call("GET", "/v1/coefficients")["coefficients"]}
        assert listed and not listed & set(less.get("ignore", []))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"bits": 9}, "train a new model"),
        ({"bits": 31}, "at most 30"),
        ({"bits": "12"}, "whole number"),
        ({"ignore": ["site"]}, "--monitor"),
        ({"ignore": "ad"}, "list of names"),
        ({"cross": ["ad"]}, "two fields"),
        ({"bucket": ["x"], "numeric": ["x"]}, "both"),
        ({"interactions": True}, "optimizer auto"),
        ({"flatten": True}, "not known"),
    ],
    ids=str,
)
def test_a_change_that_cannot_be_made_is_refused(settings, words):
    with Daemon("--bits", 10, "--monitor", "site", "--optimizer", "sgd") as daemon:
        daemon.send(["1 |site a |ad b"])
        before = daemon.model()
        assert words in change(daemon, 400, **settings)["detail"]
        assert daemon.model() == before


def test_a_model_file_replaces_the_model_until_that_is_undone(traffic, items, tmp_path):
    with Daemon("--bits", 14, "--cross", "site:ad") as other:
        other.send(traffic)
        file, theirs = other.model(), p_of(other, items)
    with Daemon("--bits", 12, "--data-dir", tmp_path) as daemon:
        daemon.send(["1 |site a", "0 |site b"])
        own = answer(daemon, items)
        assert "cannot load" in daemon.call("PUT", "/v1/model", file[:-9], 400)["detail"]
        reply = daemon.call("PUT", "/v1/model", file)
        assert reply["model_version"] == own["model_version"] + 1
        assert p_of(daemon, items) == theirs and daemon.stats()["ready"]
        assert daemon.call("GET", "/v1/coefficients?field=site:ad&top=1")["coefficients"]
        daemon.kill()
    with Daemon("--data-dir", tmp_path) as daemon:
        assert p_of(daemon, items) == theirs and daemon.stats()["received"] == 2
        daemon.call("POST", "/v1/rollback", {"checkpoint": reply["undo"]})
        assert p_of(daemon, items) == own["p"]


def test_the_flags_change_a_saved_model_only_when_told_to(traffic, items, tmp_path):
    folder, file = tmp_path / "data", tmp_path / "model"
    with Daemon("--bits", 16, "--cross", "site:ad", "--data-dir", folder) as daemon:
        daemon.send(traffic)
        file.write_bytes(daemon.model())
    new = ["--bits", 18, "--cross", "", "--ignore", "device"]
    ports = ["--events", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    assert "--change-features" in run("serve", *ports, "--data-dir", folder, *new, status=2).stderr

    more = generated(500, 3)
    out = tmp_path / "changed"
    run("train", "-", "--model", file, *new, "--change-features", "--out", out, stdin=more)
    with Daemon("--data-dir", folder, *new, "--change-features") as daemon:
        assert daemon.call("GET", "/v1/features")["cross"] == []
        daemon.send(more.encode())
        served = answer(daemon, items)
    with Daemon("--model", out) as trained:
        assert answer(trained, items) == served
    with Daemon("--data-dir", folder, *new, "--change-features") as daemon:
        assert answer(daemon, items) == served


def test_a_change_reaches_impressions_that_wait_for_conversions(items, tmp_path):
    def lines(start, end):
        for i in range(start, end):
            yield json.dumps({"id": i, "ts": 1000 + i, "features": items[i]})
            if i % 10 == 0:
                yield json.dumps({"click": i, "ts": 1000 + i})

    def outcome(name, killed):
        flags = ["--data-dir", tmp_path / name, "--join-window", "1m"]
        flags += ["--attribution-window", "30m"]
        daemon = Daemon("--bits", 20, *flags)
        daemon.send(lines(0, 1500))
        change(daemon, ignore=["ad"])
        used = daemon.stats()["table"]["used"]
        if killed:
            daemon.kill()
            daemon = Daemon(*flags)
        with daemon:
            daemon.send(lines(1500, 3000))
            values = {pair for item in items for pair in item.items() if pair[0] != "ad"}
            assert used <= daemon.stats()["table"]["used"] <= len(values)
            return answer(daemon, items[:50])

    assert outcome("killed", True) == outcome("unbroken", False)


@contextmanager
def queried(daemon, items):
    """Gives a map from each version that answered to its p. No query may fail or disagree."""
    seen, failures, stop = {}, [], threading.Event()

    def ask():
        try:
            while not stop.is_set():
                reply = answer(daemon, items)
                assert seen.setdefault(reply["model_version"], reply["p"]) == reply["p"]
        except Exception as failure:
            failures.append(failure)

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield seen
    finally:
        stop.set()
        thread.join()
    assert not failures


def each_kind_of_change(file):
    yield "PUT", "/v1/features", {"cross": ["site:ad"], "bits": 15}
    yield "PUT", "/v1/features", {"ignore": ["device"], "interactions": True}
    yield "PUT", "/v1/model", file
    yield "PUT", "/v1/features", {"ignore": ["ad"]}
    yield "POST", "/v1/rollback", {}


def test_changes_fail_no_query_and_mix_no_versions(traffic, items, tmp_path):
    with Daemon("--bits", 14, "--data-dir", tmp_path) as daemon:
        daemon.send(traffic)
        with queried(daemon, items[:50]) as seen:
            for request in each_kind_of_change(daemon.model()):
                version = daemon.call(*request)["model_version"]
                wait_for(lambda version=version: version in seen)
                assert seen[version] == p_of(daemon, items[:50])


def test_a_kill_during_a_change_leaves_the_old_state_or_the_new(items, tmp_path):
    """Each state goes on as that of a daemon which was not killed, with its waiting impressions."""
    lines = generated(3000, 4).splitlines()
    waiting = [json.dumps({"id": i, "ts": 1, "features": f}) for i, f in enumerate(items[:500])]
    ending = [json.dumps({"id": "last", "ts": 10_000, "features": {}})]
    less = {"ignore": ["ad"], "bits": 13}

    def start(name):
        return Daemon("--join-window", "1h", "--no-guard", "--data-dir", tmp_path / name)

    def prepared(name):
        flags = ["--bits", 12, "--join-window", "1h", "--no-guard", "--data-dir", tmp_path / name]
        daemon = Daemon(*flags)
        daemon.send(lines + waiting)
        return daemon

    def outcome(daemon):
        daemon.send(ending)
        wait_for(lambda: daemon.stats()["pending"] == 1)
        return daemon.call("GET", "/v1/features"), answer(daemon, items[:50])

    with prepared("old") as daemon:
        old = outcome(daemon)
    with prepared("new") as daemon:
        began = time.monotonic()
        change(daemon, **less)
        took = time.monotonic() - began
        new = outcome(daemon)
    for attempt in range(3 if SANITIZED else 12):
        with prepared(str(attempt)) as daemon:
            connection = http.client.HTTPConnection(daemon.http)
            connection.request("PUT", "/v1/features", json.dumps(less))
            time.sleep(random.uniform(0, 1.5 * took))
            daemon.kill()
            connection.close()
        with start(str(attempt)) as daemon:
            assert outcome(daemon) in (old, new)
