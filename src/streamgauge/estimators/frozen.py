"""A fitted model that is used as it is, behind the `Learner` interface."""

from collections.abc import Hashable
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
lazy import narwhals as nw
lazy from sklearn.exceptions import NotFittedError
lazy from sklearn.frozen import FrozenEstimator
lazy from sklearn.utils.validation import check_is_fitted

from streamgauge.errors import InputError, format_names
from streamgauge.estimators.binary_labels import requires_boolean_labels
from streamgauge.estimators.introspection import get_declared_task, is_learner, is_row_model
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.estimators.row_source import count_missing
from streamgauge.estimators.schedule import convert_delays
from streamgauge.estimators.third_party import ThirdPartyEstimator
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.sparse import SparseTable
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import LabelEncoder, Task, convert_targets
from streamgauge.tabular.weights import convert_weights


def is_batch_model(model: Any) -> bool:
    """Return whether ``model`` can predict a batch but cannot learn incrementally."""
    if not hasattr(model, "predict") or hasattr(model, "learn_one"):
        return False
    return not hasattr(model, "partial_fit") or isinstance(model, FrozenEstimator)


def is_unfitted(model: Any) -> bool:
    """Return whether ``model`` follows scikit-learn's conventions and has not been fitted."""
    if not (hasattr(model, "__sklearn_tags__") and hasattr(model, "fit")):
        return False
    try:
        check_is_fitted(model)
    except NotFittedError:
        return True
    return False


def is_fitted_batch_model(model: Any) -> bool:
    """Return whether ``model`` is used as a `FrozenModel` wherever a learner is expected."""
    return is_batch_model(model) and not is_unfitted(model)


class FrozenModel:
    """A fitted model that predicts and never learns: the baseline for an online learner.

    `prequential` and `compare` apply this wrapper to any fitted model that cannot learn online.

    Parameters
    ----------
    model
        A fitted model with ``predict`` or ``predict_one``. It is never modified. If it was fitted
        on a data frame, it receives a data frame with the same columns.
    task
        The task of a model that declares none. The default is classification if it has
        ``classes_`` or ``predict_proba``, and otherwise regression.

    Examples
    --------
    >>> from streamgauge.learners import RunningMean
    >>> frozen = FrozenModel(RunningMean().fit([[0], [0]], [1, 3]))
    >>> frozen.partial_fit([[0]], [100]).predict_one([0])
    2.0
    """

    def __init__(self, model: Any, task: Task | None = None) -> None:
        declared_task, name = get_declared_task(model), type(model).__name__
        if not (hasattr(model, "predict") or is_row_model(model)):
            raise InputError(f"{name} is not a model: it has no predict or predict_one.")
        if is_unfitted(model):
            raise InputError(f"{name} cannot learn online here, so it must be fitted first.")
        has_classes = hasattr(model, "classes_") or hasattr(model, "predict_proba")
        self.model = model
        self.task: Task = (
            declared_task or task or ("classification" if has_classes else "regression")
        )
        self._columns: tuple[Hashable, ...] | None = None  # of the first input that has names

    @property
    def receives_original_rows(self) -> bool:
        """Whether the model receives the caller's values, rather than encoded ones."""
        return not is_learner(self.model)

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        """Ignore the row ``x``, its target ``y`` and its weight ``w``."""

    def partial_fit(self, X: Any, y: Any, *, sample_weight: Any = None) -> Self:
        """Ignore the rows ``X``, their targets ``y`` and their ``sample_weight``."""
        return self

    def predict_one(self, x: Any) -> Any:
        """Return the predicted value or label for the row ``x``."""
        return self.predict_batch([dict(x) if hasattr(x, "keys") else x]).predictions.tolist()[0]

    def predict_batch(self, X: Any, y: Any = None) -> PredictionBatch:
        """Predict the rows ``X``, and encode their optional targets ``y``."""
        return FrozenStream(self).predict_batch(as_table(X), y)

    def stream(self, delay: int = 0) -> FrozenStream:
        """Start a prequential pass. Its predictions do not depend on ``delay``."""
        return FrozenStream(self)

    def __repr__(self) -> str:
        return f"FrozenModel({type(self.model).__name__})"

    def _predict_table(self, table: Table) -> PredictionBatch:
        """Return the predictions, with the model's own classes and without targets."""
        model = self.model
        if is_learner(model):
            return model.predict_batch(table)  # type: ignore[no-any-return]
        if is_row_model(model):
            is_binary = self.task == "classification" and requires_boolean_labels(model)
            classes = (False, True) if is_binary else ()
            return ThirdPartyEstimator(model, self.task, classes).predict_batch(table)
        features, no_targets = self._convert_table(table), np.full(len(table), np.nan)
        try:
            outputs = np.asarray(model.predict(features)).reshape(len(table))
            if self.task == "regression":
                values = outputs.astype(np.float64)
                return PredictionBatch(no_targets, values, None, count_missing(table))
            has_probabilities = hasattr(model, "predict_proba") and hasattr(model, "classes_")
            probabilities = model.predict_proba(features) if has_probabilities else None
        except (TypeError, ValueError) as error:
            raise InputError(f"{type(model).__name__} cannot predict the rows: {error}") from error
        encoder = LabelEncoder()
        if has_probabilities:
            encoder.encode(model.classes_, len(model.classes_))
        indices = encoder.encode(outputs, len(table)).astype(np.int64)
        if probabilities is None:
            probabilities = np.eye(len(encoder.labels))[indices]
        values = np.asarray(probabilities, np.float64)
        return PredictionBatch(
            no_targets, values, encoder.labels, count_missing(table), class_indices=indices
        )

    def _convert_table(self, table: Table) -> Any:
        """Return a data frame if the model was fitted with column names, otherwise a matrix."""
        names = getattr(self.model, "feature_names_in_", None)
        if names is not None and table.drop_unknown_field_names(names).names is not None:
            if missing := [name for name in names if name not in table.columns]:
                raise InputError(
                    f"{type(self.model).__name__} was fitted with the columns "
                    f"{format_names(missing)}, which are not among the features."
                )
            if table.originals and (frame := table.originals.select_frame(names)) is not None:
                return frame
            columns = {name: table.get_original_column(name) for name in names}
            backend: Any = "pandas" if find_spec("pandas") else "polars"
            return nw.from_dict(columns, backend=backend).to_native()
        # A pipeline whose first step is the caller's own class records nothing about its input.
        originals = None if hasattr(self.model, "n_features_in_") else table.originals
        if originals and (frame := originals.select_frame(table.columns)) is not None:
            return frame
        if isinstance(table, SparseTable):
            return table.matrix
        self._columns = self._columns or table.names
        if table.names not in (None, self._columns):
            table = table.select(self._columns or ())
        if table.categories:
            return np.column_stack([table.column(column) for column in table.columns])
        return table.values


