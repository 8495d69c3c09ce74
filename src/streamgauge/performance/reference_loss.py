"""The loss of the reference, and how much it varies over time."""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.performance.metric import Metric


class ReferenceLoss(NamedTuple):
    """The loss of the reference, and the moments of its linearized per-row losses."""

    loss: float
    row_count: int
    gradient: FloatArray
    mean: float
    variance: float
    inflation: float  # the long-run variance divided by the variance
    degrees_of_freedom: float

    def linearize(self, statistics: FloatArray) -> FloatArray:
        """Return each row's first-order contribution to the loss, relative to the reference."""
        products = statistics[:, : len(self.gradient)] * self.gradient
        return np.asarray(products.sum(axis=1) - self.mean)


def measure_reference(metric: Metric, statistics: FloatArray) -> ReferenceLoss:
    """Summarize the realised ``statistics`` of the reference, which are in time order."""
    row_count, totals = len(statistics), statistics.sum(axis=0)
    gradient = metric.compute_gradient(totals, row_count)
    values = statistics @ gradient
    # A classifier without an error in the reference is treated as if it had made one.
    variance = max(float(values.var()), 1 / row_count if metric.is_classification else 0)
    loss, dependence = metric.compute_loss(totals, row_count), estimate_dependence(values)
    return ReferenceLoss(
        float(loss), row_count, gradient, float(values.mean()), variance, *dependence
    )


def estimate_dependence(values: FloatArray) -> tuple[float, float]:
    """Return the variance inflation of a long mean of ``values``, and its degrees of freedom.

    This is Geyer's (1992) initial positive sequence. It is also applied to means of 16 rows, in
    which a weak but persistent correlation is significant.
    """
    result = 1.0, len(values) - 1.0
    if not values.std() > 0:
        return result
    values = (values - values.mean()) / values.std()
    for length in (1, 16):
        if (count := len(values) // length) < 16:
            break
        means = values[: count * length].reshape(count, length).mean(axis=1)
        covariances = np.fft.irfft(np.abs(np.fft.rfft(means, 2 * count)) ** 2)[:count] / count
        pairs = covariances[: count // 4 * 2].reshape(-1, 2).sum(axis=1)
        pair_count = max(int(np.argmin(np.append(pairs, 0) > 0)), 1)
        inflation = length * (2 * pairs[:pair_count].sum() - covariances[0])
        is_significant = length == 1 or covariances[1] > 2 * covariances[0] / math.sqrt(count)
        if is_significant and inflation > result[0]:
            result = float(inflation), max(count / (2 * pair_count), 4.0)
    return result
