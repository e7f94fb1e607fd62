"""A folder that has a table's log is not just its files."""

import json

import pytest
from harness import run
from logs import save


def delta_table(folder, *commits):
    """Each file that is added has one row, whose field is the file's name."""
    (folder / "_delta_log").mkdir(parents=True)
    for version, actions in enumerate(commits):
        lines = "".join(json.dumps(action) + "\n" for action in actions)
        save(folder / "_delta_log" / f"{version:020}.json", lines)
        for added in (action["add"] for action in actions if "add" in action):
            path = folder / added["path"].replace("%20", " ")
            path.parent.mkdir(exist_ok=True)
            save(path, f"click,file\n1,{path.name}\n")
    return folder


def add(path, **more):
    return {"add": {"path": path, **more}}


def remove(path):
    return {"remove": {"path": path}}


def files_read(folder):
    return run("sample", folder, "-r", 1).stdout.replace("1,", "").split()[1:]


def test_a_delta_table_is_the_files_that_its_log_lists_oldest_first(tmp_path):
    table = delta_table(
        tmp_path / "lake" / "table",
        [{"metaData": {"configuration": {}}}, add("d=x%20y/z"), add("d=x%20y/old"), add("d=2/b")],
        [{"commitInfo": {}}, remove("d=x%20y/old"), add("d=x%20y/a")],
    )
    save(table / "uncommitted", "click,file\n1,uncommitted\n")
    assert files_read(table) == files_read(tmp_path / "lake") == ["z", "b", "a"]
    assert files_read(table / "d=x y") == ["z", "a"]


@pytest.mark.parametrize(
    "action, cause",
    [
        (add("a", deletionVector={"cardinality": 1}), "deletion vectors"),
        ({"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}}, "column mapping"),
        ({"remove": {}}, "damaged"),
    ],
)
def test_a_delta_table_that_needs_its_engine_is_refused(action, cause, tmp_path):
    table = delta_table(tmp_path / "table", [add("a")], [action, remove("a")])
    said = run("train", table, "--out", tmp_path / "m", status=1).stderr
    assert cause in said and "Export the rows" in said


@pytest.mark.parametrize("lost", [0, 1])
def test_a_delta_log_that_lacks_a_commit_is_refused(lost, tmp_path):
    table = delta_table(tmp_path / "table", [add("a")], [add("b")], [remove("a")])
    (table / "_delta_log" / f"{lost:020}.json").unlink()
    assert "lacks some" in run("fit", table, "--out", tmp_path / "m", status=1).stderr


@pytest.mark.parametrize(
    "marker, kind",
    [("metadata/v2.metadata.json", "Iceberg"), (".hoodie/hoodie.properties", "Hudi")],
)
def test_other_tables_are_refused_from_any_of_their_folders(marker, kind, tmp_path):
    for name in marker, "data/d=1/part":
        (tmp_path / "t" / name).parent.mkdir(parents=True)
        save(tmp_path / "t" / name, "click,a\n1,x\n")
    for folder in "t", "t/data", "t/data/d=1":
        said = run("train", tmp_path / folder, "--out", tmp_path / "m", status=1).stderr
        assert f"{kind} table" in said and "Export the rows" in said
