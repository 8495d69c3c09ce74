"""The monitor on two real feeds in their original order, and the figure in docs/drift.md.

python -m benchmarks.studies.drift_examples [FIGURE.png]
"""

import sys
import warnings
from pathlib import Path

import streamgauge as sg
from benchmarks.timing import SHARED_DATA
from streamgauge.data import ReadOptions
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.data.reader.reference import read_reference
from streamgauge.report.drift_log import FeedLog
from streamgauge.report.drift_text import event_line
from streamgauge.report.pages.drift_timeline import FeedAxis, draw_column
from streamgauge.report.render.style import SECONDARY_COLOR, ReportFigure

# By file name: the target column, the reference's row count, and the plotted columns.
FEEDS = {
    "insects_gradual_balanced": ("class", 5000, ["f1", "f13", "f18"]),
    "occupancy": ("Occupancy", 2665, ["Humidity", "CO2", "Light"]),
}


def monitor_feed(name):
    target, reference_rows, _ = FEEDS[name]
    options = ReadOptions(drop=target)
    file = OpenFile(SHARED_DATA / "classification" / f"{name}.csv.gz", options)
    table, _ = read_reference(file, options, None, None)
    monitor = sg.drift.Monitor().fit(table[:reference_rows])
    events = monitor.update_many(table[reference_rows:])
    print(f"\n{name}", *monitor.notes, *map(event_line, events), sep="\n")
    log = FeedLog(table[:reference_rows], first_row=-reference_rows)
    log.add(table, events)
    return log


def draw_figure(figure):
    figure.set_size_inches(10, 3.8)
    grid = figure.subplots(3, 2, sharex="col")
    for panels, (name, (_, reference_rows, columns)) in zip(grid.T, FEEDS.items(), strict=True):
        log = monitor_feed(name)
        axis = FeedAxis(log)
        panels[0].set_title(name)
        axis.format_axis(panels[-1])
        for axes, column in zip(panels, columns, strict=True):
            draw_column(axes, log, axis, log.schema.columns.index(column))
            start, stop = axis.convert_rows([-reference_rows, 0])
            axes.axvspan(start, stop, color=SECONDARY_COLOR, alpha=0.15, lw=0)
    figure.align_ylabels()


if __name__ == "__main__":
    warnings.simplefilter("ignore", sg.drift.ShortReferenceWarning)
    [png] = ReportFigure("drift", "", draw_figure).render("png")
    if len(sys.argv) > 1:
        Path(sys.argv[1]).write_bytes(png)
