"""Streams with recurring regimes."""

from itertools import combinations

import numpy as np
import pytest

from streamgauge.data import recurring_regimes
from tests.data.generators.least_squares import compute_mse, fit_weights


@pytest.mark.parametrize("separation", [0, 2])
def test_regimes_have_the_specified_separation_and_label_noise(separation):
    dataset = recurring_regimes(rows_each=4000, separation=separation)
    X, y = dataset.load()
    regime = np.repeat(list("ABCABCABC"), 4000)
    assert dataset.change_points == tuple(range(4000, 36000, 4000))
    means = [X.values[regime == name].mean(axis=0) for name in "ABC"]
    for one, other in combinations(means, 2):
        assert np.sqrt(np.mean((one - other) ** 2)) == pytest.approx(separation, abs=0.05)
    for name in "ABC":
        weights = fit_weights(X.values[regime == name], y[regime == name])
        is_correct = (X.values @ weights[:-1] + weights[-1] > 0.5) == y
        assert is_correct[regime == name].mean() == pytest.approx(0.95, abs=0.015)
        assert is_correct[regime != name].mean() < 0.6


def test_regression_supports_more_regimes_than_features():
    X, y = recurring_regimes("regression", order="ABCDE", features=2, noise=0.25).load()
    for rows in np.arange(5000).reshape(5, -1):
        weights = fit_weights(X.values[rows], y[rows])
        assert compute_mse(weights, X.values[rows], y[rows]) == pytest.approx(0.25, rel=0.15)
