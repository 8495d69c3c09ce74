"""The table of consecutive windows of the feed, to which late labels are added."""

from itertools import pairwise

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.performance.metric import Metric, pad_columns
from streamgauge.performance.results import WindowResult
from streamgauge.performance.stacking import (
    COLUMN_COUNT,
    ESTIMATE,
    EXPERTS,
    INDEX,
    LABEL_COUNT,
    LAG,
    LOSS,
    RADIUS,
    REALISED,
    ROW_COUNT,
    SCORED_WINDOWS,
    SQUARES,
    SUM,
    StackedEstimate,
)

HISTORY_WINDOWS = 2000
# Rows of `WindowTable.totals`: sums of statistics. The last two are over the labelled rows only.
BASE_TOTAL, LABELLED_BASE_TOTAL, REALISED_TOTAL = range(3)


class WindowTable:
    """The recent windows, and any older ones that are among the latest with labels.

    Parameters
    ----------
    slot_count
        The number of latest windows that can still receive labels.
    """

    def __init__(self, slot_count: int) -> None:
        self.table = np.zeros((0, COLUMN_COUNT))
        self.totals = np.zeros((3, slot_count, 1))

    @property
    def latest_index(self) -> int:
        """The index of the latest closed window."""
        return int(self.table[-1, INDEX])

    def get_labelled(self) -> FloatArray:
        """Return the latest windows that have labels."""
        return self.table[np.flatnonzero(self.table[:, LABEL_COUNT])[-SCORED_WINDOWS:]]

    def list_results(self, metric: Metric) -> tuple[WindowResult, ...]:
        """Return the feed's latest windows, in the units of ``metric``."""
        results, maximum = [], 1.0 if metric.is_classification else np.inf
        first_index = max(self.latest_index + 1 - HISTORY_WINDOWS, 0)
        for window in self.table[self.table[:, INDEX] >= first_index].tolist():
            start, loss, radius = (
                window[INDEX] * window[ROW_COUNT],
                window[ESTIMATE],
                window[RADIUS],
            )
            bounds = max(loss - radius, 0), min(loss + radius, maximum)
            lower, upper = sorted(map(metric.convert_loss, bounds))
            label_count = int(window[LABEL_COUNT])
            realised = metric.convert_loss(window[REALISED]) if label_count else None
            rows, estimated = (
                (int(start), int(start + window[ROW_COUNT])),
                metric.convert_loss(loss),
            )
            results.append(WindowResult(*rows, estimated, lower, upper, realised, label_count))
        return tuple(results)

    def append(
        self,
        index: int,
        row_count: int,
        base_totals: FloatArray,
        expert_losses: FloatArray,
        estimate: StackedEstimate,
    ) -> None:
        """Add a window without labels."""
        window = np.zeros(COLUMN_COUNT)
        window[[INDEX, ROW_COUNT, ESTIMATE, RADIUS, LAG]] = index, row_count, *estimate
        window[EXPERTS], slot_count = expert_losses, self.totals.shape[1]
        self.totals = pad_columns(self.totals, len(base_totals))
        self.totals[:, index % slot_count] = 0
        self.totals[BASE_TOTAL, index % slot_count] = base_totals
        self.table = np.vstack([self.table, window])
        if len(self.table) > (limit := max(HISTORY_WINDOWS, slot_count)) + 2 * SCORED_WINDOWS:
            is_kept = np.arange(len(self.table)) >= len(self.table) - limit
            is_kept[np.flatnonzero(self.table[:, LABEL_COUNT])[-SCORED_WINDOWS:]] = True
            self.table = self.table[is_kept]

    def add_labels(
        self,
        metric: Metric,
        window_indices: IntArray,
        realised: FloatArray,
        base: FloatArray,
        linearized_losses: FloatArray,
    ) -> None:
        """Add the realised statistics of rows, and those that the base expert expected."""
        self.totals = pad_columns(self.totals, realised.shape[1])
        positions = np.searchsorted(self.table[:, INDEX], window_indices)
        slots = window_indices % self.totals.shape[1]
        # Unbuffered addition in the order of arrival makes the sums independent of chunking.
        np.add.at(self.totals[LABELLED_BASE_TOTAL], slots, base)
        np.add.at(self.totals[REALISED_TOTAL], slots, realised)
        np.add.at(self.table[:, LABEL_COUNT], positions, 1.0)
        np.add.at(self.table[:, SUM], positions, linearized_losses)
        np.add.at(self.table[:, SQUARES], positions, linearized_losses**2)
        positions, first_rows = np.unique(positions, return_index=True)
        base_total, labelled_base_total, realised_total = self.totals[:, slots[first_rows]]
        row_counts, label_counts = self.table[positions][:, [ROW_COUNT, LABEL_COUNT]].T
        # The difference estimator: the base expert's total, corrected by its sampled residuals.
        scales = (row_counts / label_counts)[:, np.newaxis]
        totals = base_total + scales * (realised_total - labelled_base_total)
        self.table[positions, LOSS] = metric.compute_loss(totals, row_counts)
        self.table[positions, REALISED] = metric.compute_loss(realised_total, label_counts)


def split_evenly(row_count: int, part_count: int) -> list[slice]:
    """Return ``part_count`` consecutive slices of nearly equal length."""
    bounds = [row_count * part // part_count for part in range(part_count + 1)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]
