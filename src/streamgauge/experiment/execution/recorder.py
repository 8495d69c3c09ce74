"""The scores, metric curve, per-row losses and predictions of a run."""

import io
from dataclasses import replace
from typing import Any

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.evaluate.export import PredictionWriter
from streamgauge.evaluate.metric_curve import CurveRecorder
from streamgauge.evaluate.metrics import Loss, compute_row_losses
from streamgauge.evaluate.protocol import PreparedChunk
from streamgauge.evaluate.scoring import Scorer
from streamgauge.experiment.cache.outcome import Outcome
from streamgauge.experiment.execution.trial_config import TrialConfig


class Recorder:
    """Receives every row's prediction. ``options`` are the metric options of `Scorer`."""

    def __init__(self, config: TrialConfig, options: dict[str, Any]) -> None:
        task = config.metric.task
        self._scorer = Scorer(task, config.change_points, **options)
        self._curve_recorder = None
        if config.curve_options is not None:
            self._curve_recorder = CurveRecorder(task, **config.curve_options, **options)
        self._loss = config.metric.loss if config.records_losses else None
        self._losses: list[FloatArray] = []
        self._csv_buffer = io.StringIO(newline="")
        self._writer = None
        if config.records_predictions:
            self._writer = PredictionWriter(self._csv_buffer, config.classes)

    def add(self, batch: PredictionBatch, rows: PreparedChunk) -> None:
        """Record the predictions for the next rows."""
        if not rows.is_scored.any():
            batch = replace(batch, abstained=0)
        self._scorer.add(batch, rows.weights, rows.is_scored)
        if self._curve_recorder is not None:
            self._curve_recorder.add(batch, rows.weights, rows.is_scored)
        if self._loss is not None:
            self._losses.append(compute_race_losses(batch, rows, self._loss)[get_scored_mask(rows)])
        if self._writer is not None:
            self._writer.write(batch, get_scored_mask(rows))

    def pop_outputs(self) -> tuple[FloatArray | None, str | None]:
        """Return the losses and the CSV lines since the last call, or None if not recorded."""
        losses = np.concatenate(self._losses) if self._losses else None
        text, self._losses = self._csv_buffer.getvalue(), []
        self._csv_buffer.seek(0)
        self._csv_buffer.truncate()
        return losses, text or None

    def build_outcome(self) -> Outcome:
        """Return an outcome with the summary and the metric curve."""
        if self._curve_recorder is None:
            return Outcome(self._scorer.compute_summary())
        curve = self._curve_recorder.build_curve()
        return Outcome(
            self._scorer.compute_summary(),
            metric_curve_rows=np.asarray(curve.rows).tolist(),
            metric_curves={name: np.asarray(v).tolist() for name, v in curve.scores.items()},
        )


def compute_race_losses(batch: PredictionBatch, rows: PreparedChunk, loss: Loss) -> FloatArray:
    """Return each row's loss times its weight, or NaN if it has no target."""
    losses = compute_row_losses(batch, loss)
    with np.errstate(over="ignore", invalid="ignore"):
        return losses if rows.weights is None else losses * rows.weights


def get_scored_mask(rows: PreparedChunk) -> BoolArray:
    """Return whether each row is scored, if it has a target."""
    return rows.is_scored if rows.weights is None else rows.is_scored & (rows.weights > 0)
