"""Graceful shutdown after SIGINT, SIGTERM, SIGHUP or an invalid row."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Self

from streamgauge.errors import InputError


def _get_stop_signals() -> list[signal.Signals]:
    """Return the signals that stop a feed. Under ``nohup``, SIGHUP stays ignored."""
    handles_hangup = hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if handles_hangup else [])]


@contextmanager
def handle_stop_signals(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    """Pass the stop signals to ``handler`` during the block. Only the main thread receives any."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    signal_numbers = _get_stop_signals() if is_main_thread else []
    previous_handlers = {number: signal.signal(number, handler) for number in signal_numbers}
    try:
        yield
    finally:
        for number, previous_handler in previous_handlers.items():
            signal.signal(number, previous_handler)


class ShutdownGuard:
    """A context manager that defers whatever stops a feed until its block ends.

    The block can therefore deliver results, save the checkpoint and write the report first. A
    signal interrupts only a read inside `iterate`, so a batch is processed completely or not at
    all. A second SIGINT or SIGTERM raises `KeyboardInterrupt` immediately.
    """

    def __init__(self) -> None:
        self._deferred_error: BaseException | None = None
        self._is_reading = False

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._stack.enter_context(handle_stop_signals(self._handle_signal))
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        self._stack.close()
        if self._deferred_error is not None and exception_type is None:
            raise self._deferred_error

    @property
    def is_stopping(self) -> bool:
        """Whether a signal or an error has ended the feed."""
        return self._deferred_error is not None

    def iterate[Item](self, items: Iterator[Item]) -> Iterator[Item]:
        """Yield from ``items`` until it ends, a read fails, or a signal arrives.

        An error before the first item is not deferred, since there is nothing to save.
        """
        has_yielded = False
        while True:
            try:
                self._is_reading = True
                if self._deferred_error is not None:
                    return
                item = next(items)
            except StopIteration:
                return
            except (KeyboardInterrupt, InputError, OSError) as error:
                if not (has_yielded or isinstance(error, KeyboardInterrupt)):
                    raise
                self._deferred_error = error
                return
            finally:
                self._is_reading = False
            has_yielded = True
            yield item

    def _handle_signal(self, number: int, _: object) -> None:
        # A closed terminal sends SIGHUP twice: once from the shell and once from the kernel.
        is_repeated = isinstance(self._deferred_error, KeyboardInterrupt)
        if self._is_reading or (is_repeated and number in (signal.SIGINT, signal.SIGTERM)):
            raise KeyboardInterrupt
        self._deferred_error = self._deferred_error or KeyboardInterrupt()
