"""Writes measurements as the docs show them."""

from statistics import fmean, stdev


def table(headings, rows):
    for row in headings, ["---"] * len(headings), *rows:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def mean_and_range(values, form):
    return f"{fmean(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def mean_and_deviation(values, form):
    return f"{fmean(values):{form}} ± {stdev(values):{form}}"
