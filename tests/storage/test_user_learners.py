import json
from collections import Counter, deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.core.jit import inlined
from streamgauge.core.loops import Rule
from streamgauge.learners.regressor import Regressor
from streamgauge.storage import registry
from tests.learners.datasets import generate_mixed_frame
from tests.storage.mutation import read_archive, write_archive


class SmootherState(NamedTuple):
    level: np.ndarray
    rate: float


@inlined
def predict_level(state, x):
    return state.level[0]


@inlined
def learn_level(state, x, y):
    prediction = predict_level(state, x)
    state.level[0] += state.rate * (y - prediction)
    return prediction


class Smoother(Regressor):
    """The example in docs/architecture.md."""

    rule = Rule(predict_level, learn_level)
    scale = False

    def __init__(self, rate=0.5):
        self.rate = rate

    def new_state(self, shape):
        return SmootherState(np.zeros(1), float(self.rate))


class RingBuffer(NamedTuple):
    values: np.ndarray
    index: np.ndarray


class SeasonalState(NamedTuple):
    buffer: RingBuffer
    extremes: tuple[np.ndarray, np.ndarray]


@inlined
def predict_seasonal(state, x):
    return state.buffer.values[state.buffer.index[0]]


@inlined
def learn_seasonal(state, x, y):
    prediction, (values, index) = predict_seasonal(state, x), state.buffer
    values[index[0]], index[0] = y, (index[0] + 1) % len(values)
    minimum, maximum = state.extremes
    minimum[0], maximum[0] = min(minimum[0], y), max(maximum[0], y)
    return prediction


class SeasonalNaive(Regressor):
    """A regressor with a nested state, whose shape depends on a parameter."""

    rule = Rule(predict_seasonal, learn_seasonal)

    def __init__(self, period=7):
        self.period = period

    def new_state(self, shape):
        buffer = RingBuffer(np.zeros(self.period), np.zeros(1, np.int64))
        return SeasonalState(buffer, (np.zeros(1), np.zeros(1)))


class SoftmaxSubclass(sg.learners.Softmax):
    pass


class WindowMean:
    def __init__(self):
        self.targets, self.key_counts = deque(maxlen=5), Counter()

    def learn_one(self, x, y):
        self.targets.append(y)
        self.key_counts.update(x.keys())

    def predict_one(self, x):
        return float(np.mean(self.targets)) if self.targets else 0.0


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_registered_types", {})
    for cls in (Smoother, SeasonalNaive, SoftmaxSubclass, WindowMean):
        sg.register_learner(cls, f"test.{cls.__name__.lower()}")
    return tmp_path / "model.sg"


def save_and_load(model, path):
    sg.save(model, path)
    return sg.load(path)


def replace_in_document(path, old, new):
    document, arrays = read_archive(path)
    text = json.dumps(document)
    assert old in text
    write_archive(path, json.loads(text.replace(old, new)), arrays)


@pytest.mark.parametrize("in_pool", [False, True])
@pytest.mark.parametrize("cls", [Smoother, SeasonalNaive, SoftmaxSubclass, WindowMean])
def test_registered_learner_resumes_without_pickle(cls, in_pool, path):
    frame, y = generate_mixed_frame(getattr(cls, "task", "regression"), 800)
    model = save_and_load(sg.Pool(cls()) if in_pool else cls(), path)
    sg.prequential(model, frame[:450], y[:450])
    loaded = save_and_load(model, path)
    assert type(loaded) is type(model)
    if in_pool:
        assert loaded.members[0].rows_learned > 0
    expected = sg.prequential(model, frame[450:], y[450:]).predictions
    actual = sg.prequential(loaded, frame[450:], y[450:]).predictions
    np.testing.assert_array_equal(actual, expected)


def test_file_names_no_user_class(path):
    sg.save(SeasonalNaive().fit([[0]], [1]), path)
    document = json.dumps(read_archive(path)[0])
    assert not any(name in document for name in ("Seasonal", "RingBuffer", __name__))


