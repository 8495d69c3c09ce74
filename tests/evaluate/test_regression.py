"""Regression and interval metrics."""

import math

import numpy as np
import pytest
from sklearn import metrics

import streamgauge as sg
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.evaluate.metrics import get_metric
from streamgauge.evaluate.scoring import Scorer

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 2))
y = 1e6 + X[:, 0] + rng.normal(size=600)


def test_weighted_scores_match_scikit_learn():
    predictions, weights = 1e6 + X[:, 0], np.resize([0, 0.5, 3], 600)
    scorer = Scorer("regression")
    for rows in np.split(np.arange(600), [1, 200]):
        scorer.add(PredictionBatch(y[rows], predictions[rows]), weights[rows])
    functions = {
        "mse": metrics.mean_squared_error,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    expected = {name: f(y, predictions, sample_weight=weights) for name, f in functions.items()}
    assert scorer.compute_scores() == pytest.approx(expected)


def test_r2_of_a_constant_target_is_nan():
    assert math.isnan(sg.prequential(sg.learners.RLS(), X, np.full(600, 0.1)).scores["r2"])


def test_interval_metrics_match_their_definitions():
    model = sg.learners.ConformalRegressor(sg.learners.RLS(), coverage=0.8)
    result = sg.prequential(model, X, y, delay=5)
    (lower, upper), targets = result.intervals[6:].T, y[6:]
    penalties = (lower - targets) * (targets < lower) + (targets - upper) * (targets > upper)
    expected = {
        "coverage": np.mean((lower <= targets) & (targets <= upper)),
        "interval_width": np.mean(upper - lower),
        "interval_score": np.mean(upper - lower + 2 / 0.2 * penalties),
    }
    assert np.isfinite(list(expected.values())).all()
    assert {name: result.scores[name] for name in expected} == pytest.approx(expected)


def test_models_are_not_ranked_by_coverage():
    with pytest.raises(sg.InputError, match="Use 'interval_score'"):
        get_metric("regression", "coverage")
