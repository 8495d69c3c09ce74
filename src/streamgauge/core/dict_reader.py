"""Reading of a dict of numbers inside a kernel, which is several times faster than in Python.

Objects are passed by address, as returned by ``id``. The kernel must hold the GIL.
"""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined

# Offsets into `DictReader.scratch`.
POSITION, KEY, ITEM = range(3)


class DictReader(NamedTuple):
    keys: IntArray  # the address of each column's key
    types: IntArray  # the addresses of ``dict`` and of the accepted value types
    scratch: IntArray  # the outputs of PyDict_Next


def create_dict_reader(keys: Iterable[Hashable], number_types: Iterable[type]) -> DictReader:
    """Return a reader of dicts with exactly ``keys``, which the caller must keep alive."""
    return DictReader(
        np.fromiter(map(id, keys), np.int64),
        np.fromiter(map(id, (dict, *number_types)), np.int64),
        np.zeros(ITEM + 1, np.int64),
    )


def _declare_function(name: str, result_type: Any, return_type: Any) -> Any:
    """Return a C function of pointers as an intrinsic that takes a tuple of addresses."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = cgutils.unpack_tuple(builder, arguments[0], len(signature.args[0]))
        function_type = ir.FunctionType(result_type, [_POINTER] * len(addresses))
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        result = builder.call(function, [builder.inttoptr(a, _POINTER) for a in addresses])
        if return_type == types.none:
            return context.get_dummy_value()
        return builder.ptrtoint(result, ir.IntType(64)) if result_type == _POINTER else result

    def resolve_signature(typing_context: Any, addresses: Any) -> Any:
        return return_type(addresses), generate_code

    resolve_signature.__name__ = name
    return intrinsic(resolve_signature)


_POINTER = cgutils.voidptr_t
# The functions that return an object return a borrowed reference.
_get_type = _declare_function("numba_py_type", _POINTER, types.int64)
_get_length = _declare_function("PyDict_Size", cgutils.intp_t, types.intp)
_get_next = _declare_function("PyDict_Next", ir.IntType(32), types.int32)
_get_item = _declare_function("PyDict_GetItem", _POINTER, types.int64)
_convert_to_float = _declare_function("PyFloat_AsDouble", ir.DoubleType(), types.float64)
_get_error = _declare_function("PyErr_Occurred", _POINTER, types.int64)
_clear_error = _declare_function("PyErr_Clear", ir.VoidType(), types.none)

CAN_READ_DICTS = not numba.config.DISABLE_JIT


@inlined
def is_dict(reader: DictReader, address: int) -> bool:
    """Return whether the type of the object at ``address`` is exactly ``dict``."""
    return bool(_get_type((address,)) == reader.types[0])


@inlined
def read_dict(reader: DictReader, address: int, out: FloatArray, skipped_count: int = 0) -> bool:
    """Write the values of the dict at ``address`` to ``out``, if that object is a dict.

    Return False unless it has the reader's keys, with plain numbers, and ``skipped_count`` others.
    """
    if not CAN_READ_DICTS or not address or not is_dict(reader, address):
        return True
    if not _get_length((address,)) - skipped_count == len(reader.keys) == len(out):
        return False
    scratch, start = reader.scratch, np.int64(reader.scratch.ctypes.data)
    scratch[POSITION] = 0
    for j in range(len(out)):
        # Rows usually have the same key objects in the same order, and then need no lookup.
        has_next = _get_next((address, start + 8 * POSITION, start + 8 * KEY, start + 8 * ITEM))
        is_same_key = has_next and scratch[KEY] == reader.keys[j]
        item = scratch[ITEM] if is_same_key else _get_item((address, reader.keys[j]))
        if not item or not _is_number(reader, item):
            return False
        out[j] = _convert_to_float((item,))
        if out[j] == -1 and _get_error(()):  # an int beyond the range of float
            _clear_error(())
            return False
    return True


@inlined
def _is_number(reader: DictReader, address: int) -> bool:
    item_type = _get_type((address,))
    for i in range(1, len(reader.types)):  # noqa: SIM110
        if item_type == reader.types[i]:
            return True
    return False
