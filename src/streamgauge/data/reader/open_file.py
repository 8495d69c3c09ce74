"""An open file whose format and header are known, before columns are selected."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike, fsencode
from pathlib import Path

from streamgauge.data.formats.dispatch import open_source
from streamgauge.data.formats.source import TableSource
from streamgauge.data.formats.text import TextEnds
from streamgauge.data.parsing.options import ReadOptions
from streamgauge.errors import InputError
from streamgauge.tabular.column_names import find_column, get_default_name


def decode_file_name(path: str | PathLike[str]) -> str:
    """Return a path as printable text. A name that is not UTF-8 is decoded as Latin-1."""
    try:
        return fsencode(path).decode()
    except UnicodeDecodeError:
        return fsencode(path).decode("latin-1")


class OpenFile:
    """An open file and its column names.

    With ``low_latency``, rows from a pipe are returned as they arrive instead of in full blocks,
    and a malformed row raises only when the reader reaches it. ``ends`` is as in `TextInput`.
    If ``source`` is given, it supplies the rows, and ``path`` only names it in messages.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        options: ReadOptions,
        *,
        low_latency: bool = False,
        source: TableSource | None = None,
        ends: TextEnds | None = None,
    ) -> None:
        self.display_name = "Standard input" if str(path) == "-" else decode_file_name(path)
        stack = ExitStack()
        self.close = stack.close
        with self.add_error_context():
            self.source = source or open_source(
                Path(path), options, stack, low_latency=low_latency, ends=ends
            )
            if not (low_latency or source):
                self.source.bad_rows.raise_fatal_error()
        self.path, self._options = path, options
        self.names: list[str] = []
        self.update_names()
        self.has_header = any(self.source.names)

    @contextmanager
    def add_error_context(self) -> Iterator[None]:
        """On `InputError`, close the file and prefix the message with the file name."""
        try:
            yield
        except InputError as error:
            self.close()
            raise type(error)(f"{self.display_name}: {error}") from None

    def reopen(self) -> OpenFile | None:
        """Open the file again at its start, or return None if it is a pipe."""
        is_file = str(self.path) != "-" and Path(self.path).is_file()
        return OpenFile(self.path, self._options) if is_file else None

    def update_names(self) -> int:
        """Append the names that the source has added, and return the index of the first."""
        start = len(self.names)
        added = enumerate(self.source.names[start:], start)
        self.names += [name or get_default_name(j) for j, name in added]
        return start

    def find_indices(self, names: Iterable[Hashable], start: int = 0) -> set[int]:
        """Return the indices from ``start`` on of the columns in ``names`` that exist."""
        candidates = self.names[start:]
        matches = {find_column(name, candidates) for name in names}
        return {j for j, name in enumerate(candidates, start) if name in matches}

    def find_usable_columns(self, options: ReadOptions, start: int = 0) -> list[int]:
        """Return the indices from ``start`` on that are not dropped and have a name or a value."""
        dropped, block = self.find_indices(options.drop, start), self.source.first_block
        return [
            j
            for j in range(start, len(self.names))
            if j not in dropped
            and (self.source.names[j] or any(str(cell).strip() for cell in block.get_cells(j)))
        ]
