"""Logs of a stream with several outcomes mean to every command what they meant to the daemon."""

import json
import random

import pytest
from auctions import CONFIG, auctions
from harness import Daemon, run
from logs import as_csv, as_json_lines, results
from test_models import stats_of

START = 1_767_225_600
WIN_AND_BUY = """
bits = 10
[models.win]
outcome = "win"
[models.buy]
outcome = "conversion"
given = "click"
"""


def write(folder, **texts):
    for name, text in texts.items():
        (folder / name).write_text(text)
    return [folder / name for name in texts]


def train(folder, config, *logs_and_flags):
    (toml,) = write(folder, config=config)
    return results("train", *logs_and_flags, "--config", toml, "--out", folder / "all.model")


def test_a_row_keeps_its_labels_when_files_are_merged(tmp_path):
    rows = [
        {"ts": START + 20 * i, "site": i % 2, "click": int(i % 10 == 0), "win": 1 - i % 2}
        for i in range(2000)
    ]
    whole, *halves = write(tmp_path, all=as_csv(rows), a=as_csv(rows[:1000]), b=as_csv(rows[1000:]))
    config = 'join-window = "1m"' + WIN_AND_BUY
    merged = train(tmp_path, config, *halves)["models"]["win"]
    assert merged["positives"] == 1000
    assert merged["log_loss"] == train(tmp_path, config, whole)["models"]["win"]["log_loss"]


def thinned_bids(count, r):
    """Half of the bids win, a fifth of those are clicked, and 0.4 of those convert."""
    rng = random.Random(1)
    for _ in range(count):
        win = rng.random() < 0.5
        click = win and rng.random() < 0.2
        labels = {"win": int(win)} | ({"conversion": int(rng.random() < 0.4)} if click else {})
        if click or rng.random() < 1 / r:
            yield int(click), labels


def as_stream(bids, r):
    return as_json_lines(
        {"label": click, "labels": labels, "upstream_r": r, "features": {"ad": 1}}
        for click, labels in bids
    )


def as_table(bids, r):
    return as_csv(
        [{"ad": 1, "clicked": click, "conversion": "", "upstream_r": r} | x for click, x in bids]
    )


@pytest.mark.parametrize("form", [as_stream, as_table])
def test_the_file_of_a_named_model_reads_the_logs_of_its_stream(form, tmp_path):
    bids = list(thinned_bids(60_000, r=5))
    (log,) = write(tmp_path, log=form(bids, r=5))
    train(tmp_path, WIN_AND_BUY, log)
    with Daemon("--model", tmp_path / "all.model") as daemon:
        for name in "win", "buy":
            (tmp_path / name).write_bytes(daemon.request("GET", f"/v1/models/{name}/model")[2])

    for name, outcome, chance in ("win", "win", 0.5), ("buy", "conversion", 0.4):
        judged = results("evaluate", log, "--model", tmp_path / name)
        assert judged["calibration"] == pytest.approx(1, abs=0.06)
        more = results("train", log, "--model", tmp_path / name, "--out", tmp_path / "more")
        assert more["positives"] == 2 * sum(labels.get(outcome, 0) for _, labels in bids)
        with Daemon("--model", tmp_path / "more") as daemon:
            assert daemon.predict(ad=1) == pytest.approx(chance, rel=0.06)

    # A row whose win is unknown is passed over, whatever its click.
    (gaps,) = write(tmp_path, gaps=form([(0, {"win": 1}), (1, {})] * 100, r=1))
    judged = results("evaluate", gaps, "--model", tmp_path / "win")
    assert (judged["events"], judged["clicks"]) == (100, 100)

    # In a log that does not name the model's outcome, the label is about that.
    (own,) = write(tmp_path, own="label,ad\n" + "1,1\n0,1\n" * 100)
    judged = results("evaluate", own, "--model", tmp_path / "win")
    assert judged["calibration"] == pytest.approx(1, abs=0.06)


def test_a_field_may_have_the_name_of_another_models_outcome(tmp_path):
    rows = [{"click": int(i % 4 == 0), "ad": 1, "win": 1 - i % 2} for i in range(2000)]
    (log,) = write(tmp_path, log=as_csv(rows))
    train(tmp_path, WIN_AND_BUY, log)
    sliced = run("evaluate", log, "--model", tmp_path / "all.model", "--by", "win")
    assert "win" in sliced.stdout

    results("train", log, "--bits", 10, "--out", tmp_path / "first")
    with Daemon("--model", tmp_path / "first") as daemon:
        daemon.call("PUT", "/v1/models/win", {"outcome": "win"})
        daemon.call("DELETE", "/v1/models/win")
        (tmp_path / "second").write_bytes(daemon.model())
    more = results("train", log, "--model", tmp_path / "second", "--out", tmp_path / "third")
    assert {field["field"]: field["events"]["absent"] for field in more["fields"]}["win"] == 0


