"""Every reachable learner state loads, and no state that would make a kernel unsafe does."""

import copy
from operator import attrgetter

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.learners import OLRWA, RLS, SGD, Blend, LastLabel, MiniBatchGD, NaiveBayes, Softmax
from tests.learners.datasets import LEARNER_CLASSES, generate_mixed_frame

parametrize_learners = pytest.mark.parametrize(
    "learner_class", LEARNER_CLASSES, ids=attrgetter("__name__")
)


@pytest.fixture
def reload(tmp_path):
    def save_and_load(model):
        sg.save(model, tmp_path / "model.sg")
        return sg.load(tmp_path / "model.sg")

    return save_and_load


def fit_mixed_frame(model):
    return model.fit(*generate_mixed_frame(model.task, 80))


def iterate_truncated_states(state):
    """Yield copies of ``state`` in which one axis of one array is shorter by one."""
    for name, value in state._asdict().items():
        if isinstance(value, np.ndarray):
            variants = [np.delete(value, -1, axis) for axis in range(value.ndim) if value.size]
        else:
            variants = iterate_truncated_states(value) if isinstance(value, tuple) else []
        yield from (state._replace(**{name: variant}) for variant in variants)


@parametrize_learners
def test_reloading_during_a_stream_changes_no_prediction(learner_class, reload):
    frame, y = generate_mixed_frame(learner_class.task, 80)
    y[0] = None  # initialized, but with no row learned
    model, predictions = learner_class(), []
    for i, (x, target) in enumerate(zip(frame.to_dict("records"), y, strict=True)):
        if i in (0, 1, 2, 15, 33, 34, 51, 52, 62, 79):
            model = reload(model)
        predictions.append(model.predict_one(x))
        model.learn_one(x, target)
    assert predictions == sg.prequential(learner_class(), frame, y).predictions.tolist()


@pytest.mark.parametrize("model", [SGD(), NaiveBayes()], ids=repr)
def test_state_with_full_category_tables_loads(model, reload):
    codes = np.arange(3000) // 2
    X = {name: np.strings.add("c", codes.astype(str)) for name in "abcd"} | {
        "numeric": np.r_[np.nan, codes[1:]]
    }
    model.fit(X, codes % 5)
    np.testing.assert_array_equal(reload(model).predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        (OLRWA(), {"batch_size": 30}),
        (OLRWA(30), {"batch_size": None}),
        (MiniBatchGD(batch_size=np.int32(50)), {"batch_size": 2}),
        (RLS(intercept=1), {"scale": False, "penalty": "invalid"}),
        (Softmax(scale=False), {"scale": True, "drift": -1}),
        (Blend(delay=20), {"delay": 0}),
    ],
    ids=repr,
)
def test_model_loads_after_set_params(model, parameters, reload):
    frame, y = generate_mixed_frame(model.task, 80)
    loaded = reload(model.fit(frame, y).set_params(**parameters))
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.predict(frame), model.predict(frame))


@pytest.mark.filterwarnings("error")
def test_loading_repeats_no_warning(reload):
    with pytest.warns(UserWarning, match="batch_size"):
        model = fit_mixed_frame(OLRWA(3))
    assert reload(model).batch_size == 3


@parametrize_learners
def test_every_truncated_array_is_rejected(learner_class, reload):
    X, y = {"x": [1.0, 2.0, 3.0], "site": ["a", "b", "a"]}, [0, 1, 2]
    model = learner_class().fit(X, y)
    learner = getattr(model, "regressor_", model)  # ConformalRegressor wraps a learner
    for state in iterate_truncated_states(learner.state_):
        learner.state_ = state
        with pytest.raises(sg.InputError, match="Cannot load"):
            reload(model)


@pytest.mark.parametrize(
    ("model", "array_path", "index", "value", "message"),
    [
        (SGD(), "counts", 0, -1, "row count"),
        (SGD(), "counts", 1, 262, "feature count"),
        (SGD(), "category_tables", (0, 0), 261, "one-hot feature indices"),
        (SGD(), "category_tables", (1, 1024), 5, "column indices"),
        (SGD(), "category_tables", (0, 1024), 0, "categorical in the schema"),
        (OLRWA(30), "rule.counts", 0, 30, "buffered rows"),
        (Softmax(), "rule.class_count", 0, 5, "class_count"),
        (NaiveBayes(), "rule.counts", 0, 5, "class count"),
        (NaiveBayes(), "rule.counts", 1, -40, "row count"),
        (NaiveBayes(), "rule.first_block", (3, -1), np.nan, "labels in first_block"),
        (LastLabel(), "rule.counts", 0, 5, "class count"),
        (Blend(), "rule.counts", 0, -1, "row count"),
        (Blend(), "rule.trees.split_features", (0, 1), 999, "split_features"),
        (Blend(), "rule.pending.counts", 2, 2048, "indices"),
    ],
    ids=str,
)
def test_index_out_of_range_is_rejected(model, array_path, index, value, message, reload):
    attrgetter(array_path)(fit_mixed_frame(model).state_)[index] = value
    with pytest.raises(sg.InputError, match=message):
        reload(model)


def test_inconsistent_attributes_are_rejected(reload):
    model = Softmax().fit([[0], [1]], ["a", "b"])
    other = Softmax().fit(np.eye(3), ["a", "b", "c"])
    for name, value, message in [
        ("labels_", other.labels_, "must have dtype float64 and shape"),
        ("schema_", other.schema_, "the schema has 3 columns, but the state has 1"),
        ("state_", SGD().fit([[0]], [0]).state_, "must be of type SoftmaxState"),
    ]:
        invalid = copy.copy(model)
        setattr(invalid, name, value)
        with pytest.raises(sg.InputError, match=message):
            reload(invalid)
    del model.labels_
    with pytest.raises(sg.InputError, match="all or none"):
        reload(model)


def test_version_1_pickle_of_a_subclass_resumes():
    """The attributes are those of release 0.1.0, which stored the class capacity as ``room_``."""

    class Subclass(Softmax):
        pass

    original = Softmax().fit(np.eye(3), ["a", "b", "c"])
    fitted_names = ("schema_", "state_", "labels_", "declared_")
    attributes = copy.deepcopy({name: getattr(original, name) for name in fitted_names})
    model = Subclass.__new__(Subclass)  # as pickle does
    model.__setstate__(original.get_params() | attributes | {"room_": 4})
    for learner in (model, original):
        learner.partial_fit(np.eye(3), ["d", "e", "a"])
    assert model.predict_proba_one([1, 0, 0]) == original.predict_proba_one([1, 0, 0])
