"""Incremental scoring and divergence tracking."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.evaluate.scoring import DivergenceTracker, Scorer


@given(st.lists(st.integers(0, 20_000), max_size=5))
def test_scores_are_independent_of_batch_boundaries_and_memory_is_bounded(boundaries):
    y_true, y_pred = np.random.default_rng(1).normal(size=(2, 20_000))
    expected, actual = Scorer("regression"), Scorer("regression")
    expected.add(PredictionBatch(y_true, y_pred))
    for indices in np.split(np.arange(20_000), sorted(boundaries)):
        actual.add(PredictionBatch(y_true[indices], y_pred[indices]))
    assert actual.compute_scores() == pytest.approx(expected.compute_scores())
    np.testing.assert_allclose(actual.histogram.sums, expected.histogram.sums)
    assert actual.histogram.sums.shape[1] <= 4096


def test_recovery_is_the_row_count_until_the_error_returns():
    errors = np.ones(3000)
    errors[:100] = errors[1000:1250] = errors[2000:] = 3
    scorer = Scorer("regression", change_points=[1000, 2000])
    scorer.add(PredictionBatch(np.full(3000, 5.0), 5 + errors))
    summary = scorer.compute_summary()
    assert (summary.rows_to_converge, summary.recovery) == (100, [250, None])


def test_divergence_threshold_uses_the_largest_target_of_the_whole_stream():
    tracker = DivergenceTracker()
    tracker.update(PredictionBatch(np.array([1.0, np.nan]), np.array([0.0, -1e7])))
    assert tracker.diverged_at == 1
    tracker.update(PredictionBatch(np.array([-100.0]), np.array([1.0])))
    assert tracker.diverged_at is None
    tracker.update(PredictionBatch(np.array([1.0]), np.array([np.nan])))
    assert tracker.diverged_at == 3


def test_nan_probability_is_divergence():
    tracker = DivergenceTracker()
    tracker.update(PredictionBatch(np.zeros(2), np.array([[1, 0], [np.nan, 0]]), ("a", "b")))
    assert tracker.diverged_at == 1
