"""The alarm timeline of the drift studies manual page."""

from pathlib import Path

import streamgauge as sg
from streamgauge.report.figures.alarm_timeline import plot_alarm_timelines

STREAM_NAMES = ("sea-abrupt", "agrawal-abrupt", "sea-gradual", "agrawal-gradual")

if __name__ == "__main__":
    detectors = {name: getattr(sg.drift, name)() for name in ("ADWIN", "PageHinkley", "DDM")}
    datasets = [d for d in sg.data.classification_suite() if d.name in STREAM_NAMES]
    judgement = sg.judge_detectors(detectors, datasets, learner=sg.learners.NaiveBayes())
    [figure] = plot_alarm_timelines(judgement)
    (Path(__file__).parents[2] / "docs/images/alarms.png").write_bytes(*figure.render("png"))
