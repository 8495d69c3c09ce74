"""Selection of a leaf's split by information gain and the Hoeffding bound (Domingos and Hulten)."""

import math

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined, not_inlined
from streamgauge.learners.preprocessing.raw_row import RawRow, get_column_count
from streamgauge.learners.tree import state as layout
from streamgauge.learners.tree.leaves import get_slot_count
from streamgauge.learners.tree.state import (
    Trees,
    compute_max_leaves,
    draw_uniform,
    get_column,
    is_categorical,
)

THRESHOLD_COUNT = 12
MIN_BRANCH_FRACTION = 0.01


@not_inlined
def reset_leaf(trees: Trees, tree: int, node: int, leaf: int, depth: float, row: RawRow) -> None:
    """Make ``node`` a leaf without observations, and select the columns that it observes."""
    trees.nodes[tree, node, layout.COLUMN], trees.nodes[tree, node, layout.CHILD] = -1, leaf
    trees.leaves[tree, leaf].fill(0.0)
    trees.leaves[tree, leaf, layout.DEPTH] = depth
    for k in range(trees.counts[layout.CLASS_COUNT]):
        trees.leaf_classes[tree, leaf, k].fill(0.0)
        for slot in range(trees.leaf_columns.shape[2]):
            trees.statistics[tree, leaf, slot, k].fill(0.0)
    if trees.settings.samples_columns:
        columns, column_count, slot = trees.leaf_columns[tree, leaf], get_column_count(row), 0
        for column in range(column_count):  # selection sampling, Knuth's Algorithm S
            if draw_uniform(trees) * (column_count - column) < len(columns) - slot:
                columns[slot] = column
                slot += 1


@not_inlined
def attempt_split(trees: Trees, tree: int, node: int, row: RawRow) -> None:
    """Split the leaf at ``node`` if its best column leads the second by the Hoeffding bound."""
    leaf, settings = trees.nodes[tree, node, layout.CHILD], trees.settings
    weight = trees.leaves[tree, leaf, layout.SEEN_WEIGHT]
    trees.leaves[tree, leaf, layout.ATTEMPT_WEIGHT] = weight
    slot_count, has_categories, observed_class_count = get_slot_count(trees, row), False, 0
    for column in range(get_column_count(row)):
        has_categories |= is_categorical(trees, row, column)
    for k in range(trees.counts[layout.CLASS_COUNT]):
        observed_class_count += trees.leaf_classes[tree, leaf, k, layout.OBSERVED_WEIGHT] > 0
    if (
        observed_class_count < 2
        or trees.leaves[tree, leaf, layout.DEPTH] >= settings.max_depth
        or trees.leaf_counts[tree] + 1 > compute_max_leaves(trees, slot_count, has_categories)
        or trees.leaf_counts[tree] >= trees.leaves.shape[1]
    ):
        return
    best_gain, second_gain, best_slot, best_threshold = 0.0, 0.0, -1, 0.0
    for slot in range(slot_count):
        statistics = trees.statistics[tree, leaf, slot, : trees.counts[layout.CLASS_COUNT]]
        is_equality = is_categorical(trees, row, get_column(trees, tree, leaf, slot))
        gain, threshold = find_best_threshold(statistics, is_equality)
        gain /= weight
        if gain > best_gain:
            best_gain, second_gain, best_slot, best_threshold = gain, best_gain, slot, threshold
        else:
            second_gain = max(second_gain, gain)
    gain_range = math.log2(observed_class_count) if settings.scales_bound else 1.0
    bound = gain_range * math.sqrt(math.log(1 / settings.delta) / (2 * weight))
    if best_slot >= 0 and (best_gain - second_gain > bound or bound < settings.tau):
        trees.splits[tree, node, layout.THRESHOLD] = best_threshold
        trees.splits[tree, node, layout.IMPORTANCE] = best_gain * weight
        _split_leaf(trees, tree, node, best_slot, row)


