"""The binding of the step's kernels to the arrays of an engine and its models."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from streamgauge.core.dict_reader import CAN_READ_DICTS
from streamgauge.core.kernel_calls import BoundKernel
from streamgauge.pool.online import step_kernels
from streamgauge.pool.online.concept_profiles import BLOCK_SIZE
from streamgauge.pool.online.concepts import REVISION_ROWS
from streamgauge.pool.online.engine import PoolEngine
from streamgauge.pool.online.hidden_columns import NEVER
from streamgauge.pool.online.queue_training import train_members
from streamgauge.pool.online.row_buffer import GENERALIST, NO_INDEX
from streamgauge.pool.online.step_kernels import (
    ASSIGN,
    CONCEPT,
    LABEL,
    LEARN,
    ROUTE,
    ROW_LIMIT,
    SERVE,
    StepState,
    create_step_state,
)
from streamgauge.pool.online.step_support import is_dense_learner, supports_generalist
from streamgauge.tabular.column_set import ESTABLISHED_ROWS
from streamgauge.tabular.targets import MAX_MAGNITUDE

_NUMBER_TYPES = float, int


class StepBinding:
    """The state of a `CompiledStep`. It is neither copied nor saved.

    The kernels hold addresses, so any other change to the engine or its models must be preceded by
    `suspend`.
    """

    def __init__(self) -> None:
        self._generalist_state: Any = None  # None while the step is suspended
        self._generalist: Any = None
        self._state: Any = None  # a `StepState`, from the first binding
        self._model_loops: dict[int, BoundKernel] = {}
        matrix, vector, indices = np.empty((2, 2)), np.empty(2), np.empty(2, np.int64)
        self._serve = BoundKernel(step_kernels.serve_row, 0, True)
        self._learn = BoundKernel(step_kernels.learn_label, 0, 0.0)
        # These are bound on demand, so that a caller compiles only what it uses.
        self._predict = BoundKernel(step_kernels.predict_row, 0)
        self._read_many = BoundKernel(step_kernels.read_rows, indices, matrix)
        self._serve_many = BoundKernel(step_kernels.serve_rows, matrix, vector)
        self._learn_many = BoundKernel(step_kernels.learn_labels, indices, vector)
        self._is_predict_bound = False

    def suspend(self) -> None:
        """Decline all input until the next `resume`."""
        self._generalist_state = None

    def resume(self, engine: PoolEngine, generalist: Any, pending_span: int, max_span: int) -> None:
        """Bind the current arrays if suspended, and accept as many rows as the buffer can hold.

        The step stays suspended if the kernels do not support the pool.

        ``pending_span`` is the number of rows since the oldest pending one, at most ``max_span``.
        """
        state = self._generalist_state
        is_bound = state is not None and state is generalist.state_
        if not (is_bound and self._state.buffered_rows is engine.buffer.X):
            self.suspend()
            self._bind_kernels(engine, generalist)
        if self._generalist_state is not None:
            row, capacity = engine.tracker.row_count, len(engine.buffer.X) - REVISION_ROWS - 1
            limit = NEVER if max_span < capacity else row - pending_span + capacity
            # The general path finds the increasing columns at the end of the first block.
            self._state.status[ROW_LIMIT] = limit if row > BLOCK_SIZE else min(limit, BLOCK_SIZE)

    def train_members(self) -> None:
        """Train the members after the result ``MUST_TRAIN``."""
        state, self._generalist_state = self._generalist_state, None
        train_members(self._engine)
        if _identify_candidates(self._engine) == self._candidates:  # the bindings are still valid
            self._generalist_state = state

    def _is_active(self) -> bool:
        state = self._generalist_state
        return state is not None and state is self._generalist.state_

    def _bind_kernels(self, engine: PoolEngine, generalist: Any) -> None:
        if not supports_generalist(generalist, engine):
            return
        models = engine.get_candidate_learners()
        if not all(is_dense_learner(model, engine.schema) for model in models.values()):
            return
        models[GENERALIST] = generalist
        self._engine, self._pack_row = engine, engine.schema.get_row_packer()
        self._dict_type = dict if CAN_READ_DICTS and engine.schema.packs_dicts else None
        state = self._update_state(engine, models)
        engine.bind_route_kernel().store_callee(state.callees, ROUTE)
        engine.bind_assign_kernel().store_callee(state.callees, ASSIGN)
        engine.bind_label_kernel().store_callee(state.callees, LABEL)
        self._bind_models(state, models)
        self._update_class_codes(engine, state, models)
        state.status[CONCEPT] = NO_INDEX
        self._serve.bind(state).store_callee(state.callees, SERVE)
        self._learn.bind(state).store_callee(state.callees, LEARN)
        self._serve_row, self._learn_label = self._serve.call, self._learn.call
        self._is_predict_bound = False
        self._candidates = _identify_candidates(engine)
        self._is_schema_new = generalist.schema_.row_count < ESTABLISHED_ROWS
        self._generalist, self._generalist_state = generalist, generalist.state_

    def _update_state(self, engine: PoolEngine, models: dict[int, Any]) -> StepState:
        state: StepState | None = self._state
        class_count = max(len(model._get_labels() or ()) for model in models.values())
        if (
            state is None
            or state.buffered_rows is not engine.buffer.X
            or state.class_codes.shape[1] < class_count
        ):
            self._keys = engine.schema.columns  # the state holds only their addresses
            state = self._state = create_step_state(engine, self._keys, max(class_count, 2))
        for j, end_row in engine.increasing_columns.items():
            state.end_rows[j] = end_row
        state.is_hidden[:] = [name in engine.hidden_columns for name in engine.schema.columns]
        return state

    def _bind_models(self, state: StepState, models: dict[int, Any]) -> None:
        out = state.probabilities if state.is_classifier else state.values
        loops = {}
        for slot, model in models.items():
            run, loop = model._get_loops().run, self._model_loops.get(slot)
            if loop is None or loop.kernel is not run:
                loop = BoundKernel(
                    run, state.inputs, state.target, state.target, out, state.steps, 0
                )
            loops[slot] = loop.bind(model.state_)
            loop.store_callee(state.callees, slot)
        self._model_loops = loops

    def _update_class_codes(
        self, engine: PoolEngine, state: StepState, models: dict[int, Any]
    ) -> None:
        self._labels: dict[float, Hashable] | None = None
        self._encode_target: Callable[[Any], float] = _encode_number
        if (encoder := engine.label_encoder) is None:
            return
        for slot, model in models.items():
            codes = list(map(encoder.encode_one, model.labels_.codes))
            state.class_codes[slot, : len(codes)] = codes
        self._labels = {float(code): label for label, code in encoder.codes.items()}
        classes = models[GENERALIST].labels_.codes
        self._encode_target = {label: float(code) for label, code in classes.items()}.__getitem__


def _identify_candidates(engine: PoolEngine) -> list[tuple[int, int, Any]]:
    """Return the slot, the state's identity and the classes of each member that can serve."""
    models = engine.get_candidate_learners().items()
    return [(slot, id(model.state_), model._get_labels()) for slot, model in models]


def _encode_number(y: Any) -> float:
    """Return a plainly valid regression target. Raise `TypeError` for any other."""
    if isinstance(y, _NUMBER_TYPES) and -MAX_MAGNITUDE <= y <= MAX_MAGNITUDE:
        return float(y)
    raise TypeError(y)
