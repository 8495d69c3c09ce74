"""A linear model of a row's tokens, which corrects the output of a rule.

Each weight has its own variance v, as in a Kalman filter with a diagonal covariance. For the error
e and the precision h of the observation, s = 1/h + Σv·x²; w += v·x·e/s; v −= (v·x)²/s. A new token
is therefore learned in a few rows, and no sample weight makes an update overshoot.

The model's output is multiplied by a shrinkage factor from 0 to 1, fitted by online Newton steps,
so that tokens without information add no noise.
"""

import math

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.learners.preprocessing.entries import KEY_MODULUS, extend_hash
from streamgauge.learners.preprocessing.hash_table import (
    PRIORITY,
    REPEAT_BONUS,
    find_slot,
    insert_key,
)
from streamgauge.learners.preprocessing.hashed_state import (
    INSERTION_COUNT,
    LOGIT,
    MEAN_ABSOLUTE_ERROR,
    MEAN_WEIGHT,
    PROBABILITY,
    SHRINKAGE,
    SHRINKAGE_CURVATURE,
    TOKEN_KEY,
    TOKEN_VALUE,
    HashedState,
)
from streamgauge.learners.preprocessing.scaling import clip, is_present

# The last two columns of the slot of a token.
WEIGHT, VARIANCE = range(2, 4)
# Variances of a weight, relative to the noise of a regression target or in squared logits.
PRIOR_VARIANCE, LOGIT_PRIOR_VARIANCE, PROCESS_NOISE = 2.0, 1.0, 1e-4
SHRINKAGE_DECAY = 0.998
# An error beyond this multiple of the mean absolute error is downweighted, as in Huber's loss.
ERROR_LIMIT, ERROR_RATE = 8.0, 0.02
# A class gets no update for a smaller error in its probability, which saves time and slots.
MIN_PROBABILITY_ERROR = 0.01
# Added to a rule's probabilities, because no logit can raise a probability of 0.
PROBABILITY_FLOOR = 1e-4


@inlined
def _get_key(state: HashedState, token_index: int, output_index: int) -> float:
    """Return a weight's key. Those below `KEY_MODULUS` belong to the statistics of new keys."""
    return float(
        KEY_MODULUS + extend_hash(int(state.scratch[TOKEN_KEY, token_index]), output_index)
    )


@inlined
def compute_output(state: HashedState, token_count: int, output_index: int) -> float:
    """Return the sum over the tokens in ``state.scratch``, for the target or for one class."""
    total = 0.0
    for i in range(token_count):
        slot = find_slot(state.table, _get_key(state, i, output_index))
        if slot >= 0:
            total += state.table[slot, WEIGHT] * state.scratch[TOKEN_VALUE, i]
    return total


@inlined
def _update_weights(
    state: HashedState,
    token_count: int,
    output_index: int,
    error: float,
    precision: float,
    prior_variance: float,
    row_index: int,
) -> None:
    table, s = state.table, 1 / precision
    for i in range(token_count):
        slot = find_slot(table, _get_key(state, i, output_index))
        variance = table[slot, VARIANCE] if slot >= 0 else prior_variance
        s += variance * state.scratch[TOKEN_VALUE, i] ** 2
    if not 0 < s < math.inf:
        return
    for i in range(token_count):
        key, value = _get_key(state, i, output_index), state.scratch[TOKEN_VALUE, i]
        slot = find_slot(table, key)
        if slot >= 0:
            table[slot, PRIORITY] = row_index + REPEAT_BONUS
        else:
            slot = insert_key(table, key, row_index)
            table[slot, WEIGHT], table[slot, VARIANCE] = 0.0, prior_variance
            state.counts[INSERTION_COUNT] += 1
        gain = table[slot, VARIANCE] * value
        table[slot, WEIGHT] += gain * (error / s)
        table[slot, VARIANCE] += PROCESS_NOISE / token_count - gain * gain / s


@inlined
def _update_shrinkage(state: HashedState, gradient: float, curvature: float) -> None:
    statistics = state.statistics
    total = SHRINKAGE_DECAY * statistics[SHRINKAGE_CURVATURE] + curvature
    if 0 < total < math.inf and abs(gradient) < math.inf:
        statistics[SHRINKAGE_CURVATURE] = total
        statistics[SHRINKAGE] = clip(statistics[SHRINKAGE] + gradient / total, 0.0, 1.0)


