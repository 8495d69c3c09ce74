"""Studentization of level scores, whose variance in a window may exceed that of the reference.

The roughness of a score is its mean squared first difference. Unlike the variance, it is almost
unaffected by a step in the level.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.drift.monitor.reference.thresholds import MAX_TESTS_PER_WINDOW


class Roughness(NamedTuple):
    """Running totals of the squared first differences of the studentized scores."""

    positions: IntArray  # per score, its index in the other fields, or -1
    signal_indices: NDArray[np.uint32]
    reference: FloatArray
    previous_signals: FloatArray
    totals: FloatArray
    snapshots: FloatArray  # (windows, slots, studentized scores)


def create_roughness(reference: FloatArray, signals: IntArray, window_count: int) -> Roughness:
    """Return the state for the scores of ``signals`` whose ``reference`` roughness is positive."""
    indices = np.flatnonzero(reference > 0)
    positions = np.full(len(reference), -1, dtype=np.int64)
    positions[indices] = np.arange(len(indices))
    return Roughness(
        positions=positions,
        signal_indices=signals[indices].astype(np.uint32),
        reference=reference[indices],
        previous_signals=np.zeros(len(indices)),
        totals=np.zeros(len(indices)),
        snapshots=np.zeros((window_count, MAX_TESTS_PER_WINDOW, len(indices))),
    )


@inlined
def update_roughness(roughness: Roughness, signals: FloatArray, start: int, count: int) -> None:
    """Add ``count`` rows from ``start`` on. ``signals`` has the shape (signals, rows)."""
    for k in range(len(roughness.totals)):
        total, previous = roughness.totals[k], roughness.previous_signals[k]
        for i in range(count):
            signal = signals[roughness.signal_indices[k], np.uint64(start + i)]
            total, previous = total + (signal - previous) ** 2, signal
        roughness.totals[k], roughness.previous_signals[k] = total, previous


@inlined
def compute_threshold_factor(
    roughness: Roughness, score: int, window: int, slot: int, length: int
) -> float:
    """Return the factor, at least 1, on the threshold of ``score`` in a window of ``length``."""
    k = roughness.positions[score]
    if k < 0:
        return 1.0
    mean = (roughness.totals[k] - roughness.snapshots[window, slot, k]) / length
    return math.sqrt(max(mean / roughness.reference[k], 1.0))
