"""An admin's orders that would do harm are refused, and those that did can be undone."""

import os
import re
import resource
import time

import pytest
from harness import SANITIZED, Daemon

SOUND = [f"{int(i % 10 == 0)} |ad a" for i in range(5000)]
STALLED = ["0 |ad a"] * 5000


def model_of(lines, *flags):
    with Daemon(*flags, env={"CLICKODDS_BITS": "10"}) as daemon:
        daemon.send(lines)
        return daemon.model()


@pytest.mark.parametrize(
    ("own", "theirs", "lines", "words"),
    [
        ("", "", 0, "too few to bid on"),
        ("--ready-after 0", "", 0, "too few to bid on"),
        ("", "", 30, "too few to bid on"),
        ("--flatten", "", 5000, "without --flatten"),
        ("--join-window 1h --attribution-window 7d", "--join-window 1h", 5000, "something else"),
    ],
)
def test_a_model_that_would_do_harm_is_refused(own, theirs, lines, words):
    file = model_of(SOUND[:lines], *theirs.split())
    with Daemon("--bits", 10, *own.split()) as daemon:
        daemon.send(SOUND)
        before = daemon.model()
        assert words in daemon.call("PUT", "/v1/model", file, 400)["detail"]
        assert daemon.model() == before


@pytest.mark.skipif(SANITIZED, reason="a sanitizer needs more address space")
def test_a_table_that_would_not_fit_is_refused_before_it_is_saved(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    large = model_of(SOUND[:1000], "--bits", 25, "--ready-after", 0)
    flags = "--data-dir", tmp_path, "--http-threads", 1
    with pytest.raises(AssertionError, match="use fewer bits"):
        Daemon("--bits", 25, *flags, preexec_fn=cap).kill()
    with Daemon("--bits", 16, *flags, preexec_fn=cap) as daemon:
        daemon.send(SOUND)
        for path, body in ("/v1/features", {"bits": 25}), ("/v1/model", large):
            status, _, reply = daemon.request("PUT", path, body)
            assert status in (400, 503) and b"bits" in reply
        assert daemon.call("PUT", "/v1/features", {"bits": 20})["bits"] == 20
        daemon.send(SOUND)
    with Daemon(*flags, preexec_fn=cap) as daemon:
        assert daemon.stats()["received"] == 10_000


def test_an_order_with_a_parameter_is_refused(tmp_path):
    with Daemon("--bits", 10, "--data-dir", tmp_path) as daemon:
        for request in "POST /v1/rollback?checkpoint=1", "PUT /v1/features?bits=12":
            assert "no parameter" in daemon.call(*request.split(), status=400)["detail"]
        assert daemon.stats()["model_version"] == 0


def stall_message(daemon):
    reasons = daemon.stats()["health"]["reasons"]
    return next(reason["message"] for reason in reasons if reason["kind"] == "clicks_stalled")


def learn_and_save(daemon, lines, times):
    for _ in range(times):
        daemon.send(lines)
        daemon.call("POST", "/v1/checkpoint")


def test_a_stall_names_a_checkpoint_from_before_it_and_that_is_kept(tmp_path):
    with Daemon("--bits", 10, "--no-guard", "--data-dir", tmp_path) as daemon:
        learn_and_save(daemon, SOUND, 2)
        p = daemon.predict(ad="a")
        learn_and_save(daemon, STALLED[:1000], 12)
        daemon.kill()
    with Daemon("--data-dir", tmp_path) as daemon:
        assert daemon.predict(ad="a") < p / 1.5
        named = int(re.search(r"checkpoint (\d+)", stall_message(daemon))[1])
        assert daemon.call("POST", "/v1/rollback")["restored"] == named
        assert daemon.predict(ad="a") == p
    with Daemon("--data-dir", tmp_path) as daemon:
        learn_and_save(daemon, SOUND, 7)
        daemon.call("POST", "/v1/rollback", {"checkpoint": named})
        assert daemon.predict(ad="a") == p


def test_a_stall_does_not_lead_back_to_the_empty_model(tmp_path):
    with Daemon("--bits", 10, "--no-guard", "--data-dir", tmp_path) as daemon:
        daemon.send(SOUND + STALLED)
        assert "no warm checkpoint" in stall_message(daemon)
        assert "no warm checkpoint" in daemon.call("POST", "/v1/rollback", status=404)["detail"]


def test_an_undo_is_kept_for_a_day(tmp_path):
    with Daemon("--bits", 10, "--data-dir", tmp_path) as daemon:
        daemon.send(SOUND)
        p = daemon.predict(ad="a")
        undo = {"checkpoint": daemon.call("PUT", "/v1/features", {"bits": 11})["undo"]}
        for bits in range(12, 16):
            daemon.call("PUT", "/v1/features", {"bits": bits})
            learn_and_save(daemon, SOUND[:100], 2)
        daemon.kill()
    with Daemon("--data-dir", tmp_path) as daemon:
        daemon.call("POST", "/v1/rollback", undo)
        assert daemon.predict(ad="a") == p
    for marker in tmp_path.glob("kept-*"):
        os.utime(marker, (0, time.time() - 25 * 3600))
    with Daemon("--data-dir", tmp_path) as daemon:
        daemon.call("POST", "/v1/rollback", undo, 404)
        assert len(daemon.call("GET", "/v1/checkpoints")["checkpoints"]) == 5
