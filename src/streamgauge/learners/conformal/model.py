"""A regressor with adaptive prediction intervals."""

import copy
import math
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags

from streamgauge.array_types import FloatArray
from streamgauge.core.locking import Synchronized, synchronized
from streamgauge.errors import InputError, check_number
from streamgauge.estimators.clone import clone_unfitted
from streamgauge.estimators.frozen import FrozenModel, is_batch_model
from streamgauge.estimators.introspection import get_declared_task, receives_original_rows
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.estimators.recording import predict_unrecorded
from streamgauge.estimators.row_source import read_rows
from streamgauge.estimators.wrapper import as_learner
from streamgauge.learners.base import flatten_targets
from streamgauge.learners.conformal.calibration import (
    ISSUED_AT,
    LABEL_COUNT,
    LOWER,
    TARGET,
    Calibration,
    compute_forecast,
    create_calibration,
    update_calibration,
)
from streamgauge.learners.conformal.issued import (
    CAPACITY,
    IssuedRecords,
    Record,
    hash_table,
)
from streamgauge.learners.conformal.stream import (
    Components,
    ConformalStream,
    add_intervals,
    compute_records,
)
from streamgauge.tabular.targets import MAX_MAGNITUDE, Task, convert_target
from streamgauge.tabular.weights import convert_weight
lazy from streamgauge.learners.blend.model import Blend


class Forecast(NamedTuple):
    """A prediction with its interval, and the number of labels learned when it was made."""

    prediction: float
    lower: float
    upper: float
    label_count: int


