"""Features that are right alone stay right when they meet."""

import json
import random

import pytest
from harness import Daemon, run
from logs import as_csv, as_json_lines, results

START = 1_767_225_600
WINDOW = 20_000
CHANCES = {None: 0.02, 1: 0.2, 20: 0.08}


def impressions(first, count):
    """The field v is missing from a third of them, and those are seldom clicked."""
    rng = random.Random(first)
    for i in range(first, first + count):
        v = rng.choice(list(CHANCES))
        yield json.dumps({"id": i, "ts": START + i, "features": {"site": "a", "v": v}})
        if rng.random() < CHANCES[v]:
            yield json.dumps({"click": i, "ts": START + i})


@pytest.mark.parametrize("how", ["a file", "a file with a cross", "a change first", "a rollback"])
def test_waiting_impressions_do_not_spoil_a_field_that_they_were_read_without(how, tmp_path):
    log, model = tmp_path / "log", tmp_path / "model"
    flags = "--bits", 12, "--join-window", WINDOW, "--data-dir", tmp_path / "state"
    with Daemon(*flags, *["--ignore", "v"] * (how != "a rollback")) as daemon:
        daemon.send(impressions(0, 2 * WINDOW))
        if how == "a rollback":
            undo = daemon.call("PUT", "/v1/features", {"ignore": ["v"]})["undo"]
            daemon.call("POST", "/v1/rollback", {"checkpoint": undo})
        else:
            log.write_text("\n".join(impressions(1, 2 * WINDOW)))
            cross = ["--cross", "site:v"] * (how == "a file with a cross")
            run("train", log, "--bits", 12, "--join-window", "1m", "--out", model, *cross)
            if how == "a change first":
                daemon.call("PUT", "/v1/features", {"ignore": []})
            daemon.call("PUT", "/v1/model", model.read_bytes())
        daemon.send(impressions(2 * WINDOW, WINDOW))
        served = daemon.predict_all([{"site": "a", "v": v} for v in CHANCES])
    assert served == pytest.approx(list(CHANCES.values()), rel=0.25)


