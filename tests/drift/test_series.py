import numpy as np
import pytest

import streamgauge as sg
from streamgauge.drift import ADWIN, DDM, PageHinkley


@pytest.mark.kernel
@pytest.mark.parametrize("cls", [ADWIN, PageHinkley, DDM])
def test_onset_and_size_of_a_noiseless_step(cls):
    [event] = cls().update_many([0] * 800 + [1] * 400)
    assert abs(event.onset - 800) <= 2
    assert event.size == pytest.approx(1, abs=0.05)


@pytest.mark.kernel
@pytest.mark.parametrize("value", [None, np.nan, np.inf])
def test_non_finite_values_only_advance_the_row_index(value):
    step = [0] * 100 + [1] * 100
    [expected] = PageHinkley(threshold=10).update_many(step)
    detector = PageHinkley(threshold=10)
    assert detector.update(value) is None
    [event] = detector.update_many([*step[:50], value, *step[50:]])
    assert (event.row, event.onset) == (expected.row + 2, expected.onset + 2)
    assert event.size == expected.size


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        ("update", "high", "single number, got 'high'"),
        ("update", 3.5, r"in \[0, 1\].*got 3.5"),
        ("update_many", [0, 1, 7], "got 7"),
        ("update_many", np.zeros((5, 2)), r"shape \(5, 2\). Use Monitor"),
    ],
)
def test_error_messages_name_the_invalid_value(method, argument, message):
    detector = DDM()
    with pytest.raises(sg.InputError, match=message):
        getattr(detector, method)(argument)
    assert detector.rows == 0
