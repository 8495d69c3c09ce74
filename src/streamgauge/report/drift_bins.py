"""The parts of a `FeedLog` that describe times, groups and the range of the reference."""

from collections.abc import Hashable

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.histogram import downsample_bins
from streamgauge.drift.monitor.groups.fitting import MAX_GROUPS
from streamgauge.drift.monitor.groups.labels import GroupLabels
from streamgauge.tabular.key_columns import factorize_column
from streamgauge.tabular.table import Table

_MIN_BAND_MEANS = 4
_MAX_GROUP_ELEMENTS, _MIN_GROUP_BINS, _MAX_GROUP_BINS = 250_000, 8, 128
_NEW_GROUP_COUNT = 32


def compute_bands(values: FloatArray) -> FloatArray:
    """Return the range of each column's means over 1, 2, 4... rows: (widths, 2, columns).

    >>> compute_bands(np.arange(8.0)[:, None])[:, :, 0].tolist()
    [[0.0, 7.0], [0.5, 6.5]]
    """
    counts = np.isfinite(values).astype(np.float64)
    sums, bands = np.where(counts, values, 0), list[list[FloatArray]]()
    while not bands or len(sums) >= _MIN_BAND_MEANS:
        means = sums / np.where(counts, counts, np.nan)
        bands.append([np.fmin.reduce(means), np.fmax.reduce(means)])
        sums, counts = (part[:-1:2] + part[1::2] for part in (sums, counts))
    return np.array(bands)


def add_bin_times(
    bin_times: FloatArray, old_width: int, width: int, start: int, times: FloatArray
) -> FloatArray:
    """Return the timestamp of each bin's first row, after ``times`` of the rows from ``start``."""
    kept, result = bin_times[:: width // old_width], np.full_like(bin_times, np.nan)
    first_bin, selected = -(-start // width), times[-start % width :: width]
    result[: len(kept)], result[first_bin : first_bin + len(selected)] = kept, selected
    return result


class GroupBins:
    """The timeline of every column in each group of the reference, and in a few new groups.

    Attributes
    ----------
    bins
        The count and the sum of the values, with shape (2, groups, bins, columns + 1). The last
        column is 1 in each row.
    reference_means
        Each reference group's mean of each column, and its fraction of the rows.
    """

    def __init__(self, reference: Table, column: Hashable, values: FloatArray) -> None:
        self.labels = GroupLabels(column, MAX_GROUPS)
        groups, values = self._encode_rows(reference, values)
        self.labels.max_count = count = len(self.labels.values) + _NEW_GROUP_COUNT
        totals = np.zeros((2, count, values.shape[1]))
        _add_values(totals, (groups,), values)
        self.reference_means = totals[1] / np.where(totals[0], totals[0], np.nan)
        self.reference_means[:, -1] = totals[0, :, -1] / max(len(groups), 1)
        bin_count = 2 ** int(np.log2(max(_MAX_GROUP_ELEMENTS / totals[0].size, _MIN_GROUP_BINS)))
        self.bins = np.zeros((2, count, min(bin_count, _MAX_GROUP_BINS), values.shape[1]))
        self.bin_width = 1

    def add_rows(self, table: Table, values: FloatArray, start: int) -> None:
        """Add the ``values`` of ``table``, whose first row has the index ``start`` in the log."""
        self.bins, self.bin_width = downsample_bins(
            self.bins, self.bin_width, start + len(values), axis=2
        )
        if self.labels.column in table.columns:
            rows = np.arange(start, start + len(values))
            groups, values = self._encode_rows(table, np.column_stack([rows, values]))
            indices = values[:, 0].astype(np.int64) // self.bin_width
            _add_values(self.bins, (groups, indices), values[:, 1:])

    def _encode_rows(self, table: Table, values: FloatArray) -> tuple[IntArray, FloatArray]:
        """Return the group indices and the extended values of the rows that have a group."""
        name = self.labels.column
        groups = self.labels.get_indices(*factorize_column(table.get_original_column(name), name))
        return groups[groups >= 0], np.column_stack([values, np.ones(len(values))])[groups >= 0]


def _add_values(totals: FloatArray, indices: tuple[IntArray, ...], values: FloatArray) -> None:
    is_present = np.isfinite(values)
    np.add.at(totals[0], indices, is_present)
    np.add.at(totals[1], indices, np.where(is_present, values, 0))
