"""Several models on one stream: what each learns, and how they are asked and trained."""

import json
import random
from statistics import fmean

import pytest
from auctions import ADS, CONFIG, FLAGS, JOIN_WINDOW, SITES, auctions, paired, truth
from harness import SANITIZED, Daemon, event, run, wait_for
from logs import results

GRID = [{"site": site, "ad": ad} for site in SITES for ad in ADS]
FATES = "learned", "sampled_out", "rejected", "pending", "click_lines", "held", "passed_over"


def grid_of(daemon, name="default"):
    return daemon.call("POST", f"/v1/models/{name}/predict/batch", {"items": GRID})["p"]


def stats_of(daemon, name):
    stats = daemon.call("GET", f"/v1/models/{name}/stats")
    assert stats["received"] == sum(stats[fate] for fate in FATES)
    return stats


def with_labels(labels, **more):
    return json.dumps({"labels": labels, "features": {"ad": 1}} | more)


@pytest.fixture(scope="module")
def stream():
    return auctions(10_000 if SANITIZED else 120_000, seed=1)


@pytest.fixture
def config(tmp_path):
    (tmp_path / "models.toml").write_text("bits = 12\n" + CONFIG)
    return tmp_path / "models.toml"


def test_three_models_are_right_and_equal_to_daemons_of_their_own(stream, config):
    with Daemon("--config", config) as daemon:
        daemon.send(stream)
        learned = {name: grid_of(daemon, name) for name in FLAGS}
        stats = {name: stats_of(daemon, name) for name in FLAGS}
    assert {own["received"] for own in stats.values()} == {len(stream)}
    assert {own["rejected"] for own in stats.values()} == {0}
    # Only the clicked impressions wait for the attribution window.
    assert stats["conversion"]["attribution"]["waiting"] < 0.2 * 20_000

    for name, flags in FLAGS.items():
        with Daemon("--bits", 12, "--join-window", JOIN_WINDOW, *flags) as alone:
            # To a daemon without a conversion model, such a line would be a click.
            alone.send(x for x in stream if name == "conversion" or "conversion" not in x)
            assert grid_of(alone) == learned[name]
        errors = [p / truth(**at)[name] - 1 for p, at in zip(learned[name], GRID, strict=True)]
        assert SANITIZED or fmean(map(abs, errors)) < 0.05, name


def test_train_learns_the_same_models_and_a_daemon_starts_from_them(stream, config, tmp_path):
    (tmp_path / "log.jsonl").write_text("\n".join(stream[:20_000]))
    config.write_text('data-dir = "for the daemon"\n' + config.read_text())
    out = tmp_path / "all.model"
    trained = results("train", tmp_path / "log.jsonl", "--config", config, "--out", out)
    with (
        Daemon("--config", config) as online,
        Daemon("--config", config, "--model", out) as loaded,
    ):
        online.send(stream[:20_000])
        for name in FLAGS:
            assert grid_of(loaded, name) == grid_of(online, name)
        assert trained["models"]["win"]["learned"] == stats_of(online, "win")["learned"]

        one = tmp_path / "conversion.model"
        one.write_bytes(online.request("GET", "/v1/models/conversion/model")[2])
        detail = online.call("PUT", "/v1/model", one.read_bytes(), status=400)["detail"]
        assert "--outcome conversion --given click" in detail
    judged = results("evaluate", tmp_path / "log.jsonl", "--model", one, "--join-window", "1m")
    assert judged["events"] == pytest.approx(0.18 * 10_000, rel=0.2)  # Only the clicked bids.


@pytest.mark.parametrize("form", ["csv", "events", "flattened"])
def test_a_log_has_a_label_for_each_outcome(form, tmp_path):
    rng, rows = random.Random(1), []
    for _ in range(20_000):
        click = int(rng.random() < 0.3)
        rows.append({"click": click, "conversion": int(click and rng.random() < 0.6)})
    rows.sort(key=lambda row: row["click"])  # So they are also shuffled.
    text = {
        "csv": ["ad,click,conversion"] + ["1,{click},{conversion}".format(**row) for row in rows],
        "events": [with_labels(row) for row in rows],
        "flattened": [json.dumps({"ad": 1, "labels": row}) for row in rows],
    }[form]
    (tmp_path / "log").write_text("\n".join(text))
    config, out = tmp_path / "models.toml", tmp_path / "all.model"
    config.write_text('bits = 10\n[models.buy]\noutcome = "conversion"\ngiven = "click"')
    flatten = ["--flatten"] * (form == "flattened")
    trained = results("train", tmp_path / "log", "--config", config, "--out", out, *flatten)
    assert [field["field"] for field in trained["fields"]] == ["ad"]
    with Daemon("--model", out) as daemon:
        both = daemon.call("POST", "/v1/predict?models=default,buy", {"features": {"ad": 1}})
    assert [one["p"] for one in both["models"].values()] == pytest.approx([0.3, 0.6], rel=0.07)


