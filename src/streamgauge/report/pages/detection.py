"""The report of `judge_detectors`."""

import math
from collections.abc import Sequence

from streamgauge.evaluate.detection.judgement import NEVER_RESET_NAME, Judgement, LearnerScores
from streamgauge.evaluate.detection.scoring import Detection
from streamgauge.report.figures.alarm_timeline import plot_alarm_timelines
from streamgauge.report.pages.ranking import build_ranking_sections, build_ranking_summary
from streamgauge.report.render.journal_table import build_journal_table
from streamgauge.report.render.page import Block, Page, Section
from streamgauge.report.render.tables import Cell, NumberCell, ReportTable

_COLUMN_LABELS = (
    "Detected",
    "Missed",
    "False alarms",
    "Miss rate",
    "Mean delay",
    "Rows per false alarm",
    "F1",
)
_RANKING_DESCRIPTIONS = {
    "f1": "f1 of the detections",
    "delay": "delay, where a miss counts as the maximum delay",
}


def build_detection_summary(judgement: Judgement) -> list[Block]:
    """Return the terminal output: the totals, the notes and the ranking."""
    blocks = _build_overview(judgement)
    if judgement.verdict is not None:
        blocks += build_ranking_summary(judgement.verdict, pairs=False)
    return blocks


def build_detection_page(judgement: Judgement, data_notes: Sequence[str] = ()) -> Page:
    """Return the report: the totals, the alarms, the ranking and the scores on each stream."""
    stream_rows = [
        (stream_name, name, *_build_cells(result))
        for stream_name, results in judgement.results.items()
        for name, result in results.items()
    ]
    header = ("Stream", "Detector", *_COLUMN_LABELS)
    tables = [ReportTable("streams", "Detection on each stream.", header, stream_rows)]
    if judgement.learner is not None:
        tables.insert(0, _build_learner_table(judgement.learner))
    sections = [
        Section("Detectors", _build_overview(judgement)),
        Section("Alarms", plot_alarm_timelines(judgement)),
        *(build_ranking_sections(judgement.verdict) if judgement.verdict else []),
        Section("Streams", tables),
        Section("Definitions", [_list_definitions(judgement)]),
        Section("Data", [list(data_notes)] if data_notes else []),
    ]
    return Page("Comparison of drift detectors", sections, "detectors")


def _build_overview(judgement: Judgement) -> list[Block]:
    blocks: list[Block] = [_build_totals_table(judgement), list(judgement.notes)]
    if judgement.verdict is not None:
        blocks.append(f"Ranked by {_RANKING_DESCRIPTIONS.get(judgement.metric, judgement.metric)}.")
    return blocks


def _build_totals_table(judgement: Judgement) -> ReportTable:
    stream_count, learner = len(judgement.results), judgement.learner
    caption = f"Detection on {stream_count:,} stream{'s' * (stream_count > 1)}"
    caption += f", within {judgement.tolerance:,} rows of each change."
    header = ["Detector", *_COLUMN_LABELS]
    rows = {name: _build_cells(total) for name, total in judgement.totals.items()}
    if learner is not None:
        caption += f" Each detector resets {learner.name}."
        if learner.delay:
            caption += f" Labels arrive {learner.delay:,} rows late."
        header.append(learner.label.capitalize())
        rows[NEVER_RESET_NAME] = [None] * len(_COLUMN_LABELS)
        scores = learner.totals
        has_unit = learner.metric.task == "regression" and not learner.is_relative
        for name, cells in rows.items():
            cells.append(scores.get(name) if has_unit else _create_cell(scores.get(name), 4))
    caption += " The timer ignores the data; its scores are expected values."
    return ReportTable("detectors", caption, header, [(name, *row) for name, row in rows.items()])


def _build_learner_table(learner: LearnerScores) -> ReportTable:
    title = f"Prequential {learner.metric.name} of {learner.name} with each detector"
    return build_journal_table(learner.table, learner.metric.better, title=title, name="learner")


def _list_definitions(judgement: Judgement) -> list[str]:
    items = [
        f"A change is detected by its first alarm before the next change and within "
        f"{judgement.tolerance:,} rows of its end. Further alarms inside a gradual change are "
        "ignored. All other alarms are false.",
        "Mean delay is the mean time to detection: the rows from the start of a change to its "
        "alarm, over the detected changes. It is empty if none is detected.",
        "Rows per false alarm is the mean time between false alarms, over the rows outside gradual "
        "changes. It is empty if there is no false alarm.",
        "The timer raises one alarm per change, evenly spaced with a random phase. It is not "
        "ranked.",
    ]
    if (learner := judgement.learner) is not None:
        items.append(
            "An alarm is a reset of the learner. A detector's signal of a decreasing error is "
            "ignored. With delayed labels, each change is matched from the arrival of its first "
            "label, and the mean delay includes the label delay."
        )
        if learner.is_relative:
            items.append(
                f"{learner.label.capitalize()} is the geometric mean, over the streams, of the "
                "ratio to the learner that is never reset."
            )
    return items


def _build_cells(result: Detection) -> list[Cell]:
    counts = (result.found, result.misses, result.false_alarms)
    return [
        *(count if isinstance(count, int) else NumberCell(count, 1) for count in counts),
        _create_cell(result.miss_rate, 3),
        _create_cell(result.delay, 0),
        _create_cell(result.rows_between_false_alarms, 0),
        _create_cell(result.f1, 3),
    ]


def _create_cell(value: float | None, decimals: int) -> Cell:
    return None if value is None or math.isnan(value) else NumberCell(value, decimals)
