"""Reduction of a table in any supported layout to one score per dataset and model."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from streamgauge.array_types import BoolArray, FloatArray
from streamgauge.errors import InputError, create_unknown_name_error, format_names
from streamgauge.stats.inference.ties import compute_magnitudes
from streamgauge.stats.score_table.aggregates import drop_aggregates
from streamgauge.stats.score_table.column_roles import ColumnOptions
from streamgauge.stats.score_table.entries import ScoreEntries, compute_group_means
from streamgauge.stats.score_table.layouts import extract_entries
from streamgauge.stats.score_table.markers import check_no_sentinel
from streamgauge.stats.score_table.repeats import (
    describe_averaging,
    find_incomplete_keys,
    has_unlabeled_repeats,
)
from streamgauge.stats.score_table.units import check_single_unit, check_unmarked_percentages

ScoreDirection = Literal["lower", "higher"]
MissingScorePolicy = Literal["refuse", "worst", "drop-models"]
CurveReduction = Literal["last", "mean"]

MAX_MODELS = 300
MAX_DIFFERENCES = 100_000_000
_MISSING_SCORE_HINT = (
    "Fill them in, rank them last (--gaps worst) or exclude those models (--gaps drop-models)."
)


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """The scores to rank, without missing values.

    Attributes
    ----------
    values
        The scores, with shape ``(len(datasets), len(models))``.
    datasets, models
        The names of the rows and of the columns.
    magnitudes
        The mean absolute value of the runs in each score, which sets its tolerance for ties.
    deviations
        The sample standard deviation of the runs in each score; NaN for a single run.
    notes
        Sentences that describe what was averaged, excluded or imputed.
    has_unlabeled_repeats
        Whether rows were averaged that no column distinguishes.
    """

    values: FloatArray
    datasets: tuple[str, ...]
    models: tuple[str, ...]
    magnitudes: FloatArray
    deviations: FloatArray
    notes: tuple[str, ...] = ()
    has_unlabeled_repeats: bool = False

    @property
    def has_repeats(self) -> bool:
        """Whether any score is the mean of several finite runs."""
        return bool(np.isfinite(self.deviations).any())


def build_score_table(
    scores: Any,
    better: ScoreDirection,
    columns: ColumnOptions,
    curve: CurveReduction | None,
    missing_policy: MissingScorePolicy,
    uneven_runs: bool,
) -> ScoreTable:
    """Parse ``scores``, reduce curves and repeats, and handle missing scores. See `rank`."""
    if missing_policy not in get_args(MissingScorePolicy):
        raise create_unknown_name_error("gaps policy", missing_policy, get_args(MissingScorePolicy))
    if curve not in (None, *get_args(CurveReduction)):
        raise create_unknown_name_error("curve reduction", curve, get_args(CurveReduction))
    worst_score = np.inf if better == "lower" else -np.inf
    failed_score = np.nan if missing_policy == "drop-models" else worst_score
    entries, confirmed_names = extract_entries(scores, columns, failed_score)
    _check_shape(*entries.shape)
    entries = drop_aggregates(entries, confirmed_names)
    _check_shape(*entries.shape)
    if (infinite_keys := entries.keys[entries.scores == -worst_score]).size:
        raise InputError(
            f"With better={better!r}, a score of {-worst_score} would rank first: "
            f"{entries.format_keys(infinite_keys)}. Mark a failed run with {worst_score}."
        )
    check_no_sentinel(entries, better, columns.keep)
    check_single_unit(entries, columns.keep)
    # The names of a nested dict, which compare passes, are confirmed: large losses need no note.
    accepted_models = confirmed_names if better == "lower" else columns.keep
    unit_notes = check_unmarked_percentages(entries, better, accepted_models)
    entries = _reduce_curves(replace(entries, notes=(*entries.notes, *unit_notes)), curve)
    table = _average_repeats(entries)
    is_missing = np.isnan(table.values)
    if missing_policy == "refuse" and is_missing.any():
        names = entries.format_keys(np.flatnonzero(is_missing))
        raise InputError(f"Scores are missing: {names}. {_MISSING_SCORE_HINT}")
    if not uneven_runs and (incomplete_keys := find_incomplete_keys(entries)).size:
        if missing_policy == "refuse":
            raise InputError(
                f"Runs are missing that other models have: {entries.format_keys(incomplete_keys)}. "
                f"{_MISSING_SCORE_HINT} If they are missing for reasons unrelated to their scores, "
                "pass --uneven-runs."
            )
        is_missing.flat[incomplete_keys] = True
    if not is_missing.any():
        return table
    if missing_policy == "drop-models":
        return _drop_incomplete_models(table, is_missing)
    note = f"Missing scores rank last: {entries.format_keys(np.flatnonzero(is_missing))}."
    values = np.where(is_missing, worst_score, table.values)
    return replace(table, values=values, notes=(*table.notes, note))


def _check_shape(dataset_count: int, model_count: int) -> None:
    if model_count < 2:
        raise InputError(f"A ranking requires at least two models, not {model_count}.")
    if dataset_count < 2:
        raise InputError(
            f"A ranking requires at least two datasets, not {dataset_count}. Folds and seeds are "
            "not datasets; to compare learners on one stream, use race."
        )
    if model_count > MAX_MODELS:
        raise InputError(
            f"At most {MAX_MODELS} models can be ranked, not {model_count:,}. "
            "Check that the table is not transposed."
        )
    if (difference_count := dataset_count * model_count * (model_count - 1) // 2) > MAX_DIFFERENCES:
        raise InputError(
            f"{dataset_count:,} datasets and {model_count} models give {difference_count:,} paired "
            f"differences (datasets times pairs). The maximum is {MAX_DIFFERENCES:,}."
        )


def _reduce_curves(entries: ScoreEntries, curve: CurveReduction | None) -> ScoreEntries:
    """Reduce the learning curve of each dataset, model and run to one score."""
    if entries.steps is None:
        if curve is not None:
            raise InputError(f"curve={curve!r} requires a step column. Set --step.")
        return entries
    run_count = entries.run_ids.max() + 1
    curve_ids, inverse = np.unique(entries.keys * run_count + entries.run_ids, return_inverse=True)
    keys, run_ids = np.divmod(curve_ids, run_count)
    last_steps = np.full(len(curve_ids), -np.inf)
    np.maximum.at(last_steps, inverse, entries.steps)
    if (is_last := entries.steps == last_steps[inverse]).all():
        return entries
    if curve is None:
        raise InputError(
            f"The table appears to contain learning curves over {entries.step_column!r}. Set "
            "--curve last or --curve mean or, if its values identify repeated runs, pass the "
            "column to --repeat."
        )
    reduction = "last value" if curve == "last" else "mean"
    notes = [
        *entries.notes,
        f"Each score is the {reduction} of its learning curve over {entries.step_column!r}.",
    ]
    dataset_indices = keys // len(entries.models)
    dataset_last_steps = np.full(len(entries.datasets), -np.inf)
    np.maximum.at(dataset_last_steps, dataset_indices, last_steps)
    if (truncated_keys := keys[last_steps < dataset_last_steps[dataset_indices]]).size:
        notes.append(
            "These curves end early, so their scores are not directly comparable: "
            f"{entries.format_keys(truncated_keys)}."
        )
    mask = is_last | (curve == "mean")
    scores = compute_group_means(inverse[mask], entries.scores[mask], len(curve_ids))
    return ScoreEntries(entries.datasets, entries.models, keys, scores, run_ids, tuple(notes))


def _average_repeats(entries: ScoreEntries) -> ScoreTable:
    """Average the runs of each dataset and model. Missing scores are still NaN in the result."""
    return ScoreTable(
        values=entries.average_by_key(entries.scores),
        datasets=entries.datasets,
        models=entries.models,
        magnitudes=np.nan_to_num(entries.average_by_key(compute_magnitudes(entries.scores))),
        deviations=entries.compute_deviations(),
        notes=(*entries.notes, *describe_averaging(entries)),
        has_unlabeled_repeats=has_unlabeled_repeats(entries),
    )


def _drop_incomplete_models(table: ScoreTable, is_missing: BoolArray) -> ScoreTable:
    complete_indices = np.flatnonzero(~is_missing.any(axis=0))
    _check_shape(len(table.datasets), len(complete_indices))
    models = tuple(table.models[j] for j in complete_indices)
    excluded = format_names(model for model in table.models if model not in models)
    return replace(
        table,
        values=table.values[:, complete_indices],
        models=models,
        magnitudes=table.magnitudes[:, complete_indices],
        deviations=table.deviations[:, complete_indices],
        notes=(*table.notes, f"Excluded because of missing scores: {excluded}."),
    )
