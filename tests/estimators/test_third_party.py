import copy
import math
from datetime import datetime, timedelta
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from river import (
    base,
    compose,
    datasets,
    ensemble,
    evaluate,
    feature_extraction,
    forest,
    imblearn,
    linear_model,
    metrics,
    naive_bayes,
    neighbors,
    preprocessing,
    stats,
    tree,
)
from scipy import sparse
from sklearn.linear_model import SGDClassifier, SGDRegressor

import streamgauge as sg
from streamgauge.estimators.wrapper import as_learner

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 2))
y = X @ [1.0, -2.0]


class RecordingRegressor:
    def __init__(self):
        self.examples = []

    def learn_one(self, x, y, w=1.0):
        self.examples.append((x, y, w))

    def predict_one(self, x):
        return len(self.examples)


def extract_hour(x):
    return {"hour": x["moment"].hour, "clouds": x["clouds"]}


def create_scaled(model):
    return preprocessing.StandardScaler() | model


def create_rows_with_missing_values():
    return [
        ({"a": None if i % 7 == 3 else a, "b": b}, a - b) for i, (a, b) in enumerate(X.tolist())
    ]


def create_datetime_rows():
    moments = [datetime(2024, 1, 1) + timedelta(hours=5 * i) for i in range(120)]
    return [({"moment": moment, "clouds": moment.day}, moment.hour) for moment in moments]


def create_text_rows():
    return [({"body": f"word{round(a)} token{round(b)}"}, a > b) for a, b in X.tolist()]


RIVER_CASES = {
    "datetime": (create_datetime_rows, extract_hour | create_scaled(linear_model.PARegressor())),
    "imputer": (
        create_rows_with_missing_values,
        preprocessing.StatImputer(("a", stats.Mean())) | linear_model.LinearRegression(),
    ),
    "integers": (datasets.ChickWeights, tree.HoeffdingTreeRegressor(grace_period=30)),
    "knn": (datasets.TrumpApproval, neighbors.KNNRegressor(engine=neighbors.LazySearch(20))),
    "text": (create_text_rows, feature_extraction.TFIDF(on="body") | naive_bayes.BernoulliNB()),
    "logistic": (datasets.Phishing, create_scaled(linear_model.LogisticRegression())),
    "tree": (datasets.ImageSegments, tree.HoeffdingTreeClassifier(grace_period=30)),
    "forest": (datasets.Bananas, forest.ARFClassifier(n_models=2, seed=0)),
    "voting": (
        datasets.Phishing,
        ensemble.VotingClassifier([naive_bayes.GaussianNB(), tree.HoeffdingTreeClassifier()]),
    ),
    "sampler": (
        lambda: ((x, "spam" if label else "ham") for x, label in datasets.Phishing()),
        imblearn.RandomOverSampler(naive_bayes.GaussianNB(), {"spam": 0.7, "ham": 0.3}, seed=0),
    ),
}


@pytest.mark.parametrize("delay", [0, 20])
@pytest.mark.parametrize("name", RIVER_CASES)
def test_predictions_equal_river_evaluation(name, delay):
    create_dataset, model = RIVER_CASES[name]
    examples, learner = list(islice(create_dataset(), 120)), as_learner(copy.deepcopy(model))
    steps = evaluate.iter_progressive_val_score(
        copy.deepcopy(examples),
        copy.deepcopy(model),
        metrics.MAE() if learner.task == "regression" else metrics.Accuracy(),
        delay=delay + 1 if delay else None,  # River counts the row itself
        yield_predictions=True,
    )
    expected = [step["Prediction"] for step in steps]
    predictions = learner.stream(delay).feed(*zip(*examples, strict=True)).predictions
    assert predictions[delay + 1 :].tolist() == expected[delay + 1 :]


def test_model_receives_original_keys_values_and_targets():
    rows = [{"n": 1, "t": datetime(2024, 1, 1), "s": None}, {"n": "one", "tags": {"a": [1]}}]
    for train in ("learn_one", "partial_fit"):
        learner = as_learner(model := RecordingRegressor())
        if train == "partial_fit":
            learner.partial_fit(rows, [3, 4])
        else:
            learner.learn_one(rows[0], 3)
            learner.learn_one(rows[1], 4)
        assert repr(model.examples) == repr([(rows[0], 3, 1.0), (rows[1], 4, 1.0)])


def test_prequential_passes_nested_values():
    rows, model = [{"tags": ["a"], "n": 1}, {"tags": {"b": 2}, "n": "two"}], RecordingRegressor()
    sg.prequential(model, rows, [0.5, 1.5])
    assert [example[0] for example in model.examples] == rows
    with pytest.raises(sg.InputError, match="'tags'"):
        sg.prequential(SGDRegressor(), rows, [0.5, 1.5])


def test_frame_keeps_its_types_and_rejects_other_columns():
    frame = pd.DataFrame({"n": [1, 2], "t": pd.to_datetime(["2024-01-01 05:00"] * 2)})
    learner = as_learner(model := RecordingRegressor()).partial_fit(frame, [0.5, 1.5])
    row = model.examples[0][0]
    assert (type(row["n"]), row["t"].hour) == (int, 5)
    with pytest.raises(sg.InputError, match="columns differ"):
        learner.predict_batch(frame[["n"]])


