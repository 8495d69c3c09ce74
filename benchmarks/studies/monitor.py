"""False-alarm rates, detection delays and attribution accuracy of `Monitor`, as Markdown tables.

python -m benchmarks.studies.monitor [PART...] [--seeds N] [--first-seed N]
"""

import argparse
import copy
import warnings
from functools import partial
from itertools import product

import numpy as np

import streamgauge as sg
from benchmarks.timing import SHARED_DATA
from streamgauge.drift.monitor.checks.missing_run import FIRST_LIMIT
from tests.drift.monitor import feeds
from tests.drift.monitor.feeds import CHANGE_ROW, FEED_ROWS, detect_events

BUDGET, SEASONAL_BUDGET = 100_000, 20_000
LONG_FEED_ROWS = 50_000
SHORT_REFERENCES = [
    *(("Gaussian", 100), ("AR(1) 0.9", 200), ("AR(1) 0.99", 200), ("AR(1) 0.99", 800)),
    *product(
        (
            "AR(1) 0.95 plus noise",
            "weak AR(1) 0.98 plus noise",
            "fractional noise, H 0.9",
            "bursts of variance",
        ),
        (300, 600),
    ),
]
RATE_HEADERS = ("False alarms / budget", "Up to the first")


def print_row(*values):
    print("|", " | ".join(map(str, values)), "|", flush=True)


def print_header(*headers):
    print()
    print_row(*headers)
    print_row("---", *["--:"] * (len(headers) - 1))


def format_rates(runs, feed_rows, budget):
    """Format the event rate relative to the budget: overall, and up to each feed's first event.

    The second rate is unaffected by the suspension of columns during relearning.
    """
    rows_at_risk = sum(events[0].row + 1 if events else feed_rows for events in runs)
    overall = sum(map(len, runs)) / len(runs) / feed_rows * budget
    return f"{overall:.2f}", f"{sum(map(bool, runs)) / rows_at_risk * budget:.2f}"


def measure_false_alarms(cases, seeds):
    print_header("No change", *RATE_HEADERS)
    for name, generate_rows in cases.items():
        runs = [detect_events(generate_rows(rng)) for rng in map(np.random.default_rng, seeds)]
        print_row(name, *format_rates(runs, FEED_ROWS, BUDGET))


def measure_short_references(seeds):
    """The last column is the rate in the runs whose reference caused no warning."""
    print_header("Short reference", RATE_HEADERS[0], "Warned", "Rate without a warning")
    generators = feeds.STATIONARY_FEEDS | feeds.DIFFICULT_FEEDS
    for name, row_count in SHORT_REFERENCES:
        runs, unwarned_runs = [], []
        for rng in map(np.random.default_rng, seeds):
            with warnings.catch_warnings(record=True, action="always") as caught:
                runs.append(
                    detect_events(generators[name](rng)[: row_count + FEED_ROWS], row_count)
                )
            unwarned_runs += [] if caught else runs[-1:]
        print_row(
            f"{row_count} rows, {name}",
            format_rates(runs, FEED_ROWS, BUDGET)[0],
            f"{1 - len(unwarned_runs) / len(runs):.0%}",
            format_rates(unwarned_runs, FEED_ROWS, BUDGET)[0] if unwarned_runs else "",
        )


def measure_short_reference_changes(seeds):
    """The change begins at feed row 200 or 1,400, and the feed ends 2,500 rows later."""
    starts = 200, 1400
    print_header(
        "Found after a reference of", *(f"{n} rows, at {s:,}" for n in (300, 600) for s in starts)
    )
    for name in ("+0.5 sd", "+2 sd, AR(1) 0.9", "spread x1.5"):
        datasets = [
            feeds.generate_change(rng, *feeds.CHANGES[name])[0]
            for rng in map(np.random.default_rng, seeds)
        ]
        rates = []
        for row_count, start in product((300, 600), starts):
            first_row = feeds.REFERENCE_ROWS + CHANGE_ROW - start - row_count
            runs = (detect_events(X[first_row:], row_count) for X in datasets)
            rates.append(np.mean([any(event.row >= start for event in run) for run in runs]))
        print_row(name, *(f"{rate:.0%}" for rate in rates))


def measure_long_feeds(seeds):
    print_header(f"No change in {LONG_FEED_ROWS:,} rows", *RATE_HEADERS)
    for name, generate_rows in feeds.LONG_FEEDS.items():
        runs = [
            detect_events(generate_rows(rng, feeds.REFERENCE_ROWS + LONG_FEED_ROWS))
            for rng in map(np.random.default_rng, seeds)
        ]
        print_row(name, *format_rates(runs, LONG_FEED_ROWS, BUDGET))


