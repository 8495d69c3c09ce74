"""Recalibration of thresholds as the feed improves the estimates of the serial dependence.

At a coefficient of 0.9, a reference of 2,000 rows gives the long-run standard deviation a relative
error of 10%. The allowance for that error accounts for a fifth of the detection delay.
"""

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray
from streamgauge.drift.monitor.reference import signals as sig
from streamgauge.drift.monitor.reference.model import (
    WEAK_AUTOCORRELATION,
    ReferenceModel,
    compute_dependent_thresholds,
)
from streamgauge.drift.monitor.reference.thresholds import (
    compute_student_factor,
    compute_variance_fraction,
)

RECALIBRATION_INTERVAL = 512
RECALIBRATION_COUNT = 16


class Recalibrator:
    """Pools the reference's and the feed's estimates of each whitened score's coefficient."""

    def __init__(self, model: ReferenceModel) -> None:
        self.score_indices = np.flatnonzero(model.phi > WEAK_AUTOCORRELATION)
        phi = model.phi[self.score_indices]
        self.row_counts = np.full(len(phi), float(model.row_count))
        self.sums_of_squares = self.row_counts.copy()
        self.sums_of_lag_products = self.row_counts * phi
        self.initial_thresholds = model.thresholds[:, :, self.score_indices]

    def extend_reference(self, model: ReferenceModel, rows: FloatArray) -> None:
        """Raise ``model.thresholds`` for the dependence in ``rows``, a longer reference."""
        thresholds = compute_dependent_thresholds(model, rows)
        np.fmax(model.thresholds, thresholds, out=model.thresholds)
        self.initial_thresholds = np.fmax(
            self.initial_thresholds, thresholds[:, :, self.score_indices]
        )

    def update_thresholds(
        self, model: ReferenceModel, rows: FloatArray, is_suspended: BoolArray
    ) -> None:
        """Add ``rows`` to the estimates of unsuspended scores, and rewrite ``model.thresholds``."""
        indices = self.score_indices
        layout = model.signal_model.layout[model.scores.first_column[indices]]
        z = sig.compute_signals(model.signal_model, rows)[layout[:, sig.OFFSET] + sig.NORMAL_SCORE]
        present = np.isfinite(rows[:, layout[:, sig.COLUMN]].T)
        # Without centering, a step that is not detected yet would look like autocorrelation.
        counts = np.maximum(present.sum(axis=1, keepdims=True), 1)
        z = (z - z.sum(axis=1, keepdims=True) / counts) * present
        is_used = present[:, 1:] & present[:, :-1] & ~is_suspended[indices, None]
        self.row_counts += is_used.sum(axis=1)
        assumed_phi = model.phi[indices]
        squares = (is_used * (z[:, 1:] ** 2 + z[:, :-1] ** 2)).sum(axis=1) / 2
        bias = squares * (1 + assumed_phi) / len(rows)  # from centering
        self.sums_of_squares += squares
        self.sums_of_lag_products += (is_used * z[:, 1:] * z[:, :-1]).sum(axis=1) + bias

        pooled_phi = np.minimum(self.sums_of_lag_products / self.sums_of_squares, 0.999)
        lengths, alphas, error = model.window_lengths, model.alphas[:, indices], 2 / model.row_count
        fraction = compute_variance_fraction(lengths, pooled_phi)
        correction = 1 + fraction * (pooled_phi - assumed_phi) / (1 - pooled_phi)
        old_factor = compute_student_factor(lengths, alphas, error, assumed_phi, model.row_count)
        new_factor = compute_student_factor(lengths, alphas, error, pooled_phi, self.row_counts)
        corrected = self.initial_thresholds * correction
        model.thresholds[:, :, indices] = corrected * new_factor / old_factor
