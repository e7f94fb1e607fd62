"""The HTTP port: its answers, its description and its manners."""

import json
import math
import re
import socket
import subprocess
import threading
import time
from email.utils import formatdate

import jsonschema
import pytest
import yaml
from harness import ROOT, SANITIZED, Daemon, event, run, wait_for

SPEC = yaml.safe_load((ROOT / "proto" / "openapi.yaml").read_text())
AD = {"site": "site1.example", "ad": "ad1", "hour": 14}


@pytest.fixture(scope="module")
def traffic():
    return run("generate", "--count", 20_000, "--ctr", 0.05).stdout.encode()


@pytest.fixture(scope="module", params=[[], ["--cross", "site:ad"]], ids=["plain", "crossed"])
def trained(request, traffic):
    with Daemon("--bits", 18, "-r", 5, *request.param) as daemon:
        daemon.send(traffic)
        yield daemon


@pytest.fixture(scope="module")
def daemon():
    with Daemon("--bits", 16) as started:
        yield started


def exchange(daemon, *pieces):
    """Sends raw bytes, and returns all that comes back."""
    with socket.create_connection(("127.0.0.1", daemon.http_port), timeout=60) as connection:
        for piece in pieces:
            connection.sendall(piece)
        return connection.makefile("rb").read()


def test_every_way_of_asking_gives_one_probability(trained):
    p = trained.predict(**AD)
    assert trained.call("GET", "/v1/predict?site=site1%2Eexample&ad=ad1&hour=14.0")["p"] == p
    shared = AD | {"ad": "ad9"}
    items = [{"ad": "ad1"}, {"ad": "ad2"}, {}, {"ad": None, "hour": 3}, {"ad": ["ad1", "ad2"]}]
    batch = trained.call("POST", "/v1/predict/batch", {"shared": shared, "items": items})["p"]
    assert batch == pytest.approx([trained.predict(**shared | item) for item in items], rel=1e-6)
    assert len(set(batch)) == len(items)

    why = trained.call("POST", "/v1/explain", {"features": AD})
    z = why["bias"] + sum(part["contribution"] for part in why["contributions"])
    assert why["p"] == p == pytest.approx(1 / (1 + math.exp(-z)), rel=1e-6)
    assert why["r"] == 5 and p == pytest.approx(why["q"] / (why["q"] + 5 * (1 - why["q"])))


def test_a_cold_model_says_so():
    with Daemon("--bits", 16, "--ready-after", 3) as daemon:
        for warm in (False, False, False, True):
            assert daemon.call("GET", "/v1/predict?a=x").get("warm", True) == warm
            assert daemon.request("GET", "/readyz")[0] == (200 if warm else 503)
            daemon.call("POST", "/v1/events", event(1, a="x"))


