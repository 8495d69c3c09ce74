"""The public estimator of a deployed model's performance."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np

from streamgauge.core.locking import synchronized
from streamgauge.errors import InputError, check_count, check_number, create_unknown_name_error
from streamgauge.performance.encoding import RowEncoder, convert_keys
from streamgauge.performance.metric import METRICS
from streamgauge.performance.queries import EstimatorQueries
from streamgauge.performance.results import (
    DegradationEvent,
)
from streamgauge.performance.tracker import Tracker
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.schema import convert_row
from streamgauge.tabular.table import Table

MIN_WINDOW, MAX_PENDING = 20, 100_000_000


class PerformanceEstimator(EstimatorQueries):
    """Measure a deployed model's performance where labels have arrived, and estimate it elsewhere.

    It needs the logged features and predictions, but not the model. Labels are joined by key, and
    may be late, early, partial, out of order or repeated. Those that arrive are assumed to be
    representative. Only labels can reveal a change in P(y|x).

    Parameters
    ----------
    metric : {"accuracy", "f1", "f1_macro", "mae", "mse", "rmse"}, default="accuracy"
        The metric, which determines the task. F1 is 1 on rows without a positive label or
        prediction.
    window : int, default=500
        The number of rows in each window of `history`, and the default for `estimate`. At least 20.
    margin : float, default=0.1
        Performance is degraded if the loss exceeds the reference's by more than this fraction. For
        accuracy and F1, the loss is 1 minus the metric.
    false_alarm_every : float, default=100_000
        The false-alarm budget: an unchanged feed raises at most about one event in this many rows.
    max_pending : int, default=100_000
        The number of latest rows that are retained and can receive a label, rounded up to whole
        windows. As many labels can wait for their row.
    positive_label : hashable, optional
        The positive class for ``"f1"``. By default, the greater of two classes.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> X = random.normal(size=(4000, 2))
    >>> predictions, y = X[:, 0], X[:, 0] + random.normal(size=4000)
    >>> estimator = PerformanceEstimator("mae").fit(X[:3000], y[:3000], predictions[:3000])
    >>> estimator.update_many(X[3000:], predictions[3000:], keys=range(3000, 4000))
    []
    >>> estimator.label_many(range(3000, 3200), y[3000:3200])
    []
    >>> estimate = estimator.estimate()
    >>> round(estimate.value, 1), estimate.label_age
    (0.8, 800)
    """

    def __init__(
        self,
        metric: str = "accuracy",
        *,
        window: int = 500,
        margin: float = 0.1,
        false_alarm_every: float = 100_000,
        max_pending: int = 100_000,
        positive_label: Hashable | None = None,
    ) -> None:
        if not isinstance(metric, str) or metric not in METRICS:
            raise create_unknown_name_error("metric", metric, METRICS)
        if positive_label is not None and metric != "f1":
            raise InputError(f"positive_label is for metric='f1', but metric is {metric!r}.")
        self.metric, self.positive_label = metric, positive_label
        self.window = check_count("window", window, MIN_WINDOW)
        self.margin = check_number("margin", margin, minimum=0, maximum=1e6)
        self.false_alarm_every = check_number(
            "false_alarm_every", false_alarm_every, minimum=100, maximum=1e15
        )
        self.max_pending = check_count("max_pending", max_pending)
        if not self.window <= self.max_pending <= MAX_PENDING:
            raise InputError(
                f"max_pending must be between window ({window:,}) and {MAX_PENDING:,}, not "
                f"{max_pending:,}."
            )
        self._state = None

    @synchronized
    def fit(
        self,
        X: Any,
        y: Any,
        predictions: Any,
        probabilities: Any = None,
        *,
        classes: Sequence[Hashable] | None = None,
    ) -> Self:
        """Fit on a labelled reference period, and start a new feed.

        Parameters
        ----------
        X : array-like, data frame, list of dict or None
            The features of rows on which the model was not trained, in time order. With None,
            the estimates use only the model's outputs.
        y : array-like
            The labels. Rows without one are left out, and at least 30 must remain.
        predictions : array-like
            The model's predictions.
        probabilities : array-like, data frame or list of dict, optional
            One column for each class, or a single column: the probability of the predicted class,
            or of either of two classes. Any value may be missing.
        classes : sequence, optional
            The class of each column of ``probabilities``. By default, classes are matched with
            the column names, or else are in sorted order.

        Returns
        -------
        PerformanceEstimator
            This estimator.
        """
        table = _convert_features(X, predictions)
        encoder = RowEncoder(
            self.metric, self.positive_label, table, y, predictions, probabilities, classes
        )
        rows = encoder.encode_rows(-len(table), table, predictions, probabilities, y)
        settings = self.window, self.max_pending, self.margin, self.false_alarm_every
        reference = rows.select(~np.isnan(rows.labels))
        self._state = encoder, Tracker(reference, encoder.metric, encoder.class_count, *settings)
        self._buffer = None
        return self

    @synchronized
    def update_many(
        self,
        X: Any,
        predictions: Any,
        probabilities: Any = None,
        *,
        keys: Any = None,
        y: Any = None,
    ) -> list[DegradationEvent]:
        """Add the next rows of the feed. Results do not depend on how it is split into calls.

        Parameters
        ----------
        X, predictions, probabilities
            As in `fit`.
        keys : sequence, optional
            The key of each row, compared as text. By default, its index in the feed. A label for
            a repeated key goes to the latest row with that key.
        y : array-like, optional
            The labels that are already known. The others are missing values.

        Returns
        -------
        list of DegradationEvent
            The events that these rows raise.
        """
        encoder, tracker = self._require_state()
        start = tracker.log.row_count
        if (X is None or _is_empty(X)) and _is_empty(predictions):
            return []
        table = _convert_features(X, predictions)
        keys = convert_keys(range(start, start + len(table)) if keys is None else keys, len(table))
        rows = encoder.encode_rows(start, table, predictions, probabilities, y)
        tracker.class_count = encoder.class_count
        return tracker.add_rows(rows, keys)

    def update(
        self, x: Any, prediction: Any, probabilities: Any = None, *, key: Any = None, y: Any = None
    ) -> list[DegradationEvent]:
        """Add one row.

        Parameters
        ----------
        x, prediction, probabilities, key, y
            One element of each parameter of `update_many`.

        Returns
        -------
        list of DegradationEvent
            The events that this row raises.
        """
        with self._lock:
            events = self._get_buffer().add_row(x, prediction, probabilities, key, y)
        if events is not None:
            return events
        scores, keys, labels = (None if v is None else [v] for v in (probabilities, key, y))
        table = None if x is None else convert_row(x)
        return self.update_many(table, [prediction], scores, keys=keys, y=labels)

    @synchronized
    def label_many(self, keys: Any, y: Any) -> list[DegradationEvent]:
        """Add labels, before or after their rows. The first label for a row is final.

        Parameters
        ----------
        keys : sequence
            The keys of the rows, in any order. The labels of one call are tested in row order.
        y : array-like
            Their labels. A missing value is ignored.

        Returns
        -------
        list of DegradationEvent
            The events that these labels raise.
        """
        (encoder, tracker), keys = self._require_state(), convert_keys(keys)
        labels = encoder.encode_labels(y, len(keys))
        tracker.class_count = encoder.class_count
        return tracker.add_labels(keys, labels, is_simultaneous=True)

    def label(self, key: Any, y: Any) -> list[DegradationEvent]:
        """Add one label.

        Parameters
        ----------
        key, y
            One element of each parameter of `label_many`.

        Returns
        -------
        list of DegradationEvent
            The events that this label raises.
        """
        with self._lock:
            events = self._get_buffer().add_label(key, y)
        return self.label_many([key], [y]) if events is None else events

    def __repr__(self) -> str:
        return f"PerformanceEstimator({self.metric!r})"


def _convert_features(X: Any, predictions: Any) -> Table:
    """Return ``X`` as a table, which has no columns if ``X`` is None."""
    if X is None and hasattr(predictions, "__len__"):
        return Table(np.empty((len(predictions), 0)))
    return as_table(X)


def _is_empty(values: Any) -> bool:
    return hasattr(values, "__len__") and len(values) == 0
