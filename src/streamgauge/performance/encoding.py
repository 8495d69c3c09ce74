"""Validation and encoding of the estimator's input. An error leaves the encoder unchanged."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError, create_unknown_name_error, format_names
from streamgauge.evaluate.classification import select_positive_label
from streamgauge.performance.features import fit_scaler
from streamgauge.performance.metric import CLASSIFICATION_METRICS, Metric
from streamgauge.performance.probabilities import (
    assign_classes,
    check_column_order,
    convert_probabilities,
)
from streamgauge.performance.rows import Rows
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import LabelEncoder, as_vector, convert_targets
from streamgauge.tabular.values import is_missing

MIN_REFERENCE_ROWS = 30
MAX_TARGET = 1e60  # the square of a squared error must be finite


def convert_keys(keys: Any, row_count: int | None = None) -> list[str]:
    """Return each key as text, so that 7, 7.0 and "7" are the same key."""
    if isinstance(keys, str | bytes) or not hasattr(keys, "__iter__"):
        raise InputError(f"keys must be a sequence with one key for each row, not {keys!r}.")
    converter = getattr(keys, "to_pylist", None) or getattr(keys, "tolist", None)
    values = list(keys) if converter is None else converter()
    if row_count is not None and len(values) != row_count:
        raise InputError(f"X has {row_count} rows, but keys has {len(values)}.")
    if set(map(type, values)) <= {str, int}:
        return list(map(str, values))
    return list(map(convert_key, values))


def convert_key(key: Any) -> str:
    """Return one key as text."""
    if type(key) in (str, int):
        return str(key)
    if isinstance(key, tuple | list):
        return repr(tuple(map(convert_key, key)))
    if is_missing(key):
        raise InputError(f"keys contains the missing value {key!r}. Every row needs a key.")
    is_whole = isinstance(key, float | np.floating) and key.is_integer()
    return str(int(key) if is_whole else key)


def _encode_targets(
    name: str, values: Any, row_count: int, classes: LabelEncoder | None
) -> FloatArray:
    if values is None or not hasattr(values, "__len__") or len(values) != row_count:
        found = len(values) if hasattr(values, "__len__") else repr(values)
        raise InputError(f"{name} must have {row_count} values, one for each row, not {found}.")
    try:
        if classes is not None:
            return classes.encode(values, row_count)
        targets = convert_targets(values, row_count)
    except InputError as error:
        remedy = "metric='accuracy' for classes" if classes is None else "metric='mae' for numbers"
        raise InputError(f"Invalid {name}: {error} Use {remedy}.") from None
    if (np.abs(targets) > MAX_TARGET).any():
        raise InputError(f"{name} must be within ±{MAX_TARGET:g}.")
    return targets


def _join_outputs(predictions: FloatArray, probabilities: FloatArray) -> FloatArray:
    """Return the model's outputs that are inputs of the experts: its prediction and confidence."""
    confidence = [probabilities.max(axis=1)] if probabilities.shape[1] else []
    return np.column_stack([predictions, *confidence])


