"""Real Apache Kafka brokers on loopback."""

import os
import subprocess
from pathlib import Path

from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
)
from harness import ROOT, free_port, wait_for

JARS = Path(os.environ.get("KAFKA_JARS", ROOT / "build" / "kafka"))
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{JARS}/*"]
PASSWORD = "not-a-real-secret"
CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
)


class Broker:
    """A KRaft node, or with `joins`, a second broker for that one. It speaks plainly, with SASL's
    PLAIN, and over TLS with PLAIN and SCRAM. `settings` are more lines for its configuration."""

    def __init__(self, folder, joins=None, settings=""):
        ports = [f"127.0.0.1:{free_port()}" for _ in range(4)]
        self.address, self.sasl_address, self.tls_address, controller = ports
        self.id, self.controller = (2, joins.controller) if joins else (1, controller)
        self.client = {"bootstrap.servers": self.address, "log_level": 0}
        folder.mkdir(exist_ok=True)
        subprocess.run(CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
        self.certificate, keys = folder / "cert.pem", folder / "keys.pem"
        keys.write_text((folder / "key.pem").read_text() + self.certificate.read_text())
        security = "org.apache.kafka.common.security"
        plain = f'{security}.plain.PlainLoginModule required user_learner="{PASSWORD}";'
        self.config = folder / "server.properties"
        self.config.write_text(f"""
            node.id={self.id}
            process.roles={"broker" if joins else "broker,controller"}
            listeners=PLAINTEXT://{self.address},SASL_PLAINTEXT://{self.sasl_address},\\
              SASL_SSL://{self.tls_address}{"" if joins else f",CONTROLLER://{controller}"}
            listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,\\
              SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
            controller.listener.names=CONTROLLER
            controller.quorum.voters=1@{self.controller}
            sasl.enabled.mechanisms=PLAIN
            listener.name.sasl_plaintext.plain.sasl.jaas.config={plain}
            listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
            listener.name.sasl_ssl.plain.sasl.jaas.config={plain}
            listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=\\
              {security}.scram.ScramLoginModule required;
            ssl.keystore.type=PEM
            ssl.keystore.location={keys}
            log.dirs={folder}/data
            auto.create.topics.enable=false
            offsets.topic.replication.factor=1
            offsets.topic.num.partitions=1
            transaction.state.log.replication.factor=1
            transaction.state.log.min.isr=1
            transaction.state.log.num.partitions=1
            transaction.abort.timed.out.transaction.cleanup.interval.ms=500
            log.cleaner.enable=false
            {settings}
            """)
        storage = ["kafka.tools.StorageTool", "format", "-t", "clickoddsTestCluster0A"]
        if not joins:
            storage += ["--add-scram", f"SCRAM-SHA-512=[name=learner,password={PASSWORD}]"]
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
            return self.id in self.admin.list_topics(timeout=1).brokers
        except KafkaException:
            return None

    def stop(self):
        self.process.terminate()
        self.process.wait(120)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def create(self, topic, partitions, replicas=1, **more):
        new = NewTopic(topic, partitions, replicas, **more)
        self.admin.create_topics([new])[topic].result()

    def configure(self, topic, key, value):
        entry = ConfigEntry(key, str(value), incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", topic, incremental_configs=[entry])
        self.admin.incremental_alter_configs([resource])[resource].result()

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()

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

    def committed(self, group, topic, partitions):
        """A consumer group's offsets, as Kafka's tools ask for them."""
        asked = [TopicPartition(topic, partition) for partition in partitions]
        answers = self.admin.list_consumer_group_offsets(
            [ConsumerGroupTopicPartitions(group, asked)]
        )
        found = answers[group].result().topic_partitions
        return [entry.offset for entry in sorted(found, key=lambda entry: entry.partition)]
