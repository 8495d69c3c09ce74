"""The index of each value of the group column."""

from collections.abc import Hashable
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from streamgauge.array_types import IntArray
from streamgauge.tabular.values import format_category, is_missing

NO_GROUP = -1
"""The index of a missing value, and of a group beyond the limit."""

_STORABLE_TYPES = (str, int, float, bool, bytes, UUID, Decimal)


class GroupLabels:
    """Assigns indices from 0, in order of first appearance, to at most ``max_count`` groups.

    Values with the same text, such as 7, 7.0 and "7", are one group.

    Attributes
    ----------
    values
        Each group's value as it first appeared.
    indices
        The index of each value, and of its text, that has been looked up.
    is_full
        Whether a group has been refused because of ``max_count``.
    """

    def __init__(self, column: Hashable, max_count: int) -> None:
        self.__setstate__(
            {"column": column, "max_count": max_count, "values": [], "is_full": False}
        )

    def get_index(self, value: Any) -> int:
        """Return the index of ``value``, which is added if it is new."""
        if (index := self.indices.get(value)) is not None:
            return index
        if is_missing(value):
            return NO_GROUP
        text = str(format_category(value))
        if (index := self.indices.get(text)) is None:
            if len(self.values) >= self.max_count:
                self.is_full = True
                return NO_GROUP
            index = self.indices[text] = len(self.values)
            original = value.item() if isinstance(value, np.generic) else value
            if isinstance(original, float) and original.is_integer():
                original = int(original)  # as pandas and files convert integers to floats
            is_storable = type(original) in _STORABLE_TYPES or isinstance(original, date)
            self.values.append(original if is_storable else text)
        self.indices[value] = index
        return index

    def get_indices(self, codes: IntArray, distinct: list[Any]) -> IntArray:
        """Return the index of each value ``distinct[codes[i]]``. The code -1 is a missing value."""
        known = self.indices.get
        lookup = np.array([*(known(value, -2) for value in distinct), NO_GROUP], dtype=np.int64)
        indices = lookup[codes]
        if lookup.min() == -2:
            for code in dict.fromkeys(codes[indices == -2].tolist()):
                lookup[code] = self.get_index(distinct[code])
            indices = lookup[codes]
        return indices

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "indices"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.column: Hashable = state["column"]
        self.max_count: int = state["max_count"]
        self.values: list[Hashable] = list(state["values"])
        self.is_full = state["is_full"]
        self.indices: dict[Hashable, int] = {
            str(format_category(value)): index for index, value in enumerate(self.values)
        }
