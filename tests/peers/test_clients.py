"""The same tests for the Go, Java and Python clients, against the real daemon."""

import functools
import json
import math
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from clients import LANGUAGES, ClientError, Driver, build_driver, go
from harness import ROOT, Daemon, event, free_port, run, wait_for

SMALL = ["--bits", 14]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return functools.cache(lambda name: build_driver(name, tmp_path_factory.mktemp(name)))


@pytest.fixture(params=LANGUAGES)
def program(request, built):
    return built(request.param)


@pytest.fixture
def connect(program):
    drivers = []

    def start(events, http, scheme="http", **settings):
        drivers.append(Driver(program, {"events": events, "url": f"{scheme}://{http}", **settings}))
        return drivers[-1]

    yield start
    for driver in drivers:
        driver.close()


def events(count, rate=0.2):
    draw = random.Random(1)
    return [
        {"clicked": draw.random() < rate, "features": {"site": f"s{draw.randrange(50)}"}}
        for _ in range(count)
    ]


@contextmanager
def frozen(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.process.pid, os.WUNTRACED)
    yield
    daemon.process.send_signal(signal.SIGCONT)


def test_the_go_client_writes_the_shared_vectors():
    go(ROOT / "proto/clients/go", "test", "-race", "-count=1", "-vet=off")


@pytest.mark.parametrize("program", ["java"], indirect=True)
def test_the_java_client_writes_the_shared_vectors(connect):
    client = connect(*2 * [f"127.0.0.1:{free_port()}"])
    for path in (ROOT / "proto/vectors").glob("*.json"):
        for vector in json.loads(path.read_bytes()):
            assert client(f"write_{path.stem}", **vector) == vector["bytes"], vector["name"]


def test_each_event_is_learned_once_and_in_order_through_20_kills(connect, tmp_path):
    ports = {"events": free_port(), "http": free_port()}
    client = connect(*(f"127.0.0.1:{port}" for port in ports.values()), buffer_bytes=20_000)
    stream, draw = events(60_000), random.Random(2)
    flags = [*SMALL, "--data-dir", tmp_path / "data"]
    with ThreadPoolExecutor(1) as pool:
        for start in range(0, len(stream), 3000):
            daemon = Daemon(*flags, **ports)
            try:
                # Each daemon dies once it has part of a batch, with more on its way.
                sending = pool.submit(client, "send", events=stream[start : start + 3000])
                target, deadline = start + draw.randrange(1, 2000), time.monotonic() + 60
                while daemon.stats()["received"] < target:
                    assert time.monotonic() < deadline
            finally:
                daemon.kill()
        with Daemon(*flags, **ports) as daemon:
            sending.result()
            client("close")
            assert daemon.stats()["received"] == len(stream)
            (tmp_path / "killed").write_bytes(daemon.model())

    lines = "".join(event(int(e["clicked"]), **e["features"]) + "\n" for e in stream)
    run("train", "-", "--out", tmp_path / "unbroken", *SMALL, stdin=lines)
    killed, unbroken = (
        run("coefficients", "--model", tmp_path / m) for m in ("killed", "unbroken")
    )
    assert killed.stdout == unbroken.stdout


def test_a_rejected_line_is_reported_and_the_stream_goes_on(connect):
    with Daemon(*SMALL) as daemon:
        client = connect(daemon.events, daemon.http)
        for line in ["1 |site a", "2 |site b", "0 |site c"]:
            client("send_line", line=line)
        [(line, reason)] = client("flush")
        assert line == "2 |site b" and "label" in reason
        assert daemon.stats()["learned"] == 2
        with pytest.raises(ClientError, match="newline"):
            client("send_line", line="1 |site a\n1 |site b")


def test_thinning_at_the_source_keeps_p_on_the_original_scale(connect):
    stream = [{**e, "features": {"site": "a"}} for e in events(40_000, rate=0.02)]
    clicks = sum(e["clicked"] for e in stream)
    with Daemon(*SMALL) as daemon:
        client = connect(daemon.events, daemon.http, upstream_r=10)
        client("send", events=stream)
        client("flush")
        stats, expected = daemon.stats(), (len(stream) - clicks) / 10
        assert stats["positives"] == clicks
        assert abs(stats["received"] - clicks - expected) < 6 * math.sqrt(expected)
        assert client("predict", shared={"site": "a"})["p"] == pytest.approx([0.02], rel=0.5)


def test_a_full_buffer_makes_send_wait_and_is_delivered_later(connect):
    port = free_port()
    client = connect(f"127.0.0.1:{port}", f"127.0.0.1:{port}", buffer_bytes=100)
    for _ in range(10):
        client("send_line", line="1 |site a")
    with pytest.raises(ClientError, match="^timeout"):
        client("send_line", line="1 |site a", timeout=0.1)
    with Daemon(*SMALL, events=port) as daemon:
        client("flush")
        assert daemon.stats()["received"] == 10


