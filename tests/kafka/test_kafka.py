"""Learners and replicas against a real broker."""

import json
import random
import re
import shutil
import signal
import threading
import time

import pytest
import yaml
from auctions import CONFIG, auctions
from broker import PASSWORD
from harness import ROOT, Daemon, event, run, wait_for
from prometheus import RULES, Prometheus, dashboard_queries

FOUR = range(4)
QUERY = {"site": "site1.example", "ad": "ad2", "device": "phone", "topic": {"cars": 0.5}}


def traffic(count, *flags):
    return run("generate", "--count", count, "--ctr", 0.05, *flags).stdout.splitlines()


def await_lines(daemon, count):
    wait_for(lambda: daemon.stats()["received"] >= count, 120)
    return daemon.stats()


def await_version(replica, learner):
    wait_for(lambda: replica.stats().get("model_version") == learner.stats()["model_version"], 120)


class Querying(threading.Thread):
    """Asks for predictions until it is stopped, and then checks them."""

    def __init__(self, daemon):
        super().__init__(daemon=True)
        self.target, self.answers, self.going = daemon, [], True
        self.start()

    def run(self):
        while self.going:
            self.answers.append(self.target.request("POST", "/v1/predict", {"features": QUERY}))
            time.sleep(0.01)

    def check(self):
        assert self.is_alive(), "a query failed"
        self.going = False
        self.join()
        assert {status for status, _, _ in self.answers} == {200}
        versions = [json.loads(body)["model_version"] for _, _, body in self.answers]
        assert versions == sorted(versions) and versions[0] < versions[-1]


def test_a_backlog_that_is_keyed_by_a_feature_is_learned_as_one_stream(broker, serve):
    rates, rng = [0.01, 0.04, 0.3], random.Random(1)
    broker.create("keyed", len(rates))
    lines = [event(int(rng.random() < p), site=p) for _ in range(33_000) for p in rates]
    broker.send("keyed", lines, range(len(rates)))
    learner = serve("--kafka-topic", "keyed", "--bits", 16)
    assert await_lines(learner, len(lines))["health"]["level"] == "ok"
    assert [learner.predict(site=p) for p in rates] == pytest.approx(rates, rel=0.2)


def test_no_failure_loses_or_repeats_an_event(broker, serve, tmp_path):
    broker.create("events", 4)
    lines = traffic(100_000)
    parts = iter(lines[i : i + 20_000] for i in range(0, len(lines), 20_000))
    model = ["--kafka-model-topic", "model"]
    flags = [*model, "--kafka-topic", "events", "--data-dir", tmp_path / "data", "-r", 4]
    flags += ["--snapshot-interval", "1s", "--no-guard"]

    def send_part():
        sender = threading.Thread(target=broker.send, args=("events", next(parts), FOUR))
        sender.start()
        return sender

    replicas = [serve("--replica", *model), serve("--replica", *model)]
    assert replicas[0].request("GET", "/readyz")[0] == 503
    assert replicas[0].request("GET", "/v1/predict?a=b")[0] == 503
    learner = serve(*flags)
    send_part().join()
    await_lines(learner, 20_000)
    for replica in replicas:
        wait_for(lambda r=replica: r.request("GET", "/readyz")[0] == 200)
    querying = Querying(replicas[0])

    for wipe in (False, True):
        before = learner.stats()["received"]
        sender = send_part()
        version = await_lines(learner, before + 1)["model_version"]
        learner.kill()
        if wipe:
            shutil.rmtree(tmp_path / "data")
        learner = serve(*flags)
        assert learner.stats()["model_version"] >= version
        assert ("taking over" in learner.log()) == wipe
        sender.join()

    sender = send_part()
    replicas[1].kill()
    sender.join()
    broker.stop()
    wait_for(lambda: learner.metrics()['clickodds_kafka_failing{client="events"}'])
    wait_for(lambda: replicas[0].metrics()["clickodds_replica_staleness_seconds"] > 2)
    broker.start()
    replicas[1] = serve("--replica", *model)
    send_part().join()

    await_lines(learner, len(lines))
    for replica in replicas:
        await_version(replica, learner)
        assert replica.predict(**QUERY) == learner.predict(**QUERY)
    stats = learner.stats()
    assert stats["received"] == stats["learned"] + stats["sampled_out"] == len(lines)
    assert stats["positives"] == sum('"label":1' in line for line in lines)
    assert [p["lag"] for p in stats["kafka"]["events"]["partitions"].values()] == [0] * 4
    querying.check()


