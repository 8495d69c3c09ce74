"""Loading of a saved model, and inspection of the columns and classes that it was trained on."""

from collections.abc import Hashable
from importlib import import_module
from pathlib import Path
from typing import Any

from streamgauge.errors import InputError
from streamgauge.estimators.frozen import FrozenModel
from streamgauge.estimators.introspection import is_learner, is_row_model
from streamgauge.estimators.third_party import ThirdPartyEstimator
from streamgauge.estimators.wrapper import as_learner
from streamgauge.experiment.learner_spec import extend_import_path
from streamgauge.experiment.model_file import load_fitted_model
from streamgauge.pool.fixed.pool import FixedPool
from streamgauge.service.model_options import ModelOptions
from streamgauge.tabular.schema import Schema

# The attribute in which each wrapper keeps the learner that receives all rows.
_INNER_ATTRIBUTES = ("generalist", "regressor_", "_model")


def import_modules(options: ModelOptions) -> None:
    """Import each ``--module``, also from the working directory."""
    for name in options.module:
        extend_import_path(Path.cwd(), f"{name}.")
        try:
            import_module(name)
        except Exception as error:
            raise InputError(f"Cannot import --module {name!r}: {error}") from error


def load_file(path: Path, options: ModelOptions) -> Any:
    """Import the modules of ``options``, and return the object that is saved in ``path``."""
    import_modules(options)
    return load_fitted_model(path, allow_pickle=options.allow_pickle)


def load_model(path: Path, options: ModelOptions) -> Any:
    """Return the `Learner` or the `FixedPool` that is saved in ``path``."""
    return wrap_model(load_file(path, options), path)


def wrap_model(model: Any, path: Path) -> Any:
    """Return ``model``, which was loaded from ``path``, as a `Learner` or a `FixedPool`."""
    if is_learner(model) and model.task is None:
        raise InputError(f"The pool in {path} has no task yet. Create it with Pool(task=...).")
    if isinstance(model, FixedPool) or is_learner(model):
        return model
    if is_row_model(model):
        return as_learner(model)
    if hasattr(model, "predict"):  # fitted elsewhere, on columns that only it can encode
        return FrozenModel(model)
    raise InputError(
        f"{path} contains a {type(model).__name__}, which is not a learner or a pool. Pass a file "
        "that streamgauge train wrote, or in which streamgauge.save stored one."
    )


def find_base_learner(model: Any) -> Any:
    """Return the learner inside any pool, `ConformalRegressor` or `ResetOnDrift`."""
    for name in _INNER_ATTRIBUTES:
        if is_learner(inner := getattr(model, name, None)):
            return find_base_learner(inner)
    return model


def get_schema(model: Any) -> Schema | None:
    """Return the input schema, or None for a model that is untrained or from another library."""
    if isinstance(model, FixedPool):
        return None if model.trained.codec.sparse_width else model.trained.schema
    return getattr(find_base_learner(model), "schema_", None)


def get_columns(model: Any) -> tuple[Hashable, ...] | None:
    """Return the known input columns, which are indices for a model fitted on an array."""
    if (schema := get_schema(model)) is not None:
        return (*schema.columns, *schema.new_columns)
    learner = find_base_learner(model)
    if isinstance(learner, FrozenModel):
        names = getattr(learner.model, "feature_names_in_", None)
        return None if names is None else tuple(names)
    return learner.columns if isinstance(learner, ThirdPartyEstimator) else None


def is_frozen(model: Any) -> bool:
    """Return whether ``model`` ignores labels."""
    return isinstance(model, FixedPool | FrozenModel)


def is_untrained(model: Any) -> bool:
    """Return whether ``model`` is known to have learned no row."""
    learner = find_base_learner(model)
    return hasattr(learner, "is_initialized") and not learner.rows_learned


def get_classes(model: Any) -> tuple[Hashable, ...]:
    """Return the class labels that ``model`` has learned. A regressor has none."""
    learner = find_base_learner(model)
    if isinstance(learner, ThirdPartyEstimator):
        return tuple(learner.get_classes())
    encoder = getattr(learner, "labels_", None)
    return () if encoder is None else tuple(encoder.labels)
