"""Join workers against a real broker."""

import json
import math
import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

import pytest
import yaml
from broker import Broker
from confluent_kafka import Consumer, KafkaException, TopicPartition
from harness import ROOT, Daemon, free_port, run, wait_for
from prometheus import Prometheus
from workers import START, Record, Worker, raw_stream, read_all, send_keyed

EIGHT = range(8)
Join = Callable[..., Worker]


@pytest.fixture(scope="module")
def broker(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Broker]:
    """Its groups form at once, and may give up on a member soon."""
    settings = "group.initial.rebalance.delay.ms=0\ngroup.min.session.timeout.ms=1000"
    started = Broker(tmp_path_factory.mktemp("kafka"), settings=settings)
    yield started
    started.kill()


@pytest.fixture
def join(broker: Broker) -> Iterator[Join]:
    """Starts workers, and at the end checks that those still running exit cleanly."""
    with ExitStack() as stack:
        workers = []

        def start(source: str, target: str, window: str, *flags: object) -> Worker:
            topics = ["--from", source, "--to", target, "--join-window", window]
            workers.append(Worker("--kafka-brokers", broker.address, *topics, *flags))
            return stack.enter_context(workers[-1])

        yield start
        for worker in workers:
            print(worker.log())
            if worker.process.poll() is None:
                worker.thaw()


def generated(count: int, *flags: object) -> list[str]:
    return run("generate", "--count", count, "--ctr", 0.05, *flags).stdout.splitlines()


def impression(name: str, **more: object) -> Record:
    return name, json.dumps({"id": name, **more, "features": {"ad": 7}})


def committed(broker: Broker, source: str, target: str, partitions: range) -> int:
    """How many records the workers have read and committed."""
    try:
        offsets = broker.committed(f"clickodds-join-{source}-{target}", source, partitions)
    except KafkaException:
        return -1  # The broker has only just started.
    return sum(max(offset, 0) for offset in offsets)


def await_records(broker: Broker, topic: str, count: int) -> list[Record]:
    return wait_for(lambda: len(records := read_all(broker, topic)) >= count and records, 120)


