"""The base class of the regressors."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin

from streamgauge.array_types import FloatArray
from streamgauge.core.locking import synchronized
from streamgauge.learners.base import UNIT_WEIGHT, OnlineLearner
from streamgauge.learners.preprocessing.encoding import create_schema
from streamgauge.tabular.schema import convert_row
from streamgauge.tabular.targets import MAX_MAGNITUDE, Task, convert_target, convert_targets


class Regressor(RegressorMixin, OnlineLearner):  # type: ignore[misc]
    """Base class of the online regressors.

    A subclass sets ``rule``, stores its parameters in ``__init__`` and implements `new_state`.
    """

    task: ClassVar[Task] = "regression"

    def learn_one(self, x: Any, y: Any, w: float = UNIT_WEIGHT) -> None:
        """Update the regressor with one row.

        Parameters
        ----------
        x
            The features: a dict or a one-dimensional array.
        y
            The target. The row is skipped if it is missing.
        w
            The sample weight. The row is skipped if it is 0.
        """
        if w is not UNIT_WEIGHT and not (w := self._convert_weight(w)):
            return
        if not (isinstance(y, float) and -MAX_MAGNITUDE <= y <= MAX_MAGNITUDE):
            y = convert_target(y)
        try:
            self._lock.acquire()  # `with` would add 3% to the cheapest rows
            try:
                learn = self._learn_row
                row = self._dict_buffer if type(x) is dict else self._pack_row(x)
            except AttributeError:
                row = None
            if row is None or y != y or not learn(row, id(x), y, w):
                self._learn_encoded_row(self._encode_training_row(x), y, w)
        finally:
            self._lock.release()

    def predict_one(self, x: Any) -> float:
        """Predict the target of one row.

        Parameters
        ----------
        x
            The features: a dict or a one-dimensional array.

        Returns
        -------
        float
            The prediction, which is 0 if the regressor is unfitted.
        """
        try:
            self._lock.acquire()
            try:
                predict = self._predict_row
                row = self._dict_buffer if type(x) is dict else self._pack_row(x)
            except AttributeError:
                row = None
            if row is not None and (value := predict(row, id(x))) == value:  # not NaN
                return value  # type: ignore[no-any-return]
            if not self.is_initialized:
                create_schema(convert_row(x))  # validates x
                return 0.0
            return self._validate_and_predict_row(x)  # type: ignore[no-any-return]
        finally:
            self._lock.release()

    @synchronized
    def predict(self, X: Any) -> FloatArray:
        """Predict the targets of many rows.

        Parameters
        ----------
        X
            The features: an array, a data frame or a list of dicts.

        Returns
        -------
        ndarray of shape (n_rows,)
            The predictions.
        """
        self._check_fitted()
        return self.predict_batch(X).values

    def _encode_training_targets(self, y: Any, row_count: int) -> FloatArray:
        return convert_targets(y, row_count)

    def _encode_test_targets(self, y: Any, row_count: int) -> tuple[FloatArray, None]:
        return np.full(row_count, np.nan) if y is None else convert_targets(y, row_count), None
