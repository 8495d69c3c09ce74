import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamgauge as sg
from streamgauge.estimators.schedule import LabelSchedule, convert_delays


def list_naive_steps(is_labeled, delays):
    steps = []
    for now in range(len(delays) + max(delays)):
        steps += [("predict", now)] * (now < len(delays))
        steps += [("learn", i) for i, d in enumerate(delays) if is_labeled[i] and i + d == now]
    return steps


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), min_size=1), st.integers(1, 7))
def test_steps_match_the_oracle_for_any_chunk_size(rows, chunk_size):
    is_labeled, delays = map(np.array, zip(*rows, strict=True))
    schedule, pending, steps = LabelSchedule(0), [], []
    for start in range(0, len(rows), chunk_size):
        chunk = slice(start, start + chunk_size)
        indices = [*pending, *range(len(rows))[chunk]]
        chunk_steps, remaining = schedule.add_rows(is_labeled[chunk], delays[chunk])
        steps += [("learn" if step % 2 else "predict", indices[step // 2]) for step in chunk_steps]
        pending = [indices[index] for index in remaining]
    steps += [("learn", pending[step // 2]) for step in schedule.finish()]
    assert steps == list_naive_steps(is_labeled, delays)


def test_stream_with_a_delay_per_row_equals_single_row_calls():
    rng = np.random.default_rng(0)
    X, y, delays = rng.normal(size=(200, 2)), rng.normal(size=200), rng.integers(0, 30, 200)
    row_model, stream, expected = sg.learners.RLS(), sg.learners.RLS().stream(), []
    for action, i in list_naive_steps([True] * 200, delays):
        if action == "learn":
            row_model.learn_one(X[i], y[i])
        else:
            expected.append(row_model.predict_one(X[i]))
    chunks = np.array_split(np.arange(200), 7)
    actual = [stream.feed(X[rows], y[rows], delays=delays[rows]).values for rows in chunks]
    stream.finish()
    assert np.concatenate(actual).tolist() == expected
    assert stream.model.predict_one(X[0]) == row_model.predict_one(X[0])


@pytest.mark.parametrize("delays", [[-1, 0], [0.5, 0], [np.nan, 0], [1], ["soon", 0]])
def test_invalid_delays_are_rejected(delays):
    with pytest.raises(sg.InputError, match="delay"):
        convert_delays(delays, 2)
