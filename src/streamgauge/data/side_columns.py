"""Per-row values of a dataset that are neither features nor targets, such as weights and times."""

from collections.abc import Mapping
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray
from streamgauge.data.parsing import values as cell_values
from streamgauge.errors import InputError
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.table import Table
from streamgauge.tabular.timestamps import parse_times
from streamgauge.tabular.values import is_date, is_missing

SideColumns = Mapping[str, NDArray[Any]]
"""Vectors by name: float64, ``datetime64[us]``, or objects: strings, aware datetimes or None."""

WEIGHT_KEY = "sample_weight"
"""The name of the side column that holds the sample weights."""


def extract_side_column(table: Table, name: str, day_first: bool | None = None) -> NDArray[Any]:
    """Return a column as times if its first value is a date, and otherwise decoded."""
    values = table.column(name)
    if values.dtype.kind == "f" and not np.isnan(values).all():
        return values
    originals = table.get_original_column(name)
    first = next((value for value in originals if not is_missing(value)), None)
    if not (is_date(first) or (isinstance(first, str) and cell_values.is_date(first))):
        return values
    times = parse_times(name, originals, day_first)
    if not times.format.is_aware:
        return times.to_datetime64()
    return np.fromiter(starmap(times.format.to_datetime, times.values.tolist()), object)


def extract_weights(table: Table, name: str, first_row: int = 0) -> FloatArray:
    """Return a column of valid weights. ``first_row`` is the index of the table's first row."""
    weights = table.column(name)
    if weights.dtype.kind != "f":
        raise InputError(f"The weights in {name!r} must be numbers, but contain text.")
    for index in np.flatnonzero(~((weights >= 0) & np.isfinite(weights)))[:1]:
        raise InputError(
            f"The weights in {name!r} must be finite and nonnegative, but data row "
            f"{first_row + index + 1:,} has {weights[index]:g}. Use 0 to skip a row."
        )
    return weights


def convert_side_columns(columns: Mapping[str, Any], row_count: int) -> SideColumns:
    """Convert in-memory vectors of length ``row_count``."""
    converted = {}
    for name, values in columns.items():
        if np.shape(values) != (row_count,):
            raise InputError(
                f"{name} must have one value for each of the {row_count:,} rows of X, but its "
                f"shape is {np.shape(values)}."
            )
        extract = extract_weights if name == WEIGHT_KEY else extract_side_column
        converted[name] = extract(as_table({name: values}), name)
    return converted
