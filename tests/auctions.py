"""A generated stream of bids, with wins, clicks and late conversions whose chances are known."""

import json
import random

SITES, ADS = range(6), range(6)
BIDS_A_SECOND, JOIN_WINDOW, ATTRIBUTION_WINDOW = 20, 60, 1000

# The flags of a daemon for each outcome alone. The first is the default model of `CONFIG`.
FLAGS = {
    "default": ["--given", "win"],
    "win": ["--outcome", "win", "-r", 2],
    "conversion": ["--outcome", "conversion", "--given", "click"]
    + ["--attribution-window", ATTRIBUTION_WINDOW],
}
CONFIG = f"""
join-window = {JOIN_WINDOW}
given = "win"

[models.win]
outcome = "win"
r = 2

[models.conversion]
outcome = "conversion"
given = "click"
attribution-window = {ATTRIBUTION_WINDOW}
"""


def truth(site, ad):
    """By model: of a click after a win, of a win, and of a conversion after a click."""
    return {"default": 0.2 + 0.04 * ad, "win": 0.4 + 0.08 * site, "conversion": 0.55 - 0.04 * ad}


def auctions(bids, seed, more_features=dict, chances=truth):
    """The lines in order of time. Half of the conversions come after the join window."""
    rng, timed = random.Random(seed), []
    for number in range(bids):
        ts, name = 1_700_000_000 + number / BIDS_A_SECOND, f"b{number}"
        site, ad = rng.choice(SITES), rng.choice(ADS)
        chance = chances(site, ad)
        timed.append((ts, {"id": name, "features": {"site": site, "ad": ad} | more_features()}))
        if rng.random() >= chance["win"]:
            continue
        timed.append((ts + 0.2, {"outcome": "win", "id": name}))
        if rng.random() >= chance["default"]:
            continue
        timed.append((ts + rng.uniform(1, 20), {"click": name}))
        if rng.random() < chance["conversion"]:
            soon = rng.random() < 0.5
            delay = rng.uniform(20, JOIN_WINDOW) if soon else rng.uniform(JOIN_WINDOW, 900)
            timed.append((ts + delay, {"conversion": name}))
    timed.sort(key=lambda line: line[0])
    return [json.dumps({"ts": round(ts, 2)} | line) for ts, line in timed]


def paired(count, seed):
    """Labelled events whose click rate depends only on the site and the ad together."""
    rng = random.Random(seed)
    pairs = ((rng.choice(SITES), rng.choice(ADS)) for _ in range(count))
    return [
        f"{int(rng.random() < (0.2 if (site + ad) % 2 else 0.05))} |site {site} |ad {ad}"
        for site, ad in pairs
    ]
