"""The ``learners`` argument of `compare`: parameter grids, naming and serialization."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

from streamgauge.errors import InputError
from streamgauge.estimators.clone import clone_unfitted
from streamgauge.estimators.introspection import get_declared_task
from streamgauge.estimators.protocol import Learner
from streamgauge.estimators.wrapper import as_learner
from streamgauge.evaluate.metrics import find_metric_task
from streamgauge.experiment.cache.fingerprint import get_cache_key
from streamgauge.experiment.cache.serialization import SerializedModel, is_factory, serialize_model
from streamgauge.experiment.learner_spec import BUILT_IN_LEARNERS, build_learner
from streamgauge.experiment.spec_syntax import split_named_spec
from streamgauge.tabular.targets import Task

MAX_CANDIDATES = 1000


@dataclass(frozen=True)
class Grid:
    """A learner whose parameters are tuned by grid search on the first rows of each dataset.

    The combination with the best prequential score on those rows is selected. They are excluded
    from every learner's score.

    Parameters
    ----------
    spec
        The learner's spec, with any fixed parameters.
    settings
        The values to try, by parameter name. There may be at most 1,000 combinations.

    Examples
    --------
    >>> Grid("rls", {"forgetting": [0.99, 1.0]}).combinations()
    [{'forgetting': 0.99}, {'forgetting': 1.0}]
    """

    spec: str
    settings: Mapping[str, Sequence[Any]]

    def __post_init__(self) -> None:
        for name, values in self.settings.items():
            if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
                raise InputError(
                    f"In the grid of {self.spec!r}, {name} must be a non-empty list of values, "
                    f"not {values!r}."
                )
        size = prod(len(values) for values in self.settings.values())
        if size > MAX_CANDIDATES:
            raise InputError(
                f"The grid of {self.spec!r} has {size:,} combinations; the maximum is "
                f"{MAX_CANDIDATES:,}."
            )

    def combinations(self) -> list[dict[str, Any]]:
        """Return the Cartesian product of the values, as one dict per combination."""
        return [
            dict(zip(self.settings, values, strict=True))
            for values in product(*self.settings.values())
        ]


def name_learners(learners: Any) -> dict[str, Any]:
    """Return the learners by unique name: see `split_named_spec`. A model has its class's name."""
    if isinstance(learners, Mapping):
        return {str(name): learner for name, learner in learners.items()}
    is_collection = (
        isinstance(learners, Iterable)
        and not isinstance(learners, str)
        and not hasattr(learners, "learn_one")  # River's ensembles are iterable
    )
    by_name: dict[str, Any] = {}
    seen: Counter[str] = Counter()
    for item in learners if is_collection else [learners]:
        name, learner = (
            split_named_spec(item) if isinstance(item, str) else (_get_default_name(item), item)
        )
        seen[name] += 1
        if seen[name] > 1 and isinstance(learner, str):
            raise InputError(f"The learner {name!r} is given twice.")
        by_name[name if seen[name] == 1 else f"{name} ({seen[name]})"] = learner
    return by_name


def resolve_task(task: Task | None, metric: str | None, learners: Mapping[str, Any]) -> Task | None:
    """Return ``task``, or else the task that the metric or the learners imply, if any."""
    return task or find_metric_task(metric) or infer_learners_task(learners.values())


def infer_learners_task(learners: Iterable[Any]) -> Task | None:
    """Return the task that the learners declare, or None if none does or they disagree."""
    tasks = {_infer_learner_task(learner) for learner in learners} - {None}
    return tasks.pop() if len(tasks) == 1 else None


def serialize_candidates(
    name: str, learner: Any, task: Task, seed: int
) -> dict[str, SerializedModel]:
    """Serialize a learner's models by parameter label, which is empty except for a grid."""
    if isinstance(learner, str):
        return {"": _serialize_learner(name, build_learner(learner, task, seed=seed), task)}
    if not isinstance(learner, Grid):
        return {"": _serialize_learner(name, learner, task, clone=True)}
    return {
        ",".join(f"{key}={value}" for key, value in parameters.items()): _serialize_learner(
            name, build_learner(learner.spec, task, seed=seed, settings=parameters), task
        )
        for parameters in learner.combinations()
    }


def _infer_learner_task(learner: Any) -> Task | None:
    if isinstance(learner, str):
        learner = Grid(learner, {})
    if not isinstance(learner, Grid):
        return None if is_factory(learner) else get_declared_task(learner)
    parameters = learner.combinations()[0]
    tasks = {
        get_declared_task(build_learner(learner.spec, task, settings=parameters))
        for task in BUILT_IN_LEARNERS
    }
    return tasks.pop() if len(tasks) == 1 else None  # `mean` and `pool` support both tasks


def _serialize_learner(
    name: str, learner: Any, task: Task, *, clone: bool = False
) -> SerializedModel:
    """Check that a model, or the model that a factory creates, supports ``task``. Serialize it."""
    if is_factory(learner):
        model, source = learner(), learner
    else:
        model = source = clone_unfitted(learner) if clone else learner
    try:
        wrapped = as_learner(model, task)
    except InputError as error:
        raise InputError(f"The learner {name!r}: {error}") from None
    # The key may be an attribute of a factory, or an instance attribute that cloning drops.
    learner_key, model_key = get_cache_key(learner), get_cache_key(model)
    declared = [model_key] if learner_key == model_key else [learner_key, model_key]
    cache_keys = [key for key in declared if key is not None]
    try:
        serialized = serialize_model(model, name, cache_keys)
    except InputError:  # the worker calls the factory of a model that cannot be pickled
        serialized = serialize_model(source, name, cache_keys)
    receives_original_rows = getattr(wrapped, "receives_original_rows", False)
    return replace(serialized, receives_original_rows=receives_original_rows)


def _get_default_name(learner: Any) -> str:
    if isinstance(learner, Grid):
        return f"{learner.spec} (tuned)"
    if is_factory(learner):
        return str(getattr(learner, "__name__", "model"))
    # str() shows a built-in learner's non-default parameters, and a River pipeline's steps.
    has_informative_str = isinstance(learner, Learner) or hasattr(learner, "steps")
    text = " ".join(str(learner).split()).removesuffix("()")
    return text if has_informative_str and " at 0x" not in text else type(learner).__name__
