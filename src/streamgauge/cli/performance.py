"""``streamgauge performance``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from streamgauge.cli.options import (
    ReadOptionsGroup,
    RepeatedOption,
    RuntimeOptionsGroup,
)
from streamgauge.data.parsing.options import DEFAULT_READ_OPTIONS
from streamgauge.errors import InputError, check_count
from streamgauge.service.options import DEFAULT_RUNTIME_OPTIONS
lazy from streamgauge.service.log_columns import LogColumns
lazy from streamgauge.service.performance import EstimatorOptions, track_performance

EXIT_DEGRADATION = 1


def performance(
    reference: Annotated[Path, Parameter(allow_leading_hyphen=True)],
    feed: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    target: str,
    prediction: str,
    probability: RepeatedOption = (),
    labels: Path | None = None,
    key: str | None = None,
    reference_rows: int | None = None,
    metric: Literal["accuracy", "f1", "f1_macro", "mae", "mse", "rmse"] | None = None,
    positive_label: str | None = None,
    classes: RepeatedOption = (),
    window: int = 500,
    margin: float = 0.1,
    false_alarm_every: int = 100_000,
    max_pending: int = 100_000,
    fail_on_degradation: bool = False,
    json: bool = False,
    runtime_options: RuntimeOptionsGroup = DEFAULT_RUNTIME_OPTIONS,
    read_options: ReadOptionsGroup = DEFAULT_READ_OPTIONS,
) -> int:
    """Measure a deployed model's performance where it has labels, and estimate it elsewhere.

    Prints a line for each window and for each degradation event, and then a summary.

    Parameters
    ----------
    reference
        A file of features, predictions and labels, from rows that the model was not trained on.
        Without FEED, it is the whole log, and its first rows are the reference.
    feed
        Later features and predictions: a file, - for standard input, or kafka://HOST:PORT/TOPIC.
        It may have the target column, with a missing value where there is no label.
    target
        The column of labels.
    prediction
        The column of predicted values or classes.
    probability
        A column of probabilities. Repeat it for each class, or give one column: the probability of
        the predicted class, or of either of two classes.
    labels
        A file with the key and target columns, in any order of rows. It may grow at any time.
    key
        The column that identifies a row, in the feed and in --labels.
    reference_rows
        Use this many first rows of REFERENCE. The default is all or, without FEED, a quarter of
        them, up to 5,000.
    metric
        The default is accuracy for classes, and mae for numbers.
    positive_label
        The positive class for f1. The default is the greater of two classes.
    classes
        The class of a --probability column, repeated in the same order. By default, classes are
        matched with the column names, or else are in sorted order.
    window
        The number of rows in a window.
    margin
        Performance is degraded if the error exceeds the reference's by more than this fraction.
    false_alarm_every
        Allow at most about one false event in this many rows.
    max_pending
        The number of latest rows that can still receive a label.
    fail_on_degradation
        Exit with status 1 if there was an event, or if performance is still degraded at the end.
    json
        Print each result as a line of JSON.
    """
    if labels is not None and key is None:
        raise InputError("--labels requires --key, the column that identifies a row in both files.")
    if reference_rows is not None:
        check_count("--reference-rows", reference_rows)
    options = EstimatorOptions(
        metric,
        positive_label,
        classes,
        window,
        margin,
        false_alarm_every,
        max_pending,
        reference_rows,
    )
    has_degradation = track_performance(
        reference,
        feed,
        labels,
        LogColumns(target, prediction, probability, key),
        options,
        read_options=read_options,
        runtime_options=runtime_options,
        as_json=json,
    )
    return EXIT_DEGRADATION if fail_on_degradation and has_degradation else 0
