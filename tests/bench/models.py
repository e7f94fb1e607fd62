"""Three models in one daemon, against three daemons."""

import argparse
import random
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from auctions import CONFIG, FLAGS, JOIN_WINDOW, auctions, truth
from figures import table
from harness import Daemon
from load import cpu_seconds, requests_per_cpu_second, stream, use_memory_once


def more_features(rng=random.Random(1)):  # noqa: B008
    """With the site and the ad they make 39 fields, of 3 to 10^5 skewed values."""
    return {f"c{i}": f"v{int((3 * 10 ** (i / 8)) ** rng.random()):x}" for i in range(37)}


def usual_chances(site, ad):
    """A fifth of the bids win, 1% of those are clicked, and 5% of those convert. The tests have far
    higher rates, so that a short stream is enough."""
    rarer = {"win": 3, "default": 30, "conversion": 9}
    return {name: chance / rarer[name] for name, chance in truth(site, ad).items()}


def measure(folder, seconds):
    """The CPU-seconds to learn the stream, and those for a million bids' queries."""
    bodies = [{"features": {"site": 1, "ad": 2} | more_features()} for _ in range(1000)]

    def cost(daemon, log, path):
        pid = daemon.process.pid
        use_memory_once()
        stream(daemon, log)
        learning = cpu_seconds(pid)
        daemon.call("POST", path, bodies[0])  # The first query makes a copy of each table.
        stream(daemon, folder / "one")
        asking = 1e6 / requests_per_cpu_second(pid, daemon.http_port, path, bodies, folder, seconds)
        daemon.kill()
        return learning, asking

    with ExitStack() as stack:
        states = (
            ["--data-dir", stack.enter_context(tempfile.TemporaryDirectory())] for _ in range(4)
        )
        with Daemon("--config", folder / "models.toml", *next(states)) as daemon:
            together = cost(daemon, folder / "all", f"/v1/predict?models={','.join(FLAGS)}")
        apart = []
        for name, flags in FLAGS.items():
            with Daemon("--join-window", JOIN_WINDOW, *flags, *next(states)) as daemon:
                apart.append(cost(daemon, folder / name, "/v1/predict"))
    return together, [sum(costs) for costs in zip(*apart, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bids", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--dense", action="store_true", help="use the tests' high rates")
    options = parser.parse_args()
    chances = truth if options.dense else usual_chances
    outcomes = {"default": ["win", "click"], "win": ["win"], "conversion": ["click", "conversion"]}
    with tempfile.TemporaryDirectory() as name:
        folder, lines = Path(name), auctions(options.bids, 1, more_features, chances)
        (folder / "models.toml").write_text(CONFIG)
        (folder / "one").write_text(lines[0] + "\n")
        (folder / "all").write_text("\n".join(lines) + "\n")
        for model, own in outcomes.items():  # Each daemon gets only the lines that it needs.
            needed = (x for x in lines if any(f'"{key}"' in x for key in ["features", *own]))
            (folder / model).write_text("\n".join(needed) + "\n")
        rounds = [measure(folder, seconds=3) for _ in range(options.rounds)]
    rows = []
    for i, what in enumerate([f"Learning from {options.bids:,} bids", "Asking for a million bids"]):
        one, three = (median(costs[side][i] for costs in rounds) for side in (0, 1))
        rows.append([what, f"{one:.2f}", f"{three:.2f}", f"{one / three:.0%}"])
    table(["CPU-seconds", "One daemon", "Three daemons", "Share"], rows)


if __name__ == "__main__":
    main()
