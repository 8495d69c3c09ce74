"""The base class of the classifiers."""

import math
from collections.abc import Hashable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.core.locking import synchronized
from streamgauge.learners.base import UNIT_WEIGHT, OnlineLearner
from streamgauge.learners.preprocessing.encoding import create_schema
from streamgauge.tabular.schema import Schema, convert_row
from streamgauge.tabular.targets import LabelEncoder, Task


@inlined
def apply_softmax(logits: FloatArray) -> None:
    """Convert logits to probabilities, in place."""
    maximum, total = -math.inf, 0.0
    for k in range(len(logits)):
        maximum = max(maximum, logits[k])
    for k in range(len(logits)):
        logits[k] = math.exp(logits[k] - maximum) if logits[k] < maximum else 1.0
        total += logits[k]
    for k in range(len(logits)):
        logits[k] /= total


@inlined
def normalize(probabilities: FloatArray) -> None:
    """Scale to a sum of 1, in place. Without any weight, all become equal."""
    total = 0.0
    for k in range(len(probabilities)):
        total += probabilities[k]
    for k in range(len(probabilities)):
        probabilities[k] = (
            probabilities[k] / total if 0 < total < math.inf else 1 / len(probabilities)
        )


def compute_class_capacity(class_count: int) -> int:
    """Return the number of classes to allocate for: a power of two, and at least 2."""
    return max(2, 1 << (class_count - 1).bit_length())


