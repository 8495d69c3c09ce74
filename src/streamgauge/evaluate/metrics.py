"""The registry of metrics, and the per-row losses on which models can be raced."""

from typing import Literal, NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError, create_unknown_name_error, format_names
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.tabular.targets import Task

Loss = Literal[
    "squared error", "absolute error", "error rate", "log loss", "squared probability error"
]
Direction = Literal["lower", "higher"]

MIN_PROBABILITY = 1e-15
LOSSES: dict[Task, tuple[Loss, Loss]] = {
    "regression": ("absolute error", "squared error"),
    "classification": ("error rate", "log loss"),
}
"""The losses for which a `Summary` has learning curves."""


class Metric(NamedTuple):
    """A metric by which models can be ranked.

    Attributes
    ----------
    name
        The key in ``scores``.
    task
        Regression or classification.
    better
        Whether a lower or a higher score is better.
    loss
        The per-row loss whose mean orders any models exactly as the metric does on the same rows.
        None if there is no such loss, in which case models cannot be raced on the metric.
    """

    name: str
    task: Task
    better: Direction
    loss: Loss | None = None

    @property
    def curve_loss(self) -> Loss:
        """The loss whose learning curve accompanies the metric."""
        losses = LOSSES[self.task]
        return self.loss if self.loss is not None and self.loss in losses else losses[0]


METRICS = {
    metric.name: metric
    for metric in (
        Metric("mse", "regression", "lower", "squared error"),
        Metric("rmse", "regression", "lower", "squared error"),
        Metric("mae", "regression", "lower", "absolute error"),
        Metric("r2", "regression", "higher", "squared error"),
        Metric("interval_score", "regression", "lower"),
        Metric("accuracy", "classification", "higher", "error rate"),
        Metric("log_loss", "classification", "lower", "log loss"),
        # Cohen's chance agreement depends on the model's predictions, unlike the next baselines.
        Metric("kappa", "classification", "higher"),
        Metric("kappa_temporal", "classification", "higher", "error rate"),
        Metric("kappa_m", "classification", "higher", "error rate"),
        Metric("precision", "classification", "higher"),
        Metric("recall", "classification", "higher"),
        Metric("f1", "classification", "higher"),
        Metric("precision_macro", "classification", "higher"),
        Metric("recall_macro", "classification", "higher"),
        Metric("f1_macro", "classification", "higher"),
        Metric("balanced_accuracy", "classification", "higher"),
        Metric("g_mean", "classification", "higher"),
        Metric("roc_auc", "classification", "higher"),
        Metric("brier_score", "classification", "lower", "squared probability error"),
    )
}
UNRANKED_METRICS = ("coverage", "interval_width")
"""Reported, but without a better direction: each can be improved at the expense of the other."""


def get_metric(task: Task, name: str | None = None) -> Metric:
    """Return the metric of ``task`` called ``name``. The default is ``mse`` or ``accuracy``.

    >>> get_metric("regression", "R2").better
    'higher'
    """
    supported = [metric.name for metric in METRICS.values() if metric.task == task]
    key = supported[0] if name is None else _normalize_name(name)
    if key in UNRANKED_METRICS:
        raise InputError(
            f"Models cannot be ranked by {key!r} alone, because coverage and width trade off. "
            "Use 'interval_score', which combines them."
        )
    if key not in METRICS:
        raise create_unknown_name_error("metric", name, supported)
    if key not in supported:
        raise InputError(
            f"The metric {key!r} does not apply to {task}. Choose from {format_names(supported)}."
        )
    return METRICS[key]


def find_metric_task(name: str | None) -> Task | None:
    """Return the task of the built-in metric called ``name``, or None if there is none."""
    metric = METRICS.get(_normalize_name(name or ""))
    return None if metric is None else metric.task


def _normalize_name(name: str) -> str:
    return name.casefold().replace("-", "_")


def compute_row_losses(batch: PredictionBatch, loss: Loss) -> FloatArray:
    """Return the loss of each row: NaN for a missing target, infinity for a NaN prediction."""
    y_true, values = batch.y_true, batch.values
    with np.errstate(over="ignore", invalid="ignore"):
        if batch.classes is None:
            losses = np.abs(values - y_true) if loss == "absolute error" else (values - y_true) ** 2
        elif loss == "error rate":
            losses = (batch.predicted_indices != y_true).astype(np.float64)
        elif batch.classes:
            probabilities = values[np.arange(len(y_true)), np.nan_to_num(y_true).astype(np.intp)]
            if loss == "log loss":
                losses = -np.log(np.clip(probabilities, MIN_PROBABILITY, 1))
            else:
                losses = np.einsum("ij,ij->i", values, values) - 2 * probabilities + 1
        else:
            losses = y_true.copy()  # there are no classes yet, so every target is missing
    losses[np.isnan(losses)] = np.inf
    losses[np.isnan(y_true)] = np.nan
    return losses


def divide(numerator: float, denominator: float) -> float:
    """Return the quotient, or NaN if ``denominator`` is 0."""
    return float(numerator) / float(denominator) if denominator else np.nan
