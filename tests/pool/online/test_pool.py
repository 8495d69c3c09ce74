import copy
import csv
import pickle
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import linear_model, naive_bayes, preprocessing
from scipy.signal import lfilter
from sklearn.linear_model import SGDClassifier

import streamgauge as sg
from streamgauge.data import recurring_regimes
from streamgauge.learners import RLS, LastValue, Softmax
from streamgauge.pool.online.kernels import QUEUE_LENGTH

LEARNERS = {"classification": Softmax, "regression": RLS}


def generate_regimes(task="classification", **options):
    X, y = recurring_regimes(task, **options).load()
    return X.values, y


def compute_accuracy(model, X, y, delay):
    return np.mean(sg.prequential(model, X, y, delay).predictions[3000:] == y[3000:])


@pytest.mark.parametrize("seed", range(1000, 1005))
def test_accuracy_with_delayed_labels_is_within_two_points_of_oracle(seed):
    X, y = generate_regimes(seed=seed)
    regime, oracle = np.repeat([0, 1, 2] * 3, 1000), np.empty(9000, dtype=object)
    for mask in (regime == r for r in range(3)):
        oracle[mask] = sg.prequential(Softmax(), X, np.where(mask, y, np.nan), 500).predictions[
            mask
        ]
    pool = sg.Pool(Softmax())
    assert compute_accuracy(pool, X, y, 500) > np.mean(oracle[3000:] == y[3000:]) - 0.02
    assert len(pool.members) == 3


@pytest.mark.parametrize("seed", range(1000, 1003))
def test_target_drift_without_input_drift(seed):
    X, y = generate_regimes(separation=0, seed=seed)
    assert compute_accuracy(sg.Pool(Softmax()), X, y, 0) > compute_accuracy(Softmax(), X, y, 0)
    assert (
        compute_accuracy(sg.Pool(Softmax()), X, y, 500)
        > compute_accuracy(Softmax(), X, y, 500) - 0.01
    )


@pytest.mark.parametrize("task", LEARNERS)
@pytest.mark.parametrize("phi", [0, 0.5, 0.9])
def test_stationary_stream_has_one_member_and_baseline_predictions(task, phi):
    rng = np.random.default_rng(1000)
    X = lfilter([1], [1, -phi], rng.standard_t(4, size=(20_000, 4)), axis=0)
    y = X @ [1, -1, 2, 0] + rng.normal(size=20_000)
    y, pool = y if task == "regression" else y > 0, sg.Pool(LEARNERS[task]())
    expected = sg.prequential(LEARNERS[task](), X, y).predictions
    np.testing.assert_array_equal(sg.prequential(pool, X, y).predictions, expected)
    assert len(pool.members) == 1


@pytest.mark.parametrize("delay", [0, 500])
def test_loss_on_real_streams_is_within_two_percent_of_baseline(shared, delay):
    with (shared / "catalog.csv").open() as file:
        entries = [e for e in csv.DictReader(file) if e["time_ordered"] == "yes"]
    for entry in (e for e in entries if e["file"].endswith(".gz")):
        data = sg.data.read_dataset(shared / entry["file"], entry["target"], task=entry["task"])
        X, y = (part[:10_000] for part in data.load())
        learner = LEARNERS[data.task]
        models = sg.Pool(learner()), learner()
        pool_scores, baseline_scores = (
            sg.prequential(model, X, y, delay).scores for model in models
        )
        if data.task == "regression":
            assert pool_scores["mse"] < 1.02 * baseline_scores["mse"], data.name
        else:
            assert pool_scores["accuracy"] > 0.98 * baseline_scores["accuracy"], data.name


def test_index_column_creates_no_concept():
    X, y = generate_regimes()
    pool = sg.Pool(Softmax())
    assert compute_accuracy(pool, np.c_[X, np.arange(len(y))], y, 500) > 0.8
    assert {member.concept for member in pool.members} == {0, 1, 2}
    assert len(sg.Pool(RLS()).fit(np.arange(2000)[:, None], np.zeros(2000)).members) == 1


def test_pretrained_learner_keeps_its_column_order():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 2)), columns=["a", "b"])
    pool = sg.Pool(RLS().fit(X[:200], 2 * X.a[:200]))
    for x in X[["b", "a"]].to_dict("records"):
        pool.learn_one(x, 2 * x["a"])
    assert pool.predict_one({"a": 1, "b": 0}) == pytest.approx(2, abs=0.05)


def test_common_key_types_are_saved_without_pickle(tmp_path):
    keys = UUID(int=7), Decimal("1.50"), pd.Timestamp("2020-03-01 12:00", tz="UTC"), ("shop", 3)
    pool = sg.Pool(RLS())
    for key in keys:
        pool.serve(key, [1.0])
    sg.save(pool, tmp_path / "pool.sg")
    loaded = sg.load(tmp_path / "pool.sg")
    assert all(loaded.label(key, 2.0) for key in keys)


