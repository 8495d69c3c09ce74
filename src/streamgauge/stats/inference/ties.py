"""Ranking in which values that differ only by floating-point error are tied."""

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray, IntArray

# Much larger than the rounding error of a mean of doubles, and much smaller than the precision
# of any measured score.
RELATIVE_TOLERANCE = 1e-12


def find_group_starts(sorted_rows: FloatArray, tolerance: FloatArray | float) -> BoolArray:
    """Mark the first value of each tie group: one that exceeds the previous by over ``tolerance``.

    Equal infinities are tied.
    """
    if isinstance(tolerance, np.ndarray):
        tolerance = np.maximum(tolerance[:, 1:], tolerance[:, :-1])
    is_start = np.ones(sorted_rows.shape, dtype=bool)
    with np.errstate(invalid="ignore", over="ignore"):
        is_start[:, 1:] = np.diff(sorted_rows, axis=1) > tolerance
    return is_start


def compute_doubled_midranks(is_start: BoolArray) -> IntArray:
    """Return the midranks of sorted rows from `find_group_starts`, doubled to make them integers.

    >>> compute_doubled_midranks(np.array([[True, True, False, True]])).tolist()
    [[2, 5, 5, 8]]
    """
    row_count, column_count = is_start.shape
    ranks = np.tile(2 * np.arange(1, column_count + 1), (row_count, 1))
    has_ties = ~is_start.all(axis=1)
    start_indices = np.flatnonzero(is_start[has_ties])
    group_sizes = np.diff(start_indices, append=has_ties.sum() * column_count)
    midranks = 2 * (start_indices % column_count) + group_sizes + 1
    ranks[has_ties] = np.repeat(midranks, group_sizes).reshape(-1, column_count)
    return ranks


def compute_magnitudes(values: FloatArray) -> FloatArray:
    """Return the absolute values that tolerances are relative to; 0 for non-finite values."""
    return np.where(np.isfinite(values), np.abs(values), 0.0)


def rank_rows(losses: FloatArray, magnitudes: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return ``losses`` with tied values made identical, and their ascending doubled midranks."""
    order = np.argsort(losses, axis=1)
    sorted_rows = np.take_along_axis(losses, order, axis=1)
    tolerances = RELATIVE_TOLERANCE * np.take_along_axis(magnitudes, order, axis=1)
    is_start = find_group_starts(sorted_rows, tolerances)
    group_minima = np.maximum.accumulate(np.where(is_start, sorted_rows, -np.inf), axis=1)
    merged, ranks = np.empty_like(losses), np.empty(losses.shape, dtype=np.int64)
    np.put_along_axis(merged, order, group_minima, axis=1)
    np.put_along_axis(ranks, order, compute_doubled_midranks(is_start), axis=1)
    return merged, ranks
