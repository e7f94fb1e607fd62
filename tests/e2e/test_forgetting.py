"""Memory goes to the values that are in use."""

import math
import random

from harness import Daemon
from logs import results

LIVE = 20


def live_line(rng):
    ad = rng.randrange(LIVE)
    return f"{int(rng.random() < (0.5 if ad < 5 else 0.05))} |ad live{ad}"


def dead_lines(count):
    return [f"{int(i % 7 == 0)} |ad dead{i}" for i in range(count)]


def test_live_ads_are_learned_and_named_after_the_dead_have_filled_the_table(tmp_path):
    rng = random.Random(1)
    lines = dead_lines(100_000) + [live_line(rng) for _ in range(20_000)]
    results("train", "-", "--out", tmp_path / "m", "--bits", 12, stdin="\n".join(lines))
    listing = results("coefficients", "--model", tmp_path / "m", "--field", "ad", "--top", 5)
    assert {one["value"] for one in listing["coefficients"]} == {f"live{ad}" for ad in range(5)}


def test_names_are_replaced_after_a_restart_as_they_would_have_been(tmp_path):
    lines = dead_lines(90_000)
    with Daemon("--bits", 18, "--data-dir", tmp_path) as daemon:
        daemon.send(lines[:70_000])
        daemon.call("POST", "/v1/checkpoint")
        daemon.send(lines[70_000:80_000])
        daemon.kill()
    with Daemon("--data-dir", tmp_path) as resumed, Daemon("--bits", 18) as steady:
        resumed.send(lines[80_000:])
        steady.send(lines)
        listings = [one.call("GET", "/v1/coefficients?top=10000") for one in (resumed, steady)]
    assert listings[0] == listings[1] and listings[0]["named"] == 65_536


def test_fields_whose_values_never_repeat_cost_a_full_table_little(tmp_path):
    rng = random.Random(2)
    effects = [rng.gauss(0, 1) for _ in range(100)]
    ads = [rng.randrange(len(effects)) for _ in range(60_000)]
    lines = [f"{int(rng.random() < 1 / (1 + math.exp(2 - effects[ad])))} |ad {ad}" for ad in ads]

    def entropy(lines):
        stats = results("train", "-", "--out", tmp_path / "m", "--bits", 12, stdin="\n".join(lines))
        return stats["as_served"]["normalized_entropy"]

    with_ids = [f"{line} |a {i} |b {i} |c {i}" for i, line in enumerate(lines)]
    assert entropy(with_ids) < 1.005 * entropy(lines)
