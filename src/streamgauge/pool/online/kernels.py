"""The online pool's compiled loops, which route and assign rows, and score and queue labels.

Rows, batches and streams share these loops. Each takes a `bind_state` handle of its arrays.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined
from streamgauge.core.state_binding import load_state
from streamgauge.drift.rank_scores import write_row_scores
from streamgauge.pool.online.concepts import (
    NO_EVENT,
    ROW_COUNT,
    has_novelty_warning,
    predict_concept,
    route_row,
)
from streamgauge.pool.online.row_buffer import CONCEPT, ROUTED_CONCEPT, RowBuffer, get_buffer_index
from streamgauge.pool.online.selection import ROW_COUNT as ASSIGNED_COUNT
from streamgauge.pool.online.selection import (
    SelectionState,
    assign_row,
    score_predictions,
    select_model,
)

# Elements of `TrainingQueue.counters`.
QUEUE_LENGTH, LABELS_UNTIL_TRAINING = range(2)


class TrainingQueue(NamedTuple):
    """Labeled rows on which no member has been trained yet."""

    counters: IntArray
    rows: IntArray
    concepts: IntArray
    X: FloatArray
    y: FloatArray


def create_training_queue(
    capacity: int, column_count: int, labels_until_training: int
) -> TrainingQueue:
    """Return an empty queue for ``capacity`` rows."""
    return TrainingQueue(
        counters=np.array([0, labels_until_training], dtype=np.int64),
        rows=np.zeros(capacity, dtype=np.int64),
        concepts=np.zeros(capacity, dtype=np.int64),
        X=np.zeros((capacity, column_count)),
        y=np.zeros(capacity),
    )


def _route_rows(
    handle: Any, X: FloatArray, features: FloatArray, concepts: IntArray
) -> tuple[int, int]:
    """Write each row's concept, up to the first event. Return the row count and the event."""
    tracker, table, buffer = load_state(handle)
    for i in range(len(X)):
        index = get_buffer_index(buffer, tracker.counters[ROW_COUNT])
        write_row_scores(table.knots, features[i], table.scores)
        event = route_row(tracker, buffer, X[i], table.scores)
        concepts[i] = buffer.metadata[index, ROUTED_CONCEPT]
        if event != NO_EVENT:
            return i + 1, event
    return len(X), NO_EVENT


@inlined
def _score_and_enqueue(
    selection: SelectionState, buffer: RowBuffer, queue: TrainingQueue, row: int, y_true: float
) -> None:
    if math.isnan(y_true):
        return
    score_predictions(selection, buffer, row, y_true)
    queue.counters[LABELS_UNTIL_TRAINING] -= 1
    index, length = get_buffer_index(buffer, row), queue.counters[QUEUE_LENGTH]
    if length < len(queue.y):  # training empties the queue in time, unless a file was altered
        queue.rows[length], queue.y[length] = row, y_true
        queue.concepts[length] = buffer.metadata[index, CONCEPT]
        for j in range(buffer.X.shape[1]):
            queue.X[length, j] = buffer.X[index, j]
        queue.counters[QUEUE_LENGTH] = length + 1


def _assign_rows(
    handle: Any,
    predictions: FloatArray,
    y_true: FloatArray,
    label_rows: IntArray,
    due_rows: IntArray,
    models: IntArray,
) -> int:
    """Write the serving model of each routed row to ``models``.

    Between two rows, process the labels of ``label_rows`` that are due according to the sorted
    ``due_rows``. Return their count.
    """
    selection, buffer, queue = load_state(handle)
    first_row, label_count = selection.counters[ASSIGNED_COUNT], 0
    for i in range(len(models)):
        while i > 0 and label_count < len(due_rows) and due_rows[label_count] < first_row + i:
            labeled_row = label_rows[label_count]
            label = buffer.y_true[get_buffer_index(buffer, labeled_row)]
            _score_and_enqueue(selection, buffer, queue, labeled_row, label)
            label_count += 1
        index = get_buffer_index(buffer, first_row + i)
        buffer.y_true[index] = y_true[i]
        for k in range(predictions.shape[1]):
            buffer.predictions[index, k] = predictions[i, k]
        models[i] = assign_row(selection, buffer)
    return label_count


def _process_label(handle: Any, row: int, y_true: float) -> bool:
    """Score and queue one label. Return whether the members must now be trained."""
    selection, buffer, queue = load_state(handle)
    _score_and_enqueue(selection, buffer, queue, row, y_true)
    return bool(queue.counters[LABELS_UNTIL_TRAINING] <= 0)


def _predict_assignments(handle: Any, features: FloatArray, models: IntArray) -> int:
    """Write the models that would serve the next rows if no label arrived. Return their count."""
    tracker, table, selection = load_state(handle)
    path_costs = tracker.path_costs
    for i in range(len(features)):
        write_row_scores(table.knots, features[i], table.scores)
        concept = predict_concept(tracker, table.scores, path_costs)
        path_costs = table.path_costs
        for c in range(len(path_costs)):
            path_costs[c] = tracker.scratch[c - len(path_costs)]
        models[i] = select_model(selection, concept, has_novelty_warning(tracker))[2]
    return len(features)


route_rows = compiled(_route_rows, allocates=False)
assign_rows = compiled(_assign_rows, allocates=False)
process_label = compiled(_process_label, nogil=False, allocates=False)
predict_assignments = compiled(_predict_assignments, nogil=False, allocates=False)
