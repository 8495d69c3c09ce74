"""The effect of each column's drift on the loss, measured on surrogate models.

A column is *restored* by mapping its recent values to the reference's values of the same rank,
which keeps its dependence on the other columns. Drift can do harm in two ways:

- The rows have moved to where the model is worse. A model of the loss given the features then
  predicts less for the restored rows.
- The logged values are corrupt, as after a change of unit. A surrogate of the deployed model then
  agrees better with the labels on the restored rows.
"""

from collections.abc import Callable, Collection, Hashable

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.performance.boosting import InputMatrix, fit_boosted_model
from streamgauge.performance.encoding import RowEncoder
from streamgauge.performance.metric import Metric
from streamgauge.performance.results import ColumnEffect
from streamgauge.performance.rows import Rows
from streamgauge.performance.tracker import Tracker

MAX_SURROGATE_CLASSES = 10
MIN_LABELS = 50

type LossFunction = Callable[[InputMatrix], FloatArray]


def compute_distances(tracker: Tracker, encoder: RowEncoder, recent: Rows) -> dict[Hashable, float]:
    """Return `ColumnEffect.distance` for each column that the experts use, in their order."""
    before, after, scaler = tracker.reference_sample.inputs, recent.inputs, encoder.scaler
    names = encoder.schema.columns
    return {
        names[index]: _compute_distance(before[:, j], after[:, j], scaler.is_categorical[j])
        for j, index in enumerate(scaler.columns.tolist())
    }


def estimate_effects(
    tracker: Tracker, encoder: RowEncoder, recent: Rows, columns: Collection[Hashable]
) -> list[ColumnEffect]:
    """Return the effect of each of ``columns`` that the experts use, with the largest first."""
    scaler, reference = encoder.scaler, tracker.reference_sample
    distances = compute_distances(tracker, encoder, recent)
    if distances.keys().isdisjoint(columns):
        return []
    feature_count = len(scaler.columns) + len(scaler.indicated)
    evidence = _select_labelled_period(tracker, recent)
    before, after, labelled = (
        rows.inputs[:, :feature_count].copy() for rows in (reference, recent, evidence)
    )
    predict_loss = _fit_loss_model(tracker, recent, before, after)
    score_surrogate = _fit_surrogate(tracker.metric, reference, evidence, before, labelled)
    loss, surrogate_loss, effects = predict_loss(after), score_surrogate(labelled), []
    for j, (name, distance) in enumerate(distances.items()):
        if name not in columns:
            continue
        indices = [j, *(len(scaler.columns) + np.flatnonzero(scaler.indicated == j))]
        effect = float(np.mean(loss - predict_loss(_restore_columns(before, after, indices))))
        repairs = surrogate_loss - score_surrogate(_restore_columns(before, labelled, indices))
        if repairs.mean() > 3 * repairs.std() / np.sqrt(len(repairs)):
            effect = max(effect, float(repairs.mean()))
        effects.append(ColumnEffect(name, effect, distance))
    return sorted(effects, key=lambda effect: -effect.effect)


def _select_labelled_period(tracker: Tracker, recent: Rows) -> Rows:
    """Return ``recent`` if it has enough labels, or else as many of the latest labelled rows."""
    if (~np.isnan(recent.labels)).sum() >= MIN_LABELS:
        return recent
    rows = tracker.get_training_rows().select(slice(-recent.row_count, None))
    return rows.select(rows.indices >= 0)


def _fit_loss_model(
    tracker: Tracker, recent: Rows, before: InputMatrix, after: InputMatrix
) -> LossFunction:
    """Fit the realised loss, or the expected one for a row without a label."""
    metric, reference = tracker.metric, tracker.reference_sample
    row_metric = Metric("accuracy") if metric.is_classification else metric
    outcomes = recent.base_outcomes
    expected = row_metric.compute_statistics(recent.predictions, outcomes, tracker.class_count)
    realised = metric.compute_row_losses(recent.predictions, recent.labels)
    losses = np.where(np.isnan(recent.labels), expected[:, 0], realised)
    reference_losses = metric.compute_row_losses(reference.predictions, reference.labels)

    # An indicator of the period absorbs a change in P(y|x), for which a drifted column is a proxy.
    def add_period(inputs: InputMatrix, period: int) -> InputMatrix:
        return np.ascontiguousarray(np.insert(inputs, 0, period, axis=1))

    inputs = np.vstack([add_period(before, 0), add_period(after, 1)])
    model = fit_boosted_model(inputs, np.concatenate([reference_losses, losses]))
    return lambda inputs: model.predict(add_period(inputs, 1))


def _fit_surrogate(
    metric: Metric, reference: Rows, recent: Rows, before: InputMatrix, after: InputMatrix
) -> LossFunction:
    """Imitate the deployed model. The result returns the imitation's loss on the labelled rows."""
    is_labelled = ~np.isnan(recent.labels)
    if is_labelled.sum() < MIN_LABELS:
        return lambda inputs: np.zeros(1)
    labels, inputs = recent.labels[is_labelled], np.vstack([before, after])
    predictions = np.concatenate([reference.predictions, recent.predictions])
    if not metric.is_classification:
        model = fit_boosted_model(inputs, predictions)
        residuals = (recent.predictions - model.predict(after))[is_labelled]
        return lambda inputs: metric.compute_row_losses(
            model.predict(inputs[is_labelled]) + residuals, labels
        )
    codes = np.argsort(-np.bincount(labels.astype(np.intp)))[:MAX_SURROGATE_CLASSES]
    models = {code: fit_boosted_model(inputs, 1.0 * (predictions == code)) for code in codes}

    def compute_losses(inputs: InputMatrix) -> FloatArray:
        losses = np.ones(len(labels))
        for code, model in models.items():
            losses[labels == code] -= model.predict(inputs[recent.labels == code]).clip(0, 1)
        return losses

    return compute_losses


def _restore_columns(before: InputMatrix, after: InputMatrix, indices: list[int]) -> InputMatrix:
    restored, tie_breakers = after.copy(), np.random.default_rng(0).random(len(after))
    for j in indices:
        ranks = np.argsort(np.lexsort(np.array([tie_breakers, after[:, j]])))
        quantiles = (ranks + 0.5) / len(after)
        restored[:, j] = np.sort(before[:, j])[(quantiles * len(before)).astype(np.intp)]
    return restored


def _compute_distance(before: InputMatrix, after: InputMatrix, is_categorical: bool) -> float:
    inverse = np.unique(np.concatenate([before, after]), return_inverse=True)[1]
    masses = np.repeat([1 / len(before), -1 / len(after)], [len(before), len(after)])
    differences = np.bincount(inverse, masses)
    if is_categorical:
        return float(np.abs(differences).sum() / 2)
    return float(np.abs(differences.cumsum()).max())
