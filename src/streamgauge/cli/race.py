"""``streamgauge race``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from streamgauge.cli.options import ReadOptionsGroup, RepeatedOption
from streamgauge.core.deferred_import import import_sklearn_base
from streamgauge.data.parsing.options import DEFAULT_READ_OPTIONS
from streamgauge.errors import InputError, check_count
lazy from streamgauge.data.loading import read_dataset
lazy from streamgauge.evaluate.race.race import Race
lazy from streamgauge.experiment.entrants import name_learners, resolve_task
lazy from streamgauge.experiment.race.learners import race_learners
lazy from streamgauge.experiment.race.logged_losses import race_logged_losses
lazy from streamgauge.experiment.race.logged_predictions import race_logged_predictions
lazy from streamgauge.experiment.race.metric import get_race_loss
lazy from streamgauge.report.pages.race import build_race_page, build_race_summary
lazy from streamgauge.report.render.output_directory import OutputDirectory
lazy from streamgauge.report.render.terminal import print_blocks, show_progress
lazy from streamgauge.service.console import print_json, print_note


def race(
    file: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    target: str | None = None,
    learner: RepeatedOption = (),
    prediction: RepeatedOption = (),
    loss: RepeatedOption = (),
    task: Literal["regression", "classification"] | None = None,
    metric: str | None = None,
    positive_label: str | None = None,
    weight: str | None = None,
    delay: int = 0,
    warm_up: int = 0,
    alpha: float = 0.05,
    check_losses: Annotated[bool, Parameter(negative="--no-check-losses")] = True,
    out: Path | None = None,
    json: bool = False,
    read_options: ReadOptionsGroup = DEFAULT_READ_OPTIONS,
) -> None:
    """Compare learners on one stream with an anytime-valid test.

    Parameters
    ----------
    file
        A file of rows in time order, or - for standard input.
    target
        The column to predict. Required with --prediction; otherwise the last column by default.
    learner
        A learner name such as blend, optionally with parameters as in rls:forgetting=0.99, or an
        import path. frozen:FILE is a saved model that does not learn. NAME=SPEC sets a display
        name. Pass two or more.
    prediction
        Instead of --learner: a column of logged values, labels or, for two classes, probabilities.
        Pass two or more.
    loss
        Instead of --learner: a column of logged losses, where lower is better. Pass two or more.
    task
        By default it is inferred from the metric or the learners, or else from the target.
    metric
        mse (the default) or mae for regression; accuracy (the default), log_loss or brier_score
        for classification.
    positive_label
        The class whose probability is logged. The default is 1, for labels 0 and 1 or -1 and 1.
    weight
        With --learner: a column of sample weights, for learning and for the losses.
    delay
        The number of rows between a prediction and the arrival of its label.
    warm_up
        The number of initial rows that are not scored. Choose it before seeing the results.
    alpha
        The probability of ever declaring a leader among equally good learners.
    check_losses
        Reject --loss columns that look like predictions.
    out
        The output directory for the report.
    json
        Print the result as JSON.
    """
    if sum(map(bool, (learner, prediction, loss))) != 1:
        raise InputError("Pass two or more of either --learner, --prediction or --loss.")
    if loss and (target or task or metric or delay):
        raise InputError(
            "--target, --task, --metric and --delay apply to --learner, not --loss. For columns of "
            "predictions, use --prediction instead of --loss."
        )
    if prediction and (delay or not target):
        raise InputError("--prediction requires --target, and does not accept --delay.")
    if positive_label is not None and not prediction:
        raise InputError("--positive-label requires --prediction.")
    if weight is not None and not learner:
        raise InputError("--weight requires --learner.")
    check_count("delay", delay, 0)
    if learner:
        import_sklearn_base()
    specs = name_learners(learner) if learner else {}
    comparison = Race(specs or prediction or loss, alpha, warm_up=warm_up)
    output_directory = None if out is None else OutputDirectory(out)
    if loss:
        notes = race_logged_losses(comparison, file, read_options, check_losses=check_losses)
    elif target and prediction:
        notes = race_logged_predictions(
            comparison,
            file,
            target,
            read_options,
            task=task,
            metric_name=metric,
            positive_label=positive_label,
        )
    else:
        with show_progress("Racing") as update_progress:
            task = resolve_task(task, metric, specs)
            dataset = read_dataset(file, target, read_options, task=task, weight=weight)
            row_loss = get_race_loss(dataset.task, metric)
            notes = [
                *dataset.notes,
                *race_learners(comparison, specs, dataset, row_loss, delay, update_progress),
            ]
    if not comparison.rows:
        raise InputError(
            f"No row was scored: each is within --warm-up {warm_up}, precedes the first label or "
            "has a missing value."
        )
    if notes:
        print_note(" ".join(notes))
    standing = comparison.standing()
    if json:
        print_json(standing.to_dict() | {"notes": notes})
    else:
        print_blocks(build_race_summary(standing))
    if output_directory is not None:
        print_note(f"Wrote {build_race_page(standing, notes).write(output_directory)}")
