"""The stored type of a learner's hashed model and late features."""

import numpy as np

from streamgauge.learners.preprocessing import features, hash_table, hashed_state, scaling
from streamgauge.learners.preprocessing.entries import KEY_MODULUS
from streamgauge.learners.preprocessing.late_features import STREAK
from streamgauge.storage.field_types import float_array, int_array, require, require_range
from streamgauge.storage.stored_type import StoredType


def _validate_hashed_state(state: hashed_state.HashedState) -> None:
    slot_counts = hash_table.INITIAL_SLOTS, hash_table.MAX_SLOTS
    require(
        hash_table.get_slot_count(state.table) in slot_counts,
        f"table must have one of {slot_counts} slots",
    )
    late_count, late_capacity = state.counts[hashed_state.LATE_COUNT], len(state.late_features)
    require_range("counts", state.counts, 0, 2**60)
    require_range("late feature capacity", late_capacity, 0, hashed_state.MAX_LATE_FEATURES + 1)
    require_range("late feature count", late_count, 0, late_capacity + 1)
    keys = state.table[:, hash_table.STORED_KEY]
    require_range("keys", keys, 0, 2 * KEY_MODULUS + 1)
    require_range("streaks", state.table[keys <= KEY_MODULUS, STREAK], -late_count, np.inf)
    require_range("shrinkage", state.statistics[hashed_state.SHRINKAGE], 0, np.nextafter(1, 2))


def validate_hashed_layout(state: features.FeatureState) -> None:
    """Require that ``state.hashed`` matches the columns and features of ``state``."""
    hashed, (column_count, capacity, _) = state.hashed, features.get_shape(state, 0)
    require(len(hashed.column_flags) == column_count, f"expected {column_count} column_flags")
    late_count = hashed.counts[hashed_state.LATE_COUNT]
    feature_count = state.counts[features.FEATURE_COUNT]
    indices = hashed.late_features[:late_count, hashed_state.FEATURE_INDEX]
    require_range("late feature indices", indices, column_count, feature_count)
    require(
        feature_count + len(hashed.late_features) - late_count <= capacity,
        "the unused late features must fit the capacity",
    )


HASHED_STATE = StoredType(
    "hashed_state",
    hashed_state.HashedState,
    {
        "table": float_array(None, hash_table.SLOT_LENGTH),
        "counts": int_array(hashed_state.HAS_NEW_KEYS + 1),
        "statistics": float_array(hashed_state.MEAN_WEIGHT + 1),
        "column_flags": int_array(None),
        "late_features": int_array("late features", hashed_state.FLAGS + 1),
        "moments": float_array(scaling.CHANGE_RATE + 1, "late features"),
        "block": float_array(scaling.BLOCK_ROWS + 1, "late features"),
        "scratch": float_array(hashed_state.PROBABILITY + 1, hashed_state.MAX_TOKENS),
        "has_model": bool,
    },
    validate=_validate_hashed_state,
)
