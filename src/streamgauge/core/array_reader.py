"""Reading of a float64 vector inside a kernel, which is faster than validating it in Python.

The array is passed by address, as returned by ``id``. The kernel must hold the GIL.
"""

from typing import Any

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined

# Byte offsets of the fields of PyObject and of PyArrayObject_fields, which are part of NumPy's ABI.
_TYPE, _DATA, _NDIM, _SHAPE, _STRIDES, _, _DTYPE = (
    object.__basicsize__ + 8 * i for i in range(-1, 6)
)


def _declare_load(value_type: Any) -> Any:
    """Return an intrinsic that reads a ``value_type`` from an address, which may be unaligned."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer_type = context.get_value_type(value_type).as_pointer()
        return builder.load(builder.inttoptr(arguments[0], pointer_type), align=1)

    def resolve_signature(typing_context: Any, address: Any) -> Any:
        return value_type(types.int64), generate_code

    resolve_signature.__name__ = f"load_{value_type}"
    return intrinsic(resolve_signature)


_load_int32, _load_int64, _load_float = map(
    _declare_load, (types.int32, types.int64, types.float64)
)


def create_array_reader() -> IntArray:
    """Return the addresses of the accepted type and dtype."""
    return np.array([id(np.ndarray), id(np.dtype(np.float64))])


@inlined
def read_array(reader: IntArray, address: int, out: FloatArray) -> bool:
    """Copy the object at ``address`` to ``out``, if it is an ndarray of that shape and dtype."""
    if _load_int64(address + _TYPE) != reader[0] or _load_int64(address + _DTYPE) != reader[1]:
        return False
    if _load_int32(address + _NDIM) != 1 or _load_int64(_load_int64(address + _SHAPE)) != len(out):
        return False
    data, stride = _load_int64(address + _DATA), _load_int64(_load_int64(address + _STRIDES))
    for j in range(len(out)):
        out[j] = _load_float(data + j * stride)
    return True
