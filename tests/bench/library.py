"""The cost of 200 candidates in libclickodds and over HTTP, on generated traffic."""

import http.client
import json
import os
import threading
import time
from pathlib import Path
from statistics import median

from bidder import Bidder
from figures import table
from harness import Daemon, run

SECONDS = 10
PAUSE = 0.001  # Between queries, as in a bidder that has other work.


def cpu_seconds(process):
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def over_http(daemon, body, seconds):
    """The daemon's CPU time for one query. The client's is not counted."""
    connection = http.client.HTTPConnection(daemon.http)
    before, queries, end = cpu_seconds(daemon.process), 0, time.monotonic() + seconds
    while time.monotonic() < end:
        connection.request("POST", "/v1/predict/batch", body)
        assert connection.getresponse().read().startswith(b'{"p"')
        queries += 1
        time.sleep(PAUSE)
    return (cpu_seconds(daemon.process) - before) / queries


def side_by_side(daemon, bidder, body):
    """Median CPU times, and their ratio. Both run at once, so that a busy machine slows both."""
    rounds = []
    for _ in range(2 * SECONDS):
        bidder.report()
        served = over_http(daemon, body, 0.5)
        report = bidder.report()
        own = report["cpu_seconds"] / report["queries"]
        rounds.append((served, own, own / served))
    return map(median, zip(*rounds, strict=True))


def while_learning(daemon, bidder, lines):
    """The bidder's report, and its greatest staleness, while 20,000 events a second arrive."""
    stop = threading.Event()

    def send():
        with daemon.connect() as connection:
            for start in range(0, len(lines), 2000):
                connection.sendall("".join(lines[start : start + 2000]).encode())
                if stop.wait(0.1):
                    return

    sender = threading.Thread(target=send)
    sender.start()
    with Bidder(f"http://{daemon.http}", {"a": 1}, [{"b": 1}], pause=100_000) as watcher:
        bidder.report()
        stalenesses = []
        for _ in range(20 * SECONDS):
            stalenesses.append(watcher.report()["staleness"])
            time.sleep(0.05)
        report = bidder.report()
    stop.set()
    sender.join()
    return report, max(stalenesses)


def measure(lines, *flags):
    events = [list(json.loads(line)["features"].items()) for line in lines[:200]]
    shared, items = dict(events[0][:30]), [dict(fields[30:]) for fields in events]
    assert len(shared) == 30 and len(items[0]) == 9
    with Daemon(*flags) as daemon:
        daemon.send("".join(lines[:100_000]).encode())
        body = json.dumps({"shared": shared, "items": items}, separators=(",", ":")).encode()
        with Bidder(f"http://{daemon.http}", shared, items, pause=int(PAUSE * 1e6)) as bidder:
            served, own, ratio = side_by_side(daemon, bidder, body)
            busy, staleness = while_learning(daemon, bidder, lines[100_000:])
    assert busy["failures"] == busy["allocations"] == 0
    micros = (f"{1e6 * x:.0f} µs" for x in (served, own, busy["p50"], busy["p99"]))
    return [" ".join(flags) or "Default", *micros, f"{ratio:.2f}", f"{staleness:.2f} s"]


def main():
    lines = run("generate", "--shape", "criteo", "--count", 300_000, "--ctr", 0.05).stdout
    lines = lines.splitlines(keepends=True)
    print(f"Load average: {os.getloadavg()[0]:.1f}\n")
    headings = ["Model", "Daemon's CPU", "Library's CPU", "p50", "p99", "CPU ratio", "Most stale"]
    table(headings, [measure(lines), measure(lines, "--interactions")])


if __name__ == "__main__":
    main()
