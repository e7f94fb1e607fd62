"""Where a daemon keeps its state, by default and when it is told."""

import os
import re
import shutil
import stat

import pytest
from harness import ROOT, Daemon, run, wait_for

PORTS = ["--events", "127.0.0.1:0", "--http", "127.0.0.1:0"]
UNSET = {"CLICKODDS_DATA_DIR": ""}
LINES = ["1 |ad a", "0 |ad b"] * 100


def test_a_plain_serve_keeps_what_it_acknowledged_where_only_its_user_can_read(tmp_path):
    with Daemon("--bits", 10, env=UNSET, cwd=tmp_path, umask=0) as daemon:
        daemon.send(LINES)
        p = daemon.predict(ad="a")
        daemon.kill()
    with Daemon(env=UNSET, cwd=tmp_path, umask=0) as daemon:
        assert daemon.stats()["received"] == 200 and daemon.predict(ad="a") == p
    data = tmp_path / "clickodds-data"
    assert stat.S_IMODE(data.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in data.iterdir()} == {0o600}


def test_none_the_demo_and_a_replica_keep_nothing(tmp_path):
    def keeps_nothing(*flags, variable="", **more):
        with Daemon(*flags, env={"CLICKODDS_DATA_DIR": variable}, cwd=tmp_path, **more) as daemon:
            return "storage" not in daemon.stats() and not os.listdir(tmp_path)

    assert keeps_nothing("--bits", 10, "--data-dir", "none", variable="state")
    assert keeps_nothing("--bits", 10, variable="none")
    with Daemon("--bits", 10) as learner:
        follow = "--follow", f"http://{learner.http}"
        for variable in "", "state":
            assert keeps_nothing("--bits", 10, command="demo", variable=variable)
            assert keeps_nothing(*follow, variable=variable)
        assert keeps_nothing(*follow, "--data-dir", "none")
        error = run("serve", *PORTS, *follow, "--data-dir", tmp_path, status=2).stderr
        assert "--data-dir is for the learner" in error


def test_a_directory_that_cannot_be_used_is_named(tmp_path):
    assert "--data-dir is empty" in run("serve", *PORTS, "--data-dir", "", status=2).stderr
    (tmp_path / "clickodds-data").touch()
    error = run("serve", *PORTS, env=UNSET, cwd=tmp_path, status=1).stderr
    assert "clickodds-data" in error and "--data-dir" in error


def test_variables_alone_make_the_image_or_the_unit_a_replica():
    for file in "Dockerfile", "systemd/clickodds.service":
        text = (ROOT / "docker" / file).read_text()
        assert "--data-dir" not in text and re.search("CLICKODDS_DATA_DIR=.*/clickodds", text)
    with Daemon("--bits", 10) as learner:
        env = {"CLICKODDS_DATA_DIR": "/dev/null/x", "CLICKODDS_FOLLOW": f"http://{learner.http}"}
        with Daemon(env=env) as replica:
            wait_for(lambda: "model_version" in replica.stats())


@pytest.fixture
def models(tmp_path):
    for count in 100, 200:
        out = tmp_path / f"{count}.model"
        run("train", "-", "--bits", 10, "--out", out, stdin="\n".join(LINES[:count]))
    return tmp_path / "100.model", tmp_path / "200.model"


def refusal(model, data):
    return run("serve", *PORTS, "--model", model, "--data-dir", data, status=2).stderr


def test_a_model_file_is_refused_beside_state_that_did_not_start_from_it(models, tmp_path):
    first, other = models
    for name, flags in ("plain", ["--bits", 10]), ("from a file", ["--model", first]):
        with Daemon(*flags, "--data-dir", tmp_path / name) as daemon:
            daemon.send(LINES)
            p = daemon.predict(ad="a")
        error = refusal(other, tmp_path / name)
        assert all(way in error for way in ("leave out", "PUT /v1/model", "--data-dir none"))
        with Daemon(*flags, "--data-dir", tmp_path / name) as daemon:
            assert daemon.predict(ad="a") == p
    shutil.copy(other, first)  # The name is the same, and the model is not.
    assert "did not start from" in refusal(first, tmp_path / "from a file")
