"""`aggregate` and `fit`, and what the other commands make of a fitted model."""

import csv
import gzip
import io
import json
import math
import random
import subprocess
from collections import Counter

import pytest
from harness import ROOT, SANITIZED, SHARED, Daemon, event, needs_shared, run

QUICK = ["--l2-single", 1, "--l2-pair", 3, "--chains", 1024, "--iterations", 100, "--bits", 16]


def displays(count, seed):
    """Generated rows, whose odds depend on the site and on how the ad suits it."""
    draw = random.Random(seed)
    for _ in range(count):
        site, hour = draw.randrange(8), draw.randrange(3)
        ad = (site + draw.choice([0, 0, 1, 2, 3])) % 6
        z = -2 + 0.2 * site + (1 if (site + ad) % 2 else -1)
        yield int(draw.random() < 1 / (1 + math.exp(-z))), {"site": site, "ad": ad, "hour": hour}


def write_log(path, rows):
    path.write_text("".join(event(label, **features) + "\n" for label, features in rows))
    return path


def cells(text):
    """Maps each cell to its count and positives, summed over the folds."""
    found = {}
    for row in csv.DictReader(io.StringIO(text)):
        key = row["field_a"], row["value_a"], row["field_b"], row["value_b"]
        count, positives = found.get(key, (0, 0))
        found[key] = count + float(row["count"]), positives + float(row["positives"])
    return found


def aggregate(lines, *flags, status=0):
    return run("aggregate", "-", "--out", "-", *flags, stdin="\n".join(lines), status=status)


def nllh(log, model):
    return json.loads(run("evaluate", log, "--model", model, "--json").stdout)["nllh"]


def predict(model, *queries):
    lines = "".join(event(0, **features) + "\n" for features in queries)
    return [float(p) for p in run("predict", "-", "--model", model, stdin=lines).stdout.split()]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """A folder with `train` and `test` logs, the `tables` of the first, and their `model`."""
    folder = tmp_path_factory.mktemp("aggregates")
    write_log(folder / "train", displays(20_000, seed=1))
    write_log(folder / "test", displays(5_000, seed=2))
    run("aggregate", folder / "train", "--out", folder / "tables")
    run("fit", folder / "tables", "--out", folder / "model", *QUICK)
    return folder


def test_a_row_counts_by_its_weight_and_a_non_click_by_its_upstream_r_too():
    lines = [
        '{"label":1,"weight":2,"upstream_r":10,"features":{"site":"a","price":5,"user":1}}',
        '{"label":0,"weight":3,"upstream_r":10,"features":{"site":"a","price":4.5}}',
        "0 |site a",
    ]
    flags = ["--bucket", "price", "--ignore", "user", "--upstream-r", 100]
    assert cells(aggregate(lines, *flags).stdout) == {
        ("site", "a", "", ""): (132, 2),
        ("price", "[4,6)", "", ""): (32, 2),
        ("price", "", "", ""): (100, 0),
        ("site", "a", "price", "[4,6)"): (32, 2),
        ("site", "a", "price", ""): (100, 0),
    }


def test_only_the_chosen_pairs_are_counted_and_rare_values_are_merged():
    lines = ["click,a,b,c", "1,x,1,1", "0,x,1,2", "0,y,1,3"]
    found = cells(aggregate(lines, "--pairs", "a:b", "--min-count", 2).stdout)
    assert {(a, b) for a, _, b, _ in found} == {("a", ""), ("b", ""), ("c", ""), ("a", "b")}
    assert found["a", "(rare)", "b", "1"] == (1, 0)
    assert found["c", "(rare)", "", ""] == (3, 1)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("1 |tags a b", "--ignore tags"),
        ("1 |topic cars:0.7", "--ignore topic"),
        ("1 | word", "has no field"),
        ('{"label":2,"features":{"site":"a"}}', "--skip-bad-rows"),
    ],
)
def test_what_a_table_cannot_hold_fails_with_advice(line, advice):
    assert advice in aggregate(["0 |site a", line], status=1).stderr


def test_noise_repeats_only_under_a_seed():
    def noisy(*flags):
        return aggregate(["1 |site a"], "--noise-sigma", 17, *flags).stdout

    assert noisy() != noisy()
    assert noisy("--seed", 1) == noisy("--seed", 1)


