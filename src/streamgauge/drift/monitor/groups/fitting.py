"""The state of a group engine after a reference."""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.state_binding import bind_state
from streamgauge.drift.index_columns import find_index_columns
from streamgauge.drift.monitor.groups import signals as sig
from streamgauge.drift.monitor.groups import state as st
from streamgauge.drift.monitor.groups import windows as win
from streamgauge.drift.monitor.groups.alarms import fit_common_series
from streamgauge.drift.monitor.groups.cycles import fit_cycles
from streamgauge.drift.monitor.groups.diagnosis import get_signals
from streamgauge.drift.monitor.groups.engine import WARM_UP_ROWS, get_relearn_rows
from streamgauge.drift.monitor.groups.labels import GroupLabels
from streamgauge.drift.monitor.groups.membership import GroupedEngine
from streamgauge.drift.monitor.groups.runs import RUN_LIMIT, fit_run_limit
from streamgauge.drift.monitor.settings import Settings
from streamgauge.tabular.schema import Schema

MAX_GROUPS, MAX_GROUP_COLUMNS = 20_000, 100_000
"""The limits on the number of groups, and on that number times the number of columns."""

# The shares of the false-alarm budget.
_GROUP_SHARE, _COMMON_SHARE, _SILENCE_SHARE, _NEW_GROUP_SHARE = 0.7, 0.1, 0.1, 0.1
_MIN_SHARE_CHANGE = 0.25
_MAX_RARE_GROUP_ROWS = 2
_MIN_ROUND_COUNT = 64
_CORRELATION_GROUPS = 100
_MAX_MIN_INFLATION = 64.0


class GroupSettings(NamedTuple):
    """The sensitivity of a group engine. ``min_rate_change`` is a fraction of the mean interval."""

    false_alarm_every: float
    min_size: float
    min_rate_change: float


def fit_grouped_engine(
    labels: GroupLabels,
    groups: IntArray,
    rows: FloatArray,
    seconds: FloatArray | None,
    columns: list[int],
    schema: Schema,
    settings: Settings,
    namespace: str,
    is_partial: bool,
) -> GroupedEngine:
    """Fit ``columns`` of the reference ``rows``, whose indices in ``labels`` are ``groups``.

    Cycles are subtracted if the rows have the wall-clock times ``seconds``.
    """
    types = [sig.CATEGORICAL if j in schema.category_codes else sig.NUMERIC for j in columns]
    budget, values = settings.false_alarm_every, np.take(rows, columns, axis=1)
    cycles = None
    if seconds is not None:
        numeric = [j for j, column_type in enumerate(types) if column_type == sig.NUMERIC]
        cycles, values = fit_cycles(groups, values, seconds, numeric)
    group_settings = GroupSettings(budget, settings.min_size, _MIN_SHARE_CHANGE)
    state = fit_group_state(groups, values, [*types, sig.INTERVAL], group_settings)
    relearn_rows = get_relearn_rows(settings.relearn)
    engine = GroupedEngine(state, labels, schema, columns, relearn_rows, namespace)
    engine.cycles, cursors, interval_column = cycles, state.cursors, len(columns)
    row_counts = cursors[:, st.ROW_COUNT]
    if rare_count := np.count_nonzero(row_counts <= _MAX_RARE_GROUP_ROWS):
        engine.new_group_alpha = min(_NEW_GROUP_SHARE * len(groups) / budget / rare_count, 1.0)

    is_retired = -cursors[:, st.LAST_ROW] >= cursors[:, st.GAP_LIMIT]
    cursors[:, st.LAST_ROW] = np.where(is_retired | is_partial, st.NEVER, -1)
    if is_interleaved(groups):
        state.counters[st.SCAN_ROW] = 0
    if is_partial or not is_interleaved(groups):
        state.tests.series[:, get_signals(interval_column), win.IS_ACTIVE] = 0
    for group in np.flatnonzero(row_counts < win.MIN_BASELINE_ROWS).tolist():
        engine.warm_ups[group] = dict.fromkeys(range(interval_column), 0)
        cursors[group, st.DEADLINE] = WARM_UP_ROWS
    return engine


def is_interleaved(groups: IntArray) -> bool:
    """Return whether the groups alternate, unlike those of a table that is sorted by group."""
    return bool(np.count_nonzero(np.diff(groups)) >= 2 * groups.max())


def find_counter_columns(rows: FloatArray, groups: IntArray, schema: Schema) -> list[int]:
    """Return the index columns, including those that increase only within each group."""
    order = np.argsort(groups, kind="stable")
    steps = np.diff(rows[order], axis=0)[np.diff(groups[order]) == 0]
    increases, decreases = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    is_counter = (increases >= max(len(steps) / 2, 30)) & (decreases <= 0.01 * increases)
    counters = set(np.flatnonzero(is_counter).tolist()) - schema.category_codes.keys()
    return sorted(counters.union(find_index_columns(rows, schema.category_codes)))


