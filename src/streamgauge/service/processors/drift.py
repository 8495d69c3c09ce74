"""The processor that runs a drift detector on a feed."""

import copy
from collections.abc import Iterator, Sequence

from streamgauge.drift.event import Event, Resolution
from streamgauge.drift.monitor.detector import Monitor
from streamgauge.errors import format_names
from streamgauge.report.drift_log import FeedLog
from streamgauge.report.drift_text import format_resolution, summarize_feed
from streamgauge.report.render.page import Page
from streamgauge.service.checkpoint import check_state
from streamgauge.service.console import print_note
from streamgauge.service.detector_factory import TableDetector
from streamgauge.service.protocol import ProcessorMetrics
from streamgauge.service.result_formats import DriftResult
from streamgauge.storage.field_types import dict_of
from streamgauge.storage.stored_type import State
from streamgauge.tabular.table import Table

# The monitor's status is checked this often, so that status notes appear between the events.
STATUS_INTERVAL_ROWS = 400


class DriftProcessor:
    """A `Processor` whose results are drift events and their resolutions.

    Parameters
    ----------
    detector
        A fitted detector. It may be unfitted if `restore_state` replaces it.
    log
        The record of the feed, which a report and a checkpoint both require.
    reference_notes
        The messages from reading the reference.
    """

    def __init__(
        self, detector: TableDetector, log: FeedLog | None, reference_notes: Sequence[str]
    ) -> None:
        self._detector, self._log, self._reference_notes = detector, log, reference_notes
        self._detector_notes: tuple[str, ...] = detector.notes
        self._status_logger = _StatusLogger(detector)
        self._first_row = self._event_count = 0
        self._was_changed_at_start = False

    @property
    def has_drift(self) -> bool:
        """Whether this run raised an event, or a column is still changed."""
        return bool(self._event_count or self._detector.changed)

    def get_state(self) -> State:
        # The log is saved too, so that the report of any later run covers the whole feed.
        return {"detector": self._detector, "log": self._log and self._log.state()}

    def restore_state(self, state: State) -> None:
        check_state(state, {"detector": type(self._detector), "log": dict_of(str, object)})
        self._detector = detector = state["detector"]
        self._detector_notes, self._status_logger = detector.notes, _StatusLogger(detector)
        self._first_row, self._was_changed_at_start = detector.rows, bool(detector.changed)
        if self._log is not None:
            self._log.restore(state["log"])

    def process(self, table: Table) -> Iterator[DriftResult]:
        table_events: list[Event] = []
        table_resolutions: list[Resolution] = []
        for start in range(0, len(table), STATUS_INTERVAL_ROWS):
            events = self._detector.update_many(table[start : start + STATUS_INTERVAL_ROWS])
            yield from events
            if isinstance(self._detector, Monitor):
                resolutions = self._detector.pop_resolutions()
                yield from resolutions
                self._status_logger.log_resolutions(events, resolutions)
                table_resolutions += resolutions
            self._status_logger.log_transition(has_event=bool(events))
            table_events += events
        self._event_count += len(table_events)
        if self._log is not None:
            self._log.add(table, table_events, table_resolutions)

    def handle_silence(self, elapsed_seconds: float) -> Iterator[DriftResult]:
        """Yield an event if a live feed has had no row for too long."""
        detector = self._detector
        if isinstance(detector, Monitor) and (event := detector.check_silence(elapsed_seconds)):
            self._event_count += 1
            self._status_logger.log_resolutions([event], [])
            if self._log is not None:
                self._log.add_events([event])
            yield event

    def finish(self) -> Iterator[DriftResult]:
        return iter(())  # an incomplete window is not tested

    def get_metrics(self) -> ProcessorMetrics:
        if isinstance(self._detector, Monitor):
            return ProcessorMetrics(len(self._detector.open_incidents))
        return ProcessorMetrics(int(bool(self._detector.changed)))

    def describe_start(self) -> list[str]:
        notes = [*self._reference_notes, *self._detector_notes]
        if self._first_row:
            notes.append(f"Resuming from row {self._first_row:,}.")
        return notes

    def describe_end(self, source_notes: Sequence[str]) -> list[str]:
        notes = [f"Feed: {note}" for note in source_notes]
        if pending_count := getattr(self._detector, "pending", 0):
            notes.append(
                f"The last {pending_count:,} rows do not fill a window, and have not been tested."
            )
        if changed := self._detector.changed:
            notes.append(f"Still changed at the end of the feed: {format_names(changed)}.")
        incidents = self._detector.open_incidents if isinstance(self._detector, Monitor) else ()
        if groups := dict.fromkeys(event.group for event in incidents if event.group is not None):
            notes.append(f"Groups with an open incident: {format_names(groups)}.")
        return notes

    def build_report(self, source_notes: Sequence[str]) -> Page | None:
        if self._log is None or not self._detector.rows:
            return None
        columns = self._detector.columns if isinstance(self._detector, Monitor) else None
        notes = (*self._reference_notes, *self._detector_notes, *self.describe_end(source_notes))
        return copy.deepcopy(self._log).report(notes, columns)

    def summarize_run(self) -> str:
        """Return one line with the event count and the row count of this run."""
        row_count, changed = self._detector.rows - self._first_row, self._detector.changed
        return summarize_feed(self._event_count, row_count, self._was_changed_at_start, changed)


class _StatusLogger:
    """Prints a note when a `Monitor` suspends or resumes the monitoring of columns."""

    def __init__(self, detector: TableDetector) -> None:
        self._detector, self._printed_notes = detector, detector.notes
        self._is_suspended = False
        self._open_events: dict[str, Event] = {}

    def log_resolutions(self, events: list[Event], resolutions: list[Resolution]) -> None:
        """Print the end of each incident of groups or times, which `log_transition` omits."""
        monitor = self._detector
        if not (isinstance(monitor, Monitor) and (events or resolutions)):
            return
        known = self._open_events | {event.event_id: event for event in events}
        for resolution in resolutions:
            event = known.get(resolution.event_id)
            if not event or event.kind in ("new_column", "new_group"):
                continue
            if monitor.group_column is not None or event.columns == (monitor.time_column,):
                print_note(format_resolution(resolution, event))
        self._open_events = {event.event_id: event for event in monitor.open_incidents}

    def log_transition(self, has_event: bool) -> None:
        monitor = self._detector
        if not isinstance(monitor, Monitor) or monitor.group_column is not None:
            return
        # Columns that join a change later, or that recover one at a time, get no note.
        changed = [name for name in monitor.changed if name != monitor.time_column]
        if not (has_event and changed) and bool(changed) == self._is_suspended:
            return
        self._is_suspended = bool(changed)
        prefix, columns = f"By row {monitor.rows - 1:,}", format_names(changed)
        if monitor.learning:
            print_note(
                f"{prefix}: learning a new reference for {columns} from "
                f"{monitor.rows_to_learn:,} more rows."
            )
        elif self._is_suspended:
            print_note(f"{prefix}: waiting for {columns} to return to the reference.")
        else:
            cause = "learned a new reference" if monitor.relearned else "returned to the reference"
            print_note(f"{prefix}: {cause}; monitoring all columns again.")
            for note in monitor.notes:
                if note not in self._printed_notes:
                    print_note(note)
            self._printed_notes = monitor.notes
