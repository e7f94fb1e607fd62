"""Where the program looks for its libraries."""

import os
import subprocess

from harness import PROGRAM


def test_no_library_is_loaded_from_the_working_directory(tmp_path):
    (tmp_path / "libstdc++.so.6").write_text("This is no library, and loading it would fail.")
    env = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    subprocess.run([PROGRAM, "--version"], cwd=tmp_path, env=env, check=True)
