import numpy as np
import pytest
from scipy.special import softmax
from sklearn.exceptions import NotFittedError

import streamgauge as sg
from tests.learners.datasets import compute_running_stds
from tests.learners.tree.naive_tree import predict_naive_tree


def generate_boxes(row_count, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 3)) * [1, 100, 1]
    y = np.where(X[:, 0] > 0.3, 0, np.where(X[:, 1] > 0, 1, 2))
    y[:3] = 0, 1, 2  # class codes are assigned in order of appearance
    return X, y


@pytest.mark.kernel
def test_splits_match_the_oracle():
    X, y = generate_boxes(700)
    model = sg.learners.HoeffdingTreeClassifier(40, delta=0.2, tau=0.2, leaf_prediction="mc")
    actual = sg.prequential(model, X, y).probabilities[1:]
    np.testing.assert_allclose(actual, predict_naive_tree(X, y, 40, 0.2, 0.2), atol=1e-9)
    assert model.n_leaves_ > 4  # the initial capacity


@pytest.mark.kernel
def test_naive_bayes_leaf_matches_the_oracle():
    X, y = generate_boxes(90)
    model = sg.learners.HoeffdingTreeClassifier(leaf_prediction="nb").fit(X, y)
    logits = []
    for k in range(3):
        rows, last_index = X[y == k], np.flatnonzero(y == k)[-1]
        column_variance = compute_running_stds(X)[last_index] ** 2
        variance = rows.var(axis=0) + 0.01 * column_variance / len(rows)
        squared_z = np.minimum((X - rows.mean(axis=0)) ** 2 / variance, 36)
        logits.append(
            np.log(len(rows)) - 0.5 * (squared_z + np.log(variance / column_variance)).sum(axis=1)
        )
    np.testing.assert_allclose(model.predict_proba(X), softmax(logits, axis=0).T, atol=1e-9)


def test_categories_missing_values_and_a_late_class_are_learned():
    rng = np.random.default_rng(0)
    colors, sizes = rng.choice(["red", "green", "blue"], 9000), rng.normal(size=9000)
    y = np.where(colors == "red", "a", "b")
    y[3000:][(colors[3000:] == "blue") & (sizes[3000:] > 0)] = "c"
    noise = np.where(rng.random(9000) < 0.3, np.nan, rng.normal(size=9000))
    model = sg.learners.HoeffdingTreeClassifier()
    predictions = sg.prequential(
        model, {"color": colors, "size": sizes, "noise": noise}, y
    ).predictions
    assert np.mean(predictions[-2000:] == y[-2000:]) > 0.97
    assert model.export_text().startswith("color = 'red'\n    class a (100% of ")
    assert model.feature_importances_[2] < 0.02


def test_growth_stops_at_the_byte_budget_for_any_batch_size():
    X, y = generate_boxes(6000)
    y[::7] = 0  # label noise keeps the leaves impure
    parameters = {"grace_period": 20, "tau": 1, "max_bytes": 20_000}
    batch_model, row_model = (sg.learners.HoeffdingTreeClassifier(**parameters) for _ in range(2))
    batch_model.fit(X, y)
    for x, label in zip(X, y, strict=True):
        row_model.learn_one(x, label)
    assert 15_000 < batch_model.state_.rule.trees.statistics.nbytes <= 20_000 * 9 / 8
    assert row_model.export_text() == batch_model.export_text()


@pytest.mark.parametrize(
    "parameters", [{"delta": 0}, {"grace_period": 0}, {"leaf_prediction": "x"}, {"max_depth": -1}]
)
def test_invalid_parameter_is_named(parameters):
    with pytest.raises(sg.InputError, match=next(iter(parameters))):
        sg.learners.HoeffdingTreeClassifier(**parameters).fit([[0]], [0])


@pytest.mark.parametrize("name", ["n_leaves_", "feature_importances_"])
def test_attribute_of_an_unfitted_tree_raises_not_fitted_error(name):
    with pytest.raises(NotFittedError):
        getattr(sg.learners.HoeffdingTreeClassifier(), name)
