"""A stand-in for a cached kernel, which a subprocess can import."""

import os
import time

from streamgauge.core.cache import _CacheMiss, _raises_on_miss


def compile_once(path, wait_for=None):
    """Write the process ID to ``path`` unless it exists, after ``wait_for`` has been written."""
    if path.exists():
        return
    if _raises_on_miss.get():
        raise _CacheMiss
    deadline = time.monotonic() + 60
    while wait_for and not wait_for.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    path.write_text(str(os.getpid()))
