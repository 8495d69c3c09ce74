"""A sliding window of labeled rows, and the search for a row's nearest neighbors in it.

The distance is the sum over columns of w·|Δx|/σ, or of its square. Two different categories are
`CATEGORY_DISTANCE` apart, and a missing value is `MISSING_DISTANCE` from every value.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined, not_inlined
from streamgauge.learners.preprocessing.raw_row import (
    IS_CATEGORY,
    VALUE,
    RawRow,
    get_column_capacity,
    get_column_count,
)
from streamgauge.learners.preprocessing.scaling import INVERSE_STD, MEAN, STD, clip

CATEGORY_DISTANCE = 2.0
MISSING_DISTANCE = 1.0
_MAX_FLOAT32 = 1e37
# An origin moves to the mean if it is this many standard deviations away, to keep float32 precise.
_MAX_ORIGIN_DISTANCE = 100.0
# Offsets into `Window.counts`.
ROW_COUNT, CLASS_COUNT = range(2)
# Rows of `Neighbors.scratch`.
DISTANCE, POSITION = range(2)


class Window(NamedTuple):
    values: NDArray[np.float32]  # column, ring position; relative to the column's origin
    origins: FloatArray
    labels: NDArray[np.int32]
    weights: FloatArray
    counts: IntArray
    scratch: NDArray[np.float32]  # the distance to each position


class Neighbors(NamedTuple):
    scratch: FloatArray  # a column for each neighbor, nearest first


def create_window(row: RawRow, size: int) -> Window:
    return Window(
        values=np.full((get_column_capacity(row), size), np.nan, np.float32),
        origins=np.zeros(get_column_capacity(row)),
        labels=np.zeros(size, np.int32),
        weights=np.zeros(size),
        counts=np.zeros(CLASS_COUNT + 1, np.int64),
        scratch=np.zeros(size, np.float32),
    )


@inlined
def get_length(window: Window) -> int:
    return int(min(window.counts[ROW_COUNT], len(window.labels)))


@inlined
def _convert_to_float32(value: float) -> np.float32:
    return np.float32(clip(value, -_MAX_FLOAT32, _MAX_FLOAT32))


@inlined
def get_query(window: Window, row: RawRow, j: int) -> np.float32:
    """Return the row's value in column ``j``, in the window's representation."""
    return _convert_to_float32(row.scratch[VALUE, j] - window.origins[j])


@inlined
def get_inverse_scale(row: RawRow, j: int) -> float:
    """Return 1/σ, or 0 for a column that has been constant."""
    inverse_std = float(row.moments[INVERSE_STD, j])
    if row.scratch[IS_CATEGORY, j]:
        return CATEGORY_DISTANCE if inverse_std > 0 else 0.0
    return inverse_std if inverse_std < _MAX_FLOAT32 else 0.0


@inlined
def compute_difference(
    query: np.float32, value: np.float32, scale: np.float32, is_category: bool
) -> np.float32:
    """Return one column's unweighted contribution to the distance."""
    difference = abs(query - value)
    if is_category and difference > 0:
        difference = np.float32(1)
    return np.float32(MISSING_DISTANCE) if math.isnan(difference) else difference * scale


@not_inlined
def compute_distances(
    window: Window, row: RawRow, log_weights: FloatArray, is_squared: bool
) -> None:
    """Write the row's distance from each stored row to ``window.scratch``.

    Without ``log_weights``, each column has weight 1.
    """
    distances = window.scratch[: get_length(window)]
    distances.fill(0)
    for j in range(get_column_count(row)):
        query, scale = get_query(window, row, j), np.float32(get_inverse_scale(row, j))
        if scale > 0 and not math.isnan(query):
            values, is_category = window.values[j], row.scratch[IS_CATEGORY, j] != 0
            weight = np.float32(math.exp(log_weights[j]) if len(log_weights) else 1.0)
            for i in range(len(distances)):
                difference = compute_difference(query, values[i], scale, is_category)
                distances[i] += (difference if is_squared else weight) * difference


@not_inlined
def scan_neighbors(window: Window, neighbors: Neighbors, start_age: int, stop_age: int) -> int:
    """Merge the rows with these ages into the nearest neighbors, and return their number.

    The newest row has age 0, and wins ties. Earlier calls must have covered the younger rows.
    """
    found, capacity = neighbors.scratch, neighbors.scratch.shape[1]
    stop_age = min(stop_age, get_length(window))
    count = min(start_age, stop_age, capacity)
    limit, age = np.float32(found[DISTANCE, capacity - 1]), start_age
    while age < stop_age:  # the ages are at most two contiguous ranges of positions
        newest = (window.counts[ROW_COUNT] - 1 - age) % len(window.labels)
        length = min(stop_age - age, newest + 1)
        for offset in range(length):
            distance = window.scratch[np.uint64(newest - offset)]
            if distance < limit or count < capacity:
                count = min(count + 1, capacity)
                _insert_neighbor(found, count - 1, distance, newest - offset)
                limit = np.float32(found[DISTANCE, capacity - 1])
        age += length
    return count


@inlined
def _insert_neighbor(found: FloatArray, rank: int, distance: float, position: int) -> None:
    """Overwrite the neighbor at ``rank``, and move the new one up to its sorted index."""
    while rank > 0 and found[DISTANCE, rank - 1] > distance:
        found[DISTANCE, rank] = found[DISTANCE, rank - 1]
        found[POSITION, rank] = found[POSITION, rank - 1]
        rank -= 1
    found[DISTANCE, rank], found[POSITION, rank] = distance, position


@inlined
def add_row(window: Window, row: RawRow, label: int, weight: float) -> None:
    """Store the row, whose moments must have been updated, over the oldest one."""
    position = window.counts[ROW_COUNT] % len(window.labels)
    for j in range(get_column_count(row)):
        shift = window.origins[j] - row.moments[MEAN, j]
        is_distant = abs(shift) > _MAX_ORIGIN_DISTANCE * row.moments[STD, j]
        if is_distant and not row.scratch[IS_CATEGORY, j]:
            window.origins[j] = row.moments[MEAN, j]
            for i in range(get_length(window)):
                window.values[j, i] = _convert_to_float32(window.values[j, i] + shift)
        window.values[j, position] = get_query(window, row, j)
    window.labels[position], window.weights[position] = label, weight
    window.counts[ROW_COUNT] += 1
    window.counts[CLASS_COUNT] = max(window.counts[CLASS_COUNT], label + 1)
