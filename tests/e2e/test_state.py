"""What survives restarts, crashes and damage."""

import contextlib
import os
import random
import resource
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import ROOT, SANITIZED, Daemon, Producer, event, run, wait_for

KILLS = int(os.environ.get("KILLS", 5 if SANITIZED else 15))
SEED = int(os.environ.get("SEED", 1))
AD = {"site": "site1.example", "ad": "ad1"}
PORTS = ["--events", "127.0.0.1:0", "--http", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def lines():
    return run("generate", "--count", 10_000, "--ctr", 0.1, "--format", "vw").stdout.splitlines()


def learned(daemon):
    """Every named weight, in nine digits, which pin down a float, and the counts."""
    stats = daemon.stats()
    counts = [stats[key] for key in ("received", "learned", "model_version", "log_loss")]
    return daemon.request("GET", "/v1/coefficients")[2], daemon.predict(**AD), counts


@pytest.mark.parametrize(
    "flags",
    [
        "--optimizer auto --cross site:ad -r auto",
        "--optimizer auto --sampling adaptive -r 3",
        "--optimizer sgd --l1 1e-5 --l2 1e-4 -r 3",
        "--optimizer adagrad --l1 1e-5 --l2 1e-4 -r 3",
        "--optimizer ftrl --l1 0.1 --l2 1 -r 3",
    ],
)
def test_a_broken_run_equals_an_unbroken_one(tmp_path, lines, flags):
    flags = ["--bits", 16, *flags.split()]
    with Daemon(*flags) as unbroken:
        for start in range(0, 9000, 3000):
            unbroken.send(lines[start : start + 3000])
        expected = unbroken.model()
    with Daemon(*flags, "--data-dir", tmp_path) as daemon:
        daemon.send(lines[:3000])
    with Daemon("--data-dir", tmp_path) as daemon:  # The settings come from the state.
        daemon.call("POST", "/v1/checkpoint")
        daemon.send(lines[3000:6000])
        daemon.kill()
    with Daemon(*flags, "--data-dir", tmp_path) as daemon:
        daemon.send(lines[6000:9000])
        assert daemon.model() == expected


class Sender:
    """A named producer of an endless, repeating stream."""

    def __init__(self, name, lines):
        self.name, self.lines, self.acked, self.sent = name, lines, 0, 0

    def span(self, begin, end):
        return [self.lines[i % len(self.lines)] for i in range(begin, end)]

    def stream(self, daemon, until=None):
        with contextlib.suppress(ConnectionError), Producer(daemon, producer=self.name) as link:
            assert self.acked <= link.resume <= self.sent
            at = link.resume
            while until is None or at < until:
                end = at + 200 if until is None else until
                self.sent = max(self.sent, end)
                link.send(self.span(at, end))
                at = end
                self.acked = max(self.acked, link.await_ack(at - 400 if until is None else at))


@pytest.mark.parametrize("producers", [1, 4])
def test_kills_at_random_moments_lose_and_repeat_nothing(tmp_path, lines, producers):
    """KILLS=200 makes it the long run, and SEED another one."""
    draws = random.Random(SEED)
    senders = [Sender(f"p{i}", lines) for i in range(producers)]
    model = ["--bits", 16, "-r", 3, "--no-guard"]
    flags = [*model, "--data-dir", tmp_path, "--checkpoint-log-size", "64KB", "--threads", 4]
    with ThreadPoolExecutor() as pool:
        for _ in range(KILLS):
            daemon = Daemon(*flags)
            before = sum(sender.sent for sender in senders)
            streams = [pool.submit(sender.stream, daemon) for sender in senders]
            wait_for(lambda before=before: sum(sender.sent for sender in senders) >= before + 200)
            time.sleep(draws.uniform(0, 0.25))
            daemon.kill()
            for stream in streams:
                stream.result()

    with Daemon(*flags) as daemon:
        for sender in senders:
            sender.stream(daemon, until=sender.sent + 1)
        everything = [line for sender in senders for line in sender.span(0, sender.sent)]
        stats = daemon.stats()
        assert stats["received"] == len(everything) > 200 * KILLS
        assert stats["positives"] == sum(line[0] == "1" for line in everything)
        if producers == 1:
            with Daemon(*model) as unbroken:
                unbroken.send(everything)
                assert daemon.model() == unbroken.model()


def test_a_kill_among_many_checkpoint_requests_keeps_every_event(tmp_path, lines):
    def checkpoint(line):
        with contextlib.suppress(OSError):
            if daemon.send([line]):  # A kill can end the connection without an ack.
                acked.append(line)
            daemon.request("POST", "/v1/checkpoint")

    acked = []
    with Daemon("--bits", 18, "--data-dir", tmp_path) as daemon, ThreadPoolExecutor(20) as pool:
        daemon.send(lines)
        pool.map(checkpoint, lines[:200])
        wait_for(lambda: len(acked) > 30)
        daemon.kill()
    with Daemon("--data-dir", tmp_path) as daemon:
        assert daemon.stats()["received"] >= len(lines) + len(acked)
        assert len(list(tmp_path.glob("checkpoint-*"))) <= 6


def test_sigterm_learns_and_acknowledges_what_has_arrived(tmp_path, lines):
    with Daemon("--bits", 16, "--data-dir", tmp_path) as daemon, Producer(daemon) as producer:
        producer.send(lines[:200])
        daemon.process.terminate()
        producer.await_ack(200)
        assert producer.reply() == {"error": "the daemon is shutting down", "retry": True}
        assert daemon.process.wait(60) == 0
    for log in tmp_path.glob("log-*"):
        log.unlink()
    with Daemon("--data-dir", tmp_path) as daemon:
        assert daemon.stats()["received"] == 200


def test_a_second_daemon_and_other_settings_are_refused(tmp_path):
    with Daemon("--bits", 16, "--data-dir", tmp_path):
        assert "in use" in run("serve", *PORTS, "--data-dir", tmp_path, status=1).stderr
    error = run("serve", *PORTS, "--data-dir", tmp_path, "--bits", 18, status=2).stderr
    assert "--bits 16" in error and "--bits 18" in error


def test_a_live_r_is_kept_unless_a_flag_says_otherwise(tmp_path):
    for flags, r in (([], 1), ([], 50), (["-r", 7], 7)):
        with Daemon("--bits", 10, "--data-dir", tmp_path, *flags) as daemon:
            assert daemon.stats()["r"] == r
            daemon.call("PUT", "/v1/sampling", {"r": 50})
            daemon.kill()


def test_a_downloaded_model_starts_a_warm_daemon(tmp_path, lines):
    with Daemon("--bits", 16) as daemon:
        assert "nothing is saved" in daemon.log()
        daemon.send(lines[:100])
        p = daemon.predict(**AD)
        (tmp_path / "model").write_bytes(daemon.model())
    with Daemon("--data-dir", tmp_path / "data"):
        pass  # A start that learned nothing does not stand in the way.
    with Daemon("--model", tmp_path / "model", "--data-dir", tmp_path / "data") as daemon:
        assert daemon.predict(**AD) == p and daemon.request("GET", "/readyz")[0] == 200


def test_rollback_is_a_new_version_that_survives_a_crash(tmp_path, lines):
    with Daemon("--bits", 16, "--data-dir", tmp_path) as daemon:
        daemon.send(lines)
        good, p = daemon.call("POST", "/v1/checkpoint")["checkpoint"], daemon.predict(**AD)
        with Producer(daemon, producer="bad") as producer:
            producer.send([event(1, **AD)] * 10 + [event(0, a=1)] * 200)
            producer.await_ack(210)
        before = daemon.call("POST", "/v1/checkpoint")["model_version"]
        assert daemon.predict(**AD) > p
        daemon.call("POST", "/v1/rollback", {"checkpoint": 999}, status=404)
        undo = daemon.call("POST", "/v1/rollback", {"checkpoint": good})["undo"]
        back = daemon.call("POST", "/v1/rollback", {"checkpoint": undo})
        assert daemon.predict(**AD) > p
        again = daemon.call("POST", "/v1/rollback", {"checkpoint": back["undo"]})
        version = again["model_version"]
        assert version > before and daemon.predict(**AD) == p
        daemon.kill()
    with Daemon("--data-dir", tmp_path) as daemon, Producer(daemon, producer="bad") as producer:
        assert daemon.predict(**AD) == p and daemon.stats()["model_version"] == version
        assert producer.resume == 210


def test_a_rollback_takes_the_feature_settings_with_the_weights(tmp_path, lines):
    log, model, data = tmp_path / "log.vw", tmp_path / "model", tmp_path / "data"
    log.write_text("\n".join(lines[:1000]))
    run("train", log, "--bits", 12, "--ignore", "ad", "--out", model)
    with Daemon("--bits", 16, "--cross", "site:ad", "--data-dir", data) as daemon:
        crossed = daemon.call("POST", "/v1/checkpoint")["checkpoint"]
    with Daemon("--model", model, "--data-dir", data) as daemon:
        daemon.predict(**AD)
        daemon.call("POST", "/v1/rollback", {"checkpoint": crossed})
        daemon.send(lines[1000:])
        parts = daemon.call("POST", "/v1/explain", {"features": AD})["contributions"]
        given = [part for part in parts if part["value"] != "(absent)"]
        assert {part["field"] for part in given if part["weight"]} == {"site", "ad", "ad:site"}
        expected = learned(daemon)
        daemon.kill()
    with Daemon("--data-dir", data) as daemon:
        assert learned(daemon) == expected


def test_swapping_models_under_queries_keeps_memory_flat(tmp_path, lines):
    def resident_pages():
        return int(Path(f"/proc/{daemon.process.pid}/statm").read_text().split()[1])

    def query():
        while not done.is_set():
            assert daemon.predict(**AD) == p

    done = threading.Event()
    with Daemon("--bits", 16, "--data-dir", tmp_path) as daemon, ThreadPoolExecutor() as pool:
        daemon.send(lines[:1000])
        checkpoint = {"checkpoint": daemon.call("POST", "/v1/checkpoint")["checkpoint"]}
        p = daemon.predict(**AD)
        queries, pages = pool.submit(query), []
        try:
            for _ in range(30 if SANITIZED else 500):
                daemon.call("POST", "/v1/rollback", checkpoint)
                pages.append(resident_pages())
        finally:
            done.set()
        queries.result()
    assert SANITIZED or pages[-1] < pages[20] + 2000  # One table is 512 pages.


def flip_byte(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)


@pytest.fixture
def crashed(tmp_path, lines):
    """A data directory with checkpoints and a log after them, and what had been learned."""
    with Daemon("--bits", 16, "--data-dir", tmp_path) as daemon:
        for start in (0, 1000):
            daemon.send(lines[start : start + 1000])
            daemon.call("POST", "/v1/checkpoint")
        daemon.send(lines[2000:3000])
        expected = learned(daemon)
        daemon.kill()
    return expected


def test_a_torn_tail_is_trimmed(tmp_path, crashed):
    with open(max(tmp_path.glob("log-*")), "ab") as log:
        log.write(b"\xf5rec and then nothing")
    with Daemon("--data-dir", tmp_path) as daemon:
        assert learned(daemon) == crashed and "trimming" in daemon.log()


def test_the_log_stands_in_for_a_damaged_checkpoint(tmp_path, crashed):
    flip_byte(max(tmp_path.glob("checkpoint-*")), 5000)
    with Daemon("--data-dir", tmp_path) as daemon:
        assert learned(daemon) == crashed and "is damaged" in daemon.log()


def test_damage_that_would_lose_events_is_refused_with_advice(tmp_path, crashed):
    flip_byte(max(tmp_path.glob("log-*")), 5000)
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    error = run("serve", *PORTS, "--data-dir", tmp_path, status=1).stderr
    assert files == {path: path.read_bytes() for path in tmp_path.iterdir()}
    with Daemon("--model", error.split("--model ")[1].split()[0]) as daemon:
        assert daemon.stats()["received"] == 2000


def test_a_missing_newest_log_is_refused(tmp_path, crashed):
    max(tmp_path.glob("log-*")).unlink()
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(
        AssertionError, match=r"newest journal file or checkpoint is missing.*--model"
    ):
        Daemon("--data-dir", tmp_path).kill()
    assert files == {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("left", [0, 0.5])
def test_a_newest_log_that_was_cut_is_refused_by_name(tmp_path, crashed, left, restarted):
    if restarted:
        Daemon("--data-dir", tmp_path).kill()
    log = max(tmp_path.glob("log-*"))
    os.truncate(log, int(left * log.stat().st_size))
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(AssertionError, match=rf"{log.name} has lost.*--model"):
        Daemon("--data-dir", tmp_path).kill()
    assert files == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_full_disk_stops_acknowledgements_but_not_queries(tmp_path, lines):
    def limit_files(size):
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with Daemon("--bits", 16, "--data-dir", tmp_path) as daemon, Producer(daemon) as producer:
        limit_files(4000)  # Which leaves room for the daemon's messages.
        producer.send(lines[:500])
        wait_for(lambda: daemon.metrics()["clickodds_log_failures_total"] >= 2)
        assert daemon.metrics()["clickodds_log_failing"] == 1 and "too large" in daemon.log()
        assert daemon.stats()["received"] < 500 and daemon.predict(**AD) > 0
        assert "too large" in daemon.call("POST", "/v1/events", lines[0], status=503)["detail"]

        assert daemon.send(['{"hello":{"producer":"new"}}'])[0]["retry"]

        limit_files(resource.RLIM_INFINITY)
        producer.await_ack(500)
        assert daemon.metrics()["clickodds_log_failing"] == 0
        limit_files(4000)
        producer.send(lines[:500])
        wait_for(lambda: daemon.metrics()["clickodds_log_failing"])
        received = daemon.stats()["received"]
        daemon.stop(status=1)
    with Daemon("--data-dir", tmp_path) as daemon:
        assert daemon.stats()["received"] == received


def test_a_data_directory_of_format_1_opens_whole(tmp_path):
    shutil.copytree(ROOT / "tests" / "formats" / "data-v1", tmp_path, dirs_exist_ok=True)
    with Daemon("--data-dir", tmp_path) as daemon, Producer(daemon, producer="v1") as producer:
        stats = daemon.stats()
        assert [stats[key] for key in ("received", "pending", "click_lines", "r")] == [47, 4, 2, 2]
        assert producer.resume == 47 and list(stats["slices"]) == ["site"]
        assert daemon.predict(site="a", ad=1, price=0.5, age=30) == pytest.approx(0.52443, rel=0.2)
