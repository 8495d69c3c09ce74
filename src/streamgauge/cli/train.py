"""``streamgauge train``."""

from pathlib import Path
from typing import Literal

from streamgauge.cli.options import FeedArgument, ModelOptionsGroup, ReadOptionsGroup
from streamgauge.core.deferred_import import import_sklearn_base
from streamgauge.data.parsing.options import DEFAULT_READ_OPTIONS
from streamgauge.service.model_options import DEFAULT_MODEL_OPTIONS
lazy from streamgauge.service.train import TrainOptions, train_model


def train(
    file: FeedArgument,
    /,
    *,
    target: str,
    model: Path,
    learner: str | None = None,
    task: Literal["regression", "classification"] | None = None,
    key: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
    model_options: ModelOptionsGroup = DEFAULT_MODEL_OPTIONS,
    read_options: ReadOptionsGroup = DEFAULT_READ_OPTIONS,
) -> None:
    """Train a model in one pass over a file, or continue a saved model.

    Parameters
    ----------
    file
        A file of labeled rows in time order, or - for standard input.
    target
        The column to predict.
    model
        The file to save the model to. If it exists, its model continues learning.
    learner
        A learner name or an import path, such as arf, pool or conformal:rls. The default is blend.
    task
        By default it is the learner's task, or is inferred from the target.
    key
        The column that identifies a row. It is not a feature.
    seed
        The random seed for a new model.
    overwrite
        Replace an existing model with a new one, instead of continuing it.
    """
    import_sklearn_base()
    options = TrainOptions(target, learner, task, key, seed, overwrite)
    train_model(file, model, options, model_options, read_options)
