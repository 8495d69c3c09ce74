"""The state of a fitted estimator: it joins labels, closes windows and raises events."""

from typing import Literal

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.performance.base_expert import fit_base_expert
from streamgauge.performance.degradation import Alarm, DegradationTest
from streamgauge.performance.experts import TRAINING_ROWS, predict_expert_outcomes
from streamgauge.performance.metric import Metric
from streamgauge.performance.results import DegradationEvent
from streamgauge.performance.row_log import RowLog
from streamgauge.performance.rows import Rows, concatenate_rows, sample_rows
from streamgauge.performance.stacking import (
    ESTIMATE,
    EXPERTS,
    LABEL_COUNT,
    RADIUS,
    SCORED_WINDOWS,
    Query,
    StackedEstimate,
    score_windows,
    stack_experts,
)
from streamgauge.performance.windows import WindowTable, split_evenly

FOLD_COUNT = 5
MIN_REFERENCE_WINDOWS = 6
MAX_FIT_ROWS = 50_000
SAMPLE_ROWS = 4000  # of the reference, kept for attribution
MAX_EVENTS = 1000
MAX_UNMERGED_BATCHES = 32
# An estimated degradation needs this many consecutive windows, each beyond the threshold by this
# multiple of its interval's radius.
ESTIMATED_WINDOWS, RADIUS_MULTIPLE = 2, 1.5
ESTIMATED_RECOVERY_WINDOWS = 4


