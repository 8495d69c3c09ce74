"""Least-squares gradient boosting on a fixed dataset, with Blend's tree fitting."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled
from streamgauge.learners.blend.tree_fitting import (
    DEPTH,
    EDGE_COUNT,
    L2_PENALTY,
    LEAF_COUNT,
    fit_splits,
)

type InputMatrix = NDArray[np.float32]
"""C-ordered rows by columns, without missing values."""

TREE_COUNT = 100
SHRINKAGE = 0.1
MAX_FEATURES_PER_TREE = 8
_BLOCK_ROWS = 256
# Half of the bin edges are in the tails, to which drift moves rows.
_EDGE_QUANTILES = (1 - np.cos(np.linspace(0, np.pi, EDGE_COUNT + 2)[1:-1])) / 2


class BoostedModel(NamedTuple):
    """Complete trees as (trees, nodes) arrays, in the node order of `fit_splits`."""

    intercept: float
    features: IntArray
    thresholds: FloatArray
    leaf_values: FloatArray

    def predict(self, inputs: InputMatrix) -> FloatArray:
        """Return the prediction for each row."""
        predictions = np.full(len(inputs), self.intercept)
        _add_trees(self.features, self.thresholds, self.leaf_values, inputs, predictions)
        return predictions


def fit_boosted_model(inputs: InputMatrix, targets: FloatArray) -> BoostedModel:
    """Fit ``targets``. The result is deterministic."""
    rng, (row_count, column_count) = np.random.default_rng(0), inputs.shape
    columns = np.ascontiguousarray(inputs.T, dtype=np.float64)
    edges = np.sort(columns)[:, (_EDGE_QUANTILES * row_count).astype(np.intp)]
    bins = np.array(list(map(np.searchsorted, edges, columns, strict=True)), dtype=np.uint8)
    shape = TREE_COUNT, LEAF_COUNT
    model = BoostedModel(
        float(targets.mean()), np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape)
    )
    scale = float(targets.std()) or 1.0
    gradients = np.column_stack([(targets - model.intercept) / scale, np.ones(row_count)])
    leaves, importances = np.empty(row_count, np.uint8), np.full(column_count, np.inf)
    for features, thresholds, values in zip(*model[1:], strict=True):
        # Half of a tree's features are untried or had the greatest gain, and half are random.
        ranking, half = np.argsort(-importances, kind="stable"), MAX_FEATURES_PER_TREE // 2
        subset = np.append(ranking[:half], rng.permutation(ranking[half:])[:half])
        subset_edges, gains = np.ascontiguousarray(edges[subset]), np.zeros(len(subset))
        _fit_splits(bins[subset], subset_edges, gradients, features, thresholds, gains, leaves)
        features[:], importances[subset] = subset[features], gains
        counts = np.bincount(leaves, minlength=LEAF_COUNT) + L2_PENALTY
        steps = SHRINKAGE * np.bincount(leaves, gradients[:, 0], LEAF_COUNT) / counts
        gradients[:, 0] -= steps[leaves]
        values[:] = scale * steps
    return model


@compiled
def _fit_splits(
    bins: NDArray[np.uint8],
    edges: FloatArray,
    gradients: FloatArray,
    features: IntArray,
    thresholds: FloatArray,
    gains: FloatArray,
    leaves: NDArray[np.uint8],
) -> None:
    fit_splits(bins, edges, gradients, features, thresholds, gains, leaves)


@compiled
def _add_trees(
    features: IntArray,
    thresholds: FloatArray,
    leaf_values: FloatArray,
    inputs: InputMatrix,
    predictions: FloatArray,
) -> None:
    # The rows of a block descend together, so that their comparisons overlap in the pipeline.
    nodes = np.empty(_BLOCK_ROWS, np.uint32)  # unsigned: no check for a negative index
    for start in range(0, len(inputs), _BLOCK_ROWS):
        block, out = inputs[start : start + _BLOCK_ROWS], predictions[start : start + _BLOCK_ROWS]
        for tree in range(len(features)):
            columns, limits, values = features[tree], thresholds[tree], leaf_values[tree]
            for i in range(len(block)):
                nodes[i] = 2 + (block[i, np.uint32(columns[1])] > limits[1])
            for _ in range(DEPTH - 1):
                for i in range(len(block)):
                    node = nodes[i]
                    nodes[i] = 2 * node + (block[i, np.uint32(columns[node])] > limits[node])
            for i in range(len(block)):
                out[i] += values[np.uint32(nodes[i] - LEAF_COUNT)]
