"""Tables that have a column for each outcome, in `train` and in `send`."""

import random

import pytest
from harness import Daemon, run
from pytest import approx

CONFIG = 'bits = 12\n[models.buy]\noutcome = "conversion"\ngiven = "click"\n'
TRUTH = {"default": approx(0.3, abs=0.04), "buy": approx(0.5, abs=0.06)}


@pytest.fixture
def config(tmp_path):
    (tmp_path / "models.toml").write_text(CONFIG)
    return "--config", tmp_path / "models.toml"


def rows():
    rng = random.Random(1)
    for number in range(20_000):
        click = int(rng.random() < 0.3)
        yield f"s{number % 3}", click, int(click and rng.random() < 0.5)


def table(path, header, lines):
    path.write_text("\n".join([header, *(",".join(map(str, cells)) for cells in lines)]) + "\n")
    return path


def chances(daemon):
    answers = daemon.call("GET", "/v1/predict?site=s0&models=default,buy")["models"]
    return {name: answer["p"] for name, answer in answers.items()}


def test_send_gives_each_model_its_column(config, tmp_path):
    log = table(tmp_path / "log.csv", "site,click,conversion", rows())
    with Daemon(*config) as daemon:
        run("send", log, "--to", daemon.events)
        assert chances(daemon) == TRUTH
        stats = daemon.stats()
        assert [field["field"] for field in stats["fields"]] == ["site"]
        assert stats["unknown_query_fields"] == 0
        daemon.call("GET", "/v1/predict?site=s0&models=sell", status=404)


def test_train_shuffles_a_log_that_is_sorted_by_a_named_models_label(config, tmp_path):
    log = table(tmp_path / "log.csv", "site,click,conversion", sorted(rows(), key=lambda r: r[2]))
    assert "sorted by label" in run("train", log, *config, "--out", tmp_path / "m").stderr
    with Daemon("--model", tmp_path / "m") as daemon:
        assert chances(daemon) == TRUTH


def test_a_field_that_is_named_models_stays_a_feature():
    with Daemon("--bits", 12) as daemon:
        daemon.send(f"{int(i % 2)} |models m{i % 2}" for i in range(1000))
        assert daemon.call("GET", "/v1/predict?models=m1")["p"] > 0.9


@pytest.mark.parametrize(("misspelled", "positives"), [(0, 400), (200, 200)])
def test_a_table_of_impressions_is_joined_with_one_of_clicks(tmp_path, misspelled, positives):
    start = 1_700_000_000
    shown = table(
        tmp_path / "shown.csv", "id,ts,site", ((f"i{n}", start + n, "a") for n in range(4000))
    )
    ids = (("I" if n < 10 * misspelled else "i") + str(n) for n in range(0, 4000, 10))
    clicks = table(tmp_path / "clicks.csv", "click,ts", ((i, start + int(i[1:]) + 5) for i in ids))
    flags = "--join-window", "1m", "--close-windows", "--bits", 12, "--json"
    done = run("train", shown, clicks, *flags, "--out", tmp_path / "m")
    assert f'"positives":{positives},' in done.stdout
    assert ("50.0% of the clicks name no impression" in done.stderr) == (misspelled > 0)


def test_train_warns_of_an_outlier_also_when_it_learns_the_log_again(tmp_path):
    cells = [(1 + n % 4, int(n >= 4500)) for n in range(5000)]
    log = table(tmp_path / "log.csv", "price,click", [(100_000, 0), *cells])
    told = run("train", log, "--numeric", "price", "--bits", 12, "--out", tmp_path / "m").stderr
    assert "sorted by label" in told and "outliers were learned" in told
