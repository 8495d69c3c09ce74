"""The in-memory representation of tabular data."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.errors import create_unknown_name_error
from streamgauge.tabular.originals import OriginalRows, RowSelector
from streamgauge.tabular.timestamps import TimeColumn
from streamgauge.tabular.values import Categories, Column


@dataclass(frozen=True, eq=False)
class Table:
    """Numeric and categorical columns, stored in one matrix.

    Attributes
    ----------
    values
        C-ordered float64, rows by columns. NaN is a missing value. A categorical value is an index
        into its column's ``categories``.
    names
        The column names, or None for an array, whose columns are identified by index.
    categories
        The distinct strings of each categorical column, by column index.
    units
        The unit that a file writes after a column's numbers, such as ``"ms"``, by column name.
    is_open
        Whether the rows are dicts or JSON objects, in which an absent key is a missing value.
    has_declared_types
        False if the types were inferred from Python objects, whose strings may be unparsed numbers.
    has_field_names
        Whether the rows are named tuples, which can also be matched by position.
    originals
        The caller's own values, where they differ from ``values``.
    times
        The time of each row, if a file's time column was read apart from the other columns.
    """

    values: FloatArray
    names: tuple[Hashable, ...] | None = None
    categories: Mapping[int, Categories] = field(default_factory=dict)
    _: KW_ONLY
    units: Mapping[Hashable, str] = field(default_factory=dict)
    is_open: bool = False
    has_declared_types: bool = True
    has_field_names: bool = False
    originals: OriginalRows | None = field(default=None, repr=False)
    times: TimeColumn | None = field(default=None, repr=False)

    @classmethod
    def from_columns(
        cls, columns: Sequence[Column], names: Iterable[Hashable] | None, **attributes: Any
    ) -> Self:
        """Build a table from ``(values, categories)`` pairs. A numeric column has None."""
        values = np.column_stack([values for values, _ in columns]).astype(np.float64, copy=False)
        categories = {j: labels for j, (_, labels) in enumerate(columns) if labels is not None}
        return cls(values, None if names is None else tuple(names), categories, **attributes)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: RowSelector) -> Table:
        """Select rows by slice, indices or mask."""
        originals = None if self.originals is None else self.originals[rows]
        values, times = np.ascontiguousarray(self.values[rows]), self._select_times(rows)
        return self.replace(values=values, originals=originals, times=times)

    @property
    def column_count(self) -> int:
        """The number of columns."""
        return int(self.values.shape[1])

    @property
    def columns(self) -> tuple[Hashable, ...]:
        """The column names, or the indices of unnamed columns."""
        return tuple(range(self.column_count)) if self.names is None else self.names

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other attributes. `dataclasses.replace` fails for a sparse table."""
        table = object.__new__(type(self))
        vars(table).update(vars(self), **changes)
        return table

    def drop_unknown_field_names(self, columns: Iterable[Hashable]) -> Self:
        """Return named tuples as an array if no field is in ``columns``, and other tables as is."""
        if self.has_field_names and set(self.columns).isdisjoint(columns):
            return self.replace(names=None, has_field_names=False, originals=None)
        return self

    def get_column_index(self, column: Hashable) -> int:
        """Return the index of ``column``, or raise an error that suggests similar names."""
        if column not in self.columns:
            raise create_unknown_name_error("column", column, self.columns)
        return self.columns.index(column)

    def select(self, columns: Iterable[Hashable]) -> Table:
        """Return a dense table with only ``columns``, in that order."""
        index_by_name = {name: j for j, name in enumerate(self.columns)}
        indices = [
            index_by_name[name] if name in index_by_name else self.get_column_index(name)
            for name in columns
        ]
        return Table(
            self._take_columns(indices),
            None if self.names is None else tuple(self.names[j] for j in indices),
            {k: self.categories[j] for k, j in enumerate(indices) if j in self.categories},
            units=self.units,
            is_open=self.is_open,
            has_declared_types=self.has_declared_types,
            originals=None if self.names is None else self.originals,
        )

    def column(self, column: Hashable) -> NDArray[Any]:
        """Return one decoded column: floats, or objects that are strings or None."""
        j = self.get_column_index(column)
        values = self._take_columns([j])[:, 0]
        if j not in self.categories:
            return values
        strings = np.array([*self.categories[j], None], dtype=object)
        return strings[np.nan_to_num(values, nan=-1).astype(np.intp)]

    def get_original_column(self, column: Hashable) -> list[Any]:
        """Return one column with the caller's own types, such as ``int`` or ``datetime``."""
        self.get_column_index(column)
        values = None if self.originals is None else self.originals.get_column(column)
        return list(self.column(column).tolist()) if values is None else values

    def records(self) -> Iterator[dict[Hashable, Any]]:
        """Yield each row as a dict. A missing number is NaN and a missing category is None."""
        columns = self.columns
        for row in self.values:
            elements = row.tolist()
            for j, strings in self.categories.items():
                elements[j] = None if math.isnan(elements[j]) else strings[int(elements[j])]
            yield dict(zip(columns, elements, strict=True))

    def iterate_original_rows(self) -> Iterator[dict[Hashable, Any]]:
        """Yield each row as a new dict with the caller's own keys, values and types."""
        if self.originals is None:
            yield from self.records()
            return
        columns = set(self.columns)
        rows: Iterable[dict[Hashable, Any]] = self.originals
        if not self.originals.has_all_columns:
            rows = map(dict.__or__, self.records(), self.originals, strict=True)
        for row in rows:
            yield row if columns.issuperset(row) else {k: row[k] for k in row if k in columns}

    def list_entries(self, indices: Sequence[int]) -> tuple[IntArray, IntArray, FloatArray]:
        """Return the row, position in ``indices`` and value of each element that is not missing."""
        values = self._take_columns(list(indices))
        rows, positions = np.nonzero(~np.isnan(values))
        return rows, positions, values[rows, positions]

    def _select_times(self, rows: RowSelector) -> TimeColumn | None:
        return self.times and self.times._replace(values=self.times.values[rows])

    def _take_columns(self, indices: list[int]) -> FloatArray:
        return np.take(self.values, indices, axis=1)
