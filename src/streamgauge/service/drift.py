"""The pipeline of ``streamgauge drift``."""

import sys
from collections.abc import Hashable
from pathlib import Path

import numpy as np

from streamgauge.data import ReadOptions
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.data.reader.reference import read_reference, resolve_column_name
from streamgauge.errors import InputError
from streamgauge.report.drift_log import FeedLog
from streamgauge.service.assembly import run_feed
from streamgauge.service.checkpoint import Fingerprint, compute_table_digest, open_checkpoint
from streamgauge.service.console import print_note
from streamgauge.service.detector_factory import DetectorOptions, build_detector, fit_detector
from streamgauge.service.feed import Feed
from streamgauge.service.kafka.address import is_kafka_url
from streamgauge.service.options import RuntimeOptions
from streamgauge.service.processors.drift import DriftProcessor
from streamgauge.service.result_formats import create_event_format, create_resolution_format
from streamgauge.tabular.table import Table

_SERIAL_LAGS, _MAX_SERIAL_RATIO, _SERIAL_ROWS = 16, 0.7, 2000


def monitor_feed(
    reference_path: Path,
    feed_location: str,
    options: DetectorOptions,
    *,
    read_options: ReadOptions,
    runtime_options: RuntimeOptions,
    as_json: bool,
    resolution_path: Path | None,
    sends_resolutions: bool,
) -> bool:
    """Monitor a feed to its end. Return whether it had an event or ends with a changed column."""
    detector = build_detector(options)
    if str(reference_path) == feed_location == "-":
        raise InputError("Only one of REFERENCE and FEED can be standard input.")
    if sends_resolutions and not (runtime_options.webhook or runtime_options.output_topic):
        raise InputError("--send-resolutions requires --webhook or --output-topic.")
    if (sends_resolutions or resolution_path) and options.method != "monitor":
        raise InputError(f"--method {options.method} has no resolutions. Use --method monitor.")
    encoding = (runtime_options.output_file is None and sys.stdout.encoding) or "utf-8"
    result_format = create_event_format(
        as_json=as_json, encoding=encoding, sends_resolutions=sends_resolutions
    )
    other_files = {}
    if resolution_path is not None:
        other_files["--resolution-file"] = resolution_path, create_resolution_format()
    reference_file = OpenFile(reference_path, read_options)
    time_column, group_column = (
        resolve_column_name(reference_file, read_options, name)
        for name in (options.time_column, options.group_column)
    )
    if time_column or group_column:
        options = options._replace(
            time_column=time_column,
            group_column=group_column,
            partial_feed=bool(runtime_options.partitions),
        )
        detector = build_detector(options)
    reference, notes = read_reference(reference_file, read_options, time_column, group_column)
    if runtime_options.partitions and group_column is None:
        print_note(
            "With --partitions, this process sees only some keys of the topic. If their rows "
            "differ from the others', pass --group-column or a reference of those keys."
        )
    feed = Feed(feed_location, read_options, reference, known_keys=set(reference_file.names))
    if is_kafka_url(feed_location) and options.method == "monitor" and group_column is None:
        feed = feed._replace(serial_columns=_find_serial_columns(reference))
    with open_checkpoint(
        runtime_options.checkpoint,
        "drift",
        Fingerprint("options", options.to_dict(), "options"),
        Fingerprint("reference", compute_table_digest(reference), "reference rows"),
    ) as checkpoint:
        if checkpoint is None or not checkpoint.has_saved_state:
            fit_detector(detector, reference)
        log = (
            FeedLog(reference, group_column=group_column)
            if runtime_options.out or checkpoint
            else None
        )
        processor = DriftProcessor(detector, log, notes)
        run_feed(feed, processor, result_format, runtime_options, checkpoint, other_files)
    (print_note if as_json else print)(processor.summarize_run())
    return processor.has_drift


def _find_serial_columns(reference: Table) -> list[Hashable]:
    """Return the numeric columns in which adjacent rows differ much less than nearby rows do."""
    names = []
    for j, values in enumerate(reference.values[:_SERIAL_ROWS].T):
        values = values[np.isfinite(values)]
        if j in reference.categories or len(values) < 10 * _SERIAL_LAGS:
            continue
        ranks = np.sort(values).searchsorted(values)
        adjacent, *nearby = (
            np.square(ranks[lag:] - ranks[:-lag]).mean() for lag in range(1, _SERIAL_LAGS + 1)
        )
        if adjacent < min(*nearby, _MAX_SERIAL_RATIO * np.mean(nearby)):
            names.append(reference.columns[j])
    return names
