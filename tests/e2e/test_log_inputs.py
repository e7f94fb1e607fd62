"""How the offline commands read their logs."""

import csv
import gzip
import json
import os
import pty
import subprocess

import pytest
from harness import PROGRAM, SHARED, needs_shared, run
from logs import SMALL, as_csv, as_events, make_rows, predictions, results, save

ROWS = make_rows(300)
CSV = as_csv(ROWS)


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def changed(**changes):
    return [{**row, **{key: change(row[key]) for key, change in changes.items()}} for row in ROWS]


SAVED = {
    "gzip": lambda: gzip.compress(CSV[:999].encode()) + gzip.compress(CSV[999:].encode()),
    "zstd": lambda: zstd(CSV[:999].encode()) + zstd(CSV[999:].encode()),
    "excel in germany": lambda: as_csv(
        changed(price=lambda p: str(p).replace(".", ",")), delimiter=";", lineterminator="\r\n"
    ).encode("cp1252"),
    "excel unicode text": lambda: as_csv(ROWS, dialect="excel-tab").encode("utf-16"),
    "compressed utf-16": lambda: gzip.compress(CSV.encode("utf-16")),
    "bom and quotes": lambda: as_csv(ROWS, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "title and capitals": lambda: "Clicks, March\n\n" + CSV.replace("label", "LABEL"),
    "yes and no": lambda: as_csv(changed(label=lambda y: ["No", "yes"][y])),
    "floats": lambda: as_csv(changed(label=float, ad=float)),
    "event lines": lambda: as_events(ROWS),
    "flat json": lambda: "\r\n".join(json.dumps(row) for row in changed(label=bool)),
}


def train(log, *flags, **options):
    model = log.with_suffix(".model")
    return run("train", log, "--out", model, "--numeric", "price", *SMALL, *flags, **options), model


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    log = save(tmp_path_factory.mktemp("clean") / "log.csv", CSV)
    return log, train(log)[1]


@pytest.mark.parametrize("way", SAVED)
def test_a_log_saved_another_way_gives_the_same_model_and_predictions(way, clean, tmp_path):
    log = save(tmp_path / "log", SAVED[way]())
    assert train(log)[1].read_bytes() == clean[1].read_bytes()
    assert predictions(log, "--model", clean[1]) == predictions(clean[0], "--model", clean[1])


def test_files_and_standard_input_are_one_stream(clean, tmp_path):
    first = save(tmp_path / "a.csv", as_csv(ROWS[:100]))
    last = save(tmp_path / "b.csv", as_csv(ROWS[200:]).replace("site,ad", "Site,AD"))
    _, model = train(first, "-", last, stdin=as_events(ROWS[100:200]))
    assert model.read_bytes() == clean[1].read_bytes()


def test_one_event_in_each_format_gives_one_prediction(tmp_path):
    model = tmp_path / "m"
    lines = "1 |site n |hour 14 |tags a b |topic cars:0.7 | 3:0.5 7\n0 |site m |tags a | 3:2\n" * 20
    run("train", "-", "--out", model, *SMALL, stdin=lines)
    fields = '"site":"n","hour":14,"tags":["a","b"],"topic":{"cars":0.7}'
    named = [
        "|site n |hour 14 |tags a b |topic cars:0.7",
        f'{{"features":{{{fields}}}}}',
        f"{{{fields}}}",
        'site,hour,tags,tags,topic\nn,14.0,a,b,"{""cars"":0.7}"',
        'SITE\thour\ttags\ttopic\nn\t14\t["a","b"]\t{"cars":0.7}',
    ]
    indexed = ["1 3:0.5 7:1", "1 | 3:0.5 7", '{"features":{"":{"3":0.5,"7":1}}}']
    for forms in named, indexed:
        answers = {tuple(predictions("-", "--model", model, stdin=form)) for form in forms}
        assert [len(answer) for answer in answers] == [1]
        assert answers != {tuple(predictions("-", "--model", model, stdin="|"))}


def test_bad_rows_are_named_and_fail_the_command_unless_allowed(tmp_path):
    log = save(tmp_path / "log.csv", 'label,site,price\n1,"a\nb",1\n2,a,1\n0,a\n0,a,cheap\n0,a,1\n')
    done, model = train(log, status=1)
    for message in ":4: the label must be", ":5: the row has 2 cells", ":6: price is --numeric":
        assert f"{log}{message}" in done.stderr
    assert list(tmp_path.iterdir()) == [log]

    stats = json.loads(train(log, "--skip-bad-rows", "--json")[0].stdout)
    assert (stats["received"], stats["learned"], stats["rejected"]) == (5, 2, 3)
    aligned = run("predict", log, "--model", model, "--skip-bad-rows", "--ids").stdout
    rows = [(row["line"], row["p"] == "nan") for row in csv.DictReader(aligned.splitlines())]
    assert rows == [("2", False), ("4", False), ("5", True), ("6", True), ("7", False)]
    assert results("predict", log, "--model", model, "--skip-bad-rows")["p"][2:4] == [None, None]


@pytest.mark.parametrize(
    "content, status, cause",
    [
        (b"", 1, "no events"),
        (b"label,site\n", 1, "no events"),
        (b"label,site\nmaybe,a\n", 1, "none of the 1 rows"),
        (b"won,site\n1,a\n", 2, "--label"),
        (gzip.compress(CSV.encode())[:-9], 1, "gzip data is cut off"),
        (gzip.compress(CSV.encode())[:-8] + bytes(8), 1, "gzip data is damaged"),
    ],
    ids=["empty", "header only", "all bad", "no label", "cut off", "damaged"],
)
def test_an_unusable_log_leaves_the_old_model(content, status, cause, tmp_path):
    old = save(tmp_path / "log.model", "old")
    done, _ = train(save(tmp_path / "log", content), "--skip-bad-rows", status=status)
    assert cause in done.stderr
    assert old.read_text() == "old"


def test_a_log_is_never_written_over(clean):
    assert "would replace" in run("train", clean[0], "--out", clean[0], status=2).stderr


def test_one_flag_reads_criteo_and_buckets_its_counts(tmp_path):
    rows = "".join(f"{i % 2}\t{100 + i}" + "\t" * 38 + "ab\n" for i in range(20))
    run("train", "-", "--format", "criteo", "--out", tmp_path / "m", stdin=rows)
    listed = results("coefficients", "--model", tmp_path / "m")["coefficients"]
    assert {(c["field"], c["value"]) for c in listed} == {("I1", "[96,128)"), ("C26", "ab")}


def test_long_work_shows_progress_on_a_terminal(tmp_path):
    screen, terminal = pty.openpty()
    command = [PROGRAM, "train", "-", "--out", tmp_path / "m"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=terminal) as process:
        os.set_blocking(screen, False)
        shown = b""
        while b" rows" not in shown:
            process.stdin.write(b"1 |a b\n0 |a c\n" * 5000)
            try:
                shown += os.read(screen, 4096)
            except BlockingIOError:
                continue
    assert process.returncode == 0


@needs_shared
def test_public_data_sets_train_as_they_stand(tmp_path):
    adult = ("--no-header", "--label", 15, "--positive", ">50K")
    logs = {
        "open-bandit-men.csv.gz": ((), 10_000, 69),
        "bank-additional-full.csv": (("--label", "y"), 41_188, 4640),
        "adult.data": (adult, 32_561, 7841),
        "adult.test": (adult, 16_281, 3846),
        "adult-coded-train.csv": ((), 32_561, 7841),
        "bank-coded-train.csv": ((), 32_951, 3705),  # It has bursts, which must not trip the guard.
    }
    for name, (flags, rows, clicks) in logs.items():
        stats = results("train", SHARED / "data" / name, *flags, "--out", tmp_path / "m")
        assert (stats["learned"], stats["positives"]) == (rows, clicks), name
