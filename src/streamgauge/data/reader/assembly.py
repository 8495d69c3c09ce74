"""Assembly of converted columns into a dense or sparse table."""

from collections.abc import Mapping, Sequence
from itertools import chain, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from streamgauge.array_types import FloatArray
from streamgauge.data.formats.source import is_sparse
from streamgauge.data.reader.sentinels import SentinelDetector
from streamgauge.errors import format_names
from streamgauge.tabular.sparse import SparseTable, remove_missing_entries
from streamgauge.tabular.table import Table
from streamgauge.tabular.values import Categories

type RowIndices = Mapping[int, Sequence[int]]
"""The rows of the values of each column that does not have a value for every row."""


class TableAssembler:
    """Builds the tables of one file, and counts their missing values and sentinels.

    Parameters
    ----------
    is_open
        As in `Table`.
    is_infinity_missing
        Whether infinite values are replaced with NaN.

    Attributes
    ----------
    missing_counts
        The number of missing values in each column so far.
    """

    def __init__(self, is_open: bool, is_infinity_missing: bool) -> None:
        self.missing_counts = np.zeros(0, dtype=np.int64)
        self._is_open, self._is_infinity_missing = is_open, is_infinity_missing
        self._sentinels = SentinelDetector()

    def add_columns(self, column_count: int, row_count: int) -> None:
        """Add columns that are missing in the ``row_count`` rows so far."""
        self.missing_counts = np.append(self.missing_counts, np.full(column_count, row_count))

    def build_table(
        self,
        columns: Mapping[int, FloatArray],
        row_indices: RowIndices | None,
        row_count: int,
        names: tuple[str, ...],
        categories: Mapping[int, Categories],
    ) -> Table:
        """Return the table of one block. ``row_indices`` is None unless the block is sparse."""
        shape, is_open = (row_count, len(names)), self._is_open
        cell_count = sum(map(len, columns.values()))
        if is_sparse(*shape, cell_count) if is_open else row_indices is not None:
            matrix = self._count_sparse_missing(_assemble_sparse(columns, row_indices or {}, shape))
            return SparseTable(matrix, names, categories, is_open=is_open)
        transposed = _assemble_dense(columns, row_indices or {}, shape)
        if not np.isfinite(transposed).all():
            self.missing_counts += np.count_nonzero(self._mark_missing(transposed), axis=1)
        self._sentinels.update(transposed, categories)
        return Table(np.ascontiguousarray(transposed.T), names, categories, is_open=is_open)

    def build_notes(self, names: Sequence[str]) -> list[str]:
        """Return the notes on sentinels and missing values. ``names`` are the column names."""
        notes = self._sentinels.build_notes(names)
        if self.missing_counts.any():
            incomplete_names = format_names(compress(names, self.missing_counts))
            notes.append(f"Missing values: {self.missing_counts.sum():,}, in {incomplete_names}.")
        return notes

    def _mark_missing(self, values: FloatArray) -> NDArray[np.bool_]:
        """Set the missing values to NaN, and return their mask."""
        is_missing = ~np.isfinite(values) if self._is_infinity_missing else np.isnan(values)
        values[is_missing] = np.nan
        return is_missing

    def _count_sparse_missing(self, matrix: Any) -> Any:
        """Count the missing values. Return the matrix, without them if the schema is open."""
        is_missing, (row_count, column_count) = self._mark_missing(matrix.data), matrix.shape
        if not self._is_open:
            self.missing_counts += np.bincount(matrix.indices[is_missing], minlength=column_count)
            return matrix
        matrix = remove_missing_entries(matrix)
        self.missing_counts += row_count - np.bincount(matrix.indices, minlength=column_count)
        return matrix


def _assemble_dense(
    columns: Mapping[int, FloatArray], row_indices: RowIndices, shape: tuple[int, int]
) -> FloatArray:
    """Return the transpose of a matrix of ``shape``, with NaN for the values that are absent."""
    is_complete = len(columns) == shape[1] and not row_indices
    transposed = np.empty(shape[::-1]) if is_complete else np.full(shape[::-1], np.nan)
    for index, values in columns.items():
        transposed[index, row_indices.get(index, slice(None))] = values
    return transposed


def _assemble_sparse(
    columns: Mapping[int, FloatArray], row_indices: RowIndices, shape: tuple[int, int]
) -> Any:
    """Return a CSR array that stores every value in ``columns``, including 0 and NaN."""
    rows = chain.from_iterable(row_indices.get(index, range(shape[0])) for index in columns)
    indices = np.repeat(np.fromiter(columns, np.intp), [len(v) for v in columns.values()] or 0)
    values = np.concatenate([np.empty(0), *columns.values()])
    return csr_array((values, (np.fromiter(rows, np.intp), indices)), shape=shape)
