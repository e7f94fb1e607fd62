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


def test_a_larger_table_has_room_for_new_ads_at_once():
    rng = random.Random(3)
    with Daemon("--bits", 10, "--no-guard") as daemon:
        daemon.send(f"{int(i % 9 == 0)} |ad {i % 400} |user {i}" for i in range(100_000))
        daemon.call("PUT", "/v1/features", {"bits": 16})
        daemon.send(f"{int(rng.random() < 0.1)} |ad new{i % 100}" for i in range(3000))
        new = [daemon.call("GET", f"/v1/explain?ad=new{ad}") for ad in range(100)]
    assert all(one["contributions"][0]["weight"] != 0 for one in new)


def test_ignoring_a_field_keeps_the_mean_p_when_another_has_values_without_names():
    rng = random.Random(4)
    users = [f"{rng.randrange(150_000):064}" if i % 2 else "" for i in range(300_000)]
    lines = [
        f"{int(rng.random() < (0.4 if user.endswith(('0', '5')) else 0.02))} |noise {i % 3}"
        + (f" |user {user}" if user else "")
        for i, user in enumerate(users)
    ]
    query = {"items": [{"noise": i % 3, "user": user} for i, user in enumerate(users[:4000])]}
    with Daemon("--bits", 20) as daemon:
        daemon.send(lines)
        before = sum(daemon.call("POST", "/v1/predict/batch", query)["p"])
        daemon.call("PUT", "/v1/features", {"ignore": ["noise"]})
        after = sum(daemon.call("POST", "/v1/predict/batch", query)["p"])
    assert abs(after / before - 1) < 0.005


def test_a_small_field_is_named_after_long_names_have_taken_all_the_room(tmp_path):
    lines = [f"1 |url {i:04000}" for i in range(17_500)]
    lines += [f"{int(i % 7 == 0)} |campaign {i % 10}" for i in range(10_000)]
    results("train", "-", "--out", tmp_path / "m", "--no-guard", stdin="\n".join(lines))
    listing = results("coefficients", "--model", tmp_path / "m", "--field", "campaign")
    assert {one["value"] for one in listing["coefficients"]} == {*"0123456789", "(absent)"}
