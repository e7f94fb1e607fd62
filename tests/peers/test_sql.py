"""Runs the SQL of docs/aggregates.md in DuckDB, and fits what it writes."""

import json
import random
import re

import duckdb
import pytest
from harness import ROOT, run

QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/aggregates.md").read_text(), re.DOTALL)


def displays(count):
    draw = random.Random(1)
    for number in range(count):
        site = draw.choice(["news.example", 'a, "b"', "São Paulo", None])
        size, hour = draw.choice(["300x250", "728x90"]), draw.randrange(4)
        odds = 0.4 if (site is None) == (size == "728x90") else 0.1
        click = int(draw.random() < odds)
        yield {"id": number, "click": click, "site": site, "size": size, "hour": hour}


@pytest.mark.parametrize(
    ("query", "output", "pairs"), [(0, "tables.csv", "all"), (1, "site_size", "site:size")]
)
def test_the_documented_sql_gives_the_model_that_aggregate_does(
    tmp_path, monkeypatch, query, output, pairs
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(r) + "\n" for r in displays(20_000)))
    with duckdb.connect() as database:
        database.execute("CREATE TABLE log AS FROM read_json('log.jsonl')")
        database.execute(QUERIES[query])
    ignored = [] if pairs == "all" else ["--ignore", "hour"]
    run("aggregate", "log.jsonl", "--out", "own.csv", "--pairs", pairs, *ignored)

    def predictions(tables):
        done = run("fit", tables, "--out", "model", "--l2-single", 1, "--l2-pair", 3, "--json")
        assert json.loads(done.stdout)["rows"] == 20_000
        return [float(p) for p in run("predict", "log.jsonl", "--model", "model").stdout.split()]

    from_sql = predictions(output)
    assert max(from_sql) > 0.35 and min(from_sql) < 0.12
    assert from_sql == pytest.approx(predictions("own.csv"), abs=0.005)
    assert "choosing penalties" in run("fit", output, "--out", "model", "--iterations", 20).stderr
