"""Conversion of every supported container to a `Table`."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import narwhals as nw
lazy from scipy.sparse import csr_array

from streamgauge.errors import InputError, InputTypeError, format_names
from streamgauge.tabular.arrow import normalize_arrow
from streamgauge.tabular.column_names import get_field_names
from streamgauge.tabular.originals import OriginalRows, list_values
from streamgauge.tabular.sparse import SparseTable, remove_missing_entries
from streamgauge.tabular.table import Table
from streamgauge.tabular.values import Column, convert_categorical_column, convert_column

# Dict rows are stored densely unless that takes this many elements for each key that is present.
_MAX_ELEMENTS_PER_KEY = 16


def as_table(data: Any) -> Table:
    """Convert an array, a sparse matrix, a data frame, a list of rows, or a dict of columns.

    `streamgauge.tabular.values` defines the meaning of each value. In a list of dicts, a key that
    is absent from a row is a missing value.

    >>> table = as_table([{"size": 2, "color": "red"}, {"color": "blue"}])
    >>> table.names, table.categories
    (('size', 'color'), {1: ('red', 'blue')})
    """
    if isinstance(data, Table):
        return data
    if isinstance(data, np.ndarray):
        return _convert_array(data)
    if hasattr(type(data), "tocsr"):
        return _convert_sparse_matrix(data)
    if isinstance(data, Mapping):
        return _convert_mapping(data)
    if hasattr(type(data), "columns"):
        return _convert_frame(data)
    if isinstance(data, str | bytes | PathLike):
        raise InputError(f"Expected rows, got {data!r}. Read a file with sg.data.read_dataset.")
    if isinstance(data, Iterator):
        raise InputError("Expected rows, got an iterator. Convert it with list().")
    if isinstance(data, Sequence) and len(data) and hasattr(data[0], "keys"):
        return _convert_records(data)
    if isinstance(data, Sequence) and len(data) and all(map(get_field_names, data)):
        return _convert_named_tuples(data)
    return _convert_array(_convert_nested_sequence(data))


def convert_vector(values: Any, name: Hashable) -> Column:
    """Convert one column: a list, a vector, or a pandas, polars or Arrow series."""
    series = nw.from_native(normalize_arrow(values), series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return _convert_series(series, name)
    if isinstance(values, list | tuple | range):
        return convert_column(list(values), name)
    if getattr(values, "dtype", None) == "category":  # a pandas Categorical
        return convert_categorical_column(list(values))
    vector = np.asanyarray(values)
    if vector.ndim != 1:
        raise InputError(f"Column {name!r} must be one-dimensional, but has shape {vector.shape}.")
    return convert_column(vector, name)


def _convert_nested_sequence(data: Any) -> NDArray[Any]:
    if isinstance(data, Sequence) and any(map(np.ma.isMaskedArray, data)):
        data = [row.tolist() if np.ma.isMaskedArray(row) else row for row in data]
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError("The rows have different lengths, or contain nested values.") from None
    # NumPy converts numbers to strings or durations when a list also contains those.
    if array.dtype.kind in "USm" and array.ndim == 2:
        array = np.empty(array.shape, dtype=object)
        for index, row in enumerate(data):
            array[index] = np.fromiter(row, dtype=object)
    return array


def _convert_array(array: NDArray[Any]) -> Table:
    if array.dtype.names and array.ndim == 1:
        return _convert_mapping({name: array[name] for name in array.dtype.names})
    _check_shape(array.shape)
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    originals = None
    if array.dtype.kind != "f":
        originals = OriginalRows(dict(enumerate(array.T)), range(len(array)))
    if array.dtype.kind in "biuf":
        values = np.ma.filled(array.astype(np.float64, copy=False), np.nan)
        return Table(np.ascontiguousarray(values), originals=originals)
    columns = [convert_column(values, j) for j, values in enumerate(array.T)]
    return Table.from_columns(columns, None, has_declared_types=False, originals=originals)


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise InputError(
            f"Expected a 2D array of rows by columns, got {len(shape)}D. Reshape your data with "
            "X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    if shape[1] == 0:
        raise InputError(f"Found 0 feature(s) (shape={shape}) while a minimum of 1 is required.")


def _convert_sparse_matrix(data: Any) -> Table:
    _check_shape(data.shape)
    if data.dtype.kind not in "biuf":
        raise InputError(f"Complex data not supported: the sparse matrix has dtype {data.dtype}.")
    matrix = csr_array(data, dtype=np.float64)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return SparseTable(matrix)


def _convert_mapping(data: Mapping[Hashable, Any]) -> Table:
    is_column = [hasattr(v, "__len__") and not isinstance(v, str | Mapping) for v in data.values()]
    columns = [convert_vector(v, name) for name, v in data.items()] if all(is_column) else []
    lengths = {len(values) for values, _ in columns}
    if len(lengths) != 1:
        raise InputError(
            "A dict of columns needs one or more columns, all of the same length. "
            "Put a single row in a list."
        )
    container = {
        name: values if isinstance(values, list | np.ndarray) else list_values(values)
        for name, values in data.items()
    }
    originals = OriginalRows(container, range(lengths.pop()))
    return Table.from_columns(columns, data, has_declared_types=False, originals=originals)


def _convert_named_tuples(rows: Sequence[Any]) -> Table:
    names = get_field_names(rows[0])
    if any(set(get_field_names(row)) != set(names) for row in {type(r): r for r in rows}.values()):
        raise InputError(
            f"Row 0 has the fields {format_names(names)}, but another named tuple has others. "
            "Pass dict rows, whose keys may vary."
        )
    table = _convert_mapping({name: [getattr(row, name) for row in rows] for name in names})
    return table.replace(has_field_names=True)


def _convert_records(data: Sequence[Any]) -> Table:
    rows = list(data)
    if set(map(type, rows)) != {dict}:
        for index, row in enumerate(rows):
            if not hasattr(row, "keys"):
                raise InputError(f"Row 0 is a dict, but row {index} is a {type(row).__name__}.")
        rows = [dict(row) for row in rows]
    names = tuple(dict.fromkeys(chain.from_iterable(rows)))
    attributes: dict[str, Any] = {
        "is_open": True,
        "has_declared_types": False,
        "originals": OriginalRows(rows, range(len(rows))),
    }
    if not names:
        return Table(np.empty((len(rows), 0)), names, **attributes)
    if len(rows) * len(names) > _MAX_ELEMENTS_PER_KEY * sum(map(len, rows)):
        return _convert_sparse_records(rows, names, attributes)
    columns = [convert_column([row.get(name) for row in rows], name) for name in names]
    return Table.from_columns(columns, names, **attributes)


def _convert_sparse_records(
    rows: list[dict[Hashable, Any]], names: tuple[Hashable, ...], attributes: dict[str, Any]
) -> Table:
    index_by_name = {name: j for j, name in enumerate(names)}
    indices = np.fromiter(map(index_by_name.__getitem__, chain.from_iterable(rows)), np.intp)
    offsets = np.cumsum([0, *map(len, rows)])
    elements = list(chain.from_iterable(map(dict.values, rows)))
    categories = {}
    if set(map(type, elements)) <= {int, float, bool}:
        values = convert_column(elements, names[0])[0]
    else:
        values, order = np.empty(len(elements)), np.argsort(indices, kind="stable")
        for j, entries in enumerate(np.split(order, np.cumsum(np.bincount(indices))[:-1])):
            values[entries], strings = convert_column([elements[k] for k in entries], names[j])
            if strings is not None:
                categories[j] = strings
    matrix = remove_missing_entries(csr_array((values, indices, offsets), (len(rows), len(names))))
    return SparseTable(matrix, names, categories, **attributes)


def _convert_frame(data: Any) -> Table:
    data = normalize_arrow(data)
    if hasattr(type(data), "collect_schema") and hasattr(type(data), "collect"):
        data = data.collect()
    names = tuple(data.column_names if hasattr(type(data), "column_names") else data.columns)
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is named {format_names(duplicates)}.")
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise InputTypeError(
            f"{type(data).__name__} is not supported. Use pandas, polars or Arrow."
        )
    _check_shape(frame.shape)
    originals = OriginalRows(data, range(len(frame)))
    if all(map(_is_numpy_number, frame.schema.dtypes())):
        return Table(_convert_array(frame.to_numpy()).values, names, originals=originals)
    columns = [_convert_series(frame.get_column(name), name) for name in names]
    return Table.from_columns(columns, names, originals=originals)


def _is_numpy_number(dtype: nw.dtypes.DType) -> bool:
    return (dtype.is_float() or dtype.is_integer()) and dtype not in (nw.Int128, nw.UInt128)


def _convert_series(series: nw.Series[Any], name: Hashable) -> Column:
    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        return convert_categorical_column(series.to_list())
    if dtype in (nw.Date, nw.Datetime, nw.Time):
        return np.full(len(series), np.nan), None
    if _is_numpy_number(dtype) or dtype in (nw.Boolean, nw.Duration):
        return convert_column(series.to_numpy(), name)
    return convert_column(series.to_list(), name)
