"""Routing of a row to its leaf, the leaf's prediction, and the update of its statistics."""

import math

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.learners.preprocessing.raw_row import (
    VALUE,
    RawRow,
    get_column_count,
    get_variance,
)
from streamgauge.learners.tree import state as layout
from streamgauge.learners.tree.state import Trees, get_bucket, get_column, is_categorical

# A class's variance is (squared deviations + VARIANCE_PRIOR * column variance) / weight.
VARIANCE_PRIOR = 0.01
MAX_SQUARED_Z = 36.0
# A category's likelihood is (its weight + CATEGORY_PRIOR) / (the class's weight + 1).
CATEGORY_PRIOR = 0.5
_NEGLIGIBLE_LOGIT = -30.0
_MAX_FACTORS = 12  # a product of this many factors from 1e-25 to 1e25 stays in range


@inlined
def find_leaf_node(trees: Trees, tree: int, row: RawRow) -> int:
    """Return the index of the node at which the row's path ends."""
    # An unsigned index needs no check for a negative value.
    node, nodes, splits = np.uint32(0), trees.nodes[tree], trees.splits[tree]
    while nodes[node, layout.COLUMN] >= 0:
        value = row.scratch[VALUE, np.uint32(nodes[node, layout.COLUMN])]
        threshold = splits[node, layout.THRESHOLD]
        if math.isnan(value):
            branch = int(nodes[node, layout.MISSING_BRANCH])
        elif nodes[node, layout.IS_EQUALITY]:
            branch = int(get_bucket(value) != threshold)
        else:
            branch = int(value > threshold)
        node = np.uint32(nodes[node, layout.CHILD] + branch)
    return int(np.int64(node))


@inlined
def get_slot_count(trees: Trees, row: RawRow) -> int:
    return min(trees.leaf_columns.shape[2], get_column_count(row))


@inlined
def predict_leaf(
    trees: Trees, tree: int, leaf: int, row: RawRow, out: FloatArray
) -> tuple[int, int, int]:
    """Write the leaf's class probabilities to ``out``.

    Return its most probable class, its majority class and its naive Bayes class.
    """
    classes, mode = trees.leaf_classes[tree, leaf], trees.settings.leaf_prediction
    majority, bayes, total = 0, 0, 0.0
    for k in range(len(out)):
        if classes[k, layout.TOTAL_WEIGHT] > classes[majority, layout.TOTAL_WEIGHT]:
            majority = k
    uses_bayes = mode != layout.MAJORITY and trees.leaves[tree, leaf, layout.SEEN_WEIGHT] > 0
    if uses_bayes:
        _compute_logits(trees, tree, leaf, row, out)
        for k in range(len(out)):
            if out[k] > out[bayes]:
                bayes = k
    else:
        bayes = majority
    if mode == layout.ADAPTIVE and trees.leaves[tree, leaf, layout.BAYES_LEAD] < 0:
        uses_bayes = False
    max_logit = out[bayes]
    for k in range(len(out)):
        if uses_bayes:
            logit = out[k] - max_logit
            out[k] = 1.0 if logit == 0 else math.exp(logit) if logit > _NEGLIGIBLE_LOGIT else 0.0
        else:
            out[k] = classes[k, layout.TOTAL_WEIGHT]
        total += out[k]
    for k in range(len(out)):
        out[k] = out[k] / total if total > 0 else 1 / len(out)
    return bayes if uses_bayes else majority, majority, bayes


