"""Access to the matplotlib objects of a report figure."""

from matplotlib.figure import Figure


def draw_axes(report_figure):
    """Draw a `ReportFigure` and return its first axes."""
    figure = Figure()
    report_figure.draw(figure)
    return figure.axes[0]
