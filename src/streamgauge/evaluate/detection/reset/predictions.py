"""The errors of a model's predictions, and merging the predictions of successive models."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.tabular.table import Table


def compute_errors(batch: PredictionBatch) -> FloatArray:
    """Return each row's 0-1 loss or absolute error. A NaN prediction has an infinite error."""
    if batch.classes is not None:
        return np.asarray(batch.predicted_indices != batch.y_true, dtype=np.float64)
    errors = np.abs(batch.values - batch.y_true)
    return np.where(np.isnan(errors), np.inf, errors)


def merge_batches(
    batches: Sequence[tuple[PredictionBatch, int]],
    y_true: FloatArray,
    classes: tuple[Hashable, ...] | None,
    table: Table,
) -> PredictionBatch:
    """Concatenate the first rows of each ``(batch, row_count)``, with the columns of ``classes``.

    Each model numbers the classes in the order in which it has seen them.
    """
    merged = PredictionBatch(
        y_true,
        np.empty(0),
        missing_cells=int(np.isnan(table.values).sum()),
        abstained=sum(min(batch.abstained, count) for batch, count in batches),
    )
    if classes is None:
        values = np.concatenate([np.empty(0), *(batch.values[:count] for batch, count in batches)])
        intervals = [b.intervals[:count] for b, count in batches if b.intervals is not None]
        return replace(
            merged, values=values, intervals=np.concatenate(intervals) if intervals else None
        )
    labels = (label for batch, _ in batches for label in batch.classes or ())
    codes = {label: code for code, label in enumerate(dict.fromkeys([*classes, *labels]))}
    values, indices = np.zeros((len(y_true), len(codes))), np.empty(len(y_true), np.int64)
    start = 0
    for batch, count in batches:
        columns = np.array([*(codes[label] for label in batch.classes or ()), -1])
        values[start : start + count, columns[:-1]] = batch.values[:count]
        indices[start : start + count] = columns[batch.predicted_indices[:count]]
        start += count
    return replace(merged, values=values, classes=tuple(codes), class_indices=indices)
