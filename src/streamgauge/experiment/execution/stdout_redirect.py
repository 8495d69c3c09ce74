"""Redirection that keeps a model's output out of the results on standard output."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress

_lock = threading.RLock()  # concurrent threads would restore each other's redirected stream


@contextmanager
def redirect_stdout_to_stderr() -> Iterator[None]:
    """Redirect standard output to standard error, for native code and subprocesses too."""
    with _lock, ExitStack() as stack:
        with suppress(OSError, AttributeError):  # the standard streams may be closed or None
            sys.stdout.flush()
            original_stdout = os.dup(1)
            stack.callback(os.close, original_stdout)
            stack.callback(os.dup2, original_stdout, 1)
            os.dup2(2, 1)
        stack.enter_context(redirect_stdout(sys.stderr))
        yield
