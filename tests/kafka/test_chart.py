"""The commands and settings that the Helm chart renders, run as plain processes."""

import json
import re
import subprocess
from contextlib import ExitStack

import pytest
import yaml
from broker import PASSWORD
from chart import CHART, REQUIRED, helm, render
from harness import PROGRAM, Daemon, Producer, event, free_port, wait_for
from prometheus import RULES
from workers import send_keyed

SECRETS = {
    "tokens": {role: f"a-test-token-to-{role}" for role in ("admin", "send", "query")},
    "kafka": {
        "client.properties": "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
        f"sasl.username=learner\nsasl.password={PASSWORD}\n"
    },
}


class Pod(Daemon):
    """Its volumes are folders, its ports are on loopback, and Services lead to `peers`."""

    def __init__(self, objects, kind, name, folder, *peers):
        workload = objects[kind, name]["spec"]
        self.labels, spec = workload["template"]["metadata"]["labels"], workload["template"]["spec"]
        [self.container] = spec["containers"]
        self.ports = {7600: free_port(), 7601: free_port()}
        self.events_port, self.http_port = self.ports.values()

        volumes = {
            claim["metadata"]["name"]: {} for claim in workload.get("volumeClaimTemplates", [])
        }
        for volume in spec["volumes"]:
            if "configMap" in volume:
                volumes[volume["name"]] = objects["ConfigMap", volume["configMap"]["name"]]["data"]
            else:
                secret = volume.get("secret")
                volumes[volume["name"]] = SECRETS[secret["secretName"]] if secret else {}
        for mount in self.container["volumeMounts"]:
            path = folder / mount["mountPath"].lstrip("/")
            path.mkdir(parents=True, exist_ok=True)
            for file, text in volumes[mount["name"]].items():
                (path / file).write_text(text)

        def through_service(address):
            service = objects["Service", address[1]]["spec"]
            [peer] = (one for one in peers if service["selector"].items() <= one.labels.items())
            [port] = (one for one in service["ports"] if one["port"] == int(address[2]))
            return f"//127.0.0.1:{peer.port_named(port['targetPort'])}"

        def localize(text):
            text = re.sub(r"(^|=)/", rf"\1{folder}/", text)
            text = re.sub(r"//([\w-]+):(\d+)", through_service, text)
            return re.sub(
                r"=[\d.]+:(760[01])$", lambda m: f"=127.0.0.1:{self.ports[int(m[1])]}", text
            )

        env = {}
        for variable in self.container["env"]:
            key = variable.get("valueFrom", {}).get("secretKeyRef")
            env[variable["name"]] = (
                SECRETS[key["name"]][key["key"]] if key else localize(variable["value"])
            )
        self.errors = open(folder / "errors", "w+b")  # noqa: SIM115
        command = [PROGRAM, *map(localize, self.container["args"])]
        pipes = {"stdout": subprocess.PIPE, "stderr": self.errors}
        self.process = subprocess.Popen(command, env=env, cwd=folder, **pipes)
        assert self.process.stdout.readline().startswith(b"ready"), self.log()
        self.token = None
        assert self.passes("livenessProbe")
        self.call("GET", "/v1/stats", status=401)
        self.token = SECRETS["tokens"]["admin"]

    def port_named(self, name):
        [port] = (one for one in self.container["ports"] if one["name"] == name)
        return self.ports[port["containerPort"]]

    def passes(self, probe):
        asked = self.container[probe]["httpGet"]
        assert self.port_named(asked["port"]) == self.http_port
        return self.request("GET", asked["path"])[0] == 200


def test_the_learner_keeps_its_model_on_its_volume_and_a_replica_serves_it(tmp_path):
    objects = render(learner={"config": "bits = 12\nready-after = 10"})
    assert ("Deployment", "ctr-join") not in objects
    with (
        Pod(objects, "StatefulSet", "ctr-learner", tmp_path / "learner") as learner,
        Pod(objects, "Deployment", "ctr-replicas", tmp_path / "replica", learner) as replica,
    ):
        assert learner.passes("readinessProbe") and not replica.passes("readinessProbe")
        with Producer(learner, token=SECRETS["tokens"]["send"]) as producer:
            producer.send(event(int(i % 5 == 0), ad=i % 2) for i in range(100))
            producer.await_ack(100)
        p = learner.predict(ad=1)
        wait_for(lambda: replica.passes("readinessProbe") and replica.predict(ad=1) == p)
        learner.kill()
    with Pod(objects, "StatefulSet", "ctr-learner", tmp_path / "learner") as learner:
        assert learner.predict(ad=1) == p


def test_join_workers_feed_the_learner_through_a_broker_with_a_password(broker, tmp_path):
    kafka = {"brokers": broker.sasl_address, "settingsSecret": "kafka"}
    objects = render(kafka=kafka, join={"count": 1, "config": 'join-window = "1s"'})
    broker.create("raw", 2)
    shown = [(f"a{i}", json.dumps({"id": f"a{i}", "features": {"ad": i}})) for i in range(50)]
    send_keyed(broker, "raw", [*shown, ("a7", '{"click":"a7"}')])
    with ExitStack() as stack:
        worker = stack.enter_context(Pod(objects, "Deployment", "ctr-join", tmp_path / "join"))
        wait_for(lambda: worker.passes("readinessProbe"))
        learner = stack.enter_context(Pod(objects, "StatefulSet", "ctr-learner", tmp_path / "l"))
        wait_for(lambda: learner.stats()["learned"] == 50)
        assert learner.stats()["positives"] == 1


def test_the_chart_has_the_alerts_and_scrapes_every_pod_under_their_job():
    kafka, monitoring = {"brokers": "kafka:9092"}, {"enabled": True, "labels": {"team": "ads"}}
    objects = render(kafka=kafka, join={"count": 1}, monitoring=monitoring)
    rules, monitor = objects["PrometheusRule", "ctr"], objects["PodMonitor", "ctr"]["spec"]
    assert rules["spec"] == yaml.safe_load(RULES.read_text())
    assert rules["metadata"]["labels"]["team"] == "ads"
    pods = [
        one["spec"]["template"] for one in objects.values() if "template" in one.get("spec", {})
    ]
    assert len(pods) == 3
    for labels in (pod["metadata"]["labels"] for pod in pods):
        assert monitor["selector"]["matchLabels"].items() <= labels.items()
        assert labels[monitor["jobLabel"]] == "clickodds"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"image": ""}, "Set image"),
        ({"tokenSecret": ""}, "Set tokenSecret"),
        ({"join": {"count": 1}}, "need kafka.brokers"),
    ],
)
def test_a_missing_value_is_named(values, message):
    assert message in helm("template", "ctr", CHART, values=REQUIRED | values, status=1)
