"""How far a replica is behind a learner that consumes from Kafka as fast as it can."""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

from figures import table
from harness import Daemon, wait_for
from kafka.broker import Broker
from load import cpu_seconds, generate


def watch(learner, replica, events):
    """The seconds for which the replica lacked each version that the learner was seen with."""
    seen, delays = [], []
    while (stats := learner.stats())["received"] < events or seen:
        now = time.monotonic()
        if stats["received"] < events:
            seen.append((stats["model_version"], now))
        version = replica.stats()["model_version"]
        while seen and seen[0][0] <= version:
            delays.append(now - seen.pop(0)[1])
        time.sleep(0.05)
    return delays


def measure(broker, text, events):
    broker.create("events", 4)
    lines = text.read_bytes().splitlines()
    broker.send("events", (b"\n".join(lines[i : i + 50]) for i in range(0, events, 50)), range(4))
    shared = ["--kafka-brokers", broker.address, "--kafka-model-topic", "model"]
    Daemon(*shared).stop()
    with Daemon(*shared, "--replica") as replica:
        wait_for(lambda: "model_version" in replica.stats())
        with Daemon(*shared, "--kafka-topic", "events") as learner:
            start = time.monotonic()
            delays = watch(learner, replica, events)
            took, cpu = time.monotonic() - start, cpu_seconds(learner.process.pid)
    return [
        f"{events / took:,.0f}",
        f"{events / cpu:,.0f}",
        f"{median(delays):.2f} s",
        f"{max(delays):.2f} s",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=3_000_000)
    events = parser.parse_args().events
    with tempfile.TemporaryDirectory() as name:
        text, broker = generate(Path(name) / "text", events, "vw"), Broker(Path(name))
        try:
            row = measure(broker, text, events)
        finally:
            broker.process.kill()
    table(
        ["Events a second", "Per CPU-second of the learner", "Replica behind: median", "Most"],
        [row],
    )


if __name__ == "__main__":
    main()
