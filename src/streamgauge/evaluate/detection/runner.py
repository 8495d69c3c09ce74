"""Running a detector over the columns of a stream, or over the errors of a learner."""

import copy
import math
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.protocol import Detector
from streamgauge.errors import InputError, format_names
from streamgauge.evaluate.detection.known_changes import KnownChanges
from streamgauge.evaluate.detection.reset.learner import ResetOnDrift, create_model
from streamgauge.evaluate.prequential import prequential
from streamgauge.tabular.targets import Task


def run_learner(
    learner: Any, detector: Any, stream: KnownChanges, task: Task, delay: int
) -> tuple[list[int], dict[str, float]]:
    """Return the reset rows and prequential scores of a learner. ``detector`` may be None."""
    if detector is None:
        model = create_model(learner, task)
        return [], prequential(model, stream.feed, stream.targets, delay).scores
    wrapper = ResetOnDrift(learner, detector, task=task)
    return wrapper.resets, prequential(wrapper, stream.feed, stream.targets, delay).scores


def find_alarm_rows(detector: Any, stream: KnownChanges) -> list[int]:
    """Run copies of ``detector`` over ``stream``, and return the feed rows of their alarms."""
    if isinstance(detector, type) or not hasattr(detector, "update"):
        raise InputError(f"Expected a detector instance such as ADWIN(), got {detector!r}.")
    if hasattr(detector, "fit"):
        if stream.reference is None:
            raise InputError("The detector requires a reference, but the stream has none.")
        fitted = copy.deepcopy(detector).fit(stream.reference)
        return [event.row for event in fitted.update_many(stream.feed)]
    if stream.feed.categories:
        names = format_names(stream.feed.columns[j] for j in stream.feed.categories)
        raise InputError(f"A univariate detector cannot monitor the categorical columns {names}.")
    run = _run_detector if isinstance(detector, Detector) else _run_river_detector
    tables = [table for table in (stream.reference, stream.feed) if table is not None]
    values = np.vstack([table.values for table in tables])
    reference_length = len(values) - len(stream.feed)
    rows = {row for series in values.T for row in run(copy.deepcopy(detector), series)}
    return sorted(row - reference_length for row in rows if row >= reference_length)


def _run_detector(detector: Detector, series: FloatArray) -> list[int]:
    first_row = detector.rows
    return [event.row - first_row for event in detector.update_many(series)]


def _run_river_detector(detector: Any, series: FloatArray) -> list[int]:
    """Run a detector that has only ``update`` and ``drift_detected``, on the finite values."""
    alarm_rows = []
    for row, value in enumerate(series.tolist()):
        if math.isfinite(value):
            detector.update(value)
            if detector.drift_detected:
                alarm_rows.append(row)
    return alarm_rows
