import numpy as np
import pytest

import streamgauge as sg
from streamgauge.learners.preprocessing.hash_table import PRIORITY
from streamgauge.learners.preprocessing.late_features import STREAK


@pytest.fixture
def model():
    rows = [{"a": 1.5}] + [{"a": 1.0, "late": float(i)} for i in range(20)]
    return sg.learners.SGD().fit(rows, np.arange(21.0))


def assert_rejected(model, path, message):
    sg.save(model, path)
    with pytest.raises(sg.InputError, match=message):
        sg.load(path)


@pytest.mark.parametrize(
    ("field", "index", "value", "message"),
    [
        ("counts", 1, 5, "late feature count"),
        ("late_features", (0, 0), 2, "late feature indices"),
        ("table", (0, 0), np.nan, "keys"),
        ("statistics", 0, 2, "shrinkage"),
    ],
)
def test_value_out_of_range_is_rejected(model, field, index, value, message, tmp_path):
    getattr(model.state_.hashed, field)[index] = value
    assert_rejected(model, tmp_path / "model.sg", message)


def test_key_of_an_unallocated_feature_is_rejected(model, tmp_path):
    table = model.state_.hashed.table
    table[np.isinf(table[:, PRIORITY]), STREAK] = ~1
    assert_rejected(model, tmp_path / "model.sg", "streaks")


def test_every_truncated_array_is_rejected(model, tmp_path):
    state = model.state_
    for name, array in state.hashed._asdict().items():
        for axis in range(np.ndim(array)):
            hashed = state.hashed._replace(**{name: np.delete(array, -1, axis)})
            model.state_ = state._replace(hashed=hashed)
            assert_rejected(model, tmp_path / "model.sg", "Cannot load")
