import pickle
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from river import naive_bayes
from scipy import sparse
from sklearn.linear_model import SGDRegressor

import streamgauge as sg
from streamgauge.estimators.wrapper import as_learner
from streamgauge.learners import RLS, NaiveBayes, Softmax


class RecordingRegressor:
    def __init__(self):
        self.examples = []

    def learn_one(self, x, y, w=1.0):
        self.examples.append((x, y, w))

    def predict_one(self, x):
        return 0.0


def generate_regimes(task="regression", **options):
    X, y = sg.data.recurring_regimes(task, **options).load()
    return X.values, y


def convert_to_dicts(X):
    return [dict(zip("abcd", row, strict=False)) for row in X.tolist()]


def serve_rows(pool, rows, y, delays, weights=None):
    predictions, arrivals = [], np.arange(len(y)) + delays
    for index, row in enumerate(rows):
        predictions.append(pool.serve(index, row))
        for key in np.flatnonzero(arrivals == index).tolist():
            pool.label(key, y[key], 1 if weights is None else weights[key])
    return predictions


@pytest.mark.parametrize("learner", [Softmax, NaiveBayes])
@pytest.mark.parametrize("kind", ["row number", "timestamp"])
def test_index_column_costs_no_accuracy(learner, kind):
    X, y = generate_regimes("classification", seed=1000)
    steps = np.random.default_rng(0).exponential(30, len(y))
    column = np.arange(len(y)) if kind == "row number" else 1.7e9 + np.cumsum(steps)
    expected, actual = (
        sg.prequential(sg.Pool(learner()), rows, y, 500).scores["accuracy"]
        for rows in (X, np.c_[X, column])
    )
    assert actual > expected - 0.005


def test_trend_in_an_index_column_is_still_learned():
    X, _ = generate_regimes(order="ABAB", rows_each=500)
    X = np.c_[X, np.arange(len(X))]
    y = X[:, 0] + X[:, -1] / 20
    expected, actual = (sg.prequential(m, X, y).scores["r2"] for m in (RLS(), sg.Pool(RLS())))
    assert actual > expected - 0.005 > 0.98


def test_column_is_used_again_once_it_decreases():
    x = np.r_[np.arange(200.0), np.random.default_rng(0).uniform(0, 200, 800)]
    X, y = np.c_[x, np.arange(1000) % 2], x > 100
    whole, by_row = sg.Pool(NaiveBayes()), sg.Pool(NaiveBayes())
    batch = whole.stream(10).feed(X, y)
    assert serve_rows(by_row, X, y, 10) == batch.predictions.tolist()
    assert np.mean(batch.predictions[500:] == y[500:]) > 0.9
    assert batch.missing_cells == 0


def test_weights_and_row_delays_agree_between_rows_and_streams():
    X, y = generate_regimes(order="ABABA", rows_each=500)
    rng = np.random.default_rng(0)
    weights, delays = rng.choice([0, 0.5, 1, 3], len(y)), rng.integers(300, size=len(y))
    by_row, chunked = sg.Pool(RLS()), sg.Pool(RLS())
    expected, stream = serve_rows(by_row, X, y, delays, weights), chunked.stream()
    chunks = np.split(np.arange(len(y)), [1, 70, 900])
    actual = [stream.feed(X[k], y[k], weights[k], delays[k]).values for k in chunks]
    np.testing.assert_allclose(np.concatenate(actual), expected)
    assert chunked.history == by_row.history
    assert {switch.member for switch in chunked.history} >= {0, 1}


def test_weight_zero_equals_skipping_the_row():
    X, y = generate_regimes(order="ABA", rows_each=600)
    weights = np.arange(len(y)) % 5 > 0
    expected = sg.Pool(RLS()).fit(X[weights], y[weights])
    by_row = sg.Pool(RLS())
    for row, target, weight in zip(X, y, weights, strict=True):
        by_row.learn_one(row, target, w=weight)
    for pool in (by_row, sg.Pool(RLS()).fit(X, y, weights)):
        np.testing.assert_array_equal(pool.predict(X), expected.predict(X))


