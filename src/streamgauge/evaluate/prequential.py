"""Prequential (test-then-train) evaluation."""

import time
from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any, get_args

import numpy as np

from streamgauge.errors import InputError, create_unknown_name_error
from streamgauge.estimators.introspection import get_declared_task, receives_original_rows
from streamgauge.estimators.row_source import read_rows
from streamgauge.estimators.wrapper import as_learner
from streamgauge.evaluate.accumulator import MetricOptions
from streamgauge.evaluate.custom import resolve_metrics
from streamgauge.evaluate.evaluation import Evaluation
from streamgauge.evaluate.model_size import measure_model_size
from streamgauge.evaluate.protocol import ProtocolPass, StreamProtocol
from streamgauge.tabular.targets import LabelEncoder, Task, as_vector
lazy from streamgauge.data.dataset import Dataset


def resolve_metric_options(
    model: Any,
    y: Any,
    row_count: int,
    task: Task | None,
    positive_label: Hashable | None,
    metrics: Any,
) -> MetricOptions:
    """Validate the metric options. Take the task from ``model``, or infer it as `compare` does."""
    if task is not None and task not in get_args(Task):
        raise create_unknown_name_error("task", task, get_args(Task))
    task = task or get_declared_task(model) or Dataset.from_arrays(np.zeros((row_count, 1)), y).task
    if positive_label is not None and task == "classification":
        encoder = LabelEncoder()
        encoder.encode(y, row_count)
        if positive_label not in encoder.labels:
            raise create_unknown_name_error("class", positive_label, encoder.labels)
    coverage = getattr(model, "coverage", None)
    coverage = coverage if isinstance(coverage, float) and 0 < coverage < 1 else None
    return MetricOptions(task, positive_label, coverage, resolve_metrics(metrics))


def prequential(
    model: Any,
    X: Any,
    y: Any,
    delay: int | timedelta | Sequence[int] = 0,
    *,
    warm_up: int = 0,
    task: Task | None = None,
    sample_weight: Any = None,
    metrics: Any = (),
    positive_label: Hashable | None = None,
    change_points: Sequence[int] = (),
    pretrained: bool = False,
    labeled_fraction: float = 1.0,
    seed: int = 0,
    holdout_period: int | None = None,
    holdout_size: int | None = None,
    time_column: Hashable | None = None,
    label_time_column: Hashable | None = None,
    lags: int | Sequence[int] = 0,
    calendar: bool = False,
) -> Evaluation:
    """Evaluate a model by predicting each row and then learning from it.

    Rows that are predicted before the first label arrives are not scored.

    Parameters
    ----------
    model
        A streamgauge learner or pool, a River model, a scikit-learn estimator with
        ``partial_fit``, or any object with ``learn_one`` and ``predict_one``. It is trained in
        place. A fitted model that cannot learn online is evaluated as a `FrozenModel`.
    X
        The features in time order: an array, a data frame or a list of dictionaries.
    y
        The target of each row. A row with a missing target is predicted, but is neither scored nor
        learned.
    delay
        The number of rows predicted between a row and the arrival of its label: one number, or
        one for each row. With ``time_column``, it may be a ``timedelta``. Labels that are pending
        at the end of the stream are learned then.
    warm_up
        The number of initial rows that are learned but not scored.
    task
        ``"regression"`` or ``"classification"``. The default is the task that the model declares,
        or else the one that `compare` infers from ``y``.
    sample_weight
        Each row's weight in learning and in the scores. A row of weight 0 is only predicted.
    metrics
        Additional metrics, as a list or a dict by name: see `create_metric`.
    positive_label
        The class for ``precision``, ``recall`` and ``f1``. The default is the greater of two
        labels. With more classes and no ``positive_label``, these three metrics are NaN.
    change_points
        The rows at which the concept is known to change, for which recovery times are computed.
    pretrained
        Whether the model is already trained, so that the rows before the first label are scored.
    labeled_fraction
        The probability that a row's label is given to the model. All rows are scored.
    seed
        The seed that selects the labeled rows.
    holdout_period, holdout_size
        Periodic holdout: of every ``holdout_period`` rows, the last ``holdout_size`` are scored
        and never learned, and the others are learned and not scored.
    time_column
        The column of ``X`` with each row's time. It is not a feature.
    label_time_column
        The column of ``X`` with the time at which each label arrives. It is not a feature.
    lags
        Adds earlier targets as features. A count adds that many of the latest labels to arrive.
        A list adds the labels at those row offsets, each missing unless it has arrived.
    calendar
        Whether to add the hour, weekday and month of ``time_column`` as categorical features.

    Returns
    -------
    Evaluation
        The ``predictions``, ``probabilities``, ``scores`` and ``summary``.

    Examples
    --------
    >>> from streamgauge.learners import LastValue
    >>> result = prequential(LastValue(), [[0], [0], [0], [0]], [1, 2, 3, 4], delay=1)
    >>> result.predictions, result.scores["mae"]
    (array([0., 0., 1., 2.]), 2.0)
    """
    table = read_rows(X, receives_original_rows(model))
    targets = as_vector(y, len(table))
    has_row_delays = not isinstance(delay, str) and np.iterable(delay)
    if has_row_delays and label_time_column is not None:
        raise InputError("Pass either delay or label_time_column, not both.")
    if has_row_delays and getattr(getattr(delay, "dtype", None), "kind", None) in ("m", "M"):
        raise InputError("A delay for each row counts rows. For times, use label_time_column.")
    constant_delay: Any = 0 if has_row_delays else delay
    protocol = StreamProtocol(
        delay=constant_delay,
        warm_up=warm_up,
        labeled_fraction=labeled_fraction,
        seed=seed,
        holdout_period=holdout_period,
        holdout_size=holdout_size,
        time_column=time_column,
        label_time_column=label_time_column,
        lags=lags,
        calendar=calendar,
        pretrained=pretrained,
    )
    if warm_up and warm_up >= len(table):
        raise InputError(f"warm_up={warm_up} leaves none of the {len(table):,} rows to score.")
    options = resolve_metric_options(model, y, len(table), task, positive_label, metrics)
    delays = delay if has_row_delays else protocol.compute_delays([table])
    chunk = ProtocolPass(protocol, options.task).prepare(table, targets, sample_weight, delays)
    # A third-party model that was chosen for numeric features may reject derived categories.
    encode = bool(chunk.X.categories) and all(
        table.columns[j] in (time_column, label_time_column) for j in table.categories
    )
    stream = as_learner(model, options.task, encode=encode).stream(protocol.row_delay)
    start_time = time.perf_counter()
    batch = chunk.feed(stream)
    stream.finish()
    seconds = time.perf_counter() - start_time
    # These are copied because the caller may modify its arrays before the scores are computed.
    batch = replace(batch, y_true=np.array(batch.y_true))
    weights = None if chunk.weights is None else chunk.weights.copy()
    size = measure_model_size(model)
    return Evaluation(batch, seconds, tuple(change_points), size, options, weights, chunk.is_scored)