class FrozenStream:
    """The `StreamPass` of a `FrozenModel`. A class keeps its index from one chunk to the next."""

    def __init__(self, model: FrozenModel) -> None:
        self._model, self._label_encoder = model, LabelEncoder()

    def feed(
        self, X: Any, y: Any, sample_weight: Any = None, delays: Any = None
    ) -> PredictionBatch:
        """Validate the arguments and predict each row."""
        table = as_table(X)
        convert_weights(sample_weight, len(table))
        convert_delays(delays, len(table))
        return self.predict_batch(table, y)

    def finish(self) -> None:
        """Do nothing, because no label is pending."""

    def predict_batch(self, table: Table, y: Any) -> PredictionBatch:
        """Predict ``table``, and encode ``y`` and the predictions with the same class indices."""
        encoder, row_count = self._label_encoder, len(table)
        is_regression = self._model.task == "regression"
        encode = convert_targets if is_regression else encoder.encode
        y_true = np.full(row_count, np.nan) if y is None else encode(y, row_count)
        if not row_count:
            shape = 0 if is_regression else (0, len(encoder.labels))
            return PredictionBatch(
                y_true, np.empty(shape), None if is_regression else encoder.labels
            )
        batch = replace(self._model._predict_table(table), y_true=y_true)
        if batch.classes is None:
            return batch
        observed = encoder.labels
        if len(observed) > 1 and len(batch.classes) > 1 and set(observed).isdisjoint(batch.classes):
            raise InputError(
                f"The frozen model predicts the classes {format_names(batch.classes)}, but the "
                f"target has {format_names(observed)}. Encode the target as in training."
            )
        codes = np.array([encoder.encode_one(label) for label in batch.classes], np.int64)
        values = np.zeros((row_count, len(encoder.labels)))
        values[:, codes] = batch.values
        indices = np.append(codes, -1)[batch.predicted_indices]
        return replace(batch, values=values, classes=encoder.labels, class_indices=indices)