class Classifier(ClassifierMixin, OnlineLearner):  # type: ignore[misc]
    """Base class of the online classifiers.

    A new class may appear at any row. If it exceeds the capacity, `new_state` allocates a larger
    state, and each old array is copied to the start, along every axis, of its replacement.

    Attributes
    ----------
    labels_
        The code of each label seen in training.
    declared_
        The labels passed as ``classes`` to `partial_fit`.
    """

    task: ClassVar[Task] = "classification"

    # Saved pickles of user-defined subclasses contain these two names, so do not rename them.
    labels_: LabelEncoder
    declared_: tuple[Hashable, ...]
    _class_capacity: int  # derived from `labels_`, and cached for `learn_one`
    _labels: tuple[Hashable, ...]  # the labels so far, cached for `predict_one`

    def learn_one(self, x: Any, y: Any, w: float = UNIT_WEIGHT) -> None:
        """Update the classifier with one row.

        Parameters
        ----------
        x
            The features: a dict or a one-dimensional array.
        y
            The label: a string or an integer. The row is skipped if it is missing.
        w
            The sample weight. The row is skipped if it is 0.
        """
        if w is not UNIT_WEIGHT and not (w := self._convert_weight(w)):
            return
        try:
            self._lock.acquire()  # `with` would add 3% to the cheapest rows
            try:
                learn, code = self._learn_row, self.labels_.codes[y]
                row = self._dict_buffer if type(x) is dict else self._pack_row(x)
            except AttributeError, KeyError, TypeError:
                row = None
            if row is None or not learn(row, id(x), code, w):
                self._validate_and_learn_row(x, y, w)
        finally:
            self._lock.release()

    def predict_proba_one(self, x: Any) -> dict[Hashable, float]:
        """Predict the class probabilities of one row.

        Parameters
        ----------
        x
            The features: a dict or a one-dimensional array.

        Returns
        -------
        dict
            The probability of each label. It is empty if the classifier is unfitted.
        """
        with self._lock:
            try:
                predict = self._predict_row
                row = self._dict_buffer if type(x) is dict else self._pack_row(x)
            except AttributeError:
                row = None
            if row is None or predict(row, id(x)) < 0:
                if not self.is_initialized:
                    create_schema(convert_row(x))  # validates x
                    return {}
                self._validate_and_predict_row(x)
            return dict(zip(self.labels_.codes, self._probabilities.tolist()[0]))  # noqa: B905

    def predict_one(self, x: Any) -> Any:
        """Predict the label of one row.

        Parameters
        ----------
        x
            The features: a dict or a one-dimensional array.

        Returns
        -------
        object
            The most probable label, or None if the classifier is unfitted.
        """
        try:
            self._lock.acquire()
            try:
                predict, labels = self._predict_row, self._labels
                row = self._dict_buffer if type(x) is dict else self._pack_row(x)
            except AttributeError:
                row = None
            if row is not None and 0 <= (code := predict(row, id(x))) < len(labels):
                return labels[code]
            is_overridden = type(self).predict_proba_one is not Classifier.predict_proba_one
            if is_overridden or not self.is_initialized:  # without _labels, there is no fast path
                probabilities = {c: p for c, p in self.predict_proba_one(x).items() if p > 0}
                return max(probabilities, key=probabilities.__getitem__, default=None)
            code, self._labels = self._validate_and_predict_row(x), self.labels_.labels
            return self._labels[code] if code >= 0 else None
        finally:
            self._lock.release()

    @synchronized
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, *, sample_weight: Any = None
    ) -> Self:
        """Update the classifier with each row, in order.

        Parameters
        ----------
        X
            The features: an array, a data frame or a list of dicts.
        y
            The label of each row. Rows with a missing label are skipped.
        classes
            Optional labels to include in `classes_`. They only add columns to `predict_proba`.
        sample_weight
            A non-negative weight for each row. Rows with weight 0 are skipped.

        Returns
        -------
        self
        """
        super().partial_fit(X, y, sample_weight=sample_weight)
        if classes is not None:
            self.declared_ = tuple(np.asarray(classes).tolist())
        return self

    @property
    @synchronized
    def classes_(self) -> NDArray[Any]:
        """The label of each column of `predict_proba`; sorted, unless their types are mixed."""
        labels: list[Any] = list(dict.fromkeys([*self.labels_.codes, *self.declared_]))
        if len({isinstance(label, str) for label in labels}) > 1:
            return np.fromiter(labels, dtype=object)
        return np.array(sorted(labels))

    @synchronized
    def predict_proba(self, X: Any) -> FloatArray:
        """Predict the class probabilities of many rows.

        Parameters
        ----------
        X
            The features: an array, a data frame or a list of dicts.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, in the order of `classes_`.
        """
        self._check_fitted()
        by_code, classes = self.predict_batch(X).values, self.classes_.tolist()
        probabilities = np.zeros((len(by_code), len(classes)))
        probabilities[:, [classes.index(label) for label in self.labels_.codes]] = by_code
        return probabilities

    @synchronized
    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the labels of many rows.

        Parameters
        ----------
        X
            The features: an array, a data frame or a list of dicts.

        Returns
        -------
        ndarray of shape (n_rows,)
            The most probable label of each row.
        """
        self._check_fitted()
        predictions = self.predict_batch(X).predictions
        return predictions.astype(self.classes_.dtype) if self.rows_learned else predictions

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_class_capacity", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.is_initialized:
            self._class_capacity = self._compute_class_capacity()

    def _initialize(self, schema: Schema) -> None:
        super()._initialize(schema)
        self.labels_, self.declared_ = LabelEncoder(), ()
        self._class_capacity = self._compute_class_capacity()

    def _validate_and_learn_row(self, x: Any, y: Any, weight: float) -> None:
        """Learn a row that may have a new class or category, or may need more capacity."""
        if not (self.is_initialized and type(y) in (str, int) and y in self.labels_.codes):
            LabelEncoder().encode_one(y)  # an invalid label must change nothing
        row, code = self._encode_training_row(x), self.labels_.encode_one(y)
        if code >= self._class_capacity:
            self._grow_state()
        self._learn_encoded_row(row, code, weight)

    def _get_labels(self) -> tuple[Hashable, ...]:
        return self.labels_.labels

    def _compute_class_capacity(self) -> int:
        return compute_class_capacity(len(self.labels_) if "labels_" in vars(self) else 0)

    def _get_unfitted_attributes(self) -> dict[str, Any]:
        attributes = super()._get_unfitted_attributes()
        attributes.pop("_class_capacity", None)
        return attributes

    def _encode_training_targets(self, y: Any, row_count: int) -> FloatArray:
        codes = self.labels_.encode(y, row_count)
        if len(self.labels_) > self._class_capacity:
            self._grow_state()
        return codes

    def _encode_test_targets(
        self, y: Any, row_count: int
    ) -> tuple[FloatArray, tuple[Hashable, ...]]:
        encoder = self.labels_.copy() if self.is_initialized else LabelEncoder()
        codes = np.full(row_count, np.nan) if y is None else encoder.encode(y, row_count)
        return codes, encoder.labels

    def _grow_state(self) -> None:
        """Reallocate the rule's state with capacity for every label in ``labels_``."""
        shape = self._get_shape()
        try:
            rule_state = self._copy_rule_state(shape)
        except BaseException:  # such as an invalid value from set_params
            for label in self.labels_.labels[self._class_capacity :]:
                del self.labels_.codes[label]
            raise
        self.state_ = self.state_._replace(rule=rule_state)
        self._class_capacity = shape.classes
