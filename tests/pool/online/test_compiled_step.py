"""The fast path of the row methods, against the general path and the stream."""

import copy

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.learners import RLS, Blend, HoeffdingTreeClassifier, NaiveBayes, Softmax
from streamgauge.pool.online import row_path
from streamgauge.pool.online.compiled_step import CompiledStep


def generate_rows(task, rows_each=400):
    """Return regimes with a counter that resets, missing values, and a class that appears late."""
    X, y = sg.data.recurring_regimes(task, order="ABCABD", rows_each=rows_each, features=3).load()
    X = np.c_[X.values, np.arange(len(y)) % (5 * rows_each)]
    X[20::50, 1] = np.nan
    if task == "classification":
        y = np.where((np.arange(len(y)) > 2 * rows_each) & (X[:, 0] > 1), 7, y).astype(int)
    rows = [{k: None if v != v else v for k, v in zip("abcd", x, strict=True)} for x in X.tolist()]
    return rows, y.tolist()


def serve_rows(pool, rows, y, delay):
    predictions = []
    for key, x in enumerate(rows):
        predictions.append(pool.predict_one(x))
        assert pool.serve(key, x) == predictions[key]
        pool.label(key - delay, y[key - delay])
    return predictions


@pytest.mark.parametrize("delay", [0, 300])
@pytest.mark.parametrize("learner", [RLS, Softmax, NaiveBayes, HoeffdingTreeClassifier])
def test_compiled_step_equals_the_stream(learner, delay, monkeypatch):
    rows, y = generate_rows(learner.task)
    by_row, streamed = (sg.Pool(learner(), max_members=3) for _ in range(2))
    general_rows, serve_row = [], row_path.serve_row
    monkeypatch.setattr(row_path, "serve_row", lambda *a: general_rows.append(a) or serve_row(*a))
    expected = streamed.stream(delay).feed(rows, y).predictions.tolist()
    assert serve_rows(by_row, rows, y, delay) == expected
    assert by_row.history == streamed.history
    assert len(general_rows) < 5


@pytest.mark.kernel
@pytest.mark.parametrize("learner", [RLS, Softmax])
def test_compiled_step_equals_the_general_path(learner, monkeypatch):
    rows, y = generate_rows(learner.task, rows_each=250)
    compiled, general = (sg.Pool(learner(), max_members=2, max_pending=90) for _ in range(2))
    actual = serve_rows(compiled, rows, y, 40)
    monkeypatch.setattr(CompiledStep, "resume", lambda *arguments: None)
    assert actual == serve_rows(general, rows, y, 40)
    assert compiled.history == general.history
    assert compiled.members[-1].number >= 2  # a member was evicted


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize("learner", [RLS, Softmax, HoeffdingTreeClassifier])
def test_keyed_batches_equal_single_calls(learner, as_array):
    """Batches span events, expiry, a new class, and rows or labels that the kernels decline."""
    rows, y = generate_rows(learner.task)
    if as_array:
        rows = np.array([list(x.values()) for x in rows], np.float64)
    else:
        rows[1300] = rows[1300] | {"new key": 1.0}
    y[700] = None
    batched, single = (sg.Pool(learner(), max_members=3, max_pending=500) for _ in range(2))
    for start in range(0, len(y), 150):
        keys = range(start, start + 150)
        expected = [single.serve(key, rows[key]) for key in keys]
        assert batched.serve_many(keys, rows[start : start + 150]) == expected
        keys = [key - 200 for key in reversed(keys) if key % 7]
        expected = [single.label(key, y[key]) for key in keys]
        assert batched.label_many(keys, [y[key] for key in keys]) == expected
        assert (batched.pending, batched.expired) == (single.pending, single.expired)
    assert batched.history == single.history
    assert list(map(repr, batched.members)) == list(map(repr, single.members))


def test_adjusted_parameter_of_the_generalist_applies_to_the_next_label():
    pool = sg.Pool(Softmax())
    for index in range(20):
        pool.learn_one({"a": float(index % 3)}, index % 2)
    expected = copy.deepcopy(pool.generalist.set_params(drift=0.5))
    for model in (pool, expected):
        for _ in range(2):
            model.learn_one({"a": 1.0}, 1)
    assert pool.generalist.predict_proba_one([1.0]) == expected.predict_proba_one([1.0])


def test_overridden_predict_one_of_an_ensemble_is_served():
    class ConstantBlend(Blend):
        def predict_one(self, x):
            super().predict_one(x)
            return 7.0

    rows, y = generate_rows("regression", rows_each=5)
    assert set(serve_rows(sg.Pool(ConstantBlend()), rows, y, 2)) == {7.0}


def test_row_and_batch_calls_can_alternate():
    rows, y = generate_rows("classification")
    mixed, batched = sg.Pool(Softmax()), sg.Pool(Softmax()).partial_fit(rows, y)
    for start in range(0, len(rows), 200):
        mixed.partial_fit(rows[start : start + 70], y[start : start + 70])
        for index in range(start + 70, start + 200):
            mixed.learn_one(rows[index], y[index])
    np.testing.assert_array_equal(mixed.predict_proba(rows), batched.predict_proba(rows))


def test_row_of_another_table_is_rejected_after_the_first_rows():
    pool = sg.Pool(RLS())
    for value in range(20):
        pool.learn_one({"a": 2.0, "b": value}, value)
    with pytest.raises(sg.InputError, match="another table"):
        pool.serve("key", {"unrelated": 1.0})


def test_overridden_learn_one_is_called():
    class CountingRLS(RLS):
        call_count = 0

        def learn_one(self, x, y, w=1.0):
            self.call_count += y is not None
            super().learn_one(x, y, w)

    pool = sg.Pool(CountingRLS())
    for value in range(50):
        pool.learn_one([value], value)
    assert pool.generalist.call_count == 50


def test_pool_continues_after_a_member_fails_to_predict():
    class FailingRegressor:
        is_failing = False

        def learn_one(self, x, y):
            pass

        def predict_one(self, x):
            if self.is_failing:
                raise RuntimeError("prediction failed")
            return 1.0

    rows, y = generate_rows("regression")
    pool = sg.Pool(FailingRegressor()).fit(rows[:1500], y[:1500])
    for member in pool.members:
        member.learner.model.is_failing = True
    with pytest.raises(RuntimeError):
        pool.serve("key", rows[1500])
    for member in pool.members:
        member.learner.model.is_failing = False
    assert pool.serve("key", rows[1500]) == pool.serve("key", rows[1500]) == 1
