"""False alarm rate and power of the window test, compared with Bonferroni-corrected KS tests."""

from functools import partial

import numpy as np
from scipy.signal import lfilter

from benchmarks.timing import SHARED_DATA
from streamgauge.data import poker_hands, read_dataset
from streamgauge.drift import WindowTest
from streamgauge.drift.window.similarity import KS_CRITICAL_VALUE, PreparedWindow, TrainingSet

REFERENCE_COUNT = 250
WINDOWS_PER_REFERENCE = 20
POWER_WINDOW_COUNT = 2000

rng = np.random.default_rng(0)


def generate_gaussian(row_count, column_count=10):
    return rng.normal(size=(row_count, column_count))


def generate_with_missing_values(row_count):
    values = np.where(rng.random((row_count, 9)) < 0.1, np.nan, generate_gaussian(row_count, 9))
    return np.c_[values, np.ones(row_count)]


def generate_autoregressive(phi, row_count):
    return lfilter([1], [1, -phi], generate_gaussian(row_count + 1000), axis=0)[1000:]


def create_block_shuffler(pattern, block_length):
    """Return a generator of rows from a real dataset, with its blocks in random order."""
    (path,) = SHARED_DATA.glob(f"classification/{pattern}*")
    X = read_dataset(path).load()[0].values
    blocks = X[: len(X) // block_length * block_length].reshape(-1, block_length, X.shape[1])
    return lambda row_count: rng.permutation(blocks).reshape(-1, X.shape[1])[:row_count]


def correlate_columns(X):
    return np.c_[X[:, 0], 0.4 * X[:, 0] + np.sqrt(0.84) * X[:, 1], X[:, 2:]]


def count_ks_alarms(reference, windows, alpha):
    """Count the windows in which any column's KS test is significant at alpha / n_columns."""
    factor = np.sqrt(-np.log(alpha / reference.shape[1] / 2) / 2) / KS_CRITICAL_VALUE
    training_set = TrainingSet(reference)
    results = (training_set.compute_ks_distances(PreparedWindow(window)) for window in windows)
    return sum((distances > factor * critical).any() for distances, critical in results)


def measure_alarm_rates(
    generate, apply_change, reference_size, window, alpha, reference_count, window_count
):
    """Return the fractions of alarming windows for the window test and for KS."""
    alarm_counts = np.zeros(2)
    for seed in range(reference_count):
        rows = generate(reference_size + window * window_count)
        reference, feed = rows[:reference_size], apply_change(rows[reference_size:])
        detector = WindowTest(window, alpha, seed=seed).fit(reference)
        detector.update_many(feed)
        ks_count = count_ks_alarms(reference, np.split(feed, window_count), alpha)
        alarm_counts += detector.alarms, ks_count
    return alarm_counts / reference_count / window_count


def print_row(label, rates, digits=3):
    print(f"| {label} |", " | ".join(f"{rate:.{digits}f}" for rate in rates), "|", flush=True)


def print_false_alarm_rates():
    generators = {
        "Gaussian": generate_gaussian,
        "Cauchy, scales 1 to 10^9": lambda n: rng.standard_cauchy((n, 10)) * 10.0 ** np.r_[:10],
        "Poker hands": lambda n: poker_hands(n, int(rng.integers(2**31)))[0] * 1.0,
        "Bernoulli(0.02)": lambda n: (rng.random((n, 10)) < 0.02) * 1.0,
        "10% missing values and a constant": generate_with_missing_values,
        "Correlation 0.8": lambda n: generate_gaussian(n) + 2 * generate_gaussian(n, 1),
        **{f"AR(1) {phi}": partial(generate_autoregressive, phi) for phi in (0.5, 0.9, 0.99)},
    }
    cases = [(label, generate, 4000, 200) for label, generate in generators.items()]
    cases += [
        ("Elec2, rows shuffled", create_block_shuffler("elec", 1), 13_440, 336),
        ("Elec2, weeks shuffled", create_block_shuffler("elec", 336), 13_440, 336),
        ("Weather, rows shuffled", create_block_shuffler("*weather", 1), 7200, 360),
        ("Weather, years shuffled", create_block_shuffler("*weather", 360), 7200, 360),
    ]
    print("| No change, alpha 0.01 | Window test | KS |\n|---|--:|--:|")
    for label, generate, *sizes in cases:
        counts = REFERENCE_COUNT, WINDOWS_PER_REFERENCE
        print_row(label, measure_alarm_rates(generate, np.asarray, *sizes, 0.01, *counts))


def print_power():
    is_first = np.arange(10) == 0
    changes = {
        "None": (10, np.asarray),
        "One mean +0.3 sd": (10, lambda X: X + 0.3 * is_first),
        "One mean of 20 +0.5 sd": (20, lambda X: X + 0.5 * (np.arange(20) == 0)),
        "All means +0.1 sd": (10, lambda X: X + 0.1),
        "One sd times 1.4": (10, lambda X: X * (1 + 0.4 * is_first)),
        "One correlation 0 to 0.4": (10, correlate_columns),
    }
    print("\n| Change, alpha 0.05 | Window test | KS |\n|---|--:|--:|")
    for label, (column_count, apply_change) in changes.items():
        generate = partial(generate_gaussian, column_count=column_count)
        counts = POWER_WINDOW_COUNT // 2, 2
        print_row(label, measure_alarm_rates(generate, apply_change, 1000, 200, 0.05, *counts))


def print_power_under_autocorrelation():
    rng = np.random.default_rng(1)
    shifts = np.outer([0.5, 1, 2, 6], np.arange(10) == 0)
    print("\n| One mean, alpha 0.01 | +0.5 sd | +1 sd | +2 sd | +6 sd |\n|---|--:|--:|--:|--:|")
    for phi in (0.5, 0.9, 0.99):
        rate_sums = np.zeros(len(shifts))
        for _ in range(REFERENCE_COUNT):
            rows = lfilter([np.sqrt(1 - phi**2)], [1, -phi], rng.normal(size=(7000, 10)), axis=0)
            resampler = WindowTest().fit(rows[1000:5000]).resampler
            for i, shift in enumerate(shifts):
                p_values, _ = resampler.test_windows(rows[5000:] + shift, 0.01)
                rate_sums[i] += np.mean(p_values <= 0.01)
        print_row(f"AR(1) {phi}", rate_sums / REFERENCE_COUNT, digits=2)


def main():
    print_false_alarm_rates()
    print_power()
    print_power_under_autocorrelation()


if __name__ == "__main__":
    main()