def test_after_a_restart_every_partition_is_read_however_large_its_batches(broker, serve, tmp_path):
    partitions = range(8)
    broker.create("wide", len(partitions))
    padded = [f"0 |ad {i % 7} |page {'x' * 3000}" for i in range(50 * len(partitions))]
    for run_number in 1, 2:
        producer = broker.producer(linger_ms=2000)  # Each partition gets one batch of 150 kB.
        for i, line in enumerate(padded):
            producer.produce("wide", line, partition=i % len(partitions))
        assert producer.flush(120) == 0
        learner = serve("--kafka-topic", "wide", "--data-dir", tmp_path)
        assert await_lines(learner, run_number * len(padded))["rejected"] == 0
        learner.stop()


def test_a_new_learner_fences_the_old_and_has_all_its_state(broker, serve):
    broker.create("late", 1)
    flags = ["--kafka-topic", "late", "--kafka-model-topic", "late-model", "--join-window", "1h"]
    old = serve(*flags, "--optimizer", "adagrad", "--cross", "site:ad")
    impressions = [json.dumps({"id": i, "features": {"ad": i}}) for i in range(500)]
    broker.send("late", traffic(5000) + impressions)
    await_lines(old, 5500)
    old.call("PUT", "/v1/sampling", {"r": 7})
    version = old.call("GET", "/v1/stats")["model_version"]
    end = broker.offsets("late-model")[1]
    wait_for(lambda: broker.offsets("late-model")[1] > end + 6)
    before, p = old.stats(), old.predict(**QUERY)

    assert "Kafka topic late" in old.send([event(1, a=1)])[0]["error"]
    assert "Kafka topic late" in old.call("POST", "/v1/events", "1 |a b", status=409)["detail"]

    ports = ["--events", "127.0.0.1:0", "--http", "127.0.0.1:0", "--kafka-brokers", broker.address]
    assert "--bits 9" in run("serve", *ports, *flags, "--bits", 9, status=2).stderr
    end = broker.offsets("late-model")[1]
    wait_for(lambda: broker.offsets("late-model")[1] > end + 2)  # A bad start has fenced no one.

    new = serve(*flags)
    assert old.process.wait(60) == 1
    assert "another learner has taken over" in old.log()
    after = new.stats()
    assert after["model_version"] > version and new.predict(**QUERY) == p
    for key in ("received", "learned", "pending", "r", "log_loss", "guard"):
        assert after[key] == before[key]
    assert after["pending"] == 500


def test_a_new_learner_and_a_replica_have_every_model(broker, serve, tmp_path):
    def answers(daemon):
        path = "/v1/predict?models=default,win,conversion,copy"
        status, _, body = daemon.request("POST", path, {"features": {"site": 1, "ad": 2}})
        return status == 200 and [one["p"] for one in json.loads(body)["models"].values()]

    broker.create("bids", 1)
    (tmp_path / "models.toml").write_text("bits = 12\nready-after = 1\n" + CONFIG)
    flags = ["--kafka-topic", "bids", "--kafka-model-topic", "bids-model"]
    old = serve(*flags, "--config", tmp_path / "models.toml")
    replica = serve("--replica", "--kafka-model-topic", "bids-model")
    old.call("PUT", "/v1/models/copy", {"from": "default", "cross": ["site:ad"]})
    broker.send("bids", lines := auctions(5000, 1))
    before = await_lines(old, len(lines))
    wait_for(lambda: answers(replica) == answers(old), 120)
    wanted = answers(old)
    old.kill()

    new = serve(*flags, "--ready-after", 1)
    after = await_lines(new, len(lines))
    assert answers(new) == wanted
    for name, own in before["models"].items():
        assert after["models"][name]["model_version"] > own["model_version"]
        assert after["models"][name]["pending"] == own["pending"] > 0
    new.call("POST", "/v1/models/copy/promote")
    wait_for(lambda: answers(replica) == [wanted[3], *wanted[1:3], wanted[0]], 120)


@pytest.mark.parametrize("from_topic", [False, True])
def test_counters_show_no_events_for_a_crash(broker, serve, from_topic):
    def send(daemon, count):
        received = daemon.stats()["received"]
        broker.send(topic, traffic(count)) if from_topic else daemon.send(traffic(count))
        await_lines(daemon, received + count)

    def counted(daemon):
        return daemon.metrics()["clickodds_received_total"]

    topic = f"counted-{from_topic}"
    broker.create(topic, 1)
    flags = ["--kafka-model-topic", f"{topic}-model", *["--kafka-topic", topic] * from_topic]
    learner = serve(*flags, "--bits", 12)
    send(learner, 3000)
    assert counted(learner) == 3000
    learner.stop()
    learner = serve(*flags)
    send(learner, 1000)  # No snapshot has these.
    learner.kill()

    learner = serve(*flags)
    assert counted(learner) == 0
    await_lines(learner, 4000 if from_topic else 3000)
    assert counted(learner) == 0
    wait_for(lambda: send(learner, 10) or counted(learner) > 0)
    before = counted(learner)
    send(learner, 500)
    assert before < 1000 and counted(learner) == before + 500


