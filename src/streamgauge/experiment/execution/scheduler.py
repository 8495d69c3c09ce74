"""Scheduling of the runs that are not cached.

Each dataset is read once, in partitions of bounded size. A task advances one run by one partition
and returns its state, so memory is independent of the row count and workers need no shared disk.
"""

import queue
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from streamgauge.errors import InputError, prefix_errors
from streamgauge.evaluate.protocol import PreparedChunk
from streamgauge.experiment.cache.outcome import Outcome
from streamgauge.experiment.cache.store import ResultStore
from streamgauge.experiment.cache.versions import compute_environment_digest
from streamgauge.experiment.execution.partitions import iterate_partitions
from streamgauge.experiment.execution.plan import PlannedRun
from streamgauge.experiment.execution.precompilation import compile_in_parallel
from streamgauge.experiment.execution.prediction_files import PredictionFiles
from streamgauge.experiment.execution.step import Step, StepResult, execute_step, precompile_learner
from streamgauge.experiment.execution.trial_config import TrialConfig
from streamgauge.experiment.execution.workers import Workers

type ProgressCallback = Callable[[float, str], None]
"""Receives the completed fraction of the work and a status message."""

_MAX_BUFFERED_PARTITIONS = 3
_TASKS_PER_WORKER = 8
_MIN_ROWS_FOR_THREADS = 500
_COMMIT_INTERVAL_SECONDS = 0.2


@dataclass(eq=False)
class _ActiveRun:
    """A run in progress."""

    run: PlannedRun
    last_result: StepResult = field(default_factory=StepResult)
    is_submitted: bool = False


class _DatasetQueue:
    """A dataset's active runs, and the partitions that the slowest of them still needs."""

    def __init__(self, runs: list[PlannedRun]) -> None:
        self.name = runs[0].dataset.name
        self.active_runs = [_ActiveRun(run) for run in runs]
        first = runs[0]
        self._partitions = iterate_partitions(
            first.dataset, first.partition_rows, first.config.protocol
        )
        self._buffer: deque[Any] = deque()
        self._buffer_start = 0

    def iterate_ready(self, distribute: Callable[[Any], Any]) -> Iterator[tuple[_ActiveRun, Any]]:
        """Yield each idle run whose next partition fits in the buffer, with that partition."""
        while self._buffer and all(
            active.last_result.next_partition > self._buffer_start for active in self.active_runs
        ):
            self._buffer.popleft()
            self._buffer_start += 1
        for active in self.active_runs:
            offset = active.last_result.next_partition - self._buffer_start
            if not active.is_submitted and offset < _MAX_BUFFERED_PARTITIONS:
                if offset == len(self._buffer):
                    with prefix_errors(self.name):
                        self._buffer.append(distribute(next(self._partitions)))
                yield active, self._buffer[offset]


