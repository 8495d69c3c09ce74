"""Confusion matrices, one panel each."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from streamgauge.report.render.style import TEXT_COLOR, ReportFigure, format_label

MAX_CLASSES = 30
_MAX_ANNOTATED_CLASSES = 6
_MAX_LABELED_CLASSES = 12
_DEFAULT_COLUMNS, _MAX_COLUMNS = 4, 8
_PANEL_INCHES = 2.0


def plot_confusion_matrices(
    panels: Mapping[tuple[str, str], tuple[Sequence[str], ArrayLike]], caption: str
) -> ReportFigure:
    """Plot matrices of counts by true class and predicted class, as percentages of each row.

    Parameters
    ----------
    panels
        The class names and the matrix, by dataset and model.
    caption
        The start of the caption.
    """

    def draw_figure(figure: Figure) -> None:
        # Each dataset gets a row of panels, if they fit.
        model_count = len({model for _, model in panels})
        fits_row = 1 < model_count <= _MAX_COLUMNS
        column_count = model_count if fits_row else min(len(panels), _DEFAULT_COLUMNS)
        row_count = math.ceil(len(panels) / column_count)
        figure.set_size_inches(_PANEL_INCHES * column_count + 0.3, 2.15 * row_count + 0.3)
        for index, (title_lines, (classes, matrix)) in enumerate(panels.items()):
            axes = figure.add_subplot(row_count, column_count, index + 1)
            _draw_matrix(axes, classes, matrix)
            axes.set_title("\n".join(format_label(line, 22) for line in title_lines), fontsize=9)
        figure.supxlabel("Predicted class", fontsize=9)
        figure.supylabel("True class", fontsize=9)

    caption += " Each row shows percentages of a true class, from white (0) to dark blue (100)."
    return ReportFigure("confusion-matrices", caption, draw_figure)


def _get_sort_key(label: str) -> tuple[float, str]:
    """Order whole numbers by value, before any other label."""
    return float(label) if label.removeprefix("-").isdecimal() else math.inf, label


def _draw_matrix(axes: Axes, classes: Sequence[str], matrix: ArrayLike) -> None:
    order = sorted(range(len(classes)), key=lambda index: _get_sort_key(classes[index]))
    classes = [classes[index] for index in order]
    counts = np.asarray(matrix, dtype=np.float64)[np.ix_(order, order)]
    totals = counts.sum(axis=1, keepdims=True)
    percentages = 100 * counts / np.where(totals > 0, totals, 1)
    axes.imshow(percentages, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    ticks = range(0, len(classes), math.ceil(len(classes) / _MAX_LABELED_CLASSES))
    labels = [format_label(classes[index], 10) for index in ticks]
    is_crowded = sum(map(len, labels)) > 16
    axes.set_xticks(ticks, labels, fontsize=7, rotation=90 if is_crowded else 0)
    axes.set_yticks(ticks, labels, fontsize=7)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if len(classes) <= _MAX_ANNOTATED_CLASSES:
        for (i, j), value in np.ndenumerate(percentages):
            color = "white" if value > 55 else TEXT_COLOR
            axes.text(j, i, f"{value:.0f}", ha="center", va="center", color=color, fontsize=8)
