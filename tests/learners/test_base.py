"""Checks that every exported learner must pass."""

import copy
import pickle
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from sklearn.utils.estimator_checks import check_estimator

import streamgauge as sg
from streamgauge.estimators.recording import predict_unrecorded
from tests.learners.datasets import LEARNER_CLASSES, generate_mixed_frame


@pytest.fixture(params=LEARNER_CLASSES, ids=lambda cls: cls.__name__)
def learner_class(request):
    return request.param


def predict_and_learn_rows(model, rows, y):
    predictions = []
    for x, target in zip(rows, y, strict=True):
        predictions.append(model.predict_one(x))
        model.learn_one(x, target)
    return predictions


def test_scikit_learn_estimator_checks(learner_class):
    results = check_estimator(learner_class(), on_fail=None, on_skip=None)
    failures = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    # These two shuffle the weighted rows, but an online learner depends on the order of its rows.
    for container in ("dense", "sparse"):
        failures.pop(f"check_sample_weight_equivalence_on_{container}_data", None)
    assert not failures
    assert len(results) > 40


@pytest.mark.parametrize(
    ("input_type", "boundaries"),
    [
        ("frame", [0, 1, 34, 34, 307, 400]),
        ("array", [0, 1, 34, 34, 307, 400]),
        pytest.param("frame", [0, 1, 34, 34, 53, 70], marks=pytest.mark.kernel),
    ],
    ids=["frame", "array", "short_frame"],
)
def test_rows_batches_and_streams_agree(learner_class, input_type, boundaries):
    frame, y = generate_mixed_frame(learner_class.task, boundaries[-1])
    X = frame if input_type == "frame" else frame[["size", "weight", "constant"]].to_numpy()
    rows = frame.to_dict("records") if input_type == "frame" else X
    stream_model, row_model, batch_model = learner_class(), learner_class(), learner_class()
    expected = sg.prequential(stream_model, X, y).predictions.tolist()
    assert predict_and_learn_rows(row_model, rows, y) == expected
    for start, stop in pairwise(boundaries):
        batch_model.partial_fit(X[start:stop], y[start:stop])
        batch_model = pickle.loads(pickle.dumps(batch_model))
    expected_values = stream_model.predict_batch(X).values
    for model in (row_model, batch_model):
        np.testing.assert_array_equal(model.predict_batch(X).values, expected_values)


@pytest.mark.parametrize("delay", [0, 25])
def test_predictions_do_not_depend_on_future_rows_or_pending_labels(learner_class, delay):
    frame, y = generate_mixed_frame(learner_class.task)
    modified_frame, modified_y = frame.copy(), y.copy()
    modified_frame.loc[200:, ["size", "color"]] = [1e9, "unseen"]
    modified_y[199 - delay :] = y[199 - delay :][::-1]
    expected = sg.prequential(learner_class(), frame, y, delay).predictions
    actual = sg.prequential(learner_class(), modified_frame, modified_y, delay).predictions
    assert actual[:200].tolist() == expected[:200].tolist()


def test_delayed_stream_does_not_depend_on_chunk_sizes(learner_class):
    frame, y = generate_mixed_frame(learner_class.task)
    stream = learner_class().stream(delay=60)
    chunks = [
        stream.feed(frame[a:b], y[a:b]).predictions for a, b in pairwise([0, 9, 50, 333, 400])
    ]
    expected = sg.prequential(learner_class(), frame, y, delay=60).predictions
    assert np.concatenate(chunks).tolist() == expected.tolist()


def test_predictions_do_not_depend_on_column_order_or_frame_library(learner_class):
    frame, y = generate_mixed_frame(learner_class.task)
    model = learner_class().fit(frame, y)
    expected, reordered = model.predict(frame), frame[frame.columns[::-1]]
    for X in (reordered, pl.from_pandas(reordered), reordered.to_dict("records"), frame.to_numpy()):
        np.testing.assert_array_equal(model.predict(X), expected)
    assert model.predict_one(reordered.iloc[3].to_dict()) == expected[3]
    assert model.predict_one(reordered.iloc[3]) == expected[3]


def test_prediction_does_not_modify_the_model(learner_class):
    frame, y = generate_mixed_frame(learner_class.task)
    model = learner_class().fit(frame[:200], y[:200])
    expected = pickle.dumps(model)
    model.predict(frame)
    row = frame.iloc[310].to_dict()
    if getattr(model, "regressor_", model).rule.remember is None:
        model.predict_one(row)
    predict_unrecorded(model.predict_one, row)
    assert pickle.dumps(model) == expected


@pytest.mark.parametrize(
    "row",
    [
        np.ones(2),
        np.ones(4),
        np.ones((1, 3)),
        [1, 2],
        {"a": 1, "b": "text"},
        {"a": 1, "b": 2, "d": [3]},
        5,
    ],
    ids=repr,
)
def test_invalid_row_raises_and_preserves_the_state(learner_class, row):
    model = learner_class()
    model.learn_one({"a": 1.0, "b": 2.0, "c": 3.0}, 1)
    original = copy.deepcopy(model)
    with pytest.raises(sg.InputError):
        model.predict_one(row)
    with pytest.raises(sg.InputError):
        model.learn_one(row, 1)
    assert model.rows_learned == 1
    assert model.predict_one(np.ones(3)) == original.predict_one(np.ones(3))


def test_invalid_row_types_no_column():
    model = sg.learners.RLS()
    model.learn_one({"site": None, "x": 1.0}, 0.0)
    expected = pickle.dumps(model)
    with pytest.raises(sg.InputError, match="'x'"):
        model.learn_one({"site": "a", "x": "text"}, 0.0)
    assert pickle.dumps(model) == expected


def test_state_size_does_not_grow_with_the_row_count(learner_class):
    def measure_size(row_count):
        rng = np.random.default_rng(1)
        X = {"x": rng.normal(size=row_count), "id": [f"{i % 100:08}" for i in range(row_count)]}
        model = learner_class()
        if "max_bytes" in model.get_params():
            model.set_params(max_bytes=1)  # trees grow until they reach the budget
        return len(pickle.dumps(model.partial_fit(X, rng.integers(3, size=row_count))))

    assert measure_size(15_000) <= measure_size(1_500) + 16


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("Blend", "predict_one"),
        ("ConformalRegressor", "predict_one"),
        ("BlendClassifier", "predict_one"),
        ("BlendClassifier", "predict_proba_one"),
    ],
)
def test_predicting_one_row_equals_serving_a_batch_of_one(name, method):
    X = np.random.default_rng(0).normal(size=(150, 2))
    y = (X[:, 0] > 0).astype(int)
    models = [getattr(sg.learners, name)().fit(X[:50], y[:50]) for _ in range(3)]
    row_model, batch_model, _ = models
    for i in range(50, 150):
        expected = predict_unrecorded(getattr(row_model, method), X[i])
        assert getattr(row_model, method)(X[i]) == expected
        batch_model.serve_batch(X[i : i + 1])
        for model in models:
            model.learn_one(X[i - 10], y[i - 10])
    actual, expected, unserved = (model.predict_batch(X).values for model in models)
    np.testing.assert_array_equal(actual, expected)
    assert not np.array_equal(actual, unserved)
