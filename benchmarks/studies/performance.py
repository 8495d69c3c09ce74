"""Error and coverage of `PerformanceEstimator`, against CBPE/DLE and the last labelled window.

The error is the mean absolute error of the estimated accuracy or MAE over the feed's windows of
500 rows. With delay d, the estimate for the rows up to t uses the labels before t - d.

Usage: python -m benchmarks.studies.performance [STUDY...]
The studies are public, selection, generated, changes, partial and memory.
"""

import sys
import tracemalloc
from functools import cache
from itertools import product
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.stats import gmean

from benchmarks.studies.performance_streams import STREAMS, generate_log, load_public_log
from streamgauge.performance import PerformanceEstimator, tracker
from streamgauge.performance.stacking import StackingConstants, score_windows, stack_experts

WINDOW = 500
DELAYS = (1000, 3000, None)
# The errors of NannyML 0.13.1 on the same logs, recorded from an earlier run.
NANNYML_ERRORS = dict(
    zip(STREAMS, (0.130, 0.031, 0.491, 0.039, 0.048, 61.6, 5.36, 13.4, 0.129), strict=True)
)


class Result(NamedTuple):
    error: float
    base_error: float
    last_window_error: float
    coverage: float
    width: float
    truths: np.ndarray
    stacking_arguments: list
    events: tuple


def evaluate(log, delay, label_fraction=1.0, records_experts=False, seed=0):
    """Replay ``log``. With a ``label_fraction`` below 1, labels arrive in random order."""
    is_regression, start = log.probabilities is None, log.reference_rows
    rng = np.random.default_rng(seed)

    def select(rows):
        probabilities = None if is_regression else log.probabilities[rows]
        return {"predictions": log.predictions[rows], "probabilities": probabilities}

    estimator = PerformanceEstimator("mae" if is_regression else "accuracy")
    estimator.fit(log.X[:start], log.y[:start], **select(slice(start)))
    arrivals = np.arange(len(log.y)) + (np.inf if delay is None else delay)
    if label_fraction < 1:
        arrivals = arrivals + rng.integers(-delay, delay + 1, len(arrivals))
        arrivals = np.where(rng.random(len(arrivals)) < label_fraction, arrivals, np.inf)
    arrivals[:start] = -1
    records, arguments = [], []
    for stop in range(start + WINDOW, len(log.y) + 1, WINDOW):
        rows = np.arange(stop - WINDOW, stop)
        estimator.update_many(log.X[rows], keys=rows, **select(rows))
        due = np.flatnonzero((arrivals >= stop - WINDOW) & (arrivals < stop))
        due = due[np.argsort(arrivals[due])]
        estimator.label_many(due, log.y[due])
        estimate = estimator.estimate()
        if records_experts:
            with (
                patch.object(tracker, "score_windows", lambda w: score_windows(w)._replace(gate=1)),
                patch.object(tracker, "stack_experts", wraps=stack_experts) as spy,
            ):
                estimator.estimate()
            arguments.append(spy.call_args.args)
        values = np.array([estimate.value, estimate.lower, estimate.upper])
        last = start if delay is None else max(stop - delay, start)
        means = log.losses[rows], log.base_losses[rows], log.losses[last - WINDOW : last]
        losses = values if is_regression else 1 - values[[0, 2, 1]]
        records.append([*losses, *map(np.mean, means)])
    value, lower, upper, truth, base, last = np.transpose(records)
    errors = np.abs([value, base, last] - truth).mean(axis=1)
    coverage = np.mean((lower - 1e-12 <= truth) & (truth <= upper + 1e-12))
    return Result(*errors, coverage, np.mean(upper - lower), truth, arguments, estimator.events)


@cache
def evaluate_public(name):
    return [evaluate(load_public_log(name), delay, records_experts=True) for delay in DELAYS]


def format_values(values, style=".2f"):
    return " / ".join(format(value, style) for value in values)


def print_ratios(label, errors):
    """``errors`` is (streams, delays)."""
    nannyml = np.array(list(NANNYML_ERRORS.values()))[:, np.newaxis]
    results = np.array([[result[1:3] for result in evaluate_public(name)] for name in STREAMS])
    peers = {"NannyML": nannyml, "CBPE/DLE": results[..., 0], "last window": results[..., 1]}
    for peer, peer_errors in peers.items():
        ratios = errors / peer_errors
        print(f"{label}, to {peer}: {format_values(gmean(ratios))}; worst {ratios.max():.2f}")


def study_public():
    print("| Stream | NannyML | CBPE/DLE | Last window | streamgauge | Coverage | Width |")
    for name in STREAMS:
        error, base, last, coverage, width, *_ = zip(*evaluate_public(name), strict=True)
        cells = [format_values(values, ".3g") for values in (base[:1], last, error)]
        cells += [format_values(coverage, ".0%"), format_values(width, ".3g")]
        print(f"| {name} | {NANNYML_ERRORS[name]} |", " | ".join(cells), "|", flush=True)
    results = np.array([[result[:5] for result in evaluate_public(name)] for name in STREAMS])
    print_ratios("Default constants", results[..., 0])
    print("Mean coverage:", format_values(results[..., 3].mean(axis=0), ".0%"))
    print("Width over error:", format_values(gmean(results[..., 4] / results[..., 0]), ".1f"))


