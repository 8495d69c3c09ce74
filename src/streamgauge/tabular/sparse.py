"""A table that stores only some of its elements."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
lazy from scipy.sparse import csr_array

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.errors import InputError
from streamgauge.tabular.originals import OriginalRows, RowSelector
from streamgauge.tabular.table import Table
from streamgauge.tabular.values import Categories

MAX_DENSE_ELEMENTS = 2**27
"""The largest sparse table, in rows times columns, that is converted to a dense matrix: 1 GiB."""


class SparseTable(Table):
    """A `Table` stored as a SciPy CSR array.

    Reading ``values`` builds the dense matrix, so code that ignores sparsity remains correct.

    Parameters
    ----------
    matrix
        A float64 ``csr_array`` without duplicate entries.
    names, categories, has_declared_types, originals
        As in `Table`.
    is_open
        If True, an element that is not stored is a missing value. Otherwise it is 0.
    """

    matrix: Any

    def __init__(
        self,
        matrix: Any,
        names: tuple[Hashable, ...] | None = None,
        categories: Mapping[int, Categories] | None = None,
        *,
        is_open: bool = False,
        has_declared_types: bool = True,
        originals: OriginalRows | None = None,
    ) -> None:
        vars(self).update(  # the base class is frozen
            matrix=matrix,
            names=names,
            categories=categories or {},
            units={},
            is_open=is_open,
            has_declared_types=has_declared_types,
            originals=originals,
        )

    def __repr__(self) -> str:
        return f"SparseTable(shape={self.matrix.shape}, stored={self.matrix.nnz})"

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def __getitem__(self, rows: RowSelector) -> Table:
        """Select rows by slice, indices or mask."""
        originals = None if self.originals is None else self.originals[rows]
        times = self._select_times(rows)
        return self.replace(matrix=self.matrix[rows], originals=originals, times=times)

    @property
    def column_count(self) -> int:
        """The number of columns."""
        return int(self.matrix.shape[1])

    @cached_property
    def values(self) -> FloatArray:
        """The dense matrix."""
        return self._convert_to_dense(self.matrix)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other attributes, and without the cached dense matrix."""
        table = super().replace(**changes)
        vars(table).pop("values", None)
        return table

    def records(self) -> Iterator[dict[Hashable, Any]]:
        """Yield each row as a dict of its stored elements."""
        columns, matrix = self.columns, self.matrix
        for start, stop in pairwise(matrix.indptr.tolist()):
            indices, values = matrix.indices[start:stop].tolist(), matrix.data[start:stop].tolist()
            yield {
                columns[j]: self._decode(j, value) for j, value in zip(indices, values, strict=True)
            }

    def _decode(self, j: int, value: float) -> float | str | None:
        if j not in self.categories:
            return value
        return self.categories[j][int(value)] if value == value else None

    def list_entries(self, indices: Sequence[int]) -> tuple[IntArray, IntArray, FloatArray]:
        """Return the row, position in ``indices`` and value of each stored element except NaN."""
        is_whole = isinstance(indices, range) and indices == range(self.column_count)
        matrix = (self.matrix if is_whole else self.matrix[:, list(indices)]).tocoo()
        is_present = ~np.isnan(matrix.data)
        rows, positions = (axis[is_present].astype(np.int64) for axis in matrix.coords)
        return rows, positions, matrix.data[is_present]

    def _take_columns(self, indices: list[int]) -> FloatArray:
        return self._convert_to_dense(self.matrix[:, indices])

    def _convert_to_dense(self, matrix: Any) -> FloatArray:
        row_count, column_count = matrix.shape
        if row_count * column_count > MAX_DENSE_ELEMENTS:
            raise InputError(
                f"This operation requires dense input, but {row_count:,} sparse rows of "
                f"{column_count:,} columns exceed the limit of {MAX_DENSE_ELEMENTS:,} elements. "
                "Pass fewer rows or columns."
            )
        values = np.full(matrix.shape, np.nan if self.is_open else 0.0)
        values[np.repeat(np.arange(row_count), np.diff(matrix.indptr)), matrix.indices] = (
            matrix.data
        )
        return values


def remove_missing_entries(matrix: Any) -> Any:
    """Return a CSR array without its NaN entries."""
    is_present = ~np.isnan(matrix.data)
    offsets = np.concatenate([[0], np.cumsum(is_present)])[matrix.indptr]
    return csr_array((matrix.data[is_present], matrix.indices[is_present], offsets), matrix.shape)