@inlined
def _normalize_weight(state: HashedState, weight: float) -> float:
    """Return ``weight`` relative to recent weights, which makes the prior variance meaningful."""
    mean = state.statistics[MEAN_WEIGHT] or weight
    state.statistics[MEAN_WEIGHT] = mean + 0.005 * (min(weight, 100 * mean) - mean)
    return float(weight / mean)


@inlined
def learn_residual(
    state: HashedState,
    token_count: int,
    output: float,
    residual: float,
    weight: float,
    row_index: int,
) -> None:
    """Fit the model, which predicted ``output``, to the ``residual`` of a regression rule."""
    error, statistics = residual - output, state.statistics
    if not (token_count and row_index and is_present(error)):
        return  # before the first row, a rule does not know even the target's mean
    weight, scale = _normalize_weight(state, weight), statistics[MEAN_ABSOLUTE_ERROR]
    scale = scale if scale > 1e-12 * abs(error) else abs(error)
    inlier_weight = min(1.0, ERROR_LIMIT * scale / abs(error)) if error else 1.0
    scale += ERROR_RATE * min(weight, 1.0) * (inlier_weight * abs(error) - scale)
    statistics[MEAN_ABSOLUTE_ERROR] = scale
    shrunk_error = inlier_weight * error + (1 - statistics[SHRINKAGE]) * output
    _update_shrinkage(
        state, min(weight, 10.0) * output * shrunk_error, min(weight, 10.0) * output * output
    )
    _update_weights(state, token_count, 0, error, weight * inlier_weight, PRIOR_VARIANCE, row_index)


@inlined
def _apply_logits(base: FloatArray, logits: FloatArray, factor: float, out: FloatArray) -> None:
    """Write probabilities proportional to ``base * exp(factor * logits)``."""
    maximum, total = -math.inf, 0.0
    for k in range(len(base)):
        maximum = max(maximum, logits[k])
    for k in range(len(base)):
        floor = PROBABILITY_FLOOR * factor / len(base)
        out[k] = (base[k] + floor) * math.exp(factor * (logits[k] - maximum))
        total += out[k]
    for k in range(len(base)):
        out[k] /= total


@inlined
def correct_probabilities(state: HashedState, token_count: int, p: FloatArray) -> None:
    """Correct a rule's probabilities ``p`` in place, and keep the unshrunk ones in the scratch."""
    logits, has_output = state.scratch[LOGIT], False
    if token_count:
        for k in range(len(p)):
            logits[k] = compute_output(state, token_count, k)
            has_output |= logits[k] != 0
        _apply_logits(p, logits, 1.0, state.scratch[PROBABILITY])
    if has_output:
        _apply_logits(p, logits, state.statistics[SHRINKAGE], p)


@inlined
def learn_label(
    state: HashedState, token_count: int, p: FloatArray, label: int, weight: float, row_index: int
) -> None:
    """Fit the model to ``label``, after `correct_probabilities` has written ``p``."""
    if not token_count or label >= len(p):
        return
    weight, logits, mean, squares = _normalize_weight(state, weight), state.scratch[LOGIT], 0.0, 0.0
    for k in range(len(p)):
        mean += p[k] * logits[k]
    for k in range(len(p)):
        squares += p[k] * (logits[k] - mean) ** 2
    _update_shrinkage(
        state, min(weight, 10.0) * (logits[label] - mean), min(weight, 10.0) * squares
    )
    for k in range(len(p)):
        probability = state.scratch[PROBABILITY, k]
        gradient = (k == label) - probability
        if abs(gradient) > MIN_PROBABILITY_ERROR:
            # A confident misclassification has almost no curvature, but needs a bounded step.
            curvature = 2 * max(probability * (1 - probability), abs(gradient) / 4)
            error, precision = gradient / curvature, weight * curvature
            _update_weights(
                state, token_count, k, error, precision, LOGIT_PRIOR_VARIANCE, row_index
            )
