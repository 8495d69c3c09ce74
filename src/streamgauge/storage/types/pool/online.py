"""Stored types of the online pool and its members."""

from collections import OrderedDict, deque
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamgauge.drift.univariate.adwin import ADWIN
from streamgauge.estimators.introspection import is_learner
from streamgauge.pool.online.base import MAX_MEMBERS
from streamgauge.pool.online.concepts import ConceptTracker
from streamgauge.pool.online.engine import PoolEngine
from streamgauge.pool.online.kernels import TrainingQueue
from streamgauge.pool.online.pool import Pool
from streamgauge.pool.online.row_buffer import RowBuffer
from streamgauge.pool.online.row_store import RowStore
from streamgauge.pool.online.selection import SelectionState
from streamgauge.pool.online.state import Switch
from streamgauge.pool.online.training import Member, MemberTrainer
from streamgauge.pool.row_codec import RowCodec
from streamgauge.storage.field_types import (
    Dimensions,
    collection_of,
    dict_of,
    float_array,
    int_array,
    optional,
    require,
    require_range,
)
from streamgauge.storage.stored_type import StoredType
from streamgauge.storage.types.pool.checks import check_row_count, require_equal
from streamgauge.tabular.targets import LabelEncoder


def _check_learner(value: Any, dimensions: Dimensions) -> None:
    require(is_learner(value), f"expected a learner, got {type(value).__name__}")


def _validate_trainer(trainer: MemberTrainer) -> None:
    require(isinstance(trainer.members, list), "members must be a list")
    require(trainer.active_member in trainer.members, "active_member must be in members")
    require(
        all(member.concept == trainer.active_member.concept for member in trainer.members),
        "all members must have the same concept",
    )


def _validate_engine(engine: PoolEngine) -> None:
    state, column_count = engine.tracker.state, engine.schema.column_count
    capacity = len(state.path_costs)
    require_equal("the capacity of selection", len(engine.selection.visits), capacity)
    require_equal("the capacity of buffer", engine.buffer.predictions.shape[1] - 2, capacity)
    trainer_rows = [trainer.X for trainer in engine.trainers.values()]
    for rows in (state.samples, engine.buffer.X, engine.queue.X, *trainer_rows):
        require_equal("the column count of stored rows", rows.shape[-1], column_count)
    require_range("increasing_columns", list(engine.increasing_columns), 0, column_count)
    require(isinstance(engine.history, deque), "history must be a deque")
    require(
        engine.selection.is_classifier == (engine.label_encoder is not None),
        "label_encoder must be present exactly for a classifier",
    )
    require_range("the keys of members", list(engine.members), 0, capacity)
    require_range("the keys of trainers", list(engine.trainers), 0, capacity)
    trained = [id(member) for trainer in engine.trainers.values() for member in trainer.members]
    require(
        sorted(trained) == sorted(set(map(id, engine.members.values()))),
        "each member must belong to exactly one trainer",
    )
    active_concepts = np.flatnonzero(state.profiles.discriminant.offsets != np.inf).tolist()
    require(
        active_concepts and engine.trainers.keys() >= set(active_concepts),
        "there must be an active concept, and each must have a trainer",
    )
    require(
        all(slot in engine.members for slot, _ in engine.get_candidates()),
        "member_concepts must refer only to existing members",
    )


def _validate_pool(pool: Pool) -> None:
    require_range("max_members", pool.max_members, 2, MAX_MEMBERS + 1)
    require(pool.max_pending >= 1, "max_pending must be positive")
    require(isinstance(pool._pending, OrderedDict), "pending_rows must be an OrderedDict")
    pending_rows = list(pool._pending.values())
    require_range("pending_rows", pending_rows, 0, pool.rows)
    if engine := pool._engine:
        require_equal("max_members", pool.max_members, len(engine.tracker.state.path_costs))
        span = min(pool.rows - min(pending_rows, default=pool.rows), pool.max_pending)
        require(span <= len(engine.buffer.X), "the buffer must contain every pending row")


TYPES = (
    StoredType(
        "pool",
        Pool,
        {
            "learner": optional(_check_learner),
            "max_members": int,
            "max_pending": int,
            "declared_task": optional(str),
            "declared_classes": collection_of(Hashable),
            "generalist": _check_learner,
            "engine": optional(PoolEngine),
            "pending_rows": dict_of(Hashable, check_row_count),
            "expired_count": check_row_count,
        },
        attributes={
            "declared_task": "_declared_task",
            "declared_classes": "_declared_classes",
            "engine": "_engine",
            "pending_rows": "_pending",
            "expired_count": "expired",
        },
        validate=_validate_pool,
        has_user_attributes=True,
    ),
    StoredType(
        "pool_engine",
        PoolEngine,
        {
            "template": _check_learner,
            "codec": RowCodec,
            "store": RowStore,
            "increasing_columns": dict_of(int, int),
            "hidden_columns": collection_of(Hashable),
            "label_encoder": optional(LabelEncoder),
            "tracker": ConceptTracker,
            "selection": SelectionState,
            "buffer": RowBuffer,
            "queue": TrainingQueue,
            "members": dict_of(int, Member),
            "trainers": dict_of(int, MemberTrainer),
            "next_member_number": check_row_count,
            "next_concept_number": check_row_count,
            "history": collection_of(Switch),
        },
        validate=_validate_engine,
    ),
    StoredType(
        "row_store",
        RowStore,
        {
            "records": dict_of(int, dict_of(Hashable, object)),
            "weights": dict_of(int, float),
            "capacity": check_row_count,
        },
    ),
    StoredType(
        "pool_switch",
        Switch,
        {"row": check_row_count, "concept": check_row_count, "member": optional(check_row_count)},
    ),
    StoredType(
        "pool_member",
        Member,
        {
            "number": check_row_count,
            "concept": check_row_count,
            "learner": _check_learner,
            "created_at": check_row_count,
            "rows_learned": check_row_count,
            "last_trained_at": check_row_count,
            "mean_loss": float,
        },
        attributes={"created_at": "opened_at"},
        has_user_attributes=True,
    ),
    StoredType(
        "member_trainer",
        MemberTrainer,
        {
            "members": collection_of(Member),
            "active_member": Member,
            "X": float_array("rows", None),
            "row_numbers": int_array("rows"),
            "y": float_array("rows"),
            "monitored_count": check_row_count,
            "detector": ADWIN,
            "squared_differences": float_array(2),
            "loss_scale": float,
        },
        validate=_validate_trainer,
    ),
)
