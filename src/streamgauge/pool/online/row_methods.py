"""The row methods of an online pool, which choose between its fast and its general path."""

import copy
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamgauge.core.locking import synchronized
from streamgauge.estimators.recording import predict_unrecorded
from streamgauge.pool.online import row_path
from streamgauge.pool.online.base import PoolBase
from streamgauge.pool.online.compiled_step import CompiledStep
from streamgauge.pool.online.concept_profiles import BLOCK_SIZE
from streamgauge.pool.online.requests import check_retry, create_key_error, list_keys
from streamgauge.pool.online.step_kernels import DECLINED, LEARNED, MUST_TRAIN
from streamgauge.tabular.targets import MAX_MAGNITUDE, LabelEncoder, convert_target
from streamgauge.tabular.weights import convert_weight

UNIT_WEIGHT = 1.0  # compared by identity, which skips validation
_NO_KEY = object()
_LABEL_TYPES = frozenset([str, int, bool, float, np.int64, np.float64, np.bool_, np.str_])


class RowMethods(PoolBase):
    """The methods of `Pool` that take one row or one label."""

    def serve(self, key: Hashable, x: Any) -> Any:
        """Predict the next row of the stream, and keep the row until its label arrives.

        Parameters
        ----------
        key
            The identifier to pass to `label`. While its label is pending, a retry with the same
            features returns the first prediction and changes nothing. Other features are rejected.
        x
            The row: a dict, a pandas Series or a sequence.

        Returns
        -------
        Any
            The predicted value or class label.
        """
        with self._lock:
            pending = self._pending
            try:
                is_retry = key in pending
            except TypeError:
                raise create_key_error(key) from None
            if is_retry:
                return self._repeat_prediction(key, pending[key], x)
            row, prediction = self._step.serve_row(x, True) or self._serve_row(x, True)
            pending[key] = row
            if row >= self.max_pending:
                self._expire_labels(row + 1)
            return prediction

    def label(self, key: Hashable, y: Any, w: float = UNIT_WEIGHT) -> bool:
        """Learn the label of a served row.

        Parameters
        ----------
        key
            The identifier that was passed to `serve`.
        y
            The target. If it is missing, the row is released without being learned.
        w
            The sample weight, which is passed to the learner. With 0, the row is not learned.

        Returns
        -------
        bool
            False if ``key`` is unknown, already labeled or expired.
        """
        with self._lock:
            try:
                row = self._pending.get(key)
            except TypeError:
                raise create_key_error(key) from None
            if row is None:
                return False
            result = self._step.learn_label(row, y) if w is UNIT_WEIGHT else DECLINED
            if result == LEARNED:
                del self._pending[key]
            else:
                self._complete_label(result, row, y, w, key)
            return True

    @synchronized
    def is_pending(self, key: Hashable) -> bool:
        """Return whether a row has been served and can still be labeled.

        Parameters
        ----------
        key
            The identifier that was passed to `serve`.
        """
        return list_keys([key])[0] in self._pending

    def learn_one(self, x: Any, y: Any, w: float = UNIT_WEIGHT) -> None:
        """Process the next row of the stream together with its label.

        Parameters
        ----------
        x
            The row: a dict, a pandas Series or a sequence.
        y
            The target. If it is missing, the row is routed but not learned.
        w
            The sample weight, which is passed to the learner. With 0, the row is skipped.
        """
        if w is not UNIT_WEIGHT and not convert_weight(w):
            return
        with self._lock:
            if not self._is_known_class(y):
                self._validate_target(x, y)
            row, _ = self._step.serve_row(x, False) or self._serve_row(x, False)
            if row >= self.max_pending:
                self._expire_labels(row + 1)
            result = self._step.learn_label(row, y) if w is UNIT_WEIGHT else DECLINED
            if result != LEARNED:
                self._complete_label(result, row, y, w, _NO_KEY)

    def predict_one(self, x: Any) -> Any:
        """Return the prediction that `serve` would make, without changing the pool.

        Parameters
        ----------
        x
            The row: a dict, a pandas Series or a sequence.
        """
        with self._lock:
            if result := self._step.predict_row(x) or self._resume_step().predict_row(x):
                return result[1]
            learner, row = self._select_learner(x)
            return predict_unrecorded(learner.predict_one, row)

    @synchronized
    def predict_proba_one(self, x: Any) -> dict[Hashable, float]:
        """Return each class's probability for the next row, without changing the pool.

        Parameters
        ----------
        x
            The row: a dict, a pandas Series or a sequence.
        """
        learner, row = self._select_learner(x)
        return dict(predict_unrecorded(learner.predict_proba_one, row))

    def _validate_target(self, x: Any, y: Any) -> None:
        """Reject ``y`` before its row changes any state. It may determine the task."""
        if self.learner is None and (task := self._infer_task([y], 1)):
            self.predict_one(x)  # an invalid row must not determine the task
            self._select_default_learner(task)
        if self.generalist.task == "classification":
            LabelEncoder().encode_one(y)
        elif not (type(y) is float and abs(y) <= MAX_MAGNITUDE):
            convert_target(y)

    def _is_known_class(self, y: Any) -> bool:
        encoder = self._engine.label_encoder if self._engine else None
        return encoder is not None and type(y) in _LABEL_TYPES and y in encoder.codes

    def _resume_step(self) -> CompiledStep:
        if engine := self._engine:
            span = self._get_pending_span(engine.tracker.row_count)
            self._step.resume(engine, self.generalist, span, self.max_pending)
        return self._step

    def _serve_row(self, x: Any, is_delayed: bool) -> tuple[int, Any]:
        """Serve a row that the compiled step has declined, possibly because it was suspended."""
        engine = self._engine
        row = engine.tracker.row_count if engine else 0
        if engine is None or (row < BLOCK_SIZE and engine.may_change_columns(x)):
            self._step.suspend()
            engine = self._prepare_engine_for_row(x)
        engine.reserve_rows(self._get_pending_span(row) + 1)
        if result := self._resume_step().serve_row(x, is_delayed):
            return result
        self._step.suspend()
        return row, row_path.serve_row(engine, self.generalist, x, is_delayed)

    def _complete_label(self, result: int, row: int, y: Any, w: Any, key: Hashable) -> None:
        """Handle a label for which the compiled step has returned ``result``."""
        if result == DECLINED and w is UNIT_WEIGHT:
            result = self._resume_step().learn_label(row, y)
        if result == DECLINED:
            self._learn_label(row, y, w, key)
            return
        self._pending.pop(key, None)
        if result == MUST_TRAIN:
            self._step.train_members()

    def _learn_label(self, row: int, y: Any, w: Any, key: Hashable) -> None:
        """Learn a label by the general path. A rejected label stays pending."""
        self._step.suspend()
        assert self._engine is not None
        if weight := convert_weight(w):
            if not self._is_known_class(y):
                self._select_default_learner(self._infer_task([y], 1))
            row_path.train_generalist(self._engine, self.generalist, row, y, weight)
        self._pending.pop(key, None)
        if weight:
            row_path.process_label(self._engine, self.generalist, row, y, weight)

    def _repeat_prediction(self, key: Hashable, row: int, x: Any) -> Any:
        engine = self._engine
        assert engine is not None
        # A copy can add categories, so it distinguishes a new one from any known one.
        retry = copy.deepcopy(engine.codec).split_row(x, True)
        check_retry(key, engine.get_buffered_row(row), retry)
        return row_path.get_served_prediction(engine, row)

    def _select_learner(self, x: Any) -> tuple[Any, Any]:
        if self._engine is None:
            return self.generalist, x
        return row_path.select_learner(self._engine, self.generalist, x)
