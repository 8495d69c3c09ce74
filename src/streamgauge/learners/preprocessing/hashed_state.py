"""The state that a learner allocates when it first gets a row with entries."""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.learners.preprocessing.entries import MAX_ENTRIES
from streamgauge.learners.preprocessing.hash_table import (
    INITIAL_SLOTS,
    MAX_SLOTS,
    copy_slots,
    create_table,
    get_slot_count,
)
from streamgauge.learners.preprocessing.scaling import create_block, create_moments

MAX_LATE_FEATURES = 256
MAX_TOKENS = MAX_ENTRIES + 2 * MAX_LATE_FEATURES
# Offsets into `HashedState.counts`. The last two are flags.
INSERTION_COUNT, LATE_COUNT, NEEDS_LATE_FEATURE, HAS_NEW_KEYS = range(4)
# Offsets into `HashedState.statistics`.
SHRINKAGE, SHRINKAGE_CURVATURE, MEAN_ABSOLUTE_ERROR, MEAN_WEIGHT = range(4)
# Bits of `HashedState.column_flags` and of a late feature's FLAGS.
IS_HASHED, IS_OPTIONAL, IS_INDICATOR = 1, 2, 4
# Columns of `HashedState.late_features`.
FEATURE_INDEX, FLAGS = range(2)
# Rows of `HashedState.scratch`: by token, by late feature and by class.
TOKEN_KEY, TOKEN_VALUE, LATE_VALUE, LOGIT, PROBABILITY = range(5)


class HashedState(NamedTuple):
    table: FloatArray
    counts: IntArray
    statistics: FloatArray
    column_flags: IntArray
    late_features: IntArray  # a row for each dense feature that a new key can get
    moments: FloatArray  # of the late features
    block: FloatArray
    scratch: FloatArray
    has_model: bool  # False if the rule's output is not corrected


def create_hashed_state(column_count: int, has_model: bool) -> HashedState:
    return HashedState(
        table=create_table(INITIAL_SLOTS),
        counts=np.zeros(HAS_NEW_KEYS + 1, dtype=np.int64),
        statistics=np.zeros(MEAN_WEIGHT + 1),
        column_flags=np.zeros(column_count, dtype=np.int64),
        late_features=np.zeros((0, FLAGS + 1), dtype=np.int64),
        moments=create_moments(0),
        block=create_block(0),
        scratch=np.zeros((PROBABILITY + 1, MAX_TOKENS)),
        has_model=has_model,
    )


@inlined
def _needs_larger_table(state: HashedState) -> bool:
    slot_count = get_slot_count(state.table)
    return bool(slot_count < MAX_SLOTS and 4 * state.counts[INSERTION_COUNT] > slot_count)


@inlined
def has_hashed_capacity(state: HashedState) -> bool:
    return not (_needs_larger_table(state) or state.counts[NEEDS_LATE_FEATURE])


def expand_hashed_state(state: HashedState) -> HashedState:
    """Return a state for which `has_hashed_capacity` is True."""
    if _needs_larger_table(state):
        table = create_table(MAX_SLOTS)
        copy_slots(state.table, table)
        state = state._replace(table=table)
    if state.counts[NEEDS_LATE_FEATURE]:
        capacity = len(state.late_features)
        added = min(max(capacity, 4), MAX_LATE_FEATURES - capacity)
        state = state._replace(
            counts=state.counts.copy(),
            late_features=np.pad(state.late_features, [(0, added), (0, 0)]),
            moments=np.pad(state.moments, [(0, 0), (0, added)]),
            block=np.pad(state.block, [(0, 0), (0, added)], constant_values=np.nan),
        )
        state.counts[NEEDS_LATE_FEATURE] = 0
    return state
