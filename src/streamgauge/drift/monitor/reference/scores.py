"""The scores that a monitor tests, and the parameters of each kind of score."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray, IntArray
from streamgauge.drift.event import ChangeKind
from streamgauge.drift.monitor.reference import signals as sig

CHANGE_KINDS: tuple[ChangeKind, ...] = ("missing", "category", "level", "spread", "correlation")
MISSING_RATE, CATEGORY, LEVEL, SPREAD, CORRELATION = range(5)

MAX_CORRELATED_COLUMNS = 64
"""Correlations are monitored among this many numeric columns, because the cost is quadratic."""

_UNWHITENED_ROLES = (sig.NORMAL_SCORE, sig.RESIDUAL, sig.EXCEEDANCE)

# Weights in the false-alarm budget: one for each kind, then one for outliers. Level shifts are the
# most common change, and the slowest to detect in autocorrelated columns.
_BUDGET_WEIGHTS = np.array([0.04, 0.3, 0.8, 0.08, 0.08, 0.02])

# The dependence length that a score inherits from its columns: none, the one that remains after
# whitening, or the longest of any kind.
INHERIT_NONE, INHERIT_WHITENED, INHERIT_LONGEST = range(3)


class ScoreParameters(NamedTuple):
    """The constants that determine the thresholds of one kind of score, set by simulation.

    Attributes
    ----------
    extreme_value
        The size of a rare value, which may occur although the reference does not contain it.
    inheritance
        Which dependence length the score inherits from its columns.
    block_factor
        A dependent score is treated as constant over this many autocorrelation times.
    column_time_factor, min_time
        The score's autocorrelation time is at least this fraction of its columns', and at least
        ``min_time``. A rare category persists as long as the others do, even if the reference does
        not show it. So do an autocorrelated column's periods of high variance or extreme values.
    extreme_weight
        The weight of the most extreme reference sum in the scale of a dependent score.
    is_two_sided
        Whether a decrease raises an alarm too.
    min_sum
        The minimum upper threshold on a window's sum. One or two outliers are never an event,
        however long the reference is.
    """

    extreme_value: float
    inheritance: int
    block_factor: float
    column_time_factor: float = 0.0
    min_time: float = 1.0
    extreme_weight: float = 1.0
    is_two_sided: bool = True
    min_sum: float = 0.0


_CATEGORY = ScoreParameters(1.0, INHERIT_LONGEST, 2.0, column_time_factor=1.0)
_LEVEL = ScoreParameters(sig.MAX_INNOVATION, INHERIT_WHITENED, 0.6)
_UNWHITENED_LEVEL = _LEVEL._replace(extreme_weight=0.85)
_SPREAD = ScoreParameters(2.0, INHERIT_LONGEST, 1.0, column_time_factor=0.3, min_time=3.0)

# By kind and role. The role None is the default for its kind.
_PARAMETERS: dict[tuple[int, int | None], ScoreParameters] = {
    (MISSING_RATE, None): ScoreParameters(1.0, INHERIT_NONE, 2.0),
    (CATEGORY, None): _CATEGORY,
    (CATEGORY, sig.UNSEEN_CATEGORY): _CATEGORY._replace(is_two_sided=False),
    (LEVEL, None): _UNWHITENED_LEVEL,
    (LEVEL, sig.INNOVATION): _LEVEL,
    (LEVEL, sig.EXCEEDANCE): _UNWHITENED_LEVEL._replace(extreme_value=1.0, column_time_factor=0.6),
    (SPREAD, None): _SPREAD,
    (SPREAD, sig.OUTLIER): ScoreParameters(
        1.0, INHERIT_LONGEST, 1.0, column_time_factor=0.6, is_two_sided=False, min_sum=2.5
    ),
    (CORRELATION, None): _SPREAD._replace(extreme_value=sig.MAX_CLIPPED_INNOVATION**2),
}


class ScoreDefinitions(NamedTuple):
    """One element per score. A score is the product of two signals.

    For a score of a single column, the right signal is the constant 1 and both columns are equal.
    """

    left_signal: IntArray
    right_signal: IntArray
    kind: IntArray  # an index into CHANGE_KINDS
    role: IntArray  # the index of the left signal among its column's signals
    first_column: IntArray  # a row index of `SignalModel.layout`
    second_column: IntArray

    def has_role(self, kind: int, role: int) -> BoolArray:
        """Return a mask of the scores with this kind and role."""
        mask: BoolArray = (self.kind == kind) & (self.role == role)
        return mask

    @property
    def is_outlier_rate(self) -> BoolArray:
        return self.has_role(SPREAD, sig.OUTLIER)

    def get_parameters(self) -> np.recarray[Any, Any]:
        """Return the `ScoreParameters` of each score, as a record array."""
        keys = zip(self.kind.tolist(), self.role.tolist(), strict=True)
        records = [_PARAMETERS.get((kind, role), _PARAMETERS[kind, None]) for kind, role in keys]
        return np.rec.fromarrays(list(zip(*records, strict=True)), names=ScoreParameters._fields)

    def compute_budget_fractions(self) -> FloatArray:
        """Split the budget among the kinds that are present, then evenly within each kind."""
        groups = np.where(self.is_outlier_rate, len(CHANGE_KINDS), self.kind)
        fractions: FloatArray = _BUDGET_WEIGHTS[groups] / np.bincount(groups)[groups]
        fractions /= fractions.sum()
        return fractions


def define_scores(model: sig.SignalModel, unwhitened_columns: set[int]) -> ScoreDefinitions:
    """Define all scores. The level of ``unwhitened_columns`` is also tested without whitening."""
    records, numeric = [], []
    for j, (_, offset, width, lookup_row, _) in enumerate(model.layout.tolist()):
        kinds = {sig.MISSING: MISSING_RATE}
        if lookup_row >= 0:
            kinds |= dict.fromkeys(range(sig.UNSEEN_CATEGORY, width), CATEGORY)
        elif model.parameters[j, sig.INNOVATION_SCALE]:  # zero if all values were missing
            kinds |= {sig.INNOVATION: LEVEL, sig.MAGNITUDE: SPREAD, sig.OUTLIER: SPREAD}
            kinds |= dict.fromkeys(_UNWHITENED_ROLES if j in unwhitened_columns else (), LEVEL)
            numeric.append((j, offset + sig.CLIPPED_INNOVATION))
        records += [(offset + role, 0, kind, role, j, j) for role, kind in kinds.items()]
    for (i, left), (j, right) in combinations(numeric[:MAX_CORRELATED_COLUMNS], 2):
        records.append((left, right, CORRELATION, sig.CLIPPED_INNOVATION, i, j))
    return ScoreDefinitions(*np.array(records, dtype=np.int64).T.copy())
