"""The base class of all learners, with the batch and stream methods."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
lazy from sklearn.utils import Tags, column_or_1d

from streamgauge.core.locking import synchronized
from streamgauge.errors import InputError, format_names
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.learners.driver import BOUND_ATTRIBUTES, KernelDriver
from streamgauge.learners.preprocessing.encoding import encode_table
from streamgauge.learners.preprocessing.features import ROW_COUNT
from streamgauge.learners.state import prepare_arrays, replace_scratch
from streamgauge.learners.stream import CompiledStream
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.targets import as_vector
from streamgauge.tabular.weights import convert_weights

UNIT_WEIGHT = 1.0
"""The default weight. It is compared by identity, which skips validation."""


def flatten_targets(y: Any) -> Any:
    """Convert a column of targets to a vector, with the warning that scikit-learn requires."""
    if y is not None and not hasattr(y, "ndim"):
        y = np.asarray(y, dtype=object)
    return column_or_1d(y, warn=True) if y is not None and y.ndim == 2 else y


class OnlineLearner(BaseEstimator, KernelDriver):  # type: ignore[misc]
    """Base class of the learners.

    A subclass sets ``rule``, stores its parameters in ``__init__`` and implements `new_state`.
    Calls from several threads take effect in some serial order.

    Attributes
    ----------
    rule
        The compiled ``predict`` and ``learn`` functions.
    scale
        Whether the features, and a regressor's target, are standardized before the rule gets them.
    uses_hashed_features
        Whether a linear model of high-cardinality categories, words and rare keys corrects the
        rule's output.
    adjustable_parameters
        The parameters that `set_params` may change during training. They must affect only scalar
        fields of the rule's state.
    schema_
        The input columns.
    state_
        The preprocessing state. ``state_.rule`` is the state of the rule.
    """

    adjustable_parameters: ClassVar[tuple[str, ...]] = ()

    def __init__(self) -> None:
        """Take no parameters. Otherwise the signature would be that of ``__new__``."""

    def expect_delay(self, rows: int) -> None:
        """Set the label delay of an initialized learner. The default implementation ignores it.

        Parameters
        ----------
        rows
            The number of rows between a prediction and the arrival of its label.
        """

    @synchronized
    def set_params(self, /, **params: Any) -> Self:
        """Set parameters. They apply to the next `fit`.

        Training that continues instead applies those in ``adjustable_parameters``, and raises
        `InputError` if any other has changed.

        Parameters
        ----------
        **params
            The new value of each parameter.

        Returns
        -------
        self
        """
        if self.is_initialized and params:
            self.__dict__.setdefault("trained_parameters_", self.get_params(deep=False))
            self.state_ = self.state_._replace()  # invalidates the bound calls, also a pool's
        super().set_params(**params)
        return self

    @synchronized
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Reset the learner, then train it in one pass over the rows, in order.

        Parameters
        ----------
        X
            The features: an array, a data frame or a list of dicts.
        y
            The target of each row. Rows with a missing target are skipped.
        sample_weight
            A non-negative weight for each row. Rows with weight 0 are skipped.

        Returns
        -------
        self
        """
        fitted = type(self)(**self.get_params(deep=False))
        fitted.partial_fit(X, flatten_targets(y), sample_weight=sample_weight)
        if not fitted.rows_learned:
            raise InputError("fit requires a row with a target and a non-zero sample weight.")
        self.__dict__ = fitted.__dict__ | self._get_unfitted_attributes()
        return self

    @synchronized
    def partial_fit(self, X: Any, y: Any, *, sample_weight: Any = None) -> Self:
        """Update the learner with each row, in order.

        Parameters
        ----------
        X
            The features: an array, a data frame or a list of dicts.
        y
            The target of each row. Rows with a missing target are skipped.
        sample_weight
            A non-negative weight for each row. Rows with weight 0 are skipped.

        Returns
        -------
        self
        """
        table = as_table(X)
        weights = convert_weights(sample_weight, len(table))
        if weights is not None and not weights.all():
            is_kept = weights > 0
            table, y, weights = table[is_kept], as_vector(y, len(table))[is_kept], weights[is_kept]
            if not len(table):
                return self
        batch = self._encode_training_batch(table, y, weights)
        if self.rule.recall is None:
            self._process_rows(batch)
        else:  # the rows may have been served earlier
            self._process_rows(batch, 2 * np.flatnonzero(~np.isnan(batch[1])) + 1, len(table))
        return self

    @synchronized
    def predict_batch(self, X: Any, y: Any = None) -> PredictionBatch:
        """Predict many rows without modifying the learner, which may be unfitted.

        Parameters
        ----------
        X
            The features: an array, a data frame or a list of dicts.
        y
            Optional targets to encode and include in the result. They are not learned.

        Returns
        -------
        PredictionBatch
            The predicted values or probabilities, and the encoded targets.
        """
        table = as_table(X)
        y_true, classes = self._encode_test_targets(y, len(table))
        out, missing_count = self._predict_table(table, classes)
        return PredictionBatch(y_true, out, classes, missing_count)

    @synchronized
    def serve_batch(self, X: Any) -> PredictionBatch:
        """Predict rows whose labels may be learned later.

        The predictions equal those of `predict_batch`. An ensemble also records its members'
        outputs, as ``predict_one`` does, and weights the members by those when the label arrives.

        Parameters
        ----------
        X
            The features: an array, a data frame or a list of dicts.
        """
        table = as_table(X)
        if self.rule.remember is None or not self.is_initialized:
            return self.predict_batch(table)
        batch = encode_table(self.schema_, table, False), np.full(len(table), np.nan), None
        return self._process_rows(batch, 2 * np.arange(len(table)))

    def stream(self, delay: int = 0) -> CompiledStream:
        """Start a prequential pass, which trains the learner in place.

        Parameters
        ----------
        delay
            The number of rows between a prediction and the arrival of its label.

        Returns
        -------
        CompiledStream
            The pass, which accepts the stream in chunks of any size.
        """
        return CompiledStream(self, delay)

    @property
    def rows_learned(self) -> int:
        """The number of labeled rows that the learner has been trained on."""
        return int(self.state_.counts[ROW_COUNT]) if self.is_initialized else 0

    @property
    def n_features_in_(self) -> int:
        """The number of input columns, including the recorded new keys."""
        return self.schema_.column_count + len(self.schema_.new_columns)

    @property
    @synchronized
    def feature_names_in_(self) -> Any:
        """The names of the input columns. Defined only if the first input had names."""
        if self.schema_.names is None:
            raise AttributeError("The model was fitted without column names.")
        return np.fromiter([*self.schema_.names, *self.schema_.new_columns], dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return self.is_initialized

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    @synchronized
    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name not in BOUND_ATTRIBUTES}
        if self.is_initialized:
            state["state_"] = replace_scratch(self.state_)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self.is_initialized:
            self.state_ = prepare_arrays(self.state_)

    def _get_unfitted_attributes(self) -> dict[str, Any]:
        """Return the attributes that `fit` preserves, such as scikit-learn's metadata requests."""
        return {
            name: value
            for name, value in vars(self).items()
            if name not in BOUND_ATTRIBUTES and not name.endswith("_")
        }

    def _apply_parameters(self) -> None:
        """Apply the changes from `set_params` to the state, or reject them."""
        previous = vars(self).get("trained_parameters_")
        if previous is None:
            return
        current = self.get_params(deep=False)
        changed = [
            name for name in current if not np.array_equal(current[name], previous.get(name))
        ]
        if fixed := [name for name in changed if name not in self.adjustable_parameters]:
            raise InputError(
                f"{format_names(fixed)} of a trained {type(self).__name__} cannot change. "
                "Call fit to start again, or restore the previous value."
            )
        if changed:
            fields = self.new_state(self._get_shape())._asdict()
            scalars = {name: value for name, value in fields.items() if np.isscalar(value)}
            self.state_ = self.state_._replace(rule=self.state_.rule._replace(**scalars))
        del self.__dict__["trained_parameters_"]

    def _check_fitted(self) -> None:
        if not self.is_initialized:
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted. Call fit, partial_fit or learn_one."
            )
