"""A model's input columns, and the encoding of rows and batches to match them."""

import math
import warnings
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.errors import InputError, format_names
from streamgauge.tabular.category_codes import (
    MAX_CATEGORIES,
    OTHER_CATEGORY,
    check_new_categories,
    compact_categories,
    convert_to_category,
    list_first_categories,
)
from streamgauge.tabular.column_names import get_field_names
from streamgauge.tabular.column_set import (
    ESTABLISHED_ROWS,
    ColumnSet,
    NewValues,
    add_new_columns,
    convert_value,
    create_type_error,
    list_elements,
)
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.index_columns import is_identifier_name
from streamgauge.tabular.row_packer import create_row_packer
from streamgauge.tabular.table import Table
from streamgauge.tabular.values import (
    convert_categorical_column,
    has_number_mark,
    is_category,
    is_integer_string,
    is_missing,
)

__all__ = ["MAX_CATEGORIES", "OTHER_CATEGORY", "Schema", "convert_row"]

type CategoricalColumns = dict[int, tuple[IntArray, Sequence[str]]]
"""By column index: each row's index into a list of strings, or -1, and that list."""


class Schema(ColumnSet):
    """Encodes rows and batches as float64, with a fixed column order and fixed category codes.

    Named input is matched by name, and arrays by index. A category becomes its code, assigned from
    0 in order of first appearance, and a missing value becomes NaN. In dict rows, an absent key is
    a missing value, and a new key is left out of the result.

    With ``grow``, a new category is added and a new key is recorded in ``new_columns``. Otherwise a
    new category becomes `OTHER_CATEGORY` and the schema does not change. Nor does it on an error.

    Parameters
    ----------
    table
        The first input.
    is_sparse
        Whether the model reads only the stored elements of sparse rows. The schema then records
        only the columns, and the encoding methods must not be used.

    Attributes
    ----------
    category_codes
        The code of each category, by column index.
    untyped_columns
        The indices of the columns that have had only missing values.
    units
        The unit of each column that has had one, by name.

    Examples
    --------
    >>> schema = Schema(as_table([{"size": 2, "color": "red"}]))
    >>> schema.encode_row({"color": "blue", "weight": 3}, grow=True).tolist(), schema.new_columns
    ([nan, 1.0], {'weight': False})
    """

    def __init__(self, table: Table, *, is_sparse: bool = False) -> None:
        super().__init__(table)
        self.is_sparse = is_sparse
        self.units: dict[Hashable, str] = {}
        self.category_codes: dict[int, dict[str, int]] = {}
        self.untyped_columns: list[int] = []
        if not is_sparse:
            self.category_codes = {j: {} for j in table.categories}
            is_untyped = np.isnan(table.values[:1]).all(axis=0)
            self.untyped_columns = [
                j for j in np.flatnonzero(is_untyped).tolist() if j not in table.categories
            ]
            row_count = self.row_count
            self.split_table(table, grow=True)
            self.row_count = row_count  # the caller encodes these rows again
            _warn_about_integer_strings(table)
        self._prepare_fast_path()

    @property
    def is_numeric(self) -> bool:
        """Whether every column is known to be numeric."""
        return not (self.category_codes or self.untyped_columns)

    def encode(self, data: Any, *, grow: bool = False) -> FloatArray:
        """Return a batch as a C-ordered matrix. It may share memory with ``data``: do not write."""
        return self.split_table(self.match_table(as_table(data)), grow)[0]

    def encode_row(self, row: Any, grow: bool = False) -> FloatArray:
        """Return one row as a contiguous vector: ``row`` itself, or a new array."""
        vector = self._pack_row(row)
        if vector is None:
            return self.encode_elements(*self.split_row(row), grow)[0]
        return vector if vector is row else vector.copy()

    def store_row(self, row: Any, rows: FloatArray, i: int) -> None:
        """Set ``rows[i] = encode_row(row, grow=True)``."""
        vector = self._pack_row(row)
        rows[i] = self.encode_row(row, True) if vector is None else vector

    @property
    def packs_dicts(self) -> bool:
        """Whether a dict with a plain number for each column, and no other key, needs no check."""
        return self._packs_dicts

    def get_row_packer(self) -> Callable[[Any], FloatArray | None]:
        """Return the current fast path of `encode_row`, as `create_row_packer` describes it."""
        return self._pack_row

    def encode_elements(
        self, elements: Any, new_values: NewValues, grow: bool
    ) -> tuple[FloatArray, dict[int, str]]:
        """Encode the result of `split_row`. Also return the row's categories, by column index."""
        values, categories, columns = list(elements), {}, self.columns
        for j, element in enumerate(elements):
            codes = self.category_codes.get(j)
            if codes is None:
                if type(element) is float:
                    continue
                values[j] = convert_value(element, columns[j])
                if type(values[j]) is not str:
                    continue
                if j not in self.untyped_columns:
                    raise create_type_error(columns[j], element)
            elif type(element) is not str:
                values[j] = self._convert_category(j, element)
                if values[j] is None:
                    continue
            categories[j] = text = values[j]
            if has_number_mark(text) and text not in (codes or ()):
                check_new_categories(codes or {}, [text], columns[j])
            values[j] = math.nan if codes is None else codes.get(text, OTHER_CATEGORY)
        vector = np.array(values, dtype=np.float64)
        if new_values:
            self._check_row(
                new_values, bool(categories) or any(v == v and v is not None for v in values)
            )
        if grow:
            for j, text in categories.items():
                vector[j] = self._add_category(j, text)
            add_new_columns(self.new_columns, new_values)
            if self.untyped_columns or self.row_count < ESTABLISHED_ROWS:
                self._add_rows(vector[np.newaxis])
        return vector, categories

    def split_table(self, table: Table, grow: bool) -> tuple[FloatArray, CategoricalColumns]:
        """Encode the result of `match_table`. Also return its categorical columns."""
        self._check_units(table)
        values, columns = self._select_columns(table)
        if table.names not in (None, self.names) and self.find_new_columns(table):
            new_columns = self._check_table(table, ~np.isnan(values).all(axis=1), grow)
            self.new_columns = new_columns if grow else self.new_columns
        if columns:
            values = np.array(values, dtype=np.float64, order="C")
        for j, (indices, strings) in columns.items():
            if grow and len(self.category_codes.get(j, ())) < MAX_CATEGORIES:
                for text in list_first_categories(indices, strings, 2 * MAX_CATEGORIES):
                    self._add_category(j, text)
            codes = self.category_codes.get(j)
            lookup = [math.nan if codes is None else codes.get(s, OTHER_CATEGORY) for s in strings]
            values[:, j] = np.array([*lookup, math.nan])[indices]
        if grow:
            self.units |= {
                name: unit for name, unit in table.units.items() if name in self._indices
            }
            self._add_rows(values)
        return np.ascontiguousarray(values, dtype=np.float64), columns

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._prepare_fast_path()

    def _prepare_fast_path(self) -> None:
        columns = self.columns if self.is_numeric and not self.is_sparse else ()
        # The first dict rows take the general path, which counts them.
        self._packs_dicts = bool(columns) and self.row_count == ESTABLISHED_ROWS
        self._pack_row = create_row_packer(columns, self._packs_dicts)

    def _add_category(self, j: int, text: str) -> float:
        codes = self.category_codes.setdefault(j, {})
        if len(codes) < MAX_CATEGORIES:
            return codes.setdefault(str(text), len(codes))
        return codes.get(text, OTHER_CATEGORY)

    def _add_rows(self, values: FloatArray) -> None:
        """Count encoded rows, and mark the columns in which they have a value as typed."""
        untyped = [j for j in self.untyped_columns if np.isnan(values[:, j]).all()]
        row_count = min(self.row_count + len(values), ESTABLISHED_ROWS)
        has_changed = (
            untyped != self.untyped_columns or self.row_count < row_count == ESTABLISHED_ROWS
        )
        self.untyped_columns, self.row_count = untyped, row_count
        if has_changed:
            self._prepare_fast_path()

    def _convert_category(self, j: int, value: Any) -> str | None:
        """Convert a value of a categorical column, which is None if it is missing."""
        if is_category(value):
            return str(convert_value(value, j))
        if is_missing(value):
            return None
        category = convert_to_category(self.category_codes[j], value)
        if category is None:
            convert_value(value, self.columns[j])  # raises for a nested value
            raise create_type_error(self.columns[j], value)
        return category

    def _select_columns(self, table: Table) -> tuple[FloatArray, CategoricalColumns]:
        """Return the schema's columns of ``table``, after checking their types."""
        if table.names is None or table.names == self.names:
            values, categories = table.values, table.categories
        else:
            given = set(table.names)
            present = [j for j, name in enumerate(self.columns) if name in given]
            selection = table.select(self.columns[j] for j in present)
            values = np.full((len(table), self.column_count), np.nan)
            values[:, present] = selection.values
            categories = {present[k]: strings for k, strings in selection.categories.items()}
        columns: CategoricalColumns = {}
        for j in sorted({*categories, *self.category_codes}):
            column, name = values[:, j], self.columns[j]
            if np.isnan(column).all():
                continue
            if j in categories:
                columns[j] = compact_categories(column, categories[j])
            else:
                elements = table.get_original_column(j if table.names is None else name)
                converted = {value: self._convert_category(j, value) for value in set(elements)}
                column, strings = convert_categorical_column([converted[e] for e in elements])
                columns[j] = compact_categories(column, strings or ())
            if j not in self.category_codes and j not in self.untyped_columns:
                raise create_type_error(name, list_first_categories(*columns[j], 1)[0])
            if j in categories and not table.has_declared_types:
                first_categories = list_first_categories(*columns[j], len(table))
                check_new_categories(self.category_codes.get(j, {}), first_categories, name)
        return values, columns

    def _check_units(self, table: Table) -> None:
        for name, unit in table.units.items():
            if self.units.get(name, unit) != unit:
                raise InputError(
                    f"Column {name!r} previously had the unit {self.units[name]!r}, but now has "
                    f"{unit!r}. Convert its values to {self.units[name]!r}."
                )


def _warn_about_integer_strings(table: Table) -> None:
    """Warn if the first row has only strings, and one is an integer that may be a quantity."""
    if table.has_declared_types or not table.categories:
        return
    row = {name: v for name, v in next(table[:1].records(), {}).items() if not is_missing(v)}
    if all(isinstance(value, str) for value in row.values()):
        names = [n for n in row if is_integer_string(row[n]) and not is_identifier_name(str(n))]
        if names:
            warnings.warn(
                f"The strings of digits in {format_names(names)} are read as categories. If they "
                "are quantities, as from csv.DictReader, convert them with float().",
                skip_file_prefixes=(str(Path(__file__).parents[1]),),
            )


def convert_row(row: Any) -> Table:
    """Convert a dict, a pandas Series, a sequence or a sparse vector to a table with one row."""
    if hasattr(type(row), "tocsr") and (row.ndim == 1 or row.shape[0] == 1):
        return as_table(row.reshape(1, -1))
    if get_field_names(row):
        return as_table([row])
    return as_table([dict(row) if hasattr(row, "keys") else list_elements(row)])
