"""Replicas and the library, which follow a learner over HTTP, and uncertainty on each."""

import json
import signal
import socket
import struct
import time

import pytest
import test_chosen_crosses
from bidder import Bidder
from harness import SANITIZED, Daemon, event, free_port, run, wait_for
from test_access import certificate  # noqa: F401
from test_changes import each_kind_of_change, generated, queried

SHARED = {"site": "site1.example", "device": "phone", "position": "top"}
ITEMS = [{"ad": f"ad{i}"} for i in range(1, 20)] + [{"ad": "new", "device": "tv"}]
QUERY = {"shared": SHARED, "items": ITEMS, "uncertainty": True}


@pytest.fixture(scope="module")
def traffic():
    return generated(20_000, 1).encode()


def ask(daemon):
    return daemon.call("POST", "/v1/predict/batch", QUERY)


def follow(learner, *flags, **more):
    return Daemon("--follow", f"http://{learner.http}", *flags, **more)


def await_version(replica, learner):
    version = learner.stats()["model_version"]
    wait_for(lambda: replica.stats().get("model_version") == version)


def await_answer(bidder, daemon):
    """Returns the bidder's report, once it gives what the daemon does."""
    wanted = ask(daemon)

    def caught_up():
        report = bidder.report()
        return report["p"] and report["model_version"] == wanted["model_version"] and report

    report = wait_for(caught_up)
    assert report["p"] == wanted["p"] and report["failures"] == 0
    return report


@pytest.mark.parametrize("flags", [[], ["--interactions", "--cross", "site:ad"]], ids=str)
def test_a_replica_and_the_library_give_the_learners_answers(traffic, flags, tmp_path):
    with (
        Daemon("--bits", 14, *flags) as learner,
        follow(learner) as replica,
        Bidder(f"http://{learner.http}/", SHARED, ITEMS) as following,
    ):
        await_version(replica, learner)
        assert ask(replica)["warm"] is False
        for lines in traffic, ['{"label":1,"features":{"ad":{"ad1":2.5}}}']:
            learner.send(lines)
            await_version(replica, learner)
            assert ask(replica) == ask(learner)
            await_answer(following, learner)
        assert replica.metrics()["clickodds_replica_staleness_seconds"] < 60
        assert "replica" in replica.send(["1 |a b"])[0]["error"]

        learner.send(["0 |ad ad1"])
        assert await_answer(following, learner)["queries"] > 0
        assert following.report()["allocations"] == 0

        (tmp_path / "model").write_bytes(learner.model())
        with Bidder(tmp_path / "model", SHARED, ITEMS) as reading:
            await_answer(reading, learner)


def test_changes_reach_a_replica_whole(traffic, tmp_path):
    items = [{**SHARED, **item} for item in ITEMS]
    with Daemon("--bits", 14, "--data-dir", tmp_path) as learner, follow(learner) as replica:
        learner.send(traffic)
        await_version(replica, learner)
        with queried(replica, items) as seen:
            for request in each_kind_of_change(learner.model()):
                version = learner.call(*request)["model_version"]
                wait_for(lambda version=version: version in seen)
                wanted = learner.call("POST", "/v1/predict/batch", {"items": items})
                assert seen[version] == wanted["p"]


def test_the_library_fails_no_query_through_20_kills_and_a_change(tmp_path):
    port = free_port()
    flags = ["--data-dir", tmp_path, "--no-guard"]
    lines = generated(4200, 1).splitlines()
    daemon = Daemon("--bits", 12, *flags, http=port)
    with Bidder(f"http://{daemon.http}", SHARED, ITEMS, threads=3, pause=5000) as bidder:
        for kill in range(21):
            with daemon:
                daemon.send(lines[200 * kill : 200 * (kill + 1)])
                if kill == 10:
                    change = {"bits": 13, "cross": ["site:ad"], "interactions": True}
                    daemon.call("PUT", "/v1/features", change)
                served = await_answer(bidder, daemon)
                daemon.kill()
            assert wait_for(lambda: bidder.report()["queries"])
            assert bidder.report()["p"] == served["p"]
            if kill < 20:
                daemon = Daemon(*flags, http=port)
        assert wait_for(lambda: bidder.report()["staleness"] > 1)
        assert bidder.report()["failures"] == 0


