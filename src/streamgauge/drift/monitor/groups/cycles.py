"""Subtraction of each group's daily or weekly cycle, as an offset for each hour of the week.

A repeated value keeps the offset of its first row, so that a stuck column remains constant.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled
from streamgauge.drift.monitor.time_units import HOUR, HOURS_PER_WEEK

# Offsets into the last axis of `GroupCycles.previous`.
VALUE, OFFSET, PREVIOUS_SIZE = range(3)

# Each is a period and the width of its bins, in hours. The simplest comes first.
_CYCLES = (24, 1), (HOURS_PER_WEEK, 24), (HOURS_PER_WEEK, 1)
_MIN_CYCLE_COUNT = 2.9
_MAX_ERROR_RATIO = 0.7  # a cycle must reduce the median group's held-out squared error to this
_MAX_FLOOR_FRACTION = 0.1  # a column that often rests at its minimum has no additive cycle
_NO_OFFSETS = np.zeros((0, 0))


class GroupCycles(NamedTuple):
    """The cycles of ``columns`` in the reference's groups."""

    columns: IntArray
    lengths: IntArray  # per column: the rows of the median group in one cycle
    profiles: FloatArray  # (groups, columns, HOURS_PER_WEEK), with a mean of about 0
    previous: FloatArray  # (groups, columns, PREVIOUS_SIZE): the last row


def subtract_cycles(
    cycles: GroupCycles,
    groups: IntArray,
    values: FloatArray,
    seconds: FloatArray,
    offsets: FloatArray = _NO_OFFSETS,
) -> FloatArray:
    """Return ``values`` minus their cycles at the wall-clock ``seconds``, or minus ``offsets``."""
    residuals, (columns, _, profiles, previous) = values.copy(), cycles
    _subtract_offsets(columns, profiles, previous, groups, seconds, offsets, residuals)
    return residuals


def fit_cycles(
    groups: IntArray, values: FloatArray, seconds: FloatArray, numeric: list[int]
) -> tuple[GroupCycles | None, FloatArray]:
    """Return the cycles of the ``numeric`` columns, if any, and ``values`` without them.

    Each row's offset comes from the other cycles, so that it is no more accurate than in a feed.
    """
    has_time, group_count = ~np.isnan(seconds), int(groups.max()) + 1
    hours = (np.where(has_time, seconds, 0) // HOUR).astype(np.int64)
    span = np.ptp(hours[has_time]) + 1 if has_time.any() else 0
    binnings = [
        _Binning(groups[has_time], hours[has_time], period, width, group_count)
        for period, width in _CYCLES
        if span + width >= _MIN_CYCLE_COUNT * period
    ]
    fits = {j: fit for j in numeric if (fit := _select_cycle(binnings, values[has_time, j]))}
    if not fits:
        return None, values
    profiles = np.stack([fit.profiles for fit in fits.values()], axis=1)
    previous = np.tile([np.nan, 0.0], (group_count, len(fits), 1))
    hourly_rows = np.median(np.bincount(groups)) / span
    lengths = np.array([round(fit.period * hourly_rows) for fit in fits.values()])
    cycles = GroupCycles(np.array(list(fits)), lengths, profiles, previous)
    offsets = np.zeros((len(groups), len(fits)))
    offsets[has_time] = np.column_stack([fit.held_out_offsets for fit in fits.values()])
    return cycles, subtract_cycles(cycles, groups, values, seconds, offsets)


class _CycleFit(NamedTuple):
    profiles: FloatArray  # (groups, HOURS_PER_WEEK)
    held_out_offsets: FloatArray  # per row
    errors: FloatArray  # per group
    period: int


class _Binning:
    """The bin of each row within its group's cycle, and its cell: that bin in one cycle."""

    def __init__(
        self, groups: IntArray, hours: IntArray, period: int, width: int, group_count: int
    ) -> None:
        self.groups, self.period, self.shape = groups, period, (group_count, period // width)
        self.bins = groups * self.shape[1] + hours % period // width
        self.cells = np.unique(hours // width * group_count + groups, return_inverse=True)[1]
        self.hour_bins = np.arange(HOURS_PER_WEEK) % period // width

    def fit_profiles(self, deviations: FloatArray, weights: FloatArray) -> _CycleFit:
        """Average ``deviations``, which are 0 where ``weights`` is."""
        terms, bins, cells = (deviations, weights), self.bins, self.cells
        sums, counts = (np.bincount(bins, term, math.prod(self.shape)) for term in terms)
        cell_sums, cell_counts = (np.bincount(cells, term)[cells] for term in terms)
        offsets = (sums[bins] - cell_sums) / np.maximum(counts[bins] - cell_counts, 1)
        errors = np.bincount(self.groups, weights * (deviations - offsets) ** 2, self.shape[0])
        means = (sums / np.maximum(counts, 1)).reshape(self.shape)
        return _CycleFit(np.take(means, self.hour_bins, axis=1), offsets, errors, self.period)


def _select_cycle(binnings: list[_Binning], values: FloatArray) -> _CycleFit | None:
    """Return the cycle that predicts a column best, with zeros for the groups that lack it."""
    if not binnings:
        return None
    groups, group_count = binnings[0].groups, binnings[0].shape[0]

    def sum_by_group(terms: Any) -> FloatArray:
        return np.asarray(np.bincount(groups, terms, group_count), dtype=np.float64)

    weights, minima = 1.0 - np.isnan(values), np.full(group_count, np.inf)
    np.fmin.at(minima, groups, values)
    counts = np.maximum(sum_by_group(weights), 1)
    deviations = np.nan_to_num(values - (sum_by_group(np.nan_to_num(values)) / counts)[groups])
    selected, errors = None, (total := sum_by_group(deviations**2))
    is_used = (total > 0) & (
        sum_by_group(values == minima[groups]) <= 1 + _MAX_FLOOR_FRACTION * counts
    )
    for binning in binnings if is_used.any() else ():
        fit = binning.fit_profiles(deviations, weights)
        if np.median(fit.errors[is_used] / errors[is_used].clip(1e-300)) < _MAX_ERROR_RATIO:
            selected, errors = fit, fit.errors
    if selected:
        is_used &= errors < total
        selected.profiles[~is_used] = selected.held_out_offsets[~is_used[groups]] = 0.0
    return selected


@compiled
def _subtract_offsets(
    columns: IntArray,
    profiles: FloatArray,
    previous: FloatArray,
    groups: IntArray,
    seconds: FloatArray,
    offsets: FloatArray,
    values: FloatArray,
) -> None:
    """Subtract ``offsets`` in place, or else ``profiles``. A row without a time repeats one."""
    for i in range(len(groups)):
        group, hour = groups[i], seconds[i] // HOUR % HOURS_PER_WEEK
        for k in range(len(columns) if 0 <= group < len(previous) else 0):
            last, value = previous[group, k], values[i, columns[k]]
            if value != last[VALUE] and 0 <= hour < HOURS_PER_WEEK:
                last[OFFSET] = offsets[i, k] if len(offsets) else profiles[group, k, int(hour)]
            last[VALUE], values[i, columns[k]] = value, value - last[OFFSET]
