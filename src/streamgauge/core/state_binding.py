"""Calls to a kernel whose cost does not depend on the number of arrays in its state.

numba converts each array argument on each call, at about 40 ns an array. `bind_state` instead
writes the address and shape of every array to a descriptor once, and passes the descriptor's
address. The kernel rebuilds the state from it with `load_state`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import NativeValue, intrinsic, models, overload, register_model, unbox
lazy from numba.np.arrayobj import populate_array

from streamgauge.core.digest import compute_digest

_WORD = ir.IntType(64)
_entry_points: dict[Any, Any] = {}


def bind_state(kernel: Any, state: Any, *example_arguments: Any) -> Callable[..., Any]:
    """Return ``kernel`` with its first argument fixed to a handle of ``state``.

    The result sees changes to the elements of the arrays, and keeps the arrays alive. Bind again
    after replacing an array or a scalar. Do not copy or pickle the result.

    Parameters
    ----------
    kernel
        A `compiled` function with ``allocates=False``, which passes its first argument to
        `load_state`.
    state
        An array, a number, None, or nested tuples of these.
    *example_arguments
        Values with the types of the remaining arguments, which are not type-checked later.
    """
    if not isinstance(kernel, numba.core.dispatcher.Dispatcher):  # NUMBA_DISABLE_JIT=1
        return partial(kernel, state)
    key = kernel, _get_type_key((state, *example_arguments))  # much faster than numba.typeof
    if key not in _entry_points:
        signature = _HandleType(numba.typeof(state)), *map(numba.typeof, example_arguments)
        _entry_points[key] = kernel.compile(signature)
    descriptor = np.fromiter(_describe_value(state), np.int64)
    bound = partial(_entry_points[key], descriptor.ctypes.data)
    vars(bound)["referents"] = descriptor, state
    return bound


def load_state(handle: Any) -> Any:
    """Return the state that was passed to `bind_state`."""
    return handle


def _get_type_key(value: Any) -> Any:
    """Return a hashable value that determines the numba type of ``value``."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    return (type(value), *map(_get_type_key, value)) if isinstance(value, tuple) else type(value)


def _describe_value(value: Any) -> Iterator[int]:
    """Yield the descriptor's words for ``value``, in the order that `_emit_value` reads them."""
    if isinstance(value, np.ndarray):
        yield value.ctypes.data
        yield from value.shape
        yield from value.strides
    elif isinstance(value, tuple):
        for item in value:
            yield from _describe_value(item)
    elif isinstance(value, float | np.floating):
        yield int(np.float64(value).view(np.int64))
    elif value is not None:
        yield int(np.asarray(value).astype(np.int64))


def _emit_value(context: Any, builder: Any, value_type: Any, read_word: Callable[[], Any]) -> Any:
    """Emit the code that builds a value of ``value_type`` from the descriptor's next words."""
    if isinstance(value_type, types.Array):
        array = context.make_array(value_type)(context, builder)
        data = builder.inttoptr(read_word(), array.data.type)
        shape, strides = ([read_word() for _ in range(value_type.ndim)] for _ in range(2))
        itemsize = context.get_abi_sizeof(context.get_data_type(value_type.dtype))
        populate_array(array, data, shape, strides, itemsize, meminfo=None)
        return array._getvalue()
    if isinstance(value_type, types.BaseTuple):
        items = [_emit_value(context, builder, item, read_word) for item in value_type]
        return context.make_tuple(builder, value_type, items)
    if isinstance(value_type, types.NoneType):
        return context.get_dummy_value()
    if isinstance(value_type, types.Float):
        number = builder.bitcast(read_word(), ir.DoubleType())
        return context.cast(builder, number, types.float64, value_type)
    return context.cast(builder, read_word(), types.int64, value_type)


class _HandleType(types.Type):  # type: ignore[misc]
    """The address of a descriptor of a state with the type ``state_type``."""

    def __init__(self, state_type: Any) -> None:
        self.state_type = state_type
        super().__init__(f"Handle({state_type})")

    @property
    def key(self) -> Any:
        return self.state_type


def _unbox_handle(handle_type: Any, address: Any, unboxing: Any) -> Any:
    return NativeValue(unboxing.pyapi.long_as_voidptr(address))


def _read_descriptor(typing_context: Any, handle: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words, word_count = builder.bitcast(arguments[0], _WORD.as_pointer()), 0

        def read_word() -> Any:
            nonlocal word_count
            word_count += 1
            return builder.load(cgutils.gep(builder, words, word_count - 1))

        return _emit_value(context, builder, signature.return_type, read_word)

    return handle.state_type(handle), generate_code


register_model(_HandleType)(models.OpaqueModel)
unbox(_HandleType)(_unbox_handle)
_read_state = intrinsic(_read_descriptor)
overload(load_state, jit_options={"forceinline": True, "_nrt": False})(
    lambda handle: lambda handle: _read_state(handle)
)
# compute_digest reads this, so that a change to the descriptor's layout recompiles its readers.
vars(load_state)["jit_options"] = compute_digest(cast("Any", _describe_value))
