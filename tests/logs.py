"""Small generated logs, and the ways of writing them down."""

import csv
import io
import json
import math
import random

from harness import run

SITES = {"news.example": 0.8, "São Paulo, SP": 0.0, 'say "hi"': -0.7, "two\nlines": 0.3}
SMALL = ("--bits", 16)


def make_rows(count, seed=1, base=-2.0):
    """Dicts whose clicks follow a logistic model of site, ad and price."""
    rng = random.Random(seed)
    rows = []
    for _ in range(count):
        site, ad = rng.choice(list(SITES)), rng.randrange(8)
        price = rng.choice([0.25, 1.5, 2.75, 12.5])
        z = base + SITES[site] + 0.2 * (ad - 3.5) - 0.05 * price
        label = int(rng.random() < 1 / (1 + math.exp(-z)))
        rows.append({"label": label, "site": site, "ad": ad, "price": price})
    return rows


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **{"lineterminator": "\n", **dialect})
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_events(rows):
    return "".join(
        json.dumps({"label": r["label"], "features": {k: r[k] for k in r if k != "label"}}) + "\n"
        for r in rows
    )


def as_nested(row):
    """A row in the shape of a bid request."""
    return {
        "label": row["label"],
        "site": {"domain": row["site"]},
        "imp": [{"ad": {"id": row["ad"]}, "floor": row["price"]}],
    }


def as_flattened(row):
    """The same, with the fields that --flatten makes of it."""
    names = {"site": "site.domain", "ad": "imp.ad.id", "price": "imp.floor"}
    return {names.get(key, key): value for key, value in row.items()}


def as_json_lines(objects):
    return "".join(json.dumps(one) + "\n" for one in objects)


def save(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def results(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def predictions(*arguments, **options):
    return [float(p) for p in run("predict", *arguments, **options).stdout.split()]


def weights_of(model):
    """Maps each feature's field and value to its weight."""
    listed = results("coefficients", "--model", model)["coefficients"]
    return {(c["field"], c["value"]): c["weight"] for c in listed}
