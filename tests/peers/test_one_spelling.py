"""One log, as pandas and DuckDB export it, gives one p."""

import json
import random
import sys
from datetime import date
from decimal import Decimal
from urllib.parse import urlencode

import duckdb
import numpy as np
import pytest
from harness import ROOT, Daemon, run
from logs import SMALL, predictions
from parquet import pa, pq

sys.path.insert(0, str(ROOT / "proto/clients/python"))
import clickodds  # noqa: E402

# For each field, a value that doubles the odds and one that does not.
VALUES = {
    "is_app": [True, False],
    "floor": [Decimal("1.500000000"), Decimal("0E-9")],
    "rate": [5e-05, 14.0],
    "ad": [7, None],
    "day": [date(2025, 3, 1), date(2025, 3, 2)],
    "city": ["Ma\u0301laga", "NA"],
    "zip": ["007", "7"],
    "tags": [["cars", "new york", "it's"], []],
    "sizes": [[1, 20], [3]],
}
IN_JSON = {"floor": [1.5, 0], "day": ["2025-03-01", "2025-03-02"], "city": ["M\u00e1laga", "NA"]}
USUAL = {field: values[1] for field, values in (VALUES | IN_JSON).items()}
QUERIES = [USUAL, *(USUAL | {field: values[0]} for field, values in (VALUES | IN_JSON).items())]


def make_log(values):
    rng, rows = random.Random(1), []
    for _ in range(6000):
        picks = {field: rng.randrange(2) for field in values}
        odds = 2.0 ** (3 - sum(picks.values()))
        label = int(rng.random() < odds / (1 + odds))
        rows.append({"label": label} | {field: values[field][i] for field, i in picks.items()})
    return rows


def frame():
    """As pandas reads Parquet: lists are NumPy's, dates are times, and a gap makes ids floats."""
    return pa.Table.from_pylist(make_log(VALUES)).to_pandas(date_as_object=False)


def with_lists(table):
    return table.assign(**{name: table[name].map(np.ndarray.tolist) for name in ("tags", "sizes")})


def by_duckdb(options):
    def export(path):
        pq.write_table(pa.Table.from_pylist(make_log(VALUES)), f"{path}.source")
        duckdb.sql(f"COPY (FROM read_parquet('{path}.source')) TO '{path}' ({options})")

    return export


EXPORTS = {
    "pandas csv": lambda path: frame().to_csv(path),
    "pandas csv of lists": lambda path: with_lists(frame()).rename(columns=str.upper).to_csv(path),
    "pandas parquet": lambda path: frame().to_parquet(path),
    "pandas json": lambda path: frame().to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "duckdb csv": by_duckdb("FORMAT csv"),
    "duckdb csv with null marks": by_duckdb(r"FORMAT csv, NULLSTR '\N'"),
    "duckdb parquet": by_duckdb("FORMAT parquet"),
    "duckdb json": by_duckdb("FORMAT json"),
}


@pytest.fixture(scope="module")
def expected():
    """The p of a daemon that got the log in the queries' own spelling."""
    with Daemon(*SMALL) as daemon:
        rows = make_log(VALUES | IN_JSON)
        daemon.send(json.dumps({"label": row.pop("label"), "features": row}) for row in rows)
        usual, *others = all_p = daemon.predict_all(QUERIES)
    assert all(p > 1.3 * usual for p in others)
    return pytest.approx(all_p, rel=1e-6)


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_gives_the_same_p(export, expected, tmp_path):
    EXPORTS[export](tmp_path / "log")
    assert "warning" not in run("train", tmp_path / "log", *SMALL, "-o", tmp_path / "m").stderr
    lines = "\n".join(map(json.dumps, QUERIES))
    assert predictions("-", "--model", tmp_path / "m", stdin=lines) == expected
    with Daemon("--model", tmp_path / "m") as daemon:
        assert daemon.predict_all(QUERIES) == expected


def test_a_query_string_and_the_client_ask_what_json_does(expected, tmp_path):
    EXPORTS["duckdb parquet"](tmp_path / "log")
    run("train", tmp_path / "log", *SMALL, "-o", tmp_path / "m")
    usual = {field: values[1] for field, values in VALUES.items()}
    queries = [usual, *(usual | {field: values[0]} for field, values in VALUES.items())]
    with Daemon("--model", tmp_path / "m") as daemon:
        texts = (urlencode({k: v for k, v in query.items() if v is not None}) for query in queries)
        assert [daemon.call("GET", f"/v1/predict?{text}")["p"] for text in texts] == expected
        with clickodds.Client(f"http://{daemon.http}") as client:
            assert client.predict_batch({}, queries).p == expected
