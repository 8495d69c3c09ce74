"""Validation of the parameters that trees and forests share."""

import math
from typing import Any

from streamgauge.errors import check_count, check_number, create_unknown_name_error
from streamgauge.learners.tree.state import ADAPTIVE, MAJORITY, NAIVE_BAYES, TreeSettings

_LEAF_PREDICTIONS = {"mc": MAJORITY, "nb": NAIVE_BAYES, "nba": ADAPTIVE}


def create_settings(model: Any, tree_count: int, *, is_forest: bool) -> TreeSettings:
    """Validate the tree parameters of ``model``. Its ``max_bytes`` covers ``tree_count`` trees."""
    if model.leaf_prediction not in [*_LEAF_PREDICTIONS]:
        raise create_unknown_name_error("leaf_prediction", model.leaf_prediction, _LEAF_PREDICTIONS)
    is_unlimited = model.max_depth is None
    return TreeSettings(
        grace_period=check_number("grace_period", model.grace_period, above=0),
        grace_growth=0.5 if is_forest else 0.0,
        delta=check_number("delta", model.delta, above=0, below=1),
        tau=check_number("tau", model.tau, minimum=0),
        scales_bound=not is_forest,
        max_depth=math.inf if is_unlimited else float(check_count("max_depth", model.max_depth, 0)),
        max_bytes=check_number("max_bytes", model.max_bytes, above=0) / tree_count,
        leaf_prediction=_LEAF_PREDICTIONS[model.leaf_prediction],
        samples_columns=is_forest,
    )
