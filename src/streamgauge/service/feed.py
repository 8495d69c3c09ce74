"""The description of a feed, from which a source is created."""

from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from streamgauge.data import ReadOptions
from streamgauge.tabular.table import Table


class Feed(NamedTuple):
    """The argument FEED, and how to read it.

    Attributes
    ----------
    location
        A path, ``-`` for standard input, or ``kafka://HOST:PORT/TOPIC``.
    read_options
        Overrides for the inferred layout and column types.
    template
        Each batch has its columns, column types and category codes.
    known_keys
        If given, a JSON key that is not among them is reported as a new column.
    optional_names
        Further columns, which a batch has if the feed does.
    serial_columns
        The columns whose results are wrong unless the rows are in their exact order.
    """

    location: str
    read_options: ReadOptions
    template: Table
    known_keys: Collection[str] | None = None
    optional_names: Collection[str] = ()
    serial_columns: Sequence[Hashable] = ()
