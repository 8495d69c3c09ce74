"""The methods and properties of a `PerformanceEstimator` that change none of its results."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from streamgauge.core.locking import Synchronized, synchronized
from streamgauge.errors import InputError, check_count, create_unknown_name_error
from streamgauge.performance.attribution import compute_distances, estimate_effects
from streamgauge.performance.call_buffer import CallBuffer
from streamgauge.performance.encoding import RowEncoder
from streamgauge.performance.results import (
    ColumnEffect,
    DegradationEvent,
    Estimate,
    PerformanceSummary,
    WindowResult,
)
from streamgauge.performance.rows import Rows, sample_rows
from streamgauge.performance.tracker import SAMPLE_ROWS, Tracker

EFFECT_WINDOWS = 4
MIN_DISTANCE = 0.25  # at which a column counts as drifted without a drift event


class EstimatorQueries(Synchronized):
    """Reads the state of a `PerformanceEstimator`, including its buffered rows and labels."""

    margin: float
    _state: tuple[RowEncoder, Tracker] | None
    _buffer: CallBuffer | None = None  # created by the first single row or label; never stored

    @synchronized
    def estimate(self, window: int | None = None) -> Estimate:
        """Return the performance on the latest rows. This does not change later results.

        Parameters
        ----------
        window : int, optional
            The number of rows, at most ``max_pending``. By default, the estimator's ``window``.
            A shorter feed is used whole.

        Returns
        -------
        Estimate
            The value, its 90% interval and the age of the latest label.
        """
        encoder, tracker = self._require_state()
        metric, log = tracker.metric, tracker.log
        classes = () if encoder.classes is None else encoder.classes.labels
        rows = log.get_latest(self._count_rows(tracker.window if window is None else window))
        loss, lower, upper, realised = tracker.estimate_loss(rows)
        lower, upper = sorted(map(metric.convert_loss, (lower, upper)))
        return Estimate(
            metric.name,
            metric.convert_loss(loss),
            lower,
            upper,
            realised=None if realised is None else metric.convert_loss(realised),
            reference=metric.convert_loss(tracker.test.reference.loss),
            row_count=rows.row_count,
            label_count=int((~np.isnan(rows.labels)).sum()),
            label_age=log.row_count - 1 - tracker.latest_labelled_index,
            has_feed_labels=tracker.label_count > 0,
            unmatched_label_count=len(log.early_labels) + log.discarded_label_count,
            new_classes=classes[tracker.base_expert.confusion.shape[1] :],
        )

    @synchronized
    def estimate_effects(
        self, columns: Iterable[Hashable] | None = None, window: int | None = None
    ) -> list[ColumnEffect]:
        """Estimate how much each column's drift has added to the loss on the latest rows.

        Parameters
        ----------
        columns : iterable, optional
            The columns. By default, all.
        window : int, optional
            The number of rows. By default, four times the estimator's ``window``.

        Returns
        -------
        list of ColumnEffect
            The effects, with the most harmful first.
        """
        encoder, tracker = self._require_state()
        names = encoder.schema.columns
        selected = list(names if columns is None else columns)
        for name in selected:
            if name not in names:
                raise create_unknown_name_error("column", name, names)
        return estimate_effects(tracker, encoder, self._select_recent_rows(window), selected)

    @synchronized
    def summarize(self, drift_events: Iterable[Any] = ()) -> PerformanceSummary:
        """Return the results so far, whose ``write`` method writes the report.

        Parameters
        ----------
        drift_events : iterable of streamgauge.drift.Event, default=()
            The events of a monitor that has received the same rows.

        Returns
        -------
        PerformanceSummary
            Its ``effects`` are those of the columns in ``drift_events``, and of any other whose
            recent values are far from the reference's.
        """
        (encoder, tracker), drift_events = self._require_state(), tuple(drift_events)
        drifted = {column for event in drift_events for column in event.columns}
        recent = self._select_recent_rows(None)
        # The second term is a Kolmogorov-Smirnov critical value, for a level of about 0.0001.
        sample_size = 1 / (1 / recent.row_count + 1 / tracker.reference_sample.row_count)
        limit = max(MIN_DISTANCE, 2.2 / sample_size**0.5)
        distances = compute_distances(tracker, encoder, recent)
        drifted.update(column for column, distance in distances.items() if distance > limit)
        return PerformanceSummary(
            self.estimate(),
            self.threshold,
            self.is_degraded,
            self.row_count,
            self.label_count,
            self.history,
            self.events,
            drift_events,
            tuple(estimate_effects(tracker, encoder, recent, drifted)),
            self.notes,
        )

    @property
    @synchronized
    def history(self) -> tuple[WindowResult, ...]:
        """The latest 2,000 complete windows."""
        tracker = self._require_state()[1]
        return tracker.windows.list_results(tracker.metric)

    @property
    @synchronized
    def notes(self) -> tuple[str, ...]:
        """Counts of the rows and labels that were not used, and any limit on detection."""
        tracker = self._require_state()[1]
        counts = {
            "Rows that left the latest max_pending without a label": tracker.log.expired_row_count,
            "Retained rows whose key is also that of a later row": tracker.log.repeated_key_count,
            "Repeated labels, which were ignored": tracker.log.duplicate_label_count,
        }
        notes = [f"{text}: {count:,}." for text, count in counts.items() if count]
        test = tracker.test
        if test.reference.loss and self.margin < 1 and not test.detects_doubling(tracker.metric):
            notes.append(
                "The reference is short, or its errors are rare or vary widely over time, so even "
                "a doubling of the error may take more than two windows to raise an event."
            )
        return tuple(notes)

    @property
    def events(self) -> tuple[DegradationEvent, ...]:
        """The latest 1,000 degradation events."""
        return tuple(self._require_state(flushes=False)[1].events)

    @property
    @synchronized
    def is_degraded(self) -> bool:
        """Whether there has been a degradation event, and no recovery since."""
        tracker = self._require_state(flushes=False)[1]
        return tracker.test.is_degraded or tracker.is_estimated_degraded

    @property
    def threshold(self) -> float:
        """The reference's value of the metric, made worse by ``margin``."""
        tracker = self._require_state(flushes=False)[1]
        return tracker.metric.convert_loss(tracker.test.threshold)

    @property
    def row_count(self) -> int:
        """The number of feed rows received."""
        with self._lock:  # a caller may read it for each row
            return self._get_buffer().row_count

    @property
    @synchronized
    def label_count(self) -> int:
        """The number of feed rows that have received a label."""
        return self._require_state()[1].label_count

    @property
    @synchronized
    def pending_count(self) -> int:
        """The number of retained rows without a label."""
        tracker = self._require_state()[1]
        return tracker.log.row_count - tracker.label_count - tracker.log.expired_row_count

    @synchronized
    def list_pending_keys(self) -> list[str]:
        """Return the keys of the retained rows without a label, as text, with the oldest first."""
        return self._require_state()[1].log.list_pending_keys()

    @synchronized
    def __getstate__(self) -> dict[str, Any]:
        if self._buffer is not None:
            self._buffer.flush()
        return {name: value for name, value in vars(self).items() if name != "_buffer"}

    def _get_buffer(self) -> CallBuffer:
        if self._buffer is None:
            self._buffer = CallBuffer(*self._require_state())
        return self._buffer

    def _select_recent_rows(self, window: int | None) -> Rows:
        tracker = self._require_state()[1]
        default = min(EFFECT_WINDOWS * tracker.window, tracker.log.capacity)
        rows = tracker.log.get_latest(self._count_rows(default if window is None else window))
        return sample_rows(rows, SAMPLE_ROWS)

    def _count_rows(self, window: int) -> int:
        log = self._require_state()[1].log
        if not log.row_count:
            raise InputError("The feed has no rows yet. Call update_many first.")
        if (row_count := min(check_count("window", window), log.row_count)) > log.capacity:
            raise InputError(
                f"window is {window:,}, but only {log.capacity:,} rows are retained. Increase "
                "max_pending."
            )
        return row_count

    def _require_state(self, flushes: bool = True) -> tuple[RowEncoder, Tracker]:
        if self._state is None:
            raise InputError("The estimator is not fitted. Call fit(X, y, predictions) first.")
        if flushes and self._buffer is not None:
            self._buffer.flush()
        return self._state
