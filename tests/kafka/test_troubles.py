"""Clusters that are late, strict, secured or changed under the learner."""

import json
import os
import signal
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import confluent_kafka
import pytest
from broker import PASSWORD, Broker
from confluent_kafka import KafkaException
from harness import PROGRAM, Daemon, event, free_port, run, wait_for
from prometheus import Prometheus

QUERY = {"site": "site1.example", "ad": "ad2"}
FAILING = 'clickodds_kafka_failing{client="events"}'


def lines_of(name, count):
    return [f"{i % 2} |a {name}{i}" for i in range(count)]


def await_received(daemon, count):
    wait_for(lambda: daemon.stats()["received"] >= count)
    assert daemon.stats()["received"] == count


def await_error(daemon, words, client="events"):
    wait_for(lambda: words in daemon.stats()["kafka"][client].get("error", ""))


def await_same_p(replica, learner):
    wait_for(lambda: replica.stats().get("model_version") == learner.stats()["model_version"], 120)
    assert replica.predict(**QUERY) == learner.predict(**QUERY) != 0.5


def make_anew(broker, topic):
    def created():
        with suppress(KafkaException):  # The old one may not have gone yet.
            broker.create(topic, 1)
            return True

    broker.delete(topic)
    wait_for(created)


def send_in_transactions(broker, topic, records):
    producer = broker.producer(transactional_id=topic)
    producer.init_transactions()
    for record in records:
        producer.begin_transaction()
        producer.produce(topic, record, partition=0)
        producer.commit_transaction()


class Starting(Daemon):
    """A daemon whose ready line is not waited for."""

    def __init__(self, folder, *flags, under=()):
        self.errors = open(folder / "errors", "w+b")  # noqa: SIM115
        self.token, self.http_port = None, free_port()
        ports = ["--events", "127.0.0.1:0", "--http", f"127.0.0.1:{self.http_port}"]
        command = [*under, PROGRAM, "serve", *ports, *map(str, flags)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self.errors)

    def check_probes(self):
        assert self.request("GET", "/healthz")[0] == 200
        assert "starting" in self.call("GET", "/readyz", status=503)["detail"]
        self.call("GET", "/v1/predict?a=b", status=503)


@pytest.mark.parametrize("as_pid_1", [False, True])
def test_a_learner_that_waits_for_brokers_answers_probes_and_stops(tmp_path, as_pid_1):
    under = ["unshare", "--map-root-user", "--pid", "--kill-child"] if as_pid_1 else []
    if as_pid_1 and subprocess.run([*under, "true"]).returncode != 0:
        pytest.skip("this machine cannot make a PID namespace")
    flags = ["--kafka-brokers", f"127.0.0.1:{free_port()}", "--kafka-model-topic", "model"]
    with Starting(tmp_path, *flags, under=under) as daemon:
        wait_for(lambda: "reading the topic" in daemon.log())
        daemon.check_probes()
        pid = daemon.process.pid
        if as_pid_1:
            pid = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())
        os.kill(pid, signal.SIGTERM)
        assert daemon.process.wait(30) == 0


def test_a_late_broker_and_a_partition_without_a_leader_hold_up_nothing_else(tmp_path):
    with ExitStack() as stack:
        first = Broker(tmp_path / "1", settings="default.replication.factor=2")
        stack.callback(first.kill)
        brokers = ["--kafka-brokers", first.address]
        with Starting(tmp_path, *brokers, "--kafka-model-topic", "model") as learner:
            wait_for(lambda: "cannot create the topic model" in learner.log())
            learner.check_probes()
            second = Broker(tmp_path / "2", joins=first)
            stack.callback(second.kill)
            wait_for(lambda: learner.request("GET", "/v1/stats")[0] == 200, 120)

        first.create("events", 2, -1, replica_assignment=[[second.id], [first.id]])
        first.send("events", lines_of("a", 20), [0, 1])
        second.stop()
        with Daemon(*brokers, "--kafka-topic", "events") as learner:
            await_received(learner, 10)
            await_error(learner, "events/0 has no leader")
            second.start()
            await_received(learner, 20)
            wait_for(lambda: not learner.metrics()[FAILING])
            assert learner.metrics()["clickodds_kafka_lost_records_total"] == 0
            first.kill()  # Nothing that the learner was telling the brokers keeps it from stopping.
            second.kill()


