"""The decision rules of a race.

``pair_alpha`` is the significance level of one pair, after the Bonferroni correction. A sign is +1
for the first learner of a pair, −1 for the second and 0 for neither.
"""

import math
from functools import partial
from typing import Any, NamedTuple

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined, not_inlined, subroutine
from streamgauge.core.state_binding import load_state
from streamgauge.evaluate.race.statistics import (
    BATCH_INFLATION,
    BLOCK_EXCESS_ABOVE,
    BLOCK_EXCESS_BELOW,
    BLOCK_RAW_SUM,
    BLOCK_SQUARES,
    BLOCK_SUM,
    CLIPPED_MAGNITUDES,
    DECAYED_SQUARES,
    DECAYED_VARIATION,
    EXCESS_ABOVE,
    EXCESS_BELOW,
    EXTRAPOLATED_INFLATION,
    LAG_PRODUCTS,
    RAW_SUM,
    RESTART_INTERVAL,
    ROW_COUNT,
    SCALE,
    SCORE_SQUARES,
    SCORE_SUM,
    SCORE_VARIANCE,
    RaceStatistics,
    add_row,
)
from streamgauge.stats.confidence_sequences import compute_asymptotic_radius, compute_log_e_value

subroutine(compute_asymptotic_radius)
subroutine(compute_log_e_value)

MIN_ROWS = 200
"""With fewer rows, the autocorrelation estimate is unreliable."""
TIGHTEST_ROW = 4000.0
"""The row at which the score's confidence sequence is tightest. A large value spends little of
alpha on early rows, where the variance estimate is least reliable."""
MARGIN_STANDARD_ERRORS, UNSEEN_LOSS_FACTOR = 3.0, 200.0
"""A lead in the raw sum must exceed MARGIN_STANDARD_ERRORS standard errors of the leader's excess
losses, plus one unobserved loss of at least UNSEEN_LOSS_FACTOR typical differences."""
UNSEEN_LOSS_DECAY = 0.1
"""The decrease per row of `Safeguards.initial_unseen_loss`."""

# Columns of the decision table, which has one row per pair.
WINNER_SIGN, SCORE_SIGN, RECENT_SIGN, RECENT_START_ROW = range(4)
DECISION_COLUMN_COUNT = RECENT_START_ROW + 1


class Safeguards(NamedTuple):
    """The parameters that protect decisions against dependence and rare losses.

    They are stored with a race, so that its test does not change while it is running.

    Attributes
    ----------
    min_effective_rows
        Below this effective sample size, the variance is scaled up in inverse proportion to it.
    extrapolation_weight
        The multiplier of the extrapolated variance inflation. 0 disables it.
    initial_unseen_loss
        The size of the unobserved loss at row 0, in typical differences.
    """

    min_effective_rows: float = 1000.0
    extrapolation_weight: float = 1.0
    initial_unseen_loss: float = 500.0


@inlined
def _estimate_variance_inflation(pair: FloatArray, row_count: int, batch_estimate: float) -> float:
    """Return a conservative factor by which autocorrelation inflates the variance of Σx.

    The lag-1 estimate has low variance but misses long-range dependence; ``batch_estimate`` is the
    opposite, and is treated as noise up to 1.4. Both are scaled up once they indicate dependence,
    because they are then noisy and biased downward.
    """
    autocorrelation = (pair[LAG_PRODUCTS] - pair[SCORE_SUM] ** 2 / row_count) / pair[SCORE_SQUARES]
    autocorrelation = min(max(autocorrelation, 0.0), 0.99)
    lag_estimate = (1 + autocorrelation) / (1 - autocorrelation)
    return float(
        max(lag_estimate * min(lag_estimate, 1.2), batch_estimate * min(batch_estimate / 2, 1.3))
    )


