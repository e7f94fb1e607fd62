"""Late clicks and the guard in a running daemon, through crashes."""

import json

from harness import Daemon, event, wait_for
from logs import SMALL, as_events, make_rows


def impression(number, **keys):
    features = {"ad": number % 50, "tags": list(range(20))}
    return json.dumps({"id": f"i{number}", "features": features, **keys})


def click(number, **keys):
    return json.dumps({"click": f"i{number}", **keys})


def test_impressions_wait_on_disk_and_through_a_crash_for_their_clicks(tmp_path):
    flags = (*SMALL, "--data-dir", tmp_path, "--join-window", "10m", "--join-memory", "1MB")
    count = 30_000  # Four times that memory.
    with Daemon(*flags) as daemon:
        daemon.send(impression(i, ts=1000) for i in range(count // 2))
        daemon.call("POST", "/v1/checkpoint")
        daemon.send(impression(i, ts=1000) for i in range(count // 2, count))
        daemon.kill()
    with Daemon(*flags) as daemon:
        assert daemon.stats()["pending"] == count
        clicks = [click(i, ts=1600) for i in range(0, count, 100)]
        daemon.send([*clicks, click(0, ts=1600), click(1, ts=1601)])
        stats = daemon.stats()
        assert (stats["learned"], stats["positives"], stats["pending"]) == (count, len(clicks), 0)
        metrics = daemon.metrics()
        for outcome, expected in ("joined", len(clicks)), ("duplicate", 1), ("late", 1):
            assert metrics[f'clickodds_clicks_total{{outcome="{outcome}"}}'] == expected


def test_windows_end_by_the_daemons_clock_when_nothing_more_comes():
    with Daemon(*SMALL, "--join-window", "500ms") as daemon:
        daemon.send([click(1), impression(1), impression(2)])
        wait_for(lambda: daemon.stats()["learned"] == 2)
        assert daemon.stats()["positives"] == 1


def test_a_hold_keeps_its_model_through_a_crash_until_an_admin_ends_it(tmp_path):
    stalled = [event(0, site="news.example", ad=7)] * 5000
    with Daemon(*SMALL, "--data-dir", tmp_path) as daemon:
        daemon.send(as_events(make_rows(8000)).encode())
        daemon.send(stalled)
        held = daemon.predict(site="news.example", ad=7)
        daemon.kill()
    with Daemon("--data-dir", tmp_path) as daemon:
        daemon.send(stalled)
        assert daemon.metrics()['clickodds_guard_hold{cause="stall"}'] == 1
        assert daemon.predict(site="news.example", ad=7) == held

        assert daemon.call("POST", "/v1/guard/resume") == {"resumed": True}
        daemon.send(stalled)
        assert daemon.predict(site="news.example", ad=7) < held / 2