def test_fit_resets_state_and_probabilities_match_class_order():
    X, y = generate_regimes(order="ABA")
    labels = np.where(y > 0, "up", "down")
    pool = sg.Pool(Softmax()).fit(X[:50, :2], y[:50]).fit(X, labels)
    assert pool.rows == len(y)
    most_probable = pool.classes_[pool.predict_proba(X).argmax(axis=1)]
    np.testing.assert_array_equal(most_probable, pool.predict(X))


def test_delayed_label_trains_the_member_of_its_concept():
    class Recorder:
        def __init__(self):
            self.targets = []

        def learn_one(self, x, y):
            self.targets.append(y)

        def predict_one(self, x):
            return 0.0

    X, _ = generate_regimes(order="ABAB", rows_each=600)
    pool = sg.Pool(Recorder())
    sg.prequential(pool, X, np.repeat([1.0, -1, 1, -1], 600), delay=700)
    first, second = (member.learner.model.targets for member in pool.members)
    assert min(len(first), len(second)) > 600
    assert min(np.mean(first), -np.mean(second)) > 0.98


@pytest.mark.parametrize("task", LEARNERS)
@pytest.mark.parametrize("delay", [0, 150])
def test_rows_batches_and_streams_agree(task, delay):
    X, y = generate_regimes(task, order="ABCAB", rows_each=400, features=3)
    target_drift = generate_regimes(task, order="AB", rows_each=600, features=3, separation=0)
    X, y = np.vstack([X, target_drift[0]]), np.concatenate([y, target_drift[1]])
    frame = pd.DataFrame(X, columns=list("abc")).assign(t=np.where(X[:, 0] > 1, "high", "low"))
    frame.loc[::17, "b"], y[::13] = np.nan, np.nan
    single_pass, chunked, row_by_row = (sg.Pool(LEARNERS[task](), max_members=3) for _ in range(3))
    expected = sg.prequential(single_pass, frame, y, delay).predictions
    assert {switch.member for switch in single_pass.history} > {None, 0}

    stream = chunked.stream(delay)
    chunks = np.split(np.arange(len(y)), [1, 64, 65, 700, 701, 1999])
    predictions = [stream.feed(frame.iloc[rows], y[rows]).predictions for rows in chunks]
    np.testing.assert_array_equal(np.concatenate(predictions), expected)

    for i, x in enumerate(frame.to_dict("records")):
        assert row_by_row.predict_one(x) == row_by_row.serve(i, x) == expected[i]
        row_by_row.label(i - delay, y[i - delay])
    assert single_pass.history == chunked.history == row_by_row.history


def test_labels_may_be_out_of_order_or_missing():
    X, y = generate_regimes()
    rng, pool, is_correct = np.random.default_rng(0), sg.Pool(Softmax(), max_pending=1500), []
    arrival_rows = np.where(
        rng.random(9000) < 0.2, -1, np.arange(9000) + rng.integers(1000, size=9000)
    )
    for i, x in enumerate(X):
        is_correct.append(pool.serve(f"row {i}", x) == y[i])
        assert all(pool.label(f"row {j}", y[j]) for j in np.flatnonzero(arrival_rows == i))
    assert np.mean(is_correct[3000:]) > 0.88
    assert pool.pending + pool.expired == np.sum((arrival_rows < 0) | (arrival_rows >= 9000))
    assert not pool.label(f"row {np.argmax(arrival_rows < 0)}", 1)


def test_prediction_does_not_modify_state():
    X, y = generate_regimes(order="ABA")
    pool = sg.Pool(Softmax()).partial_fit(X[:2500], y[:2500])
    copied = copy.deepcopy(pool)
    assert np.mean(pool.predict(X[1000:2000]) == y[1000:2000]) > 0.88
    assert sum(pool.predict_proba_one(X[1000]).values()) == pytest.approx(1)
    after = (sg.prequential(each, X, y).probabilities for each in (pool, copied))
    np.testing.assert_array_equal(*after)


def test_least_recently_seen_concept_is_evicted():
    pool = sg.Pool(Softmax(), max_members=3).partial_fit(*generate_regimes(order="ABCAD"))
    assert [member.concept for member in pool.members] == [0, 2, 3]


def test_memory_is_bounded():
    def measure_size(repeats):
        pool = sg.Pool(Softmax(), max_members=3, max_pending=600)
        X, y = generate_regimes(order="ABCD" * repeats, rows_each=500)
        for i in range(0, len(y), 100):
            pool.serve(i, X[i])  # never labeled
            pool.partial_fit(X[i + 1 : i + 100], y[i + 1 : i + 100])
        assert len(pool.history) <= 1000
        pool._engine.history.clear()
        return len(pickle.dumps(pool))

    assert measure_size(20) < 1.05 * measure_size(2)


