"""Curves of every metric: over a sliding window, with a fading factor, or cumulative."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray
from streamgauge.errors import InputError, check_count, check_number
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.evaluate.accumulator import MetricAccumulator, MetricOptions
from streamgauge.evaluate.custom import resolve_metrics
from streamgauge.evaluate.export import open_csv, write_columns
from streamgauge.evaluate.rows import RowEncoder, ScoredRows, concatenate_rows
from streamgauge.tabular.targets import Task

DEFAULT_STEP = 1000
_MAX_RECENT_PARTS = 16


@dataclass(frozen=True)
class MetricCurve:
    """Every metric at regular points of a stream.

    Attributes
    ----------
    rows
        The number of rows of the stream that precede each point.
    scores
        For each metric, its value at each point. NaN where it is undefined.
    """

    rows: list[int]
    scores: dict[str, list[float]]

    def write_csv(self, path: str | PathLike[str]) -> None:
        """Write one line for each point. An undefined value is an empty cell.

        Parameters
        ----------
        path
            The file to create or replace.
        """
        columns = [np.array(values) for values in (self.rows, *self.scores.values())]
        with open_csv(path) as file:
            write_columns(file, columns, ["rows", *self.scores])


class CurveRecorder:
    """Records a `MetricCurve` from consecutive batches. By default it is cumulative.

    Parameters
    ----------
    task
        Regression or classification.
    window
        Each point covers the scored rows among this many latest rows, which are stored.
    fading_factor
        A row's weight is multiplied by this factor for each later row (Gama et al., 2013).
    step
        The number of rows between points. The default is ``window``, or else 1,000. The end of
        the stream is also a point. There is no point until a row has been scored.
    positive_label, coverage, metrics
        As in `Scorer`.
    """

    def __init__(
        self,
        task: Task,
        *,
        window: int | None = None,
        fading_factor: float | None = None,
        step: int | None = None,
        positive_label: Hashable | None = None,
        coverage: float | None = None,
        metrics: Any = (),
    ) -> None:
        if window is not None and fading_factor is not None:
            raise InputError("Pass either window or fading_factor, not both.")
        self._window = None if window is None else check_count("window", window)
        self._fading_factor = 1.0
        if fading_factor is not None:
            self._fading_factor = check_number("fading_factor", fading_factor, above=0, maximum=1)
        self._step = (self._window or DEFAULT_STEP) if step is None else check_count("step", step)
        self._options = MetricOptions(task, positive_label, coverage, resolve_metrics(metrics))
        self._encoder, self._accumulator = RowEncoder(), MetricAccumulator(self._options)
        self._recent_parts: list[ScoredRows] = []  # they cover at least the window
        self._row_count, self._has_scored_rows = 0, False
        self._points: dict[int, dict[str, float]] = {}

    def add(
        self,
        batch: PredictionBatch,
        weights: FloatArray | None = None,
        is_scored: BoolArray | None = None,
    ) -> None:
        """Add the next rows.

        Parameters
        ----------
        batch, weights, is_scored
            As in `Scorer.add`.
        """
        rows, start = self._encoder.encode(batch, weights, is_scored), 0
        while start < len(rows):
            stop = start + self._step - self._row_count % self._step
            self._add_segment(rows[start:stop])
            if self._has_scored_rows and not self._row_count % self._step:
                self._points[self._row_count] = self._compute_scores()
            start = stop

    def build_curve(self) -> MetricCurve:
        """Return the curve of the rows so far."""
        scores = self._compute_scores()
        points = self._points | ({self._row_count: scores} if self._has_scored_rows else {})
        return MetricCurve(
            list(points),
            {name: [p.get(name, np.nan) for p in points.values()] for name in scores},
        )

    def _add_segment(self, rows: ScoredRows) -> None:
        self._has_scored_rows |= bool(rows.weights.any())
        self._row_count += len(rows)
        if self._window is not None:
            self._recent_parts.append(rows)
            if len(self._recent_parts) > _MAX_RECENT_PARTS:
                self._merge_window(self._window)
            return
        if self._fading_factor < 1:
            self._accumulator.scale_weights(self._fading_factor ** len(rows))
            ages = np.arange(len(rows) - 1, -1, -1)
            rows = replace(rows, weights=rows.weights * self._fading_factor**ages)
        self._accumulator.add(rows)

    def _compute_scores(self) -> dict[str, float]:
        if self._window is None or not self._recent_parts:
            return self._accumulator.compute_scores()
        accumulator = MetricAccumulator(self._options)
        accumulator.add(self._merge_window(self._window))
        return accumulator.compute_scores()

    def _merge_window(self, window: int) -> ScoredRows:
        """Replace the stored parts with one part of the latest ``window`` rows, and return it."""
        self._recent_parts = [concatenate_rows(self._recent_parts)[-window:]]
        return self._recent_parts[0]
