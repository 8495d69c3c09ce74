"""Extremely randomized trees (Geurts et al., 2006) that are grown for one set of queries.

Training rows and queries are partitioned together, and a node without queries is not expanded. No
tree is stored, so a prediction always uses the latest labels.

A training row adds its ``value`` to its ``slot`` of the output: 1 to its class, or a regression
target to slot 0. A split minimizes the squared error of that vector, which for classes is the Gini
impurity. A candidate threshold is the midpoint of two random rows.
"""

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined, not_inlined, vectorized_sum
from streamgauge.performance.boosting import InputMatrix

type RowIndices = NDArray[np.uint32]

TREE_COUNT = 10
CANDIDATE_COUNT = 6  # random splits that are compared at each node
SPLIT_SAMPLE_ROWS = 24  # the rows of a node on which they are compared
ROWS_PER_CANDIDATE = 8  # a small node has fewer candidates
MAX_DEPTH = 40
# Many queries are split into groups, each with its own trees, since only their sum matters.
QUERY_GROUP_COUNT, MIN_GROUPED_QUERIES = 5, 100
# Rows of the scratch array, which has a column for each sampled row of a node.
SLOT, VALUE, INPUT = 0, 1, 2


def predict_with_forest(
    inputs: InputMatrix,
    slots: IntArray,
    values: FloatArray,
    samples: RowIndices,
    queries: InputMatrix,
    max_leaf_rows: int,
    seed: int,
) -> FloatArray:
    """Return (queries, slots): the mean output of the training rows in each query's leaves.

    ``samples`` is (`TREE_COUNT`, rows): the training rows of each tree.
    """
    outputs = np.zeros((len(queries), slots.max() + 1))
    random_state = np.array([seed % 2**32], dtype=np.int64)
    group_count = 1 if len(queries) < MIN_GROUPED_QUERIES else QUERY_GROUP_COUNT
    for tree, rows in enumerate(samples.copy()):
        query_rows = np.arange(tree % group_count, len(queries), group_count, dtype=np.uint32)
        _add_tree(
            inputs, slots, values, rows, queries, query_rows, max_leaf_rows, random_state, outputs
        )
    return outputs * (group_count / len(samples))


@inlined
def _draw_index(state: IntArray, length: int) -> int:
    """Return an integer below ``length``, from a 32-bit linear congruential generator."""
    state[0] = (state[0] * 1664525 + 1013904223) & 0xFFFFFFFF
    return int(state[0] * length >> 32)


@not_inlined
def _partition(
    inputs: InputMatrix, rows: RowIndices, start: int, stop: int, column: int, threshold: float
) -> int:
    """Move the rows with values up to ``threshold`` first, and return the index after them."""
    middle = start
    for i in range(start, stop):
        row = rows[np.uint32(i)]
        rows[np.uint32(i)] = rows[np.uint32(middle)]
        rows[np.uint32(middle)] = row
        middle += int(inputs[row, np.uint32(column)] <= threshold)
    return middle


@vectorized_sum
def _compute_gain(
    scratch: FloatArray, sample_size: int, threshold: float, totals: FloatArray, left: FloatArray
) -> float:
    """Return the sum of squares that the two sides explain, or -1 if one is empty."""
    left_count = left_total = last_slot_total = 0.0
    last_slot = len(totals) - 1
    for i in range(sample_size):
        is_left = 1.0 if scratch[INPUT, i] <= threshold else 0.0
        left_count += is_left
        left_total += is_left * scratch[VALUE, i]
        last_slot_total += is_left * scratch[VALUE, i] * (scratch[SLOT, i] == last_slot)
    if left_count == 0 or left_count == sample_size:
        return -1.0
    if last_slot <= 1:  # avoids the slower scattered additions
        left[0] = left_total - last_slot_total
        left[last_slot] = last_slot_total
    else:
        for k in range(len(totals)):
            left[k] = 0.0
        for i in range(sample_size):
            is_left = 1.0 if scratch[INPUT, i] <= threshold else 0.0
            left[np.uint32(scratch[SLOT, i])] += is_left * scratch[VALUE, i]
    left_squares = right_squares = 0.0
    for k in range(len(totals)):
        left_squares += left[k] * left[k]
        right_squares += (totals[k] - left[k]) * (totals[k] - left[k])
    return left_squares / left_count + right_squares / (sample_size - left_count)


