"""What a model's class and structure declare: its task, its weight parameter and its labels."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any, cast

from streamgauge.errors import InputError
from streamgauge.tabular.targets import Task

_TASKS: dict[str | None, Task] = {"classifier": "classification", "regressor": "regression"}
_INNER_MODEL_ATTRIBUTES = ("_last_step", "_wrapped_model", "meta_classifier", "models")
# These accept keyword arguments in learn_one, and discard them.
_UNWEIGHTED_RIVER_MODULES = ("river.forest.", "river.ensemble.streaming_random_patches")


def is_learner(model: Any) -> bool:
    """Approximate ``isinstance(model, Learner)``, which is as slow as learning a hundred rows."""
    return hasattr(model, "predict_batch") and hasattr(model, "stream") and hasattr(model, "task")


def is_row_model(model: Any) -> bool:
    """Return whether ``model`` has River's methods ``learn_one`` and ``predict_one``."""
    return hasattr(model, "learn_one") and hasattr(model, "predict_one")


def receives_original_rows(model: Any) -> bool:
    """Return whether ``model`` is, or wraps, a third-party model that takes unconverted dicts."""
    if is_learner(model):
        return bool(getattr(model, "receives_original_rows", False))
    return is_row_model(model)


def get_declared_task(model: Any) -> Task | None:
    """Return the task that ``model`` declares, or None if it declares none."""
    if isinstance(model, type):
        raise InputError(f"{model.__name__} is a class. Pass an instance: {model.__name__}().")
    if is_learner(model):
        return cast("Task", model.task)
    if hasattr(model, "__sklearn_tags__") and not hasattr(model, "learn_one"):
        return _TASKS.get(model.__sklearn_tags__().estimator_type)
    last_step = get_last_step(model)  # a River pipeline has the methods of both tasks
    base_names = {
        base.__name__ for base in type(last_step).__mro__ if base.__module__.startswith("river.")
    }
    if "Regressor" in base_names:
        return "regression"
    if "Classifier" in base_names or hasattr(last_step, "predict_proba_one"):
        return "classification"
    return None


def get_last_step(model: Any) -> Any:
    """Return the last step of a River pipeline, or any other model itself."""
    steps = getattr(model, "steps", None)
    return get_last_step(list(steps.values())[-1]) if isinstance(steps, Mapping) else model


def is_river_class(model: Any) -> bool:
    """Return whether River defines the class of ``model``, rather than only a base class."""
    return type(model).__module__.startswith("river.")


def get_inner_models(model: Any) -> list[Any]:
    """Return the predictors that a River pipeline, wrapper or ensemble contains directly."""
    values = (getattr(model, name, None) for name in _INNER_MODEL_ATTRIBUTES)
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [item for item in items if hasattr(item, "learn_one") and item is not model]


def iterate_components(model: Any) -> Iterator[Any]:
    """Yield ``model`` and, recursively, its inner models."""
    yield model
    for inner_model in get_inner_models(model):
        yield from iterate_components(inner_model)


def find_weight_parameter(model: Any, method_name: str) -> str | None:
    """Return the keyword by which a training method takes a sample weight, or None."""
    try:
        parameters = inspect.signature(getattr(model, method_name)).parameters
    except ValueError:  # an extension type need not have a signature
        return None
    if name := next((name for name in ("w", "sample_weight") if name in parameters), None):
        return name
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return None
    if not is_river_class(model):
        return "w" if method_name == "learn_one" else "sample_weight"
    inner_models = get_inner_models(model)
    if not inner_models or type(model).__module__.startswith(_UNWEIGHTED_RIVER_MODULES):
        return None
    return find_weight_parameter(inner_models[0], method_name)


def inherits_argmax(model: Any) -> bool:
    """Return whether ``predict_one`` is River's default: the argmax of ``predict_proba_one``."""
    function = getattr(model.predict_one, "__func__", None)
    module_name = getattr(function, "__module__", None)
    if module_name == "river.compose.pipeline":
        return inherits_argmax(list(model.steps.values())[-1])
    return module_name == "river.base.classifier"
