"""Combination of the experts' estimates by their errors on recent windows, with a 90% interval."""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import compiled

# Columns of the table of windows. Reference windows have a negative INDEX. ESTIMATE, RADIUS, LAG
# and EXPERTS are recorded when the window's last row arrives, without the window's own labels.
# LOSS is the loss of all its rows, extrapolated if some are unlabelled. REALISED is the loss of its
# labelled rows, and SUM and SQUARES sum their linearized losses.
INDEX, ROW_COUNT, LABEL_COUNT, LOSS, REALISED, SUM, SQUARES, ESTIMATE, RADIUS, LAG = range(10)
EXPERTS, COLUMN_COUNT = slice(10, 13), 13
SCORED_WINDOWS = 40
INITIAL_MULTIPLIER = 2.3  # an interval's radius, in mean absolute errors
MAX_ERROR_RADII = 3  # a past error counts as at most this multiple of its interval's radius
_MEAN_ABSOLUTE_NORMAL = math.sqrt(2 / math.pi)


class StackingConstants(NamedTuple):
    """``benchmarks/studies/performance.py`` compares these with other values."""

    decay: float = 0.8  # of a window's weight in the candidates' errors, per later window
    residual_rate: float = 0.5  # of the exponential average of each expert's residual
    power: float = 6.0  # a candidate's weight is its error to the minus this power
    base_weight: float = 2.0
    exponent: float = 0.25  # of the power mean of a candidate's errors; below 1 it resists outliers
    gate: float = 3.0  # the base expert's squared error, over sampling variance, that is ignored


class Query(NamedTuple):
    """The rows whose loss is to be estimated."""

    position: float  # of the unlabelled rows, in windows
    expert_losses: FloatArray  # of all the rows, given the labels that have arrived
    pending_count: int
    pending_fraction: float = 1.0
    realised_loss: float = 0.0  # of the labelled rows


class StackedEstimate(NamedTuple):
    loss: float
    radius: float
    lag: float  # in windows, since the latest labelled one


DEFAULT_CONSTANTS = StackingConstants()


class WindowScores(NamedTuple):
    """The labelled windows, in order, and the statistics of them that every query uses."""

    windows: FloatArray
    reliability: FloatArray  # a partly labelled window counts as a fraction of a window
    ages: FloatArray  # the total reliability of the later windows
    weights: FloatArray
    row_variance: float  # of the linearized loss within a window
    gate: float  # the weight of the stack; the base expert has the rest


def score_windows(
    windows: FloatArray, constants: StackingConstants = DEFAULT_CONSTANTS
) -> WindowScores:
    """Weight the windows. The gate is 0 while sampling noise explains the base expert's errors."""
    label_counts = windows[:, LABEL_COUNT]
    reliability = label_counts / (0.9 * label_counts + 0.1 * windows[:, ROW_COUNT])
    ages = reliability[::-1].cumsum()[::-1] - reliability
    weights = reliability * constants.decay**ages
    weights /= weights.sum()
    squares = np.maximum(windows[:, SQUARES] - windows[:, SUM] ** 2 / label_counts, 0)
    row_variance = float(weights @ squares) / max(float(weights @ (label_counts - 1)), 1e-9)
    residuals, variances = windows[:, LOSS] - windows[:, EXPERTS.start], row_variance / label_counts
    # With few labels in a window, a persistent bias is evident only in the mean of the windows.
    gate = max(
        _compute_gate(weights @ residuals**2, constants.gate * (weights @ variances)),
        _compute_gate((weights @ residuals) ** 2, constants.gate**2 * (weights**2 @ variances)),
    )
    return WindowScores(windows, reliability, ages, weights, row_variance, gate)


def _compute_gate(squared_error: FloatArray, noise: FloatArray) -> float:
    return float(1 - (noise / squared_error) ** 2) if squared_error > noise else 0.0


def stack_experts(
    scores: WindowScores,
    query: Query,
    is_bounded: bool,
    constants: StackingConstants = DEFAULT_CONSTANTS,
) -> StackedEstimate:
    """Estimate the loss of ``query``. ``is_bounded`` states whether it is in [0, 1]."""
    lag = max(query.position - scores.windows[np.argmax(scores.ages < 0.5), INDEX], 1.0)
    loss, spread = query.expert_losses[0], 0.0
    if scores.gate:
        candidates, errors = _list_candidates(scores, query, round(lag), constants)
        shares = (errors.min() / errors) ** constants.power
        shares[0] *= constants.base_weight
        shares /= shares.sum()
        candidates = candidates.clip(0, 1 if is_bounded else None)
        loss += scores.gate * (shares @ candidates - loss)
        # Until they have been scored at this lag, all experts count in the disagreement.
        is_scored, squares = len(candidates) > len(query.expert_losses), (candidates - loss) ** 2
        spread = math.sqrt(shares @ squares) if is_scored else math.sqrt(squares.mean()) / 4
    radius = _compute_radius(scores, query, loss, spread, lag, is_bounded)
    return StackedEstimate(float(loss), radius, float(lag))


