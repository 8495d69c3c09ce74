"""The inputs of ``streamgauge detectors``: its specs, its files and their ``--changes``."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from streamgauge.data.dataset import Dataset
from streamgauge.data.loading import read_datasets
from streamgauge.data.parsing.options import ReadOptions
from streamgauge.errors import InputError, create_unknown_name_error
from streamgauge.evaluate.detection.known_changes import Interval, convert_changes
from streamgauge.evaluate.detection.study import DETECTION_METRICS
from streamgauge.evaluate.metrics import METRICS
from streamgauge.experiment.datasets import disambiguate_names, list_data_files
from streamgauge.experiment.entrants import infer_learners_task
from streamgauge.experiment.learner_spec import BUILT_IN_DETECTORS, build_detector, build_learner
from streamgauge.experiment.spec_syntax import split_named_spec
from streamgauge.tabular.targets import Task

# These learners never forget, so they recover from a change only by a reset.
DEFAULT_LEARNERS: dict[Task, str] = {
    "classification": "naive-bayes",
    "regression": "rls:forgetting=1",
}


def build_detectors(specs: Sequence[str], seed: int) -> dict[str, Any]:
    """Create the detectors of ``[NAME=]SPEC`` texts, by name. The default is all built-in ones."""
    detectors = {}
    for name, spec in map(split_named_spec, specs or BUILT_IN_DETECTORS):
        if name in detectors:
            raise InputError(f"The detector {name!r} is given twice.")
        detectors[name] = build_detector(spec, seed)
    return detectors


def build_study_learner(text: str | None, task: Task, seed: int) -> tuple[str, Any]:
    """Return the name and the model for ``[NAME=]SPEC``, or for the default of ``task``."""
    name, spec = split_named_spec(text or DEFAULT_LEARNERS[task])
    return name, build_learner(spec, task, seed=seed)


def infer_study_task(learner: str | None, metric: str) -> Task | None:
    """Return the task that the learner or the metric implies, if any."""
    task = infer_learners_task([split_named_spec(learner)[1]]) if learner else None
    if task is None and metric in METRICS and metric not in DETECTION_METRICS:
        return METRICS[metric].task
    return task


def read_streams(
    sources: Sequence[str],
    changes: Sequence[str],
    target: Sequence[str],
    options: ReadOptions,
    task: Task | None,
) -> list[Dataset]:
    """Read files and directories, and give each dataset the changes from ``--changes``."""
    paths = [path for source in sources for path in list_data_files(source)]
    changes_by_file: dict[str, list[Interval]] = {}
    for text in changes:
        file_name, _, rows = text.rpartition("=")
        changes_by_file.setdefault(file_name, []).extend(parse_changes(rows))
    datasets = disambiguate_names(read_datasets(paths, target, options, task=task), paths)
    unused_names, streams = set(changes_by_file) - {""}, []
    for dataset, path in zip(datasets, paths, strict=True):
        names = [n for n in unused_names if Path(n) == path or n in (path.name, dataset.name)]
        unused_names -= set(names)
        if len(names) > 1:
            raise InputError(f"--changes names {path} both as {names[0]!r} and as {names[1]!r}.")
        streams.append((dataset, changes_by_file.get(names[0] if names else "")))
    for name in sorted(unused_names):
        raise create_unknown_name_error("file for --changes", name, [d.name for d in datasets])
    return [_set_changes(dataset, intervals) for dataset, intervals in streams]


def parse_changes(text: str) -> list[Interval]:
    """Parse a list of rows and ranges, or ``none``.

    >>> parse_changes("2000, 5_000-6_000")
    [(2000, 2000), (5000, 6000)]
    """
    intervals = []
    for item in () if text.strip().lower() == "none" else text.split(","):
        # A leading zero is refused, because it indicates a thousands separator, as in 2,000.
        row = r"\s*(0|[1-9](?:_?[0-9]){0,17})\s*"
        if not (match := re.fullmatch(f"{row}(?:-{row})?", item)):
            raise InputError(
                "--changes must list rows or ranges without thousands separators, as in "
                f"2000,5000-6000, or be none; got {text!r}."
            )
        intervals.append((int(match[1]), int(match[2] or match[1])))
    return intervals


def _set_changes(dataset: Dataset, intervals: list[Interval] | None) -> Dataset:
    if intervals is None:
        raise InputError(
            f"The changes of {dataset.name!r} are not given. Pass --changes ROWS, or --changes "
            "none to count every alarm as false."
        )
    try:
        convert_changes(intervals, dataset.rows)
    except InputError as error:
        raise InputError(f"--changes of {dataset.name!r}: {error}") from None
    return replace(
        dataset,
        change_points=tuple(start for start, _ in intervals),
        change_widths=tuple(stop - start for start, stop in intervals),
    )
