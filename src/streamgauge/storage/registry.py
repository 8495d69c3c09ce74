"""Lookup of stored types by class and by identifier."""

import sys
from collections.abc import Iterator
from importlib import import_module

from streamgauge.errors import InputError
from streamgauge.storage.stored_type import StoredType

# Each module of `streamgauge.storage.types`, and the main module whose classes it stores.
_TABLES = {
    "tabular": "tabular",
    "race": "evaluate.race.statistics",
    "monitor": "drift.monitor.detector",
    "series_detectors": "drift.series",
    "window_detectors": "drift",
    "learners": "learners",
    "estimators": "estimators.wrapper",
    "conformal": "learners.conformal.model",
    "pool": "pool",
    "reset": "evaluate.detection.reset",
    "performance": "performance",
}

_registered_types: dict[str, StoredType] = {}


def register_type(stored_type: StoredType) -> None:
    """Allow instances of a class to be saved and loaded without pickle.

    Registering an identifier again replaces its class, as rerunning a notebook cell requires.

    Parameters
    ----------
    stored_type
        The class and its schema. The identifier needs a prefix, as in ``"acme.smoother"``.
        Identifiers without a dot are reserved for built-in types.
    """
    if "." not in stored_type.identifier:
        raise InputError(
            f"identifier must have a prefix, as in 'acme.smoother', got {stored_type.identifier!r}."
        )
    _registered_types[stored_type.identifier] = stored_type


def iterate_types() -> Iterator[StoredType]:
    """Yield every stored type. Tables are imported on demand, first those of loaded classes."""
    yield from _registered_types.values()
    for name in sorted(_TABLES, key=lambda name: f"streamgauge.{_TABLES[name]}" not in sys.modules):
        yield from import_module(f"streamgauge.storage.types.{name}").TYPES


def find_type(cls: type) -> StoredType | None:
    """Return the stored type of exactly this class, or None if it has none."""
    return next((entry for entry in iterate_types() if entry.cls is cls), None)


def get_type(identifier: str) -> StoredType:
    """Return the stored type with this identifier."""
    for entry in iterate_types():
        if entry.identifier == identifier:
            return entry
    remedy = (
        "Import the module that registers it first, or name it with --module."
        if "." in identifier
        else "Upgrade streamgauge."
    )
    raise InputError(f"the type {identifier!r} is not registered. {remedy}")
