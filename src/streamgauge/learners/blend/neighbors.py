"""Blend's ring buffer of recent rows, for experience replay and nearest-neighbor regression."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined, vectorized_sum
from streamgauge.learners.preprocessing.features import Shape

NEIGHBOR_COUNT = 8
# With many columns the buffer has fewer rows, so that a search reads about SEARCH_ELEMENTS values.
MIN_ROWS, MAX_ROWS, SEARCH_ELEMENTS = 128, 1024, 65_536
# Extra slots that keep the feature arrays from mapping to the same cache set.
PADDING = 16
# Rows of `ReplayBuffer.outcomes`.
TARGET, RESIDUAL, SAMPLE_WEIGHT = range(3)
MAX_KEY = 2**31 - 1
INVERSE_GOLDEN_RATIO = 0.6180339887498949


class SortKeys(NamedTuple):
    """A second scratch array for `ReplayBuffer`. Prediction may write only to ``scratch``."""

    scratch: NDArray[np.uint32]  # the key of each slot, followed by the nearest slots


class ReplayBuffer(NamedTuple):
    features: NDArray[np.float32]  # (features, slots); row r is in slot r modulo the slot count
    outcomes: FloatArray
    keys: SortKeys
    scratch: NDArray[np.float32]  # the distance to each slot; its length is a power of two


def compute_slot_count(shape: Shape) -> int:
    row_limit = min(max(SEARCH_ELEMENTS // shape.columns, MIN_ROWS), MAX_ROWS)
    return 1 << (row_limit.bit_length() - 1)


def create_replay_buffer(shape: Shape) -> ReplayBuffer:
    slot_count = compute_slot_count(shape)
    return ReplayBuffer(
        features=np.zeros((shape.capacity, slot_count + PADDING), dtype=np.float32),
        outcomes=np.zeros((SAMPLE_WEIGHT + 1, slot_count)),
        keys=SortKeys(np.zeros(slot_count + NEIGHBOR_COUNT, dtype=np.uint32)),
        scratch=np.zeros(slot_count, dtype=np.float32),
    )


@inlined
def store_row(
    buffer: ReplayBuffer, row_index: int, x: FloatArray, y: float, residual: float, weight: float
) -> None:
    slot = row_index % len(buffer.scratch)
    for j in range(len(x)):
        buffer.features[j, slot] = x[j]
    buffer.outcomes[TARGET, slot], buffer.outcomes[RESIDUAL, slot] = y, residual
    buffer.outcomes[SAMPLE_WEIGHT, slot] = weight


@inlined
def sample_index(position: int, length: int) -> int:
    """Return the index below ``length`` at this ``position`` of a low-discrepancy sequence."""
    return int(position * INVERSE_GOLDEN_RATIO % 1.0 * length)


@inlined
def sample_row(buffer: ReplayBuffer, row_count: int, position: int, out: FloatArray) -> int:
    """Copy a row, chosen by `sample_index`, to ``out``, and return its slot."""
    slot = sample_index(position, min(row_count, len(buffer.scratch)))
    for j in range(len(out)):
        out[j] = buffer.features[j, slot]
    return slot


@vectorized_sum
def _compute_distances(
    buffer: ReplayBuffer, x: FloatArray, feature_weights: FloatArray, stored_count: int
) -> None:
    """Write the weighted squared distance from ``x`` to each stored row to ``buffer.scratch``."""
    distances = buffer.scratch[:stored_count]
    for i in range(len(distances)):
        distances[i] = 0
    for j in range(len(x)):
        column, value, weight = buffer.features[j], np.float32(x[j]), np.float32(feature_weights[j])
        for i in range(len(distances)):
            difference = column[i] - value
            distances[i] += weight * difference * difference


@inlined
def _compute_keys(
    buffer: ReplayBuffer, row_count: int, excluded_count: int, stored_count: int
) -> None:
    """Give each slot a key that sorts by distance, and by age among nearly equal distances.

    Non-negative floats sort like their bit patterns, so the lowest bits can hold the row's age.
    """
    keys, mask = buffer.keys.scratch[:stored_count], len(buffer.scratch) - 1
    for i in range(len(keys)):
        bits = np.float32(buffer.scratch[i]).view(np.uint32)
        keys[i] = np.uint32(bits | mask) - np.uint32(mask - ((row_count - 1 - i) & mask))
    for age in range(excluded_count):
        keys[(row_count - 1 - age) & mask] = MAX_KEY


@inlined
def _find_next_key(keys: NDArray[np.uint32], lower_bound: int) -> int:
    """Return the smallest key of at least ``lower_bound``, without branches: smaller keys wrap."""
    min_difference = np.uint32(MAX_KEY)
    for i in range(len(keys)):
        min_difference = min(min_difference, np.uint32(keys[i] - lower_bound))
    return lower_bound + int(np.int64(min_difference))


@inlined
def predict_neighbors(
    buffer: ReplayBuffer,
    row_count: int,
    x: FloatArray,
    feature_weights: FloatArray,
    min_age: int,
) -> tuple[float, float]:
    """Return the inverse-distance weighted mean target and residual of the nearest rows.

    The newest ``min_age`` rows are excluded, up to half of the stored rows.
    """
    slot_count = len(buffer.scratch)
    stored_count = min(row_count, slot_count)
    excluded_count = min(min_age, stored_count // 2)
    neighbor_count = min(NEIGHBOR_COUNT, stored_count - excluded_count)
    if not neighbor_count:
        return 0.0, 0.0
    _compute_distances(buffer, x, feature_weights, stored_count)
    _compute_keys(buffer, row_count, excluded_count, stored_count)
    key, mask, slots = -1, slot_count - 1, buffer.keys.scratch[slot_count:]
    for k in range(neighbor_count):
        key = _find_next_key(buffer.keys.scratch[:stored_count], key + 1)
        slots[k] = (row_count - 1 - key) & mask
    total_weight = target = residual = 0.0
    smoothing = 0.02 * buffer.scratch[slots[neighbor_count - 1]] + 1e-30
    for k in range(neighbor_count):
        weight = buffer.outcomes[SAMPLE_WEIGHT, slots[k]] / (buffer.scratch[slots[k]] + smoothing)
        total_weight += weight
        target += weight * buffer.outcomes[TARGET, slots[k]]
        residual += weight * buffer.outcomes[RESIDUAL, slots[k]]
    return target / total_weight, residual / total_weight
