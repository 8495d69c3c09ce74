"""Checks that all models' scores are in the same unit."""

import re
from collections.abc import Collection, Hashable
from itertools import compress

import numpy as np

from streamgauge.errors import InputError, format_names
from streamgauge.stats.score_table.entries import ScoreEntries
from streamgauge.stats.score_table.metadata_columns import is_integer_valued
from streamgauge.tabular.column_names import normalize_name

_HEADER_UNIT = re.compile(r"[(\[](%|[nuµμm]?s|sec|min|h|[kKMG]i?B)[)\]]$")


def check_single_unit(entries: ScoreEntries, keep: Collection[Hashable]) -> None:
    """Reject models with different units, in their cells or in names such as 'A (ms)'."""
    has_scores = np.isfinite(entries.average_by_key(entries.scores)).any(axis=0)
    kept_names = set(map(normalize_name, keep))
    name_units = {
        model: match[1]
        for model in entries.models
        if normalize_name(model) not in kept_names and (match := _HEADER_UNIT.search(model))
    }
    if len({*name_units.values(), *entries.units.values()}) == 1 and "%" not in name_units.values():
        name_units = {}  # a single suffix, as in 'YOLO (s)', is probably not a unit
    examples: dict[str, str] = {}
    for model in compress(entries.models, has_scores):
        examples.setdefault(entries.units.get(model) or name_units.get(model, ""), model)
    if len(examples) > 1:
        descriptions = (
            f"{model!r} is in {unit!r}" if unit else f"{model!r} has no unit"
            for unit, model in examples.items()
        )
        raise InputError(
            f"Scores must have one unit, but {' and '.join(descriptions)}. Convert them, or "
            "exclude a column with --drop."
            + " If a suffix is part of a model's name, pass the name to --keep."
            * bool(name_units)
        )


def check_unmarked_percentages(
    entries: ScoreEntries, better: str, keep: Collection[Hashable]
) -> list[str]:
    """Detect models with only scores in (1, 100] next to models with only scores in [0, 1].

    If higher is better, raise `InputError`. Otherwise return a note, because the losses of an
    inaccurate model can be that large.
    """
    columns = [values[np.isfinite(values)] for values in entries.average_by_key(entries.scores).T]
    scores = {model: x for model, x in zip(entries.models, columns, strict=True) if x.size}
    fractions = [x for x in scores.values() if x.min() >= 0 and x.max() <= 1]
    percentages = [model for model, x in scores.items() if x.min() > 1 and x.max() <= 100]
    if not fractions or not percentages or len(fractions) + len(percentages) < len(scores):
        return []
    pooled = np.concatenate(fractions)
    typical_percentage = np.median(np.concatenate([scores[model] for model in percentages]))
    is_kept = set(map(normalize_name, percentages)) <= set(map(normalize_name, keep))
    if is_kept or is_integer_valued(pooled) or typical_percentage < 30 * np.median(pooled):
        return []
    message = (
        f"The scores of {format_names(percentages)} look like percentages, but the others are "
        "between 0 and 1. Convert them to one unit or, if they are correct, pass these models to "
        "--keep."
    )
    if better == "higher":
        raise InputError(message)
    return [message]
