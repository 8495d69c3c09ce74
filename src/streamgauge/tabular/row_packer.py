"""The fast path from a row of plain numbers to a float64 vector."""

import struct
import threading
from collections.abc import Callable, Hashable
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray

_FLOAT = np.dtype(np.float64)
_NO_ELEMENTS = (object(),)
NUMBER_TYPES = frozenset([float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_])


def create_row_packer(
    columns: tuple[Hashable, ...], accepts_dicts: bool
) -> Callable[[Any], FloatArray | None]:
    """Return a function that converts a row with exactly ``columns``, or else returns None.

    Its result is the row itself, or a buffer that the thread's next call overwrites.
    """
    if not columns:
        return reject_row
    length, local, getter = len(columns), _ThreadState(len(columns)), itemgetter(*columns)
    dict_length, ndarray = length if accepts_dicts else -1, np.ndarray
    get_elements: Any = getter if length > 1 else lambda row: (getter(row),)

    def pack_row(row: Any) -> FloatArray | None:
        if type(row) is ndarray:
            # The strides check both the number of dimensions and the contiguity.
            is_float = row.dtype is _FLOAT or row.dtype == _FLOAT  # an unpickled dtype is a copy
            if is_float and row.strides == (8,) and len(row) == length:
                return row
        elif type(row) is dict and len(row) == dict_length:
            try:
                elements, buffer = get_elements(row), local.buffer
                # A row is usually learned directly after it is predicted.
                if elements[0] is buffer.elements[0] and elements == buffer.elements:
                    return buffer.vector
                # struct would read a NumPy duration as its raw count. For built-in numbers, the
                # type of the sum is the fastest check.
                if (
                    type(elements[0]) is float and type(sum(elements)) is float
                ) or NUMBER_TYPES.issuperset(map(type, elements)):
                    buffer.elements = _NO_ELEMENTS  # in case packing fails
                    buffer.pack(*elements)
                    buffer.elements = elements
                    return buffer.vector
            except KeyError, TypeError, ArithmeticError, ValueError, struct.error:
                pass  # None, a string or a different key
        return None

    return pack_row


def reject_row(row: Any) -> None:
    """Pack no row."""


class _Buffer:
    """A vector, and the elements that were last packed into it."""

    __slots__ = ("elements", "pack", "vector")

    def __init__(self, length: int) -> None:
        memory = bytearray(8 * length)
        self.pack = partial(struct.Struct(f"{length}d").pack_into, memory, 0)
        self.vector: FloatArray = np.frombuffer(memory)
        self.elements: tuple[Any, ...] = _NO_ELEMENTS


class _ThreadState(threading.local):
    def __init__(self, length: int) -> None:
        self.buffer = _Buffer(length)
