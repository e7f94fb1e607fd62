"""The join on feeds whose clocks are wrong, or whose lines come by several ways."""

import json
import random

import pytest
from harness import Daemon, Producer, run, wait_for
from logs import SMALL, as_csv, as_json_lines, results, save, weights_of

JOIN = ("--join-window", "60s", *SMALL)
START, SECONDS, PER_SECOND = 1_600_000_000, 600, 20


@pytest.fixture(scope="module")
def feed():
    """Ten windows of impressions, and their clicks within 30 s, in order of time."""
    rng, lines = random.Random(1), []
    for i in range(SECONDS * PER_SECOND):
        ts = START + i / PER_SECOND
        lines.append({"id": i, "ts": ts, "features": {"ad": rng.randrange(20)}})
        if rng.random() < 0.1:
            lines.append({"click": i, "ts": ts + 30 * rng.random()})
    return sorted(lines, key=lambda line: line["ts"])


def parts(lines, size=200):
    return [lines[at : at + size] for at in range(0, len(lines), size)]


def shown(name, ts):
    return {"id": name, "ts": ts, "features": {"ad": 0}}


def check_all_is_joined(stats, feed):
    assert stats["join"]["late"] == 0
    assert stats["pending"] <= 61 * PER_SECOND
    ended = {line["id"] for line in feed if "id" in line and line["ts"] < feed[-1]["ts"] - 60}
    assert stats["positives"] == sum(line.get("click") in ended for line in feed)


def post(daemon, lines):
    assert daemon.call("POST", "/v1/events", as_json_lines(lines))["rejected"] == 0


def connect(daemon, lines):
    assert daemon.send(map(json.dumps, lines)) == [{"ack": len(lines)}]


@pytest.mark.parametrize("send", [post, connect])
@pytest.mark.parametrize("off_by", [240, 1e7, -3600, -START])
def test_one_wrong_line_neither_ends_windows_nor_stops_them(feed, send, off_by):
    with Daemon(*JOIN) as daemon:
        for number, part in enumerate(parts(feed)):
            send(daemon, part)
            if number == 20:
                send(
                    daemon, [shown("wrong", int(part[-1]["ts"] + off_by) if off_by > -START else 0)]
                )
        check_all_is_joined(daemon.stats(), feed)
        wait_for(lambda: "check its clock" in daemon.log())


@pytest.mark.parametrize("off_by", [240, -3600])
def test_nor_does_one_wrong_host(feed, off_by):
    with Daemon(*JOIN) as daemon:
        for number, part in enumerate(parts(feed)):
            post(daemon, part)
            if 10 <= number < 40:
                post(daemon, [shown(f"{number}-{i}", part[-1]["ts"] + off_by) for i in range(50)])
        check_all_is_joined(daemon.stats(), feed)


@pytest.mark.parametrize("clock", [lambda _: 0, lambda ts: ts - START, lambda ts: ts - 3600])
def test_an_open_connection_with_a_wrong_clock_is_named_and_not_waited_for(feed, clock):
    with Daemon(*JOIN) as daemon, Producer(daemon, producer="wrong-host") as wrong:
        for number, part in enumerate(parts(feed), 1):
            post(daemon, part)
            wrong.send([json.dumps(shown(f"w{number}", clock(part[-1]["ts"])))])
            wrong.await_ack(number)
        stats = daemon.stats()
        assert stats["join"]["late"] == 0 and stats["pending"] < 75 * PER_SECOND
        wait_for(lambda: "wrong-host" in daemon.log() and "check its clock" in daemon.log())


def test_a_real_gap_in_a_busy_feed_is_believed(feed):
    later = [shown(f"later-{i}", START + 86_400 + i / PER_SECOND) for i in range(1000)]
    with Daemon(*JOIN) as daemon:
        connect(daemon, feed + later)
        stats = daemon.stats()
        assert (stats["pending"], stats["join"]["late"]) == (len(later), 0)


@pytest.mark.parametrize("wrong_line", [False, True])
def test_train_merges_its_files_by_time(feed, tmp_path, wrong_line):
    impressions = [line for line in feed if "id" in line]
    clicks = [line for line in feed if "click" in line]
    if wrong_line:
        clicks.insert(300, {"click": "stray", "ts": START + 1e6})
    logs = [impressions[5000:], clicks, impressions[:5000], [], feed]
    *files, whole = (save(tmp_path / f"{i}.jsonl", as_json_lines(x)) for i, x in enumerate(logs))
    check_all_is_joined(results("train", *files, *JOIN, "--out", tmp_path / "merged"), feed)
    run("train", whole, *JOIN, "--out", tmp_path / "whole")
    assert weights_of(tmp_path / "merged") == weights_of(tmp_path / "whole")


@pytest.mark.parametrize("spelling", ["click", "conversion"])
def test_clicks_may_come_in_a_sheet_or_a_file_of_their_own(feed, tmp_path, spelling):
    rows = [{"id": x["id"], "ts": x["ts"], **x["features"], "click": ""} for x in feed if "id" in x]
    clicks = [{spelling: x["click"], "ts": x["ts"]} for x in feed if "click" in x]
    for write in as_csv, as_json_lines:
        files = save(tmp_path / "a", as_csv(rows)), save(tmp_path / "b", write(clicks))
        check_all_is_joined(results("train", *files, *JOIN, "--out", tmp_path / "m"), feed)


def test_a_bad_row_among_merged_files_is_named_by_its_own_file_and_line(feed, tmp_path):
    good = save(tmp_path / "good.jsonl", as_json_lines(feed[:100]))
    bad = save(tmp_path / "bad.jsonl", as_json_lines(feed[100:103]) + "{broken\n")
    assert (
        "bad.jsonl:4:" in run("train", bad, good, *JOIN, "--out", tmp_path / "m", status=1).stderr
    )


def test_train_and_the_daemon_agree_on_impressions_mixed_with_labelled_events(feed, tmp_path):
    mixed = [
        line if i % 3 else {"label": int(i % 30 == 0), "features": {"ad": i % 20}}
        for i, line in enumerate(feed)
    ]
    run("train", "-", *JOIN, "--out", tmp_path / "trained", stdin=as_json_lines(mixed))
    with Daemon(*JOIN) as daemon:
        for part in parts(mixed, 777):
            connect(daemon, part)
        save(tmp_path / "served", daemon.model())
    assert weights_of(tmp_path / "served") == weights_of(tmp_path / "trained")


def test_train_warns_of_late_clicks(feed, tmp_path):
    train = ("train", "-", "--join-window", "10s", "--out", tmp_path / "m", *SMALL)
    assert "come too late for --join-window" in run(*train, stdin=as_json_lines(feed)).stderr
