"""The `Learner` implementation for a model of another library."""

import math
from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.locking import Synchronized, synchronized
from streamgauge.errors import InputError
from streamgauge.estimators.introspection import is_row_model
from streamgauge.estimators.matrix_interface import MatrixInterface
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.estimators.row_interface import RowInterface
from streamgauge.estimators.row_source import align_columns, count_missing, name_row, read_rows
from streamgauge.estimators.schedule import LabelSchedule, convert_delays
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import (
    LabelEncoder,
    Task,
    as_vector,
    convert_target,
    convert_targets,
)
from streamgauge.tabular.weights import convert_weight, convert_weights

type Example = tuple[Any, Any, float]
"""A row, its target and its weight."""

type Prediction = tuple[Any, Any, bool]
"""A value or label, the class probabilities, and whether a fitted model abstained."""


class ThirdPartyEstimator(Synchronized):
    """Wraps a model with ``learn_one`` and ``predict_one``, or ``partial_fit`` and ``predict``.

    If the model returns None or is still unfitted, the prediction falls back to the running mean
    or the class frequencies, so every model has a prediction for every row. See `as_learner` for
    the parameters.
    """

    def __init__(
        self, model: Any, task: Task, classes: Sequence[Hashable] = (), encode: bool = False
    ) -> None:
        self.interface: RowInterface | MatrixInterface
        if is_row_model(model):
            self.interface = RowInterface(model, task, encode)
        elif hasattr(model, "partial_fit") and hasattr(model, "predict"):
            self.interface = MatrixInterface(model)
        else:
            raise InputError(
                f"{type(model).__name__} cannot learn online: it needs learn_one and predict_one, "
                "or partial_fit and predict."
            )
        self.task, self.declared_classes = task, list(classes)
        self.columns: tuple[Hashable, ...] | None = None  # of the first training input
        self.label_encoder = LabelEncoder()
        self.class_weights: dict[Hashable, float] = {}
        self.rows_learned, self.total_weight, self.target_mean = 0, 0.0, 0.0

    @property
    def model(self) -> Any:
        """The wrapped model."""
        return self.interface.model

    @property
    def receives_original_rows(self) -> bool:
        """Whether the model receives the caller's values, rather than encoded ones."""
        return self.interface.encoder is None

    @property
    def encodes_dicts(self) -> bool:
        """Whether ``encode=True`` is in effect."""
        return isinstance(self.interface, RowInterface) and not self.receives_original_rows

    def get_classes(self) -> list[Hashable]:
        """Return the declared labels, followed by the other labels that have occurred.

        A model with ``partial_fit`` has only the declared labels, if there are at least two.
        """
        if isinstance(self.interface, MatrixInterface) and len(self.declared_classes) >= 2:
            return self.declared_classes
        return list(dict.fromkeys([*self.declared_classes, *self.label_encoder.codes]))

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        """Learn from one row. A row with a missing target or with weight 0 is skipped."""
        with self._lock:
            weight, row = self._check_weight(convert_weight(w)), name_row(x, self.columns)
            is_regression = self.task == "regression"
            if weight:
                encoded = convert_target(y) if is_regression else self.label_encoder.encode_one(y)
                self.columns = self.columns or tuple(row)
                row = self.interface.convert_row(row, True)
                if not math.isnan(encoded):
                    self._learn_row(row, self._restore_target(y, encoded), weight)

    def predict_one(self, x: Any) -> Any:
        """Return the predicted value or label for one row."""
        with self._lock:
            return self._predict_row(x)[0]

    def predict_proba_one(self, x: Any) -> dict[Hashable, float]:
        """Return the probability of each class for one row."""
        with self._lock:
            return dict(self._predict_row(x)[1])

    @synchronized
    def partial_fit(self, X: Any, y: Any, *, sample_weight: Any = None) -> Self:
        """Learn from a batch of rows, in order."""
        for example in self._read_examples(self._read_rows(X), y, sample_weight)[0]:
            if example[2]:
                self._learn_row(*example)
        return self

    @synchronized
    def predict_batch(self, X: Any, y: Any = None) -> PredictionBatch:
        """Predict a batch of rows, and encode their targets ``y``."""
        table, label_encoder = self._read_rows(X), self.label_encoder.copy()
        if y is None:
            y_true = np.full(len(table), np.nan)
        else:
            y_true = self._encode_targets(y, len(table), label_encoder)
        predictions = self._predict_rows(self._convert_rows(table, False))
        return self._create_batch(table, y_true, predictions, label_encoder)

    def stream(self, delay: int = 0) -> ThirdPartyStream:
        """Start a pass in which each label arrives ``delay`` rows after its row."""
        return ThirdPartyStream(self, delay)

    def _check_weight(self, weight: float) -> float:
        if weight not in (0, 1) and self.interface.weight_parameter is None:
            raise InputError(
                f"{type(self.model).__name__} has no parameter w or sample_weight, so it supports "
                f"only the sample weights 0 and 1, not {weight!r}."
            )
        return weight

    def _encode_targets(self, y: Any, row_count: int, label_encoder: LabelEncoder) -> FloatArray:
        if self.task == "regression":
            return convert_targets(y, row_count)
        return label_encoder.encode(y, row_count)

    def _restore_target(self, y: Any, encoded: float) -> Any:
        """Return the target as the model receives it: with its own type, if that is valid."""
        if self.task == "classification":
            return y.item() if isinstance(y, np.generic) else y
        return y if isinstance(y, Real) and not isinstance(y, np.generic) else encoded

    def _convert_rows(self, table: Table, is_training: bool) -> Iterable[Any]:
        table = align_columns(table, self.columns)
        if is_training and not self.columns:
            self.columns = table.columns
        return self.interface.convert_table(table, is_training)

    def _read_rows(self, X: Any) -> Table:
        return read_rows(X, self.receives_original_rows)

    def _read_examples(
        self, table: Table, y: Any, sample_weight: Any
    ) -> tuple[Iterable[Example], FloatArray, FloatArray]:
        """Return the examples, the encoded targets and the weights, 0 for a missing target."""
        row_count = len(table)
        weights = convert_weights(sample_weight, row_count)
        weights = np.ones(row_count) if weights is None else weights
        for weight in weights[(weights != 0) & (weights != 1)][:1].tolist():
            self._check_weight(weight)
        y_true = self._encode_targets(y, row_count, self.label_encoder)
        if not self.rows_learned and len(self.declared_classes) < 2:
            self.declared_classes = self.get_classes()
        weights = np.where(np.isnan(y_true), 0.0, weights)
        targets = map(
            self._restore_target, as_vector(y, row_count).tolist(), y_true.tolist(), strict=True
        )
        rows = self._convert_rows(table, True)
        return zip(rows, targets, weights.tolist(), strict=True), y_true, weights

    def _learn_row(self, row: Any, y: Any, weight: float) -> None:
        if self.task == "regression":
            self.interface.learn_row(row, y, weight, ())
            self.target_mean += (
                weight * (float(y) - self.target_mean) / (self.total_weight + weight)
            )
        else:
            self.interface.learn_row(row, y, weight, self.get_classes())
            self.class_weights[y] = self.class_weights.get(y, 0.0) + weight
        self.rows_learned += 1
        self.total_weight += weight

    def _predict_row(self, x: Any) -> Prediction:
        return self._predict_rows([self.interface.convert_row(name_row(x, self.columns), False)])[0]

    def _predict_rows(self, rows: Iterable[Any]) -> list[Prediction]:
        if self.task == "classification":
            results = self.interface.predict_classes(rows, self.get_classes())
            return [self._complete_class_prediction(*result) for result in results]
        fallback = self.target_mean, None, self.rows_learned > 0
        values = self.interface.predict_values(rows)
        return [fallback if value is None else (float(value), None, False) for value in values]

    def _complete_class_prediction(self, label: Any, scores: Any) -> Prediction:
        if isinstance(label, float | np.floating) and label % 1 > 0:
            raise InputError(
                f"{type(self.model).__name__} predicted {label:g}, which is not a class label, but "
                "the task is classification. For a regressor, set the task to 'regression'."
            )
        has_abstained = label is None and self.rows_learned > 0
        if not (scores and sum(scores.values()) > 0):
            scores = {k: weight / self.total_weight for k, weight in self.class_weights.items()}
        if label is None:
            label = max(scores, key=scores.get, default=None)
        return label, scores, has_abstained

    def _create_batch(
        self,
        table: Table,
        y_true: FloatArray,
        predictions: list[Prediction],
        label_encoder: LabelEncoder,
    ) -> PredictionBatch:
        outputs, scores, abstentions = zip(*predictions, strict=True) if predictions else [()] * 3
        counts = count_missing(table), sum(abstentions)
        if self.task == "regression":
            return PredictionBatch(y_true, np.array(outputs, float), None, *counts)
        # A model can predict a label that the stream has not had yet. That must not assign a code.
        labels = [*label_encoder.labels, *(label for row in scores for label in row), *outputs]
        classes = tuple(label for label in dict.fromkeys(labels) if label is not None)
        values = np.array([[row.get(label, 0.0) for label in classes] for row in scores], float)
        codes = {label: code for code, label in enumerate(classes)}
        indices = np.array([codes.get(label, -1) for label in outputs], np.int64)
        values = values.reshape(len(scores), len(classes))
        return PredictionBatch(y_true, values, classes, *counts, class_indices=indices)


