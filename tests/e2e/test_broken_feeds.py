"""The verdict names a feed that is broken in one part, and clears when that is mended."""

import json
import re
from contextlib import ExitStack
from datetime import datetime
from statistics import fmean

import pytest
from broken_feeds import BREAKS, sound_traffic
from faults import reasons_of
from field_feeds import line
from harness import Daemon, Producer, run, wait_for
from logs import save


def marks_of(daemon):
    return daemon.call("GET", "/v1/history")["marks"]


@pytest.mark.parametrize("name", BREAKS)
def test_a_fault_is_named_and_marked_until_it_is_mended(name):
    kind, naming = BREAKS[name]
    with sound_traffic() as traffic:
        daemon, fault = traffic.daemon, getattr(traffic, name)
        traffic.until(lambda reasons: naming in reasons.get(kind, ""), fault)
        traffic.send(1000, fault)
        assert [
            (one["kind"], naming in one["message"]) for one in daemon.stats()["health"]["reasons"]
        ] == [(kind, True)]
        assert daemon.metrics()[f'clickodds_health{{kind="{kind}"}}'] == 1
        wait_for(lambda: any(naming in mark["message"] for mark in marks_of(daemon)))
        traffic.until(lambda reasons: not reasons)
        traffic.send(1500)
        assert reasons_of(daemon) == {}


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("leak", []),
        ("leak", ["--cross", "all"]),
        ("clicks_lack_geo", []),
        ("non_clicks_lack_geo", []),
    ],
)
def test_a_field_that_gives_the_label_away_does_no_harm(name, flags):
    with sound_traffic(*flags) as traffic:
        traffic.send(2000, getattr(traffic, name))
        rows = traffic.world.rows(2000)
        truth = fmean(map(traffic.world.truth, rows))
        assert fmean(traffic.daemon.predict_all(rows)) == pytest.approx(truth, rel=0.12)
        assert traffic.daemon.stats()["as_served"]["recent"]["normalized_entropy"] > 0.8
        listed = traffic.daemon.call("GET", "/v1/coefficients?top=100000")["coefficients"]
        assert [one for one in listed if "dwell" in one["field"] and not one["collides"]] == []


def test_a_sender_that_stops_reporting_clicks_is_named():
    def deliver(events):
        for host, producer in enumerate(producers):
            lines = [
                line(clicked, row | {"host": None})
                for clicked, row in events
                if row["host"] == host
            ]
            producer.send("".join(lines).encode())
            producer.await_ack(producer.acked + len(lines))

    with sound_traffic() as traffic, ExitStack() as stack:
        producers = [
            stack.enter_context(Producer(traffic.daemon, producer=f"web{n}")) for n in range(10)
        ]
        traffic.deliver = deliver
        for _ in range(10):
            traffic.send(200)
        reasons, _ = traffic.until(bool, traffic.dead_host)
        assert re.search("the sender .*web3 fell", reasons["slice_jump"])
        traffic.until(lambda reasons: not reasons)


@pytest.mark.parametrize(
    ("feed", "count"),
    [("--ctr 0.005 --flush 70", 150_000), ("--campaign-events 20000 --world 1", 100_000)],
)
def test_short_connections_and_campaigns_are_not_taken_for_jumps(feed, count):
    lines = run("generate", "--count", count, "--format", "vw", *feed.split()).stdout.splitlines()
    with Daemon("--bits", 16, "-r", 10) as daemon:
        for at in range(0, count, 4999):
            daemon.send(lines[at : at + 4999])
            assert not reasons_of(daemon).keys() & {"rate_step", "slice_jump"}


def test_a_flood_that_the_guard_holds_is_traced_to_its_site():
    with sound_traffic() as traffic:
        traffic.deliver((True, row) for row in traffic.world.rows(1500, site=7))
        assert "Many of the clicks have site=7." in reasons_of(traffic.daemon)["click_flood"]


