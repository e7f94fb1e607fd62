"""Parquet, as pyarrow writes it."""

import datetime
import decimal
import random

import pytest
from harness import Daemon, run
from logs import (
    SMALL,
    as_csv,
    as_flattened,
    as_nested,
    make_rows,
    predictions,
    results,
    save,
    weights_of,
)
from parquet import pa, pq, write_parquet

ROWS = make_rows(5000)  # More than are read at once.
FLAT = [as_flattened(row) for row in ROWS]
FLAGS = (*SMALL, "--flatten", "--numeric", "imp.floor")


def trained(log, *flags):
    model = log.with_suffix(".model")
    run("train", log, "--out", model, *flags)
    return model


@pytest.fixture(scope="module")
def twin(tmp_path_factory):
    """The log as CSV, and its model."""
    log = save(tmp_path_factory.mktemp("twin") / "log.csv", as_csv(FLAT))
    return log, trained(log, *FLAGS)


def retyped(types):
    table = pa.Table.from_pylist(FLAT)
    return table.cast(pa.schema([(f.name, types.get(f.name, f.type)) for f in table.schema]))


WAYS = {
    "snappy": lambda: (FLAT, {}),
    "zstd, in small groups": lambda: (FLAT, {"compression": "zstd", "row_group_size": 700}),
    "gzip, in version 2 pages": lambda: (FLAT, {"compression": "gzip", "data_page_version": "2.0"}),
    "nested": lambda: ([as_nested(row) for row in ROWS], {}),
    "narrow types": lambda: (
        retyped({"label": pa.bool_(), "imp.ad.id": pa.uint8(), "imp.floor": pa.float32()}),
        {},
    ),
    "as pandas has it": lambda: (
        retyped(
            {"site.domain": pa.dictionary(pa.int8(), pa.string()), "imp.ad.id": pa.float64()}
        ).append_column("__index_level_0__", pa.array(range(len(FLAT)))),
        {},
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_parquet_gives_the_model_of_the_same_log_as_csv(way, twin, tmp_path):
    rows, options = WAYS[way]()
    log = write_parquet(tmp_path / "log", rows, **options)
    assert trained(log, *FLAGS).read_bytes() == twin[1].read_bytes()


def test_every_command_reads_a_folder_of_parts(twin, tmp_path):
    log, model = twin
    parts = tmp_path / "parts"
    parts.mkdir()
    write_parquet(parts / "part-0.parquet", FLAT[:3000])
    write_parquet(parts / "part-1.parquet", FLAT[3000:])
    save(parts / "_SUCCESS", "")
    for command, *flags in [
        ("predict", "--model", model),
        ("evaluate", "--model", model),
        ("sample", "-r", 5),
        ("aggregate", "--out", "-"),
    ]:
        assert run(command, parts, *flags).stdout == run(command, log, *flags).stdout, command
    with Daemon(*FLAGS) as daemon:
        run("send", parts, "--to", daemon.events)
        assert weights_of(save(tmp_path / "served", daemon.model())) == weights_of(model)


def test_a_cell_has_the_text_that_a_query_would_send(tmp_path):
    columns = {
        "click": [1, 0],
        "user": pa.array([2**64 - 1, None], pa.uint64()),
        "day": [datetime.date(2025, 3, 1), None],
        "price": [decimal.Decimal("1.25"), None],
        "score": [0.1, float("nan")],
        "tags": [["a", "b"], []],
        "topic": pa.array([[("cars", 0.5)], None], pa.map_(pa.string(), pa.float64())),
    }
    model = trained(write_parquet(tmp_path / "log", pa.table(columns)), *SMALL)
    assert set(weights_of(model)) == {
        ("user", "18446744073709551615"),
        ("day", "2025-03-01"),
        ("price", "1.25"),
        ("score", "0.1"),
        ("tags", "a"),
        ("tags", "b"),
        ("topic", "cars"),
    }


def test_timestamps_join_clicks_to_impressions(tmp_path):
    start = datetime.datetime(2025, 3, 1, tzinfo=datetime.UTC)
    columns = {
        "id": ["a", "b", None, None],
        "ts": [start + datetime.timedelta(seconds=s) for s in (0, 1, 10.5, 600)],
        "app": [1, 2, None, None],
        "click": [None, None, "a", "b"],
    }
    log = write_parquet(tmp_path / "log", pa.table(columns))
    stats = results("train", log, "--join-window", "1m", "--close-windows", "--out", tmp_path / "m")
    assert (stats["learned"], stats["positives"]) == (2, 1)


def test_fit_reads_a_report(tmp_path):
    columns = {"device": ["phone", "tv"], "impressions": [9000, 1000], "clicks": [90.0, 30.0]}
    path = write_parquet(tmp_path / "report", pa.table({**columns, "ctr": [0.01, 0.03]}))
    run("fit", path, "--out", tmp_path / "m")
    p = predictions("-", "--model", tmp_path / "m", stdin="device\nphone\ntv\n")
    assert p == pytest.approx([0.01, 0.029], rel=0.08)


def test_damage_is_an_error_and_never_a_wrong_model(tmp_path):
    path = write_parquet(tmp_path / "log", FLAT, write_page_checksum=True)
    whole = path.read_bytes()
    chunk = pq.read_metadata(path).row_group(0).column(1)
    page_end = chunk.dictionary_page_offset + chunk.total_compressed_size
    flipped = bytearray(whole)
    flipped[page_end - 20] ^= 1
    noise = random.Random(1).randbytes(200)
    for damaged in whole[:-1], whole[:500], bytes(flipped), whole[:-208] + noise + whole[-8:]:
        train = ("train", save(path, damaged), "--skip-bad-rows", "--out", tmp_path / "m")
        assert f"{path}: the Parquet file is damaged" in run(*train, status=1).stderr
    assert not (tmp_path / "m").exists()


def test_parquet_through_a_pipe_is_refused_with_the_reason(tmp_path):
    piped = write_parquet(tmp_path / "log", FLAT[:9]).read_bytes().decode(errors="surrogateescape")
    done = run("train", "-", "--out", tmp_path / "m", stdin=piped, status=1)
    assert "read from its end" in done.stderr


SPARK_VECTOR = pa.struct(
    [
        ("type", pa.int8()),
        ("size", pa.int32()),
        ("indices", pa.list_(pa.int32())),
        ("values", pa.list_(pa.float64())),
    ]
)
VECTORS = {
    "spark": pa.array(
        [{"type": 1, "values": [0.5, 0, 2]}, {"type": 0, "size": 3, "indices": [1], "values": [1]}],
        SPARK_VECTOR,
    ),
    "floats": pa.array([[0.5, 0, 2], [0, 1, 0]], pa.list_(pa.float32())),
}


@pytest.mark.parametrize("kind", VECTORS)
def test_a_vector_has_an_amount_for_each_position(kind, tmp_path):
    log = write_parquet(tmp_path / "log", pa.table({"label": [1, 0], "features": VECTORS[kind]}))
    text = save(tmp_path / "text", "1 |features 0:0.5 2:2\n0 |features 1\n")
    assert weights_of(trained(log, *SMALL)) == weights_of(trained(text, *SMALL))


def test_rarer_types_are_read_as_meant(tmp_path):
    columns = {
        "click": [1],
        "tags": pa.array([["a", "b"]], pa.list_view(pa.string())),
        "until": [datetime.datetime(9999, 12, 31)],
    }
    log = write_parquet(tmp_path / "log", pa.table(columns), use_deprecated_int96_timestamps=True)
    features = set(weights_of(trained(log, *SMALL)))
    assert features == {("tags", "a"), ("tags", "b"), ("until", "9999-12-31")}


def test_a_label_may_lie_within_a_record(tmp_path):
    log = write_parquet(tmp_path / "log", [{"after": {"won": True, "site": "a"}}])
    model = trained(log, *SMALL, "--flatten", "--label", "after.won")
    assert set(weights_of(model)) == {("after.site", "a")}


def test_an_encrypted_file_is_said_to_be(tmp_path):
    log = save(tmp_path / "log", b"PARE" + random.Random(1).randbytes(200) + b"PARE")
    assert "is encrypted" in run("train", log, "--out", tmp_path / "m", status=1).stderr
    trained(save(log, "PARENT,label\na,1\n"), *SMALL)


@pytest.mark.parametrize("size, cause", [(400_000, "takes more than"), (20_000_000, "too large")])
def test_a_small_file_of_huge_rows_is_refused(size, cause, tmp_path):
    huge = pa.ListArray.from_arrays([0, size], pa.repeat(7, size))
    log = write_parquet(tmp_path / "log", pa.table({"click": [1], "ids": huge}))
    assert cause in run("train", log, "--out", tmp_path / "m", status=1).stderr
