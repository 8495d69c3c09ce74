"""The parameters, the attributes and the life cycle of an online pool."""

import copy
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from typing import Any, get_args

import numpy as np

from streamgauge import learners
from streamgauge.core.locking import synchronized
from streamgauge.drift.rank_scores import MAX_FEATURES
from streamgauge.errors import InputError, check_count, create_unknown_name_error
from streamgauge.estimators.matrix_interface import MatrixInterface
from streamgauge.estimators.meta_estimator import MetaEstimator
from streamgauge.estimators.recording import predict_unrecorded
from streamgauge.estimators.row_source import read_rows
from streamgauge.estimators.third_party import ThirdPartyEstimator
from streamgauge.estimators.wrapper import as_learner
from streamgauge.pool.online.compiled_step import CompiledStep
from streamgauge.pool.online.concept_profiles import BLOCK_SIZE
from streamgauge.pool.online.default_learner import (
    BINARY_LABELS,
    create_default_learner,
    infer_pool_task,
)
from streamgauge.pool.online.engine import PoolEngine
from streamgauge.pool.online.state import Switch
from streamgauge.pool.online.training import Member
from streamgauge.pool.row_codec import RowCodec
from streamgauge.tabular.schema import convert_row
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import LabelEncoder, Task, as_vector

MAX_MEMBERS = 64
SPARE_COLUMNS = 64
"""The number of inputs that a scikit-learn model reserves for keys that appear later."""


