"""A race between a file's columns of logged losses."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.data.parsing.options import ReadOptions
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.data.reader.reader import Reader
from streamgauge.errors import InputError, create_unknown_name_error
from streamgauge.evaluate.race.race import Race
from streamgauge.tabular.column_names import find_column, split_words

_LOSS_WORDS = {"loss", "losses", "logloss", "error", "errors", "err", "mse", "mae", "nll", "brier"}
_PREDICTION_WORDS = {"pred", "preds", "predicted", "prediction", "predictions", "forecast"}
_PREDICTION_WORDS |= {"yhat", "hat", "prob", "proba", "probability"}
_TARGET_WORDS = {"y", "target", "label", "actual", "truth", "true", "observed", "outcome"}
_MIN_SAMPLE_ROWS = 30
_MIN_CORRELATION = 0.5
_MAX_SCALE_RATIO = 2.5


def race_logged_losses(
    race: Race, path: str | PathLike[str], options: ReadOptions, *, check_losses: bool = True
) -> list[str]:
    """Update ``race`` with the file's columns named in ``race.names``. Return notes.

    With ``check_losses``, columns that look like predictions are rejected, or cause a warning if
    the evidence is weaker.
    """
    file = OpenFile(path, options)
    with file.add_error_context():
        columns = find_distinct_columns(file, race.names, "--loss options")
        warnings = _check_loss_columns(file, columns) if check_losses else []
    with open_columns(file, columns, options) as reader:
        for table in reader:
            if table.categories:
                name = table.columns[next(iter(table.categories))]
                raise InputError(
                    f"The loss column {name!r} must be numeric, but contains text. For predicted "
                    "labels, use --target and --prediction."
                )
            race.update_many(table.select(columns).values)
    return [*warnings, *reader.notes]


def find_distinct_columns(file: OpenFile, names: Sequence[str], description: str) -> list[str]:
    """Return the file's spelling of each name. ``description`` names the options, for errors."""
    columns = []
    for name in names:
        if (column := find_column(name, file.names)) is None:
            raise create_unknown_name_error("column", name, file.names)
        if column in columns:
            raise InputError(f"Two {description} refer to the same column, {column!r}.")
        columns.append(column)
    return columns


def open_columns(file: OpenFile, columns: Sequence[str], options: ReadOptions) -> Reader:
    """Return a reader of only ``columns``."""
    unused_columns = tuple(name for name in file.names if name not in columns)
    return Reader(file, replace(options, drop=unused_columns))


def _check_loss_columns(file: OpenFile, columns: Sequence[str]) -> list[str]:
    """Look for predictions among ``columns``, by their names and by the file's first rows."""
    suspects = [name for name in columns if not _contains_word(name, _LOSS_WORDS)]
    others = [n for n in file.names if n not in columns and not _contains_word(n, _LOSS_WORDS)]
    samples = {name: _parse_sample(file, name) for name in (suspects and [*suspects, *others])}
    matches = [
        (name, other)
        for other in sorted(others, key=lambda name: not _contains_word(name, _TARGET_WORDS))
        for name in suspects
        if _is_prediction_of(samples[name], samples[other])
    ]
    name, target = matches[0] if matches else (None, "COLUMN")
    remedy = f"To race predictions, use --target {target} and --prediction instead of --loss."
    evidence = f"{name!r} follows the column {target!r}, as a prediction of it would"
    named = next((name for name in suspects if _contains_word(name, _PREDICTION_WORDS)), None)
    if named is not None:
        evidence = f"the name {named!r} indicates a prediction"
    if named is not None or _contains_word(target, _TARGET_WORDS):
        raise InputError(
            f"--loss requires losses, but {evidence}. {remedy} If the columns are losses, pass "
            "--no-check-losses."
        )
    if matches:
        return [f"Warning: {evidence}. The result is valid only if it is a loss. {remedy}"]
    return []


def _contains_word(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(word.rstrip("0123456789") for word in split_words(name))


def _parse_sample(file: OpenFile, name: str) -> FloatArray:
    """Return the numbers in a column's first rows, with NaN for any other cell."""

    def parse_cell(cell: object) -> float:
        try:
            return float(str(cell).replace(",", "."))
        except ValueError:
            return np.nan

    cells = file.source.first_block.get_cells(file.names.index(name))
    return np.array([*map(parse_cell, cells)])


def _is_prediction_of(values: FloatArray, target: FloatArray) -> bool:
    """Return whether ``values`` correlate with ``target`` and have a similar scale."""
    if len(values) != len(target):  # a sparse file omits cells
        return False
    is_valid = (np.abs(values) < 1e150) & (np.abs(target) < 1e150)
    if is_valid.sum() < _MIN_SAMPLE_ROWS:
        return False
    covariance = np.cov(values[is_valid], target[is_valid])
    smaller, larger = np.sort(np.sqrt(covariance.diagonal()))
    return bool(
        larger < _MAX_SCALE_RATIO * smaller
        and covariance[0, 1] > _MIN_CORRELATION * smaller * larger
    )
