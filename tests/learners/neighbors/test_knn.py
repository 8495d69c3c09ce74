import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import streamgauge as sg
from tests.learners.datasets import compute_running_stds


@pytest.mark.kernel
@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("weighted", [False, True])
def test_votes_match_scikit_learn_on_the_window(p, weighted):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(130, 3)) * [1, 1000, 0.01] + [0, 1e9, 0], rng.integers(3, size=130)
    model = sg.learners.KNNClassifier(5, 40, weighted, p).fit(X[:100], y[:100])
    scaled = X / compute_running_stds(X)[99] - [0, 1e6, 0]
    oracle = KNeighborsClassifier(5, weights="distance" if weighted else "uniform", p=p)
    expected = oracle.fit(scaled[60:100], y[60:100]).predict_proba(scaled[100:])
    np.testing.assert_allclose(model.predict_proba(X[100:]), expected, atol=1e-4)


def test_categories_are_unordered_and_missing_values_are_neutral():
    rows = [{"color": color, "size": float(i % 2)} for i, color in enumerate("abc" * 10)]
    model = sg.learners.KNNClassifier().fit(rows, [row["color"] for row in rows])
    assert [model.predict_one({"color": color, "size": None}) for color in "abc"] == [*"abc"]


@pytest.mark.parametrize("row_index", [0, 5, 500])
@pytest.mark.parametrize("outlier", [-999, 1e12])
def test_one_outlier_does_not_disable_its_column(row_index, outlier):
    X = np.random.default_rng(0).normal(size=(1500, 2))
    y, X[row_index, 0] = X[:, 0] > 0, outlier
    predictions = sg.prequential(sg.learners.KNNClassifier(), X, y).predictions
    assert np.mean(predictions[600:] == y[600:]) > 0.95
