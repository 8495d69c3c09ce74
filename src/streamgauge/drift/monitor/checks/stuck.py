"""The check for a run of equal values that is far longer than those of the reference."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.drift.monitor.checks.base import NO_ONSET, Measurement, drop_missing, find_runs

MIN_RUN_LENGTH = 16
MAX_POINT_MASSES = 8
_POINT_MASS_RATIO = 2  # between the longest runs of a point mass and of the other values
_MIN_FACTOR, _MAX_FACTOR = 4, 64  # a limit is this multiple of the longest run in the reference


class StuckCheck(NamedTuple):
    """Limits on the length of a run, and each column's current run. It skips missing values."""

    limits: IntArray  # 0 disables a column
    point_masses: FloatArray  # (columns, MAX_POINT_MASSES): values with a higher limit, or NaN
    point_mass_limits: IntArray
    run_values: FloatArray
    run_lengths: IntArray
    run_onsets: IntArray

    def find_early_onset(self, column: int, row_count: int) -> int:
        """Return the onset of a run that is longer than those of the reference."""
        limit = _get_limit(self, column)
        is_long = 0 < limit <= _MIN_FACTOR * (self.run_lengths[column] - 1)
        return int(self.run_onsets[column]) if is_long else NO_ONSET

    def measure_fault(self, column: int, reference: FloatArray, values: FloatArray) -> Measurement:
        """Return the reference's mean and the repeated value."""
        present = drop_missing(reference)
        mean = float(present.mean()) if len(present) else math.nan
        return Measurement("stuck", mean, float(drop_missing(values)[0]))


@inlined
def _get_limit(check: StuckCheck, j: int) -> int:
    limit: int = check.limits[j]
    for k in range(MAX_POINT_MASSES):
        if check.point_masses[j, k] == check.run_values[j]:
            limit = max(limit, check.point_mass_limits[j, k])
    return limit


@inlined
def _add_point_mass(check: StuckCheck, j: int) -> None:
    """Raise the limit of a reported run's value, so that only a longer run is reported again."""
    slot = 0
    for k in range(MAX_POINT_MASSES):
        if check.point_mass_limits[j, k] < check.point_mass_limits[j, slot]:
            slot = k
    check.point_masses[j, slot] = check.run_values[j]
    check.point_mass_limits[j, slot] = 2 * check.run_lengths[j]


@inlined
def update_stuck(check: StuckCheck, j: int, value: float, row: int) -> int:
    """Process a finite ``value`` of column ``j``. Return the onset of a run at its limit."""
    if value != check.run_values[j]:
        if 0 < check.limits[j] <= check.run_lengths[j] >= _get_limit(check, j):
            _add_point_mass(check, j)
        check.run_values[j], check.run_lengths[j], check.run_onsets[j] = value, 1, row
        return NO_ONSET
    check.run_lengths[j] += 1
    if 0 < check.limits[j] <= check.run_lengths[j] >= _get_limit(check, j):
        onset: int = check.run_onsets[j]
        return onset
    return NO_ONSET


def create_stuck_check(column_count: int) -> StuckCheck:
    """Return a check in which every column is disabled."""
    shape = column_count, MAX_POINT_MASSES
    return StuckCheck(
        limits=np.zeros(column_count, dtype=np.int64),
        point_masses=np.full(shape, np.nan),
        point_mass_limits=np.zeros(shape, dtype=np.int64),
        run_values=np.full(column_count, np.nan),
        run_lengths=np.zeros(column_count, dtype=np.int64),
        run_onsets=np.zeros(column_count, dtype=np.int64),
    )


def fit_stuck_limits(check: StuckCheck, j: int, column: FloatArray, rate: float) -> None:
    """Raise the limits of column ``j`` to those of a reference, for ``rate`` false alarms a row.

    Earlier limits are never lowered, because a later reference is shorter and shows fewer runs.
    """
    values, lengths = find_runs(drop_missing(column))
    if len(values) < 2:
        return
    if lengths.max() <= _POINT_MASS_RATIO:  # the usual case, which needs no sorting
        check.limits[j] = max(check.limits[j], MIN_RUN_LENGTH)
        return
    distinct, indices, counts = np.unique(values, return_inverse=True, return_counts=True)
    longest = np.zeros(len(distinct), dtype=np.int64)
    np.maximum.at(longest, indices, lengths)
    # Most values determine the general limit, which also applies to unseen values.
    order = np.argsort(-longest, kind="stable")
    typical = longest[order[min(MAX_POINT_MASSES, len(distinct) // 4)]]
    masses, others = np.split(order, [np.count_nonzero(longest > _POINT_MASS_RATIO * typical)])
    total_rate = rate * len(column)
    general_limit = _compute_limit(int(longest[others[0]]), int(counts[others].sum()), total_rate)
    check.limits[j] = max(check.limits[j], general_limit)

    pairs = [
        (_compute_limit(int(longest[k]), int(counts[k]), total_rate), distinct[k]) for k in masses
    ]
    pairs += zip(check.point_mass_limits[j], check.point_masses[j], strict=True)
    limits = {value: limit for limit, value in sorted(pairs) if limit}
    for k, value in enumerate(sorted(limits, key=lambda v: -limits[v])[:MAX_POINT_MASSES]):
        check.point_masses[j, k], check.point_mass_limits[j, k] = value, limits[value]


def _compute_limit(longest: int, run_count: int, total_rate: float) -> int:
    """Return a length that ``total_rate`` of ``run_count`` further runs are expected to reach.

    An exponential length exceeds c times the maximum of K others with probability K B(c + 1, K).
    """
    factors = np.arange(_MIN_FACTOR, _MAX_FACTOR)
    expected_counts = float(run_count) ** 2 * np.exp(betaln(factors + 1, run_count))
    # Runs of one or two rows are too discrete for that formula, and the minimum covers them.
    factor = _MIN_FACTOR + np.count_nonzero(expected_counts > total_rate) * (longest > 2)
    return max(int(factor * longest), MIN_RUN_LENGTH)
