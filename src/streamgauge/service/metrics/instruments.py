"""The metrics that all commands share."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Literal

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)

from streamgauge.service.metrics.labels import LabelLimiter

NAMESPACE = "streamgauge"
CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4
LATENCY_BUCKETS = (0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10)

type GaugeName = Literal[
    "lag_messages",
    "last_checkpoint_timestamp_seconds",
    "last_row_timestamp_seconds",
    "open_incidents",
    "pending_labels",
    "pending_rows",
    "undelivered_events",
]

_GAUGE_DESCRIPTIONS: dict[GaugeName, str] = {
    "lag_messages": "Messages in the feed's partitions that have not been processed.",
    "last_checkpoint_timestamp_seconds": "Unix time of the latest save of the checkpoint.",
    "last_row_timestamp_seconds": "Unix time at which the latest row was processed.",
    "open_incidents": "Changes that have been reported and not resolved.",
    "pending_labels": "Predictions that are waiting for a label.",
    "pending_rows": "Rows whose predictions are waiting for later rows.",
    "undelivered_events": "Events that a webhook or a Kafka topic has not acknowledged.",
}


class Metrics:
    """The metrics of one command. Counters start at 0 in each process.

    A gauge is exported only after it has been set, so one that does not apply to a command is
    absent and not 0. One thread may update the metrics while others export them.

    Attributes
    ----------
    registry
        The collectors. A command may register more, with ``namespace=NAMESPACE``.
    rows, bad_rows
        Counters of processed rows, and of malformed or rejected ones.
    latency
        A histogram in seconds. Its label ``operation`` must come from a fixed set.
    """

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(NAMESPACE, registry=self.registry)
        self.rows = self._create_counter("rows", "Rows processed.")
        self.bad_rows = self._create_counter("bad_rows", "Rows that were malformed.")
        self.latency = Histogram(
            "latency_seconds",
            "Time to process one batch or request.",
            ["operation"],
            NAMESPACE,
            registry=self.registry,
            buckets=LATENCY_BUCKETS,
        )
        self._events = self._create_counter("events", "Events by kind.", "kind")
        self._column_events = self._create_counter("column_events", "Events by column.", "column")
        self._group_events = self._create_counter("group_events", "Events by group.", "group")
        self._scores = self._create_gauge("score", "The current value of a score.", "metric")
        self._gauges: dict[GaugeName, Gauge] = {}
        self._limiters = defaultdict[str, LabelLimiter](LabelLimiter)

    def set_gauge(self, name: GaugeName, value: float) -> None:
        """Set the gauge ``streamgauge_<name>``."""
        if name not in self._gauges:
            self._gauges[name] = self._create_gauge(name, _GAUGE_DESCRIPTIONS[name])
        self._gauges[name].set(value)

    def set_scores(self, scores: Mapping[str, float | None]) -> None:
        """Set ``streamgauge_score`` for each metric name. None is exported as NaN."""
        for name, value in scores.items():
            label = self._limiters["metric"].get_label(name)
            self._scores.labels(label).set(math.nan if value is None else value)

    def declare_event_kinds(self, kinds: Iterable[str]) -> None:
        """Export a count of 0 for each kind, because ``increase()`` misses a new series."""
        for kind in kinds:
            self._events.labels(self._limiters["kind"].get_label(kind))

    def record_event(
        self, kind: str, columns: Iterable[Hashable] = (), group: Hashable | None = None
    ) -> None:
        """Count an event by its kind, by each of its columns and by its group, if it has one."""
        self._events.labels(self._limiters["kind"].get_label(kind)).inc()
        for label in {self._limiters["column"].get_label(column) for column in columns}:
            self._column_events.labels(label).inc()
        if group is not None:
            self._group_events.labels(self._limiters["group"].get_label(group)).inc()

    def render_text(self) -> bytes:
        """Return all metrics in the text format of `CONTENT_TYPE`."""
        return generate_latest(self.registry)

    def _create_counter(self, name: str, description: str, *label_names: str) -> Counter:
        return Counter(name, description, label_names, NAMESPACE, registry=self.registry)

    def _create_gauge(self, name: str, description: str, *label_names: str) -> Gauge:
        return Gauge(name, description, label_names, NAMESPACE, registry=self.registry)
