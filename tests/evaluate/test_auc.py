"""The accuracy and memory of the ROC AUC sketch."""

import pickle

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from streamgauge.evaluate import auc as auc_module
from streamgauge.evaluate.auc import SKETCH_SIZE, QuantileSketch, RocAuc, add_scores

TRANSFORMS = {
    "spread": expit,
    "near 0": lambda z: expit(20 * z - 400),
    "zeros and underflow": lambda z: expit(20 * z - 400) * (z > -1),
    "zeros": lambda z: expit(z) * (z > -1),
    "near 1": lambda z: expit(z + 30),
    "both extremes": lambda z: expit(60 * z),
    "near 0.3": lambda z: 0.3 + 1e-12 * z,
    "float32 resolution": lambda z: 0.3 + 2e-5 * z,
    "ties": lambda z: np.round(expit(z), 1),
    "drifting": lambda z: expit(z + np.linspace(-8, 8, len(z))),
}


def accumulate(y, scores, weights, chunk_count):
    aucs, probabilities = [RocAuc(), RocAuc()], np.column_stack([1 - scores, scores])
    for rows in np.array_split(np.arange(len(y)), chunk_count):
        add_scores(aucs, probabilities[rows], y[rows].astype(float), weights[rows])
    return aucs[1]


@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.parametrize(("positive_rate", "is_weighted"), [(0.5, 0), (0.002, 0), (0.3, 1)])
def test_error_is_small_for_any_distribution_of_scores(name, positive_rate, is_weighted):
    rng = np.random.default_rng(0)
    y = rng.random(60_000) < positive_rate
    scores = TRANSFORMS[name](rng.normal(size=len(y)) + y)
    weights = rng.lognormal(sigma=2 * is_weighted, size=len(y))
    expected = roc_auc_score(y, scores, sample_weight=weights)
    for chunk_count in (1, 64):
        actual = accumulate(y, scores, weights, chunk_count).compute_score()
        assert actual == pytest.approx(expected, abs=2e-4)


def test_long_stream_is_accurate_in_bounded_memory():
    rng = np.random.default_rng(1)
    y = rng.random(1_000_000) < 0.5
    scores = expit(rng.normal(size=len(y)) + y)
    auc = accumulate(y, scores, np.ones(len(y)), 250)
    assert auc.compute_score() == pytest.approx(roc_auc_score(y, scores), abs=2e-4)
    assert len(pickle.dumps(auc)) < 500_000


def test_sketch_of_a_drifting_stream_stays_accurate_at_its_size_limit(monkeypatch):
    monkeypatch.setattr(auc_module, "MAX_FULL_RUNS", 3)  # reached 32 times sooner than the default
    values = np.random.default_rng(2).normal(np.linspace(0, 5, 500)[:, None], size=(500, 2500))
    sketch = QuantileSketch()
    for chunk in values:
        sketch.add(chunk, np.ones(len(chunk)))
        points, weights = sketch.compute_points()
        assert len(points) <= 3 * SKETCH_SIZE
    expected = np.searchsorted(np.sort(values, axis=None), points) / values.size
    assert np.abs(weights.cumsum() / values.size - expected).mean() < 5e-4
