"""The ``metric`` and ``metrics`` arguments of `compare`: names, import paths and objects."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from streamgauge.errors import InputError
from streamgauge.evaluate.custom import CustomMetric, create_metric, resolve_metrics
from streamgauge.evaluate.metrics import METRICS, Direction, Metric, get_metric
from streamgauge.experiment.cache.versions import find_module_versions
from streamgauge.experiment.execution.stdout_redirect import redirect_stdout_to_stderr
from streamgauge.experiment.learner_spec import extend_import_path, instantiate_spec
from streamgauge.experiment.spec_syntax import split_named_spec
from streamgauge.tabular.targets import Task


@dataclass(frozen=True)
class MetricSelection:
    """The ranking metric, which is None for the task's default, and all user-defined metrics."""

    name: str | None
    custom_metrics: tuple[CustomMetric, ...]

    def get_ranking_metric(self, task: Task) -> Metric:
        """Return the ranking metric for ``task``."""
        for metric in self.custom_metrics:
            if metric.name == self.name and metric.better is not None:
                return Metric(metric.name, task, metric.better)
        return get_metric(task, self.name)


def select_metrics(metric: Any, metrics: Any, better: Direction | None) -> MetricSelection:
    """Resolve the arguments of `compare` with these names."""
    if isinstance(metrics, Mapping):
        definitions: Any = {name: _load_metric(value) for name, value in metrics.items()}
    else:
        is_many = isinstance(metrics, Iterable) and not isinstance(metrics, str)
        definitions = [*map(_load_metric, metrics if is_many else [metrics])]
    by_name = {custom.name: custom for custom in resolve_metrics(definitions)}
    if isinstance(metric, str) and metric in by_name:
        ranking = by_name.pop(metric)
    elif metric is None or (isinstance(metric, str) and "." not in metric):
        if better is not None:
            raise InputError(f"better={better!r} applies only to a user-defined metric.")
        return MetricSelection(metric, tuple(by_name.values()))
    else:
        (ranking,) = resolve_metrics([_load_metric(metric)])
    if better is not None:
        ranking = create_metric(
            ranking.definition, ranking.name, better, ranking.uses_probabilities
        )
    if ranking.better is None:
        raise InputError(
            f"The direction of the metric {ranking.name!r} is unknown. Pass --better lower or "
            "--better higher."
        )
    return MetricSelection(ranking.name, resolve_metrics([ranking, *by_name.values()]))


def _load_metric(value: Any) -> Any:
    """Import the metric that a spec such as ``F2=river.metrics.FBeta:beta=2`` describes."""
    if not isinstance(value, str):
        return value
    name, spec = split_named_spec(value)
    path, has_parameters = spec.partition(":")[0].strip(), ":" in spec
    if "." not in path:
        raise InputError(
            f"A user-defined metric must be an import path, such as river.metrics.MCC, not "
            f"{value!r}. The built-in metrics are always computed."
        )
    extend_import_path(Path.cwd(), path)
    try:
        with redirect_stdout_to_stderr():
            definition = resolve_name(path)
    except Exception as error:
        raise InputError(f"Cannot import the metric {path!r}: {error}") from error
    # Calling arbitrary classes or functions would let an experiment file run commands.
    if isinstance(definition, type) and _is_metric_class(definition):
        metric = create_metric(instantiate_spec(definition, spec))
    elif inspect.isfunction(definition) and not has_parameters and _is_metric_function(definition):
        metric = create_metric(definition)
    else:
        raise InputError(
            f"{spec} is not a metric. Name a class with update(y_true, y_pred) and get(), or a "
            "function of (y_true, y_pred) in sklearn.metrics or your own module. A function "
            "accepts no parameters."
        )
    if name == spec:
        name = spec if has_parameters or metric.name in METRICS else metric.name
    return replace(metric, name=name)


def _is_metric_class(cls: type) -> bool:
    return hasattr(cls, "update") and hasattr(cls, "get") and not issubclass(cls, Mapping)


def _is_metric_function(function: Any) -> bool:
    module = function.__module__
    return module.startswith("sklearn.metrics.") or find_module_versions(module) is None
