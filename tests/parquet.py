"""Writes Parquet, with the pyarrow that the program was built against if there is one."""

import os
import sys
from pathlib import Path

import pytest
from harness import ROOT

if os.environ.get("PARQUET") == "0":
    pytest.skip("the program was built without Parquet", allow_module_level=True)

sys.path.append(str(Path(os.environ.get("PYARROW") or ROOT / "build/arrow/pyarrow").parent))
pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")


def write_parquet(path, rows, **options):
    pq.write_table(pa.Table.from_pylist(rows) if isinstance(rows, list) else rows, path, **options)
    return path