def test_a_stall_outlasts_an_early_resume_until_clicks_return():
    with sound_traffic() as traffic:
        daemon = traffic.daemon
        while daemon.stats()["guard"]["hold"] == "none":
            traffic.send(10, lambda events: [(False, row) for _, row in events])
        assert daemon.call("POST", "/v1/guard/resume") == {"resumed": True}
        for _ in range(15):
            assert "Clicks have stopped" in reasons_of(daemon)["clicks_stalled"]
            traffic.send(10, lambda events: [(False, row) for _, row in events])
        traffic.until(lambda reasons: "clicks_stalled" not in reasons, limit=200)


def test_a_step_has_its_time_and_checkpoint_and_outlasts_a_crash_with_the_history(tmp_path):
    with sound_traffic("--data-dir", tmp_path) as traffic:
        daemon = traffic.daemon
        checkpoint = daemon.call("POST", "/v1/checkpoint")["checkpoint"]
        samples = lambda: daemon.call("GET", "/v1/history")["samples"]  # noqa: E731
        before = wait_for(lambda: [one for one in samples() if one["checkpoint"] == checkpoint])[0]
        traffic.send(600)
        reasons, _ = traffic.until(bool, traffic.lost_clicks)
        fall, when = re.search(
            rf"by (\d+)% .* at about (\S+), after checkpoint {checkpoint}:", reasons["rate_step"]
        ).groups()
        assert 50 < int(fall) < 70
        assert (
            int(before["time"]) <= datetime.fromisoformat(when).timestamp() <= samples()[-1]["time"]
        )
        wait_for(lambda: '"jump"' in (tmp_path / "history").read_text())
        [_, jump] = marks = marks_of(daemon)
        assert (jump["checkpoint"], datetime.fromisoformat(jump["date"]).timestamp()) == (
            checkpoint,
            int(jump["time"]),
        )
        daemon.call("POST", "/v1/checkpoint")
        daemon.kill()
    with Daemon("--data-dir", tmp_path) as daemon:
        assert reasons_of(daemon).keys() == {"rate_step"}
        assert marks_of(daemon)[:-1] == marks and before in samples()
        daemon.call("PUT", "/v1/sampling", {"r": 2})
    with Daemon("--data-dir", tmp_path) as daemon:
        assert [mark["kind"] for mark in marks_of(daemon)] == [
            "start",
            "jump",
            "start",
            "change",
            "start",
        ]
    save(tmp_path / "history", '{"fine":[[1')
    with Daemon("--data-dir", tmp_path) as daemon:
        assert len(marks_of(daemon)) == 1 and "the history starts afresh" in daemon.log()


def test_ids_that_queries_spell_otherwise_are_named_wherever_they_are_asked(tmp_path):
    naming = (
        r"field ad has a value .* in 100% of \w+ but 0% of events: "
        r'\w+ have "ad-\d+", and events have "\d+"'
    )
    with sound_traffic() as traffic, Daemon("--follow", f"http://{traffic.daemon.http}") as replica:
        right = traffic.world.rows(400)
        wrong = [row | {"ad": f"ad-{row['ad']}"} for row in right]
        wait_for(lambda: replica.stats()["ready"])
        for daemon in traffic.daemon, replica:
            for row in wrong[:40]:
                daemon.predict(**row)
            wait_for(lambda daemon=daemon: daemon.predict_all(wrong) and reasons_of(daemon))
            assert re.search(naming, reasons_of(daemon)["skewed_queries"])
            wait_for(lambda daemon=daemon: daemon.predict_all(right) and not reasons_of(daemon))
        lacking = [row | {"site": None} for row in right]
        wait_for(
            lambda: replica.predict_all(lacking)
            and "site is in 0% of queries" in str(reasons_of(replica))
        )
        save(tmp_path / "m", traffic.daemon.model())
    for command in "predict", "evaluate":

        def warnings(rows, command=command):
            lines = (json.dumps({"label": i % 2, **row}) for i, row in enumerate(rows))
            return run(command, "-", "--model", tmp_path / "m", stdin="\n".join(lines)).stderr

        assert re.search(naming, warnings(wrong)) and warnings(right) == ""
