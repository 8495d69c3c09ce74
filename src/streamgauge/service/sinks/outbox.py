"""The base of sinks that deliver records over a network, at least once."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count

import msgspec

from streamgauge.errors import InputError
from streamgauge.service.checkpoint import check_state
from streamgauge.service.console import encode_json, print_note
from streamgauge.service.protocol import Record, Sink
from streamgauge.storage.field_types import InvalidStateError, collection_of
from streamgauge.storage.stored_type import State

MIN_RETRY_SECONDS, MAX_RETRY_SECONDS = 0.25, 30.0
FLUSH_TIMEOUT_SECONDS, FULL_TIMEOUT_SECONDS = 1.0, 300.0
FINISH_TIMEOUT_SECONDS = 10.0
"""At the end of a run, the time without any delivery after which the sink gives up."""


class OutboxSink[Result](Sink[Result]):
    """A queue that a thread delivers with exponential backoff. Its state is the queue.

    Parameters
    ----------
    destination
        The name of the destination in messages. It must contain no secret.
    to_records
        Returns the records of a result.
    has_checkpoint
        Whether the state is saved. If not, undelivered records are an error at the end.
    capacity
        The queue length at which `write` waits for deliveries, or None if it never waits.
    """

    def __init__(
        self,
        destination: str,
        to_records: Callable[[Result], Sequence[Record]],
        *,
        has_checkpoint: bool,
        capacity: int | None = None,
    ) -> None:
        self._destination, self._to_records = destination, to_records
        self._has_checkpoint, self._capacity = has_checkpoint, capacity
        self._pending: dict[int, str] = {}
        self._indices, self._condition = count(), threading.Condition()
        self._failure: str | None = None
        self._is_finishing = self._has_finished = self.is_stopped = False
        self._retry_now = threading.Event()
        self._thread = threading.Thread(target=self._deliver_records, daemon=True)
        self._thread.start()

    @abstractmethod
    def send(self, records: Mapping[int, str]) -> str | None:
        """Send JSON texts in order, and `acknowledge` each. Return the cause of any failure."""

    def acknowledge(self, index: int) -> None:
        """Remove a delivered record from the queue."""
        with self._condition:
            self._pending.pop(index, None)
            self._condition.notify_all()

    def report_failure(self, cause: str) -> None:
        """Record the cause of a failure, and print a note for the first of an outage."""
        if self._failure is None and not self.is_stopped:
            print_note(f"Cannot deliver to {self._destination}: {cause}. Retrying.")
        self._failure = cause

    @property
    def pending_count(self) -> int:
        return len(self._pending)

    def write(self, result: Result) -> None:
        with self._condition:
            while self._capacity is not None and len(self._pending) > self._capacity:
                if not self._condition.wait(FULL_TIMEOUT_SECONDS):
                    raise InputError(
                        f"Stopped, because {self._destination} accepts no records and more than "
                        f"{self._capacity:,} are waiting."
                    )
        self._enqueue([encode_json(record).decode() for record in self._to_records(result)])

    def flush(self) -> None:
        # A sink that may wait lets its queue drain, which keeps bulk output out of the checkpoint.
        if self._capacity is not None and self._failure is None:
            with self._condition:
                self._condition.wait_for(lambda: not self._pending, FLUSH_TIMEOUT_SECONDS)

    def get_state(self) -> State:
        with self._condition:
            return {"undelivered": list(self._pending.values())} if self._pending else {}

    def restore_state(self, state: State) -> None:
        check_state(state, {"undelivered": collection_of(str)})
        try:
            for text in state["undelivered"]:
                msgspec.json.decode(text, type=dict)
        except ValueError, RecursionError:
            raise InvalidStateError("an undelivered record is not a JSON object") from None
        self._enqueue(state["undelivered"])

    def finish(self) -> None:
        self._is_finishing = True
        self._retry_now.set()
        with self._condition:
            while self._pending and self._condition.wait(FINISH_TIMEOUT_SECONDS):
                pass
        self._has_finished = True

    def close(self) -> None:
        with self._condition:
            self.is_stopped, pending_count = True, len(self._pending)
            self._condition.notify_all()
        self._retry_now.set()
        self._thread.join(MIN_RETRY_SECONDS)
        if not pending_count:
            return
        cause = self._failure or "no response"
        problem = f"Records not delivered to {self._destination} ({cause}): {pending_count:,}."
        if not self._has_finished:  # another error is in flight, and must not be replaced
            print_note(problem)
        elif self._has_checkpoint:
            print_note(f"{problem} They are in the checkpoint, and the next run sends them.")
        else:
            raise InputError(f"{problem} With --checkpoint, the next run would send them.")

    def _enqueue(self, texts: Iterable[str]) -> None:
        with self._condition:
            self._pending.update(zip(self._indices, texts, strict=False))
            self._condition.notify_all()

    def _deliver_records(self) -> None:
        delay = MIN_RETRY_SECONDS
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._pending or self.is_stopped)
                if self.is_stopped:
                    return
                records = self._pending.copy()
            if (cause := self.send(records)) is None:
                if self._failure is not None and not self.is_stopped:
                    print_note(f"Delivery to {self._destination} has resumed.")
                    self._failure = None
                delay = MIN_RETRY_SECONDS
                continue
            self.report_failure(cause)
            delay = min(delay, 4 * MIN_RETRY_SECONDS) if self._is_finishing else delay
            if self._retry_now.wait(delay):
                self._retry_now.clear()
            delay = min(2 * delay, MAX_RETRY_SECONDS)
