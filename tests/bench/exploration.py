"""Thompson sampling with logit_sd against greedy choice, in a generated auction with new ads."""

import argparse
import math
import random
from statistics import fmean, stdev

from figures import table
from harness import Daemon

SITES, LIVE_ADS = 5, 30
ROUND = 200  # Impressions between one query and the learning of their labels.
ROUNDS_PER_NEW_AD = 20
AGES = [("None", 0), ("1 to 1,000", 1000), ("More", math.inf)]


def sigmoid(z):
    return 1 / (1 + math.exp(-z))


def auction(seed, thompson, rounds, covered):
    """Returns the clicks. A seed gives both policies the same ads, sites and luck."""
    world, choice = random.Random(seed), random.Random(-seed)
    sites = [world.gauss(-3.5, 0.4) for _ in range(SITES)]
    quality = [world.gauss(0, 0.5) for _ in range(LIVE_ADS + rounds // ROUNDS_PER_NEW_AD)]
    shown, clicks = [0] * len(quality), 0
    with Daemon("--bits", 18, "--label-delay", ROUND) as daemon:
        for step in range(rounds):
            oldest = step // ROUNDS_PER_NEW_AD
            ads = range(oldest, oldest + LIVE_ADS)
            pairs = [(site, ad) for site in range(SITES) for ad in ads]
            query = {"items": [{"site": s, "ad": a} for s, a in pairs], "uncertainty": True}
            reply = daemon.call("POST", "/v1/predict/batch", query)
            logits = (math.log(p / (1 - p)) for p in reply["p"])
            belief = dict(zip(pairs, zip(logits, reply["logit_sd"], strict=True), strict=True))
            if thompson and reply.get("warm", True):
                for (site, ad), (z, sd) in belief.items():
                    age = next(name for name, most in AGES if shown[ad] <= most)
                    covered[age].append(abs(z - sites[site] - quality[ad]) <= 2 * sd)
            lines = []
            for _ in range(ROUND):
                site = world.randrange(SITES)
                # Greedy choice breaks ties at random, as between ads that have never been shown.
                draws = [
                    choice.gauss(z, sd if thompson else 1e-9)
                    for z, sd in (belief[site, ad] for ad in ads)
                ]
                ad = ads[draws.index(max(draws))]
                clicked = world.random() < sigmoid(sites[site] + quality[ad])
                shown[ad] += 1
                clicks += clicked
                lines.append(f"{int(clicked)} |site {site} |ad {ad}\n")
            daemon.call("POST", "/v1/events", "".join(lines))
    return clicks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--rounds", type=int, default=500)
    options = parser.parse_args()
    covered = {name: [] for name, _ in AGES}
    seeds = range(1, options.seeds + 1)
    greedy, thompson = (
        [auction(seed, explores, options.rounds, covered) for seed in seeds]
        for explores in (False, True)
    )
    table(["Seed", "Greedy", "Thompson"], zip(seeds, greedy, thompson, strict=True))
    gains = [t - g for g, t in zip(greedy, thompson, strict=True)]
    error = stdev(gains) / math.sqrt(len(gains))
    print(f"Clicks: {fmean(greedy):.0f} and {fmean(thompson):.0f}")
    print(f"Gain: {fmean(gains):.0f}, with a standard error of {error:.0f}\n")
    rows = [(age, f"{fmean(hits):.1%}") for age, hits in covered.items()]
    table(["The ad's impressions so far", "±2 sd covers the true logit"], rows)


if __name__ == "__main__":
    main()
