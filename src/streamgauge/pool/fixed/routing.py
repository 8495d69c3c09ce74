"""The loop that cuts a stream into windows, and serves each row once its window is complete."""

import numpy as np

from streamgauge.array_types import IntArray
from streamgauge.pool.fixed.results import VERDICTS, RoutedBatch, RoutingState, Segment
from streamgauge.pool.fixed.selectors import Choice
from streamgauge.pool.fixed.training import TrainedMembers
from streamgauge.tabular.table import Table

_MIN_REPORTED_WEIGHT = 0.005


def route_rows(
    trained: TrainedMembers, state: RoutingState, table: Table | None, flush: bool
) -> RoutedBatch:
    """Route each complete window and update ``state``. With ``flush``, route all rows."""
    window, lookahead = trained.window, trained.assigner.lookahead
    rows = np.vstack([state.previous_rows, state.pending_rows])
    records = [*[None] * len(state.previous_rows), *state.pending_records]
    if table is not None:
        rows = np.vstack([rows, trained.codec.encode_rows(table)])
        records += trained.extract_records(table)
    offset = state.committed_count - len(state.previous_rows)  # the stream index of rows[0]
    first_unserved = state.rows - offset
    start = committed = len(state.previous_rows)
    path_costs = committed_costs = state.path_costs
    paths: list[IntArray] = [np.empty(0, np.int64)]
    segments = []
    while start + (1 if flush else window + lookahead) <= len(rows):
        stop = min(start + window, len(rows))
        choice, path, path_costs = trained.assigner.assign_window(
            rows[max(0, stop - window) : stop],
            stop - start,
            rows[stop : stop + lookahead],
            path_costs,
        )
        # A flushed window is tested again when more rows arrive, but no row is served twice.
        if stop + lookahead <= len(rows) and stop - start == window:
            committed, committed_costs = stop, path_costs
        if (first := max(start, first_unserved)) < stop:
            paths.append(path[first - start :])
            segments.append(_create_segment(trained, offset + first, offset + stop, choice))
        start = stop
    members = np.concatenate(paths)
    lengths = np.array([segment.stop - segment.start for segment in segments], np.int64)
    verdicts = np.array([VERDICTS.index(s.verdict) for s in segments], np.int64).repeat(lengths)
    routed = RoutedBatch(
        state.rows,
        trained.predict(rows[first_unserved:][: len(members)], members, records[first_unserved:]),
        np.array(trained.names, object)[members],
        np.array(VERDICTS, object)[verdicts],
        tuple(segments),
    )
    state.committed_count, state.path_costs = offset + committed, committed_costs
    state.previous_rows = rows[max(0, committed - window) : committed].copy()
    state.pending_rows, state.pending_records = rows[committed:].copy(), records[committed:]
    if segments:
        state.record_rows(members, verdicts, routed.windows)
    return routed


def _create_segment(
    trained: TrainedMembers, start: int, stop: int, choice: Choice | None
) -> Segment:
    if choice is None:
        return Segment(start, stop, "unchecked")
    named_weights = zip(trained.names, choice.weights, strict=False)
    weights = {name: weight for name, weight in named_weights if weight >= _MIN_REPORTED_WEIGHT}
    columns = tuple(trained.schema.columns[j] for j in choice.columns)
    return Segment(start, stop, choice.verdict, weights, columns)
