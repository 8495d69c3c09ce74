"""SIMD vectors of `LANES` floats, for loops that LLVM does not vectorize well by itself.

A vector is immutable. It supports ``abs``, indexing, and arithmetic and comparisons with a vector
or a number. A comparison gives a mask, which supports ``&``. No operation is reordered, so every
caller gets the same result. Without compilation, vectors and masks are NumPy arrays. An array
argument must be C-contiguous, and is indexed as if flattened.
"""

from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core import simd_lowering as lowering
from streamgauge.core.jit import inlined
from streamgauge.core.simd_lowering import INDEX, MASK, VECTOR, compile_as

type Vector = Any
LANES = lowering.LANES


class _UncompiledVector(np.ndarray):
    """An array that gives no floating-point warnings, since `select_lanes` discards some lanes."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        with np.errstate(all="ignore"):
            result = getattr(ufunc, method)(*map(np.asarray, inputs), **options)
        return result.view(_UncompiledVector) if np.ndim(result) else result


@compile_as(lowering.emit_load, VECTOR, np.ndarray, INDEX, INDEX)
def load_lanes(array: FloatArray, index: int, count: int) -> Vector:
    """Return ``min(count, LANES)`` elements from ``index`` on. Any other lanes are 0."""
    values = array.flat[index + np.arange(min(count, LANES))]
    return np.append(values, np.zeros(LANES - len(values))).view(_UncompiledVector)


@compile_as(lowering.emit_store, None, np.ndarray, INDEX, INDEX, VECTOR)
def store_lanes(array: FloatArray, index: int, count: int, vector: Vector) -> None:
    """Write the first ``min(count, LANES)`` lanes of ``vector`` from ``index`` on."""
    array.flat[index + np.arange(min(count, LANES))] = vector[:count]


@compile_as(lambda builder, vector: vector, VECTOR, VECTOR)
def broadcast(value: float) -> Vector:
    """Return a vector with ``value`` in every lane."""
    return np.full(LANES, value, float).view(_UncompiledVector)


@compile_as(lambda builder, *values: builder.select(*values), VECTOR, MASK, VECTOR, VECTOR)
def select_lanes(mask: Vector, if_true: Vector, if_false: Vector) -> Vector:
    """Return ``if_true`` in the lanes of ``mask``, and ``if_false`` in the others."""
    return np.asarray(np.where(mask, if_true, if_false)).view(_UncompiledVector)


@compile_as(lowering.emit_multiply_add, VECTOR, VECTOR, VECTOR, VECTOR)
def multiply_add(a: Vector, b: Vector, c: Vector) -> Vector:
    """Return ``a * b + c``, with one rounding if the processor supports that."""
    return a * b + c


@compile_as(lowering.emit_square_roots, VECTOR, VECTOR)
def compute_square_roots(vector: Vector) -> Vector:
    """Return the square root of each lane."""
    return np.sqrt(vector)


@compile_as(lowering.emit_any, bool, MASK, INDEX)
def has_any_lane(mask: Vector, count: int) -> bool:
    """Return whether any of the first ``count`` lanes of ``mask`` is true."""
    return bool(mask[:count].any())


@compile_as(lowering.emit_sums, VECTOR, VECTOR, VECTOR, VECTOR, VECTOR)
def sum_vectors(a: Vector, b: Vector, c: Vector, d: Vector) -> Vector:
    """Return the sum of the lanes of each argument, as one vector."""
    return np.sum([a, b, c, d], axis=1)


@inlined
def max_lanes(vector: Vector, limit: Vector) -> Vector:
    """Return the larger of the two in each lane. A NaN in ``vector`` is kept."""
    return select_lanes(vector < limit, limit, vector)


@inlined
def min_lanes(vector: Vector, limit: Vector) -> Vector:
    """Return the smaller of the two in each lane. A NaN in ``vector`` is kept."""
    return select_lanes(vector > limit, limit, vector)
