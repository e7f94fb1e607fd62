"""One nested log, in each of the forms that DuckDB exports it in."""

import duckdb
import pytest
from harness import run
from logs import SMALL, as_csv, as_flattened, as_json_lines, as_nested, make_rows, save

ROWS = make_rows(3000)


@pytest.mark.parametrize(
    "options",
    ["FORMAT parquet", "FORMAT parquet, COMPRESSION zstd, PER_THREAD_OUTPUT", "FORMAT json"],
)
def test_an_export_gives_the_model_of_the_flat_log(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "flat.csv", as_csv([as_flattened(row) for row in ROWS]))
    save(tmp_path / "nested.jsonl", as_json_lines(map(as_nested, ROWS)))
    duckdb.sql(f"COPY (FROM read_json('nested.jsonl')) TO 'export' ({options})")
    for log in "flat.csv", "export":
        run("train", log, "--out", f"{log}.model", *SMALL, "--flatten", "--bucket", "imp.floor")
    assert (tmp_path / "export.model").read_bytes() == (tmp_path / "flat.csv.model").read_bytes()
