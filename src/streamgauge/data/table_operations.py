"""Operations on tables that preserve sparse storage."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array

from streamgauge.tabular.sparse import SparseTable
from streamgauge.tabular.table import Table


def select_columns(table: Table, names: Sequence[Hashable]) -> Table:
    """Return the columns ``names``. A column that ``table`` lacks has only missing values."""
    if table.names == tuple(names):
        return table
    index_by_name = {name: j for j, name in enumerate(table.columns)}
    indices = [index_by_name.get(name, table.column_count) for name in names]
    categories = {k: table.categories[j] for k, j in enumerate(indices) if j in table.categories}
    attributes: dict[str, Any] = {"names": tuple(names), "categories": categories}
    if isinstance(table, SparseTable):
        arrays = table.matrix.data, table.matrix.indices, table.matrix.indptr
        padded = csr_array(arrays, shape=(len(table), table.column_count + 1))
        return table.replace(matrix=padded[:, indices], **attributes)
    values = table.values
    if table.column_count in indices:
        values = np.column_stack([values, np.full(len(table), np.nan)])
    return table.replace(values=np.take(values, indices, axis=1), **attributes)


def get_sparse_matrix(table: Table) -> Any:
    """Return the table as a CSR array. Category codes are stored even if they are 0."""
    if isinstance(table, SparseTable):
        return table.matrix
    is_stored = ~np.isnan(table.values) if table.is_open else table.values != 0
    if not table.is_open:
        is_stored[:, list(table.categories)] = True
    return csr_array((table.values[is_stored], is_stored.nonzero()), shape=table.values.shape)
