"""The wheel, the jar and the archive, in a Debian that has only Python and Java. It needs root."""

import json
import shutil
import subprocess

import pytest
from harness import ROOT, Daemon, run

PYTHON = """
import clickodds
print(clickodds.Model.open("/ctr.model").predict({"ad": "ad1"}).p)
"""
JAVA = """
import clickodds.*; import java.nio.file.*; import java.util.*;
class Bid { public static void main(String[] arguments) throws Exception {
  Model model = Model.open(Path.of("/ctr.model"));
  System.out.println(Arrays.toString(model.predict(Map.of("ad", "ad1"), List.of()).p()));
}}
"""
C = r"""
#include <clickodds.h>
#include <stdio.h>
int main(void) {
  const char query[] = "{\"items\":[{\"ad\":\"ad1\"}]}";
  clickodds_scorer* scorer = clickodds_scorer_new(clickodds_open("/ctr.model", 0), 0);
  clickodds_answer answer;
  if (clickodds_score_json(scorer, query, sizeof query - 1, &answer, 0) != CLICKODDS_OK) return 1;
  printf("[%.17g]", answer.p[0]);
}
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare") / "root"
    packages = "--include=python3-venv,default-jre-headless"
    subprocess.run(
        ["mmdebstrap", "-q", "--variant=essential", packages, "bookworm", folder], check=True
    )
    shutil.copytree(ROOT / "build/clients", folder / "clients")
    lines = run("generate", "--count", 20_000, "--ctr", 0.1).stdout
    run("train", "-", "--out", folder / "ctr.model", "--bits", 14, stdin=lines)
    assert not [*folder.glob("usr/lib/*/libcurl*"), *folder.glob("usr/lib/*/libsimdjson*")]
    yield folder
    shutil.rmtree(folder)


def inside(root, script):
    """Java finds its own files through /proc, which is mounted for this script alone."""
    isolated = ["unshare", "--pid", "--fork", f"--root={root}", "--mount-proc"]
    command = [*isolated, "env", "-i", "PATH=/usr/bin", "sh", "-ec", script]
    return subprocess.run(command, capture_output=True, text=True)


def check_p(root, done):
    assert done.returncode == 0, done.stderr
    with Daemon("--model", root / "ctr.model") as daemon:
        assert json.loads(done.stdout) == [daemon.predict(ad="ad1")]


def test_the_wheel_scores_a_file_and_says_that_following_needs_libcurl(root):
    (root / "bid.py").write_text(PYTHON)
    install = "python3 -m venv /venv; /venv/bin/pip install -q --no-index /clients/*.whl"
    check_p(root, inside(root, f"{install}; /venv/bin/python /bid.py"))
    follow = (
        """/venv/bin/python -c 'import clickodds; clickodds.Model.follow("http://127.0.0.1:1")'"""
    )
    assert "following a learner needs libcurl" in inside(root, follow).stderr


def test_the_jar_scores_a_file(root):
    (root / "Bid.java").write_text(JAVA)
    [jar] = root.glob("clients/*-all.jar")
    subprocess.run(["javac", "--release", "17", "-cp", jar, root / "Bid.java"], check=True)
    check_p(root, inside(root, f"java -cp /clients/{jar.name}:/ Bid"))


def test_a_program_in_c_scores_a_file_with_the_archive(root):
    [archive] = root.glob("clients/libclickodds-*.tar.gz")
    subprocess.run(["tar", "-xf", archive, "-C", root], check=True)
    (root / "bid.c").write_text(C)
    flags = "$(PKG_CONFIG_PATH=libclickodds/lib/pkgconfig pkg-config --cflags --libs clickodds)"
    subprocess.run(f"cc bid.c {flags} -o bid", shell=True, cwd=root, check=True)
    check_p(root, inside(root, "cd /; ./bid"))  # The path to the library is relative.
