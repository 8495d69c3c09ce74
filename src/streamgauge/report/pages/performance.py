"""The report of a `PerformanceEstimator`: performance over time, and the drift behind it."""

from functools import partial

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from streamgauge.performance.results import PerformanceSummary
from streamgauge.report.drift_text import format_changes
from streamgauge.report.render.page import Block, Page, Section
from streamgauge.report.render.style import (
    COLORS,
    GRID_COLOR,
    SECONDARY_COLOR,
    TEXT_COLOR,
    ReportFigure,
    format_label,
)
from streamgauge.report.render.tables import NumberCell, ReportTable

MAX_PLOTTED_COLUMNS = 8
MAX_LISTED_EVENTS = 50
_METRIC_NAMES = {"accuracy": "Accuracy", "f1": "F1", "f1_macro": "Macro F1"}
_LOSS_NAMES = {"mae": "MAE", "mse": "MSE", "rmse": "MSE"}


def build_performance_page(summary: PerformanceSummary) -> Page:
    """Return the report on the rows so far."""
    method = [
        "A realised value uses the labels that have arrived, which are assumed to be "
        "representative. An estimate is made when its window ends, without that window's labels.",
        "Only labels reveal a change in P(y|x), so the band can miss one until its labels arrive.",
        *summary.notes,
    ]
    sections = [
        Section("Performance", _describe_performance(summary)),
        Section("Drifted columns", _describe_drift(summary)),
        Section("Method", [method]),
    ]
    header = ["start", "stop", "estimated", "lower", "upper", "realised", "label_count"]
    rows = [[getattr(window, name) for name in header] for window in summary.history]
    windows = ReportTable("windows", "Performance by window", header, rows)
    return Page("Model performance", sections, "performance", [windows])


def _describe_performance(summary: PerformanceSummary) -> list[Block]:
    lines = [summary.describe_status(), str(summary.estimate)]
    if complete := [w for w in summary.history if w.label_count == w.stop - w.start]:
        # Rounding must not put a realised value outside an interval that ends at it.
        covered = sum(w.lower - 1e-9 <= (w.realised or 0) <= w.upper + 1e-9 for w in complete)
        width = np.mean([window.upper - window.lower for window in complete])
        lines.append(
            f"The band contained the realised value in {covered:,} of {len(complete):,} fully "
            f"labelled windows. Its mean width was {width:.3g}."
        )
    blocks: list[Block] = [lines]
    if summary.history:
        caption = "Performance by window, with degradation and drift events on the same rows."
        blocks.append(ReportFigure("performance", caption, partial(_draw_timeline, summary)))
    if summary.events:
        header = ["First row", "Last row", "Basis", "Value", "Reference", "Labels"]
        rows = [
            (e.onset, e.row, e.basis, e.value, e.reference, e.label_count) for e in summary.events
        ]
        blocks.append(ReportTable("degradations", "Degradation events", header, rows))
    return blocks


def _describe_drift(summary: PerformanceSummary) -> list[Block]:
    if not summary.effects and not summary.drift_events:
        return ["There are no drift events, and no column is far from its reference distribution."]
    loss_name = _LOSS_NAMES.get(summary.estimate.metric, "error rate")
    largest = max((abs(effect.effect) for effect in summary.effects), default=0)
    decimals = max(2 - int(np.floor(np.log10(largest or 1))), 0)
    rows = [
        (
            str(effect.column),
            NumberCell(effect.effect, decimals),
            NumberCell(effect.distance, 2),
            sum(effect.column in event.columns for event in summary.drift_events),
        )
        for effect in summary.effects
    ]
    header = ["Column", f"Effect on {loss_name}", "Distance from reference", "Drift events"]
    events = summary.drift_events[-MAX_LISTED_EVENTS:]
    caption = "Drift events"
    if len(events) < len(summary.drift_events):
        caption += f" (the latest {len(events)} of {len(summary.drift_events):,})"
    blocks: list[Block] = [
        f"The effect is the part of the {loss_name} on the latest rows that would be undone if the "
        "column had its reference distribution. It is an association, measured on surrogate "
        "models. The distance is from 0, for equal distributions, to 1, for disjoint ones.",
        ReportTable("effects", "Drifted columns, with the most harmful first", header, rows),
    ]
    if events:
        changes = [(event.row, event.onset, format_changes(event)) for event in events]
        blocks.append(ReportTable("drift", caption, ["Row", "Onset", "Changes"], changes))
    return blocks


def _draw_timeline(summary: PerformanceSummary, figure: Figure) -> None:
    drifted = {column for event in summary.drift_events for column in event.columns}
    columns = [e.column for e in summary.effects if e.column in drifted][:MAX_PLOTTED_COLUMNS]
    event_rows = {
        format_label(column, 20): [e.row for e in summary.drift_events if column in e.columns]
        for column in columns
    }
    if others := [e.row for e in summary.drift_events if set(columns).isdisjoint(e.columns)]:
        event_rows["(other columns)"] = others
    heights = [3.0, 0.2 + 0.2 * len(event_rows)] if event_rows else [3.0]
    figure.set_size_inches(8, 0.8 + sum(heights))
    panels = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    _draw_performance(summary, panels[0])
    if event_rows:
        panels[1].eventplot(list(event_rows.values()), linelengths=0.7, colors=COLORS[2])
        panels[1].set_yticks(range(len(event_rows)), list(event_rows))
        panels[1].set(ylabel="Drift", ylim=(len(event_rows) - 0.5, -0.5))
        panels[1].grid(axis="y", color=GRID_COLOR)
        panels[1].set_axisbelow(True)
    panels[-1].set(xlabel="Row of the feed", xlim=(summary.history[0].start, summary.row_count))
    panels[-1].xaxis.set_major_formatter("{x:,.0f}")
    figure.legend(loc="outside upper center", ncols=4)


def _draw_performance(summary: PerformanceSummary, axes: Axes) -> None:
    history, metric = summary.history, summary.estimate.metric
    edges = np.array([(window.start, window.stop) for window in history])
    lower, upper, estimated, realised = np.array(
        [(w.lower, w.upper, w.estimated, w.realised) for w in history], dtype=np.float64
    ).T
    band = edges.ravel(), lower.repeat(2), upper.repeat(2)
    axes.fill_between(*band, color=COLORS[0], alpha=0.18, linewidth=0, label="90% interval")
    axes.plot(edges.ravel(), estimated.repeat(2), color=COLORS[0], linewidth=1.2, label="Estimated")
    is_complete = np.array([w.label_count == w.stop - w.start for w in history])
    for is_selected, face, label in (
        (is_complete, TEXT_COLOR, "Realised"),
        (~is_complete & ~np.isnan(realised), "none", "Realised, partly labelled"),
    ):
        if is_selected.any():
            points = edges.mean(axis=1)[is_selected], realised[is_selected]
            size = 3.5 if len(history) < 200 else 1.5
            axes.plot(*points, "o", markersize=size, color=TEXT_COLOR, mfc=face, label=label)
    axes.axhline(summary.estimate.reference, color=SECONDARY_COLOR, lw=0.8, label="Reference")
    axes.axhline(summary.threshold, color=SECONDARY_COLOR, lw=0.8, ls=":", label="Threshold")
    for index, event in enumerate(summary.events):
        label = "" if index else "Degradation"
        axes.axvline(event.row, color=COLORS[1], linewidth=1, linestyle="--", label=label)
    axes.set_ylabel(_METRIC_NAMES.get(metric, metric.upper()))
