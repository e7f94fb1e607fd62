"""What join workers cost, beside a daemon that joins from the same topic."""

import argparse
import itertools
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from figures import table
from harness import Daemon
from kafka.broker import Broker
from kafka.workers import Worker, raw_stream, send_keyed
from load import cpu_seconds, generate, memory_mib

PARTITIONS = 8
SECONDS = 7200  # That the stream covers.
NAMES = (f"run{number}" for number in itertools.count())


def finish(processes: list[Daemon], records: int) -> dict[str, float]:
    """Waits until they have read all. Asking seldom keeps its cost out of their CPU time."""
    on_disk = 0
    while True:
        stats = [one.stats() for one in processes]
        on_disk = max(on_disk, *(one["join"].get("bytes_on_disk", 0) for one in stats))
        if sum(one["received"] for one in stats) >= records:
            break
        time.sleep(0.5)
    pids = [one.process.pid for one in processes]
    return {
        "cpu": sum(map(cpu_seconds, pids)),
        "memory": max(map(memory_mib, pids)),
        "disk": on_disk / 2**20,
    }


def run_daemon(broker: Broker, records: int, *flags: object) -> dict[str, float]:
    with Daemon("--kafka-brokers", broker.address, "--kafka-topic", "raw", *flags) as daemon:
        cost = finish([daemon], records)
        daemon.kill()
    return cost


def run_workers(broker: Broker, records: int, count: int, *flags: object) -> dict[str, float]:
    topics = ["--kafka-brokers", broker.address, "--from", "raw", "--to", next(NAMES)]
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(*topics, *flags)) for _ in range(count)]
        while not all(worker.stats()["ready"] for worker in workers):
            time.sleep(0.1)
        cost = finish(workers, records)
        assert {len(worker.partitions()) for worker in workers} == {PARTITIONS // count}
    return cost


def measure(broker: Broker, lines: Path, options: argparse.Namespace) -> None:
    broker.create("raw", PARTITIONS)
    with open(lines) as events:
        stream = raw_stream(events, options.impressions / SECONDS, delay=300)
        records = send_keyed(broker, "raw", stream, compression_type=options.compression)
    usual = ["--join-window", "10m", "-r", 100]
    data = lines.with_name("daemon")
    cases: dict[str, Callable[[], dict[str, float]]] = {
        "A daemon": lambda: run_daemon(broker, records, *usual, "--data-dir", data),
        "A daemon with `--data-dir none`": lambda: run_daemon(broker, records, *usual),
        "One worker": lambda: run_workers(broker, records, 1, *usual),
        "Four workers": lambda: run_workers(broker, records, 4, *usual),
    }
    rounds = []
    for _ in range(options.rounds):
        rounds.append({name: case() for name, case in cases.items()})
        shutil.rmtree(data)

    def row(name: str) -> list[str]:
        middle = {key: median(one[name][key] for one in rounds) for key in rounds[0][name]}
        ratios = sorted(one["A daemon"]["cpu"] / one[name]["cpu"] for one in rounds)
        return [
            name,
            f"{options.impressions / middle['cpu']:,.0f}",
            f"{median(ratios):.2f} × ({ratios[0]:.2f}–{ratios[-1]:.2f})",
            f"{middle['memory']:.0f} MiB",
        ]

    table(
        ["Joined by", "Impressions a CPU-second", "Beside the daemon", "Peak memory of one"],
        map(row, cases),
    )

    def bounded(window: str) -> list[str]:
        cost = run_workers(
            broker, records, 1, "--join-window", window, "-r", 100, "--join-memory", "16MB"
        )
        rate = f"{options.impressions / cost['cpu']:,.0f}"
        return [window, rate, f"{cost['memory']:.0f} MiB", f"{cost['disk']:.0f} MiB"]

    headings = ["With `--join-memory 16MB`", "Impressions a CPU-second", "Peak memory", "On disk"]
    table(headings, map(bounded, ["10m", "100m"]))
    print(f"An impression has {lines.stat().st_size / options.impressions + 26:.0f} bytes.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--impressions", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--compression", default="none")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        lines = generate(Path(name) / "events", options.impressions, "jsonl")
        broker = Broker(Path(name))
        try:
            measure(broker, lines, options)
        finally:
            broker.kill()


if __name__ == "__main__":
    main()
