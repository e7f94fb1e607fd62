"""The eight public logs that the learner is measured on, each read from its file as published."""

import csv
import random
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path


@dataclass
class Log:
    name: str
    rows: list  # Pairs of a label and a dict of features, in order of time.
    counts: tuple = ()  # The fields to put in buckets.

    @property
    def flags(self):
        return ("--bucket", ",".join(self.counts)) if self.counts else ()


def criteo(path):
    head, data = path.read_text().split("@data\n")
    _, *fields = (line.split()[1] for line in head.splitlines() if line.startswith("@attribute"))
    rows = [
        (int(label), {f: cell for f, cell in zip(fields, cells, strict=True) if cell != "?"})
        for label, *cells in csv.reader(data.splitlines())
    ]
    return Log("Criteo", rows, tuple(f for f in fields if f.startswith("I")))


def timed_talkingdata(path):
    """Gives each row's time, its features, and the time of its conversion or None."""

    def seconds(text):
        return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() if text else None

    fields = "ip", "app", "device", "os", "channel"
    rows = csv.DictReader(path.read_text().splitlines())
    return [
        (seconds(row["click_time"]), {f: row[f] for f in fields}, seconds(row["attributed_time"]))
        for row in sorted(rows, key=lambda row: row["click_time"])
    ]


def talkingdata(path):
    rows = [(int(at is not None), features) for _, features, at in timed_talkingdata(path)]
    return Log("TalkingData", rows)


def bank(path):
    rows = list(csv.DictReader(path.read_text().splitlines(), delimiter=";"))
    for row in rows:
        del row["duration"]  # It gives the label away.
    return Log("Bank", [(int(row.pop("y") == "yes"), row) for row in rows])


def adult(path):
    rows = filter(None, csv.reader(path.read_text().splitlines(), skipinitialspace=True))
    weight_column = 2  # The census's sampling weight, which says nothing of the person.
    return Log(
        "Adult",
        [
            (int(label == ">50K"), {f"c{i}": c for i, c in enumerate(cells) if i != weight_column})
            for *cells, label in rows
        ],
    )


def packed(name, path):
    """A CSV file under zstd, with the columns `label` and `ts` beside the features."""
    text = subprocess.check_output(["zstd", "-dc", path], text=True)
    rows = list(csv.DictReader(text.splitlines()))
    for row in rows:
        del row["ts"]
    return Log(name, [(int(row.pop("label")), row) for row in rows])


def kuairand(path):
    return packed("KuaiRand", path)


def nycflights(path):
    return packed("NYC flights", path)


def flights(path):
    return packed("Flights", path)


def frappe(path):
    """Each use of an app is a positive. It gets two negatives: apps never used in its context."""
    uses = list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))
    costs = {use["item"]: use["cost"] for use in uses}
    apps, used, draw = sorted(costs), {}, random.Random(1)

    def context(use):
        return tuple(value for field, value in use.items() if field not in ("item", "cost"))

    for use in uses:
        del use["cnt"]
        used.setdefault(context(use), set()).add(use["item"])
    rows = [(1, use) for use in uses]
    for use in 2 * uses:
        while (app := draw.choice(apps)) in used[context(use)]:
            pass
        rows.append((0, {**use, "item": app, "cost": costs[app]}))
    draw.shuffle(rows)
    return Log("Frappe", rows)


READERS = {
    criteo: "weka/train.arff of github.com/cafpereira/criteo_challenge",
    talkingdata: "train_sample.csv of github.com/edugvs/Project01-AdTracking-Fraud-Detection",
    bank: "bank-additional-full.csv of UCI Bank Marketing",
    adult: "adult.data of UCI Adult",
    kuairand: "the last 14 days of KuaiRand-Pure, as CSV under zstd",
    nycflights: "nycflights13 by scheduled time, as CSV under zstd",
    flights: "a million flights of 2001 from vega-datasets, as CSV under zstd",
    frappe: "frappe.csv of Mobile_Frappe.zip in github.com/irecsys/CARSKit",
}


def add_log_flags(parser):
    for reader, origin in READERS.items():
        parser.add_argument(f"--{reader.__name__}", type=Path, metavar="FILE", help=origin)


def given_logs(options):
    paths = {reader: getattr(options, reader.__name__) for reader in READERS}
    return [reader(path) for reader, path in paths.items() if path]
