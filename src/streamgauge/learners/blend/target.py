"""Blend's standardization of the target, and its handling of level shifts.

A z-score is clipped, and the moments need several blocks of rows to follow a level shift beyond the
limit. `SHIFT_ROWS` consecutive targets beyond one limit are treated as a shift rather than as
outliers, and the last of them is predicted for as long as it remains beyond the limit.
"""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.learners.pending import CAPACITY
from streamgauge.learners.preprocessing.features import DIVERGED_Z_SCORE
from streamgauge.learners.preprocessing.scaling import clip

SHIFT_ROWS = 3
# Offsets into `TargetScale.scratch`.
MEAN, STD, Z_LIMIT = range(3)
# Offsets into `TargetScale.shift`. RUN_LENGTH is negative for targets below the lower limit.
RUN_LENGTH, LEVEL = range(2)


class TargetScale(NamedTuple):
    shift: FloatArray
    served_moments: FloatArray  # the MEAN and STD for each entry of the pending outputs
    scratch: FloatArray


def create_target_scale() -> TargetScale:
    return TargetScale(np.zeros(LEVEL + 1), np.zeros((CAPACITY, STD + 1)), np.zeros(Z_LIMIT + 1))


@inlined
def scale_deviation(scale: TargetScale, deviation: float) -> float:
    """Return the clipped z-score of a deviation from the mean, or 0 for a constant target."""
    std, limit = scale.scratch[STD], scale.scratch[Z_LIMIT]
    return clip(deviation / std, -limit, limit) if std > 0 else 0.0


@inlined
def record_moments(scale: TargetScale, index: int) -> None:
    moments = scale.served_moments[index]
    moments[MEAN], moments[STD] = scale.scratch[MEAN], scale.scratch[STD]


@inlined
def rescale_output(scale: TargetScale, index: int, z: float) -> float:
    """Convert a z-score from the moments recorded at ``index`` to the current ones."""
    moments = scale.served_moments[index]
    return scale_deviation(scale, moments[MEAN] - scale.scratch[MEAN] + moments[STD] * z)


@inlined
def _get_side(scale: TargetScale, y: float) -> int:
    """Return 1 above the upper limit, -1 below the lower limit, and otherwise 0."""
    deviation, limit = y - scale.scratch[MEAN], scale.scratch[STD] * scale.scratch[Z_LIMIT]
    return int(deviation > limit) - int(deviation < -limit)


@inlined
def unscale_output(scale: TargetScale, z: float) -> float:
    """Return the level of a current shift, or else ``z`` in the target's units."""
    if _get_side(scale, scale.shift[LEVEL]) * scale.shift[RUN_LENGTH] >= SHIFT_ROWS:
        return float(scale.shift[LEVEL])
    limit = scale.scratch[Z_LIMIT]
    z = clip(z, -limit, limit) if abs(z) < DIVERGED_Z_SCORE else z
    return float(scale.scratch[MEAN] + scale.scratch[STD] * z)


@inlined
def update_shift(scale: TargetScale, y: float, weight: float) -> float:
    """Count a target. Return it, but clipped if it is an outlier rather than part of a shift."""
    shift, side, step = scale.shift, _get_side(scale, y), min(weight, 1.0)
    if side * shift[RUN_LENGTH] > 0:
        shift[RUN_LENGTH] += side * step
        shift[LEVEL] = (1 - step) * shift[LEVEL] + step * y
    else:
        shift[RUN_LENGTH], shift[LEVEL] = side * step, y
    if side == 0 or abs(shift[RUN_LENGTH]) >= SHIFT_ROWS or scale.scratch[Z_LIMIT] == 0:
        return y
    return float(scale.scratch[MEAN] + side * scale.scratch[STD] * scale.scratch[Z_LIMIT])
