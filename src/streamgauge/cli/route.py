"""``streamgauge route``."""

from typing import Annotated, Literal

from cyclopts import Parameter

from streamgauge.cli.options import (
    FeedArgument,
    ModelOptionsGroup,
    ReadOptionsGroup,
    RuntimeOptionsGroup,
)
from streamgauge.data.parsing.options import DEFAULT_READ_OPTIONS
from streamgauge.errors import InputError
from streamgauge.service.model_options import DEFAULT_MODEL_OPTIONS
from streamgauge.service.options import DEFAULT_RUNTIME_OPTIONS
lazy from streamgauge.service.route import TrainingOptions, route_feed


def route(
    feed: FeedArgument,
    /,
    *,
    target: str | None = None,
    concept: Annotated[tuple[str, ...], Parameter(consume_multiple=False, show_default=False)] = (),
    model: Annotated[tuple[str, ...], Parameter(consume_multiple=False, show_default=False)] = (),
    train: str | None = None,
    method: Literal["rank", "pcdd"] = "rank",
    learner: str | None = None,
    task: Literal["regression", "classification"] | None = None,
    window: int | None = None,
    seed: int = 0,
    json: bool = False,
    runtime_options: RuntimeOptionsGroup = DEFAULT_RUNTIME_OPTIONS,
    model_options: ModelOptionsGroup = DEFAULT_MODEL_OPTIONS,
    read_options: ReadOptionsGroup = DEFAULT_READ_OPTIONS,
) -> None:
    """Train a model for each concept, and predict each row of a feed with the matching model.

    Prints CSV with the columns row, prediction, member and verdict (known, mixture or novel).

    Parameters
    ----------
    feed
        A file of unlabeled rows in time order, - for standard input, or kafka://HOST:PORT/TOPIC.
    target
        The column to predict. With --model it is optional, and only excluded from the features.
    concept
        NAME=FILE, the labeled rows of a concept. Repeat it for each concept.
    model
        NAME=FILE, the fitted model of a concept, which is used as it is. The concept's rows then
        need no labels. Repeat it for each concept.
    train
        Instead of --concept: one labeled file, which x-means clusters into at most 12 concepts.
    method
        How a member is selected: by rank scores, or by the rule of the PCDD paper.
    learner
        A learner name or an import path, such as softmax or sklearn.ensemble.AdaBoostClassifier.
        The default is gradient-boosted trees.
    task
        By default it is inferred from the target.
    window
        The window size in rows. The default is 100, or 50 for pcdd.
    seed
        The random seed for the models, the clustering and the resampling.
    json
        Print each row as a line of JSON.
    """
    if bool(concept) == (train is not None):
        raise InputError("Pass either --concept NAME=FILE for each concept, or --train FILE.")
    route_feed(
        feed,
        TrainingOptions(
            concept, train, target, method, learner, task, window, seed, model, model_options
        ),
        read_options=read_options,
        runtime_options=runtime_options,
        as_json=json,
    )
