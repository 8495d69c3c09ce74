"""Running means and standard deviations of columns, robust to outliers and level shifts.

Rows accumulate in a block, which is merged into the moments when it is full. A row therefore
requires no division, and each merge has enough values to tell an outlier from a change of scale.

A model's weights stay in standardized units when the scale changes. Transforming them to preserve
the predictions would extrapolate slopes from a narrow early range, which diverges on real streams.
"""

import math

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined, not_inlined, vectorized_sum
from streamgauge.core.simd import (
    LANES,
    Vector,
    broadcast,
    compute_square_roots,
    has_any_lane,
    load_lanes,
    max_lanes,
    min_lanes,
    multiply_add,
    select_lanes,
    store_lanes,
)
from streamgauge.tabular.targets import MAX_MAGNITUDE

BLOCK_ROWS = 32
# Rows of the table of moments, which has one column for each data column. CHANGE_RATE is the
# fraction of values that differ from the next value.
MEAN, INVERSE_STD, Z_LIMIT, STD, COUNT, CHANGE_RATE = range(6)
# Clipping limits in standard deviations: for updating the moments, and for a rule's input.
WINSOR_LIMIT = 5.0
MAX_Z_SCORE = 10.0


def create_moments(column_count: int) -> FloatArray:
    return np.zeros((CHANGE_RATE + 1, column_count))


def create_block(column_count: int) -> FloatArray:
    """Return a block. Its extra last row has the mean of a column of sample weights."""
    return np.zeros((BLOCK_ROWS + 1, column_count))


@inlined
def is_present(value: float) -> bool:
    """Return False for NaN, infinity and values too large to square."""
    return abs(value) <= MAX_MAGNITUDE


@vectorized_sum
def is_complete(x: FloatArray) -> bool:
    """Return whether the row ``x`` has no missing value."""
    l1_norm = 0.0
    for j in range(len(x)):
        l1_norm += abs(x[j])
    return l1_norm <= MAX_MAGNITUDE


@inlined
def clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


@inlined
def standardize(moments: FloatArray, j: int, value: float) -> float:
    """Return the clipped z-score in column ``j``: 0 for a missing value or a constant column."""
    z = clip(
        (value - moments[MEAN, j]) * moments[INVERSE_STD, j],
        -moments[Z_LIMIT, j],
        moments[Z_LIMIT, j],
    )
    return z if is_present(value) else 0.0


@inlined
def is_merge_due(row_count: int) -> bool:
    return row_count <= BLOCK_ROWS or row_count % BLOCK_ROWS == 0


@inlined
def update_mean_weight(weights: FloatArray, row_count: int) -> None:
    """Add a block's ``weights`` to the mean weight, which is their last element."""
    length, total = min(row_count, BLOCK_ROWS), 0.0
    for i in range(length):
        total += weights[i]
    weights[-1] += (total - length * weights[-1]) / row_count


@not_inlined
def update_moments(
    moments: FloatArray, block: FloatArray, column_count: int, weights: FloatArray, row_count: int
) -> None:
    """Merge the first columns of ``block`` into ``moments``, after ``row_count`` rows in total.

    ``weights`` has the weight of each row of the block, followed by the mean of all weights.
    The first block is merged from scratch after every row, and each later block once, when full.
    """
    length, unit = min(row_count, BLOCK_ROWS), weights[-1]
    # Few rows can underestimate the deviation. No z-score among n values reaches √n.
    z_limit = broadcast(min(MAX_Z_SCORE, math.sqrt(row_count)))
    for j in range(0, column_count, LANES):
        lanes = column_count - j
        mean, std = load_lanes(moments[MEAN], j, lanes), load_lanes(moments[STD], j, lanes)
        count = load_lanes(moments[COUNT], j, lanes)
        change_rate = load_lanes(moments[CHANGE_RATE], j, lanes)
        if row_count <= BLOCK_ROWS:
            count = std = broadcast(0.0)
        # A column that rarely changes has a small deviation, but its changes are not outliers.
        limit = WINSOR_LIMIT * std / compute_square_roots(change_rate)
        low, high, is_constant = mean - limit, mean + limit, std == 0
        if has_any_lane(is_constant, lanes):
            low_fence, high_fence, inlier = compute_fences(block, j, lanes, length)
            low = select_lanes(is_constant, low_fence, low)
            high = select_lanes(is_constant, high_fence, high)
            mean = select_lanes(count == 0, inlier, mean)
        new_count, clipped_count, change_count, total, squares = _sum_block(
            block, j, lanes, weights[:length], low, high, mean
        )
        # Many clipped values indicate a distribution shift, so earlier rows are downweighted.
        old_count = select_lanes(4 * clipped_count >= BLOCK_ROWS * unit, 0.25 * count, count)
        count, has_values = old_count + new_count, new_count > 0
        shift = select_lanes(has_values, total / count, 0.0)
        variance = (old_count * std * std + squares) / count - shift * shift
        new_std = compute_square_roots(max_lanes(variance, 0.0))
        # A smaller deviation is the rounding error of a constant column.
        std = select_lanes(has_values, select_lanes(new_std > 1e-14 * abs(mean), new_std, 0.0), std)
        change_count = max_lanes(old_count * change_rate + change_count, min_lanes(count, unit))
        change_rate = select_lanes(has_values, change_count / count, change_rate)
        store_lanes(moments[MEAN], j, lanes, mean + shift)
        store_lanes(moments[INVERSE_STD], j, lanes, select_lanes(std > 0, 1 / std, 0.0))
        store_lanes(moments[Z_LIMIT], j, lanes, z_limit)
        store_lanes(moments[STD], j, lanes, std)
        store_lanes(moments[COUNT], j, lanes, count)
        store_lanes(moments[CHANGE_RATE], j, lanes, change_rate)


