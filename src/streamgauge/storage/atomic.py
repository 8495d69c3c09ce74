"""Atomic file replacement."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

_TOKEN_BYTES = 8


def write_atomically(path: Path, content: bytes) -> None:
    """Replace ``path`` atomically, so that a crash or a full disk leaves the old file intact."""
    target = path.resolve()  # replace a symbolic link's target, not the link
    try:
        while not _replace_file(target, content):
            pass
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def remove_partial_files(directory: Path) -> None:
    """Remove the temporary files of killed writers. A running writer starts its file again."""
    for path in directory.glob(f".{'[0-9a-f]' * 2 * _TOKEN_BYTES}.part"):
        with suppress(OSError):
            path.unlink()


def _replace_file(target: Path, content: bytes) -> bool:
    """Return False if `remove_partial_files` removed the temporary file."""
    temporary_path = target.with_name(f".{secrets.token_hex(_TOKEN_BYTES)}.part")
    file = temporary_path.open("xb")
    try:
        with file:
            if target.exists():
                temporary_path.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    except FileNotFoundError:
        return False
    finally:
        temporary_path.unlink(missing_ok=True)
    return True
