"""The report of a running command, which a thread refreshes so that the feed does not wait."""

import threading
import time
from collections.abc import Callable

from streamgauge.report.render.output_directory import OutputDirectory
from streamgauge.report.render.page import Page
from streamgauge.service.console import print_note
from streamgauge.storage.atomic import remove_partial_files
from streamgauge.storage.manifest import compact_manifest

REFRESH_INTERVAL_SECONDS = 5.0
IDLE_SECONDS = 0.4
# While rows keep arriving, rendering gets at most this fraction of one core.
MAX_CPU_FRACTION = 0.1


class LiveReport:
    """Writes the pages that ``build_page`` returns to ``directory``."""

    def __init__(self, directory: OutputDirectory, build_page: Callable[[], Page | None]) -> None:
        self._directory, self._build_page = directory, build_page
        self._thread: threading.Thread | None = None
        self._is_stale = self._has_failed = False
        self._last_row_time: float | None = None
        self._next_idle_time = self._next_busy_time = 0.0
        remove_partial_files(directory.path)

    def mark_stale(self) -> None:
        """Record that rows have been processed since the last refresh."""
        now = time.monotonic()
        if self._last_row_time is None:  # a short run writes only its final report
            self._next_busy_time = now + REFRESH_INTERVAL_SECONDS
        self._is_stale, self._last_row_time = True, now

    def refresh_if_due(self) -> None:
        """Take a snapshot of the report and start to write it, if it is stale and due."""
        if not self._is_stale or (self._thread is not None and self._thread.is_alive()):
            return
        now = time.monotonic()
        is_idle = now - (self._last_row_time or 0.0) >= IDLE_SECONDS
        if now >= (self._next_idle_time if is_idle else self._next_busy_time):
            self._is_stale = False
            if page := self._build_page():
                self._thread = threading.Thread(target=self._write_page, args=(page,), daemon=True)
                self._thread.start()

    def wait_for_refresh(self) -> None:
        """Wait until no page is being written."""
        if self._thread is not None:
            self._thread.join()

    def _write_page(self, page: Page) -> None:
        try:
            page.write(self._directory)
            compact_manifest(self._directory.path)
        except OSError as error:
            if not self._has_failed:
                print_note(f"Cannot refresh the report: {error}. Continuing, and retrying.")
            self._is_stale = self._has_failed = True
        now, cpu_seconds = time.monotonic(), time.thread_time()
        self._next_idle_time = now + REFRESH_INTERVAL_SECONDS
        self._next_busy_time = max(self._next_idle_time, now + cpu_seconds / MAX_CPU_FRACTION)
