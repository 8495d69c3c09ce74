"""The drift report: events, a timeline, and each changed column's distribution before and after."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from streamgauge.array_types import FloatArray
from streamgauge.drift.event import Resolution
from streamgauge.drift.monitor.incidents import SEVERITIES
from streamgauge.report.drift_sample import ChangeSample
from streamgauge.report.drift_text import format_changes, format_time, summarize_feed
from streamgauge.report.pages.drift_timeline import FeedSummary, plot_groups, plot_timeline
from streamgauge.report.render.page import Block, Page, Section
from streamgauge.report.render.style import COLORS, ReportFigure, format_label
from streamgauge.report.render.tables import Cell, ReportTable
from streamgauge.tabular.schema import Schema

_BEFORE_COLOR, _AFTER_COLOR = COLORS[:2]
_MAX_CATEGORY_BARS, _MAX_SCATTER_POINTS = 6, 500
_LIMITATION_NOTE = (
    "No labels were used. A change in P(y|x) that leaves the distribution of the columns unchanged "
    "cannot be detected, and a change in the columns does not necessarily degrade a model."
)


def build_drift_page(
    log: FeedSummary, notes: Sequence[str] = (), columns: Collection[Hashable] | None = None
) -> Page:
    """Build the report of a feed. ``columns`` are those that are monitored, by default all."""
    summary: list[Block] = [summarize_feed(log.event_count, log.rows - log.first_row)]
    if log.events:
        counts = Counter(event.severity for event in log.events)
        parts = [f"{counts[name]:,} {name}" for name in reversed(SEVERITIES) if counts[name]]
        resolved_count = sum(event.event_id in log.resolutions for event in log.events)
        resolved = f" Resolved: {resolved_count:,} of {len(log.events):,}." * bool(resolved_count)
        summary += [f"Severity: {', '.join(parts)}.{resolved}", _create_event_table(log)]
    groups = plot_groups(log)
    sections = [
        Section("Result", summary),
        Section("Groups", [groups] if groups else []),
        Section("Timeline", [plot_timeline(log, columns)]),
        Section("Before and after", [plot_distributions(log)] if log.samples else []),
        Section("Notes", [[*notes, _LIMITATION_NOTE]]),
    ]
    return Page("Drift report", [section for section in sections if section.blocks])


def _create_event_table(log: FeedSummary) -> ReportTable:
    """Return the events, without the columns that would be empty."""
    records: list[dict[str, Cell]] = [
        {
            "Row": event.row,
            "Onset": event.onset,
            "Time": format_time(event.time) if event.time else None,
            "Onset time": format_time(event.onset_time) if event.onset_time else None,
            "Group": None if event.group is None else str(event.group),
            "Severity": event.severity,
            "Kind": event.kind,
            "What changed": format_changes(event),
            "Resolution": _format_resolution(log.resolutions.get(event.event_id)),
        }
        for event in log.events
    ]
    header = [key for key in records[0] if any(record[key] is not None for record in records)]
    title = f"The last {len(records):,} events" if len(records) < log.event_count else "Events"
    rows = [[record[key] for key in header] for record in records]
    return ReportTable("events", f"{title}. Rows count from 0 within the feed.", header, rows)


def _format_resolution(resolution: Resolution | None) -> str | None:
    if resolution is None:
        return None
    position = format_time(resolution.time) if resolution.time else f"row {resolution.row:,}"
    return f"{resolution.reason}, {position}"


def plot_distributions(log: FeedSummary) -> ReportFigure:
    """Plot the distribution of each changed column before and after its onset."""

    def draw_figure(figure: Figure) -> None:
        column_count = min(len(log.samples), 3)
        row_count = -(-len(log.samples) // column_count)
        figure.set_size_inches(max(2.6 * column_count, 4), 0.3 + 2.1 * row_count)
        for index, sample in enumerate(log.samples, start=1):
            _draw_sample(figure.add_subplot(row_count, column_count, index), sample, log.schema)
        handles, labels = figure.axes[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper right", ncols=2)

    change_count = sum(len(event.changes or event.columns) for event in log.events)
    caption = "The distribution of each changed column before and after its onset."
    if change_count > len(log.samples):
        caption += f" The first {len(log.samples)} are shown."
    return ReportFigure("before-and-after", caption, draw_figure)


def _draw_sample(axes: Axes, sample: ChangeSample, schema: Schema) -> None:
    indices = sample.column_indices
    names = [format_label(schema.columns[j], 24) for j in indices]
    time = sample.event.onset_time
    onset = format_time(time) if time else f"row {sample.event.onset:,}"
    axes.set_title(f"{' and '.join(names)}\nfrom {onset}")
    if len(indices) == 2:
        axes.set(xlabel=names[0], ylabel=names[1])
        for values, color, label in _get_series(sample):
            x, y = values[-_MAX_SCATTER_POINTS:].T
            axes.plot(x, y, ".", color=color, ms=2, alpha=0.6, label=label)
    elif indices[0] in schema.category_codes:
        _draw_category_bars(axes, sample, list(schema.category_codes[indices[0]]))
    else:
        _draw_histograms(axes, sample)


def _get_series(sample: ChangeSample) -> list[tuple[FloatArray, str, str]]:
    """Return the values, color and legend label of each side of the onset."""
    return [(sample.before, _BEFORE_COLOR, "before"), (sample.after, _AFTER_COLOR, "after")]


def _draw_histograms(axes: Axes, sample: ChangeSample) -> None:
    finite_values = [values[np.isfinite(values)] for values in (sample.before, sample.after)]
    limits = [np.quantile(values, [0.005, 0.995]) for values in finite_values if len(values)]
    low, high = (float(np.min(limits)), float(np.max(limits))) if limits else (0.0, 1.0)
    padding = max((high - low) / 50, abs(low) * 1e-9) or 0.5
    edges = np.linspace(low - padding, high + padding, 31)
    missing_fractions = []
    for finite, (values, color, label) in zip(finite_values, _get_series(sample), strict=True):
        row_count = max(len(values), 1)
        fractions = np.histogram(np.clip(finite, low, high), edges)[0] / row_count
        axes.stairs(fractions, edges, fill=True, color=color, alpha=0.55, label=label)
        missing_fractions.append(1 - len(finite) / row_count)
    axes.set_ylabel("Fraction of rows")
    if any(missing_fractions):
        before, after = missing_fractions
        axes.set_xlabel(f"Missing: {before:.0%} before, {after:.0%} after")


def _draw_category_bars(axes: Axes, sample: ChangeSample, categories: list[str]) -> None:
    names, fractions = [*categories, "(other)", "(missing)"], []
    for values in (sample.before, sample.after):
        codes = np.nan_to_num(np.minimum(values.ravel(), len(categories)), nan=len(categories) + 1)
        counts = np.bincount(codes.astype(np.intp), minlength=len(names))
        fractions.append(counts / max(len(codes), 1))
    before, after = fractions
    order = np.argsort(-np.abs(after - before), kind="stable")
    plotted = [code for code in order if before[code] or after[code]][:_MAX_CATEGORY_BARS]
    positions = np.arange(len(plotted))
    axes.barh(positions - 0.2, before[plotted], 0.4, color=_BEFORE_COLOR, label="before")
    axes.barh(positions + 0.2, after[plotted], 0.4, color=_AFTER_COLOR, label="after")
    axes.set_yticks(positions, [format_label(names[code], 12) for code in plotted])
    axes.invert_yaxis()
    axes.set_xlabel("Fraction of rows")
