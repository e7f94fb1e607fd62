"""Every kind of untidy feed, generated, against the daemon. Prints Markdown tables."""

import argparse

import feeds
import field_feeds
from figures import mean_and_range, table

MODELS = [[], ["--cross", "auto"], ["--interactions"]]


def five_times_as_long(seed, flags, size, feed, *arguments):
    return feed(seed, flags, 5 * size, *arguments)


def labels_table(seeds, flags):
    rows = []
    for name, (feed, *arguments) in {
        **feeds.SOUND,
        "The same, for five times as long": (five_times_as_long, feeds.thinned, 10_000),
        "One click that weighs 1,000": (feeds.one_heavy_click,),
        "One that weighs 100,000, and later no clicks": (feeds.heavy_click_and_dead_feed,),
        "Steady traffic: the error over 50 looks": (feeds.steady,),
        "The same, on 50,000 queries": (feeds.steady, 50_000),
    }.items():
        figures, *counts = zip(*(feed(seed, flags, 1, *arguments) for seed in seeds), strict=True)
        rows.append([name, mean_and_range(figures, ".3f"), *map(sum, counts)])
    table(["Feed", "p/truth", "Dropped", "Holds", "Restarts"], rows)


def numbers_table(seeds, flags):
    rows = []
    for outlier in 10_000, 1e9:
        trials = zip(*(feeds.prices(seed, flags, 1, outlier) for seed in seeds), strict=True)
        first, after, later, _, far, _ = (mean_and_range(x, ".2f") for x in trials)
        rows.append([f"{outlier:,.0f}", first, after, later, far])
    table(
        ["Outlier", "Odds ratio", "Change in p", "Odds ratio later", "p at 400 over p at 4"], rows
    )


def fields_table(seeds, flags):
    settings = [["-r", r, *more] for more in MODELS for r in (1, 10)]
    rows = []
    for name, (feed, limit) in field_feeds.FEEDS.items():
        worlds = [feed(seed) for seed in seeds]
        factors = (field_feeds.factor_off(worlds, *setting, *flags) for setting in settings)
        rows.append([name, limit, *(f"{factor:.2f}" for factor in factors)])
    table(["Feed", "Limit", *(f"`{' '.join(map(str, s))}`" for s in settings)], rows)


def replays_table(seeds, flags):
    settings = [["-r", 1], ["-r", 10], *MODELS[1:]]
    rows = [
        [
            name,
            *(
                mean_and_range(
                    [field_feeds.top_over_truth(replay, seed, *setting, *flags) for seed in seeds],
                    ".2f",
                )
                for setting in settings
            ),
        ]
        for name, replay in field_feeds.REPLAYS.items()
    ]
    table(["Feed", *(f"`{' '.join(map(str, s))}`" for s in settings)], rows)


def level_table(seeds, flags):
    rows = []
    for name, feed in {
        "The last quarter comes again, with request ids": field_feeds.replay_with_request_ids,
        "Last week comes beside live events": field_feeds.last_week_beside_live,
    }.items():
        worlds = [feed(seed) for seed in seeds]
        factors = (field_feeds.factor_off(worlds, *model, *flags) for model in MODELS)
        rows.append([name, *(f"{factor:.2f}" for factor in factors)])
    table(["Feed", "Default", *(f"`{' '.join(model)}`" for model in MODELS[1:])], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to the daemon.")
    parser.add_argument("--seeds", type=int, default=5)
    options, flags = parser.parse_known_args()
    fields_table(range(options.seeds), flags)
    replays_table(range(options.seeds), flags)
    level_table(range(options.seeds), flags)
    labels_table(range(options.seeds), flags)
    numbers_table(range(options.seeds), flags)


if __name__ == "__main__":
    main()
