"""User-defined metrics: functions and River's metric objects."""

import copy
import inspect
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from streamgauge.errors import InputError, create_unknown_name_error
from streamgauge.evaluate.classification import select_positive_label
from streamgauge.evaluate.metrics import METRICS, UNRANKED_METRICS, Direction, divide
from streamgauge.evaluate.rows import ScoredRows, concatenate_rows

_PROBABILITY_PARAMETERS = {"y_score", "y_proba", "y_prob"}


@dataclass(frozen=True)
class CustomMetric:
    """A user-defined metric. See `create_metric`."""

    name: str
    definition: Any
    better: Direction | None = None
    uses_probabilities: bool = False

    @property
    def is_incremental(self) -> bool:
        """Whether the definition is an object with ``update`` and ``get``, as in River."""
        return hasattr(self.definition, "update") and hasattr(self.definition, "get")


def create_metric(
    definition: Any,
    name: str | None = None,
    better: Direction | None = None,
    uses_probabilities: bool | None = None,
) -> CustomMetric:
    """Define a metric for the ``metrics`` parameter of `prequential` or `holdout`.

    Parameters
    ----------
    definition
        An object with ``update(y_true, y_pred)`` and ``get()``, such as a River metric, which is
        cloned or copied. Or a function of the arrays ``(y_true, y_pred)``. If the function returns
        a value for each row, the score is their weighted mean. If it returns one number, as
        scikit-learn's metrics do, every scored row is stored, and weights are passed as
        ``sample_weight``.
    name
        The key in ``scores``. The default is the name of the function or class.
    better
        ``"lower"`` or ``"higher"``. The default follows a River metric's ``bigger_is_better``.
    uses_probabilities
        Whether ``y_pred`` is probabilities instead of labels. A function receives one column for
        each class in sorted order, or only the greater class's if there are two, as scikit-learn
        expects. An object receives a dict. By default it is True for a River metric that declares
        it, and for a function with a parameter ``y_score``, ``y_proba`` or ``y_prob``.

    Returns
    -------
    CustomMetric

    Examples
    --------
    >>> create_metric(lambda y_true, y_pred: abs(y_pred / y_true - 1), "mape", "lower").name
    'mape'
    """
    default_name = getattr(definition, "__name__", type(definition).__name__)
    if uses_probabilities is None:
        uses_probabilities = _has_probability_parameter(definition)
    metric = CustomMetric(str(name or default_name), definition, better, uses_probabilities)
    if isinstance(definition, type) or not (metric.is_incremental or callable(definition)):
        raise InputError(
            "A metric must be a function of (y_true, y_pred), or an instance with update and get "
            f"methods, not {definition!r}. The built-in metrics are always computed."
        )
    if better is not None and better not in get_args(Direction):
        raise create_unknown_name_error("value of better", better, get_args(Direction))
    if better is None and hasattr(definition, "bigger_is_better"):
        metric = replace(metric, better="higher" if definition.bigger_is_better else "lower")
    if not getattr(definition, "requires_labels", True):
        metric = replace(metric, uses_probabilities=True)
    return metric


def _has_probability_parameter(definition: Any) -> bool:
    try:
        return not _PROBABILITY_PARAMETERS.isdisjoint(inspect.signature(definition).parameters)
    except TypeError, ValueError:  # not callable, or a built-in function without a signature
        return False


def resolve_metrics(metrics: Any) -> tuple[CustomMetric, ...]:
    """Convert one metric, an iterable of metrics, or a mapping from name to metric."""
    if isinstance(metrics, Mapping):
        pairs = list(metrics.items())
    else:
        is_many = isinstance(metrics, Iterable) and not isinstance(metrics, str)
        pairs = [(None, metric) for metric in (metrics if is_many else [metrics])]
    resolved: dict[str, CustomMetric] = {}
    for name, value in pairs:
        metric = value if isinstance(value, CustomMetric) else create_metric(value)
        metric = replace(metric, name=str(name or metric.name))
        if metric.name in (*METRICS, *UNRANKED_METRICS, *resolved):
            raise InputError(
                f"Two metrics are named {metric.name!r}. Pass metrics as a dict with unique names."
            )
        resolved[metric.name] = metric
    return tuple(resolved.values())


