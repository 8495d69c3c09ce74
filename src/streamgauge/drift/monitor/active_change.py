"""A change that has not ended: the scores that it suspends, and its test for recovery."""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray
from streamgauge.drift.monitor.attribution import Attribution
from streamgauge.drift.monitor.diagnosis import compute_threshold_ratios
from streamgauge.drift.monitor.reference import signals as sig
from streamgauge.drift.monitor.reference.model import ReferenceModel
from streamgauge.drift.monitor.reference.scores import CORRELATION, LEVEL, MISSING_RATE
from streamgauge.drift.monitor.window_sums import WindowSums


class ActiveChange(NamedTuple):
    """A detected change that has not ended. Rows count from `MonitorState.start_row`."""

    attribution: Attribution
    shift: float
    window_length: int
    snapshot_row: int  # the start of the current recovery test
    snapshot_total: float  # the score's running total at that row
    onset_row: int  # a repeated change updates this field and the next
    detection_row: int

    def has_recovered(self, model: ReferenceModel, sums: WindowSums, length: int) -> bool:
        """Return whether the shift in the last ``length`` rows is halved and insignificant."""
        k = self.attribution.score
        shift = (sums.totals[k] - self.snapshot_total) / length
        window = int(np.searchsorted(model.window_lengths, length, "right")) - 1
        inflation = np.sqrt(1 + length / model.row_count)
        threshold = model.thresholds[int(shift < 0), window, k] * inflation
        tolerance = threshold / 3 + sums.margins[k]
        return bool(abs(shift) < min(abs(self.shift) / 2, tolerance))

    def has_other_shift(self, model: ReferenceModel, sums: WindowSums, rows: FloatArray) -> bool:
        """Return whether ``rows`` would raise an alarm in any score of the changed columns."""
        columns = self.attribution.columns
        ratios = compute_threshold_ratios(model, sums, model.thresholds, rows)
        scores = model.scores
        is_own_score = (scores.first_column == columns[0]) & (scores.second_column == columns[-1])
        return bool((ratios[is_own_score & ~scores.has_role(LEVEL, sig.RESIDUAL)] > 1).any())


def find_suspended_scores(model: ReferenceModel, active_changes: list[ActiveChange]) -> BoolArray:
    """Return a mask of the scores that ``active_changes`` affect."""
    scores, layout = model.scores, model.signal_model.layout
    is_residual = scores.has_role(LEVEL, sig.RESIDUAL)
    predictors = layout[scores.first_column, sig.PREDICTOR]
    suspended = np.zeros(len(scores.kind), dtype=bool)
    for k, columns in (active.attribution for active in active_changes):
        if scores.kind[k] == CORRELATION:
            suspended[k] = True
            continue
        uses_column = (scores.first_column == columns[0]) | (scores.second_column == columns[0])
        # The missing rate is still tested after any other kind of change.
        is_affected = (scores.kind != MISSING_RATE) | (scores.kind[k] == MISSING_RATE)
        suspended |= uses_column & is_affected
        suspended |= is_residual & (predictors == layout[columns[0], sig.COLUMN])
    return suspended
