"""Generates a large ad log whose fields depend on each other, for the aggregates benchmark.

Each field is a skewed child of the campaign, of a hidden kind of user or of a hidden publisher,
and some are functions of their parent. So the rows are not a pairwise Markov random field, which
is what `fit` assumes them to be. The click odds have main effects and low-rank pair effects.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

# Name, values, parent, and how many values one value of the parent can lead to.
FIELDS = [
    ("campaign", 675, "campaign", 1),
    ("vertical", 8, "campaign", 1),
    ("device", 9, "user", 4),
    ("advertiser", 65, "campaign", 1),
    ("site", 1201, "publisher", 12),
    ("size", 21, "publisher", 6),
    ("region", 51, "user", 20),
    ("recency", 30, "user", 30),
    ("placement", 3189, "publisher", 40),
    ("format", 11, "campaign", 3),
    ("interest", 30, "user", 10),
]
PARENTS = {"campaign": 675, "user": 200, "publisher": 400}


def zipf(random: np.random.Generator, values: int, count: int) -> NDArray[np.int64]:
    weights = 1 / np.arange(1, values + 1)
    return random.choice(values, size=count, p=weights / weights.sum())


def generate(rows: int, seed: int = 0) -> NDArray[np.int64]:
    """Returns one row for each display: its label, and then its value of each field."""
    random = np.random.default_rng(seed)
    parents = {name: zipf(random, values, rows) for name, values in PARENTS.items()}
    # Campaigns target users: half of the displays go to one of a campaign's own audiences.
    audiences = random.integers(PARENTS["user"], size=(PARENTS["campaign"], 8))
    targeted = audiences[parents["campaign"], zipf(random, 8, rows)]
    parents["user"] = np.where(random.random(rows) < 0.5, targeted, parents["user"])

    columns = []
    for _, values, parent, children in FIELDS:
        choices = random.permutation(PARENTS[parent] * children).reshape(-1, children) % values
        columns.append(choices[parents[parent], zipf(random, children, rows)])

    sizes = [values for _, values, _, _ in FIELDS]
    logit = np.full(rows, -3.0)
    for size, column in zip(sizes, columns, strict=True):
        logit += random.normal(0, 0.17, size)[column]
    for i, j in itertools.combinations(range(len(FIELDS)), 2):
        left, right = random.normal(size=(sizes[i], 2)), random.normal(size=(sizes[j], 2))
        logit += 0.055 * (left[columns[i]] * right[columns[j]]).sum(axis=1)
    labels = random.random(rows) < 1 / (1 + np.exp(-logit))
    return np.column_stack([labels, *columns])
