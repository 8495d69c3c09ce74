"""The file with a server's complete state after one request. See docs/formats.md."""

import hashlib
import os
import zipfile
from pathlib import Path
from typing import NamedTuple

import msgspec

from streamgauge.errors import InputError
from streamgauge.service.checkpoint import check_header, check_state
from streamgauge.service.http.state import ServingState
from streamgauge.service.model_options import ModelOptions
from streamgauge.service.saved_model import load_file
from streamgauge.storage.archive import write_archive
from streamgauge.storage.field_types import FieldType, InvalidStateError, require

SCHEMA_VERSION = 1

_FIELDS: dict[str, FieldType] = {
    "schema_version": int,
    "command": str,
    "model_digest": str,
    "sequence": int,
    "model": object,
    "tables": bytes,
}


class Snapshot(NamedTuple):
    """The ``state`` after the log record ``sequence``, and the hash of the initial model."""

    state: ServingState
    sequence: int
    model_digest: str


def write_snapshot(snapshot: Snapshot, path: Path, options: ModelOptions) -> None:
    """Replace the file atomically and durably, so that the log may be emptied afterwards."""
    document = {
        "schema_version": SCHEMA_VERSION,
        "command": "serve",
        "model_digest": snapshot.model_digest,
        "sequence": snapshot.sequence,
        "model": snapshot.state.served.model,
        "tables": snapshot.state.encode_tables(),
    }
    # Requests wait for the snapshot, and compression would take most of its time.
    write_archive(document, path, allow_pickle=options.allow_pickle, compress=False)
    _sync_directory(path.parent)


def read_snapshot(path: Path, options: ModelOptions) -> Snapshot:
    """Load and validate the result of `write_snapshot`."""
    document = load_file(path, options)
    check_header(document, path, "snapshot", "serve", SCHEMA_VERSION)
    try:
        check_state(document, _FIELDS)
        version = document["schema_version"]
        require(version == SCHEMA_VERSION, f"unknown schema version {version}")
        state = ServingState.decode_tables(document["model"], document["tables"])
    except (InvalidStateError, msgspec.MsgspecError) as error:
        raise InputError(f"The snapshot {path} is invalid: {error}.") from None
    return Snapshot(state, document["sequence"], document["model_digest"])


def compute_model_digest(path: Path) -> str:
    """Hash the entries of a saved model, and not the times at which they were written."""
    if not zipfile.is_zipfile(path):  # a pickle
        return hashlib.sha256(path.read_bytes()).hexdigest()
    digest = hashlib.sha256()
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            digest.update(hashlib.sha256(archive.read(name)).digest())
    return digest.hexdigest()


def _sync_directory(directory: Path) -> None:
    """Make the renames in ``directory`` durable. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
