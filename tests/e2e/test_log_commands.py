"""train, evaluate, coefficients, sweep, sample and rescale."""

import csv
import io
import json
import math
import re

import pytest
from harness import run
from logs import SMALL, as_csv, as_events, make_rows, predictions, results, save
from pytest import approx

ROWS = make_rows(6000)
FLAGS = (*SMALL, "--numeric", "price", "--cross", "site:ad")


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return save(tmp_path_factory.mktemp("logs") / "log.csv", as_csv(ROWS))


@pytest.fixture(scope="module")
def model(log):
    run("train", log, *FLAGS, "-r", 3, "--out", log.with_name("model"))
    return log.with_name("model")


def exported(model, *flags):
    done = run("coefficients", "--model", model, *flags)
    rows = csv.DictReader(io.StringIO(done.stdout))
    return {(row["field"], row["value"]): float(row["weight"]) for row in rows}, done.stderr


@pytest.mark.parametrize(
    "command",
    ["train", "predict", "evaluate", "coefficients", "sweep", "sample", "rescale", "send"],
)
def test_help_has_an_example_whose_flags_exist(command):
    usage, example = run(command, "--help").stdout.split("Example:")
    assert f"clickodds {command} " in example
    assert all(flag in usage for flag in re.findall(r" (--?[a-z-]+)", example))


def test_training_goes_on_from_a_model_as_if_unbroken(model, tmp_path):
    half = tmp_path / "half"
    run("train", "-", *FLAGS, "-r", 3, "--out", half, stdin=as_csv(ROWS[:2500]))
    run("train", "-", "--model", half, "-r", 3, "--out", half, stdin=as_csv(ROWS[2500:]))
    assert exported(half) == exported(model)


def test_impressions_wait_in_the_model_unless_their_windows_are_closed(tmp_path):
    lines = [{"id": i, "ts": 10 * i, "features": {"ad": i}} for i in range(1, 11)]
    text = "".join(json.dumps(line) + "\n" for line in [*lines, {"click": 10, "ts": 101}])
    train = ("train", "-", "--join-window", "35s", "--out", tmp_path / "m", *SMALL)
    assert "4 impressions wait" in run(*train, stdin=text).stderr
    stats = results(*train, "--close-windows", stdin=text)
    assert (stats["learned"], stats["positives"], stats["pending"]) == (10, 1, 0)


def test_train_warns_of_a_stalled_feed_and_of_continuous_fields(tmp_path):
    rows = ROWS + [{**row, "label": 0, "price": i / 7} for i, row in enumerate(ROWS)]
    errors = run("train", "-", "--out", tmp_path / "m", *SMALL, stdin=as_csv(rows)).stderr
    assert "--no-guard" in errors
    assert "price looks continuous" in errors


def test_scoring_by_hand_from_the_export_gives_p(log, model):
    weights, _ = exported(model)
    for row, p in zip(ROWS, predictions(log, "--model", model), strict=True):
        z = weights["(bias)", ""] + weights["price", ""] * row["price"]
        z += weights["site", row["site"]] + weights["ad", str(row["ad"])]
        z += weights["ad:site", f"{row['ad']}:{row['site']}"]
        assert p == approx(1 / (1 + math.exp(-z)), rel=1e-5)


def test_coefficients_are_chosen_by_strength_and_field(model):
    every = list(exported(model)[0].items())
    sizes = [abs(weight) for _, weight in every[1:]]
    assert sizes == sorted(sizes, reverse=True)
    assert list(exported(model, "--top", 3)[0].items()) == every[:4]
    crosses = [item for item in every if item[0][0] == "ad:site"]
    assert list(exported(model, "--field", "site:ad", "--top", 5)[0].items())[1:] == crosses[:5]


def test_the_export_counts_collisions_and_dropped_names(tmp_path):
    path = tmp_path / "m"
    run("train", "-", "--out", path, "--bits", 4, stdin="".join(f"1 |u {i}\n" for i in range(200)))
    assert "200 of the 200 named features collide" in exported(path)[1]

    users = "".join(f"{i % 2} |u {i}\n" for i in range(70_000))
    used = results("train", "-", "--out", path, stdin=users)["table"]["used"]
    listing = results("coefficients", "--model", path, "--top", 0)
    assert listing["named"] == 65_536
    assert 4000 < listing["unnamed_slots"] <= 70_000 - 65_536
    assert used - listing["unnamed_slots"] == approx(65_536 - listing["colliding"] / 2, abs=20)
    assert f"{listing['unnamed_slots']} weights are not listed" in exported(path, "--top", 0)[1]


def test_names_are_text_in_a_spreadsheet_and_in_the_page(tmp_path):
    log = save(tmp_path / "log", as_events([{"label": 1, "=a": "@b", "c": "<script>"}]))
    run("train", log, "--out", tmp_path / "m", *SMALL)
    assert ("'=a", "'@b") in exported(tmp_path / "m")[0]
    run("evaluate", log, "--model", tmp_path / "m", "--by", "c", "--html", tmp_path / "page")
    page = (tmp_path / "page").read_text()
    assert "&#60;script&#62;" in page
    assert "<svg" in page
    assert not re.search("<script|src=|href=|url\\(", page)


