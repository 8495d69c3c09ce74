"""The schema of one stored class: conversion between its instances and their stored fields."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from streamgauge.core.locking import Synchronized
from streamgauge.errors import InputError, format_names
from streamgauge.storage.field_types import (
    Dimensions,
    FieldType,
    InvalidStateError,
    check_field,
    dict_of,
    require,
)

type State = dict[str, Any]

USER_ATTRIBUTES = "user_attributes"
"""The stored key for attributes that callers have set on an instance."""


def allocate_instance(cls: Any) -> Any:
    """Return an instance without attributes. No constructor of ``cls`` runs."""
    return Synchronized.__new__(cls) if issubclass(cls, Synchronized) else object.__new__(cls)


@dataclass(frozen=True, eq=False)
class StoredType:
    """The stored form of a class.

    Parameters
    ----------
    identifier
        The type's name in files. It never changes.
    cls
        A NamedTuple, or a class whose ``__getstate__`` returns a dictionary.
    fields
        The field type of each stored key.
    version
        The schema version. Increment it whenever the stored keys or their meaning change.
    attributes
        The attribute name for each stored key that differs from its attribute.
    optional_keys
        Keys that may be absent, such as those of an unfitted model.
    validate
        Called with each loaded instance. It raises `InvalidStateError` unless the invariants hold
        that ``fields`` cannot express, such as the ranges of indices.
    upgrades
        For each earlier version, a function that converts its state to the next version.
    has_user_attributes
        Whether to store attributes that callers have set, in addition to ``fields``.
    """

    identifier: str
    cls: type
    fields: Mapping[str, FieldType]
    _: KW_ONLY
    version: int = 1
    attributes: Mapping[str, str] = field(default_factory=dict)
    optional_keys: Collection[str] = ()
    validate: Callable[[Any], None] | None = None
    upgrades: Mapping[int, Callable[[State], State]] = field(default_factory=dict)
    has_user_attributes: bool = False

    def get_state(self, instance: Any) -> State:
        """Return the fields of ``instance`` by stored key."""
        is_tuple = isinstance(instance, tuple)
        remaining = dict(instance._asdict() if is_tuple else instance.__getstate__() or {})
        names = {key: self.attributes.get(key, key) for key in self.fields}
        state = {key: remaining.pop(name) for key, name in names.items() if name in remaining}
        if remaining:
            if not self.has_user_attributes:
                raise InputError(
                    f"The stored type {self.identifier!r} has no field for the attributes "
                    f"{format_names(remaining)}."
                )
            state[USER_ATTRIBUTES] = remaining
        return state

    def create_instance(self, version: int, state: State) -> Any:
        """Upgrade ``state`` from schema ``version``, validate it and return the instance."""
        if version > self.version:
            raise InputError(
                f"{self.identifier!r} has schema version {version}, but the installed class "
                f"supports versions up to {self.version}. Upgrade the package that defines it."
            )
        try:
            for old_version in range(version, self.version):
                state = self.upgrades[old_version](state)
            instance = self._construct(self._check_fields(dict(state)))
            if self.validate is not None:
                self.validate(instance)
        except (InvalidStateError, InputError) as error:  # `validate` may reuse a class's checks
            raise InvalidStateError(f"{self.identifier}: {error}") from None
        return instance

    def _check_fields(self, state: State) -> State:
        """Check every key and value of ``state``, and return the values by attribute name."""
        extra = state.pop(USER_ATTRIBUTES, {}) if self.has_user_attributes else {}
        missing = [key for key in self.fields if key not in state and key not in self.optional_keys]
        require(not missing, f"missing fields {format_names(missing)}")
        unknown = [key for key in state if key not in self.fields]
        require(not unknown, f"unknown fields {format_names(unknown)}")
        dimensions: Dimensions = {}
        for key, value in state.items():
            try:
                check_field(value, self.fields[key], dimensions)
            except InvalidStateError as error:
                raise InvalidStateError(f"field {key!r}: {error}") from None
        check_field(extra, dict_of(str, object), dimensions)
        declared = {self.attributes.get(key, key) for key in self.fields}
        reserved = [name for name in extra if name in declared or hasattr(self.cls, name)]
        require(not reserved, f"reserved attribute names {format_names(reserved)}")
        return extra | {self.attributes.get(key, key): value for key, value in state.items()}

    def _construct(self, attributes: State) -> Any:
        cls: Any = self.cls
        if issubclass(cls, tuple):
            return cls(**attributes)
        instance = allocate_instance(cls)
        if hasattr(instance, "__setstate__"):
            instance.__setstate__(attributes)
        else:
            vars(instance).update(attributes)
        return instance