def test_no_failure_changes_what_is_written(broker: Broker, join: Join) -> None:
    """JOIN_FAULTS=100 makes it a long test, and JOIN_SEED repeats a run's choices."""
    seed = int(os.environ.get("JOIN_SEED", random.randrange(1 << 32)))
    print("JOIN_SEED", seed)
    choose = random.Random(seed)
    faults = ["kill", "freeze", "stop", "broker", "start", "kill", "freeze"]
    faults += choose.choices(faults, k=int(os.environ.get("JOIN_FAULTS", 0)))
    choose.shuffle(faults)

    # Some clicks are late, and some records come twice. Each part is about a window long.
    records: list[Record] = []
    for key, value in raw_stream(generated(6000 * len(faults)), pace=10, delay=700):
        records += [(key, value)] * (2 if choose.random() < 0.01 else 1)
        if value.startswith('{"click"'):
            records.append((key, value.replace("click", "conversion")))
    size = math.ceil(len(records) / len(faults))
    broker.create("raw", 8)
    broker.create("shaken", 1)
    flags = ["-r", 4, "--join-memory", "1MB", "--kafka-option", "session.timeout.ms=3000"]
    flags += ["--kafka-option", "transaction.timeout.ms=3000"]

    def start() -> Worker:
        return join("raw", "shaken", "10m", *flags)

    def await_commit(count: int, target: str = "shaken") -> None:
        wait_for(lambda: committed(broker, "raw", target, EIGHT) == count, 180)

    workers = [start(), start()]
    for number, fault in enumerate(faults):
        print(number, fault)
        part, sent = records[number * size :][:size], min((number + 1) * size, len(records))
        while len(workers) < (3 if fault == "start" else 2):
            workers.append(start())
        victim = workers.pop(choose.randrange(len(workers)))
        wait_for(victim.partitions, 180)
        send_keyed(broker, "raw", part[: size // 2])
        time.sleep(choose.random() * 0.6)  # To meet any step of its half-second round.
        if fault == "broker":
            broker.kill()
            broker.start()
        {"kill": victim.kill, "stop": victim.stop, "freeze": victim.freeze}.get(fault, bool)()
        send_keyed(broker, "raw", part[size // 2 :])
        await_commit(sent)
        if fault == "freeze":
            victim.thaw()  # It still holds the partitions that others have gone on with.
        if victim.process.poll() is None:
            workers.append(victim)
    for worker in workers:
        worker.stop()

    broker.create("calm", 1)
    with join("raw", "calm", "10m", "-r", 4) as undisturbed:
        await_commit(len(records), "calm")
        stats = wait_for(lambda: (s := undisturbed.stats())["received"] == len(records) and s)
    assert min(stats["join"][key] for key in ("joined", "late", "repeated_impressions")) > 100
    expected = await_records(broker, "calm", sum(stats["written"].values()))
    assert len(expected) > len(records) / 5
    assert sorted(await_records(broker, "shaken", len(expected))) == sorted(expected)


def test_a_learner_on_the_output_is_as_good_as_a_daemon_that_joins(
    broker: Broker, join: Join, serve: Callable[..., Daemon], tmp_path: Path
) -> None:
    records = list(raw_stream(generated(300_000), pace=500, delay=9))
    broker.create("ads", 8)
    broker.create("labelled", 1)
    joiner = serve("--kafka-topic", "ads", "--join-window", "10s", "-r", 5)
    flags = ["--kafka-topic", "labelled", "--data-dir", tmp_path / "data"]
    learner = serve(*flags)
    worker = join("ads", "labelled", "10s", "-r", 5)
    send_keyed(broker, "ads", records)
    wait_for(lambda: worker.stats()["join"]["released"] == 300_000, 180)
    written = worker.stats()["written"]
    assert written["positive"] == len(records) - 300_000
    assert written["negative"] == pytest.approx((300_000 - written["positive"]) / 5, rel=0.02)
    wait_for(lambda: learner.stats()["received"] == sum(written.values()), 120)
    wait_for(lambda: joiner.stats()["received"] == len(records), 120)

    queries = generated(20_000, "--seed", 99, "--truth", tmp_path / "truth")
    truth = [float(p) for p in (tmp_path / "truth").read_text().split()]

    def judge(daemon: Daemon) -> tuple[float, float]:
        """The mean p over the truth, and the log loss that is to be expected."""
        served = daemon.predict_all([json.loads(line)["features"] for line in queries])
        pairs = zip(truth, served, strict=True)
        loss = fmean(-t * math.log(p) - (1 - t) * math.log(1 - p) for t, p in pairs)
        return fmean(served) / fmean(truth), loss

    (calibration, loss), (_, loss_of_joiner) = judge(learner), judge(joiner)
    print(f"p/truth {calibration:.4f}, NE {loss / loss_of_joiner - 1:+.3%} beside the daemon's")
    assert calibration == pytest.approx(1, abs=0.05)
    assert loss == pytest.approx(loss_of_joiner, rel=0.005)

    # The delay came with the events, and is in the log with them.
    assert learner.stats()["label_delay"] == {"seconds": 10}
    model = learner.model()
    learner.kill()
    assert serve(*flags).model() == model


def test_an_idle_partition_holds_up_no_other_and_empties_by_itself(
    broker: Broker, join: Join
) -> None:
    broker.create("sparse", 3)
    lines = [impression(f"a{i}", ts=START + 600 * i)[1] for i in range(9)]
    broker.send("sparse", lines, [0])
    broker.send("sparse", [impression("alone", ts=START)[1]], [1])
    worker = join("sparse", "dense", "1h")
    wait_for(lambda: worker.stats()["written"]["negative"] == 2)  # It has made that topic too.
    wait_for(lambda: worker.stats()["pending"] == 8)
    worker.stop()

    join("sparse", "dense", "1s")
    ids = [json.loads(value)["id"] for _, value in await_records(broker, "dense", 10)]
    assert sorted(ids) == [*(f"a{i}" for i in range(9)), "alone"]


def test_outcome_chooses_what_is_joined_and_the_rest_passes_through(
    broker: Broker, join: Join
) -> None:
    broker.create("bids", 1)
    others = [("a", '{"click":"a"}'), ("b", '{"conversion":"b"}')]
    records = [impression("a", upstream_r=2), ("b", "b|ad 7"), ("b", '{"outcome":"win","id":"b"}')]
    send_keyed(broker, "bids", [(None, "1 |ad 8"), *records, *others])
    worker = join("bids", "wins", "1s", "--outcome", "win")
    wait_for(lambda: sum(worker.stats()["written"].values()) == 5)
    written = await_records(broker, "wins", 5)
    events = [(key, json.loads(value)) for key, value in written[:3]]
    assert all(event.pop("ts") > START for _, event in events)  # Their records' timestamps.
    late = {"label_delay": 1}
    assert events == [
        (None, {"label": 1, "upstream_r": 1, "features": {"ad": "8"}}),
        ("a", {"label": 0, "upstream_r": 2, **late, "id": "a", "features": {"ad": 7}}),
        ("b", {"label": 1, "upstream_r": 1, **late, "id": "b", "features": {"ad": "7"}}),
    ]
    assert written[3:] == others


def test_a_model_that_is_given_a_click_gets_its_conversions_through_a_worker(
    broker: Broker, join: Join, serve: Callable[..., Daemon], tmp_path: Path
) -> None:
    records = []
    for i in range(3000):
        name, ts = f"a{i}", START + i
        records.append(impression(name, ts=ts))
        outcomes = ["click"] * (i % 5 == 0) + ["conversion"] * (i % 20 == 0)
        records += [(name, json.dumps({outcome: name, "ts": ts + 0.5})) for outcome in outcomes]
    broker.create("funnel", 1)
    send_keyed(broker, "funnel", [*records, impression("last", ts=START + 4000)])
    config = tmp_path / "models.toml"
    config.write_text(
        '[models.conversion]\noutcome = "conversion"\ngiven = "click"\njoin-window = "1m"'
    )
    join("funnel", "thinned", "1s", "-r", 10)
    learner = serve("--kafka-topic", "thinned", "--bits", 12, "--config", config)

    def conversions() -> dict:
        return learner.call("GET", "/v1/models/conversion/stats")

    # The clicks of the last minute may still wait for their conversions.
    stats = wait_for(
        lambda: (s := conversions())["click_lines"] == 150 and s["learned"] >= 587 and s
    )
    assert stats["rejected"] == learner.stats()["rejected"] == 0
    p = learner.call("POST", "/v1/predict?models=default,conversion", {"features": {"ad": 7}})[
        "models"
    ]
    assert p["conversion"]["p"] == pytest.approx(0.25, rel=0.15)
    assert p["default"]["p"] == pytest.approx(0.2, rel=0.25)


def test_mistakes_are_counted_and_named_and_wrong_keys_are_critical(
    broker: Broker, join: Join
) -> None:
    broker.create("messy", 1)
    worker = join("messy", "tidy", "1s")
    wait_for(lambda: worker.request("GET", "/readyz")[0] == 200)
    records = [("x", "nonsense"), ("y", '{"click":"y"}'), ("user7", impression("z")[1])]
    records += [("w", '{"id":"w","features":{"ad":07}}'), *(impression(f"a{i}") for i in range(9))]
    send_keyed(broker, "messy", records)
    stats = wait_for(lambda: (s := worker.stats())["join"]["unmatched"] and not s["pending"] and s)
    assert (stats["received"], stats["rejected"], stats["written"]["negative"]) == (13, 2, 10)
    assert [(r["source"], r["line"]) for r in stats["recent_rejections"]] == [
        ("messy/0", 3),
        ("messy/0", 0),
    ]
    assert "offset 2 of messy/0 has the id z, but the key user7" in worker.log()
    assert "the click for y, at offset 1 of messy/0, has no impression" in worker.log()
    assert stats["health"]["level"] != "critical"

    # The clicks are few among the records, but all that counts.
    send_keyed(broker, "messy", [(None, f'{{"click":"a{i}"}}') for i in range(3)])
    wait_for(lambda: worker.metrics()['clickodds_health{kind="wrong_keys"}'])
    assert worker.stats()["health"]["level"] == "critical"
    assert worker.metrics()['clickodds_wrong_keys_total{line="outcome"}'] == 3


def test_producers_with_two_partitioners_are_critical(broker: Broker, join: Join) -> None:
    broker.create("split", 8)
    send_keyed(broker, "split", [impression(f"a{i}") for i in range(400)])
    clicks = [(f"a{i}", f'{{"click":"a{i}"}}') for i in range(400)]
    send_keyed(broker, "split", clicks, partitioner="murmur2_random")
    worker = join("split", "halved", "1s")
    wait_for(lambda: worker.metrics()['clickodds_health{kind="wrong_keys"}'])
    assert "one partitioner" in worker.stats()["health"]["reasons"][0]["message"]


def test_the_compose_files_worker_joins_and_its_alert_fires(broker: Broker, tmp_path: Path) -> None:
    service = yaml.safe_load((ROOT / "docker/compose.yml").read_text())["services"]["join"]
    local = {"CLICKODDS_KAFKA_BROKERS": broker.address, "CLICKODDS_FROM": "composed"}
    broker.create("composed", 1)
    with (
        Worker(env={**service["environment"], **local, "TMPDIR": str(tmp_path)}) as worker,
        Prometheus(tmp_path, worker, hurried=True) as prometheus,
    ):
        wait_for(lambda: prometheus.has_data("clickodds_ready == 1"))
        send_keyed(broker, "composed", [(None, impression(name)[1]) for name in "abc"])
        wait_for(lambda: "ClickoddsWrongKeys" in prometheus.firing(worker))
        wait_for(lambda: prometheus.has_data("clickodds_pending_impressions == 3"))
        wait_for(lambda: prometheus.has_data("clickodds_kafka_lag_records == 0"))


def test_records_that_are_deleted_while_they_wait_are_reported(broker: Broker, join: Join) -> None:
    broker.create("brief", 1)
    send_keyed(broker, "brief", [impression(f"a{i}") for i in range(10)])
    with join("brief", "rest", "1h"):
        wait_for(lambda: committed(broker, "brief", "rest", range(1)) == 10)
    broker.delete_before("brief", 0, 4)
    worker = join("brief", "rest", "1s")
    assert [key for key, _ in await_records(broker, "rest", 6)] == [f"a{i}" for i in range(4, 10)]
    assert "Kafka deleted offsets 0 to 3 of brief/0" in worker.log()
    wait_for(lambda: worker.metrics()['clickodds_health{kind="kafka_records_lost"}'])


def test_a_worker_goes_on_from_a_reset_offset_but_not_from_a_strangers(
    broker: Broker, join: Join
) -> None:
    broker.create("reset", 1)
    send_keyed(broker, "reset", [impression(name) for name in "abc"])

    def commit(metadata: str) -> None:
        consumer = Consumer({**broker.client, "group.id": "clickodds-join-reset-again"})
        consumer.commit(offsets=[TopicPartition("reset", 0, 2, metadata)], asynchronous=False)
        consumer.close()

    commit("")
    with join("reset", "again", "1s") as worker:
        wait_for(lambda: worker.stats()["written"]["negative"])
    assert [key for key, _ in await_records(broker, "again", 1)] == ["c"]
    commit("another program's")
    worker = join("reset", "again", "1s")
    assert worker.process.wait(60) == 1
    assert "it was not committed by a join worker" in worker.log()


def test_a_worker_without_brokers_is_alive_but_not_ready_and_can_be_stopped() -> None:
    flags = ["--from", "a", "--to", "b", "--join-window", "1m"]
    with Worker("--kafka-brokers", f"127.0.0.1:{free_port()}", *flags) as worker:
        wait_for(lambda: worker.metrics()['clickodds_health{kind="kafka_failing"}'])
        assert [worker.request("GET", path)[0] for path in ("/healthz", "/readyz")] == [200, 503]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--from a --join-window 1m", "join needs --to"),
        ("--from a --to a --join-window 1m", "must be different"),
        ("--from a --to b", "needs a --join-window"),
        ("--from ^a --to b --join-window 1m", "is no name for a topic"),
        ("--from a --to b --join-window 1m -r 0.01", "r must be at least 1"),
        ("--from a --to b --join-window 1m --http 0.0.0.0:0", "set tokens"),
        ("--from a --to b --join-window 1m --kafka-option transactional.id=x", "exactly-once"),
    ],
)
def test_bad_flags_are_refused_with_the_cause(flags: str, message: str) -> None:
    assert (
        message
        in run(
            "join", "--kafka-brokers", f"127.0.0.1:{free_port()}", *flags.split(), status=2
        ).stderr
    )
