"""The kernel's reading of dict rows, through the learners' row methods."""

import json
import pickle
import sys
from collections import OrderedDict, defaultdict
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pytest

import streamgauge as sg


@pytest.fixture(params=["RLS", "Softmax"])
def model(request):
    """A learner whose row methods have taken the fast path."""
    learner = getattr(sg.learners, request.param)()
    for a, b in np.random.default_rng(0).normal(size=(50, 2)).tolist():
        learner.learn_one({"size": a, "load": b}, int(a > 2 * b))
        learner.predict_one({"size": a, "load": b})
    return learner


@pytest.mark.parametrize(
    "row",
    [
        {"size": -1.0, "load": 0.5},
        {"load": 0.5, "size": -1},
        json.loads('{"size": true, "load": 2}'),
        {"size": np.float32(0.5), "load": np.int64(-1)},
        {"size": 1.0, "load": None},
        {"size": 1.0, "load": Decimal("0.5")},
        {"size": 1.0},
        {"size": 1.0, "other": 2.0},
        {"size": 1.0, "load": 0.5, "other": 2.0},
    ],
    ids=str,
)
def test_row_equals_a_batch_of_one(model, row):
    batch_model = pickle.loads(pickle.dumps(model))
    assert model.predict_one(row) == batch_model.predict_batch([row]).predictions[0]
    model.learn_one(row, 1)
    batch_model.partial_fit([row], [1])
    np.testing.assert_array_equal(
        *(m.predict_batch(np.eye(2)).values for m in (model, batch_model))
    )


@pytest.mark.parametrize("value", ["text", [1.0]], ids=str)
def test_invalid_value_is_rejected_and_changes_nothing(model, value):
    with pytest.raises(sg.InputError, match="load"):
        model.learn_one({"size": 1.0, "load": value}, 1)
    assert model.rows_learned == 50


def test_int_beyond_the_float_range_has_the_result_of_the_general_path(model):
    def get_outcome(learner):
        try:
            return learner.predict_one({"size": 1.0, "load": 10**400})
        except sg.InputError as error:
            return str(error)

    assert get_outcome(model) == get_outcome(pickle.loads(pickle.dumps(model)))


class Float(float):
    pass


@pytest.mark.parametrize(
    "row",
    [
        {"size": Float(2), "load": np.float16(0.5)},
        {"size": 2**70, "load": np.uint64(2**63)},
        {"size": np.True_, "load": float("inf")},
        {np.str_("size"): 1.0, np.str_("load"): 0.5},
        OrderedDict(load=0.5, size=1.0),
        defaultdict(float, size=1.0),
    ],
    ids=str,
)
def test_unusual_types_have_the_result_of_the_general_path(model, row):
    assert model.predict_one(row) == pickle.loads(pickle.dumps(model)).predict_one(row)


@pytest.mark.parametrize("value", [np.float32(0.5), 2**70, 10**400], ids=["numpy", "int", "huge"])
def test_reference_counts_do_not_change(model, value):
    key = json.loads('"load"')  # equal to the column's key, but another object
    row = {"size": 1.0, key: value}
    objects = row, key, value, type(value), dict

    def call_row_methods():
        with suppress(sg.InputError):
            model.predict_one(row)
            model.learn_one(row, 1)

    call_row_methods()
    expected = list(map(sys.getrefcount, objects))
    for _ in range(20):
        call_row_methods()
    assert list(map(sys.getrefcount, objects)) == expected


@pytest.mark.parametrize(
    "change_model",
    [
        lambda model: model.set_params(**{model.adjustable_parameters[0]: 0.5}),
        lambda model: model.fit([{"load": 1.0, "size": 2.0}, {"load": 3.0, "size": 1.0}], [1, 0]),
        lambda model: model.partial_fit(np.eye(2), [2, 3]),
        lambda model: model.partial_fit([{"size": 1.0, "load": 2.0, "color": "red"}], [1]),
    ],
    ids=["set_params", "fit", "new classes", "new key"],
)
def test_row_methods_follow_a_change_of_the_state(model, change_model):
    unbound_model, row = pickle.loads(pickle.dumps(model)), {"size": 1.0, "load": 0.5}
    results = []
    for each in (model, unbound_model):
        change_model(each)
        for label in (0, 1, 0):
            each.learn_one(row, label)
        results.append(getattr(each, "predict_proba_one", each.predict_one)(row))
    assert results[0] == results[1]
