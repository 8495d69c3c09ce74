"""Kernels that serve, predict or learn numeric rows in a single call.

They contain no part of the method. They call the pool's loops and each learner's ``run`` loop by
address, so rows and streams run the same machine code, and one compilation serves every learner.
"""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple, cast

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray, IntArray
from streamgauge.core.dict_reader import DictReader, create_dict_reader, read_dict
from streamgauge.core.jit import compiled, inlined
from streamgauge.core.kernel_calls import call_kernel, create_callee_table
from streamgauge.core.state_binding import load_state
from streamgauge.pool.online.concept_profiles import BLOCK_SIZE
from streamgauge.pool.online.concepts import NO_EVENT, ROW_COUNT
from streamgauge.pool.online.hidden_columns import NEVER
from streamgauge.pool.online.row_buffer import GENERALIST
from streamgauge.pool.online.state import EngineState
from streamgauge.tabular.row_packer import NUMBER_TYPES

# Entries of `StepState.callees`, which follow those of the member slots and precede GENERALIST.
ROUTE, ASSIGN, LABEL, PREDICT, SERVE, LEARN = range(-7, GENERALIST)
# Elements of `StepState.status`: the first row that `serve_row` declines, and the slots of the
# latest row's concept and serving model.
ROW_LIMIT, CONCEPT, MODEL = range(3)
# Rows of `StepState.inputs`.
ROUTING_INPUT, GENERALIST_INPUT, MEMBER_INPUT = range(3)

DECLINED = -1
"""The result for a row that must take the general path. No state has changed."""

LEARNED, MUST_TRAIN = range(2)
"""The other results for a label. After `MUST_TRAIN`, the caller must train the members."""

SWITCHED = -1
"""The event for a row without another event, whose concept or serving model may have changed."""


class StepState(NamedTuple):
    """The engine's arrays that the kernels read, and the arguments of their calls."""

    is_classifier: bool
    callees: Any
    status: IntArray
    tracker_counters: IntArray
    member_concepts: IntArray
    buffered_rows: FloatArray
    end_rows: IntArray  # the values of `IncreasingColumns`, and 0 for any other column
    is_hidden: BoolArray  # from the members
    class_codes: FloatArray  # for each model, the pool's code of each of its classes
    reader: DictReader
    x: FloatArray  # the next row
    inputs: FloatArray
    target: FloatArray
    steps: IntArray  # [0, 1]: the steps of `Loops.run` that serve and learn one row
    values: FloatArray
    probabilities: FloatArray
    predictions: FloatArray


def create_step_state(
    engine: EngineState, keys: tuple[Hashable, ...], class_count: int
) -> StepState:
    """Return a state for ``engine`` whose callees and class codes are not set yet."""
    capacity, column_count = len(engine.selection.member_concepts), engine.schema.column_count
    return StepState(
        is_classifier=engine.label_encoder is not None,
        callees=create_callee_table(capacity - ROUTE),
        status=np.zeros(MODEL + 1, np.int64),
        tracker_counters=engine.tracker.state.counters,
        member_concepts=engine.selection.member_concepts,
        buffered_rows=engine.buffer.X,
        end_rows=np.zeros(column_count, np.int64),
        is_hidden=np.zeros(column_count, np.bool_),
        class_codes=np.full((capacity + 1, class_count), np.nan),
        reader=create_dict_reader(keys, NUMBER_TYPES),
        x=np.zeros(column_count),
        inputs=np.zeros((MEMBER_INPUT + 1, column_count)),
        target=np.zeros(1),
        steps=np.arange(2, dtype=np.int64),
        values=np.zeros(1),
        probabilities=np.zeros((1, class_count)),
        predictions=np.full((1, capacity + 2), np.nan),
    )


@inlined
def _load_inputs(state: StepState, x: FloatArray, row: int) -> None:
    for j in range(len(x)):
        state.inputs[ROUTING_INPUT, j] = x[j]
        is_masked = BLOCK_SIZE <= row < state.end_rows[j]
        state.inputs[GENERALIST_INPUT, j] = math.nan if is_masked else x[j]
        state.inputs[MEMBER_INPUT, j] = math.nan if state.is_hidden[j] else x[j]


@inlined
def _load_next_row(state: StepState, address: int) -> int:
    """Load the dict at ``address``, or ``state.x`` for 0. Return the row's number or `DECLINED`."""
    row, x = int(state.tracker_counters[ROW_COUNT]), state.x
    if not read_dict(state.reader, address, x):
        return DECLINED
    previous_index = (row - 1) & (len(state.buffered_rows) - 1)
    for j in range(len(x)):
        if state.end_rows[j] == NEVER and x[j] < state.buffered_rows[previous_index, j]:
            return DECLINED
    _load_inputs(state, x, row)
    return row if row < state.status[ROW_LIMIT] else DECLINED


