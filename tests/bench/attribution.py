"""Conversions that come days late: quality, and the cost of waiting. Prints Markdown tables."""

import argparse
import json
import re
import tempfile
import time
from pathlib import Path
from statistics import fmean

from conversions import BOTH_WINDOWS, EARLY_SHARE, START, WEEK, periods, serve
from experiments import cross_entropy
from figures import mean_and_range, table
from harness import Daemon
from real_logs import timed_talkingdata

WAYS = {
    "Both windows": (BOTH_WINDOWS, 1),
    "1 hour": (("--join-window", "1h"), 1),
    "1 hour, over the true share": (("--join-window", "1h"), 1 / EARLY_SHARE),
    "7 days": (("--join-window", "7d"), 1),
}


def generated_table(seeds):
    rows = []
    for varied in False, True:
        trials = []
        for seed in seeds:
            traffic = list(periods(seed, 24, 12_000, varied))
            trials.append([serve(traffic, flags, 10, scale) for flags, scale in WAYS.values()])
        for name, served in zip(WAYS, zip(*trials, strict=True), strict=True):
            calibration = mean_and_range([one.calibration for one in served], ".3f")
            loss = f"{fmean(one.entropy for one in served):.4f}"
            rows.append(["By campaign" if varied else "Alike", name, calibration, loss])
    table(["Delays", "Learned with", "Calibration", "Loss over the truth's"], rows)


def talkingdata_table(path):
    """The log is three days long, so the long window is a day. The first day is not scored."""
    rows, day = timed_talkingdata(path), 86_400
    labels = [at is not None and at - ts <= day for ts, _, at in rows]

    def served(flags, delay=None):
        lines = [(ts, {"id": i, "features": x}) for i, (ts, x, _) in enumerate(rows)]
        for i, (ts, _, at) in enumerate(rows):
            if at is not None and (delay is None or labels[i]):
                lines.append((at if delay is None else ts + delay, {"conversion": i}))
        lines.sort(key=lambda line: line[0])
        judged = []
        with Daemon(*flags) as daemon:
            for begin in range(0, len(lines), 200):
                part = lines[begin : begin + 200]
                shown = [line for ts, line in part if "id" in line and ts > rows[0][0] + day]
                query = {"items": [line["features"] for line in shown]}
                answers = daemon.call("POST", "/v1/predict/batch", query)["p"] if shown else []
                judged += zip((labels[line["id"]] for line in shown), answers, strict=True)
                daemon.send(json.dumps({"ts": ts, **line}) for ts, line in part)
            learned = daemon.stats()["positives"]
        rate = fmean(label for label, _ in judged)
        loss = fmean(cross_entropy(*pair) for pair in judged) / cross_entropy(rate, rate)
        return [learned, f"{loss:.3f}", f"{fmean(p for _, p in judged) / rate:.2f}"]

    short = ("--join-window", "10m")
    ways = {
        "Both windows": served((*short, "--attribution-window", "1d")),
        "10 minutes": served(short),
        "1 day": served(("--join-window", "1d")),
        "An oracle that knows every label in 10 minutes": served(short, delay=1),
    }
    headings = ["Learned with", "Conversions learned", "Served NE", "Calibration"]
    table(headings, [[name, *cells] for name, cells in ways.items()])


def waiting_table(millions):
    """Impressions with three fields, spread over most of a week. 1 in 1,000 converts."""
    rows, sent, block = [], 0, 100_000
    template = "".join(
        f'{{"id":"%(block)d-{i}","ts":%(ts)d,"features":{{"a":{i % 997},"b":{i % 31},"c":1}}}}\n'
        + (f'{{"conversion":"%(block)d-{i}","ts":%(ts)d}}\n' if i % 1000 == 0 else "")
        for i in range(block)
    )
    flags = ("--join-window", "1m", "--attribution-window", "7d", "-r", 100, "--bits", 16)
    with tempfile.TemporaryDirectory() as folder, Daemon(*flags, "--data-dir", folder) as daemon:

        def send_block():
            nonlocal sent
            ts = START + int(0.9 * WEEK * sent / (max(millions) * 1e6))
            lines = template.replace("%(block)d", str(sent)).replace("%(ts)d", str(ts))
            daemon.send(lines.encode())
            sent += block

        for target in millions:
            while sent < target * 1e6 - block:
                send_block()
            daemon.call("POST", "/v1/checkpoint")
            send_block()
            began = time.monotonic()
            daemon.call("POST", "/v1/checkpoint")
            seconds = time.monotonic() - began
            status = Path(f"/proc/{daemon.process.pid}/status").read_text()
            memory = int(re.search(r"VmRSS:\s+(\d+)", status)[1]) >> 10
            disk = sum(file.stat().st_size for file in Path(folder).glob("waiting*")) >> 20
            waiting = daemon.stats()["pending"]
            rows.append([f"{waiting:,}", f"{memory} MiB", f"{seconds:.2f} s", f"{disk:,} MiB"])
    table(["Waiting", "Memory", "A checkpoint", "On disk"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--talkingdata", type=Path, metavar="FILE")
    parser.add_argument("--millions", type=int, nargs="*", default=[10, 100])
    options = parser.parse_args()
    if options.seeds:
        generated_table(range(options.seeds))
    if options.talkingdata:
        talkingdata_table(options.talkingdata)
    if options.millions:
        waiting_table(options.millions)


if __name__ == "__main__":
    main()
