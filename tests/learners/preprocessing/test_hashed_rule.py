"""New keys, many categories, words and sparse matrices."""

import pickle
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import streamgauge as sg
from streamgauge.learners import RLS, SGD, Blend, NaiveBayes, RunningMean, Softmax
from streamgauge.learners.preprocessing.entries import (
    CATEGORY,
    KEY,
    MAX_ENTRIES,
    build_entries,
    hash_name,
)
from streamgauge.learners.preprocessing.hash_table import MAX_SLOTS


def predict_stream(model, X, y, delay=0):
    return model.stream(delay).feed(X, y).predictions


def compute_late_mse(model, X, y):
    start = len(y) // 2
    return np.mean((predict_stream(model, X, y)[start:] - y[start:]) ** 2)


def generate_events(task, row_count):
    """Return dict rows with absent keys, late keys, identifiers and text, and their targets."""
    rng, rows, targets = np.random.default_rng(0), [], []
    for i in range(row_count):
        row = {"a": rng.normal(), "b": rng.normal(), "id": f"id{rng.integers(400)}"}
        row |= {"note": " ".join(rng.choice(list("uvwxyz"), 5)), f"tag{rng.integers(60)}": 1}
        if i > row_count // 4:
            row |= {f"late{k}": rng.normal(50, 3) for k in range(6)} | {"kind": "pq"[i % 2]}
        targets.append(row["a"] + row["note"].count("u") + row.get("late0", 50) - 50)
        rows.append(
            {key: row[key] for key in rng.permutation(list(row)).tolist() if rng.random() < 0.8}
        )
    y = np.array(targets)
    return rows, y if task == "regression" else np.digitize(y, [0, 2])