@inlined
def compute_score_radius(
    pair: FloatArray, row_count: int, unit_radius: float, safeguards: Safeguards
) -> float:
    """Return the radius for the long-run mean score, given the radius for unit variance.

    The variance is at least the mean square, so that rare nonzero scores do not appear precise.
    """
    mean_square = pair[SCORE_SQUARES] / max(row_count, 1)
    if row_count < MIN_ROWS or mean_square == 0:
        return math.inf
    inflation = _estimate_variance_inflation(pair, row_count, pair[SCORE_VARIANCE] / mean_square)
    inflation = max(inflation, safeguards.extrapolation_weight * pair[EXTRAPOLATED_INFLATION])
    # With few effective rows, dependence may extend beyond the batches that measure it.
    inflation *= max(safeguards.min_effective_rows * pair[BATCH_INFLATION] / row_count, 1.0)
    return unit_radius * math.sqrt(mean_square * inflation)


@inlined
def _compute_unseen_loss_factor(row_count: int, safeguards: Safeguards) -> float:
    """Return the unobserved loss in typical differences. Fewer rows can conceal a larger one."""
    return max(safeguards.initial_unseen_loss - UNSEEN_LOSS_DECAY * row_count, UNSEEN_LOSS_FACTOR)


@inlined
def _is_confirmed_by_raw_sum(
    sign: int, raw_sum: float, excess_above: float, excess_below: float, unseen_loss: float
) -> bool:
    """Return whether the raw losses favor the learner of ``sign`` by the required margin."""
    leader_tail = math.sqrt(excess_below if sign > 0 else excess_above)
    opponent_tail = math.sqrt(excess_above if sign > 0 else excess_below)
    # A tail much heavier than the opponent's probably has larger losses than those observed.
    asymmetry_penalty = 2 * max(leader_tail - 2 * opponent_tail, 0.0)
    margin = MARGIN_STANDARD_ERRORS * (leader_tail + asymmetry_penalty)
    return sign * raw_sum > margin + unseen_loss


@inlined
def _get_sign(value: float) -> int:
    return 1 if value > 0 else -1 if value < 0 else 0


@subroutine
def _find_recent_winner(
    statistics: RaceStatistics, pair_index: int, pair_alpha: float, unseen_loss_factor: float
) -> tuple[int, int]:
    """Return the sign and the first row of the latest significant restart, or (0, 0).

    Restart j is tested at the level pair_alpha / ((j + 1)(j + 2)). Dividing its sums by an
    inflation of at least 1 can only lower a significant e-value, so the test remains exact.
    """
    pair, row_count = statistics.pair_sums[pair_index], statistics.counters[ROW_COUNT]
    if row_count < MIN_ROWS or pair[SCORE_SQUARES] == 0:
        return 0, 0
    has_blocks = pair[DECAYED_SQUARES] > 0
    block_estimate = pair[DECAYED_VARIATION] / pair[DECAYED_SQUARES] if has_blocks else 1.0
    inflation = _estimate_variance_inflation(pair, row_count, block_estimate)
    threshold = math.log(1 / pair_alpha)
    sign, latest = 0, -1
    # The latest restarts that reach the uncorrected threshold in each direction.
    latest_positive, latest_negative = -1, -1
    for slot in range(len(statistics.restart_numbers)):
        number, sums = statistics.restart_numbers[slot], statistics.restart_sums[pair_index, slot]
        if number <= latest:
            continue
        total, squares = sums[0] + pair[BLOCK_SUM], sums[1] + pair[BLOCK_SQUARES]
        if total * total <= 2 * threshold * squares * inflation:  # an upper bound on the e-value
            continue
        log_e_value = compute_log_e_value(abs(total) / inflation, squares / inflation)
        is_confirmed = _is_confirmed_by_raw_sum(
            _get_sign(total),
            sums[2] + pair[BLOCK_RAW_SUM],
            sums[3] + pair[BLOCK_EXCESS_ABOVE],
            sums[4] + pair[BLOCK_EXCESS_BELOW],
            unseen_loss_factor * pair[SCALE],
        )
        if is_confirmed and log_e_value >= threshold + math.log(2.0 * (number + 1) * (number + 2)):
            sign, latest = _get_sign(total), number
        elif log_e_value >= threshold and total > 0:
            latest_positive = max(latest_positive, number)
        elif log_e_value >= threshold:
            latest_negative = max(latest_negative, number)
    is_contradicted = (latest_negative if sign > 0 else latest_positive) > latest
    if sign == 0 or is_contradicted:
        return 0, 0
    return sign, latest * RESTART_INTERVAL


