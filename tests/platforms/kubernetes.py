"""The Helm chart against a real API server on loopback. No node runs its pods."""

import json
import secrets
import ssl
import subprocess
from contextlib import ExitStack, suppress
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import pytest
from chart import CHART, REQUIRED, helm, render
from harness import free_port, wait_for

EVERYTHING = {
    "imagePullSecrets": [{"name": "registry"}],
    "kafka": {"brokers": "kafka:9092", "settingsSecret": "kafka"},
    "learner": {"config": 'r = 10\ncross = ["site:ad"]', "storageClass": "fast"},
    "join": {"count": 3},
}


class ApiServer:
    def __init__(self, folder, stack):
        def start(*command):
            log = stack.enter_context(open(folder / f"{command[0]}.log", "w"))  # noqa: SIM115
            process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)

        store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        port, self.token = free_port(), secrets.token_hex()
        self.url, self.certificate = f"https://127.0.0.1:{port}", folder / "apiserver.crt"
        (folder / "tokens").write_text(f"{self.token},test,test,system:masters\n")
        subprocess.run(["openssl", "genrsa", "-out", folder / "accounts.key"], check=True)
        start(
            "etcd",
            f"--listen-client-urls={store}",
            f"--advertise-client-urls={store}",
            f"--listen-peer-urls={peers}",
        )
        start(
            "kube-apiserver",
            f"--etcd-servers={store}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            "--cert-dir=.",
            "--token-auth-file=tokens",
            "--service-account-issuer=test",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--disable-admission-plugins=ServiceAccount",  # No controller makes the default one.
        )
        wait_for(self._answers, 180)
        self.helm_flags = [f"--kube-apiserver={self.url}", f"--kube-token={self.token}"]
        self.helm_flags += [f"--kube-ca-file={self.certificate}", "--kubeconfig=/dev/null"]

    def _answers(self):
        with suppress(OSError):
            return self.call("/api/v1/namespaces/default")

    def call(self, path, body=None):
        tls = HTTPSHandler(context=ssl.create_default_context(cafile=self.certificate))
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        request = Request(self.url + path, body and json.dumps(body).encode(), headers)
        with build_opener(ProxyHandler({}), tls).open(request, timeout=30) as answer:
            return json.load(answer)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ExitStack() as stack:
        yield ApiServer(tmp_path_factory.mktemp("kubernetes"), stack)


def test_a_release_is_installed_and_upgraded(server):
    def deployments():
        found = server.call("/apis/apps/v1/namespaces/default/deployments")["items"]
        return {one["metadata"]["name"]: one["spec"]["replicas"] for one in found}

    values = REQUIRED | {"learner": {"storageClass": "fast"}}
    helm("install", "ctr", CHART, *server.helm_flags, values=values)
    assert deployments() == {"ctr-replicas": 2}
    helm("upgrade", "ctr", CHART, *server.helm_flags, values=REQUIRED | EVERYTHING)
    assert deployments() == {"ctr-replicas": 2, "ctr-join": 3}


def test_its_pods_are_admitted_under_the_restricted_security_standard(server):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    server.call("/api/v1/namespaces", {"metadata": {"name": "strict", "labels": labels}})
    workloads = [
        one["spec"] for one in render(**EVERYTHING).values() if "template" in one.get("spec", {})
    ]
    assert len(workloads) == 3
    for number, workload in enumerate(workloads):
        pod = workload["template"]
        pod["metadata"]["name"] = f"pod{number}"
        for claim in workload.get("volumeClaimTemplates", []):  # As its controller would.
            name = claim["metadata"]["name"]
            pod["spec"]["volumes"].append(
                {"name": name, "persistentVolumeClaim": {"claimName": name}}
            )
        server.call("/api/v1/namespaces/strict/pods?fieldValidation=Strict", pod)