def compute_error(result, constants):
    losses = [
        stack_experts(score_windows(scores.windows, constants), *others, constants).loss
        for scores, *others in result.stacking_arguments
    ]
    return np.abs(losses - result.truths).mean()


def study_selection():
    """Score each stream with the constants that are best on the other eight."""
    values = product((0.7, 0.8, 0.9), (0.25, 0.5), (4, 6, 8), (1, 2, 3), (0.25, 1))
    grid = [StackingConstants(*constants) for constants in values]
    errors = np.array(
        [[[compute_error(r, c) for r in evaluate_public(name)] for name in STREAMS] for c in grid]
    )
    scores = np.log(errors).sum(axis=2)
    best = (scores.sum(axis=1, keepdims=True) - scores).argmin(axis=0)
    print_ratios("Leaving each stream out", errors[best, np.arange(len(STREAMS))])
    print("Best on all streams:", grid[scores.sum(axis=1).argmin()])
    print_ratios("Best on all streams", errors[scores.sum(axis=1).argmin()])


def study_generated():
    print("| Shift | Task | Seeds | Error over CBPE/DLE | Coverage | Width |")
    shifts = {"covariate": 8, "dependent": 2, "concept": 2}
    for (shift, seed_count), task in product(shifts.items(), ("classification", "regression")):
        logs = [generate_log(task, shift, seed) for seed in range(seed_count)]
        results = np.array([[evaluate(log, delay)[:5] for delay in DELAYS] for log in logs])
        coverage, width = results[..., 3:].mean(axis=0).T
        cells = [format_values(gmean(results[..., 0] / results[..., 1]))]
        cells += [format_values(coverage, ".0%"), format_values(width, ".2g")]
        print(f"| {shift} | {task} | {seed_count} |", " | ".join(cells), "|", flush=True)


def study_changes():
    """Coverage under other changes in P(y|x), at both delays and with 10% of the labels."""
    print("| Change | Task | Coverage | Width over error |")
    settings, coverages = ((1000, 1.0), (3000, 1.0), (1000, 0.1)), []
    shifts = "gradual", "recurring", "walk", "seasonal", "bursts"
    for shift, task in product(shifts, ("classification", "regression")):
        logs = [generate_log(task, shift, seed) for seed in (2, 3)]
        results = np.array([[evaluate(log, *setting)[:5] for setting in settings] for log in logs])
        coverages.append(results[..., 3].mean(axis=0))
        cells = [format_values(coverages[-1], ".0%")]
        cells += [format_values(gmean(results[..., 4] / results[..., 0]), ".1f")]
        print(f"| {shift} | {task} |", " | ".join(cells), "|", flush=True)
    print("Mean coverage:", format_values(np.mean(coverages, axis=0), ".0%"))


def study_partial():
    """A random 10% of the labels arrive, each after a uniform delay of up to 2,000 rows."""
    groups = {name: [load_public_log(name)] * 3 for name in STREAMS}
    for task in ("classification", "regression"):
        groups[f"covariate {task}"] = [generate_log(task, "covariate", seed) for seed in range(8)]
    print("| Stream | Error over CBPE/DLE | Coverage | Width |")
    ratios = []
    for name, logs in groups.items():
        results = np.array([evaluate(log, 1000, 0.1, seed=i)[:5] for i, log in enumerate(logs)])
        ratios.append(gmean(results[:, 0] / results[:, 1]))
        coverage, width = results[:, 3:].mean(axis=0)
        print(f"| {name} | {ratios[-1]:.2f} | {coverage:.0%} | {width:.3g} |", flush=True)
    print(f"Geometric mean on the public streams: {gmean(ratios[: len(STREAMS)]):.2f}")


def study_memory():
    """Peak traced memory with 20 features, where half of the labels match no row."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(5000, 20)), rng.normal(size=5000)
    estimator = PerformanceEstimator("mae").fit(X, y, X[:, 0])
    estimator.update_many(X, X[:, 0], y=y)  # loads the kernels
    tracemalloc.start()
    while (start := estimator.row_count) < 3_000_000:
        estimator.update_many(X, X[:, 0])
        keys = np.arange(start, start + len(y))
        estimator.label_many(np.where(keys % 2, keys, -keys), y)
        if estimator.row_count in (300_000, 3_000_000):
            peak = tracemalloc.get_traced_memory()[1]
            print(f"Peak by row {estimator.row_count:,}: {peak / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    for study in sys.argv[1:] or (
        "public",
        "selection",
        "generated",
        "changes",
        "partial",
        "memory",
    ):
        globals()[f"study_{study}"]()
