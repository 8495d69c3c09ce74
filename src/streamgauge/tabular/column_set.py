"""The names of a model's input columns, and the matching of rows and tables to them."""

from collections.abc import Collection, Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from streamgauge.errors import InputError, format_names
from streamgauge.tabular.column_names import get_field_names
from streamgauge.tabular.table import Table
from streamgauge.tabular.values import (
    check_not_numeric_strings,
    convert_number,
    format_category,
    is_category,
)

MAX_NEW_COLUMNS = 1024
"""The maximum number of new keys whose names and types are recorded."""

# A row that shares no key is rejected after the first count of rows if none had a new key, and
# after the second count if there are fewer new keys than columns.
MIN_STABLE_ROWS, ESTABLISHED_ROWS = 3, 16

type NewValues = dict[Hashable, float | str]


class ColumnSet:
    """The columns of the first input, and the keys that later dict rows have added.

    Parameters
    ----------
    table
        The first input.

    Attributes
    ----------
    names
        The column names, or None if the first input had none.
    new_columns
        Whether each new key has text, in order of first appearance.
    row_count
        The number of rows added, up to `ESTABLISHED_ROWS`.
    accepts_any_keys
        Whether the first input was a row of indicators, whose keys say nothing about later rows.
    """

    def __init__(self, table: Table) -> None:
        self.names, self.column_count = table.names, table.column_count
        self.new_columns: dict[Hashable, bool] = {}
        is_one_row = table.is_open and len(table) == 1
        self.row_count = 0 if is_one_row else ESTABLISHED_ROWS
        self.accepts_any_keys = bool(
            is_one_row and not table.categories and (table.values == 1).all()
        )

    @property
    def columns(self) -> tuple[Hashable, ...]:
        """The column names, or the indices of unnamed columns."""
        return tuple(range(self.column_count)) if self.names is None else self.names

    @cached_property
    def _indices(self) -> dict[Hashable, int]:
        return {name: j for j, name in enumerate(self.columns)}

    def get_index(self, name: Hashable) -> int | None:
        """Return the index of a column of the first input, or None for any other name."""
        return self._indices.get(name)

    def find_new_columns(self, data: Table | Mapping[Hashable, Any]) -> list[Hashable]:
        """Return the keys of a row, or the columns of a table, that the first input lacked."""
        names = data.names or () if isinstance(data, Table) else data.keys()
        return [name for name in names if name not in self._indices]

    def split_row(self, row: Any) -> tuple[Any, NewValues]:
        """Return a row's element for each column, and the values of its new keys if not missing."""
        if isinstance(row, tuple) and not self._indices.keys().isdisjoint(get_field_names(row)):
            row = dict(zip(get_field_names(row), row, strict=True))
            if row.keys() != self._indices.keys():
                self.match_table(Table(np.empty((0, len(row))), tuple(row)))
        if not hasattr(row, "keys"):
            elements = list_elements(row)
            if not self._has_new_columns(len(elements)):
                self.check_column_count(len(elements))
                return elements, {}
            row = dict(zip((*self.columns, *self.new_columns), elements, strict=True))
        row = row if type(row) is dict else dict(row)
        if self.names is None and row.keys() != self._indices.keys():
            raise create_unnamed_error(row)
        new_values: NewValues = {}
        if not row.keys() <= self._indices.keys():
            for name in self.find_new_columns(row):
                if (value := convert_value(row[name], name)) == value:
                    new_values[name] = value
        return list(map(row.get, self.columns)), new_values

    def match_table(self, table: Table) -> Table:
        """Check the columns of ``table``, and name those of an array that includes new columns."""
        table = table.drop_unknown_field_names(self.columns)
        if table.names is None:
            if self._has_new_columns(table.column_count):
                names, is_declared = (*self.columns, *self.new_columns), table.has_declared_types
                return Table(table.values, names, table.categories, has_declared_types=is_declared)
            self.check_column_count(table.column_count)
        elif self.names is None:
            if set(table.names) != self._indices.keys():
                raise create_unnamed_error(table.names)
        elif not table.is_open and table.names != self.names:
            given = set(table.names)
            missing = [name for name in self.names if name not in given]
            new = [name for name in self.find_new_columns(table) if name not in self.new_columns]
            if missing or new:
                differences = [
                    f"{label}: {format_names(group)}"
                    for label, group in (("Missing", missing), ("New", new))
                    if group
                ]
                raise InputError(
                    f"The columns differ from those first seen. {'. '.join(differences)}. "
                    "Every frame needs the same columns; use None or NaN for a missing value, or "
                    "pass dict rows, whose keys may vary."
                )
        return table

    def check_column_count(self, column_count: int) -> None:
        """Reject an array that has another number of columns."""
        if column_count != self.column_count:
            raise InputError(
                f"X has {column_count} features, but model is expecting "
                f"{self.column_count + len(self.new_columns)} features as input."
            )

    def _has_new_columns(self, column_count: int) -> bool:
        return bool(self.new_columns) and column_count == self.column_count + len(self.new_columns)

    def _check_new_values(
        self, values: NewValues, has_column: bool, known: dict[Hashable, bool], row_index: int
    ) -> None:
        """Validate a row's new keys against the ``known`` ones, and check for another table."""
        for name, value in values.items():
            is_text = isinstance(value, str)
            if known.get(name, is_text) != is_text:
                raise create_type_error(name, value)
        is_stable = (
            len(known) < min(self.column_count, MAX_NEW_COLUMNS)
            if row_index >= ESTABLISHED_ROWS
            else row_index >= MIN_STABLE_ROWS and not known
        )
        if is_stable and not (
            has_column or self.accepts_any_keys or any(name in known for name in values)
        ):
            raise InputError(
                f"The row has the keys {format_names(values)}, but none of the columns "
                f"{format_names(self.columns)}, so it appears to be from another table. To use "
                "it, include a value for one of those columns."
            )

    def _check_row(self, values: NewValues, has_column: bool) -> None:
        self._check_new_values(values, has_column, self.new_columns, self.row_count)
        for name, value in values.items():
            if isinstance(value, str) and name not in self.new_columns:
                check_not_numeric_strings([value], name)

    def _check_table(self, table: Table, has_column: Any, grow: bool) -> dict[Hashable, bool]:
        """Validate the new keys of ``table`` as if row by row, and return the new `new_columns`."""
        known = dict(self.new_columns)
        indices = [j for j, name in enumerate(table.columns) if name not in self._indices]
        rows, positions, values = table.list_entries(indices)
        # Only a row in which a key first appears can fail a check, or add a column.
        first_rows = np.full(len(indices), len(table))
        np.minimum.at(first_rows, positions, rows)
        for i in np.unique(first_rows[first_rows < len(table)])[: 2 * MAX_NEW_COLUMNS].tolist():
            row: NewValues = {}
            for k in range(*np.searchsorted(rows, [i, i + 1])):
                j = indices[positions[k]]
                strings, name = table.categories.get(j), table.columns[j]
                row[name] = float(values[k]) if strings is None else strings[int(values[k])]
                if strings is not None and name not in known and not table.has_declared_types:
                    check_not_numeric_strings([strings[int(values[k])]], name)
            row_index = self.row_count + i * grow
            self._check_new_values(
                row, has_column[i], known if grow else self.new_columns, row_index
            )
            add_new_columns(known, row)
        return known


