"""libclickodds as its users get it: installed, and used from C, CMake and Python."""

import json
import os
import re
import subprocess
import sys

import pytest
from bidder import BUILD
from harness import ROOT, Daemon, free_port, run, wait_for

sys.path.insert(0, str(ROOT / "proto/clients/python"))
import clickodds

MANUAL = (ROOT / "docs/library.md").read_text()
SHARED, ITEMS = {"site": "site1.example"}, [{"ad": "ad1"}, {"ad": "ad2"}]  # As in the manual.


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def shell(folder, *lines, **env):
    command = ["sh", "-ec", "\n".join(lines)]
    done = subprocess.run(command, cwd=folder, env={**os.environ, **env}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


@pytest.fixture(scope="module")
def libdir(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed")
    shell(prefix, f"cmake --install {BUILD} --prefix {prefix}")
    library = next(prefix.rglob("libclickodds.so.1"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLICKODDS_LIBRARY", str(library))
        yield library.parent


@pytest.fixture(scope="module", params=[[], ["--interactions"]], ids=str)
def learner(request):
    with Daemon("--bits", 14, *request.param) as daemon:
        daemon.send(run("generate", "--count", 20_000, "--ctr", 0.1).stdout.encode())
        yield daemon


def p_of(daemon):
    return daemon.call("POST", "/v1/predict/batch", {"shared": SHARED, "items": ITEMS})["p"]


def test_the_library_exports_only_its_api_and_needs_few_others(libdir):
    symbols = shell(libdir, "nm -D --defined-only -j libclickodds.so").split()
    header = (ROOT / "server/library/clickodds.h").read_text()
    assert set(symbols) == set(re.findall(r"(clickodds_\w+)\(", header))
    needed = re.findall(r"NEEDED.*\[(lib[\w+]+)", shell(libdir, "readelf -d libclickodds.so"))
    runtimes = {"libc", "libm", "libgcc_s", "libstdc++"}
    assert set(needed) - runtimes == {"libfmt", "libhwy", "libsimdjson", "libutf8proc"}


def test_the_manuals_c_program_gives_the_daemons_p(libdir, learner, tmp_path):
    (tmp_path / "bid.c").write_text(example("c"))
    project = "cmake_minimum_required(VERSION 3.16)\nproject(bid C)\nadd_executable(bid bid.c)\n"
    (tmp_path / "CMakeLists.txt").write_text(project + example("cmake"))
    out = shell(
        tmp_path,
        example("sh").replace("cc ", "cc -std=c99 -Wall -Wextra -pedantic -Werror ", 1),
        f"cmake -G Ninja -B build -Dclickodds_DIR={libdir}/cmake/clickodds >&2",
        "cmake --build build >&2",
        f"./bid http://{learner.http}; build/bid http://{learner.http}",
        PKG_CONFIG_PATH=f"{libdir}/pkgconfig",
        LD_LIBRARY_PATH=str(libdir),
    )
    assert list(map(float, out.split())) == pytest.approx(2 * p_of(learner), abs=1e-9)


def test_a_model_answers_as_a_client_does(libdir, learner):
    url = f"http://{learner.http}"
    shared = {"site": ["site1.example", "site2.example"], "hour": 14.0, "interest": {"cars": 0.5}}
    with clickodds.Model.follow(url) as model, clickodds.Client(url, timeout=60) as client:
        for items in [], [{}, {"site": None, "ad": "never seen"}]:
            for uncertainty in False, True:
                for verb in "predict", "predict_batch":
                    ours, theirs = (
                        getattr(one, verb)(shared, items, uncertainty=uncertainty)
                        for one in (model, client)
                    )
                    assert ours == theirs
        assert model.staleness < 60 and model.trouble is None
        with pytest.raises(clickodds.QueryError, match="400.*interest"):
            model.predict({"interest": {"cars": 1e30}})
    with pytest.raises(ValueError, match="closed"):
        model.predict({})


def test_a_model_says_what_is_wrong(libdir, tmp_path):
    (tmp_path / "junk").write_text("not a model, but long enough to have a header")
    for name, words in ("junk", "cannot load .*junk"), ("missing", "No such file"):
        with pytest.raises(OSError, match=words):
            clickodds.Model.open(tmp_path / name)
    with pytest.raises(OSError, match="must start with http"):
        clickodds.Model.follow("localhost")

    port = free_port()
    with pytest.raises(TimeoutError, match="no model has arrived"):
        clickodds.Model.follow(f"http://127.0.0.1:{port}", timeout=0.05)
    with clickodds.Model.follow(f"http://127.0.0.1:{port}", timeout=0) as model:
        assert "connect" in wait_for(lambda: model.trouble) and model.staleness == float("inf")
        with pytest.raises(clickodds.QueryError, match="503"):
            model.predict({})
        with Daemon("--bits", 10, "--flatten", http=port) as daemon:
            nested = {"device": {"geo": {"country": "DE"}}}
            daemon.send([json.dumps({"label": 1, **nested})])
            wait_for(lambda: model.trouble is None and model.predict({}).model_version == 1)
            assert model.predict(nested).p == [daemon.predict(**nested)] != model.predict({}).p


def test_a_model_says_when_its_queries_are_spelled_otherwise(libdir, learner, tmp_path):
    lines = run("generate", "--count", 400, "--seed", 1).stdout.splitlines()
    right = [json.loads(line)["features"] for line in lines]
    wrong = [one | {"ad": one["ad"].replace("ad", "ad-")} for one in right]
    (tmp_path / "model").write_bytes(learner.model())
    for model in (
        clickodds.Model.open(tmp_path / "model"),
        clickodds.Model.follow(f"http://{learner.http}"),
    ):
        with model:
            assert model.skew is None
            skew = wait_for(lambda model=model: model.predict_batch({}, wrong) and model.skew)
            assert re.search(r'field ad .* queries have "ad-\d+", and events have "ad\d+"', skew)
            wait_for(lambda model=model: model.predict_batch({}, right) and not model.skew)
