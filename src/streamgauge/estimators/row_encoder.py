"""One-hot encoding and mean imputation of dict rows, in bounded memory."""

import math
from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

from streamgauge.tabular.values import CATEGORY_TYPES, convert_number, format_category

MAX_INDICATORS = 64
"""The maximum number of indicator columns for one categorical column."""

MAX_KEYS = 4096
"""The maximum number of numeric keys that are imputed, and of categorical keys that are encoded."""

_DECAY_INTERVAL = 512  # rows between halvings of the category counts
_MIN_REPLACEMENT_COUNT = 8
# A key that is present in fewer rows is a sparse feature, such as a word, and is not imputed.
_MIN_IMPUTED_FRACTION = 0.1


class IndicatorAssignment:
    """Assigns the indicators of one column to its recently frequent categories.

    Attributes
    ----------
    indices
        The indicator index of each category that has one.
    counts
        The decayed count of each recent category.
    row_count
        The number of values counted.
    """

    def __init__(self) -> None:
        self.indices: dict[str, int] = {}
        self.counts: dict[str, int] = {}
        self.row_count = 0

    def update(self, category: str) -> None:
        """Count ``category``. It takes a free indicator, or that of a much rarer category."""
        indices, counts = self.indices, self.counts
        count = counts[category] = counts.get(category, 0) + 1
        if category not in indices:
            if len(indices) < MAX_INDICATORS:
                indices[category] = len(indices)
            elif count >= _MIN_REPLACEMENT_COUNT:
                rarest = min(indices, key=lambda other: counts.get(other, 0))
                if count >= _MIN_REPLACEMENT_COUNT + 2 * counts.get(rarest, 0):
                    indices[category] = indices.pop(rarest)
        self.row_count += 1
        if self.row_count % _DECAY_INTERVAL == 0:
            self.counts = {other: count // 2 for other, count in counts.items() if count > 1}


class RowEncoder:
    """Converts dict rows with text and missing values to dicts of finite numbers.

    The indicator with index ``i`` of ``key`` has the name ``f"{key}#{i}"``. Dates are omitted.

    Parameters
    ----------
    imputes
        Whether to replace a missing number with the running mean. Otherwise it is omitted.

    Examples
    --------
    >>> encoder = RowEncoder()
    >>> encoder.update({"size": 2, "color": "red"})
    >>> encoder.update({"size": 4, "color": "blue"})
    >>> encoder.transform({"color": "blue"})
    {'size': 3.0, 'color#0': 0.0, 'color#1': 1.0}
    """

    def __init__(self, imputes: bool = True) -> None:
        self.imputes, self.row_count = imputes, 0
        self.sums: dict[Hashable, float] = {}
        self.counts: dict[Hashable, int] = {}
        self.assignments: dict[Hashable, IndicatorAssignment] = {}

    def update(self, row: Mapping[Hashable, Any]) -> None:
        """Add ``row`` to the means and the category counts."""
        numbers, categories = self._split_row(row)
        self.row_count += 1
        sums, counts, assignments = self.sums, self.counts, self.assignments
        for key, value in numbers.items():
            if key in sums or len(sums) < MAX_KEYS:
                sums[key], counts[key] = sums.get(key, 0.0) + value, counts.get(key, 0) + 1
        for key, category in categories.items():
            if key not in assignments and len(assignments) < MAX_KEYS:
                assignments[key] = IndicatorAssignment()
            if key in assignments:
                assignments[key].update(category)

    def transform(self, row: Mapping[Hashable, Any]) -> dict[Hashable, float]:
        """Return the numbers of ``row``, followed by the indicators."""
        numbers, categories = self._split_row(row)
        min_count = _MIN_IMPUTED_FRACTION * self.row_count
        if self.imputes and numbers.keys() != self.sums.keys():
            counts = self.counts
            means = {
                k: total / counts[k] for k, total in self.sums.items() if counts[k] >= min_count
            }
            numbers = means | numbers
        for key, assignment in self.assignments.items():
            if key in categories or assignment.row_count >= min_count:
                active_index = assignment.indices.get(categories.get(key))  # type: ignore[arg-type]
                for index in range(len(assignment.indices)):
                    numbers[format_indicator_name(key, index)] = float(index == active_index)
        return numbers

    def _split_row(
        self, row: Mapping[Hashable, Any]
    ) -> tuple[dict[Hashable, float], dict[Hashable, str]]:
        """Return the finite numbers and the categories of ``row``."""
        numbers, categories = {}, {}
        for key, value in row.items():
            if key in self.assignments or (type(value) is not float and is_category(value)):
                if (category := format_category(value)) is not None:
                    categories[key] = category
            elif math.isfinite(number := convert_number(value, key)):
                numbers[key] = number
        return numbers, categories


def is_category(value: Any) -> bool:
    """Return whether the type of ``value`` makes it a category."""
    return isinstance(value, CATEGORY_TYPES) and not isinstance(value, Real)


def format_indicator_name(key: Hashable, index: int) -> str:
    """Return the name of one indicator of the categorical column ``key``."""
    return f"{key}#{index}"
