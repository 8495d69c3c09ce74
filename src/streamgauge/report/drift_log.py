"""A constant-memory summary of a feed and its events, for the drift report."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.histogram import add_to_bins, downsample_bins
from streamgauge.drift.event import Event, Resolution
from streamgauge.report.drift_bins import GroupBins, add_bin_times, compute_bands
from streamgauge.report.drift_log_state import STATE_VERSION, load_log_state
from streamgauge.report.drift_sample import ChangeSample, ChangeSampler
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.key_columns import (
    find_evident_times,
    infer_optional_times,
    read_optional_times,
)
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.table import Table
lazy from streamgauge.report.pages.drift import build_drift_page
lazy from streamgauge.report.render.page import Page

MAX_TIMELINE_POINTS = 512
_MAX_EVENTS = 1000


class FeedLog:
    """Record a feed's timeline and events for a drift report, in constant memory.

    Parameters
    ----------
    reference : array-like, data frame or list of dict
        The rows that the detector was fitted on.
    first_row : int, default=0
        The index of the first row that will be added.
    time_column : hashable, optional
        The column whose times label the figures. By default, an evident timestamp column.
    group_column : hashable, optional
        The monitor's group column. The report then plots the groups that have events.

    Attributes
    ----------
    rows : int
        The index of the next row.
    events : list of Event
        The last 1,000 events.
    resolutions : dict of str to Resolution
        The resolutions of those events, by ``event_id``.
    event_count : int
        The total number of events.
    bin_width : int
        The number of rows in each point of the timeline.

    Examples
    --------
    >>> from streamgauge.drift import Monitor
    >>> reference, feed = np.random.default_rng(0).normal(size=(2, 1000, 2))
    >>> feed[500:, 0] += 3
    >>> log = FeedLog(reference)
    >>> log.add(feed, Monitor().fit(reference).update_many(feed))
    >>> log.report().title
    'Drift report'
    """

    def __init__(
        self,
        reference: Any,
        first_row: int = 0,
        *,
        time_column: Hashable = None,
        group_column: Hashable = None,
    ) -> None:
        table = as_table(reference)
        self.schema = Schema(table)
        rows = self.schema.encode(table)
        self._sampler = ChangeSampler(rows)
        self.first_row = self.rows = first_row
        self.events: list[Event] = []
        self.event_count = 0
        self.samples = self._sampler.samples
        self.bin_width = 1
        # The count and the sum of non-missing values, by bin and column. For a categorical column,
        # the sum counts the reference's most frequent category.
        self._bins = np.zeros((2, MAX_TIMELINE_POINTS, self.schema.column_count))
        self.most_frequent_codes = {j: _find_mode(rows[:, j]) for j in self.schema.category_codes}
        self.resolutions: dict[str, Resolution] = {}
        if time_column is None or table.times is not None:
            times = find_evident_times(table)
        else:
            times = infer_optional_times(time_column, table.get_original_column(time_column))
        self.time_format = times.format if times else None
        self.bin_times = np.full((MAX_TIMELINE_POINTS, 2), np.nan)
        values = self._convert_categories(rows)
        self._bands = compute_bands(values)
        self.group_bins = None if group_column is None else GroupBins(table, group_column, values)

    def add(self, X: Any, events: list[Event], resolutions: Sequence[Resolution] = ()) -> None:
        """Record the next rows of the feed.

        Parameters
        ----------
        X : array-like, data frame or list of dict
            The rows, with the columns of the reference.
        events : list of Event
            The events that these rows raised.
        resolutions : sequence of Resolution, default=()
            The result of `Monitor.pop_resolutions` after these rows.
        """
        table = as_table(X)
        rows = self.schema.encode(table, grow=True)
        self._update_bins(table, rows)
        self._sampler.add_rows(rows)
        self.rows += len(rows)
        self.add_events(events)
        self._sampler.discard_old_rows()
        if resolutions:
            known = self.resolutions | {item.event_id: item for item in resolutions}
            ids = (event.event_id for event in self.events)
            self.resolutions = {key: known[key] for key in ids if key in known}

    def add_events(self, events: list[Event]) -> None:
        """Record events of the rows so far.

        Parameters
        ----------
        events : list of Event
            The events, such as one from `Monitor.check_silence`.
        """
        for event in events:
            self._sampler.add_event(event, self.schema.columns, self.rows)
        if events:
            self.event_count += len(events)
            self.events = [*self.events, *events][-_MAX_EVENTS:]

    def state(self) -> dict[str, Any]:
        """Return the log's state, without the reference, for `streamgauge.save` and `restore`."""
        groups = self.group_bins
        return {
            "version": STATE_VERSION,
            "schema": self.schema,
            "first_row": self.first_row,
            "next_row": self.rows,
            "events": self.events,
            "event_count": self.event_count,
            "resolutions": list(self.resolutions.values()),
            "bin_times": self.bin_times.copy(),
            "groups": groups and (groups.labels.values[:], groups.bins.copy(), groups.bin_width),
            "samples": [dict(vars(sample)) for sample in self.samples],
            "bin_width": self.bin_width,
            "bins": self._bins.copy(),
            "most_frequent_codes": self.most_frequent_codes,
            "recent_rows": self._sampler.get_recent_rows(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Resume from a saved state.

        Parameters
        ----------
        state : dict
            The `state` of a log with the same reference, from this release or an earlier one.

        Raises
        ------
        InputError
            If ``state`` is invalid. The log is then unchanged.
        """
        state = load_log_state(state, self.schema, MAX_TIMELINE_POINTS, self.group_bins)
        self.resolutions = {item.event_id: item for item in state["resolutions"]}
        self.bin_times = state["bin_times"].copy()
        if (groups := self.group_bins) and state["groups"]:
            values, bins, groups.bin_width = state["groups"]
            groups.bins = bins.copy()
            for value in values:
                groups.labels.get_index(value)
        self.schema, self.most_frequent_codes = state["schema"], state["most_frequent_codes"]
        self.first_row, self.rows = state["first_row"], state["next_row"]
        self.events, self.event_count = list(state["events"]), state["event_count"]
        self.samples[:] = [
            ChangeSample(item["event"], list(item["column_indices"]), item["before"], item["after"])
            for item in state["samples"]
        ]
        self.bin_width, self._bins = state["bin_width"], state["bins"].copy()
        self._sampler.set_recent_rows(state["recent_rows"])

    def get_timeline(self, column_index: int) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the downsampled timeline of one column.

        Parameters
        ----------
        column_index : int
            The index of the column in the reference.

        Returns
        -------
        centers, means, missing_fractions : ndarray
            Each bin's center row, mean and fraction of missing values. The mean of a categorical
            column is the frequency of the reference's most frequent category.
        """
        starts = np.arange(self.first_row, self.rows, self.bin_width, dtype=np.float64)
        sizes = np.minimum(self.rows - starts, self.bin_width)
        counts, sums = self._bins[:, : len(starts), column_index]
        return starts + sizes / 2, sums / np.where(counts, counts, np.nan), 1 - counts / sizes

    def get_band(self, column_index: int) -> FloatArray:
        """Return the range of one column in the reference, at the resolution of its timeline.

        Parameters
        ----------
        column_index : int
            The index of the column in the reference.

        Returns
        -------
        ndarray of shape (2,)
            The lowest and the highest mean of ``bin_width`` consecutive rows, or of fewer if the
            reference is short.
        """
        level = min(int(self.bin_width).bit_length(), len(self._bands)) - 1
        return self._bands[level, :, column_index]

    def report(
        self, notes: Sequence[str] = (), columns: Collection[Hashable] | None = None
    ) -> Page:
        """Build the drift report.

        Parameters
        ----------
        notes : sequence of str, default=()
            Messages for the report's last section, such as `Monitor.notes`.
        columns : collection, optional
            The monitored columns, such as `Monitor.columns`. The others are plotted last.

        Returns
        -------
        Page
            The report. Its ``write`` method saves it to a directory.
        """
        return build_drift_page(self, notes, columns)

    def _update_bins(self, table: Table, rows: FloatArray) -> None:
        start, old_width = self.rows - self.first_row, self.bin_width
        self._bins, self.bin_width = downsample_bins(
            self._bins, self.bin_width, start + len(rows), axis=1
        )
        values = self._convert_categories(rows)
        is_present = np.isfinite(values)
        add_to_bins(self._bins[0], self.bin_width, start, is_present)
        add_to_bins(self._bins[1], self.bin_width, start, np.where(is_present, values, 0))
        if self.time_format is not None:
            times = read_optional_times(table, self.time_format)
            self.bin_times = add_bin_times(self.bin_times, old_width, self.bin_width, start, times)
        if self.group_bins is not None:
            self.group_bins.add_rows(table, values, start)

    def _convert_categories(self, rows: FloatArray) -> FloatArray:
        """Replace each categorical column by an indicator of its most frequent category."""
        values = rows.copy()
        for j, code in self.most_frequent_codes.items():
            values[:, j] = np.where(np.isnan(rows[:, j]), np.nan, rows[:, j] == code)
        return values


def _find_mode(codes: FloatArray) -> int:
    return int(np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=1).argmax())
