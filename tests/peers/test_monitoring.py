"""What is in docker/, judged by Prometheus, promtool and docker-compose."""

import re
import subprocess
from contextlib import ExitStack

import pytest
import yaml
from faults import FAULTS, with_a_field
from harness import ROOT, Daemon, run, wait_for
from prometheus import RULES, Prometheus, dashboard_queries

DOCKER = ROOT / "docker"


def output_of(*command, stdin=None):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def traffic():
    """Enough lines to give every metric a value, and some bad ones."""
    return run("generate", "--count", 2000, "--ctr", 0.1).stdout.splitlines() + ["2 |site a"] * 100


@pytest.fixture
def daemon(tmp_path, traffic):
    config = DOCKER / "clickodds.toml"
    with Daemon("--config", config, "--bits", 16, "--data-dir", tmp_path / "data") as daemon:
        daemon.send(traffic)
        yield daemon


def test_promtool_accepts_the_metrics(daemon):
    metrics = daemon.request("GET", "/metrics")[2].decode()
    assert "clickodds_sampling_r 10\n" in metrics
    output_of("promtool", "check", "metrics", stdin=metrics)


def test_the_rules_pass_their_unit_tests():
    output_of("promtool", "check", "config", RULES.with_name("prometheus.yml"))
    output_of("promtool", "test", "rules", RULES.with_name("alerts_test.yml"))


def test_every_alert_has_a_unit_test_and_advice():
    alerts = set(re.findall(r"alert: (\w+)", RULES.read_text()))
    for path in RULES.with_name("alerts_test.yml"), ROOT / "docs/deployment.md":
        assert set(re.findall(r"Clickodds\w+", path.read_text())) == alerts


def test_a_scraped_daemon_fills_the_dashboard_and_feeds_the_rules(daemon, traffic, tmp_path):
    def keep_busy():
        daemon.send(traffic)
        daemon.predict(device="phone")
        daemon.request("GET", "/no-such-route")

    daemon.call("PUT", "/v1/models/copy", {"from": "default"})
    rows = dashboard_queries()
    del rows["Kafka"]  # test_kafka.py has a broker for those.
    selectors = re.findall(r"(?<!:)clickodds_(?!kafka|replica)\w+(?:{.*?})?", RULES.read_text())
    with Prometheus(tmp_path, daemon) as prometheus:
        prometheus.await_data(sum(rows.values(), []), keep_busy)
        prometheus.await_data(selectors, keep_busy)
        prometheus.await_data(['ALERTS{alertname="ClickoddsRejections"}'], keep_busy)
        rules = [rule for group in prometheus.api("rules")["groups"] for rule in group["rules"]]
        assert {rule["health"] for rule in rules} == {"ok"}


def test_each_wrong_model_fires_its_alert_and_a_sound_one_none(tmp_path):
    with ExitStack() as stack:
        daemons = {fault: stack.enter_context(fault(tmp_path)) for fault in FAULTS}
        sound = stack.enter_context(with_a_field(in_later_events=True, in_queries=True))
        with Prometheus(tmp_path, sound, *daemons.values(), hurried=True) as prometheus:
            for fault, daemon in daemons.items():
                alerts = set(FAULTS[fault].values())
                wait_for(lambda a=alerts, d=daemon: a & prometheus.firing(d))
            wait_for(lambda: prometheus.has_data(f'clickodds_health{{instance="{sound.http}"}}'))
            # On a busy machine, scrapes that are hurried like these may time out.
            assert prometheus.firing(sound) - {"ClickoddsDown"} == set()


def test_compose_accepts_the_file_and_every_port_is_on_loopback():
    compose = DOCKER / "compose.yml"
    output_of("docker-compose", "-f", compose, "--profile", "kafka", "config")
    for service in yaml.safe_load(compose.read_text())["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        mounted = [volume.split(":")[0] for volume in service.get("volumes", [])]
        assert all((DOCKER / path).exists() for path in mounted if path.startswith("."))


def test_compose_builds_the_image_once_and_never_pulls_it():
    services = yaml.safe_load((DOCKER / "compose.yml").read_text())["services"].values()
    ours = [service for service in services if service["image"] == "clickodds"]
    [builder] = [service for service in ours if "build" in service]
    assert "profiles" not in builder
    assert [service["pull_policy"] for service in ours] == ["never"] * 4
