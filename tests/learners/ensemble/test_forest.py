import numpy as np
import pytest

import streamgauge as sg
from streamgauge.learners.ensemble.error_window import add_error, compute_p_value
from tests.learners.datasets import compute_running_stds
from tests.learners.ensemble.naive_forest import NaiveForest, exceeds_adwin_bound


def generate_reversal(row_count):
    X = np.random.default_rng(0).normal(size=(row_count, 4))
    return X, (X[:, 0] > 0) ^ (np.arange(row_count) >= row_count // 2)


def test_probabilities_match_the_oracle_through_a_drift():
    X, y = generate_reversal(500)
    y = (y != y[0]).astype(int)  # class codes are assigned in order of appearance
    model = sg.learners.AdaptiveRandomForestClassifier(3, max_features=3, drift_delta=1e-6)
    oracle = NaiveForest(model, 4, 2)
    variances = compute_running_stds(X) ** 2
    expected = np.array(list(map(oracle.predict_and_learn, X, y, variances, strict=True)))
    actual = sg.prequential(model, X, y).probabilities
    np.testing.assert_allclose(actual[10:], expected[10:], atol=1e-9)
    assert oracle.replacement_count > 0
    assert model.state_.rule.trees.leaf_counts.max() > 1


@pytest.mark.parametrize("row_count", [640, 6400])
def test_p_value_is_the_delta_at_which_the_adwin_bound_is_exceeded(row_count):
    rates = np.where(np.arange(row_count) < row_count - 200, 0.1, 0.3)
    errors, window = np.random.default_rng(0).random(row_count) < rates, np.zeros(128, np.int64)
    for index, is_error in enumerate(errors):
        add_error(window, index, is_error)
    p_value = compute_p_value(window, row_count)
    assert exceeds_adwin_bound(errors[-4096:], 1.01 * p_value)
    assert not exceeds_adwin_bound(errors[-4096:], 0.99 * p_value)


def test_replacing_trees_recovers_from_a_reversal():
    X, y = generate_reversal(8000)
    accuracies = [
        np.mean((sg.prequential(model, X, y).predictions == y)[4300:4800])
        for model in (
            sg.learners.AdaptiveRandomForestClassifier(),
            sg.learners.AdaptiveRandomForestClassifier(drift_delta=0),
        )
    ]
    assert accuracies[0] > 0.95 > accuracies[1]


@pytest.mark.kernel
def test_seed_determines_the_forest():
    X, y = generate_reversal(300)
    first, second, other = (
        sg.learners.AdaptiveRandomForestClassifier(3, seed=seed).fit(X, y).predict_proba(X[:20])
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, second)
    assert not np.array_equal(first, other)


def test_bagging_weights_have_the_poisson_mean_and_variance():
    model = sg.learners.AdaptiveRandomForestClassifier(2000).fit([[0.0]], ["a"])
    weights = model.state_.rule.trees.leaf_classes[::2, 0, 0, 0]
    assert (weights.mean(), weights.var()) == pytest.approx((6, 6), rel=0.1)
