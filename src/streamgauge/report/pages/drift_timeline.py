"""The timelines of the drift report: of the feed's columns, and of the groups that changed."""

from collections.abc import Collection, Hashable
from typing import Any, Protocol

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
lazy from matplotlib.figure import Figure

from streamgauge.array_types import FloatArray
from streamgauge.drift.event import Event, Resolution
from streamgauge.drift.monitor.incidents import SEVERITIES
from streamgauge.report.drift_bins import GroupBins
from streamgauge.report.drift_sample import ChangeSample
from streamgauge.report.render.style import COLORS, SECONDARY_COLOR, ReportFigure, format_label
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.timestamps import TimeFormat

LINE_COLOR, EVENT_COLOR, _BAND_COLOR = COLORS[:3]
_MAX_PANELS, _MAX_EVENT_MARKERS = 8, 100
_MIN_GAP_RATIO = 5  # a line is broken where consecutive bins are this many times further apart


class FeedSummary(Protocol):
    """The part of a `FeedLog` that the report reads."""

    schema: Schema
    first_row: int
    rows: int
    bin_width: int
    events: list[Event]
    event_count: int
    resolutions: dict[str, Resolution]
    samples: list[ChangeSample]
    most_frequent_codes: dict[int, int]
    time_format: TimeFormat | None
    bin_times: FloatArray
    group_bins: GroupBins | None

    def get_timeline(self, column_index: int) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return each bin's center row, mean and fraction of missing values."""

    def get_band(self, column_index: int) -> FloatArray:
        """Return the lowest and highest mean of the reference in a bin of the timeline."""


class FeedAxis:
    """The horizontal axis: dates if nearly all bins have increasing times, otherwise rows."""

    def __init__(self, log: FeedSummary) -> None:
        rows = np.arange(log.first_row, log.rows, log.bin_width)
        seconds, offsets = log.bin_times[: len(rows)].T
        has_time = np.isfinite(seconds)
        self.rows, self.seconds = rows[has_time], seconds[has_time]
        self.offset = float(offsets[has_time][0]) if has_time.any() else 0.0
        steps = np.diff(self.seconds)
        self.has_dates = bool(
            len(steps) and has_time.mean() > 0.8 and -steps.min() < 0.02 * steps.sum()
        )
        self.label = "Feed row"
        if self.has_dates and log.time_format:
            start = log.time_format.to_datetime(self.seconds[0], self.offset)
            zone = f" ({start.tzname()})" if start and start.tzinfo else ""
            self.label = format_label(log.time_format.name) + zone

    def convert_rows(self, rows: Any) -> Any:
        """Return the positions of feed ``rows``. A date is in days since 1970, as in matplotlib."""
        if not self.has_dates:
            return rows
        return (np.interp(rows, self.rows, self.seconds) + self.offset) / 86_400

    def draw_line(self, axes: Axes, rows: FloatArray, values: FloatArray) -> None:
        """Plot ``values``, with a break at each long interval without rows."""
        positions = np.asarray(self.convert_rows(rows), dtype=np.float64)
        steps = np.diff(positions)
        usual_step = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
        breaks = 1 + np.flatnonzero(steps > _MIN_GAP_RATIO * usual_step)
        x, y = (np.insert(part, breaks, np.nan) for part in (positions, values))
        axes.plot(x, y, color=LINE_COLOR, linewidth=0.8, marker=".", markersize=1)

    def draw_events(self, axes: Axes, events: list[Event]) -> None:
        """Mark each event, shaded from its onset."""
        for event in events[-_MAX_EVENT_MARKERS:]:
            start, stop = self.convert_rows(np.array([event.onset, event.row]))
            if self.has_dates and event.time and event.onset_time:
                start, stop = (self._convert_time(t) for t in (event.onset_time, event.time))
            axes.axvspan(start, stop, color=EVENT_COLOR, alpha=0.2, linewidth=0)
            axes.axvline(stop, color=EVENT_COLOR, linewidth=1.2)

    def format_axis(self, axes: Axes) -> None:
        """Label the axis of the lowest panel."""
        axes.set_xlabel(self.label)
        if self.has_dates:
            locator: Any = AutoDateLocator(maxticks=9)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]

    def _convert_time(self, time: Any) -> float:
        seconds = TimeFormat("", False, time.tzinfo is not None).parse_value(time)[0]
        return (seconds + self.offset) / 86_400


def rank_columns(log: FeedSummary, columns: Collection[Hashable] | None) -> list[int]:
    """Order the columns by their events' severity, then by their share of bins outside the band."""
    names, keys = log.schema.columns, [log.time_format and log.time_format.name]
    keys.append(log.group_bins and log.group_bins.labels.column)
    ranks: dict[Hashable, tuple[int, ...]] = {}
    for event in log.events:
        for position, name in enumerate(event.columns):
            rank = -SEVERITIES.index(event.severity), position, event.row
            ranks[name] = min(ranks.get(name, rank), rank)

    def compute_key(j: int) -> tuple[Any, ...]:
        if names[j] in ranks:
            return 0, ranks[names[j]]
        means, (low, high) = log.get_timeline(j)[1], log.get_band(j)
        is_monitored = columns is None or names[j] in columns
        return 1 if is_monitored else 2, -np.count_nonzero((means < low) | (means > high))

    return sorted((j for j, name in enumerate(names) if name not in keys), key=compute_key)


