"""Detection of numeric columns that are not scores: counts, costs and measures of dispersion."""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError, format_names
from streamgauge.tabular.column_names import filter_names, split_words
from streamgauge.tabular.table import Table

_COUNT_PATTERN = (
    r"(n|nb|no|num|number)?(of)?(train|test)?"
    r"(samples|rows|inst(ances)?|examples|feat(ure)?s?|attr(ibute)?s?|atts?|class(es)?|labels"
    r"|dims?|dimensions?|size|length)"
)
_COST_PATTERN = (
    r"(n|num)?(param(eter)?s|[gm]?flops|(run|train|training|fit)?time|latency|memory)(\(.*\))?"
)
_DISPERSION_WORDS = {
    *("std", "stdev", "stddev", "sd", "var", "variance"),
    *("se", "sem", "stderr", "ci", "ci95"),
}
_STOP_WORDS = {"mean", "avg", "dev", "95"}


def is_integer_valued(values: FloatArray) -> bool:
    """Return whether there is a finite value, and all finite values are integers."""
    finite = values[np.isfinite(values)]
    return finite.size > 0 and bool((finite == np.round(finite)).all())


def has_metadata_name(column: Hashable) -> bool:
    """Return whether ``column`` is named as a count or a cost is, such as 'Size' or 'Time (s)'."""
    return bool(filter_names(f"{_COUNT_PATTERN}|{_COST_PATTERN}", [column]))


def find_metadata_columns(
    table: Table, columns: Sequence[Hashable], is_long: bool, kept_columns: Sequence[Hashable]
) -> list[Hashable]:
    """Return the ``columns`` that are not scores.

    A model can have a name such as 'Size' or 'a-SE', so the values are checked too.
    ``kept_columns`` are known to be scores.
    """
    metadata = [
        column
        for column in filter_names(_COUNT_PATTERN, columns)
        if is_integer_valued(table.column(column))
    ]
    dispersions = [
        column
        for column in columns
        if _DISPERSION_WORDS.intersection(split_words(column))
        or filter_names(".*(std|stdev)", [column])
    ]
    if is_long:
        return metadata + dispersions
    metadata += filter_names(_COST_PATTERN, columns)
    metadata += [column for column in columns if re.match(r"# ?[^\W\d]", str(column))]
    scores = [column for column in columns if column not in metadata and column not in dispersions]
    return metadata + _select_dispersions(table, dispersions, scores, kept_columns)


def _select_dispersions(
    table: Table,
    candidates: list[Hashable],
    scores: list[Hashable],
    kept_columns: Sequence[Hashable],
) -> list[Hashable]:
    """Return the ``candidates`` that measure the dispersion of a model in a wide table.

    A name such as 'ResNet_SE' next to 'ResNet' can also be a model. It is excluded only if several
    models have such a column and either all do, with a suffix such as 'sd' or with small values,
    or the suffix and the values both indicate a dispersion. Otherwise it raises `InputError`.
    """
    scores = [*scores, *kept_columns]
    matches = {c: [score for score in scores if _is_named_after(c, score)] for c in candidates}
    # 'A_sd' matches both 'A' and 'A large', and belongs to the shorter name.
    owners = {c: min(matches[c], key=lambda s: len(str(s))) for c in candidates if matches[c]}
    matched_count = len({owner for column, owner in owners.items() if _extract_stem(column)})
    dispersions = []
    for column, owner in owners.items():
        magnitude = _compute_median_magnitude(table, column)
        is_small = any(2 * magnitude < _compute_median_magnitude(table, s) for s in matches[column])
        is_deviation = bool(filter_names(r".*(std|stdev|sd)(dev|err)?\W*", [column]))
        if not _extract_stem(column):
            if is_small or filter_names("std|stdev|stddev", [column]):
                dispersions.append(column)
        elif matched_count > 1 and is_small + is_deviation + (matched_count == len(scores)) >= 2:
            dispersions.append(column)
        else:
            raise InputError(
                f"Column {column!r} is ambiguous: it can be a model, or the standard deviation or "
                f"error of {owner!r}. Pass it to --keep to rank it, or to --drop."
            )
    return dispersions


def describe_ambiguous_columns(table: Table, score_columns: Sequence[Hashable]) -> list[str]:
    """Return a note on score columns that may be metadata which `find_metadata_columns` missed."""
    integers = [column for column in score_columns if is_integer_valued(table.column(column))]
    others = [column for column in score_columns if column not in integers]
    ambiguous = [c for c in others if split_words(c)[-1:] in (["std"], ["stdev"], ["sd"])]
    if integers and len(others) > 1:
        row_maxima = np.fmax.reduce(np.abs(table.select(others).values), axis=1)
        ambiguous += [c for c in integers if (table.column(c) / 2 > row_maxima).all()]
    if not ambiguous:
        return []
    return [
        "Treated as scores, but may be standard deviations or counts: "
        f"{format_names(ambiguous)} (--drop excludes a column)."
    ]


def _extract_stem(dispersion: Hashable) -> list[str]:
    return [word for word in split_words(dispersion) if word not in _DISPERSION_WORDS | _STOP_WORDS]


def _is_named_after(dispersion: Hashable, score: Hashable) -> bool:
    """Return whether the names match: 'A_sd' matches 'A' and 'A_mean'; 'sd' matches any name."""
    stem = _extract_stem(dispersion)
    if not stem:
        return not filter_names("var", [dispersion])  # VAR is also vector autoregression
    score_words = split_words(score)
    return set(stem) <= set(score_words) or "".join(stem) == "".join(score_words) + "std"


def _compute_median_magnitude(table: Table, column: Hashable) -> float:
    values = table.column(column)
    magnitudes = np.abs(values[np.isfinite(values)])
    return float(np.median(magnitudes)) if magnitudes.size else 0.0