def test_evaluate_agrees_with_the_definitions(model, tmp_path):
    rows = [{**row, "weight": 1 + i % 3} for i, row in enumerate(make_rows(600, seed=2))]
    log = save(tmp_path / "log.csv", as_csv(rows))
    scored = [
        (p, row["label"], row["weight"] * (1 if row["label"] else 4), row["site"])
        for p, row in zip(predictions(log, "--model", model), rows, strict=True)
    ]
    total = sum(w for _, _, w, _ in scored)
    rate = sum(w * y for _, y, w, _ in scored) / total
    loss = -sum(w * math.log(p if y else 1 - p) for p, y, w, _ in scored) / total
    entropy = -rate * math.log(rate) - (1 - rate) * math.log(1 - rate)
    pairs = [(a, b) for a in scored if a[1] for b in scored if not b[1]]
    ordered = sum(a[2] * b[2] * ((a[0] > b[0]) + (a[0] == b[0]) / 2) for a, b in pairs)

    def calibration(events):
        return sum(w * p for p, _, w, _ in events) / sum(w * y for _, y, w, _ in events)

    report = results("evaluate", log, "--model", model, "--upstream-r", 4, "--by", "site")
    assert report["log_loss"] == approx(loss)
    assert report["normalized_entropy"] == approx(loss / entropy)
    assert report["nllh"] == approx(1 - loss / entropy, abs=1e-6)
    assert report["auc"] == approx(ordered / sum(a[2] * b[2] for a, b in pairs), abs=0.002)
    assert report["calibration"] == approx(calibration(scored))
    assert sum(group["events"] for group in report["reliability"]) == total
    assert len(report["by"]["site"]) == 4
    for site in report["by"]["site"]:
        assert site["calibration"] == approx(
            calibration([s for s in scored if s[3] == site["value"]])
        )
        low, high = site["calibration_interval"]
        assert low < site["calibration"] < high


def test_evaluate_breaks_down_by_a_field_that_the_model_ignores(log, tmp_path):
    run("train", log, "--ignore", "site", "--out", tmp_path / "m", *SMALL)
    text = run("evaluate", log, "--model", tmp_path / "m", "--by", "site").stdout
    assert re.search(r"^news.example .* low$", text, re.MULTILINE)
    assert (
        "no event" in run("evaluate", log, "--model", tmp_path / "m", "--by", "x", status=2).stderr
    )


def test_sweep_reads_a_pipe_and_recommends_the_largest_r_within_the_loss(log, tmp_path):
    sweep = ("sweep", "-", *FLAGS, "-r", "2,500", "--seeds", 2)
    report = results(*sweep, stdin=as_csv(ROWS))
    full, half, starved = report["rates"]
    assert (full["r"], full["kept"], report["recommended_r"]) == (1, len(ROWS), 2)
    assert half["loss_percent"] <= 1 < starved["loss_percent"]
    assert half["calibration"] == approx(1, abs=0.15)
    assert half["normalized_entropy_sd"] > 0
    trained = [results("train", log, "-r", 2, "--seed", s, "-o", tmp_path / "m") for s in (0, 1)]
    assert half["kept"] == sum(stats["learned"] for stats in trained) / 2
    assert "Recommended: -r 500" in run(*sweep, "--max-loss", 100, stdin=as_csv(ROWS)).stdout


def test_sample_keeps_what_train_keeps_as_it_was_written(model, tmp_path):
    def saved(rows):
        return as_csv(rows, delimiter=";", lineterminator="\r\n").encode("cp1252")

    halves = [save(tmp_path / str(i), saved(ROWS[i : i + 3000])) for i in (0, 3000)]
    thin = tmp_path / "thin"
    run("sample", *halves, "-r", 3, "--out", thin)
    kept = list(csv.DictReader(io.StringIO(thin.read_bytes().decode("cp1252")), delimiter=";"))
    assert thin.read_bytes() == saved(kept)
    assert sum(row["label"] == "1" for row in kept) == sum(row["label"] for row in ROWS)
    run("train", thin, *FLAGS, "--upstream-r", 3, "--out", tmp_path / "m")
    assert exported(tmp_path / "m") == exported(model)

    other = save(tmp_path / "other", "label,a\n1,b\n")
    assert "header" in run("sample", thin, other, "-r", 3, status=1).stderr


@pytest.mark.parametrize(
    "text, flags, expected",
    [
        ("0.5\n0\n1\n", (), [1 / 101, 0, 1]),
        ("labels -1 1\n-1 0.8 0.2\n", (), [0.2 / 80.2]),
        ("id,q\r\n7,0.5\r\n", ("--column", "q"), [1 / 101]),
        ("0 tag\n", ("--logits", "--column", 1), [1 / 101]),
    ],
)
def test_rescale(text, flags, expected):
    output = run("rescale", "-r", 100, *flags, stdin=text).stdout
    assert [float(p) for p in output.split()] == approx(expected)


def test_rescale_refuses_what_is_not_a_probability():
    assert ":2: -3 is not a prob" in run("rescale", "-r", 9, stdin="1\n-3\n", status=1).stderr
    assert "--column" in run("rescale", "-r", 9, stdin="1,0.5\n", status=1).stderr
    assert "keeps 1%" in run("rescale", "-r", 0.01, stdin="", status=2).stderr
