"""The Python values of a file's cells, which are derived from its table on demand."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from streamgauge.tabular.date_text import parse_datetime
from streamgauge.tabular.originals import OriginalRows, RowSelector
from streamgauge.tabular.table import Table
from streamgauge.tabular.values import is_missing

OriginalType = Literal["integer", "boolean", "datetime", "day-first datetime"]


@dataclass(frozen=True)
class OriginalTypes:
    """How the values of a file's table differ from floats and strings.

    Attributes
    ----------
    by_column
        The type of each column that has another one.
    omits_missing
        Whether a row has no key for a missing value, as in JSON objects with optional keys.
    nullable_names
        The exceptions to ``omits_missing``. Learners take their schema from the first row's keys.
    """

    by_column: Mapping[Hashable, OriginalType] = field(default_factory=dict)
    omits_missing: bool = False
    nullable_names: tuple[Hashable, ...] = ()

    def select(self, names: Iterable[Hashable]) -> Self:
        """Return the types of the columns ``names``, in that order."""
        by_column = {name: self.by_column[name] for name in names if name in self.by_column}
        return type(self)(by_column, self.omits_missing, self.nullable_names)

    def attach(self, table: Table) -> Table:
        """Return ``table`` with originals of these types."""
        if not (self.by_column or self.omits_missing):
            return table
        originals = FileOriginals(table.replace(originals=None), range(len(table)), self)
        return table.replace(originals=originals)

    def convert_value(self, name: Hashable, value: Any) -> Any:
        """Return the original of a decoded ``value`` of the column ``name``."""
        original_type = self.by_column.get(name)
        if original_type is None or is_missing(value):
            return value
        if isinstance(value, str):
            return parse_datetime(value, original_type == "day-first datetime") or value
        if original_type == "boolean" and value in (0, 1):
            return bool(value)
        return int(value) if value.is_integer() else value


class FileOriginals(OriginalRows):
    """The rows ``indices`` of the table ``container``, converted to ``types``."""

    def __init__(
        self, container: Table, indices: range | NDArray[np.intp], types: OriginalTypes
    ) -> None:
        super().__init__(container, indices)
        self.types = types

    def __getitem__(self, rows: RowSelector) -> Self:
        indices: Any = self.indices if isinstance(rows, slice) else np.asarray(self.indices)
        return type(self)(self.container, indices[rows], self.types)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._select_rows(), range(len(self.indices)), self.types)

    def __iter__(self) -> Iterator[dict[Hashable, Any]]:
        types = self.types
        for row in self._select_rows().records():
            for name in types.by_column.keys() & row.keys():
                row[name] = types.convert_value(name, row[name])
            if types.omits_missing:
                row = {
                    name: value
                    for name, value in row.items()
                    if not is_missing(value) or name in types.nullable_names
                }
            yield row

    def get_column(self, name: Hashable) -> list[Any] | None:
        if name not in self.types.by_column:
            return None
        values = self._select_rows().column(name).tolist()
        originals = {value: self.types.convert_value(name, value) for value in set(values)}
        return [originals[value] for value in values]

    def select_frame(self, names: Iterable[Any]) -> None:
        return None

    def _select_rows(self) -> Any:
        # Without a copy, pickle stores the matrix once for the table and its originals.
        if isinstance(self.indices, range) and self.indices == range(len(self.container)):
            return self.container
        return self.container[np.asarray(self.indices, dtype=np.intp)]
