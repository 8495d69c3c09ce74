"""Calls from one kernel to another that is selected at run time.

The callee is neither inlined nor linked, so a caller compiles once for all callees and repeats
none of their compilation. A callee takes a `bind_state` handle, which makes its machine signature
independent of the type of its state.
"""

from collections.abc import Callable
from functools import cache
from operator import is_
from typing import Any, Self

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from streamgauge.core.digest import compute_digest
from streamgauge.core.state_binding import bind_state


class BoundKernel:
    """A kernel that is bound again whenever a part of its state has been replaced.

    Do not copy or pickle it.

    Parameters
    ----------
    kernel, *example_arguments
        As in `bind_state`.

    Attributes
    ----------
    call
        The result of `bind_state` for the latest state.
    """

    call: Callable[..., Any]

    def __init__(self, kernel: Any, *example_arguments: Any) -> None:
        self.kernel, self._example_arguments = kernel, example_arguments
        self._parts: tuple[Any, ...] = ()

    def bind(self, *parts: Any) -> Self:
        """Set the state to the tuple ``parts``, or to its only element."""
        if not (self._parts and all(map(is_, parts, self._parts, strict=True))):
            state = parts if len(parts) > 1 else parts[0]
            self.call = bind_state(self.kernel, state, *self._example_arguments)
            self._parts = parts
        return self

    def store_callee(self, table: NDArray[Any], index: int) -> None:
        """Write the kernel to a `create_callee_table`. The entry is valid until the next `bind`."""
        bound: Any = self.call
        if table.dtype == object:
            table[index] = bound
        else:
            table[index, 0], table[index, 1] = _find_address(self.kernel, bound.func), bound.args[0]


def create_callee_table(length: int) -> NDArray[Any]:
    """Return a table for `call_kernel`, whose entries must be stored before they are called."""
    return np.empty(length, object) if numba.config.DISABLE_JIT else np.zeros((length, 2), np.int64)


def call_kernel[Result](table: Any, index: int, example: Result, arguments: Any) -> Result:
    """Call an entry of ``table`` with the tuple ``arguments``.

    No type is checked: ``example`` must have the type of the callee's result, and ``arguments`` the
    types of its example arguments.
    """
    return table[index](*arguments)  # type: ignore[no-any-return]


@cache
def _find_address(kernel: Any, entry_point: Any) -> int:
    """Return the address of the machine code that the Python function ``entry_point`` wraps."""
    result = next(each for each in kernel.overloads.values() if each.entry_point is entry_point)
    return int(result.library.get_pointer_to_function(result.fndesc.mangled_name))


def _emit_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    function_address, handle_address, _, arguments = values
    result_type, argument_types = signature.return_type, (types.voidptr, *signature.args[3])
    convention = context.call_conv
    function_type = convention.get_function_type(result_type, argument_types)
    function = builder.inttoptr(function_address, ir.PointerType(function_type))
    handle = builder.inttoptr(handle_address, cgutils.voidptr_t)
    arguments = handle, *cgutils.unpack_tuple(builder, arguments)
    status, result = convention.call_function(
        builder, function, result_type, argument_types, arguments
    )
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result


def _type_call(context: Any, function: Any, handle: Any, example: Any, arguments: Any) -> Any:
    return example(function, handle, example, arguments), _emit_call


_call_address = intrinsic(_type_call)
overload(call_kernel, strict=False, jit_options={"forceinline": True, "_nrt": False})(
    lambda table, index, example, arguments: (
        lambda table, index, example, arguments: _call_address(
            table[index, 0], table[index, 1], example, arguments
        )
    )
)
# compute_digest reads this, so that a change to the emitted code recompiles the callers.
vars(call_kernel)["jit_options"] = compute_digest(_emit_call)  # type: ignore[arg-type]
