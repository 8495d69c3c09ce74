"""Reading of a whole file into one table."""

from collections.abc import Iterable
from os import PathLike

from streamgauge.data.concatenation import concatenate_tables
from streamgauge.data.parsing.options import DEFAULT_READ_OPTIONS, ReadOptions
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.data.reader.reader import Reader
from streamgauge.data.table_operations import select_columns
from streamgauge.errors import format_names
from streamgauge.tabular.column_names import find_column
from streamgauge.tabular.table import Table


def read_table(
    path: str | PathLike[str] | OpenFile,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    *,
    features: bool = False,
    keep: Iterable[str] = (),
    like: Table | None = None,
    text: bool | Iterable[str] = False,
) -> tuple[Table, tuple[str, ...]]:
    """Read a whole file into memory.

    Parameters
    ----------
    path : str or path-like
        A file, or ``"-"`` for standard input.
    options : ReadOptions, optional
        Overrides for the inferred file layout and column types.
    features : bool, default=False
        Exclude dates, row numbers, identifiers and columns without values, and read infinite
        values as missing.
    keep : iterable of str, default=()
        Columns that are never excluded, such as a target. Names not in the file are ignored.
    like : Table, optional
        A reference table. Read its columns, with its order, types and units, and no others.
    text : bool or iterable of str, default=False
        Columns to read as the text of their cells, or True for all. Only an empty cell and the
        markers in ``options.missing`` are missing values. Names not in the file are ignored.

    Returns
    -------
    table : Table
        All rows of the file.
    notes : tuple of str
        Messages about skipped lines, excluded columns, assumptions and missing values.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "weather.csv")
    ...     _ = path.write_text("day;rain\\n2024-05-01;0,5\\n2024-05-02;?\\n")
    ...     table, notes = read_table(path, features=True)
    >>> table.names, table.values.tolist()
    (('rain',), [[0.5], [nan]])
    """
    keep = tuple(keep)
    file = path if isinstance(path, OpenFile) else OpenFile(path, options)
    reader = Reader(file, options, features=features, keep=keep, like=like, text=text)
    table = concatenate_tables(list(reader))
    if not features or like is not None:
        return table, reader.notes
    return remove_empty_columns(reader, table, keep)


def remove_empty_columns(
    reader: Reader, table: Table, keep: Iterable[str]
) -> tuple[Table, tuple[str, ...]]:
    """Return all rows of ``reader`` without the columns that have no values, and its notes."""
    empty = set(reader.empty_names) - {find_column(name, reader.names) for name in keep}
    if not 0 < len(empty) < len(reader.names):
        return table, reader.notes
    note = describe_empty_columns(name for name in reader.names if name in empty)
    table = select_columns(table, [name for name in reader.names if name not in empty])
    return reader.original_types.attach(table), (*reader.notes, note)


def describe_empty_columns(names: Iterable[str]) -> str:
    """Return the note that lists the columns excluded for having no values."""
    return f"Excluded as empty: {format_names(names)}."