@given(st.integers(0, 2**32 - 1), st.integers(0, 700), st.integers(2, 4))
def test_any_stream_gives_bounded_members_and_finite_predictions(seed, delay, members):
    rng = np.random.default_rng(seed)
    regime = np.repeat(rng.integers(6, size=12), rng.integers(1, 500, size=12))
    X = rng.normal(size=(len(regime), 2)) + 4 * rng.integers(3, size=(6, 2))[regime]
    X[rng.random(X.shape) < 0.02] = rng.choice([np.nan, np.inf, 1e200])
    y = np.where(rng.random(len(X)) < 0.1, np.nan, 10.0 ** rng.integers(5, size=6)[regime])
    pool = sg.Pool(LastValue(), max_members=members)
    assert np.isfinite(
        sg.prequential(pool, X, y + rng.normal(size=len(y)), delay).predictions
    ).all()
    assert len(pool.members) <= members


@pytest.mark.parametrize(
    "learner",
    [
        preprocessing.StandardScaler() | linear_model.LogisticRegression(),
        naive_bayes.GaussianNB(),
        SGDClassifier(random_state=0),
    ],
)
def test_third_party_learner_is_supported(learner):
    X, y = generate_regimes(order="ABAB", rows_each=500)
    scores = [sg.prequential(m, X, y > 0, 400).scores for m in (sg.Pool(learner), learner)]
    assert scores[0]["accuracy"] > scores[1]["accuracy"] + 0.05


def test_serving_sklearn_classifier_requires_classes():
    undeclared, declared = (
        sg.Pool(SGDClassifier()),
        sg.Pool(SGDClassifier(), classes=["up", "down"]),
    )
    for pool in (undeclared, declared):
        pool.serve(0, {"a": 1.0})
    with pytest.raises(sg.InputError, match=r"classes=\["):
        undeclared.label(0, "up")
    with pytest.raises(sg.InputError, match="'sideways'"):
        declared.label(0, "sideways")
    assert declared.label(0, "up")
    assert declared.predict_one({"a": 1.0}) == "up"
    with pytest.raises(sg.InputError, match="'sideways'"):
        declared.learn_one({"a": 1.0}, "sideways")
    assert declared.pending == 0


def test_compare_by_name_and_write_report(tmp_path):
    data = recurring_regimes()
    scores = sg.compare(["pool", "softmax"], data, delay=500).scores[data.name]
    assert scores["pool"] > scores["softmax"] + 0.1
    pool = sg.Pool(Softmax()).partial_fit(*data.load())
    assert "member 2" in pool.write(tmp_path).read_text()
    assert (tmp_path / "timeline.png").exists()


def test_invalid_input_raises_and_leaves_state_unchanged():
    pool = sg.Pool(RLS())
    pool.serve("a", {"x": 1.0})
    for call, message in [
        (lambda: pool.serve("a", {"x": 2.0}), "already in use"),
        (lambda: pool.serve("b", {"x": "text"}), "contained numbers"),
        (lambda: pool.label("a", "text"), "must be a number"),
        (lambda: pool.learn_one({"x": 1.0}, "text"), "must be a number"),
        (lambda: pool.stream(100_000), "max_pending"),
        (lambda: sg.Pool(RLS(), max_members=1), "at least 2"),
        (lambda: sg.Pool(RLS(), max_members=65), "at most 64"),
        (lambda: pool.predict_proba([{"x": 1.0}]), "requires a classifier"),
        (lambda: sg.Pool(RLS()).partial_fit(np.zeros((1, 1001)), [0]), "at most 1,000"),
    ]:
        with pytest.raises(sg.InputError, match=message):
            call()
    assert (pool.rows, pool.label("a", 2.0), pool.label("a", 2.0)) == (1, True, False)


def test_label_expires_after_max_pending_later_rows():
    pool = sg.Pool(RLS(), max_pending=3)
    for key in range(5):
        pool.serve(key, [1.0])
    assert (pool.pending, pool.expired) == (3, 2)
    assert [pool.label(key, 1.0) for key in range(5)] == [False, False, True, True, True]


@pytest.mark.kernel
def test_full_training_queue_does_not_overflow():
    X = np.random.default_rng(0).normal(size=(10, 1))
    pool = sg.Pool(RLS()).partial_fit(X, X[:, 0])
    queue = pool._engine.queue
    queue.counters[QUEUE_LENGTH] = len(queue.y)  # reachable if members raise during training
    pool.partial_fit(X, X[:, 0])
    assert queue.counters[QUEUE_LENGTH] == len(queue.y)


@pytest.mark.parametrize("task", LEARNERS)
@pytest.mark.parametrize("separation", [0, 2])
def test_saving_at_any_row_preserves_predictions(task, separation, tmp_path):
    X, y = generate_regimes(task, order="ABCDAB", rows_each=500, features=2, separation=separation)
    original, restored = (sg.Pool(LEARNERS[task](), max_members=2, max_pending=700) for _ in "ab")
    for i, x in enumerate(X):
        if i in (0, 1, 63, 64, 65) or i % 149 == 0:
            sg.save(restored, tmp_path / "pool.sg")
            restored = sg.load(tmp_path / "pool.sg")
        assert restored.serve(i, x) == original.serve(i, x)
        for pool in (original, restored) if i % 40 else ():
            pool.label(i - 30, y[i - 30])
    assert restored.history == original.history
    assert original.members[-1].number >= 2  # a member was evicted
