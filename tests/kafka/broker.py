"""A real Apache Kafka broker on loopback: one KRaft node."""

import os
import subprocess
from pathlib import Path

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic
from harness import ROOT, free_port, wait_for

JARS = Path(os.environ.get("KAFKA_JARS", ROOT / "build" / "kafka"))
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{JARS}/*"]
PASSWORD = "not-a-real-secret"


class Broker:
    def __init__(self, folder):
        port, sasl, controller = free_port(), free_port(), free_port()
        self.address, self.sasl_address = f"127.0.0.1:{port}", f"127.0.0.1:{sasl}"
        self.client = {"bootstrap.servers": self.address, "log_level": 0}
        self.config = folder / "server.properties"
        self.config.write_text(f"""
            node.id=1
            process.roles=broker,controller
            listeners=PLAINTEXT://{self.address},SASL_PLAINTEXT://{self.sasl_address},\\
              CONTROLLER://127.0.0.1:{controller}
            listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,\\
              CONTROLLER:PLAINTEXT
            controller.listener.names=CONTROLLER
            controller.quorum.voters=1@127.0.0.1:{controller}
            sasl.enabled.mechanisms=PLAIN
            listener.name.sasl_plaintext.plain.sasl.jaas.config=\\
              org.apache.kafka.common.security.plain.PlainLoginModule required \\
              user_learner="{PASSWORD}";
            log.dirs={folder}/data
            auto.create.topics.enable=false
            offsets.topic.replication.factor=1
            offsets.topic.num.partitions=1
            transaction.state.log.replication.factor=1
            transaction.state.log.min.isr=1
            transaction.state.log.num.partitions=1
            transaction.abort.timed.out.transaction.cleanup.interval.ms=500
            log.cleaner.enable=false
            """)
        storage = ["kafka.tools.StorageTool", "format", "-t", "clickoddsTestCluster0A"]
        subprocess.run([*JAVA, *storage, "-c", self.config], check=True, capture_output=True)
        self.start()

    def start(self):
        with open(self.config.with_name("output"), "ab") as output:
            command = [*JAVA, "kafka.Kafka", self.config]
            self.process = subprocess.Popen(command, stdout=output, stderr=output)
        self.admin = AdminClient(self.client)
        wait_for(self._answers, 180)

    def _answers(self):
        assert self.process.poll() is None, self.config.with_name("output").read_text()
        try:
            return self.admin.list_topics(timeout=1).brokers
        except KafkaException:
            return None

    def stop(self):
        self.process.terminate()
        self.process.wait(120)

    def create(self, topic, partitions):
        self.admin.create_topics([NewTopic(topic, partitions, 1)])[topic].result()

    def grow(self, topic, partitions):
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()

    def delete_before(self, topic, partition, offset):
        for done in self.admin.delete_records([TopicPartition(topic, partition, offset)]).values():
            done.result()

    def producer(self, **settings):
        named = {key.replace("_", "."): value for key, value in settings.items()}
        return Producer({**self.client, "enable.idempotence": True, **named})

    def send(self, topic, records, partitions=(0,)):
        """Deals the records out over the partitions, and waits until the broker has them."""
        producer, errors = self.producer(queue_buffering_max_kbytes=4 << 20), []
        for i, record in enumerate(records):
            where = partitions[i % len(partitions)]
            producer.produce(topic, record, partition=where, callback=lambda e, _: errors.append(e))
        assert producer.flush(120) == 0 and not any(errors)

    def offsets(self, topic):
        """The first offset of partition 0, and its end."""
        consumer = Consumer({**self.client, "group.id": "test"})
        try:
            return consumer.get_watermark_offsets(TopicPartition(topic, 0), 30)
        finally:
            consumer.close()
