"""Drift, adaptive sampling and the guard, on generated traffic. Prints Markdown tables."""

import argparse
import tempfile
from pathlib import Path
from statistics import fmean

from experiments import CTR, adaptive_and_uniform, drift, worst_change_before_a_hold
from figures import mean_and_range, table


def drift_table(folder, seeds):
    changes = {
        "weights and rate, after 20,000 clicks": ((), {}),
        "the same, after 200,000": ((), {"clicks_before": 200_000, "upstream_r": 5}),
        "the same, after 20,000, `--fields 1`": (("--fields", 1), {}),
        "rate alone, after 20,000": ((), {"new_weights": False}),
    }
    rows = []
    for name, (shape, options) in changes.items():
        *figures, holds = zip(*(drift(folder, s, *shape, **options) for s in seeds), strict=True)
        rows.append([name, *(mean_and_range(x, ".2f") for x in figures), sum(holds)])
    table(["Change", "Calibration", "At the end", "Gain", "A new model's gain", "Holds"], rows)


def sampling_table(folder, seeds):
    rows = []
    for r in 30, 100, 300:
        pairs = [adaptive_and_uniform(folder, seed, 10_000, r) for seed in seeds]
        cells = [
            f"{fmean(t.gain for t in trials):.3f} from {fmean(t.kept for t in trials):,.0f}"
            for trials in zip(*pairs, strict=True)
        ]
        wins = sum(adaptive.gain > uniform.gain for adaptive, uniform in pairs)
        rows.append([r, *cells, f"{wins} of {len(pairs)}"])
    table(["r", "Adaptive", "Uniform", "Adaptive wins"], rows)


def guard_table(folder, seeds):
    def cell(clicks, ctr):
        trials = [worst_change_before_a_hold(folder, seed, clicks, ctr) for seed in seeds]
        held = [change for change, hold in trials if hold != "none"]
        return [f"{len(held)} of {len(trials)}", mean_and_range(held, "+.0%") if held else ""]

    rows = [[f"{n:,}", *cell(n, 0), *cell(n, 20 * CTR)] for n in (1000, 5000, 20_000)]
    table(["Clicks learned", "Stalls held", "Change in p", "Floods held", "Change in p"], rows)


def main():
    tables = {"drift": drift_table, "sampling": sampling_table, "guard": guard_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=tables)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in [options.only] if options.only else tables:
            tables[name](Path(folder), range(options.seeds))


if __name__ == "__main__":
    main()
