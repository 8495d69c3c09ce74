"""``streamgauge detectors``."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from streamgauge.cli.options import ReadOptionsGroup, RepeatedOption
from streamgauge.data.parsing.options import DEFAULT_READ_OPTIONS
from streamgauge.errors import InputError
lazy from streamgauge.evaluate.detection.streams import DEFAULT_ROW_COUNT, generate_drift_suite
lazy from streamgauge.evaluate.detection.study import judge_detectors
lazy from streamgauge.experiment.datasets import get_common_task
lazy from streamgauge.experiment.drift_study import (
    build_detectors,
    build_study_learner,
    infer_study_task,
    read_streams,
)
lazy from streamgauge.experiment.execution.stdout_redirect import redirect_stdout_to_stderr
lazy from streamgauge.report.pages.detection import build_detection_page, build_detection_summary
lazy from streamgauge.report.render.output_directory import OutputDirectory
lazy from streamgauge.report.render.terminal import print_blocks, show_progress
lazy from streamgauge.service.console import print_json, print_note


def detectors(
    *files: str,
    changes: RepeatedOption = (),
    target: RepeatedOption = (),
    learner: str | None = None,
    detector: RepeatedOption = (),
    task: Literal["regression", "classification"] | None = None,
    metric: str = "f1",
    tolerance: int = 500,
    delay: int = 0,
    rows: int | None = None,
    seed: int = 0,
    alpha: float = 0.05,
    out: Path | None = None,
    json: bool = False,
    read_options: ReadOptionsGroup = DEFAULT_READ_OPTIONS,
) -> None:
    """Compare drift detectors that reset a learner, on streams with known changes.

    Parameters
    ----------
    files
        Files of rows in time order, or directories of them. The default is a generated suite.
    changes
        The rows of the changes, counted from 0, such as 2000,5000-6000 for an abrupt and a gradual
        one, or none. Prefix FILE= to give them for one file.
    target
        The column to predict. The default is the last column.
    learner
        The learner to reset, as in compare. The default is naive-bayes, or rls for regression.
    detector
        adwin, page-hinkley, ddm or an import path, optionally with a name and parameters as in
        strict=adwin:delta=0.0001. Repeat it for each detector. The default is those three.
    task
        By default it is inferred from the metric or the learner, or else from the target.
    metric
        The metric to rank by: f1 of the detections, delay, misses or false_alarms; or a metric of
        the learner, such as accuracy or mse.
    tolerance
        The number of rows after a change within which an alarm counts as a detection.
    delay
        The number of rows between a prediction and the arrival of its label.
    rows
        The number of rows in each generated stream. The default is 10,000.
    seed
        The seed of the generated streams, the learner and the detectors.
    alpha
        The significance level of the ranking's tests.
    out
        The output directory for the report.
    json
        Print the result as JSON.
    """
    if files and rows is not None:
        raise InputError("--rows applies to the generated suite, not to files.")
    if not files and (changes or target or read_options != DEFAULT_READ_OPTIONS):
        raise InputError("--changes, --target and the options for reading files require a file.")
    named_detectors = build_detectors(detector, seed)
    task = task or infer_study_task(learner, metric)
    output_directory = None if out is None else OutputDirectory(out)
    with show_progress("Running detectors") as update_progress, redirect_stdout_to_stderr():
        if files:
            datasets = read_streams(files, changes, target, read_options, task)
        else:
            row_count = DEFAULT_ROW_COUNT if rows is None else rows
            datasets = generate_drift_suite(task or "classification", row_count, seed)
        learner_name, model = build_study_learner(learner, get_common_task(datasets), seed)
        judgement = judge_detectors(
            named_detectors,
            datasets,
            learner=model,
            delay=delay,
            tolerance=tolerance,
            metric=metric,
            alpha=alpha,
            progress=update_progress,
        )
    scores = judgement.learner and replace(judgement.learner, name=learner_name)
    judgement = replace(judgement, learner=scores)
    data_notes = [f"{data.name}: {' '.join(data.notes)}" for data in datasets if data.notes]
    for note in data_notes if files else ():
        print_note(note)
    if json:
        print_json(judgement.to_dict())
    else:
        print_blocks(build_detection_summary(judgement))
    if output_directory is not None:
        print_note(f"Wrote {build_detection_page(judgement, data_notes).write(output_directory)}")
