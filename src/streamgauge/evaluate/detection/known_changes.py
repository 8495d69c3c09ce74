"""Streams with known changes."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from streamgauge.errors import InputError, check_count, format_names
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import as_vector

type Interval = tuple[int, int]
"""The first row of a change, and the first row after it. They are equal for an abrupt change."""


class KnownChanges:
    """A stream with known changes, for `judge_detectors`.

    Parameters
    ----------
    feed
        A table, or a univariate series such as a model's losses.
    changes
        The changes in increasing order, as zero-based feed indices. An abrupt change is the first
        row after it. A gradual change is a pair ``(start, stop)`` that excludes ``stop``.
    reference
        Rows without drift that precede the feed. A detector with a ``fit`` method is fitted on
        them. Any other detector processes them first, and its alarms in them are ignored.
    targets
        The target of each feed row, for a study with a learner.

    Attributes
    ----------
    changes
        The first row of each change.
    intervals
        The ``(start, stop)`` of each change.

    Examples
    --------
    >>> stream = KnownChanges([0] * 1000, changes=[300, (600, 800)])
    >>> stream.changes, stream.intervals
    ((300, 600), ((300, 300), (600, 800)))
    """

    def __init__(
        self,
        feed: Any,
        changes: Iterable[int | Sequence[int]] = (),
        reference: Any = None,
        *,
        targets: Any = None,
    ) -> None:
        self.feed = _convert_to_table(feed)
        self.reference = None if reference is None else _convert_to_table(reference)
        self.targets = None if targets is None else as_vector(targets, len(self.feed))
        self.intervals = convert_changes(changes, len(self.feed))
        self.changes = tuple(start for start, _ in self.intervals)
        if self.reference is not None:
            if self.targets is not None:
                raise InputError("A stream with targets cannot have a reference.")
            if len(self.reference.columns) != len(self.feed.columns):
                raise InputError(
                    f"reference must have the same columns as feed ({len(self.feed.columns)}), "
                    f"got {len(self.reference.columns)}."
                )
            self.reference = self.reference.select(self.feed.columns)


def convert_changes(changes: Iterable[Any], row_count: int) -> tuple[Interval, ...]:
    """Validate rows and ``(start, stop)`` pairs, and return them as intervals."""
    if not np.iterable(changes):
        raise InputError(f"changes must be a list of rows or (start, stop) pairs, not {changes!r}.")
    intervals = tuple(map(_convert_change, changes))
    for (start, stop), (next_start, _) in pairwise([*intervals, (row_count, row_count)]):
        if start >= next_start or stop > next_start:
            given = (first if first == last else (first, last) for first, last in intervals)
            raise InputError(
                "changes must be strictly increasing, must not overlap, and must be less than the "
                f"row count of feed ({row_count:,}), got [{format_names(given)}]."
            )
    return intervals


def _convert_change(change: Any) -> Interval:
    bounds = [*change] if np.iterable(change) and not isinstance(change, str) else [change] * 2
    if len(bounds) != 2:
        raise InputError(f"A gradual change must be a pair (start, stop), not {change!r}.")
    start = check_count("Each row in changes", bounds[0], 0)
    return start, check_count(f"The stop of the change at row {start}", bounds[1], start)


def _convert_to_table(data: Any) -> Table:
    is_scalar_list = isinstance(data, list | tuple) and bool(data) and np.isscalar(data[0])
    is_series = is_scalar_list or isinstance(data, range) or len(getattr(data, "shape", ())) == 1
    return as_table(np.asarray(data).reshape(-1, 1) if is_series else data)