def test_unregistered_class_and_identifier_raise_clear_errors(path):
    sg.save(Smoother(), path)
    registry._registered_types.clear()
    with pytest.raises(sg.InputError, match=r"'test\.smoother' is not registered\. Import"):
        sg.load(path)
    with pytest.raises(sg.InputError, match=r"Smoother is not a registered.*register_learner"):
        sg.save(Smoother(), path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"period", 7', '"period", 8', r"buffer\.values must have .* shape \(8,\)"),
        ('"index"', '"position"', "RingBuffer has the fields 'values', 'index'"),
        ('"state_"', '"other"', "must be of type SeasonalState, not NoneType"),
        ('"extremes", ["tuple"', '"extremes", ["list"', "extremes must be of type tuple"),
        ('"extremes", ["tuple"', '"extremes", ["tuple", 1', "extremes must have 2 items"),
        ('"period", 7', '"period", 7, "task", "classification"', "reserved attribute names"),
    ],
)
def test_state_that_differs_from_new_state_is_rejected(old, new, message, path):
    sg.save(SeasonalNaive().fit([[0]], [1]), path)
    replace_in_document(path, old, new)
    with pytest.raises(sg.InputError, match=message):
        sg.load(path)


def test_wrong_dtype_is_rejected(path):
    sg.save(SeasonalNaive().fit([[0]], [1]), path)
    document, arrays = read_archive(path)
    arrays = [array.astype(np.float32) if array.shape == (7,) else array for array in arrays]
    write_archive(path, document, arrays)
    with pytest.raises(sg.InputError, match="must have dtype float64"):
        sg.load(path)


def test_built_in_state_of_a_subclass_is_validated(path):
    model = SoftmaxSubclass().fit([[0], [1]], ["a", "b"])
    model.state_.rule.class_count[0] = 3
    with pytest.raises(sg.InputError, match="class_count"):
        save_and_load(model, path)


def test_validate_can_reject_an_index(path):
    def validate_index(model):
        if model.is_initialized and not 0 <= model.state_.rule.buffer.index[0] < model.period:
            raise ValueError("index is out of range")

    sg.register_learner(SeasonalNaive, "test.seasonalnaive", validate=validate_index)
    model = save_and_load(SeasonalNaive().fit([[0]], [1]), path)
    model.state_.rule.buffer.index[0] = 7
    with pytest.raises(sg.InputError, match="index is out of range"):
        save_and_load(model, path)


def test_set_params_is_saved_unless_it_changes_the_state_shape(path):
    loaded = save_and_load(Smoother().fit([[0]], [8]).set_params(rate=1), path)
    assert (loaded.rate, loaded.state_.rule.rate) == (1, 0.5)
    with pytest.raises(sg.InputError, match="Restore the parameters"):
        sg.save(SeasonalNaive().fit([[0]], [1]).set_params(period=3), path)


def test_upgrades_convert_an_earlier_version(path):
    class RenamedSmoother(Smoother):
        def __init__(self, alpha=0.5):
            self.alpha = alpha

        def new_state(self, shape):
            return SmootherState(np.zeros(1), self.alpha)

    def upgrade_attributes(attributes):
        attributes["alpha"] = attributes.pop("rate")
        attributes["state_"]["level"] *= 100  # a change of units
        return attributes

    sg.save(Smoother(0.25).fit([[0]], [8]), path)
    sg.register_learner(
        RenamedSmoother, "test.smoother", version=2, upgrades={1: upgrade_attributes}
    )
    loaded = sg.load(path)
    assert (loaded.alpha, loaded.predict_one([0])) == (0.25, 200)
    sg.save(loaded, path)
    sg.register_learner(Smoother, "test.smoother")
    with pytest.raises(sg.InputError, match="schema version 2"):
        sg.load(path)


def test_slots_frozen_dataclasses_and_custom_state(path):
    class Slotted:
        __slots__ = ("total",)

    @dataclass(frozen=True)
    class Frozen:
        total: Slotted

    class Custom:
        def __getstate__(self):
            return {"stored": self.frozen}

        def __setstate__(self, state):
            self.frozen = state["stored"]

    for cls in (Slotted, Frozen, Custom):
        sg.register_learner(cls, f"test.{cls.__name__}")
    model = Custom()
    model.frozen, model.unsaved = Frozen(Slotted()), lambda: None
    model.frozen.total.total = 3
    assert save_and_load(model, path).frozen.total.total == 3


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize(
    ("cls", "identifier", "options", "message"),
    [
        (Smoother, "smoother", {}, "prefix"),
        (Smoother, None, {}, "identifier must be a string"),
        (Smoother(), "test.a", {}, "cls must be a class"),
        (sg.learners.RLS, "test.a", {}, "built-in"),
        (Counter, "test.a", {}, "cannot be restored"),
        (Smoother, "test.a", {"version": 0}, "version must be"),
        (Smoother, "test.a", {"version": 3, "upgrades": {1: dict}}, r"keys \[1, 2\], not \[1\]"),
    ],
)
def test_invalid_registration_is_rejected(cls, identifier, options, message):
    with pytest.raises(sg.InputError, match=message):
        sg.register_learner(cls, identifier, **options)