@inlined
def _compute_logits(trees: Trees, tree: int, leaf: int, row: RawRow, out: FloatArray) -> None:
    """Write each class's naive Bayes log posterior, up to a constant, to ``out``."""
    classes, factors, factor_count = trees.leaf_classes[tree, leaf], trees.scratch[0], 0
    for k in range(len(out)):
        is_observed = classes[k, layout.OBSERVED_WEIGHT] > 0
        out[k], factors[k] = classes[k, layout.LOG_PRIOR] if is_observed else -math.inf, 1.0
    slot_count, statistics = get_slot_count(trees, row), trees.statistics[tree, leaf]
    for slot in range(slot_count):
        column, fields = get_column(trees, tree, leaf, slot), statistics[slot]
        value = row.scratch[VALUE, column]
        if is_categorical(trees, row, column):
            if not math.isnan(value):
                bucket, factor_count = get_bucket(value), factor_count + 1
                for k in range(len(out)):
                    factors[k] *= (fields[k, bucket] + CATEGORY_PRIOR) / (
                        fields[k, layout.WEIGHT] + 1
                    )
        elif not math.isnan(value):
            for k in range(len(out)):
                squared_z = (value - fields[k, layout.MEAN]) ** 2 * fields[k, layout.PRECISION]
                out[k] -= 0.5 * (squared_z if squared_z < MAX_SQUARED_Z else MAX_SQUARED_Z)
        else:  # LOG_PRIOR includes this column's normalizer
            factor_count += 1
            for k in range(len(out)):
                if fields[k, layout.PRECISION] > 0:
                    factors[k] *= math.sqrt(fields[k, layout.VARIANCE_RATIO])
        if factor_count == _MAX_FACTORS or (factor_count and slot == slot_count - 1):
            factor_count = 0
            for k in range(len(out)):
                out[k], factors[k] = out[k] + math.log(factors[k]), 1.0


@inlined
def update_leaf(trees: Trees, tree: int, leaf: int, row: RawRow, label: int, weight: float) -> None:
    """Add the row to the statistics of its class, and refresh that class's cached terms."""
    class_fields = trees.leaf_classes[tree, leaf, label]
    class_fields[layout.TOTAL_WEIGHT] += weight
    class_fields[layout.OBSERVED_WEIGHT] += weight
    trees.leaves[tree, leaf, layout.SEEN_WEIGHT] += weight
    log_determinant, determinant, statistics = 0.0, 1.0, trees.statistics[tree, leaf, :, label]
    for slot in range(get_slot_count(trees, row)):
        column = get_column(trees, tree, leaf, slot)
        value, fields = row.scratch[VALUE, column], statistics[slot]
        if is_categorical(trees, row, column):
            if not math.isnan(value):
                fields[layout.WEIGHT] += weight
                fields[get_bucket(value)] += weight
            continue
        if not math.isnan(value):
            _update_gaussian(fields, value, weight, get_variance(row, column))
        if fields[layout.PRECISION] > 0:
            determinant *= fields[layout.VARIANCE_RATIO]
        if not 1e-100 < determinant < 1e100:
            log_determinant, determinant = log_determinant + math.log(determinant), 1.0
    prior = class_fields[layout.TOTAL_WEIGHT] / math.sqrt(determinant)
    class_fields[layout.LOG_PRIOR] = math.log(prior) - 0.5 * log_determinant


@inlined
def _update_gaussian(
    fields: FloatArray, value: float, weight: float, column_variance: float
) -> None:
    if fields[layout.WEIGHT] == 0:
        fields[layout.MINIMUM] = fields[layout.MAXIMUM] = fields[layout.MEAN] = value
    fields[layout.MINIMUM] = min(fields[layout.MINIMUM], value)
    fields[layout.MAXIMUM] = max(fields[layout.MAXIMUM], value)
    fields[layout.WEIGHT] += weight
    deviation, inverse_weight = value - fields[layout.MEAN], 1 / fields[layout.WEIGHT]
    fields[layout.MEAN] += weight * inverse_weight * deviation
    fields[layout.SQUARED_DEVIATIONS] += weight * deviation * (value - fields[layout.MEAN])
    variance = (
        fields[layout.SQUARED_DEVIATIONS] + VARIANCE_PRIOR * column_variance
    ) * inverse_weight
    if column_variance > 0 and 1e-300 < variance < math.inf:
        fields[layout.PRECISION] = 1 / variance
        fields[layout.VARIANCE_RATIO] = min(max(variance / column_variance, 1e-50), 1e50)
