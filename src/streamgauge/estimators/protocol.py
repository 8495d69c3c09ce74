"""The interface that evaluators and pools require of a model."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled
from streamgauge.tabular.targets import Task


@dataclass(frozen=True, eq=False)
class PredictionBatch:
    """A model's predictions for a batch of rows, with their targets.

    Attributes
    ----------
    y_true
        Each row's target, or the index of its class in ``classes``. NaN if it is missing.
    values
        For regression, the predictions, of shape (n_rows,). For classification, the
        probabilities, of shape (n_rows, n_classes); all zero until the model has seen a class.
    classes
        The labels, in order of first appearance. None for regression.
    missing_cells
        The number of missing feature values.
    abstained
        The number of rows for which the model returned no prediction. The running mean or the
        class frequencies are used for these rows.
    class_indices
        Each row's predicted index into ``classes``, or -1 for none, from a model whose predicted
        label need not be its most probable one. Otherwise None.
    intervals
        The bounds of each row's prediction interval, of shape (n_rows, 2), or None.
    """

    y_true: FloatArray
    values: FloatArray
    classes: tuple[Hashable, ...] | None = None
    missing_cells: int = 0
    abstained: int = 0
    class_indices: IntArray | None = None
    intervals: FloatArray | None = None

    @property
    def predicted_indices(self) -> IntArray:
        """Each row's predicted index into ``classes``; -1 if no class has been seen."""
        return find_most_probable(self.values) if self.class_indices is None else self.class_indices

    @property
    def predictions(self) -> NDArray[Any]:
        """Each row's predicted value or label; None if no class has been seen."""
        if self.classes is None:
            return self.values
        return np.fromiter([*self.classes, None], dtype=object)[self.predicted_indices]


@compiled
def find_most_probable(probabilities: FloatArray) -> IntArray:
    """Return each row's most probable class index, or -1 if no probability is positive."""
    indices = np.empty(len(probabilities), np.int64)
    for i in range(len(indices)):  # np.argmax is slow along a short axis
        best_index, maximum = -1, 0.0
        for k in range(probabilities.shape[1]):
            is_greater = probabilities[i, k] > maximum
            best_index = k if is_greater else best_index
            maximum = probabilities[i, k] if is_greater else maximum
        indices[i] = best_index
    return indices


class StreamPass(Protocol):
    """One prequential pass of a model over a stream, in chunks of any size."""

    def feed(
        self, X: Any, y: Any, sample_weight: Any = None, delays: Any = None
    ) -> PredictionBatch:
        """Predict each row, and learn each label when it is due.

        A row with weight 0 is predicted but not learned. ``delays`` overrides the stream's delay
        for each row.
        """

    def finish(self) -> None:
        """Learn from the pending labels."""


@runtime_checkable
class Learner(Protocol):
    """A model with row, batch and stream methods. `as_learner` adapts any online model to it."""

    @property
    def task(self) -> Task:
        """``"regression"`` or ``"classification"``."""

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        """Learn from one row. A row with a missing target or with weight 0 is skipped."""

    def predict_one(self, x: Any) -> Any:
        """Predict one row without changing the model, which may be unfitted."""

    def partial_fit(self, X: Any, y: Any, *, sample_weight: Any = None) -> Self:
        """Learn from a batch of rows, in order."""

    def predict_batch(self, X: Any, y: Any = None) -> PredictionBatch:
        """Predict a batch and encode ``y``, without changing the model, which may be unfitted."""

    def stream(self, delay: int = 0) -> StreamPass:
        """Start a pass in which each label arrives ``delay`` rows after its row."""
