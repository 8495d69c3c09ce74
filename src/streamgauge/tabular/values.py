"""The meaning of a value, which is the same in every container.

| Value                                          | Meaning                        |
|------------------------------------------------|--------------------------------|
| None, NaN, NA, NaT, a masked element           | Missing                        |
| A number, a Boolean, a decimal                 | A number                       |
| A duration                                     | A number of seconds            |
| A string, bytes, a UUID, an enumeration member | A category                     |
| A date, a time, a pandas Period                | Missing: it has no usable scale |
"""

import math
import re
from collections.abc import Hashable, Iterable
from datetime import date, time, timedelta
from enum import Enum
from numbers import Real
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError, InputTypeError

Categories = tuple[str, ...]
Column = tuple[FloatArray, Categories | None]
"""A column's values and, if it is categorical, the strings that they index."""

CATEGORY_TYPES = (str, bytes, UUID, Enum)
_DATE_TYPES = (date, time, np.datetime64)
_PLAIN_NUMBER_TYPES = frozenset([float, int, bool, type(None), np.float64, np.float32, np.int64])
_SECOND = np.timedelta64(1, "s")
_INTEGER_STRING = re.compile(r"\s*[+-]?[$€£¥₹]?(0|[1-9]\d{0,14})( ?[%€])?\s*")
_NUMERIC_STRING = re.compile(
    r"""\s*(
        [+-]?[$€£¥₹]?
        ( \d+\.?\d* | \.\d+ | \d+,\d+ | \d{1,3}(,\d{3})+(\.\d+)? | \d{1,3}(\.\d{3})+,\d+ )
        ([eE][+-]?\d+)? (\ ?[%€])?
        | nan | NaN | NA | N/A | n/a | null | NULL | None | \? | -
    )?\s*""",
    re.VERBOSE,
)


def is_missing(value: Any) -> bool:
    """Return whether ``value`` is None, NaN, NaT, pandas' NA or NumPy's masked constant."""
    try:
        return value is None or value is np.ma.masked or bool(value != value)
    except TypeError:  # pandas.NA has no truth value, and neither has a polars Series
        return not hasattr(value, "__len__")
    except ValueError:  # an array has several
        return False
    except ArithmeticError:  # a signaling decimal NaN cannot be compared
        return True


def is_date(value: Any) -> bool:
    """Return whether ``value`` is a date, a time or a pandas Period."""
    is_period = hasattr(value, "to_timestamp") and not hasattr(value, "__len__")  # not a Series
    return is_period or isinstance(value, _DATE_TYPES)


def convert_number(value: Any, column: Hashable) -> float:
    """Convert a value of ``column`` that is not a category to a float."""
    if isinstance(value, Real) and not isinstance(value, np.timedelta64):
        try:
            return float(value)
        except OverflowError:
            raise InputError(f"Column {column!r} has an integer beyond float64's range.") from None
    if is_missing(value) or is_date(value):
        return math.nan
    if isinstance(value, timedelta):
        return value / timedelta(seconds=1)
    if isinstance(value, np.timedelta64):
        return float(convert_durations(value, column))
    if isinstance(value, complex | np.complexfloating):
        raise InputError(f"Complex data not supported (column {column!r}).")
    if hasattr(value, "__float__") and not getattr(value, "ndim", 0):
        return float(value)
    if type(value).__name__ == "Series":
        raise InputTypeError(
            f"Column {column!r} has a Series in place of one value. Pass a single row as a dict, "
            "and a data frame to a batch method such as predict."
        )
    raise InputTypeError(
        f"Column {column!r} has a value of type {type(value).__name__}, but the argument must be "
        "a string or a real number. Flatten nested values into columns of their own."
    )


def convert_durations(durations: Any, column: Hashable) -> FloatArray:
    """Convert NumPy durations of any resolution to seconds."""
    unit = np.datetime_data(durations.dtype)[0]
    if unit in ("Y", "M", "generic") and not np.isnat(durations).all():
        raise InputError(f"Column {column!r} has durations in {unit!r}, which has no fixed length.")
    return np.asarray(durations / _SECOND if unit not in "YM" else durations * math.nan, float)


