"""Logs as warehouses, Vowpal Wabbit, libffm and XGBoost write them."""

import gzip
import json
import subprocess

import pytest
from harness import run
from logs import SMALL, predictions, results, save, weights_of


def train(folder, content, *flags, status=0):
    log = save(folder / "log", content)
    return run("train", log, "--out", folder / "m", "--json", *SMALL, *flags, status=status)


EVENT = b'{"label":1,"features":{"site":"a"}}\n'

# Each has the content, the flags that it needs, and the features that it means.
LOGS = {
    "spark's quotes": (
        'click,title\n1,"TV 55\\" wide"\n0,"say \\"hi\\", friend"\n',
        (),
        {("title", 'TV 55" wide'), ("title", 'say "hi", friend')},
    ),
    "a backslash before a closing quote": ('click,dir\n1,"C:\\"\n', (), {("dir", "C:\\")}),
    "hive": (
        "1\x01a\x01phone\n0\x01b\x01\\N\n",
        ("--columns", "label,site,device"),
        {("site", "a"), ("site", "b"), ("device", "phone")},
    ),
    "ids with commas": (
        "click\ttags\n1\t20001,20017\n0\t20001\n",
        (),
        {("tags", "20001,20017"), ("tags", "20001")},
    ),
    "nan": ("click,price\n1,1.5\n0,NaN\n0,nan\n0,NA\n", ("--numeric", "price"), {("price", "")}),
    "libffm": ("1 0:3:1 1:17:0.5\n0 0:4:1\n", (), {("0", "3"), ("0", "4"), ("1", "17")}),
    "xgboost's weights": ("1:1 2:0.5\n0:10 5:1\n", (), {("", "2"), ("", "5")}),
    "amounts without names": ("1 |e :1 :0\n-1 |e :0 :1\n", (), {("e", ""), ("e", "1")}),
    "gzip padded with zeros": (gzip.compress(EVENT) + bytes(512), (), {("site", "a")}),
    "redshift's escapes": (
        "click|name|n\n1|A \\| B|1\n0|C:\\\\|1\n",
        (),
        {("name", "A | B"), ("name", "C:\\"), ("n", "1")},
    ),
    "clickhouse's types": ("click\ta\nUInt8\tNullable(String)\n1\tx\n", (), {("a", "x")}),
    "carets": ("ad^keys^click\n7^a=1;b=2,3^1\n", (), {("ad", "7"), ("keys", "a=1;b=2,3")}),
    "kafka connect's envelope": (
        '{"schema":{"type":"struct"},"payload":{"label":1,"n":2,"site":"a"}}\n',
        ("--flatten", "--label", "payload.label", "--weight", "payload.n"),
        {("payload.site", "a")},
    ),
    "shift_jis": (
        "click,a\n1,京都\n0,テレビ\n".encode("cp932"),
        (),
        {("a", "京都"), ("a", "テレビ")},
    ),
    "gbk": ("click,a\n1,北京\n0,上海\n".encode("gbk"), (), {("a", "北京"), ("a", "上海")}),
    "cp1258 to its last letter": (
        "click,a\n1,Đa".encode("cp1258"),
        ("--encoding", "cp1258"),
        {("a", "Đa")},
    ),
    "utf-16 without a mark": ("click,city\n1,Köln\n".encode("utf-16-le"), (), {("city", "Köln")}),
}


@pytest.mark.parametrize("kind", LOGS)
def test_a_log_has_the_features_that_its_writer_meant(kind, tmp_path):
    content, flags, features = LOGS[kind]
    train(tmp_path, content, *flags)
    assert set(weights_of(tmp_path / "m")) == features


def test_a_weight_after_the_label_counts(tmp_path):
    train(tmp_path, "1:1 2:0.5\n0:10 5:1\n")
    weighted = weights_of(tmp_path / "m")
    train(tmp_path, "1 | 2:0.5\n0 10 | 5:1\n")
    assert weighted == weights_of(tmp_path / "m")


def test_zstd_with_the_longest_window(tmp_path):
    done = subprocess.run(["zstd", "--long=31"], input=EVENT, capture_output=True, check=True)
    assert json.loads(train(tmp_path, done.stdout).stdout)["learned"] == 1


