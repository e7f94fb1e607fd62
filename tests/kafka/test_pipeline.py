"""Every Kafka thread at work at once. `./dev sanitize` runs this file under ThreadSanitizer."""

import json

from harness import run, wait_for
from workers import Worker, raw_stream, send_keyed


def test_workers_a_learner_and_a_replica_are_asked_while_they_work(broker, serve, tmp_path):
    events = run("generate", "--count", 4000, "--ctr", 0.1).stdout.splitlines()
    records = list(raw_stream(events, pace=1000, delay=0.5))
    query = json.loads(events[0])["features"]
    broker.create("raw", 4)
    broker.create("labelled", 4)
    model = ["--kafka-model-topic", "model"]
    learning = ["--kafka-topic", "labelled", "--bits", 12, "--threads", 2, "--no-guard"]
    learner = serve(*model, *learning, "--data-dir", tmp_path / "data", "--snapshot-interval", "1s")
    replica = serve(*model, "--replica")
    flags = ["--kafka-brokers", broker.address, "--from", "raw", "--to", "labelled"]

    def has_learned(count, *workers):
        for process in learner, replica, *workers:
            assert process.metrics()["clickodds_start_time_seconds"]
            process.request("POST", "/v1/predict", {"features": query})
        return learner.stats()["learned"] >= count

    with Worker(*flags, "--join-window", "1s") as first:
        send_keyed(broker, "raw", records)
        wait_for(lambda: has_learned(1, first), 120)
        with Worker(*flags, "--join-window", "1s") as second:
            wait_for(lambda: has_learned(len(events), first, second) and second.partitions(), 120)
    learner.call("POST", "/v1/checkpoint")
    stats = learner.stats()
    assert (stats["learned"], stats["positives"]) == (len(events), len(records) - len(events))
    wait_for(lambda: replica.stats().get("model_version") == stats["model_version"], 120)
    assert replica.predict(**query) == learner.predict(**query)