@not_inlined
def _decide_pairs(
    statistics: RaceStatistics,
    pair_alpha: float,
    safeguards: Safeguards,
    decisions: IntArray,
    test_all_restarts: bool,
) -> int:
    """Fill ``decisions``, and return the index of the learner that wins all its pairs, or −1.

    Unless ``test_all_restarts`` is true, only the column ``WINNER_SIGN`` is valid.
    """
    row_count = statistics.counters[ROW_COUNT]
    unit_radius = compute_asymptotic_radius(max(row_count, 1), pair_alpha, TIGHTEST_ROW)
    unseen_loss_factor = _compute_unseen_loss_factor(row_count, safeguards)
    min_ratio = row_count * unit_radius**2
    for index in range(len(statistics.pair_sums)):
        pair, decision = statistics.pair_sums[index], decisions[index]
        # The inflation is at least 1, so most undecided pairs need no variance estimate.
        if not test_all_restarts and pair[SCORE_SUM] ** 2 <= min_ratio * pair[SCORE_SQUARES]:
            decision[WINNER_SIGN] = 0
            continue
        radius = compute_score_radius(pair, row_count, unit_radius, safeguards)
        sign = _get_sign(pair[SCORE_SUM]) if abs(pair[SCORE_SUM]) > row_count * radius else 0
        unseen_loss = unseen_loss_factor * pair[CLIPPED_MAGNITUDES] / max(row_count, 1)
        is_confirmed = _is_confirmed_by_raw_sum(
            sign, pair[RAW_SUM], pair[EXCESS_ABOVE], pair[EXCESS_BELOW], unseen_loss
        )
        recent_sign, start_row = 0, 0
        if is_confirmed or test_all_restarts:
            recent_sign, start_row = _find_recent_winner(
                statistics, index, pair_alpha, unseen_loss_factor
            )
        decision[WINNER_SIGN] = sign if is_confirmed and recent_sign != -sign else 0
        decision[SCORE_SIGN] = sign
        decision[RECENT_SIGN], decision[RECENT_START_ROW] = recent_sign, start_row
    leader, learner_count = -1, len(statistics.loss_sums)
    for learner in range(learner_count):
        win_count = 0
        for index in range(len(decisions)):
            sign = decisions[index, WINNER_SIGN]
            win_count += (
                sign != 0 and statistics.pair_indices[index, 0 if sign > 0 else 1] == learner
            )
        if win_count == learner_count - 1:
            leader = learner
    return leader


# The entry points take a handle of (statistics, pair_alpha, safeguards, decisions).


@partial(compiled, nogil=False, allocates=False)
def add_rows(handle: Any, losses: FloatArray) -> bool:
    """Add all rows and return True, or add none and return False if a loss is −inf."""
    statistics = load_state(handle)[0]
    for row in range(len(losses)):
        for learner in range(losses.shape[1]):
            if losses[row, learner] == -math.inf:
                return False
    for row in range(len(losses)):
        add_row(statistics, losses[row])
    return True


@partial(compiled, nogil=False, allocates=False)
def find_leader(handle: Any, test_all_restarts: bool) -> int:
    """Call `_decide_pairs` from Python."""
    statistics, pair_alpha, safeguards, decisions = load_state(handle)
    return _decide_pairs(statistics, pair_alpha, safeguards, decisions, test_all_restarts)


@partial(compiled, nogil=False, allocates=False)
def track_leaders(handle: Any, losses: FloatArray, leaders: IntArray) -> None:
    """Add the rows, and write the index of the leader after each to ``leaders``."""
    statistics, pair_alpha, safeguards, decisions = load_state(handle)
    for row in range(len(losses)):
        add_row(statistics, losses[row])
        leaders[row] = _decide_pairs(statistics, pair_alpha, safeguards, decisions, False)