def test_a_replica_keeps_its_warm_model_when_a_learner_starts_afresh(broker, serve):
    model = ["--kafka-model-topic", "afresh-model"]
    learner, replica = serve(*model, "--bits", 12), serve(*model, "--replica")
    learner.send(traffic(10_000))
    await_version(replica, learner)
    p = learner.predict(**QUERY)
    learner.stop()
    broker.delete("afresh-model")

    learner = serve(*model, "--bits", 12)
    wait_for(lambda: "is cold" in replica.stats()["replica"].get("error", ""), 120)
    assert replica.predict(**QUERY) == p
    assert "replica_stale" in [reason["kind"] for reason in replica.stats()["health"]["reasons"]]
    learner.send(traffic(5000))
    await_version(replica, learner)
    assert replica.predict(**QUERY) == learner.predict(**QUERY) != p


def test_a_learner_whose_state_is_in_kafka_makes_no_directory(broker, tmp_path):
    broker.create("stateless", 1)
    flags = ["--kafka-brokers", broker.address, "--kafka-model-topic", "stateless-model"]
    for more, made in (["--kafka-topic", "stateless"], []), ([], ["clickodds-data"]):
        with Daemon(*flags, *more, "--bits", 10, env={"CLICKODDS_DATA_DIR": ""}, cwd=tmp_path):
            assert [path.name for path in tmp_path.iterdir()] == made


def test_a_learner_whose_transaction_times_out_goes_on(broker, serve):
    model = ["--kafka-model-topic", "frozen-model"]
    learner = serve(*model, "--kafka-option", "transaction.timeout.ms=2000")
    replica = serve("--replica", *model)
    broker.process.send_signal(signal.SIGSTOP)
    try:
        learner.send(traffic(5000))
        time.sleep(5)  # Within a transaction or just before one, and past its time.
    finally:
        broker.process.send_signal(signal.SIGCONT)
    await_version(replica, learner)
    assert replica.predict(**QUERY) == learner.predict(**QUERY)
    assert learner.stats()["kafka"]["publisher"]["errors"] > 0


def test_the_model_topic_stays_bounded_and_takes_a_large_model(broker, serve, tmp_path):
    model = ["--kafka-model-topic", "large-model"]
    learner = serve(*model, "--snapshot-interval", 0, "--data-dir", tmp_path)
    learner.send(traffic(30_000, "--shape", "criteo") + [event(1, topic={"cars": 0.3})])
    assert len(learner.model()) > 4_000_000
    checkpoint = learner.call("POST", "/v1/checkpoint")
    p = learner.predict(**QUERY)
    end = broker.offsets("large-model")[1]
    wait_for(lambda: broker.offsets("large-model")[0] > end)

    learner.send([event(1, **QUERY)] * 20)
    replica = serve("--replica", *model)
    await_version(replica, learner)
    assert replica.predict(**QUERY) == learner.predict(**QUERY) != p
    learner.call("POST", "/v1/rollback", {"checkpoint": checkpoint["checkpoint"]})
    await_version(replica, learner)
    assert replica.predict(**QUERY) == p

    assert "replica" in replica.send([event(1, a=1)])[0]["error"]
    assert "replica" in replica.call("POST", "/v1/events", "1 |a b", status=409)["detail"]
    assert "replica" in replica.call("GET", "/v1/coefficients", status=409)["detail"]


def test_bad_records_and_lost_offsets_are_reported(broker, serve, tmp_path):
    flags = ["--kafka-topic", "odd", "--data-dir", tmp_path]
    daemon = serve(*flags)
    wait_for(lambda: "odd" in daemon.stats()["kafka"]["events"].get("error", ""))
    broker.create("odd", 1)
    broker.send("odd", ["1 |a b", "2 |a b", None, "0 |a b\n0 |a c\r\n"])
    stats = await_lines(daemon, 4)
    assert (stats["learned"], stats["rejected"]) == (3, 1)
    assert "rejected offset 1 of odd/0: label" in daemon.log()

    broker.grow("odd", 2)
    producer = broker.producer(transactional_id="test")
    producer.init_transactions()
    for end in (producer.abort_transaction, producer.commit_transaction):
        producer.begin_transaction()
        producer.produce("odd", "1 |a d", partition=1)
        producer.flush()
        end()
    wait_for(
        lambda: daemon.stats()["kafka"]["events"]["partitions"].get("1", {}).get("offset") == 4
    )
    assert await_lines(daemon, 5)["learned"] == 4
    daemon.stop()

    broker.send("odd", ["1 |a e"] * 10)
    broker.delete_before("odd", 0, 10)
    daemon = serve(*flags)
    assert await_lines(daemon, 9)["learned"] == 8
    assert daemon.metrics()["clickodds_kafka_lost_records_total"] == 6
    assert "offsets 4 to 9 of odd/0" in daemon.log()


