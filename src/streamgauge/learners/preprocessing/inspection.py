"""The correspondence between a learner's input columns and its rule's features."""

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.learners.preprocessing.entries import hash_name
from streamgauge.learners.preprocessing.features import FeatureState
from streamgauge.learners.preprocessing.hash_table import find_slot
from streamgauge.learners.preprocessing.hashed_state import FEATURE_INDEX
from streamgauge.learners.preprocessing.late_features import STREAK
from streamgauge.learners.preprocessing.scaling import INVERSE_STD, MEAN
from streamgauge.tabular.schema import Schema


def locate_numeric_columns(
    state: FeatureState, schema: Schema
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return the feature index, mean and inverse standard deviation of each column and new key.

    The index is -1 unless the column is numeric and has a dense feature.
    """
    total_count = schema.column_count + len(schema.new_columns)
    indices, moments = np.full(total_count, -1), np.zeros((INVERSE_STD + 1, total_count))
    if not schema.is_sparse:
        indices[: schema.column_count] = np.arange(schema.column_count)
        indices[list(schema.category_codes)] = -1
        if state.scale:
            moments[:, : schema.column_count] = state.moments[: len(moments), : schema.column_count]
    hashed = state.hashed
    for j, name in enumerate(schema.new_columns if hashed else (), schema.column_count):
        slot = find_slot(hashed.table, hash_name(name))
        if slot >= 0 and hashed.table[slot, STREAK] < 0:
            k = ~int(hashed.table[slot, STREAK])
            indices[j] = hashed.late_features[k, FEATURE_INDEX]
            moments[:, j] = hashed.moments[: len(moments), k]
    return indices, moments[MEAN], moments[INVERSE_STD]
