"""`train` on logs whose order is not time, and on columns that are no features."""

import collections
import datetime
import json
import random
import re
import shlex

import pytest
from harness import run
from logs import SMALL, as_csv, as_events, predictions, results, save, weights_of

RATES = {
    (device, position): base * factor
    for device, base in (("desktop", 0.02), ("phone", 0.05), ("tablet", 0.03))
    for position, factor in (("bottom", 0.5), ("feed", 1), ("side", 0.7), ("top", 2))
}
QUERIES = "device,position\n" + "".join(f"{a},{b}\n" for a, b in RATES)


def traffic(count):
    rng = random.Random(1)
    cells = rng.choices(list(RATES), k=count)
    return [
        {"device": a, "position": b, "label": int(rng.random() < RATES[a, b])} for a, b in cells
    ]


ROWS = traffic(30_000)
FEW = ROWS[:1000]


def grouped(rows, name="count"):
    counts = collections.Counter(tuple(row.items()) for row in rows)
    return [{**dict(row), name: count} for row, count in sorted(counts.items())]


def train(folder, content, *flags, status=0):
    """Returns what it said. The model is `folder / "m"`."""
    log = save(folder / "log", content)
    return run("train", log, "--out", folder / "m", *SMALL, *flags, status=status).stderr


def assert_true_rates(folder):
    # The rarest cell has 25 clicks, but shares its weights with five others.
    p = predictions("-", "--model", folder / "m", stdin=QUERIES)
    assert p == pytest.approx(list(RATES.values()), rel=0.3)


ORDERS = {
    "clicks last": lambda row: row["label"],
    "clicks first": lambda row: -row["label"],
    "within each device": lambda row: (row["device"], row["label"]),
}


@pytest.mark.parametrize("order", ORDERS)
def test_a_log_sorted_by_label_gives_the_model_of_a_random_order(order, tmp_path):
    said = train(tmp_path, as_csv(sorted(ROWS, key=ORDERS[order])))
    assert "sorted by label" in said and "warning" not in said
    assert_true_rates(tmp_path)


def test_a_sorted_pipe_and_a_sorted_file_give_the_model_of_shuffle(tmp_path):
    log = as_csv(sorted(FEW, key=ORDERS["clicks last"])) + "phone,top,maybe\n"
    flags = ("--skip-bad-rows", "-r", 2)
    assert train(tmp_path, log, *flags).count(":1002:") == 1
    by_itself = (tmp_path / "m").read_bytes()
    train(tmp_path, log, *flags, "--shuffle")
    assert (tmp_path / "m").read_bytes() == by_itself
    stats = results("train", "-", "--out", tmp_path / "m", *SMALL, *flags, stdin=log)
    assert (tmp_path / "m").read_bytes() == by_itself
    assert (stats["received"], stats["rejected"]) == (1001, 1)
    assert "warning: the events look sorted" in train(tmp_path, log, *flags, "--no-shuffle")


def test_a_sorted_pipe_that_outgrows_memory_is_refused_with_the_flag_that_works(tmp_path):
    log = "".join(f"{int(i < 50)} |a {'x' * 40_000}\n" for i in range(900))
    command = ("train", "-", "--out", tmp_path / "m", *SMALL)
    assert "add --shuffle" in run(*command, stdin=log, status=2).stderr
    assert results(*command, "--shuffle", stdin=log)["positives"] == 50


def test_a_feed_that_broke_for_a_while_keeps_its_order(tmp_path):
    broken = [{**row, "label": 1} for row in ROWS[:5000]]
    assert "random order" not in train(tmp_path, as_csv(ROWS[:5000] + broken))


@pytest.mark.parametrize("write", [as_csv, lambda rows: "\n".join(map(json.dumps, rows))])
def test_counted_rows_give_the_model_of_their_events(write, tmp_path):
    assert "counts of events" in train(tmp_path, write(grouped(ROWS)), "--weight", "count")
    assert_true_rates(tmp_path)


