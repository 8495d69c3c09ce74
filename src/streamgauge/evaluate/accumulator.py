"""One accumulator for the built-in and user-defined metrics of a task."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError, check_number
from streamgauge.evaluate.classification import ClassificationMetrics
from streamgauge.evaluate.custom import CustomMetric, FunctionAccumulator, IncrementalAccumulator
from streamgauge.evaluate.regression import RegressionMetrics
from streamgauge.evaluate.rows import ScoredRows
from streamgauge.tabular.targets import Task


@dataclass(frozen=True)
class MetricOptions:
    """The parameters of the metrics, as described in `Scorer`."""

    task: Task
    positive_label: Hashable | None = None
    coverage: float | None = None
    metrics: tuple[CustomMetric, ...] = ()

    def __post_init__(self) -> None:
        if self.coverage is not None:
            check_number("coverage", self.coverage, above=0, below=1)
        if self.task == "regression" and self.positive_label is not None:
            raise InputError(
                "positive_label applies to classification, but the task is regression."
            )
        for metric in self.metrics if self.task == "regression" else ():
            if hasattr(metric.definition, "requires_labels"):  # River's classification metrics
                raise InputError(
                    f"The metric {metric.name!r} applies to classification, but the task is "
                    "regression."
                )


class MetricAccumulator:
    """Accumulates every metric over `ScoredRows`."""

    def __init__(self, options: MetricOptions) -> None:
        self.built_in = (
            RegressionMetrics(options.coverage)
            if options.task == "regression"
            else ClassificationMetrics(options.positive_label)
        )
        self._custom = [
            IncrementalAccumulator(metric) if metric.is_incremental else FunctionAccumulator(metric)
            for metric in options.metrics
        ]

    def add(self, rows: ScoredRows) -> FloatArray:
        """Add rows. Return their weighted values of the task's `LOSSES`, of shape (2, n_rows)."""
        if self._custom and len(scored_rows := rows[rows.weights > 0]):
            for accumulator in self._custom:
                with _add_error_context(accumulator.metric):
                    accumulator.add(scored_rows)
        return self.built_in.add(rows)

    def scale_weights(self, factor: float) -> None:
        """Multiply the weight of every row so far by ``factor``."""
        self.built_in.scale_weights(factor)
        for accumulator in self._custom:
            accumulator.scale_weights(factor)

    def compute_scores(self) -> dict[str, float]:
        """Return every metric by name."""
        scores = self.built_in.compute_scores()
        for accumulator in self._custom:
            with _add_error_context(accumulator.metric):
                scores[accumulator.metric.name] = accumulator.compute_score()
        return scores


@contextmanager
def _add_error_context(metric: CustomMetric) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # user code may raise any exception
        hint = "" if metric.is_incremental else " It receives arrays; see create_metric."
        raise InputError(
            f"The metric {metric.name!r} failed ({type(error).__name__}: {error}).{hint}"
        ) from error
