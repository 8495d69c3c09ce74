"""The models of a fixed pool, each trained once on one concept."""

import copy
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from streamgauge.array_types import FloatArray
from streamgauge.drift.rank_scores import find_most_frequent
from streamgauge.errors import InputError
from streamgauge.estimators.encoder import (
    NumericEncoder,
    accepts_missing_values,
    accepts_sparse_input,
)
from streamgauge.estimators.introspection import (
    find_weight_parameter,
    get_declared_task,
    is_learner,
    receives_original_rows,
)
from streamgauge.estimators.protocol import Learner
from streamgauge.estimators.row_encoder import MAX_INDICATORS
from streamgauge.estimators.wrapper import as_learner
from streamgauge.pool.routing_schema import is_sparse_matrix
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import Task


def is_online_model(learner: Any) -> bool:
    """Return whether ``learner`` is trained as a `Learner`, rather than by ``fit`` on a matrix."""
    return learner is not None and (isinstance(learner, Learner) or not hasattr(learner, "fit"))


def requires_originals(learner: Any, fitted_models: Mapping[str, Any] | None) -> bool:
    """Return whether the members take the caller's own values and class labels."""
    if fitted_models is not None:
        return any(not is_learner(m) or receives_original_rows(m) for m in fitted_models.values())
    return is_online_model(learner) and receives_original_rows(learner)


class FixedMember:
    """A copy of a model, trained on one concept.

    ``y`` has values or class codes. If ``labels`` is given, the model receives ``labels[code]``.

    Attributes
    ----------
    model
        The fitted model, or None if the target is constant.
    encoder
        The encoder for a batch estimator, or None for a `Learner` and for sparse input.
    constant
        The value of a constant target, or None. Many classifiers reject a single class.
    """

    def __init__(
        self,
        learner: Any,
        task: Task,
        rows: Table,
        y: NDArray[Any],
        weights: FloatArray | None,
        labels: Sequence[Hashable],
        seed: int,
    ) -> None:
        model = _create_default_model(task, seed) if learner is None else copy.deepcopy(learner)
        if (declared_task := get_declared_task(model)) not in (None, task):
            raise InputError(
                f"{type(model).__name__} is for {declared_task}, but the target is for {task}."
            )
        self.model: Any = None
        self.encoder: NumericEncoder | None = None
        self.constant = y[0] if (y == y[0]).all() else None
        if self.constant is not None:
            return
        if is_online_model(model):
            targets = np.fromiter(labels, object)[y] if labels else y
            self.model = as_learner(model, task).partial_fit(rows, targets, sample_weight=weights)
        else:
            self.model = self._fit_batch_model(model, rows, y, weights)

    def predict(self, rows: Table, labels: Sequence[Hashable]) -> NDArray[Any]:
        """Return each row's predicted value or class code."""
        if self.constant is not None:
            return np.full(len(rows), self.constant)
        if not is_learner(self.model):
            return np.ravel(self.model.predict(self._create_matrix(rows)))
        predictions = np.asarray(self.model.predict_batch(rows).predictions)
        if not labels:
            return predictions
        codes = {label: code for code, label in enumerate(labels)}
        return np.array([codes[label] for label in predictions.tolist()])

    def _fit_batch_model(
        self, model: Any, table: Table, y: NDArray[Any], weights: FloatArray | None
    ) -> Any:
        options = {}
        if weights is not None and (weights != 1).any():
            if (name := find_weight_parameter(model, "fit")) is None:
                raise InputError(
                    f"{type(model).__name__}.fit has no parameter sample_weight, so it supports "
                    "only the sample weights 0 and 1."
                )
            options[name] = weights
        if not (is_sparse_matrix(table) and accepts_sparse_input(model)):
            impute = not accepts_missing_values(model)
            self.encoder = fit_encoder(table.values, table.categories, impute=impute)
        try:
            model.fit(self._create_matrix(table), y, **options)
        except ValueError as error:
            raise InputError(f"{type(model).__name__} could not be trained: {error}") from error
        return model

    def _create_matrix(self, table: Any) -> Any:
        return table.matrix if self.encoder is None else self.encoder.transform(table.values)


def fit_encoder(rows: FloatArray, categorical: Iterable[int], *, impute: bool) -> NumericEncoder:
    """Return an encoder with the most frequent categories and the column means of ``rows``.

    A column without finite values is imputed with 0 even if ``impute`` is false.
    """
    categories = {j: find_most_frequent(rows[:, j], MAX_INDICATORS) for j in categorical}
    encoder = NumericEncoder(categories, impute | ~np.isfinite(rows).any(axis=0))
    encoder.update_means(rows)
    return encoder


def _create_default_model(task: Task, seed: int) -> Any:
    cls = HistGradientBoostingRegressor if task == "regression" else HistGradientBoostingClassifier
    # Early stopping fails on a class with one row, and rare classes diverge without the penalty.
    return cls(early_stopping=False, l2_regularization=1.0, random_state=seed % 2**32)
