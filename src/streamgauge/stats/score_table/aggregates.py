"""Detection of aggregate rows and columns, such as means, which must not be ranked."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.errors import format_names
from streamgauge.stats.score_table.entries import ScoreEntries
from streamgauge.tabular.column_names import split_words

_AVERAGE_WORDS = {"mean", "average", "avg", "median", "geomean", "gmean"}
_EXTREMUM_WORDS = {"best", "worst", "min", "max", "minimum", "maximum"}
_AGGREGATE_WORDS = {
    *_AVERAGE_WORDS,
    *_EXTREMUM_WORDS,
    *("rank", "ranking", "win", "overall", "total", "sum", "std", "stdev", "stddev", "sd"),
    *("meanrank", "avgrank", "averagerank", "meanscore", "avgscore"),
}
# Words that may accompany those above. "accuracie" and "losse" are the stems of plurals.
_STOP_WORDS = {
    *("score", "accuracy", "accuracie", "acc", "error", "loss", "losse", "tie", "value"),
    *("mse", "rmse", "mae", "auc", "f1", "r2", "result", "performance", "dev", "friedman"),
    *("geo", "geometric", "arithmetic", "grand", "all", "of", "no", "number", "dataset"),
}
_POSSIBLE_MODEL_NAMES = {*_AVERAGE_WORDS, *_EXTREMUM_WORDS, "sd", "all"}


def drop_aggregates(entries: ScoreEntries, keep: Collection[str]) -> ScoreEntries:
    """Remove aggregate rows and columns whose names are not in ``keep``, and add notes.

    An unambiguous name such as 'Avg. rank' is sufficient. A name that a dataset or a model can
    also have, such as 'mean_shift', 'ALL' or the baseline 'mean', is removed only if its scores
    equal a statistic of the other scores.
    """
    row_candidates = _find_candidates(entries.datasets, keep)
    column_candidates = _find_candidates(entries.models, keep)
    if not row_candidates and not column_candidates:
        return entries
    values = entries.average_by_key(entries.scores)
    by_dataset = np.delete(values, column_candidates, axis=1)
    by_model = np.delete(values, row_candidates, axis=0).T
    # pandas' margins weight all runs equally, so they can differ from the means of the averages.
    margins = {"All"}.intersection(entries.datasets, entries.models)
    rows = [
        i
        for i in row_candidates
        if entries.datasets[i] in margins
        or _is_aggregate_name(entries.datasets[i])
        or _matches_statistic(by_dataset, i, row_candidates)
    ]
    columns = [
        j
        for j in column_candidates
        if entries.models[j] in margins
        or (_is_aggregate_name(entries.models[j]) and not _is_possible_model(entries.models[j]))
        or _matches_statistic(by_model, j, column_candidates)
    ]
    notes = list(entries.notes)
    if excluded := [entries.datasets[i] for i in rows] + [entries.models[j] for j in columns]:
        names = format_names(dict.fromkeys(excluded))
        notes.append(f"Excluded as aggregates: {names} (--keep overrides).")
    ambiguous = [entries.datasets[i] for i in row_candidates if i not in rows]
    retained_models = (entries.models[j] for j in column_candidates if j not in columns)
    ambiguous += [name for name in retained_models if _is_possible_model(name) and name != "mean"]
    if ambiguous:
        notes.append(f"Included, although named like aggregates: {format_names(ambiguous)}.")
    return replace(entries.drop_indices(rows, columns), notes=tuple(notes))


def _extract_stems(name: str) -> set[str]:
    return {word if word in _STOP_WORDS else word.removesuffix("s") for word in split_words(name)}


def _find_candidates(names: Sequence[str], keep: Collection[str]) -> list[int]:
    """Return the indices of the names that contain an aggregate word."""
    return [
        i
        for i, name in enumerate(names)
        if (_extract_stems(name) & _AGGREGATE_WORDS or split_words(name) == ["all"])
        and name not in keep
    ]


def _is_aggregate_name(name: str) -> bool:
    return _extract_stems(name) <= _AGGREGATE_WORDS | _STOP_WORDS and split_words(name) != ["all"]


def _is_possible_model(name: str) -> bool:
    return len(split_words(name)) == 1 and _extract_stems(name) <= _POSSIBLE_MODEL_NAMES


def _matches_statistic(values: FloatArray, row_index: int, candidates: list[int]) -> bool:
    """Return whether a row equals, up to rounding, a column-wise statistic of other rows.

    The other rows are either all that are not ``candidates``, or all that precede it.
    """
    for other_rows in (np.delete(values, candidates, axis=0), values[:row_index]):
        is_finite = np.isfinite(values[row_index]) & np.isfinite(other_rows).all(axis=0)
        if len(other_rows) < 2 or not is_finite.any():
            continue
        row, others = values[row_index, is_finite], other_rows[:, is_finite]
        tolerance = max(_infer_precision(row), _infer_precision(others)) + 1e-3 * np.abs(row)
        if not (np.ptp(others, axis=0) > 4 * tolerance).any():
            continue  # the rows are so similar that any of them would match
        with warnings.catch_warnings(action="ignore"):  # logarithms of nonpositive scores
            reductions = (np.mean, np.median, np.min, np.max, np.sum)
            statistics = [reduce(others, axis=0) for reduce in reductions]
            statistics.append(np.exp(np.log(others).mean(axis=0)))
        if any((np.abs(row - statistic) <= tolerance).all() for statistic in statistics):
            return True
    return False


def _infer_precision(values: FloatArray) -> float:
    """Return the decimal unit to which ``values`` were rounded, or 0 if they were not."""
    small = values[np.abs(values) < 1e15]
    return next((10.0**-n for n in range(9) if (np.round(small, n) == small).all()), 0.0)