def _list_candidates(
    scores: WindowScores, query: Query, lag: int, constants: StackingConstants
) -> tuple[FloatArray, FloatArray]:
    """Return the candidate estimates, and the average error of each on the same recent windows.

    They are the experts and, if they can be scored at this ``lag``, each expert plus its recent
    residual, and the latest loss.
    """
    windows, reliability = scores.windows, scores.reliability
    losses = windows[:, LOSS, np.newaxis]
    residuals = np.hstack([losses - windows[:, EXPERTS], losses])
    errors = residuals[:, :-1]
    sources = np.searchsorted(windows[:, INDEX], windows[:, INDEX] - lag, "right") - 1
    if reliability @ (sources >= 0) <= 1.5:
        return query.expert_losses, _average_errors(errors, scores.weights, constants.exponent)
    offsets, rates = residuals.copy(), np.array([constants.residual_rate] * errors.shape[1] + [1.0])
    _smooth_columns(offsets, reliability, rates)
    errors = np.hstack([errors, residuals - offsets[sources]])
    averages = _average_errors(errors, scores.weights * (sources >= 0), constants.exponent)
    origins = np.append(query.expert_losses, (1 - query.pending_fraction) * query.realised_loss)
    corrected = origins + query.pending_fraction * offsets[-1]
    return np.append(query.expert_losses, corrected), averages


def _average_errors(errors: FloatArray, weights: FloatArray, exponent: float) -> FloatArray:
    """Return the weighted power mean of the absolute values in each column."""
    means = weights @ np.abs(errors) ** exponent / weights.sum()
    return np.asarray(means ** (1 / exponent) + 1e-300)


@compiled
def _smooth_columns(values: FloatArray, reliability: FloatArray, rates: FloatArray) -> None:
    """Replace each column with its exponential average, normalized for its start."""
    for j in range(len(rates)):
        total = weight = 0.0
        for i in range(len(values)):
            rate = rates[j] * reliability[i]
            total, weight = total + rate * (values[i, j] - total), weight + rate * (1 - weight)
            values[i, j] = total / weight


def _compute_radius(
    scores: WindowScores, query: Query, loss: float, spread: float, lag: float, is_bounded: bool
) -> float:
    """Scale ``spread`` and the estimate's recent error, split into bias and sampling noise."""
    windows, row_variance, gate = scores.windows, scores.row_variance, scores.gate
    label_counts, weights = windows[:, LABEL_COUNT], scores.reliability * 0.9**scores.ages
    weights /= weights.sum()
    past_errors = np.abs(windows[:, LOSS] - windows[:, ESTIMATE])
    # The part of an error that its interval, or the lack of some labels, accounts for.
    extra_variances = row_variance * np.maximum(1 / label_counts - 1 / windows[:, ROW_COUNT], 0)
    limits = np.sqrt(windows[:, RADIUS] ** 2 + 1.645**2 * extra_variances)
    is_feed, is_missed = windows[:, INDEX] >= 0, past_errors > limits
    # No interval anticipates an abrupt change, so its errors must not dominate the later ones.
    np.minimum(past_errors, MAX_ERROR_RADII * limits, out=past_errors, where=is_feed)
    past_variance = (weights @ past_errors / _MEAN_ABSOLUTE_NORMAL) ** 2
    bias_variance = float(past_variance - row_variance * (weights @ label_counts**-0.5) ** 2)
    # The noise of few labels hides a bias of a few of its standard errors.
    hidden_variance = 3 * float(scores.weights**2 @ extra_variances)
    bias_variance = max(bias_variance, row_variance / float(label_counts.sum()) + hidden_variance)
    bias_variance *= math.sqrt(max(windows[-1, ROW_COUNT] / query.pending_count, 1))

    # Quantile tracking: a miss widens the later intervals, unless it had much older labels.
    is_comparable = is_feed & (windows[:, LAG] <= 2 * lag + 2)
    excess_misses = (scores.reliability * is_comparable) @ (is_missed - 0.1)
    multiplier = INITIAL_MULTIPLIER * math.exp(0.1 * excess_misses)

    if is_bounded:
        rate = min(max(loss, 1 / query.pending_count), 0.5)
        row_variance = max(row_variance, rate * (1 - rate))
    elif (mean_loss := float(weights @ windows[:, LOSS])) > 0:
        row_variance *= min(max(loss / mean_loss, 1), 100) ** 2
    error = _MEAN_ABSOLUTE_NORMAL * math.sqrt(bias_variance + row_variance / query.pending_count)
    growth = math.sqrt(1 + 0.5 * gate * max(lag - windows[:, LAG].max(), 0))
    return float(multiplier * (query.pending_fraction * error + gate * spread) * growth)
