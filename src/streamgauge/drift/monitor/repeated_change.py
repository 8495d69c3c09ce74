"""Detection of another change in a suspended column, which has no valid thresholds.

The rows since the column's latest event are tested for a change point, in each statistic that is
suspended. The test runs only after an event, and its threshold is high, so it has no share of the
false-alarm budget.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.event import ChangeKind

MIN_STEP_DURATION = 32

_MIN_BASELINE_ROWS = 4
_THRESHOLD, _RETURN_THRESHOLD = 4.5, 3.0  # in standard errors
_CLIPPED_COUNT = 4  # in each tail
_MAX_CATEGORIES, _MAX_REFERENCE_ROWS = 8, 20_000
# The autocorrelation time of a statistic of differences: its minimum, and the fraction of the
# column's own time.
_MIN_DIFFERENCE_TIME, _DIFFERENCE_TIME_FRACTION = 1.5, 0.3


class Step(NamedTuple):
    """A change of ``kind`` in the last ``duration`` rows, of ``strength`` standard errors."""

    strength: float
    kind: ChangeKind
    duration: int
    returns_to_reference: bool


class _Statistic(NamedTuple):
    """A statistic of each row, whose mean a change of ``kind`` shifts. NaN is skipped."""

    kind: ChangeKind
    autocorrelation_time: float
    category: float = math.nan

    def compute_series(self, values: FloatArray) -> FloatArray:
        """Return the statistic of ``values``, which have one column, or two for a correlation."""
        column: FloatArray = values[:, 0]
        if self.kind == "level":
            return column
        if self.kind == "missing":
            return np.isnan(column).astype(float)
        if self.kind == "category":
            return np.where(np.isnan(column), np.nan, column == self.category)
        differences = np.diff(values, axis=0, prepend=np.nan)
        roots = np.sqrt(np.abs(differences))
        series: FloatArray = (
            roots[:, 0] if self.kind == "spread" else np.copysign(roots, differences).prod(axis=1)
        )
        return series


def find_repeated_change(
    reference: FloatArray,
    values: FloatArray,
    *,
    is_categorical: bool,
    tests_missing: bool,
    autocorrelation_time: float,
    min_size: float,
) -> Step | None:
    """Return the most significant step in ``values``, the rows since a change was detected.

    ``reference`` and ``values`` have one column, or two for a change of correlation.
    """
    reference = reference[-_MAX_REFERENCE_ROWS:]
    statistics = _list_statistics(values, is_categorical, tests_missing, autocorrelation_time)
    steps = (_find_step(statistic, reference, values, min_size) for statistic in statistics)
    return max(filter(None, steps), default=None)


def _list_statistics(
    values: FloatArray, is_categorical: bool, tests_missing: bool, time: float
) -> Iterator[_Statistic]:
    difference_time = max(_MIN_DIFFERENCE_TIME, _DIFFERENCE_TIME_FRACTION * time)
    if tests_missing:
        yield _Statistic("missing", time)
    if values.shape[1] == 2:
        yield _Statistic("correlation", difference_time)
    elif is_categorical:
        categories, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        for category in categories[np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES]]:
            yield _Statistic("category", time, category)
    else:
        yield from (_Statistic("level", time), _Statistic("spread", difference_time))


def _clip_tails(series: FloatArray) -> FloatArray:
    """Return ``series`` with its most extreme values clipped, so that outliers hide no step."""
    if len(series) <= 4 * _CLIPPED_COUNT:
        return series
    ordered = np.sort(series)
    return series.clip(ordered[_CLIPPED_COUNT], ordered[-1 - _CLIPPED_COUNT])


def _find_step(
    statistic: _Statistic, reference: FloatArray, values: FloatArray, min_size: float
) -> Step | None:
    """Test the split of the least squares step, with the highest of several variance estimates."""
    series = statistic.compute_series(values)
    rows = np.flatnonzero(~np.isnan(series))
    if (count := len(rows)) < _MIN_BASELINE_ROWS + MIN_STEP_DURATION:
        return None
    series, time = _clip_tails(series[rows]), statistic.autocorrelation_time
    centered, splits = series - series.mean(), np.arange(1, count)
    explained = np.cumsum(centered[:-1]) ** 2 * count / (splits * (count - splits))
    split = 1 + int(explained.argmax())
    unexplained = centered @ centered - explained[split - 1]
    is_inside = _MIN_BASELINE_ROWS <= split <= count - MIN_STEP_DURATION
    # This bound on the test below rejects most series early.
    if not is_inside or explained[split - 1] <= _THRESHOLD**2 * unexplained / count:
        return None

    before, after = series[:split], series[split:]
    baseline = statistic.compute_series(reference)
    baseline = _clip_tails(baseline[~np.isnan(baseline)])
    baseline = baseline if len(baseline) else before
    deviation = max(before.std(), after.std(), baseline.std(), 1e-8 * abs(series.mean()), 1e-150)
    residuals = np.concatenate([before - before.mean(), after - after.mean()]) / deviation
    phi = min(max(residuals[1:] @ residuals[:-1] / count, 0.0), 0.999)
    time = max(time, (1 + phi) / (1 - phi))

    def compute_error(first: FloatArray, second: FloatArray) -> float:
        return math.sqrt(min(time / len(first), 1) + min(time / len(second), 1))

    size = (after.mean() - before.mean()) / deviation
    strength = (abs(size) - min_size) / compute_error(before, after)
    # A ramp is part of the first change. It is smaller near the split than between the means.
    jump = (after[:MIN_STEP_DURATION].mean() - before[-MIN_STEP_DURATION:].mean()) / deviation
    centered_rows = np.arange(count) - (count - 1) / 2
    explained_by_ramp = (centered @ centered_rows) ** 2 / (centered_rows @ centered_rows)
    if not strength > _THRESHOLD or jump / size < 0.5 or explained_by_ramp > explained[split - 1]:
        return None
    old_shift, shift = ((part.mean() - baseline.mean()) / deviation for part in (before, after))
    is_returned = abs(shift) < abs(old_shift) and (
        abs(shift) < min_size + _RETURN_THRESHOLD * compute_error(baseline, after)
        or 0 < shift / old_shift < min(0.5, 1 / abs(old_shift))
    )
    return Step(float(strength), statistic.kind, len(values) - int(rows[split]), bool(is_returned))
