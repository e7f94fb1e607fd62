"""Conversions that come days late."""

import json
from statistics import fmean

import pytest
from conversions import BOTH_WINDOWS, DAY, EARLY_SHARE, HOUR, START, WEEK, periods, serve
from harness import SANITIZED, Daemon, run, wait_for
from logs import SMALL, as_json_lines, results
from pytest import approx

long_run = pytest.mark.skipif(SANITIZED, reason="a million events, on one thread")
PORTS = ["--events", "127.0.0.1:0", "--http", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def traffic():
    return list(periods(1, 18, 10_000))


def accounted(stats):
    fates = "learned", "sampled_out", "rejected", "pending", "click_lines", "held"
    return sum(stats[fate] for fate in fates) == stats["received"]


@long_run
@pytest.mark.parametrize(
    "flags",
    [(), ("-r", 5), ("-r", 5, "--sampling", "adaptive"), ("-r", 5, "--correction", "weight")],
)
def test_young_campaigns_are_calibrated(traffic, flags):
    calibration, _, stats = serve(traffic, (*BOTH_WINDOWS, *flags), 10)
    assert calibration == approx(1, abs=0.07)
    assert accounted(stats) and stats["guard"]["holds"] == stats["model_restarts"] == 0
    assert stats["health"]["level"] == "ok"
    attribution = stats["attribution"]
    assert attribution["early_share"] == approx(EARLY_SHARE, abs=0.03)
    assert attribution["delay_seconds"]["0.1"] == approx(HOUR / 4, rel=0.2)
    assert 2 * DAY < attribution["delay_seconds"]["0.9"] < 4 * DAY


@long_run
def test_both_windows_serve_better_than_either():
    worlds = [list(periods(seed, 18, 10_000)) for seed in range(4)]

    def entropy(flags, scale=1):
        return fmean(serve(world, flags, 10, scale).entropy for world in worlds)

    both = entropy(BOTH_WINDOWS)
    assert both < entropy(("--join-window", "1h"), 1 / EARLY_SHARE)
    assert both < entropy(("--join-window", "7d"))


@long_run
def test_the_given_share_serves_the_first_week_and_a_wrong_one_does_no_lasting_harm(traffic):
    first_week = serve(traffic[:26], (*BOTH_WINDOWS, "--early-share", EARLY_SHARE), 3)
    assert first_week.calibration == approx(1, abs=0.1)
    assert not first_week.stats["attribution"]["early_share_learned"]
    assert [r["kind"] for r in first_week.stats["health"]["reasons"]] == ["early_share_assumed"]
    later = serve(traffic, (*BOTH_WINDOWS, "--early-share", 0.15), 9)
    assert later.calibration == approx(1, abs=0.1)
    assert later.stats["guard"]["holds"] == 0


def test_each_conversion_has_one_fate(tmp_path):
    lines = [{"id": i, "ts": START, "features": {"ad": i}} for i in "abcd"]
    delays = [("a", 10), ("a", 2 * DAY), ("b", 3 * DAY), ("z", 4 * DAY), ("c", WEEK + 1)]
    lines += [{"conversion": i, "ts": START + delay} for i, delay in delays]
    lines += [{"id": "e", "ts": START + 3 * WEEK, "features": {"ad": "e"}}]
    model = ("--out", tmp_path / "model", *SMALL)
    stats = results("train", "-", *BOTH_WINDOWS, *model, stdin=as_json_lines(lines))
    assert [stats[key] for key in ("learned", "positives", "pending")] == [4, 2, 1]
    fates = "joined", "duplicate", "late", "unmatched"
    assert [stats["join"][fate] for fate in fates] == [2, 1, 1, 1]
    assert stats["attribution"]["late_conversions"] == 1


def wide_impressions(first, count):
    """About 450 bytes of each are kept, so 10,000 fill a file."""
    features = json.dumps({"tags": [f"t{i}" for i in range(100)]})
    return [
        f'{{"id":{i},"ts":{START + i},"features":{features}}}' for i in range(first, first + count)
    ]


def test_waiting_impressions_are_written_once_and_outlast_a_crash(tmp_path):
    flags = ("--join-window", "1m", "--attribution-window", "7d", "--no-guard", "-r", 50, *SMALL)
    conversions = [json.dumps({"conversion": i, "ts": START + DAY}) for i in range(0, 40_000, 100)]
    end = [json.dumps({"conversion": "x", "ts": START + 2 * WEEK})]
    data = tmp_path / "data"

    def files():
        return {file.name: file.stat().st_mtime_ns for file in data.glob("waiting*")}

    with Daemon(*flags, "--data-dir", data) as daemon:
        daemon.send(wide_impressions(0, 30_000))
        daemon.call("POST", "/v1/checkpoint")
        written = files()
        daemon.send(wide_impressions(30_000, 10_000))
        daemon.kill()
    assert len(written) == 2
    assert max(file.stat().st_size for file in data.glob("checkpoint-*")) < 6 << 20
    max(data.glob("waiting*")).write_bytes(b"torn")  # No checkpoint has it, so the log does.

    with Daemon("--data-dir", data) as daemon:
        assert daemon.stats()["pending"] == 40_000
    assert written.items() <= files().items()
    assert (
        "cannot be 0"
        in run("serve", *PORTS, "--data-dir", data, "--attribution-window", 0, status=2).stderr
    )
    first = min(data.glob("waiting*"))
    first.rename(tmp_path / "away")
    assert "files are missing" in run("serve", *PORTS, "--data-dir", data, status=1).stderr
    (tmp_path / "away").rename(first)
    with Daemon("--model", max(data.glob("checkpoint-*"))) as daemon:
        assert daemon.stats()["attribution"]["waiting"] == 0 and accounted(daemon.stats())

    with Daemon("--data-dir", data) as daemon, Daemon(*flags) as steady:
        steady.send(wide_impressions(0, 40_000))
        for one in daemon, steady:
            one.send(conversions + end)
        stats = daemon.stats()
        assert (stats["positives"], stats["pending"]) == (400, 0) and accounted(stats)
        assert daemon.predict(tags="t1") == steady.predict(tags="t1")
        for _ in range(2):
            daemon.send(["0 |a b"])
            daemon.call("POST", "/v1/checkpoint")
    assert not files()


def test_a_waiting_file_in_the_place_of_another_is_refused_by_name(tmp_path):
    flags = ("--join-window", "1m", "--attribution-window", "7d", "--no-guard", *SMALL)
    with Daemon(*flags, "--data-dir", tmp_path) as daemon:
        daemon.send(wide_impressions(0, 30_000))
    first, second = sorted(tmp_path.glob("waiting*"))[:2]
    right = first.read_bytes()
    for wrong in second.read_bytes(), b"":
        first.write_bytes(wrong)
        with pytest.raises(AssertionError, match=f"{first.name} is damaged"):
            Daemon("--data-dir", tmp_path).kill()
    first.write_bytes(right)
    with Daemon("--data-dir", tmp_path) as daemon:
        assert daemon.stats()["pending"] == 30_000


def test_waiting_impressions_outlast_a_change_of_features(tmp_path):
    flags = ("--join-window", "1m", "--attribution-window", "7d", "--no-guard", *SMALL)
    with Daemon(*flags, "--data-dir", tmp_path) as daemon:
        daemon.send(["0 |site a"] * 200 + wide_impressions(0, 25_000))
        daemon.call("PUT", "/v1/features", {"ignore": ["tags"]})
        daemon.call("POST", "/v1/checkpoint")
        daemon.kill()
    with Daemon("--data-dir", tmp_path) as daemon:
        late = [{"conversion": 7, "ts": START + DAY}, {"conversion": "x", "ts": START + 2 * WEEK}]
        daemon.send(map(json.dumps, late))
        stats = wait_for(lambda: (now := daemon.stats())["pending"] == 0 and now)
        assert stats["positives"] == 1 and accounted(stats)
        assert stats["table"]["used"] == 1


@pytest.mark.parametrize(
    "flags",
    [
        ("--attribution-window", "7d"),
        ("--attribution-window", "1h", "--join-window", "1h"),
        ("--early-share", 0.3),
        (*BOTH_WINDOWS, "--correction", "none"),
    ],
)
def test_settings_that_cannot_work_are_refused(flags):
    assert "--attribution-window" in run("serve", *PORTS, *flags, status=2).stderr


@pytest.mark.parametrize("share", [0.1, 0.9])
def test_the_given_share_does_not_move_what_a_model_knew_before(share):
    with Daemon(*BOTH_WINDOWS, "--early-share", share, *SMALL) as daemon:
        daemon.send(f"{int(i % 20 == 0)} |ad a" for i in range(10_000))
        before = daemon.predict(ad="a")
        shown = [{"id": i, "ts": START + 2 * HOUR * i, "features": {"ad": "b"}} for i in range(4)]
        daemon.send(map(json.dumps, shown))
        assert daemon.stats()["learned"] + daemon.stats()["pending"] == 10_004
        assert daemon.predict(ad="a") == approx(before, rel=0.02)
