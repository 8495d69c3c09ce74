"""A pool that discovers recurring concepts, and serves each row with a member trained on it."""

import copy
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from streamgauge.core.locking import synchronized
from streamgauge.errors import InputError, check_count
from streamgauge.estimators.protocol import Learner, PredictionBatch
from streamgauge.pool.online.hidden_columns import mask_increasing_columns
from streamgauge.pool.online.keyed_batches import KeyedBatchMethods
from streamgauge.pool.online.row_buffer import GENERALIST
from streamgauge.pool.online.stream import PoolStream, replace_predictions
from streamgauge.reportable import Reportable
from streamgauge.tabular.targets import as_vector
from streamgauge.tabular.weights import convert_weights


class Pool(KeyedBatchMethods, Reportable):
    """An online model that keeps a copy of a learner for each recurring concept.

    Rows are routed by their inputs, so a switch does not wait for labels. Each label, whatever
    its delay, trains a member of its row's concept. A generalist learns from every row, and serves
    unless the members have performed better. The methods are safe to call from several threads.

    Parameters
    ----------
    learner
        A streamgauge learner, a River model, or a scikit-learn estimator with ``partial_fit``.
        It is copied. The default is `BlendClassifier`, or `Blend` for regression.
    max_members
        The maximum number of members, from 2 to 64. Adding one more evicts the least recently
        trained member of the least recently seen concept.
    max_pending
        A pending label expires once this many later rows have been served.
    task
        ``"regression"`` or ``"classification"``, for a learner that does not declare its task.
        Without a learner, the default is inferred from the first labels.
    classes
        All class labels, for a classifier that requires them in advance.

    Attributes
    ----------
    generalist
        The copy of the learner that learns from every row.
    expired
        The number of pending labels that have expired.

    Examples
    --------
    >>> from streamgauge.learners import RunningMean
    >>> pool = Pool(RunningMean())
    >>> pool.serve("order 17", {"weight": 2.5})
    0.0
    >>> pool.label("order 17", 40), pool.predict_one({"weight": 3.0})
    (True, 40.0)
    """

    @property
    @synchronized
    def classes_(self) -> NDArray[Any]:
        """The class labels, in the order of the columns of `predict_proba`."""
        labels: Sequence[Hashable] = ()
        if engine := self._engine:
            table = engine.restore_rows(self.rows - 1)
            labels = self.generalist.predict_batch(table).classes or ()
        return np.fromiter(labels, dtype=object)

    @synchronized
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Reset the pool and start a new stream. Invalid input leaves the pool unchanged.

        Parameters
        ----------
        X
            The rows, in time order: an array, a data frame or a list of dicts.
        y
            The targets, of shape (n_rows,).
        sample_weight
            A weight for each row, which is passed to the learner. Rows with weight 0 are skipped.
        """
        new_pool = copy.copy(self)
        new_pool._reset_state()
        vars(self).update(vars(new_pool.partial_fit(X, y, sample_weight=sample_weight)))
        return self

    @synchronized
    def partial_fit(self, X: Any, y: Any, *, sample_weight: Any = None) -> Self:
        """Process the next rows of the stream together with their labels.

        Parameters
        ----------
        X
            The rows, in time order: an array, a data frame or a list of dicts.
        y
            The targets, of shape (n_rows,).
        sample_weight
            A weight for each row, which is passed to the learner. Rows with weight 0 are skipped.
        """
        table = self._read_rows(X)
        weights = convert_weights(sample_weight, len(table))
        if weights is not None and not weights.all():
            kept = np.flatnonzero(weights)
            y, weights = as_vector(y, len(table))[kept], weights[kept]
            table = table[kept]
            if not len(kept):
                return self
        self.stream().feed(table, y, weights)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict rows as if they came next and no label arrived, without changing the pool.

        Parameters
        ----------
        X
            The rows, in time order: an array, a data frame or a list of dicts.

        Returns
        -------
        ndarray of shape (n_rows,)
            The predicted values or class labels.
        """
        return self.predict_batch(X).predictions

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Predict class probabilities, with the same routing as `predict`.

        Parameters
        ----------
        X
            The rows, in time order: an array, a data frame or a list of dicts.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, in the order of `classes_`.
        """
        if self.task == "regression":
            raise InputError("predict_proba requires a classifier, but task='regression'.")
        return self.predict_batch(X).values

    @synchronized
    def predict_batch(self, X: Any, y: Any = None) -> PredictionBatch:
        """Return values or probabilities with their targets, with the same routing as `predict`.

        Parameters
        ----------
        X
            The rows, in time order: an array, a data frame or a list of dicts.
        y
            Optional targets to include in the result. They are not learned.
        """
        table, engine = self._read_rows(X), self._engine
        generalist: Learner = self.generalist
        if engine is None:
            return generalist.predict_batch(table, y)
        rows = engine.codec.encode_rows(table)
        columns = engine.find_increasing_columns(rows)
        masked_table = mask_increasing_columns(table, columns, engine.schema.columns, self.rows)
        batch = generalist.predict_batch(masked_table, y)
        models = engine.predict_assignments(rows)
        for slot in set(models.tolist()) - {GENERALIST}:
            indices = np.flatnonzero(models == slot)
            records = engine.codec.extract_records(table[indices])
            member_rows = engine.create_member_rows(rows[indices], records)
            member_batch = engine.members[slot].learner.predict_batch(member_rows)
            replace_predictions(batch, indices, member_batch, np.arange(len(indices)))
        return batch

    def stream(self, delay: int = 0) -> PoolStream:
        """Start a prequential pass over a stream.

        Parameters
        ----------
        delay
            The number of rows by which each label is delayed. Less than ``max_pending``.
        """
        if check_count("delay", delay, 0) >= self.max_pending:
            raise InputError(f"delay={delay} must be less than max_pending={self.max_pending}.")
        return PoolStream(self, delay)
