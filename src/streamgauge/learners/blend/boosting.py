"""Blend's boosted regression trees, which are refitted one at a time on the recent rows.

The oldest tree is replaced by a shrunken fit to the residuals of the others (backfitting), so the
mean cost per row is constant. Between refits, each row takes a gradient step on its leaves.

The trees use the original units, because stored z-scores become invalid as the moments change.
Their sum models the target's deviation from its running mean.
"""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined, subroutine
from streamgauge.learners.blend.neighbors import compute_slot_count
from streamgauge.learners.blend.tree_fitting import (
    DEPTH,
    EDGE_COUNT,
    L2_PENALTY,
    LEAF_COUNT,
    bin_column,
    fit_splits,
)
from streamgauge.learners.preprocessing.features import Shape
from streamgauge.learners.preprocessing.scaling import MAX_Z_SCORE, clip, is_present

TREE_COUNT = 24
SHRINKAGE = 0.4
ONLINE_RATE = 0.2  # the fraction of a row's error that its gradient step removes
# A tree is refitted after the stored rows divided by REFITS_PER_BUFFER, or MIN_REFIT_PERIOD rows.
REFITS_PER_BUFFER, MIN_REFIT_PERIOD = 16, 12
FEATURES_PER_TREE = 6
MAX_ADDED_FEATURES = 32  # the one-hot and late features that the trees use
# Rows of `BoostedTrees.nodes`. A leaf's value is the sum of the last two.
THRESHOLD, FITTED_VALUE, ONLINE_VALUE = range(3)
# Rows of `BoostedTrees.outcomes`. RESIDUAL is the target minus the fitted values.
RESIDUAL, SAMPLE_WEIGHT = range(2)
# Rows of `BoostedTrees.selection`. Each refit adds a feature's IMPORTANCE to its PRIORITY.
IMPORTANCE, PRIORITY = range(2)
# Offsets into `BoostedTrees.counts`.
REFIT_COUNT, ROWS_SINCE_REFIT = range(2)


class BoostedTrees(NamedTuple):
    split_features: IntArray  # (trees, nodes)
    nodes: FloatArray  # (trees, rows, nodes or leaves)
    inputs: FloatArray  # (features, slots); row r is in slot r modulo the slot count
    outcomes: FloatArray
    selection: FloatArray
    counts: IntArray
    scratch: FloatArray  # the latest row's inputs


def create_boosted_trees(shape: Shape, is_enabled: bool) -> BoostedTrees:
    tree_count, slot_count = (TREE_COUNT, 2 * compute_slot_count(shape)) if is_enabled else (0, 0)
    feature_count = min(shape.capacity, shape.columns + MAX_ADDED_FEATURES) if is_enabled else 0
    nodes = np.zeros((tree_count, ONLINE_VALUE + 1, LEAF_COUNT))
    nodes[:, THRESHOLD] = math.inf
    return BoostedTrees(
        split_features=np.zeros((tree_count, LEAF_COUNT), np.int64),
        nodes=nodes,
        inputs=np.zeros((feature_count, slot_count)),
        outcomes=np.zeros((SAMPLE_WEIGHT + 1, slot_count)),
        selection=np.ones((PRIORITY + 1, feature_count)),
        counts=np.zeros(ROWS_SINCE_REFIT + 1, np.int64),
        scratch=np.zeros(feature_count),
    )


@inlined
def load_input(trees: BoostedTrees, feature_index: int, value: float) -> None:
    """Set one input of the current row. A missing value sorts below every number."""
    if feature_index < len(trees.scratch):
        trees.scratch[feature_index] = value if is_present(value) else -math.inf


@inlined
def _find_leaf(trees: BoostedTrees, tree: int, inputs: FloatArray) -> int:
    features, thresholds = trees.split_features[tree], trees.nodes[tree, THRESHOLD]
    node = np.uint32(1)  # an unsigned index needs no check for a negative value
    for _ in range(DEPTH):
        node = np.uint32(2 * node + (inputs[np.uint32(features[node])] > thresholds[node]))
    return int(node - LEAF_COUNT)


@inlined
def predict_trees(trees: BoostedTrees) -> float:
    """Return the predicted deviation from the target's mean, for the loaded inputs."""
    total = 0.0
    for tree in range(len(trees.nodes)):
        leaf = _find_leaf(trees, tree, trees.scratch)
        total += trees.nodes[tree, FITTED_VALUE, leaf] + trees.nodes[tree, ONLINE_VALUE, leaf]
    return total


