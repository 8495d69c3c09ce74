"""Recalibration of thresholds from the feed."""

import numpy as np
import pytest

from streamgauge.drift import Monitor
from streamgauge.drift.monitor.reference.model import fit_reference_model
from streamgauge.drift.monitor.reference.recalibration import Recalibrator
from tests.drift.monitor.feeds import (
    add_step,
    count_events,
    generate_ar1,
    generate_weak_ar1,
    iterate_generators,
    measure_delays,
)

pytestmark = pytest.mark.filterwarnings("ignore::streamgauge.drift.ShortReferenceWarning")


def test_recalibration_shortens_the_delay_after_a_short_reference():
    """The median delay is 379 rows without recalibration."""
    datasets = (add_step(generate_ar1(rng, 0.9, 1), 4600, 1.5) for rng in iterate_generators(20))
    assert np.median(measure_delays(datasets, 500, 4600)) < 250


def test_an_undetected_step_does_not_raise_the_thresholds():
    X, thresholds = generate_ar1(np.random.default_rng(0), 0.9, 1, 1112), []
    for step in (0, 1.5):
        model = fit_reference_model(X[:600], [0], set(), 1e5, None)
        recalibrator, is_suspended = Recalibrator(model), np.zeros(len(model.means), dtype=bool)
        recalibrator.update_thresholds(model, X[600:] + step, is_suspended)
        thresholds.append(model.thresholds[:, :, recalibrator.score_indices.item()])
    assert thresholds[1] == pytest.approx(thresholds[0], rel=0.1)


def test_a_gradual_drift_does_not_extend_a_short_reference():
    """If its trend counted as serial dependence, 9 of these drifts would be missed."""
    miss_count = 0
    for seed in range(100):
        X = np.random.default_rng(seed).normal(size=(2_400, 3))
        X[400:, 0] += np.arange(2_000) / 2_000
        miss_count += not Monitor().fit(X[:400]).update_many(X[400:])
    assert miss_count <= 5


def test_the_feed_extends_a_short_reference():
    """Without the extension, there are 63 events."""
    datasets = (generate_weak_ar1(rng, 20_600, 0.98, 0.2) for rng in iterate_generators(20))
    assert count_events(datasets, 600) <= 30
