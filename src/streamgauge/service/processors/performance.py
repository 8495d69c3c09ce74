"""The processor that tracks a deployed model's performance on a feed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from streamgauge.drift.event import Event
from streamgauge.drift.monitor.detector import Monitor
from streamgauge.errors import InputError, prefix_errors
from streamgauge.performance.estimator import PerformanceEstimator
from streamgauge.performance.results import DegradationEvent, Estimate
from streamgauge.performance.windows import HISTORY_WINDOWS
from streamgauge.report.render.page import Page
from streamgauge.service.checkpoint import check_state
from streamgauge.service.console import print_note
from streamgauge.service.label_file import LabelFile
from streamgauge.service.log_columns import LogColumns
from streamgauge.service.log_reference import check_time_order
from streamgauge.service.processors.performance_output import (
    PerformanceResult,
    describe_event,
    describe_run,
    describe_window,
)
from streamgauge.service.protocol import ProcessorMetrics
from streamgauge.storage.field_types import collection_of, dict_of, optional, require
from streamgauge.storage.stored_type import State
from streamgauge.tabular.table import Table
from streamgauge.tabular.timestamps import TimeColumn

MAX_DRIFT_EVENTS = 1000


class LogLayout(NamedTuple):
    """The roles of a feed's columns, how many of its rows are the reference, and its kind."""

    columns: LogColumns
    reference_row_count: int
    is_file: bool


