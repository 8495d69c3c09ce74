"""The disk cache of compiled kernels.

numba invalidates a cache entry only when the compiled function's own file changes, and all
closures and signatures of a function share an index, which concurrent processes can corrupt. Each
compilation is therefore cached under a name that includes `compute_digest` and its signature.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cached_property
from importlib import import_module
from types import FunctionType
from typing import Any

from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

from streamgauge.core.digest import compute_digest

_raises_on_miss = ContextVar("raises_on_miss", default=False)


class _CacheMiss(BaseException):
    """Stops a call before it compiles. No ``except Exception`` on the way may handle it."""


def call_if_cached(function: Callable[[], object]) -> bool:
    """Call ``function``, but stop it and return False at a kernel that is not yet in the cache.

    A kernel that cannot be cached is compiled.
    """
    try:
        with _raises_on_miss.set(True):
            function()
    except _CacheMiss:
        return False
    return True


class KernelCache(NullCache):  # type: ignore[misc]
    """A numba cache in which an unreadable entry is a miss and a failed write is ignored."""

    def __init__(self, function: FunctionType) -> None:
        self._function = function

    @cached_property
    def _digest(self) -> str:
        """Computed at the first compilation, when every global that the function reads exists."""
        return compute_digest(self._function)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Return the cached compilation for ``signature``, or None."""
        if (disk_cache := self._open_disk_cache(signature)) is None:
            return None
        # numba's load_overload first imports the whole compiler, which takes 0.2 s. Cached code
        # needs only the symbols that the runtime and the hashing module register.
        rtsys.initialize(target_context)
        import_module("numba.cpython.hashing")
        compilation = None
        try:
            compilation = disk_cache._load_overload(signature, target_context)
        except Exception:  # unpickling a corrupt or outdated entry can raise any exception type
            with suppress(OSError):
                disk_cache.flush()
        if compilation is None and _raises_on_miss.get():
            raise _CacheMiss
        return compilation

    def save_overload(self, signature: Any, compilation: Any) -> None:
        """Store ``compilation``, unless the disk is full or the index is unreadable."""
        if (disk_cache := self._open_disk_cache(signature)) is not None:
            with suppress(Exception):
                disk_cache.save_overload(signature, compilation)

    def _open_disk_cache(self, signature: Any) -> Any:
        key = hashlib.sha256(f"{self._digest} {signature}".encode()).hexdigest()[:16]
        self._function.__qualname__ = f"{self._function.__name__}_{key}"
        try:
            return FunctionCache(self._function)
        except RuntimeError:  # the function has no source file, or no cache directory is writable
            return None
