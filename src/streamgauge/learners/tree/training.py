"""Prediction and training of one tree in a group."""

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined, not_inlined
from streamgauge.learners.preprocessing.raw_row import RawRow
from streamgauge.learners.tree import state as layout
from streamgauge.learners.tree.leaves import find_leaf_node, predict_leaf, update_leaf
from streamgauge.learners.tree.splitting import attempt_split, reset_leaf
from streamgauge.learners.tree.state import Trees


@not_inlined
def predict_tree(
    trees: Trees, tree: int, row: RawRow, out: FloatArray
) -> tuple[int, int, int, int]:
    """Write the tree's class probabilities to ``out``.

    Return the leaf's node, and its most probable, majority and naive Bayes classes. The node is -1
    for a tree that has not learned a row.
    """
    if trees.leaf_counts[tree] == 0:
        for k in range(len(out)):
            out[k] = 1 / len(out)
        return -1, 0, 0, 0
    node = find_leaf_node(trees, tree, row)
    best, majority, bayes = predict_leaf(
        trees, tree, trees.nodes[tree, node, layout.CHILD], row, out
    )
    return node, best, majority, bayes


@inlined
def train_tree(
    trees: Trees,
    tree: int,
    prediction: tuple[int, int, int, int],
    row: RawRow,
    label: int,
    weight: float,
) -> None:
    """Learn the row, given the result of `predict_tree` for it."""
    node, _, majority, bayes = prediction
    if node < 0:
        node, trees.leaf_counts[tree] = 0, 1
        reset_leaf(trees, tree, 0, 0, 0.0, row)
    leaf = trees.nodes[tree, node, layout.CHILD]
    fields, settings = trees.leaves[tree, leaf], trees.settings
    fields[layout.BAYES_LEAD] += weight * (int(bayes == label) - int(majority == label))
    update_leaf(trees, tree, leaf, row, label, weight)
    grace_period = max(settings.grace_period, settings.grace_growth * fields[layout.ATTEMPT_WEIGHT])
    if fields[layout.SEEN_WEIGHT] - fields[layout.ATTEMPT_WEIGHT] >= grace_period:
        attempt_split(trees, tree, node, row)
