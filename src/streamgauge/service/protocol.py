"""The interfaces that `streamgauge.service.runner.run_pipeline` connects.

A position or a state is a dictionary that `streamgauge.save` can write without pickle. Its keys
are part of the checkpoint format. A class that inherits a protocol gets its default methods.

While a source blocks in a read, a timer thread saves the checkpoint and calls the observers.
`Source.commit` and the source's counters may therefore be used during a read. All other calls
are serialized.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from streamgauge.report.render.page import Page
from streamgauge.service.shutdown import ShutdownGuard
from streamgauge.storage.stored_type import State
from streamgauge.tabular.table import Table

type Record = dict[str, Any]
"""A JSON object, which `streamgauge.service.console.encode_json` can encode."""


class SourceBatch(NamedTuple):
    """Consecutive rows of a feed, and the position of the source after the last of them.

    The position is part of the batch, so a checkpoint never counts rows that a source has read
    ahead. It may be None if the run has no checkpoint. An empty table only moves the position.
    """

    table: Table
    position: State | None


class Source(Protocol):
    """A feed of rows."""

    @property
    def notes(self) -> Sequence[str]:
        """Messages about the rows read so far, such as counts of missing values."""

    @property
    def bad_row_count(self) -> int:
        """The number of malformed rows in this run that were read as missing values."""
        return 0

    @property
    def lag(self) -> int | None:
        """The number of rows that are available but unread, or None if it is unknown."""
        return None

    @property
    def is_live(self) -> bool:
        """Whether rows are read as they are produced, so that a wait means a silent producer."""
        return not self.lag

    def resume(self, position: State | None) -> None:
        """Continue after ``position``, or from the start if it is None, and track positions.

        Called once before `read_batches`, and only if the run has a checkpoint. Raises
        `InvalidStateError` if ``position`` is malformed.
        """

    def read_batches(self, guard: ShutdownGuard) -> Iterator[SourceBatch]:
        """Yield batches. Blocking reads must go through ``guard.iterate``."""

    def commit(self, position: State) -> None:
        """Acknowledge ``position``, after its results are flushed and any checkpoint is saved."""
        return

    def close(self) -> None:
        """Release the source's resources, after the last `commit`."""
        return


class ProcessorMetrics(NamedTuple):
    """The current gauges of a processor. The number of ``scores`` must be bounded."""

    open_incident_count: int = 0
    scores: Mapping[str, float] = frozendict()
    pending_label_count: int | None = None
    pending_row_count: int | None = None


class Processor[Result](Protocol):
    """A stateful computation over a feed."""

    def get_state(self) -> State:
        """Return the state after the rows processed so far."""

    def restore_state(self, state: State) -> None:
        """Continue from a result of `get_state`.

        Raises `InvalidStateError` or `InputError` if ``state`` is malformed.
        """

    def process(self, table: Table) -> Iterator[Result]:
        """Process the next rows, and yield each result as soon as it is available."""

    def finish(self) -> Iterator[Result]:
        """Yield the results that were waiting for more rows when the feed ended."""

    def get_metrics(self) -> ProcessorMetrics:
        """Return the gauges for the observers."""

    def describe_start(self) -> Sequence[str]:
        """Return the notes to print before the first row."""

    def describe_end(self, source_notes: Sequence[str]) -> Sequence[str]:
        """Return the notes to print after the last row, including ``source_notes``."""

    def build_report(self, source_notes: Sequence[str]) -> Page | None:
        """Return the report on the rows so far, or None if there is nothing to report.

        Another thread renders the page, so it must not refer to state that later rows modify.
        """


@runtime_checkable
class SilenceHandler[Result](Protocol):
    """A `Processor` that can have results while a live source has no rows."""

    def handle_silence(self, elapsed_seconds: float) -> Iterator[Result]:
        """Yield any results of ``elapsed_seconds`` without a batch. Called on each timer tick."""


class ResultFormat[Result](NamedTuple):
    """The representations of a command's results.

    Attributes
    ----------
    encode_lines
        Returns the complete lines for standard output and the output file, possibly none.
    to_records
        Returns the messages for an output topic.
    to_alerts
        Returns the records that need attention, for a webhook and the event counter. Each has a
        ``kind``, and an ``event_id`` that is the same when a restart repeats it.
    header
        The first line of the output, if any.
    needs_save
        Returns whether the checkpoint is saved after a result's batch. Otherwise a crash can
        repeat the result.
    """

    encode_lines: Callable[[Result], bytes]
    to_records: Callable[[Result], Sequence[Record]]
    to_alerts: Callable[[Result], Sequence[Record]]
    header: bytes = b""
    needs_save: Callable[[Result], bool] = lambda _: True


class Sink[Result](Protocol):
    """A destination for results."""

    @property
    def pending_count(self) -> int:
        """The number of records that are not delivered yet."""
        return 0

    def write(self, result: Result) -> None:
        """Deliver ``result``, or queue it. A crash before the next checkpoint repeats it."""

    def flush(self) -> None:
        """Make each result so far durable, unless `get_state` includes it.

        Called before each checkpoint. After an `OSError` the checkpoint is not saved, and the run
        continues and tries again; at the end of the run the error is raised.
        """
        return

    def get_state(self) -> State:
        """Return what a restart needs, such as undelivered records. It must contain no secret."""
        return {}

    def restore_state(self, state: State) -> None:
        """Continue from a result of `get_state`. Raises `InvalidStateError` if it is malformed."""
        return

    def finish(self) -> None:
        """Wait for the delivery of queued records, up to a timeout, before the last checkpoint."""
        return

    def close(self) -> None:
        """Release resources, after the report. Raises `InputError` if records are lost."""
        return


class Observation(NamedTuple):
    """The progress of a run, after a batch or, with ``row_count=0``, on a timer tick.

    Attributes
    ----------
    row_count, alerts
        The number of rows in the batch, and the records of `ResultFormat.to_alerts` for them.
    latency_seconds
        The time from reading the batch to writing its last result.
    bad_row_count, lag
        The source's current values.
    pending_counts
        `Sink.pending_count` by the name of the sink.
    metrics
        The processor's gauges.
    checkpoint_time
        The Unix time at which this run last saved its checkpoint, or None.
    """

    row_count: int
    alerts: Sequence[Record]
    latency_seconds: float
    bad_row_count: int
    lag: int | None
    pending_counts: Mapping[str, int]
    metrics: ProcessorMetrics
    checkpoint_time: float | None


class Observer(Protocol):
    """A consumer of a run's progress, such as a metrics exporter."""

    def observe(self, observation: Observation) -> None:
        """Record ``observation`` without blocking."""
