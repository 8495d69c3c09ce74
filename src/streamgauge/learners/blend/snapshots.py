"""Earlier copies of the experts' weights, with which ``Blend(version=1)`` handles a label delay.

Its stacker is trained on the predictions of the older copy, which is about one delay old.
"""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined

NEWER, OLDER = range(2)


class Snapshots(NamedTuple):
    """The first axis of each array is the copy. Its length is 0 if there are no snapshots."""

    filter_weights: FloatArray
    network_weights: FloatArray
    row_counts: IntArray


def create_snapshots(
    filter_weights: FloatArray, network_weights: FloatArray, count: int
) -> Snapshots:
    return Snapshots(
        np.repeat(filter_weights[np.newaxis], count, axis=0),
        np.repeat(network_weights[np.newaxis], count, axis=0),
        np.zeros(count, np.int64),
    )


@inlined
def update_snapshots(
    snapshots: Snapshots,
    filter_weights: FloatArray,
    network_weights: FloatArray,
    row_count: int,
    delay: int,
) -> None:
    """Take a snapshot once per period, so that the older one is one to two periods old."""
    # The period is two thirds of the delay, or shorter while the model has learned few rows.
    if row_count - snapshots.row_counts[NEWER] >= min((2 * delay + 2) // 3, row_count // 4):
        _push_copy(snapshots.filter_weights, filter_weights)
        _push_copy(snapshots.network_weights, network_weights)
        snapshots.row_counts[OLDER] = snapshots.row_counts[NEWER]
        snapshots.row_counts[NEWER] = row_count


@inlined
def _push_copy(copies: FloatArray, weights: FloatArray) -> None:
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            copies[OLDER, i, j], copies[NEWER, i, j] = copies[NEWER, i, j], weights[i, j]


@inlined
def swap_with_older(copies: FloatArray, weights: FloatArray) -> None:
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            copies[OLDER, i, j], weights[i, j] = weights[i, j], copies[OLDER, i, j]
