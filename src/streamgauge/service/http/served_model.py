"""One interface for predicting a row and learning its late label, for each kind of model."""

import math
from typing import Any

from msgspec import Struct

from streamgauge.errors import InputError
from streamgauge.estimators.recording import predict_unrecorded
from streamgauge.learners.conformal.model import ConformalRegressor
from streamgauge.pool.fixed.pool import FixedPool
from streamgauge.pool.online.pool import Pool
from streamgauge.service.http.messages import Features
from streamgauge.service.saved_model import find_base_learner, get_columns, get_schema, is_frozen
from streamgauge.tabular.schema import Schema


class Prediction(Struct, omit_defaults=True, gc=False):
    """The response for one row. An unbounded end of the interval is encoded as null."""

    key: str | int
    prediction: Any
    probabilities: dict[str, float] | None = None
    lower: float | None = None
    upper: float | None = None
    member: str | None = None
    verdict: str | None = None


type Forecast = tuple[float, ...]
"""The prediction, the bounds and the label count of a model with intervals; otherwise empty."""


def create_served_model(model: Any) -> ServedModel:
    """Return the adapter for a `Learner` or a `FixedPool`."""
    match model:
        case Pool():
            return _ServedPool(model)
        case FixedPool():
            return _ServedFixedPool(model)
        case ConformalRegressor():
            return _ServedConformalRegressor(model)
    return ServedModel(model)


class ServedModel:
    """A learner. An ensemble records its experts' outputs, to weight them when the label arrives.

    Attributes
    ----------
    model
        The model, which is trained in place.
    schema
        The model's input schema, if it has one.
    max_pending
        The number of later rows after which the model itself forgets a row.
    """

    max_pending: float = math.inf

    def __init__(self, model: Any) -> None:
        self.model = model
        self.schema: Schema | None = None
        self.refresh_schema()

    def refresh_schema(self) -> None:
        """Update ``schema``, which a model creates or replaces when it learns."""
        # A wrapper may replace its learner.
        if self.schema is not None and self._learner is self.model:
            return
        self._learner: Any = find_base_learner(self.model)
        self.schema = schema = get_schema(self.model)
        columns = schema.columns if schema else get_columns(self.model) or ()
        has_other_names = columns and type(columns[0]) is not str
        self._names = {str(name): name for name in columns} if has_other_names else {}

    def convert_features(self, features: Features) -> Any:
        """Return the model's row. JSON has only text for names, which may be integers."""
        if self._names and type(features) is dict:
            return {self._names.get(name, name): value for name, value in features.items()}
        return features

    @property
    def task(self) -> str:
        """``"regression"`` or ``"classification"``."""
        return self.model.task  # type: ignore[no-any-return]

    @property
    def is_outlier_sensitive(self) -> bool:
        """Whether the model learns regression without standardizing, which clips outliers."""
        is_unscaled = not getattr(self._learner, "scale", False)
        return is_unscaled and self.task == "regression" and not is_frozen(self.model)

    def check_row(self, x: Any) -> None:
        """Raise `InputError` if the model rejects ``x``, and change nothing."""
        self.model.predict_batch([x])

    def predict_row(self, key: str | int, x: Any) -> tuple[Prediction, Forecast]:
        """Predict the next row. The forecast must be passed to `learn_row`."""
        model = getattr(self.model, "_model", self.model)  # the current model of a ResetOnDrift
        if hasattr(model, "forecast_one"):
            issued = model.forecast_one(x)
            result = Prediction(key, issued.prediction, lower=issued.lower, upper=issued.upper)
            return result, tuple(map(float, issued))
        if model.task == "regression":
            return Prediction(key, model.predict_one(x)), ()
        if hasattr(model, "rule"):  # a compiled learner
            probabilities = model.predict_proba_one(x)
            label = max(probabilities, key=probabilities.get, default=None)
        else:
            batch = model.predict_batch([x])
            label = batch.predictions.tolist()[0]
            probabilities = dict(zip(batch.classes, batch.values[0].tolist(), strict=True))
        return Prediction(key, label, _format_classes(probabilities)), ()

    def learn_row(self, key: str, x: Any, y: Any, forecast: Forecast) -> None:
        """Learn the label of a row that was predicted earlier."""
        self.model.learn_one(x, y)

    def release_row(self, key: str) -> None:
        """Forget a row whose label will not arrive."""

    def check_divergence(self, x: Any) -> None:
        """Raise `InputError` if the model's prediction for ``x`` is not finite."""
        if self.is_outlier_sensitive and not math.isfinite(
            predict_unrecorded(self._learner.predict_one, x)
        ):
            raise InputError("it diverges, so its predictions would not be finite.")


class _ServedConformalRegressor(ServedModel):
    """The calibration learns from the interval that was issued."""

    def learn_row(self, key: str, x: Any, y: Any, forecast: Forecast) -> None:
        self.model.learn_one(x, y, forecast=forecast)


class _ServedPool(ServedModel):
    """The pool keeps its pending rows under the same keys."""

    def __init__(self, model: Pool) -> None:
        super().__init__(model)
        self.max_pending = model.max_pending

    def predict_row(self, key: str | int, x: Any) -> tuple[Prediction, Forecast]:
        pool, result = self.model, Prediction(key, None)
        if pool.task == "classification":
            result.probabilities = _format_classes(pool.predict_proba_one(x))
        elif isinstance(pool.learner, ConformalRegressor):
            result.lower, result.upper = pool.predict_batch([x]).intervals[0].tolist()
        self.release_row(str(key))  # the saved pool may have served this key
        result.prediction = pool.serve(str(key), x)
        if result.lower is None or result.upper is None:
            return result, ()
        return result, (result.prediction, result.lower, result.upper, 0.0)

    def learn_row(self, key: str, x: Any, y: Any, forecast: Forecast) -> None:
        if not self.model.label(key, y):
            raise InputError(f"The pool no longer has the row of key {key!r}.")

    def release_row(self, key: str) -> None:
        self.model.label(key, None, 0.0)


class _ServedFixedPool(ServedModel):
    """Each row is routed with the window that ends at it. The members do not learn."""

    @property
    def task(self) -> str:
        return self.model.trained.task  # type: ignore[no-any-return]

    def check_row(self, x: Any) -> None:
        self.model.predict([x])

    def predict_row(self, key: str | int, x: Any) -> tuple[Prediction, Forecast]:
        batches = self.model.feed([x]), self.model.finish()
        batch = [batch for batch in batches if len(batch)][-1]
        prediction, member = batch.predictions.tolist()[-1], batch.members[-1]
        return Prediction(key, prediction, member=member, verdict=batch.verdicts[-1]), ()

    def learn_row(self, key: str, x: Any, y: Any, forecast: Forecast) -> None:
        pass


def _format_classes(probabilities: dict[Any, float]) -> dict[str, float]:
    return {str(label): probability for label, probability in probabilities.items()}