@inlined
def _run_model(state: StepState, slot: int, steps: IntArray, output_count: int) -> int:
    """Call a model's `Loops.run`, and return the step at which it had no capacity, or -1."""
    index = GENERALIST_INPUT if slot == GENERALIST else MEMBER_INPUT
    X, y, no_weights = state.inputs[index : index + 1], state.target, state.target[:0]
    first_step = len(no_weights)
    example = first_step, first_step
    if state.is_classifier:
        arguments = X, y, no_weights, state.probabilities[:output_count], steps, first_step
        return call_kernel(state.callees, slot, example, arguments)[0]
    value_arguments = X, y, no_weights, state.values[:output_count], steps, first_step
    return call_kernel(state.callees, slot, example, value_arguments)[0]


@inlined
def _predict_model(state: StepState, slot: int, records_outputs: bool) -> float:
    """Return a model's value or class code, or NaN if it has learned no class."""
    state.target[0] = math.nan
    for k in range(state.probabilities.shape[1]):
        state.probabilities[0, k] = 0.0
    _run_model(state, slot, state.steps[: 1 if records_outputs else 0], 1)
    if not state.is_classifier:
        return float(state.values[0])
    code, maximum = math.nan, 0.0
    for k in range(state.probabilities.shape[1]):
        if state.probabilities[0, k] > maximum:
            code, maximum = state.class_codes[slot, k], state.probabilities[0, k]
    return code


def _serve_row(handle: Any, address: int, is_delayed: bool) -> tuple[int, float, int]:
    """Route and predict the next row. Return its number or `DECLINED`, its prediction and event."""
    state = load_state(handle)
    row, status, predictions = _load_next_row(state, address), state.status, state.predictions
    if row == DECLINED:
        return row, math.nan, NO_EVENT
    concept, model, X = status[CONCEPT], status[MODEL], state.inputs[:1]
    event = call_kernel(state.callees, ROUTE, (row, row), (X, X, status[CONCEPT:MODEL]))[1]
    for slot in range(GENERALIST, len(state.member_concepts)):
        is_member = slot != GENERALIST
        if is_member and state.member_concepts[slot] != status[CONCEPT]:
            predictions[0, slot] = math.nan
        else:
            predictions[0, slot] = _predict_model(state, slot, is_delayed or is_member)
    no_rows = state.steps[:0]
    arguments = predictions, state.target, no_rows, no_rows, status[MODEL:]
    call_kernel(state.callees, ASSIGN, row, arguments)
    if event == NO_EVENT and (concept != status[CONCEPT] or model != status[MODEL]):
        event = SWITCHED
    return row, predictions[0, status[MODEL]], event


def _predict_row(handle: Any, address: int) -> tuple[int, float]:
    """Return the next row's number or `DECLINED`, and the prediction that it would get."""
    state = load_state(handle)
    row, model = _load_next_row(state, address), state.status[MODEL]
    if row == DECLINED:
        return row, math.nan
    call_kernel(state.callees, PREDICT, row, (state.inputs[:1], state.status[MODEL:]))
    slot, state.status[MODEL] = state.status[MODEL], model
    return row, _predict_model(state, slot, False)


def _learn_label(handle: Any, row: int, target: float) -> int:
    """Learn a served row's value, or its class as the generalist encodes it.

    Return `DECLINED`, `LEARNED` or `MUST_TRAIN`.
    """
    state = load_state(handle)
    _load_inputs(state, state.buffered_rows[row & (len(state.buffered_rows) - 1)], row)
    state.target[0] = target
    if _run_model(state, GENERALIST, state.steps[1:], 0) >= 0:
        return DECLINED
    y_true = state.class_codes[GENERALIST, int(target)] if state.is_classifier else target
    return MUST_TRAIN if call_kernel(state.callees, LABEL, row > 0, (row, y_true)) else LEARNED


def _read_rows(handle: Any, addresses: IntArray, X: FloatArray) -> int:
    """Read dicts into ``X``, up to the first that is not plainly numeric. Return their count."""
    reader = load_state(handle).reader
    for i in range(len(X)):
        if not read_dict(reader, addresses[i], X[i]):
            return i
    return len(X)


def _serve_rows(handle: Any, X: FloatArray, predictions: FloatArray) -> tuple[int, int]:
    """Serve rows up to one that is declined or has an event. Return their count and the event."""
    state = load_state(handle)
    for i in range(len(X)):
        for j in range(len(state.x)):
            state.x[j] = X[i, j]
        row, prediction, event = call_kernel(state.callees, SERVE, (i, 0.0, i), (np.int64(0), True))
        if row == DECLINED:
            return i, NO_EVENT
        predictions[i] = prediction
        if event != NO_EVENT:
            return i + 1, event
    return len(X), NO_EVENT


def _learn_labels(handle: Any, rows: IntArray, targets: FloatArray) -> tuple[int, int]:
    """Learn labels until a result is not `LEARNED`. Return their count and the last result."""
    callees = load_state(handle).callees
    for i in range(len(rows)):
        result = call_kernel(callees, LEARN, i, (rows[i], targets[i]))
        if result != LEARNED:
            return i + (result != DECLINED), result
    return len(rows), LEARNED


# They hold the GIL, which `read_dict` requires.
serve_row, predict_row, learn_label, read_rows, serve_rows, learn_labels = (
    compiled(cast("Any", kernel), nogil=False, allocates=False)
    for kernel in (_serve_row, _predict_row, _learn_label, _read_rows, _serve_rows, _learn_labels)
)