def fit_group_state(
    groups: IntArray, values: FloatArray, column_types: list[int], settings: GroupSettings
) -> st.GroupState:
    """Fit each group's columns, and calibrate the tests by processing the reference as a feed.

    If ``values`` lacks the last column, the kernel measures it. A group with too few rows has no
    active series.
    """
    group_count, budget = int(groups.max()) + 1, settings.false_alarm_every
    margins = np.tile([settings.min_size, 0.0], (sig.SIGNALS_PER_COLUMN * len(column_types), 1))
    margins[-sig.SIGNALS_PER_COLUMN] = 0.0, settings.min_rate_change
    state = st.create_group_state(column_types, group_count, margins, _SILENCE_SHARE / budget)
    _fit_columns(state, groups, values)
    block_count = len(groups) // win.BLOCK_ROWS
    round_blocks = max(min(group_count // win.BLOCK_ROWS, block_count // _MIN_ROUND_COUNT), 1)
    state.counters[st.ROUND_BLOCKS], state.cursors[:, st.DEADLINE] = round_blocks, st.NEVER
    _replay_reference(state, groups, values)

    series_count = max(2 * (len(column_types) - 1) + 1, 1)  # indicators are seldom near an alarm
    state.tests.thresholds[:] = win.compute_thresholds(_GROUP_SHARE / budget / series_count)
    common_rate = _COMMON_SHARE / budget / series_count * round_blocks * win.BLOCK_ROWS
    state.common_tests.thresholds[:] = win.compute_thresholds(common_rate)
    return state


def _fit_columns(state: st.GroupState, groups: IntArray, values: FloatArray) -> None:
    """Set the parameters and the scaling. The totals remain empty, for the replay."""
    order = np.argsort(groups, kind="stable")
    variation = np.zeros((len(state.column_types), 2, sig.SIGNALS_PER_COLUMN))
    group_rows = np.split(order, np.cumsum(np.bincount(groups))[:-1])
    # A group whose few rows seem independent by chance would get too narrow a range.
    sample = group_rows[:: len(group_rows) // _CORRELATION_GROUPS + 1]
    estimates = [[*map(sig.estimate_correlation, values[rows].T), 0.0] for rows in sample]
    correlations = np.median(estimates, axis=0).tolist()
    for group, rows in enumerate(group_rows):
        if len(rows) < win.MIN_BASELINE_ROWS:
            continue
        columns = [*values[rows].T, np.diff(rows).astype(np.float64)]
        for j, column_type in enumerate(state.column_types.tolist()):
            fit = sig.fit_column(column_type, columns[j], correlations[j])
            state.parameters[group, j] = fit.parameters
            state.tests.series[group, get_signals(j)] = fit.series
            if column_type == sig.NUMERIC:
                state.runs[group, j, RUN_LIMIT] = fit_run_limit(columns[j])
            variation[j] += sig.measure_sparse_variation(fit) * (column_type != sig.INTERVAL)
    limits = state.runs[:, :, RUN_LIMIT]  # a group's few rows may lack the long runs of the others
    np.maximum(limits, np.quantile(limits, 0.75, axis=0), out=limits, where=limits > 0)
    # The variance ratio of a Markov chain. Rare runs are too rare for the windows to estimate it.
    ratios = np.maximum(4 * variation[:, 0] / np.maximum(variation[:, 1], 1) - 1, 1)
    ratios[:, sig.REPEAT] += state.column_types == sig.NUMERIC  # a few equal values are no fault
    state.tests.min_inflations[:] = np.clip(ratios.ravel(), 1, _MAX_MIN_INFLATION)
    state.tests.series[:, :, win.COUNT : win.SQUARES + 1] = 0


def _replay_reference(state: st.GroupState, groups: IntArray, values: FloatArray) -> None:
    """Process the reference as the feed rows before row 0. No threshold is finite yet."""
    rows, index = np.arange(-len(groups), 0), 0
    process_rows = bind_state(st.process_rows, state, groups, values, rows, index)
    has_common_series = state.tests.reference_group_count > 1
    common_signals = range((len(state.rounds) - sig.SIGNALS_PER_COLUMN) * has_common_series)
    while index < len(groups):
        index = process_rows(groups, values, rows, index)
        for signal in common_signals:
            if not state.common_tests.series[0, signal, win.IS_ACTIVE]:
                fit_common_series(state, signal)
