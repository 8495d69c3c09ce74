"""Loading of a fitted model that a learner spec names."""

from pathlib import Path
from typing import Any

lazy import joblib

from streamgauge.errors import InputError
from streamgauge.storage.archive import load

PICKLE_SUFFIXES = (".joblib", ".pickle", ".pkl")


def load_fitted_model(path: Path, *, allow_pickle: bool = False) -> Any:
    """Load a file from `streamgauge.save` or, with ``allow_pickle``, from pickle or joblib."""
    if path.suffix.lower() not in PICKLE_SUFFIXES:
        return load(path, allow_pickle=allow_pickle)
    if not allow_pickle:
        raise InputError(
            f"{path} is a pickle, and loading a pickle runs code. If you trust the file, use "
            f"frozen:file={path},allow_pickle=true (in predict, route and serve: --allow-pickle)."
        )
    try:
        return joblib.load(path)
    except Exception as error:  # unpickling can raise any exception type
        raise InputError(f"Cannot load {path}: {type(error).__name__}: {error}") from error
