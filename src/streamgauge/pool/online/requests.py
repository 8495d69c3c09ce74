"""Checks of a pool's keyed requests: hashable keys, batch lengths, and retries."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError
from streamgauge.estimators.row_source import read_rows
from streamgauge.pool.row_codec import Record
from streamgauge.tabular.originals import list_values
from streamgauge.tabular.values import is_missing

type Rows = Sequence[Any] | FloatArray
type SplitRow = tuple[FloatArray, Record]
"""The result of `RowCodec.split_row`."""


def create_key_error(key: Any) -> InputError:
    """Return the error for a key that is not hashable."""
    return InputError(f"key must be a string, a number, a date, a UUID or a tuple, got {key!r}.")


def list_keys(keys: Any, row_count: int | None = None) -> list[Hashable]:
    """Return ``keys`` as a list, after checking their types and their count."""
    if isinstance(keys, str | bytes) or not np.iterable(keys):
        raise InputError(f"keys must be a sequence with one key for each row, got {keys!r}.")
    listed = list_values(keys)
    if row_count is not None and len(listed) != row_count:
        raise InputError(f"There are {len(listed):,} keys, but {row_count:,} rows.")
    try:
        hash(tuple(listed))
    except TypeError:
        for key in listed:
            try:
                hash(key)
            except TypeError:
                raise create_key_error(key) from None
    return listed


def list_rows(X: Any) -> Rows:
    """Return the rows of a batch in a form that the row methods accept."""
    if isinstance(X, list | tuple):
        return list(X)
    table = read_rows(X, keeps_originals=True)
    if table.names is not None:
        return list(table.iterate_original_rows())
    return list(X) if isinstance(X, np.ndarray) and table.categories else table.values


def check_retry(key: Hashable, first: SplitRow, retry: SplitRow) -> None:
    """Raise `InputError` unless a retried key has the features of its first request."""
    is_same_vector = np.array_equal(first[0], retry[0], equal_nan=True)
    is_same_record = _are_equal(first[1] or {}, retry[1] or {})
    if not (is_same_vector and is_same_record):
        raise InputError(
            f"key={key!r} is already in use by a row with other features, whose label is pending. "
            "Use a new key for each row."
        )


def _are_equal(first: Any, second: Any) -> bool:
    """Compare nested values. All missing values are equal, and an absent key has one."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return all(_are_equal(first.get(key), second.get(key)) for key in {*first, *second})
    is_sequence = [isinstance(value, list | tuple | np.ndarray) for value in (first, second)]
    if any(is_sequence):
        return (
            all(is_sequence)
            and len(first) == len(second)
            and all(map(_are_equal, first, second, strict=True))
        )
    if is_missing(first) or is_missing(second):
        return is_missing(first) and is_missing(second)
    return bool(np.all(first == second))