@pytest.mark.parametrize(
    ("learner_class", "row_count"),
    [(RLS, 700), (NaiveBayes, 700), pytest.param(SGD, 80, marks=pytest.mark.kernel)],
)
def test_rows_batches_and_streams_agree(learner_class, row_count, tmp_path):
    rows, y = generate_events(learner_class.task, row_count)
    stream_model, row_model, batch_model = learner_class(), learner_class(), learner_class()
    expected, actual = predict_stream(stream_model, rows, y).tolist(), []
    for row, target in zip(rows, y, strict=True):
        actual.append(row_model.predict_one(row))
        row_model.learn_one(row, target)
    assert actual == expected
    for start, stop in pairwise([0, 1, 30, row_count // 2, row_count]):
        sg.save(batch_model.partial_fit(rows[start:stop], y[start:stop]), tmp_path / "model.sg")
        batch_model = sg.load(tmp_path / "model.sg")
    for model in (row_model, batch_model):
        assert model.feature_names_in_.tolist() == stream_model.feature_names_in_.tolist()
        np.testing.assert_array_equal(
            model.predict_batch(rows).values, stream_model.predict_batch(rows).values
        )


def test_delayed_stream_does_not_depend_on_chunk_sizes():
    (rows, y), stream = generate_events("regression", 700), RLS().stream(delay=40)
    chunks = [stream.feed(rows[a:b], y[a:b]).values for a, b in pairwise([0, 1, 9, 200, 700])]
    np.testing.assert_array_equal(np.concatenate(chunks), predict_stream(RLS(), rows, y, 40))


def test_prediction_does_not_modify_the_model():
    rows, y = generate_events("regression", 700)
    for row_count in (1, 100, 400):
        model = RLS().fit(rows[:row_count], y[:row_count])
        expected = pickle.dumps(model)
        assert model.predict(rows)[-1] == model.predict_one(rows[-1])
        assert pickle.dumps(model) == expected


@pytest.mark.parametrize("learner_class", [RLS, SGD])
def test_late_key_is_learned(learner_class):
    a, b = np.random.default_rng(1).normal([0, 1000], [1, 10], (3000, 2)).T
    rows = [{"a": a[i]} | ({"b": b[i]} if i >= 700 else {}) for i in range(3000)]
    y, model = a + np.where(np.arange(3000) >= 700, 0.3 * (b - 1000), 0), learner_class()
    declared_mse = compute_late_mse(learner_class(), [{"b": None} | row for row in rows], y)
    assert compute_late_mse(model, rows, y) < min(1.2 * declared_mse + 0.01, 0.05 * y.var() + 0.1)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    X = np.column_stack([a, b])[-5:]
    for batch in (X, pd.DataFrame(X, columns=["a", "b"])):
        np.testing.assert_array_equal(model.predict(batch), model.predict(rows[-5:]))
    if learner_class is SGD:
        assert model.coef_ == pytest.approx([1, 0.3], rel=0.05)
        assert X @ model.coef_ + model.intercept_ == pytest.approx(model.predict(X))


@pytest.mark.parametrize("learner_class", [Softmax, NaiveBayes])
def test_classifier_learns_a_late_key(learner_class):
    b = np.random.default_rng(2).normal(1000, 10, 3000)
    rows = [{"a": i % 3} | ({"b": b[i]} if i >= 700 else {}) for i in range(3000)]
    assert np.mean((predict_stream(learner_class(), rows, b > 1000) == (b > 1000))[1500:]) > 0.93


@pytest.mark.parametrize("learner_class", [RLS, SGD, Blend])
@pytest.mark.parametrize("retired_count", [128, 3000])
def test_new_categories_are_learned_after_many_retire(learner_class, retired_count):
    skus = [f"sku{i % retired_count}" for i in range(6000)] + ["A", "B"] * 2500
    model = learner_class().fit({"sku": skus}, [10.0] * 6000 + [10.0, 90.0] * 2500)
    assert model.predict({"sku": ["A", "B"]}) == pytest.approx([10, 90], abs=0.5)


def test_memory_is_bounded_and_a_full_table_still_learns():
    model, rng, sizes = SGD(), np.random.default_rng(3), []
    for start, stop in pairwise([0, 10_000, 2 * MAX_SLOTS]):
        ids = [f"{i:08}" for i in range(start, stop)]
        sizes.append(len(pickle.dumps(model.partial_fit({"id": ids}, rng.normal(size=len(ids))))))
    assert sizes[1] <= sizes[0] + 16
    model.partial_fit({"id": ["A", "B"] * 300}, [-3.0, 3.0] * 300)
    assert model.predict({"id": ["A", "B"]}) == pytest.approx([-3, 3], abs=0.2)


def generate_ids(row_count=20_000, id_count=500):
    rng = np.random.default_rng(4)
    ids = rng.integers(id_count, size=row_count)
    return pd.DataFrame({"id": ids.astype(str)}), rng.normal(size=id_count)[ids], rng


def test_identifier_effects_are_learned_despite_an_outlier():
    X, effects, rng = generate_ids()
    X["x"] = rng.normal(size=len(X))
    y = 1000 + effects + 5 * X["x"].to_numpy() + rng.normal(0, 0.3, len(X))
    y[3000] = 1e9
    assert compute_late_mse(SGD(), X, y) < 0.115  # the noise variance is 0.09


def test_classifier_learns_identifier_effects():
    X, effects, _ = generate_ids()
    y = np.digitize(effects, [-0.5, 0.5])
    assert np.mean((predict_stream(Softmax(), X, y) == y)[10_000:]) > 0.99


@pytest.mark.parametrize("learner_class", [SGD, Softmax])
def test_uninformative_identifiers_add_no_noise(learner_class):
    X, _, rng = generate_ids(id_count=4000)
    X["x"] = rng.normal(size=len(X))
    y = X["x"].to_numpy() + rng.normal(size=len(X))
    y = y if learner_class is SGD else (y > 0).astype(int)
    mse, baseline_mse = (compute_late_mse(learner_class(), data, y) for data in (X, X[["x"]]))
    assert mse < 1.02 * baseline_mse


@pytest.mark.parametrize("form", ["text", "counts", "matrix"])
def test_bag_of_words_is_learned(form):
    rng = np.random.default_rng(5)
    words = rng.integers(400, size=(16_000, 5))
    y = rng.normal(size=400)[words].sum(axis=1) + rng.normal(0, 0.3, len(words))
    documents = [[f"w{i}" for i in row] for row in words.tolist()]
    if form == "text":
        X = {"text": [" ".join(document) for document in documents]}
    elif form == "counts":
        X = [dict(Counter(document)) for document in documents]
    else:
        X = sparse.coo_array((np.ones(words.size), (np.arange(words.size) // 5, words.ravel())))
    assert compute_late_mse(SGD(), X, y) < 0.11


def test_narrow_sparse_matrix_equals_its_dense_form():
    X = sparse.random_array((300, 20), density=0.2, rng=0, format="csr")
    y = X @ np.arange(20.0)
    np.testing.assert_array_equal(
        predict_stream(RLS(), X, y), predict_stream(RLS(), X.toarray(), y)
    )


def test_wide_sparse_matrix_after_a_one_hot_encoder():
    X, y, _ = generate_ids()
    pipeline = make_pipeline(OneHotEncoder(), SGD()).fit(X, y)
    assert pipeline.score(X, y) > 0.99
    matrix, model = pipeline[0].transform(X[:3]), pipeline[1]
    expected = model.predict(matrix)
    np.testing.assert_array_equal(model.predict(matrix.toarray()), expected)
    assert model.predict_one(matrix[[2]]) == model.predict_one(matrix.toarray()[2]) == expected[2]
    with pytest.raises(sg.InputError, match="expecting 500 features"):
        model.predict(matrix[:, :400])


def test_hashed_model_matches_a_naive_kalman_filter():
    """With one constant token per row and no shrinkage left, the oracle is a scalar filter."""
    X, effects, rng = generate_ids(3000, 200)
    y, model = (
        effects + rng.uniform(-0.3, 0.3, 3000),
        RLS(penalty=1e300, intercept=False, scale=False),
    )
    model.fit(X, y)
    weight, variance = 0.0, 2.0
    for target in (0.5, 0.8, 0.6, 0.7):
        model.learn_one({"id": "new"}, target)
        gain = variance / (variance + 1)
        weight, variance = weight + gain * (target - weight), variance * (1 - gain) + 1e-4
        shrinkage = model.state_.hashed.statistics[0]
        assert model.predict_one({"id": "new"}) == pytest.approx(shrinkage * weight)


def test_baseline_ignores_identifiers():
    X, y, _ = generate_ids(2000)
    assert RunningMean().fit(X, y).predict(X) == pytest.approx(y.mean())


def test_first_row_may_be_empty():
    rows, y = [{}] + [{"x": float(i % 7)} for i in range(500)], np.arange(-1, 500) % 7
    assert RLS().fit(rows, y).predict_one({"x": 2.0}) == pytest.approx(2, abs=0.1)


def test_too_many_entries_are_rejected():
    model = SGD().fit([{"a": 1}], [1.0])
    expected = pickle.dumps(model)
    with pytest.raises(sg.InputError, match="limit is 4,096"):
        model.learn_one({f"w{i}": 1 for i in range(MAX_ENTRIES + 1)}, 1.0)
    assert pickle.dumps(model) == expected


@pytest.mark.kernel
def test_keys_are_stable_and_ignore_case_and_punctuation_in_text():
    def compute_keys(text):
        items = np.array([[hash_name("note"), 0, CATEGORY, 0]], dtype=float)
        return build_entries(items, [text], 1)[1][:, KEY].tolist()

    assert compute_keys("Très, GOOD!")[:2] == compute_keys("très") + compute_keys("good")
    assert compute_keys("SKU-1") != compute_keys("sku-1")
    assert compute_keys("good") == [278222162048]  # saved models contain these keys
