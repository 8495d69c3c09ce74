"""The state directory: a snapshot, and a log of the requests since. See docs/formats.md."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec

from streamgauge.errors import InputError
from streamgauge.service.console import print_note
from streamgauge.service.http.cleaning import FeatureCleaner
from streamgauge.service.http.limits import Limits
from streamgauge.service.http.log import HEADER, LogFailedError, LogRecord, WriteAheadLog
from streamgauge.service.http.messages import LabelItem, PredictItem, RequestError
from streamgauge.service.http.snapshot import (
    Snapshot,
    compute_model_digest,
    read_snapshot,
    write_snapshot,
)
from streamgauge.service.http.state import ServingState
from streamgauge.service.http.validation import list_known_names
from streamgauge.service.lock import lock_state
from streamgauge.service.model_options import ModelOptions
from streamgauge.service.saved_model import load_model
from streamgauge.service.training_columns import TrainingColumns, load_training_columns, save_model
from streamgauge.storage.archive import read_metadata

SNAPSHOT_NAME, LOG_NAME, MODEL_NAME = "snapshot.sg", "requests.log", "updated-model.sg"
# A snapshot is due at either limit. The second one bounds the time that a replay takes.
MAX_LOG_BYTES, MAX_REPLAY_SECONDS = 128 << 20, 10.0
RETRY_SECONDS = 30.0

_encode_items = msgspec.json.Encoder().encode


@contextmanager
def open_store(
    directory: Path, model_path: Path, limits: Limits, options: ModelOptions
) -> Iterator[StateStore]:
    """Lock ``directory``, and resume from it, or initialize it with the saved model."""
    model = load_model(model_path, options)
    columns = load_training_columns(model_path)
    if directory.exists() and not directory.is_dir():
        raise InputError(f"--state must be a directory, but {directory} is a file.")
    directory.mkdir(0o700, parents=True, exist_ok=True)  # it holds the users' features and labels
    with lock_state(directory / SNAPSHOT_NAME, f"The state directory {directory}"):
        log_path = directory / LOG_NAME
        if not (directory / SNAPSHOT_NAME).exists():
            has_records = log_path.exists() and log_path.read_bytes() != HEADER
            if has_records or (directory / MODEL_NAME).exists():
                raise InputError(_describe_missing_file(directory, SNAPSHOT_NAME))
            WriteAheadLog.create_file(log_path)
        elif not log_path.exists():
            raise InputError(_describe_missing_file(directory, LOG_NAME))
        if _is_overwritten(directory / MODEL_NAME):
            raise InputError(_describe_overwritten_model(directory / MODEL_NAME))
        with closing(WriteAheadLog(log_path)) as log:
            is_updated_model = model_path.resolve() == (directory / MODEL_NAME).resolve()
            digest = None if is_updated_model else compute_model_digest(model_path)
            yield StateStore(log, model, digest, columns, limits, options)


class StateStore:
    """A `ServingState` whose changes are logged before they are applied.

    Parameters
    ----------
    log
        The log in the state directory.
    model, model_digest
        The saved model, which a new directory starts with, and the hash that identifies it. The
        hash is None for the directory's own updated model, which any snapshot in it matches.
    columns
        The columns of the model's training file that are not features.
    limits, options
        The options of the command.

    Attributes
    ----------
    sequence
        The number of the last record in the log or the snapshot.
    cleaner
        It is applied to each request before that is checked and logged.
    """

    def __init__(
        self,
        log: WriteAheadLog,
        model: Any,
        model_digest: str | None,
        columns: TrainingColumns,
        limits: Limits,
        options: ModelOptions,
    ) -> None:
        self.log, self.directory, self.limits = log, log.path.parent, limits
        self._model_digest, self._columns, self._options = model_digest, columns, options
        self.sequence, self._replay_seconds, self._retry_time = 0, 0.0, 0.0
        self._known_names = None if limits.allow_new_features else list_known_names(model)
        self.cleaner = FeatureCleaner(model, columns, limits.drop)
        if not (self.directory / SNAPSHOT_NAME).exists():
            self.state = ServingState(model, limits.max_pending)
            self.save_snapshot()
            return
        self._restore_state()
        log.sync_file()  # a retry is acknowledged without a new record
        if self._known_names is not None:  # an earlier run may have allowed new features
            self._known_names = list_known_names(self.state.served.model)
        previous_limit = self.state.max_pending
        self.state.set_max_pending(limits.max_pending)
        if self.state.max_pending != previous_limit:  # a replay must use the limit of its requests
            self.save_snapshot()

    def predict_rows(self, items: list[PredictItem]) -> list[bytes]:
        """Return the response for each item."""
        self.cleaner.clean_items(items)
        new_items, responses = self.state.check_predictions(items, self._known_names)
        if new_items:
            responses |= self._apply_request(b"predict", new_items, self.state.apply_predictions)
        return [responses[str(item.key)] for item in items]

    def learn_labels(self, items: list[LabelItem]) -> list[bool]:
        """Learn the new labels, and return which are new. Sync the log before acknowledging any."""
        if new_items := self.state.check_labels(items, self.limits):
            self._apply_request(b"label", new_items, self.state.apply_labels)
        new_keys = {item.key: True for item in new_items}
        return [new_keys.pop(str(item.key), False) for item in items]

    def save_snapshot(self) -> None:
        """Write the snapshot and the updated model, and empty the log."""
        assert self._model_digest is not None
        snapshot = Snapshot(self.state, self.sequence, self._model_digest)
        write_snapshot(snapshot, self.directory / SNAPSHOT_NAME, self._options)
        self.log.truncate_file()
        self._replay_seconds = 0.0
        if _is_overwritten(path := self.directory / MODEL_NAME):
            print_note(_describe_overwritten_model(path))
            return
        model, allow_pickle = self.state.served.model, self._options.allow_pickle
        save_model(model, self._columns, path, allow_pickle=allow_pickle, from_snapshot=True)

    def save_snapshot_if_due(self) -> None:
        """Save a snapshot if the log is long. On a full disk, the log remains valid."""
        is_due = self.log.size > MAX_LOG_BYTES or self._replay_seconds > MAX_REPLAY_SECONDS
        if is_due and time.monotonic() >= self._retry_time:
            try:
                self.save_snapshot()
            except OSError as error:
                self._retry_time = time.monotonic() + RETRY_SECONDS
                print_note(f"Cannot save a snapshot: {error}. Continuing, and retrying.")

    def _apply_request[Result](
        self, kind: bytes, items: list[Any], apply_items: Callable[[list[Any]], Result]
    ) -> Result:
        offset, start_time = self.log.size, time.perf_counter()
        self.log.append_record(self.sequence + 1, kind, _encode_items(items))
        try:
            result = apply_items(items)
        except Exception as error:  # the checks missed it, and the model may be partly updated
            self._roll_back(offset)
            message = f"The model rejected the request: {error}"
            raise RequestError(HTTPStatus.UNPROCESSABLE_CONTENT, message) from error
        self.sequence += 1
        self._replay_seconds += time.perf_counter() - start_time
        return result

    def _roll_back(self, offset: int) -> None:
        """Remove the last record, which starts at ``offset``, and restore the state before it."""
        self.log.truncate_file(offset)
        try:
            self._restore_state()
        except Exception as error:
            raise LogFailedError(f"Cannot restore the state: {error}") from error
        if offset > len(HEADER):
            with suppress(OSError):
                self.save_snapshot()  # so that a repeat of the request needs no replay

    def _restore_state(self) -> None:
        """Load the snapshot, and replay the later records."""
        self._load_snapshot()
        failure: tuple[LogRecord, Exception] | None = None
        start_time = time.perf_counter()
        for record in self.log.read_records():
            if failure is not None:
                raise InputError(
                    f"Cannot replay request {failure[0].sequence} of {self.log.path}: {failure[1]}"
                )
            if record.sequence > self.sequence + 1:
                raise InputError(
                    f"{self.log.path} continues at request {record.sequence}, but the state ends "
                    f"at request {self.sequence}. Restore all files from the same backup."
                )
            if record.sequence > self.sequence:
                try:
                    self._replay_record(record)
                except Exception as error:
                    failure = record, error
        self._replay_seconds = time.perf_counter() - start_time
        if failure is not None:  # the process was killed before it could remove the record
            print_note(f"Discarded the last request, which the model rejects: {failure[1]}")
            self._roll_back(failure[0].offset)

    def _replay_record(self, record: LogRecord) -> None:
        if record.kind == b"label":
            self.state.apply_labels(msgspec.json.decode(record.payload, type=list[LabelItem]))
        else:
            items = msgspec.json.decode(record.payload, type=list[PredictItem])
            self.state.apply_predictions(items)
        self.sequence = record.sequence

    def _load_snapshot(self) -> None:
        snapshot = read_snapshot(self.directory / SNAPSHOT_NAME, self._options)
        if self._model_digest not in (None, snapshot.model_digest):
            raise InputError(
                f"The state directory {self.directory} was started with another model. To resume, "
                f"serve that model or {self.directory / MODEL_NAME}. To serve this one, pass a new "
                "--state directory."
            )
        self.state, self.sequence, self._model_digest = snapshot


def _is_overwritten(path: Path) -> bool:
    """Return whether ``path`` has a model that no snapshot wrote, as after ``train``."""
    try:
        return "from_snapshot" not in read_metadata(path)
    except OSError, BadZipFile, KeyError, ValueError:  # it is absent or corrupt
        return False


def _describe_overwritten_model(path: Path) -> str:
    return (
        f"Another program has written {path}, so it is not the model in this state directory. Move "
        "it elsewhere. To serve it, pass a new --state."
    )


def _describe_missing_file(directory: Path, name: str) -> str:
    return f"The state directory {directory} lacks {name}. Restore it, or pass a new --state."
