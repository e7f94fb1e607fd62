"""Join workers, the raw streams that they read, and what they write."""

import heapq
import math
import os
import random
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition
from harness import PROGRAM, Daemon, wait_for

Record = tuple[str | None, str]  # A key and a value.
START = 1_767_225_600


class Worker(Daemon):
    """`clickodds join`, which answers HTTP as a daemon does."""

    def __init__(self, *flags: object, env: dict[str, str] | None = None) -> None:
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [PROGRAM, "join", *map(str, flags)],
            stdout=subprocess.PIPE,
            stderr=self.errors,
            env={**os.environ, **(env or {})},
            text=True,
        )
        self.token = None
        ready = self.process.stdout.readline()
        assert ready.startswith("ready http="), self.log()
        self.http = ready.strip().split("=")[1]
        self.http_port = int(self.http.split(":")[-1])

    def partitions(self) -> dict[str, dict]:
        return self.stats()["kafka"]["events"]["partitions"]

    def freeze(self) -> None:
        os.kill(self.process.pid, signal.SIGSTOP)

    def thaw(self) -> None:
        os.kill(self.process.pid, signal.SIGCONT)


def raw_stream(events: Iterable[str], pace: float, delay: float) -> Iterator[Record]:
    """Splits the JSON lines of `generate` into impressions, `pace` a second, and their clicks, up
    to `delay` seconds later. The id of each is its number."""
    draw, clicks = random.Random(1).random, []

    def clicks_until(ts: float) -> Iterator[Record]:
        while clicks and clicks[0][0] <= ts:
            when, clicked = heapq.heappop(clicks)
            yield f"i{clicked}", f'{{"click":"i{clicked}","ts":{when:.3f}}}'

    for number, line in enumerate(events):
        ts = START + number / pace
        yield from clicks_until(ts)
        label, rest = line.rstrip().split(",", 1)
        yield f"i{number}", f'{{"id":"i{number}","ts":{ts:.3f},{rest}'
        if label.endswith("1"):
            heapq.heappush(clicks, (ts + delay * draw(), number))
    yield from clicks_until(math.inf)


def send_keyed(broker, topic: str, records: Iterable[Record], **settings: object) -> int:
    """Sends each to the partition of its key. Returns their number, once the broker has them."""
    errors = []
    producer = broker.producer(linger_ms=50, **settings)
    for key, value in records:
        while True:
            try:
                producer.produce(topic, value, key, on_delivery=lambda e, _: errors.append(e))
                break
            except BufferError:
                producer.poll(0.1)
    assert producer.flush(120) == 0 and not any(errors)
    return len(errors)


def read_all(broker, topic: str) -> list[Record]:
    """The committed records of a topic of one partition, up to any open transaction."""
    settings = {"group.id": "test", "enable.partition.eof": True, "enable.auto.commit": False}
    consumer, records = Consumer({**broker.client, **settings, "fetch.wait.max.ms": 20}), []

    def reaches_the_end() -> bool:
        for message in consumer.consume(10_000, 0.1):
            if not message.error():
                records.append((message.key() and message.key().decode(), message.value().decode()))
            elif message.error().code() == KafkaError._PARTITION_EOF:
                return True
        return False

    try:
        consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
        wait_for(reaches_the_end, 120)
    finally:
        consumer.close()
    return records
