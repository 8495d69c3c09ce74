"""The file from which a command resumes after a restart.

A checkpoint is a dictionary written by `streamgauge.save`. It has the keys of `_HEADER_FIELDS`,
and all other keys are the processor's state. To change any stored key, increment
`SCHEMA_VERSION` and convert earlier files in `Checkpoint._load`.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from streamgauge.errors import InputError, format_names
from streamgauge.service.lock import lock_state
from streamgauge.service.protocol import Processor, Sink, Source
from streamgauge.storage.archive import load, save
from streamgauge.storage.field_types import (
    FieldType,
    InvalidStateError,
    check_field,
    collection_of,
    dict_of,
    optional,
    require,
)
from streamgauge.storage.stored_type import State
from streamgauge.tabular.table import Table

SCHEMA_VERSION = 2
RESET_ADVICE = (
    "To start over, delete the checkpoint. First repeat the previous run with --finish, which "
    "delivers any rows and events that the checkpoint still holds."
)

_HEADER_FIELDS: dict[str, FieldType] = {
    "schema_version": int,
    "command": str,
    "fingerprints": dict_of(str, (str, dict_of(str, (str, bool, float)))),
    "position": optional(dict_of(str, object)),
    "sinks": dict_of(str, dict_of(str, object)),
}
_VERSION1_DRIFT_OPTIONS = (
    "method",
    "false_alarm_every",
    "period",
    "min_size",
    "relearn_rows",
    "keep_reference",
    "window",
)


class Fingerprint(NamedTuple):
    """An input that must be identical in all runs that share a checkpoint.

    ``key`` and ``value`` are stored. ``description`` names the input in error messages.
    """

    key: str
    value: str | Mapping[str, str | float]
    description: str


def compute_table_digest(table: Table) -> str:
    """Hash the column names, categories and values. Checkpoints store the result."""
    metadata = repr((table.names, sorted(table.categories.items()))).encode()
    times = table.times.values.tobytes() if table.times and table.times.format.is_required else b""
    return hashlib.sha256(metadata + table.values.tobytes() + times).hexdigest()


@contextmanager
def open_checkpoint(
    path: Path | None, command: str, *fingerprints: Fingerprint
) -> Iterator[Checkpoint | None]:
    """Lock and load a checkpoint for the duration of a run.

    Parameters
    ----------
    path
        The file, or None for a run without a checkpoint.
    command
        The name of the command that writes it.
    fingerprints
        A file with other fingerprints is rejected.
    """
    if path is None:
        yield None
        return
    if not path.parent.is_dir():
        raise InputError(
            f"Cannot save the checkpoint {path}: the directory {path.parent} does not exist."
        )
    with lock_state(path, f"The checkpoint {path}"):
        yield Checkpoint(path, command, *fingerprints)


class Checkpoint:
    """A checkpoint file. If it exists, the constructor loads it and checks its header."""

    def __init__(self, path: Path, command: str, *fingerprints: Fingerprint) -> None:
        self.path, self._command, self._fingerprints = path, command, fingerprints
        with self._add_error_context():
            self._document = self._load() if path.exists() else None
        # The state of a sink that this run lacks is kept, so that its undelivered records are too.
        self._sink_states: dict[str, State] = self._document["sinks"] if self._document else {}

    @property
    def has_saved_state(self) -> bool:
        """Whether the file existed when the run started."""
        return self._document is not None

    def restore(
        self, source: Source, processor: Processor[Any], sinks: Mapping[str, Sink[Any]]
    ) -> State | None:
        """Resume all stages from any saved state, and return the source's position."""
        position: State | None = None
        with self._add_error_context():
            if (document := self._document) is not None:
                position = document["position"]
                state = {key: value for key, value in document.items() if key not in _HEADER_FIELDS}
                try:
                    processor.restore_state(state)
                except InputError as error:  # from a public setter, which cannot name the file
                    raise InvalidStateError(str(error).removesuffix(".")) from None
            for name in sinks.keys() & self._sink_states.keys():
                sinks[name].restore_state(self._sink_states[name])
            source.resume(position)
        return position

    def save(
        self, position: State | None, processor: Processor[Any], sinks: Mapping[str, Sink[Any]]
    ) -> None:
        """Replace the file atomically."""
        self._sink_states |= {name: sink.get_state() for name, sink in sinks.items()}
        header = {
            "schema_version": SCHEMA_VERSION,
            "command": self._command,
            "fingerprints": {entry.key: entry.value for entry in self._fingerprints},
            "position": position,
            "sinks": {name: state for name, state in self._sink_states.items() if state},
        }
        save(processor.get_state() | header, self.path)

    def _load(self) -> State:
        document = load(self.path)
        check_header(document, self.path, "checkpoint", self._command, SCHEMA_VERSION)
        if "schema_version" not in document:
            document = _upgrade_version1(document)
        check_state(document, _HEADER_FIELDS, allow_unknown=True)
        version = document["schema_version"]
        require(version == SCHEMA_VERSION, f"unknown schema version {version}")
        for fingerprint in self._fingerprints:
            if document["fingerprints"].get(fingerprint.key) != fingerprint.value:
                raise InputError(
                    f"The checkpoint {self.path} does not match this run's "
                    f"{fingerprint.description}. Use those of the previous run. {RESET_ADVICE}"
                )
        return dict(document)

    @contextmanager
    def _add_error_context(self) -> Iterator[None]:
        try:
            yield
        except InvalidStateError as error:
            raise InputError(f"The checkpoint {self.path} is invalid: {error}.") from None