class ThirdPartyStream:
    """The `StreamPass` of a third-party model, which processes one row at a time."""

    def __init__(self, learner: ThirdPartyEstimator, delay: int) -> None:
        self.learner, self._schedule = learner, LabelSchedule(delay)
        self._pending: list[Example] = []

    def feed(
        self, X: Any, y: Any, sample_weight: Any = None, delays: Any = None
    ) -> PredictionBatch:
        """Predict each row of ``X``, and learn each label when it is due."""
        with self.learner._lock:
            learner, table = self.learner, self.learner._read_rows(X)
            delays = convert_delays(delays, len(table))
            new_examples, y_true, weights = learner._read_examples(table, y, sample_weight)
            steps, pending_indices = self._schedule.add_rows(weights > 0, delays)
            # Rows are converted as they are reached, so only the pending ones occupy memory.
            examples, remaining = dict(enumerate(self._pending)), iter(new_examples)
            predictions = []
            for step in steps.tolist():
                if step & 1:
                    learner._learn_row(*examples.pop(step >> 1))
                    continue
                example = next(remaining)
                predictions += learner._predict_rows([example[0].copy()])  # the model may modify it
                if example[2]:
                    examples[step >> 1] = example
            self._pending = [examples[index] for index in pending_indices.tolist()]
            return learner._create_batch(table, y_true, predictions, learner.label_encoder)

    def finish(self) -> None:
        """Learn from the pending labels."""
        with self.learner._lock:
            pending, self._pending = self._pending, []
            for step in self._schedule.finish().tolist():
                self.learner._learn_row(*pending[step >> 1])
