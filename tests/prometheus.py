"""A real Prometheus on loopback, with the configuration and the rules in docker/."""

import json
import re
import subprocess
import time
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import yaml
from harness import ROOT, free_port, wait_for

RULES = ROOT / "docker/prometheus/alerts.yml"


def dashboard_queries():
    """Maps the title of each row to its queries, with Grafana's variables filled in."""
    rows = {}
    for panel in json.loads((ROOT / "docker/grafana/dashboard.json").read_text())["panels"]:
        if panel["type"] == "row":
            queries = rows[panel["title"]] = []
        for target in panel.get("targets", []):
            query = target["expr"].replace("$instance", ".+").replace("$__rate_interval", "1m")
            queries.append(query)
    return rows


class Prometheus:
    def __init__(self, folder, *daemons, hurried=False):
        """When `hurried`, an alert fires after one second instead of its minutes."""
        config = yaml.safe_load((RULES.parent / "prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "250ms", "evaluation_interval": "250ms"}
        config["rule_files"] = [str(RULES.parent / name) for name in config["rule_files"]]
        if hurried:
            (folder / "alerts.yml").write_text(re.sub(r"for: \w+", "for: 1s", RULES.read_text()))
            config["rule_files"] = ["alerts.yml"]
        [job] = config["scrape_configs"]
        job["static_configs"] = [{"targets": [daemon.http for daemon in daemons]}]
        del job["dns_sd_configs"]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))

        self.address = f"127.0.0.1:{free_port()}"
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--log.level=warn"]
        command = ["prometheus", *flags, f"--web.listen-address={self.address}"]
        self.process = subprocess.Popen(command, cwd=folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def api(self, path, **parameters):
        """Waits for Prometheus to start, and returns the data of its answer."""

        def attempt():
            assert self.process.poll() is None
            url = f"http://{self.address}/api/v1/{path}?{urlencode(parameters)}"
            try:
                with build_opener(ProxyHandler({})).open(url, timeout=30) as answer:
                    return json.load(answer)
            except HTTPError as error:
                assert error.code == 503, error.read()
            except OSError:
                return None

        return wait_for(attempt)["data"]

    def has_data(self, query):
        return any(
            sample["value"][1] != "NaN" for sample in self.api("query", query=query)["result"]
        )

    def firing(self, daemon):
        query = f'ALERTS{{alertstate="firing", instance="{daemon.http}"}}'
        return {alert["metric"]["alertname"] for alert in self.api("query", query=query)["result"]}

    def await_data(self, queries, keep_busy):
        """Calls `keep_busy` again and again, until every query has given a number."""
        deadline = time.monotonic() + 60
        while queries := [query for query in queries if not self.has_data(query)]:
            assert time.monotonic() < deadline, f"no data for {queries}"
            keep_busy()
            time.sleep(0.25)
