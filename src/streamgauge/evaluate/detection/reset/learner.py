"""`ResetOnDrift`: a learner combined with a drift detector."""

import copy
import math
from collections.abc import Hashable
from typing import Any, Literal, Self

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.locking import synchronized
from streamgauge.drift.univariate.adwin import ADWIN
from streamgauge.errors import InputError, check_number, create_unknown_name_error
from streamgauge.estimators.clone import clone_unfitted
from streamgauge.estimators.meta_estimator import MetaEstimator
from streamgauge.estimators.protocol import Learner, PredictionBatch
from streamgauge.estimators.recording import predict_unrecorded
from streamgauge.estimators.wrapper import as_learner
from streamgauge.evaluate.detection.reset.error_signal import ErrorSignal, check_univariate_detector
from streamgauge.evaluate.detection.reset.stream import ResetStream
from streamgauge.tabular.targets import LabelEncoder, Task, convert_target, convert_targets
from streamgauge.tabular.weights import convert_weight

_DIRECTIONS = ("up", "both")


def create_model(learner: Any, task: Task | None, classes: tuple[Hashable, ...] = ()) -> Learner:
    """Return an unfitted `Learner` that shares no state with ``learner``."""
    return as_learner(copy.deepcopy(clone_unfitted(learner)), task, classes)


