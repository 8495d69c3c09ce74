"""Statistics of moving sums, and the test for serial dependence."""

import numpy as np
import pytest

from streamgauge.drift.monitor.reference.autocorrelation import (
    compute_sum_statistics,
    find_dependence_lengths,
)
from tests.drift.monitor.feeds import generate_ar1, generate_gaussian


def compute_statistics(*series):
    signals = np.array([np.ones(len(series[0])), *series])
    left = np.arange(1, len(signals))
    return compute_sum_statistics(signals, left, np.zeros_like(left), 2 ** np.arange(3, 10))


@pytest.mark.kernel
def test_statistics_match_circular_moving_sums():
    x = np.random.default_rng(1).exponential(size=500)
    statistics, centered = compute_statistics(x), x - x.mean()
    assert statistics.means == pytest.approx(x.mean())
    [histogram] = statistics.histograms
    grid = np.linspace(-1, 1, len(histogram)) * np.abs(centered).max()
    assert [histogram.sum(), histogram @ grid] == pytest.approx([1, 0], abs=1e-9)
    assert histogram @ grid**2 == pytest.approx(x.var(), rel=0.01)
    assert statistics.lengths.tolist() == [1, 2, 4, 8, 16, 32]
    for index, length in enumerate(statistics.lengths):
        starts = range(0, 500, max(length // 8, 1))
        sums = np.array([np.roll(centered, -start)[:length].sum() for start in starts])
        assert statistics.variances[index] == pytest.approx((sums**2).mean() / (1 - length / 500))
        assert statistics.minima[index] == pytest.approx(sums.min())
        assert statistics.maxima[index] == pytest.approx(sums.max())


@pytest.mark.kernel
def test_nan_score_stays_within_the_histogram():
    statistics = compute_statistics(np.full(100, np.nan), np.arange(100.0))
    assert np.isnan(statistics.means[0])
    assert statistics.histograms[1].sum() == pytest.approx(1)


def test_dependence_is_found_only_in_autocorrelated_series():
    rng = np.random.default_rng(4)
    independent = compute_statistics(*generate_gaussian(rng, 300, 2000).T)
    autocorrelated = compute_statistics(*generate_ar1(rng, 0.9, 20, 2000).T)
    assert (find_dependence_lengths(independent, 0.001) > 0).mean() < 0.05
    assert (find_dependence_lengths(autocorrelated, 0.001) >= 16).all()
