"""The verdict of a running daemon and of `train`, and the history."""

import itertools
import json
import re

import faults
import pytest
from faults import FAULTS, ask, generated, reasons_of, with_placement
from harness import ROOT, Daemon, Producer, event, run, wait_for
from logs import SMALL, results

WELL = {"level": "ok", "reasons": []}


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_a_wrong_model_is_never_called_healthy(fault, tmp_path):
    with fault(tmp_path) as daemon:
        health = daemon.stats()["health"]
        assert health["level"] == health["reasons"][0]["level"] != "ok"
        [kind] = FAULTS[fault].keys() & reasons_of(daemon)
        assert daemon.metrics()[f'clickodds_health{{kind="{kind}"}}'] == 1


def test_a_sound_model_is_healthy_and_every_kind_is_in_the_manual():
    with faults.with_a_field(in_later_events=True, in_queries=True) as daemon:
        stats = daemon.stats()
        assert stats["health"] == WELL
        manual = (ROOT / "docs/operations.md").read_text()
        rules = (ROOT / "docker/prometheus/alerts.yml").read_text()
        for kind in stats["health_by_kind"]:
            assert daemon.metrics()[f'clickodds_health{{kind="{kind}"}}'] == 0
            assert f"`{kind}`" in manual and f'kind="{kind}"' in rules


def test_a_lacking_field_is_named_until_queries_have_it_again():
    with faults.queries_lack_a_field(None) as daemon:
        [message] = reasons_of(daemon).values()
        assert "placement is in 0% of queries but 100% of events" in message
        wait_for(lambda: ask(daemon, with_placement(generated(2000))) or not reasons_of(daemon))


def test_a_hold_points_to_the_feed_is_logged_and_marked_and_leaves_no_blame(tmp_path):
    def marks():
        return [mark["kind"] for mark in daemon.call("GET", "/v1/history")["marks"]]

    with faults.stalled(None, "--data-dir", tmp_path) as daemon:
        message = reasons_of(daemon)["clicks_stalled"]
        assert message.index("Check the click feed") < message.index("/v1/guard/resume")
        wait_for(lambda: "hold" in marks())
        assert "clicks_stalled: " in daemon.log()
        assert daemon.metrics()['clickodds_warnings_total{kind="guard_hold"}'] == 1
        daemon.send(generated(60_000)[30_000:40_000])
        assert daemon.stats()["health"] == WELL

        daemon.call("PUT", "/v1/sampling", {"r": 3})
        daemon.call("POST", "/v1/rollback")
        assert [kind for kind in marks() if kind != "recovery"] == [
            "start",
            "hold",
            "change",
            "rollback",
        ]
        day = daemon.call("GET", "/v1/history?seconds=86400")
        assert day["interval_seconds"] == 60 and day["samples"][-1]["received"] > 0
        daemon.call("GET", "/v1/history?seconds=soon", status=400)


def test_a_hold_that_begins_during_a_stall_is_counted_too():
    lines = generated(60_000)
    with Daemon(*SMALL) as daemon:
        daemon.send(lines[:4000] + faults.without_clicks(lines[:2000]))
        wait_for(lambda: "The guard does not hold" in daemon.log())
        daemon.send(faults.without_clicks(lines[2000:20_000]))
        wait_for(lambda: "the guard has stopped learning" in daemon.log())
        assert daemon.stats()["warnings"]["guard_hold"] == 1


def test_a_clock_that_stands_still_stops_learning_until_it_moves():
    ids = itertools.count(1)

    def reason_after_one_more(ts):
        number = next(ids)
        producer.send([json.dumps({"id": number, "ts": ts, "features": {"ad": 1}})])
        producer.await_ack(number)
        return reasons_of(daemon).get("learning_stopped")

    with Daemon(*SMALL, "--join-window", "4s") as daemon, Producer(daemon) as producer:
        assert "have piled up. Check the" in wait_for(lambda: reason_after_one_more(1000))
        stats = daemon.stats()
        assert (stats["health"]["level"], stats["learned"]) == ("critical", 0)
        assert daemon.metrics()['clickodds_health{kind="learning_stopped"}'] == 1
        times = itertools.count(1001)
        wait_for(lambda: not reason_after_one_more(next(times)))
        assert daemon.stats()["learned"] >= stats["pending"]


