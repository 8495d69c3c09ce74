"""The numba types of the vectors in `simd`, and the LLVM instructions of their operations."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from streamgauge.core.digest import compute_digest

LANES = 4


class _VectorType(types.Type):  # type: ignore[misc]
    pass


VECTOR, MASK, INDEX = _VectorType("Vector"), _VectorType("VectorMask"), types.intp
_IR_VECTOR, _IR_MASK = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(1), LANES)
_INT32 = ir.IntType(32)
_RESULT_TYPES = {None: types.none, bool: types.boolean}
register_model(_VectorType)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, _IR_VECTOR if kind == VECTOR else _IR_MASK
    )
)


def compile_as[F](emit: Callable[..., Any], result: Any, *parameters: Any) -> Callable[[F], F]:
    """Make kernels replace a call to the decorated function with ``emit(builder, *values)``.

    An array, which an index and a count must follow, is passed to ``emit`` as its data pointer.
    A number for a vector is broadcast.
    """

    def register(function: Any) -> Any:
        _register_operation(function, emit, _RESULT_TYPES.get(result, result), parameters)
        # compute_digest reads this, so that a change to the emitted code recompiles the callers.
        vars(function)["jit_options"] = compute_digest(cast("Any", emit)), _OPERATOR_DIGEST
        return function

    return register


def _register_operation(function: Any, emit: Any, result: Any, parameters: tuple[Any, ...]) -> None:
    is_operator = function.__module__ in ("_operator", "builtins")

    def resolve_signature(self: Any, arguments: Any, keywords: Any) -> Any:
        if is_operator and not any(isinstance(each, _VectorType) for each in arguments):
            return None
        return result(*map(_resolve_argument, arguments, parameters, strict=True))

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if parameters[0] is np.ndarray and context.enable_boundscheck:
            _emit_bounds_check(context, builder, signature.args[0], *arguments[:3])
        convert = partial(_convert_argument, context, builder)
        value = emit(builder, *map(convert, arguments, signature.args, strict=True))
        return context.get_dummy_value() if result == types.none else value

    members = {"key": function, "generic": resolve_signature}
    infer_global(function, types.Function(type("Template", (AbstractTemplate,), members)))
    others = [types.Any] * (len(parameters) - 1)
    lower_builtin(function, _VectorType if is_operator else types.Any, *others)(generate_code)
    if is_operator and others:
        lower_builtin(function, types.Float, _VectorType)(generate_code)


def _emit_bounds_check(
    context: Any, builder: Any, array_type: Any, array: Any, index: Any, count: Any
) -> None:
    size, lanes = context.make_array(array_type)(context, builder, array).nitems, count.type(LANES)
    length = builder.select(builder.icmp_signed("<", count, lanes), count, lanes)
    cgutils.do_boundscheck(
        context, builder, builder.add(index, builder.sub(length, count.type(1))), size
    )


def _resolve_argument(actual: Any, parameter: Any) -> Any:
    if parameter is np.ndarray:
        if not (actual.layout == "C" and actual.dtype == types.float64):
            raise TypeError(f"Expected a C-contiguous array of float64, not {actual}.")
        return actual
    return types.float64 if parameter == VECTOR and isinstance(actual, types.Number) else parameter


def _convert_argument(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    if isinstance(value_type, types.Array):
        return context.make_array(value_type)(context, builder, value).data
    return _emit_broadcast(builder, value) if value_type == types.float64 else value


def _emit_shuffle(builder: Any, a: Any, b: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INT32, LANES)(indices))


def _emit_broadcast(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT32(0))
    return _emit_shuffle(builder, vector, vector, [0] * LANES)


def _emit_call(builder: Any, name: str, *values: Any, result_type: Any = _IR_VECTOR) -> Any:
    function_type = ir.FunctionType(result_type, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}")
    return builder.call(function, values)


def _emit_mask(builder: Any, count: Any) -> Any:
    lanes = ir.VectorType(count.type, LANES)(list(range(LANES)))
    return builder.icmp_signed("<", lanes, _emit_broadcast(builder, count))


def emit_load(builder: Any, data: Any, index: Any, count: Any) -> Any:
    address, zeros = builder.gep(data, [index]), _IR_VECTOR(None)
    return _emit_call(builder, "masked.load.v4f64.p0", address, _emit_mask(builder, count), zeros)


def emit_store(builder: Any, data: Any, index: Any, count: Any, vector: Any) -> None:
    address = builder.gep(data, [index])
    # A masked store is several times slower than a plain one on AMD processors.
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (full, masked):
        with full:
            builder.store(vector, builder.bitcast(address, _IR_VECTOR.as_pointer()), align=8)
        with masked:
            values = vector, address, _emit_mask(builder, count)
            _emit_call(builder, "masked.store.v4f64.p0", *values, result_type=ir.VoidType())


def emit_multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _emit_call(builder, "fmuladd.v4f64", a, b, c)


def emit_square_roots(builder: Any, vector: Any) -> Any:
    return _emit_call(builder, "sqrt.v4f64", vector)


def emit_any(builder: Any, mask: Any, count: Any) -> Any:
    mask = builder.and_(mask, _emit_mask(builder, count))
    return _emit_call(builder, "vector.reduce.or.v4i1", mask, result_type=ir.IntType(1))


def emit_sums(builder: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def add_pairs(x: Any, y: Any, first: list[int], second: list[int]) -> Any:
        return builder.fadd(*(_emit_shuffle(builder, x, y, each) for each in (first, second)))

    low, high = (add_pairs(x, y, [0, 4, 2, 6], [1, 5, 3, 7]) for x, y in ((a, b), (c, d)))
    return add_pairs(low, high, [0, 1, 4, 5], [2, 3, 6, 7])


def _register_operators() -> None:
    for name, instruction in {
        "add": "fadd",
        "sub": "fsub",
        "mul": "fmul",
        "truediv": "fdiv",
    }.items():
        emit = getattr(ir.IRBuilder, instruction)
        _register_operation(getattr(operator, name), emit, VECTOR, (VECTOR, VECTOR))
    for name, symbol in {
        "lt": "<",
        "le": "<=",
        "gt": ">",
        "ge": ">=",
        "eq": "==",
        "ne": "!=",
    }.items():
        compare = partial(_emit_comparison, symbol)
        _register_operation(getattr(operator, name), compare, MASK, (VECTOR, VECTOR))
    _register_operation(operator.and_, ir.IRBuilder.and_, MASK, (MASK, MASK))
    _register_operation(
        abs, lambda builder, x: _emit_call(builder, "fabs.v4f64", x), VECTOR, (VECTOR,)
    )
    _register_operation(
        operator.getitem, ir.IRBuilder.extract_element, types.float64, (VECTOR, INDEX)
    )


def _emit_comparison(symbol: str, builder: Any, a: Any, b: Any) -> Any:
    return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)


_register_operators()
_OPERATOR_DIGEST = compute_digest(_register_operators)  # type: ignore[arg-type]
