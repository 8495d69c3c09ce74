"""The limit on a run of equal values, which finds a stuck column whose values often repeat."""

import math

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.drift.monitor.checks.base import drop_missing, find_runs
from streamgauge.drift.monitor.groups.windows import BLOCK_ROWS

# Offsets into a column's run. A limit of 0 disables the test.
RUN_LENGTH, RUN_LIMIT, RUN_SIZE = range(3)

MAX_REPEAT_FRACTION = 0.85
"""A column that repeats its value more often than this is never stuck."""

_MIN_LIMIT, _LONGEST_RUN_FACTOR, _RUN_PROBABILITY = 16, 4, 1e-7


def fit_run_limit(values: FloatArray) -> float:
    """Return a length beyond the runs of ``values``, and of independent rows like them."""
    if not len(values := drop_missing(values)):
        return 0.0
    lengths, frequencies = find_runs(values)[1], find_runs(np.sort(values))[1]
    fraction = max(len(values) - len(lengths), int(frequencies.max())) / len(values)
    probability = fraction + 1 / math.sqrt(len(values))  # two standard errors
    if fraction >= MAX_REPEAT_FRACTION or probability >= 1:
        return 0.0
    geometric_limit = math.log(_RUN_PROBABILITY) / math.log(probability)
    return float(max(_MIN_LIMIT, _LONGEST_RUN_FACTOR * int(lengths.max()), geometric_limit))


@inlined
def update_run(run: FloatArray, repeats: FloatArray) -> bool:
    """Add a block's indicators of a repeated value. Return whether the run is at its limit."""
    length = run[RUN_LENGTH]
    for i in range(BLOCK_ROWS):
        length = length + 1 if repeats[i] > 0 else 1.0
    if length < run[RUN_LIMIT] <= run[RUN_LENGTH]:  # such a run may be normal, and recur
        run[RUN_LIMIT] *= 2
    run[RUN_LENGTH] = length
    return bool(0 < run[RUN_LIMIT] <= length)