def test_a_producer_comes_back_after_an_idle_timeout_and_after_a_clean_restart(connect, tmp_path):
    flags = [*SMALL, "--data-dir", tmp_path, "--idle-timeout", "2s"]
    port = free_port()
    client = connect(f"127.0.0.1:{port}", f"127.0.0.1:{port}")

    def deliver_ten():
        client("send", events=events(10))
        client("flush")
        return daemon.stats()["received"]

    with Daemon(*flags, events=port) as daemon:
        assert deliver_ten() == 10
        wait_for(lambda: daemon.stats()["connections"]["events"]["timed_out"])
        assert deliver_ten() == 20
    with Daemon(*flags, events=port) as daemon:
        assert deliver_ten() == 30


def test_a_producer_gives_up_on_a_silent_connection_and_repeats_nothing(connect):
    with Daemon(*SMALL) as daemon:
        client = connect(daemon.events, daemon.http, timeout=0.2)
        client("send", events=events(10))
        client("flush")
        with frozen(daemon):
            client("send", events=events(10))
            with pytest.raises(ClientError, match="^timeout"):
                client("flush", timeout=1.5)
        client("flush")
        assert daemon.stats()["received"] == 20
        assert daemon.stats()["connections"]["events"]["accepted"] > 1


def test_a_daemon_that_lost_acknowledged_lines_stops_the_producer(connect):
    port = free_port()
    with Daemon(*SMALL, events=port) as daemon:
        client = connect(daemon.events, daemon.http)
        client("send", events=events(10))
        client("flush")
    with Daemon(*SMALL, events=port), pytest.raises(ClientError, match="^refused"):
        client("send", events=events(1))
        client("flush")


def test_queries_get_the_daemons_answer_its_reason_or_a_timeout(connect):
    port = free_port()
    with Daemon(*SMALL, "--numeric", "price", http=port) as daemon:
        client = connect(daemon.events, daemon.http)
        assert client("predict", shared={})["warm"] is False
        client("send", events=events(2000))
        client("flush")
        answer = client("predict", shared={"site": "s1"}, items=[{}, {"site": "s2"}])
        assert answer["p"] == [daemon.predict(site="s1"), daemon.predict(site="s2")]
        assert answer["warm"] and answer["model_version"] > 0
        with pytest.raises(ClientError, match="^query.*price"):
            client("predict", shared={"price": "dear"})
    with Daemon(*SMALL, http=port) as daemon:
        assert client("predict", shared={})["p"]  # Its idle connection was to the last daemon.
        with frozen(daemon), pytest.raises(ClientError, match="^timeout"):
            client("predict", shared={}, timeout=0.1)


def test_a_batch_has_one_p_for_each_item_and_an_explanation_is_the_daemons(connect):
    with Daemon(*SMALL, "-r", 2) as daemon:
        client, features = connect(daemon.events, daemon.http), {"site": ["s1", "s2"]}
        assert client("explain", shared={})["warm"] is False
        client("send", events=events(2000))
        client("flush")
        assert client("predict_batch", shared=features, items=[])["p"] == []
        assert client("predict_batch", shared=features, items=[{}])["p"] == [
            daemon.predict(**features)
        ]
        explained = daemon.call("POST", "/v1/explain", {"features": features})
        assert len(explained["contributions"]) == 2
        assert client("explain", shared=features) == {**explained, "warm": True}
        unsure = daemon.call("POST", "/v1/predict", {"features": features, "uncertainty": True})
        assert client("uncertainty", shared=features, items=[{}])["logit_sd"] == [
            unsure["logit_sd"]
        ]


def test_a_conversion_is_joined_to_its_impression(connect):
    with Daemon(*SMALL, "--join-window", "1h") as daemon:
        client = connect(daemon.events, daemon.http)
        client("send_line", line='{"id":"a","ts":1000,"features":{"site":"a"}}')
        client("send_conversion", line="a")
        client("send_line", line='{"id":"b","ts":9000,"features":{"site":"a"}}')
        assert client("flush") == []
        assert wait_for(lambda: daemon.stats()["positives"]) == daemon.stats()["click_lines"] == 1


def test_outcomes_reach_their_models_which_are_asked_by_name_or_together(connect):
    with Daemon(*SMALL, "--join-window", "1h") as daemon:
        daemon.call("PUT", "/v1/models/win", {"outcome": "win"})
        client = connect(daemon.events, daemon.http)
        for i in range(30):
            labels = {"win": i % 3 > 0, "click": i % 10 == 1}
            client("send_impression", features={"ad": i % 3}, labels=labels)
        client("send_impression", features={"ad": 1}, id="a")
        client("send_outcome", outcome="win", id="a")
        assert client("flush") == []
        won = daemon.call("GET", "/v1/models/win/stats")
        assert (won["positives"], won["pending"], won["click_lines"]) == (20, 1, 1)
        assert daemon.stats()["positives"] == 3

        query = {"shared": {}, "items": [{"ad": 0}, {"ad": 1}]}
        both = client("predict_models", models=["win", "default"], **query)
        assert both == {
            "win": client("predict", model="win", **query),
            "default": client("predict", **query),
        }
        assert both["win"]["p"] == daemon.call("POST", "/v1/models/win/predict/batch", query)["p"]
        assert both["win"]["p"] != both["default"]["p"]
        assert client("explain", model="win", shared={"ad": 1})["p"] == both["win"]["p"][1]
        for do, names in ("predict", {"model": "no such"}), ("predict_models", {"models": ["a&b"]}):
            with pytest.raises(ClientError, match="^query.*40[04]"):
                client(do, **names, **query)

        follower = connect(daemon.events, f"{daemon.http}/v1/models/win")
        follower("follow")
        assert follower("model_predict", **query) == both["win"]
        follower("model_close")


