"""Thresholds, compared with the tails of known distributions."""

import numpy as np
import pytest
from scipy import stats

from streamgauge.drift.monitor.reference.autocorrelation import compute_sum_statistics
from streamgauge.drift.monitor.reference.thresholds import (
    allocate_alphas,
    compute_saddlepoint_thresholds,
    get_window_lengths,
)


def test_saddlepoint_thresholds_match_normal_and_binomial_tails():
    rng, lengths = np.random.default_rng(3), get_window_lengths(None)[:10]
    indicator = (rng.random(100_000) < 0.01) * 1.0
    signals = np.array([np.ones(100_000), rng.normal(size=100_000), indicator])
    statistics = compute_sum_statistics(signals, np.array([1, 2]), np.array([0, 0]), lengths)
    upper, _ = compute_saddlepoint_thresholds(
        statistics, lengths, np.full((10, 2), 1e-6), np.ones(2), np.ones(2), np.full(2, np.nan)
    )
    assert upper[:, 0] == pytest.approx(stats.norm.isf(1e-6) * np.sqrt(lengths), rel=0.03)
    tails = stats.binom.sf(upper[:, 1] + lengths * indicator.mean(), lengths, indicator.mean())
    assert ((tails < 3e-6) & (tails > 1e-9)).all()


def test_alphas_sum_to_the_budget():
    """Each window has a two-sided test every eighth of its length. An alarm trips about 1.8."""
    lengths = get_window_lengths(None)
    alphas = allocate_alphas(lengths, np.array([0.75, 0.25]), 1e9, np.array([128, 288]))
    alarms_per_row = (2 * alphas / np.maximum(lengths / 8, 8)[:, None]).sum(axis=0) / 1.8
    assert alarms_per_row * 1e9 == pytest.approx([0.75, 0.25])
