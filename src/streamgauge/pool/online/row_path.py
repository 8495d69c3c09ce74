"""The general path of a pool's row methods, for any row and any learner."""

import math
from typing import Any

import numpy as np

from streamgauge.estimators.recording import predict_unrecorded
from streamgauge.pool.online.concept_profiles import BLOCK_SIZE
from streamgauge.pool.online.concepts import NO_EVENT
from streamgauge.pool.online.engine import PoolEngine
from streamgauge.pool.online.row_buffer import BEST_PREDICTION, FLAGS, GENERALIST, get_buffer_index
from streamgauge.pool.online.selection import MEMBER_SERVED
from streamgauge.tabular.targets import convert_target

_NO_ROWS = np.empty(0, np.int64)
_MISSING_LABEL = np.full(1, np.nan)


def records_outputs(learner: Any) -> bool:
    """Return whether ``learner`` may have to record a row's outputs to learn its late label."""
    rule = getattr(learner, "rule", None)
    return hasattr(learner, "serve_batch") and (rule is None or rule.remember is not None)


def serve_row(engine: PoolEngine, generalist: Any, x: Any, is_delayed: bool) -> Any:
    """Route and predict the next row, for which the buffer must have room."""
    codec, row, columns = engine.codec, engine.tracker.row_count, engine.increasing_columns
    vector, record = codec.split_row(x, False)
    generalist_row = x
    if (columns or row == BLOCK_SIZE) and (
        columns := engine.find_increasing_columns(vector[np.newaxis])
    ):
        generalist_row = engine.create_generalist_row(vector, record, row, columns)
    predictions = {GENERALIST: _predict_row(generalist, generalist_row, is_delayed)}
    engine.increasing_columns = columns
    vector, record = codec.split_row(x, True)  # the row is valid, so add its categories and keys
    if record is not None:
        engine.store.records[row] = record
    concepts, event = engine.route_rows(vector[np.newaxis])
    slots = [slot for slot, concept in engine.get_candidates() if concept == concepts.item()]
    try:
        member_row = engine.create_member_row(vector, record) if slots else None
        for slot in slots:
            predictions[slot] = _predict_row(engine.members[slot].learner, member_row, True)
    finally:  # a routed row must be assigned, even if a member has raised an exception
        encoded = np.full((1, engine.buffer.predictions.shape[1]), np.nan)
        encoder = engine.label_encoder
        for slot in (GENERALIST, *slots):
            prediction = predictions.get(slot, predictions[GENERALIST])
            encoded[0, slot] = prediction if encoder is None else encoder.encode_one(prediction)
        models, _ = engine.assign_rows(concepts, encoded, _MISSING_LABEL, _NO_ROWS, _NO_ROWS)
        if event != NO_EVENT:
            engine.handle_event(event)
    return predictions[models.item()]


def get_served_prediction(engine: PoolEngine, row: int) -> Any:
    """Return the prediction that was served for a buffered row."""
    index, encoder = get_buffer_index(engine.buffer, row), engine.label_encoder
    is_member = engine.buffer.metadata.item(index, FLAGS) >> MEMBER_SERVED & 1
    value = engine.buffer.predictions.item(index, BEST_PREDICTION if is_member else GENERALIST)
    if encoder is None:
        return value
    return None if math.isnan(value) else encoder.labels[int(value)]


def select_learner(engine: PoolEngine, generalist: Any, x: Any) -> tuple[Any, Any]:
    """Return the model that would serve ``x``, and the row to pass to it."""
    vector, record = engine.codec.split_row(x, False)
    X = vector[np.newaxis]
    slot = engine.predict_assignments(X).item()
    if slot == GENERALIST:
        if columns := engine.find_increasing_columns(X):
            x = engine.create_generalist_row(vector, record, engine.tracker.row_count, columns)
        return generalist, x
    if record is not None and not engine.codec.keeps_originals:
        predict_unrecorded(generalist.predict_one, x)  # rejects a row of another table
    return engine.members[slot].learner, engine.create_member_row(vector, record)


def train_generalist(engine: PoolEngine, generalist: Any, row: int, y: Any, weight: float) -> None:
    """Train ``generalist`` on a buffered row, which also validates ``y`` and ``weight``."""
    if engine.codec.sparse_width:
        generalist.partial_fit(engine.restore_rows(row), [y], sample_weight=[weight])
        return
    vector, record = engine.get_buffered_row(row)
    x = engine.create_generalist_row(vector, record, row, engine.increasing_columns)
    generalist.learn_one(x, y, weight)


def process_label(engine: PoolEngine, generalist: Any, row: int, y: Any, weight: float) -> None:
    """Score and queue a label on which ``generalist`` has been trained."""
    engine.propagate_classes(generalist)
    if weight != 1:
        engine.store.weights[row] = weight
    encoder = engine.label_encoder
    engine.process_label(row, convert_target(y) if encoder is None else encoder.encode_one(y))


def _predict_row(learner: Any, x: Any, is_delayed: bool) -> Any:
    return learner.predict_one(x) if is_delayed else predict_unrecorded(learner.predict_one, x)
