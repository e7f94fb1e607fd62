"""The Python client and the library, in a server that forks its workers."""

import json
import os
import signal
import subprocess
import sys
import time
import traceback

import pytest
from bidder import BUILD
from harness import ROOT, SANITIZED, Daemon, event

sys.path.insert(0, str(ROOT / "proto/clients/python"))
import clickodds

needs_library = pytest.mark.skipif(SANITIZED, reason="Python cannot load a sanitized library")


@pytest.fixture
def daemon(monkeypatch):
    monkeypatch.setenv("CLICKODDS_LIBRARY", str(BUILD / "libclickodds.so.1"))
    with Daemon("--bits", 12, "--no-guard") as started:
        started.send([event(int(i % 10 <= i // 10 % 4), ad=i // 10 % 4) for i in range(2000)])
        yield started


def in_workers(count, work):
    """What `work(number)` returns in each of so many children, which run side by side."""
    children = []
    for number in range(count):
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                signal.alarm(60)
                os.write(writing, json.dumps(work(number)).encode())
            except BaseException:
                os.write(writing, json.dumps(traceback.format_exc()).encode())
            finally:
                os._exit(0)
        os.close(writing)
        children.append((child, reading))
    results = []
    for child, reading in children:
        with open(reading) as pipe:
            results.append(json.loads(pipe.read() or '"it hung"'))
        os.waitpid(child, 0)
    return results


def test_each_worker_gets_its_own_answers(daemon):
    def wrong_answers(ad):
        return sum(client.predict({"ad": ad}).p != right[ad] for _ in range(300))

    with clickodds.Client(f"http://{daemon.http}", timeout=20) as client:
        right = [client.predict({"ad": ad}).p for ad in range(4)]
        assert len({p for (p,) in right}) == 4
        assert in_workers(4, wrong_answers) == [0] * 4
        assert wrong_answers(0) == 0


def test_each_workers_events_arrive_once_and_so_do_the_parents(daemon):
    def send(_):
        for _ in range(100):
            producer.send(True, {"ad": 1})
        producer.close(20)

    with clickodds.Producer("127.0.0.1", daemon.events_port) as producer:
        for _ in range(1000):  # Some are still queued at the fork.
            producer.send(False, {"ad": 1})
        assert in_workers(4, send) == [None] * 4
        producer.send(False, {"ad": 1})
    assert daemon.stats()["received"] == 2000 + 1001 + 400
    assert "the producer is closed" in in_workers(1, send)[0]


@needs_library
@pytest.mark.parametrize("used", [False, True])
def test_in_a_worker_a_file_answers_and_a_follower_fails_at_once(daemon, tmp_path, used):
    def work(_):
        with pytest.raises(clickodds.QueryError, match="follow after the fork"):
            following.predict({"ad": 1})
        assert following.staleness == float("inf") and "fork" in following.trouble
        clickodds._model._library().clickodds_close(following._handle)
        with clickodds.Model.follow(url) as own:
            return [model.predict({"ad": 1}).p for model in (file, own)]

    url, p = f"http://{daemon.http}", [daemon.predict(ad=1)]
    (tmp_path / "model").write_bytes(daemon.model())
    with clickodds.Model.open(tmp_path / "model") as file, clickodds.Model.follow(url) as following:
        assert not used or file.predict({"ad": 1}) == following.predict({"ad": 1})
        assert in_workers(1, work) == [[p, p]]
        assert following.predict({"ad": 1}).p == p


@needs_library
def test_closing_does_not_wait_for_a_slow_resolver(tmp_path):
    slow = "unsigned sleep(unsigned); int getaddrinfo() { sleep(30); return -3; }"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "slow.so"]
    subprocess.run(compiler, input=slow, text=True, check=True)
    script = (
        "import clickodds, time\n"
        "with clickodds.Model.follow('http://learner.invalid', timeout=0): time.sleep(0.5)"
    )
    env = {
        "LD_PRELOAD": tmp_path / "slow.so",
        "PYTHONPATH": ROOT / "proto/clients/python",
        "CLICKODDS_LIBRARY": BUILD / "libclickodds.so.1",
    }
    began = time.monotonic()
    subprocess.run([sys.executable, "-c", script], env=env, check=True)
    assert time.monotonic() - began < 15