def tls_flags(broker, topic, mechanism="PLAIN", trusted=True):
    settings = ["security.protocol=SASL_SSL", f"sasl.mechanism={mechanism}"]
    settings += ["sasl.username=learner", f"sasl.password={PASSWORD}"]
    settings += [f"ssl.ca.location={broker.certificate}"] if trusted else []
    options = [word for setting in settings for word in ("--kafka-option", setting)]
    broker.create(topic, 1)
    broker.send(topic, [event(1, **QUERY)])
    return ["--kafka-brokers", broker.tls_address, "--kafka-topic", topic, *options]


def test_a_learner_and_a_replica_speak_tls_to_a_broker_that_they_trust(broker):
    flags, model = tls_flags(broker, "tls"), ["--kafka-model-topic", "tls-model"]
    with Daemon(*flags, *model) as learner:
        await_received(learner, 1)
        with Daemon(*flags[:2], *flags[4:], *model, "--replica") as replica:
            await_same_p(replica, learner)
    with Daemon(*tls_flags(broker, "untrusted", trusted=False)) as learner:
        wait_for(lambda: "certificate verify failed" in learner.log())
        assert learner.stats()["received"] == 0


def test_scram_works_or_the_error_blames_the_library(broker):
    version = subprocess.check_output(["pkg-config", "--modversion", "rdkafka"], text=True).strip()
    with Daemon(*tls_flags(broker, "scram", "SCRAM-SHA-512")) as learner:
        if [int(part) for part in version.split(".")] >= [2, 6, 1]:
            await_received(learner, 1)
        else:
            wait_for(lambda: f"librdkafka before 2.6.1, and this is {version}" in learner.log())
        assert PASSWORD not in learner.log()


def test_scram_works_with_the_newer_library_of_the_python_client(broker, tmp_path):
    libraries = Path(confluent_kafka.__file__).parent.with_suffix(".libs")
    (tmp_path / "librdkafka.so.1").symlink_to(next(libraries.glob("librdkafka*")))
    flags = tls_flags(broker, "newer", "SCRAM-SHA-512")
    with Daemon(*flags, env={"LD_LIBRARY_PATH": f"{tmp_path}:{libraries}"}) as learner:
        await_received(learner, 1)


@contextmanager
def open_transaction(broker, topic, records):
    producer = broker.producer(transactional_id=f"{topic}-open", transaction_timeout_ms=300_000)
    producer.init_transactions()
    producer.begin_transaction()
    for record in records:
        producer.produce(topic, record, partition=0)
    producer.flush()
    yield
    producer.commit_transaction()


def test_join_windows_end_while_a_transaction_is_always_open(broker, serve):
    def impressions(name):
        return [json.dumps({"id": f"{name}{i}", "features": {"ad": i}}) for i in range(50)]

    def keep_sending():  # So that the end of what is committed moves, and is never the end.
        producer = broker.producer(transactional_id="busy")
        producer.init_transactions()
        producer.begin_transaction()
        for turn in range(10**6):
            for record in impressions(f"t{turn}-"):
                producer.produce("open", record, partition=0)
            producer.flush()
            if turn % 100 == 0:
                producer.commit_transaction()
                producer.begin_transaction()
            if done.wait(0.05):
                return producer.abort_transaction()

    broker.create("open", 1)
    learner = serve("--kafka-topic", "open", "--join-window", "2s", "--no-guard")
    done, sender = threading.Event(), threading.Thread(target=keep_sending)
    sender.start()
    try:
        wait_for(lambda: learner.stats()["learned"] > 50)
    finally:
        done.set()
        sender.join()


