"""Nested JSON gives the same fields on every route."""

import json

import pytest
from harness import Daemon, run
from logs import (
    SMALL,
    as_csv,
    as_flattened,
    as_json_lines,
    as_nested,
    make_rows,
    predictions,
    save,
    weights_of,
)

ROWS = make_rows(400)
NESTED = [as_nested(row) for row in ROWS]
FLAGS = (*SMALL, "--flatten", "--bucket", "imp.floor", "--cross", "site.domain:imp.ad.id")


def without_label(request):
    return {key: value for key, value in request.items() if key != "label"}


def trained(folder, content, *flags):
    run("train", save(folder / "log", content), "--out", folder / "model", *flags)
    return folder / "model"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    flat = as_csv([as_flattened(row) for row in ROWS])
    return trained(tmp_path_factory.mktemp("flat"), flat, *FLAGS)


SHAPES = {
    "bare": lambda: as_json_lines(NESTED),
    "under features": lambda: as_json_lines(
        {"label": r["label"], "features": without_label(r)} for r in NESTED
    ),
    "in cells": lambda: as_csv([{key: json.dumps(r[key]) for key in r} for r in NESTED]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_nested_log_gives_the_model_of_its_flat_twin(shape, model, tmp_path):
    assert trained(tmp_path, SHAPES[shape](), *FLAGS).read_bytes() == model.read_bytes()


@pytest.mark.parametrize("route", ["port", "http", "send"])
def test_the_daemon_learns_the_same_fields(route, model, tmp_path):
    lines = as_json_lines(NESTED)
    with Daemon(*FLAGS) as daemon:
        if route == "port":
            daemon.send(lines.encode())
        elif route == "http":
            daemon.call("POST", "/v1/events", lines)
        else:
            run("send", "-", "--flatten", "--to", daemon.events, stdin=lines)
        learned = save(tmp_path / "model", daemon.model())
    assert weights_of(learned) == weights_of(model)


def test_a_saved_model_flattens_every_query(model):
    request = without_label(NESTED[0])
    (p,) = predictions("-", "--model", model, stdin=json.dumps(request))
    with Daemon("--model", model) as daemon:
        batch = {"shared": {"site": request["site"]}, "items": [{"imp": request["imp"]}]}
        answers = [
            daemon.call("POST", "/v1/predict", request)["p"],
            daemon.call("POST", "/v1/explain", {"features": request})["p"],
            daemon.call("POST", "/v1/predict/batch", batch)["p"][0],
            daemon.predict(**without_label(as_flattened(ROWS[0]))),
        ]
        assert answers == pytest.approx([p] * 4, rel=1e-5)
        assert daemon.predict() != pytest.approx(p, rel=1e-3)


def test_queries_and_events_follow_a_rollback(model, tmp_path):
    query = {"features": without_label(NESTED[0])}
    with Daemon(*SMALL, "--data-dir", tmp_path) as daemon:
        plain = daemon.call("POST", "/v1/checkpoint")["checkpoint"]
    with Daemon("--model", model, "--data-dir", tmp_path) as daemon:
        p = daemon.call("POST", "/v1/predict", query)["p"]
        undo = daemon.call("POST", "/v1/rollback", {"checkpoint": plain})["undo"]
        assert "--flatten" in daemon.call("POST", "/v1/predict", query, 400)["detail"]
        assert daemon.call("POST", "/v1/events", json.dumps(NESTED[0]))["accepted"] == 0
        daemon.call("POST", "/v1/rollback", {"checkpoint": undo})
        assert daemon.call("POST", "/v1/predict", query)["p"] == p
        assert daemon.call("POST", "/v1/events", json.dumps(NESTED[0]))["accepted"] == 1


def test_ignoring_an_object_drops_all_that_is_in_it(tmp_path):
    flags = (*SMALL, "--flatten", "--ignore", "imp")
    offline = weights_of(trained(tmp_path, as_json_lines(NESTED), *flags))
    assert {field for field, _ in offline} == {"site.domain"}
    with Daemon(*flags) as daemon:
        daemon.send(as_json_lines(NESTED).encode())
        assert weights_of(save(tmp_path / "served", daemon.model())) == offline


def test_a_fit_of_nested_logs_takes_nested_queries(tmp_path):
    log = save(tmp_path / "log", as_json_lines(NESTED))
    run("aggregate", log, "--flatten", "--folds", 1, "--out", tmp_path / "tables")
    run("fit", tmp_path / "tables", "--flatten", "--iterations", 20, "--out", tmp_path / "m")
    flat = as_csv([as_flattened(row) for row in ROWS])
    p = predictions(log, "--model", tmp_path / "m")
    assert p == predictions("-", "--model", tmp_path / "m", stdin=flat)
    assert len(set(p)) > 50


def test_a_model_cannot_begin_to_flatten(tmp_path):
    plain = trained(tmp_path, as_csv(ROWS), *SMALL)
    again = ("train", tmp_path / "log", "--model", plain, "--out", plain)
    assert "cannot go on with --flatten" in run(*again, "--flatten", status=2).stderr


def test_amounts_are_not_sent_where_they_would_become_fields():
    with Daemon(*SMALL, "--flatten") as daemon:
        done = run("send", "-", "--flatten", "--to", daemon.events, stdin="1 3:0.5\n", status=1)
        assert "only as Vowpal Wabbit text" in done.stderr
        assert daemon.stats()["received"] == 0


def test_a_p_is_for_one_impression(model):
    site = NESTED[0]["site"]
    slots = [{"ad": {"id": 1}, "floor": 12.5}, {"ad": {"id": 7}}, {"floor": 0.25}]
    with Daemon("--model", model) as daemon:
        alone = [daemon.predict(site=site, imp=[slot]) for slot in slots]
        batch = {"shared": {"site": site, "imp": slots}, "items": [{"imp": s} for s in slots]}
        assert daemon.call("POST", "/v1/predict/batch", batch)["p"] == pytest.approx(alone)
        batch["items"].append({})
        assert "3 impressions" in daemon.call("POST", "/v1/predict/batch", batch, 400)["detail"]
        batch["shared"]["imp"] = slots[:1]
        p = daemon.call("POST", "/v1/predict/batch", batch)["p"]
        assert p == pytest.approx([*alone, alone[0]])
        assert "3 impressions" in daemon.call("POST", "/v1/predict", {"imp": slots}, 400)["detail"]
    for row in {"imp": slots}, {"features": {"imp": slots}}:
        done = run("predict", "-", "--model", model, stdin=json.dumps(row), status=1)
        assert "3 impressions" in done.stderr