def test_unsupported_weight_is_rejected_and_can_be_corrected():
    pool = sg.Pool(naive_bayes.GaussianNB())
    pool.serve("key", {"a": 1.0})
    with pytest.raises(sg.InputError, match="only the sample weights 0 and 1"):
        pool.label("key", "up", w=2)
    assert pool.label("key", "up")


def test_label_beyond_max_pending_trains_only_the_generalist():
    X, y = generate_regimes(order="A", rows_each=1000)
    pool = sg.Pool(RLS(), max_pending=100)
    stream = pool.stream()
    stream.feed(X, y, delays=np.where(np.arange(1000) % 10, 0, np.inf))
    stream.finish()
    assert (pool.expired, pool.generalist.rows_learned) == (90, 1000)


@pytest.mark.parametrize("uses_rows", [False, True])
def test_third_party_members_receive_original_rows_and_weights(uses_rows):
    X, _ = generate_regimes(order="AB", rows_each=500)
    rows, y = convert_to_dicts(X), np.arange(len(X))
    for index, row in enumerate(rows):
        row |= {"n": index, "t": datetime(2024, 1, 1) + timedelta(hours=index), "tags": [index]}
        row |= {"mixed": index if index % 2 else "even", f"key{index}": None}
    pool, weights = sg.Pool(RecordingRegressor()), 1 + y % 3
    if uses_rows:
        serve_rows(pool, rows, y, 30, weights)
    else:
        pool.stream(30).feed(rows, y, weights)
    assert len({member.concept for member in pool.members}) == 2
    for learner in (pool.generalist, *(member.learner for member in pool.members[:2])):
        assert learner.model.examples
        for x, target, weight in learner.model.examples:
            assert repr(x) == repr(rows[int(target)])
            assert weight == weights[int(target)]


def test_members_own_labels_are_served():
    class InvertedClassifier(naive_bayes.GaussianNB):
        def predict_proba_one(self, x):
            return {label: 1 - score for label, score in super().predict_proba_one(x).items()}

        def predict_one(self, x):
            scores = super().predict_proba_one(x)
            return max(scores, key=scores.get, default=None)

    X, y = generate_regimes("classification", order="ABAB", rows_each=500)
    expected, actual = (
        sg.Pool(model).stream(400).feed(X, y > 0).predictions.tolist()
        for model in (naive_bayes.GaussianNB(), InvertedClassifier())
    )
    assert actual == expected


@pytest.mark.parametrize("learner", [RLS(), SGDRegressor(learning_rate="constant", eta0=0.01)])
def test_members_learn_a_key_that_appears_later(learner):
    X, _ = generate_regimes(order="AB" * 2, rows_each=600, features=2)
    late = np.random.default_rng(0).normal(size=len(X)) * (np.arange(len(X)) >= 700)
    rows, y = convert_to_dicts(X), np.repeat([3, -3] * 2, 600) * late
    for index in range(700, len(rows)):
        rows[index]["late"] = late[index]
    pool = sg.Pool(learner)
    serve_rows(pool, rows, y, 0)
    for concept, row, expected in ((0, rows[0], 3), (1, rows[600], -3)):
        member = [member for member in pool.members if member.concept == concept][-1].learner
        slope = member.predict_one(row | {"late": 1}) - member.predict_one(row | {"late": 0})
        assert slope == pytest.approx(expected, abs=0.7)


def test_absent_keys_agree_between_rows_and_streams():
    X, y = generate_regimes(order="ABAB", rows_each=600)
    is_absent = np.random.default_rng(0).random(X.shape) < 0.2
    is_absent[0] = False, False, True, True
    rows = [
        {key: value for (key, value), flag in zip(row.items(), flags, strict=True) if not flag}
        for row, flags in zip(convert_to_dicts(X), is_absent, strict=True)
    ]
    by_row, whole = sg.Pool(RLS()), sg.Pool(RLS())
    serve_rows(by_row, rows, y, 100)
    whole.stream(100).feed(rows, y)
    assert by_row._engine.schema.names == whole._engine.schema.names
    for first, second in zip(by_row.members, whole.members, strict=True):
        assert first.learner.predict_one(rows[1]) == pytest.approx(
            second.learner.predict_one(rows[1])
        )
    assert {member.concept for member in whole.members} == {0, 1}


