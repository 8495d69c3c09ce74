"""A digest of everything that determines a kernel's machine code."""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

# numba implements these packages' functions itself, and its version is part of its cache key.
_BUILT_IN_PACKAGES = ("builtins", "cmath", "math", "numba", "numpy", "operator")


def compute_digest(function: FunctionType) -> str:
    """Hash the bytecode of ``function`` and, recursively, every value that it references."""
    parts = [repr(numba.config.BOUNDSCHECK), *_describe_value(function, (), {})]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _describe_value(value: Any, names: tuple[str, ...], visited: dict[Any, int]) -> Iterator[str]:
    """Describe a referenced value. For a module, only the attributes in ``names`` count."""
    if isinstance(value, numba.core.dispatcher.Dispatcher):
        yield repr(sorted(value.targetoptions.items(), key=str))
        value = value.py_func
    if isinstance(value, ModuleType):
        yield value.__name__
        if not _is_built_in(value.__name__):
            for name in names:
                if hasattr(value, name):
                    remaining = tuple(other for other in names if other != name)
                    yield from _describe_value(getattr(value, name), remaining, visited)
    elif isinstance(value, FunctionType) and not _is_built_in(value.__module__):
        yield from _describe_function(value, visited)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple):
        yield f"{getattr(value, '_fields', '')} {len(value)}"
        for item in value:
            yield from _describe_value(item, names, visited)
    elif callable(value):
        name = getattr(value, "__name__", type(value).__name__)
        yield f"{getattr(value, '__module__', '')} {name} {getattr(value, '_fields', '')}"
    else:
        yield repr(value)


def _describe_function(function: FunctionType, visited: dict[Any, int]) -> Iterator[str]:
    if function in visited:
        yield f"function {visited[function]}"
        return
    visited[function] = len(visited)
    yield f"{function.__module__} {function.__name__} {getattr(function, 'jit_options', '')}"
    names: list[str] = []
    yield from _describe_code(function.__code__, names)
    references = [
        function.__defaults__,
        *(cell.cell_contents for cell in function.__closure__ or ()),
        *(function.__globals__[name] for name in names if name in function.__globals__),
    ]
    for reference in references:
        yield from _describe_value(reference, tuple(dict.fromkeys(names)), visited)


def _describe_code(code: CodeType, names: list[str]) -> Iterator[str]:
    """Describe bytecode, and append the global and attribute names that it uses to ``names``."""
    names += code.co_names
    yield f"{code.co_code.hex()} {code.co_names} {code.co_varnames}"
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _describe_code(constant, names)
        else:
            yield repr(constant)


def _is_built_in(module_name: str | None) -> bool:
    return (module_name or "").partition(".")[0] in _BUILT_IN_PACKAGES
