"""False alarms and delays of `Monitor` with groups and with times, as Markdown tables.

python -m benchmarks.studies.time_and_groups [--seeds N] [nulls] [stores] [volume]
"""

import argparse

import numpy as np

from benchmarks.studies.monitor import print_header, print_row
from tests.drift.monitor import keyed_feeds as feeds

BUDGET, MAX_DELAY = 100_000, 50


def format_ratio(results):
    events, row_counts = zip(*results, strict=True)
    return f"{BUDGET * sum(map(len, events)) / sum(row_counts):.2f}"


def measure_group_nulls(seeds):
    print_header("No change", "1,000 groups", "5 groups")
    cases = [(name, "regular") for name in feeds.GROUP_NULLS]
    for name, order in [*cases, ("Gaussian", "random"), ("Gaussian", "unequal")]:
        many = [feeds.run_group_null(name, seeds[0], 1000, 50, 400, order)]
        few = [feeds.run_group_null(name, seed, 5, 300, 4000, order) for seed in seeds[:20]]
        label = name if order == "regular" else f"{name}, {order} order"
        print_row(label, format_ratio(many), format_ratio(few))


def measure_store_faults(seeds):
    print_header("Sales", "One store", "Named within 50 rows", "Median delay", "Other events")
    cases = [(name, "halves") for name in feeds.SALES]
    for name, fault in [*cases, ("Gaussian, 15%", "stops")]:
        order = "random" if fault == "stops" else "regular"
        results = [feeds.run_store_fault(name, fault, seed, order) for seed in seeds]
        delays = np.array([np.inf if delay is None else delay for delay, _ in results])
        found, median = f"{(delays <= MAX_DELAY).mean():.0%}", f"{np.median(delays):.0f}"
        print_row(name, fault, found, median, sum(count for _, count in results))


def measure_volume(seeds):
    def drop_outage(_, count):
        return np.arange(count) // 100 != 5

    def drop_half(rng, count):
        return (np.arange(count) < 500) | (rng.random(count) < 0.5)

    print_header("Arrivals", "False alarms / budget", "Outage found", "Half lost: median delay")
    seeds = seeds[: max(len(seeds) // 8, 1)]
    for name in feeds.ARRIVALS:
        null = [(feeds.run_arrivals(name, seed, 2000, 40_000), 40_000) for seed in seeds]
        outages = [feeds.run_arrivals(name, seed, 2000, 1000, drop_outage) for seed in seeds]
        halves = [feeds.run_arrivals(name, seed, 2000, 3000, drop_half) for seed in seeds]
        delay = np.median([events[0].row - 500 if events else np.inf for events in halves])
        found = f"{sum(map(bool, outages))} of {len(seeds)}"
        print_row(name, format_ratio(null), found, f"{delay:.0f}" if delay < np.inf else "missed")


def main():
    tables = {
        "stores": measure_store_faults,
        "nulls": measure_group_nulls,
        "volume": measure_volume,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=list(tables))
    parser.add_argument("--seeds", type=int, default=40)
    arguments = parser.parse_args()
    for name in arguments.tables or tables:
        tables[name](range(1000, 1000 + arguments.seeds))


if __name__ == "__main__":
    main()