def test_r_changes_live_without_a_jump(traffic):
    with Daemon("--bits", 18) as daemon:
        daemon.send(traffic)
        p = daemon.predict(**AD)
        assert daemon.call("PUT", "/v1/sampling", {"r": 50})["r"] == 50
        assert daemon.predict(**AD) == p and daemon.metrics()["clickodds_sampling_r"] == 50
        daemon.send(traffic)
        assert daemon.stats()["sampled_out"] == pytest.approx(19_000 * 0.98, rel=0.02)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "/v1/predict", "{", 400, "JSON"),
        ("POST", "/v1/predict", {"site": "a"}, 400, "features is missing"),
        ("POST", "/v1/predict", '{"features":{"a":{"b":1e400}}}', 400, "finite"),
        ("POST", "/v1/predict", {"features": {"a": [1] * 100_001}}, 413, "100000"),
        ("POST", "/v1/predict", " " * 2_000_000, 413, "1048576"),
        ("GET", "/v1/predict?a=%zz", None, 400, "hex"),
        ("GET", "/v1/predict?a=%ff", None, 400, "UTF-8"),
        ("GET", "/v1/predict?a=" + "x" * 70_000, None, 431, "65536"),
        ("POST", "/v1/predict/batch", {"items": [{}] * 10_001}, 413, "10000"),
        ("POST", "/v1/predict/batch", {"items": [{}, 7]}, 400, "items[1]"),
        ("PUT", "/v1/sampling", {"r": 0.01}, 400, "100"),
        ("PUT", "/v1/sampling", {"rate": 5}, 400, "rate"),
        ("GET", "/v1/coefficients?top=many", None, 400, "top="),
        ("POST", "/v1/checkpoint", None, 409, "--data-dir"),
        ("GET", "/v1/nothing", None, 404, "/openapi.yaml"),
        ("DELETE", "/v1/model", None, 405, "GET"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_gets_a_problem_document(daemon, method, path, body, status, words):
    got, headers, text = daemon.request(method, path, body)
    problem = json.loads(text)
    assert got == problem["status"] == status and words in problem["detail"]
    assert headers["Content-Type"] == "application/problem+json"


def test_curl_works_as_people_use_it(daemon):
    for flags in ([], ["-H", "Expect: 100-continue"], ["-H", "Transfer-Encoding: chunked"], ["-0"]):
        command = ["curl", "-sf", "--noproxy", "*", "--expect100-timeout", "50", "-m", "20", *flags]
        command += ["-d", '{"features":{}}', f"{daemon.http}/v1/predict"]
        assert json.loads(subprocess.check_output(command))["p"] == 0.5


@pytest.mark.parametrize(
    "flags", [["-r", 7], ["-r", "auto", "--negatives-per-click", 5], ["--sampling", "adaptive"]]
)
def test_the_sampling_that_a_get_gives_can_be_put_back(flags):
    with Daemon("--bits", 10, *flags) as daemon:
        before = daemon.call("GET", "/v1/sampling")
        assert daemon.call("PUT", "/v1/sampling", before) == before
        daemon.call("PUT", "/v1/sampling", {"r": "auto", "negatives_per_click": 9})
        daemon.call("PUT", "/v1/sampling", {"r": before["r"]})
        assert daemon.call("PUT", "/v1/sampling", before) == before
        for key, value in [("correction", "none"), ("auto", "yes")]:
            assert key in daemon.call("PUT", "/v1/sampling", {**before, key: value}, 400)["detail"]


def test_pipelined_requests_are_answered_in_order(daemon):
    text = exchange(
        daemon,
        b"HEAD /healthz HTTP/1.1\r\n\r\n"
        b"POST /v1/events HTTP/1.1\r\nContent-Length: 4\r\n\r\nwhat\r\n"
        b"GET /nothing HTTP/1.1\r\n\r\n"
        b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n",
    )
    assert re.findall(rb"HTTP/1.1 (\d+)", text) == [b"200", b"200", b"404", b"200"]
    assert text.count(b'"ok"') == 1 and b'"rejected":1' in text


@pytest.mark.parametrize(
    ("version", "headers", "status"),
    [
        ("1.1", "Transfer-Encoding: gzip", 400),
        ("1.1", "Transfer-Encoding: chunked, gzip", 400),
        ("1.1", "Transfer-Encoding: gzip, chunked", 501),
        ("1.1", "Transfer-Encoding: gzip\r\nContent-Length: 7", 400),
        ("1.1", "Transfer-Encoding: chunked\r\nContent-Length: 7", 400),
        ("1.0", "Transfer-Encoding: chunked", 400),
        ("1.1", "Transfer-Encoding: chunked\r\nHost: localhost\r\nHost: localhost", 400),
    ],
)
def test_a_head_that_could_be_read_two_ways_ends_the_connection(daemon, version, headers, status):
    before = daemon.stats()["received"]
    request = f"POST /v1/events HTTP/{version}\r\n{headers}\r\n\r\n7\r\n1 |a b\n\r\n0\r\n\r\n"
    text = exchange(daemon, request.encode(), b"GET / HTTP/1.0\r\n\r\n")
    assert re.findall(rb"^HTTP/1.1 (\d+)", text, re.MULTILINE) == [b"%d" % status]
    assert daemon.stats()["received"] == before


@pytest.mark.parametrize(
    ("target", "status"),
    [
        ("http://host/healthz", 200),
        ("HTTP://localhost:1/v1/predict?a=b", 200),
        ("http://localhost?a=/b", 200),
        ("http://elsewhere.example/v1/stats", 403),
        ("http://localhost:1@elsewhere.example/v1/stats", 400),
    ],
)
def test_a_whole_url_is_a_target_and_its_host_is_the_one_that_counts(daemon, target, status):
    request = f"GET {target} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n"
    assert exchange(daemon, request.encode()).startswith(b"HTTP/1.1 %d" % status)


def test_http_1_0_is_never_told_to_continue(daemon):
    head = b"POST /v1/predict HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 15\r\n\r\n"
    assert exchange(daemon, head, b'{"features":{}}').startswith(b"HTTP/1.1 200")


def test_every_reply_has_the_date(daemon):
    for path in ("/healthz", "/nothing"):
        before = int(time.time()) - 1  # The daemon reads a coarser clock.
        date = daemon.request("GET", path)[1]["Date"]
        assert date in [formatdate(t, usegmt=True) for t in range(before, int(time.time()) + 1)]


def test_what_is_not_http_is_refused(daemon):
    assert exchange(daemon, b"1 |a x\n" * 9).startswith(b"HTTP/1.1 400")


def test_a_slow_client_times_out_and_holds_up_no_one():
    with (
        Daemon("--bits", 16, "--io-timeout", 1) as daemon,
        socket.create_connection(("127.0.0.1", daemon.http_port), timeout=60) as slow,
    ):
        slow.sendall(b"GET /healthz HTTP/1.1\r\nX: ")

        def dribble():
            slow.send(b"x")
            time.sleep(0.1)
            return daemon.stats()["connections"]["http"]["timed_out"]

        wait_for(dribble)
        assert slow.recv(4096).startswith(b"HTTP/1.1 408")


def resolved(node):
    """The node with its references followed, and with no key allowed that it does not list."""
    if isinstance(node, list):
        return [resolved(part) for part in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        return resolved(SPEC["components"][kind][name])
    closed = {"additionalProperties": False} if "properties" in node else {}
    return closed | {key: resolved(value) for key, value in node.items()}


def methods_at(path):
    item = SPEC["paths"][path]
    if "$ref" in item:
        return methods_at(item["$ref"].removeprefix("#/paths/").replace("~1", "/"))
    return {method: operation for method, operation in item.items() if method != "parameters"}


def operations():
    for path in SPEC["paths"]:
        for method, operation in methods_at(path).items():
            yield method.upper(), path, resolved(operation)


def test_the_description_lists_every_route_and_key(tmp_path, traffic):
    with Daemon("--bits", 18, "--data-dir", tmp_path, "--monitor", "device") as daemon:
        daemon.send(traffic + b"what\n")
        daemon.predict(unknown=1)
        assert yaml.safe_load(daemon.request("GET", "/openapi.yaml")[2]) == SPEC
        routes = set(re.findall(r'route="([^"]+)"', "".join(daemon.metrics())))
        aliases = {path for path, item in SPEC["paths"].items() if "$ref" in item}
        assert routes - aliases == set(SPEC["paths"]) - aliases

        for method, template, operation in operations():
            path = template.format(name="copy")
            daemon.call("PUT", "/v1/models/copy", {"from": "default"})
            allowed = daemon.request("PATCH", path)[1]["Allow"].replace(", HEAD", "").split(", ")
            assert {name.lower() for name in allowed} == set(methods_at(template))
            contents = operation.get("requestBody", {}).get("content", {})
            examples = (content.get("example", daemon.model()) for content in contents.values())
            example = next(examples, None)  # A model file is the one body that has none.
            status, headers, body = daemon.request(method, path, example)
            assert status == 200, body
            described = operation["responses"]["200"]["content"]
            if schema := described[headers.get_content_type()].get("schema"):
                jsonschema.validate(json.loads(body), schema)


def test_the_description_gives_each_routes_role(tmp_path):
    roles = ("send", "query", "admin")
    (tmp_path / "tokens").write_text("".join(f"{role} {role}-token\n" for role in roles))
    with Daemon("--bits", 16, "--token-file", tmp_path / "tokens") as daemon:
        for method, path, operation in operations():
            needed = operation.get("x-role")
            for role in (None, "wrong", *roles):
                daemon.token = role and f"{role}-token"
                status = daemon.request(method, path.format(name="default"))[0]
                if needed is None or role in (needed, "admin"):
                    assert status not in (401, 403), (path, role)
                else:
                    assert status == (403 if role in roles else 401), (path, role)


def test_queries_run_beside_full_rate_ingest(tmp_path, traffic):
    """Above all, this is work for ThreadSanitizer."""
    rounds = 5 if SANITIZED else 30
    flags = ["--bits", 18, "--http-threads", 2, "--data-dir", tmp_path, "--monitor", "device"]
    with Daemon(*flags, "--checkpoint-interval", "200ms", "--no-guard") as daemon:
        senders = [threading.Thread(target=daemon.send, args=(traffic * rounds,)) for _ in range(2)]
        for sender in senders:
            sender.start()
        versions = []
        while any(sender.is_alive() for sender in senders):
            for _ in range(20):
                answer = daemon.call("POST", "/v1/predict/batch", {"items": [AD] * 200})
                assert len(set(answer["p"])) == 1
                versions.append(answer["model_version"])
            stats = daemon.stats()
            assert stats["received"] == stats["learned"] + stats["sampled_out"]
            for path in ("/metrics", "/v1/model", "/v1/coefficients?top=3", "/v1/history"):
                assert daemon.request("GET", path)[0] == 200
            daemon.call("PUT", "/v1/sampling", {"r": 1 + len(versions) % 3})
        assert versions == sorted(versions)
        assert daemon.stats()["received"] == 2 * rounds * 20_000
