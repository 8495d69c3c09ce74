"""The timeline of each detector's alarms against the known changes."""

import math
from typing import Any

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.lines import Line2D
lazy from matplotlib.patches import Patch
lazy from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from streamgauge.evaluate.detection.judgement import TIMER_NAME, Judgement
from streamgauge.evaluate.detection.scoring import classify_alarms
from streamgauge.report.render.style import (
    COLORS,
    GRID_COLOR,
    SECONDARY_COLOR,
    TEXT_COLOR,
    ReportFigure,
    format_label,
)

PANELS_PER_FIGURE = 8
_MAX_VECTOR_MARKERS = 500
_CHANGE_STYLE: dict[str, Any] = {"label": "Change", "color": TEXT_COLOR, "lw": 0.7, "ls": "--"}
_GRADUAL_STYLE: dict[str, Any] = {"facecolor": "#dbe7f0", "linewidth": 0}
_ALARM_STYLES: dict[str, dict[str, Any]] = {
    "false": {"label": "False alarm", "marker": "x", "color": COLORS[1], "markersize": 4},
    "repeat": {"label": "Repeat", "marker": "|", "color": SECONDARY_COLOR, "markersize": 6},
    "detection": {"label": "Detection", "marker": "o", "color": COLORS[0], "markersize": 4.5},
}


def plot_alarm_timelines(judgement: Judgement) -> list[ReportFigure]:
    """Plot one panel per stream and one line per detector, in figures that each fit a page."""
    names = list(judgement.alarms)
    return [
        _plot_streams(judgement, names[start : start + PANELS_PER_FIGURE], index)
        for index, start in enumerate(range(0, len(names), PANELS_PER_FIGURE))
    ]


def _plot_streams(judgement: Judgement, stream_names: list[str], index: int) -> ReportFigure:
    return ReportFigure(
        f"alarms-{index + 1}" if index else "alarms",
        "The alarms of each detector. A repeat is a further alarm inside a gradual change, and is "
        "not counted as false.",
        lambda figure: _draw_panels(figure, judgement, stream_names),
    )


def _draw_panels(figure: Figure, judgement: Judgement, stream_names: list[str]) -> None:
    labels = [format_label(name, 40) for name in judgement.alarms[stream_names[0]]]
    line_height = 0.04 + 0.14 * max(label.count("\n") + 1 for label in labels)  # inches
    column_count = 1 if len(stream_names) < 3 else 2
    row_count = math.ceil(len(stream_names) / column_count)
    figure.set_size_inches(8, 0.55 + row_count * (0.6 + line_height * len(labels)))
    panels = figure.subplots(row_count, column_count, sharey=True, squeeze=False).ravel()
    for axes, stream_name in zip(panels, stream_names, strict=False):
        _draw_stream(axes, judgement, stream_name)
    for axes in panels[len(stream_names) :]:
        axes.remove()
    for axes in panels[: len(stream_names)][-column_count:]:
        axes.set_xlabel("Row")
    panels[0].set_yticks(range(len(labels)), labels)
    panels[0].set_ylim(len(labels) - 0.5, -0.5)
    markers = {
        kind: _create_line(style | {"linestyle": ""}) for kind, style in _ALARM_STYLES.items()
    }
    handles: list[Any] = [markers["detection"], markers["false"], _create_line(_CHANGE_STYLE)]
    if any(stop > start for name in stream_names for start, stop in judgement.changes[name]):
        handles += [Patch(label="Gradual change", **_GRADUAL_STYLE), markers["repeat"]]
    figure.legend(handles=handles, loc="outside upper center", ncols=len(handles))


def _create_line(style: dict[str, Any]) -> Line2D:
    return Line2D([], [], **style)


def _draw_stream(axes: Axes, judgement: Judgement, stream_name: str) -> None:
    intervals = judgement.changes[stream_name]
    row_count = judgement.results[stream_name][TIMER_NAME].rows
    label_delay = judgement.learner.delay if judgement.learner else 0
    for start, stop in intervals:
        axes.axvline(start, **_CHANGE_STYLE)
        if stop > start:
            axes.axvspan(start, stop, zorder=0, **_GRADUAL_STYLE)
    for line, alarms in enumerate(judgement.alarms[stream_name].values()):
        kinds = classify_alarms(alarms, intervals, row_count, judgement.tolerance, label_delay)
        for kind, style in _ALARM_STYLES.items():
            rows = [row for row, other in zip(alarms, kinds, strict=True) if other == kind]
            is_dense = len(rows) > _MAX_VECTOR_MARKERS
            axes.plot(rows, [line] * len(rows), linestyle="", rasterized=is_dense, **style)
    axes.set_title(format_label(stream_name, 40), loc="left")
    axes.set_xlim(0, max(row_count, 1))
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.grid(axis="y", color=GRID_COLOR)
    axes.tick_params(axis="y", length=0)
    axes.spines.left.set_visible(False)
