"""Detection of calendar columns: functions of the time, whose distribution changes by design."""

from collections.abc import Hashable, Sequence

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.drift.monitor.time_units import DAY, HOUR, WEEK
from streamgauge.tabular.column_names import split_words

# A reference may not show these columns change, as with the year, so their names decide.
_CALENDAR_WORDS = {"year", "yr", "month", "mnth", "mon", "mo", "season", "quarter", "qtr", "week"}
_CALENDAR_WORDS |= {"wk", "day", "weekday", "weekend", "workday", "workingday", "holiday", "date"}
_CALENDAR_WORDS |= {"dow", "doy", "dom", "woy", "dayofweek", "dayofyear", "dayofmonth", "hour"}
_CALENDAR_WORDS |= {"hr", "weekofyear", "dst", "semester"}
_MODIFIER_WORDS = {"is", "of", "the", "iso", "fiscal", "public", "bank", "school", "business"}
_MODIFIER_WORDS |= {"working", "work", "name", "number", "num", "no", "id", "index", "flag"}
_MODIFIER_WORDS |= {"sin", "cos", "status", "type", "local", "utc", "calendar"}
_MIN_REPEATED_VALUES = 20
_MAX_MISMATCH_FRACTION = 0.002  # allows for a few wrong times


def find_calendar_columns(
    rows: FloatArray, names: Sequence[Hashable], columns: list[int], times: FloatArray
) -> list[int]:
    """Return those of ``columns`` that are functions of ``times``, on the local or the UTC clock.

    >>> hours = np.arange(200.0)
    >>> rows = np.column_stack([hours % 24, np.sin(hours), np.zeros(200)])
    >>> times = np.column_stack([hours * 3600, np.zeros(200)])
    >>> find_calendar_columns(rows, ["a", "b", "year"], [0, 1, 2], times)
    [0, 2]
    """
    has_time = ~np.isnan(times[:, 0])
    rows, times = rows[has_time], times[has_time]
    clocks = [times.sum(axis=1), *[times[:, 0]] * bool(times[:, 1].any())]
    keys = [key for seconds in clocks for key in _compute_keys(seconds)]
    year = int(np.datetime64(int(clocks[0][-1]), "s").astype("M8[Y]").astype(int)) + 1970
    selected = []
    for j in columns:
        values, words = rows[:, j], set(split_words(str(names[j]))) - _MODIFIER_WORDS
        if words and words <= _CALENDAR_WORDS:
            # A heart rate may be named "hr", so the values must be possible too.
            distinct_count = len(np.unique(values))
            is_calendar = distinct_count <= 366 and (
                not {"hr", "hour"} & words or np.nanmax(values, initial=0) <= 24
            )
        else:
            is_calendar = bool((values == year).all())
        if is_calendar or any(_is_function(values, *key) for key in keys):
            selected.append(j)
    return selected


def find_hour_column(rows: FloatArray, columns: list[int], days: FloatArray) -> int | None:
    """Return a column with the hour of the day, given the date of each row in ``days``."""
    is_same_day = np.diff(days) == 0
    for j in columns if is_same_day.any() else ():
        hours = rows[:, j]
        if np.isin(hours, np.arange(25)).all() and len(np.unique(hours)) >= 6:
            steps = np.diff(hours)
            if (steps[is_same_day] >= 0).mean() > 0.99 and (steps[~is_same_day] < 0).mean() > 0.9:
                return j
    return None


def _compute_keys(seconds: FloatArray) -> list[tuple[IntArray, IntArray, float]]:
    """Return for each calendar field the rows that share it with the next in its order."""
    dates = (seconds // DAY).astype("M8[D]")
    months = dates.astype("M8[M]")
    fields = (
        seconds % DAY // HOUR,
        seconds % DAY // 60,
        seconds % WEEK // HOUR,
        seconds % WEEK // DAY,
        seconds % HOUR // 60,
        (dates - months).astype(np.int64),
        months.astype(np.int64),
    )
    keys = []
    for field in fields:
        order = np.argsort(field, kind="stable")
        is_pair = np.diff(field[order]) == 0
        first, second = order[:-1][is_pair], order[1:][is_pair]
        # Only a value that recurs after others is evidence. For the month, any change must be at
        # a month's boundary instead.
        is_evidence = (second - first > 1) & (np.abs(seconds[second] - seconds[first]) >= HOUR)
        evidence = len(first) if field is fields[-1] else int(is_evidence.sum())
        keys.append((first, second, float(evidence)))
    return keys


def _is_function(values: FloatArray, first: IntArray, second: IntArray, evidence: float) -> bool:
    """Return whether ``values`` vary, but not between the rows ``first`` and ``second``."""
    change_count = int(np.count_nonzero(np.diff(values[~np.isnan(values)])))
    if evidence < _MIN_REPEATED_VALUES or not change_count:
        return False
    mismatch_count = int(np.count_nonzero(np.abs(values[first] - values[second]) > 1e-9))
    is_monthly = evidence == len(first)
    is_supported = is_monthly or (change_count >= 3 and evidence >= len(values) / 2 / 60)
    return is_supported and mismatch_count <= _MAX_MISMATCH_FRACTION * min(evidence, change_count)
