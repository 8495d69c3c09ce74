"""Registration of user-defined learners, so that they are saved and loaded without pickle."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from streamgauge.errors import InputError, check_count, format_names
from streamgauge.learners.base import OnlineLearner
from streamgauge.storage.field_types import FieldType, InvalidStateError, dict_of, require
from streamgauge.storage.learner_validation import (
    create_expected_state,
    require_same_structure,
    validate_fitted_attributes,
)
from streamgauge.storage.registry import find_type, register_type
from streamgauge.storage.stored_type import State, StoredType, allocate_instance
from streamgauge.storage.types.learners import FITTED_ATTRIBUTES, get_fitted_fields


def register_learner(
    cls: type,
    identifier: str,
    *,
    version: int = 1,
    upgrades: Mapping[int, Callable[[dict[str, Any]], dict[str, Any]]] | None = None,
    validate: Callable[[Any], None] | None = None,
) -> None:
    """Allow `save` and `load` to store instances of a class without pickle.

    Call it in every process that saves or loads the class. Loading does not call ``__init__``.

    For a subclass of `Regressor` or `Classifier`, loading checks that the rule's state has the
    structure, dtypes and shapes that ``new_state`` returns. Any other class is stored as its
    attributes, or as the dictionary from its ``__getstate__``. Attributes may be numbers, strings,
    arrays, standard containers and instances of built-in or registered classes.

    Parameters
    ----------
    cls
        The class. Its subclasses must be registered separately.
    identifier
        The permanent name of the class in saved files, with a prefix, as in ``"acme.smoother"``.
        The class itself can then be renamed or moved.
    version
        The version of the stored attributes. Increment it when they change.
    upgrades
        For each earlier version, a function that takes the dictionary of attributes and returns
        that of the next version. For a fitted `Regressor` or `Classifier`, the key ``"state_"``
        holds the rule's state, with each user-defined NamedTuple as a dictionary.
    validate
        Called with each loaded instance. It must raise `ValueError` to reject the file. Kernels
        check no bounds, so validate every state value that a rule uses as an index.

    Raises
    ------
    InputError
        If ``identifier`` has no prefix, ``upgrades`` is incomplete or ``cls`` cannot be stored.

    Examples
    --------
    >>> import streamgauge as sg
    >>> class LastTarget:
    ...     value = 0.0
    ...
    ...     def learn_one(self, x, y):
    ...         self.value = y
    ...
    ...     def predict_one(self, x):
    ...         return self.value
    >>> sg.register_learner(LastTarget, "example.last_target")
    >>> model, path = LastTarget(), getfixture("tmp_path") / "model.sg"
    >>> model.learn_one({"x": 1.0}, 2.5)
    >>> sg.save(model, path)
    >>> sg.load(path).predict_one({"x": 1.0})
    2.5
    """
    _check_class(cls)
    if not isinstance(identifier, str):
        raise InputError(f"identifier must be a string, not {identifier!r}.")
    version, upgrades = check_count("version", version), upgrades or {}
    if set(upgrades) != set(range(1, version)):
        raise InputError(
            f"version={version} requires upgrades with the keys {list(range(1, version))}, "
            f"not {list(upgrades)}."
        )
    is_compiled = issubclass(cls, OnlineLearner)
    fitted_fields: dict[str, FieldType] = get_fitted_fields(cls) if is_compiled else {}
    register_type(
        (_CompiledLearnerType if is_compiled else _PlainClassType)(
            identifier,
            cls,
            {"attributes": dict_of(str, object), **fitted_fields},
            version=version,
            optional_keys=fitted_fields,
            validate=validate,
            upgrades={old: partial(_apply_upgrade, upgrade) for old, upgrade in upgrades.items()},
        )
    )


def _check_class(cls: Any) -> None:
    if not isinstance(cls, type):
        raise InputError(f"cls must be a class, not {cls!r}.")
    if (stored_type := find_type(cls)) is not None and "." not in stored_type.identifier:
        raise InputError(f"{cls.__name__} is a built-in class, which needs no registration.")
    try:
        object.__new__(cls)
    except TypeError:
        raise InputError(
            f"{cls.__name__} cannot be restored from its attributes, because it is abstract or "
            "extends a type that is not implemented in Python."
        ) from None


def _apply_upgrade(upgrade: Callable[[State], State], state: State) -> State:
    return state | {"attributes": upgrade(dict(state["attributes"]))}


class _PlainClassType(StoredType):
    """Stores all attributes of an instance under the key ``attributes``."""

    def get_state(self, instance: Any) -> State:
        attributes = instance.__getstate__() or {}
        if isinstance(attributes, tuple) and not hasattr(instance, "__setstate__"):
            dictionary, slots = attributes  # the default state of a class with __slots__
            attributes = (dictionary or {}) | slots
        if not isinstance(attributes, dict) or not all(type(name) is str for name in attributes):
            raise InputError(
                f"{self.cls.__name__}.__getstate__ must return a dictionary with string keys."
            )
        return {"attributes": dict(attributes)}

    def _construct(self, attributes: State) -> Any:
        instance: Any = allocate_instance(self.cls)
        if hasattr(instance, "__setstate__"):
            instance.__setstate__(dict(attributes["attributes"]))
        else:
            for name, value in attributes["attributes"].items():
                object.__setattr__(instance, name, value)
        return instance


class _CompiledLearnerType(StoredType):
    """Stores an `OnlineLearner`. Its rule's state is stored as ``attributes["state_"]``.

    Files do not name the NamedTuple classes of that state: they are taken from ``new_state``.
    """

    def get_state(self, instance: Any) -> State:
        attributes = dict(instance.__getstate__())
        if not instance.is_initialized:
            return {"attributes": attributes}
        try:
            require_same_structure(instance.state_.rule, create_expected_state(instance, instance))
        except (InvalidStateError, InputError) as error:
            raise InputError(
                f"Cannot save this {self.cls.__name__}, because loading validates its state "
                f"against new_state ({error}). Restore the parameters that it was trained with."
            ) from None
        state = {key: attributes.pop(FITTED_ATTRIBUTES[key]) for key in self.optional_keys}
        attributes["state_"] = _convert_to_dicts(state["state"].rule)
        return state | {"state": state["state"]._replace(rule=None), "attributes": attributes}

    def _construct(self, attributes: State) -> Any:
        fields = dict(attributes)
        attributes = dict(fields.pop("attributes"))
        rule_state = attributes.pop("state_", None)
        # `task` selects the compiled loop, and the fitted attributes have validated fields.
        reserved = ["task", *(FITTED_ATTRIBUTES[key] for key in self.optional_keys)]
        reserved = [name for name in reserved if name in attributes]
        require(not reserved, f"reserved attribute names {format_names(reserved)}")
        attributes |= {FITTED_ATTRIBUTES[key]: value for key, value in fields.items()}
        # A user-defined __setstate__ may read the rule's state, so a separate instance creates it.
        template: Any = allocate_instance(self.cls)
        vars(template).update(attributes)
        validate_fitted_attributes(template)
        if template.is_initialized:
            expected = create_expected_state(template, template)
            rule_state = _convert_from_dicts(rule_state, expected)
            require_same_structure(rule_state, expected)
            attributes["state_"] = template.state_._replace(rule=rule_state)
        return super()._construct(attributes)


def _convert_to_dicts(value: Any) -> Any:
    """Replace each NamedTuple that has no stored type with a dictionary, recursively."""
    if type(value) is tuple:
        return tuple(map(_convert_to_dicts, value))
    if hasattr(value, "_fields") and find_type(type(value)) is None:
        return {name: _convert_to_dicts(item) for name, item in value._asdict().items()}
    return value


def _convert_from_dicts(value: Any, expected: Any) -> Any:
    """Invert `_convert_to_dicts` with the classes in ``expected``, and copy each array."""
    if isinstance(value, dict) and hasattr(expected, "_fields"):
        require(
            value.keys() == set(expected._fields),
            f"{type(expected).__name__} has the fields {format_names(expected._fields)}, "
            f"but the file has {format_names(value)}",
        )
        items = [value[name] for name in expected._fields]
        return expected._make(map(_convert_from_dicts, items, expected, strict=True))
    if type(value) is type(expected) is tuple and len(value) == len(expected):
        return tuple(map(_convert_from_dicts, value, expected, strict=True))
    return value.copy(order="C") if isinstance(value, np.ndarray) else value
