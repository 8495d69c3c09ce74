"""The results of routing, and the constant-size state of a routed stream."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.histogram import downsample_bins
from streamgauge.pool.row_codec import Record

VERDICTS = ("known", "mixture", "novel", "unchecked")
"""``unchecked`` applies to a stream that is shorter than one window."""

BIN_COUNT = 1024
MAX_SEGMENTS = 50


@dataclass(frozen=True)
class Segment:
    """Consecutive rows with one verdict.

    Attributes
    ----------
    start, stop
        The range of rows, excluding ``stop``.
    verdict
        ``"known"``, ``"mixture"``, ``"novel"`` or ``"unchecked"``.
    weights
        For a mixture, the fraction of the rows from each concept, by name.
    columns
        The names of the columns that do not fit, as in `Choice`.
    """

    start: int
    stop: int
    verdict: str
    weights: dict[str, float] = field(default_factory=dict)
    columns: tuple[Hashable, ...] = ()


@dataclass(frozen=True, eq=False)
class RoutedBatch:
    """The results for consecutive rows of a stream.

    Attributes
    ----------
    start
        The index of the first row in the stream.
    predictions, members, verdicts
        For each row: its prediction, the name of the member that made it, and the verdict of its
        window. A prediction with the verdict ``"novel"`` is unreliable.
    windows
        A `Segment` for each window.
    """

    start: int
    predictions: NDArray[Any]
    members: NDArray[Any]
    verdicts: NDArray[Any]
    windows: tuple[Segment, ...]

    def __len__(self) -> int:
        return len(self.predictions)


class RoutingState:
    """The mutable state of a routed stream. `streamgauge.save` can store it separately.

    Parameters
    ----------
    member_count, column_count, window
        The dimensions of the fitted pool.

    Attributes
    ----------
    rows
        The number of rows served.
    switches
        The number of changes of serving member.
    served
        Row counts, of shape (n_bins, n_members, len(VERDICTS)).
    bin_rows
        The number of rows in a bin. It doubles whenever the stream outgrows the bins.
    novel
        The latest runs of novel windows.
    committed_count
        The number of rows in windows that were complete, with their lookahead.
    previous_rows, pending_rows
        The last committed window, and the rows after it.
    pending_records
        For each pending row, the values that its encoding loses.
    path_costs
        The Viterbi cost of each member after the last committed row.
    last_member
        The index of the member that served the last row, or -1.
    """

    def __init__(self, member_count: int, column_count: int, window: int) -> None:
        self.rows = self.committed_count = self.switches = 0
        self.last_member = -1
        self.path_costs: FloatArray = np.zeros(member_count)
        self.previous_rows: FloatArray = np.empty((0, column_count))
        self.pending_rows: FloatArray = np.empty((0, column_count))
        self.pending_records: list[Record] = []
        self.bin_rows = max(1, window // 10)
        self.served: IntArray = np.zeros((BIN_COUNT, member_count, len(VERDICTS)), np.int64)
        self.novel: deque[Segment] = deque(maxlen=MAX_SEGMENTS)

    @property
    def received_count(self) -> int:
        """The number of rows received, whether served or not."""
        return self.committed_count + len(self.pending_rows)

    def record_rows(
        self, members: IntArray, verdicts: IntArray, windows: tuple[Segment, ...]
    ) -> None:
        """Count the next served rows, given their member indices and verdict indices."""
        row_count = self.rows + len(members)
        self.served, self.bin_rows = downsample_bins(self.served, self.bin_rows, row_count)
        bins = np.arange(self.rows, row_count) // self.bin_rows
        np.add.at(self.served, (bins, members, verdicts), 1)
        previous_members = np.r_[self.last_member, members[:-1]]
        self.switches += int(((members != previous_members) & (previous_members >= 0)).sum())
        self.rows, self.last_member = row_count, int(members[-1])
        for window in windows:
            if window.verdict != "novel":
                continue
            if self.novel and (last := self.novel[-1]).stop == window.start:
                columns = tuple(dict.fromkeys(last.columns + window.columns))
                self.novel[-1] = replace(last, stop=window.stop, columns=columns)
            else:
                self.novel.append(window)
