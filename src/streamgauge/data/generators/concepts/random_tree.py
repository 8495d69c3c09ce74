"""The random decision tree concept (Domingos and Hulten, 2000)."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.data.generators.concepts.base import (
    MAX_FEATURES,
    Columns,
    Concept,
    Sample,
    check_integer,
    create_numeric_columns,
)
from streamgauge.errors import InputError, check_count, check_number
from streamgauge.tabular.targets import MAX_CLASSES

_MAX_NODES = 100_000
_MAX_CATEGORIES = 100
_MAX_DEPTH = 100
_BLOCK_ROWS = 4_096  # keeps the rows in the CPU cache across the levels of the tree


class Tree(NamedTuple):
    """A decision tree with one entry per node. The root is node 0.

    A row moves from node ``i`` to ``children[i, int(x[features[i]] + offsets[i])]``. The offset is
    one minus the threshold for a numeric feature, and zero for a categorical one. Every child of a
    leaf is the leaf itself.
    """

    features: IntArray
    offsets: FloatArray
    children: IntArray
    labels: IntArray


@dataclass(frozen=True)
class RandomTree(Concept):
    """Uniform features, classified by a decision tree with random splits and leaf classes.

    Parameters
    ----------
    numeric_features : int, default=5
        Number of features uniform on [0, 1].
    categorical_features : int, default=5
        Number of categorical features. Each is tested at most once on a path.
    categories : int, default=5
        Number of values of each categorical feature.
    classes : int, default=2
        Number of classes.
    max_depth : int, default=5
        The depth at which every node is a leaf. The tree is limited to 100,000 nodes.
    first_leaf_depth : int, default=3
        The smallest depth at which a node can be a leaf.
    leaf_fraction : float, default=0.15
        Probability that a node between those two depths is a leaf.
    seed : int, default=0
        Seed of the tree.

    References
    ----------
    Domingos and Hulten (2000), Mining high-speed data streams.
    """

    numeric_features: int = 5
    categorical_features: int = 5
    categories: int = 5
    classes: int = 2
    max_depth: int = 5
    first_leaf_depth: int = 3
    leaf_fraction: float = 0.15
    seed: int = 0

    def __post_init__(self) -> None:
        numeric_count = check_integer("numeric_features", self.numeric_features, 0, MAX_FEATURES)
        check_integer(
            "categorical_features", self.categorical_features, int(not numeric_count), MAX_FEATURES
        )
        check_integer("categories", self.categories, 2, _MAX_CATEGORIES)
        check_integer("classes", self.classes, 2, MAX_CLASSES)
        check_integer("max_depth", self.max_depth, 1, _MAX_DEPTH)
        check_count("first_leaf_depth", self.first_leaf_depth)
        check_number("leaf_fraction", self.leaf_fraction, minimum=0, maximum=1)
        check_count("seed", self.seed, minimum=0)

    @property
    def class_count(self) -> int:
        return self.classes

    def get_columns(self) -> Columns:
        values = tuple(f"value {k + 1}" for k in range(self.categories))
        categorical = {f"c{j + 1}": values for j in range(self.categorical_features)}
        return create_numeric_columns(self.numeric_features) | categorical

    @cached_property
    def tree(self) -> Tree:
        """The decision tree, built breadth first."""
        rng = np.random.default_rng(self.seed)
        feature_count = self.numeric_features + self.categorical_features
        # Each node's depth, numeric ranges, and the categorical features tested above it.
        nodes: list[tuple[int, dict[int, tuple[float, float]], set[int]]] = [(0, {}, set())]
        splits = []
        for index, (depth, ranges, tested) in enumerate(nodes):  # nodes grows during the loop
            children = [index] * self.categories
            if (
                depth == self.max_depth
                or len(tested) == feature_count
                or (depth >= self.first_leaf_depth and rng.random() < self.leaf_fraction)
            ):
                splits.append((0, 0.0, children))
                continue
            while (feature := int(rng.random() * feature_count)) in tested:
                pass
            if feature < self.numeric_features:
                low, high = ranges.get(feature, (0.0, 1.0))
                threshold = low + (high - low) * rng.random()
                offset, parts = 1 - threshold, ((low, threshold), (threshold, high))
                new_nodes = [(depth + 1, ranges | {feature: part}, tested) for part in parts]
            else:
                offset, new_nodes = 0.0, [(depth + 1, ranges, tested | {feature})] * self.categories
            children[: len(new_nodes)] = range(len(nodes), len(nodes) + len(new_nodes))
            splits.append((feature, offset, children))
            nodes += new_nodes
            if len(nodes) > _MAX_NODES:
                raise InputError(
                    f"The tree has more than {_MAX_NODES:,} nodes. Reduce max_depth="
                    f"{self.max_depth} or increase leaf_fraction={self.leaf_fraction}."
                )
        features, offsets, child_table = map(np.array, zip(*splits, strict=True))
        return Tree(features, offsets, child_table, rng.integers(self.classes, size=len(nodes)))

    def draw_sample(self, rng: Generator, row_indices: IntArray) -> Sample:
        X = np.empty((len(row_indices), self.numeric_features + self.categorical_features))
        labels = np.empty(len(X), np.int64)
        for start in range(0, len(X), _BLOCK_ROWS):
            block = X[start : start + _BLOCK_ROWS]
            columns = np.empty(block.shape[::-1])
            rng.random(out=columns[: self.numeric_features])
            categorical = columns[self.numeric_features :]
            categorical[:] = rng.integers(self.categories, size=categorical.shape, dtype=np.uint16)
            block[:] = columns.T
            labels[start : start + _BLOCK_ROWS] = self._classify_rows(block)
        return X, labels

    def _classify_rows(self, X: FloatArray) -> IntArray:
        tree, row_starts = self.tree, np.arange(0, X.size, X.shape[1])
        branches = (X[:, tree.features[0]] + tree.offsets[0]).astype(np.int64)
        nodes: IntArray = tree.children[0].take(branches)
        for _ in range(1, self.max_depth):
            values = X.take(row_starts + tree.features.take(nodes))
            branches = (values + tree.offsets.take(nodes)).astype(np.int64)
            nodes = tree.children.take(nodes * self.categories + branches)
        return tree.labels.take(nodes)