def test_each_model_reads_a_line_by_its_own_outcome():
    with Daemon("--bits", 10, "--join-window", "1h") as daemon:

        def errors(*lines):
            reply = daemon.call("POST", "/v1/events", "\n".join(lines))
            return [error["error"] for error in reply["errors"]]

        assert errors('{"conversion":"a"}') == [] and daemon.stats()["click_lines"] == 1
        assert "no model has the outcome win" in errors('{"outcome":"win","id":"a"}')[0]
        assert "no label for click" in errors(with_labels({"win": 1}))[0]
        daemon.call("PUT", "/v1/models/win", {"outcome": "win"})
        daemon.call("PUT", "/v1/models/buy", {"outcome": "conversion", "given": "click"})
        assert errors('{"conversion":"b"}') == [] and daemon.stats()["click_lines"] == 1
        assert "needs its impression's id" in errors('{"outcome":"win"}')[0]
        assert "label for win must be" in errors(with_labels({"win": "maybe"}))[0]

        assert errors(with_labels({"win": 1}), with_labels({"win": 0, "other": [2]}, label=0)) == []
        assert errors(event(1, ad=1)) == []  # It has no id for a conversion to name.
        learned = {name: stats_of(daemon, name)["learned"] for name in ("default", "win", "buy")}
        assert learned == {"default": 2, "win": 2, "buy": 0}
        assert stats_of(daemon, "buy")["rejected_by_cause"]["label"] == 1
        assert "the model buy rejects lines" in daemon.stats()["recent_warnings"][0]["message"]


def test_thinning_by_the_click_leaves_another_outcome_right():
    rng, lines = random.Random(2), []
    for _ in range(100_000):
        viewed = rng.random() < 0.4
        click = viewed and rng.random() < 0.2
        if click or rng.random() < 1 / 5:
            lines.append(with_labels({"view": viewed}, label=int(click), upstream_r=5))
    with Daemon("--bits", 10) as daemon:
        daemon.call("PUT", "/v1/models/view", {"outcome": "view"})
        daemon.call("PUT", "/v1/models/seen", {"given": "view"})
        daemon.send(lines)
        reply = daemon.call("POST", "/v1/predict?models=default,view,seen", event(ad=1))["models"]
        assert [one["p"] for one in reply.values()] == pytest.approx([0.08, 0.4, 0.2], rel=0.06)


def test_one_query_asks_several_models_and_each_has_its_figures():
    with Daemon("--bits", 12) as daemon:
        daemon.call("PUT", "/v1/models/crossed", {"cross": ["site:ad"], "r": 3})
        daemon.send(paired(5000, 1))
        for route, body in [
            ("predict", {"features": GRID[0], "uncertainty": True}),
            ("predict/batch", {"items": GRID}),
            ("explain", {"features": GRID[0]}),
        ]:
            both = daemon.call("POST", f"/v1/{route}?models=crossed%2Cdefault", body)["models"]
            assert both == {n: daemon.call("POST", f"/v1/models/{n}/{route}", body) for n in both}
            assert both["crossed"] != both["default"] == daemon.call("POST", f"/v1/{route}", body)
        body = {"features": GRID[0]}
        assert "no model x" in daemon.call("POST", "/v1/predict?models=x", body, 404)["detail"]
        daemon.call("POST", "/v1/models/crossed/predict?models=default", body, 400)

        assert daemon.call("PUT", "/v1/models/crossed/sampling", {"r": 4})["r"] == 4
        daemon.call("PUT", "/v1/models/idle", {"outcome": "win"})
        metrics = daemon.metrics()
        assert metrics["clickodds_sampling_r"] == 1
        assert metrics['clickodds_sampling_r{model="crossed"}'] == 4
        assert metrics['clickodds_predictions_total{model="crossed"}'] == 2 * (2 + len(GRID))
        assert metrics['clickodds_health{model="idle",kind="not_ready"}'] == 1
        (reason,) = daemon.stats()["health"]["reasons"]
        assert (reason["model"], reason["kind"]) == ("idle", "not_ready")
        assert daemon.request("GET", "/readyz")[0] == 200
        wait_for(lambda: daemon.call("GET", "/v1/models/crossed/history")["samples"][-1]["r"] == 4)


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ('[models.a]\nfrom = "b"\n[models.b]\nfrom = "a"', "loop"),
        ('[models.a]\noutcome = "x"\ngiven = "y"\n[models.b]\noutcome = "y"\ngiven = "x"', "loop"),
        ("[models.a]\nhttp = 1", "not a flag of a model"),
        ("[models.default]\nr = 2", "top level"),
        ("[models]\nr = 2", "[models.NAME]"),
    ],
)
def test_a_wrong_table_stops_the_start(tables, words, tmp_path):
    (tmp_path / "models.toml").write_text(tables)
    flags = ["--events", "127.0.0.1:0", "--http", "127.0.0.1:0", "--bits", 10]
    assert words in run("serve", *flags, "--config", tmp_path / "models.toml", status=2).stderr
