"""evaluate --baseline, and sweep's trials of features."""

import json
import math
import random

import pytest
from harness import run
from logs import SMALL, as_csv, as_events, as_json_lines, make_rows, results, save
from pytest import approx

ROWS = make_rows(12_000)
LATER = make_rows(6000, seed=2)
JOIN = ("--join-window", "60s", "--close-windows")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A model, one that lacks its best field, and a later log."""
    folder = tmp_path_factory.mktemp("compare")
    for name, flags in ("full", ()), ("blind", ("--ignore", "site")):
        run("train", "-", *SMALL, *flags, "-o", folder / name, stdin=as_csv(ROWS))
    return folder / "full", folder / "blind", save(folder / "later.csv", as_csv(LATER))


def unjoined(rows):
    """Impressions, ten a second, and clicks that come 20 seconds after theirs."""
    impressions, clicks = [], []
    for i, row in enumerate(rows):
        features = {key: row[key] for key in row if key != "label"}
        impressions.append({"id": f"i{i}", "ts": 1000 + i / 10, "features": features})
        if row["label"]:
            clicks.append({"click": f"i{i}", "ts": 1020 + i / 10})
    return impressions, clicks


def in_order(impressions, clicks):
    return as_json_lines(sorted(impressions + clicks, key=lambda line: line["ts"]))


def figures(report):
    parts = [report, *report["by"]["site"]]
    return [x for part in parts for x in part["comparison"]["difference_interval"]]


def test_the_difference_is_that_of_two_evaluations_whichever_is_the_baseline(files, tmp_path):
    full, blind, log = files
    alone = [results("evaluate", log, "--model", m)["normalized_entropy"] for m in (full, blind)]
    report = results("evaluate", log, "--model", full, "--baseline", blind, "--by", "site")
    comparison = report["comparison"]
    low, high = comparison["difference_interval"]
    assert low < comparison["difference"] == approx(alone[0] - alone[1]) and high < 0
    turned = results("evaluate", log, "--model", blind, "--baseline", full)["comparison"]
    assert turned["difference_interval"] == approx([-high, -low])

    news = as_csv([row for row in LATER if row["site"] == "news.example"])
    only = results("evaluate", "-", "--model", full, "--baseline", blind, stdin=news)
    [one] = [one for one in report["by"]["site"] if one["value"] == "news.example"]
    assert one["comparison"]["difference"] == approx(only["comparison"]["difference"])

    page = tmp_path / "page.html"
    text = run("evaluate", log, "--model", full, "--baseline", blind, "--html", page).stdout
    for shown in text, page.read_text():
        assert f"{low:+.4f} to {high:+.4f}" in shown and "better" in shown


def test_predictions_are_a_baseline_like_their_model_past_bad_rows(files, tmp_path):
    full, blind, _ = files
    lines = as_events(LATER).splitlines()
    log = save(tmp_path / "log", "\n".join([*lines[:50], "{", *lines[50:], "{"]) + "\n")
    run("predict", log, "--model", blind, "--skip-bad-rows", "-o", tmp_path / "p")
    evaluate = ("evaluate", log, "--model", full, "--by", "site", "--skip-bad-rows", "--baseline")
    assert figures(results(*evaluate, tmp_path / "p")) == approx(figures(results(*evaluate, blind)))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0.1\n" * 5999, "ends before row 6000"),
        ("0.1\n" * 6001, "more lines than the logs' 6000 rows"),
        ("0.1\n-2.5\n", "has -2.5 for row 2"),
        ("0.1\nnan\n", "has nan for row 2"),
    ],
    ids=["short", "long", "logits", "nan"],
)
def test_predictions_that_do_not_fit_the_log_are_refused(files, tmp_path, text, words):
    full, _, log = files
    baseline = save(tmp_path / "p", text)
    assert words in run("evaluate", log, "--model", full, "--baseline", baseline, status=1).stderr


def test_evaluate_joins_a_log_to_the_labelled_ones_figures(files, tmp_path):
    full, blind, log = files
    flags = ("--model", full, "--by", "site", "--baseline")
    expected = approx(figures(results("evaluate", log, *flags, blind)), abs=1e-6)
    impressions, clicks = unjoined(LATER)
    mixed = save(tmp_path / "mixed", in_order(impressions, clicks))
    apart = [save(tmp_path / n, as_json_lines(x)) for n, x in (("i", impressions), ("c", clicks))]
    run("predict", apart[0], "--model", blind, "-o", tmp_path / "p")
    run("predict", mixed, "--model", blind, "--skip-bad-rows", "-o", tmp_path / "p-and-nan")
    for logs, baseline in ([mixed], blind), (apart, "p"), ([mixed], "p-and-nan"):
        assert figures(results("evaluate", *logs, *JOIN, *flags, tmp_path / baseline)) == expected

    unclosed = run("evaluate", mixed, "--model", full, "--join-window", "60s", "--json")
    assert "impressions are left out" in unclosed.stderr
    assert json.loads(unclosed.stdout)["rows"] == approx(6000 - 400, abs=20)
    assert "--join-window" in run("evaluate", mixed, "--model", full, status=1).stderr


def rows_with_a_pair(count=20_000):
    """Clicks follow `site`, and `hour` with `ad` together. `noise` says nothing."""
    rng = random.Random(3)
    for _ in range(count):
        row = {name: rng.randrange(4) for name in ("site", "hour", "ad", "noise")}
        z = -2 + 0.5 * row["site"] + (0.7 if (row["hour"] + row["ad"]) % 2 else -0.7)
        yield {"label": int(rng.random() < 1 / (1 + math.exp(-z))), **row}


@pytest.mark.parametrize("joined", [False, True])
def test_sweep_finds_the_field_and_the_cross_that_matter_in_a_pipe(joined):
    rows = list(rows_with_a_pair())
    log, join = (in_order(*unjoined(rows)), JOIN) if joined else (as_csv(rows), ())
    tries = ("--leave-out", "each", "--try-cross", "ad:hour,ad:noise")
    report = results("sweep", "-", *SMALL, *tries, *join, stdin=log)
    assert report["events"] == len(rows) and len(report["rates"]) == 1
    found = {t.get("ignore") or t["cross"]: t["difference_interval"] for t in report["features"]}
    assert found.pop("site")[0] > 0.02 and found.pop("ad:hour")[1] < -0.04
    assert found.keys() == {"ad", "hour", "noise", "ad:noise"}
    assert all(abs(end) < 0.005 for ends in found.values() for end in ends)


def test_a_trial_is_a_sweep_with_that_flag_and_takes_a_fields_crosses_away():
    log = as_csv(list(rows_with_a_pair(8000)))
    sweep = ("sweep", "-", *SMALL, "-r", 1)
    [trial] = results(*sweep, "--cross", "ad:hour", "--leave-out", "ad", stdin=log)["features"]
    for flags, key in (("--ignore", "ad"), ""), (("--cross", "ad:hour"), "baseline_"):
        [rate] = results(*sweep, *flags, stdin=log)["rates"]
        assert trial[f"{key}normalized_entropy"] == approx(rate["normalized_entropy"])
    assert "--ignore site" in run(*sweep, "--leave-out", "site", stdin=log).stdout
    assert '"site"' in run(*sweep, "--try-cross", "ad:sight", stdin=log, status=2).stderr


def test_sweep_gives_no_credit_for_what_is_known_only_after_the_bid():
    rng = random.Random(4)
    rows = []
    for visit in range(1000):
        p = rng.choice([0.02, 0.6])
        rows += [{"label": int(rng.random() < p), "ad": 1, "visit": visit} for _ in range(20)]
    sweep, log = ("sweep", "-", *SMALL, "--leave-out", "visit"), as_csv(rows)
    [served] = results(*sweep, stdin=log)["features"]
    [at_once] = results(*sweep, "--label-delay", 0, stdin=log)["features"]
    assert served["difference"] < 0.01 < 0.05 < at_once["difference"]
