"""Cloning of models without their fitted state, so that earlier training cannot affect a score."""

from contextlib import suppress
from typing import Any

lazy from sklearn.base import clone

from streamgauge.estimators.frozen import is_fitted_batch_model
from streamgauge.estimators.third_party import ThirdPartyEstimator


def clone_unfitted(model: Any) -> Any:
    """Return an unfitted clone of ``model``, or ``model`` itself if it cannot be cloned."""
    if is_fitted_batch_model(model):
        return model
    with suppress(Exception):  # a subclass might not store its constructor arguments
        if hasattr(model, "_get_params") and hasattr(model, "clone"):  # River's interface
            return model.clone(_clone_nested_models(model))
        if hasattr(model, "get_params"):  # scikit-learn's interface
            return clone(model)
        if isinstance(model, ThirdPartyEstimator):
            inner_model, encode = clone_unfitted(model.model), model.encodes_dicts
            return ThirdPartyEstimator(inner_model, model.task, model.declared_classes, encode)
    return model


def _clone_nested_models(model: Any) -> dict[str, Any]:
    """Clone the models in a River model's parameters.

    River's ``clone`` would copy ensemble members and non-River models with their fitted state.
    """
    parameters = {name: getattr(model, name, None) for name in model._get_params()}
    clones = {}
    for name, value in getattr(model, "steps", parameters).items():
        if _is_online_model(value):
            clones[name] = clone_unfitted(value)
        elif isinstance(value, list) and value and all(map(_is_online_model, value)):
            clones[name] = [clone_unfitted(member) for member in value]
    return clones


def _is_online_model(value: Any) -> bool:
    return hasattr(value, "learn_one") or hasattr(value, "partial_fit")
