"""False alarms of the degradation event on unchanged streams, and its delay after a doubling.

Most studies pass per-row losses directly to the test on realised losses. The last runs the whole
estimator, whose events may also be based on estimates.

Usage: python -m benchmarks.studies.degradation [budget] [delay] [bound] [public] [estimator]
"""

import sys
from itertools import product

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtr, ndtri

from benchmarks.studies.performance_streams import STREAMS, load_public_log
from streamgauge.performance import PerformanceEstimator
from streamgauge.performance.degradation import DegradationTest
from streamgauge.performance.metric import Metric

WINDOW, BUDGET, FEED_ROWS = 500, 100_000, 50_000
# Each function converts standard normal noise to losses whose mean is proportional to ``scale``.
LOSSES = {
    "20% error rate": ("accuracy", lambda noise, scale: 1.0 * (ndtr(noise) < 0.2 * scale)),
    "5% error rate": ("accuracy", lambda noise, scale: 1.0 * (ndtr(noise) < 0.05 * scale)),
    "2% error rate": ("accuracy", lambda noise, scale: 1.0 * (ndtr(noise) < 0.02 * scale)),
    "MAE, normal": ("mae", lambda noise, scale: scale * np.abs(noise)),
    "MAE, log-normal": ("mae", lambda noise, scale: scale * np.exp(noise)),
    "MSE, normal": ("mse", lambda noise, scale: scale * noise**2),
}
CORRELATIONS = (0, 0.8, 0.95)


def generate_noise(seed, row_count, correlation):
    noise = np.random.default_rng(seed).normal(size=row_count + 500)
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise)[500:]


def find_alarms(metric_name, losses, reference_rows, margin):
    metric, statistics = Metric(metric_name), losses[:, np.newaxis]
    test = DegradationTest(metric, statistics[:reference_rows], margin, WINDOW, BUDGET)
    return test.update(metric, np.arange(len(losses) - reference_rows), statistics[reference_rows:])


def study_budget(seed_count=40):
    print(f"Events in {BUDGET:,} rows, for the noise autocorrelations {CORRELATIONS}")
    print("| Loss | Reference rows | Margin 0 | Margin 0.1 |")
    for name, reference_rows in product(LOSSES, (1000, 5000)):
        counts = np.zeros((2, len(CORRELATIONS)))
        for (index, correlation), seed in product(enumerate(CORRELATIONS), range(seed_count)):
            noise = generate_noise(seed, reference_rows + FEED_ROWS, correlation)
            losses = LOSSES[name][1](noise, 1)
            counts[:, index] += [
                len(find_alarms(LOSSES[name][0], losses, reference_rows, m)) for m in (0, 0.1)
            ]
        rates = counts * BUDGET / (seed_count * FEED_ROWS)
        cells = (" / ".join(f"{rate:.2f}" for rate in row) for row in rates)
        print(f"| {name} | {reference_rows:,} |", " | ".join(cells), "|", flush=True)


def study_delay(seed_count=100, reference_rows=5000):
    print(f"The loss doubles. Noise autocorrelations: {CORRELATIONS}")
    print("| Loss | Reported within two windows | Median delay in labels |")
    for name, (metric, convert) in LOSSES.items():
        delays = np.zeros((len(CORRELATIONS), seed_count))
        for (index, correlation), seed in product(enumerate(CORRELATIONS), range(seed_count)):
            noise = generate_noise(seed, reference_rows + 10_000, correlation)
            onset = 2000 + 7 * seed
            scales = 1 + (np.arange(len(noise)) >= reference_rows + onset)
            alarms = find_alarms(metric, convert(noise, scales), reference_rows, 0.1)
            rows = (alarm.row + 1 - onset for alarm in alarms if alarm.row >= onset)
            delays[index, seed] = next(rows, np.inf)
        rates = " / ".join(f"{rate:.0%}" for rate in (delays <= 2 * WINDOW).mean(axis=1))
        medians = " / ".join(f"{delay:,.0f}" for delay in np.median(delays, axis=1))
        print(f"| {name} | {rates} | {medians} |", flush=True)


def study_bound(sample_count=4000):
    """The power of an oracle that knows the onset and the distribution of two windows' mean loss.

    Its level is the probability of a false event in two windows when the whole budget is used.
    """
    level, label_count = 2 * WINDOW / BUDGET, 2 * WINDOW
    noises = [generate_noise(0, sample_count * label_count, c) for c in CORRELATIONS]
    print("| Loss | Oracle's power |")
    for name, (_, convert) in LOSSES.items():
        powers = []
        for noise in noises:
            null, doubled = (convert(noise, s).reshape(-1, label_count).mean(1) for s in (1, 2))
            powers.append(np.mean(doubled > np.quantile(null, 1 - level)))
        print(f"| {name} |", " / ".join(f"{power:.0%}" for power in powers), "|", flush=True)


def study_public():
    print("Losses are relative to the reference's.")
    print("| Stream | Feed | Worst window: reference, feed | Rows of events |")
    for name in STREAMS:
        log = load_public_log(name)
        parts = np.split(log.losses / log.losses[: log.reference_rows].mean(), [log.reference_rows])
        worst = [p[: len(p) // WINDOW * WINDOW].reshape(-1, WINDOW).mean(1).max() for p in parts]
        metric = "mae" if log.probabilities is None else "accuracy"
        alarms = find_alarms(metric, log.losses, log.reference_rows, 0.1)
        rows = "; ".join(f"{alarm.row:,}" for alarm in alarms) or "none"
        print(f"| {name} | {parts[1].mean():.2f} | {worst[0]:.1f}, {worst[1]:.1f} | {rows} |")


def study_estimator(seed_count=6, reference_rows=3000):
    print(f"Events in {seed_count * FEED_ROWS:,} unchanged rows, for {CORRELATIONS[::2]}")
    print("| Metric | Delay 1,000 | No labels |")
    for metric in ("accuracy", "f1", "mae"):
        counts, row_count = np.zeros((2, 2), int), reference_rows + FEED_ROWS
        for index, has_labels, seed in product((0, 1), (True, False), range(seed_count)):
            X = ndtri(np.random.default_rng(1000 + seed).random((row_count, 4)))
            y = X[:, 0] + 0.5 * generate_noise(seed, row_count, CORRELATIONS[2 * index])
            log = [X, y, X[:, 0]]
            if metric != "mae":
                log = [X, y > 0.5, X[:, 0] > 0.5, ndtr(2 * X[:, 0] - 1)]
            estimator = PerformanceEstimator(metric).fit(*(a[:reference_rows] for a in log))
            for start in range(reference_rows, row_count, 1000):
                rows = np.arange(start, start + 1000)
                estimator.update_many(X[rows], *(array[rows] for array in log[2:]), keys=rows)
                if has_labels and start > reference_rows:
                    estimator.label_many(rows - 1000, log[1][rows - 1000])
            counts[1 - has_labels, index] += len(estimator.events)
        print(f"| {metric} |", " | ".join(f"{a} / {b}" for a, b in counts), "|", flush=True)


if __name__ == "__main__":
    for study in sys.argv[1:] or ("budget", "delay", "bound", "public", "estimator"):
        globals()[f"study_{study}"]()
