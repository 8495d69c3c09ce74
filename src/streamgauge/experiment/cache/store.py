"""The SQLite store of completed runs, which makes a comparison resumable."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError
from streamgauge.experiment.cache.outcome import Outcome
from streamgauge.experiment.cache.record import decode_outcome, encode_outcome

FILE_NAME = "results.sqlite"
FORMAT_VERSION = 1

_APPLICATION_ID = int.from_bytes(b"SGau")
_LOCK_TIMEOUT_SECONDS = 60
_LOSS_COLUMNS = "key TEXT, kind TEXT, part INTEGER, losses BLOB, PRIMARY KEY (key, kind, part)"
_SCHEMA = (
    # One row for each run. Version 1 requires the column `files`, which is no longer read.
    "CREATE TABLE cells (key TEXT PRIMARY KEY, dataset TEXT NOT NULL, learner TEXT NOT NULL, "
    "outcome BLOB NOT NULL, files TEXT NOT NULL)",
    f"CREATE TABLE losses ({_LOSS_COLUMNS})",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class ResultStore:
    """Outcomes and per-row losses by cache key.

    A run's losses are staged in a temporary table and committed in the same transaction as its
    outcome, so a killed or concurrent process never leaves a partial result. A store that is not
    persistent holds only the staged losses.
    """

    def __init__(self, connection: sqlite3.Connection, *, is_persistent: bool) -> None:
        self._connection = connection
        self._is_persistent = is_persistent
        self._pending_rows: list[tuple[str, str, str, bytes]] = []

    def find_outcome(self, key: str, required_loss: str | None = None) -> Outcome | None:
        """Return the stored outcome, or None if it is absent or corrupt.

        With ``required_loss``, that loss must also be stored for each row.
        """
        query = "SELECT outcome FROM cells WHERE key = ?"
        row = self._connection.execute(query, (key,)).fetchone()
        if row is None or (required_loss and self.find_losses(key, required_loss, 0) is None):
            return None
        return decode_outcome(row[0])

    def find_losses(self, key: str, loss: str, partition_index: int) -> FloatArray | None:
        """Return a run's per-row losses for one partition, or None if they are absent."""
        for table in ("staged_losses", "losses"):
            query = f"SELECT losses FROM {table} WHERE key = ? AND kind = ? AND part = ?"
            if row := self._connection.execute(query, (key, loss, partition_index)).fetchone():
                return np.frombuffer(row[0], dtype="<f8")
        return None

    def add_losses(self, key: str, loss: str, partition_index: int, losses: FloatArray) -> None:
        """Stage a run's per-row losses for one partition."""
        blob = np.ascontiguousarray(losses, dtype="<f8").data
        self._connection.execute(
            "REPLACE INTO staged_losses VALUES (?, ?, ?, ?)", (key, loss, partition_index, blob)
        )

    def add_outcome(self, key: str, dataset: str, learner: str, outcome: Outcome) -> None:
        """Buffer a completed run until the next `commit`."""
        if self._is_persistent:
            self._pending_rows.append((key, dataset, learner, encode_outcome(outcome)))

    def commit(self) -> None:
        """Write the buffered runs in one transaction."""
        if not self._pending_rows:
            return
        keys = [row[:1] for row in self._pending_rows]
        with self._connection as database:
            database.execute("BEGIN IMMEDIATE")
            database.executemany("REPLACE INTO cells VALUES (?, ?, ?, ?, '{}')", self._pending_rows)
            database.executemany("DELETE FROM losses WHERE key = ?", keys)
            database.executemany(
                "INSERT INTO losses SELECT * FROM staged_losses WHERE key = ?", keys
            )
        self._pending_rows = []


@contextmanager
def open_store(directory: Path | None) -> Iterator[ResultStore]:
    """Open or create the store in ``directory``, or a temporary store if that is None.

    Buffered runs are committed on exit, also after an exception.
    """
    path = None if directory is None else directory / FILE_NAME
    if path is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        connection = sqlite3.connect(
            path or "", timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None
        )
        with closing(connection):
            _initialize_schema(connection, path)
            store = ResultStore(connection, is_persistent=path is not None)
            try:
                yield store
            finally:
                store.commit()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            raise _create_invalid_store_error(path) from None
        raise OSError(
            f"Cannot write results to {path or 'a temporary file'}: {error}. Check that its disk "
            "and TMPDIR are writable and have free space, then run again. Stored results are kept."
        ) from None


def _initialize_schema(database: sqlite3.Connection, path: Path | None) -> None:
    """Create the tables in an empty database, or check the format of an existing one."""
    with database:
        database.execute("BEGIN IMMEDIATE")  # two processes may both find the database empty
        application_id, version, table_count = database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not (application_id or version or table_count):
            for statement in _SCHEMA:
                database.execute(statement)
        elif application_id != _APPLICATION_ID:
            raise _create_invalid_store_error(path)
        elif version != FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, but this release reads version "
                f"{FORMAT_VERSION}. Upgrade streamgauge, or use another output directory."
            )
    database.execute(f"CREATE TEMP TABLE staged_losses ({_LOSS_COLUMNS})")


def _create_invalid_store_error(path: Path | None) -> InputError:
    return InputError(
        f"{path} is corrupt or is not a streamgauge result store. It was not modified: move it, "
        "or use another output directory."
    )
