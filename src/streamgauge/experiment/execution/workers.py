"""Execution back ends: local threads, a Dask cluster, or any executor."""

import logging
import os
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from threadpoolctl import threadpool_limits
lazy from distributed import Client

from streamgauge.errors import InputError, check_count, require_extra
from streamgauge.experiment.execution.isolation import get_worker_id, terminate_session

NO_WORKERS_TIMEOUT_SECONDS = 20.0

_CLEANUP_TIMEOUT_SECONDS = 5
_CLEANUP_TASK_SECONDS = 0.02
_CONNECT_TIMEOUT_SECONDS = 10
_WORKERS_LOST_MESSAGE = (
    "The workers were lost ({}). Run again with the same output directory to resume."
)


@dataclass(frozen=True)
class Workers:
    """A uniform interface to an execution back end.

    Attributes
    ----------
    session_id
        Identifies this use of the back end.
    concurrency
        The number of tasks that run at once.
    distribute
        Converts data to an argument that many tasks can use without a transfer for each.
    check_available
        Raises `OSError` if tasks cannot run. It is called while no task completes.
    is_local
        Whether tasks run in this process.
    subprocess_owners
        The IDs of the workers that have started subprocesses in this session.
    """

    session_id: str
    submit: Callable[..., Future[Any]]
    concurrency: int
    distribute: Callable[[Any], Any] = lambda data: data
    check_available: Callable[[], None] = lambda: None
    is_local: bool = False
    subprocess_owners: set[str] = field(default_factory=set)

    def get_result[T](self, future: Future[T]) -> T:
        """Return a completed task's result. Raise `OSError` if the workers were lost."""
        try:
            return future.result()
        except (CancelledError, BrokenExecutor) as error:
            raise OSError(_WORKERS_LOST_MESSAGE.format(type(error).__name__)) from None
        except Exception as error:
            if type(error).__module__.startswith("distributed"):
                raise OSError(_WORKERS_LOST_MESSAGE.format(error)) from None
            raise


@contextmanager
def open_workers(jobs: int | None, executor: Any) -> Iterator[Workers]:
    """Open a session on an executor, a Dask client or address, or by default on local threads."""
    session_id = uuid.uuid4().hex
    concurrency = count_available_cores() if jobs is None else check_count("jobs", jobs)
    with ExitStack() as stack:
        stack.callback(terminate_session, session_id)
        stack.enter_context(threadpool_limits(1))
        if isinstance(executor, str):
            executor = stack.enter_context(_connect_to_dask(executor))
        client = getattr(executor, "_client", executor)  # unwraps `client.get_executor()`
        if executor is None:
            threads = ThreadPoolExecutor(concurrency)
            stack.callback(threads.shutdown, wait=False, cancel_futures=True)
            yield Workers(session_id, threads.submit, concurrency, is_local=True)
        elif hasattr(client, "get_executor"):
            stack.callback(_terminate_dask_session, client, session_id)
            yield _create_dask_workers(client, session_id)
        elif isinstance(executor, Executor):
            workers = Workers(session_id, executor.submit, concurrency)
            stack.callback(_terminate_executor_session, workers)
            yield workers
        else:
            raise InputError(
                "executor must be a concurrent.futures.Executor, a Dask client or a scheduler "
                f"address, not {executor!r}."
            )


def count_available_cores() -> int:
    """Return the number of CPU cores that this process may use."""
    return os.process_cpu_count() or 1


def _connect_to_dask(address: str) -> Any:
    require_extra("dask", "A scheduler address", "distributed")
    try:
        return Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot connect to a Dask scheduler at {address}: {error}") from None


def _create_dask_workers(client: Any, session_id: str) -> Workers:
    def distribute(data: Any) -> Any:
        # Scattered data is lost with its worker, whereas the scheduler recomputes a task's result.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(itemgetter(0), [data], key=f"rows-{uuid.uuid4().hex}")

    concurrency = max(1, sum(client.nthreads().values()))
    submit, watchdog = client.get_executor(pure=False).submit, _DaskWatchdog(client)
    return Workers(session_id, submit, concurrency, distribute, watchdog.check_workers)


class _DaskWatchdog:
    """Warns when a scheduler has no workers, and raises an error if none joins in time."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._deadline: float | None = None

    def check_workers(self) -> None:
        client = self._client
        if client.status != "running" or client.nthreads():
            self._deadline = None
            return
        address = client.scheduler.address
        if self._deadline is None:
            self._deadline = time.monotonic() + NO_WORKERS_TIMEOUT_SECONDS
            message = "The Dask scheduler at %s has no workers. Waiting for one to join."
            logging.getLogger(__name__).warning(message, address)
        # Workers that a cluster manager has requested may wait in a job queue for any time.
        elif time.monotonic() > self._deadline and not getattr(client.cluster, "plan", None):
            raise OSError(
                f"The Dask scheduler at {address} has had no workers for "
                f"{NO_WORKERS_TIMEOUT_SECONDS:g} s. Start one with `dask worker {address}`, then "
                "run again."
            )


def _terminate_dask_session(client: Any, session_id: str) -> None:
    if client.status == "running":
        with suppress(OSError):
            client.run(terminate_session, session_id, on_error="ignore")


def _terminate_executor_session(workers: Workers) -> None:
    """Submit cleanup tasks until each worker that owns a subprocess has executed one.

    An `Executor` cannot address a particular worker. The idle timeout covers any that is missed.
    """
    remaining = workers.subprocess_owners - {get_worker_id()}
    deadline = time.monotonic() + _CLEANUP_TIMEOUT_SECONDS
    task_count = len(remaining)
    with suppress(RuntimeError, CancelledError, TimeoutError):  # shut down, broken or busy
        while remaining and time.monotonic() < deadline:
            futures = [
                workers.submit(_clean_up_worker, workers.session_id) for _ in range(task_count)
            ]
            remaining -= {future.result(deadline - time.monotonic()) for future in futures}
            task_count += 1  # the executor may also have workers without a subprocess


def _clean_up_worker(session_id: str) -> str:
    terminate_session(session_id)
    time.sleep(_CLEANUP_TASK_SECONDS)  # so that other workers receive the other cleanup tasks
    return get_worker_id()
