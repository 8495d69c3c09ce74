"""Decorators that compile kernels with numba."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, cast

import numba
from numba.extending import register_jitable

from streamgauge.core.cache import KernelCache
from streamgauge.core.inlining import CalleeCompiler, EntryCompiler


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Mark a small function that kernels call on every row. It remains callable from Python."""
    return _register_kernel(function, forceinline=True, pipeline_class=CalleeCompiler)


def not_inlined[F: Callable[..., Any]](function: F) -> F:
    """Mark a large function that is otherwise like an `inlined` one, to reduce compile time."""
    return _register_kernel(function, forceinline=False, pipeline_class=CalleeCompiler)


def vectorized_sum[F: Callable[..., Any]](function: F) -> F:
    """Mark an `inlined` function whose sums may be reordered for SIMD. NaN still propagates."""
    # It is optimized before it is inlined, so that every caller adds in the same order.
    return _register_kernel(function, forceinline=True, fastmath={"reassoc", "contract", "nsz"})


def subroutine[F: Callable[..., Any]](function: F) -> F:
    """Mark a large or rarely called function that kernels call. It may allocate arrays."""
    return _register_kernel(function, forceinline=False, _nrt=True, pipeline_class=CalleeCompiler)


def _register_kernel[F: Callable[..., Any]](function: F, **options: Any) -> F:
    # Read by compute_digest. Sets are sorted because their order differs between processes.
    vars(function)["jit_options"] = {
        name: sorted(value) if isinstance(value, set) else value for name, value in options.items()
    }
    # The default error model checks every division, which prevents vectorization.
    return cast("F", register_jitable(error_model="numpy", **options)(function))


def compiled[F: Callable[..., Any]](
    function: F, *, nogil: bool = True, allocates: bool = True
) -> F:
    """Compile a function that Python calls, on first use, and cache the result on disk.

    Parameters
    ----------
    function
        The kernel.
    nogil
        Whether to release the global interpreter lock during a call.
    allocates
        If False, reference counting of arrays is disabled, since it costs more than a small rule.
        Only a `subroutine` may then allocate an array, and no function may return one.
    """
    dispatcher = numba.njit(
        nogil=nogil,
        error_model="numpy",
        _nrt=allocates,
        no_cfunc_wrapper=True,
        pipeline_class=EntryCompiler,
    )(function)
    if dispatcher is not function:  # they are identical under NUMBA_DISABLE_JIT=1
        vars(function)["jit_options"] = {"nogil": nogil, "allocates": allocates}
        dispatcher._cache = KernelCache(cast("FunctionType", function))
    return cast("F", dispatcher)
