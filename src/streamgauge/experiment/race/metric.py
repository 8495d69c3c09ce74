"""The metrics that a race can test."""

from streamgauge.errors import InputError
from streamgauge.evaluate.metrics import Loss, Metric, get_metric
from streamgauge.tabular.targets import Task


def explain_unsupported_metric(metric: Metric) -> str | None:
    """Return why a race cannot test ``metric``, or None if its loss orders models as it does."""
    if metric.loss is not None:
        return None
    alternatives = "mse or mae" if metric.task == "regression" else "accuracy or log_loss"
    return (
        f"A race compares per-row losses, and none orders models as {metric.name} does. For a "
        f"race, use --metric {alternatives}."
    )


def get_race_loss(task: Task, metric_name: str | None) -> Loss:
    """Return the per-row loss of a metric. Raise `InputError` if it has none."""
    metric = get_metric(task, metric_name)
    if metric.loss is None:
        raise InputError(explain_unsupported_metric(metric))
    return metric.loss