def check_header(document: Any, path: Path, kind: str, command: str, max_version: int) -> None:
    """Reject a loaded file from another command, or with a schema version above ``max_version``."""
    writer = document.get("command") if isinstance(document, dict) else None
    if not isinstance(writer, str) or writer != command:
        raise InputError(f"{path} is not a {kind} of streamgauge {command}.")
    if isinstance(version := document.get("schema_version"), int) and version > max_version:
        raise InputError(
            f"The {kind} {path} has schema version {version}, but this release supports versions "
            f"up to {max_version}. Upgrade streamgauge."
        )


def check_state(
    state: State, fields: Mapping[str, FieldType], *, allow_unknown: bool = False
) -> None:
    """Raise `InvalidStateError` unless ``state`` has the keys and field types of ``fields``."""
    missing = [key for key in fields if key not in state]
    require(not missing, f"missing fields {format_names(missing)}")
    unknown = [key for key in state if key not in fields]
    require(allow_unknown or not unknown, f"unknown fields {format_names(unknown)}")
    for key, field_type in fields.items():
        try:
            check_field(state[key], field_type, {})
        except InvalidStateError as error:
            raise InvalidStateError(f"field {key!r}: {error}") from None


def _upgrade_version1(old: State) -> State:
    """Convert a checkpoint of release 0.1.0, which has no ``schema_version``."""
    common_fields: dict[str, FieldType] = {"command": str, "feed": collection_of(object, 3)}
    if old["command"] == "drift":
        fields: dict[str, FieldType] = {
            "options": collection_of(object, len(_VERSION1_DRIFT_OPTIONS)),
            "reference": str,
            "detector": object,
            "log": object,
        }
        check_state(old, common_fields | fields)
        options = {
            name: value
            for name, value in zip(_VERSION1_DRIFT_OPTIONS, old["options"], strict=True)
            if value is not None and value is not False
        }
        fingerprints = {"options": options, "reference": old["reference"]}
        state = {"detector": old["detector"], "log": old["log"]}
    else:
        check_state(old, common_fields | {"concepts or settings": str, "progress": object})
        fingerprints = {"training": old["concepts or settings"]}
        state = {"routing_state": old["progress"]}
    return state | {
        "schema_version": SCHEMA_VERSION,
        "sinks": {},
        "command": old["command"],
        "fingerprints": fingerprints,
        "position": dict(zip(("row_count", "digest", "first_rows"), old["feed"], strict=True)),
    }
