"""Model fingerprints, which identify a model in cache keys.

A fingerprint hashes a pickle stream, because a ``repr`` or ``get_params`` may omit values. The
stream contains every nested parameter and any fitted state. It represents classes and functions by
name, and their code by a distribution's version or by the user's ``cache_key``.
"""

import hashlib
import io
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from streamgauge.experiment.cache.versions import find_module_versions

type CacheKey = str | bytes | int | float | tuple[Any, ...]


def get_cache_key(obj: Any) -> CacheKey | None:
    """Return the ``cache_key`` attribute, or None if it is absent or not a plain value."""
    key = getattr(obj, "cache_key", None)
    return key if isinstance(key, str | bytes | int | float | tuple) else None


def compute_fingerprint(model: Any, cache_keys: list[CacheKey]) -> str | None:
    """Return a digest that is equal only for equivalent models, or None if there is none.

    ``cache_keys`` are declared for the whole model. Without any, each outermost user-defined
    object, class or function in it must declare its own.
    """
    try:
        return _hash_object((cache_keys, model), has_cache_key=bool(cache_keys))
    except Exception:  # _MissingCacheKeyError, or any error from a model's pickling hooks
        return None


class _MissingCacheKeyError(Exception):
    """User-defined code is not covered by a ``cache_key``."""


def _hash_object(obj: Any, *, has_cache_key: bool) -> str:
    buffer = io.BytesIO()
    pickler = _FingerprintPickler(buffer, has_cache_key)
    pickler.dump(obj)
    versions = {version for found in pickler.versions.values() for version in found or ()}
    buffer.write(ascii([sorted(versions), pickler.nested_keys]).encode())
    return hashlib.sha256(buffer.getvalue()).hexdigest()


class _FingerprintPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes a stream that is the same in every process. The stream is never unpickled."""

    def __init__(self, buffer: io.BytesIO, has_cache_key: bool) -> None:
        super().__init__(buffer)
        self.versions: dict[str, list[str] | None] = {}
        self.nested_keys: list[CacheKey | None] = []
        self._has_cache_key = has_cache_key
        self._function_indices: dict[FunctionType, int] = {}

    def persistent_id(self, obj: Any) -> Any:
        """Return a substitute for ``obj``, or None to pickle it normally."""
        if type(obj) is str:  # pickle's memo would distinguish equal strings by identity
            return obj.encode(errors="surrogatepass")
        if type(obj) in (set, frozenset) and all(type(item) is str for item in obj):
            return type(obj), sorted(obj)  # the iteration order depends on the hash seed
        if isinstance(obj, CodeType):
            return obj.co_code, obj.co_consts, obj.co_names
        is_user_defined = self._is_user_defined(obj)
        if is_user_defined and not self._has_cache_key:
            if (key := get_cache_key(obj)) is None:
                raise _MissingCacheKeyError
            return _hash_object((key, obj), has_cache_key=True)
        if isinstance(obj, ModuleType):
            return "module", obj.__name__
        if not isinstance(obj, type | FunctionType):
            if is_user_defined:  # its cache_key may be a property, which pickle omits
                self.nested_keys.append(get_cache_key(obj))
            return None
        name = obj.__module__, obj.__qualname__, get_cache_key(obj)
        if isinstance(obj, FunctionType) and (is_user_defined or "<" in obj.__qualname__):
            return name, self._describe_function(obj)
        return name

    def _describe_function(self, function: FunctionType) -> Any:
        """Return what distinguishes functions of one name, such as lambdas and closures."""
        if function in self._function_indices:
            return self._function_indices[function]
        self._function_indices[function] = len(self._function_indices)
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        return function.__code__, function.__defaults__, function.__kwdefaults__, closure

    def _is_user_defined(self, obj: Any) -> bool:
        """Test the modules that define ``obj``, and record their versions."""
        cls = obj if isinstance(obj, type) else type(obj)
        if cls.__module__ in ("abc", "types") and not hasattr(
            sys.modules[cls.__module__], cls.__name__
        ):
            return True  # a dynamically created class is attributed to its metaclass's module
        module_names = [cls.__module__]
        if isinstance(obj, ModuleType):
            module_names.append(obj.__name__)
        elif callable(obj):  # a wrapper, such as functools.cache, has its function's __module__
            module_names.append(getattr(obj, "__module__", None) or cls.__module__)
        if isinstance(obj, FunctionType):  # functools.wraps overwrites __module__
            module_names.append(obj.__globals__.get("__name__", "__main__"))
        for name in module_names:
            if name not in self.versions:
                self.versions[name] = find_module_versions(name)
        return any(self.versions[name] is None for name in module_names)
