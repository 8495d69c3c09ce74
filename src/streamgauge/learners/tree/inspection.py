"""Text and feature importances of trained trees."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.escaping import escape_single_line
from streamgauge.learners.tree import state as layout
from streamgauge.learners.tree.state import Trees
from streamgauge.tabular.schema import Schema


def compute_importances(trees: Trees, tree_indices: Iterable[int], column_count: int) -> FloatArray:
    """Return each input column's fraction of the trees' weighted information gain."""
    gains = np.zeros(column_count)
    for tree in tree_indices:
        node_count = max(2 * trees.leaf_counts[tree] - 1, 0)
        columns = trees.nodes[tree, :node_count, layout.COLUMN]
        nodes = np.flatnonzero((columns >= 0) & (columns < column_count))
        np.add.at(gains, columns[nodes], trees.splits[tree, nodes, layout.IMPORTANCE])
    return gains / gains.sum() if gains.any() else gains


def format_tree(trees: Trees, schema: Schema, labels: Sequence[Hashable]) -> str:
    """Return the first tree as indented conditions, with each leaf's majority class."""
    lines, stack = [], [(0, 0, "")] * bool(trees.leaf_counts[0])
    while stack:
        node, depth, condition = stack.pop()
        column, child, *_ = trees.nodes[0, node].tolist()
        if condition:
            lines.append("    " * (depth - 1) + condition)
        if column < 0:
            weights = trees.leaf_classes[0, child, : len(labels), layout.TOTAL_WEIGHT]
            fraction = weights.max() / weights.sum()
            label = labels[int(weights.argmax())]
            lines.append("    " * depth + f"class {label} ({fraction:.0%} of {weights.sum():,.0f})")
        else:
            left, right = _format_conditions(trees, node, schema)
            stack += [(child + 1, depth + 1, right), (child, depth + 1, left)]
    return "\n".join(map(escape_single_line, lines))


def _format_conditions(trees: Trees, node: int, schema: Schema) -> tuple[str, str]:
    column, _, is_equality, _ = trees.nodes[0, node].tolist()
    threshold = trees.splits[0, node, layout.THRESHOLD]
    names = schema.names or [f"x[{j}]" for j in range(schema.column_count)]
    name = names[column] if column < len(names) else f"late key {column - len(names) + 1}"
    if not is_equality:
        return f"{name} <= {threshold:.6g}", f"{name} > {threshold:.6g}"
    categories = list(schema.category_codes.get(column, ()))[: layout.CATEGORY_BUCKETS - 1]
    value = repr(categories[int(threshold) - 1]) if threshold <= len(categories) else "(other)"
    return f"{name} = {value}", f"{name} != {value}"