@compiled
def _add_tree(
    inputs: InputMatrix,
    slots: IntArray,
    values: FloatArray,
    rows: RowIndices,
    queries: InputMatrix,
    query_rows: RowIndices,
    max_leaf_rows: int,
    random_state: IntArray,
    outputs: FloatArray,
) -> None:
    slot_count, stack = outputs.shape[1], np.empty((MAX_DEPTH + 1, 4), np.int64)
    totals, left_totals = np.empty(slot_count), np.empty(slot_count)
    sample = np.empty(SPLIT_SAMPLE_ROWS, np.uint32)
    scratch = np.empty((INPUT + 1, SPLIT_SAMPLE_ROWS))
    start, stop, query_start, query_stop, stack_size = 0, len(rows), 0, len(query_rows), 0
    while True:
        size, best_gain, best_column, best_threshold = stop - start, -1.0, 0, 0.0
        is_pure, first = True, rows[start]
        for i in range(start + 1, stop):
            if slots[rows[i]] != slots[first] or values[rows[i]] != values[first]:
                is_pure = False
                break
        if size > max_leaf_rows and not is_pure and stack_size < MAX_DEPTH:
            sample_size = min(size, SPLIT_SAMPLE_ROWS)
            stride = size / sample_size
            for k in range(slot_count):
                totals[k] = 0.0
            for i in range(sample_size):
                row = sample[i] = rows[np.uint32(start + i * stride)]
                scratch[SLOT, i], scratch[VALUE, i] = slots[row], values[row]
                totals[np.uint32(slots[row])] += values[row]
            remaining_count = min(CANDIDATE_COUNT, -(-size // ROWS_PER_CANDIDATE))
            for _ in range(4 * CANDIDATE_COUNT):  # a split with an empty side does not count
                column = _draw_index(random_state, inputs.shape[1])
                for i in range(sample_size):
                    scratch[INPUT, i] = inputs[sample[i], np.uint32(column)]
                one = scratch[INPUT, _draw_index(random_state, sample_size)]
                threshold = (one + scratch[INPUT, _draw_index(random_state, sample_size)]) / 2
                gain = _compute_gain(scratch, sample_size, threshold, totals, left_totals)
                if gain > best_gain * (1 + 1e-12):
                    best_gain, best_column, best_threshold = gain, column, threshold
                remaining_count -= int(gain >= 0)
                if remaining_count == 0:
                    break
        if best_gain >= 0:
            middle = _partition(inputs, rows, start, stop, best_column, best_threshold)
            query_middle = _partition(
                queries, query_rows, query_start, query_stop, best_column, best_threshold
            )
            if query_middle == query_start:
                start = middle
                continue
            if query_middle < query_stop:
                stack[stack_size, 0], stack[stack_size, 1] = middle, stop
                stack[stack_size, 2], stack[stack_size, 3] = query_middle, query_stop
                stack_size += 1
            stop, query_stop = middle, query_middle
            continue
        for k in range(slot_count):
            totals[k] = 0.0
        for i in range(start, stop):
            totals[np.uint32(slots[rows[i]])] += values[rows[i]] / size
        for i in range(query_start, query_stop):
            for k in range(slot_count):
                outputs[query_rows[i], k] += totals[k]
        if stack_size == 0:
            return
        stack_size -= 1
        start, stop = stack[stack_size, 0], stack[stack_size, 1]
        query_start, query_stop = stack[stack_size, 2], stack[stack_size, 3]