@inlined
def _sum_block(
    block: FloatArray,
    j: int,
    lanes: int,
    weights: FloatArray,
    low: Vector,
    high: Vector,
    mean: Vector,
) -> tuple[Vector, Vector, Vector, Vector, Vector]:
    """Return weighted sums over the first ``len(weights)`` rows of the columns from ``j`` on.

    They count the values, those outside ``[low, high]`` and those that differ from the next one,
    and add the clipped values' deviations from ``mean`` and their squares.
    """
    count = clipped_count = change_count = total = squares = weight = broadcast(0.0)
    previous = mean
    for i in range(len(weights)):
        value = load_lanes(block, i * block.shape[1] + j, lanes)
        change_count = change_count + select_lanes(value != previous, weight, 0.0)
        is_valid = abs(value) <= MAX_MAGNITUDE
        weight, previous = select_lanes(is_valid, weights[i], 0.0), value
        clipped = min_lanes(max_lanes(value, low), high)
        deviation = select_lanes(is_valid, clipped - mean, 0.0)
        clipped_count = clipped_count + select_lanes(clipped != value, weight, 0.0)
        count, total = count + weight, total + weight * deviation
        squares = multiply_add(weight * deviation, deviation, squares)
    return count, clipped_count, change_count, total, squares


@inlined
def compute_fences(
    block: FloatArray, j: int, lanes: int, length: int
) -> tuple[Vector, Vector, Vector]:
    """Return outlier fences and one inlier for ``block[:length, j : j + lanes]``.

    The fences extend the range that remains when an eighth of the values, and at least one, is
    trimmed from each end. If that range is empty, they are infinite.
    """
    low = high = minimum = broadcast(0.0)
    for sign in range(-1, 2, 2):
        high = 0.0 - low
        minimum, low = _find_trimmed_minimum(block, j, lanes, length, sign)
    has_range = low < high
    margin = select_lanes(has_range, WINSOR_LIMIT * (high - low), math.inf)
    inlier = select_lanes(has_range, low, select_lanes(minimum < math.inf, minimum, 0.0))
    return inlier - margin, select_lanes(has_range, high, inlier) + margin, inlier


@inlined
def _find_trimmed_minimum(
    block: FloatArray, j: int, lanes: int, length: int, sign: float
) -> tuple[Vector, Vector]:
    """Return the minimum of ``sign`` times each column, before and after trimming."""
    count = broadcast(0.0)
    a = b = c = d = e = broadcast(math.inf)  # the five smallest values, in increasing order
    for i in range(length):
        value = load_lanes(block, i * block.shape[1] + j, lanes)
        is_valid = abs(value) <= MAX_MAGNITUDE
        count = count + select_lanes(is_valid, 1.0, 0.0)
        value = select_lanes(is_valid, sign * value, math.inf)
        e, d = min_lanes(e, max_lanes(d, value)), min_lanes(d, max_lanes(c, value))
        c, b = min_lanes(c, max_lanes(b, value)), min_lanes(b, max_lanes(a, value))
        a = min_lanes(a, value)
    return a, select_lanes(
        count < 24, select_lanes(count < 16, b, c), select_lanes(count < 32, d, e)
    )