@inlined
def update_trees(
    trees: BoostedTrees, row_index: int, y: float, error: float, weight: float
) -> bool:
    """Learn the row of the loaded inputs. Return whether `refit_oldest_tree` is due."""
    slot_count, step = trees.outcomes.shape[1], min(ONLINE_RATE * weight, 1.0) * error / TREE_COUNT
    slot = row_index % slot_count
    for tree in range(len(trees.nodes)):
        leaf = _find_leaf(trees, tree, trees.scratch)
        y -= trees.nodes[tree, FITTED_VALUE, leaf]
        trees.nodes[tree, ONLINE_VALUE, leaf] += step
    for j in range(len(trees.scratch)):
        trees.inputs[j, slot] = trees.scratch[j]
    trees.outcomes[RESIDUAL, slot], trees.outcomes[SAMPLE_WEIGHT, slot] = y, weight
    trees.counts[ROWS_SINCE_REFIT] += 1
    period = max(min(row_index + 1, slot_count) // REFITS_PER_BUFFER, MIN_REFIT_PERIOD)
    return bool(trees.counts[ROWS_SINCE_REFIT] >= period)


@inlined
def _select_features(selection: FloatArray, feature_count: int, selected: IntArray) -> None:
    """Select features by weighted round robin, so that important ones are in most trees."""
    for k in range(len(selected)):
        best = 0
        for j in range(feature_count):
            best = j if selection[PRIORITY, j] > selection[PRIORITY, best] else best
        selected[k], selection[PRIORITY, best] = best, 0.0
    for j in range(feature_count):
        selection[PRIORITY, j] += selection[IMPORTANCE, j] + 0.1 / feature_count


@subroutine
def refit_oldest_tree(
    trees: BoostedTrees, row_count: int, feature_count: int, mean: float, std: float
) -> None:
    """Replace one tree. ``mean`` and ``std`` are the target's, and ``std`` must be positive."""
    row_count = min(row_count, trees.outcomes.shape[1])
    feature_count, refit_count = min(feature_count, len(trees.scratch)), trees.counts[REFIT_COUNT]
    trees.counts[REFIT_COUNT], trees.counts[ROWS_SINCE_REFIT] = refit_count + 1, 0
    tree, selected_count = refit_count % TREE_COUNT, min(feature_count, FEATURES_PER_TREE)
    nodes, features = trees.nodes[tree], trees.split_features[tree]
    residuals, weights = trees.outcomes[RESIDUAL], trees.outcomes[SAMPLE_WEIGHT]
    gradients, leaves = np.empty((row_count, 2)), np.empty(row_count, np.uint8)
    for i in range(row_count):
        residuals[i] += nodes[FITTED_VALUE, _find_leaf(trees, tree, trees.inputs[:, i])]
        z = clip((residuals[i] - mean) / std, -MAX_Z_SCORE, MAX_Z_SCORE)
        gradients[i, 0], gradients[i, 1] = weights[i] * z, weights[i]

    selected, gains = np.empty(selected_count, np.int64), np.empty(selected_count)
    bins = np.empty((selected_count, row_count), np.uint8)
    edges = np.empty((selected_count, EDGE_COUNT))
    _select_features(trees.selection, feature_count, selected)
    for k in range(selected_count):
        column, gains[k] = trees.inputs[selected[k], :row_count], 0.0
        bin_column(column, refit_count * EDGE_COUNT, edges[k], bins[k])
    fit_splits(bins, edges, gradients, features, nodes[THRESHOLD], gains, leaves)
    total_gain = 1e-30
    for k in range(selected_count):
        total_gain += gains[k]
    for k in range(selected_count):
        importance = trees.selection[IMPORTANCE, selected[k]]
        trees.selection[IMPORTANCE, selected[k]] = (importance + gains[k] / total_gain) / 2
    for node in range(1, LEAF_COUNT):
        features[node] = selected[features[node]]

    sums = np.empty((LEAF_COUNT, 2))
    for leaf in range(LEAF_COUNT):
        sums[leaf, 0], sums[leaf, 1] = 0.0, L2_PENALTY
    for i in range(row_count):
        sums[leaves[i], 0] += gradients[i, 0]
        sums[leaves[i], 1] += gradients[i, 1]
    for leaf in range(LEAF_COUNT):
        nodes[FITTED_VALUE, leaf] = SHRINKAGE * std * sums[leaf, 0] / sums[leaf, 1]
        nodes[ONLINE_VALUE, leaf] = 0.0
    for i in range(row_count):
        residuals[i] -= nodes[FITTED_VALUE, leaves[i]]
