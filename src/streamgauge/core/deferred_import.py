"""Postponement of slow modules that libraries import but rarely use, for a command's start-up."""

import sys
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec

_DEFERRED_PREFIXES = ("joblib", "narwhals", "scipy", "sklearn.utils.")


def defer_numpy_submodules() -> None:
    """Load ``numpy.f2py`` and ``numpy.testing`` on first use.

    SciPy runs ``from numpy import *``, which would import both, with ``unittest`` and ``email``.
    """
    numpy = import_module("numpy")
    for name in ("f2py", "testing"):
        if name not in vars(numpy) and (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = vars(numpy)[name] = module = module_from_spec(spec)
            loader.exec_module(module)


def import_sklearn_base() -> None:
    """Import ``sklearn.base``, and make scikit-learn's imports of slow modules lazy.

    They take most of its import time, and load as usual when scikit-learn first uses them.
    """
    defer_numpy_submodules()
    mode, import_filter = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(_is_deferred)
    sys.set_lazy_imports("all")
    try:
        import_module("sklearn.base")
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(import_filter)


def _is_deferred(importer: str | None, module_name: str, names: object) -> bool:
    return str(importer).startswith("sklearn.") and module_name.startswith(_DEFERRED_PREFIXES)
