"""Tokens, TLS, web pages, and where settings come from."""

import json
import socket
import ssl
import subprocess
import urllib.request

import pytest
from harness import Daemon, Producer, run, wait_for

PORTS = ["--events", "127.0.0.1:0", "--http", "127.0.0.1:0"]


def test_the_events_port_needs_a_send_token_and_logs_none():
    env = {"CLICKODDS_SEND_TOKEN": "secret-s", "CLICKODDS_QUERY_TOKEN": "secret-q"}
    with Daemon("--bits", 16, env=env | {"CLICKODDS_ADMIN_TOKEN": "secret-a"}) as daemon:
        assert "token is needed" in daemon.send(["1 |a x"])[0]["error"]
        for token, words in (("secret-", "wrong"), ("secret-q", "not for sending")):
            hello = json.dumps({"hello": {"token": token}})
            assert words in daemon.send([hello, "1 |a x"])[0]["error"]
        assert "bad hello" in daemon.send(['{"hello":{"token":secret-s}}'])[0]["error"]
        for token in ("secret-s", "secret-a"):
            with Producer(daemon, token=token) as producer:
                producer.send(["1 |a x"])
                producer.await_ack(1)
        daemon.token = "secret-a"
        assert daemon.stats()["received"] == 2
        assert "secret" not in daemon.log() + json.dumps(daemon.stats())


def test_a_bad_token_file_is_refused_without_showing_it(tmp_path):
    for text in ("secret\n", "owner secret\n", "admin two secrets\n", "# none\n"):
        (tmp_path / "tokens").write_text(text)
        error = run("serve", *PORTS, "--token-file", "tokens", cwd=tmp_path, status=2).stderr
        assert "tokens" in error and "secret" not in error


def test_leaving_loopback_takes_tokens_or_a_flag():
    # An address kept for documentation, which no machine has: nothing can start listening.
    beyond = ["serve", "--events", "127.0.0.1:0", "--http", "192.0.2.1:0", "--bits", 10]
    assert "--allow-unauthenticated" in run(*beyond, status=2).stderr
    assert "cannot listen" in run(*beyond, "--allow-unauthenticated", status=1).stderr
    assert "cannot listen" in run(*beyond, env={"CLICKODDS_ADMIN_TOKEN": "t"}, status=1).stderr


def test_a_web_page_can_neither_change_nor_read_the_model():
    with Daemon("--bits", 16, "--allow-host", "ctr.example") as daemon:
        for headers in (
            {"Origin": "https://other.example"},
            {"Origin": "null"},
            {"Origin": "http://127.0.0.1:1"},
            {"Host": "rebound.example:7601"},
            {"Host": "rebound.example:7601", "Origin": "http://rebound.example:7601"},
        ):
            daemon.call("POST", "/v1/events", "1 |a x", status=403, headers=headers)
            daemon.call("GET", "/v1/model", status=403, headers=headers)
            assert daemon.request("GET", "/metrics", headers=headers)[0] == 200
        for headers in (
            {"Origin": f"http://{daemon.http}"},
            {"Host": "LocalHost:1"},
            {"Host": "[::1]:1"},
            {"Host": "ctr.example", "Origin": "https://ctr.example"},
        ):
            assert daemon.call("GET", "/v1/stats", headers=headers)["received"] == 0


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem", folder / "key.pem"


def test_both_ports_speak_tls(certificate):
    cert, key = certificate
    trust = ssl.create_default_context(cafile=cert)
    web = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
    )
    with Daemon("--bits", 16, "--tls-cert", cert, "--tls-key", key) as daemon:
        with trust.wrap_socket(daemon.connect(), server_hostname="127.0.0.1") as sender:
            sender.sendall(b"0 |a x\n1 |a y\n" * 50_000)
        url = f"https://{daemon.http}/v1/stats"
        wait_for(lambda: json.load(web.open(url))["received"] == 100_000)

        with daemon.connect() as plain:
            plain.sendall(b"1 |a x\n")
            wait_for(lambda: "TLS with" in daemon.log())
        assert json.load(web.open(url))["received"] == 100_000
    assert "--tls-key" in run("serve", *PORTS, "--tls-cert", cert, status=2).stderr
    assert (
        "--tls-key" in run("serve", *PORTS, "--tls-cert", cert, "--tls-key", cert, status=1).stderr
    )


def test_tls_to_a_plain_port_fails_at_once():
    with Daemon("--bits", 16) as daemon:
        for port in (daemon.events_port, daemon.http_port):
            with (
                socket.create_connection(("127.0.0.1", port), 20) as plain,
                pytest.raises(ssl.SSLError),
            ):
                ssl.create_default_context().wrap_socket(plain, server_hostname="127.0.0.1")
        assert daemon.stats()["received"] == 0


def test_a_flag_beats_a_variable_and_that_beats_the_file(tmp_path):
    config = tmp_path / "clickodds.conf"
    config.write_text(
        '# A comment.\nr = 2\nbits = 12\njoin-window = "10m"\nno-guard = true\n'
        'monitor = ["site", "ad"]\ncheckpoint_log_size = "5MB"\n'
    )
    env = {"CLICKODDS_R": "3", "CLICKODDS_BITS": "13", "CLICKODDS_CONFIG": str(config)}
    with Daemon("-r", 4, env=env) as daemon:
        stats = daemon.stats()
    assert (stats["r"], stats["table"]["slots"], stats["join"]["window_seconds"]) == (4, 2**13, 600)
    assert list(stats["slices"]) == ["site", "ad"] and not stats["guard"]["enabled"]

    wrong = run("serve", *PORTS, env={"CLICKODDS_OPTIMIZER": "adam"}, status=2).stderr
    assert "CLICKODDS_OPTIMIZER" in wrong and "adam" in wrong
    config.write_text("bitz = 12\n")
    assert "bitz" in run("serve", *PORTS, "--config", config, status=2).stderr


def test_a_port_that_is_taken_is_named():
    with Daemon("--bits", 10) as first:
        second = run("serve", "--events", "127.0.0.1:0", "--http", first.http, status=1)
    assert f"cannot listen on {first.http}" in second.stderr and not second.stdout


def test_the_demo_learns_and_its_advice_works():
    with Daemon("--ctr", 0.1, command="demo") as demo:
        wait_for(lambda: demo.request("GET", "/readyz")[0] == 200)
        advice = [line.strip() for line in demo.log().splitlines() if " curl " in line]
        assert len(advice) == 3
        for command in advice:
            subprocess.run(f"{command} -sf --noproxy '*'", shell=True, check=True)
        assert demo.stats()["r"] == 50
