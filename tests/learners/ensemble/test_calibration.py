import numpy as np
import pytest

import streamgauge as sg
from streamgauge.learners.ensemble.calibration import (
    apply_calibration,
    create_calibration_table,
    update_calibration,
)


@pytest.mark.kernel
def test_calibration_matches_the_oracle_and_keeps_the_predicted_class():
    rng, knots = np.random.default_rng(0), 0.35 * np.arange(19)
    table, actual = create_calibration_table(3), np.empty(3)
    observed, expected = np.zeros((2, 3, 19))
    for p in rng.dirichlet([0.2] * 3, size=400):
        best, label, weight = p.argmax(), rng.integers(3), rng.exponential()
        q, second = np.sort(p)[:2].sum(), np.sort(p)[1]
        basis = np.array([np.interp(-np.log(q), knots, row) for row in np.eye(19)])
        ratio = min(basis @ ((observed[best] + 5) / (expected[best] + 5)), 1 / (q + second))
        apply_calibration(table, p, actual)
        np.testing.assert_allclose(np.delete(actual, best), ratio * np.delete(p, best), rtol=1e-5)
        assert (actual.argmax(), actual.sum()) == (best, pytest.approx(1))
        update_calibration(table, p, label, weight)
        decay = 1 / (1 + weight * basis * q / 200)
        observed[best] = decay * (observed[best] + weight * basis * (label != best))
        expected[best] = decay * (expected[best] + weight * basis * q)


@pytest.mark.parametrize(
    "compute_probability",
    [
        lambda X: 1 / (1 + np.exp(-2 * X[:, 0] * X[:, 1] - X[:, 2])),
        lambda X: np.where(X[:, 0] * X[:, 1] > 0, 0.85, 0.25),
        lambda X: np.where(X[:, 0] + X[:, 1] > 0, 0.8, 0.2),
        lambda X: np.full(len(X), 0.7),
    ],
    ids=["smooth", "asymmetric_noise", "symmetric_noise", "no_signal"],
)
def test_prequential_probabilities_are_calibrated(compute_probability):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 3))
    true_probability = compute_probability(X)
    y = rng.random(12_000) < true_probability
    evaluation = sg.prequential(sg.learners.BlendClassifier(), X, y)
    predicted = evaluation.probabilities[8000:, evaluation.classes.index(True)]
    errors = (predicted - true_probability[8000:])[np.argsort(predicted)]
    assert np.abs(errors.reshape(5, -1).mean(axis=1)).max() < 0.04
