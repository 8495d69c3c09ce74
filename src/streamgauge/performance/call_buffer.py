"""Single rows and labels that wait to be processed as one batch, for speed.

A flush adds the rows and then the labels. It happens before that order could differ in effect from
the order of the calls, and in any call that could raise an event, so no result depends on it.
"""

import math
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.performance.encoding import MAX_TARGET, RowEncoder, convert_key
from streamgauge.performance.results import DegradationEvent
from streamgauge.performance.tracker import Tracker

_NUMBER_TYPES = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})
_CLASS_TYPES = _NUMBER_TYPES | {str, bool, np.str_, np.bool_}
_ROW_TYPES = frozenset({np.ndarray, dict, list, tuple})


class CallBuffer:
    """The fast path of `PerformanceEstimator.update` and `PerformanceEstimator.label`.

    `add_row` and `add_label` accept only plainly valid values. For any other they return None and
    add nothing, and the caller takes the batch path, which converts or rejects it.
    """

    def __init__(self, encoder: RowEncoder, tracker: Tracker) -> None:
        self._encoder, self._tracker = encoder, tracker
        self._rows: list[tuple[str, FloatArray, float, list[float]]] = []
        self._labels: dict[str, float] = {}

    @property
    def row_count(self) -> int:
        """The number of feed rows, including those that wait."""
        return self._tracker.log.row_count + len(self._rows)

    def add_row(
        self, x: Any, prediction: Any, probabilities: Any, key: Any, y: Any
    ) -> list[DegradationEvent] | None:
        """Add one row, with its label unless ``y`` is None."""
        tracker, index = self._tracker, self.row_count
        key = str(index) if key is None else convert_key(key)
        code, scores = self._encode_target(prediction), self._list_probabilities(probabilities)
        label = math.nan if y is None else self._encode_target(y)
        if (
            code is None
            or scores is None
            or label is None
            or type(x) not in _ROW_TYPES
            or (index + 1) % tracker.window == 0
            or key in self._labels
            or key in tracker.log.early_labels
        ):
            return None
        features = self._encoder.schema.encode_row(x)
        self._rows.append((key, features.copy() if features is x else features, code, scores))
        return [] if y is None else self._append_label(key, label)

    def add_label(self, key: Any, y: Any) -> list[DegradationEvent] | None:
        """Add one label."""
        key, label = convert_key(key), self._encode_target(y)
        return None if label is None or key in self._labels else self._append_label(key, label)

    def flush(self) -> list[DegradationEvent]:
        """Pass the rows and labels to the tracker."""
        tracker, rows, labels = self._tracker, self._rows, self._labels
        self._rows, self._labels = [], {}
        if rows:
            keys, *columns = zip(*rows, strict=True)
            features, codes, matrix = (np.array(column, np.float64) for column in columns)
            start, no_labels = tracker.log.row_count, np.full(len(rows), np.nan)
            encoded = self._encoder.create_rows(start, features, codes, no_labels, matrix)
            tracker.add_rows(encoded, list(keys))
        if not labels:
            return []
        return tracker.add_labels(list(labels), np.array([*labels.values()]), is_simultaneous=False)

    def _append_label(self, key: str, label: float) -> list[DegradationEvent]:
        tracker, test = self._tracker, self._tracker.test
        self._labels[key] = label
        completes_batch = len(test.remainder) + len(self._labels) >= test.batch_size
        return self.flush() if completes_batch or tracker.is_expiring(key) else []

    def _encode_target(self, value: Any) -> float | None:
        if (classes := self._encoder.classes) is not None:
            code = classes.codes.get(value) if type(value) in _CLASS_TYPES else None
            return None if code is None else float(code)
        if type(value) not in _NUMBER_TYPES or (type(value) is int and abs(value) > MAX_TARGET):
            return None
        return number if abs(number := float(value)) <= MAX_TARGET else None

    def _list_probabilities(self, values: Any) -> list[float] | None:
        count, names = self._encoder.probability_count, self._encoder.probability_names
        if values is None:
            return None if count else []
        if type(values) is np.ndarray:
            values = values.tolist()
        if type(values) is dict and names is not None and values.keys() <= set(names):
            values = [values.get(name, 0.0) for name in names]
        values = list(values) if type(values) in (list, tuple) else [values]
        is_valid = all(type(value) in _NUMBER_TYPES and 0 <= value <= 1 for value in values)
        return values if is_valid and len(values) == count else None
