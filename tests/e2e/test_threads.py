"""Decoding on several threads, and readers that never wait for the learner."""

import ctypes
import gzip
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from harness import SANITIZED, Daemon, Producer, event, run, wait_for

COUNT = 20_000 if SANITIZED else 200_000


def traffic(count, seed=0):
    return run("generate", "--count", count, "--seed", seed, "--ctr", 0.05).stdout.splitlines()


@pytest.fixture(scope="module")
def lines():
    return traffic(COUNT)


@pytest.mark.parametrize("r", [1, 7, "auto"])
def test_the_same_input_gives_the_same_model_with_any_number_of_threads(lines, r):
    models = []
    for threads in 1, 4:
        with Daemon("--bits", 16, "-r", r, "--threads", threads) as daemon:
            for at in range(0, COUNT, COUNT // 5):  # Each connection is another thread's.
                daemon.send(lines[at : at + COUNT // 5])
            models.append(daemon.model())
    assert models[0] == models[1]


def untidy(number, line):
    """Now and then it is a line that the threads must leave to the reader."""
    given = json.loads(line)
    if number % 997 == 0:
        return "no event"
    if number % 499 == 0:
        return ""
    if number % 7 == 0:
        given["features"] |= {"tags": ["a", f"t{number % 5}"], "price": {"bid": number % 9 / 4}}
    if number % 11 == 0:
        given |= {"weight": 2, "id": f"caf\u00e9{number}"}
    if number > COUNT // 2 and number % 13 == 0:
        given["note"] = "not a feature"
    if number % 3 == 0:
        words = (f"|{field} {value}" for field, value in json.loads(line)["features"].items())
        return " ".join([str(given["label"]), *words])
    return json.dumps(given)


@pytest.mark.parametrize(
    "flags", [[], ["-r", 2], ["-r", 7, "--bucket", "hour"], ["-r", "auto"], ["--cross", "site:ad"]]
)
def test_train_gives_the_same_model_and_messages_with_any_number_of_threads(lines, flags, tmp_path):
    # The threads' work is used only once there are so many names that not all are looked for.
    names = [event(int(n % 9 == 0), user=f"{n:01000}") for n in range(30_000)]
    log = tmp_path / "log"
    log.write_text("\n".join(names + [untidy(n, line) for n, line in enumerate(lines, 1)]))
    results = []
    for threads in 1, 3:
        out = tmp_path / "model"
        more = ["--no-shuffle", "--skip-bad-rows", "--threads", threads]
        done = run("train", log, "--out", out, "--bits", 16, *flags, *more)
        results.append((out.read_bytes(), done.stdout, done.stderr))
    assert results[0] == results[1]
    assert "the key note" in results[0][2]


def test_train_names_the_rows_before_a_cut_with_any_number_of_threads(lines, tmp_path):
    log = tmp_path / "log.gz"
    log.write_bytes(
        gzip.compress("\n".join([*lines[:50], "no event", *lines[:9000]]).encode())[:-99]
    )
    one, three = (
        run("train", log, "--out", tmp_path / "model", "--threads", threads, status=1).stderr
        for threads in (1, 3)
    )
    assert one == three and "log.gz:51:" in one


def test_senders_side_by_side_are_each_learned_once_and_sampled_fairly(lines, tmp_path):
    flags = ["--bits", 16, "-r", 5, "--threads", 4, "--data-dir", tmp_path]

    def produce(number):
        with Producer(daemon, producer=f"p{number}") as producer:
            for at in range(number * 500, COUNT, 2000):
                producer.send(lines[at : at + 500])
            producer.await_ack(COUNT // 4)

    with Daemon(*flags) as daemon, ThreadPoolExecutor(4) as pool:
        sending = [pool.submit(produce, number) for number in range(4)]
        while not all(one.done() for one in sending):
            daemon.call("POST", "/v1/checkpoint")
            daemon.predict(ad="ad1")
        for one in sending:
            one.result()
        before = daemon.model()
        daemon.kill()
    clicks = sum(json.loads(line)["label"] for line in lines)
    with Daemon(*flags) as daemon:
        assert daemon.model() == before
        stats = daemon.stats()
    assert (stats["received"], stats["positives"] + stats["held"] >= clicks) == (COUNT, True)
    negatives = COUNT - clicks
    assert abs(stats["sampled_out"] - 0.8 * negatives) < 5 * (0.16 * negatives) ** 0.5


def test_a_producer_that_reconnects_to_other_threads_loses_and_repeats_nothing(lines):
    with Daemon("--bits", 16, "--threads", 3) as daemon:
        earlier = []
        for end in range(COUNT // 10, COUNT + 1, COUNT // 10):
            producer = Producer(daemon, producer="p")
            producer.send(lines[producer.resume : end])  # The next displaces it in the middle.
            earlier.append(producer)
        producer.await_ack(COUNT)
        assert daemon.stats()["received"] == COUNT
        for producer in earlier:
            producer.__exit__()


def test_what_is_acknowledged_shows_in_the_next_prediction_under_load(lines):
    # The clicks have the fields of all other events. One that only clicks have would be left out.
    features = json.loads(lines[0])["features"]
    with Daemon("--no-guard", "--threads", 2) as daemon, flooding(daemon, lines):
        wait_for(lambda: daemon.stats()["positives"] > 1000)
        for number in range(20):
            ads = [f"{letter}{number}" for letter in "vwx"]  # One may lose its slot.
            daemon.call("POST", "/v1/events", event(1, **{**features, "ad": ads}))
            parts = daemon.call("POST", "/v1/explain", {"features": {"ad": ads}})["contributions"]
            assert any(part["value"] in ads and part["weight"] > 0 for part in parts)


@contextmanager
def flooding(daemon, lines):
    text, stop = "".join(f"{line}\n" for line in lines).encode(), threading.Event()

    def flood():
        with daemon.connect() as connection, suppress(ConnectionError):
            while not stop.is_set():
                connection.sendall(text)

    thread = threading.Thread(target=flood)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def stopped_thread(pid, name):
    """Stops one thread of a child wherever it is, as a debugger does."""
    seize, interrupt, detach, any_child = 0x4206, 0x4207, 17, 0x40000000
    tasks = Path(f"/proc/{pid}/task").iterdir()
    (thread,) = (int(task.name) for task in tasks if (task / "comm").read_text().strip() == name)
    ptrace = ctypes.CDLL(None).ptrace
    if ptrace(seize, thread, None, None) != 0:
        pytest.skip("this system does not let a process trace its child")
    try:
        assert ptrace(interrupt, thread, None, None) == 0
        os.waitpid(thread, any_child)
        yield
    finally:
        ptrace(detach, thread, None, None)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has locks that all threads share")
def test_queries_stats_and_scrapes_answer_while_the_learner_is_stopped_in_a_batch(lines):
    def ask():
        first = daemon.call("GET", "/v1/predict?ad=ad1")
        wait_for(lambda: daemon.stats()["learner"]["lag_seconds"] > 0.1, 5)
        assert daemon.metrics()["clickodds_model_version"] >= first["model_version"]
        assert daemon.call("GET", "/v1/predict?ad=ad1") == first
        assert daemon.predict_all([{"ad": "ad1"}]) == [first["p"]]

    def answers_while_stopped():
        version = daemon.stats()["model_version"]
        wait_for(lambda: daemon.stats()["model_version"] > version)
        with ThreadPoolExecutor(1) as pool, stopped_thread(daemon.process.pid, "learner"):
            done, _ = wait([pool.submit(ask)], 10)
        return any(one.exception() is None for one in done)

    with Daemon("--bits", 16, "--cross", "all") as daemon:
        daemon.predict(ad="ad1")
        with flooding(daemon, lines):
            # Now and then it is stopped inside the allocator, whose locks the threads share.
            assert sum(answers_while_stopped() for _ in range(10)) >= 7