def plot_timeline(log: FeedSummary, columns: Collection[Hashable] | None = None) -> ReportFigure:
    """Plot the most important columns, after the rate of rows if that has an event."""
    ranked, axis = rank_columns(log, columns), FeedAxis(log)
    indices, time_name = ranked[:_MAX_PANELS], log.time_format and log.time_format.name
    volume_events = [event for event in log.events if event.columns == (time_name,)]
    has_rate = bool(volume_events) and axis.has_dates

    def draw_figure(figure: Figure) -> None:
        panels = _create_panels(figure, len(indices) + has_rate, axis)
        if has_rate:
            hours = np.diff(axis.seconds) / 3600
            rates = np.diff(axis.rows) / np.where(hours > 0, hours, np.nan)
            positions = axis.convert_rows(axis.rows)
            panels[0].stairs(rates, positions, baseline=None, color=LINE_COLOR, linewidth=0.8)
            panels[0].set_ylim(bottom=0)
            panels[0].set_ylabel("Rows an hour", rotation=0, ha="right", va="center")
            axis.draw_events(panels[0], volume_events)
        for axes, j in zip(panels[int(has_rate) :], indices, strict=False):
            draw_column(axes, log, axis, j)

    caption = (
        f"{len(indices)} of {len(ranked)} columns, the most severely changed first, as means of "
        f"{log.bin_width:,} row(s). Green is the range of such means in the reference. An orange "
        "line marks an event, shaded from its onset. Gray shows the fraction of missing values."
    )
    return ReportFigure("timeline", caption, draw_figure)


def plot_groups(log: FeedSummary) -> ReportFigure | None:
    """Plot the changed column of each group with an event, or return None if there is none."""
    if (bins := log.group_bins) is None:
        return None
    names, axis = (*log.schema.columns, None), FeedAxis(log)
    series: dict[tuple[int, int], list[Event]] = {}
    for event in sorted(log.events, key=lambda event: -SEVERITIES.index(event.severity)):
        name = None if event.columns == (bins.labels.column,) else event.columns[0]
        if event.group in bins.labels.values and name in names:
            key = bins.labels.values.index(event.group), names.index(name)
            series.setdefault(key, []).append(event)
    if not series:
        return None
    starts = np.arange(log.first_row, log.rows, bins.bin_width, dtype=np.float64)
    sizes = np.minimum(log.rows - starts, bins.bin_width)

    def draw_figure(figure: Figure) -> None:
        panels = _create_panels(figure, min(len(series), _MAX_PANELS), axis)
        for axes, ((group, j), events) in zip(panels, series.items(), strict=False):
            counts, sums = bins.bins[:, group, : len(starts), j]
            divisors = sizes if names[j] is None else np.where(counts, counts, np.nan)
            axis.draw_line(axes, starts + sizes / 2, sums / divisors)
            if np.isfinite(mean := bins.reference_means[group, j]):
                axes.axhline(mean, color=_BAND_COLOR, linewidth=1, linestyle="--")
            label = "share of rows" if names[j] is None else _format_column(log, j)
            title = format_label(f"{bins.labels.column} {bins.labels.values[group]}", 18)
            axes.set_ylabel(f"{title}\n{label}", rotation=0, ha="right", va="center")
            axis.draw_events(axes, events)

    caption = (
        f"{min(len(series), _MAX_PANELS)} of {len(series):,} changes in single groups, the most "
        "severe first. The green line is the group's mean in the reference."
    )
    return ReportFigure("groups", caption, draw_figure)


def draw_column(axes: Axes, log: FeedSummary, axis: FeedAxis, column_index: int) -> None:
    """Draw one column's timeline, its reference band and its events."""
    name = log.schema.columns[column_index]
    centers, means, missing_fractions = log.get_timeline(column_index)
    starts = np.arange(log.first_row, log.rows, log.bin_width, dtype=np.float64)
    rows = starts if axis.has_dates else centers  # only the first row of a bin has an exact time
    axis.draw_line(axes, rows, means)
    if np.isfinite(band := log.get_band(column_index)).all():
        axes.axhspan(band[0], band[1], color=_BAND_COLOR, alpha=0.13, linewidth=0)
    if missing_fractions.any():
        style: dict[str, Any] = {"color": SECONDARY_COLOR, "alpha": 0.2, "linewidth": 0}
        transform = axes.get_xaxis_transform()
        axes.fill_between(axis.convert_rows(rows), missing_fractions, transform=transform, **style)
    axes.set_ylabel(_format_column(log, column_index), rotation=0, ha="right", va="center")
    events = [event for event in log.events if name in event.columns or not event.columns]
    axis.draw_events(axes, [event for event in events if event.group is None])


def _format_column(log: FeedSummary, column_index: int) -> str:
    label = format_label(log.schema.columns[column_index], 14)
    categories = list(log.schema.category_codes.get(column_index, ()))
    code = log.most_frequent_codes.get(column_index)
    if code is not None and code < len(categories):
        label += f"\nfraction {format_label(categories[code], 10)}"
    return label


def _create_panels(figure: Figure, count: int, axis: FeedAxis) -> list[Axes]:
    figure.set_size_inches(9, 0.6 + 0.95 * max(count, 1))
    panels = list(figure.subplots(max(count, 1), sharex=True, squeeze=False)[:, 0])
    axis.format_axis(panels[-1])
    figure.align_ylabels()
    return panels
