"""Least-squares fitting of one complete binary tree, level by level, from histograms.

The root is node 1, and the children of node n are 2n and 2n + 1. A row goes to the second child if
its value is greater than the threshold. A node that is not split has an infinite threshold.
"""

import math

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined, subroutine
from streamgauge.learners.blend.neighbors import sample_index

DEPTH = 6
LEAF_COUNT = 2**DEPTH
EDGE_COUNT = 31
L2_PENALTY = 5.0
# A split must exceed the best gain by this much, so that rounding does not break ties.
GAIN_TOLERANCE = 1e-9


@inlined
def bin_column(
    values: FloatArray, first_sample: int, edges: FloatArray, bins: NDArray[np.uint8]
) -> None:
    """Write a sorted sample of ``values`` to ``edges``, and each value's bin to ``bins``."""
    for e in range(EDGE_COUNT):
        edge, position = values[sample_index(first_sample + e, len(values))], e
        while position > 0 and edges[position - 1] > edge:
            edges[position] = edges[position - 1]
            position -= 1
        edges[position] = edge
    for i in range(len(values)):
        bin_index = 0
        for e in range(EDGE_COUNT):
            bin_index += values[i] > edges[e]
        bins[i] = bin_index


@inlined
def _find_splits(histogram: FloatArray, node_count: int, gains: FloatArray, bins: IntArray) -> None:
    """Raise ``gains`` where a split of this feature is better, and write its bin or else -1."""
    for b in range(1, EDGE_COUNT + 1):
        previous, current = histogram[b - 1], histogram[b]
        for k in range(2 * node_count):
            current[k] += previous[k]
    totals = histogram[EDGE_COUNT]
    for n in range(node_count):
        bins[n] = -1
    for b in range(EDGE_COUNT):
        sums = histogram[b]
        for n in range(node_count):
            left, left_weight = sums[2 * n], sums[2 * n + 1] + L2_PENALTY
            total, weight = totals[2 * n], totals[2 * n + 1] + L2_PENALTY
            right, right_weight = total - left, weight - left_weight + L2_PENALTY
            gain = left * left / left_weight + right * right / right_weight - total * total / weight
            is_better = gain > gains[n] + GAIN_TOLERANCE
            gains[n], bins[n] = gain if is_better else gains[n], b if is_better else bins[n]


@subroutine
def fit_splits(
    bins: NDArray[np.uint8],
    edges: FloatArray,
    gradients: FloatArray,
    features: IntArray,
    thresholds: FloatArray,
    feature_gains: FloatArray,
    leaves: NDArray[np.uint8],
) -> None:
    """Write each node's split to ``features`` and ``thresholds``, and each row's leaf.

    ``gradients`` has each row's weighted residual and weight. ``features`` indexes ``bins``.
    """
    histogram, gains = np.empty((EDGE_COUNT + 1, LEAF_COUNT)), np.empty(LEAF_COUNT)
    split_bins, candidates = np.empty(LEAF_COUNT, np.int64), np.empty(LEAF_COUNT, np.int64)
    for i in range(len(leaves)):
        leaves[i] = 0
    for level in range(DEPTH):
        node_count = 1 << level
        for n in range(node_count):
            gains[n], split_bins[n] = 0.0, EDGE_COUNT
            features[node_count + n], thresholds[node_count + n] = 0, math.inf
        for j in range(len(bins)):
            for b in range(EDGE_COUNT + 1):
                for k in range(2 * node_count):
                    histogram[b, k] = 0.0
            for i in range(len(leaves)):
                row, offset = histogram[bins[j, i]], np.uint32(2 * leaves[i])
                row[offset] += gradients[i, 0]
                row[np.uint32(offset + 1)] += gradients[i, 1]
            _find_splits(histogram, node_count, gains, candidates)
            for n in range(node_count):
                if candidates[n] >= 0:
                    split_bins[n], features[node_count + n] = candidates[n], j
                    thresholds[node_count + n] = edges[j, candidates[n]]
        for n in range(node_count):
            feature_gains[features[node_count + n]] += gains[n]
        for i in range(len(leaves)):
            node = leaves[i]
            leaves[i] = 2 * node + (bins[features[node_count + node], i] > split_bins[node])
