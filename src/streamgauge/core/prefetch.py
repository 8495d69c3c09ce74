"""A hint that loads part of an array into the processor's cache before a kernel reads it."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload

CACHE_LINE_BYTES = 64


def prefetch_lines(array: Any, line_count: int, first_line: int = 0) -> None:
    """Request ``line_count`` cache lines from ``first_line`` of ``array``. Any range is safe."""


def _emit_prefetch(typing_context: Any, address: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        option = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[option] * 3])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        builder.call(function, [pointer, option(0), option(3), option(1)])  # read, keep, data
        return context.get_dummy_value()

    return types.none(types.uintp), generate_code


_prefetch_address: Any = intrinsic(_emit_prefetch)


def _prefetch_lines(array: Any, line_count: int, first_line: int = 0) -> None:
    for line in range(first_line, first_line + line_count):
        _prefetch_address(array.ctypes.data + CACHE_LINE_BYTES * line)


overload(prefetch_lines, strict=False, jit_options={"forceinline": True, "_nrt": False})(
    lambda array, line_count, first_line=0: _prefetch_lines
)
