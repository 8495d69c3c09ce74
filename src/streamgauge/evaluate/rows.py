"""The conversion of prediction batches to the rows from which all metrics are accumulated."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray, IntArray
from streamgauge.core.jit import compiled
from streamgauge.estimators.protocol import PredictionBatch


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """Consecutive predictions with their weights. Class indices are stable across batches.

    Attributes
    ----------
    y_true, values, classes, intervals
        As in `PredictionBatch`.
    weights
        The weight of each row in the metrics. It is 0 for a row that is not scored.
    predicted
        For classification, each row's predicted class index, or -1.
    baseline_hits
        For classification, whether the no-change and the majority-class classifiers are correct,
        of shape (n_rows, 2).
    task_classes
        The classes that determine whether the task is binary. If there are over two ``classes``,
        it omits those that have occurred only in unscored rows.
    """

    y_true: FloatArray
    values: FloatArray
    weights: FloatArray
    classes: tuple[Hashable, ...] | None
    intervals: FloatArray | None
    predicted: IntArray
    baseline_hits: BoolArray
    task_classes: tuple[Hashable, ...]

    def __len__(self) -> int:
        return len(self.y_true)

    def __getitem__(self, rows: slice | BoolArray) -> Self:
        values: Any = (v[rows] if isinstance(v, np.ndarray) else v for v in vars(self).values())
        return type(self)(*values)

    def get_arrays(self) -> dict[str, Any]:
        """Return the attributes that have one element for each row, by name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}


class RowEncoder:
    """Converts the consecutive batches of one stream to `ScoredRows`."""

    def __init__(self) -> None:
        self._class_indices: dict[Hashable, int] = {}
        self._class_weights: FloatArray = np.zeros(0)
        self._labeled_classes: set[int] = set()
        self._scored_classes: set[int] = set()
        self._baseline_predictions = np.full(2, -1, np.int64)

    def encode(
        self, batch: PredictionBatch, weights: FloatArray | None, is_scored: BoolArray | None
    ) -> ScoredRows:
        """Encode a batch. A labeled row that is not scored still updates the baselines."""
        is_labeled = ~np.isnan(batch.y_true)
        weights = is_labeled.astype(np.float64) if weights is None else weights * is_labeled
        hits = np.zeros((len(weights), 0 if batch.classes is None else 2), np.bool_)
        if batch.classes is None:
            predicted = np.broadcast_to(np.int64(-1), len(weights))
        else:
            batch = self._align_classes(batch, batch.classes)
            predicted = batch.predicted_indices
            _run_baselines(
                batch.y_true, weights, self._class_weights, self._baseline_predictions, hits
            )
        if is_scored is not None:
            weights *= is_scored
        task_classes = self._select_task_classes(batch, is_labeled, weights)
        arrays = batch.y_true, batch.values, weights
        return ScoredRows(*arrays, batch.classes, batch.intervals, predicted, hits, task_classes)

    def _select_task_classes(
        self, batch: PredictionBatch, is_labeled: BoolArray, weights: FloatArray
    ) -> tuple[Hashable, ...]:
        if not (classes := batch.classes):
            return ()
        if len(self._scored_classes) < len(classes):
            for seen, mask in (
                (self._labeled_classes, is_labeled),
                (self._scored_classes, weights > 0),
            ):
                seen.update(np.bincount(batch.y_true[mask].astype(np.intp)).nonzero()[0].tolist())
        omitted = self._labeled_classes - self._scored_classes if len(classes) > 2 else ()
        return tuple(label for k, label in enumerate(classes) if k not in omitted)

    def _align_classes(
        self, batch: PredictionBatch, classes: tuple[Hashable, ...]
    ) -> PredictionBatch:
        """Reindex the classes: a third-party model's order can differ between batches."""
        known = self._class_indices
        indices = [known.setdefault(label, len(known)) for label in classes]
        self._class_weights = pad_array(self._class_weights, len(known))
        if indices == list(range(len(known))):
            return batch
        values = np.zeros((len(batch.values), len(known)))
        values[:, indices] = batch.values
        codes = np.nan_to_num(batch.y_true, nan=-1).astype(np.intp)
        return replace(
            batch,
            y_true=np.array([*indices, np.nan])[codes],
            values=values,
            classes=tuple(known),
            class_indices=np.array([*indices, -1])[batch.predicted_indices],
        )


def concatenate_rows(parts: Sequence[ScoredRows]) -> ScoredRows:
    """Join parts of one stream. A class has probability 0 in the parts that precede it."""
    last = parts[-1]
    values = [pad_array(part.values, len(part), *last.values.shape[1:]) for part in parts]
    arrays: dict[str, Any] = {
        name: np.concatenate(values if name == "values" else [vars(part)[name] for part in parts])
        for name in last.get_arrays()
    }
    return replace(last, **arrays)


def pad_array(array: FloatArray, *shape: int) -> FloatArray:
    """Return ``array`` extended with zeros to ``shape``, or itself if it has that shape."""
    if array.shape == shape:
        return array
    padded = np.zeros(shape)
    padded[tuple(map(slice, array.shape))] = array
    return padded


@compiled
def _run_baselines(
    y_true: FloatArray,
    weights: FloatArray,
    class_weights: FloatArray,
    predictions: IntArray,
    hits: BoolArray,
) -> None:
    """Test, then train, the no-change and majority classifiers. A tie keeps the majority."""
    previous, majority = predictions[0], predictions[1]
    for i in range(len(y_true)):
        if weights[i] > 0:
            label = int(y_true[i])
            hits[i, 0], hits[i, 1] = label == previous, label == majority
            class_weights[label] += weights[i]
            if majority < 0 or class_weights[label] > class_weights[majority]:
                majority = label
            previous = label
    predictions[0], predictions[1] = previous, majority
