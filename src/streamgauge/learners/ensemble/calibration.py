"""Online calibration of the most probable class, which never changes the predicted label.

Pooled logits grow with the experts' agreement, so they are overconfident wherever label noise
bounds the true probability. For each predicted class, a table counts the observed and the expected
errors at knots on −log q, where q is the probability of an error. The other classes' probabilities
are multiplied by the interpolated ratio of the two counts.
"""

import math

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined

KNOT_COUNT, KNOT_SPACING = 19, 0.35
PRIOR_ERRORS = 5.0  # added to both counts, so that the ratio starts at 1
MEMORY_ERRORS = 200.0  # the time constant of a knot, in expected errors
MIN_LEAD = 1e-6  # of the most probable class over the second
# The last axis of the table.
OBSERVED, EXPECTED = range(2)


def create_calibration_table(class_capacity: int) -> FloatArray:
    return np.zeros((class_capacity, KNOT_COUNT, EXPECTED + 1))


@inlined
def _locate_prediction(probabilities: FloatArray) -> tuple[int, float, int, float]:
    """Return the most probable class, q, the lower knot, and the weight of the upper knot."""
    best, q = 0, 0.0
    for k in range(1, len(probabilities)):
        q += min(probabilities[k], probabilities[best])
        best = k if probabilities[k] > probabilities[best] else best
    position = min(-math.log(q) / KNOT_SPACING, KNOT_COUNT - 1.0) if 0 < q < 1 else 0.0
    knot = min(int(position), KNOT_COUNT - 2)
    return best, q, knot, position - knot


@inlined
def apply_calibration(table: FloatArray, probabilities: FloatArray, out: FloatArray) -> None:
    """Write the calibrated ``probabilities`` to ``out``."""
    best, q, knot, fraction = _locate_prediction(probabilities)
    ratio = second = 0.0
    for i in range(2):
        observed, expected = table[best, knot + i, OBSERVED], table[best, knot + i, EXPECTED]
        knot_weight = fraction if i else 1 - fraction
        ratio += knot_weight * (observed + PRIOR_ERRORS) / (expected + PRIOR_ERRORS)
    for k in range(len(probabilities)):
        second = second if k == best else max(second, probabilities[k])
    ratio = min(ratio, (1 - MIN_LEAD) / (q + second)) if q > 0 else 1.0
    for k in range(len(probabilities)):
        out[k] = 1 - ratio * q if k == best else ratio * probabilities[k]


@inlined
def update_calibration(
    table: FloatArray, probabilities: FloatArray, label: int, weight: float
) -> None:
    """Count the outcome of the uncalibrated ``probabilities``."""
    best, q, knot, fraction = _locate_prediction(probabilities)
    for i in range(2):
        counts, knot_weight = table[best, knot + i], weight * (fraction if i else 1 - fraction)
        decay = 1 / (1 + knot_weight * q / MEMORY_ERRORS)
        counts[OBSERVED] = decay * (counts[OBSERVED] + knot_weight * (label != best))
        counts[EXPECTED] = decay * (counts[EXPECTED] + knot_weight * q)