class ConformalRegressor(RegressorMixin, BaseEstimator, Synchronized):  # type: ignore[misc]
    """Prediction intervals around any regressor, calibrated online in constant memory.

    The intervals adapt so that the long-run fraction of targets inside them is ``coverage``, also
    under drift and delayed labels. They are infinite until the first label is learned.

    Parameters
    ----------
    regressor : object, optional
        An online regressor from streamgauge, River or scikit-learn, of which a copy is trained; or
        a fitted batch regressor, which is never retrained. By default, `Blend`.
    coverage : float, default=0.9
        The expected fraction of targets inside their intervals, from 0.01 to 0.9999.

    Attributes
    ----------
    regressor_
        The trained copy of ``regressor``, behind the `Learner` interface.
    calibration_
        The state of the calibration.

    Examples
    --------
    >>> from streamgauge.learners import RLS
    >>> X = np.random.default_rng(0).normal(size=(5000, 2))
    >>> model = ConformalRegressor(RLS()).fit(X[:, :1], 10 + X.sum(axis=1))
    >>> lower, upper = model.predict_interval_one([0.0])
    >>> 8 < lower < 9, 11 < upper < 12
    (True, True)
    """

    task: ClassVar[Task] = "regression"

    regressor_: Any
    calibration_: Calibration

    def __init__(self, regressor: Any = None, coverage: float = 0.9) -> None:
        self.regressor = regressor
        self.coverage = coverage

    def learn_one(
        self, x: Any, y: Any, w: float = 1.0, *, forecast: Forecast | None = None
    ) -> None:
        """Update the regressor and the calibration with one row.

        Parameters
        ----------
        x
            The features: a dict or a one-dimensional array.
        y
            The target. The row is skipped if it is missing.
        w
            The regressor's sample weight. The row is skipped if it is 0. Coverage is a fraction of
            rows, so the calibration counts every other row once.
        forecast
            The result of `forecast_one` at the time that the row was predicted, or a sequence of
            its four values. By default, it is the interval that `predict_interval_one` or
            `predict_interval` issued for an equal row. Without one, the row is predicted now.
        """
        if not (type(w) is float and w == 1) and not (w := convert_weight(w)):
            return
        if not (isinstance(y, float) and -MAX_MAGNITUDE <= y <= MAX_MAGNITUDE):
            y = convert_target(y)
        given = None if forecast is None else _check_forecast(forecast)
        with self._lock:
            learner, calibration = components = self._get_training_components()
            is_initialized = self.is_initialized
            issued = None
            if y == y:
                issued = self._issued.pop_row(x, calibration.statistics.item(LABEL_COUNT))
            record = given or issued
            if record is None:
                prediction = float(predict_unrecorded(learner.predict_one, x))
                record = compute_forecast(*calibration, prediction)
            try:
                learner.learn_one(x, y, *(() if w == 1 else (w,)))
            except InputError:
                if issued:
                    self._issued.add_row(x, issued)
                raise
            update_calibration(*calibration, *record, y)
            if not is_initialized:
                self._set_components(components)

    def predict_one(self, x: Any) -> float:
        """Predict the target of the row ``x``, a dict or a one-dimensional array."""
        with self._lock:
            if self.is_initialized:
                return float(self.regressor_.predict_one(x))
            return float(predict_unrecorded(self._get_components()[0].predict_one, x))

    def predict_interval_one(self, x: Any) -> tuple[float, float]:
        """Return the bounds for the row ``x``, and keep them until its label is learned."""
        with self._lock:
            # A model of another library may modify its argument.
            record = self._compute_record(x.copy() if type(x) is dict else x)
            self._issued.add_row(x, record)
            return record[1:3]

    def forecast_one(self, x: Any) -> Forecast:
        """Return the prediction and interval for the row ``x``, to pass to `learn_one` later."""
        with self._lock:
            prediction, lower, upper, label_count = self._compute_record(x)
        return Forecast(prediction, lower, upper, int(label_count))

    @synchronized
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Reset the model, then call `partial_fit` with ``X``, ``y`` and ``sample_weight``."""
        y = flatten_targets(y)
        fitted = self.__sklearn_clone__().partial_fit(X, y, sample_weight=sample_weight)
        if not fitted.rows_learned:
            raise InputError("fit requires a row with a target and a non-zero sample weight.")
        self._set_components(fitted._get_components())
        self.__dict__.pop("_issued", None)
        return self

    @synchronized
    def partial_fit(self, X: Any, y: Any, *, sample_weight: Any = None) -> Self:
        """Update the regressor and the calibration with each row, in order, as `learn_one` does.

        Parameters
        ----------
        X
            The features: an array, a data frame or a list of dicts.
        y
            The target of each row. Rows with a missing target are skipped.
        sample_weight
            The weight of each row, as ``w`` in `learn_one`.

        Returns
        -------
        self
        """
        row_keys = []
        if self._issued:
            X = read_rows(X, receives_original_rows(self._get_components()[0]))
            row_keys = hash_table(X)
        ConformalStream(self, 0, row_keys).feed(X, y, sample_weight)
        return self

    def predict(self, X: Any) -> FloatArray:
        """Predict the targets of the rows of ``X``: an array, a data frame or a list of dicts."""
        self._check_fitted()
        return self.predict_batch(X).values

    @synchronized
    def predict_interval(self, X: Any) -> FloatArray:
        """Return `predict_interval_one` for each row of ``X``, with shape (n_rows, 2)."""
        self._check_fitted()
        table = read_rows(X, receives_original_rows(self.regressor_))
        predict = getattr(self.regressor_, "serve_batch", self.regressor_.predict_batch)
        records = compute_records(predict(table), self.calibration_)
        latest = records[-CAPACITY:, :TARGET].tolist()
        self._issued.add_records(hash_table(table[-CAPACITY:]), latest)
        return records[:, LOWER:ISSUED_AT].copy()

    @synchronized
    def predict_batch(self, X: Any, y: Any = None) -> PredictionBatch:
        """Predict ``X`` with intervals, and encode ``y``. The model may be unfitted."""
        learner, calibration = self._get_components()
        return add_intervals(learner.predict_batch(X, y), calibration)

    @synchronized
    def serve_batch(self, X: Any) -> PredictionBatch:
        """As `predict_batch`, for rows ``X`` whose labels the regressor may learn later."""
        if not (self.is_initialized and hasattr(self.regressor_, "serve_batch")):
            return self.predict_batch(X)
        return add_intervals(self.regressor_.serve_batch(X), self.calibration_)

    def stream(self, delay: int = 0) -> ConformalStream:
        """Start a pass in which each label arrives ``delay`` rows after its row."""
        return ConformalStream(self, delay)

    @property
    def rows_learned(self) -> int:
        """The number of labels that the calibration has learned."""
        return int(self.calibration_.statistics[LABEL_COUNT]) if self.is_initialized else 0

    @property
    def is_initialized(self) -> bool:
        """Whether ``regressor_`` and ``calibration_`` exist."""
        return "calibration_" in vars(self)

    @property
    def n_features_in_(self) -> int:
        return int(self.regressor_.n_features_in_)

    @property
    def feature_names_in_(self) -> Any:
        return self.regressor_.feature_names_in_

    def __sklearn_clone__(self) -> Self:
        # scikit-learn's clone would keep a River model's training, and discard a batch model's.
        cloned: Self = super().__sklearn_clone__()
        cloned.regressor = copy.deepcopy(clone_unfitted(self.regressor))
        return cloned

    def __sklearn_is_fitted__(self) -> bool:
        return self.is_initialized

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        regressor = Blend() if self.regressor is None else self.regressor
        if isinstance(regressor, BaseEstimator):
            tags.input_tags = get_tags(regressor).input_tags
        return tags

    @synchronized
    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        issued = state.pop("_issued", None)
        return state | issued.export_state() if issued else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._issued = IssuedRecords.pop_state(self.__dict__)
        if self.is_initialized:
            # Kernels need writable arrays, and a memory map is read-only.
            statistics, log_factors, *scalars = self.calibration_
            arrays = np.array(statistics), np.array(log_factors, order="C")
            self.calibration_ = Calibration(*arrays, *map(float, scalars))

    @cached_property
    def _issued(self) -> IssuedRecords:
        return IssuedRecords()

    def _get_components(self) -> Components:
        """Return the learner and calibration. Those of an unfitted model must not be modified."""
        try:
            return self.regressor_, self.calibration_
        except AttributeError:
            coverage = check_number("coverage", self.coverage, minimum=0.01, maximum=0.9999)
        regressor = Blend() if self.regressor is None else self.regressor
        if get_declared_task(regressor) == "classification":
            raise InputError(
                f"regressor must predict numbers, not be a {type(regressor).__name__}."
            )
        learner = FrozenModel(regressor) if is_batch_model(regressor) else as_learner(regressor)
        return learner, create_calibration(coverage)

    def _compute_record(self, x: Any) -> Record:
        return compute_forecast(*self._get_components()[1], self.predict_one(x))

    def _get_training_components(self) -> Components:
        components = self._get_components()
        return components if self.is_initialized else copy.deepcopy(components)

    def _set_components(self, components: Components) -> None:
        self.regressor_, self.calibration_ = components

    def _check_fitted(self) -> None:
        if not self.is_initialized:
            raise NotFittedError("This ConformalRegressor is not fitted. Call fit or partial_fit.")


def _check_forecast(forecast: Any) -> Record:
    try:
        prediction, lower, upper, label_count = map(float, forecast)
        if lower <= upper and 0 <= label_count < math.inf:
            return prediction, lower, upper, label_count
    except TypeError, ValueError:
        pass
    raise InputError(f"forecast must be a result of forecast_one, not {forecast!r}.")
