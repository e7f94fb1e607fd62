"""Adding, comparing, promoting and deleting models, across crashes and on followers."""

import threading

import pytest
from auctions import CONFIG, FLAGS, auctions, paired
from bidder import Bidder
from harness import Daemon, run, wait_for
from test_models import GRID, grid_of, stats_of

CHALLENGER = {"from": "default", "cross": ["site:ad"]}


def comparison(daemon, name):
    return stats_of(daemon, name)["comparison"]


def everything(daemon):
    """What a crash must not change."""
    models = daemon.call("GET", "/v1/models")["models"]
    kept = "received", "learned", "pending", "model_version", "comparison"
    return {
        name: (settings, grid_of(daemon, name), [stats_of(daemon, name).get(key) for key in kept])
        for name, settings in models.items()
    }


def test_a_better_challenger_is_called_so_and_can_be_promoted():
    with Daemon("--bits", 12, "-r", 2) as daemon:
        daemon.send(paired(10_000, 1))
        daemon.call("PUT", "/v1/models/crossed", CHALLENGER)
        daemon.call("PUT", "/v1/models/same", {"from": "default"})
        daemon.call("PUT", "/v1/models/thinned", {"from": "default", "r": 8})
        assert grid_of(daemon, "same") == grid_of(daemon)
        assert grid_of(daemon, "crossed") == pytest.approx(grid_of(daemon), rel=1e-4)
        assert comparison(daemon, "crossed")["verdict"] == "undecided"

        daemon.send(paired(30_000, 2))
        better = comparison(daemon, "crossed")
        assert better["verdict"] == "better"
        served = [stats_of(daemon, n)["as_served"]["recent"] for n in ("crossed", "default")]
        gain = served[0]["normalized_entropy"] - served[1]["normalized_entropy"]
        assert better["low"] < gain < better["high"]
        assert comparison(daemon, "same")["normalized_entropy_difference"] == 0
        assert {comparison(daemon, n)["verdict"] for n in ("same", "thinned")} == {"undecided"}

        before, version = everything(daemon), daemon.stats()["model_version"]
        assert daemon.call("POST", "/v1/models/crossed/promote")["model_version"] > version
        assert grid_of(daemon) == before["crossed"][1]
        assert grid_of(daemon, "crossed") == before["default"][1]
        assert comparison(daemon, "crossed")["verdict"] == "worse"
        assert comparison(daemon, "same")["low"] is None  # It faces another model now.
        daemon.send(paired(2000, 3))
        daemon.call("POST", "/v1/models/crossed/promote")
        assert daemon.call("GET", "/v1/features")["cross"] == []
        assert comparison(daemon, "crossed")["verdict"] == "better"