class Scheduler:
    """Submits steps to the workers, and stores each run when it completes."""

    def __init__(
        self,
        workers: Workers,
        store: ResultStore,
        prediction_files: PredictionFiles,
        progress: ProgressCallback | None,
    ) -> None:
        self._workers, self._store, self._progress = workers, store, progress
        self._prediction_files = prediction_files
        self._running: dict[Future[StepResult], tuple[_DatasetQueue, _ActiveRun]] = {}
        self._completed: queue.SimpleQueue[Future[StepResult]] = queue.SimpleQueue()
        self._outcomes: dict[str, Outcome] = {}
        self._compiled_learners: set[str] = set()
        self._last_commit_time = time.monotonic()
        self._completed_rows, self._total_rows = 0.0, 0

    def execute_runs(self, runs: Iterable[PlannedRun]) -> dict[str, Outcome]:
        """Return the outcome of every run, by key."""
        runs_by_dataset = defaultdict(list)
        for run in runs:
            runs_by_dataset[run.dataset.fingerprint, run.config.protocol].append(run)
            self._total_rows += run.dataset.rows
        pending = deque(runs_by_dataset.values())
        try:
            while pending or self._running:
                if pending and len(self._running) < _TASKS_PER_WORKER * self._workers.concurrency:
                    self._submit_steps(_DatasetQueue(pending.popleft()))
                else:
                    self._collect_step()
        except KeyboardInterrupt:
            for future, (dataset_queue, active) in self._running.items():
                if future.done() and not future.cancelled() and future.exception() is None:
                    self._record_result(dataset_queue, active, future.result())
            raise
        finally:
            for future in self._running:
                future.cancel()
        return self._outcomes

    def _submit_steps(self, dataset_queue: _DatasetQueue) -> None:
        workers = self._workers
        ready = list(dataset_queue.iterate_ready(workers.distribute))
        if workers.is_local:
            self._compile_learners(ready)
        for active, partition in ready:
            run = active.run
            is_in_process = workers.is_local and not run.config.is_isolated
            active.is_submitted = True
            step = Step(
                run.config, active.last_result, workers.session_id, compute_environment_digest()
            )
            # In a very short task, threads would only contend for the GIL.
            if is_in_process and run.dataset.rows < _MIN_ROWS_FOR_THREADS:
                future = _execute_synchronously(step, partition)
            else:
                future = workers.submit(execute_step, step, partition)
            self._running[future] = dataset_queue, active
            future.add_done_callback(self._completed.put)
        self._report_progress(f"Running {dataset_queue.name}")

    def _compile_learners(self, ready: list[tuple[_ActiveRun, PreparedChunk]]) -> None:
        compilations = {
            run.learner_name: partial(
                _precompile, f"{run.learner_name} on {run.dataset.name}", run.config, partition[:2]
            )
            for active, partition in ready
            if not (run := active.run).config.is_isolated
            and run.learner_name not in self._compiled_learners
        }
        if not compilations:  # as after almost every step
            return
        self._compiled_learners.update(compilations)
        compile_in_parallel(
            compilations, self._workers, lambda name: self._report_progress(f"Compiling {name}")
        )

    def _collect_step(self) -> None:
        if time.monotonic() - self._last_commit_time >= _COMMIT_INTERVAL_SECONDS:
            self._store.commit()
            self._last_commit_time = time.monotonic()
        try:
            future = self._completed.get(timeout=_COMMIT_INTERVAL_SECONDS)
        except queue.Empty:
            self._workers.check_available()
            return
        dataset_queue, active = self._running.pop(future)
        with prefix_errors(f"{active.run.learner_name} on {active.run.dataset.name}"):
            result = self._workers.get_result(future)
        self._record_result(dataset_queue, active, result)
        self._submit_steps(dataset_queue)

    def _record_result(
        self, dataset_queue: _DatasetQueue, active: _ActiveRun, result: StepResult
    ) -> None:
        run, outcome = active.run, result.outcome
        partition_index = active.last_result.next_partition
        partition_count = run.config.partition_count
        if result.subprocess_owner is not None:
            self._workers.subprocess_owners.add(result.subprocess_owner)
        if result.losses is not None and (loss := run.config.metric.loss):
            self._store.add_losses(run.key, loss, partition_index, result.losses)
        if result.prediction_lines is not None:
            self._prediction_files.add_lines(run.key, partition_index, result.prediction_lines)
        completed_partitions = 1 if outcome is None else partition_count - partition_index
        self._completed_rows += run.dataset.rows * completed_partitions / partition_count
        active.last_result = replace(result, losses=None, prediction_lines=None)
        active.is_submitted = False
        if outcome is not None:
            dataset_queue.active_runs.remove(active)
            self._outcomes[run.key] = outcome
            if run.is_cacheable and outcome.failure is None:  # a failure may be transient
                self._store.add_outcome(run.key, run.dataset.name, run.learner_name, outcome)

    def _report_progress(self, status: str) -> None:
        if self._progress is not None:
            self._progress(min(1.0, self._completed_rows / self._total_rows), status)


def _precompile(context: str, config: TrialConfig, partition: PreparedChunk) -> None:
    with prefix_errors(context):
        precompile_learner(config, partition)


def _execute_synchronously(step: Step, partition: Any) -> Future[StepResult]:
    future: Future[StepResult] = Future()
    try:
        future.set_result(execute_step(step, partition))
    except InputError as error:
        future.set_exception(error)
    return future
