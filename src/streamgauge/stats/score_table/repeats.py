"""Checks on repeated runs (seeds and folds) before they are averaged."""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.errors import InputError, format_names
from streamgauge.stats.score_table.entries import ScoreEntries
from streamgauge.stats.score_table.metadata_columns import is_integer_valued


def find_incomplete_keys(entries: ScoreEntries) -> IntArray:
    """Return the keys that lack a run which both their dataset and their model have elsewhere.

    This permits a model with a single run next to models with several seeds, and datasets with
    different numbers of folds.
    """
    counts = entries.count_by_key()
    dataset_maxima = counts.max(axis=1, keepdims=True).clip(1)
    model_fractions = (counts / dataset_maxima).max(axis=0)
    expected = np.minimum(counts.max(axis=0), np.floor(model_fractions * dataset_maxima + 1e-9))
    run_count = entries.run_ids.max() + 1
    # Counts cannot detect a model that lacks equally many runs on every dataset. Run identifiers
    # can, if different keys use the same ones.
    if 1 < run_count <= 2 * counts.max():
        i, j = np.divmod(entries.keys, len(entries.models))
        dataset_runs, model_runs = (np.zeros((size, run_count)) for size in counts.shape)
        dataset_runs[i, entries.run_ids] = model_runs[j, entries.run_ids] = 1
        common_counts = np.minimum(dataset_runs @ model_runs.T, dataset_maxima)
        is_crossed = np.array_equal(dataset_runs.sum(axis=1, keepdims=True), dataset_maxima)
        expected = common_counts if is_crossed else np.maximum(expected, common_counts)
    return np.flatnonzero((counts > 0) & (counts < expected))


def has_unlabeled_repeats(entries: ScoreEntries) -> bool:
    """Return whether a dataset and model have several rows that no column distinguishes."""
    if entries.varying_columns or np.bincount(entries.keys).max() < 2:
        return False
    run_keys = entries.keys * (entries.run_ids.max() + 1) + entries.run_ids
    return len(np.unique(run_keys)) < len(run_keys)


def describe_averaging(entries: ScoreEntries) -> list[str]:
    """Return a note on the averaged rows, or an empty list if no rows are averaged."""
    counts = entries.count_by_key()
    if (max_count := counts.max()) < 2:
        return []
    min_count = counts[counts > 0].min()
    count_range = f"{max_count:,}" if min_count == max_count else f"{min_count:,} to {max_count:,}"
    note = f"Averaged {count_range} rows per dataset and model into one score."
    if entries.varying_columns:
        columns = format_names(entries.varying_columns)
        note += f" They differ in {columns}; for learning curves, set --step."
    elif has_unlabeled_repeats(entries):
        note += " No seed or fold column distinguishes them; check that they are repeated runs."
    has_fewer_runs = ((counts > 0) & (counts < counts.max(axis=1, keepdims=True))).any(axis=0)
    if has_fewer_runs.any():
        models = format_names(entries.models[j] for j in np.flatnonzero(has_fewer_runs))
        note += f" Models with fewer runs than others: {models}."
    return [note]


def check_repeat_labels(column: Hashable, categories: Sequence[str]) -> None:
    """Require labels that differ only in digits or single letters, as 'try a' and 'try b' do.

    Labels that differ in whole words, such as 'accuracy' and 'time', denote different quantities.
    """
    stems = {re.sub(r"[\W\d_]|\b\w\b", "", label.replace("_", " ")) for label in categories}
    if len(stems) > 1:
        raise InputError(
            f"Column {column!r} mixes {format_names(categories)}. Filter the table to one of "
            "these values or, if they are repeated runs to average, pass the column to --repeat."
        )


def check_repeat_numbers(
    column: Hashable, values: FloatArray, keys: IntArray, has_run_column: bool
) -> None:
    """Reject a hyperparameter, whose settings are different models and not repeated runs.

    One model has all of its values, unlike those of a measurement. Consecutive integers are run
    numbers, and other integers may be seeds unless another column identifies the runs.
    """
    levels, indices = np.unique(values, return_inverse=True)
    level_counts = np.bincount(np.unique(keys * len(levels) + indices) // len(levels))
    may_be_runs = is_integer_valued(levels) and (not has_run_column or (np.diff(levels) == 1).all())
    if level_counts.max() == len(levels) and not may_be_runs:
        raise InputError(
            f"Rows of one model and dataset differ in {column!r} ({levels[0]:g}, {levels[1]:g}). "
            "If it is a hyperparameter, add it to the model names. Otherwise pass it to --step for "
            "learning curves, or to --repeat for repeated runs."
        )
