"""No output is written over an input that it does not replace."""

import subprocess

import pytest
from harness import PROGRAM, run
from logs import SMALL, as_csv, make_rows, save


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "logs").mkdir()
    save(tmp_path / "logs" / "log", as_csv(make_rows(50)))
    save(tmp_path / "q", "0.5\n")
    run("train", "logs", "--out", "model", *SMALL, cwd=tmp_path)
    run("aggregate", "logs", "--out", "tables", cwd=tmp_path)
    (tmp_path / "link").symlink_to("model")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_command_refuses_to_write_over_its_input(folder):
    before = contents(folder)
    for command in [
        "evaluate logs --model model --html model",
        "evaluate logs --model model --html link",
        "evaluate logs --model model --html logs/log",
        "predict logs --model link --out ./model",
        "coefficients --model model --out model",
        "train logs --out logs/log",
        "sample logs/log -r 2 --out logs/log",
        "aggregate logs --out logs/log",
        "fit tables --out tables",
        "rescale q -r 2 --out q",
    ]:
        assert "would replace the input" in run(*command.split(), cwd=folder, status=2).stderr
    assert contents(folder) == before


def test_standard_input_and_output_count_too(folder):
    log = folder / "logs" / "log"
    before = log.read_bytes()
    with log.open() as reading, log.open("a") as appending:
        sample = [PROGRAM, "sample", "-r", "1"]
        assert subprocess.run([*sample, "-", "--out", log], stdin=reading).returncode == 2
        assert subprocess.run([*sample, log], stdout=appending).returncode == 2
    assert log.read_bytes() == before


def test_train_replaces_the_model_that_it_goes_on_from(folder):
    before = (folder / "model").read_bytes()
    run("train", "logs", "--model", "model", "--out", "model", cwd=folder)
    assert (folder / "model").read_bytes() != before
