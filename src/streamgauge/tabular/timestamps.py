"""Timestamps, parsed one value or one batch at a time with the same result.

A timestamp is two floats: seconds since 1970, and the UTC offset in seconds. A naive time has its
wall-clock seconds and the offset 0. A missing time is NaN.
"""

import math
import re
from collections.abc import Hashable, Sequence
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import narwhals as nw

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError
from streamgauge.tabular.date_text import infer_day_first, parse_datetime
from streamgauge.tabular.values import is_missing

type Timestamp = tuple[float, float]

MISSING_TIME: Timestamp = math.nan, 0.0
MIN_SECONDS, MAX_SECONDS = -6.2e10, 2.53e11  # within the years 1 to 9999

_EPOCH = datetime(1970, 1, 1)
_MAX_UNIX_SECONDS = 1e10
_MAX_UNIX_TIME = _MAX_UNIX_SECONDS * 1e9  # in nanoseconds
_MIN_EVIDENT_SECONDS = 6.3e8  # a smaller number, before 1990, is probably not a time
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])(\d{6})?")
_NUMBER = re.compile(r"-?\d+(\.\d*)?([eE]\+?\d+)?")
_DATE_AND_TIME = re.compile(r"(\S+) (\d\d?):(\d\d)(?::(\d\d))?")
_SAMPLE_SIZE = 200


class TimeFormat(NamedTuple):
    """How the values of the time column ``name`` are read.

    Attributes
    ----------
    is_required
        Whether an invalid value is an error. Otherwise it is a missing time.
    is_aware
        Whether the times have a UTC offset. Unix times do.
    is_compact
        Whether a number is YYYYMMDD or YYYYMMDDhhmmss, not a Unix time in s, ms, µs or ns.
    day_first
        Whether ``01/02/2024`` is 1 February, or None if that is unknown.
    """

    name: Hashable
    is_required: bool
    is_aware: bool = False
    is_compact: bool = False
    day_first: bool | None = None

    def parse_value(self, value: Any) -> Timestamp:
        """Return the timestamp of one value."""
        try:
            timestamp, is_aware = self._convert_value(value)
            if is_aware == self.is_aware or math.isnan(timestamp[0]):
                return timestamp
            raise InputError(
                f"time_column {self.name!r} has {str(value)[:60]!r}, but earlier times "
                f"{'have a' if self.is_aware else 'have no'} time zone. Use one kind throughout."
            )
        except InputError:
            if self.is_required:
                raise
            return MISSING_TIME

    def parse_column(self, column: Any) -> FloatArray:
        """Return the timestamps of a list, an array or a narwhals series, with shape (rows, 2)."""
        if not isinstance(column, list | np.ndarray):
            if column.dtype == nw.Datetime and bool(column.dtype.time_zone) == self.is_aware:
                wall = _count_seconds(column.dt.replace_time_zone(None).to_numpy())
                if not self.is_aware:
                    return np.column_stack([wall, np.zeros(len(wall))])
                utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
                seconds = _count_seconds(utc.to_numpy())
                return np.column_stack([seconds, np.nan_to_num(np.round(wall - seconds))])
            column = column.to_list()
        if isinstance(column, np.ndarray) and column.dtype.kind == "M" and not self.is_aware:
            return np.column_stack([_count_seconds(column), np.zeros(len(column))])
        values = _list_values(column)
        if self.is_aware and not self.is_compact and {*map(type, values)} <= {int, float}:
            numbers = np.array(values)
            if numbers.dtype != object and ((numbers >= 0) & (numbers <= _MAX_UNIX_TIME)).all():
                return np.column_stack([_convert_unix_times(numbers), np.zeros(len(numbers))])
        timestamps: list[float] = []
        previous, timestamp = object(), MISSING_TIME
        for value in values:
            if type(value) is not str or type(previous) is not str or value != previous:
                previous, timestamp = value, self.parse_value(value)
            timestamps += timestamp
        return np.array(timestamps).reshape(-1, 2)

    def to_datetime(self, seconds: float, offset: float) -> datetime | None:
        """Return a timestamp as a datetime, or None if it is missing."""
        if not MIN_SECONDS < seconds < MAX_SECONDS:
            return None
        wall = _EPOCH + timedelta(seconds=seconds) + timedelta(seconds=offset)
        return wall.replace(tzinfo=timezone(timedelta(seconds=offset))) if self.is_aware else wall

    def _convert_value(self, value: Any) -> tuple[Timestamp, bool]:
        """Return the timestamp of ``value``, and whether it has a time zone."""
        moment = value
        if isinstance(value, str):
            moment = self._parse_text(value.strip())
        elif isinstance(value, np.datetime64):
            moment = value.astype("M8[us]").item()
            moment = "" if isinstance(moment, int) else moment  # beyond the year 9999
        elif hasattr(value, "to_timestamp"):  # a pandas Period
            moment = value.to_timestamp()
        if type(moment) is not datetime:
            if is_missing(moment):
                return MISSING_TIME, False
            if isinstance(moment, Real | Decimal) and not isinstance(moment, bool | np.timedelta64):
                moment = self._convert_number(moment)
            elif isinstance(moment, datetime):
                moment = datetime.combine(moment.date(), moment.timetz())  # without nanoseconds
            elif isinstance(moment, date):
                moment = datetime.combine(moment, time())
        if isinstance(moment, datetime):
            offset = moment.utcoffset()
            wall = moment - _EPOCH if offset is None else moment.replace(tzinfo=None) - _EPOCH
            seconds = (wall - offset if offset else wall).total_seconds()
            if MIN_SECONDS < seconds < MAX_SECONDS:
                return (seconds, offset.total_seconds() if offset else 0.0), offset is not None
        raise InputError(
            f"time_column {self.name!r} has {str(value)[:60]!r}, which is not a time in the "
            "column's format. Correct it, or write times as 2024-01-31 18:00:00."
        )

    def _parse_text(self, text: str) -> Any:
        """Return a datetime, a number, None for blank text, or else the text."""
        if _NUMBER.fullmatch(text):
            return float(text)
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            day_first = infer_day_first([text], self.name) if self.day_first is None else None
        match = _DATE_AND_TIME.fullmatch(text)
        moment = _parse_date(match[1] if match else text, bool(self.day_first or day_first))
        if moment and match:
            hour, minute, second = (int(part or 0) for part in match.groups()[1:])
            is_valid = hour <= 24 and minute < 60 and second <= 60
            return moment + timedelta(0, 3600 * hour + 60 * minute + second) if is_valid else text
        return moment or text or None

    def _convert_number(self, number: Any) -> datetime | None:
        if not abs(number) <= _MAX_UNIX_TIME:
            return None
        if self.is_compact:
            text = f"{float(number):.0f}"
            return _parse_date(f"{text[:8]}T{text[8:] or '00'}", False) if len(text) >= 8 else None
        scale = next(1000**k for k in range(4) if abs(number) <= _MAX_UNIX_SECONDS * 1000**k)
        return (_EPOCH + timedelta(seconds=float(number) / scale)).replace(tzinfo=UTC)


