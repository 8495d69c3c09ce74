"""The position in a file or a pipe. They have no reliable offsets, so it describes the content."""

import hashlib
from itertools import groupby
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.service.checkpoint import check_state
from streamgauge.storage.field_types import FieldType, collection_of, require
from streamgauge.storage.stored_type import State
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.table import Table

MAX_FIRST_RUNS = 64
LAST_ROW_COUNT = 32
_MAX_ROWS_WITH_FULL_DIGEST = 32


class Run(NamedTuple):
    """Consecutive equal rows. ``row`` is the bytes of their float64 values."""

    row: bytes
    length: int


class FilePosition(NamedTuple):
    """The rows read from a feed: their count, their digest, the first runs and the last rows.

    The start is run-length encoded, so that it identifies a feed whose first rows are constant.
    """

    row_count: int = 0
    digest: str = ""
    first_runs: tuple[Run, ...] = ()
    last_rows: tuple[bytes, ...] = ()

    @property
    def prefix_length(self) -> int:
        """The number of rows in ``first_runs``."""
        return sum(run.length for run in self.first_runs)

    def to_state(self) -> State:
        """Return the position for a checkpoint."""
        return {
            "row_count": self.row_count,
            "digest": self.digest,
            "first_rows": tuple(run.row for run in self.first_runs),
            "run_lengths": tuple(run.length for run in self.first_runs),
            "last_rows": self.last_rows,
        }


def encode_rows(schema: Schema, chunk: Table) -> FloatArray:
    """Return the values that identify the rows of ``chunk``, including a named time column."""
    rows, times = schema.encode(chunk), chunk.times
    return np.hstack([rows, times.values[:, :1]]) if times and times.format.is_required else rows


def parse_position(state: State) -> FilePosition:
    """Validate a stored position. That of release 0.1.0 has no run lengths and no last rows."""
    fields: dict[str, FieldType] = {
        "row_count": int,
        "digest": str,
        "first_rows": collection_of(bytes),
    }
    if "run_lengths" in state:
        check_state(
            state, fields | {"run_lengths": collection_of(int), "last_rows": collection_of(bytes)}
        )
        rows, lengths = state["first_rows"], state["run_lengths"]
        require(len(rows) == len(lengths) <= MAX_FIRST_RUNS, f"{len(lengths)} run_lengths")
        require(all(length > 0 for length in lengths), "run_lengths must be positive")
        runs = tuple(map(Run, rows, lengths, strict=True))
    else:
        check_state(state, fields)
        runs = tuple(Run(row, len(list(group))) for row, group in groupby(state["first_rows"]))
    row_count, last_rows = state["row_count"], tuple(state.get("last_rows", ()))
    position = FilePosition(row_count, state["digest"], runs, last_rows)
    require(
        min(row_count, 1) <= position.prefix_length <= row_count,
        f"first_rows has {position.prefix_length} rows for row_count={row_count}",
    )
    return position


class PositionTracker:
    """Computes the position after each chunk of a feed with ``schema``."""

    def __init__(self, schema: Schema) -> None:
        self.position = FilePosition()
        self._schema, self._hash = schema, hashlib.sha256()

    def update(self, chunk: Table) -> FilePosition:
        """Return the position after ``chunk``, which may be empty."""
        if not len(chunk):
            return self.position
        rows, previous = encode_rows(self._schema, chunk), self.position
        # As in release 0.1.0, whose digests must still match, a long feed's omits the last row.
        self._hash.update(b"".join(previous.last_rows[-1:]))
        self._hash.update(rows[:-1].tobytes())
        row_count = previous.row_count + len(rows)
        last_rows = (*previous.last_rows, *(row.tobytes() for row in rows[-LAST_ROW_COUNT:]))
        suffix = last_rows[-1].hex() if row_count <= _MAX_ROWS_WITH_FULL_DIGEST else ""
        runs = list(previous.first_runs)
        if previous.prefix_length == previous.row_count:
            bits = rows.view(np.uint64)
            starts = np.flatnonzero(np.append(True, (bits[1:] != bits[:-1]).any(axis=1)))
            lengths = np.diff(starts, append=len(rows))[: MAX_FIRST_RUNS + 1].tolist()
            for start, length in zip(starts, lengths, strict=False):
                row = rows[start].tobytes()
                earlier_length = runs.pop().length if runs and runs[-1].row == row else 0
                runs.append(Run(row, earlier_length + length))
        self.position = FilePosition(
            row_count,
            self._hash.hexdigest() + suffix,
            tuple(runs[:MAX_FIRST_RUNS]),
            last_rows[-LAST_ROW_COUNT:],
        )
        return self.position
