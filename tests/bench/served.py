"""Normalized entropy as served, on real logs, beside Vowpal Wabbit. Prints a Markdown table.

Each row is scored by a model that has learned only up to 2,000 rows before it. The daemon is asked
over HTTP, as a bidder would ask it, and is not trusted to judge itself.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from experiments import cross_entropy
from figures import table
from harness import Daemon, as_bytes, event
from quality import vw_features
from real_logs import add_log_flags, given_logs

DELAY = 2000
WARM_UP = 2 * DELAY
STEP = 50  # Rows in one query. Their labels are 2,000 to 2,049 rows late.
OUR_FLAGS = [(), ("--cross", "all"), ("--cross", "auto"), ("--interactions",)]
VW_LINEAR = [
    "-l 0.5",  # The default.
    "--coin",
    "-l 0.1",
    "-l 2",
    *(f"--ftrl --ftrl_beta 1 --ftrl_alpha {alpha}" for alpha in (0.1, 0.3)),
]


def served_entropy(log, predictions):
    labels = [label for label, _ in log.rows[WARM_UP:]]
    bounded = (min(max(p, 1e-9), 1 - 1e-9) for p in predictions[WARM_UP:])
    return fmean(map(cross_entropy, labels, bounded)) / cross_entropy(fmean(labels), fmean(labels))


def ours(log, *flags):
    predictions = []
    with Daemon(*log.flags, *flags) as daemon:
        for at in range(0, len(log.rows), STEP):
            query = json.dumps({"items": [features for _, features in log.rows[at : at + STEP]]})
            predictions += daemon.call("POST", "/v1/predict/batch", query)["p"]
            if at >= DELAY:
                due = log.rows[at - DELAY : at - DELAY + STEP]
                daemon.send(event(label, **features) for label, features in due)
    return served_entropy(log, predictions)


def vowpal_wabbit(log, python):
    """Maps each setting to its figure. Each row comes without its label, and later with it."""
    rows = [(2 * label - 1, vw_features(log, features)) for label, features in log.rows]

    def lines():
        for at, (_, features) in enumerate(rows):
            if at >= DELAY:
                yield "{} |f {}".format(*rows[at - DELAY])
            yield f"'q|f {features}"

    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "data"), Path(folder, "p")
        data.write_bytes(as_bytes(lines()))
        common = ["-d", data, "-p", out, "-b", "22", "--quiet", "--link", "logistic"]

        def entropy(setting):
            command = [python, "-m", "vowpalwabbit", *common, "--loss_function", "logistic"]
            subprocess.run([*command, *setting.split()], check=True)
            answers = (line.split() for line in out.read_text().splitlines())
            return served_entropy(log, [float(p) for p, *tag in answers if tag])

        return {setting: entropy(setting) for setting in VW_LINEAR}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_log_flags(parser)
    parser.add_argument(
        "--vw-python", default=sys.executable, help="a Python that has the vowpalwabbit package"
    )
    options = parser.parse_args()
    if not (logs := given_logs(options)):
        parser.error("name at least one log")

    rows = []
    for log in logs:
        theirs = vowpal_wabbit(log, options.vw_python)
        figures = theirs[VW_LINEAR[0]], min(theirs.values()), *(ours(log, *f) for f in OUR_FLAGS)
        rows.append([log.name, *(f"{figure:.4f}" for figure in figures)])
    more = (f"`{' '.join(flags)}`" for flags in OUR_FLAGS[1:])
    table(["Log", "VW, defaults", "VW, linear, tuned", "clickodds", *more], rows)


if __name__ == "__main__":
    main()
