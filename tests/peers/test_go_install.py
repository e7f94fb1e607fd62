"""The manual's way to install the Go client."""

import os
import re
import shutil
import subprocess

from harness import ROOT

MAIN = (
    'package main\n\nimport "clickodds"\n\nfunc main() { print(len(clickodds.Features{"a": 1})) }\n'
)


def test_the_install_lines_work_for_a_repository_on_github(tmp_path):
    """Go judges the path as GitHub's, and Git finds it on this disk and may look nowhere else."""
    path, repository, user = "github.com/example/ads", tmp_path / "ads", tmp_path / "user"
    shutil.copytree(ROOT / "proto/clients/go", repository / "proto/clients/go")
    user.mkdir()
    (user / "main.go").write_text(MAIN)
    (tmp_path / "gitconfig").write_text(
        f'[url "file://{repository}"]\ninsteadOf = https://{path}\n'
        "[user]\nname = test\nemail = test@example.invalid\n"
    )
    env = {
        **os.environ,
        "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig"),
        "GIT_ALLOW_PROTOCOL": "file",
        "GOPROXY": "direct",
        "GOSUMDB": "off",
        "GOMODCACHE": str(tmp_path / "modules"),
        "GOFLAGS": "-modcacherw -buildvcs=false",
    }

    def shell(folder, *lines):
        command = ["sh", "-ec", "\n".join(lines)]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    manual = (ROOT / "docs/clients.md").read_text().replace("HOST/PATH", path)
    shell(repository, "git init -b main", "git add .", "git commit -m client")
    shell(user, "go mod init user", *re.findall(r"^go mod .*", manual, re.MULTILINE), "go run .")