@pytest.mark.parametrize("name", ["count", "f0_"])
def test_a_count_without_weight_is_refused_and_the_advice_works(name, tmp_path):
    log = as_csv(grouped(ROWS, name))
    said = train(tmp_path, log, status=2)
    assert f"--weight {name}" in said and f"--ignore {name}" in said
    assert not (tmp_path / "m").exists()
    assert f"--weight {name}" in run("aggregate", tmp_path / "log", "-o", "-", status=2).stderr
    for flag in "--ignore", "--bucket", "--weight":
        train(tmp_path, log, flag, name)
    assert_true_rates(tmp_path)


def test_the_weights_of_a_sampled_feed_are_no_counts(tmp_path):
    rates = {"desktop": 10, "phone": 100, "tablet": 20}
    rows = [{**row, "weight": 1 if row["label"] else rates[row["device"]]} for row in FEW]
    assert "random order" not in train(tmp_path, as_csv(rows), "--weight", "weight")


def test_a_log_sorted_by_a_field_gets_a_note_and_shuffle_mends_it(tmp_path):
    log = as_csv(sorted(ROWS, key=lambda row: row["position"]))
    assert re.search("sorted by position.*add --shuffle", train(tmp_path, log))
    assert train(tmp_path, log, "--shuffle") == ""
    assert_true_rates(tmp_path)
    first = (tmp_path / "m").read_bytes()
    train(tmp_path, log, "--shuffle", "--seed", 1)
    assert (tmp_path / "m").read_bytes() != first


def test_a_log_in_order_of_its_days_gets_no_note(tmp_path):
    rows = [{"when": f"2025-03-0{1 + i // 200}", **row} for i, row in enumerate(FEW)]
    assert train(tmp_path, as_csv(rows)) == ""


def test_shuffle_is_refused_where_time_matters(tmp_path):
    assert "--join-window" in train(tmp_path, "", "--shuffle", "--join-window", "1m", status=2)


LEAKS = {
    "the opposite": lambda i, label: 1 - label,
    "a time that only clicks have": lambda i, label: f"t{i}" if label else "",
    "what a click cost": lambda i, label: label * (1 + i % 7),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_column_that_gives_the_label_away_is_named(leak, tmp_path):
    log = as_csv([{"x": LEAKS[leak](i, row["label"]), **row} for i, row in enumerate(FEW)])
    assert re.search("warning: x gives the label away.*--ignore x", train(tmp_path, log))
    assert train(tmp_path, log, "--ignore", "x") == ""


START = datetime.datetime(2025, 3, 1)
SERIALS = {
    "Unnamed: 0": lambda i: i * 7919 % 1000,
    "row": lambda i: 3 * i,
    "logged": lambda i: str(START + datetime.timedelta(seconds=i * 7919 % 1000)),
    "epoch": lambda i: 1_740_000_000_000 - 17 * i,
}


@pytest.mark.parametrize("name", SERIALS)
def test_a_column_that_numbers_or_times_the_rows_is_left_out(name, tmp_path):
    train(tmp_path, as_csv(FEW))
    clean = weights_of(tmp_path / "m")
    said = train(tmp_path, as_csv([{name: SERIALS[name](i), **r} for i, r in enumerate(FEW)]))
    assert re.search(f"note: {name} .*left out", said)
    assert weights_of(tmp_path / "m") == clean


def test_ids_that_come_again_stay_features(tmp_path):
    assert train(tmp_path, as_events([{"ad": i % 400, **r} for i, r in enumerate(FEW)])) == ""
    assert ("ad", "399") in weights_of(tmp_path / "m")


@pytest.mark.parametrize("separator", "^|;,")
def test_a_joined_list_gets_a_note_whose_advice_splits_it(separator, tmp_path):
    log = as_csv([{"label": 1, "seen": f"1101{separator}1202"}, {"label": 0, "seen": "1303"}])
    train(tmp_path, log, *shlex.split(re.search("--split .*", train(tmp_path, log))[0]))
    assert set(weights_of(tmp_path / "m")) == {("seen", v) for v in ("1101", "1202", "1303")}
