"""Stored state that another release wrote, or that was written under other flags."""

import struct

import pytest
from harness import Daemon, run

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
    newest.write_bytes(magic + b"\n" + struct.pack("<I", 3) + rest[4:])
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}

    error = run("serve", *PORTS, "--data-dir", tmp_path, status=1).stderr
    assert newest.name in error and "version 3" in error and "damaged" not in error
    assert files == {path: path.read_bytes() for path in tmp_path.iterdir()}
