"""Requests that are within the limits, and must neither end the daemon nor hold it up."""

import http.client
import json
import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from harness import SANITIZED, Daemon, event, wait_for

MIB = 1 << 20
ITEMS = [{f"field{field}": f"value{item}" for field in range(9)} for item in range(200)]


def capped(*flags):
    """A daemon with 1 GiB of address space. A sanitizer needs more, so it gets no cap."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    flags = ["--http-threads", 1, "--io-timeout", "10m", "--ready-after", 0, *flags]
    return Daemon(*flags, preexec_fn=None if SANITIZED else cap)


@pytest.fixture(scope="module")
def daemon():
    with capped() as started:
        yield started


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def held(daemon):
    return daemon.metrics()["clickodds_request_memory_bytes"]


def check_usual_work(daemon):
    assert daemon.call("POST", "/v1/events", event(1, site="a"))["accepted"] == 1
    assert len(daemon.call("POST", "/v1/predict/batch", {"items": ITEMS})["p"]) == 200


def begin(daemon, stack, head):
    """Sends a request's head, on a connection that takes little of a reply until it is read."""
    connection = stack.enter_context(socket.socket())
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    connection.settimeout(120)
    connection.connect(("127.0.0.1", daemon.http_port))
    connection.sendall(f"{head}\r\n\r\n".encode())
    return connection


def status_on(connection):
    return int(connection.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL)[9:])


def begin_in_turn(daemon, stack, head, count):
    """Waits for each answer, since the daemon may read waiting connections in any order."""
    connections = []
    for _ in range(count):
        connections.append(begin(daemon, stack, head))
        status_on(connections[-1])
    return connections


def reply_on(connection):
    with http.client.HTTPResponse(connection) as reply:
        reply.begin()
        return reply.read()


def test_events_and_queries_overtake_a_batch_with_99_000_shared_fields(daemon):
    """Items that differ in their fields make the daemon read the shared ones 20 times."""
    shared = {f"{i:x}": 1 for i in range(99_000)}
    body = compact({"shared": shared, "items": [{"x": 1}, {"y": 1}] * 10})

    def overtaken():
        rounds = 0
        with ThreadPoolExecutor(1) as pool:
            large = pool.submit(daemon.call, "POST", "/v1/predict/batch", body)
            wait_for(lambda: held(daemon) or large.done())
            first = daemon.stats()["model_version"]
            while not large.done():
                check_usual_work(daemon)
                rounds += 1
        # Its weights were read last of all, after events that came while it was being worked on.
        assert len(large.result()["p"]) == 20
        return rounds > 2 and large.result()["model_version"] > first + 2

    # On a busy machine the batch may be done before this process has had its turns.
    assert any(overtaken() for _ in range(20))


def test_a_long_name_with_30_000_values_is_scored_and_learned_but_not_explained(daemon):
    features = {"n" * 100_000: [1] * 30_000}
    refusal = daemon.call("POST", "/v1/explain", {"features": features}, status=413)
    assert "8388608" in refusal["detail"]
    assert 0 < daemon.predict(**features) < 1
    with capped() as learner:
        assert learner.call("POST", "/v1/events", event(1, **features))["accepted"] == 1


def test_crosses_multiply_neither_an_explanation_nor_a_batch_without_bound():
    with capped("--cross", "a:b") as daemon:
        features = {name: [f"{i:01500}" for i in range(300)] for name in "ab"}
        daemon.call("POST", "/v1/explain", {"features": features}, status=413)
        batch = {"shared": {"a": "x" * (8 * MIB)}, "items": [{"b": 1}] * 10_000}
        assert "268435456" in daemon.call("POST", "/v1/predict/batch", batch, 413)["detail"]


@pytest.mark.parametrize(
    ("start", "repeated", "end"),
    [('{"a":[', "1,", "1]}"), ('{"a":{', '"":1,', '"":1}}'), ("{", '"":"",', '"":""}')],
)
def test_the_densest_batches_are_refused(daemon, start, repeated, end):
    item = start + repeated * ((16 * MIB - 100) // len(repeated)) + end
    for body in (f'{{"items":[{item}]}}', f'{{"shared":{item},"items":[{{}}]}}'):
        daemon.call("POST", "/v1/predict/batch", body, status=413)


def test_unfinished_bodies_fill_the_budget_and_no_more(daemon):
    head = f"POST /v1/events HTTP/1.1\r\nContent-Length: {16 * MIB}\r\nExpect: 100-continue"
    wait_for(lambda: held(daemon) == 0)
    with ExitStack() as stack:
        connections = begin_in_turn(daemon, stack, head, 64)
        assert [status_on(connection) for connection in connections] == [100] * 15 + [503] * 49
        assert b"--request-memory" in reply_on(connections[-1])
        for connection in connections[:15]:
            connection.sendall(b" " * (16 * MIB - 1))
        assert 240 * MIB < held(daemon) <= 256 * MIB

        chunked = begin(daemon, stack, "POST /v1/events HTTP/1.1\r\nTransfer-Encoding: chunked")
        chunked.sendall(b"1000000\r\n" + b" " * (16 * MIB))
        assert status_on(chunked) == 503
        check_usual_work(daemon)
    wait_for(lambda: held(daemon) == 0)
    assert daemon.call("POST", "/v1/events", b"1 |a b" + b"\n" * MIB)["accepted"] == 1


def test_a_body_needs_no_memory_once_it_is_answered(daemon):
    with ExitStack() as stack:
        for _ in range(64):
            head = f"POST /v1/predict/batch HTTP/1.1\r\nContent-Length: {16 * MIB}"
            connection = begin(daemon, stack, head)
            connection.sendall(b'{"items":[]}'.ljust(16 * MIB))
            assert json.loads(reply_on(connection))["p"] == []


def test_ten_models_that_nobody_reads_take_one_copy_beside_the_budget():
    with capped("--cross", "all", "--no-guard", "--request-memory", "64MB") as daemon:
        daemon.send(event(i % 2, **{f"f{k}": i for k in range(39)}) for i in range(4000))
        model = daemon.model()
        assert len(model) > 64 * MIB
        wait_for(lambda: held(daemon) == 0)
        with ExitStack() as stack:
            connections = begin_in_turn(daemon, stack, "GET /v1/model HTTP/1.1", 10)
            assert [status_on(connection) for connection in connections] == [200] + [503] * 9
            wait_for(lambda: held(daemon) == len(model))
            assert daemon.call("GET", "/v1/coefficients?top=1")["coefficients"]
            check_usual_work(daemon)
            assert reply_on(connections[0]) == model
        wait_for(lambda: held(daemon) == 0)
