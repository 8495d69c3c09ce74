"""Delivery of the queued rows to the trainers of their concepts."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.pool.online.concepts import LAST_SEEN, REVISION_ROWS
from streamgauge.pool.online.kernels import LABELS_UNTIL_TRAINING, QUEUE_LENGTH
from streamgauge.pool.online.membership import add_member
from streamgauge.pool.online.row_buffer import CONCEPT
from streamgauge.pool.online.selection import IS_WARM
from streamgauge.pool.online.state import EngineState
from streamgauge.pool.online.training import WARM_UP_ROWS, Member, TrainingCallbacks
from streamgauge.tabular.table import Table


def train_members(engine: EngineState) -> None:
    """Pass each queued row whose concept is final to that concept's trainer."""
    queue, buffer, row_count = engine.queue, engine.buffer, engine.tracker.row_count
    length = queue.counters[QUEUE_LENGTH]
    rows, concepts = queue.rows[:length], queue.concepts[:length]
    revised = buffer.metadata[:, CONCEPT][rows & (len(buffer.X) - 1)]
    np.copyto(concepts, revised, where=rows >= row_count - len(buffer.X))
    is_final = rows < row_count - REVISION_ROWS
    errors = []
    for concept, trainer in list(engine.trainers.items()):
        if len(indices := (is_final & (concepts == concept)).nonzero()[0]):
            callbacks = TrainingCallbacks(
                is_classifier=engine.label_encoder is not None,
                predict=partial(_predict_member, engine),
                learn=partial(_update_member, engine),
                add_member=partial(add_member, engine, concept, trainer.active_member.concept),
            )
            try:
                X = queue.X.take(indices, axis=0)
                trainer.train_members(X, rows[indices], queue.y[indices], callbacks)
            except Exception as error:  # the queue must not deliver these rows again
                errors.append(error)
    remaining = (~is_final).nonzero()[0]
    for array in (queue.rows, queue.concepts, queue.X, queue.y):
        array[: len(remaining)] = array.take(remaining, axis=0)
    _update_candidates(engine)
    latest = max(engine.trainers, key=engine.tracker.state.concept_counters[LAST_SEEN].__getitem__)
    batch_size = min(engine.trainers[latest].batch_size, len(queue.y) - REVISION_ROWS)
    queue.counters[QUEUE_LENGTH] = len(remaining)
    queue.counters[LABELS_UNTIL_TRAINING] = batch_size
    if errors:
        raise errors[0]


def _update_candidates(engine: EngineState) -> None:
    """Let trained members serve, unless there is only one: it duplicates the generalist."""
    concept_slots = {}
    for concept, trainer in engine.trainers.items():
        max_rows_learned = max(member.rows_learned for member in trainer.members)
        engine.selection.visits[concept, IS_WARM] = max_rows_learned >= WARM_UP_ROWS
        concept_slots[trainer.active_member.concept] = concept
    for slot, member in engine.members.items():
        if member.rows_learned and len(engine.members) > 1:
            engine.selection.member_concepts[slot] = concept_slots[member.concept]


def _predict_member(
    engine: EngineState, member: Member, X: FloatArray, row_numbers: IntArray
) -> FloatArray:
    rows = engine.restore_member_rows(X, row_numbers)
    return engine.encode_predictions(member.learner.predict_batch(rows))


def _update_member(
    engine: EngineState, member: Member, X: FloatArray, row_numbers: IntArray, y: FloatArray
) -> None:
    if engine.label_encoder is not None:
        y = _create_label_array(engine.label_encoder.labels)[y.astype(np.intp)]
    rows, weights = (
        engine.restore_member_rows(X, row_numbers),
        engine.store.get_weights(row_numbers),
    )
    schema = getattr(member.learner, "schema_", None)
    if schema is not None and type(rows) is Table and rows.is_open and rows.names == schema.names:
        rows = replace(rows, is_open=False)  # the same columns, with less validation
    member.learner.partial_fit(rows, y, sample_weight=weights)
    if (schema := getattr(member.learner, "schema_", None)) is not None:
        schema.accepts_any_keys = True  # the generalist has validated every row
    member.rows_learned += len(y)
    member.last_trained_at = engine.tracker.row_count


def _create_label_array(labels: Sequence[Hashable]) -> NDArray[Any]:
    """Return a numeric array if possible, which members encode much faster than objects."""
    is_numeric = len({type(label) for label in labels}) == 1 and isinstance(labels[0], int | float)
    return np.array(labels) if is_numeric else np.fromiter(labels, dtype=object)
