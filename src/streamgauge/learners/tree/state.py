"""The arrays of a group of Hoeffding trees, which share their settings and capacity."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.learners.preprocessing.features import Shape
from streamgauge.learners.preprocessing.raw_row import IS_CATEGORY, RawRow

# Fields of a node. A leaf has COLUMN = -1 and its leaf index in CHILD. A split has its left child
# in CHILD and its right child at the next index. A missing value goes to CHILD + MISSING_BRANCH.
COLUMN, CHILD, IS_EQUALITY, MISSING_BRANCH = range(4)
# Fields of a split. IMPORTANCE is its information gain times the weight that reached it.
THRESHOLD, IMPORTANCE = range(2)
# Fields of a leaf. BAYES_LEAD is the weight that naive Bayes got right, minus the majority's.
SEEN_WEIGHT, ATTEMPT_WEIGHT, BAYES_LEAD, DEPTH = range(4)
# Fields of a leaf's class. TOTAL_WEIGHT includes the estimate that was inherited from the parent.
TOTAL_WEIGHT, OBSERVED_WEIGHT, LOG_PRIOR = range(3)
# Fields of a numeric column's statistics, for one leaf and class. In a categorical column's
# statistics, WEIGHT is followed by the weight of each category bucket.
WEIGHT, MEAN, SQUARED_DEVIATIONS, MINIMUM, MAXIMUM, PRECISION, VARIANCE_RATIO = range(7)
# Offsets into `Trees.counts`.
CLASS_COUNT, RANDOM_STATE, IS_FULL = range(3)
# Values of `TreeSettings.leaf_prediction`.
MAJORITY, NAIVE_BAYES, ADAPTIVE = range(3)

CATEGORY_BUCKETS = 31
"""The first 30 categories of a column have a bucket each, and all later ones share the last."""

RANDOM_MODULUS = 2**31 - 1
INITIAL_LEAVES = 4


class TreeSettings(NamedTuple):
    grace_period: float
    grace_growth: float  # the grace period is at least this fraction of the leaf's weight
    delta: float
    tau: float
    scales_bound: bool  # whether the range of the gain is log2(classes) rather than 1
    max_depth: float
    max_bytes: float  # for each tree
    leaf_prediction: int
    samples_columns: bool


class Trees(NamedTuple):
    """The first axis of each array but ``counts`` and ``scratch`` is the tree."""

    nodes: NDArray[np.int32]  # node, field
    splits: FloatArray  # node, field
    leaves: FloatArray  # leaf, field
    leaf_classes: FloatArray  # leaf, class, field
    leaf_columns: NDArray[np.int32]  # leaf, slot: the sampled columns
    statistics: FloatArray  # leaf, slot, class, field
    leaf_counts: IntArray
    counts: IntArray
    scratch: FloatArray  # two rows with an element for each class
    settings: TreeSettings


def create_trees(
    tree_count: int, slot_count: int, shape: Shape, settings: TreeSettings, seed: int
) -> Trees:
    may_have_categories = shape.capacity > shape.columns
    field_count = CATEGORY_BUCKETS + 1 if may_have_categories else VARIANCE_RATIO + 1
    leaf_axes, node_axes = (tree_count, INITIAL_LEAVES), (tree_count, 2 * INITIAL_LEAVES)
    random_state = np.random.SeedSequence(seed).generate_state(1)[0] % (RANDOM_MODULUS - 1) + 1
    return Trees(
        nodes=np.zeros((*node_axes, MISSING_BRANCH + 1), np.int32),
        splits=np.zeros((*node_axes, IMPORTANCE + 1)),
        leaves=np.zeros((*leaf_axes, DEPTH + 1)),
        leaf_classes=np.zeros((*leaf_axes, shape.classes, LOG_PRIOR + 1)),
        leaf_columns=np.zeros((*leaf_axes, slot_count), np.int32),
        statistics=np.zeros((*leaf_axes, slot_count, shape.classes, field_count)),
        leaf_counts=np.zeros(tree_count, np.int64),
        counts=np.array([0, random_state, 0], np.int64),
        scratch=np.zeros((2, shape.classes)),
        settings=settings,
    )


def expand_trees(trees: Trees) -> Trees:
    """Return a copy with more leaves: twice as many, or as many as the byte budget allows."""
    capacity = trees.leaves.shape[1]
    bytes_per_leaf = trees.statistics[0, 0].nbytes
    new_capacity = min(2 * capacity, int(trees.settings.max_bytes // bytes_per_leaf))
    if new_capacity <= capacity:  # the budget counts only the classes and columns in use
        new_capacity = capacity + max(capacity // 8, 1)

    def resize(array: NDArray[Any]) -> NDArray[Any]:
        length = array.shape[1] // capacity * new_capacity
        resized = np.zeros((len(array), length, *array.shape[2:]), array.dtype)
        resized[:, : array.shape[1]] = array
        return resized

    names = ("nodes", "splits", "leaves", "leaf_classes", "leaf_columns", "statistics")
    expanded: dict[str, Any] = trees._asdict()
    expanded |= {name: resize(getattr(trees, name)) for name in names}
    expanded["counts"] = trees.counts.copy()
    expanded["counts"][IS_FULL] = 0
    return Trees(**expanded)


@inlined
def has_capacity(state: Any) -> bool:
    """Return whether each tree of ``state.trees`` has a free leaf."""
    return not state.trees.counts[IS_FULL]


@inlined
def compute_max_leaves(trees: Trees, slot_count: int, has_categories: bool) -> float:
    """Return the number of leaves that the byte budget allows for each tree.

    It depends on the classes and columns seen so far, not on the allocated arrays, whose size
    depends on how the stream is divided into batches.
    """
    class_capacity = 2
    while class_capacity < trees.counts[CLASS_COUNT]:
        class_capacity *= 2
    field_count = CATEGORY_BUCKETS + 1 if has_categories else VARIANCE_RATIO + 1
    return trees.settings.max_bytes / (8 * slot_count * class_capacity * field_count)


@inlined
def draw_uniform(trees: Trees) -> float:
    """Return a number in (0, 1) from the MINSTD generator (Park, Miller and Stockmeyer 1993)."""
    trees.counts[RANDOM_STATE] = trees.counts[RANDOM_STATE] * 48271 % RANDOM_MODULUS
    return float(trees.counts[RANDOM_STATE] / RANDOM_MODULUS)


@inlined
def get_column(trees: Trees, tree: int, leaf: int, slot: int) -> int:
    """Return the column that a slot of a leaf observes."""
    column = trees.leaf_columns[tree, leaf, slot] if trees.settings.samples_columns else slot
    return int(max(column, 0))  # lets the compiler omit the checks for a negative index


@inlined
def get_bucket(code: float) -> int:
    """Return the index of a category's weight in a column's statistics."""
    return 1 + (int(code) if 0 <= code < CATEGORY_BUCKETS else CATEGORY_BUCKETS - 1)


@inlined
def is_categorical(trees: Trees, row: RawRow, column: int) -> bool:
    return bool(
        row.scratch[IS_CATEGORY, column] != 0 and trees.statistics.shape[4] > CATEGORY_BUCKETS
    )