def test_clicks_in_a_lagging_partition_are_waited_for(broker, serve):
    broker.create("replay", 2)
    start, count = 1_700_000_000, 40_000
    shown = [
        json.dumps({"id": i, "ts": start + i, "features": {"ad": i % 7}}) for i in range(count)
    ]
    clicks = [json.dumps({"click": i, "ts": start + i + 5}) for i in range(0, count, 10)]
    broker.send("replay", shown, [0])
    broker.send("replay", clicks, [1])
    daemon = serve("--kafka-topic", "replay", "--join-window", "10m")
    stats = await_lines(daemon, count + len(clicks))
    assert stats["join"]["late"] == 0
    assert stats["learned"] > 39_000 and abs(stats["positives"] - stats["learned"] / 10) <= 1


def test_nested_records_and_a_replicas_queries_are_flattened(broker, serve):
    broker.create("nested", 1)
    requests = [{"label": i % 2, "geo": {"zip": str(10001 + i % 2)}} for i in range(400)]
    broker.send("nested", [json.dumps(request) for request in requests], range(1))
    model = ["--kafka-model-topic", "nested-model"]
    learner = serve(*model, "--kafka-topic", "nested", "--flatten")
    replica = serve(*model, "--replica")
    assert await_lines(learner, 400)["learned"] == 400
    await_version(replica, learner)
    p = replica.call("POST", "/v1/predict", {"geo": {"zip": "10002"}})["p"]
    assert p == pytest.approx(learner.predict(**{"geo.zip": 10002})) and p > 0.8


def test_a_replica_gets_changes_of_features_and_uncertainty(broker, serve):
    query = {"features": {"site": "site1.example", "ad": "ad1"}, "uncertainty": True}
    topic = ["--kafka-model-topic", "changing"]
    learner, replica = serve("--bits", 14, *topic), serve("--replica", *topic)
    for change in (
        {},
        {"bits": 15, "cross": ["site:ad"], "interactions": True},
        {"ignore": ["city"]},
    ):
        learner.call("PUT", "/v1/features", change)
        learner.send(traffic(2000))
        await_version(replica, learner)
        theirs = replica.call("POST", "/v1/predict", query)
        assert theirs == learner.call("POST", "/v1/predict", query) and theirs["logit_sd"] > 0


def test_settings_pass_through_and_are_checked(broker, tmp_path):
    broker.create("private", 1)
    broker.send("private", ["1 |a b"])
    config = tmp_path / "client.properties"
    flags = ["--kafka-brokers", broker.sasl_address, "--kafka-topic", "private"]
    for password in ("wrong", PASSWORD):
        config.write_text(
            "# SASL\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
            f"sasl.username=learner\nsasl.password = {password}\n"
        )
        with Daemon(*flags, "--kafka-config", config) as daemon:
            if password == PASSWORD:
                await_lines(daemon, 1)
            else:
                wait_for(lambda: "Authentication failed" in daemon.log())
            assert PASSWORD not in daemon.log()

    def refusal(*more, status=2):
        ports = ["--events", "127.0.0.1:0", "--http", "127.0.0.1:0"]
        return run("serve", *ports, "--kafka-brokers", broker.address, *more, status=status).stderr

    topic = ["--kafka-topic", "private"]
    assert "no.such" in refusal(*topic, "--kafka-option", "no.such=1")
    assert "isolation.level" in refusal(*topic, "--kafka-option", "topic.isolation.level=x")
    assert "--kafka-model-topic" in refusal("--replica")
    assert "--bits" in refusal("--replica", "--kafka-model-topic", "m", "--bits", 20)
    assert "no part of a model" in refusal("--kafka-model-topic", "private", status=1)
    assert broker.offsets("private") == (0, 1)


def test_the_compose_files_learner_and_replica_fill_the_dashboard(broker, serve, tmp_path):
    services = yaml.safe_load((ROOT / "docker/compose.yml").read_text())["services"]
    broker.create("watched", 4)
    model = ["--kafka-model-topic", "watched-model"]
    learner = serve(*model, "--kafka-topic", "watched", env=services["learner"]["environment"])
    replica = serve(*model, "--replica", env=services["replica"]["environment"])
    selectors = re.findall(r"clickodds_(?:kafka|replica)\w+", RULES.read_text())
    selectors += re.findall(r'clickodds_health{kind="(?:kafka|replica)\w+"}', RULES.read_text())
    with Prometheus(tmp_path, learner, replica) as prometheus:
        queries = dashboard_queries()["Kafka"] + selectors
        prometheus.await_data(queries, lambda: broker.send("watched", ["1 |a b"] * 4, FOUR))