def format_category(value: Any) -> str | None:
    """Return the string that identifies a category, or None for a missing value.

    3.0 is the same category as 3, because pandas converts integers with NaN to floats.
    """
    if is_missing(value):
        return None
    if isinstance(value, Enum):
        value = value.value if isinstance(value, str) else value.name
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    is_whole = isinstance(value, float | np.floating) and value.is_integer()
    return str(int(value) if is_whole else value)


def is_category(value: Any) -> bool:
    """Return whether ``value`` is a category in any container. An `IntEnum` is a number."""
    return isinstance(value, CATEGORY_TYPES) and not isinstance(value, Real)


def is_numeric_string(text: str) -> bool:
    """Return whether ``text`` is a number, blank, or a common marker of a missing number."""
    return _NUMERIC_STRING.fullmatch(text) is not None


def has_number_mark(text: str) -> bool:
    """Return whether ``text`` has a character that can be a decimal mark."""
    return "." in text or "," in text


def is_integer_string(text: str) -> bool:
    """Return whether ``text`` is an integer, and not evidently a code such as 007."""
    return _INTEGER_STRING.fullmatch(text) is not None


def check_not_numeric_strings(categories: Iterable[str], column: Hashable) -> None:
    """Reject a column of unparsed decimal numbers, such as `csv.DictReader` produces.

    ``categories`` are in order of first appearance. A string with a decimal mark is rejected
    unless a non-numeric string precedes it. Integer strings may be identifiers, so they pass.
    """
    for category in categories:
        if not is_numeric_string(category):
            return
        if has_number_mark(category):
            raise InputError(
                f"Column {column!r} has the string {category!r}, which looks like a number. "
                "Convert it with float(), or read the file with sg.data.read_dataset. To use it as "
                "a category, add a prefix or pass a data frame with a string or categorical dtype."
            )


def convert_column(values: NDArray[Any] | list[Any], name: Hashable) -> Column:
    """Convert a vector or a list of values to a numeric or categorical column."""
    if isinstance(values, list):
        return _convert_objects(values, name)
    if values.dtype.kind in "biuf":
        return np.ma.filled(values.astype(np.float64, copy=False), np.nan), None
    if values.dtype.kind == "m":
        return convert_durations(np.ma.filled(values, np.timedelta64("NaT", "s")), name), None
    if values.dtype.kind == "M":
        return np.full(len(values), np.nan), None
    return _convert_objects(values.tolist(), name)


def convert_categorical_column(values: list[Any]) -> Column:
    """Convert values that are declared to be categories, whatever their type."""
    codes: dict[str, float] = {}
    lookup = dict.fromkeys(values, math.nan)
    for value in lookup:
        category = value if type(value) is str else format_category(value)
        if category is not None:
            lookup[value] = codes.setdefault(category, float(len(codes)))
    return np.fromiter(map(lookup.__getitem__, values), np.float64, len(values)), tuple(codes)


def _convert_objects(values: list[Any], name: Hashable) -> Column:
    types = set(map(type, values))
    if types <= _PLAIN_NUMBER_TYPES:
        try:
            return np.array(values, dtype=np.float64), None
        except OverflowError:
            pass  # convert_number names the column
    category_types = {cls for cls in types if issubclass(cls, CATEGORY_TYPES)}
    category_types -= {cls for cls in types if issubclass(cls, Real)}  # IntEnum
    if not category_types:
        return np.array([convert_number(value, name) for value in values], dtype=np.float64), None
    if not types <= {*category_types, type(None)}:
        others = (value for value in values if type(value) not in category_types)
        for other in (value for value in others if not is_missing(value)):
            convert_number(other, name)  # raises for a nested value
            example = next(value for value in values if type(value) in category_types)
            raise InputError(
                f"Column {name!r} mixes text ({example!r}) with {other!r}. Use only text or only "
                "numbers, with None or NaN for a missing value."
            )
        values = [value if type(value) in category_types else None for value in values]
    return convert_categorical_column(values)
