"""Everything that a checkpoint records about the files and pipes of earlier runs."""

from typing import NamedTuple, Self

from streamgauge.service.checkpoint import check_state
from streamgauge.service.sources.partial_line import PartialLine
from streamgauge.service.sources.position import FilePosition, parse_position
from streamgauge.service.sources.replay import FeedSummary, summarize_feed
from streamgauge.storage.field_types import FieldType, collection_of, optional, require, tuple_of
from streamgauge.storage.stored_type import State

MAX_EARLIER_FEEDS = 400

_FIELDS: dict[str, FieldType] = {
    "partial_line": optional(tuple_of(str, str, bool)),
    "earlier_feeds": collection_of(tuple_of(int, int, str, int)),
}


class FeedHistory(NamedTuple):
    """The position in the latest feed, its unread partial line, and the feeds before it."""

    position: FilePosition = FilePosition()
    partial_line: PartialLine | None = None
    earlier_feeds: tuple[FeedSummary, ...] = ()

    def archive_position(self, extra_row_count: int) -> Self:
        """Start another feed. ``extra_row_count`` rows were processed after ``position``."""
        summaries = summarize_feed(self.position, self.position.row_count + extra_row_count)
        earlier_feeds = (*self.earlier_feeds, *summaries)[-MAX_EARLIER_FEEDS:]
        return type(self)(earlier_feeds=earlier_feeds)

    def to_state(self) -> State:
        """Return the history for a checkpoint."""
        return self.position.to_state() | {
            "partial_line": self.partial_line and tuple(self.partial_line),
            "earlier_feeds": tuple(map(tuple, self.earlier_feeds)),
        }


def parse_history(state: State) -> FeedHistory:
    """Validate a stored history. That of release 0.1.0 has only a position."""
    state = {"partial_line": None, "earlier_feeds": ()} | state
    check_state(state, _FIELDS, allow_unknown=True)
    line, feeds = (
        state.pop("partial_line"),
        tuple(map(FeedSummary._make, state.pop("earlier_feeds"))),
    )
    for feed in feeds:
        require(
            0 < feed.row_count <= feed.processed_count <= feed.row_count + 1,
            f"an earlier feed has row_count={feed.row_count} and "
            f"processed_count={feed.processed_count}",
        )
    return FeedHistory(parse_position(state), line and PartialLine(*line), feeds)
