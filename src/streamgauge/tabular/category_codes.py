"""The codes of one column's categories."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.tabular.values import (
    check_not_numeric_strings,
    format_category,
    has_number_mark,
    is_numeric_string,
)

MAX_CATEGORIES = 1024
"""The maximum number of categories in a column. Later ones are coded as `OTHER_CATEGORY`."""

OTHER_CATEGORY = float(MAX_CATEGORIES)
"""The code of every category that is not in the schema."""


def compact_categories(
    values: FloatArray, categories: Sequence[str]
) -> tuple[IntArray, Sequence[str]]:
    """Return each value's index into a list of at most ``len(values)`` strings; -1 if missing.

    A slice of a table keeps every category of the whole, which could be millions.
    """
    indices = np.where(np.isnan(values), -1, values).astype(np.int64)
    if len(categories) <= len(indices):
        return indices, categories
    used = np.unique(indices[indices >= 0])
    strings = [categories[index] for index in used.tolist()]
    return np.where(indices < 0, -1, np.searchsorted(used, indices)), strings


def list_first_categories(indices: IntArray, strings: Sequence[str], limit: int) -> list[str]:
    """Return the first ``limit`` distinct categories, in order of appearance."""
    first_rows = np.full(len(strings) + 1, len(indices))
    np.minimum.at(first_rows, indices, np.arange(len(indices)))
    rows = np.sort(first_rows[:-1])[:limit]
    return [strings[index] for index in indices[rows[rows < len(indices)]].tolist()]


def check_new_categories(codes: Mapping[str, int], strings: list[str], column: Hashable) -> None:
    """Reject unparsed decimal numbers, unless the column is already known to contain text."""
    if all(is_numeric_string(known) and not has_number_mark(known) for known in codes):
        check_not_numeric_strings(strings, column)


def convert_to_category(codes: Mapping[str, int], value: Any) -> str | None:
    """Return the category of a value that is not text, or None if the column has no such values.

    A frame can declare numbers or other objects to be categories, but its rows cannot.
    """
    category, first = format_category(value), next(iter(codes), "")
    has_numbers = first in ("True", "False") or (is_numeric_string(first) and first.strip())
    return category if category in codes or (has_numbers and np.isscalar(value)) else None