def test_the_fit_does_as_well_as_training_on_the_rows_with_crosses(work, tmp_path):
    run("train", work / "train", "--out", tmp_path / "plain")
    run("train", work / "train", "--out", tmp_path / "crossed", "--cross", "all")
    fitted = nllh(work / "test", work / "model")
    assert fitted > nllh(work / "test", tmp_path / "plain") + 0.02
    assert fitted > nllh(work / "test", tmp_path / "crossed") - 0.003


def test_the_model_depends_on_the_seed_and_not_on_the_threads(work, tmp_path):
    def coefficients(*flags):
        run("fit", work / "tables", "--out", tmp_path / "model", *QUICK, *flags)
        return run("coefficients", "--model", tmp_path / "model").stdout

    alone = coefficients("--threads", 1)
    assert "ad:site,0:0," in alone
    assert coefficients("--threads", 3) == alone
    assert coefficients("--seed", 1) != alone


def test_a_folder_of_group_by_results_fits_like_the_tables(work, tmp_path):
    rows = list(displays(20_000, seed=1))
    for a, b in [("site", "ad"), ("hour", "site"), ("ad", "hour")]:
        folder = tmp_path / "tables" / f"{a}_{b}"
        folder.mkdir(parents=True)
        (folder / "_SUCCESS").write_text("{}")
        (folder / ".part-0.crc").write_bytes(b"\xff")
        for part in range(2):
            counts = Counter((x[a], x[b]) for _, x in rows[part::2])
            clicks = Counter((x[a], x[b]) for label, x in rows[part::2] if label)
            text = "".join(f"{i},{j},{n},{clicks[i, j]}\n" for (i, j), n in counts.items())
            content = gzip.compress(f"{a},{b},count,clicks\n{text}".encode())
            (folder / f"part-{part}.csv.gz").write_bytes(content)
    run("fit", tmp_path / "tables", "--out", tmp_path / "model", *QUICK)
    expected = nllh(work / "test", work / "model")
    assert nllh(work / "test", tmp_path / "model") == pytest.approx(expected, abs=0.002)


def test_noisy_tables_must_be_declared_and_can_then_be_merged(work, tmp_path):
    tables, model = tmp_path / "tables", tmp_path / "model"
    run("aggregate", work / "train", "--out", tables, "--noise-sigma", 10, "--seed", 1)
    assert "--noise-sigma" in run("fit", tables, "--out", model, status=1).stderr
    done = run("fit", tables, "--out", model, "--noise-sigma", 10, "--max-values", 6, *QUICK)
    assert "warning" not in done.stderr
    assert nllh(work / "test", model) > nllh(work / "test", work / "model") - 0.03


def test_a_failed_fit_names_its_cause_and_leaves_no_model(work, tmp_path):
    def failure(*arguments):
        done = run("fit", *arguments, "--out", tmp_path / "model", *QUICK, status=1)
        assert not (tmp_path / "model").exists()
        return done.stderr

    extra = tmp_path / "extra.csv"
    extra.write_text("site,ad,count,clicks\n0,0,9000,0\n")
    assert "site and site:ad disagree" in failure(work / "tables", extra)
    assert "diverged" in failure(work / "tables", "--step", 30)
    assert "make tables of it with aggregate" in failure(work / "train")
    extra.write_text("user,url,count,clicks\n" + "".join(f"{i},{i},2,1\n" for i in range(30_000)))
    assert "--max-values" in failure(extra)


def test_the_first_version_of_the_table_format_still_fits(tmp_path):
    run("fit", ROOT / "tests/formats/tables-v1.csv", "--out", tmp_path / "model", *QUICK)
    queries = [
        {"site": "news.example", "price": 5},
        {"site": "news.example"},
        {"site": 'a, "b"', "price": 4},
        {"site": "never named", "price": 5.5},
    ]
    assert predict(tmp_path / "model", *queries) == pytest.approx([0.05, 0.2, 0.3, 0.05], abs=0.005)


