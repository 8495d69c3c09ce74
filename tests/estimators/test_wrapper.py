import numpy as np
import pytest
from river import (
    base,
    datasets,
    drift,
    ensemble,
    evaluate,
    linear_model,
    metrics,
    preprocessing,
    tree,
)
from sklearn.linear_model import LinearRegression, SGDClassifier, SGDRegressor

import streamgauge as sg
from streamgauge.estimators.wrapper import as_learner

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 2))
y = X @ [1.0, -2.0]


def test_river_regressor_score_matches_river_evaluation():
    def create_model():
        return preprocessing.StandardScaler() | linear_model.LinearRegression()

    river_metric = evaluate.progressive_val_score(
        datasets.TrumpApproval(), create_model(), metrics.MAE()
    )
    result = sg.prequential(
        create_model(), *zip(*datasets.TrumpApproval(), strict=True), pretrained=True
    )
    assert result.scores["mae"] == pytest.approx(river_metric.get())


def test_task_of_river_wrappers_is_detected():
    scaled = preprocessing.TargetStandardScaler(linear_model.LinearRegression())
    retrained = drift.DriftRetrainingClassifier(tree.HoeffdingTreeClassifier())
    assert "mse" in sg.prequential(scaled, X, y).scores
    assert "accuracy" in sg.prequential(retrained, X, y > 0).scores


def test_river_classifier_score_matches_river_evaluation():
    data = datasets.Phishing()
    river_metric = evaluate.progressive_val_score(
        data, tree.HoeffdingTreeClassifier(), metrics.Accuracy()
    )
    result = sg.prequential(tree.HoeffdingTreeClassifier(), *zip(*data, strict=True))
    assert result.summary.rows == data.n_samples - 1
    assert result.scores["accuracy"] == pytest.approx(river_metric.get())


def test_sklearn_regressor_matches_reference_loop():
    model, expected = SGDRegressor(random_state=0), [0.0]
    for i in range(len(y) - 1):
        expected.append(model.partial_fit(X[i : i + 1], y[i : i + 1]).predict(X[i + 1 : i + 2])[0])
    result = sg.prequential(SGDRegressor(random_state=0), X, y)
    np.testing.assert_allclose(result.predictions, expected)


def test_sklearn_classifier_receives_its_classes():
    result = sg.prequential(SGDClassifier(random_state=0), X, np.where(y > 0, "up", "down"))
    assert result.scores["accuracy"] > 0.8


def test_abstention_falls_back_to_running_mean():
    class AbstainingRegressor:
        def learn_one(self, x, y):
            pass

        def predict_one(self, x):
            return None

    result = sg.prequential(AbstainingRegressor(), X, y)
    assert result.summary.abstained == len(y) - 1
    expected = sg.prequential(sg.learners.RunningMean(), X, y).predictions
    np.testing.assert_allclose(result.predictions, expected)


@pytest.mark.parametrize(
    ("model", "message"),
    [(LinearRegression(), "cannot learn online"), (SGDRegressor, "is a class")],
)
def test_unsupported_model_is_rejected(model, message):
    with pytest.raises(sg.InputError, match=message):
        sg.prequential(model, X, y)


@pytest.mark.parametrize("labels", [(1, 2), (2, 1), (-1, 1), ("no", "yes"), (0, 1)])
@pytest.mark.parametrize(
    "create_model",
    [
        linear_model.PAClassifier,
        lambda: preprocessing.StandardScaler() | linear_model.LogisticRegression(),
        lambda: ensemble.BaggingClassifier(linear_model.LogisticRegression(), 2, seed=0),
    ],
)
def test_binary_river_classifier_accepts_any_two_labels(create_model, labels):
    result = sg.prequential(create_model(), X, np.where(y > 0, *labels))
    assert set(result.classes) == set(labels)
    assert result.scores["accuracy"] > 0.8


@pytest.mark.parametrize("first", [0, 1])
def test_label_one_maps_to_true(first):
    model = linear_model.LogisticRegression()
    sg.prequential(model, [{"a": 1.0}] * 21, [first] + [1] * 20)
    assert model.predict_one({"a": 1.0}) is True


def test_third_class_is_rejected_only_by_binary_classifier():
    class LastLabelClassifier(base.Classifier):
        label = 0

        def learn_one(self, x, y):
            self.label = y

        def predict_proba_one(self, x):
            return {self.label: 1.0}

    labels = np.arange(120) // 40
    assert sg.prequential(LastLabelClassifier(), X, labels).scores["accuracy"] > 0.9
    with pytest.raises(sg.InputError, match="only two classes"):
        sg.prequential(linear_model.LogisticRegression(), X, labels)


def test_missing_value_is_imputed_with_running_mean():
    incomplete, imputed = X.copy(), X.copy()
    incomplete[50, 0], imputed[50, 0] = np.nan, X[:50, 0].mean()
    results = [
        sg.prequential(SGDRegressor(random_state=0), rows, y) for rows in (incomplete, imputed)
    ]
    np.testing.assert_allclose(results[0].predictions, results[1].predictions)
    assert results[0].summary.missing_cells == 1


@pytest.mark.parametrize("wrap", [lambda model: model, sg.Pool])
def test_sklearn_model_learns_from_categories(wrap):
    categories = ["a", "b", None] * 20 + ["a", "late"] * 30
    targets = [{"a": 1, "b": -1, "late": 5}.get(category, 0) for category in categories]
    model = wrap(SGDRegressor(learning_rate="constant", eta0=0.2))
    result = sg.prequential(model, [{"category": category} for category in categories], targets)
    np.testing.assert_allclose(result.predictions[-2:], [1, 5], atol=0.1)


def test_column_that_becomes_categorical_requires_spare_columns():
    learner, pool = as_learner(SGDRegressor()), sg.Pool(SGDRegressor())
    for model in (learner, pool):
        model.learn_one({"a": 1.0, "b": None}, 1.0)
    with pytest.raises(sg.InputError, match="'b' is new or has its first text"):
        learner.learn_one({"a": 1.0, "b": "text"}, 1.0)
    pool.learn_one({"a": 1.0, "b": "text"}, 1.0)
    assert pool.predict_one({"a": 1.0, "b": "text"}) > pool.predict_one({"a": 1.0})
