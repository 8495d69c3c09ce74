"""The prequential pass of a pool, in which the members predict and learn in batches."""

from dataclasses import replace
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.estimators.row_source import count_missing
from streamgauge.estimators.schedule import convert_delays
from streamgauge.pool.online.base import PoolBase
from streamgauge.pool.online.concepts import NO_EVENT
from streamgauge.pool.online.engine import PoolEngine
from streamgauge.pool.online.hidden_columns import mask_increasing_columns
from streamgauge.pool.online.row_buffer import GENERALIST, get_buffer_index
from streamgauge.pool.online.row_path import records_outputs
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import convert_targets
from streamgauge.tabular.weights import convert_weights

_NEVER = 2**62
_MAX_UNLABELED_ROWS = 1024  # in one chunk, which bounds the size of the buffer


class PoolStream:
    """The `StreamPass` of a pool.

    A label that is delayed by ``max_pending`` rows or more trains only the generalist, unless the
    stream ends sooner.
    """

    def __init__(self, pool: PoolBase, delay: int) -> None:
        self.pool, self.delay = pool, delay
        self._generalist = pool.generalist
        self._generalist_stream = pool.generalist.stream(delay)
        # The rows with pending labels, in order of arrival, and the row after which each is due.
        self._label_rows = self._due_rows = np.empty(0, np.int64)

    def feed(
        self, X: Any, y: Any, sample_weight: Any = None, delays: Any = None
    ) -> PredictionBatch:
        """Predict each row of ``X``, and learn each label when it is due."""
        with self.pool._lock:
            self.pool._step.suspend()
            return self._feed_rows(X, y, sample_weight, delays)

    def finish(self) -> None:
        """Learn from the pending labels."""
        with self.pool._lock:
            self.pool._step.suspend()
            self._generalist_stream.finish()
            if engine := self.pool._engine:
                self._process_labels(engine, _NEVER)

    def _feed_rows(self, X: Any, y: Any, sample_weight: Any, delays: Any) -> PredictionBatch:
        pool, table = self.pool, self.pool._read_rows(X)
        row_count = len(table)
        weights, delays = (
            convert_weights(sample_weight, row_count),
            convert_delays(delays, row_count),
        )
        pool._select_default_learner(pool._infer_task(y, row_count))
        if pool.generalist is not self._generalist:  # the task has been inferred
            self._generalist = pool.generalist
            self._generalist_stream = pool.generalist.stream(self.delay)
        engine = pool._prepare_engine(table)
        rows, encoder = engine.codec.encode_rows(table, grow=True), engine.label_encoder
        y_true = convert_targets(y, row_count) if encoder is None else encoder.encode(y, row_count)
        columns = engine.find_increasing_columns(rows)
        masked_table = mask_increasing_columns(table, columns, engine.schema.columns, pool.rows)
        batch: PredictionBatch = self._generalist_stream.feed(masked_table, y, weights, delays)
        if masked_table is not table:
            batch = replace(batch, missing_cells=count_missing(table))
        engine.increasing_columns = columns
        engine.propagate_classes(pool.generalist)
        pool._engine = engine
        is_labeled = ~np.isnan(y_true) if weights is None else ~np.isnan(y_true) & (weights > 0)
        self._schedule_labels(np.flatnonzero(is_labeled), delays)
        try:
            self._serve_rows(engine, table, rows, y_true, weights, batch)
        finally:  # a member may have raised an exception
            self._expire_labels()
            pool._expire_labels(pool.rows)
        return batch

    def _schedule_labels(self, indices: IntArray, delays: IntArray | None) -> None:
        new_rows = self.pool.rows + indices
        if delays is None:
            new_due_rows = new_rows + self.delay
        else:
            delays = delays[indices]
            new_due_rows = np.where(delays < self.pool.max_pending, new_rows + delays, _NEVER)
        rows = np.concatenate([self._label_rows, new_rows])
        due_rows = np.concatenate([self._due_rows, new_due_rows])
        if (due_rows[1:] < due_rows[:-1]).any():
            order = np.argsort(due_rows, kind="stable")
            rows, due_rows = rows[order], due_rows[order]
        self._label_rows, self._due_rows = rows, due_rows

    def _serve_rows(
        self,
        engine: PoolEngine,
        table: Table,
        X: FloatArray,
        y_true: FloatArray,
        weights: FloatArray | None,
        out: PredictionBatch,
    ) -> None:
        """Serve chunks that end at an event, or at the label that triggers training."""
        generalist_predictions, start = engine.encode_predictions(out), 0
        # Indexed by the number of labels that remain, minus 1.
        oldest_rows = np.minimum.accumulate(self._label_rows[::-1])
        while start < len(X):
            first_row, label_count = engine.tracker.row_count, engine.labels_until_training
            length = label_count + _MAX_UNLABELED_ROWS
            if label_count <= len(self._due_rows):
                length = max(1, min(length, self._due_rows.item(label_count - 1) + 1 - first_row))
            span = self.pool._get_pending_span(first_row)
            if remaining_count := len(self._label_rows):
                age = first_row - oldest_rows.item(remaining_count - 1)
                span = max(span, min(age, self.pool.max_pending))
            engine.reserve_rows(span + min(length, len(X) - start))
            concepts, event = engine.route_rows(X[start : start + length])
            chunk = slice(start, start + len(concepts))
            if engine.codec.may_have_records(table):
                records = engine.codec.extract_records(table[chunk])
                engine.store.add_records(first_row, records)
            if weights is not None:
                engine.store.add_weights(first_row, weights[chunk])
            predictions = np.full((len(concepts), self.pool.max_members + 2), np.nan)
            predictions[:, GENERALIST] = generalist_predictions[chunk]
            self._assign_rows(engine, concepts, X[chunk], y_true[chunk], predictions, out, start)
            if event != NO_EVENT:
                engine.handle_event(event)
            self._process_labels(engine, engine.tracker.row_count - 1)
            start = chunk.stop

    def _assign_rows(
        self,
        engine: PoolEngine,
        concepts: IntArray,
        X: FloatArray,
        y_true: FloatArray,
        predictions: FloatArray,
        out: PredictionBatch,
        offset: int,
    ) -> None:
        """Select the models of the rows just routed, and update ``out`` from ``offset``."""
        first_row, member_batches = engine.tracker.row_count - len(concepts), {}
        for slot, concept in engine.get_candidates():
            if len(indices := np.flatnonzero(concepts == concept)):
                rows = engine.restore_member_rows(X.take(indices, axis=0), first_row + indices)
                learner: Any = engine.members[slot].learner
                batch = (
                    learner.serve_batch if records_outputs(learner) else learner.predict_batch
                )(rows)
                member_batches[slot] = indices, batch
                predictions[indices, slot] = engine.encode_predictions(batch)
        models, label_count = engine.assign_rows(
            concepts, predictions, y_true, self._label_rows, self._due_rows
        )
        self._discard_labels(label_count)
        for slot, (indices, batch) in member_batches.items():
            served = np.flatnonzero(models[indices] == slot)
            replace_predictions(out, offset + indices[served], batch, served)

    def _process_labels(self, engine: PoolEngine, last_row: int) -> None:
        """Process the labels that are due after ``last_row`` or earlier."""
        while len(self._due_rows) and self._due_rows.item(0) <= last_row:
            row = self._label_rows.item(0)
            self._discard_labels(1)
            engine.process_label(row, engine.buffer.y_true[get_buffer_index(engine.buffer, row)])

    def _discard_labels(self, count: int) -> None:
        self._label_rows, self._due_rows = self._label_rows[count:], self._due_rows[count:]

    def _expire_labels(self) -> None:
        """Remove the labels of rows that are too old, or that were never served."""
        ages = self.pool.rows - self._label_rows
        is_expired = ages > self.pool.max_pending
        self.pool.expired += int(is_expired.sum())
        is_kept = (ages > 0) & ~is_expired
        self._label_rows, self._due_rows = self._label_rows[is_kept], self._due_rows[is_kept]


def replace_predictions(
    batch: PredictionBatch, indices: IntArray, member_batch: PredictionBatch, selected: IntArray
) -> None:
    """Overwrite rows of the generalist's ``batch`` with the ``selected`` rows of a member's.

    The generalist's classes include the member's.
    """
    classes, member_classes = batch.classes, member_batch.classes
    values = member_batch.values.take(selected, axis=0)
    if batch.intervals is not None and member_batch.intervals is not None:
        batch.intervals[indices] = member_batch.intervals[selected]
    if classes is None or member_classes is None:
        batch.values[indices] = values
        return
    codes = list(map(classes.index, member_classes))
    if classes != member_classes:
        member_values, values = values, np.zeros((len(indices), len(classes)))
        values[:, codes] = member_values
    batch.values[indices] = values
    if batch.class_indices is not None:
        batch.class_indices[indices] = np.array([*codes, -1])[
            member_batch.predicted_indices[selected]
        ]
