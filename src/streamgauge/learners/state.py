"""Operations on a kernel state: nested NamedTuples of arrays and scalars."""

from collections.abc import Callable
from typing import Any

import numpy as np

from streamgauge.core.prefetch import CACHE_LINE_BYTES

_ALIGNED_SIZES = range(512, 2**19)


def replace_scratch(state: Any) -> Any:
    """Return ``state`` with new, zeroed scratch arrays. All other arrays are shared."""
    return _map_arrays(
        state,
        lambda name, array: np.zeros(array.shape, array.dtype) if name == "scratch" else array,
    )


def prepare_arrays(state: Any) -> Any:
    """Return ``state`` with writable, contiguous arrays, of which the cacheable ones are aligned.

    Kernels do not check the flag of a read-only array, such as a memory map. A SIMD vector that
    straddles two cache lines takes about twice as long to load or store.
    """
    return _map_arrays(
        state, lambda _, array: _align(np.require(np.asarray(array), None, ["C", "W"]))
    )


def _align(array: Any) -> Any:
    if array.nbytes not in _ALIGNED_SIZES or array.ctypes.data % CACHE_LINE_BYTES == 0:
        return array
    memory = np.empty(array.nbytes + CACHE_LINE_BYTES, np.uint8)
    aligned = np.ndarray(array.shape, array.dtype, memory, -memory.ctypes.data % CACHE_LINE_BYTES)
    aligned[...] = array
    return aligned


def copy_state(source: Any, destination: Any) -> Any:
    """Copy each array of ``source`` to the start of that of ``destination``; keep its scalars.

    A destination array is padded with zeros along any axis on which its source is longer. A
    scratch array that grows is not copied, because its layout may depend on its size.
    """
    if isinstance(source, np.ndarray):
        padding = [(0, max(a - b, 0)) for a, b in zip(source.shape, destination.shape, strict=True)]
        is_padded = any(after for _, after in padding)  # np.pad is slow even without padding
        destination = np.pad(destination, padding) if is_padded else destination.copy()
        destination[tuple(map(slice, source.shape))] = source
        return destination
    if hasattr(source, "_fields"):
        return destination._make(
            new if name == "scratch" and _is_larger(new, old) else copy_state(old, new)
            for name, old, new in zip(source._fields, source, destination, strict=True)
        )
    return source


def _is_larger(new: Any, old: Any) -> bool:
    return isinstance(new, np.ndarray) and new.size > old.size


def _map_arrays(state: Any, transform: Callable[[str, Any], Any]) -> Any:
    """Rebuild nested NamedTuples, replacing each array with ``transform(field_name, array)``."""
    return state._make(
        transform(name, value)
        if isinstance(value, np.ndarray)
        else _map_arrays(value, transform)
        if hasattr(value, "_fields")
        else value
        for name, value in zip(state._fields, state, strict=True)
    )
