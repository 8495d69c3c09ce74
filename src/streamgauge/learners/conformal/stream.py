"""A prequential pass that adds intervals to another learner's pass."""

from collections.abc import Sequence
from dataclasses import replace
from threading import RLock
from typing import Any, Protocol

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.estimators.schedule import LabelSchedule, convert_delays
from streamgauge.learners.conformal.calibration import (
    ISSUED_AT,
    LABEL_COUNT,
    LOWER,
    PREDICTION,
    RECORD_LENGTH,
    TARGET,
    Calibration,
    process_records,
)
from streamgauge.learners.conformal.issued import IssuedRecords
from streamgauge.tabular.weights import convert_weights

type Components = tuple[Any, Calibration]
"""A `Learner` and the calibration of its intervals."""


class _ConformalModel(Protocol):
    _lock: RLock
    _issued: IssuedRecords

    def _get_training_components(self) -> Components: ...

    def _set_components(self, components: Components) -> None: ...


class ConformalStream:
    """A pass that keeps each issued prediction and interval until its label arrives.

    Parameters
    ----------
    model
        The model to train. Its components are stored once a chunk has been accepted, so that
        invalid input leaves it unfitted.
    delay
        The number of rows between a prediction and the arrival of its label.
    row_keys
        For a pass of one chunk without delay: the hash of each row, to find its issued interval.
    """

    def __init__(self, model: _ConformalModel, delay: int, row_keys: Sequence[int] = ()) -> None:
        self.model, self._row_keys = model, row_keys
        self._schedule = LabelSchedule(delay)
        self._inner_stream: Any = None
        self._pending_records = np.empty((0, RECORD_LENGTH))

    def feed(
        self, X: Any, y: Any, sample_weight: Any = None, delays: Any = None
    ) -> PredictionBatch:
        """Predict each row of ``X`` with its interval, and learn each label when it is due."""
        with self.model._lock:
            learner, calibration = components = self.model._get_training_components()
            schedule = self._schedule
            stream = self._inner_stream or learner.stream(schedule.delay)
            options = {"sample_weight": sample_weight, "delays": delays}
            batch: PredictionBatch = stream.feed(
                X, y, **{name: value for name, value in options.items() if value is not None}
            )
            self._inner_stream = stream
            self.model._set_components(components)

            records, start = create_records(batch.values, batch.y_true), schedule.pending_count
            row_count = len(records)
            if (weights := convert_weights(sample_weight, row_count)) is not None:
                records[weights == 0, TARGET] = np.nan
            if delays is None and not (schedule.delay or start):
                process_records(calibration, records, self._recall_records(records, calibration))
            else:
                is_labeled = ~np.isnan(records[:, TARGET])
                steps, pending = schedule.add_rows(is_labeled, convert_delays(delays, row_count))
                records = np.concatenate([self._pending_records, records])
                process_records(calibration, records, steps)
                self._pending_records = records[pending]
            return replace(batch, intervals=records[start:, LOWER:ISSUED_AT].copy())

    def _recall_records(self, records: FloatArray, calibration: Calibration) -> IntArray:
        """Complete the labeled records that were issued earlier, and return the remaining steps."""
        is_due = np.ones(2 * len(records), bool)
        labeled = np.flatnonzero(~np.isnan(records[: len(self._row_keys), TARGET])).tolist()
        for label_count, i in enumerate(labeled, int(calibration.statistics[LABEL_COUNT])):
            if record := self.model._issued.pop_record(self._row_keys[i], label_count):
                records[i, :TARGET], is_due[2 * i] = record, False
        return np.flatnonzero(is_due)

    def finish(self) -> None:
        """Learn from the pending labels."""
        with self.model._lock:
            if self._inner_stream is not None:
                self._inner_stream.finish()
                _, calibration = self.model._get_training_components()
                process_records(calibration, self._pending_records, self._schedule.finish())
                self._pending_records = self._pending_records[:0]


def compute_records(batch: PredictionBatch, calibration: Calibration) -> FloatArray:
    """Return the records of ``batch`` with their intervals, without changing ``calibration``."""
    records = create_records(batch.values, batch.y_true)
    process_records(calibration, records, 2 * np.arange(len(records)))
    return records


def add_intervals(batch: PredictionBatch, calibration: Calibration) -> PredictionBatch:
    """Return ``batch`` with its intervals, without changing ``calibration``."""
    return replace(batch, intervals=compute_records(batch, calibration)[:, LOWER:ISSUED_AT].copy())


def create_records(predictions: FloatArray, targets: FloatArray) -> FloatArray:
    """Return one record per row, for `process_records` to complete."""
    records = np.empty((len(predictions), RECORD_LENGTH))
    records[:, PREDICTION], records[:, TARGET] = predictions, targets
    return records
