"""The learner on real logs: beside Vowpal Wabbit, under sampling, and with late clicks.

Prints the Markdown tables that the given logs allow.
"""

import argparse
import json
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from experiments import at_equal_cost, cross_entropy, kept_negatives
from figures import mean_and_deviation, table
from harness import Daemon, as_bytes, event
from logs import results
from real_logs import add_log_flags, given_logs, talkingdata, timed_talkingdata

VW_SETTINGS = [
    "-l 0.5",  # The default.
    *(f"-l {rate}" for rate in (0.05, 0.1, 0.2, 1, 2)),
    "--coin",
    *(f"--ftrl --ftrl_beta 1 --ftrl_alpha {alpha}" for alpha in (0.05, 0.1, 0.2, 0.5)),
]


def event_lines(log):
    return as_bytes(event(label, **features) for label, features in log.rows)


def streamed(lines, *flags):
    """The stats of a new daemon that was sent the lines over TCP, with prompt labels."""
    with Daemon(*flags, "--label-delay", 0) as daemon:
        assert all("ack" in reply for reply in daemon.send(lines))
        return daemon.stats()


def half_octave(text):
    """Names the bucket that `--bucket` puts a number in."""
    mantissa, exponent = math.frexp(float(text))
    return f"{math.trunc(4 * mantissa)}_{exponent}"


def vw_features(log, features):
    """The same features that we get, in Vowpal Wabbit's text."""
    words = (f"{k}={half_octave(v) if k in log.counts else v}" for k, v in features.items() if v)
    return " ".join(re.sub(r"[\s:|]", "_", word) for word in words)


def vowpal_wabbit_entropies(log, python):
    """Maps each setting to its progressive normalized entropy."""
    text = as_bytes(f"{2 * label - 1} |f {vw_features(log, row)}" for label, row in log.rows)
    rate = fmean(label for label, _ in log.rows)

    def entropy(path, setting):
        command = [python, "-m", "vowpalwabbit", "-d", path, "-b", "22", *setting.split()]
        output = subprocess.check_output(
            [*command, "--loss_function", "logistic"], stderr=subprocess.STDOUT, text=True
        )
        return float(re.search(r"average loss = (\S+)", output)[1]) / cross_entropy(rate, rate)

    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(text)
        return {setting: entropy(file.name, setting) for setting in VW_SETTINGS}


def comparison_table(logs, python):
    rows = []
    for log in logs:
        stats = streamed(event_lines(log), *log.flags)
        ours, theirs = stats["normalized_entropy"], vowpal_wabbit_entropies(log, python)
        best = min(theirs, key=theirs.get)
        rows.append(
            [
                log.name,
                f"{theirs[VW_SETTINGS[0]]:.4f}",
                f"{theirs[best]:.4f} (`{' '.join(best.split()[-2:])}`)",
                f"{ours:.4f}",
                f"{ours / theirs[best] - 1:+.2%}",
                f"{stats['calibration']:.3f}",
                stats["guard"]["holds"],
            ]
        )
    headings = ["Log", "VW, defaults", "VW, tuned", "clickodds", "Against tuned", "Calibration"]
    table([*headings, "Holds"], rows)


def quality_cells(trials):
    return [
        mean_and_deviation([stats[key] for stats in trials], form)
        for key, form in (("normalized_entropy", ".3f"), ("calibration", ".2f"))
    ]


def correction_table(lines, seeds):
    rows = []
    for r in 1, 10, 100:
        rows.append([r])
        for correction in "offset", "weight", "none":
            flags = ("-r", r, "--correction", correction)
            rows[-1] += quality_cells([streamed(lines, *flags, "--seed", seed) for seed in seeds])
    corrections = "`offset`", "`weight`", "`none`"
    table(["r", *(cell for name in corrections for cell in (f"{name}: NE", "calibration"))], rows)


def adaptive_table(lines, seeds):
    def pair(r, seed):
        return at_equal_cost(lambda _, *flags: streamed(lines, *flags, "--seed", seed), r)

    rows = []
    for r in 10, 100:
        adaptive, uniform = zip(*(pair(r, seed) for seed in seeds), strict=True)
        kept = fmean(map(kept_negatives, adaptive))
        rows.append([r, f"{kept:,.0f}", *quality_cells(adaptive), *quality_cells(uniform)])
    table(
        ["r", "Non-clicks kept", "Adaptive: NE", "calibration", "Uniform: NE", "calibration"], rows
    )


def late_clicks_table(rows, folder):
    replay = [{"id": i, "ts": ts, "features": features} for i, (ts, features, _) in enumerate(rows)]
    replay += [{"click": i, "ts": at} for i, (_, _, at) in enumerate(rows) if at is not None]
    replay.sort(key=lambda line: line["ts"])

    text = "\n".join(map(json.dumps, replay))
    figures = []
    for name, seconds in {"1m": 60, "10m": 600, "1h": 3600, "1d": 86_400}.items():
        inside = sum(at is not None and at - ts <= seconds for ts, _, at in rows)
        flags = ("--join-window", name, "--close-windows", "--out", folder / "model")
        stats = results("train", "-", *flags, stdin=text)
        figures.append([name, inside, stats["positives"], stats["join"]["late"]])
    table(["Window", "Clicks inside it", "Learned", "Counted late"], figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_log_flags(parser)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument(
        "--vw-python", default=sys.executable, help="a Python that has the vowpalwabbit package"
    )
    options = parser.parse_args()
    if not (logs := given_logs(options)):
        parser.error("name at least one log")

    comparison_table(logs, options.vw_python)
    if options.talkingdata:
        lines, seeds = event_lines(talkingdata(options.talkingdata)), range(options.seeds)
        correction_table(lines, seeds)
        adaptive_table(lines, seeds)
        with tempfile.TemporaryDirectory() as folder:
            late_clicks_table(timed_talkingdata(options.talkingdata), Path(folder))


if __name__ == "__main__":
    main()