def test_a_daemon_started_from_a_fit_learns_on_without_wrecking_it(work):
    def progressive_loss(*flags):
        with Daemon("--bits", 16, *flags) as daemon:
            daemon.send((work / "test").read_bytes())
            return daemon.stats()["log_loss"]

    frozen = json.loads(run("evaluate", work / "test", "--model", work / "model", "--json").stdout)
    warm = progressive_loss("--model", work / "model")
    assert warm < frozen["log_loss"] * 1.005
    assert warm < progressive_loss("--cross", "all")


def test_a_fit_with_nulls_keeps_its_level_as_it_begins_to_learn(tmp_path):
    def events(count, seed):
        rng = random.Random(seed)
        for _ in range(count):
            features = {f"f{i}": rng.choice(["a", "b", None]) for i in range(8)}
            yield event(int(rng.random() < 0.02), **features)

    log, tables, model = (tmp_path / name for name in ("log.jsonl", "tables.csv", "fit.model"))
    log.write_text("\n".join(events(20_000 if SANITIZED else 150_000, seed=1)) + "\n")
    run("aggregate", log, "--out", tables)
    run("fit", tables, "--out", model, "--bits", 16)
    queries = [json.loads(line)["features"] for line in events(300, seed=2)]
    with Daemon("--model", model) as daemon:
        before = sum(daemon.predict_all(queries))
        for seed in range(3, 13):
            daemon.send(events(100, seed))
            assert sum(daemon.predict_all(queries)) == pytest.approx(
                before, rel=0.3 if SANITIZED else 0.1
            )


def test_a_daemon_learns_to_tell_apart_values_that_the_tables_never_named(work):
    with Daemon("--model", work / "model") as daemon:
        assert daemon.predict(site="good", ad=1) == daemon.predict(site="(rare)", ad=1)
        rates, draw = [("good", 0.6), ("bad", 0.1)] * 1000, random.Random(1)
        daemon.send(event(int(draw.random() < rate), site=site, ad=1) for site, rate in rates)
        assert daemon.predict(site="good", ad=1) > 3 * daemon.predict(site="bad", ad=1)


@needs_shared
@pytest.mark.skipif(SANITIZED, reason="too slow under a sanitizer")
@pytest.mark.parametrize(
    ("name", "counting", "fitting", "least"),
    [
        ("adult", [], [], 0.420),
        ("adult", [], ["--l2-single", 1, "--l2-pair", 100], 0.423),
        ("bank", [], ["--l2-single", 1, "--l2-pair", 100], 0.459),
        ("adult", ["--noise-sigma", 17, "--folds", 1], ["--noise-sigma", 17], 0.405),
    ],
)
def test_quality_on_public_data(tmp_path, name, counting, fitting, least):
    train, test = (SHARED / "data" / f"{name}-coded-{part}.csv" for part in ("train", "test"))
    run("aggregate", train, "--out", tmp_path / "tables", "--seed", 1, *counting)
    run("fit", tmp_path / "tables", "--out", tmp_path / "model", *fitting)
    assert nllh(test, tmp_path / "model") >= least


@needs_shared
@pytest.mark.skipif(SANITIZED, reason="too slow under a sanitizer")
@pytest.mark.parametrize(("name", "least"), [("flights", 0.255), ("nycflights13", 0.21)])
def test_a_default_fit_is_calibrated_where_fields_follow_from_one_another(tmp_path, name, least):
    """On Flights p was once 7% too low, and on NYC flights the search chose to overfit: 0.07."""
    unpack = ["zstd", "-dc", SHARED / "data" / f"{name}.csv.zst"]
    header, *rows = subprocess.check_output(unpack, text=True).splitlines(keepends=True)
    random.Random(1).shuffle(rows)
    train, test, tables, model = (tmp_path / n for n in ("train", "test", "tables", "model"))
    test.write_text(header + "".join(rows[: len(rows) // 5]))
    train.write_text(header + "".join(rows[len(rows) // 5 :]))
    run("aggregate", train, "--out", tables, "--min-count", 20)
    run("fit", tables, "--out", model)
    report = json.loads(run("evaluate", test, "--model", model, "--json").stdout)
    assert report["calibration"] == pytest.approx(1, abs=0.03)
    assert report["nllh"] >= least
