"""Query latency at a fixed rate: idle, during ingest, and during checkpoints."""

import argparse
import itertools
import json
import multiprocessing
import os
import socket
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import quantiles

from figures import table
from harness import Daemon
from load import bare_server, generate, memory_mib, stream

QUERY_RATE = 2000


def query_latencies(port, bodies, seconds):
    """Microseconds, and when each ended. One that could not be sent on time counts its wait."""
    head = b"POST /v1/predict HTTP/1.1\r\nContent-Length: %d\r\n\r\n"
    requests = itertools.cycle([head % len(body) + body for body in bodies])
    samples, start, answered = [], time.monotonic(), 0
    with socket.create_connection(("127.0.0.1", port)) as connection:
        for due in (start + i / QUERY_RATE for i in range(seconds * QUERY_RATE)):
            time.sleep(max(0, due - time.monotonic()))
            sent = time.monotonic() if answered < due else due
            connection.sendall(next(requests))
            assert connection.recv(4096).startswith(b"HTTP/1.1 200")
            answered = time.monotonic()
            samples.append((1e6 * (answered - sent), answered))
    return samples


def feed(daemon, path):
    """As fast as the daemon takes it."""
    lines = path.read_bytes()
    with daemon.connect() as connection:
        while True:
            connection.sendall(lines)


def trickle_and_ask_in_bulk(daemon, bodies):
    """100 events a second, and one batch of 10,000 candidates after another."""
    items = [dict(list(json.loads(body)["features"].items())[30:]) for body in bodies]
    batch = json.dumps({"items": (items * 10_000)[:10_000]})

    def trickle():
        with daemon.connect() as connection:
            for body in itertools.cycle(bodies):
                connection.sendall(body + b"\n")
                time.sleep(0.01)

    threading.Thread(target=trickle).start()
    while True:
        daemon.call("POST", "/v1/predict/batch", batch)


def take_checkpoints(daemon, spans):
    while True:
        daemon.send(["0 |a b"])
        start = time.monotonic()
        daemon.call("POST", "/v1/checkpoint")
        spans.put((start, time.monotonic()))
        time.sleep(0.2)


def write_files(path, size, spans):
    """What the machine's disk does to latency, when the daemon has no part in it."""
    mebibyte = os.urandom(1 << 20)
    while True:
        start = time.monotonic()
        with open(path, "wb") as file:
            file.writelines([mebibyte] * (size >> 20))
            os.fsync(file.fileno())
        path.unlink()
        spans.put((start, time.monotonic()))
        time.sleep(0.2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=15)
    options = parser.parse_args()
    forks = multiprocessing.get_context("fork")
    spans, rows = forks.SimpleQueue(), []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        bodies = generate(folder / "queries", 5000, "jsonl", "--seed", 1).read_bytes().splitlines()
        flags = "--data-dir", folder / "data", "--checkpoint-log-size", "1TB"
        daemon = stack.enter_context(Daemon(*flags))
        ours, bare = daemon.http_port, stack.enter_context(bare_server()).port
        stream(daemon, generate(folder / "text", 3_000_000, "vw"))
        text = generate(folder / "text", 500_000, "vw", "--seed", 2)
        other_file = [folder / "other", len(daemon.model()), spans]
        for title, port, target, arguments in (
            ("Idle", ours, time.sleep, [3600]),
            ("Full ingest", ours, feed, [daemon, text]),
            ("A bare server, beside the same ingest", bare, feed, [daemon, text]),
            ("Beside batches of 10,000", ours, trickle_and_ask_in_bulk, [daemon, bodies]),
            (
                "A bare server, beside the same batches",
                bare,
                trickle_and_ask_in_bulk,
                [daemon, bodies],
            ),
            ("Within a checkpoint", ours, take_checkpoints, [daemon, spans]),
            ("While another program saves as much", ours, write_files, other_file),
        ):
            beside = forks.Process(target=target, args=arguments)
            beside.start()
            time.sleep(2)
            samples = query_latencies(port, bodies, options.seconds)
            beside.kill()
            during = [spans.get() for _ in iter(spans.empty, True)] or [(0, float("inf"))]
            kept = [took for took, at in samples if any(a <= at <= b for a, b in during)]
            cuts = quantiles(kept, n=100)
            slow = sum(took > 10_000 for took in kept) / len(kept)
            rows.append([title, f"{cuts[49]:,.0f}", f"{cuts[98]:,.0f}", f"{slow:.2%}"])
            if title == "Full ingest":
                peak = memory_mib(daemon.process.pid)
    table([f"At {QUERY_RATE:,} queries a second", "p50, µs", "p99, µs", "Over 10 ms"], rows)
    print(f"Under full ingest and queries, its memory peaked at {peak:.0f} MiB.")


if __name__ == "__main__":
    main()