class RowEncoder:
    """Encodes rows with the columns, classes and scales of a reference.

    The parameters are those of `PerformanceEstimator` and its ``fit``.
    """

    def __init__(
        self,
        metric: str,
        positive_label: Hashable | None,
        table: Table,
        y: Any,
        predictions: Any,
        probabilities: Any,
        classes: Sequence[Hashable] | None,
    ) -> None:
        row_count, self.metric = len(table), Metric(metric)
        self.classes = LabelEncoder() if metric in CLASSIFICATION_METRICS else None
        labels = _encode_targets("y", y, row_count, self.classes)
        if (label_count := int((~np.isnan(labels)).sum())) < MIN_REFERENCE_ROWS:
            raise InputError(
                f"The reference needs at least {MIN_REFERENCE_ROWS} labelled rows, but has "
                f"{label_count}."
            )
        scores = convert_probabilities(probabilities, row_count)
        self.probability_count, self.probability_names = scores.column_count, scores.names
        if self.classes is not None:
            self._order_classes(self.classes, predictions, scores, classes)
            self._select_positive_class(self.classes.labels, positive_label)
        elif probabilities is not None:
            raise InputError(f"probabilities is for classification, but metric is {metric!r}.")
        self.schema = Schema(table)
        codes, labels, matrix, _ = self._encode_outputs(row_count, predictions, scores, y)
        if self.classes is not None and self.probability_count > 1:
            check_column_order(matrix, codes, self.classes.labels)
        outputs, losses = (
            _join_outputs(codes, matrix),
            self.metric.compute_row_losses(codes, labels),
        )
        self.scaler = fit_scaler(self.schema, self.schema.encode(table), outputs, losses)

    @property
    def class_count(self) -> int:
        """The number of classes so far, or 0 for regression."""
        return 0 if self.classes is None else len(self.classes)

    def encode_rows(self, start: int, X: Any, predictions: Any, probabilities: Any, y: Any) -> Rows:
        """Encode rows whose first index is ``start``. ``y`` may be None."""
        table = as_table(X)
        scores = convert_probabilities(probabilities, len(table))
        codes, labels, matrix, classes = self._encode_outputs(len(table), predictions, scores, y)
        features, self.classes = self.schema.encode(table), classes
        return self.create_rows(start, features, codes, labels, matrix)

    def create_rows(
        self,
        start: int,
        features: FloatArray,
        predictions: FloatArray,
        labels: FloatArray,
        probabilities: FloatArray,
    ) -> Rows:
        """Create rows whose first index is ``start`` from encoded values."""
        inputs = self.scaler.transform(features, _join_outputs(predictions, probabilities))
        indices, no_outcomes = np.arange(start, start + len(inputs)), np.empty((len(inputs), 0))
        scores = probabilities.astype(np.float32)
        return Rows(indices, inputs, predictions, labels, scores, no_outcomes)

    def encode_labels(self, y: Any, row_count: int) -> FloatArray:
        """Encode labels, of which any may be missing."""
        classes = None if self.classes is None else self.classes.copy()
        labels = _encode_targets("y", y, row_count, classes)
        self._check_new_classes("y", classes)
        self.classes = classes
        return labels

    def _encode_outputs(
        self, row_count: int, predictions: Any, scores: Table, y: Any
    ) -> tuple[FloatArray, FloatArray, FloatArray, LabelEncoder | None]:
        """Return the predictions, labels and probabilities, and the classes with any new ones."""
        classes = None if self.classes is None else self.classes.copy()
        codes = _encode_targets("predictions", predictions, row_count, classes)
        self._check_new_classes("predictions", classes)
        if len(missing := np.flatnonzero(np.isnan(codes))):
            raise InputError(
                f"predictions has a missing value at index {missing[0]}. Omit its row."
            )
        labels = np.full(row_count, np.nan)
        if y is not None:
            labels = _encode_targets("y", y, row_count, classes)
            self._check_new_classes("y", classes)
        return codes, labels, self._match_probabilities(scores), classes

    def _match_probabilities(self, scores: Table) -> FloatArray:
        names = self.probability_names
        if scores.is_open and names is not None:
            columns = dict(zip(scores.columns, scores.values.T, strict=True))
            return np.column_stack([columns.get(name, np.zeros(len(scores))) for name in names])
        if scores.column_count != self.probability_count:
            raise InputError(
                f"probabilities had {self.probability_count} columns in fit, but now has "
                f"{scores.column_count}. Pass it in the same form to fit and to each update."
            )
        if names is not None and scores.names is not None and len(names) > 1:
            scores = scores.select(names)
        return np.clip(scores.values, 0, 1)

    def _check_new_classes(self, name: str, classes: LabelEncoder | None) -> None:
        """Reject text where the classes are numbers, or the reverse: every row would be wrong."""
        if self.classes is not None and classes is not None and len(classes) > len(self.classes):
            kinds = {isinstance(label, str) for label in self.classes.labels}
            for label in classes.labels[len(self.classes) :]:
                if isinstance(label, str) not in kinds:
                    raise InputError(
                        f"{name} contains {label!r}, but the classes are "
                        f"{format_names(self.classes.labels)}. Convert it to the same type."
                    )

    def _order_classes(
        self,
        found: LabelEncoder,
        predictions: Any,
        scores: Table,
        classes: Sequence[Hashable] | None,
    ) -> None:
        """Give each class the code that is the index of its probability column."""
        predicted = LabelEncoder()
        _encode_targets("predictions", predictions, len(scores), predicted)
        if len(predicted) and set(predicted.labels).isdisjoint(found.labels):
            raise InputError(
                f"predictions has the classes {format_names(predicted.labels)}, but y has "
                f"{format_names(found.labels)}. Use the same values and type for both."
            )
        labels = list(dict.fromkeys([*found.labels, *predicted.labels]))
        if classes is None:
            classes = assign_classes(scores, labels) if scores.column_count > 1 else labels
        self.classes = LabelEncoder()
        self.classes.encode(as_vector(list(classes), len(classes)), len(classes))
        if unknown := [label for label in labels if label not in self.classes.codes]:
            raise InputError(
                f"The classes {format_names(unknown)} are not in classes, or have no column in "
                "probabilities."
            )
        if scores.column_count > 1 and scores.column_count != len(self.classes):
            raise InputError(
                f"probabilities has {scores.column_count} columns, but classes has "
                f"{len(self.classes)} distinct values."
            )

    def _select_positive_class(self, labels: Sequence[Hashable], label: Hashable | None) -> None:
        if self.metric.name != "f1":
            return
        label = select_positive_label(labels) if label is None else label
        if label is None:
            raise InputError(
                f"metric='f1' needs positive_label for the classes {format_names(labels)}. Pass "
                "it, or use metric='f1_macro'."
            )
        if label not in labels:
            raise create_unknown_name_error("class", label, labels)
        self.metric = Metric("f1", labels.index(label))
