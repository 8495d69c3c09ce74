"""Assembly of buffered rows into a data frame with the dtypes of the caller's."""

from collections.abc import Hashable
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np
lazy import narwhals as nw
lazy import pandas as pd  # type: ignore[import-untyped]

from streamgauge.tabular.table import Table
from streamgauge.tabular.values import is_missing


def list_column(rows: Table, column: Hashable) -> list[Any]:
    """Return the caller's values of a column. An absent column has only missing values."""
    return rows.get_original_column(column) if column in rows.columns else [None] * len(rows)


def create_template(rows: Table, columns: tuple[Hashable, ...], names: tuple[Any, ...]) -> Any:
    """Return an empty frame like the caller's, or else as pandas would read ``rows``."""
    frame = None if rows.originals is None else rows.originals.select_frame(columns)
    if frame is not None:
        return nw.from_native(frame, eager_only=True).head(0).to_native()
    if not find_spec("pandas"):
        return None
    frame = pd.DataFrame({k: list_column(rows, c) for k, c in zip(names, columns, strict=True)})
    if rows.originals is None and rows.names is not None:  # a file, whose integers are floats here
        for name in frame.select_dtypes("float"):
            frame[name] = _convert_series(frame[name].tolist(), np.dtype(np.int64))
    return frame.iloc[:0].copy()


def create_frame(values: list[list[Any]], template: Any) -> Any:
    """Return a frame like ``template``, from the values of each column."""
    if nw.dependencies.is_pandas_dataframe(template):
        pairs = zip(template.dtypes.items(), values, strict=True)
        return pd.DataFrame({name: _convert_series(v, dtype) for (name, dtype), v in pairs})
    frame = nw.from_native(template, eager_only=True)
    columns = {}
    for (name, dtype), elements in zip(frame.schema.items(), values, strict=True):
        if not dtype.is_float():
            elements = [None if is_missing(element) else element for element in elements]
        series = nw.new_series(name, elements, backend=frame.implementation)
        if not (dtype.is_integer() and any(element and element % 1 for element in elements)):
            with suppress(Exception):  # such as a value that an Enum lacks
                series = series.cast(dtype)
        columns[name] = series
    return nw.from_dict(columns).to_native()


def _convert_series(values: list[Any], dtype: Any) -> Any:
    """Return a pandas Series with ``dtype``, unless the conversion would change a value."""
    if dtype == np.dtype(object):
        return pd.Series(values, dtype=object)
    series = pd.Series(values)
    if isinstance(dtype, pd.CategoricalDtype):
        new = [value for value in series.dropna().unique() if value not in dtype.categories]
        dtype = pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered) if new else dtype
    try:
        converted = series.astype(dtype)
    except TypeError, ValueError, OverflowError:
        return series
    may_truncate = isinstance(dtype, np.dtype) and dtype.kind in "biu"
    return series if may_truncate and not (converted == series).all() else converted
