"""The conversion of one version 1 class to its stored type."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from streamgauge.storage.registry import get_type
from streamgauge.storage.stored_type import USER_ATTRIBUTES, State


@dataclass(frozen=True, eq=False)
class Migration:
    """Converts the attributes of a version 1 class to schema version 1 of a stored type.

    Parameters
    ----------
    identifier
        The stored type. None gives a dictionary, for the ``convert`` of the enclosing object.
    keys
        The stored key for each version 1 attribute, or None to drop the attribute. For a
        NamedTuple they are in field order, because a pickle stores its fields by position.
    convert
        Applied to the state after its keys are renamed.
    """

    identifier: str | None
    keys: Mapping[str, str | None]
    _: KW_ONLY
    convert: Callable[[State], State] | None = field(default=None)

    def create_instance(self, attributes: State) -> Any:
        """Return the validated instance for a version 1 object's ``attributes``."""
        state = {key: value for name, value in attributes.items() if (key := self.keys.get(name))}
        if self.convert is not None:
            state = self.convert(state)
        if extra := {name: value for name, value in attributes.items() if name not in self.keys}:
            state[USER_ATTRIBUTES] = extra
        if self.identifier is None:
            return state
        return create_instance(self.identifier, state)


def create_instance(identifier: str, state: State) -> Any:
    """Return the validated instance for ``state``, in schema version 1 of its stored type."""
    return get_type(identifier).create_instance(1, state)