def test_a_late_outcome_in_the_first_line_does_not_become_the_label(tmp_path):
    rows = [{"ts": START + i, "ad": 1, "click": i % 4 // 3, "win": i % 2} for i in range(400)]
    (log,) = write(tmp_path, log=as_json_lines([{"ts": START, "win": "x"}, *rows]))
    stats = train(tmp_path, 'join-window = "1m"' + WIN_AND_BUY, log)
    assert (stats["positives"], stats["models"]["win"]["positives"]) == (100, 200)


def test_a_label_that_contradicts_its_outcome_is_rejected():
    with Daemon("--bits", 10, "--outcome", "win") as daemon:
        lines = as_json_lines(
            {"label": label, "labels": {"win": 1}, "features": {"ad": 1}} for label in (0, 1)
        )
        reply = daemon.call("POST", "/v1/events", lines)
    assert reply["accepted"] == 1
    assert "labels.win says otherwise" in reply["errors"][0]["error"]


def test_a_conversion_is_no_click_once_a_model_has_had_that_outcome(tmp_path):
    lines = auctions(3000, seed=1)
    lines += [json.dumps({"conversion": f"b{i}"}) for i in range(2000, 3000)]
    clicks = sum('"click"' in line for line in lines)
    log, config = write(tmp_path, log="\n".join(lines), models="bits = 10\n" + CONFIG)
    state, alone = ("--data-dir", tmp_path / "state"), tmp_path / "default.model"

    with Daemon("--config", config, *state) as daemon:
        alone.write_bytes(daemon.model())
        daemon.call("DELETE", "/v1/models/conversion")
        daemon.kill()
    with Daemon(*state) as daemon:
        daemon.send(lines)
        stats = stats_of(daemon, "default")
    assert stats["rejected"] == 0
    assert stats["click_lines"] == clicks + sum('"win"' in line for line in lines)

    train(tmp_path, config.read_text(), log, "--close-windows")
    for model in alone, tmp_path / "all.model":
        flags = "--model", model, "--join-window", "1m", "--close-windows"
        assert results("evaluate", log, *flags)["clicks"] == clicks


def impressions_and(folder, header, row):
    """1,000 impressions, and a table with a row for every fifth. Their ids begin at 0."""
    impressions = as_csv([{"id": i, "ts": START + i, "ad": i % 3} for i in range(1000)])
    rows = [row.format(id=i, ts=START + i + 5) for i in [1, *range(0, 995, 5)]]
    return write(folder, impressions=impressions, outcomes="\n".join([header, *rows]))


@pytest.mark.parametrize(
    ("header", "row", "model"),
    [
        ("ts,click", "{ts},{id}", "default"),
        ("id,ts,click", "{id},{ts},1", "default"),
        ("ID,ts,Clicked", "{id},{ts},true", "default"),
        ("ts,win", "{ts},{id}", "win"),
        ("id,ts,win", "{id},{ts},1", "win"),
        ("ts,outcome,id", "{ts},win,{id}", "win"),
    ],
)
def test_a_table_lists_late_outcomes(header, row, model, tmp_path):
    files = impressions_and(tmp_path, header, row)
    stats = train(tmp_path, 'join-window = "1m"' + WIN_AND_BUY, *files, "--close-windows")
    found = {"default": stats, "win": stats["models"]["win"]}
    assert {name: (own["learned"], own["positives"]) for name, own in found.items()} == {
        name: (1000, 200 if name == model else 0) for name in found
    }

    with Daemon("--config", tmp_path / "config") as daemon:
        run("send", files[1], "--to", daemon.events)
        sent = stats_of(daemon, model)
    assert (sent["click_lines"], sent["learned"]) == (200, 0)


@pytest.mark.parametrize(
    ("header", "row", "status", "words"),
    [
        ("id,ts", "{id},{ts}", 2, "name the column of ids click"),
        ("id,ts,click", "{id},{ts},0", 1, "needs no row whose click is 0"),
        ("ts,click,ip", "{ts},x{id},10.0.0.1", 1, "no other column but ts"),
    ],
)
def test_an_unclear_table_of_clicks_is_refused(header, row, status, words, tmp_path):
    files = impressions_and(tmp_path, header, row)
    done = run("train", *files, "--join-window", "1m", "--out", tmp_path / "m", status=status)
    assert words in done.stderr


@pytest.mark.parametrize("missing", ["\\N", "NA", "NULL", "nan"])
def test_a_word_for_no_label_is_an_empty_cell(missing, tmp_path):
    def learned(cell):
        rows = [
            {"ad": 1, "win": i % 2, "click": i % 10 // 9 if i % 2 else cell} for i in range(500)
        ]
        (log,) = write(tmp_path, log=as_csv(rows))
        train(tmp_path, 'given = "win"' + WIN_AND_BUY, log)
        return (tmp_path / "all.model").read_bytes()

    assert learned(missing) == learned("")


def test_a_column_that_gives_some_clicks_away_is_named(tmp_path):
    rows = [
        {"ad": 1, "click": c, "bought": x.get("conversion", 0)} for c, x in thinned_bids(3000, 1)
    ]
    (log,) = write(tmp_path, log=as_csv(rows))
    done = run("train", log, "--bits", 10, "--out", tmp_path / "m")
    assert "bought gives some clicks away" in done.stderr


@pytest.mark.parametrize("chances", [(0.5, 0.25), (0.3, 0.15)])
def test_a_wrong_early_share_leaves_no_mark(chances, tmp_path):
    rng, lines = random.Random(0), []
    for i in range(6000):
        lines.append({"id": i, "ts": START + i, "features": {"site": i % 2}})
        if rng.random() < chances[i % 2]:
            lines.append({"conversion": i, "ts": START + i})
    (log,) = write(tmp_path, log=as_json_lines(lines))

    def learned(early_share):
        windows = 'bits = 10\njoin-window = "30m"\nattribution-window = "40m"'
        train(tmp_path, windows, log, "--early-share", early_share)
        with Daemon("--model", tmp_path / "all.model") as daemon:
            return [daemon.predict(site=site) for site in (0, 1)]

    assert learned(0.5) == pytest.approx(learned(0.99), rel=0.05)
