"""Stored state that another release wrote, or that was written under other flags."""

import json
import random
import shutil
import struct

import pytest
from harness import ROOT, Daemon, Producer, event, run

PORTS = ["--events", "127.0.0.1:0", "--http", "127.0.0.1:0"]


@pytest.mark.parametrize("kind", ["checkpoint", "log"])
def test_a_file_of_a_later_version_stops_the_start_and_changes_nothing(tmp_path, kind):
    with Daemon("--bits", 12, "--data-dir", tmp_path) as daemon:
        daemon.send(["1 |a x"])
        daemon.call("POST", "/v1/checkpoint")
        daemon.send(["0 |a y"])
        daemon.kill()
    newest = max(tmp_path.glob(f"{kind}-*"))
    magic, rest = newest.read_bytes().split(b"\n", 1)
    newest.write_bytes(magic + b"\n" + struct.pack("<I", 99) + rest[4:])
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}

    error = run("serve", *PORTS, "--data-dir", tmp_path, status=1).stderr
    assert newest.name in error and "version 99" in error and "damaged" not in error
    assert files == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_data_directory_of_format_2_opens_whole(tmp_path):
    shutil.copytree(ROOT / "tests" / "formats" / "data-v2", tmp_path, dirs_exist_ok=True)
    query = {"site": "a", "ad": 1, "price": 0.5, "age": 30}
    with Daemon("--model", max(tmp_path.glob("checkpoint-*"))) as daemon:
        assert daemon.predict(**query) == pytest.approx(0.19681430488714435, rel=1e-6)
    with Daemon("--data-dir", tmp_path) as daemon, Producer(daemon, producer="v2") as producer:
        stats = daemon.stats()
        assert [stats[key] for key in ("received", "pending", "positives")] == [142, 29, 30]
        assert producer.resume == 20
        p = daemon.predict(**query)  # The log has been learned anew, by today's rule.
        assert p == pytest.approx(0.16644, rel=0.2)
        daemon.send([json.dumps({"conversion": "none", "ts": 1_601_000_000})])
        stats = daemon.stats()
        assert (stats["pending"], stats["positives"]) == (0, 31)


def test_a_data_directory_of_format_3_opens_whole(tmp_path):
    shutil.copytree(ROOT / "tests" / "formats" / "data-v3", tmp_path, dirs_exist_ok=True)
    with Daemon("--data-dir", tmp_path) as daemon, Producer(daemon, producer="v3") as producer:
        stats = daemon.stats()
        assert {
            name: [own[key] for key in ("received", "pending", "positives")]
            for name, own in ({"default": stats} | stats["models"]).items()
        } == {"default": [173, 31, 30], "buy": [173, 47, 13], "copy": [173, 31, 30]}
        assert producer.resume == 20
        query = {"features": {"site": "a", "ad": 1, "price": 0.5, "age": 30}}
        answers = daemon.call("POST", "/v1/predict?models=default,buy,copy", query)["models"]
        p = [answer["p"] for answer in answers.values()]  # The log has been learned anew.
        assert p == pytest.approx([0.31941, 0.61738, 0.31196], rel=0.1)


@pytest.mark.parametrize("name", ["model-v1", "model-v2"])
def test_an_upgraded_model_learns_its_fields_and_forgets_dead_ids(name):
    with Daemon("--model", ROOT / "tests" / "formats" / name, "--no-guard") as daemon:
        daemon.send(event(i % 2, site=f"dead{i}") for i in range(20_000))
        rng, rates = random.Random(1), {"a": 0.1, "b": 0.5, None: 0.25}
        sites = rng.choices(list(rates), k=30_000)
        daemon.send(event(int(rng.random() < rates[site]), site=site) for site in sites)
        assert {site: daemon.predict(site=site) for site in rates} == pytest.approx(rates, rel=0.15)
        assert daemon.stats()["fields"][0]["field"] == "site"
