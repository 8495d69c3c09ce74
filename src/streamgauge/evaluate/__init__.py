"""Evaluation protocols and metrics for learners and drift detectors."""

lazy from streamgauge.evaluate.custom import create_metric
lazy from streamgauge.evaluate.evaluation import Evaluation
lazy from streamgauge.evaluate.metric_curve import CurveRecorder, MetricCurve
lazy from streamgauge.evaluate.model_size import measure_model_size
lazy from streamgauge.evaluate.scoring import Scorer

__all__ = [
    "CurveRecorder",
    "Evaluation",
    "MetricCurve",
    "Scorer",
    "create_metric",
    "measure_model_size",
]