class ResetOnDrift(MetaEstimator):
    """Replaces a learner with an unfitted copy when a detector raises an alarm on its errors.

    The detector receives 1 for a misclassification, or for a regression error above
    ``error_threshold``, and otherwise 0. It is replaced together with the model. The new model
    learns the row that raised the alarm, and every label that arrives later.

    Parameters
    ----------
    learner
        A streamgauge learner, or any model that `prequential` accepts. It is cloned, not trained.
    detector
        A detector of one series: built-in, River's, or any object with ``update(value)`` and
        ``drift_detected``. It is copied. The default is ``ADWIN()``.
    direction
        ``"up"`` ignores an alarm that the detector attributes to a decrease of the error, as
        occurs while a new model improves. ``"both"`` resets at every alarm.
    error_threshold
        For regression, the absolute error above which the detector receives 1. By default it is
        the 80th percentile of errors 101 to 200 of each model, and monitoring starts after those.
    task
        ``"regression"`` or ``"classification"``, for a learner that declares neither.

    Attributes
    ----------
    rows
        The number of rows passed to `learn_one`, `partial_fit` or a stream.
    rows_learned
        The number of labels learned, by all models together.
    resets
        The index of the row at which each alarm's label arrived.

    Examples
    --------
    >>> from streamgauge.learners import Majority
    >>> model = ResetOnDrift(Majority()).partial_fit([[0]] * 1000, ["a"] * 800 + ["b"] * 200)
    >>> model.resets, model.predict_one([0])
    ([832], 'b')
    """

    def __init__(
        self,
        learner: Any,
        detector: Any = None,
        *,
        direction: Literal["up", "both"] = "up",
        error_threshold: float | None = None,
        task: Task | None = None,
    ) -> None:
        self.learner, self.detector = learner, ADWIN() if detector is None else detector
        check_univariate_detector(self.detector)
        if direction not in _DIRECTIONS:
            raise create_unknown_name_error("direction", direction, _DIRECTIONS)
        if task not in (None, "regression", "classification"):
            raise create_unknown_name_error("task", task, ("regression", "classification"))
        self._model = create_model(learner, task)
        self.direction, self.task = direction, self._model.task
        if error_threshold is not None:
            if self.task == "classification":
                raise InputError("error_threshold applies only to regression.")
            error_threshold = check_number("error_threshold", error_threshold, minimum=0)
        self.error_threshold = error_threshold
        self.rows = self.rows_learned = 0
        self.resets: list[int] = []
        self._labels, self._signal = LabelEncoder(), self._create_signal()

    @synchronized
    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        """Pass the current model's error on one row to the detector, then learn the row.

        Parameters
        ----------
        x
            The features: a dict or a one-dimensional array.
        y
            The target. The row is skipped if it is missing.
        w
            The learner's sample weight. The row is skipped if it is 0.
        """
        weight, prediction = convert_weight(w), predict_unrecorded(self._model.predict_one, x)
        is_regression = self.task == "regression"
        target = convert_target(y) if is_regression else self._labels.encode_one(y)
        if weight and not math.isnan(target):
            error = abs(prediction - target) if is_regression else float(prediction != y)
            if self.rows_learned and self._signal.add_error(error if error >= 0 else math.inf):
                self._reset_model(self.rows)
            self._model.learn_one(x, y, **({} if weight == 1 else {"w": weight}))
            self.rows_learned += 1
        self.rows += 1

    @synchronized
    def predict_one(self, x: Any) -> Any:
        """Return the current model's prediction.

        Parameters
        ----------
        x
            The features: a dict or a one-dimensional array.
        """
        return self._model.predict_one(x)

    @synchronized
    def predict_proba_one(self, x: Any) -> dict[Hashable, float]:
        """Return the current classifier's probability for each label.

        Parameters
        ----------
        x
            The features: a dict or a one-dimensional array.
        """
        model: Any = self._model
        if self.task == "regression":
            raise InputError("predict_proba_one applies only to classification.")
        return dict(model.predict_proba_one(x))

    @synchronized
    def partial_fit(self, X: Any, y: Any, *, sample_weight: Any = None) -> Self:
        """Process rows in order, as repeated calls to `learn_one` would.

        Parameters
        ----------
        X
            The features: an array, a data frame or a list of dicts.
        y
            The target of each row. Rows with a missing target are skipped.
        sample_weight
            The learner's weight for each row. Rows with weight 0 are skipped.
        """
        stream = self.stream()
        stream.feed(X, y, sample_weight)
        stream.finish()
        return self

    @synchronized
    def predict_batch(self, X: Any, y: Any = None) -> PredictionBatch:
        """Predict many rows with the current model, without modifying it.

        Parameters
        ----------
        X
            The features: an array, a data frame or a list of dicts.
        y
            Optional targets to encode and include in the result. They are not learned.
        """
        return self._model.predict_batch(X, y)

    def stream(self, delay: int = 0) -> ResetStream:
        """Start a prequential pass, which trains this learner in place.

        Parameters
        ----------
        delay
            The number of rows between a prediction and the arrival of its label. The detector
            receives the error of the original prediction, unless a discarded model made it.
        """
        return ResetStream(self, delay)

    def __repr__(self) -> str:
        name = type(self.learner).__name__
        learner = repr(self.learner) if hasattr(self.learner, "get_params") else f"{name}()"
        return f"ResetOnDrift({learner}, {type(self.detector).__name__}())"

    def _get_constructor_arguments(self) -> dict[str, Any]:
        names = ("learner", "detector", "direction", "error_threshold", "task")
        return {name: getattr(self, name) for name in names}

    def _create_signal(self) -> ErrorSignal:
        threshold = self.error_threshold if self.task == "regression" else 0.0
        return ErrorSignal(self.detector, threshold, self.direction == "up")

    def _encode_targets(self, y: Any, row_count: int) -> FloatArray:
        if self.task == "regression":
            return np.array(convert_targets(y, row_count))
        codes = self._labels.encode(y, row_count)
        if not self.rows:  # scikit-learn's classifiers require every class in advance
            self._model = create_model(self.learner, self.task, self._labels.labels)
        return codes

    def _get_classes(self) -> tuple[Hashable, ...] | None:
        return None if self.task == "regression" else self._labels.labels

    def _reset_model(self, row: int) -> None:
        self._model = create_model(self.learner, self.task, self._labels.labels)
        self._signal = self._create_signal()
        self.resets.append(row)