def test_a_model_in_the_process_answers_as_the_daemon_does(connect, tmp_path):
    shared = {"site": "s1", "hour": 14, "topic": {"cars": 0.5}}
    items = [{}, {"site": "s2", "city": "São Paulo 🎉"}, *({"site": f"s{i}"} for i in range(300))]
    with Daemon(*SMALL) as daemon:
        daemon.send(event(i % 3 // 2, **shared, **{"city": items[1]["city"]}) for i in range(400))
        daemon.send(event(int(e["clicked"]), **e["features"]) for e in events(2000))
        (tmp_path / "model").write_bytes(daemon.model())
        client = connect(daemon.events, daemon.http)
        expected = client("predict", shared=shared, items=items)
        unsure = client("uncertainty", shared=shared, items=items)
        for how, source in ("open", str(tmp_path / "model")), ("follow", ""):
            client(how, line=source)
            assert client("model_skew") is None
            assert client("model_predict", shared=shared, items=items) == expected
            assert client("model_score", shared=shared, items=items) == expected
            assert client("model_uncertainty", shared=shared, items=items) == unsure
            assert client("model_predict", shared=shared)["p"] == expected["p"][:1]
            assert client("model_race", shared=shared, items=items, count=20) == 1
            with pytest.raises(ClientError, match="^query.*400.*topic"):
                client("model_score", shared={"topic": {"cars": 1e30}}, items=[{}])
            assert client("model_trouble") is None
            client("model_close")
            with pytest.raises(ClientError, match="closed"):
                client("model_predict", shared={})


def test_a_model_that_follows_answers_while_its_learner_is_dead_and_then_catches_up(
    connect, tmp_path
):
    flags, port, query = [*SMALL, "--data-dir", tmp_path], free_port(), {"site": "s1"}
    client = connect(*2 * [f"127.0.0.1:{port}"])
    with pytest.raises(ClientError, match="No such file"):
        client("open", line=str(tmp_path / "missing"))
    with pytest.raises(ClientError, match="^timeout.*no model has arrived"):
        client("follow", timeout=0.05)
    lines = [event(int(e["clicked"]), **e["features"]) for e in events(4000)]
    with Daemon(*flags, http=port) as daemon:
        daemon.send(lines[:2000])
        before = daemon.predict(**query)
        client("follow")
        daemon.kill()
    assert wait_for(lambda: client("model_trouble"))
    assert client("model_predict", shared=query)["p"] == [before]
    with Daemon(*flags, http=port) as daemon:
        daemon.send(lines[2000:])
        after = daemon.predict(**query)
        wait_for(lambda: client("model_predict", shared=query)["p"] == [after] != [before])
        misspelled = {"shared": {}, "items": [{"site": f"site-{i}"} for i in range(400)]}
        assert "site" in wait_for(
            lambda: client("model_score", **misspelled) and client("model_skew")
        )
    client("model_close")


def certificate(folder, name):
    key, public = folder / f"{name}.key", folder / f"{name}.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", public]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    return str(key), str(public)


def test_tokens_and_tls(connect, tmp_path):
    (key, trusted), (_, stranger) = certificate(tmp_path, "own"), certificate(tmp_path, "other")
    token = "a-token-for-the-tests"
    flags = ["--tls-cert", trusted, "--tls-key", key]
    with Daemon(*SMALL, *flags, env={"CLICKODDS_ADMIN_TOKEN": token}) as daemon:
        client = connect(daemon.events, daemon.http, "https", ca=trusted, token=token)
        client("send", events=events(20_000))
        client("flush")
        answer = client("predict", shared={"site": "s1"})
        client("follow")
        assert answer["warm"] and client("model_predict", shared={"site": "s1"}) == answer

        for ca, sent, on_flush, on_query in [
            (trusted, "a-wrong-token", "^refused", "^query.*401"),
            (stranger, token, "^certificate", "^certificate"),
        ]:
            client = connect(daemon.events, daemon.http, "https", ca=ca, token=sent)
            client("send", events=events(1))
            with pytest.raises(ClientError, match=on_flush):
                client("flush")
            with pytest.raises(ClientError, match=on_query):
                client("predict", shared={})