class TimeColumn(NamedTuple):
    """Parsed timestamps, with shape (rows, 2), and their format."""

    format: TimeFormat
    values: FloatArray

    def to_datetime64(self, *, is_local: bool = False) -> NDArray[np.datetime64]:
        """Return the times in UTC or, with ``is_local``, as the clock of their zone shows them."""
        seconds = self.values.sum(axis=1) if is_local else self.values[:, 0]
        return np.round(seconds * 1e6).astype("M8[us]")


def infer_time_column(name: Hashable, column: Any, day_first: bool | None = None) -> TimeColumn:
    """Apply `parse_times` to a reference's time column, whose format is then a feed's."""
    times = parse_times(name, column, day_first)
    if np.isnan(times.values[:, 0]).all():
        raise InputError(f"time_column {name!r} has no values in the reference.")
    return times


def parse_times(name: Hashable, column: Any, day_first: bool | None = None) -> TimeColumn:
    """Infer the format of a column of dates, date strings or numbers, and parse it.

    >>> parse_times("at", ["1970-01-01T01:00:30+01:00", None]).values.tolist()
    [[30.0, 3600.0], [nan, 0.0]]
    """
    values = _list_values(column)
    sample = [*islice((v for v in values if not is_missing(v) and str(v).strip()), _SAMPLE_SIZE)]
    if day_first is None:
        day_first = infer_day_first((value for value in values if isinstance(value, str)), name)
    texts = (str(value).removesuffix(".0") for value in sample)
    time_format = TimeFormat(name, True, False, all(map(_COMPACT_DATE.fullmatch, texts)), day_first)
    if sample:
        time_format = time_format._replace(is_aware=time_format._convert_value(sample[0])[1])
    return TimeColumn(time_format, time_format.parse_column(column))


def is_evident_time(values: Sequence[Any]) -> bool:
    """Return whether the first ``values`` of a column are dates that mostly do not decrease."""
    try:
        times = infer_time_column("", list(values[:_SAMPLE_SIZE]), None).values[:, 0]
    except InputError:
        try:  # later values may determine the order of day and month
            times = infer_time_column("", list(values[:_SAMPLE_SIZE]), True).values[:, 0]
        except InputError:
            return False
    times = times[~np.isnan(times)]
    first = next(value for value in values if not is_missing(value))
    is_plausible = not _NUMBER.fullmatch(str(first)) or times.min() > _MIN_EVIDENT_SECONDS
    return bool(is_plausible and len(times) > 2 and (np.diff(times) >= 0).mean() > 0.7)


_parse_date = lru_cache(maxsize=4096)(parse_datetime)


def _list_values(column: Any) -> list[Any]:
    if isinstance(column, np.ndarray):
        return list(column) if column.dtype.kind in "mM" else list(column.tolist())
    return column if isinstance(column, list) else list(column.to_list())


def _convert_unix_times(numbers: NDArray[Any]) -> FloatArray:
    """Return seconds, rounded to microseconds as `TimeFormat.parse_value` rounds them."""
    scales = 1000.0 ** np.arange(4)
    scale = scales[np.searchsorted(_MAX_UNIX_SECONDS * scales, numbers)]
    fraction, whole = np.modf(numbers / scale)
    return np.asarray((whole * 1e6 + np.round(fraction * 1e6)) / 1e6)


def _count_seconds(times: Any) -> FloatArray:
    seconds: FloatArray = (times.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return np.where((seconds > MIN_SECONDS) & (seconds < MAX_SECONDS), seconds, np.nan)
