"""Sample weights, and parameters that change during training."""

import pickle

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.learners import (
    RLS,
    SGD,
    KNNClassifier,
    LastLabel,
    LastValue,
    MiniBatchGD,
    NaiveBayes,
    Softmax,
)
from streamgauge.learners.base import OnlineLearner
from tests.learners.datasets import LEARNER_CLASSES, generate_mixed_frame

WEIGHTED_CLASSES = [
    cls
    for cls in LEARNER_CLASSES
    if issubclass(cls, OnlineLearner) and cls not in (LastValue, LastLabel)
]
REGRESSOR_CLASSES = [cls for cls in WEIGHTED_CLASSES if cls.task == "regression"]


@pytest.mark.parametrize("learner_class", WEIGHTED_CLASSES)
def test_weight_zero_equals_skipping_the_row(learner_class):
    frame, y = generate_mixed_frame(learner_class.task)
    weights = np.random.default_rng(0).choice([0, 0.5, 1, 3], len(y))
    weights[0], is_kept = 0, weights > 0
    is_kept[0] = False
    frame.loc[~is_kept, ["size", "color"]] = [1e6, "skipped"]
    y[~is_kept] = 1e6 if learner_class.task == "regression" else "skipped"
    expected = learner_class().fit(frame[is_kept], y[is_kept], weights[is_kept])
    batch_model, row_model, stream_model = learner_class(), learner_class(), learner_class()
    batch_model.fit(frame, y, weights)
    stream = stream_model.stream()
    stream.feed(frame[:1], y[:1], weights[:1])
    stream.feed(frame[1:], y[1:], weights[1:])
    for row, target, weight in zip(frame.to_dict("records"), y, weights, strict=True):
        row_model.learn_one(row, target, w=weight)
    for model in (batch_model, row_model, stream_model):
        assert model.schema_.category_codes == expected.schema_.category_codes
        np.testing.assert_array_equal(
            model.predict_batch(frame).values, expected.predict_batch(frame).values
        )


@pytest.mark.parametrize("learner_class", WEIGHTED_CLASSES)
def test_prediction_is_near_the_weighted_mean(learner_class):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(3000, 1)), rng.integers(2, size=3000)
    # A ratio of weighted votes is biased unless there are many of them.
    model = (
        learner_class(100, weighted=False) if learner_class is KNNClassifier else learner_class()
    )
    values = model.stream().feed(X, y, np.where(y, 4.0, 1.0)).values[1500:]
    values = values if values.ndim == 1 else values[:, int(y[0] == 0)]
    assert values.mean() == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize("learner_class", REGRESSOR_CLASSES)
@pytest.mark.parametrize("weight", [1e-9, 1e9, 1e100])
def test_extreme_weights_do_not_diverge(learner_class, weight):
    rng = np.random.default_rng(2)
    X, weights = rng.normal(size=(3000, 3)), np.ones(3000)
    y = X @ [3, -2, 1] + rng.normal(0, 0.1, 3000)
    weights[500::400] = weight
    y[500::400] += 1e4 * (weight < 1)
    errors = learner_class().stream().feed(X, y, weights).values - y
    limit = 100 if learner_class is sg.learners.RunningMean else 0.5
    assert np.mean(errors[1000:][weights[1000:] == 1] ** 2) < limit


@pytest.mark.parametrize("learner_class", [SGD, RLS])
def test_many_rows_with_a_tiny_weight_have_no_effect(learner_class):
    x = np.random.default_rng(3).normal(size=(1500, 1))
    model = learner_class().fit(x[:1000], 2 * x[:1000, 0])
    model.partial_fit(x[1000:] + 100, np.full(500, 1e4), sample_weight=1e-9)
    assert model.predict_one([1.0]) == pytest.approx(2, abs=0.05)


@pytest.mark.kernel
@pytest.mark.parametrize(
    "model", [SGD(0.02, scale=False), RLS(forgetting=1, scale=False), NaiveBayes()], ids=repr
)
def test_integer_weight_equals_repeating_the_row(model):
    rng = np.random.default_rng(4)
    X, y, weights = rng.uniform(size=(12, 2)), np.arange(12) % 2, rng.integers(1, 3, size=12)
    expected = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).predict_batch(X).values
    np.testing.assert_allclose(model.fit(X, y, weights).predict_batch(X).values, expected)


def test_adjustable_parameter_takes_effect():
    model = SGD(0.25, intercept=False, scale=False).fit([[1.0]], [4.0])
    model.learn_one(np.ones(1), 2.0)
    model = pickle.loads(pickle.dumps(model.set_params(learning_rate=0.5)))
    model.learn_one(np.ones(1), 10.0)
    assert model.coef_.tolist() == [10]
    assert model.set_params(learning_rate=0.25).partial_fit([[1.0]], [0.0]).coef_.tolist() == [5]


@pytest.mark.parametrize(
    ("learner_class", "name", "value"),
    [(SGD, "scale", False), (MiniBatchGD, "batch_size", 2), (Softmax, "penalty", 5.0)],
)
def test_other_parameter_is_refused_until_fit(learner_class, name, value, tmp_path):
    model = learner_class()
    model.learn_one([1.0], 1)
    sg.save(model.set_params(**{name: value}), tmp_path / "model.sg")
    for learner in (model, sg.load(tmp_path / "model.sg")):
        with pytest.raises(sg.InputError, match=f"{name}.*Call fit"):
            learner.learn_one([2.0], 0)
        with pytest.raises(sg.InputError, match=name):
            learner.partial_fit([[2.0]], [0])
        assert learner.fit([[2.0]], [0]).partial_fit([[2.0]], [0]).rows_learned == 2
