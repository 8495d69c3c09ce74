"""Recognition of the models that are already fitted, which a fixed pool uses as they are."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from streamgauge.errors import InputError, format_names
from streamgauge.estimators.clone import clone_unfitted
from streamgauge.estimators.frozen import FrozenModel, is_unfitted
from streamgauge.estimators.introspection import is_learner, is_row_model
from streamgauge.estimators.missing_values import Row
from streamgauge.estimators.third_party import ThirdPartyEstimator
from streamgauge.tabular.table import Table

_PROBE_ROWS = 32


def is_model_mapping(learner: Any) -> bool:
    """Return whether ``learner`` maps names to models. A model may itself be a mapping."""
    return isinstance(learner, Mapping) and not is_row_model(learner)


def find_fitted_models(learner: Any, names: Sequence[str], rows: Table) -> dict[str, Any] | None:
    """Return a copy of each concept's fitted model, or None if ``learner`` must be trained."""
    if not is_model_mapping(learner):
        is_frozen = learner is not None and detect_fitted(learner, rows)
        return dict.fromkeys(names, copy.deepcopy(learner)) if is_frozen else None
    models = {str(name): model for name, model in learner.items()}
    if models.keys() != set(names):
        raise InputError(
            f"learner has models for {format_names(models)}, but the concepts are "
            f"{format_names(names)}. Pass one fitted model for each concept."
        )
    for name, model in models.items():
        if detect_fitted(model, rows) is False:
            raise InputError(
                f"The model for {name!r} is not fitted. Fit it, or pass one unfitted learner "
                "instead of a mapping to train a copy for each concept."
            )
    return copy.deepcopy(models)


def detect_fitted(model: Any, rows: Table) -> bool | None:
    """Return whether ``model`` has been trained, or None if it gives no evidence."""
    if isinstance(model, ThirdPartyEstimator):
        return detect_fitted(model.model, rows)
    if isinstance(model, FrozenModel):
        return True
    if is_learner(model):
        for name in ("rows_learned", "rows"):
            if isinstance(row_count := getattr(model, name, None), int):
                return row_count > 0
    if is_row_model(model):
        return _compare_with_clones(model, list(rows[:_PROBE_ROWS].iterate_original_rows()))
    if not (hasattr(model, "fit") or hasattr(model, "partial_fit")):
        return hasattr(model, "predict") or None
    if hasattr(model, "__sklearn_tags__"):
        return not is_unfitted(model)
    attributes = getattr(model, "__dict__", {})
    return any(name.endswith("_") and attributes[name] is not None for name in attributes) or None


def _compare_with_clones(model: Any, rows: list[Row]) -> bool | None:
    """River has no flag, so a model counts as trained if it predicts unlike its unfitted clones."""
    first_clone, second_clone = clone_unfitted(model), clone_unfitted(model)
    if first_clone is model:
        return None
    expected = _describe_outputs(first_clone, rows)
    if expected != _describe_outputs(second_clone, rows):  # an unseeded random initialization
        return None
    return expected != _describe_outputs(copy.deepcopy(model), rows)


def _describe_outputs(model: Any, rows: list[Row]) -> list[str]:
    outputs = []
    for method_name in ("predict_one", "predict_proba_one"):
        for row in rows:
            try:
                outputs.append(repr(getattr(model, method_name)(dict(row))))
            except Exception as error:  # such as an unfitted model's, or for a missing value
                outputs.append(type(error).__name__)
    return outputs
