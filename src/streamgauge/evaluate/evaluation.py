"""The result of a prequential evaluation."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import BoolArray, FloatArray
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.evaluate.accumulator import MetricOptions
from streamgauge.evaluate.export import PredictionWriter, open_csv
from streamgauge.evaluate.metric_curve import CurveRecorder, MetricCurve
from streamgauge.evaluate.scoring import Scorer, Summary

_DEFAULT_POINT_COUNT = 100


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The result of `prequential`. Scores are computed on first access.

    Attributes
    ----------
    forecasts
        The encoded targets, and the predicted values or class probabilities.
    seconds
        The wall-clock time spent predicting and learning.
    change_points
        The rows at which the concept changes.
    model_size
        The size of the trained model's pickle in bytes, or None if it cannot be pickled.
    """

    forecasts: PredictionBatch
    seconds: float
    change_points: tuple[int, ...]
    model_size: int | None
    _options: MetricOptions
    _weights: FloatArray | None
    _mask: BoolArray

    @cached_property
    def predictions(self) -> NDArray[Any]:
        """The prediction for each row, scored or not, made before its label was learned."""
        return self.forecasts.predictions

    @property
    def probabilities(self) -> FloatArray | None:
        """The class probabilities, of shape (n_rows, n_classes). None for regression."""
        return None if self.classes is None else self.forecasts.values

    @property
    def intervals(self) -> FloatArray | None:
        """The bounds of the prediction intervals, of shape (n_rows, 2), if the model has them."""
        return self.forecasts.intervals

    @property
    def classes(self) -> tuple[Hashable, ...] | None:
        """The class labels in order of first appearance. None for regression."""
        return self.forecasts.classes

    @property
    def positive_label(self) -> Hashable | None:
        """The class to which ``precision``, ``recall`` and ``f1`` refer, or None."""
        return self._scorer.positive_label

    @cached_property
    def is_scored(self) -> BoolArray:
        """Whether each row counts toward the scores."""
        is_scored = self._mask & ~np.isnan(self.forecasts.y_true)
        return is_scored if self._weights is None else is_scored & (self._weights > 0)

    @cached_property
    def summary(self) -> Summary:
        """The scores, row counts, divergence row, learning curve and recovery times."""
        return self._scorer.compute_summary()

    @cached_property
    def scores(self) -> dict[str, float]:
        """Every metric of the task, by name."""
        return self._scorer.compute_scores()

    @cached_property
    def _scorer(self) -> Scorer:
        scorer = Scorer(change_points=self.change_points, **vars(self._options))
        scorer.add(self.forecasts, self._weights, self._mask)
        return scorer

    @property
    def confusion_matrix(self) -> FloatArray | None:
        """The scored weight by true class (rows) and predicted class, in the order of `classes`."""
        return None if self.classes is None else np.array(self.summary.confusion)

    def compute_curve(
        self,
        *,
        window: int | None = None,
        fading_factor: float | None = None,
        step: int | None = None,
    ) -> MetricCurve:
        """Compute every metric along the stream. Without a window or factor it is cumulative.

        Parameters
        ----------
        window
            Each point covers the scored rows among this many latest rows.
        fading_factor
            A row's weight is multiplied by this factor, such as 0.999, for each later row.
        step
            The number of rows between points. The default is ``window``, or else a hundredth of
            the stream.

        Returns
        -------
        MetricCurve
            The ``rows`` and ``scores`` of the points, with a ``write_csv`` method.
        """
        if step is None and window is None:
            step = max(1, -(-len(self._mask) // _DEFAULT_POINT_COUNT))
        options = vars(self._options)
        recorder = CurveRecorder(window=window, fading_factor=fading_factor, step=step, **options)
        recorder.add(self.forecasts, self._weights, self._mask)
        return recorder.build_curve()

    def write_predictions(self, path: str | PathLike[str]) -> None:
        """Write each row's target, prediction, and probabilities or interval, as CSV.

        Parameters
        ----------
        path
            The file to create or replace.
        """
        with open_csv(path) as file:
            PredictionWriter(file, self.classes).write(self.forecasts, self.is_scored)

    def __repr__(self) -> str:
        summary = self.summary
        fields = [f"rows={summary.rows}"]
        fields += [f"{name}={score:.6g}" for name, score in summary.scores.items()]
        if summary.positive_label is not None:
            fields.append(f"positive_label={self.positive_label!r}")
        for name in ("unscored", "missing_cells", "missing_targets", "abstained"):
            if count := getattr(summary, name):
                fields.append(f"{name}={count}")
        if summary.diverged_at is not None:
            fields.append(f"diverged_at={summary.diverged_at}")
        return f"Evaluation({', '.join(fields)})"
