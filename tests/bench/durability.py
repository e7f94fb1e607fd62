"""What --data-dir costs, how long recovery takes, and whether memory stays flat."""

import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from figures import table
from harness import Daemon
from load import generate, ingest_cost, memory_mib, stream

EVENTS = 4_000_000


def send_new_values(daemon, first, last):
    """An event for each number, with values that no other has. One in 100 is a click."""
    program = r'{ print ($1 % 100 ? 0 : 1), "|user u" $1, "|ad a" $1, "|page p" $1 }'
    with daemon.connect() as connection:
        connection.settimeout(None)
        pipe = f"seq {first} {last} | awk '{program}'"
        subprocess.run(pipe, shell=True, stdout=connection.fileno(), check=True)
        connection.shutdown(socket.SHUT_WR)
        assert b"ack" in connection.recv(100)


def start_time(data):
    start = time.monotonic()
    with Daemon("--data-dir", data) as daemon:
        took = time.monotonic() - start
        daemon.kill()
    return took


def main():
    with tempfile.TemporaryDirectory() as name:
        data, text = Path(name) / "data", generate(Path(name) / "text", EVENTS, "vw")
        rounds = []
        for _ in range(5):
            rounds.append((ingest_cost(text), ingest_cost(text, "--data-dir", data)))
            shutil.rmtree(data)
        rows = []
        for title, clock in (("per second", "wall"), ("per CPU-second", "cpu")):
            bare, saved = (
                EVENTS / median(getattr(c, clock) for c in cs) for cs in zip(*rounds, strict=True)
            )
            rows.append(
                [
                    f"Events {title}, without and with",
                    f"{bare:,.0f}; {saved:,.0f} ({saved / bare:.0%})",
                ]
            )

        with Daemon("--data-dir", data) as daemon:
            done = 0
            for count in (10_000_000, 100_000_000):
                send_new_values(daemon, done + 1, done := count)
                resident = memory_mib(daemon.process.pid, "VmRSS")
                rows.append(
                    [f"Memory after {count:,} events with ever-new values", f"{resident:.0f} MiB"]
                )
            assert daemon.stats()["table"]["used"] > 0.99 * daemon.stats()["table"]["slots"]
        rows.append(["Start from a checkpoint of a full table", f"{start_time(data):.2f} s"])

        with Daemon("--data-dir", data) as daemon:
            stream(daemon, text)
            log = daemon.stats()["storage"]["log_bytes"]
            daemon.kill()
        rows.append(
            [f"The same with {log >> 20} MiB of log to replay", f"{start_time(data):.2f} s"]
        )
    table(["`--data-dir`", ""], rows)


if __name__ == "__main__":
    main()