class IncrementalAccumulator:
    """Updates a copy of a metric object with each scored row."""

    def __init__(self, metric: CustomMetric) -> None:
        self.metric, self._row_count = metric, 0
        self._state = copy.deepcopy(metric.definition)
        # River's binary metrics return 0 for any pos_val but True, so the labels are binarized.
        is_clonable = hasattr(self._state, "clone")
        self._positive_label = getattr(self._state, "pos_val", None) if is_clonable else None
        parameters = () if self._positive_label is None else ({"pos_val": True},)
        if hasattr(type(self._state), "clone"):
            self._state = self._state.clone(*parameters)
        elif is_clonable and hasattr(self._state, "obj"):  # Rolling forwards attributes to obj
            self._state.obj = self._state.obj.clone(*parameters)
            self._state.window.clear()

    def add(self, rows: ScoredRows) -> None:
        """Add rows whose weights are all positive."""
        if rows.classes is not None and self._positive_label is not None:
            rows = self._binarize_rows(rows, rows.classes)
        y_true, y_pred = (values.tolist() for values in _decode_rows(rows))
        if rows.classes is not None and self.metric.uses_probabilities:
            y_pred = [dict(zip(rows.classes, p, strict=True)) for p in rows.values.tolist()]
        for target, prediction, weight in zip(y_true, y_pred, rows.weights.tolist(), strict=True):
            self._state.update(target, prediction, *(() if weight == 1 else (weight,)))
        self._row_count += len(rows)

    def scale_weights(self, factor: float) -> None:
        """Raise, because the object's state is opaque."""
        raise InputError(
            f"The metric object {self.metric.name!r} does not support fading_factor. Use window."
        )

    def compute_score(self) -> float:
        """Return the object's current value."""
        return float(self._state.get()) if self._row_count else math.nan

    def _binarize_rows(self, rows: ScoredRows, classes: tuple[Any, ...]) -> ScoredRows:
        """Replace each label with whether it is the metric's positive class."""
        is_positive = np.array([label == self._positive_label for label in classes])
        if len(classes) > 1 and not is_positive.any():
            raise InputError(
                f"The metric {self.metric.name!r} has pos_val={self._positive_label!r}, which is "
                f"not a class. Set pos_val to a label, such as {classes[-1]!r}."
            )
        return replace(
            rows,
            classes=(False, True),
            y_true=is_positive[rows.y_true.astype(np.intp)].astype(np.float64),
            predicted=np.append(is_positive, False)[rows.predicted].astype(np.int64),
            values=rows.values @ np.column_stack([~is_positive, is_positive]),
        )


class FunctionAccumulator:
    """Averages a function's per-row values, or stores the rows if it returns one number."""

    def __init__(self, metric: CustomMetric) -> None:
        self.metric = metric
        self._is_per_row: bool | None = None
        self._sums = np.zeros(2)  # weighted values, weights
        self._stored: list[ScoredRows] = []

    def add(self, rows: ScoredRows) -> None:
        """Add rows whose weights are all positive."""
        if self._is_per_row is not False:
            values = np.asarray(self._call_function(rows), dtype=np.float64)
            self._is_per_row = values.ndim > 0
            if self._is_per_row:
                if values.shape != (len(rows),):
                    raise ValueError(f"expected a number or shape ({len(rows)},): {values.shape}")
                self._sums += values @ rows.weights, rows.weights.sum()
                return
        self._stored.append(rows)

    def scale_weights(self, factor: float) -> None:
        """Multiply the weight of every row so far by ``factor``."""
        self._sums *= factor
        self._stored = [replace(rows, weights=rows.weights * factor) for rows in self._stored]

    def compute_score(self) -> float:
        """Return the score of the rows so far."""
        if not self._stored:
            return divide(*self._sums)
        rows = concatenate_rows(self._stored)
        options = {} if (rows.weights == 1).all() else {"sample_weight": rows.weights}
        return float(self._call_function(rows, **options))

    def _call_function(self, rows: ScoredRows, **options: Any) -> Any:
        y_true, y_pred = _decode_rows(rows)
        if self.metric.uses_probabilities and (classes := rows.classes) is not None:
            if len(rows.task_classes) == 2:
                y_pred = rows.values[:, classes.index(select_positive_label(rows.task_classes))]
            else:
                y_pred = rows.values[:, np.argsort(np.array(classes))]
        return self.metric.definition(y_true, y_pred, **options)


def _decode_rows(rows: ScoredRows) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the true and predicted values or labels. A label is None if none was predicted."""
    if rows.classes is None:
        return rows.y_true.copy(), rows.values.copy()
    labels = np.fromiter([*rows.classes, None], dtype=object)
    if len(set(map(type, rows.classes))) == 1 and rows.predicted.min() >= 0:
        labels = np.array(rows.classes)  # scikit-learn rejects numbers of dtype object
    return labels[rows.y_true.astype(np.intp)], labels[rows.predicted]