def test_a_file_has_one_encoding(tmp_path):
    content = "click,city\n1,München\n".encode() + "0,München ".encode() + b"\xff\n"
    assert "log:3:" in train(tmp_path, content, "--skip-bad-rows").stderr
    assert set(weights_of(tmp_path / "m")) == {("city", "München")}


def test_a_folder_is_its_parts_in_order_of_their_numbers(tmp_path):
    parts = tmp_path / "log" / "dt=2025-01-01"
    parts.mkdir(parents=True)
    for name, text in {
        "part-9": "click,a\n1,x\n",
        "part-10": "click,a\n0,x\n",
        "part-11": "",
    }.items():
        save(parts / name, text)
    save(parts / "_SUCCESS", "{}")
    assert run("sample", tmp_path / "log", "-r", 1).stdout == "click,a\n1,x\n0,x\n"


@pytest.mark.parametrize(
    "content",
    [
        '{"id":"a","ts":"2017-11-06T16:00:00Z","features":{"app":1}}\n'
        '{"id":"b","ts":"2017-11-06T16:00:01Z","features":{"app":2}}\n'
        '{"click":"a","ts":"2017-11-06T17:00:10.5+01:00"}\n'
        '{"click":"b","ts":"2017-11-06T16:00:10-01:00"}\n',
        "id,ts,app,click\na,1509984000,1,\nb,1509984001,2,\n,1509984010,,a\n,1509987610,,b\n",
        "id,ts,app,click\na,1509984000000,1,\nb,1509984001000,2,\n,1509984010500,,a\n"
        ",1509987610000,,b\n",
        '{"id":"a","ts":1509984000000000,"features":{"app":1}}\n'
        '{"id":"b","ts":1509984001000000,"features":{"app":2}}\n'
        '{"click":"a","ts":1509984010000000000}\n{"click":"b","ts":1509987610}\n',
    ],
    ids=["rfc 3339", "click rows", "milliseconds", "finer units"],
)
def test_clicks_are_joined_by_their_times(content, tmp_path):
    stats = json.loads(train(tmp_path, content, "--join-window", "1m", "--close-windows").stdout)
    assert (stats["learned"], stats["positives"]) == (2, 1)


@pytest.mark.parametrize(
    "content, flags, cause",
    [
        ("ad\tIsClick\n1\t0\n2\t\n", ("--label", "IsClick"), "IsClick is empty"),
        ('{"click":1,"features":{"site":"a"}}\n', (), "add --label click"),
        ('{"_label":1,"features":{"13":0.5}}\n', ("--label", "_label"), "Vowpal Wabbit's JSON"),
        ('{"label":1,"imp":[{"banner":{"w":300}}]}\n', (), "needs --flatten"),
        ("click,a\n1,Москва\n0,Казань\n".encode("cp1251"), (), "--encoding windows-1251"),
    ],
)
def test_a_refusal_names_the_cause(content, flags, cause, tmp_path):
    said = train(tmp_path, content, *flags, status=1).stderr
    assert cause in said
    assert "--join-window" not in said


def test_a_key_beside_features_is_named(tmp_path):
    said = train(tmp_path, '{"label":1,"site":"a","features":{"hour":3}}\n' * 3).stderr
    assert said.count("the key site in line 1 is not learned") == 1


def test_a_word_that_touches_the_pipe_is_a_tag(tmp_path):
    train(tmp_path, "1 |a x\n0 |a y\n")
    model = ("--model", tmp_path / "m")
    assert len(set(predictions("-", *model, stdin="tag7|a x\n1|a x\n|a x\n"))) == 1
    assert "1,tag7," in run("predict", "-", *model, "--ids", stdin="tag7|a x\n").stdout


def test_served_p_is_no_feature_in_a_table_either(tmp_path):
    log = save(tmp_path / "log", "click,site,served_p\n1,a,0.25\n")
    assert results("train", log, "--out", tmp_path / "m")["learned"] == 1
    assert set(weights_of(tmp_path / "m")) == {("site", "a")}
