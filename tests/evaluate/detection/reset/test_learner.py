import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import river.drift
import river.naive_bayes
from sklearn.base import clone
from sklearn.linear_model import SGDClassifier

import streamgauge as sg
from streamgauge.drift import ADWIN, DDM, PageHinkley
from streamgauge.learners import RLS, NaiveBayes

ROW_COUNT = 2400


def generate_rows(task, seed=0):
    """Return rows whose target changes sign every 800 rows."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(ROW_COUNT, 2))
    y = X[:, 0] * (-1) ** (np.arange(ROW_COUNT) // 800) + 0.3 * rng.normal(size=ROW_COUNT)
    return X, y if task == "regression" else np.array(["a", "b", "c"])[np.digitize(y, [-0.5, 0.5])]


def run_naive_reset(learner, detector, X, y, delays):
    """Return the predictions and the reset rows, processing one row at a time."""
    model, monitor, errors = clone(learner), copy.deepcopy(detector), []
    predictions, resets, monitored, arrivals = [], [], set(), {}
    for row, x in enumerate(X):
        predictions.append(model.predict_one(x))
        monitored |= {row} if model.rows_learned else set()
        arrivals.setdefault(row + delays[row], []).append(row)
        for i in arrivals.pop(row, []):
            event = None
            if y[i] is None or y[i] != y[i]:
                continue
            if i in monitored and learner.task == "classification":
                event = monitor.update(predictions[i] != y[i])
            elif i in monitored:
                errors.append(abs(predictions[i] - y[i]))
                if len(errors) > 200:
                    event = monitor.update(errors[-1] > sorted(errors[100:200])[80])
            if event and event.size >= 0:
                model, monitor = clone(learner), copy.deepcopy(detector)
                errors, monitored = [], set()
                resets.append(row)
            model.learn_one(X[i], y[i])
    return predictions, resets


@pytest.mark.parametrize("learner", [NaiveBayes(), RLS(forgetting=1)], ids=repr)
@pytest.mark.parametrize("detector", [ADWIN(), DDM(), PageHinkley(threshold=5)], ids=type)
@pytest.mark.parametrize("delay", [0, 1, 150, "per row"])
def test_stream_matches_naive_implementation_in_any_chunks(learner, detector, delay):
    X, y = generate_rows(learner.task)
    rng, y = np.random.default_rng(1), y.astype(object)
    y[rng.random(ROW_COUNT) < 0.1] = None
    is_per_row = delay == "per row"
    delays = rng.integers(0, 90, ROW_COUNT) if is_per_row else np.full(ROW_COUNT, delay)
    expected_predictions, expected_resets = run_naive_reset(learner, detector, X, y, delays)
    assert expected_resets
    for boundaries in ([], np.sort(rng.integers(0, ROW_COUNT, 40))):
        wrapper = sg.ResetOnDrift(learner, detector)
        stream, predictions = wrapper.stream(0 if is_per_row else delay), []
        for rows in np.split(np.arange(ROW_COUNT), boundaries):
            batch = stream.feed(X[rows], y[rows], delays=delays[rows] if is_per_row else None)
            predictions += batch.predictions.tolist()
        stream.finish()
        assert wrapper.resets == expected_resets
        assert predictions == pytest.approx(expected_predictions)
        assert wrapper.rows_learned == sum(label is not None for label in y)


@pytest.mark.parametrize("learner", [NaiveBayes(), RLS(), river.naive_bayes.GaussianNB()], ids=type)
def test_row_methods_equal_a_stream(learner):
    by_row, by_stream = sg.ResetOnDrift(learner), sg.ResetOnDrift(learner)
    X, y = generate_rows(by_row.task)
    predictions = []
    for x, target in zip(X, y.tolist(), strict=True):
        predictions.append(by_row.predict_one(x))
        by_row.learn_one(x, target)
    assert predictions == pytest.approx(sg.prequential(by_stream, X, y).predictions.tolist())
    assert by_row.resets == by_stream.resets
    assert len(by_row.resets) >= 2


def test_direction_both_matches_rivers_retraining_classifier():
    X, y = generate_rows("classification")
    model, detector = river.naive_bayes.GaussianNB(), river.drift.binary.DDM()
    wrapper = sg.ResetOnDrift(model, detector, direction="both")
    actual = sg.prequential(wrapper, X, y).predictions
    peer = river.drift.DriftRetrainingClassifier(model, detector, train_in_background=False)
    assert wrapper.resets
    assert np.mean(actual == sg.prequential(peer, X, y).predictions) > 0.99


@pytest.mark.parametrize("detector", [ADWIN(), river.drift.ADWIN()], ids=["ours", "river"])
def test_decreasing_error_resets_only_with_direction_both(detector):
    X, y = np.zeros((1500, 1)), ["a", "b"] * 250 + ["a"] * 1000
    for direction, expected_count in (("up", 0), ("both", 1)):
        wrapper = sg.ResetOnDrift(sg.learners.LastLabel(), detector, direction=direction)
        assert len(wrapper.partial_fit(X, y).resets) == expected_count


def test_rivers_fhddm_detects_an_increase_of_the_error():
    wrapper = sg.ResetOnDrift(sg.learners.Majority(), river.drift.binary.FHDDM())
    [row] = wrapper.partial_fit(np.zeros((1500, 1)), ["a"] * 1000 + ["b"] * 500).resets
    assert 1000 < row < 1100


@pytest.mark.parametrize("scale", [2.0**-30, 2.0**30])
def test_regression_resets_do_not_depend_on_the_unit_of_the_target(scale):
    X, y = generate_rows("regression")
    expected = sg.ResetOnDrift(RLS()).partial_fit(X, y).resets
    assert sg.ResetOnDrift(RLS()).partial_fit(X, y * scale).resets == expected
    assert [row // 100 for row in expected] == [8, 16]


def test_scikit_learn_classifier_receives_every_class_after_a_reset():
    X, y = generate_rows("classification")
    wrapper = sg.ResetOnDrift(SGDClassifier(random_state=0), river.drift.DummyDriftDetector(t_0=20))
    evaluation = sg.prequential(wrapper, X[:70], y[:70])
    assert len(wrapper.resets) == 3
    assert sorted(evaluation.classes) == ["a", "b", "c"]


@pytest.mark.parametrize("learner", [NaiveBayes(), RLS()], ids=repr)
@pytest.mark.parametrize("save_row", [0, 150, 1000])
def test_saved_wrapper_continues_identically(learner, save_row, tmp_path):
    X, y = generate_rows(learner.task)
    wrapper = sg.ResetOnDrift(learner).partial_fit(X[:save_row], y[:save_row])
    sg.save(wrapper, tmp_path / "model.sg")
    copies = [sg.load(tmp_path / "model.sg"), pickle.loads(pickle.dumps(wrapper))]
    expected = sg.prequential(wrapper, X[save_row:], y[save_row:]).predictions.tolist()
    for other in copies:
        assert sg.prequential(other, X[save_row:], y[save_row:]).predictions.tolist() == expected
        assert other.resets == wrapper.resets
    assert clone(wrapper).rows == 0


def test_compare_scores_the_wrapper_as_prequential_does():
    X, y = generate_rows("classification")
    learners = {"spec": "reset:learner=naive-bayes,detector=ddm", "plain": "naive-bayes"}
    learners["object"] = sg.ResetOnDrift(NaiveBayes(), DDM())
    scores = sg.compare(learners, {"d": (X, y)}, delay=40).scores["d"]
    expected = sg.prequential(sg.ResetOnDrift(NaiveBayes(), DDM()), X, y, 40).scores["accuracy"]
    assert scores["spec"] == scores["object"] == pytest.approx(expected)
    assert expected > scores["plain"] + 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detector": sg.drift.Monitor()}, "cannot reset a learner"),
        ({"detector": ADWIN}, "instance such as"),
        ({"direction": "down"}, "no direction"),
        ({"error_threshold": 1.0}, "only to regression"),
        ({"task": "regression"}, "is for classification"),
    ],
)
def test_invalid_parameters_are_rejected(options, message):
    with pytest.raises(sg.InputError, match=message):
        sg.ResetOnDrift(NaiveBayes(), **options)


def test_a_call_waits_for_the_update_on_another_thread():
    entered, released = threading.Event(), threading.Event()

    class BlockingLearner:
        def predict_one(self, x):
            return float(released.is_set())

        def learn_one(self, x, y):
            entered.set()
            released.wait(60)

        def __deepcopy__(self, memo):
            return self

    model = sg.ResetOnDrift(BlockingLearner(), task="regression")
    with ThreadPoolExecutor(2) as executor:
        update = executor.submit(model.learn_one, {"a": 1.0}, 1.0)
        assert entered.wait(60)
        is_unlocked = model._lock.acquire(blocking=False)
        prediction = executor.submit(model.predict_one, {"a": 1.0})
        released.set()
        update.result()
    assert not is_unlocked
    assert prediction.result() == 1
