"""Conversion of an encoded row to a rule's features: imputation, one-hot encoding and scaling.

One-hot features follow the input columns, in the order in which they are allocated during training.
A rule's ``x`` therefore grows, up to `Shape.capacity`, and never depends on future rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.learners.preprocessing.hashed_state import expand_hashed_state
from streamgauge.learners.preprocessing.scaling import (
    BLOCK_ROWS,
    MEAN,
    STD,
    Z_LIMIT,
    clip,
    create_block,
    create_moments,
    is_complete,
    is_merge_due,
    is_present,
    standardize,
    update_mean_weight,
    update_moments,
)
from streamgauge.tabular.schema import MAX_CATEGORIES, Schema

MAX_ONE_HOT_PER_COLUMN = 128
MAX_ONE_HOT_FEATURES = 384
# A standardized prediction beyond this has diverged. It is not clipped, which would hide that.
DIVERGED_Z_SCORE = 1e6
# Offsets into `FeatureState.counts`.
ROW_COUNT, FEATURE_COUNT = range(2)
# A row of `FeatureState.category_tables` has an entry for each category code: its feature index,
# 0 if unseen, or SEEN_ONCE. These two entries follow. While the column is not known to be
# categorical, its index is stored as the bitwise complement, which is negative.
COLUMN_INDEX, ONE_HOT_COUNT = range(MAX_CATEGORIES, MAX_CATEGORIES + 2)
SEEN_ONCE = -1
# Rows of `FeatureState.one_hot_usage`, which has one column for each feature.
TABLE_INDEX, FREQUENCY = range(2)


class Shape(NamedTuple):
    """The dimensions that a rule's state must support.

    Attributes
    ----------
    columns
        The number of input columns, which is the initial length of ``x``.
    capacity
        The maximum length of ``x``, including one-hot and late features.
    classes
        The number of classes to allocate for, or 0 for a regressor.
    """

    columns: int
    capacity: int
    classes: int


class FeatureState(NamedTuple):
    rule: Any  # the rule's state
    scale: bool
    counts: IntArray
    moments: FloatArray  # the last column is the target's
    block: FloatArray  # the columns, the target and the sample weights
    category_tables: NDArray[np.int32]  # a row for each initially categorical or untyped column
    one_hot_usage: IntArray
    scratch: FloatArray  # the latest row's features, and last its number of missing values
    fill_value: float = 0.0  # replaces missing values when `scale` is False
    hashed: Any = None  # a `HashedState`, once a row has had entries


def compute_shape(schema: Schema, class_capacity: int) -> Shape:
    """Return the shape for a new learner with this schema."""
    table_count = len(schema.category_codes) + len(schema.untyped_columns)
    # A rule needs at least one column, so input that has only entries gets a constant one.
    column_count = 1 if schema.is_sparse else max(schema.column_count, 1)
    return Shape(
        column_count, column_count + _compute_one_hot_capacity(table_count), class_capacity
    )


def get_shape(state: FeatureState, class_capacity: int) -> Shape:
    """Return the shape that ``state`` was allocated for, with the given class capacity."""
    capacity = get_capacity(state)
    late_capacity = 0 if state.hashed is None else len(state.hashed.late_features)
    column_count = capacity - late_capacity - _compute_one_hot_capacity(len(state.category_tables))
    return Shape(column_count, capacity, class_capacity)


def _compute_one_hot_capacity(table_count: int) -> int:
    return min(MAX_ONE_HOT_PER_COLUMN * table_count, MAX_ONE_HOT_FEATURES)


def create_feature_state(rule_state: Any, schema: Schema, scale: bool) -> FeatureState:
    column_indices = sorted([*schema.category_codes, *schema.untyped_columns])
    tables = np.zeros((len(column_indices), ONE_HOT_COUNT + 1), dtype=np.int32)
    tables[:, COLUMN_INDEX] = ~np.array(column_indices, dtype=np.int32)
    column_count, capacity, _ = compute_shape(schema, 0)
    return FeatureState(
        rule=rule_state,
        scale=bool(scale),
        counts=np.array([0, column_count], dtype=np.int64),
        moments=create_moments(column_count + 1 if scale else 0),
        block=create_block(column_count + 2 if scale else 0),
        category_tables=tables,
        one_hot_usage=np.zeros((FREQUENCY + 1, capacity), dtype=np.int64),
        scratch=np.zeros(capacity + 1),
    )


def expand_hashed_features(state: FeatureState) -> FeatureState:
    """Expand ``state.hashed``. If the capacity grows, the caller must reallocate the rule."""
    hashed = expand_hashed_state(state.hashed)
    added = len(hashed.late_features) - len(state.hashed.late_features)
    return state._replace(
        hashed=hashed,
        one_hot_usage=np.pad(state.one_hot_usage, [(0, 0), (0, added)]),
        scratch=np.zeros(len(state.scratch) + added),
    )


def mark_categorical_columns(state: FeatureState, schema: Schema) -> None:
    """Enable one-hot encoding for the columns that ``schema`` now lists as categorical."""
    for table in state.category_tables:
        if ~table[COLUMN_INDEX] in schema.category_codes:
            table[COLUMN_INDEX] = ~table[COLUMN_INDEX]


@inlined
def get_capacity(state: FeatureState) -> int:
    return len(state.scratch) - 1


@inlined
def _is_category_code(value: float) -> bool:
    """Return False for NaN, `OTHER_CATEGORY` and any other value that cannot index a table."""
    return 0 <= value < MAX_CATEGORIES


@inlined
def transform_row(state: FeatureState, x: FloatArray, must_copy: bool) -> bool:
    """Write the features of ``x`` to ``state.scratch``, or return False if ``x`` can be used."""
    z, tables, has_all_values = state.scratch, state.category_tables, is_complete(x)
    z[-1] = 0.0
    if not has_all_values:
        for j in range(len(x)):
            z[-1] += not is_present(x[j])
    if has_all_values and not (state.scale or must_copy) and len(tables) == 0:
        return False
    if state.scale:
        for j in range(len(x)):
            z[j] = standardize(state.moments, j, x[j])
    else:
        for j in range(len(x)):
            z[j] = x[j] if is_present(x[j]) else state.fill_value
    for j in range(len(x), state.counts[FEATURE_COUNT]):
        z[j] = 0.0
    for k in range(len(tables)):
        j = tables[k, COLUMN_INDEX]
        if j >= 0:
            z[j] = 0.0
            if _is_category_code(x[j]) and tables[k, int(x[j])] > 0:
                z[tables[k, int(x[j])]] = 1.0
            elif state.scale:
                _impute_category(state, k, len(x))
    return True


@inlined
def _impute_category(state: FeatureState, table_index: int, column_count: int) -> None:
    """Set a column's one-hot features to their means. All zeros would make a rule extrapolate."""
    usage, total = state.one_hot_usage, 0
    for feature in range(column_count, state.counts[FEATURE_COUNT]):
        total += usage[FREQUENCY, feature] * (usage[TABLE_INDEX, feature] == table_index)
    for feature in range(column_count, state.counts[FEATURE_COUNT]):
        if usage[TABLE_INDEX, feature] == table_index:
            state.scratch[feature] = usage[FREQUENCY, feature] / total