class PerformanceProcessor:
    """A `Processor` of rows with predictions.

    Parameters
    ----------
    estimator, monitor
        Both are fitted, unless `restore_state` replaces them. The monitor only serves the report.
    layout
        The layout of the feed.
    label_file
        The labels that are not in the feed itself.
    reference_notes
        The messages from reading the reference.
    is_last_run
        Whether no later run continues this one, so that a last line without a line break is read.
    """

    def __init__(
        self,
        estimator: PerformanceEstimator,
        monitor: Monitor | None,
        layout: LogLayout,
        label_file: LabelFile | None,
        reference_notes: Sequence[str],
        is_last_run: bool,
    ) -> None:
        self._estimator, self._monitor, self._columns = estimator, monitor, layout.columns
        self._label_file, self._reference_notes = label_file, reference_notes
        self._is_last_run, self._rows_to_skip = is_last_run, layout.reference_row_count
        self._reference_row_count = layout.reference_row_count
        self._checks_order = layout.is_file  # a live feed may replay earlier rows at any time
        self._window_times: dict[int, str] = {}  # the time of each recent window's first row
        self._drift_events: list[Event] = []
        self._scores: dict[str, float] = {}
        self._first_row = self._event_count = self._skipped_count = 0
        self._has_unjoined_labels, self._read_error = True, ""

    @property
    def has_degradation(self) -> bool:
        """Whether this run raised an event, or performance is still degraded."""
        return bool(self._event_count) or self._estimator.is_degraded

    def get_state(self) -> State:
        return {
            "estimator": self._estimator,
            "monitor": self._monitor,
            "drift_events": self._drift_events,
            "rows_to_skip": self._rows_to_skip,
            "window_times": self._window_times,
        }

    def restore_state(self, state: State) -> None:
        fields: dict[str, Any] = {
            "monitor": optional(Monitor),
            "drift_events": collection_of(Event),
        }
        fields |= {"rows_to_skip": int, "window_times": dict_of(int, str)}
        check_state(state, {"estimator": PerformanceEstimator, **fields})
        require(state["estimator"].metric == self._estimator.metric, "the metric differs")
        self._estimator, self._monitor = state["estimator"], state["monitor"]
        self._drift_events, self._first_row = list(state["drift_events"]), self._estimator.row_count
        self._rows_to_skip = max(state["rows_to_skip"], 0)
        self._window_times = dict(state["window_times"])
        if self._first_row:
            self._update_estimate()

    def process(self, table: Table) -> Iterator[PerformanceResult]:
        yield from self.handle_silence(0)
        columns, estimator = self._columns, self._estimator
        if self._checks_order and table.times is not None:
            check_time_order(table.times, estimator.window)
        self._checks_order &= not len(table)
        table, self._rows_to_skip = (
            table[self._rows_to_skip :],
            max(self._rows_to_skip - len(table), 0),
        )
        row_count, table = len(table), columns.select_predicted(table)
        self._skipped_count += row_count - len(table)
        features, probabilities = table.select(columns.features), columns.get_probabilities(table)
        predictions = columns.get_outputs(table, columns.prediction)
        keys, labels = columns.get_keys(table), columns.get_outputs(table, columns.target)
        if self._label_file is not None and keys:
            labels = self._label_file.fill_labels(keys, labels)
        start = 0
        while start < len(table):
            rows = slice(start, start + estimator.window - estimator.row_count % estimator.window)
            first_row, start = estimator.row_count, rows.stop
            if table.times is not None and first_row % estimator.window == 0:
                self._record_time(first_row, table.times, rows.start)
            with prefix_errors(f"In the feed, at or after row {first_row:,}"):
                events = estimator.update_many(
                    features[rows],
                    self._convert_outputs(predictions[rows]),
                    probabilities and probabilities[rows],
                    keys=keys and keys[rows],
                    y=self._convert_outputs(labels[rows]),
                )
            yield from self._convert_events(events)
            if estimator.row_count % estimator.window == 0:
                start_time = self._window_times.get(first_row // estimator.window)
                yield describe_window(self._update_estimate(), estimator.row_count, start_time)
        if self._monitor is not None and len(table):
            self._drift_events += self._monitor.update_many(features)
            del self._drift_events[:-MAX_DRIFT_EVENTS]

    def handle_silence(self, elapsed_seconds: float) -> Iterator[PerformanceResult]:
        if self._label_file is None:
            return
        try:
            has_new = self._label_file.refresh(reads_partial_line=False, is_throttled=True)
            self._has_unjoined_labels |= has_new
        except (InputError, OSError) as error:  # another process may be rewriting the file
            if self._read_error != str(error):
                print_note(f"Cannot read the labels, and will try again: {error}")
            self._read_error, self._has_unjoined_labels = str(error), True
            return
        yield from self._join_pending_rows()

    def finish(self) -> Iterator[PerformanceResult]:
        if self._label_file is not None:
            has_new = self._label_file.refresh(reads_partial_line=self._is_last_run)
            self._has_unjoined_labels |= has_new
            yield from self._join_pending_rows()
        if self._estimator.row_count:
            self._update_estimate()
            lines = [self._describe_event(event).line for event in self._estimator.events[-1:]]
            yield describe_run(self._estimator, self._event_count, lines)
        elif self._skipped_count:
            raise InputError(f"No row of the feed has a value in {self._columns.prediction!r}.")
        elif self._reference_row_count and self._is_last_run:
            raise InputError("The log has no rows after the reference. Reduce --reference-rows.")

    def get_metrics(self) -> ProcessorMetrics:
        estimator = self._estimator
        return ProcessorMetrics(int(estimator.is_degraded), self._scores, estimator.pending_count)

    def describe_start(self) -> list[str]:
        resumed = [f"Resuming from row {self._first_row:,}."] if self._first_row else []
        return [*self._reference_notes, *resumed]

    def describe_end(self, source_notes: Sequence[str]) -> list[str]:
        notes, labels = [f"Feed: {note}" for note in source_notes], self._label_file
        if self._skipped_count:
            notes.append(f"Rows without a prediction, which were skipped: {self._skipped_count:,}.")
        if labels is not None:
            notes += [f"Labels: {note}" for note in labels.notes]
            pending_keys = (
                [] if self._estimator.label_count else self._estimator.list_pending_keys()
            )
            if labels.label_count and pending_keys:
                notes.append(
                    f"None of the {labels.label_count:,} labels matches a row. They have keys such "
                    f"as {labels.get_example_key()!r}, and the feed has {pending_keys[-1]!r}."
                )
        return [*notes, *self._estimator.notes]

    def build_report(self, source_notes: Sequence[str]) -> Page | None:
        if not self._estimator.row_count:
            return None
        notes = (*self._reference_notes, *self.describe_end(source_notes))
        return replace(self._estimator.summarize(self._drift_events), notes=notes).report()

    def _convert_outputs(self, values: list[Any]) -> Any:
        """Return numbers as an array, which the estimator converts faster."""
        if self._columns.has_text_classes or str in set(map(type, values)):
            return values
        return np.array(values, dtype=np.float64)

    def _join_pending_rows(self) -> Iterator[PerformanceResult]:
        if self._label_file is None or not self._has_unjoined_labels:
            return
        self._has_unjoined_labels, estimator = False, self._estimator
        keys, previous_count = estimator.list_pending_keys(), estimator.label_count
        labels = self._convert_outputs(self._label_file.find_labels(keys))
        yield from self._convert_events(estimator.label_many(keys, labels))
        if estimator.label_count > previous_count:
            estimate = self._update_estimate()
            record = {"type": "labels", "new_label_count": estimator.label_count - previous_count}
            line = f"{record['new_label_count']:,} labels for earlier rows. {estimate}"
            yield PerformanceResult(record | estimate.to_dict(), line)

    def _convert_events(self, events: Sequence[DegradationEvent]) -> list[PerformanceResult]:
        self._event_count += len(events)
        return list(map(self._describe_event, events))

    def _describe_event(self, event: DegradationEvent) -> PerformanceResult:
        return describe_event(event, self._window_times.get(event.onset // self._estimator.window))

    def _record_time(self, row: int, times: TimeColumn, index: int) -> None:
        if (time := times.format.to_datetime(*times.values[index].tolist())) is not None:
            self._window_times[row // self._estimator.window] = time.isoformat(timespec="seconds")
        if len(self._window_times) > HISTORY_WINDOWS:
            del self._window_times[next(iter(self._window_times))]

    def _update_estimate(self) -> Estimate:
        estimate = self._estimator.estimate()
        values = estimate.value, estimate.lower, estimate.upper, estimate.reference
        names = (estimate.metric + suffix for suffix in ("", "_lower", "_upper", "_reference"))
        self._scores = dict(zip(names, values, strict=True), label_age_rows=estimate.label_age)
        return estimate
