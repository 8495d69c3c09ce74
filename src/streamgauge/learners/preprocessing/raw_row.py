"""The unscaled values and category codes of a row, for rules that split or compare them."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.learners.preprocessing.features import Shape
from streamgauge.learners.preprocessing.scaling import (
    BLOCK_ROWS,
    STD,
    create_block,
    create_moments,
    is_merge_due,
    is_present,
    update_moments,
)

MAX_LATE_COLUMNS = 16
"""The number of keys that first appear after the first row and still get a raw column."""

# Rows of `RawRow.scratch`. The last element of the VALUE row is the number of columns.
VALUE, IS_CATEGORY = range(2)


class RawRow(NamedTuple):
    moments: FloatArray  # as in `scaling`
    block: FloatArray
    unit_weights: FloatArray  # a column, like the scaler's, so that its compiled code is shared
    row_count: IntArray  # one element
    scratch: FloatArray
    input_count: int  # the number of columns in the schema, which precede the late ones


def create_raw_row(shape: Shape) -> RawRow:
    column_capacity = min(shape.capacity, shape.columns + MAX_LATE_COLUMNS)
    return RawRow(
        moments=create_moments(column_capacity),
        block=create_block(column_capacity) + math.nan,  # a late column is missing in earlier rows
        unit_weights=create_block(1) + 1,
        row_count=np.zeros(1, np.int64),
        scratch=np.zeros((2, column_capacity + 1)),
        input_count=shape.columns,
    )


@inlined
def get_column_capacity(row: RawRow) -> int:
    return len(row.moments[STD])


@inlined
def get_column_count(row: RawRow) -> int:
    return int(row.scratch[VALUE, -1])


@inlined
def load_raw(state: Any, feature_index: int, value: float, is_category: bool) -> None:
    """Store a value in ``state.row``, as NaN if it is missing. Late columns follow the others."""
    row = state.row
    j = feature_index if feature_index < row.input_count else get_column_count(row)
    if j < get_column_capacity(row):
        row.scratch[VALUE, j] = value if is_present(value) else math.nan
        row.scratch[IS_CATEGORY, j] = is_category
        row.scratch[VALUE, -1] = max(j + 1, row.input_count)


@inlined
def add_to_moments(row: RawRow) -> None:
    """Add the stored row to each column's mean and standard deviation."""
    row_count, column_count = row.row_count[0] + 1, get_column_count(row)
    row.row_count[0], values = row_count, row.block[(row_count - 1) % BLOCK_ROWS]
    for j in range(column_count):
        values[j] = row.scratch[VALUE, j]
    if is_merge_due(row_count):
        update_moments(row.moments, row.block, column_count, row.unit_weights[:, 0], row_count)


@inlined
def get_variance(row: RawRow, j: int) -> float:
    return float(row.moments[STD, j] * row.moments[STD, j])