def measure_missing_runs(seeds):
    """A column's first run of `FIRST_LIMIT` missing values is reported outside the budget."""
    print_header("Runs of missing values", RATE_HEADERS[0], "Without each column's first run")
    for interval, length in ((400, 20), (2000, 50)):
        counts = np.zeros(2)
        for rng in map(np.random.default_rng, seeds):
            X = feeds.generate_markov_gaps(rng, 1 / interval, 1 / length)
            for event in detect_events(X):
                earlier = np.isnan(X[: feeds.REFERENCE_ROWS + event.onset, event.columns[0]])
                has_earlier_run = np.convolve(earlier, np.ones(FIRST_LIMIT)).max() == FIRST_LIMIT
                counts += 1, has_earlier_run or event.kind != "missing"
        rates = counts / len(seeds) / FEED_ROWS * BUDGET
        print_row(f"{length} rows every {interval:,}", *(f"{rate:.2f}" for rate in rates))


def measure_second_changes(seeds):
    print_header("After a step of 3 sd", "Reported")
    for name in feeds.SECOND_CHANGES:
        generators = map(np.random.default_rng, seeds)
        print_row(
            name,
            f"{np.mean([feeds.is_second_change_reported(rng, name) for rng in generators]):.0%}",
        )


def measure_changes(seeds):
    accuracy_headers = ("Correct columns", "Correct kind", "Onset error")
    print_header("Change", "Found", "Median delay", *accuracy_headers, "Events")
    for name, (phi, kind, size) in feeds.CHANGES.items():
        delays, detections, event_count = [], [], 0
        for rng in map(np.random.default_rng, seeds):
            X, columns = feeds.generate_change(rng, phi, kind, size)
            events = [event for event in detect_events(X) if event.row >= CHANGE_ROW]
            delays.append(events[0].row - CHANGE_ROW if events else np.inf)
            detections += [(event, columns) for event in events[:1]]
            event_count += len(events)
        print_row(
            name,
            f"{len(detections) / len(delays):.1%}",
            f"{np.median(delays):.0f}",
            f"{np.mean([set(event.columns) == columns for event, columns in detections]):.1%}",
            f"{np.mean([event.kind == kind for event, _ in detections]):.1%}",
            f"{np.median([abs(event.onset - CHANGE_ROW) for event, _ in detections]):.0f}",
            f"{event_count / len(detections):.2f}",
        )


def measure_shuffled_feeds(seeds):
    print_header("Blocks shuffled", RATE_HEADERS[0], "Events", "Stuck, range or spike")
    for name in feeds.SEASONAL_DATASETS:
        runs = []
        for rng in map(np.random.default_rng, seeds):
            reference, feed, _ = feeds.shuffle_blocks(rng, SHARED_DATA, name)
            runs.append(sg.drift.Monitor(SEASONAL_BUDGET).fit(reference).update_many(feed))
        kinds = [event.kind for events in runs for event in events]
        fault_count = sum(kind in ("stuck", "range", "spike") for kind in kinds)
        print_row(name, format_rates(runs, len(feed), SEASONAL_BUDGET)[0], len(kinds), fault_count)


def measure_seasonal_feeds(seeds):
    """The step starts at a random row, and is detected only if an event reports its column."""
    step_headers = ("3 sd step identified in two blocks", "Worst column", "Median delay")
    print_header("Blocks shuffled", "period", *RATE_HEADERS, *step_headers)
    for name in feeds.SEASONAL_DATASETS:
        for is_period_given in (False, True):
            runs, delays = [], []
            for rng in map(np.random.default_rng, seeds):
                reference, feed, block_length = feeds.shuffle_blocks(rng, SHARED_DATA, name)
                period = block_length if is_period_given else None
                monitor = sg.drift.Monitor(SEASONAL_BUDGET, period).fit(reference)
                runs.append(copy.deepcopy(monitor).update_many(feed))
                start = int(rng.integers(block_length, len(feed) - 2 * block_length))
                j = len(delays) % feed.shape[1]
                shifted = feed[: start + 2 * block_length].copy()
                shifted[start:, j] += 3 * np.nanstd(reference[:, j])
                alarm_rows = [e.row for e in monitor.update_many(shifted) if j in e.columns]
                delays.append(next((row - start for row in alarm_rows if row >= start), np.inf))
            is_detected, column_count = np.isfinite(delays), feed.shape[1]
            by_column = [is_detected[j::column_count] for j in range(min(column_count, len(seeds)))]
            print_row(
                name,
                period or "not given",
                *format_rates(runs, len(feed), SEASONAL_BUDGET),
                f"{is_detected.mean():.0%}",
                f"{min(map(np.mean, by_column)):.0%}",
                f"{np.median(delays):.0f}",
            )


PARTS = {
    "stationary": partial(measure_false_alarms, feeds.STATIONARY_FEEDS),
    "changes": measure_changes,
    "shuffled": measure_shuffled_feeds,
    "seasonal": measure_seasonal_feeds,
    "difficult": partial(measure_false_alarms, feeds.DIFFICULT_FEEDS),
    "tails": partial(measure_false_alarms, feeds.HEAVY_TAILED_FEEDS),
    "short": measure_short_references,
    "short-changes": measure_short_reference_changes,
    "long": measure_long_feeds,
    "gaps": measure_missing_runs,
    "second": measure_second_changes,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=10_000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sg.drift.ShortReferenceWarning)
    for part in arguments.parts or PARTS:
        PARTS[part](range(arguments.first_seed, arguments.first_seed + arguments.seeds))


if __name__ == "__main__":
    main()
