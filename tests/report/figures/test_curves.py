"""The learning-curve figure."""

import numpy as np

from streamgauge.report.figures.curves import Curve, plot_curves
from tests.report.drawing import draw_axes


def test_bands_and_change_points_are_drawn_and_divergence_is_clipped():
    rows = np.arange(1, 6)
    panel = {
        "_constant": Curve(rows, [2] * 5, [1] * 5, [3] * 5),
        "$diverging": Curve(rows, [1, 1e9, 1e100, 1e308, np.nan]),
    }
    figure = plot_curves({"$a": panel, "b": {}}, "MSE", {"$a": [3]})
    axes = draw_axes(figure)
    assert list(axes.lines[0].get_ydata()) == [2] * 5
    (band,) = axes.collections
    assert set(band.get_paths()[0].vertices[:, 1]) == {1, 3}
    assert axes.lines[-1].get_xdata()[0] == 3
    assert axes.get_ylim()[1] < 1e6
    assert figure.render("svg")[0].startswith(b"<?xml")


def test_only_logarithmic_panels_are_labeled_as_such():
    values = {"narrow": [0.2, 0.3], "wide": [0.001, 0.5], "also wide": [0.001, 0.5]}
    curves = {dataset: {"a": Curve([1, 2], errors)} for dataset, errors in values.items()}
    panels = draw_axes(plot_curves(curves, "Error")).figure.axes
    assert [(axes.get_yscale(), axes.get_ylabel()) for axes in panels] == [
        ("linear", "Error"),
        ("log", "(log scale)"),
        ("log", "Error\n(log scale)"),
    ]
