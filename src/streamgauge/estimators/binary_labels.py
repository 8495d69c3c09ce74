"""Label conversion for River's binary classifiers, which interpret every label as a Boolean."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from streamgauge.errors import InputError, format_names
from streamgauge.estimators.introspection import get_inner_models, iterate_components

_BINARY_MODULES = ("river.linear_model.", "river.facto.", "river.tree.")
_TRUE_LABELS = (1, "1", "True", "true")


def requires_boolean_labels(model: Any) -> bool:
    """Return whether ``model`` is a binary River classifier, or a composite that contains one."""
    if getattr(model, "_multiclass", True):
        return False
    # False is also the inherited default of _multiclass, so check where the class is defined.
    if any(base.__module__.startswith(_BINARY_MODULES) for base in type(model).__mro__):
        return True
    return any(map(requires_boolean_labels, get_inner_models(model)))


@contextmanager
def translate_class_parameters(model: Any, booleans: Mapping[Hashable, bool]) -> Iterator[None]:
    """Key the ``desired_dist`` of River's samplers by Boolean label, and restore it on exit."""
    distributions = [
        (component, component.desired_dist)
        for component in iterate_components(model)
        if getattr(component, "desired_dist", {}).keys() >= booleans.keys()
    ]
    for sampler, distribution in distributions:
        sampler.desired_dist = {value: distribution[label] for label, value in booleans.items()}
    try:
        yield
    finally:
        for sampler, distribution in distributions:
            sampler.desired_dist = distribution


def map_labels_to_booleans(labels: Iterable[Hashable]) -> dict[Hashable, bool]:
    """Map at most two distinct labels to Booleans.

    The mapping depends only on the first label, so it is stable when the second one arrives.

    >>> map_labels_to_booleans([1, 0]), map_labels_to_booleans(["no", "yes"])
    ({1: True, 0: False}, {'no': False, 'yes': True})
    """
    classes = list(dict.fromkeys(labels))
    if len(classes) > 2:
        raise InputError(
            f"The model supports only two classes, but the target has {format_names(classes)}. "
            "Wrap it in river.multiclass.OneVsRestClassifier, or use a multiclass model."
        )
    return {label: (classes[0] in _TRUE_LABELS) != bool(k) for k, label in enumerate(classes)}
