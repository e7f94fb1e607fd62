"""The `--config` file of `serve` is TOML."""

import pytest
from harness import Daemon, event, run
from logs import SMALL, save

UNSET = {"CLICKODDS_DATA_DIR": ""}


def test_a_hash_in_a_string_is_no_comment_and_an_array_may_span_lines(tmp_path):
    text = f"""
        ignore = ["slot#1"]  # A comment.
        cross = [
          "site:ad",
          'ad:device',
        ]
        data-dir = "{tmp_path / "state"}"
        r = 10
    """
    features = {"site": "a", "ad": 1, "device": "tv", "slot#1": 2}
    with Daemon("--config", save(tmp_path / "config", text), *SMALL, env=UNSET) as daemon:
        daemon.send([event(1, **features)])
        explained = daemon.call("POST", "/v1/explain", {"features": features})
    fields = {part["field"] for part in explained["contributions"]}
    assert fields == {"site", "ad", "device", "ad:site", "ad:device"}
    assert explained["r"] == 10
    assert any((tmp_path / "state").iterdir())


def test_a_table_is_refused_by_its_name(tmp_path):
    config = save(tmp_path / "config", "[serve]\nr = 10\n")
    assert "such as [serve]" in run("serve", "--config", config, status=2).stderr


@pytest.mark.parametrize(
    "line", ['monitor = ["site"', 'data-dir = "state', "r = 2", "guard", "join-window = 10m"]
)
def test_what_is_not_toml_is_refused_by_its_line(line, tmp_path):
    config = save(tmp_path / "config", f"r = 10\n{line}")
    assert f"{config}:2: this is not TOML" in run("serve", "--config", config, status=2).stderr


@pytest.mark.parametrize("word", ["2024_01", "1.10"])
def test_a_name_that_toml_reads_as_a_number_is_refused(word, tmp_path):
    config = save(tmp_path / "config", f'r = 1_0\nignore = ["größe", {word}]')
    assert f'write "{word}"' in run("serve", "--config", config, status=2).stderr
    with Daemon("--config", save(config, f'r = 1_0\nignore = ["{word}", 7]'), *SMALL) as daemon:
        assert daemon.call("GET", "/v1/features")["ignore"] == [word, "7"]
