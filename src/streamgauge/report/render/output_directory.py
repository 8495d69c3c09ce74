"""The output directory of a report, in which the user's files are never overwritten."""

from os import PathLike
from pathlib import Path

from streamgauge.errors import InputError
from streamgauge.storage.atomic import write_atomically
from streamgauge.storage.manifest import (
    MANIFEST_NAME,
    find_report_kind,
    find_writable_path,
    record_file,
)


class OutputDirectory:
    """A directory writer that replaces only unmodified files that streamgauge wrote.

    Create it before a long computation, so that an unusable directory fails early.

    Parameters
    ----------
    path
        The directory, which is created if necessary.
    kind
        One word that identifies the report type in the manifest, for `remove_stale`.
    """

    def __init__(self, path: str | PathLike[str], kind: str = "report") -> None:
        self.path, self.kind = Path(path), kind
        self._written_paths: set[Path] = set()
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"The output path {self.path} is a file, not a directory.")
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / MANIFEST_NAME).touch()

    def __fspath__(self) -> str:
        return str(self.path)

    def write(self, name: str, content: str | bytes) -> Path:
        """Write a file and return its path.

        If the user created or modified ``report.html``, the path is ``report-2.html``, and so on.
        """
        # A file name that is not UTF-8 contains lone surrogates.
        data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        path = find_writable_path(self.path / name)
        # Update the manifest first. Otherwise a crash in between leaves an unrecorded file, which
        # later runs would treat as the user's.
        record_file(path, data, self.kind)
        write_atomically(path, data)
        self._written_paths.add(path)
        return path

    def remove_stale(self) -> None:
        """Remove unmodified files of earlier reports of this kind that were not written again."""
        for path in set(self.path.iterdir()) - self._written_paths:
            if find_report_kind(path) == self.kind:
                path.unlink(missing_ok=True)