def test_followers_keep_their_warm_model_until_an_emptied_learner_is_warm_again(traffic):
    port = free_port()
    with (
        Daemon("--bits", 14, http=port) as first,
        follow(first) as replica,
        Bidder(f"http://{first.http}", SHARED, ITEMS) as bidder,
    ):
        first.send(traffic)
        await_version(replica, first)
        await_answer(bidder, first)
        warm = ask(first)
        first.kill()
        with Daemon("--bits", 12, http=port) as emptied:
            for lines in [], ["0 |ad ad1"] * 50:
                emptied.send(lines)
                time.sleep(1)  # Two updates.
                wait_for(lambda: "is cold" in replica.stats()["replica"].get("error", ""))
                assert ask(replica) == warm and bidder.report()["p"] == warm["p"]
            (reason,) = replica.stats()["health"]["reasons"]
            assert reason["kind"] == "replica_stale" and "is cold" in reason["message"]
            assert "is cold" in replica.log() and bidder.report()["staleness"] > 2

            emptied.send(generated(5000, 2).encode())
            version = emptied.stats()["model_version"]
            # A feed that kept its cold snapshot would hold them up for most of a minute.
            wait_for(lambda: replica.stats()["model_version"] == version, seconds=30)
            await_answer(bidder, emptied)
            assert ask(replica) == ask(emptied)
            wait_for(lambda: replica.stats()["health"]["level"] == "ok")


@pytest.mark.parametrize("flags", [[], ["--interactions"]], ids=str)
def test_a_lost_learner_starts_again_from_a_replicas_model(flags, tmp_path):
    def answer(daemon):
        items = [*test_chosen_crosses.ITEMS, {"site": "new", "ad": "a1", "size": {"w": 2}}]
        return daemon.call("POST", "/v1/predict/batch", {"items": items, "uncertainty": True})

    with Daemon("--bits", 16, *flags) as learner, follow(learner) as replica:
        replica.call("GET", "/v1/model", status=503)
        learner.send([*test_chosen_crosses.feed(15_000), event(1, ad="a1", size={"w": 2.5})])
        await_version(replica, learner)
        (tmp_path / "model").write_bytes(replica.model())
        with Daemon("--model", tmp_path / "model") as heir:
            features = heir.call("GET", "/v1/features")
            assert features == learner.call("GET", "/v1/features")
            assert not flags or features["chosen_crosses"] == ["ad:site"]
            for key in "p", "logit_sd":
                assert answer(heir)[key] == pytest.approx(answer(learner)[key], rel=1e-4)
            assert heir.stats()["warnings"]["unknown_field"] == 0
            for daemon in learner, heir:
                daemon.send(test_chosen_crosses.feed(10_000, 1))
            errors = [test_chosen_crosses.error_of(daemon) for daemon in (heir, learner)]
            assert errors[0] < 1.3 * errors[1]


def test_following_works_with_tokens_and_tls(certificate, tmp_path):  # noqa: F811
    cert, key = certificate
    (tmp_path / "tokens").write_text("query bidders\nsend senders\n")
    secure = ["--tls-cert", cert, "--tls-key", key, "--token-file", tmp_path / "tokens"]
    with Daemon("--bits", 10, *secure) as learner:
        for token, trust, words in [
            ("bidders", [], "certificate"),
            ("senders", ["--follow-ca", cert], "the role query"),
            ("bidders", ["--follow-ca", cert], None),
        ]:
            env = {"CLICKODDS_FOLLOW_TOKEN": token}
            with Daemon("--follow", f"https://{learner.http}", *trust, env=env) as replica:
                if words:
                    assert words in wait_for(lambda: replica.stats()["replica"].get("error"))
                    replica.call("POST", "/v1/predict/batch", QUERY, 503)
                else:
                    wait_for(lambda: "model_version" in replica.stats())
                assert token not in replica.log()


