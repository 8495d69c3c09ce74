"""The running statistics of each pair of learners in a race, in constant memory.

For the pair (a, b), the raw difference d is the loss of b minus the loss of a, so a positive sum
favors a. The score is x = clip(d / 5s, −1, 1), where s is the moving average of |d| before the row.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined, subroutine
from streamgauge.stats.confidence_sequences import estimate_long_run_variance

subroutine(estimate_long_run_variance)

CLIP_FACTOR = 5.0
MAX_DIFFERENCE = 1e100  # replaces an infinite d; its cube is finite
TIE_TOLERANCE = 1e-13  # losses with a smaller relative difference are equal
MAX_BATCHES = 32
MAX_SNAPSHOTS = 256
BLOCK_ROWS = 50  # rows between updates of the short-range correlation estimate
RESTART_INTERVAL = 250  # rows between restarts of the exact confidence sequence
# Level l retains the latest restarts whose number is a multiple of 2^l. The last slot is restart 0.
RESTART_LEVELS, RESTARTS_PER_LEVEL = 12, 4
RESTART_SLOTS = RESTART_LEVELS * RESTARTS_PER_LEVEL + 1

# Indices into `RaceStatistics.counters`.
ROW_COUNT, SKIPPED_COUNT, BATCH_LENGTH, SNAPSHOT_INTERVAL = range(4)

# Columns of `RaceStatistics.pair_sums`.
# Σx, Σx², the long-run variance of x, and Σ x·(previous x).
SCORE_SUM, SCORE_SQUARES, SCORE_VARIANCE, LAG_PRODUCTS = range(4)
# The factor by which dependence inflates the variance of a batch sum of x, and its extrapolation
# to the sum of all rows.
BATCH_INFLATION, EXTRAPOLATED_INFLATION = range(4, 6)
# Σd, Σd², the long-run variance of d, and Σ|d|³. All raw values are multiples of RAW_UNIT, so
# that no scale of loss overflows them.
RAW_SUM, RAW_SQUARES, RAW_VARIANCE, RAW_CUBES, RAW_UNIT = range(6, 11)
# The sums of the squared excess of d above and below the clipping bounds, and Σ|clipped d|.
EXCESS_ABOVE, EXCESS_BELOW, CLIPPED_MAGNITUDES = range(11, 14)
# s, the previous x, and Σx and Σd over the current batch.
SCALE, PREVIOUS_SCORE, BATCH_SUM, BATCH_RAW_SUM = range(14, 18)
# Sums over the current block.
BLOCK_SUM, BLOCK_SQUARES, BLOCK_RAW_SUM, BLOCK_EXCESS_ABOVE, BLOCK_EXCESS_BELOW = range(18, 23)
# DECAYED_VARIATION / DECAYED_SQUARES estimates the variance inflation of block sums.
PREVIOUS_BLOCK_SUM, DECAYED_VARIATION, DECAYED_SQUARES = range(23, 26)

PAIR_COLUMN_COUNT = DECAYED_SQUARES + 1
BLOCK_COLUMN_COUNT = PREVIOUS_BLOCK_SUM - BLOCK_SUM
SNAPSHOT_COLUMN_COUNT = EXTRAPOLATED_INFLATION + 1


class RaceStatistics(NamedTuple):
    """The arrays that the race kernels update."""

    counters: IntArray
    pair_indices: IntArray  # (pairs, 2): the two learners of each pair
    loss_sums: FloatArray  # (learners,)
    pair_sums: FloatArray  # (pairs, PAIR_COLUMN_COUNT)
    batch_sums: FloatArray  # (pairs, 2, MAX_BATCHES): the batch sums of x and of d
    restart_numbers: IntArray  # (RESTART_SLOTS,): counted from 0, or −1 for an unused slot
    restart_sums: FloatArray  # (pairs, RESTART_SLOTS, BLOCK_COLUMN_COUNT): over complete blocks
    snapshots: FloatArray  # (MAX_SNAPSHOTS, pairs, SNAPSHOT_COLUMN_COUNT): history of `pair_sums`


def create_statistics(learner_count: int) -> RaceStatistics:
    """Return the statistics of a race without rows."""
    pair_indices = np.array(list(combinations(range(learner_count), 2)), dtype=np.int64)
    pair_count = len(pair_indices)
    return RaceStatistics(
        counters=np.array([0, 0, 1, 1], dtype=np.int64),
        pair_indices=pair_indices,
        loss_sums=np.zeros(learner_count),
        pair_sums=np.zeros((pair_count, PAIR_COLUMN_COUNT)),
        batch_sums=np.zeros((pair_count, 2, MAX_BATCHES)),
        restart_numbers=np.array([-1] * (RESTART_SLOTS - 1) + [0], dtype=np.int64),
        restart_sums=np.zeros((pair_count, RESTART_SLOTS, BLOCK_COLUMN_COUNT)),
        snapshots=np.zeros((MAX_SNAPSHOTS, pair_count, SNAPSHOT_COLUMN_COUNT)),
    )


@inlined
def add_row(statistics: RaceStatistics, losses: FloatArray) -> None:
    """Add one loss per learner. If any loss is NaN, the row is skipped for all learners."""
    counters = statistics.counters
    for learner in range(len(losses)):
        if math.isnan(losses[learner]):
            counters[SKIPPED_COUNT] += 1
            return
    row_count = counters[ROW_COUNT] = counters[ROW_COUNT] + 1
    for learner in range(len(losses)):
        statistics.loss_sums[learner] += losses[learner]
    scale_rate = 1 / row_count if row_count < 100 else 0.01
    for index in range(len(statistics.pair_sums)):
        first, second = statistics.pair_indices[index, 0], statistics.pair_indices[index, 1]
        _update_pair(statistics.pair_sums[index], losses[first], losses[second], scale_rate)
    # The batch length and the snapshot interval are powers of two.
    if row_count & (counters[BATCH_LENGTH] - 1) == 0:
        _close_batch(statistics)
    if row_count % BLOCK_ROWS == 0:
        _close_block(statistics)
    if row_count & (counters[SNAPSHOT_INTERVAL] - 1) == 0:
        _take_snapshot(statistics)


@inlined
def _update_pair(pair: FloatArray, first: float, second: float, scale_rate: float) -> None:
    scale = pair[SCALE]
    if first == second or abs(second - first) < TIE_TOLERANCE * abs(first):
        pair[PREVIOUS_SCORE] = 0.0
        pair[SCALE] = scale * (1 - scale_rate) if scale > 1 / MAX_DIFFERENCE else 0.0
        return
    difference = second - first
    if pair[RAW_UNIT] == 0 and math.isfinite(difference):
        pair[RAW_UNIT] = max(abs(first), abs(second))
    d = min(max(difference / pair[RAW_UNIT], -MAX_DIFFERENCE), MAX_DIFFERENCE)
    magnitude, bound = abs(d), CLIP_FACTOR * scale
    if magnitude < bound:
        x = d / bound
        pair[SCALE] = scale + scale_rate * (magnitude - scale)
    else:
        x = 1.0 if difference > 0 else -1.0
        squared_excess = (magnitude - bound) ** 2
        pair[EXCESS_ABOVE if difference > 0 else EXCESS_BELOW] += squared_excess
        pair[BLOCK_EXCESS_ABOVE if difference > 0 else BLOCK_EXCESS_BELOW] += squared_excess
        if magnitude < MAX_DIFFERENCE:
            pair[SCALE] = scale + scale_rate * ((bound if scale > 0 else magnitude) - scale)
    pair[LAG_PRODUCTS] += x * pair[PREVIOUS_SCORE]
    pair[PREVIOUS_SCORE] = x
    pair[CLIPPED_MAGNITUDES] += min(magnitude, bound)
    pair[SCORE_SUM] += x
    pair[BATCH_SUM] += x
    pair[BLOCK_SUM] += x
    pair[SCORE_SQUARES] += x * x
    pair[BLOCK_SQUARES] += x * x
    pair[RAW_SUM] += d
    pair[BATCH_RAW_SUM] += d
    pair[BLOCK_RAW_SUM] += d
    pair[RAW_SQUARES] += d * d
    pair[RAW_CUBES] += d * d * magnitude


@subroutine
def _close_batch(statistics: RaceStatistics) -> None:
    """Store the batch sums and update the long-run variances. 32 batches are merged into 16."""
    length = statistics.counters[BATCH_LENGTH]
    batch_count = statistics.counters[ROW_COUNT] // length
    is_full = batch_count == MAX_BATCHES
    if is_full:
        statistics.counters[BATCH_LENGTH] = 2 * length
    for index in range(len(statistics.pair_sums)):
        pair = statistics.pair_sums[index]
        for series in range(2):
            sums = statistics.batch_sums[index, series]
            sums[batch_count - 1], pair[BATCH_SUM + series] = pair[BATCH_SUM + series], 0.0
            for i in range(batch_count // 2 if is_full else 0):
                sums[i] = sums[2 * i] + sums[2 * i + 1]
            variance = estimate_long_run_variance(sums[: batch_count >> is_full], length << is_full)
            pair[RAW_VARIANCE if series else SCORE_VARIANCE] = variance
        score_sums = statistics.batch_sums[index, 0, : batch_count >> is_full]
        _update_inflation(pair, score_sums, length << is_full)


@subroutine
def _update_inflation(pair: FloatArray, score_sums: FloatArray, batch_length: int) -> None:
    """Estimate the variance inflation of a batch, and extrapolate it as a power of the length.

    The power law is exact for fractional noise. It overestimates short-range dependence.
    """
    batch_count = len(score_sums)
    if batch_length == 1 or pair[SCORE_SQUARES] == 0:
        return
    mean, squared_deviations = pair[SCORE_SUM] / batch_count, 0.0
    for batch_sum in score_sums:
        squared_deviations += (batch_sum - mean) ** 2
    inflation = max(squared_deviations / (batch_count - 1) * batch_count / pair[SCORE_SQUARES], 1.0)
    exponent = math.log(batch_count * batch_length) / math.log(batch_length)
    pair[BATCH_INFLATION], pair[EXTRAPOLATED_INFLATION] = inflation, inflation**exponent


@subroutine
def _close_block(statistics: RaceStatistics) -> None:
    """Add the block sums to every restart, and begin a new restart if one is due."""
    row_count = statistics.counters[ROW_COUNT]
    for index in range(len(statistics.pair_sums)):
        pair, restart_sums = statistics.pair_sums[index], statistics.restart_sums[index]
        # Successive differences of block sums, unlike their variance, are insensitive to drift.
        if row_count > BLOCK_ROWS:
            variation = (pair[BLOCK_SUM] - pair[PREVIOUS_BLOCK_SUM]) ** 2 / 2
            pair[DECAYED_VARIATION] = 0.99 * pair[DECAYED_VARIATION] + variation
            pair[DECAYED_SQUARES] = 0.99 * pair[DECAYED_SQUARES] + pair[BLOCK_SQUARES]
        pair[PREVIOUS_BLOCK_SUM] = pair[BLOCK_SUM]
        for column in range(BLOCK_COLUMN_COUNT):
            block_sum, pair[BLOCK_SUM + column] = pair[BLOCK_SUM + column], 0.0
            for slot in range(len(restart_sums)):
                restart_sums[slot, column] += block_sum
    if row_count % RESTART_INTERVAL == 0:
        number, level = row_count // RESTART_INTERVAL, 0
        while level < RESTART_LEVELS - 1 and number >> level & 1 == 0:
            level += 1
        offset = (number >> min(level + 1, RESTART_LEVELS - 1)) % RESTARTS_PER_LEVEL
        new_slot = level * RESTARTS_PER_LEVEL + offset
        statistics.restart_numbers[new_slot] = number
        for index in range(len(statistics.pair_sums)):
            for column in range(BLOCK_COLUMN_COUNT):
                statistics.restart_sums[index, new_slot, column] = 0.0


@subroutine
def _take_snapshot(statistics: RaceStatistics) -> None:
    """Record the score sums. A full history keeps every second snapshot."""
    counters, snapshots = statistics.counters, statistics.snapshots
    snapshot_count = counters[ROW_COUNT] // counters[SNAPSHOT_INTERVAL]
    is_full = snapshot_count == MAX_SNAPSHOTS
    for index in range(len(statistics.pair_sums)):
        for column in range(SNAPSHOT_COLUMN_COUNT):
            snapshots[snapshot_count - 1, index, column] = statistics.pair_sums[index, column]
            for i in range(MAX_SNAPSHOTS // 2 if is_full else 0):
                snapshots[i, index, column] = snapshots[2 * i + 1, index, column]
    if is_full:
        counters[SNAPSHOT_INTERVAL] *= 2
