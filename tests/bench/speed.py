"""Events and predictions per CPU-second, beside Vowpal Wabbit and a bare Asio server."""

import argparse
import itertools
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from figures import table
from harness import PROGRAM, Daemon
from load import bare_server, generate, ingest_cost, program_cost, requests_per_cpu_second, stream
from shapes import MIXED_FLAGS, mixed, with_gaps

TRAIN = "`train`, per second of wall time"
HOGWILD = "The same, against two Hogwild threads"
BUSIEST = "Text, r = 1, `--threads 4`, per CPU-second of the busiest thread"


def vowpal_wabbit(path, *flags):
    """CPU-seconds, less those that Python takes to start it."""
    command = [
        sys.executable,
        "-m",
        "vowpalwabbit",
        "-b",
        22,
        "--loss_function",
        "logistic",
        "--quiet",
    ]
    return (
        program_cost([*command, *flags, "-d", path]).cpu
        - program_cost([*command, "-d", "/dev/null"]).cpu
    )


def fwumious_wabbit(binary, path, log, *more):
    with open(path) as file:
        fields = [word[1:] for word in file.readline().split() if word[0] == "|"]
    path.with_name("vw_namespace_map.csv").write_text("".join(f"{f},{f}\n" for f in fields))
    pairs = map(",".join, itertools.combinations(fields, 2)) if log == "crossed" else []
    features = [word for term in [*fields, *pairs] for word in ("--linear", term)]
    if log == "pairs":
        features += [word for field in fields for word in ("--ffm_field_verbose", field)]
        features += ["--ffm_k", 4, "--ffm_bit_precision", 24]
    flags = "-b 22 -l 0.1 --adaptive --sgd --loss_function logistic --link logistic --hash all"
    return program_cost([binary, "--data", path, *flags.split(), *features, *more])


def ratio(ours, theirs, digits=1):
    """The median of the rounds' ratios, and their range."""
    each = sorted(a / b for a, b in zip(ours, theirs, strict=True))
    return f"**{median(each):.{digits}f} ×** ({each[0]:.{digits}f}–{each[-1]:.{digits}f})"


def compare_ingest(folder, options):
    count, few = options.events, options.events // 4
    text = generate(folder / "long.vw", count, "vw")
    lines = generate(folder / "json", count, "jsonl")
    short = generate(folder / "short.vw", few, "vw")
    logs = {
        "plain": (text, count),
        "gaps": (with_gaps(text, folder / "gaps.vw"), count),
        "crossed": (short, few),
        "pairs": (short, few),
    }
    cases = {  # What the daemon is sent, its flags, and the peers' log.
        "Text, r = 1": (text, [], "plain"),
        "Text, r = 100": (text, ["-r", 100], "plain"),
        "JSON, r = 1": (lines, [], "plain"),
        "JSON, r = 100": (lines, ["-r", 100], "plain"),
        "Text with gaps, r = 1": (logs["gaps"][0], [], "gaps"),
        "Text, `--cross all`": (short, ["--cross", "all"], "crossed"),
        "Text, `--interactions`": (short, ["--interactions"], "pairs"),
    }
    rates = defaultdict(list)
    for _, (log, (path, events)) in itertools.product(range(options.rounds), logs.items()):
        crossed = log == "crossed"
        if log != "pairs":
            rates["vw", log].append(events / vowpal_wabbit(path, *["-q", "::"] * crossed))
        for name, (sent, flags, peers_log) in cases.items():
            if peers_log == log:
                cost = ingest_cost(sent, *flags)
                rates[name].append(events / cost.cpu)
                if options.baseline:
                    theirs = ingest_cost(sent, *flags, program=options.baseline)
                    rates[name, "ours"].append(cost.learner)
                    rates[name, "theirs"].append(theirs.learner)
        if options.fwumious:
            cost = fwumious_wabbit(options.fwumious, path, log)
            rates["fw", log].append(events / cost.cpu)
            if log == "plain":
                train = program_cost([PROGRAM, "train", path, "--out", folder / "model"])
                hogwild = "--hogwild_training", "--hogwild_threads", 2
                both = fwumious_wabbit(options.fwumious, path, log, *hogwild)
                rates["fw", "wall"].append(events / cost.wall)
                rates["fw", "hogwild"].append(events / both.wall)
                rates[TRAIN].append(events / train.wall)
                rates[HOGWILD].append(events / train.wall)
        if log == "plain":
            rates[BUSIEST].append(events / ingest_cost(path, "--threads", 4).busiest)
    compared = list(cases)
    cases[BUSIEST] = (text, [], "plain")
    if options.fwumious:
        cases |= {TRAIN: (text, [], "wall"), HOGWILD: (text, [], "hogwild")}
    rows = []
    for name, (_, _, log) in cases.items():
        peers = rates["vw", log], rates["fw", log]
        against = [
            f"{median(peer):,.0f}: {ratio(rates[name], peer)}" if peer else "" for peer in peers
        ]
        rows.append([name, f"{median(rates[name]):,.0f}", *against])
    table(["Events per CPU-second", "clickodds", "Vowpal Wabbit", "Fwumious Wabbit"], rows)
    if options.baseline:
        rows = [[name, ratio(rates[name, "ours"], rates[name, "theirs"], 2)] for name in compared]
        table(["The learner's thread", "CPU time over the baseline's"], rows)


