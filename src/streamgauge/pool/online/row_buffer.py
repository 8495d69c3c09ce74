"""A ring buffer of the latest rows, which holds them until their labels arrive."""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined

# Columns of `RowBuffer.metadata`.
CONCEPT = 0  # the row's concept, which later rows can revise
ROUTED_CONCEPT = 1  # its concept when it was served
NOVELTY_WARNING = 2  # 1 if the inputs then matched no known concept
BEST_MEMBER = 3  # the best member of the routed concept at that time
FLAGS = 4  # bits that record which policies would have selected the best member
PRECEDES_CONCEPT = 5  # 1 if a new concept was detected soon after the row
METADATA_COLUMNS = 6

NO_INDEX = -1  # no concept or member

# The last columns of `RowBuffer.predictions`. GENERALIST is also its index as a serving model.
BEST_PREDICTION, GENERALIST = -2, -1


class RowBuffer(NamedTuple):
    """Arrays whose length is a power of two. Row ``t`` is at index ``t % len(X)``."""

    X: FloatArray
    y_true: FloatArray
    predictions: FloatArray  # a column per member slot (NaN if not evaluated), and two more
    metadata: IntArray


def create_row_buffer(min_rows: int, column_count: int, member_capacity: int) -> RowBuffer:
    """Return an empty buffer for at least ``min_rows`` rows."""
    length = 1 << (min_rows - 1).bit_length()
    return RowBuffer(
        X=np.zeros((length, column_count)),
        y_true=np.zeros(length),
        predictions=np.zeros((length, member_capacity + 2)),
        metadata=np.full((length, METADATA_COLUMNS), NO_INDEX, dtype=np.int64),
    )


def grow_row_buffer(buffer: RowBuffer, min_rows: int, row_count: int) -> RowBuffer:
    """Copy ``buffer``, which has received ``row_count`` rows, to one for ``min_rows`` rows."""
    grown = create_row_buffer(min_rows, buffer.X.shape[1], buffer.predictions.shape[1] - 2)
    rows = np.arange(max(0, row_count - len(buffer.X)), row_count)
    for target, source in zip(grown, buffer, strict=True):
        target[rows % len(target)] = source[rows % len(source)]
    return grown


@inlined
def get_buffer_index(buffer: RowBuffer, row: int) -> int:
    return row & (len(buffer.y_true) - 1)
