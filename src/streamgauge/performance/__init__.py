"""Realised and estimated performance of a deployed model, from its logged predictions."""

lazy from streamgauge.performance.estimator import PerformanceEstimator
lazy from streamgauge.performance.results import (
    ColumnEffect,
    DegradationEvent,
    Estimate,
    PerformanceSummary,
    WindowResult,
)

__all__ = [
    "ColumnEffect",
    "DegradationEvent",
    "Estimate",
    "PerformanceEstimator",
    "PerformanceSummary",
    "WindowResult",
]
