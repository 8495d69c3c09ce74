"""Compilation of several learners at once. numba compiles one function at a time in a process."""

from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from contextlib import suppress
from functools import partial

from streamgauge.core.cache import call_if_cached
from streamgauge.experiment.execution.isolation import SubprocessExitError, call_isolated
from streamgauge.experiment.execution.workers import Workers

MAX_SUBPROCESSES = 3

type Compilation = Callable[[], None]


def compile_in_parallel(
    compilations: Mapping[str, Compilation], workers: Workers, report: Callable[[str], None]
) -> None:
    """Run each picklable compilation in this process, after sharing the work with subprocesses.

    This thread, which Ctrl-C can interrupt, starts with the first compilation that the cache lacks.
    The subprocesses start with the last, and pass their results through the disk cache. ``report``
    receives the name of each compilation that this thread starts.
    """
    missing = [name for name, function in compilations.items() if not call_if_cached(function)]
    remaining = deque(missing)

    def compile_in_subprocess() -> None:
        with suppress(IndexError, SubprocessExitError):
            while True:
                prepare = partial(_prepare_compilation, compilations[remaining.pop()])
                call_isolated(workers.session_id, prepare, None)

    def compile_here(name: str) -> None:
        report(name)
        compilations[name]()

    subprocess_count = min(workers.concurrency - 1, len(missing) - 1, MAX_SUBPROCESSES)
    futures = [workers.submit(compile_in_subprocess) for _ in range(subprocess_count)]
    try:
        while (name := _pop_first(remaining)) is not None:
            compile_here(name)
    finally:
        remaining.clear()
    wait(futures)
    for name in missing:
        compile_here(name)


def _pop_first(names: deque[str]) -> str | None:
    try:
        return names.popleft()
    except IndexError:
        return None


def _prepare_compilation(compilation: Compilation) -> Compilation:
    return partial(_ignore_errors, compilation)


def _ignore_errors(compilation: Compilation) -> None:
    with suppress(Exception):  # the parent repeats the call, and reports the error
        compilation()
