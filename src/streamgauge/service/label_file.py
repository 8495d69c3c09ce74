"""A file of labels by key, which may grow. A temporary index on disk keeps memory bounded."""

import sqlite3
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from streamgauge.data import Reader, ReadOptions, find_column
from streamgauge.data.formats.text import TextEnds
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.errors import InputError, NoRowsError, format_names
from streamgauge.service.console import encode_json
from streamgauge.tabular.table import Table

MAX_READ_TIME_FRACTION = 0.1


class LabelFile:
    """The first label of each key in the file ``path``.

    Parameters
    ----------
    path, read_options
        The file, and overrides for its layout.
    template
        A table with the key column and the target column.
    split_table
        Returns the keys and labels of a table like ``template``, with None for a missing value.
    """

    def __init__(
        self,
        path: Path,
        read_options: ReadOptions,
        template: Table,
        split_table: Callable[[Table], tuple[list[Any], list[Any]]],
    ) -> None:
        self._path, self._read_options, self._template = path, read_options, template
        self._split_table = split_table
        # An empty name is a private file that SQLite deletes. The runtime serializes the calls.
        self._connection = sqlite3.connect("", check_same_thread=False)
        self._connection.execute("CREATE TABLE labels (key TEXT PRIMARY KEY, label) WITHOUT ROWID")
        self._signature: tuple[int, int] | None = None
        self._next_read_time = 0.0
        self._has_partial_line = False
        self.notes: list[str] = []
        self.label_count = 0

    def refresh(self, *, reads_partial_line: bool, is_throttled: bool = False) -> bool:
        """Read the file if it has changed, and return whether it has new labels.

        A last line without a line break may be incomplete, so it needs ``reads_partial_line``.
        """
        start_time, previous_count = time.monotonic(), self.label_count
        if is_throttled and start_time < self._next_read_time:
            return False
        status = self._path.stat()
        signature = (status.st_size, status.st_mtime_ns) if self._path.is_file() else (-1, 0)
        can_read_more = self._has_partial_line and reads_partial_line
        if signature == self._signature and not can_read_more:
            return False
        self._signature, self._has_partial_line, self.notes = signature, False, []
        ends = TextEnds(withholds_partial_line=not reads_partial_line and signature[0] >= 0)
        try:
            if signature[0]:
                self._read(ends)
        except NoRowsError:
            pass
        except InputError, OSError:
            self._signature = None
            raise
        finally:
            seconds = time.monotonic() - start_time
            self._next_read_time = start_time + seconds / MAX_READ_TIME_FRACTION
        if ends.partial_line is not None:
            self._has_partial_line = True
            self.notes.append(
                f"Line {ends.partial_line_number} has no line break, so it may be incomplete, and "
                "was not read."
            )
        return self.label_count > previous_count

    def find_labels(self, keys: Sequence[str]) -> list[Any]:
        """Return the label of each key, or None."""
        rows = self._connection.execute(
            "SELECT label FROM json_each(?) AS keys LEFT JOIN labels ON labels.key = keys.value",
            [encode_json(keys).decode()],
        )
        return [label for (label,) in rows]

    def fill_labels(self, keys: Sequence[str], labels: Sequence[Any]) -> list[Any]:
        """Return ``labels``, with each None replaced by the label of its key if there is one."""
        pairs = zip(labels, self.find_labels(keys), strict=True)
        return [found if label is None else label for label, found in pairs]

    def get_example_key(self) -> str:
        """Return any key. The file must have a label."""
        return str(self._connection.execute("SELECT key FROM labels LIMIT 1").fetchone()[0])

    def close(self) -> None:
        """Delete the index."""
        self._connection.close()

    def _read(self, ends: TextEnds) -> None:
        file = OpenFile(self._path, self._read_options, ends=ends)
        names = self._template.columns
        if not file.source.is_open and not all(find_column(name, file.names) for name in names):
            file.close()
            raise InputError(
                f"--labels {file.display_name} needs a header with the columns "
                f"{format_names(names)}, but has {format_names(file.names)}."
            )
        reader, row_count = Reader(file, self._read_options, like=self._template), 0
        for table in reader:
            pairs = [
                (key, label)
                for key, label in zip(*self._split_table(table), strict=True)
                if key and label is not None
            ]
            cursor = self._connection.executemany(
                "INSERT OR IGNORE INTO labels VALUES (?, ?)", pairs
            )
            self._connection.commit()
            self.label_count, row_count = self.label_count + cursor.rowcount, row_count + len(pairs)
        self.notes += reader.notes
        if not row_count:
            self.notes.append(f"No row has a value in both of {format_names(names)}.")
        if (repeated_count := row_count - self.label_count) > 0:
            self.notes.append(f"Repeated keys, whose first label is used: {repeated_count:,}.")
