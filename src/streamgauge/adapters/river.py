"""River estimators that wrap streamgauge's learners, for River's pipelines and evaluation."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from streamgauge import learners
from streamgauge.errors import InputError

try:
    from river import base
except ImportError:
    raise ImportError("The River adapter requires the extra 'river'.") from None


# Saved pickles refer to the subclasses and their attributes by name, so do not rename them.
class _Adapter(base.Estimator):
    def __init__(self, learner: Any) -> None:
        self.learner = learner
        # River clones by copying the constructor's arguments, so `learner` must stay unchanged.
        self.model_ = deepcopy(learner)

    def learn_one(self, x: dict[Any, Any], y: Any, w: float = 1.0) -> None:
        """Update the model with the features ``x``, the target ``y`` and the weight ``w``."""
        self.model_.learn_one(x, y, *(() if w == 1 else (w,)))

    def predict_one(self, x: dict[Any, Any], **_: Any) -> Any:
        """Predict the target for the features ``x``."""
        return self.model_.predict_one(x)


class RiverRegressor(_Adapter, base.Regressor):
    """A River regressor that delegates to a streamgauge regressor. See `to_river`.

    Parameters
    ----------
    learner
        The regressor. It is copied to ``model_``, and only the copy is trained.
    """

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"learner": learners.RLS()}


class RiverClassifier(_Adapter, base.Classifier):
    """A River classifier that delegates to a streamgauge classifier. See `to_river`.

    Parameters
    ----------
    learner
        The classifier. It is copied to ``model_``, and only the copy is trained.
    """

    def predict_proba_one(self, x: dict[Any, Any], **_: Any) -> dict[Any, float]:
        """Predict the probability of each class for the features ``x``."""
        return dict(self.model_.predict_proba_one(x))

    @property
    def _multiclass(self) -> bool:
        return True

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"learner": learners.Softmax()}


def to_river(learner: Any) -> RiverRegressor | RiverClassifier:
    """Wrap a learner or a pool as a River estimator.

    Parameters
    ----------
    learner
        The learner or pool. It is not modified: the result trains a copy, ``model_``.

    Returns
    -------
    RiverRegressor or RiverClassifier
        The estimator for the learner's task.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics, preprocessing
    >>> model = preprocessing.MinMaxScaler() | to_river(learners.RLS())
    >>> evaluate.progressive_val_score(datasets.TrumpApproval(), model, metrics.MAE()).get() < 1
    True
    """
    task = getattr(learner, "task", None)
    if task not in ("regression", "classification"):
        raise InputError(f"learner must be a streamgauge learner or pool, not {learner!r}.")
    return RiverRegressor(learner) if task == "regression" else RiverClassifier(learner)