@pytest.mark.parametrize(
    "model",
    [
        linear_model.LinearRegression(),
        create_scaled(linear_model.LinearRegression()),
        compose.Discard("c") | linear_model.LinearRegression(),
        tree.HoeffdingTreeRegressor(),
    ],
)
@pytest.mark.parametrize("missing", [None, math.nan])
def test_missing_value_is_omitted_for_a_model_that_rejects_it(model, missing):
    rows, targets = zip(*create_rows_with_missing_values(), strict=True)
    omitted = [{key: value for key, value in row.items() if value is not None} for row in rows]
    explicit = [{"a": missing} | row for row in omitted]
    expected, actual = (
        as_learner(model.clone()).stream().feed(data, targets).values
        for data in (omitted, explicit)
    )
    assert np.isfinite(actual).all()
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("labels", [("ok", "fraud"), (2, 0), (-1, 1)])
def test_sampler_with_named_classes_wraps_a_binary_classifier(labels):
    def create_sampler(negative, positive):
        distribution = {negative: 0.3, positive: 0.7}
        return imblearn.RandomOverSampler(linear_model.LogisticRegression(), distribution, seed=0)

    is_second = (y > 0) != (y[0] > 0)
    expected = as_learner(create_sampler(False, True)).stream().feed(X, is_second)
    sampler = create_sampler(*labels)
    actual = as_learner(sampler).stream().feed(X, np.array(labels)[is_second.astype(int)])
    np.testing.assert_array_equal(actual.values, expected.values)
    assert tuple(sampler.desired_dist) == labels


class ThresholdClassifier(base.Classifier):
    def learn_one(self, x, y):
        pass

    def predict_proba_one(self, x):
        return {False: 1 - x[0], True: x[0]}

    def predict_one(self, x):
        return x[0] > 0.2


class ThresholdSGDClassifier(SGDClassifier):
    def predict(self, X):
        return X[:, 0] > 0.2


@pytest.mark.parametrize(
    "model",
    [
        ThresholdClassifier(),
        compose.Select(0) | ThresholdClassifier(),
        ThresholdSGDClassifier("log_loss"),
    ],
)
def test_own_label_is_the_prediction(model):
    labels, learner = [False, True] * 10, as_learner(model)
    assert learner.stream().feed([[0.1], [0.3]] * 10, labels).predictions[1:].tolist() == labels[1:]
    assert learner.predict_one([0.3]) is True


def test_inherited_argmax_is_not_called_again():
    class CountingClassifier(ThresholdClassifier):
        call_count = 0
        predict_one = base.Classifier.predict_one

        def predict_proba_one(self, x):
            self.call_count += 1
            return super().predict_proba_one(x)

    as_learner(compose.Select(0) | (model := CountingClassifier())).predict_batch([[0.1], [0.9]])
    assert model.call_count == 2


def test_sklearn_model_receives_sparse_input_as_sparse():
    class SparseOnlyRegressor(SGDRegressor):
        def partial_fit(self, X, y):
            assert sparse.issparse(X)
            return super().partial_fit(X, y)

    matrix = sparse.random_array((30, 50_000), density=1e-4, rng=0, format="csr")
    learner = as_learner(SparseOnlyRegressor()).partial_fit(matrix, y[:30])
    expected = SGDRegressor(shuffle=False).partial_fit(matrix, y[:30]).predict(matrix)
    np.testing.assert_allclose(learner.predict_batch(matrix).values, expected)


def test_encoding_lets_a_tree_regressor_learn_from_text():
    rows = [{"color": "abc"[i % 3], "size": None if i % 5 else 1.0} for i in range(600)]
    targets = np.array([0.0, 5.0, 20.0] * 200)
    learner = as_learner(tree.HoeffdingTreeRegressor(grace_period=30), encode=True)
    assert np.abs(learner.stream().feed(rows, targets).values - targets)[-30:].max() < 1


def test_weights_and_row_delays_determine_what_is_learned_and_when():
    stream = as_learner(model := RecordingRegressor()).stream()
    first = stream.feed([[0], [1], [2]], [0, 1, 2], [2, 0, 1], delays=[3, 0, 0])
    second = stream.feed([[3], [4]], [3, 4], [0.5, 1], delays=[math.inf, 0])
    stream.finish()
    assert [*first.values, *second.values] == [0, 0, 0, 1, 2]
    assert [example[1:] for example in model.examples] == [(2, 1), (0, 2), (4, 1), (3, 0.5)]


def test_weights_reach_river_pipelines_and_sklearn_models():
    weights, expected = rng.uniform(0.5, 2, len(y)), create_scaled(linear_model.LinearRegression())
    learner = as_learner(expected.clone()).partial_fit(X, y, sample_weight=weights)
    for row, target, weight in zip(X, y, weights, strict=True):
        expected.learn_one(dict(enumerate(row)), target, w=weight)
    assert learner.predict_one(X[0]) == pytest.approx(expected.predict_one(dict(enumerate(X[0]))))
    learner = as_learner(model := SGDRegressor()).partial_fit(X, y, sample_weight=weights)
    expected = SGDRegressor(shuffle=False).partial_fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(model.coef_, expected.coef_)


@pytest.mark.parametrize(
    "model",
    [naive_bayes.GaussianNB(), create_scaled(naive_bayes.GaussianNB()), forest.ARFClassifier()],
)
def test_model_without_weights_accepts_only_zero_and_one(model):
    learner = as_learner(model).partial_fit(X[:3], [0, 1, 0], sample_weight=[1, 0, 1])
    with pytest.raises(sg.InputError, match="only the sample weights 0 and 1"):
        learner.partial_fit(X[:2], [0, 1], sample_weight=[1, 2])
    assert learner.rows_learned == 2


def test_unparsed_numbers_are_not_one_hot_encoded():
    rows = [{"x": f"{i}.5"} for i in range(20)]
    with pytest.raises(sg.InputError, match="looks like a number"):
        sg.prequential(SGDRegressor(), rows, np.arange(20.5, 40))
