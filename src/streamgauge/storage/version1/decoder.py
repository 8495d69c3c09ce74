"""Decoding of version 1 files, including the pickles that they embed."""

import io
import pickle
from typing import Any

from streamgauge.core.locking import Synchronized
from streamgauge.storage.codec import Decoder, copy_arrays
from streamgauge.storage.field_types import InvalidStateError
from streamgauge.storage.registry import get_type
from streamgauge.storage.stored_type import State, allocate_instance
from streamgauge.storage.version1 import (
    detectors,
    estimators,
    learners,
    monitor,
    pool,
    race,
    tabular,
)
from streamgauge.storage.version1.migration import Migration

MIGRATIONS: dict[str, Migration] = {
    f"streamgauge.{name}": migration
    for table in (detectors, estimators, learners, monitor, pool, race, tabular)
    for name, migration in table.MIGRATIONS.items()
}
"""The migration for each ``module:class`` that version 1 could store."""


class Version1Decoder(Decoder):
    """Decodes the nodes ``["ours", module, class, attributes]`` in addition to the current ones."""

    def _decode_node(self, kind: Any, *parts: Any) -> Any:
        if kind != "ours":
            return super()._decode_node(kind, *parts)
        module, class_name, attributes = parts
        migration = MIGRATIONS.get(f"{module}:{class_name}")
        if migration is None:
            raise InvalidStateError(f"{module}.{class_name} is not a stored class")
        return migration.create_instance(copy_arrays(self.decode(attributes)))

    def _create_unpickler(self, content: bytes) -> Any:
        return _MigratingUnpickler(io.BytesIO(content))


class _MigratingUnpickler(pickle.Unpickler):
    """Migrates streamgauge objects inside third-party ones, such as a pipeline's last step."""

    def find_class(self, module: str, name: str) -> Any:
        migration = MIGRATIONS.get(f"{module}:{name}")
        return super().find_class(module, name) if migration is None else _create_proxy(migration)


def _create_proxy(migration: Migration) -> type:
    """Return a class for pickle to instantiate instead of the version 1 class."""
    identifier = migration.identifier
    # Assignment to __class__ requires the same slots.
    has_lock = identifier is not None and issubclass(get_type(identifier).cls, Synchronized)
    base: Any = Synchronized if has_lock else object

    class Proxy(base):  # type: ignore[misc]
        def __new__(cls, *tuple_fields: Any) -> Any:
            if tuple_fields:
                attributes = dict(zip(migration.keys, tuple_fields, strict=True))
                return migration.create_instance(copy_arrays(attributes))
            return _PendingDict(migration) if identifier is None else allocate_instance(cls)

        def __setstate__(self, attributes: State) -> None:
            # Pickle already holds references to this object, so it is converted in place.
            instance = migration.create_instance(copy_arrays(attributes))
            self.__dict__, self.__class__ = vars(instance), type(instance)

    return Proxy


class _PendingDict(dict[str, Any]):
    """The pickled state of a class that has no stored type of its own."""

    def __init__(self, migration: Migration) -> None:
        self.migration = migration

    def __setstate__(self, attributes: State) -> None:
        self.update(self.migration.create_instance(copy_arrays(attributes)))