def compare_shapes(folder, options):
    plain, other = folder / "long.vw", folder / "mixed.vw"
    features = mixed(plain, other)
    rows = []
    for r in 1, 100:
        rounds = [
            (
                ingest_cost(other, "-r", r, *MIXED_FLAGS).cpu / features,
                ingest_cost(plain, "-r", r).cpu / 39,
            )
            for _ in range(options.rounds)
        ]
        rows.append([f"r = {r}", ratio(*zip(*rounds, strict=True), 2)])
    table(["The mixed shape", "CPU time for each feature, over the plain shape's"], rows)

    costs = [
        ingest_cost(plain, "-r", 100, "--threads", 4, connections=4) for _ in range(options.rounds)
    ]
    share = median(cost.busiest / cost.cpu for cost in costs)
    table(["Four senders, `--threads 4`, r = 100", ""], [["The busiest thread", f"{share:.0%}"]])


def compare_queries(folder, options):
    queries = generate(folder / "queries", 10_000, "jsonl", "--seed", 1).read_text().splitlines()
    ads = [list(json.loads(line)["features"].items()) for line in queries]
    singles = [{"features": dict(ad)} for ad in ads]
    batches = [
        {"shared": dict(ads[at][:30]), "items": [dict(ad[30:]) for ad in ads[at : at + 100]]}
        for at in range(0, len(ads), 100)
    ]
    with Daemon() as daemon, bare_server() as bare:
        stream(daemon, generate(folder / "text", options.events // 4, "vw"))
        ours = daemon.process.pid, daemon.http_port
        work = [
            (bare.pid, bare.port, "/v1/predict", singles),
            (*ours, "/v1/predict", singles),
            (*ours, "/v1/predict/batch", batches),
        ]
        rounds = [
            [requests_per_cpu_second(*one, folder) for one in work] for _ in range(options.rounds)
        ]
    ceiling, single, batch = zip(*rounds, strict=True)
    batch = [100 * rate for rate in batch]
    rows = [
        [name, f"{median(ours):,.0f}", f"{peer}, {median(theirs):,.0f}: {ratio(ours, theirs, 2)}"]
        for name, ours, peer, theirs in (
            ("Single, 39 fields", single, "Bare Asio", ceiling),
            ("Batches of 100, 30 fields shared and 9 own", batch, "Single", single),
        )
    ]
    table(["Predictions per CPU-second", "clickodds", "Against"], rows)


def add_peer_flags(parser):
    parser.add_argument(
        "--fwumious", type=Path, help="the binary of Fwumious Wabbit, if there is one"
    )
    parser.add_argument("--baseline", type=Path, help="another build of clickodds to compare with")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=4_000_000)
    parser.add_argument("--rounds", type=int, default=5, help="each figure is their median")
    add_peer_flags(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare_ingest(Path(folder), options)
        compare_shapes(Path(folder), options)
        compare_queries(Path(folder), options)


if __name__ == "__main__":
    main()
