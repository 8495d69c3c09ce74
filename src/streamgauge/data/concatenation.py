"""Concatenation of chunks, whose columns, category codes and storage may differ."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
lazy from scipy.sparse import vstack

from streamgauge.array_types import FloatArray
from streamgauge.data.file_originals import FileOriginals
from streamgauge.data.table_operations import get_sparse_matrix, select_columns
from streamgauge.tabular.originals import OriginalRows
from streamgauge.tabular.sparse import SparseTable
from streamgauge.tabular.table import Table
from streamgauge.tabular.values import Categories


def concatenate_tables(tables: Sequence[Table]) -> Table:
    """Return the rows of ``tables`` as one table, with the columns of the last.

    The result is sparse if any of ``tables`` is.
    """
    last = tables[-1]
    if len(tables) == 1:
        return last
    if last.names is not None:
        tables = [select_columns(table, last.names) for table in tables]
    categories, lookups = _merge_categories(tables)
    if any(isinstance(table, SparseTable) for table in tables):
        matrices = [get_sparse_matrix(table).copy() for table in tables]
        for matrix, lookup in zip(matrices, lookups, strict=True):
            for j, codes in lookup.items():
                is_selected = matrix.indices == j
                matrix.data[is_selected] = map_codes(matrix.data[is_selected], codes)
        sparse = SparseTable(vstack(matrices, format="csr"), last.names, is_open=last.is_open)
        result: Table = sparse.replace(categories=categories, units=last.units)
    else:
        values, stop = np.concatenate([table.values for table in tables]), 0
        for table, lookup in zip(tables, lookups, strict=True):
            start, stop = stop, stop + len(table)
            for j, codes in lookup.items():
                values[start:stop, j] = map_codes(values[start:stop, j], codes)
        result = last.replace(values=values, categories=categories, originals=None)
    if last.times is not None:
        times = np.concatenate([table.times.values for table in tables if table.times])
        result = result.replace(times=last.times._replace(values=times))
    if isinstance(last.originals, FileOriginals):
        return last.originals.types.attach(result)
    return result.replace(originals=_concatenate_originals(tables))


def map_codes(codes: FloatArray, lookup: FloatArray) -> FloatArray:
    """Return ``lookup[codes]``, with NaN for a missing code."""
    return np.append(lookup, np.nan)[np.nan_to_num(codes, nan=-1).astype(np.intp)]


def _merge_categories(
    tables: Sequence[Table],
) -> tuple[dict[int, Categories], list[dict[int, FloatArray]]]:
    """Return the merged categories and, for each table, the new codes where they change."""
    categories, lookups = {}, [dict[int, FloatArray]() for _ in tables]
    for j in sorted({j for table in tables for j in table.categories}):
        lists = [table.categories.get(j, ()) for table in tables]
        merged = categories[j] = tuple(dict.fromkeys(chain.from_iterable(lists)))
        codes = {category: code for code, category in enumerate(merged)}
        for strings, lookup in zip(lists, lookups, strict=True):
            if strings != merged[: len(strings)]:
                lookup[j] = np.fromiter(map(codes.__getitem__, strings), np.float64)
    return categories, lookups


def _concatenate_originals(tables: Sequence[Table]) -> OriginalRows | None:
    originals = [table.originals for table in tables if table.originals is not None]
    if not originals:
        return None
    container: Any = originals[0].container
    if len(originals) == len(tables) and all(rows.container is container for rows in originals):
        indices = [np.asarray(rows.indices, dtype=np.intp) for rows in originals]
        return OriginalRows(container, np.concatenate(indices))
    rows = [row for table in tables for row in table.iterate_original_rows()]
    return OriginalRows(rows, range(len(rows)))
