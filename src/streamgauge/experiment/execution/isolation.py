"""Subprocesses for third-party and user-defined models, so that a hang or crash fails one run.

Existing process pools do not suffice. The standard ones cannot cancel a running task, break when
one worker dies, and import the caller's script again. Like them, loky cannot start in a daemonic
process such as a Dask worker, and it misses a crash while a forked child of the model is alive.
"""

import os
import pickle
import queue
import signal
import socket
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, cast

IDLE_TIMEOUT_SECONDS = 10.0
"""An unused subprocess is terminated after this time, in case `terminate_session` misses it."""

_EXIT_TIMEOUT_SECONDS = 2.0
_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)


class SubprocessExitError(Exception):
    """The subprocess exited without returning a result."""


class _Subprocess:
    """A Python process that executes pickled calls, and leads its own process group."""

    def __init__(self) -> None:
        python_path = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _SINGLE_THREAD_ENVIRONMENT | python_path,
            start_new_session=True,  # only the parent receives Ctrl-C, and it terminates this one
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._responses = cast(IO[bytes], self._process.stdout)
        self._idle_timer: threading.Timer | None = None
        self.is_idle = False
        self.is_terminated = False

    def call[T](self, prepare: Callable[[], Callable[[], T]], timeout: float | None) -> T:
        """Return ``prepare()()``. ``timeout`` applies to the second call."""
        timed_out = threading.Event()

        def expire() -> None:
            timed_out.set()
            self.terminate()

        timer = threading.Timer(min(timeout or 0, threading.TIMEOUT_MAX), expire)
        try:
            _send_message(self._requests, pickle.dumps(prepare))
            pickle.load(self._responses)  # prepare() has returned
            if timeout is not None:
                timer.start()
            return cast(T, pickle.load(self._responses))
        except EOFError, OSError, ValueError, pickle.UnpicklingError:
            with suppress(subprocess.TimeoutExpired):  # preserve the status of a pending exit
                self._process.wait(_EXIT_TIMEOUT_SECONDS)
            self.terminate()
            if timed_out.is_set():
                raise TimeoutError from None
            status = self._process.wait()
            raise SubprocessExitError(f"its process exited with status {status}") from None
        finally:
            timer.cancel()
            if timer.is_alive():
                timer.join()  # it may have expired just as the result arrived

    def acquire(self) -> bool:
        """Reserve the process if it is idle, and return whether it was."""
        with _lock:
            if self.is_terminated or not self.is_idle:
                return False
            self.is_idle = False
            if self._idle_timer is not None:
                self._idle_timer.cancel()
            return True

    def release(self) -> None:
        """Make the process available to other calls until the idle timeout."""
        with _lock:
            if not self.is_terminated:
                self.is_idle = True
                self._idle_timer = threading.Timer(IDLE_TIMEOUT_SECONDS, self._terminate_if_idle)
                self._idle_timer.daemon = True
                self._idle_timer.start()

    def terminate(self) -> None:
        """Kill the process group. Only the first call acts, because process IDs are reused."""
        with _lock:
            if self.is_terminated:
                return
            self.is_terminated = True
            if self._idle_timer is not None:
                self._idle_timer.cancel()
            _kill_process_group(self._process.pid)
            self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._requests.close()
        self._responses.close()

    def _terminate_if_idle(self) -> None:
        if self.acquire():
            self.terminate()


_lock = threading.RLock()
_subprocesses: dict[str, list[_Subprocess]] = defaultdict(list)


def call_isolated[T](
    session_id: str, prepare: Callable[[], Callable[[], T]], timeout: float | None
) -> T:
    """Return ``prepare()()``, computed in a subprocess.

    Raise `TimeoutError` if the second call takes more than ``timeout`` seconds. Subprocesses are
    reused only within a session, since their modules and environment variables may become stale.
    """
    with _lock:
        process = next((each for each in _subprocesses[session_id] if each.acquire()), None)
        if process is None:
            process = _Subprocess()
            _subprocesses[session_id].append(process)
    result = process.call(prepare, timeout)
    process.release()
    return result


def terminate_session(session_id: str) -> None:
    """Terminate the busy and idle subprocesses that this process started for a session."""
    with _lock:
        processes = _subprocesses.pop(session_id, [])
    for process in processes:
        process.terminate()


def get_worker_id() -> str:
    """Return an identifier of this process that is unique across machines."""
    return f"{socket.gethostname()}:{os.getpid()}"


def _kill_process_group(leader_pid: int) -> None:
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):  # the group has already exited
            os.killpg(leader_pid, signal.SIGKILL)


def _send_message(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve_requests() -> None:
    """Run the subprocess's main loop."""
    requests, responses = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    null_device = os.open(os.devnull, os.O_RDWR)
    os.dup2(null_device, 0)
    os.dup2(2, 1)  # a model's output must not corrupt the responses
    sys.stdout = sys.stderr
    pipe_descriptors = requests.fileno(), responses.fileno()
    pending: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def detach_pipes() -> None:
        """Stop a forked child from holding the pipes open, which would hide this one's exit."""
        for descriptor in pipe_descriptors:
            os.dup2(null_device, descriptor, inheritable=False)

    def read_requests() -> None:
        try:
            while True:
                pending.put(pickle.load(requests))
        finally:  # the parent has exited or was killed, and the model may never return
            _kill_process_group(os.getpid())
            os._exit(0)

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=detach_pipes)
    threading.Thread(target=read_requests, daemon=True).start()
    while True:
        function = pickle.loads(pending.get())()
        _send_message(responses, "prepared")
        _send_message(responses, function())


if __name__ == "__main__":
    _serve_requests()
