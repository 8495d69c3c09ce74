"""The processor that routes the rows of a feed to the members of a fixed pool."""

import copy
import hashlib
from collections.abc import Iterator, Sequence

from streamgauge.errors import format_names
from streamgauge.pool.fixed.pool import FixedPool
from streamgauge.pool.fixed.results import RoutedBatch, RoutingState
from streamgauge.report.pages.route import summarize_routing
from streamgauge.report.render.page import Page
from streamgauge.service.checkpoint import check_state
from streamgauge.service.console import print_note
from streamgauge.service.protocol import ProcessorMetrics, Record
from streamgauge.service.result_formats import RouteResult
from streamgauge.storage.stored_type import State
from streamgauge.tabular.table import Table

SILENCE_NOTE_SECONDS = 10.0


class RouteProcessor:
    """A `Processor` whose results are the predictions of a fitted ``pool``.

    Its state excludes the members. Each run trains or loads them again, so none is ever pickled.
    A verdict depends on later rows, so the pending rows at the end of a run stay in the state
    unless ``serves_pending_rows`` is true.
    """

    def __init__(self, pool: FixedPool, *, serves_pending_rows: bool) -> None:
        self._pool, self._serves_pending_rows = pool, serves_pending_rows
        self._is_novel = self._has_reported_silence = False

    @property
    def _pending_count(self) -> int:
        return self._pool.progress.received_count - self._pool.progress.rows

    def get_state(self) -> State:
        return {"routing_state": self._pool.progress}

    def restore_state(self, state: State) -> None:
        check_state(state, {"routing_state": RoutingState})
        self._pool.progress = progress = state["routing_state"]
        self._is_novel = bool(progress.novel) and progress.novel[-1].stop == progress.rows

    def process(self, table: Table) -> Iterator[RouteResult]:
        if len(batch := self._pool.feed(table)):
            yield RouteResult(batch, self._report_novel_windows(batch))

    def handle_silence(self, elapsed_seconds: float) -> Iterator[RouteResult]:
        """Print a note the first time that a silent feed leaves rows without a prediction."""
        is_silent = elapsed_seconds >= SILENCE_NOTE_SECONDS
        if is_silent and self._pending_count and not self._has_reported_silence:
            self._has_reported_silence = True
            print_note(
                "The feed is idle. Rows that are printed once later rows complete their window: "
                f"{self._pending_count:,}."
            )
        return iter(())

    def finish(self) -> Iterator[RouteResult]:
        batch = self._pool.finish() if self._serves_pending_rows else None
        # Even without rows there is a result, so that CSV output always has a header.
        yield RouteResult(batch, [] if batch is None else self._report_novel_windows(batch))

    def get_metrics(self) -> ProcessorMetrics:
        return ProcessorMetrics(int(self._is_novel), pending_row_count=self._pending_count)

    def describe_start(self) -> list[str]:
        state = self._pool.progress
        return [f"Resuming from row {state.rows:,}."] if state.received_count else []

    def describe_end(self, source_notes: Sequence[str]) -> list[str]:
        notes = [*source_notes, *summarize_routing(self._pool)]
        if pending_count := self._pending_count:
            notes.append(
                f"Rows kept in the checkpoint until later rows complete their window: "
                f"{pending_count:,}. If the feed has ended, run again with --finish to print them."
            )
        return notes

    def build_report(self, source_notes: Sequence[str]) -> Page:
        snapshot = copy.copy(self._pool)
        snapshot.progress = copy.deepcopy(self._pool.progress)
        return snapshot.report()

    def _report_novel_windows(self, batch: RoutedBatch) -> list[Record]:
        """Print a note, and return an alert, for the first window of each run of novel windows."""
        alerts: list[Record] = []
        for window in batch.windows:
            if window.verdict == "novel" and not self._is_novel:
                columns = f", in {format_names(window.columns)}" if window.columns else ""
                print_note(
                    f"From row {window.start:,} the feed matches no concept{columns}. "
                    "Rows are marked novel."
                )
                identity = ascii((self._pool.trained.fingerprint, window.start, window.columns))
                alerts.append(
                    {
                        "event_id": hashlib.sha256(identity.encode()).hexdigest()[:16],
                        "kind": "novel",
                        "row": window.start,
                        "columns": list(window.columns),
                    }
                )
            self._is_novel = window.verdict == "novel"
        return alerts
