"""Learning curves, one panel per dataset, with bands and drift markers."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.lines import Line2D
lazy from matplotlib.ticker import EngFormatter

from streamgauge.array_types import FloatArray
from streamgauge.report.render.style import (
    SECONDARY_COLOR,
    ReportFigure,
    format_label,
    format_log_axis,
    get_line_style,
)

MAX_PANELS = 24
_MAX_LABELED_MODELS = 12
_HIGHLIGHTED_MODEL_COUNT = 5  # if there are more than _MAX_LABELED_MODELS models
_BACKGROUND_STYLE: dict[str, Any] = {"color": "#c4c9d1", "linewidth": 0.7, "zorder": 1}
_PANEL_HEIGHTS = {1: 3.4, 2: 2.4, 3: 1.9}  # in inches, by number of columns
_LINE_LENGTH = 90  # the number of characters that fit across the figure
_MAX_PLOTTED_MAGNITUDE = 1e150


class Curve(NamedTuple):
    """A score at each of ``rows``, with optional lower and upper bounds of a band."""

    rows: ArrayLike
    values: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None


def plot_curves(
    curves: Mapping[str, Mapping[str, Curve]],
    metric_name: str,
    drifts: Mapping[str, Sequence[float]] | None = None,
    *,
    band: str = "the range over repeats",
    along: str = "Rows",
    name: str = "learning-curves",
) -> ReportFigure:
    """Plot learning curves, for at most `MAX_PANELS` datasets.

    Parameters
    ----------
    curves
        ``{dataset: {model: curve}}``, with the best model first. If there are many models, only
        the first few are labeled and the others are gray.
    metric_name
        The label of the y axis.
    drifts
        The row indices of each dataset's change points.
    band
        The meaning of the bands, for the caption.
    along
        The label of the x axis.
    name
        The stem of the exported files.
    """
    panels, change_points = dict(islice(curves.items(), MAX_PANELS)), drifts or {}
    models = [*dict.fromkeys(model for panel in panels.values() for model in panel)]
    labeled = models if len(models) <= _MAX_LABELED_MODELS else models[:_HIGHLIGHTED_MODEL_COUNT]
    styles = {model: get_line_style(i) for i, model in enumerate(labeled)}
    caption = f"{metric_name} over each stream."
    if any(curve.low is not None for panel in panels.values() for curve in panel.values()):
        caption += f" Bands show {band}."
    if any(len(change_points.get(dataset, ())) for dataset in panels):
        caption += " Vertical lines mark change points."
    if len(curves) > len(panels):
        caption += f" Only the first {len(panels)} of {len(curves):,} datasets are shown."

    def draw_figure(figure: Figure) -> None:
        labels = [format_label(model) for model in labeled]
        handles = [Line2D([], [], **style) for style in styles.values()]
        if len(labeled) < len(models):
            labels.append(f"{len(models) - len(labeled)} others")
            handles.append(Line2D([], [], **_BACKGROUND_STYLE))
        column_count = 1 if len(panels) <= 1 else 2 if len(panels) <= 4 else 3
        row_count = max(math.ceil(len(panels) / column_count), 1)
        legend_columns, legend_lines = _compute_legend_size(labels)
        height = row_count * _PANEL_HEIGHTS[column_count] + 0.2 * legend_lines + 0.3
        figure.set_size_inches(8, height)
        for i, (dataset, panel) in enumerate(panels.items()):
            axes = figure.add_subplot(row_count, column_count, i + 1)
            _draw_panel(axes, panel, styles)
            for row in change_points.get(dataset, ()):
                axes.axvline(row, color=SECONDARY_COLOR, linewidth=0.6, zorder=0)
            axes.set_title(format_label(dataset, _LINE_LENGTH // column_count))
            axes.set_xlabel(format_label(along) if i >= len(panels) - column_count else "")
            y_label = format_label(metric_name, 24) if i % column_count == 0 else ""
            suffix = "\n(log scale)" if axes.get_yscale() == "log" else ""
            axes.set_ylabel((y_label + suffix).strip())
        figure.legend(
            handles, labels, loc="outside lower center", ncols=legend_columns, handlelength=3
        )

    return ReportFigure(name, caption, draw_figure)


def _compute_legend_size(labels: Sequence[str]) -> tuple[int, int]:
    """Return the legend's number of columns and number of text lines."""
    entry_length = 8 + min(max(map(len, labels), default=0), 32)
    column_count = max(1, min(len(labels), _LINE_LENGTH // entry_length))
    lines_per_entry = max((label.count("\n") + 1 for label in labels), default=0)
    return column_count, math.ceil(len(labels) / column_count) * lines_per_entry


def _draw_panel(axes: Axes, curves: Mapping[str, Curve], styles: Mapping[str, Any]) -> None:
    finite_series = []
    for model, curve in curves.items():
        values = _mask_extreme_values(curve.values)
        style = {"linewidth": 1.2, **styles.get(model, _BACKGROUND_STYLE)}
        axes.plot(curve.rows, values, marker="o" if len(values) == 1 else "", **style)
        if model in styles and curve.low is not None and curve.high is not None:
            low, high = _mask_extreme_values(curve.low), _mask_extreme_values(curve.high)
            axes.fill_between(curve.rows, low, high, color=style["color"], alpha=0.18, linewidth=0)
        if (finite := values[np.isfinite(values)]).size:
            finite_series.append(finite)
    axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if not finite_series:
        return
    minimum, maximum = min(map(np.min, finite_series)), max(map(np.max, finite_series))
    if minimum > 0 and maximum > 30 * minimum:
        axes.set_yscale("log")
        format_log_axis(axes.yaxis)
        # Limit the range, so that a diverging learner does not compress the other curves.
        medians = sorted(float(np.median(values)) for values in finite_series)
        upper_limit = 1e4 * medians[(len(medians) - 1) // 2]
        axes.set_ylim(minimum / 1.5, min(maximum, upper_limit) * 1.5)


def _mask_extreme_values(values: ArrayLike) -> FloatArray:
    """Replace values that are too large to plot with NaN."""
    array = np.asarray(values, dtype=np.float64)
    return np.where(np.abs(array) < _MAX_PLOTTED_MAGNITUDE, array, np.nan)
