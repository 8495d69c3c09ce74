"""Quantiles of a sorted column."""

from collections.abc import Sequence

import numpy as np

from streamgauge.array_types import FloatArray


def get_quantiles(ordered: FloatArray, probabilities: Sequence[float]) -> FloatArray:
    """Return the quantiles of sorted values, without the overhead of ``np.quantile``.

    >>> get_quantiles(np.array([0.0, 1.0, 5.0]), [0.5, 0.75]).tolist()
    [1.0, 3.0]
    """
    indices = np.arange(float(len(ordered)))
    return np.asarray(np.interp(np.multiply(probabilities, indices[-1]), indices, ordered))