class PoolBase(MetaEstimator):
    """Owns the generalist, the engine and the pending keys. See `Pool`."""

    generalist: Any

    def __init__(
        self,
        learner: Any = None,
        *,
        max_members: int = 8,
        max_pending: int = 100_000,
        task: Task | None = None,
        classes: Sequence[Hashable] = (),
    ) -> None:
        self.max_members = check_count("max_members", max_members, 2)
        self.max_pending = check_count("max_pending", max_pending)
        if max_members > MAX_MEMBERS:
            raise InputError(f"max_members={max_members} must be at most {MAX_MEMBERS}.")
        self._declared_task, self._declared_classes = task, tuple(classes)
        if task not in (None, *get_args(Task)):
            raise create_unknown_name_error("task", task, get_args(Task))
        self.learner: Any = None
        if learner is not None:
            self.learner = copy.deepcopy(as_learner(learner, task, self._declared_classes))
        interface = getattr(self.learner, "interface", None)
        if isinstance(interface, MatrixInterface) and not interface.width:
            interface.spare_column_count = SPARE_COLUMNS
        self._reset_state()

    @property
    def receives_original_rows(self) -> bool:
        """Whether the learner is a third-party model that receives the caller's own values."""
        return bool(getattr(self.learner, "receives_original_rows", False))

    @property
    def task(self) -> Task | None:
        """``"regression"`` or ``"classification"``; None until it is given or inferred."""
        is_undecided = self.learner is None and isinstance(self.generalist, learners.Majority)
        return None if is_undecided else self.generalist.task

    @property
    @synchronized
    def rows(self) -> int:
        """The number of rows that have been served or learned."""
        return self._engine.tracker.row_count if self._engine else 0

    @property
    @synchronized
    def members(self) -> list[Member]:
        """The members, oldest first."""
        members = self._engine.members.values() if self._engine else ()
        return sorted(members, key=lambda member: member.number)

    @property
    @synchronized
    def history(self) -> list[Switch]:
        """The last 1,000 changes of concept or of serving model."""
        return list(self._engine.history) if self._engine else []

    @property
    @synchronized
    def pending(self) -> int:
        """The number of served rows whose labels are pending."""
        return len(self._pending)

    @synchronized
    def set_task(self, task: Task) -> None:
        """Set the ``task`` of a pool whose `task` is None, or confirm an inferred one.

        Pending rows are kept.

        Parameters
        ----------
        task
            ``"regression"`` or ``"classification"``.
        """
        if task not in get_args(Task):
            raise create_unknown_name_error("task", task, get_args(Task))
        if self.task not in (None, task):
            raise InputError(
                f"The pool is for {self.task}. Call set_params(task={task!r}) to reset it."
            )
        self._select_default_learner(task)
        if self.learner is None:
            self._declared_task = task

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_step"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _step=CompiledStep())

    def __repr__(self) -> str:
        if self.learner is None:
            return f"Pool(task={self.task!r})" if self.task else "Pool()"
        return f"Pool({getattr(self.learner, 'model', self.learner)!r})"

    def _get_constructor_arguments(self) -> dict[str, Any]:
        learner = self.learner
        is_unwrapped = isinstance(learner, ThirdPartyEstimator) and not learner.encodes_dicts
        return {
            "learner": getattr(learner, "model", None) if is_unwrapped else learner,
            "max_members": self.max_members,
            "max_pending": self.max_pending,
            "task": self._declared_task,
            "classes": self._declared_classes,
        }

    def _reset_state(self) -> None:
        self.generalist = copy.deepcopy(self.learner)
        if self.learner is None:
            task = self._declared_task or ("classification" if self._declared_classes else None)
            self.generalist = create_default_learner(task)
        self.expired = 0
        self._engine: PoolEngine | None = None
        self._pending: OrderedDict[Hashable, int] = OrderedDict()  # row by key, oldest first
        self._step = CompiledStep()

    @property
    def _is_task_undecided(self) -> bool:
        """Whether the task is unknown, or was inferred from `BINARY_LABELS` alone."""
        if self.learner is not None or self._declared_task or self._declared_classes:
            return False
        encoder = self._engine.label_encoder if self._engine else None
        return self.task is None or (encoder is not None and encoder.codes.keys() <= BINARY_LABELS)

    def _infer_task(self, y: Any, row_count: int) -> Task | None:
        """Return the task that ``y`` implies if it is undecided. Reject a change of task."""
        task = infer_pool_task(as_vector(y, row_count)) if self._is_task_undecided else None
        if task and self.task not in (None, task):
            raise InputError(
                "The pool inferred classification because its first labels were -1, 0 or 1, "
                "but later labels are quantities. Pass Pool(task='regression')."
            )
        return task

    def _select_default_learner(self, task: Task | None) -> None:
        """Replace the placeholder of a pool whose task was unknown."""
        if task is None or self.task is not None:
            return
        generalist: Any = create_default_learner(task)
        if engine := self._engine:
            engine.replace_template(copy.deepcopy(generalist), task == "classification")
            rows = np.fromiter(self._pending.values() or [self.rows - 1], np.int64)
            table = engine.restore_rows(*rows.tolist())
            generalist.partial_fit(table, np.full(len(table), np.nan))  # sets its columns
            if self._pending:
                generalist.serve_batch(table)
        self.generalist, self._step = generalist, CompiledStep()

    def _read_rows(self, X: Any) -> Table:
        return read_rows(X, self.receives_original_rows)

    def _create_codec(self, first_rows: Table) -> RowCodec:
        codec = RowCodec(first_rows, self.receives_original_rows)
        if (column_count := codec.schema.column_count) > MAX_FEATURES:
            raise InputError(
                f"X has {column_count:,} dense columns, but a pool supports at most "
                f"{MAX_FEATURES:,}. Pass a sparse matrix."
            )
        return codec

    def _prepare_engine(self, table: Table) -> PoolEngine:
        """Return the engine for ``table``. The keys of the first block are used for routing."""
        engine, row_count = self._engine, self.rows
        if engine is None:
            if not len(table):
                raise InputError("The first batch has 0 rows, while a minimum of 1 is required.")
            codec = self._create_codec(table[:BLOCK_SIZE])
            label_encoder = LabelEncoder() if self.generalist.task == "classification" else None
            template = create_default_learner(self.task) if self.learner is None else self.learner
            return PoolEngine(template, codec, label_encoder, self.max_members)
        if row_count < BLOCK_SIZE and table.is_open and engine.codec.is_open:
            head = list(table[: BLOCK_SIZE - row_count].iterate_original_rows())
            if engine.store.records or any(map(engine.schema.find_new_columns, head)):
                first_rows = list(engine.restore_rows(*range(row_count)).iterate_original_rows())
                codec = self._create_codec(self._read_rows(first_rows + head))
                engine.replace_codec(codec, self._read_rows(first_rows))
        return engine

    def _prepare_engine_for_row(self, x: Any) -> PoolEngine:
        table = self._read_rows([dict(x)]) if hasattr(x, "keys") else convert_row(x)
        if self._engine is not None and not self.receives_original_rows:
            predict_unrecorded(self.generalist.predict_one, x)  # rejects a row of another table
        engine = self._prepare_engine(table)
        if self._engine is None:
            self.generalist.learn_one(x, None)  # sets the generalist's column names
            self._engine = engine
        return engine

    def _expire_labels(self, row_count: int) -> None:
        while row_count - next(iter(self._pending.values()), row_count) > self.max_pending:
            self._pending.popitem(last=False)
            self.expired += 1

    def _get_pending_span(self, row_count: int) -> int:
        """Return the number of rows since the oldest pending one, at most ``max_pending``."""
        return min(row_count - next(iter(self._pending.values()), row_count), self.max_pending)
