"""The cost of 200 generated candidates in libclickodds, from each language and over HTTP."""

import functools
import http.client
import json
import os
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

from bidder import Bidder
from clients import LANGUAGES, Driver, build_driver
from figures import table
from harness import Daemon, run, wait_for

SECONDS = 8


def cpu_seconds(process):
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def over_http(daemon, body, pause, seconds):
    """The daemon's CPU time for one query. The client's is not counted."""
    connection = http.client.HTTPConnection(daemon.http)
    before, queries, end = cpu_seconds(daemon.process), 0, time.monotonic() + seconds
    while time.monotonic() < end:
        connection.request("POST", "/v1/predict/batch", body)
        assert connection.getresponse().read().startswith(b'{"p"')
        queries += 1
        time.sleep(pause)
    return (cpu_seconds(daemon.process) - before) / queries


def side_by_side(daemon, bidder, body, pause):
    """Median CPU times, and their ratio. Both run at once, so that a busy machine slows both."""
    rounds = []
    for _ in range(2 * SECONDS):
        bidder.report()
        served = over_http(daemon, body, pause, 0.5)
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
    with Bidder(f"http://{daemon.http}", {"a": 1}, [{"b": 1}], pause=100_000) as watcher:
        wait_for(lambda: watcher.report()["staleness"] < 0.3)  # It is past its snapshot.
        sender.start()
        bidder.report()
        stalenesses = []
        for _ in range(20 * SECONDS):
            stalenesses.append(watcher.report()["staleness"])
            time.sleep(0.05)
        report = bidder.report()
    stop.set()
    sender.join()
    return report, max(stalenesses)


def candidates(lines):
    events = [list(json.loads(line)["features"].items()) for line in lines[:200]]
    shared, items = dict(events[0][:30]), [dict(fields[30:]) for fields in events]
    assert len(shared) == 30 and len(items[0]) == 9
    return shared, items


def time_in_c(model, shared, items):
    with Bidder(model, shared, items, pause=0) as bidder:
        bidder.report()
        time.sleep(0.3)
        report = bidder.report()
    return report["cpu_seconds"] / report["queries"]


def languages(lines, folder):
    """C scores terms that are ready. They all take turns, in 15 rounds."""
    shared, items = candidates(lines)
    run("train", "-", "--out", folder / "model", stdin="".join(lines[:100_000]))
    drivers, cases = [], {"C": lambda: time_in_c(folder / "model", shared, items)}
    for language in LANGUAGES:
        (folder / language).mkdir()
        command = build_driver(language, folder / language, checked=False)
        driver = Driver(command, {"events": "127.0.0.1:7600", "url": "http://127.0.0.1:7601"})
        drivers.append(driver)
        driver("open", line=str(folder / "model"))
        ways = {
            "with a `Query` that is ready": ("time_filled", 3000),
            "filling it anew": ("time_score", 3000),
        }
        ways = (ways if language != "python" else {}) | {"with maps": ("time_predict", 200)}
        for way, (command, count) in ways.items():
            job = functools.partial(driver, command, shared=shared, items=items, count=count)
            for _ in range(4):  # Java compiles it meanwhile.
                job()
            cases[f"{language.capitalize()}, {way}"] = job
    rounds = [{name: case() for name, case in cases.items()} for _ in range(15)]
    for driver in drivers:
        driver.close()

    def row(name):
        ratio = median(one[name] / one["C"] for one in rounds)
        return [name, f"{1e6 * median(one[name] for one in rounds):.0f} µs", f"{ratio:.2f} ×"]

    table(["From", "CPU time", "Beside C"], map(row, cases))


def measure(lines, pause, *flags):
    """A pause between queries leaves the caches cold, as other work in a bidder would."""
    shared, items = candidates(lines)
    with Daemon(*flags) as daemon:
        daemon.send("".join(lines[:100_000]).encode())
        body = json.dumps({"shared": shared, "items": items}, separators=(",", ":")).encode()
        with Bidder(f"http://{daemon.http}", shared, items, pause=int(pause * 1e6)) as bidder:
            served, own, ratio = side_by_side(daemon, bidder, body, pause)
            busy, staleness = while_learning(daemon, bidder, lines[100_000:])
        has_chosen = daemon.call("GET", "/v1/features").get("chosen_crosses")
    assert busy["failures"] == 0
    assert busy["allocations"] == 0 or has_chosen  # A newly chosen cross needs room.
    micros = (f"{1e6 * x:.0f} µs" for x in (served, own, busy["p50"], busy["p99"]))
    return [
        " ".join(flags) or "Default",
        f"{1000 * pause:g} ms",
        *micros,
        f"{ratio:.2f}",
        f"{staleness:.2f} s",
    ]


def main():
    lines = run("generate", "--shape", "criteo", "--count", 300_000, "--ctr", 0.05).stdout
    lines = lines.splitlines(keepends=True)
    print(f"Load average: {os.getloadavg()[0]:.1f}\n")
    with tempfile.TemporaryDirectory() as folder:
        languages(lines, Path(folder))
    headings = [
        "Model",
        "Pause",
        "Daemon's CPU",
        "Library's CPU",
        "p50",
        "p99",
        "CPU ratio",
        "Most stale",
    ]
    models = [], ["--cross", "auto"], ["--interactions"]
    table(headings, [measure(lines, pause, *flags) for flags in models for pause in (0, 0.001)])


if __name__ == "__main__":
    main()
