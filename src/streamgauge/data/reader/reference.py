"""Reading of a monitor's reference, with the times of its rows."""

from collections.abc import Iterator
from dataclasses import replace

from streamgauge.data.concatenation import concatenate_tables
from streamgauge.data.parsing.options import ReadOptions
from streamgauge.data.parsing.values import is_date, parse_plain_floats
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.data.reader.reader import Reader
from streamgauge.data.reader.times import list_time_cells, mask_missing_times
from streamgauge.data.reader.whole_file import remove_empty_columns
from streamgauge.errors import NoColumnsError, create_unknown_name_error
from streamgauge.tabular.column_names import find_column
from streamgauge.tabular.index_columns import IndexKind, infer_index_kind
from streamgauge.tabular.key_columns import infer_optional_times
from streamgauge.tabular.table import Table
from streamgauge.tabular.timestamps import infer_time_column, is_evident_time


def resolve_column_name(file: OpenFile, options: ReadOptions, name: str | None) -> str | None:
    """Return the file's spelling of the column ``name``, which must exist unless it is None."""
    names = [file.names[j] for j in file.find_usable_columns(options)]
    if name is None or (match := find_column(name, names)) is not None:
        return name and match
    with file.add_error_context():
        raise create_unknown_name_error("column", name, names)


def read_reference(
    file: OpenFile, options: ReadOptions, time_column: str | None, group_column: str | None
) -> tuple[Table, tuple[str, ...]]:
    """Read features as `read_table` does, and set `Table.times`.

    The times are those of ``time_column``, or else of an evident timestamp column, if there is one.
    A table needs a column, so ``time_column`` is also read as text if no other column remains.
    """
    keep = [] if group_column is None else [group_column]
    name = time_column or _find_evident_column(file, options)
    other_options = replace(options, drop=(*options.drop, time_column)) if time_column else options
    try:
        reader = Reader(file, other_options, features=True, keep=keep, verbatim=name)
    except NoColumnsError:
        if time_column is None or (reopened := file.reopen()) is None:
            raise
        keep = [time_column]
        reader = Reader(reopened, options, features=True, keep=keep, text=keep, verbatim=name)
    chunks, cells = [], []
    for chunk in reader:
        chunks.append(chunk)
        cells += mask_missing_times(reader.verbatim_cells, options)
    table, notes = remove_empty_columns(reader, concatenate_tables(chunks), keep)
    if name is None:
        return table, notes
    with file.add_error_context():
        infer_times = infer_optional_times if time_column is None else infer_time_column
        return table.replace(times=infer_times(name, cells, options.day_first)), notes


def _find_evident_column(file: OpenFile, options: ReadOptions) -> str | None:
    columns = iterate_time_columns(file, options)
    return next((name for name, cells in columns if is_evident_time(cells)), None)


def iterate_time_columns(file: OpenFile, options: ReadOptions) -> Iterator[tuple[str, list[str]]]:
    """Yield the name and the first cells of each column of dates or Unix times."""
    for j in file.find_usable_columns(options):
        cells = [cell for cell in list_time_cells(file.source.first_block, j, options) if cell]
        if not cells:
            continue
        is_time = is_date(cells[0].strip()) or (
            cells[0][:8].isdecimal()
            and (numbers := parse_plain_floats(cells)) is not None
            and infer_index_kind(file.names[j], numbers) == IndexKind.TIMESTAMP
        )
        if is_time:
            yield file.names[j], cells
