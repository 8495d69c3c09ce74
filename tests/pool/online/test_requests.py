"""Retries, keyed batches and concurrent calls."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import numpy as np
import pandas as pd
import pytest
from river import linear_model, naive_bayes
from sklearn.linear_model import SGDClassifier

import streamgauge as sg
from streamgauge.learners import RLS, Softmax


def generate_rows(task="classification", order="ABAB", rows_each=400):
    X, y = sg.data.recurring_regimes(task, order=order, rows_each=rows_each).load()
    return list(X.records()), y.tolist()


def describe_state(pool):
    engine = pool._engine
    return pickle.dumps((engine.buffer, engine.selection, engine.store, pool._pending)), repr(
        (engine.schema.__getstate__(), engine.label_encoder and engine.label_encoder.labels)
    )


@pytest.mark.parametrize(
    ("task", "learner"),
    [
        ("classification", Softmax()),
        ("regression", RLS()),
        ("classification", naive_bayes.GaussianNB()),
    ],
)
def test_retry_returns_the_first_prediction_and_changes_nothing(task, learner):
    rows, y = generate_rows(task)
    retried, plain, predictions = sg.Pool(learner), sg.Pool(learner), []
    for key, x in enumerate(rows):
        predictions.append(plain.serve(key, x))
        assert retried.serve(key, x) == predictions[key]
        if key >= 200:
            if key % 7 == 0:
                assert retried.serve(key - 200, dict(rows[key - 200])) == predictions[key - 200]
            assert retried.label(key - 200, y[key - 200]) == plain.label(key - 200, y[key - 200])
    assert describe_state(retried) == describe_state(plain)
    assert {switch.member for switch in plain.history} > {None}


@pytest.mark.parametrize("learner", [RLS(), linear_model.PARegressor()])
@pytest.mark.parametrize("change", [{"a": 2.0}, {"b": 0.0}, {"new": 1.0}, {"a": None}])
def test_retry_with_other_features_is_rejected_after_a_restart(learner, change):
    pool, row = sg.Pool(learner), {"a": 1.0, "b": np.nan}
    expected = pool.serve("key", row)
    pool = pickle.loads(pickle.dumps(pool))
    with pytest.raises(sg.InputError, match="other features"):
        pool.serve("key", row | change)
    assert pool.serve("key", {"b": None, "a": 1}) == expected
    assert (pool.rows, pool.is_pending("key"), pool.is_pending("other")) == (1, True, False)


def test_retry_distinguishes_categories(tmp_path):
    pool = sg.Pool(RLS())
    pool.serve("key", {"color": "red", "size": None})
    sg.save(pool, tmp_path / "pool.sg")
    pool = sg.load(tmp_path / "pool.sg")
    for row in ({"color": "blue"}, {"color": "red", "size": "large"}):
        with pytest.raises(sg.InputError, match="other features"):
            pool.serve("key", row)
    assert pool.serve("key", {"color": "red"}) == 0


@pytest.mark.parametrize("convert", [list, pd.DataFrame, lambda rows: pd.DataFrame(rows).values])
def test_keyed_batches_equal_single_calls(convert):
    rows, y = generate_rows()
    batched, single = sg.Pool(Softmax()), sg.Pool(Softmax())
    for start in range(0, len(rows), 100):
        keys = [*range(start, start + 100), start]
        expected = [single.serve(key, rows[key]) for key in keys]
        assert batched.serve_many(keys, convert([rows[key] for key in keys])) == expected
        keys = [key - 100 for key in keys]
        expected = [single.label(key, y[key]) for key in keys]
        assert batched.label_many(keys, [y[key] for key in keys]) == expected
    assert batched.history == single.history


@pytest.mark.parametrize("row_count", [1, 100])
@pytest.mark.parametrize(
    ("keys", "rows", "message"),
    [
        ("ab", [{"a": 1.0}, {"a": "text"}], "contained numbers"),
        ("ab", [{"a": 1.0, "new": 1.0}, {"a": 1.0, "new": "text"}], "contained numbers"),
        ("aa", [{"a": 1.0}, {"a": 2.0}], "other features"),
        (["a", 0], [{"a": 1.0}, {"a": 2.0}], "other features"),
        (["a", []], [{"a": 1.0}, {"a": 2.0}], "key must be"),
        ("a", [{"a": 1.0}, {"a": 2.0}], "1 keys, but 2 rows"),
    ],
)
def test_invalid_batch_of_rows_changes_nothing(row_count, keys, rows, message):
    pool = sg.Pool(RLS())
    pool.serve_many(range(row_count), [{"a": 0.5}] * row_count)
    expected = describe_state(pool)
    with pytest.raises(sg.InputError, match=message):
        pool.serve_many(list(keys), rows)
    assert describe_state(pool) == expected


@pytest.mark.parametrize(
    ("learner", "y", "weights", "message"),
    [
        (RLS(), [1.0, "text"], None, "must be a number"),
        (RLS(), [1.0, 2.0], [1, -1], "weight"),
        (Softmax(), ["up", 0.5], None, "continuous"),
        (SGDClassifier(), ["up", "sideways"], None, "'sideways'"),
        (naive_bayes.GaussianNB(), ["up", "up"], [1, 2], "only the sample weights"),
    ],
)
def test_invalid_batch_of_labels_changes_nothing(learner, y, weights, message):
    pool = sg.Pool(learner, classes=["up", "down"])
    pool.serve_many(["a", "b"], [{"a": 1.0}, {"a": 2.0}])
    expected = describe_state(pool)
    with pytest.raises(sg.InputError, match=message):
        pool.label_many(["a", "b"], y, weights)
    assert (describe_state(pool), pool.generalist.rows_learned) == (expected, 0)


@pytest.mark.parametrize("extra", [{}, {"color": "red"}], ids=["compiled step", "general path"])
def test_concurrent_calls_equal_a_serial_order(extra):
    rows, y = generate_rows("regression")
    calls, served = [], SimpleQueue()

    class RecordingKey:
        """A key is hashed under the pool's lock, which reveals the order of the calls."""

        def __init__(self, index, is_label):
            self.call, self.is_recorded = (index, is_label), False

        def __hash__(self):
            if not self.is_recorded:
                self.is_recorded = True
                calls.append(self.call)
            return self.call[0]

        def __eq__(self, other):
            return self.call[0] == other.call[0]

    def serve_rows(indices):
        predictions = {}
        for index in indices:
            try:
                predictions[index] = pool.serve(RecordingKey(index, False), rows[index] | extra)
            finally:
                served.put(index)
        return predictions

    def label_rows():
        indices = (served.get(timeout=120) for _ in rows)
        return all(pool.label(RecordingKey(index, True), y[index]) for index in indices)

    pool, interval = sg.Pool(RLS()), sys.getswitchinterval()
    serial = copy.deepcopy(pool)
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as executor:
            labeling = executor.submit(label_rows)
            results = list(executor.map(serve_rows, (range(k, len(rows), 3) for k in range(3))))
    finally:
        sys.setswitchinterval(interval)
    assert labeling.result()
    predictions = results[0] | results[1] | results[2]
    for index, is_label in calls:
        if is_label:
            assert serial.label(index, y[index])
        else:
            assert serial.serve(index, rows[index] | extra) == predictions[index]
    assert (pool.rows, pool.pending, pool.history) == (len(rows), 0, serial.history)
