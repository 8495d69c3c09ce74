"""The lock that gives one process exclusive use of a checkpoint or a state directory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy from filelock import FileLock, Timeout

from streamgauge.errors import InputError
from streamgauge.storage.atomic import remove_partial_files


@contextmanager
def lock_state(path: Path, description: str) -> Iterator[None]:
    """Hold the lock of the file ``path``, and remove the temporary files of a crashed writer.

    The operating system releases the lock when the process ends, so a crash leaves none behind.

    Parameters
    ----------
    path
        The file to protect, which need not exist. Its directory must.
    description
        The start of the error message, such as ``"The checkpoint state.sg"``.
    """
    target = path.resolve()  # all symbolic links to a file share its lock
    lock = FileLock(target.with_name(f".{target.name}.lock"), blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{description} is in use by another process. Stop that process, or use another path."
        ) from None
    try:
        remove_partial_files(target.parent)
        yield
    finally:
        lock.release()
