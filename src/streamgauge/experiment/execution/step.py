"""The task that a worker executes: one run over one partition of its dataset."""

import pickle
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import cloudpickle
import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError
from streamgauge.evaluate.protocol import PreparedChunk
from streamgauge.experiment.cache.outcome import Outcome
from streamgauge.experiment.cache.versions import compute_environment_digest
from streamgauge.experiment.execution.isolation import (
    SubprocessExitError,
    call_isolated,
    get_worker_id,
)
from streamgauge.experiment.execution.trial import Trial
from streamgauge.experiment.execution.trial_config import TrialConfig
from streamgauge.tabular.sparse import SparseTable

_MAX_FAILURE_LENGTH = 300
_compiled_model_hashes: set[int] = set()


@dataclass(frozen=True)
class StepResult:
    """The progress of a run after a step.

    Attributes
    ----------
    next_partition
        The index of the next partition to process.
    state
        The pickled `Trial`. None before the first step and after the last.
    seconds
        The total time that counts toward the time limit.
    outcome
        Set after the last step or a failure.
    losses
        The per-row losses of this step, if the run records them.
    prediction_lines
        The predictions of this step as CSV, if the run records them.
    subprocess_owner
        The ID of the worker, if it used a subprocess.
    """

    next_partition: int = 0
    state: bytes | None = field(default=None, repr=False)
    seconds: float = 0.0
    outcome: Outcome | None = None
    losses: FloatArray | None = None
    prediction_lines: str | None = field(default=None, repr=False)
    subprocess_owner: str | None = None


@dataclass(frozen=True)
class Step:
    """A run's configuration and progress, with the caller's session and environment digest."""

    config: TrialConfig
    previous: StepResult
    session_id: str
    environment_digest: str


def execute_step(step: Step, partition: PreparedChunk) -> StepResult:
    """Advance a run by one partition. A model's error, timeout or crash is a failed outcome."""
    if step.environment_digest != compute_environment_digest():
        raise InputError(
            "A worker's version of Python, streamgauge, NumPy, numba, SciPy or scikit-learn "
            "differs from the client's. Install the same versions on the worker, and restart it."
        )
    config, time_limit = step.config, step.config.time_limit
    try:
        if config.is_isolated:
            timeout = None if time_limit is None else time_limit - step.previous.seconds
            prepare = partial(_prepare_step, step, partition)
            result = call_isolated(step.session_id, prepare, timeout)
        else:
            result = _prepare_step(step, partition)()
        if time_limit is not None and result.seconds > time_limit:
            raise TimeoutError
    except TimeoutError:
        result = _create_failure(f"it exceeded the time limit of {time_limit:g} s")
    except SubprocessExitError as error:
        result = _create_failure(str(error))
    return replace(result, subprocess_owner=get_worker_id()) if config.is_isolated else result


def precompile_learner(config: TrialConfig, partition: PreparedChunk) -> None:
    """Compile a learner's kernels or load them from the cache, so that this is not timed."""
    candidate, payload = next(iter(config.candidates.items()))
    if hash(payload) not in _compiled_model_hashes:
        partition[:2].feed(config.create_learner(candidate).stream(config.protocol.row_delay))
        _compiled_model_hashes.add(hash(payload))


def _prepare_step(step: Step, partition: PreparedChunk) -> Callable[[], StepResult]:
    """Do the untimed setup, such as importing the model's library, and return the timed call."""
    config, state = step.config, step.previous.state
    partition = _make_writable(partition)
    try:
        if config.is_isolated:  # a model without a seed parameter uses the global generators
            random.seed(f"{config.seed} {step.previous.next_partition}")
            np.random.seed(random.getrandbits(32))  # noqa: NPY002
        else:
            precompile_learner(config, partition)
        trial = Trial(config) if state is None else pickle.loads(state)
    except Exception as error:
        return partial(_handle_error, config, error)
    return partial(_advance_trial, step, trial, partition)


def _make_writable(partition: PreparedChunk) -> PreparedChunk:
    """Copy the read-only arrays that Dask may deliver, for which numba would compile again."""
    arrays: dict[str, Any] = {
        name: np.require(value, None, "W")
        for name, value in vars(partition).items()
        if isinstance(value, np.ndarray)
    }
    X = partition.X
    if not isinstance(X, SparseTable):
        X = X.replace(values=np.require(X.values, None, "W"))
    return replace(partition, X=X, **arrays)


def _advance_trial(step: Step, trial: Trial, partition: PreparedChunk) -> StepResult:
    config, next_partition = step.config, step.previous.next_partition + 1
    try:
        trial.process_partition(config, partition)
        losses, lines = trial.recorder.pop_outputs()
        result = StepResult(
            next_partition, seconds=trial.seconds, losses=losses, prediction_lines=lines
        )
        if next_partition == config.partition_count:
            return replace(result, outcome=trial.build_outcome(config))
        has_user_code = config.is_isolated or config.metrics_payload is not None
        return replace(result, state=(cloudpickle if has_user_code else pickle).dumps(trial))
    except Exception as error:
        return _handle_error(config, error)


def _handle_error(config: TrialConfig, error: Exception) -> StepResult:
    if isinstance(error, InputError) and not config.is_isolated:
        raise error  # an invalid parameter, or data that the protocol cannot use
    prefix = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    reason = " ".join(f"{prefix}{error}".split())
    reason = reason[:_MAX_FAILURE_LENGTH].rstrip(".:")
    return StepResult(outcome=Outcome(failure=reason, raised_exception=True))


def _create_failure(reason: str) -> StepResult:
    return StepResult(outcome=Outcome(failure=reason))
