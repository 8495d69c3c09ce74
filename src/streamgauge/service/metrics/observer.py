"""The observer that exports the progress of a feed command."""

import time
from typing import get_args

from streamgauge.drift.event import ChangeKind
from streamgauge.service.metrics.instruments import Metrics
from streamgauge.service.protocol import Observation, Observer


class MetricsObserver(Observer):
    """Copies each observation to ``metrics``."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics, self._bad_row_count = metrics, 0
        self._latency = metrics.latency.labels("batch")
        metrics.declare_event_kinds([*get_args(ChangeKind), "degradation"])

    def observe(self, observation: Observation) -> None:
        metrics = self._metrics
        for alert in observation.alerts:
            if alert.get("type") != "resolution":
                metrics.record_event(alert["kind"], alert.get("columns", ()), alert.get("group"))
        metrics.bad_rows.inc(max(observation.bad_row_count - self._bad_row_count, 0))
        self._bad_row_count = max(observation.bad_row_count, self._bad_row_count)
        metrics.set_scores(observation.metrics.scores)
        metrics.set_gauge("open_incidents", observation.metrics.open_incident_count)
        metrics.set_gauge("undelivered_events", sum(observation.pending_counts.values()))
        if observation.metrics.pending_label_count is not None:
            metrics.set_gauge("pending_labels", observation.metrics.pending_label_count)
        if observation.metrics.pending_row_count is not None:
            metrics.set_gauge("pending_rows", observation.metrics.pending_row_count)
        if observation.lag is not None:
            metrics.set_gauge("lag_messages", observation.lag)
        if observation.checkpoint_time is not None:
            metrics.set_gauge("last_checkpoint_timestamp_seconds", observation.checkpoint_time)
        if observation.row_count:
            metrics.set_gauge("last_row_timestamp_seconds", time.time())
            self._latency.observe(observation.latency_seconds)
            metrics.rows.inc(observation.row_count)