def test_prediction_does_not_change_the_schema():
    X, y = generate_regimes(order="ABAB", rows_each=500)
    pool = sg.Pool(RLS()).fit([row | {"color": "red"} for row in convert_to_dicts(X)], y)
    row, expected = (
        {"a": 1.0, "color": "blue", "new": 2.0},
        repr(pool._engine.schema.__getstate__()),
    )
    assert pool.predict_one(row) == pool.predict([row])[0]
    assert repr(pool._engine.schema.__getstate__()) == expected
    assert not pool.generalist.schema_.new_columns
    with pytest.raises(sg.InputError, match="another table"):
        pool.serve("key", {"unrelated": 1.0})


def test_many_categories_reach_the_members_in_bounded_memory(tmp_path):
    rng, pool, sizes = np.random.default_rng(0), sg.Pool(RLS()), []
    for start in range(0, 40_000, 4000):
        y = rng.choice([10.0, 90.0], 4000) if start >= 4000 else np.full(4000, 50.0)
        ids = [f"id{start + index}" for index in range(4000)]
        frame = pd.DataFrame({"id": ids, "sku": np.where(y == 50, ids, np.where(y < 50, "A", "B"))})
        pool.partial_fit(frame, y)
        sizes.append(len(pool._engine.store.records))
    assert max(sizes) < 25_000
    sg.save(pool, tmp_path / "pool.sg")
    member = max(sg.load(tmp_path / "pool.sg").members, key=lambda member: member.rows_learned)
    predictions = [member.learner.predict_one({"id": "new", "sku": sku}) for sku in "AB"]
    assert predictions == pytest.approx([10, 90], abs=3)


def test_members_learn_from_words():
    rng = np.random.default_rng(0)
    effects, indices = rng.normal(size=1500), rng.integers(1500, size=(12_000, 5))
    rows = [{f"word{index}": 1 for index in row} for row in indices.tolist()]
    y = np.array([effects[list(set(row))].sum() for row in indices.tolist()])
    pool = sg.Pool(RLS()).fit(rows[:11_000], y[:11_000])
    (member,) = pool.members
    assert np.mean((member.learner.predict(rows[11_000:]) - y[11_000:]) ** 2) < 0.25 * y.var()


@pytest.mark.parametrize("learner", [RLS(), SGDRegressor(learning_rate="constant", eta0=0.1)])
def test_members_learn_from_a_wide_sparse_matrix(learner):
    rng = np.random.default_rng(0)
    columns = 100 * rng.integers(100, size=3 * 1500)
    X = sparse.csr_array((np.ones(4500), (np.arange(4500) // 3, columns)), shape=(1500, 50_000))
    y = X @ rng.normal(size=50_000)
    pool = pickle.loads(pickle.dumps(sg.Pool(learner).fit(X, y)))
    errors = pool.members[0].learner.predict_batch(X[:200]).values - y[:200]
    assert np.mean(errors**2) < 0.25 * y.var()
    pool.learn_one(X[:1].toarray()[0], y[0])
    assert pool.predict_one(X[:1].toarray()[0]) == pytest.approx(pool.predict(X[:1])[0])


def test_encode_option_reaches_the_learner_of_a_pool():
    pool = as_learner(sg.Pool(RecordingRegressor()), encode=True)
    pool.learn_one({"color": "red"}, 1.0)
    assert pool.generalist.model.examples[0][0] == {"color#0": 1.0}


def test_failing_member_does_not_receive_rows_again():
    class FailingRegressor(RecordingRegressor):
        is_failing = False

        def learn_one(self, x, y, w=1.0):
            super().learn_one(x, y, w)
            if self.is_failing:
                raise RuntimeError("training failed")

    X, _ = generate_regimes(order="A", rows_each=1000)
    pool, error_count = sg.Pool(FailingRegressor()), 0
    pool.learn_one(X[0], 0.0)
    model = pool.members[0].learner.model
    for index, row in enumerate(X[1:], 1):
        model.is_failing = index < 700
        try:
            pool.learn_one(row, float(index))
        except RuntimeError:
            error_count += 1
            assert not len(pool._engine.trainers[0].y)
    targets = [target for _, target, _ in model.examples]
    assert 0 < error_count < 10 < len(targets) == len(set(targets))
