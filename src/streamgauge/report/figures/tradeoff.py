"""The scatter plot of score against throughput, with its Pareto front."""

import math
from collections.abc import Mapping

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import EngFormatter

from streamgauge.array_types import FloatArray
from streamgauge.report.render.style import (
    COLORS,
    GRID_COLOR,
    SECONDARY_COLOR,
    TEXT_COLOR,
    ReportFigure,
    format_label,
    format_log_axis,
)
from streamgauge.stats.messages import join_names

type Points = Mapping[str, tuple[float, float]]  # {model: (throughput, score)}


def plot_tradeoff(
    scores: Mapping[str, float],
    throughputs: Mapping[str, float],
    metric_name: str = "Mean rank",
    better: str = "lower",
) -> ReportFigure:
    """Plot each model's score against its throughput. Better scores are at the top.

    Parameters
    ----------
    scores
        The score of each model.
    throughputs
        The rows per second of each model.
    metric_name
        The label of the y axis.
    better
        Whether ``"lower"`` or ``"higher"`` scores are better.
    """
    points = {
        model: (throughputs[model], score)
        for model, score in scores.items()
        if math.isfinite(score) and 0 < throughputs.get(model, 0) < math.inf
    }
    caption = (
        f"{metric_name} against throughput. Filled points are the Pareto front of the measured "
        "values; this is not a significance test."
    )
    if omitted := [model for model in scores if model not in points]:
        caption += f" Omitted for lack of a finite score or throughput: {join_names(omitted)}."
    sign = 1 if better == "lower" else -1
    return ReportFigure(
        "error-against-speed",
        caption,
        lambda figure: _draw_scatter(figure, points, sign, metric_name),
    )


def find_pareto_front(points: Points, sign: int = 1) -> list[str]:
    """Return the non-dominated models, slowest first. ``sign`` is -1 if higher scores are better.

    >>> find_pareto_front({"a": (10, 1.0), "b": (20, 2.0), "c": (5, 3.0)})
    ['a', 'b']
    """
    return [
        model
        for model, (x, y) in sorted(points.items(), key=lambda item: item[1])
        if not any(u >= x and sign * v <= sign * y and (u, v) != (x, y) for u, v in points.values())
    ]


def _draw_scatter(figure: Figure, points: Points, sign: int, metric_name: str) -> None:
    models = sorted(points, key=lambda model: sign * points[model][1])
    labels = [format_label(model, 40) for model in models]
    label_heights = np.array([0.17 * (label.count("\n") + 1) + 0.05 for label in labels])  # inches
    height = max(3.0, label_heights.sum())
    figure.set_layout_engine("none")
    figure.set_size_inches(5, height)
    axes = figure.add_axes((0, 0, 1, 1))
    y_label = f"{format_label(metric_name)} (best at the top)"
    axes.set(xlabel="Rows per second (log scale)", ylabel=y_label, xscale="log")
    if not points:
        return
    coordinates = np.array([points[model] for model in models], dtype=np.float64)
    x, y = coordinates.T
    front = find_pareto_front(points, sign)
    axes.plot(*zip(*(points[model] for model in front), strict=True), color=COLORS[0], lw=0.8)
    fill_colors = [COLORS[0] if model in front else "white" for model in models]
    axes.scatter(x, y, s=130, c=fill_colors, edgecolors=COLORS[0], zorder=3)
    for i, model in enumerate(models):
        color = "white" if model in front else TEXT_COLOR
        axes.text(x[i], y[i], str(i + 1), ha="center", va="center_baseline", size=7, color=color)
    axes.set_xlim(x.min() / 2, x.max() * 2)
    format_log_axis(axes.xaxis, (1, 2, 5) if x.max() < 100 * x.min() else (1,))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if y.min() > 0 and y.max() > 100 * y.min():
        axes.set(yscale="log", ylabel=f"{format_label(metric_name)} (log scale, best at the top)")
        format_log_axis(axes.yaxis)
    axes.set_ylim(*axes.get_ylim()[::-sign])
    axes.grid(axis="x", color=GRID_COLOR)
    _draw_labels(axes, coordinates, labels, label_heights / height)


def _draw_labels(
    axes: Axes, coordinates: FloatArray, labels: list[str], label_heights: FloatArray
) -> None:
    """Stack the labels to the right of the axes, near their points and without overlap.

    The points are ordered from top to bottom. ``label_heights`` are fractions of the axes' height.
    """
    positions = (axes.transData + axes.transAxes.inverted()).transform(coordinates)
    packed_centers = np.cumsum(label_heights) - label_heights / 2  # measured from the top
    offsets = np.clip(1 - positions[:, 1] - packed_centers, 0, max(1 - label_heights.sum(), 0))
    # Labels do not overlap if their offsets are nondecreasing: average the two monotone envelopes.
    offsets = (np.maximum.accumulate(offsets) + np.minimum.accumulate(offsets[::-1])[::-1]) / 2
    for i, ((x, y), label_y) in enumerate(
        zip(positions, 1 - packed_centers - offsets, strict=True)
    ):
        leader_line = [x, 1, 1.06], [y, y, label_y]
        axes.plot(
            *leader_line, ":", c=SECONDARY_COLOR, lw=0.6, transform=axes.transAxes, clip_on=False
        )
        text = f"{i + 1}  {labels[i]}"
        axes.text(1.07, label_y, text, va="center", color=TEXT_COLOR, transform=axes.transAxes)