@pytest.mark.parametrize("refill", ["plain", "transactions"])
def test_a_topic_that_is_made_anew_and_grows_is_noticed(broker, serve, tmp_path, refill):
    """With transactions, the offset of the last record that was learned is now a marker's."""
    topic = f"anew-{refill}"
    flags = ["--kafka-topic", topic, "--data-dir", tmp_path]
    broker.create(topic, 1)
    broker.send(topic, lines_of("old", 4))
    learner = serve(*flags)
    await_received(learner, 4)
    learner.kill()
    make_anew(broker, topic)
    if refill == "plain":
        broker.send(topic, lines_of("old", 8))
    else:
        send_in_transactions(broker, topic, lines_of("new", 4))
    learner = serve(*flags)
    await_error(learner, "made anew")
    assert learner.stats()["received"] == 4


def test_a_topic_made_anew_under_a_learner_stays_reported(broker, serve, tmp_path):
    flags = ["--kafka-topic", "swapped", "--data-dir", tmp_path]
    broker.create("swapped", 1)
    broker.send("swapped", lines_of("old", 10))
    learner = serve(*flags)
    await_received(learner, 10)
    learner.process.send_signal(signal.SIGSTOP)  # So that it never sees the topic away, or short.
    try:
        make_anew(broker, "swapped")
        broker.send("swapped", lines_of("new", 30))
    finally:
        learner.process.send_signal(signal.SIGCONT)
    await_error(learner, "made anew")
    learner.stop()

    broker.send("swapped", lines_of("newer", 10))
    broker.delete_before("swapped", 0, 35)  # Now the topic itself holds no more proof.
    learner = serve(*flags)
    await_error(learner, "made anew")
    received, errors = learner.stats()["received"], learner.stats()["kafka"]["events"]["errors"]
    wait_for(lambda: learner.stats()["kafka"]["events"]["errors"] > errors + 1)
    assert learner.metrics()[FAILING] and learner.stats()["received"] == received


def test_a_cut_partition_stays_reported_when_it_has_grown_again(broker, serve, tmp_path):
    flags = ["--kafka-topic", "cut", "--data-dir", tmp_path]
    broker.create("cut", 1)
    broker.send("cut", lines_of("old", 10))
    learner = serve(*flags)
    await_received(learner, 10)
    make_anew(broker, "cut")
    await_error(learner, "made anew")
    learner.stop()
    broker.send("cut", lines_of("new", 20))
    learner = serve(*flags)
    await_error(learner, "made anew")
    assert learner.stats()["received"] == 10


def test_a_compacted_topic_is_read_on_whatever_its_timestamps(tmp_path):
    def send(key, timestamp):
        producer.produce("compacted", "1 |a b", key, partition=0, timestamp=timestamp)
        producer.flush()

    def second_offset():
        time.sleep(0.2)
        send("filler", int(1000 * time.time()))  # A segment is compacted once the next has begun.
        consumer = confluent_kafka.Consumer({**broker.client, "group.id": "test"})
        consumer.assign([confluent_kafka.TopicPartition("compacted", 0, 1)])
        offset = consumer.poll(30).offset()
        consumer.close()
        return offset

    cleaner = ["enable=true", "backoff.ms=100", "dedupe.buffer.size=4000000"]
    with ExitStack() as stack:
        settings = "\n".join(f"log.cleaner.{setting}" for setting in cleaner)
        broker = Broker(tmp_path / "kafka", settings=settings)
        stack.callback(broker.kill)
        eager = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
        broker.create("compacted", 1, config=eager)
        flags = ["--kafka-brokers", broker.address, "--kafka-topic", "compacted"]
        producer, now = broker.producer(), int(1000 * time.time())
        send("stays", now)
        send("goes", now - 60_000)
        with Daemon(*flags, "--data-dir", tmp_path / "data") as learner:
            await_received(learner, 2)
        send("goes", now)
        wait_for(lambda: second_offset() > 1)
        with Daemon(*flags, "--data-dir", tmp_path / "data") as learner:
            wait_for(lambda: learner.stats()["received"] > 2 or "made anew" in learner.log())
            assert "made anew" not in learner.log()


