"""Detection of index columns: row numbers, timestamps and identifiers, which are not features.

There are two sets of criteria. The file reader removes columns for every consumer, so
`infer_index_kind` and `is_identifier_column` are conservative and use the column name. Drift
detectors would report any trending column forever, so `is_ordered_sequence` and
`has_unseen_categories` accept more columns and use only the values.
"""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.tabular.category_codes import OTHER_CATEGORY
from streamgauge.tabular.column_names import split_words

LOW_CARDINALITY = 20
"""A column with at most this many distinct strings is plausibly categorical."""

_MIN_ROWS = 10
_MIN_INCREASING_ROWS = 100
_TIME_WORDS = {"date", "time", "timestamp", "datetime", "ts", "t", "epoch", "unix", "created"}
_TIME_WORDS |= {"elapsed", "seconds", "step", "tick"}
_IDENTIFIER_WORDS = {"id", "uuid", "guid", "unnamed"}
_IDENTIFIER_NAMES = {"index", "idx", "row", "rowid", "offset", "seq"}
# From 1990 to 2100, in seconds, milliseconds, microseconds and nanoseconds.
_UNIX_TIME_RANGES = [(6.3e8 * 1000**k, 4.1e9 * 1000**k) for k in range(4)]
# YYYYMMDD and YYYYMMDDhhmmss.
_COMPACT_DATE_RANGES = [(19e6, 21e6), (19e12, 21e12)]


class IndexKind(StrEnum):
    """The kind of an index column. The value is its description in messages."""

    TIMESTAMP = "dates or times"
    ROW_NUMBER = "row numbers"
    IDENTIFIER = "identifiers"


def infer_index_kind(name: str, values: FloatArray) -> IndexKind | None:
    """Return the kind of index that a numeric column is, or None if it is a feature.

    >>> infer_index_kind("n", np.arange(50.0)).name, infer_index_kind("age", np.arange(50.0) % 7)
    ('ROW_NUMBER', None)
    """
    values = values[np.abs(values) < 1e300]
    if len(values) < 3:
        return None
    step_count = len(values) - 1
    increases, decreases = _count_changes(values)
    is_integer = bool((np.floor(values) == values).all())
    has_enough_rows = len(values) >= _MIN_ROWS
    is_increasing = len(values) >= _MIN_INCREASING_ROWS and increases == step_count
    is_sorted = (step_count - decreases) / step_count > 0.99 or not increases
    is_advancing = has_enough_rows and is_sorted and increases + decreases >= 2
    words = split_words(name)
    has_time_name = bool(_TIME_WORDS.intersection(words)) or words[-1:] == ["at"]

    if is_integer and has_enough_rows and not decreases and (np.diff(values) == 1).all():
        return IndexKind.ROW_NUMBER
    if has_time_name and (is_increasing or (is_advancing and _TIME_WORDS.issuperset(words))):
        return IndexKind.TIMESTAMP
    if (has_time_name or is_advancing) and _is_within(values, _UNIX_TIME_RANGES):
        return IndexKind.TIMESTAMP
    if not is_integer:
        return None
    if (has_time_name or "day" in words) and _is_within(values, _COMPACT_DATE_RANGES):
        return IndexKind.TIMESTAMP
    if is_identifier_name(name) and len(np.unique(values)) > 0.5 * len(values):
        return IndexKind.IDENTIFIER
    return IndexKind.ROW_NUMBER if is_increasing else None


def is_identifier_column(name: str, strings: Sequence[str]) -> bool:
    """Return whether the non-missing ``strings`` of a column are distinct enough to be keys."""
    min_distinct_fraction = 0.5 if is_identifier_name(name) else 0.95
    return len(set(strings)) > max(min_distinct_fraction * len(strings), LOW_CARDINALITY)


def is_identifier_name(name: str) -> bool:
    """Return whether a column name, such as ``customerID``, denotes a row identifier."""
    words = split_words(name)
    return (
        bool(_IDENTIFIER_WORDS.intersection(words[:1] + words[-1:]))
        or "".join(words) in _IDENTIFIER_NAMES
    )


def is_ordered_sequence(values: FloatArray) -> bool:
    """Return whether finite ``values`` are monotonic, exactly or up to local reordering."""
    # A quick rejection. With a rank correlation above 0.999, fewer than n / 1,000 of the pairs that
    # are 0.75 n apart can be out of order.
    first, last = values[: len(values) // 4], values[len(values) - len(values) // 4 :]
    if min(np.count_nonzero(first < last), np.count_nonzero(first > last)) > len(values) / 1000:
        return False
    increases, decreases = _count_changes(values)
    if increases + decreases >= 8 and not (increases and decreases):
        return True
    # Timestamps can arrive slightly out of order; their ranks still follow the row index.
    row_indices = np.arange(len(values))
    ranks = np.empty(len(values))
    ranks[np.argsort(values, kind="stable")] = row_indices
    return bool(abs(np.corrcoef(ranks, row_indices)[0, 1]) > 0.999 and len(np.unique(values)) >= 50)


def has_unseen_categories(codes: FloatArray) -> bool:
    """Return whether over 90% of the last quarter of ``codes`` is absent from the first half."""
    half = len(codes) // 2
    last_quarter = codes[half + half // 2 :]
    # Categories beyond the schema's limit all have the code OTHER_CATEGORY.
    is_overflow = last_quarter == OTHER_CATEGORY
    is_unseen = ~np.isin(last_quarter, codes[:half]) | is_overflow
    return bool((len(np.unique(codes)) >= 5 or is_overflow.any()) and is_unseen.mean() > 0.9)


def _count_changes(values: FloatArray) -> tuple[int, int]:
    """Return the numbers of increases and decreases between consecutive values."""
    later, earlier = values[1:], values[:-1]
    return int(np.count_nonzero(later > earlier)), int(np.count_nonzero(later < earlier))


def _is_within(values: FloatArray, ranges: list[tuple[float, float]]) -> bool:
    return any(low < values.min() and values.max() < high for low, high in ranges)
