import numpy as np
import pytest

import streamgauge as sg
from streamgauge.learners.ensemble.blend import LABELS, NEIGHBORS
from streamgauge.learners.ensemble.stacking import PROBABILITY_FLOOR
from streamgauge.learners.neighbors.experts import LOG_WEIGHT
from tests.learners.neighbors.naive_experts import predict_naive_experts


@pytest.mark.parametrize("start", [20, 2040])
def test_votes_and_column_weights_match_the_oracle(start):
    """The second case crosses the end of the ring buffer."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(start + 280, 3))
    y = np.digitize(X[:, 0] + rng.normal(scale=0.5, size=len(X)), [-0.5, 0.5])
    X, y[:3] = X * [1, 1000, 0.01] + [0, 1e6, 0], range(3)
    model, actual = sg.learners.BlendClassifier().fit(X[:start], y[:start]), []
    model.state_.rule.neighbors.metric[:] = 0
    for i in range(start, len(y)):
        model.partial_fit(X[i : i + 1], y[i : i + 1])
        features = model.state_.rule.outputs.scratch[NEIGHBORS:LABELS, :3]
        actual.append(PROBABILITY_FLOOR * np.expm1(features))
    expected, weights = predict_naive_experts(X, y, start)
    np.testing.assert_allclose(actual, expected, atol=1e-4)
    log_weights = model.state_.rule.neighbors.metric[LOG_WEIGHT]
    np.testing.assert_allclose(np.exp(log_weights), weights, rtol=1e-4)
