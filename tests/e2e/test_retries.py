"""Requests and impressions that are sent again count once."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import SANITIZED, Daemon
from pytest import approx

START = 1_600_000_000


def post(daemon, body, key=None, status=200):
    return daemon.call("POST", "/v1/events", body, status, {"Idempotency-Key": key} if key else {})


def test_a_repeated_key_gets_the_first_reply_through_crashes_and_restarts(tmp_path):
    body = "1 |ad a\n\n2 |ad a\n0 |ad b"
    with Daemon("--bits", 10, "--data-dir", tmp_path) as daemon, ThreadPoolExecutor(8) as pool:
        first, *others = pool.map(lambda _: post(daemon, body, "k"), range(8))
        assert (first["accepted"], first["errors"][0]["line"]) == (2, 3) and others == [first] * 7
        assert "another body" in post(daemon, "1 |ad c", "k", 422)["detail"]
        assert daemon.stats()["received"] == 3
        daemon.kill()
    for _ in "the log", "a checkpoint":
        with Daemon("--data-dir", tmp_path) as daemon:
            assert post(daemon, body, "k") == first and daemon.stats()["received"] == 3
    with Daemon("--data-dir", tmp_path) as daemon:
        for key in "other", None, None:
            assert post(daemon, body, key) == first
        assert daemon.stats()["received"] == 12


def test_a_retry_takes_only_the_lines_that_a_crash_cut_off(tmp_path):
    count = 20_000 if SANITIZED else 100_000
    body = "bad\n" + "".join(f"{int(i % 10 == 0)} |ad a{i % 50}\n" for i in range(count))
    flags = "--bits", 10, "--no-guard"
    with Daemon(*flags) as unbroken:
        reply, p = post(unbroken, body, "k"), unbroken.predict(ad="a0")
    with Daemon(*flags, "--data-dir", tmp_path) as daemon, ThreadPoolExecutor() as pool:
        pool.submit(post, daemon, body, "k")
        while daemon.stats()["received"] == 0:
            time.sleep(0.001)
        daemon.kill()
    with Daemon("--data-dir", tmp_path) as daemon:
        print("lines before the crash:", daemon.stats()["received"])
        assert post(daemon, body, "k") == reply
        assert daemon.stats()["received"] == count + 1 and daemon.predict(ad="a0") == p


@pytest.mark.parametrize("flags", [[], ["--attribution-window", "10m"]], ids=str)
def test_retried_impressions_count_once(tmp_path, flags):
    def lines(request):
        for i in range(500 * request, 500 * (request + 1)):
            yield json.dumps({"id": i, "ts": START + i / 10, "features": {"ad": i % 3}})
            if i % 20 == 0:
                yield json.dumps({"click": i, "ts": START + i / 10})

    def outcome(retried, *more):
        with Daemon("--bits", 10, "--join-window", "1m", *flags, *more) as daemon:
            for request in range(40):
                for _ in range(2 if request in retried else 1):
                    post(daemon, "\n".join(lines(request)))
            ticks = (
                json.dumps({"click": ts, "ts": ts}) for ts in range(START + 2000, START + 3000)
            )
            post(daemon, "\n".join(ticks))  # They end every window.
            return daemon.predict(ad=1), daemon.stats()

    p, once = outcome([])
    retried_p, stats = outcome(random.Random(1).sample(range(40), 12), "--data-dir", tmp_path)
    print("p with retries, over p without:", retried_p / p)
    assert retried_p == approx(p, rel=0.02)
    assert [stats[key] for key in ("learned", "positives")] == [once["learned"], 1000]
    assert stats["join"]["repeated_impressions"] == stats["sampled_out"] == 6000
    with Daemon("--data-dir", tmp_path) as daemon:
        assert daemon.stats()["join"]["repeated_impressions"] == 6000
