"""Breaks generated feeds, and counts the clicks' worth of events until the verdict tells."""

import argparse

from broken_feeds import BREAKS, sound_traffic
from faults import reasons_of


def delays(name, seed, flags):
    kind, naming = BREAKS[name]
    with sound_traffic(*flags.split(), seed=seed, rate=0.02) as traffic:
        fault = getattr(traffic, name)
        _, named = traffic.until(lambda reasons: naming in reasons.get(kind, ""), fault, 10_000)
        traffic.send(1000, fault)
        assert kind in reasons_of(traffic.daemon)
        return named, traffic.until(lambda reasons: not reasons, limit=10_000)[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=5)
    seeds = range(parser.parse_args().worlds)
    print("| Fault | Flags | Named after, at most | Healthy after, at most |\n|---|---|---|---|")
    for name in BREAKS:
        for flags in "", "-r 10":
            named, cleared = map(
                max, zip(*(delays(name, seed, flags) for seed in seeds), strict=True)
            )
            print(f"| {name} | {flags} | {named} | {cleared} |", flush=True)


if __name__ == "__main__":
    main()
