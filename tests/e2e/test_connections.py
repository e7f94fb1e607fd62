"""The events port, with clients that behave and clients that do not."""

import contextlib
import json
import resource
import socket
import struct
import threading

import pytest
from harness import SANITIZED, Daemon, Producer, event, wait_for


@pytest.fixture
def daemon():
    with Daemon("--bits", 16, "-r", 10) as started:
        yield started


def test_every_line_is_accounted_for(daemon):
    blocks = 2000 if SANITIZED else 10_000
    replies = daemon.send((b"0 |a x\n" * 94 + b"1 |a y\n" * 5 + b"what\n") * blocks)
    assert replies[-1] == {"ack": 100 * blocks}
    stats = daemon.stats()
    assert (stats["rejected"], stats["positives"]) == (blocks, 5 * blocks)
    assert stats["received"] == stats["learned"] + stats["sampled_out"] + blocks == 100 * blocks


def test_a_sender_that_never_reads_loses_no_line(daemon):
    with daemon.connect() as connection:
        connection.sendall(b"1 |a x\nwhat\n0 |a x\n" * 100_000)
    wait_for(lambda: daemon.stats()["received"] == 300_000)


def test_a_producer_resumes_where_it_was_acknowledged(daemon):
    with Producer(daemon, producer="one") as first:
        assert first.resume == 0
        first.send(["1 |a x", "", "2 |a x", "1 |a x"])
        assert first.reply() == {"error": "label must be 1, 0 or -1, not 2", "line": 3}
        first.await_ack(4)
        assert daemon.stats()["learned"] == 2

        with Producer(daemon, producer="one", first=5) as second:
            assert second.resume == 4
            assert "newer connection" in first.reply()["error"]
            second.send(b"1 |a x\n1 |a cut")
            second.socket.shutdown(socket.SHUT_WR)
            second.await_ack(5)
            assert "line 6 has no newline" in second.reply()["error"]
    assert daemon.stats()["learned"] == 3
    with Producer(daemon) as unnamed:
        assert unnamed.resume == 0


@pytest.mark.parametrize(
    ("hello", "words"),
    [
        ({"producer": "new", "first": 7}, "lines 1 to 6 are missing"),
        ({"version": 2}, "version must be 1"),
        ({"upstream_r": 0.1}, "written 10"),
        ({"producer": "x" * 300}, "256"),
    ],
)
def test_a_wrong_hello_is_refused(daemon, hello, words):
    (reply,) = daemon.send([json.dumps({"hello": hello}), "1 |a x"])
    assert words in reply["error"]
    assert daemon.stats()["received"] == 0


def test_input_may_be_split_at_any_byte(daemon):
    with daemon.connect() as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in f'{{"hello":{{}}}}\r\n{event(1, a="ã")}\r\n1 |a x\n'.encode():
            connection.send(bytes([byte]))
            daemon.request("GET", "/healthz")
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile().read().splitlines()[-1] == '{"ack":2}'
    assert daemon.stats()["learned"] == 2


def test_a_web_page_cannot_train_the_model(daemon):
    (reply,) = daemon.send(["POST / HTTP/1.1", "Host: x", "", event(1, a="x")])
    assert "not the HTTP port" in reply["error"]
    assert daemon.stats()["received"] == 0


def test_active_clients_progress_among_idle_and_broken_ones(tmp_path):
    def produce(index):
        with Producer(daemon, producer=f"p{index}") as producer:
            producer.send([f"{i % 2} |a x" for i in range(200)])
            producer.await_ack(200)
            if index % 3 == 0:
                producer.send(b"1 |a cut")
                producer.socket.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                )

    with Daemon("--bits", 16, "--data-dir", tmp_path) as daemon, contextlib.ExitStack() as idle:
        for _ in range(100):
            idle.enter_context(daemon.connect())
        threads = [threading.Thread(target=produce, args=(i,)) for i in range(100)]
        for i, thread in enumerate(threads):
            thread.start()
            if i % 10 == 0:
                daemon.call("POST", "/v1/checkpoint")
        for thread in threads:
            thread.join()
        wait_for(lambda: daemon.metrics()['clickodds_connections{port="events"}'] == 100)
        assert daemon.stats()["received"] == 100 * 200


def test_a_client_that_never_reads_holds_up_only_itself():
    with Daemon("--bits", 16, "--io-timeout", 1) as daemon, Producer(daemon) as deaf:
        with pytest.raises(ConnectionError):
            for _ in range(10_000):
                deaf.send(b"what is this?\n" * 10_000)
                assert daemon.send(["1 |a x"]) == [{"ack": 1}]
        assert daemon.stats()["connections"]["events"]["timed_out"] == 1


def test_a_silent_client_is_told_and_closed():
    with Daemon("--bits", 16, "--idle-timeout", "2s") as daemon, Producer(daemon) as silent:
        assert silent.reply() == {"error": "the connection was silent for too long", "retry": True}
        assert silent.reply() is None


def test_clients_beyond_the_limit_are_turned_away():
    with Daemon("--bits", 16, "--max-connections", 2) as daemon:
        with Producer(daemon), Producer(daemon), daemon.connect() as third:
            assert "limit of 2 connections" in third.makefile().readline()
        wait_for(lambda: daemon.stats()["connections"]["events"]["open"] == 0)
        assert daemon.send(["1 |a x"]) == [{"ack": 1}]


@pytest.mark.skipif(SANITIZED, reason="the sanitizers need file descriptors of their own")
def test_running_out_of_file_descriptors_passes(daemon):
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (40, 40))
    with contextlib.ExitStack() as clients:
        for _ in range(60):
            clients.enter_context(daemon.connect())
        wait_for(lambda: "cannot accept" in daemon.log())
    assert daemon.send(["1 |a x"]) == [{"ack": 1}]
