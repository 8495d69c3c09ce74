"""The fast path of a pool's row methods: numeric rows and compiled learners, in one call each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.pool.online.step_binding import StepBinding
from streamgauge.pool.online.step_kernels import (
    CONCEPT,
    DECLINED,
    MODEL,
    PREDICT,
    SWITCHED,
)
from streamgauge.tabular.column_set import ESTABLISHED_ROWS


class CompiledStep(StepBinding):
    """Calls `step_kernels`.

    Each method declines input that requires the general path, and then changes nothing.
    """

    def serve_row(self, x: Any, is_delayed: bool) -> tuple[int, Any] | None:
        """Serve the next row, and return its number and its prediction. Return None to decline."""
        state = self._generalist_state  # as in _is_active, whose call would cost 3% of a row
        if state is None or state is not self._generalist.state_:
            return None
        row = DECLINED
        if type(x) is self._dict_type:
            row, prediction, event = self._serve_row(id(x), is_delayed)
        if row == DECLINED and self._load_row(x, self._state.x):
            row, prediction, event = self._serve_row(0, is_delayed)
        if row == DECLINED:
            return None
        if event:
            self._handle_event(event)
        return row, prediction if self._labels is None else self._labels.get(prediction)

    def predict_row(self, x: Any) -> tuple[int, Any] | None:
        """Return the result that `serve_row` would have."""
        if not self._is_active():
            return None
        if not self._is_predict_bound:
            self._engine.bind_predict_kernel().store_callee(self._state.callees, PREDICT)
            self._predict.bind(self._state)
            self._is_predict_bound = True
        row = DECLINED
        if type(x) is self._dict_type:
            row, prediction = self._predict.call(id(x))
        if row == DECLINED and self._load_row(x, self._state.x):
            row, prediction = self._predict.call(0)
        if row == DECLINED:
            return None
        return row, prediction if self._labels is None else self._labels.get(prediction)

    def learn_label(self, row: int, y: Any) -> int:
        """Return the result of `step_kernels.learn_label`. Decline a new class or a missing y."""
        state = self._generalist_state
        if (
            state is None
            or state is not self._generalist.state_
            or row in self._engine.store.records
        ):
            return DECLINED
        try:
            target = self._encode_target(y)
        except KeyError, TypeError:
            return DECLINED
        result: int = self._learn_label(row, target)
        if self._is_schema_new and result != DECLINED:
            self._count_row()
        return result

    def pack_rows(self, rows: Sequence[Any] | FloatArray) -> FloatArray | None:
        """Return the matrix for `serve_rows` if all rows are valid for every model."""
        if not self._is_active():
            return None
        X = np.empty((len(rows), len(self._state.x)))
        if isinstance(rows, np.ndarray) and rows.shape == X.shape:
            X[:] = rows
            return X
        start = 0
        if set(map(type, rows)) == {self._dict_type}:
            addresses = np.fromiter(map(id, rows), np.int64, len(rows))
            start = self._read_many.bind(self._state).call(addresses, X)
        return X if all(map(self._load_row, rows[start:], X[start:], strict=True)) else None

    def serve_rows(self, X: FloatArray) -> list[Any]:
        """Serve the first rows of ``X``, possibly none, and return their predictions."""
        if not self._is_active():
            return []
        out = np.empty(len(X))
        count, event = self._serve_many.bind(self._state).call(X, out)
        if event:
            self._handle_event(event)
        values: list[float] = out[:count].tolist()
        return values if self._labels is None else list(map(self._labels.get, values))

    def pack_labels(self, rows: list[int], y: Sequence[Any]) -> FloatArray | None:
        """Return the targets for `learn_labels` if `learn_label` would accept every label."""
        if not self._is_active() or self._is_schema_new:
            return None
        try:
            targets = np.fromiter(map(self._encode_target, y), np.float64, len(y))
        except KeyError, TypeError:
            return None
        return targets if self._engine.store.records.keys().isdisjoint(rows) else None

    def learn_labels(self, rows: IntArray, targets: FloatArray) -> tuple[int, int]:
        """Return the result of `step_kernels.learn_labels`."""
        if not self._is_active():
            return 0, DECLINED
        return self._learn_many.bind(self._state).call(rows, targets)  # type: ignore[no-any-return]

    def _load_row(self, x: Any, out: FloatArray) -> bool:
        """Write the vector of ``x`` to ``out``. Return False if the vector would lose a value."""
        if (vector := self._pack_row(x)) is None:
            vector, record = self._engine.codec.split_row(x, False)
            if record is not None:
                return False
        out[:] = vector
        return True

    def _count_row(self) -> None:
        """Count a row in the generalist's schema, which is lenient about its first dict rows."""
        schema = self._generalist.schema_
        schema.encode_row(dict.fromkeys(schema.columns), grow=True)
        self._is_schema_new = schema.row_count < ESTABLISHED_ROWS

    def _handle_event(self, event: int) -> None:
        self._engine.record_switches(self._state.status[CONCEPT:MODEL], self._state.status[MODEL:])
        if event != SWITCHED:
            self.suspend()
            self._engine.handle_event(event)
