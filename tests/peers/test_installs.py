"""The manual's ways to install each client, followed outside the checkout, and its examples."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bidder import BUILD
from harness import ROOT, Daemon, event

PATH = "github.com/example/ads"
SHARED, ITEMS = {"site": "news.example"}, [{"ad": 17}, {"ad": 18}]  # As in the manual.


def examples(language):
    """Of the Producer and the Client, and of the Model."""
    pages = "".join((ROOT / "docs" / page).read_text() for page in ("clients.md", "library.md"))
    return re.findall(rf"```{language}\n(.*?)```", pages.replace("HOST/PATH", PATH), re.DOTALL)


def install_lines(start):
    return re.findall(rf"^(?:{start}) .*", "".join(examples("sh")), re.MULTILINE)


@pytest.fixture
def shell(tmp_path):
    """Go judges the path as GitHub's, and Git finds it on this disk and may look nowhere else."""
    repository = tmp_path / "repository"
    shutil.copytree(ROOT / "proto/clients", repository / "proto/clients")
    (tmp_path / "gitconfig").write_text(
        f'[url "file://{repository}"]\ninsteadOf = https://{PATH}\ninsteadOf = https://{PATH}.git\n'
        "[user]\nname = test\nemail = test@example.invalid\n"
    )
    git = {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig"), "GIT_ALLOW_PROTOCOL": "file"}

    def run(*lines, cwd=tmp_path, **env):
        command, env = ["sh", "-ec", "\n".join(lines)], {**os.environ, **git, **env}
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("git init -b main", "git add .", "git commit -m clients", cwd=repository)
    return run


@pytest.fixture
def daemon():
    with Daemon("--bits", 12) as started:
        started.send(event(int(i % 7 < i % 2 + 1), **SHARED, **ITEMS[i % 2]) for i in range(1000))
        yield started


def program_for(daemon, language):
    code = "".join(examples(language)).replace("7600", str(daemon.events_port))
    return code.replace("7601", str(daemon.http_port))


def check(output, daemon):
    """The examples send one click, and print the p of a Client and of a Model."""
    p = daemon.call("POST", "/v1/predict/batch", {"shared": SHARED, "items": ITEMS})["p"]
    printed = re.findall(r"\[(.*?)\]", output)
    assert [json.loads(f"[{re.sub(',? ', ',', one)}]") for one in printed] == [p, p]
    assert daemon.stats()["received"] > 1000


def test_python_from_a_git_url(shell, daemon, tmp_path):
    (tmp_path / "bid.py").write_text(program_for(daemon, "python"))
    [line] = install_lines("pip")
    shell(f"{sys.executable} -m {line} -q --no-index --no-build-isolation --target site")
    check(shell(f"{sys.executable} bid.py", PYTHONPATH="site", LD_LIBRARY_PATH=BUILD), daemon)


def test_go_from_a_git_url(shell, daemon, tmp_path):
    # The manual leaves out what is done about each error.
    code = re.sub(r"\n\n|\n$", "\nif err != nil { panic(err) }\n", program_for(daemon, "go"))
    imports = '"clickodds"; "clickodds/model"; "context"; "fmt"'
    (tmp_path / "user").mkdir()
    (tmp_path / "user/main.go").write_text(
        f"package main\nimport ({imports})\nfunc main() {{\nctx := context.Background()\n{code}}}"
    )
    env = {"GOPROXY": "direct", "GOSUMDB": "off", "GOMODCACHE": tmp_path / "modules"}
    # With -race, it shares the standard library that the other tests compile.
    env |= {"GOFLAGS": "-modcacherw -buildvcs=false -race", "CGO_ENABLED": "1", "CC": "gcc"}
    env |= {"PKG_CONFIG_PATH": BUILD, "LD_LIBRARY_PATH": BUILD}
    lines = ["go mod init user", *install_lines("go")]
    check(shell(*lines, "go run .", cwd=tmp_path / "user", **env), daemon)
    assert shell("go list -f {{.CgoFiles}} clickodds", cwd=tmp_path / "user", **env) == "[]\n"


def write_java(daemon, folder):
    (folder / "Bid.java").write_text(
        "import clickodds.*; import java.time.*; import java.util.*;\n"
        "class Bid { public static void main(String[] arguments) throws Exception {\n"
        f"{program_for(daemon, 'java')}}}}}"
    )


def test_java_from_a_git_url(shell, daemon, tmp_path):
    """It goes into a repository of its own, which shares the downloads of the user's."""
    (maven := tmp_path / "maven").mkdir()
    for group in "com", "net", "org":
        (usual := Path.home() / ".m2/repository" / group).mkdir(parents=True, exist_ok=True)
        (maven / group).symlink_to(usual)
    shell(*install_lines("git|mvn"), MAVEN_OPTS=f"-Dmaven.repo.local={maven}")
    group, name, version = re.findall(r">([^<\s]+)<", examples("xml")[0])
    write_java(daemon, tmp_path)
    jar = maven / group / name / version / f"{name}-{version}-all.jar"
    check(shell(f"java -cp {jar} Bid.java", LD_LIBRARY_PATH=BUILD), daemon)


def test_the_wheel_and_the_jar_have_the_library_inside(shell, daemon, tmp_path):
    (tmp_path / "bid.py").write_text(program_for(daemon, "python"))
    write_java(daemon, tmp_path)
    shell(
        f"{ROOT}/proto/clients/pack.sh {BUILD} .",
        f"python3 -m pip install -q --no-index --target site ./*-linux_{os.uname().machine}.whl",
        PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    )
    assert "site/clickodds/libsimdjson" in shell("ldd site/clickodds/libclickodds.so")
    check(shell(f"{sys.executable} bid.py", PYTHONPATH="site"), daemon)
    check(shell("java -cp ./*-all.jar Bid.java"), daemon)
