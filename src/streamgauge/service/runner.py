"""The run loop of every command that processes a feed."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from streamgauge.report.render.output_directory import OutputDirectory
from streamgauge.service.checkpoint import Checkpoint
from streamgauge.service.console import print_note
from streamgauge.service.live_report import LiveReport
from streamgauge.service.protocol import (
    Observation,
    Observer,
    Processor,
    Record,
    SilenceHandler,
    Sink,
    Source,
    SourceBatch,
)
from streamgauge.service.shutdown import ShutdownGuard
from streamgauge.storage.stored_type import State

SAVE_INTERVAL_SECONDS = 2.0
MAX_SAVE_TIME_FRACTION = 0.2  # a large state is saved less often, but at least every 30 s
TICK_SECONDS = 0.5


@dataclass(frozen=True)
class Pipeline[Result]:
    """The stages of a run.

    Attributes
    ----------
    source, processor
        The feed and the computation over it.
    sinks
        The destinations of each result, by the name under which the checkpoint has their state.
    observers, to_alerts
        The consumers of the run's progress, and the function that extracts their alerts.
    checkpoint
        The state of all stages is restored from it, and saved to it together: before the first
        row, after a result that ``needs_save``, within `SAVE_INTERVAL_SECONDS` of any other change,
        and at the end.
    output_directory
        Where to write the processor's report, during the run and at its end.
    """

    source: Source
    processor: Processor[Result]
    sinks: Mapping[str, Sink[Result]]
    observers: Sequence[Observer] = ()
    to_alerts: Callable[[Result], Sequence[Record]] = lambda _: ()
    checkpoint: Checkpoint | None = None
    output_directory: OutputDirectory | None = None
    needs_save: Callable[[Result], bool] = lambda _: True


def run_pipeline[Result](pipeline: Pipeline[Result]) -> None:
    """Pass each batch of the source to the processor, and each result to all sinks.

    After a signal or an invalid row, the run finishes as it does at the end of the feed, and then
    raises `KeyboardInterrupt` or `InputError`.
    """
    source, processor, run = pipeline.source, pipeline.processor, _Run(pipeline)
    with ShutdownGuard() as guard:
        for note in processor.describe_start():
            print_note(note)
        try:
            with _call_periodically(run.handle_tick, TICK_SECONDS):
                for batch in source.read_batches(guard):
                    run.process_batch(batch)
            run.finish()
        finally:
            if run.live_report is not None:
                run.live_report.wait_for_refresh()
        for note in processor.describe_end(source.notes):
            print_note(note)
        if pipeline.output_directory and (page := processor.build_report(source.notes)):
            print_note(f"Wrote {page.write(pipeline.output_directory)}")


class _Run[Result]:
    """The state of the run loop, which the reading thread and the timer thread share."""

    def __init__(self, pipeline: Pipeline[Result]) -> None:
        self._pipeline, self._lock = pipeline, threading.Lock()
        self._position: State | None = None
        if pipeline.checkpoint is not None:
            self._position = pipeline.checkpoint.restore(
                pipeline.source, pipeline.processor, pipeline.sinks
            )
        self.live_report: LiveReport | None = None
        if pipeline.output_directory is not None:
            build_page = partial(pipeline.processor.build_report, ())
            self.live_report = LiveReport(pipeline.output_directory, build_page)
        # After an exception the processor may be ahead of the position, so nothing more is saved.
        self._error: BaseException | None = None
        self._last_batch_time = time.monotonic()
        self._has_started = self._has_unsaved_rows = self._has_save_failed = False
        self._saved_pending_counts = self._get_pending_counts()
        self._next_save_time = 0.0
        self._checkpoint_time: float | None = None

    def process_batch(self, batch: SourceBatch) -> None:
        """Process ``batch``, and save if it had a result or a save is due."""
        with self._lock_until_error():
            self._start()
            results = self._pipeline.processor.process(batch.table) if len(batch.table) else ()
            self._has_unsaved_rows |= bool(len(batch.table)) or batch.position != self._position
            self._position = batch.position
            self._advance(results, len(batch.table))
            self._last_batch_time = time.monotonic()

    def handle_tick(self) -> None:
        """Do the work that must not depend on the arrival of rows. The next batch raises errors."""
        if self._error is not None:
            return
        processor, results = self._pipeline.processor, list[Result]()
        try:
            with self._lock_until_error():
                if isinstance(processor, SilenceHandler) and self._pipeline.source.is_live:
                    results += processor.handle_silence(time.monotonic() - self._last_batch_time)
                self._advance(results, 0)
        except Exception as error:
            print_note(f"The run has failed, and ends at its next row: {error}")

    def finish(self) -> None:
        """Deliver the remaining results, wait for the sinks and save for the last time."""
        with self._lock_until_error():
            self._start()
            self._deliver_results(self._pipeline.processor.finish())
            self._save()
            for sink in self._pipeline.sinks.values():
                sink.finish()
            if self._get_pending_counts() != self._saved_pending_counts:
                self._write_checkpoint()

    @contextmanager
    def _lock_until_error(self) -> Iterator[None]:
        with self._lock:
            if self._error is not None:
                raise self._error
            try:
                yield
            except BaseException as error:
                self._error = error
                raise

    def _advance(self, results: Iterable[Result], row_count: int) -> None:
        """Deliver the results of ``row_count`` rows, and update everything that follows the run."""
        start_time = time.perf_counter()
        result_count, alerts = self._deliver_results(results)
        latency_seconds = time.perf_counter() - start_time
        if result_count:
            self._has_unsaved_rows = True
        self._save_if_due()
        self._notify_observers(row_count, alerts, latency_seconds)
        if self.live_report is not None:
            if row_count or result_count:
                self.live_report.mark_stale()
            self.live_report.refresh_if_due()

    def _start(self) -> None:
        """Save before the first result, so that a restart knows where this run's output starts."""
        if not self._has_started:
            self._save()
            self._has_started = True

    def _deliver_results(self, results: Iterable[Result]) -> tuple[int, list[Record]]:
        """Write each result to every sink. Return the number of results, and their alerts."""
        result_count, alerts = 0, list[Record]()
        for result in results:
            for sink in self._pipeline.sinks.values():
                sink.write(result)
            result_count += 1
            if self._pipeline.needs_save(result) and not self._has_save_failed:
                self._next_save_time = 0.0
            if self._pipeline.observers:
                alerts += self._pipeline.to_alerts(result)
        return result_count, alerts

    def _save_if_due(self) -> None:
        """Save any change. The run outlives a full disk, as a pipe could not repeat its rows."""
        if time.monotonic() < self._next_save_time or not (
            self._has_unsaved_rows or self._get_pending_counts() != self._saved_pending_counts
        ):
            return
        try:
            self._save()
        except OSError as error:
            if not self._has_save_failed:
                print_note(f"Cannot save the progress: {error}. Continuing, and retrying.")
            self._has_save_failed = True

    def _save(self) -> None:
        start_time = time.monotonic()
        self._next_save_time = start_time + SAVE_INTERVAL_SECONDS
        for sink in self._pipeline.sinks.values():
            sink.flush()
        self._write_checkpoint()
        backoff_seconds = min((time.monotonic() - start_time) / MAX_SAVE_TIME_FRACTION, 30)
        self._next_save_time = max(self._next_save_time, start_time + backoff_seconds)
        if self._has_save_failed:
            print_note("Saved the progress.")
        self._has_unsaved_rows = self._has_save_failed = False
        if self._position is not None:
            self._pipeline.source.commit(self._position)

    def _write_checkpoint(self) -> None:
        pipeline, pending_counts = self._pipeline, self._get_pending_counts()
        if pipeline.checkpoint is not None:
            pipeline.checkpoint.save(self._position, pipeline.processor, pipeline.sinks)
            self._checkpoint_time = time.time()
        self._saved_pending_counts = pending_counts

    def _get_pending_counts(self) -> dict[str, int]:
        return {name: sink.pending_count for name, sink in self._pipeline.sinks.items()}

    def _notify_observers(
        self, row_count: int, alerts: Sequence[Record], latency_seconds: float
    ) -> None:
        source = self._pipeline.source
        for observer in self._pipeline.observers:
            observer.observe(
                Observation(
                    row_count,
                    alerts,
                    latency_seconds,
                    source.bad_row_count,
                    source.lag,
                    self._get_pending_counts(),
                    self._pipeline.processor.get_metrics(),
                    self._checkpoint_time,
                )
            )


@contextmanager
def _call_periodically(callback: Callable[[], None], interval_seconds: float) -> Iterator[None]:
    """Call ``callback`` on a thread during the block."""
    stopped = threading.Event()

    def run_timer() -> None:
        while not stopped.wait(interval_seconds):
            callback()

    thread = threading.Thread(target=run_timer, name="streamgauge-timer", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
