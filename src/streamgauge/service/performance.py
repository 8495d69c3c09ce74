"""The pipeline of ``streamgauge performance``."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

from streamgauge.data import ReadOptions
from streamgauge.drift.monitor.detector import Monitor
from streamgauge.errors import InputError, prefix_errors
from streamgauge.performance.estimator import PerformanceEstimator
from streamgauge.service.assembly import run_feed
from streamgauge.service.checkpoint import Fingerprint, compute_table_digest, open_checkpoint
from streamgauge.service.detector_factory import fit_detector
from streamgauge.service.feed import Feed
from streamgauge.service.label_file import LabelFile
from streamgauge.service.log_columns import LogColumns
from streamgauge.service.log_reference import (
    check_time_order,
    infer_metric,
    read_log_head,
    read_reference,
    select_logged_features,
)
from streamgauge.service.options import RuntimeOptions
from streamgauge.service.processors.performance import LogLayout, PerformanceProcessor
from streamgauge.service.processors.performance_output import create_format
from streamgauge.tabular.table import Table


class EstimatorOptions(NamedTuple):
    """The options that define the estimator. See `PerformanceEstimator` and its ``fit``."""

    metric: str | None
    positive_label: str | None
    classes: Sequence[str]
    window: int
    margin: float
    false_alarm_every: int
    max_pending: int
    reference_rows: int | None


def track_performance(
    reference_path: Path,
    feed_location: str | None,
    labels_path: Path | None,
    columns: LogColumns,
    options: EstimatorOptions,
    *,
    read_options: ReadOptions,
    runtime_options: RuntimeOptions,
    as_json: bool,
) -> bool:
    """Track a feed to its end. Return whether it had an event or ends with degraded performance.

    Without ``feed_location``, the feed is the rest of the file that starts with the reference.
    """
    if [str(reference_path), feed_location].count("-") > 1 or str(labels_path) == "-":
        raise InputError("Only one of REFERENCE and FEED can be standard input, and not --labels.")
    is_one_file = feed_location is None
    if is_one_file and runtime_options.checkpoint and options.reference_rows is None:
        raise InputError("Without FEED, --checkpoint requires --reference-rows: the log may grow.")
    reference = (read_log_head if is_one_file else read_reference)(
        reference_path,
        columns,
        read_options,
        has_label_file=labels_path is not None,
        max_rows=options.reference_rows,
    )
    if feed_location is None:
        feed_location = str(reference_path)
        if reference.times is not None:
            check_time_order(reference.times, options.window)
    else:
        reference = select_logged_features(reference, Path(feed_location), read_options)
    (table, columns, _, notes), template = reference, reference.create_feed_template()
    feed = Feed(feed_location, read_options, template, optional_names=(columns.target,))
    is_file = Path(feed_location).is_file()
    is_last_run = runtime_options.finish or runtime_options.checkpoint is None
    with ExitStack() as stack:
        predicted = columns.select_predicted(table)
        labels, label_file = columns.get_outputs(predicted, columns.target), None
        if labels_path is not None:
            label_template = columns.create_label_template(table)
            label_file = LabelFile(labels_path, read_options, label_template, columns.split_labels)
            stack.enter_context(closing(label_file))
            label_file.refresh(reads_partial_line=is_last_run and is_file)
            # Another file may use the keys of the feed for other rows.
            if is_one_file or columns.target not in table.columns:
                labels = _join_labels(label_file, columns.get_keys(predicted) or [], labels)
        if (metric := options.metric) is None:
            metric = infer_metric(reference, labels)
            notes.append(f"The metric is {metric} (--metric overrides).")
        estimator, monitor = _create_estimator(metric, options, columns), None
        settings = options._replace(metric=metric)._asdict() | vars(columns)
        digest = compute_table_digest(table)
        checkpoint = stack.enter_context(
            open_checkpoint(
                runtime_options.checkpoint,
                "performance",
                Fingerprint("reference", digest, "reference rows"),
                Fingerprint("options", {k: repr(v) for k, v in settings.items()}, "options"),
            )
        )
        if checkpoint is None or not checkpoint.has_saved_state:
            _fit_estimator(estimator, predicted, labels, columns, options.classes)
            if columns.features and (runtime_options.out or checkpoint):  # for any run's report
                monitor = _fit_monitor(table.select(columns.features), notes)
        layout = LogLayout(columns, len(table) if is_one_file else 0, is_file)
        processor = PerformanceProcessor(estimator, monitor, layout, label_file, notes, is_last_run)
        run_feed(feed, processor, create_format(as_json), runtime_options, checkpoint)
    return processor.has_degradation


def _join_labels(label_file: LabelFile, keys: list[str], labels: list[Any]) -> list[Any]:
    """Return the reference's ``labels``, completed from ``label_file``."""
    labels = label_file.fill_labels(keys, labels)
    if keys and label_file.label_count and labels.count(None) == len(labels):
        raise InputError(
            f"No label matches a row of the reference. --labels has keys such as "
            f"{label_file.get_example_key()!r}, and the reference has {keys[0]!r}."
        )
    return labels


def _create_estimator(
    metric: str, options: EstimatorOptions, columns: LogColumns
) -> PerformanceEstimator:
    positive_label = options.positive_label
    return PerformanceEstimator(
        metric,
        window=options.window,
        margin=options.margin,
        false_alarm_every=options.false_alarm_every,
        max_pending=options.max_pending,
        positive_label=None if positive_label is None else columns.parse_class(positive_label),
    )


def _fit_estimator(
    estimator: PerformanceEstimator,
    reference: Table,
    labels: list[Any],
    columns: LogColumns,
    classes: Sequence[str],
) -> None:
    with prefix_errors("In the reference"):
        estimator.fit(
            reference.select(columns.features),
            labels,
            columns.get_outputs(reference, columns.prediction),
            columns.get_probabilities(reference),
            classes=list(map(columns.parse_class, classes)) or None,
        )


def _fit_monitor(features: Table, notes: list[str]) -> Monitor | None:
    monitor = Monitor()
    try:
        fit_detector(monitor, features)
    except InputError as error:
        notes.append(f"The features are not monitored for drift: {error}")
        return None
    return monitor
