"""The check for a run of missing values that is far longer than the earlier ones."""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.drift.monitor.checks.base import NO_ONSET, Measurement, find_runs

FIRST_LIMIT = 8
"""The limit until a column has had a run of at least half this length."""

_MAX_LIMIT, _MAX_LIMIT_FACTOR = 500, 3  # a limit is at most 500 rows, or 3 times the longest run

# Offsets into a row of `MissingRunCheck.statistics`.
RATE, REFERENCE_ROWS, RUN_COUNT, LENGTH_SUM, SQUARED_LENGTH_SUM, LONGEST, STATISTIC_COUNT = range(7)


class MissingRunCheck(NamedTuple):
    """Statistics of each column's completed runs of missing values, and its current run."""

    statistics: FloatArray  # a RATE, in false alarms a row, of 0 disables a column
    run_lengths: IntArray

    def find_early_onset(self, column: int, row_count: int) -> int:
        """Return the onset of the current run. An alarm for missing values includes it."""
        length = int(self.run_lengths[column])
        return row_count - length if 2 * length >= FIRST_LIMIT else NO_ONSET

    def measure_fault(self, column: int, reference: FloatArray, values: FloatArray) -> Measurement:
        """Return the fractions of missing values."""
        fractions = (float(np.isnan(x).mean()) for x in (reference, values))
        return Measurement("missing", *fractions)


@inlined
def compute_run_limit(statistics: FloatArray, row: int) -> float:
    """Return the predictive quantile of exponential run lengths, at feed row ``row``."""
    if 2 * statistics[LONGEST] < FIRST_LIMIT:
        return FIRST_LIMIT
    count, mean = statistics[RUN_COUNT], statistics[SQUARED_LENGTH_SUM] / statistics[LENGTH_SUM]
    allowed_count = (statistics[REFERENCE_ROWS] + row) * statistics[RATE]
    quantile = count * mean * ((count / allowed_count) ** (1 / count) - 1)
    limit: float = min(quantile, max(_MAX_LIMIT, _MAX_LIMIT_FACTOR * statistics[LONGEST]))
    return max(limit, FIRST_LIMIT)


@inlined
def _add_run(statistics: FloatArray, length: int) -> None:
    statistics[RUN_COUNT] += 1
    statistics[LENGTH_SUM] += length
    statistics[SQUARED_LENGTH_SUM] += float(length) ** 2
    statistics[LONGEST] = max(statistics[LONGEST], length)


@inlined
def update_missing_run(check: MissingRunCheck, j: int, value: float, row: int) -> int:
    """Process a ``value`` of column ``j``. Return the onset of a run at its limit."""
    length: int = check.run_lengths[j]
    if math.isfinite(value):
        if length:
            _add_run(check.statistics[j], length)
            check.run_lengths[j] = 0
    elif check.statistics[j, RATE] > 0:
        check.run_lengths[j] = length + 1
        if length + 1 >= compute_run_limit(check.statistics[j], row - length):
            return row - length
    return NO_ONSET


def create_missing_run_check(column_count: int) -> MissingRunCheck:
    """Return a check in which every column is disabled."""
    statistics = np.zeros((column_count, STATISTIC_COUNT))
    return MissingRunCheck(statistics, np.zeros(column_count, dtype=np.int64))


def fit_missing_runs(check: MissingRunCheck, j: int, column: FloatArray, rate: float) -> None:
    """Enable column ``j`` with the runs of a reference, unless it already has statistics."""
    statistics = check.statistics[j]
    if not statistics[REFERENCE_ROWS]:
        is_missing, lengths = find_runs(np.isnan(column))
        for length in lengths[is_missing].tolist():
            _add_run(statistics, length)
        statistics[REFERENCE_ROWS] = len(column)
    statistics[RATE] = rate
