"""The manifest of the files that streamgauge has written to an output directory."""

import hashlib
from contextlib import suppress
from itertools import count
from pathlib import Path

from streamgauge.storage.atomic import write_atomically

MANIFEST_NAME = ".streamgauge-written"


def record_file(path: Path, content: bytes, kind: str) -> None:
    """Record that a report of this ``kind`` is about to write ``content`` to ``path``."""
    digest = hashlib.sha256(content).hexdigest()
    if _read_entries(path).get(digest) != kind:
        with (path.parent / MANIFEST_NAME).open("a", encoding="utf-8") as manifest:
            manifest.write(f"{digest} {kind} {path.name}\n")


def compact_manifest(directory: Path) -> None:
    """Remove the records of replaced files, which accumulate as a live report is refreshed."""
    path = directory / MANIFEST_NAME
    lines = path.read_bytes().splitlines(keepends=True)
    digests = set()
    for name in {line.split(b" ", 2)[-1] for line in lines}:
        with suppress(OSError):
            content = (directory / name.decode(errors="replace").strip()).read_bytes()
            digests.add(hashlib.sha256(content).hexdigest().encode())
    write_atomically(path, b"".join(line for line in lines if line.split(b" ")[0] in digests))


def find_report_kind(path: Path) -> str | None:
    """Return the kind of report that wrote ``path``, or None if a user wrote or edited it."""
    with suppress(OSError):
        if (entries := _read_entries(path)) and not path.is_symlink():
            return entries.get(hashlib.sha256(path.read_bytes()).hexdigest())
    return None


def find_writable_path(base: Path) -> Path:
    """Return ``base``, or ``report-2.html`` and so on if the user created or modified it."""
    candidates = (base.with_stem(f"{base.stem}-{n}") if n > 1 else base for n in count(1))
    return next(
        path
        for path in candidates
        if not path.exists(follow_symlinks=False) or find_report_kind(path) is not None
    )


def _read_entries(path: Path) -> dict[str, str]:
    """Return the report kind for each content digest that is recorded for ``path``."""
    try:
        text = (path.parent / MANIFEST_NAME).read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        return {}
    records = (line.split(" ", 2) for line in text.splitlines())
    return {record[0]: record[1] for record in records if record[2:] == [path.name]}