def test_a_new_field_that_some_impressions_lack_does_not_move_the_level():
    with Daemon("--bits", 12, "--join-window", WINDOW) as daemon:
        before = map(json.loads, impressions(0, 3 * WINDOW // 2))
        daemon.send(json.dumps(x | {"features": {"site": "a"}} if "id" in x else x) for x in before)
        daemon.send(impressions(3 * WINDOW // 2, 2 * WINDOW))
        served = daemon.predict_all([{"site": "a", "v": v} for v in CHANCES])
    assert sum(served) == pytest.approx(sum(CHANCES.values()), rel=0.08)


def test_late_converters_are_not_thinned_by_upstream_r():
    rng, lines = random.Random(1), []
    for i in range(150_000):
        ts, converts = START + i / 10, rng.random() < 0.2
        if converts or rng.random() < 1 / 20:
            lines.append({"id": i, "ts": ts, "upstream_r": 20, "features": {"site": "a"}})
        if converts:
            lines.append({"conversion": i, "ts": ts + rng.choice([1, 5, 30, 100, 150])})
    with Daemon("--bits", 12, "--join-window", 10, "--attribution-window", 200) as daemon:
        daemon.send(map(json.dumps, sorted(lines, key=lambda line: line["ts"])))
        assert daemon.predict(site="a") == pytest.approx(0.2, rel=0.1)


def test_a_model_of_wins_rejects_an_impression_that_was_thinned_by_its_click():
    with Daemon("--bits", 12, "--join-window", 10) as daemon:
        daemon.call("PUT", "/v1/models/win", {"outcome": "win"})
        daemon.call("PUT", "/v1/models/buy", {"outcome": "conversion", "given": "click"})
        daemon.send([json.dumps({"id": 1, "upstream_r": 5, "features": {"site": "a"}})])
        names = "default", "win", "buy"
        pending = [daemon.call("GET", f"/v1/models/{name}/stats")["pending"] for name in names]
        assert pending == [1, 0, 1]
        assert "its weight for win is unknown" in daemon.stats()["recent_warnings"][0]["message"]


def in_slots(count):
    """A tenth are clicked. The third that has no slot is clicked least."""
    rng = random.Random(1)
    for _ in range(count):
        position = rng.randrange(3)
        label = int(rng.random() < (0.2, 0.07, 0.03)[position])
        slot = {"slot": {"position": position}} if position < 2 else {}
        yield {"label": label, "features": {"site": "a"} | slot}


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_training_only_name_covers_the_fields_within_it(from_the_start):
    with Daemon("--bits", 12, "--flatten", *["--training-only", "slot"] * from_the_start) as daemon:
        daemon.send(map(json.dumps, in_slots(40_000)))
        daemon.call("PUT", "/v1/features", {"training_only": ["slot"]})
        served = daemon.predict_all([{"site": "a"}, {"site": "a", "slot": {"position": 0}}])
        assert daemon.stats()["recent_warnings"] == []
    assert served == pytest.approx([0.1, 0.1], rel=0.1)


def test_a_training_only_name_covers_a_field_whose_name_comes_late():
    many_names = (
        json.dumps(
            {
                "label": int(i % 10 == 0),
                "features": {"site": "a"} | {f"id{k}": i for k in range(10)},
            }
        )
        for i in range(30_000)
    )
    with Daemon("--bits", 18, "--flatten", "--training-only", "slot") as daemon:
        daemon.send(many_names)
        daemon.send([json.dumps({"label": 0, "features": {"site": "a", "slot": {"position": 0}}})])
        daemon.send(map(json.dumps, in_slots(40_000)))
        assert daemon.predict(site="a") == pytest.approx(0.1, rel=0.15)


def test_a_change_must_spell_a_field_as_the_model_does():
    with Daemon("--bits", 12, "--flatten") as daemon:
        daemon.send(map(json.dumps, in_slots(2000)))
        refusal = daemon.call("PUT", "/v1/features", {"ignore": ["Slot.Position"]}, status=400)
    assert "as slot.position" in refusal["detail"]


@pytest.fixture
def thinned(tmp_path):
    """Only its non-clicks say that 1 in 4 of them was kept. The ad is noise."""
    rng, rows = random.Random(1), []
    for _ in range(100_000):
        site = rng.randrange(2)
        row = {"label": int(rng.random() < (0.02, 0.1)[site]), "site": site, "ad": rng.randrange(5)}
        if row["label"] or rng.random() < 1 / 4:
            rows.append(row | {"upstream_r": "" if row["label"] else 4})
    (tmp_path / "thinned.csv").write_text(as_csv(rows))
    return tmp_path / "thinned.csv"


def test_a_click_borrows_upstream_r_in_a_shuffled_log(thinned, tmp_path):
    run("train", thinned, "--bits", 12, "--shuffle", "--out", tmp_path / "model")
    with Daemon("--model", tmp_path / "model") as daemon:
        served = daemon.predict_all([{"site": site, "ad": 1} for site in (0, 1)])
    assert served == pytest.approx([0.02, 0.1], rel=0.12)


def test_a_sweep_leaves_out_a_training_only_field_of_a_thinned_log(thinned):
    flags = "--bits", 12, "--training-only", "ad", "--leave-out", "ad"
    (trial,) = results("sweep", thinned, *flags)["features"]
    assert trial["difference"] == pytest.approx(0, abs=0.002)


def test_sample_refuses_rows_that_would_understate_their_thinning(thinned):
    assert "has its own upstream_r" in run("sample", thinned, "-r", 5, status=1).stderr


def test_sample_refuses_files_of_two_formats(tmp_path):
    (tmp_path / "events").write_text(as_json_lines([{"label": 1, "features": {"ad": 1}}]))
    (tmp_path / "flat").write_text(as_json_lines([{"label": 1, "ad": 1}]))
    done = run("sample", tmp_path / "events", tmp_path / "flat", "-r", 2, status=1)
    assert "does not have the first file's format" in done.stderr


def test_rescale_takes_no_missing_value_for_a_header():
    assert "NA is not a number" in run("rescale", "-r", 5, stdin="NA\n0.5\n", status=1).stderr
