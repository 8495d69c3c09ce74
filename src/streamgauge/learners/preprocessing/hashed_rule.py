"""A rule combined with the hashed model and the late features, for rows that have entries.

A regression rule learns the target minus the hashed model's output, which learns the rule's
residual. For classification, the hashed model adds logits to those of the rule.
"""

from typing import Any

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.core.loops import Rule
from streamgauge.learners.preprocessing.features import (
    COLUMN_INDEX,
    FEATURE_COUNT,
    MAX_ONE_HOT_PER_COLUMN,
    ROW_COUNT,
    TABLE_INDEX,
    FeatureState,
    count_category,
    get_capacity,
    transform_row,
)
from streamgauge.learners.preprocessing.hashed_model import (
    compute_output,
    correct_probabilities,
    learn_label,
    learn_residual,
)
from streamgauge.learners.preprocessing.hashed_state import (
    FEATURE_INDEX,
    FLAGS,
    IS_HASHED,
    IS_INDICATOR,
    LATE_COUNT,
    LATE_VALUE,
    SHRINKAGE,
    has_hashed_capacity,
)
from streamgauge.learners.preprocessing.late_features import (
    collect_tokens,
    update_new_keys,
    write_late_features,
)
from streamgauge.learners.preprocessing.scaling import BLOCK_ROWS, is_merge_due, update_moments

type HashedRow = tuple[FloatArray, FloatArray]
"""A row's values and entries."""


@inlined
def get_hashed_row(rows: Any, i: int) -> HashedRow:
    values, offsets, entries = rows
    return values[i], entries[offsets[i] : offsets[i + 1]] if len(offsets) else entries[:0]


@inlined
def _update_features(state: FeatureState, x: FloatArray, entries: FloatArray) -> None:
    """Count the categories and new keys of the row that was just learned."""
    hashed, counts = state.hashed, state.counts
    late_count, row_count = hashed.counts[LATE_COUNT], counts[ROW_COUNT]
    limit = get_capacity(state) - len(hashed.late_features) + late_count
    for k in range(len(state.category_tables)):
        j = state.category_tables[k, COLUMN_INDEX]
        if j >= 0:
            if x[j] >= MAX_ONE_HOT_PER_COLUMN:
                hashed.column_flags[j] |= IS_HASHED
            # More one-hot features for a hashed column would only make the rule slower.
            if not count_category(
                state, k, x[j], 0 if hashed.column_flags[j] & IS_HASHED else limit
            ):
                hashed.column_flags[j] |= IS_HASHED
    first_feature = counts[FEATURE_COUNT]
    counts[FEATURE_COUNT] = update_new_keys(hashed, x, entries, row_count, first_feature)
    for feature in range(first_feature, counts[FEATURE_COUNT]):
        state.one_hot_usage[TABLE_INDEX, feature] = -1
    late_count = hashed.counts[LATE_COUNT]
    if state.scale and late_count:
        for k in range(late_count):
            hashed.block[(row_count - 1) % BLOCK_ROWS, k] = hashed.scratch[LATE_VALUE, k]
        if is_merge_due(row_count):
            update_moments(hashed.moments, hashed.block, late_count, state.block[:, -1], row_count)


@inlined
def _compute_offset(state: FeatureState, token_count: int) -> tuple[float, float]:
    """Return the hashed model's output for a regressor, before and after shrinkage."""
    output = compute_output(state.hashed, token_count, 0)
    return output, state.hashed.statistics[SHRINKAGE] * output


def build_hashed_rule(feature_rule: Any, is_classifier: bool) -> Rule:
    """Wrap a rule of a `FeatureState`, whose ``predict`` and ``learn`` also take the features."""
    predict, _, learn, has_capacity, remember, recall, load_raw, _ = feature_rule

    @inlined
    def prepare_row(state: FeatureState, x: FloatArray, entries: FloatArray) -> Any:
        """Return the rule's features and the number of tokens."""
        hashed, z = state.hashed, state.scratch[: state.counts[FEATURE_COUNT]]
        transform_row(state, x, True)
        token_count = collect_tokens(hashed, x, entries)
        write_late_features(hashed, state.scale, state.fill_value, z)
        for k in range(hashed.counts[LATE_COUNT]):
            feature, value = hashed.late_features[k], hashed.scratch[LATE_VALUE, k]
            load_raw(state.rule, feature[FEATURE_INDEX], value, feature[FLAGS] & IS_INDICATOR != 0)
        return z, token_count if hashed.has_model else 0

    def predict_value(state: FeatureState, row: HashedRow) -> Any:
        z, token_count = prepare_row(state, row[0], row[1])
        return predict(state, row[0], z) + _compute_offset(state, token_count)[1]

    def learn_value(state: FeatureState, row: HashedRow, y: float, weight: float) -> Any:
        z, token_count = prepare_row(state, row[0], row[1])
        output, offset = _compute_offset(state, token_count)
        row_index = state.counts[ROW_COUNT]
        prediction = learn(state, row[0], z, y - offset, weight)
        learn_residual(state.hashed, token_count, output, y - prediction, weight, row_index)
        _update_features(state, row[0], row[1])
        return prediction + offset

    def predict_class(state: FeatureState, row: HashedRow) -> Any:
        z, token_count = prepare_row(state, row[0], row[1])
        class_count = predict(state, row[0], z)
        correct_probabilities(state.hashed, token_count, state.rule.scratch[:class_count])
        return class_count

    def learn_class(state: FeatureState, row: HashedRow, y: float, weight: float) -> Any:
        z, token_count = prepare_row(state, row[0], row[1])
        class_count = learn(state, row[0], z, y, weight)
        p = state.rule.scratch[:class_count]
        correct_probabilities(state.hashed, token_count, p)
        learn_label(state.hashed, token_count, p, int(y), weight, state.counts[ROW_COUNT])
        _update_features(state, row[0], row[1])
        return class_count

    @inlined
    def check_capacity(state: FeatureState) -> Any:
        return has_capacity(state) and has_hashed_capacity(state.hashed)

    @inlined
    def remember_row(state: FeatureState, row: HashedRow) -> None:
        remember(state, row[0])

    @inlined
    def recall_row(state: FeatureState, row: HashedRow) -> None:
        recall(state, row[0])

    predict_row: Any = inlined(predict_class if is_classifier else predict_value)
    learn_row: Any = inlined(learn_class if is_classifier else learn_value)
    return Rule(predict_row, None, learn_row, check_capacity, remember_row, recall_row)
