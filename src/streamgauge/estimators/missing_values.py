"""The representation of missing values that a ``learn_one`` model accepts."""

import copy
import math
from collections.abc import Hashable, Mapping
from typing import Any

from streamgauge.estimators.introspection import get_last_step, is_river_class, iterate_components
from streamgauge.tabular.values import is_missing

type Row = dict[Hashable, Any]

UNCHANGED, NONE, OMITTED = REPRESENTATIONS = ("unchanged", "none", "omitted")
MAX_PROBED_KEYS = 32


class MissingValuePolicy:
    """Passes missing values to a model that accepts them, and omits their keys for any other.

    The first time that a key has a missing value, a copy of the model learns and predicts the row.
    If it raises an exception or predicts NaN, the next representation is tried.

    Attributes
    ----------
    representations
        The candidates, starting with the one in use.
    probed_keys
        The keys for which the representation in use has been tested.
    """

    def __init__(self, model: Any) -> None:
        components = list(iterate_components(model))
        self.probed_keys: list[Hashable] = []
        if not all(map(is_river_class, components)):
            self.representations = [UNCHANGED, OMITTED]
        elif any(get_last_step(component) is not component for component in components):
            self.representations = [NONE, OMITTED, UNCHANGED]  # River's imputers test for None
        else:  # NaN corrupts the statistics of River's predictors without an exception
            self.representations = [OMITTED]

    def apply(self, row: Row, model: Any, target: Any) -> Row:
        """Return ``row`` as ``model`` accepts it. ``target`` is any valid target, for the probe."""
        keys = [
            key
            for key, value in row.items()
            if (value != value if type(value) is float else is_missing(value))
        ]
        if not keys:
            return row
        may_probe = len(self.representations) > 1 and len(self.probed_keys) < MAX_PROBED_KEYS
        if may_probe and (new_keys := [key for key in keys if key not in self.probed_keys]):
            self.probed_keys += new_keys[:MAX_PROBED_KEYS]
            self._select_representation(row, keys, model, target)
        return _represent_missing(row, keys, self.representations[0])

    def _select_representation(self, row: Row, keys: list[Hashable], model: Any, y: Any) -> None:
        try:
            for index, name in enumerate(self.representations):
                if accepts_row(copy.deepcopy(model), _represent_missing(row, keys, name), y):
                    self.representations = self.representations[index:]
                    return
        except Exception:  # the model cannot be copied, so use River's convention
            self.representations = [OMITTED]


def _represent_missing(row: Row, keys: list[Hashable], representation: str) -> Row:
    if representation == UNCHANGED:
        return row
    if representation == NONE:
        return row | dict.fromkeys(keys)
    row = dict(row)
    for key in keys:
        del row[key]
    return row


def accepts_row(model: Any, row: Row, target: Any) -> bool:
    """Train ``model`` on ``row``, and return whether it then predicts without NaN or an error."""
    has_probabilities = hasattr(get_last_step(model), "predict_proba_one")
    try:
        for _ in range(2):  # some statistics are used only from the second row
            model.learn_one(dict(row), target)
        outputs = [model.predict_one(dict(row))]
        if has_probabilities and isinstance(scores := model.predict_proba_one(dict(row)), Mapping):
            outputs += scores.values()
    except NotImplementedError:  # River's default predict_proba_one
        return True
    except Exception:
        return False
    return not any(isinstance(value, float) and math.isnan(value) for value in outputs)
