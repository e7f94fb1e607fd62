"""Input that is valid but gives a wrong model is warned of, with the remedy."""

import pytest
from harness import Daemon, event, run
from logs import SMALL, as_csv, as_events, as_json_lines, make_rows, save, weights_of

ROWS = make_rows(1200)
VW = "".join(f"{r['label']} |user u{i % 9} |n price:{r['price']}\n" for i, r in enumerate(ROWS))
ZIPS = "".join(event(r["label"], geo={"zip": 10001 + r["ad"]}) + "\n" for r in ROWS)
SORTED = sorted(ROWS, key=lambda row: row["label"])

# Each has the events, the flags, the kind of warning and some of its words.
MISTAKES = {
    "a typo": (as_events(ROWS), ("--ignore", "sight"), "unmatched_flag", 'nearest field is "site"'),
    "a first letter": (VW, ("--cross", "u:n"), "unmatched_flag", 'nearest field is "user"'),
    "a monitor": (VW, ("--monitor", "usr"), "unmatched_flag", "--monitor names usr"),
    "a named amount": (VW, ("--bucket", "price"), "unmatched_flag", "write n.price"),
    "ids as amounts": (ZIPS, (), "id_amounts", "geo.zip look like ids"),
    "clicks last": (as_events(SORTED), (), "sorted_labels", "shuffle"),
    "clicks first": (as_events(SORTED[::-1]), (), "sorted_labels", "shuffle"),
}


def said_by_train(folder, content, *flags):
    return run("train", save(folder / "log", content), "--out", folder / "m", *SMALL, *flags).stderr


@pytest.mark.parametrize("mistake", MISTAKES)
def test_train_and_the_daemon_warn_once(mistake, tmp_path):
    lines, flags, kind, words = MISTAKES[mistake]
    assert said_by_train(tmp_path, lines, *flags).count(words) == 1
    with Daemon(*SMALL, *flags) as daemon:
        daemon.send(lines.encode())
        stats = daemon.stats()
    assert stats["warnings"][kind] == 1
    assert any(words in warning["message"] for warning in stats["recent_warnings"])


@pytest.mark.parametrize("write", [as_csv, as_json_lines, as_events])
def test_a_short_log_is_judged_at_its_end_in_every_format(write, tmp_path):
    said = said_by_train(tmp_path, write(ROWS[:3]), "--ignore", "sight", "--numeric", "prize")
    assert "--ignore names sight" in said and 'nearest field is "price"' in said


@pytest.mark.parametrize("write", [as_csv, as_json_lines, as_events])
def test_sound_input_gets_no_warning(write, tmp_path):
    flags = ("--ignore", "ad", "--bucket", "price", "--cross", "site:price", "--monitor", "site")
    assert said_by_train(tmp_path, write(ROWS), *flags) == ""


def test_the_remedies_work(tmp_path):
    assert said_by_train(tmp_path, VW, "--bucket", "n.price") == ""
    assert ("n.price", "[12,16)") in weights_of(tmp_path / "m")
    assert said_by_train(tmp_path, ZIPS, "--flatten") == ""
    assert ("geo.zip", "10003") in weights_of(tmp_path / "m")


def test_aggregate_and_fit_warn_of_a_flag_that_matches_nothing(tmp_path):
    log, tables = save(tmp_path / "log", as_csv(ROWS)), tmp_path / "tables"
    said = run("aggregate", log, "--out", tables, "--folds", 1, "--ignore", "prize").stderr
    assert 'nearest field is "price"' in said
    said = run(
        "fit", tables, "--out", tmp_path / "m", "--iterations", 20, "--ignore", "sight"
    ).stderr
    assert 'nearest is "site"' in said


@pytest.mark.parametrize("flag", ["--bucket", "--numeric", "--ignore"])
def test_a_named_amount_leaves_the_rest_of_its_namespace_alone(flag, tmp_path):
    said_by_train(tmp_path, "1 |n price:2.5 red\n0 |n blue price:0.5\n", flag, "n.price")
    assert {("n", "red"), ("n", "blue")} <= weights_of(tmp_path / "m").keys()