def test_the_verdict_on_a_model_outlasts_a_crash(tmp_path):
    with faults.stalled(None, "--no-guard", "--data-dir", tmp_path) as daemon:
        daemon.call("POST", "/v1/checkpoint")
        daemon.send([event(0, ad=1)] * 1000)
        before = reasons_of(daemon)
        daemon.kill()
    with Daemon("--data-dir", tmp_path) as daemon:
        assert reasons_of(daemon) == before != {}


def test_a_model_file_that_knows_nothing_is_not_ready(tmp_path):
    assert "has learned nothing" in faults.train_nothing(tmp_path / "m").stderr
    with Daemon("--model", tmp_path / "m") as daemon:
        assert daemon.request("GET", "/readyz")[0] == 503
        assert daemon.call("GET", "/v1/predict?ad=1")["warm"] is False


def test_train_ends_with_the_daemons_verdict(tmp_path):
    train, log = ("train", "-", *SMALL, "-o", tmp_path / "m"), "\n".join(generated(60_000))
    assert results(*train, stdin=log)["health"] == WELL
    done = run(*train, "-r", 10, "--correction", "none", "--json", stdin=log)
    with faults.uncorrected(None) as daemon:
        assert json.loads(done.stdout)["health"] == daemon.stats()["health"]
        assert f"warning: {reasons_of(daemon)['miscalibrated']}" in done.stderr


def test_the_worst_slice_is_named():
    lines = []
    for number, line in enumerate(generated(60_000)):
        one = json.loads(line)
        one["features"]["exchange"] = exchange = "lossy" if number % 5 == 0 else f"e{number % 4}"
        lines.append(json.dumps({**one, "served_p": 0.02 if exchange == "lossy" else 0.055}))
    with Daemon(*SMALL, "--monitor", "exchange") as daemon:
        daemon.send(lines * 2)
        assert re.search(
            r"worst slice is exchange=lossy, where p is", reasons_of(daemon)["slice_miscalibrated"]
        )


@pytest.mark.parametrize("port", ["events", "http"])
def test_refused_senders_are_a_reason(port):
    admin = "the-admin-token-of-this-test"
    with Daemon(*SMALL, env={"CLICKODDS_ADMIN_TOKEN": admin}) as daemon:
        daemon.call("GET", "/v1/stats", status=401)
        daemon.token = admin
        assert "refused_senders" not in reasons_of(daemon)
        if port == "events":
            daemon.send([event(0, ad=1)])
        else:
            daemon.call("POST", "/v1/events", "0 |ad 1", 401, {"Authorization": "Bearer old"})
        assert "refused 1 time" in reasons_of(daemon)["refused_senders"]


def test_a_replica_says_when_it_has_lost_its_learner():
    with Daemon(*SMALL) as learner, Daemon("--follow", f"http://{learner.http}") as replica:
        assert reasons_of(replica).keys() == {"not_ready"}
        learner.send(generated(10_000))
        wait_for(lambda: replica.stats()["health"] == WELL)
        learner.stop()
        assert "cannot follow" in wait_for(lambda: reasons_of(replica))["replica_stale"]


def test_a_flood_of_one_rejection_leaves_the_examples_of_others():
    with Daemon(*SMALL) as daemon:
        daemon.send(["{", *[event("maybe", ad=1)] * 500])
        causes = [one["cause"] for one in daemon.stats()["recent_rejections"]]
        assert causes == ["label"] * 19 + ["syntax"]


def test_a_hold_does_not_count_against_the_slices():
    with Daemon("--bits", 12, "--monitor", "site") as daemon:
        daemon.send(f"{int(i % 10 == 0)} |site a" for i in range(20_000))
        daemon.send(["0 |site a"] * 5000)
        held = daemon.stats()
        daemon.send(["0 |site a"] * 5000)
        assert held["guard"]["holds"] == 1 and daemon.stats()["slices"] == held["slices"]
