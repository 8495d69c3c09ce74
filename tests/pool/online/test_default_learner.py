import numpy as np
import pytest
from sklearn.base import clone

import streamgauge as sg
from streamgauge.learners import Blend, BlendClassifier

DEFAULTS = {"regression": Blend, "classification": BlendClassifier}


def generate_regimes(task):
    X, y = sg.data.recurring_regimes(task, order="ABAB", rows_each=400).load()
    return list(X.records()), y.tolist()


@pytest.mark.parametrize("task", DEFAULTS)
def test_late_labels_give_the_predictions_of_the_stream(task, tmp_path):
    rows, y = generate_regimes(task)
    expected = sg.prequential(sg.Pool(DEFAULTS[task]()), rows, y, delay=200).predictions.tolist()
    assert sg.prequential(sg.Pool(), rows, y, delay=200).predictions.tolist() == expected
    pool, actual = sg.Pool(), []
    for key, x in enumerate(rows):
        if key in (0, 100, 900):
            sg.save(pool, tmp_path / "pool.sg")
            pool = sg.load(tmp_path / "pool.sg")
        actual.append(pool.serve(key, x))
        pool.label(key - 200, y[key - 200])
    assert actual[:201] == [None] * 201
    assert actual[201:] == expected[201:]
    assert {type(member.learner) for member in pool.members} == {DEFAULTS[task]}
    assert (pool.task, clone(pool).task) == (task, None)


@pytest.mark.parametrize(
    ("label", "task"), [("up", "classification"), (1, "classification"), (2.5, "regression")]
)
def test_task_is_inferred_from_the_first_label(label, task):
    pool = sg.Pool()
    pool.learn_one({"a": 1.0}, None)
    assert pool.task is None
    pool.learn_one({"a": 1.0}, label)
    assert (pool.task, pool.predict_one({"a": 1.0})) == (task, pytest.approx(label))


def test_ambiguous_label_requires_the_task():
    pool = sg.Pool()
    pool.serve("key", {"a": 1.0})
    for call in (lambda: pool.label("key", 40), lambda: pool.label_many(["key"], [40])):
        with pytest.raises(sg.InputError, match="class or a quantity"):
            call()
    pool.set_task("regression")
    assert pool.label("key", 40)
    with pytest.raises(sg.InputError, match="The pool is for regression"):
        pool.set_task("classification")


LABEL_METHODS = {
    "label": lambda pool, x, y: pool.label("key", y),
    "label_many": lambda pool, x, y: pool.label_many(["key"], [y]),
    "learn_one": lambda pool, x, y: pool.learn_one(x, y),
    "partial_fit": lambda pool, x, y: pool.partial_fit([x], [y]),
}


@pytest.mark.parametrize("method", LABEL_METHODS)
@pytest.mark.parametrize("quantity", [2, 0.5])
def test_quantity_that_starts_with_binary_labels_requires_the_task(method, quantity, tmp_path):
    pool, x = sg.Pool(), {"a": 1.0}
    for label in (0, 1, 0):
        pool.learn_one(x, label)
    pool.serve("key", x)
    sg.save(pool, tmp_path / "pool.sg")
    for each in (pool, sg.load(tmp_path / "pool.sg")):
        with pytest.raises(sg.InputError, match=r"Pool\(task='regression'\)"):
            LABEL_METHODS[method](each, x, quantity)
        assert (each.rows, each.pending, each.classes_.tolist()) == (4, 1, [0, 1])
    pool.set_task("classification")
    LABEL_METHODS[method](pool, x, 2)
    assert pool.classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize("first_labels", [[], [0, 1]])
def test_batch_of_class_codes_decides_the_task(first_labels):
    pool, x, keys = sg.Pool(), {"a": 1.0}, range(120)
    for label in first_labels:
        pool.learn_one(x, label)
    pool.serve_many(keys, [x] * 120)
    assert all(pool.label_many(keys, [key % 3 for key in keys]))
    pool.learn_one(x, 3)
    assert pool.classes_.tolist() == [0, 1, 2, 3]


def test_evaluation_infers_the_task_from_the_whole_target():
    counts = np.r_[np.zeros(200), np.random.default_rng(0).poisson(4, 200)]
    assert "mse" in sg.prequential(sg.Pool(), np.zeros((400, 1)), counts).scores


def test_given_task_selects_the_default():
    assert isinstance(sg.Pool(task="regression").generalist, Blend)
    assert isinstance(sg.Pool(classes=["up", "down"]).generalist, BlendClassifier)
    X, y = np.zeros((200, 1)), np.arange(200) % 2
    assert "mse" in sg.prequential(sg.Pool(), X, y, task="regression").scores
    with pytest.raises(sg.InputError, match="task"):
        sg.Pool(task="ranking")


def test_stacker_measures_the_delay_through_the_general_path():
    rows, y = generate_regimes("regression")
    rows = [row | {"color": ("red", "blue")[index % 2]} for index, row in enumerate(rows[:700])]
    pool = sg.Pool(task="regression")
    for key, x in enumerate(rows):
        pool.serve(key, x)
        pool.label(key - 200, y[key - 200])
    assert pool.generalist.state_.rule.pending.delay[0] == pytest.approx(200, abs=2)
