"""How the daemon's CPU time and peak memory grow with fields, table size and connections."""

import tempfile
from pathlib import Path

from figures import table
from load import generate, ingest_cost


def row(name, events, cost):
    return [name, f"{1e9 * cost.cpu / events:,.0f}", f"{cost.peak_mib:,.0f}"]


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "text"
        for fields in (10, 39, 100, 400):
            events = 80_000_000 // fields
            generate(path, events, "vw", "--fields", fields)
            rows.append(row(f"{fields} fields", events, ingest_cost(path)))
        events = 4_000_000
        generate(path, events, "vw")
        for bits in (18, 22, 24, 26):
            rows.append(row(f"`--bits {bits}`", events, ingest_cost(path, "--bits", bits)))
        for count in (1, 10, 100, 1000):
            rows.append(row(f"{count} at once", events, ingest_cost(path, connections=count)))
    table(["", "CPU-nanoseconds an event", "Peak MiB"], rows)


if __name__ == "__main__":
    main()