class Tracker:
    """Tracks a feed of encoded rows. The parameters are those of `PerformanceEstimator`."""

    def __init__(
        self,
        reference: Rows,
        metric: Metric,
        class_count: int,
        window: int,
        max_pending: int,
        margin: float,
        false_alarm_every: float,
    ) -> None:
        self.metric, self.class_count, self.window = metric, class_count, window
        self.base_expert = fit_base_expert(
            sample_rows(reference, MAX_FIT_ROWS), metric, class_count
        )
        reference, slot_count = self.base_expert.add_outcomes(reference), -(-max_pending // window)
        self.log, self.windows = RowLog(reference, slot_count * window), WindowTable(slot_count)
        statistics = self._compute_realised(reference)
        self.test = DegradationTest(metric, statistics, margin, window, false_alarm_every)
        self.reference_sample = sample_rows(reference, SAMPLE_ROWS)
        # Batches of labelled rows, which `get_training_rows` merges.
        self.training = [concatenate_rows([reference.select(slice(-TRAINING_ROWS, None))])]
        self.label_count, self.latest_labelled_index = 0, -1
        self.is_estimated_degraded = False
        self.events: list[DegradationEvent] = []
        self._cross_fit(reference)

    def add_rows(self, rows: Rows, keys: list[str]) -> list[DegradationEvent]:
        """Add the next rows of the feed."""
        rows, events, start = self.base_expert.add_outcomes(rows), [], 0
        while start < len(keys):
            part = slice(start, start + self.window - self.log.row_count % self.window)
            events += self._learn_labels(self.log.append(rows.select(part), keys[part]))
            if self.log.row_count % self.window == 0:
                events += self._close_window()
            start = part.stop
        return events

    def add_labels(
        self, keys: list[str], labels: FloatArray, *, is_simultaneous: bool
    ) -> list[DegradationEvent]:
        """Add labels by key. Simultaneous ones are tested in row order, and others as listed."""
        indices = self.log.join_labels(keys, labels)
        return self._learn_labels(np.sort(indices) if is_simultaneous else indices)

    def is_expiring(self, key: str) -> bool:
        """Return whether the row ``key`` leaves the log before the current window is closed."""
        log, index = self.log, self.log.get_index(key)
        return index is not None and (index + log.capacity) // self.window == (
            log.row_count // self.window
        )

    def get_training_rows(self) -> Rows:
        """Return the latest labelled rows in feed order, whatever their order of arrival."""
        if len(self.training) > 1:
            rows = concatenate_rows(self.training)
            is_sorted = (rows.indices[1:] > rows.indices[:-1]).all()
            order = slice(None) if is_sorted else np.argsort(rows.indices, kind="stable")
            self.training = [rows.select(order).select(slice(-TRAINING_ROWS, None))]
        return self.training[0]

    def estimate_loss(self, rows: Rows) -> tuple[float, float, float, float | None]:
        """Return the loss of ``rows``, its interval, and the loss of those that have labels."""
        is_pending, metric = np.isnan(rows.labels), self.metric
        pending, labelled = rows.select(is_pending), rows.select(~is_pending)
        totals = self._compute_realised(labelled).sum(axis=0)
        realised = float(metric.compute_loss(totals, max(labelled.row_count, 1)))
        if not pending.row_count:
            return realised, realised, realised, realised
        scores, training = score_windows(self.windows.get_labelled()), self.get_training_rows()
        if not scores.gate:  # the learning experts have no weight, so they are not trained
            training = training.select(slice(0))
        expert_totals = self._sum_expected(training, pending)
        query = Query(
            float(pending.indices.mean() + 0.5) / self.window - 0.5,
            metric.compute_loss(totals + expert_totals, rows.row_count),
            pending.row_count,
            pending.row_count / rows.row_count,
            realised,
        )
        stacked = stack_experts(scores, query, metric.is_classification)
        bounds = metric.compute_bounds(totals, rows.row_count, pending.row_count)
        loss = np.clip(stacked.loss, *bounds)
        lower, upper = np.clip([loss - stacked.radius, loss + stacked.radius], *bounds)
        return float(loss), float(lower), float(upper), realised if labelled.row_count else None

    def _compute_realised(self, rows: Rows) -> FloatArray:
        metric = self.metric
        return metric.compute_realised_statistics(rows.predictions, rows.labels, self.class_count)

    def _sum_expected(self, training: Rows, queries: Rows) -> FloatArray:
        """Return (experts, statistics): the totals that each expert expects for ``queries``."""
        metric, predictions = self.metric, queries.predictions
        return np.array(
            [
                metric.compute_statistics(predictions, outcomes, self.class_count).sum(axis=0)
                for outcomes in predict_expert_outcomes(metric, training, queries)
            ]
        )

    def _score_labels(self, window_indices: IntArray, rows: Rows) -> None:
        """Add labelled rows to their closed windows."""
        realised, outcomes = self._compute_realised(rows), rows.base_outcomes
        base = self.metric.compute_statistics(rows.predictions, outcomes, self.class_count)
        values = self.test.reference.linearize(realised)
        self.windows.add_labels(self.metric, window_indices, realised, base, values)

    def _cross_fit(self, reference: Rows) -> None:
        """Score the experts on the reference's windows, with contiguous folds held out."""
        metric = self.metric
        part_count = max(reference.row_count // self.window, MIN_REFERENCE_WINDOWS)
        parts = split_evenly(reference.row_count, part_count)[-SCORED_WINDOWS:]
        for fold in split_evenly(len(parts), FOLD_COUNT):
            held_out = slice(parts[fold][0].start, parts[fold][-1].stop)
            training = reference.select(np.delete(np.arange(reference.row_count), held_out))
            expert = fit_base_expert(sample_rows(training, MAX_FIT_ROWS), metric, self.class_count)
            for index, part in enumerate(parts[fold], fold.start - len(parts)):
                rows = expert.add_outcomes(reference.select(part))
                totals = self._sum_expected(training, rows)
                losses = metric.compute_loss(totals, rows.row_count)
                estimate = StackedEstimate(losses[0], 0.0, 1.0)
                self.windows.append(index, rows.row_count, totals[0], losses, estimate)
                self._score_labels(np.full(rows.row_count, index), rows)
        table = self.windows.table
        table[:, ESTIMATE] = estimate_leaving_one_out(table, metric.is_classification)

    def _learn_labels(self, indices: IntArray) -> list[DegradationEvent]:
        """Use the labels that have just been joined to the rows ``indices``."""
        if not len(indices):
            return []
        rows = self.log.get_rows(indices)
        self.label_count += len(indices)
        self.latest_labelled_index = max(self.latest_labelled_index, int(indices.max()))
        self.training.append(rows)
        if len(self.training) > MAX_UNMERGED_BATCHES or len(indices) > TRAINING_ROWS:
            self.get_training_rows()
        is_closed = indices // self.window <= self.windows.latest_index
        closed = rows if is_closed.all() else rows.select(is_closed)
        if closed.row_count:
            self._score_labels(closed.indices // self.window, closed)
        alarms = self.test.update(self.metric, indices, self._compute_realised(rows))
        located = (self._locate_onset(alarm, indices[alarm.stop :]) for alarm in alarms)
        return [self._record_event("realised", alarm) for alarm in located]

    def _locate_onset(self, alarm: Alarm, later_indices: IntArray) -> Alarm:
        """Refine ``alarm`` with the labels that preceded it, which excludes ``later_indices``."""
        # Rows that expire within this window are excluded, however the feed is split into calls.
        oldest = -(-self.log.row_count // self.window) * self.window - self.log.capacity
        indices = np.setdiff1d(np.arange(max(alarm.onset, oldest), alarm.row + 1), later_indices)
        rows = self.log.get_rows(indices)
        rows = rows.select(~np.isnan(rows.labels))
        return self.test.locate_onset(
            self.metric, alarm, rows.indices, self._compute_realised(rows)
        )

    def _close_window(self) -> list[DegradationEvent]:
        """Record the estimates for the latest window, made without its own labels."""
        rows, training = self.log.get_latest(self.window), self.get_training_rows()
        training = training.select(slice(np.searchsorted(training.indices, rows.indices[0])))
        totals = self._sum_expected(training, rows)
        index, losses = self.windows.latest_index + 1, self.metric.compute_loss(totals, self.window)
        scores = score_windows(self.windows.get_labelled())
        query = Query(index, losses, self.window)
        estimate = stack_experts(scores, query, self.metric.is_classification)
        self.windows.append(index, self.window, totals[0], losses, estimate)
        if (is_labelled := ~np.isnan(rows.labels)).any():
            labelled = rows.select(is_labelled)
            self._score_labels(labelled.indices // self.window, labelled)
        return self._test_estimates(index + 1)

    def _test_estimates(self, window_count: int) -> list[DegradationEvent]:
        """Raise an event if the latest intervals are beyond the threshold before any label is."""
        threshold, table = self.test.threshold * (1 + 1e-6), self.windows.table
        if self.is_estimated_degraded:
            recent = table[-ESTIMATED_RECOVERY_WINDOWS:, ESTIMATE]
            self.is_estimated_degraded = bool((recent > threshold).any())
            return []
        recent = table[-ESTIMATED_WINDOWS:]
        if (
            window_count < ESTIMATED_WINDOWS
            or self.test.is_degraded
            or recent[:, LABEL_COUNT].sum() > self.window
            or (recent[:, ESTIMATE] - RADIUS_MULTIPLE * recent[:, RADIUS] <= threshold).any()
        ):
            return []
        self.is_estimated_degraded, stop = True, self.log.row_count
        onset, loss = stop - ESTIMATED_WINDOWS * self.window, recent[:, ESTIMATE].mean()
        return [self._record_event("estimated", Alarm(stop - 1, onset, loss, 0))]

    def _record_event(
        self, basis: Literal["realised", "estimated"], alarm: Alarm
    ) -> DegradationEvent:
        row, onset, loss, count, _ = alarm
        losses = loss, self.test.reference.loss, self.test.threshold
        value, reference, threshold = map(self.metric.convert_loss, losses)
        name = self.metric.name
        event = DegradationEvent(row, onset, name, value, reference, threshold, basis, count)
        self.events = [*self.events[1 - MAX_EVENTS :], event]
        return event


def estimate_leaving_one_out(windows: FloatArray, is_bounded: bool) -> list[float]:
    """Stack each window's experts by their errors on the other windows."""
    # At this position, no lagged candidate can be scored.
    queries = [Query(2.0 * len(windows), losses, 1) for losses in windows[:, EXPERTS]]
    return [
        stack_experts(score_windows(np.delete(windows, position, axis=0)), query, is_bounded).loss
        for position, query in enumerate(queries)
    ]
