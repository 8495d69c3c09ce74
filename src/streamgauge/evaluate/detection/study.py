"""Drift studies: running, scoring and ranking detectors on streams with known changes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal

from streamgauge.data.dataset import Dataset
from streamgauge.errors import (
    InputError,
    check_count,
    check_number,
    create_unknown_name_error,
    format_names,
    prefix_errors,
)
from streamgauge.estimators.introspection import get_declared_task
from streamgauge.evaluate.detection.judgement import (
    NEVER_RESET_NAME,
    TIMER_NAME,
    Judgement,
    LearnerScores,
)
from streamgauge.evaluate.detection.known_changes import KnownChanges
from streamgauge.evaluate.detection.runner import find_alarm_rows, run_learner
from streamgauge.evaluate.detection.scoring import score_alarms, score_timer
from streamgauge.evaluate.detection.streams import (
    check_named,
    generate_drift_suite,
    load_stream,
    name_streams,
)
from streamgauge.evaluate.metrics import METRICS, get_metric
from streamgauge.stats.ranking import rank
from streamgauge.stats.verdict import Verdict
from streamgauge.tabular.targets import Task

# The `Detection` attribute that each metric ranks by, and its better direction.
DETECTION_METRICS: dict[str, tuple[str, Literal["higher", "lower"]]] = {
    "f1": ("f1", "higher"),
    "delay": ("penalized_delay", "lower"),
    "misses": ("misses", "lower"),
    "false_alarms": ("false_alarms", "lower"),
}


def judge_detectors(
    detectors: Mapping[str, Any],
    streams: Any = None,
    *,
    learner: Any = None,
    delay: int = 0,
    tolerance: int = 500,
    metric: str = "f1",
    alpha: float = 0.05,
    progress: Callable[[int, int], None] | None = None,
) -> Judgement:
    """Score a copy of each detector on each stream, and rank the detectors.

    The ``"timer"`` baseline ignores the data: it raises one alarm per change, evenly spaced with a
    random phase. Its expected scores show what chance attains. It is not ranked.

    Parameters
    ----------
    detectors
        Detectors by name: each a `Detector`, a River detector, or any object with
        ``update(value)`` and ``drift_detected``. Without a learner, a univariate detector is
        copied for each column.
    streams
        A dict of `KnownChanges` by name. With a learner, also `Dataset` objects in a dict or a
        list; the default is then the generated suite of the learner's task.
    learner
        An online model. Each detector monitors its errors and resets it, as in `ResetOnDrift`. It
        is also scored without a detector, as ``"never reset"``.
    delay
        With a learner, the number of rows between a prediction and the arrival of its label.
    tolerance
        An alarm detects a change if it is less than this number of rows after the change ends.
    metric
        The metric to rank by: ``"f1"`` of the detections, ``"delay"``, ``"misses"`` or
        ``"false_alarms"``; or a metric of the learner, such as ``"accuracy"`` or ``"mse"``.
    alpha
        The significance level of the ranking's tests.
    progress
        Called with the completed and total numbers of streams.

    Returns
    -------
    Judgement
        The alarms and scores on each stream, their totals and the ranking.

    Examples
    --------
    >>> from streamgauge.drift import ADWIN
    >>> step = KnownChanges([0] * 700 + [1] * 2300, changes=[700])
    >>> judge_detectors({"ADWIN": ADWIN()}, {"step": step})
    ADWIN: found 1 of 1, 0 false alarms, delay 35 rows
    timer: found 0.2 of 1, 0.8 false alarms, delay 252 rows
    """
    tolerance, delay = check_count("tolerance", tolerance), check_count("delay", delay, 0)
    check_number("alpha", alpha, above=0, below=1)
    _check_arguments(detectors, learner, delay, metric)
    if streams is None and learner is not None:
        streams = generate_drift_suite(_resolve_task(learner, {}))
    streams = name_streams(streams)
    judgement = Judgement({}, {}, {}, metric, tolerance, None)
    if learner is not None:
        learner_metric = get_metric(
            _resolve_task(learner, streams), None if metric in DETECTION_METRICS else metric
        )
        scores = LearnerScores(type(learner).__name__, delay, learner_metric, {})
        judgement = replace(judgement, learner=scores)
    for index, (name, stream) in enumerate(streams.items()):
        with prefix_errors(name):
            loaded = load_stream(stream, learner is not None)
        _add_stream(judgement, name, loaded, detectors, learner)
        if progress is not None:
            progress(index + 1, len(streams))
    return replace(
        judgement, verdict=_rank_detectors(judgement, alpha), notes=_build_notes(judgement)
    )


def _check_arguments(detectors: Any, learner: Any, delay: int, metric: str) -> None:
    check_named("detectors", detectors)
    for name, detector in detectors.items():
        if name == TIMER_NAME or (learner is not None and name == NEVER_RESET_NAME):
            raise InputError(f"The detector name {name!r} is reserved for a baseline.")
        if detector is None:
            raise InputError(f"{name}: Expected a detector instance such as ADWIN(), got None.")
    if metric not in DETECTION_METRICS and (learner is None or metric not in METRICS):
        names = [*DETECTION_METRICS, *(() if learner is None else METRICS)]
        raise create_unknown_name_error("metric", metric, names)
    if delay and learner is None:
        raise InputError("delay applies to the labels of a learner, but learner is None.")


def _resolve_task(learner: Any, streams: Mapping[str, Dataset | KnownChanges]) -> Task:
    """Return the task that the learner and the datasets share."""
    tasks = {name: stream.task for name, stream in streams.items() if isinstance(stream, Dataset)}
    task = get_declared_task(learner) or next(iter(tasks.values()), None)
    if task is None:
        raise InputError(
            f"{type(learner).__name__} declares no task. Pass the streams as Dataset objects."
        )
    if others := [name for name in tasks if tasks[name] != task]:
        raise InputError(f"The learner is for {task}, but {format_names(others)} is not.")
    return task


def _add_stream(
    judgement: Judgement,
    stream_name: str,
    stream: KnownChanges,
    detectors: Mapping[str, Any],
    learner: Any,
) -> None:
    """Run every detector on one stream, and add the results to ``judgement``."""
    alarms, scores, study = {}, {}, judgement.learner
    for name, detector in ({**detectors, NEVER_RESET_NAME: None} if study else detectors).items():
        with prefix_errors(f"{name} on {stream_name}"):
            if study is None:
                alarms[name] = find_alarm_rows(detector, stream)
            else:
                task = study.metric.task
                alarms[name], scores[name] = run_learner(
                    learner, detector, stream, task, study.delay
                )
    if study is not None:
        study.scores[stream_name] = scores
    setting = stream.intervals, len(stream.feed), judgement.tolerance, study.delay if study else 0
    results = {name: score_alarms(alarms[name], *setting) for name in detectors}
    judgement.results[stream_name] = results | {TIMER_NAME: score_timer(*setting)}
    judgement.alarms[stream_name] = {name: alarms[name] for name in detectors}
    judgement.changes[stream_name] = stream.intervals


def _rank_detectors(judgement: Judgement, alpha: float) -> Verdict | None:
    if judgement.learner is not None and judgement.metric not in DETECTION_METRICS:
        table, better = judgement.learner.table, judgement.learner.metric.better
    else:
        attribute, better = DETECTION_METRICS[judgement.metric]
        table = {
            stream_name: {n: getattr(r, attribute) for n, r in results.items() if n != TIMER_NAME}
            for stream_name, results in judgement.results.items()
            if judgement.metric != "delay" or judgement.changes[stream_name]
        }
    is_rankable = len(table) > 1 and len(next(iter(table.values()))) > 1
    return rank(table, better, alpha=alpha) if is_rankable else None


def _build_notes(judgement: Judgement) -> tuple[str, ...]:
    totals = judgement.totals
    timer, notes = totals.pop(TIMER_NAME), []
    names = [str(name) for name, total in totals.items() if total.f1 <= timer.f1]
    if timer.found and names:
        notes.append(
            f"F1 does not exceed the timer baseline, which ignores the data: {', '.join(names)}."
        )
    if timer.found > timer.misses:
        notes.append(
            "The timer baseline detects most changes: they are too frequent or too long to "
            "discriminate between detectors at this tolerance."
        )
    if judgement.metric in ("delay", "misses", "false_alarms"):
        notes.append(
            f"A detector that always or never alarms can be best by {judgement.metric} alone. "
            "Compare all metrics."
        )
    return tuple(notes)
