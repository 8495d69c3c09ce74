"""Adaptation of any online model to the `Learner` protocol."""

from collections.abc import Hashable, Sequence
from typing import Any, cast

from streamgauge.errors import InputError
from streamgauge.estimators.frozen import FrozenModel, is_fitted_batch_model
from streamgauge.estimators.introspection import get_declared_task, is_learner
from streamgauge.estimators.meta_estimator import MetaEstimator
from streamgauge.estimators.protocol import Learner
from streamgauge.estimators.third_party import ThirdPartyEstimator
from streamgauge.tabular.targets import Task


def as_learner(
    model: Any, task: Task | None = None, classes: Sequence[Hashable] = (), *, encode: bool = False
) -> Learner:
    """Return ``model`` if it is a `Learner`, or else a wrapper that trains it in place.

    Parameters
    ----------
    model
        A `Learner`, or a model with ``learn_one`` and ``predict_one``, or with ``partial_fit`` and
        ``predict``. A fitted model with only ``predict`` becomes a `FrozenModel`.
    task
        The task of a model that declares none. The default is regression.
    classes
        Every label, which scikit-learn's classifiers require in advance.
    encode
        Whether a model with ``learn_one`` receives one-hot encoded text and imputed missing values
        instead of the original ones. A model with ``partial_fit`` always does. A pool is reset,
        and passes the option to its learner.
    """
    declared_task = get_declared_task(model)
    if task and declared_task and task != declared_task:
        raise InputError(
            f"{type(model).__name__} is for {declared_task}, but the data is for {task}."
        )
    if task and not declared_task and hasattr(model, "set_task") and is_learner(model):
        model.set_task(task)  # a pool without a learner
    if encode and isinstance(model, MetaEstimator) and is_learner(model):
        inner_model = model.get_params(deep=False)["learner"]
        if inner_model is not None and not is_learner(inner_model):
            model.set_params(learner=as_learner(inner_model, declared_task, classes, encode=True))
    if is_learner(model):
        return cast("Learner", model)
    if is_fitted_batch_model(model):
        return FrozenModel(model, task)
    return ThirdPartyEstimator(model, task or declared_task or "regression", classes, encode)
