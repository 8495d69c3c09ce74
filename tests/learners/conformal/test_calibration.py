"""The calibration kernel: a naive oracle, and seeded simulations of its coverage."""

import numpy as np
import pytest
from scipy.stats import norm

from streamgauge.estimators.schedule import LabelSchedule
from streamgauge.learners.conformal.calibration import create_calibration, process_records
from streamgauge.learners.conformal.stream import create_records


def compute_intervals(predictions, y, delay=0, coverage=0.9):
    records = create_records(predictions, y)
    steps, _ = LabelSchedule(delay).add_rows(~np.isnan(y))
    process_records(create_calibration(coverage), records, steps)
    return records[:, 1:3]


def find_covered(intervals, y):
    return (intervals[:, 0] <= y) & (y <= intervals[:, 1])


def compute_naive_intervals(predictions, y, delay, coverage):
    """Follow the method in docs/intervals.md, with interpolation weights over all knots."""
    alpha, shared, knots = 1 - coverage, np.zeros(2), np.zeros((2, 7))
    label_count = residual_count = run_length = 0
    fast = slow = center = spread = excess = 0.0
    issued = []

    def compute_weights(prediction):
        position = np.clip(3 + 0.8 * (prediction - center) / spread, 0, 6) if spread else 3
        return np.maximum(1 - np.abs(np.arange(7) - position), 0)

    for row, prediction in enumerate(predictions):
        scale = (0.3 * fast + 0.7 * slow) * (1 + 2 / max(residual_count, 1))
        factors = np.exp(shared + knots @ compute_weights(prediction))
        widths = scale * factors * norm.isf(alpha / 2) * np.sqrt(np.pi / 2)
        issued.append(
            (*(prediction + [-1, 1] * widths if label_count else [-np.inf, np.inf]), label_count)
        )
        if row < delay or np.isnan(y[row - delay]):
            continue
        old_prediction, target = predictions[row - delay], y[row - delay]
        lower, upper, issued_at = issued[row - delay]
        lag = label_count - issued_at
        if issued_at:
            misses = np.array([target < lower, target > upper])
            excess = np.clip(excess + (misses.any() - alpha) / 2000, -alpha / 4, alpha / 2)
            gain = np.sqrt(0.1 / alpha) / (1 + lag / 100) * (run_length <= 5)
            gradient = gain * (misses - (alpha - excess) / 2)
            knots += 0.03 * np.outer(gradient, compute_weights(old_prediction))
            shared += 0.005 * gradient
            residual_count += 1
        label_count += 1
        count, residual = residual_count or label_count, abs(target - old_prediction)
        if count > 1:
            run_length += 1 if residual > 10 * slow else -1
            residual = min(residual, 10 * slow) if run_length <= lag else residual
            run_length = np.clip(run_length, 0, lag + 1)
        rate, deviation = np.clip(2 / count, 0.002, 1), old_prediction - center
        clipped = min(residual, 10 * max(slow, fast)) if count > 1 else residual
        slow += max(rate, 0.05 * (slow > 10 * fast)) * (clipped - slow)
        fast += max(0.2, 1 / count) * (residual - fast)
        if count > 2 and spread:
            deviation = np.clip(deviation, -10 * spread, 10 * spread)
        center += rate * deviation
        spread += rate * ((1 - rate) * abs(deviation) - spread)
    return np.array(issued)[:, :2]


@pytest.mark.kernel
@pytest.mark.parametrize(("delay", "coverage"), [(0, 0.9), (30, 0.7)])
def test_intervals_match_the_naive_implementation(delay, coverage):
    rng = np.random.default_rng(0)
    predictions = rng.standard_t(2, 1_500)
    y = predictions + rng.standard_t(1.5, 1_500) * np.repeat([1, 30, 0.1], 500)
    y[3::17] = np.nan
    expected = compute_naive_intervals(predictions, y, delay, coverage)
    np.testing.assert_allclose(compute_intervals(predictions, y, delay, coverage), expected, 1e-9)


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("delay", [0, 100])
@pytest.mark.parametrize("noise", ["normal", "cauchy", "skewed", "drifting", "autocorrelated"])
def test_long_run_coverage(noise, delay, coverage):
    rng, row_count = np.random.default_rng(1), 20_000
    normal = rng.normal(size=row_count)
    errors = {
        "normal": normal,
        "cauchy": rng.standard_cauchy(row_count),
        "skewed": np.exp(normal) - 1,
        "drifting": normal * np.repeat([1, 5, 1, 0.2, 2], row_count // 5),
        "autocorrelated": np.convolve(normal, np.ones(30), "same"),
    }[noise]
    predictions = rng.normal(size=row_count)
    y = predictions + errors
    covered = find_covered(compute_intervals(predictions, y, delay, coverage), y)
    assert 1 - covered[200:].mean() == pytest.approx(1 - coverage, abs=0.008)


def test_width_follows_the_prediction_and_the_skew():
    rng = np.random.default_rng(2)
    predictions = rng.uniform(1, 10, 30_000)
    y = predictions * rng.exponential(size=30_000)
    intervals = compute_intervals(predictions, y)[10_000:]
    predictions, y = predictions[10_000:], y[10_000:]
    for rows in (predictions < 3, predictions > 8):
        assert find_covered(intervals, y)[rows].mean() == pytest.approx(0.9, abs=0.035)
    for misses in (y < intervals[:, 0], y > intervals[:, 1]):
        assert misses.mean() == pytest.approx(0.05, abs=0.005)


def test_first_rows_are_covered():
    y = 1e6 + np.random.default_rng(3).normal(size=(400, 12))
    predictions = np.r_[0, np.full(11, 1e6)]  # an unfitted regressor predicts 0
    intervals = np.array([compute_intervals(predictions, targets) for targets in y])
    covered = find_covered(intervals[:, 2:].reshape(-1, 2), y[:, 2:].ravel())
    assert 0.88 < covered.mean() < 0.97
    assert np.diff(intervals[:, 2:]).max() < 100


@pytest.mark.parametrize(("bad_rows", "recovery_rows"), [(1, 150), (50, 1_000)])
@pytest.mark.parametrize("bad_prediction", [1e12, np.nan, np.inf])
def test_width_recovers_from_diverged_predictions(bad_prediction, bad_rows, recovery_rows):
    y, predictions = np.random.default_rng(4).normal(size=4_000), np.zeros(4_000)
    predictions[2_000 : 2_000 + bad_rows] = bad_prediction
    widths = np.diff(compute_intervals(predictions, y))[2_000 + recovery_rows :]
    assert np.median(widths[:100]) < 2 * 3.29


def test_burst_shorter_than_the_delay_barely_widens_later_intervals():
    y = np.random.default_rng(7).normal(size=4_000)
    y[2_000:2_060] *= 1e9
    assert np.diff(compute_intervals(np.zeros(4_000), y, delay=100))[200:].max() < 20 * 3.29


def test_long_delay_does_not_overshoot():
    y = np.random.default_rng(5).normal(size=30_000) * np.repeat([1, 10], 15_000)
    assert np.diff(compute_intervals(np.zeros(30_000), y, delay=3_000))[3_001:].max() < 400


@pytest.mark.parametrize("start", [0, 1_000])
def test_exact_predictions_do_not_prevent_later_widening(start):
    y = np.random.default_rng(6).normal(size=53_000)
    y[start:50_000] = 0
    intervals = compute_intervals(np.zeros(len(y)), y)
    assert np.abs(intervals[10_000:50_000]).max() < 1e-9
    assert find_covered(intervals, y)[50_000:].mean() > 0.87
