"""The prequential pass of `ResetOnDrift`.

The model processes a block of rows with its own pass, and the detector then reads the errors. An
alarm discards the model, so no state has to be restored: the rest of the block is processed again
by a new model.
"""

from collections.abc import Hashable
from threading import RLock
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import BoolArray, FloatArray, IntArray
from streamgauge.errors import check_count
from streamgauge.estimators.protocol import Learner, PredictionBatch
from streamgauge.estimators.schedule import convert_delays
from streamgauge.estimators.third_party import ThirdPartyEstimator
from streamgauge.evaluate.detection.reset.error_signal import ErrorSignal
from streamgauge.evaluate.detection.reset.predictions import compute_errors, merge_batches
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import as_vector
from streamgauge.tabular.weights import convert_weights

# A block is half as long as the model's age, within these bounds. That limits the discarded work.
_COMPILED_BLOCK_ROWS = (512, 16_384)
_THIRD_PARTY_BLOCK_ROWS = (32, 256)
_NEVER = 2**62


class _Wrapper(Protocol):
    _lock: RLock
    rows: int
    rows_learned: int
    _model: Learner
    _signal: ErrorSignal

    def _encode_targets(self, y: Any, row_count: int) -> FloatArray: ...

    def _get_classes(self) -> tuple[Hashable, ...] | None: ...

    def _reset_model(self, row: int) -> None: ...


class _Block(NamedTuple):
    """Rows with their labels. An error is NaN if the detector must not receive it."""

    table: Table
    targets: NDArray[Any]
    weights: FloatArray
    rows: IntArray
    due_rows: IntArray
    errors: FloatArray

    def select(self, selector: BoolArray | slice) -> _Block:
        return _Block._make(field[selector] for field in self)


class ResetStream:
    """A prequential pass in which each error reaches the detector when its label arrives."""

    def __init__(self, wrapper: _Wrapper, delay: int) -> None:
        self.wrapper, self.delay = wrapper, check_count("delay", delay, 0)
        self._pending: list[_Block] = []
        self._model: Learner | None = None
        self._pass: Any = None  # of `_model`
        self._start_row = wrapper.rows

    def feed(
        self, X: Any, y: Any, sample_weight: Any = None, delays: Any = None
    ) -> PredictionBatch:
        """Predict each row of ``X``, and monitor and learn each label when it is due."""
        with self.wrapper._lock:
            wrapper, table = self.wrapper, as_table(X)
            row_count = len(table)
            weights, delays = (
                convert_weights(sample_weight, row_count),
                convert_delays(delays, row_count),
            )
            targets = as_vector(y, row_count)
            y_true = wrapper._encode_targets(targets, row_count)
            weights = np.ones(row_count) if weights is None else weights
            first_row, batches = wrapper.rows, []
            rows = first_row + np.arange(row_count)
            due_rows = rows + (min(self.delay, _NEVER) if delays is None else delays)
            chunk = _Block(table, targets, weights, rows, due_rows, np.full(row_count, np.nan))
            is_labeled = ~np.isnan(y_true) & (weights > 0)
            while (start := wrapper.rows - first_row) < row_count:
                selector = slice(start, start + self._compute_block_length())
                block = chunk.select(selector)
                batch = self._feed_model(block, block.due_rows - block.rows)
                self._add_pending(
                    block._replace(errors=compute_errors(batch)), is_labeled[selector]
                )
                wrapper.rows = self._deliver_labels(wrapper.rows + len(block.rows))
                batches.append((batch, wrapper.rows - first_row - start))
            return merge_batches(batches, y_true, wrapper._get_classes(), table)

    def finish(self) -> None:
        """Learn the pending labels. They arrive after the last row, so they raise no alarm."""
        with self.wrapper._lock:
            if self._pass is not None:
                self._pass.finish()
            self.wrapper.rows_learned += sum(len(block.rows) for block in self._pending)
            self._pending = []

    def _compute_block_length(self) -> int:
        is_third_party = isinstance(self.wrapper._model, ThirdPartyEstimator)
        minimum, maximum = _THIRD_PARTY_BLOCK_ROWS if is_third_party else _COMPILED_BLOCK_ROWS
        return min(max((self.wrapper.rows - self._start_row) // 2, minimum), maximum)

    def _feed_model(self, block: _Block, delays: IntArray) -> PredictionBatch:
        if self._model is not self.wrapper._model:
            self._model = self.wrapper._model
            self._pass = self._model.stream(self.delay)
        options: dict[str, Any] = {}  # a default argument keeps the model's fastest loop
        if (block.weights != 1).any():
            options["sample_weight"] = block.weights
        if (delays != self.delay).any():
            options["delays"] = delays
        batch: PredictionBatch = self._pass.feed(block.table, block.targets, **options)
        return batch

    def _add_pending(self, block: _Block, is_labeled: BoolArray) -> None:
        self._pending.append(block if is_labeled.all() else block.select(is_labeled))
        if not self.wrapper.rows_learned:  # predictions before the first label are not monitored
            first_due_row = min(entry.due_rows.min(initial=_NEVER) for entry in self._pending)
            self._pending[-1].errors[self._pending[-1].rows <= first_due_row] = np.nan

    def _deliver_labels(self, stop_row: int) -> int:
        """Monitor the labels due before ``stop_row``, and return the next row to predict."""
        pending = self._pending
        due_rows = np.concatenate([block.due_rows for block in pending])
        errors = np.concatenate([block.errors for block in pending])
        arrivals = np.flatnonzero(due_rows < stop_row)
        arrivals = arrivals[np.argsort(due_rows[arrivals], kind="stable")]
        monitored = np.flatnonzero(~np.isnan(errors[arrivals]))
        alarm = self.wrapper._signal.find_alarm(errors[arrivals[monitored]])
        if alarm is not None:
            alarm_row = int(due_rows[arrivals[monitored[alarm]]])
            is_unlearned = np.concatenate([block.rows <= alarm_row for block in pending])
            is_unlearned[arrivals[: monitored[alarm]]] = False
            self._restart_pass(alarm_row, _select_rows(pending, is_unlearned))
            stop_row = alarm_row + 1
        self.wrapper.rows_learned += int((due_rows < stop_row).sum())
        self._pending = [
            block.select(is_pending)
            for block in self._pending
            if (is_pending := block.due_rows >= stop_row).any()
        ]
        return stop_row

    def _restart_pass(self, alarm_row: int, blocks: list[_Block]) -> None:
        """Pass the unlearned rows to a new model, with their labels due at the original rows."""
        self.wrapper._reset_model(alarm_row)
        self._start_row, self._pending = alarm_row, blocks
        remaining_count = sum(len(block.rows) for block in blocks)
        for block in blocks:
            later_counts = remaining_count - 1 - np.arange(len(block.rows))
            self._feed_model(block, block.due_rows - alarm_row + later_counts)
            remaining_count -= len(block.rows)
            block.errors[:] = np.nan  # these are the discarded model's errors


def _select_rows(blocks: list[_Block], mask: BoolArray) -> list[_Block]:
    """Apply a mask over the rows of all blocks, and omit the blocks that become empty."""
    masks = np.split(mask, np.cumsum([len(block.rows) for block in blocks])[:-1])
    return [block.select(part) for block, part in zip(blocks, masks, strict=True) if part.any()]