def add_new_columns(known: dict[Hashable, bool], values: NewValues) -> None:
    """Record the types of ``values`` in ``known``, up to `MAX_NEW_COLUMNS`."""
    for name, value in values.items():
        if len(known) < MAX_NEW_COLUMNS:
            known.setdefault(name, isinstance(value, str))


def list_elements(row: Any) -> Any:
    """Return the elements of a row that has no keys."""
    is_sequence = hasattr(row, "__len__") and not isinstance(row, str | bytes | set | frozenset)
    if not is_sequence or getattr(row, "ndim", 1) != 1:
        raise InputError("A row must be a dict or a one-dimensional sequence.")
    # tolist converts a masked element to None, but a nanosecond time to an integer.
    return row.tolist() if isinstance(row, np.ndarray) and row.dtype.kind not in "mM" else list(row)


def convert_value(value: Any, column: Hashable) -> float | str:
    """Return a category's string or a number, which is NaN for a missing value."""
    if type(value) is float or type(value) is str:
        return value
    if type(value) is int and abs(value) < 2**63:
        return float(value)
    return str(format_category(value)) if is_category(value) else convert_number(value, column)


def create_type_error(column: Hashable, value: Any) -> InputError:
    """Return the error for a ``value`` that is text in a numeric column, or the reverse."""
    expected, kind = ("numbers", "text") if is_category(value) else ("text", "a number")
    return InputError(
        f"Column {column!r} previously contained {expected}, but now has {kind}: {value!r}."
    )


def create_unnamed_error(names: Collection[Hashable]) -> InputError:
    """Return the error for named input to a model that was fitted on an array."""
    return InputError(
        f"The model was fitted without column names, but got {format_names(names)}. "
        "Pass an array in the same column order."
    )
