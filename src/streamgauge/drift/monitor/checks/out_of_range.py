"""The check for sustained values far outside the range of the reference."""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.drift.monitor.checks.base import NO_ONSET, Measurement, drop_missing
from streamgauge.drift.monitor.reference.quantiles import get_quantiles

ALARM_COUNT = 8
"""A fault begins when the values outside the bounds outnumber those inside by this many."""

RECOVERY_COUNT = 256
"""A fault ends after this many consecutive values inside the bounds."""

_EARLY_COUNT = 3
_MIN_NONZERO_FRACTION = 0.05  # below this, the quantiles would exclude normal nonzero values
_QUANTILES = 0, 0.002, 0.5, 0.998, 1
# A bound's distance from the median is a multiple of the extreme value's, since a heavy tail has
# sustained extremes. It is between two multiples of the outer quantile's, which no outlier affects.
_EXTREME_FACTOR, _MIN_FACTOR, _MAX_FACTOR = 3.0, 4.0, 12.0


class RangeCheck(NamedTuple):
    """Bounds on each column's values, and a cumulative sum of the values outside them."""

    bounds: FloatArray  # (columns, 2): lower and upper; infinite for a disabled column
    counts: IntArray  # negative during a fault: minus the number of values until it ends
    onsets: IntArray

    def find_early_onset(self, column: int, row_count: int) -> int:
        """Return the onset of a few values outside the bounds."""
        return int(self.onsets[column]) if self.counts[column] >= _EARLY_COUNT else NO_ONSET

    def measure_fault(self, column: int, reference: FloatArray, values: FloatArray) -> Measurement:
        """Return the reference's mean, and that of the values outside the more violated bound."""
        present, (lower, upper) = drop_missing(values), self.bounds[column]
        outside = max(present[present > upper], present[present < lower], key=len)
        after = outside if len(outside) else present
        return Measurement("range", float(drop_missing(reference).mean()), float(after.mean()))


@inlined
def update_range(check: RangeCheck, j: int, value: float, row: int) -> int:
    """Process a finite ``value`` of column ``j``. Return the onset of its current fault."""
    count = check.counts[j]
    if check.bounds[j, 0] <= value <= check.bounds[j, 1]:
        if count == 0:
            return NO_ONSET
        # A change of unit leaves 0 as it is, so that value is no evidence against one.
        count += 1 if count < 0 else -1 if value else 0
    elif count < 0 or count + 1 >= ALARM_COUNT:
        count = -RECOVERY_COUNT
    else:
        if count == 0:
            check.onsets[j] = row
        count += 1
    check.counts[j] = count
    onset: int = check.onsets[j] if count < 0 else NO_ONSET
    return onset


def create_range_check(column_count: int) -> RangeCheck:
    """Return a check in which every column is disabled."""
    counts = np.zeros(column_count, dtype=np.int64)
    return RangeCheck(np.tile([-np.inf, np.inf], (column_count, 1)), counts, counts.copy())


def fit_range_bounds(check: RangeCheck, j: int, column: FloatArray) -> None:
    """Set the bounds of column ``j`` from a reference, unless it is constant."""
    if not len(values := drop_missing(column)):
        return
    if np.count_nonzero(values) < _MIN_NONZERO_FRACTION * len(values):
        values = np.append(values[values != 0], 0.0)
    minimum, lower, median, upper, maximum = get_quantiles(np.sort(values), _QUANTILES)
    if (width := upper - lower) > 1e-9 * abs(median):
        distances = np.array([median - lower, upper - median])
        bounds = np.maximum(_MIN_FACTOR * distances, distances + width)
        extremes = _EXTREME_FACTOR * np.array([median - minimum, maximum - median])
        bounds = np.maximum(bounds, np.minimum(extremes, _MAX_FACTOR * distances))
        check.bounds[j] = median - bounds[0], median + bounds[1]
