"""The prequential pass of a compiled learner."""

from collections.abc import Hashable
from dataclasses import replace
from threading import RLock
from typing import Any, Protocol

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.estimators.schedule import LabelSchedule, convert_delays
from streamgauge.learners.preprocessing.encoding import EncodedRows, concatenate_rows, select_rows
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.targets import LabelEncoder
from streamgauge.tabular.weights import convert_weights

type EncodedBatch = tuple[EncodedRows, FloatArray, FloatArray | None]
"""Rows, targets and optional weights."""


class _CompiledLearner(Protocol):
    _lock: RLock

    @property
    def task(self) -> str: ...

    @property
    def is_initialized(self) -> bool: ...

    def expect_delay(self, rows: int) -> None: ...

    def predict_batch(self, X: Any, y: Any = None) -> PredictionBatch: ...

    def _encode_training_batch(self, X: Any, y: Any, sample_weight: Any) -> EncodedBatch: ...

    def _encode_training_targets(self, y: Any, row_count: int) -> FloatArray: ...

    def _get_labels(self) -> tuple[Hashable, ...] | None: ...

    def _process_rows(
        self, batch: EncodedBatch, steps: IntArray | None = None, pending_count: int = 0
    ) -> PredictionBatch: ...


class CompiledStream:
    """A prequential pass, which buffers each row until its label is due.

    A classifier gives probability to every code below the greatest that it has learned. Under
    per-row delays, it therefore receives each class when its first label arrives, and the stream
    encodes the pending labels and the output in row order with its own encoder.
    """

    def __init__(self, model: _CompiledLearner, delay: int) -> None:
        self.model, self._schedule = model, LabelSchedule(delay)
        self._pending: tuple[EncodedRows, FloatArray, FloatArray] | None = None
        self._encoder: LabelEncoder | None = None

    def feed(
        self, X: Any, y: Any, sample_weight: Any = None, delays: Any = None
    ) -> PredictionBatch:
        """Predict each row of ``X``, and learn each label when it is due."""
        with self.model._lock:
            table, schedule = as_table(X), self._schedule
            delays = convert_delays(delays, len(table))
            weights = convert_weights(sample_weight, len(table))
            if not (self.model.is_initialized or weights is None or weights.any()):
                return self.model.predict_batch(table, np.full(len(table), np.nan))
            if self._encoder is None and (delays is None or self.model.task == "regression"):
                rows, targets, weights = self.model._encode_training_batch(table, y, weights)
            else:
                encoder = self._copy_encoder()
                targets, no_targets = encoder.encode(y, len(table)), np.full(len(table), np.nan)
                rows, _, weights = self.model._encode_training_batch(table, no_targets, weights)
                self._encoder = encoder
            pending_count = schedule.pending_count
            if self._pending is None:
                self.model.expect_delay(schedule.delay)
            if delays is None and self._encoder is None and not (schedule.delay or pending_count):
                return self.model._process_rows((rows, targets, weights))
            weights = np.ones(len(table)) if weights is None else weights
            steps, indices = schedule.add_rows(~np.isnan(targets) & (weights > 0), delays)
            if self._pending is not None:
                rows = concatenate_rows(self._pending[0], rows)
                targets = np.concatenate([self._pending[1], targets])
                weights = np.concatenate([self._pending[2], weights])
            self._pending = select_rows(rows, indices), targets[indices], weights[indices]
            return self._run_steps((rows, targets, weights), steps, pending_count)

    def finish(self) -> None:
        """Learn the rows whose labels are still pending."""
        with self.model._lock:
            if self._pending is not None:
                pending_count = self._schedule.pending_count
                self._run_steps(self._pending, self._schedule.finish(), pending_count)
                self._pending = None

    def _copy_encoder(self) -> LabelEncoder:
        """Return a copy of the stream's encoder, extended with the model's classes."""
        encoder = LabelEncoder() if self._encoder is None else self._encoder.copy()
        if self.model.is_initialized:
            for label in self.model._get_labels() or ():
                encoder.encode_one(label)
        return encoder

    def _run_steps(
        self, batch: EncodedBatch, steps: IntArray, pending_count: int
    ) -> PredictionBatch:
        """Run a `LabelSchedule`'s steps, translating between the two encoders if there are two."""
        if self._encoder is None:
            return self.model._process_rows(batch, steps, pending_count)
        rows, targets, weights = batch
        arrivals, codes = steps[steps % 2 == 1] // 2, np.full(len(targets), np.nan)
        labels = np.fromiter(self._encoder.labels, dtype=object)[targets[arrivals].astype(np.intp)]
        codes[arrivals] = self.model._encode_training_targets(labels, len(labels))
        result = self.model._process_rows((rows, codes, weights), steps, pending_count)
        columns = [int(self._encoder.encode_one(label)) for label in result.classes or ()]
        values = np.zeros((len(result.values), len(self._encoder)))
        values[:, columns] = result.values
        classes = self._encoder.labels
        return replace(result, y_true=targets[pending_count:], values=values, classes=classes)
