"""The description of a run that is sent to the workers."""

import pickle
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from streamgauge.estimators.protocol import Learner
from streamgauge.estimators.wrapper import as_learner
from streamgauge.evaluate.metrics import Metric
from streamgauge.evaluate.protocol import StreamProtocol
from streamgauge.experiment.cache.serialization import is_factory


@dataclass(frozen=True, kw_only=True)
class TrialConfig:
    """Everything that determines a run's outcome, except the data.

    Attributes
    ----------
    candidates
        Pickled models by parameter label. Only a grid has more than one.
    is_isolated
        Whether the models run in a subprocess.
    encoding_reason
        The error that the model raised on the original values. If it is set, the model receives
        numbers instead of text and missing values.
    encodes_features
        Whether the model receives numbers from the start, because the only text is derived.
    metrics_payload
        The pickled user-defined metrics, or None.
    protocol
        Its ``warm_up`` is the number of initial rows used only for warm-up or tuning.
    fold_count
        The number of holdout folds, or 0 for prequential evaluation.
    batch_size
        The number of rows in each holdout mini-batch, or None for the default.
    curve_options
        The arguments of a `CurveRecorder`, or None for no metric curve.
    classes
        Every label, which scikit-learn's classifiers require in advance.
    partition_count
        The number of partitions that the dataset is split into.
    records_losses
        Whether to return each row's loss, for a race.
    records_predictions
        Whether to return each row's prediction as CSV.
    """

    candidates: dict[str, bytes] = field(default_factory=dict, repr=False)
    is_isolated: bool = False
    encoding_reason: str | None = None
    encodes_features: bool
    metric: Metric
    metrics_payload: bytes | None = field(repr=False)
    positive_label: Hashable | None
    seed: int
    protocol: StreamProtocol
    fold_count: int
    batch_size: int | None
    curve_options: dict[str, Any] | None
    change_points: tuple[int, ...]
    classes: tuple[Hashable, ...]
    partition_count: int
    records_losses: bool = False
    records_predictions: bool = False
    time_limit: float | None

    def create_learner(self, candidate: str) -> Learner:
        """Return a new copy of a candidate."""
        model = pickle.loads(self.candidates[candidate])
        model = model() if is_factory(model) else model
        encode = self.encodes_features or self.encoding_reason is not None
        return as_learner(model, self.metric.task, self.classes, encode=encode)

    def get_metric_options(self) -> dict[str, Any]:
        """Return the keyword arguments that `Scorer`, `CurveRecorder` and `holdout` share."""
        metrics = () if self.metrics_payload is None else pickle.loads(self.metrics_payload)
        return {"positive_label": self.positive_label, "metrics": metrics}