@inlined
def update_scaler(state: FeatureState, x: FloatArray, y: float, weight: float) -> None:
    """Count a row, and add it to the moments."""
    row_count = state.counts[ROW_COUNT] + 1
    state.counts[ROW_COUNT] = row_count
    if state.scale:
        row = state.block[(row_count - 1) % BLOCK_ROWS]
        for j in range(len(x)):
            row[j] = x[j]
        # One row with a very large weight would reduce every standard deviation to almost 0.
        row[len(x)], row[len(x) + 1] = y, min(weight, 1.0)
        if is_merge_due(row_count):
            weights = state.block[:, -1]
            update_mean_weight(weights, row_count)
            update_moments(state.moments, state.block, len(x) + 1, weights, row_count)


@inlined
def count_categories(state: FeatureState, x: FloatArray) -> None:
    """Add a row to the category frequencies."""
    for k in range(len(state.category_tables)):
        j = state.category_tables[k, COLUMN_INDEX]
        if j >= 0:
            count_category(state, k, x[j], get_capacity(state))


@inlined
def count_category(state: FeatureState, table_index: int, value: float, limit: int) -> bool:
    """Count one value. Return False if it needs a feature, but there are already ``limit``."""
    if not _is_category_code(value):
        return True
    table, usage, code = state.category_tables[table_index], state.one_hot_usage, int(value)
    # A category gets a feature on its second occurrence, so unique identifiers use no capacity.
    if table[code] > 0:
        usage[FREQUENCY, table[code]] += 1
    elif table[code] == 0:
        table[code] = SEEN_ONCE
    else:
        feature = state.counts[FEATURE_COUNT]
        if table[ONE_HOT_COUNT] >= MAX_ONE_HOT_PER_COLUMN or feature >= limit:
            return False
        table[code] = feature
        table[ONE_HOT_COUNT] += 1
        usage[TABLE_INDEX, feature], usage[FREQUENCY, feature] = table_index, 2
        state.counts[FEATURE_COUNT] = feature + 1
    return True


@inlined
def scale_target(state: FeatureState, j: int, y: float) -> float:
    return standardize(state.moments, j, y) if state.scale else y


@inlined
def unscale_prediction(state: FeatureState, j: int, prediction: float) -> float:
    if not state.scale:
        return prediction
    limit = state.moments[Z_LIMIT, j]
    z = clip(prediction, -limit, limit) if abs(prediction) < DIVERGED_Z_SCORE else prediction
    return float(state.moments[MEAN, j] + state.moments[STD, j] * z)