def test_joined_impressions_are_compared_too():
    with Daemon("--bits", 12, "--join-window", 60, "--outcome", "win") as daemon:
        daemon.call("PUT", "/v1/models/blind", {"from": "default", "ignore": ["site"]})
        daemon.send(line for line in auctions(10_000, 1) if "win" in line or "features" in line)
        assert comparison(daemon, "blind")["verdict"] == "worse"
        daemon.call("POST", "/v1/models/blind/promote")
        assert stats_of(daemon, "default")["pending"] == stats_of(daemon, "blind")["pending"] > 0


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("PUT", "a.b", {}, 400, "letters, digits"),
        ("PUT", "a", {"given": "view"}, 400, "unknown outcome view"),
        ("PUT", "a", {"given": "click"}, 400, "loop"),
        ("PUT", "a", {"given": "conversion"}, 400, "loop"),
        ("PUT", "a", {"from": "b"}, 400, "no such model"),
        ("PUT", "a", {"from": "default", "outcome": "win"}, 400, "--outcome"),
        ("PUT", "a", {"from": "default", "join_window": "1m"}, 400, "windows of default"),
        ("PUT", "a", {"from": "default", "label_delay": 0}, 400, "label delay"),
        ("PUT", "buy2", {"label_delay": 0}, 400, "label delay"),
        ("PUT", "a", {"bits": 30, "interactions": True}, 400, "MiB"),
        ("PUT", "a", {"flatten": True}, 400, "--flatten"),
        ("PUT", "a", {"colour": "red"}, 400, "colour"),
        ("PUT", "a", {"r": 0.5}, 400, "r "),
        ("PUT", "a", {"model": "a.model"}, 400, "reads no file"),
        ("PUT", "buy", {"outcome": "win"}, 400, "--outcome"),
        ("DELETE", "default", None, 400, "cannot be deleted"),
        ("DELETE", "buy", None, 400, "buy2"),
        ("DELETE", "a", None, 404, "no model a"),
        ("POST", "buy/promote", None, 400, "not made from another"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(three, method, path, body, status, words):
    before = everything(three)
    assert words in three.call(method, f"/v1/models/{path}", body, status)["detail"]
    assert everything(three) == before


@pytest.fixture(scope="module")
def three():
    with Daemon("--bits", 10) as daemon:
        daemon.call("PUT", "/v1/models/buy", {"outcome": "conversion", "given": "click"})
        daemon.call("PUT", "/v1/models/buy2", {"from": "buy"})
        yield daemon


def test_settings_come_back_as_they_can_be_put_and_the_number_of_models_is_limited():
    with Daemon("--bits", 10, "--bucket", "price", "--join-window", "1m") as daemon:
        settings = {"r": "auto", "label_delay": "90s", "attribution_window": "1d", "bucket": []}
        first = daemon.call("PUT", "/v1/models/m1", settings)
        assert (first["attribution_window"], first["bucket"]) == (86_400, [])
        assert daemon.call("PUT", "/v1/models/m1", first) == first
        assert daemon.call("PUT", "/v1/models/m2", first) == first
        assert daemon.call("PUT", "/v1/models/m2", {"r": 5, "cross": "a:b"})["cross"] == ["a:b"]
        for number in range(3, 16):
            assert daemon.call("PUT", f"/v1/models/m{number}")["bucket"] == ["price"]
        assert "limit is 16" in daemon.call("PUT", "/v1/models/m16", status=400)["detail"]


CHANGES = [
    ("PUT", "/v1/models/b", CHALLENGER),
    ("POST", "/v1/models/b/promote", None),
    ("PUT", "/v1/models/win", {"cross": ["site:ad"]}),
    ("DELETE", "/v1/models/b", None),
]


def test_a_crash_at_each_change_loses_nothing(tmp_path):
    config, stream = tmp_path / "models.toml", auctions(12_000, 2)
    config.write_text('bits = 12\nready-after = 1\ncross = ""\n' + CONFIG)
    flags = "--config", config, "--data-dir"
    part = len(stream) // len(CHANGES)
    with Daemon(*flags, "none") as undisturbed:
        for number, change in enumerate(CHANGES):
            lines = stream[number * part : (number + 1) * part]
            undisturbed.send(lines)
            before = everything(undisturbed)
            undisturbed.call(*change)
            after = everything(undisturbed)

            with Daemon(*flags, tmp_path / "data") as daemon:
                daemon.send(lines)
                kill_during(daemon, change, tmp_path / "data")
            with Daemon(*flags, tmp_path / "data") as daemon:
                if everything(daemon) == before:
                    daemon.call(*change)
                daemon.kill()
            with Daemon(*flags, tmp_path / "data") as daemon:
                assert everything(daemon) == after
    assert set(after) == set(FLAGS)


def kill_during(daemon, change, directory):
    """Kills it once it has begun to write the checkpoint, or else once it has answered."""

    def order():
        try:
            daemon.call(*change)
        except ConnectionError:
            return

    asking = threading.Thread(target=order)
    asking.start()
    while asking.is_alive() and not (directory / "checkpoint.unfinished").exists():
        pass
    daemon.kill()
    asking.join()


def test_a_change_that_cannot_be_saved_is_not_made(tmp_path):
    with Daemon("--bits", 12, "--data-dir", tmp_path) as daemon:
        daemon.call(*CHANGES[0])
        daemon.send(paired(5000, 1))
        before = everything(daemon)
        (tmp_path / "checkpoint.unfinished" / "in the way").mkdir(parents=True)
        for change in ("PUT", "/v1/models/c", {}), CHANGES[1], CHANGES[3]:
            daemon.call(*change, status=503)
            assert everything(daemon) == before
        (tmp_path / "checkpoint.unfinished").rename(tmp_path / "aside")
        daemon.send(paired(5000, 2))
        before = everything(daemon)
        daemon.kill()
    with Daemon("--data-dir", tmp_path) as daemon:
        assert everything(daemon) == before


def test_queries_and_followers_go_on_through_each_change():
    shared, items = {"site": 1}, [{"ad": ad} for ad in range(3)]
    query = {"shared": shared, "items": items}
    with Daemon("--bits", 12) as learner, Daemon("--follow", f"http://{learner.http}") as replica:

        def await_replica(*names):
            path = f"/v1/predict/batch?models={','.join(names)}"
            wanted = learner.request("POST", path, query)
            wait_for(lambda: replica.request("POST", path, query)[::2] == wanted[::2])
            return wanted[0]

        statuses, going = set(), True

        def keep_asking():
            while going:
                for daemon, name in (learner, "default"), (learner, "b"), (replica, "b"):
                    path = f"/v1/models/{name}/predict"
                    statuses.add((name, daemon.request("POST", path, {"features": GRID[0]})[0]))

        learner.send(paired(5000, 1))
        assert await_replica("default") == 200
        asking = threading.Thread(target=keep_asking)
        asking.start()
        try:
            wait_for(lambda: ("b", 404) in statuses)
            learner.call(*CHANGES[0])
            wait_for(lambda: ("b", 200) in statuses)
            url = f"http://{learner.http}/v1/models/b"
            with Daemon("--follow", url) as one, Bidder(url, shared, items) as library:
                learner.send(paired(5000, 2))
                assert await_replica("default", "b") == 200
                learner.call(*CHANGES[1])
                assert await_replica("default", "b") == 200
                wanted = learner.call("POST", "/v1/models/b/predict/batch", query)
                wait_for(lambda: one.request("GET", "/readyz")[0] == 200)
                wait_for(lambda: one.call("POST", "/v1/predict/batch", query) == wanted)
                wait_for(lambda: library.report()["p"] == wanted["p"])
                assert list(one.call("GET", "/v1/models")["models"]) == ["default"]
            assert replica.stats()["models"]["b"]["model_version"] == wanted["model_version"]
            learner.call(*CHANGES[3])
            assert await_replica("b") == 404
        finally:
            going = False
            asking.join()
    assert statuses == {("default", 200), ("b", 200), ("b", 404)}


def test_each_model_has_a_history_of_its_own_which_goes_with_it(tmp_path):
    def changes(daemon, name):
        marks = daemon.call("GET", f"/v1/models/{name}/history")["marks"]
        return [mark["message"] for mark in marks if mark["kind"] == "change"]

    with Daemon("--bits", 12, "--data-dir", tmp_path) as daemon:
        for name in "new", "b":
            daemon.call("PUT", f"/v1/models/{name}")
            daemon.call("PUT", f"/v1/models/{name}", {"r": 2})
        wait_for(lambda: (tmp_path / "history.new").exists() and (tmp_path / "history.b").exists())
        daemon.call("PUT", "/v1/features", {"cross": ["site:ad"]})
        wait_for(lambda: "features were changed" in (tmp_path / "history").read_text())
        daemon.call("DELETE", "/v1/models/b")
        daemon.kill()
    with Daemon("--data-dir", tmp_path) as daemon:
        daemon.call("PUT", "/v1/models/b")
        assert changes(daemon, "new") == ["The settings were changed."]
        assert changes(daemon, "b") == []


def test_a_model_that_is_added_again_is_counted_from_nothing(tmp_path):
    (tmp_path / "models.toml").write_text("[models.b]")
    flags = "--config", tmp_path / "models.toml"
    run(
        "train", "-", *flags, "--bits", 12, "--out", tmp_path / "m", stdin="\n".join(paired(500, 1))
    )
    with Daemon("--model", tmp_path / "m") as daemon:
        assert stats_of(daemon, "b")["received"] == 500
        daemon.call("DELETE", "/v1/models/b")
        daemon.call("PUT", "/v1/models/b")
        daemon.send(paired(100, 2))
        assert daemon.metrics()['clickodds_received_total{model="b"}'] == 100


def test_a_promotion_does_not_repeat_the_warnings_of_the_challenger():
    def warnings_after_a_look(daemon):
        looks = len(daemon.call("GET", "/v1/history")["samples"])
        wait_for(lambda: len(daemon.call("GET", "/v1/history")["samples"]) > looks + 1)
        return daemon.stats()["warnings"]["outlier"]

    with Daemon("--bits", 12, "--ready-after", 1) as daemon:
        daemon.call("PUT", "/v1/models/b", {"from": "default", "numeric": ["price"]})
        assert warnings_after_a_look(daemon) == 0
        daemon.send([f"{int(i % 9 == 0)} |price {1 + i % 4}" for i in range(3000)])
        daemon.send(["0 |price 100000"])
        wait_for(lambda: daemon.stats()["warnings"]["outlier"] == 1)
        daemon.call("POST", "/v1/models/b/promote")
        assert warnings_after_a_look(daemon) == 1