def test_a_deleted_model_topic_is_made_again(broker, serve):
    model = ["--kafka-model-topic", "deleted-model"]
    learner, early = serve(*model), serve(*model, "--replica")
    learner.send([event(1, **QUERY)])
    await_same_p(early, learner)
    broker.delete("deleted-model")
    learner.send([event(1, **QUERY)])
    wait_for(lambda: learner.log().count("created the topic") == 2, 120)
    for replica in (serve(*model, "--replica"), early):
        await_same_p(replica, learner)


def test_a_topic_of_small_messages_gets_small_pieces(broker, serve):
    broker.create("small-model", 1, config={"max.message.bytes": str(256 << 10)})
    model = ["--kafka-model-topic", "small-model"]
    learner, replica = serve(*model), serve(*model, "--replica")
    learner.send(run("generate", "--count", 5000, "--shape", "criteo").stdout.splitlines())
    assert len(learner.model()) > 1 << 20
    await_same_p(replica, learner)
    p = learner.predict(**QUERY)
    learner.stop()
    successor = serve(*model)
    assert successor.stats()["received"] == 5000 and successor.predict(**QUERY) == p


def test_a_last_snapshot_that_is_refused_is_a_failure(broker, serve):
    learner = serve("--kafka-model-topic", "tiny-model")
    broker.configure("tiny-model", "max.message.bytes", 100)
    wait_for(lambda: "raise its max.message.bytes" in learner.log(), 120)
    learner.send(lines_of("a", 500))
    learner.stop(status=1)
    assert "without a last snapshot" in learner.log()


def test_the_lag_alert_counts_records_of_many_lines_as_records(broker, serve, tmp_path):
    record = "\n".join(lines_of("a", 1000))
    broker.create("thick", 1)
    learner = serve("--kafka-topic", "thick", "--no-guard")
    with Prometheus(tmp_path, learner) as prometheus:
        wait_for(lambda: prometheus.has_data("clickodds_kafka_lag_records == 0"))
        broker.send("thick", [record] * 20)
        await_received(learner, 20_000)
        assert learner.metrics()["clickodds_kafka_read_records_total"] == 20
        with open_transaction(broker, "thick", [record] * 240):  # An hour at 20 in 5 minutes.
            wait_for(lambda: prometheus.has_data("clickodds_kafka_lag_records == 240"))
            # The verdict judges the rate of reading only once it has watched for 30 s.
            wait_for(lambda: prometheus.has_data('ALERTS{alertname="ClickoddsKafkaLag"}'), 120)


def test_json_behind_a_schema_registry_prefix_is_read_and_avro_is_named(broker, serve):
    line = event(1, **QUERY).encode()
    by_id, by_guid = b"\0" + (10).to_bytes(4, "big"), b"\1" + bytes(range(16))  # Both hold a "\n".
    broker.create("schemas", 1)
    broker.send("schemas", [by_id + line, by_guid + line, by_id + b"\2\n\x06ad2", b"\0"])
    learner = serve("--kafka-topic", "schemas")
    await_received(learner, 4)
    assert (learner.stats()["learned"], learner.stats()["rejected"]) == (2, 2)
    assert "offset 2 of schemas/0: the record has a Schema Registry prefix" in learner.log()


def test_a_consumer_group_shows_the_saved_offsets_and_decides_nothing(broker, serve):
    def shown():
        with suppress(KafkaException):  # The group's coordinator may not be there yet.
            return broker.committed("clickodds", "shown", [0, 1])

    broker.create("shown", 2)
    broker.send("shown", lines_of("a", 5), [0, 1])
    learner = serve("--kafka-topic", "shown")
    wait_for(lambda: shown() == [3, 2])
    learner.stop()
    await_received(serve("--kafka-topic", "shown"), 5)