@inlined
def find_best_threshold(statistics: FloatArray, is_equality: bool) -> tuple[float, float]:
    """Return a column's largest weighted information gain, in bits, and its threshold or bucket.

    ``statistics`` has a row for each class. Rows with a missing value contribute no gain.
    """
    low, high, total, entropy = math.inf, -math.inf, 0.0, 0.0
    for k in range(len(statistics)):
        if statistics[k, layout.WEIGHT] > 0:
            low = min(low, statistics[k, layout.MINIMUM])
            high = max(high, statistics[k, layout.MAXIMUM])
            total += statistics[k, layout.WEIGHT]
            entropy -= _compute_x_log_x(statistics[k, layout.WEIGHT])
    entropy += _compute_x_log_x(total)
    best_gain, best_threshold = 0.0, 0.0
    candidate_count = layout.CATEGORY_BUCKETS if is_equality else THRESHOLD_COUNT * (low < high)
    for i in range(1, candidate_count + 1):
        threshold = i if is_equality else low + (high - low) * i / (THRESHOLD_COUNT + 1)
        left_total, gain = 0.0, entropy
        for k in range(len(statistics)):
            if statistics[k, layout.WEIGHT] > 0:
                left = _estimate_left_weight(statistics[k], threshold, is_equality)
                left_total += left
                gain += _compute_x_log_x(left) + _compute_x_log_x(
                    statistics[k, layout.WEIGHT] - left
                )
        gain -= _compute_x_log_x(left_total) + _compute_x_log_x(total - left_total)
        if gain > best_gain and min(left_total, total - left_total) >= MIN_BRANCH_FRACTION * total:
            best_gain, best_threshold = gain, threshold
    return best_gain, best_threshold


@inlined
def _compute_x_log_x(x: float) -> float:
    return x * math.log2(x) if x > 0 else 0.0


@inlined
def _estimate_left_weight(fields: FloatArray, threshold: float, is_equality: bool) -> float:
    """Return the weight of one class that goes left. A numeric column is taken to be Gaussian."""
    if is_equality:
        return float(fields[int(threshold)])
    if threshold < fields[layout.MINIMUM]:
        return 0.0
    if threshold >= fields[layout.MAXIMUM]:
        return float(fields[layout.WEIGHT])
    z = (threshold - fields[layout.MEAN]) * math.sqrt(fields[layout.PRECISION])
    # The logistic function is within 0.01 of the normal distribution function.
    return float(fields[layout.WEIGHT] / (1 + math.exp(min(-1.702 * z, 700.0))))


@inlined
def _split_leaf(trees: Trees, tree: int, node: int, slot: int, row: RawRow) -> None:
    """Replace a leaf with two, which inherit its estimated class weights on their side."""
    leaf, class_count = trees.nodes[tree, node, layout.CHILD], trees.counts[layout.CLASS_COUNT]
    column, threshold = (
        get_column(trees, tree, leaf, slot),
        trees.splits[tree, node, layout.THRESHOLD],
    )
    is_equality, right_excess = is_categorical(trees, row, column), 0.0
    for k in range(class_count):
        fields = trees.statistics[tree, leaf, slot, k]
        left = _estimate_left_weight(fields, threshold, is_equality)
        trees.scratch[0, k], trees.scratch[1, k] = left, max(fields[layout.WEIGHT] - left, 0.0)
        right_excess += trees.scratch[1, k] - left
    new_leaf, depth = trees.leaf_counts[tree], trees.leaves[tree, leaf, layout.DEPTH] + 1
    child = 2 * new_leaf - 1
    for branch in range(2):
        child_leaf = new_leaf if branch else leaf
        reset_leaf(trees, tree, child + branch, child_leaf, depth, row)
        for k in range(class_count):
            trees.leaf_classes[tree, child_leaf, k, layout.TOTAL_WEIGHT] = trees.scratch[branch, k]
    split = trees.nodes[tree, node]
    split[layout.COLUMN], split[layout.CHILD] = column, child
    split[layout.IS_EQUALITY], split[layout.MISSING_BRANCH] = is_equality, right_excess > 0
    trees.leaf_counts[tree] += 1
    if trees.leaf_counts[tree] == trees.leaves.shape[1]:
        trees.counts[layout.IS_FULL] = 1
