"""Conversion of a row's entries to tokens for the hashed model, and to dense features for the rule.

Every entry starts as a token. A new key that occurs often, with varying numbers, then gets a dense
feature of its own, as does a frequent category of a new key. These late features are allocated
while learning, so rows, batches and streams allocate the same ones.
"""

import math

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.learners.preprocessing.entries import (
    CATEGORY,
    KEY,
    KIND,
    NUMBER,
    VALUE,
    WORD,
)
from streamgauge.learners.preprocessing.hash_table import (
    PRIORITY,
    REPEAT_BONUS,
    find_slot,
    insert_key,
)
from streamgauge.learners.preprocessing.hashed_state import (
    FEATURE_INDEX,
    FLAGS,
    HAS_NEW_KEYS,
    INSERTION_COUNT,
    IS_HASHED,
    IS_INDICATOR,
    IS_OPTIONAL,
    LATE_COUNT,
    LATE_VALUE,
    MAX_LATE_FEATURES,
    NEEDS_LATE_FEATURE,
    TOKEN_KEY,
    TOKEN_VALUE,
    HashedState,
)
from streamgauge.learners.preprocessing.scaling import clip, is_present, standardize

# The last two columns of the slot of a new key. SCALE is its first value, or a much larger later
# one. STREAK counts its closely spaced occurrences, or is the complement of its late feature index.
SCALE, STREAK = range(2, 4)
MAX_SCALED_VALUE = 8.0
MIN_STREAK, MAX_GAP_ROWS = 5, 16


@inlined
def _add_token(state: HashedState, index: int, key: float, value: float) -> int:
    state.scratch[TOKEN_KEY, index], state.scratch[TOKEN_VALUE, index] = key, value
    return index + 1


@inlined
def collect_tokens(state: HashedState, x: FloatArray, entries: FloatArray) -> int:
    """Write the tokens and the late features' values to the scratch, and return the token count."""
    table, late_values, count = state.table, state.scratch[LATE_VALUE], 0
    for k in range(state.counts[LATE_COUNT]):
        late_values[k] = 0.0 if state.late_features[k, FLAGS] & IS_INDICATOR else math.nan
    for i in range(len(entries)):
        key, value, kind = entries[i, KEY], entries[i, VALUE], entries[i, KIND]
        if kind >= 0:
            value = value if state.column_flags[int(kind)] & IS_HASHED else 0.0
        elif kind != WORD:
            slot = find_slot(table, key)
            if slot >= 0 and table[slot, STREAK] < 0:
                late_values[~int(table[slot, STREAK])] = value
                value = 0.0 if kind == NUMBER else value
            elif value:
                scale = abs(table[slot, SCALE] or value) if slot >= 0 else abs(value)
                value = clip(value / scale, -MAX_SCALED_VALUE, MAX_SCALED_VALUE)
        if value:
            count = _add_token(state, count, key, value)
    # A rule sees an absent number as its mean, so a token represents the presence of a number.
    for j in range(min(len(x), MAX_LATE_FEATURES)):
        if state.column_flags[j] & IS_OPTIONAL and is_present(x[j]):
            count = _add_token(state, count, 1000 * j, 1.0)
    for k in range(state.counts[LATE_COUNT]):
        if state.late_features[k, FLAGS] & IS_OPTIONAL and is_present(late_values[k]):
            count = _add_token(state, count, 1000 * state.late_features[k, FEATURE_INDEX], 1.0)
    return count


@inlined
def write_late_features(state: HashedState, scale: bool, fill_value: float, z: FloatArray) -> None:
    """Copy the late features' values from the scratch to the rule's features ``z``."""
    for k in range(state.counts[LATE_COUNT]):
        value = state.scratch[LATE_VALUE, k]
        if scale and not state.late_features[k, FLAGS] & IS_INDICATOR:
            value = standardize(state.moments, k, value)
        z[state.late_features[k, FEATURE_INDEX]] = value if is_present(value) else fill_value


@inlined
def update_new_keys(
    state: HashedState, x: FloatArray, entries: FloatArray, row_index: int, feature_count: int
) -> int:
    """Count the new keys of a learned row, and return the new number of the rule's features."""
    for k in range(state.counts[LATE_COUNT]):
        if not is_present(state.scratch[LATE_VALUE, k]):
            state.late_features[k, FLAGS] |= IS_OPTIONAL
    for i in range(len(entries)):
        kind = entries[i, KIND]
        if WORD < kind < 0:
            state.counts[HAS_NEW_KEYS] |= kind == NUMBER
            slot = _count_key(state, entries[i], row_index)
            if slot >= 0:
                feature_count += _add_late_feature(state, slot, entries[i], feature_count)
    for j in range(len(x) if state.counts[HAS_NEW_KEYS] else 0):
        if not is_present(x[j]):
            state.column_flags[j] |= IS_OPTIONAL
    return feature_count


@inlined
def _count_key(state: HashedState, entry: FloatArray, row_index: int) -> int:
    """Record one occurrence. Return the key's slot if it qualifies for a feature, or else -1."""
    table, value = state.table, entry[VALUE]
    slot = find_slot(table, entry[KEY])
    if slot < 0:
        slot = insert_key(table, entry[KEY], row_index)
        table[slot, SCALE], table[slot, STREAK] = value, 0.0
        state.counts[INSERTION_COUNT] += 1
        return -1
    if table[slot, STREAK] < 0:
        return -1
    is_close = row_index + REPEAT_BONUS - table[slot, PRIORITY] <= MAX_GAP_ROWS
    table[slot, STREAK] = table[slot, STREAK] + 1 if is_close else 1.0
    table[slot, PRIORITY] = row_index + REPEAT_BONUS
    is_varying = entry[KIND] == CATEGORY or value != table[slot, SCALE]
    if abs(value) > MAX_SCALED_VALUE * abs(table[slot, SCALE]):
        table[slot, SCALE] = value
    return slot if is_varying and table[slot, STREAK] >= MIN_STREAK else -1


@inlined
def _add_late_feature(state: HashedState, slot: int, entry: FloatArray, feature_index: int) -> bool:
    """Return False if there is no capacity, which is then added before the next row."""
    k = state.counts[LATE_COUNT]
    if k == len(state.late_features):
        state.counts[NEEDS_LATE_FEATURE] = k < MAX_LATE_FEATURES
        return False
    state.table[slot, STREAK], state.table[slot, PRIORITY] = ~k, math.inf
    state.late_features[k, FEATURE_INDEX] = feature_index
    state.late_features[k, FLAGS] = IS_INDICATOR if entry[KIND] == CATEGORY else 0
    state.scratch[LATE_VALUE, k], state.counts[LATE_COUNT] = entry[VALUE], k + 1
    return True
