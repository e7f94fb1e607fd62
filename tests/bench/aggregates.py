"""Compares `fit`, which sees only count tables, with models that see the rows.

    ./dev bench aggregates DATA_DIR [adult bank exact large]

DATA_DIR holds NAME-coded-train.csv and NAME-coded-test.csv for Adult and Bank: a `label` column,
and then one whole number for each field. Prints Markdown tables.
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import generated_ads
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB
from threadpoolctl import threadpool_limits

PROGRAM = os.environ.get("CLICKODDS", str(Path(__file__).parents[2] / "build" / "clickodds"))

Rows = NDArray[np.int64]  # The label, and then the fields.
Floats = NDArray[np.float64]
Penalties = tuple[float, float]  # On single cells and on pair cells.


@dataclass
class Result:
    train: float
    held_out: float
    seconds: float
    penalties: Penalties | None = None
    megabytes: float | None = None


class DataSet:
    def __init__(self, train: Rows, test: Rows, folder: Path) -> None:
        self.rows = np.vstack([train, test])
        self.train, self.test = slice(len(train)), slice(len(train), None)
        self.y, self.x = self.rows[:, 0], self.rows[:, 1:]
        self.folder = folder
        header = ",".join(["label", *(f"f{i}" for i in range(self.x.shape[1]))])
        for name, rows in (("train", train), ("test", test)):
            np.savetxt(folder / f"{name}.csv", rows, "%d", ",", header=header, comments="")

    def score(self, p: Floats, seconds: float, penalties: Penalties | None = None) -> Result:
        scores = [nllh(self.y[part], p[part]) for part in (self.train, self.test)]
        return Result(scores[0], scores[1], seconds, penalties)


def nllh(y: Rows, p: Floats) -> float:
    def loss(q: Floats) -> float:
        return float(-np.log(np.where(y == 1, q, 1 - q).clip(1e-15)).mean())

    return 1 - loss(p.astype(float)) / loss(np.full(len(y), y.mean()))


def one_hot(x: Rows, pairs: bool, single_scale: float = 1) -> Any:
    columns = list(x.T)
    if pairs:
        columns += [a * (b.max() + 1) + b for a, b in itertools.combinations(x.T, 2)]
    codes = [np.unique(column, return_inverse=True)[1].astype(np.int32) for column in columns]
    offsets = np.cumsum([0] + [code.max() + 1 for code in codes[:-1]], dtype=np.int32)
    values = np.where(np.arange(len(codes)) < x.shape[1], single_scale, 1)
    indices = (np.column_stack(codes) + offsets).ravel()
    starts = np.arange(0, len(indices) + 1, len(codes))
    return sparse.csr_matrix((np.tile(values, len(x)).astype(float), indices, starts))


def naive_bayes(data: DataSet) -> Result:
    start = time.process_time()
    model = CategoricalNB(min_categories=data.x.max(axis=0) + 1)
    model.fit(data.x[data.train], data.y[data.train])
    seconds = time.process_time() - start
    return data.score(model.predict_proba(data.x)[:, 1], seconds)


def logistic(data: DataSet, grid: Sequence[Penalties], pairs: bool) -> Result:
    """The best of the grid on the held-out rows, which flatters it. The time is for that one."""

    def fit(single: float, pair: float) -> Result:
        # One C serves both penalties when the single features are scaled.
        features = one_hot(data.x, pairs, np.sqrt(pair / single))
        start = time.process_time()
        model = LogisticRegression(C=1 / pair, solver="newton-cg", tol=1e-5)
        model.fit(features[data.train], data.y[data.train])
        seconds = time.process_time() - start
        return data.score(model.predict_proba(features)[:, 1], seconds, (single, pair * pairs))

    return max(itertools.starmap(fit, grid), key=lambda result: result.held_out)


def run(*arguments: object) -> tuple[Any, float, float]:
    """Returns the command's result, CPU-seconds and peak megabytes."""
    # GNU time stands between, or the peak would be this large process's at the fork.
    command = ["time", "-f", "%U %S %M", PROGRAM, *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
    return json.loads(done.stdout), user + system, kilobytes / 1024


def mrf(data: DataSet, seeds: int, flags: str = "", sigma: float = 0, folds: int = 2) -> Result:
    """The mean over seeds, each of which draws its own folds, noise and chains."""
    train, test = data.folder / "train.csv", data.folder / "test.csv"
    tables, model = data.folder / "tables.csv", data.folder / "model"
    runs = []
    for seed in range(1, seeds + 1):
        shared = ["--seed", seed, "--noise-sigma", sigma]
        run("aggregate", train, "--out", tables, "--folds", folds, *shared)
        fit, seconds, megabytes = run("fit", tables, "--out", model, *shared, *flags.split())
        scores = [run("evaluate", rows, "--model", model)[0]["nllh"] for rows in (train, test)]
        runs.append([*scores, seconds, fit["l2_single"], fit["l2_pair"], megabytes])
    on_train, held_out, seconds, single, pair, megabytes = np.mean(runs, axis=0)
    return Result(on_train, held_out, seconds, (single, pair), megabytes)


def exact_mrf(data: DataSet, penalties: Penalties) -> Result:
    """Newton's method on the objective of `fit`, summing over every possible row."""
    start = time.process_time()
    sizes = data.x.max(axis=0) + 1
    cells = one_hot(np.indices(sizes).reshape(len(sizes), -1).T, pairs=True).toarray()
    is_single = np.arange(cells.shape[1]) < sizes.sum()
    state = np.ravel_multi_index(tuple(data.x.T), sizes)
    y, ones = data.y[data.train], np.ones((len(cells), 1))

    # A Poisson regression on the count of each row and label. Its weights: -log Z, mu, b, theta.
    design = np.block([[ones, cells, 0 * ones, 0 * cells], [ones, cells, ones, cells]])
    counts = np.bincount(state[data.train] + y * len(cells), minlength=len(design))
    share = (design.T @ counts)[1 : 1 + len(is_single)].clip(0.01) / len(y)
    centre = np.concatenate([[np.log(len(y))], is_single * np.log(share), [0], 0 * share])
    penalty = np.concatenate([[0], 0 * share + 1, [0], np.where(is_single, *penalties)])
    weights, longest = centre.copy(), 1.0
    while longest > 1e-6:
        expected = np.exp(design @ weights)
        gradient = design.T @ (counts - expected) - penalty * (weights - centre)
        step = np.linalg.solve((design.T * expected) @ design + np.diag(penalty), gradient)
        longest = np.abs(step).max()
        weights += step / max(1, longest)
    p = expit((design[len(cells) :] - design[: len(cells)]) @ weights)
    return data.score(p[state], time.process_time() - start, penalties)


Methods = dict[str, Callable[[], Result]]


def report(title: str, methods: Methods, only: str) -> None:
    print(f"\n| {title} | Train | Held out | λ single, pair | CPU-s | MB |\n{'|---' * 6}|")
    for name, method in methods.items():
        if not re.search(only, name):
            continue
        r = method()
        penalties = ", ".join(f"{value:.3g}" for value in r.penalties or () if value)
        memory = f"{r.megabytes:.0f}" if r.megabytes else ""
        row = f"| {name} | {r.train:.4f} | {r.held_out:.4f} | {penalties} | {r.seconds:.1f} |"
        print(f"{row} {memory} |", flush=True)


def read_coded(folder: Path, name: str) -> list[Rows]:
    paths = [folder / f"{name}-coded-{part}.csv" for part in ("train", "test")]
    return [np.loadtxt(path, np.int64, delimiter=",", skiprows=1) for path in paths]


def real_methods(data: DataSet, seeds: int) -> Methods:
    by_hand = "--l2-single 1 --l2-pair 100"
    return {
        "Naive Bayes": lambda: naive_bayes(data),
        "LR": lambda: logistic(data, [(v, v) for v in (0.3, 1, 3, 10)], pairs=False),
        "LR2": lambda: logistic(data, [(1, v) for v in (30, 100, 300)], pairs=True),
        "MRF, default flags": lambda: mrf(data, seeds),
        "MRF, 1,024 chains": lambda: mrf(data, seeds, f"{by_hand} --chains 1024"),
        "MRF, 4,096 chains": lambda: mrf(data, seeds, by_hand),
        "MRF, noise 17, one fold": lambda: mrf(data, seeds, by_hand, sigma=17, folds=1),
        "MRF, noise 17, default flags": lambda: mrf(data, seeds, sigma=17),
    }


def exact_methods(data: DataSet, seeds: int) -> Methods:
    return {
        "Exact solution": lambda: exact_mrf(data, (1, 100)),
        "MRF, 4,096 chains": lambda: mrf(data, seeds, "--l2-single 1 --l2-pair 100"),
    }


def large_methods(data: DataSet, seeds: int) -> Methods:
    by_hand = "--l2-single 30 --l2-pair 200"
    return {
        "Naive Bayes": lambda: naive_bayes(data),
        "LR": lambda: logistic(data, [(v, v) for v in (10, 30, 100)], pairs=False),
        "LR2": lambda: logistic(data, [(30, v) for v in (100, 200, 400)], pairs=True),
        "MRF, default flags": lambda: mrf(data, seeds),
        "MRF, 10,240 chains": lambda: mrf(data, 1, f"{by_hand} --chains 10240"),
        "MRF, 40,960 chains": lambda: mrf(data, 1, by_hand),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["adult", "bank", "exact", "large"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", default="", help="a pattern for the names of the methods to run")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for name in options.sets:
            if name == "large":
                title, methods = "Generated, 2M rows", large_methods
                train, test = np.split(generated_ads.generate(2_500_000), [2_000_000])
            elif name == "exact":
                title, methods = "Four fields of Adult", exact_methods
                # The label, age, marital status, relationship and sex.
                train, test = (r[:, [0, 1, 6, 8, 10]] for r in read_coded(options.data, "adult"))
            else:
                title, methods = name.capitalize(), real_methods
                train, test = read_coded(options.data, name)
            data = DataSet(train, test, Path(scratch))
            report(title, methods(data, options.seeds), options.only)


if __name__ == "__main__":
    main()