def pieces_in(body):
    """Each record's kind, 1 for a snapshot and 2 for a delta, and its place."""
    while body:
        (size,) = struct.unpack_from("<Q", body)
        kind, publisher, serial = struct.unpack_from("<BQQ", body, 8 + len("clickodds topic\n") + 4)
        yield kind, f"{publisher}.{serial}"
        body = body[8 + size :]


def test_the_feed_gives_deltas_to_who_is_in_step_and_one_snapshot_to_all_others(traffic):
    def fetch(after=""):
        return list(pieces_in(learner.request("GET", f"/v1/updates{after}")[2]))

    with Daemon("--bits", 14, "--ready-after", 0) as learner:  # Turning warm makes a snapshot.
        snapshot = fetch()[0]
        learner.send(traffic)
        deltas = wait_for(lambda: fetch(f"?after={snapshot[1]}"))
        assert snapshot[0] == 1 and {kind for kind, _ in deltas} == {2}
        for stranger in "", "?after=1.1", f"?after={snapshot[1]}000":
            assert fetch(stranger)[:2] == [snapshot, deltas[0]]
        learner.call("GET", "/v1/updates?after=soon", status=400)


def test_followers_that_stall_hold_up_nothing_and_catch_up_later():
    wide = run("generate", "--count", 5000 if SANITIZED else 20_000, "--shape", "criteo").stdout
    with Daemon("--bits", 20) as learner, follow(learner) as replica:
        await_version(replica, learner)
        replica.process.send_signal(signal.SIGSTOP)
        learner.send(wide.encode())
        stalled = [socket.create_connection(("127.0.0.1", learner.http_port)) for _ in range(10)]
        for connection in stalled:
            connection.sendall(b"GET /v1/updates HTTP/1.1\r\n\r\n")
            assert connection.recv(12) == b"HTTP/1.1 200"
        learner.call("PUT", "/v1/features", {"ignore": ["C1"]})
        learner.send(["1 |C2 x"])
        replica.process.send_signal(signal.SIGCONT)
        await_version(replica, learner)
        assert ask(replica) == ask(learner)
        for connection in stalled:
            connection.close()


def test_a_replica_refuses_what_makes_no_sense():
    ports = ["--events", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    url = f"http://127.0.0.1:{free_port()}"
    for flags, words in [
        (["--follow", "127.0.0.1"], "must start with http"),
        (["--follow", url, "--bits", 10], "is for the learner"),
        (["--follow", url, "--replica"], "Kafka"),
    ]:
        assert words in run("serve", *ports, *flags, status=2).stderr


def test_a_value_is_less_certain_the_less_it_has_been_seen():
    def sd(**features):
        query = {"features": features, "uncertainty": True}
        return daemon.call("POST", "/v1/predict", query)["logit_sd"]

    with Daemon("--bits", 16, "--no-guard") as daemon:
        ads = ["old"] * 49 + ["young"]
        daemon.send([event(int(i % 7 == 0), site="a", ad=ads[i % 50]) for i in range(10_000)])
        sds = [sd(site="a", ad=ad) for ad in ("old", "young", "new")]
        assert 0 < sds[0] < sds[1] < sds[2] and sds[2] > 2 * sds[0]
        batch = {"shared": {"site": "a"}, "items": [{"ad": ad} for ad in ("old", "young", "new")]}
        assert "logit_sd" not in daemon.call("POST", "/v1/predict/batch", batch)
        asked = daemon.call("POST", "/v1/predict/batch", {**batch, "uncertainty": True})
        assert asked["logit_sd"] == pytest.approx(sds)
        query = json.dumps({"features": {"site": "a", "ad": "new"}, "uncertainty": True})
        assert daemon.call("POST", "/v1/explain", query)["logit_sd"] == sds[2]
    with Daemon("--bits", 10, "--optimizer", "ftrl") as daemon:
        assert "optimizer auto" in daemon.call("POST", "/v1/predict", query, 400)["detail"]
