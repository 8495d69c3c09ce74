"""Measurement of a change's kind and size, in the units of its columns."""

from collections.abc import Hashable

import numpy as np
from scipy.special import rel_entr

from streamgauge.array_types import FloatArray
from streamgauge.drift.event import Change, ChangeKind
from streamgauge.drift.monitor.attribution import (
    MIN_CANDIDATE_RATIO,
    MIN_REPORTED_RATIO,
    Attribution,
)
from streamgauge.drift.monitor.reference.model import ReferenceModel
from streamgauge.drift.monitor.reference.scores import CHANGE_KINDS, LEVEL, MISSING_RATE, SPREAD
from streamgauge.drift.monitor.reference.signals import OTHER_CODE
from streamgauge.tabular.schema import Schema

UNNAMED_CATEGORY = "(other)"
"""Stands for one category beyond those whose text the schema keeps."""

_MIN_DOMINANT_COUNT = 4


def measure_change(
    model: ReferenceModel,
    ratios: FloatArray,
    attribution: Attribution,
    schema: Schema,
    baseline_rows: FloatArray,
    changed_rows: FloatArray,
) -> Change:
    """Compare ``changed_rows`` with ``baseline_rows``. ``ratios`` are the threshold ratios."""
    indices = [model.get_input_index(column) for column in attribution.columns]
    scores = model.scores
    kind: ChangeKind | None = CHANGE_KINDS[scores.kind[attribution.score]]
    kind_ratios = np.zeros(len(CHANGE_KINDS))
    is_own_score = scores.first_column == attribution.columns[0]
    np.maximum.at(kind_ratios, scores.kind[is_own_score], ratios[is_own_score])
    is_ambiguous = min(kind_ratios[LEVEL], kind_ratios[SPREAD]) >= MIN_CANDIDATE_RATIO
    if kind == "missing" or kind_ratios[MISSING_RATE] >= MIN_REPORTED_RATIO:
        kind = "missing"
    elif is_ambiguous or scores.is_outlier_rate[attribution.score]:
        kind = None
    return compare_rows(kind, indices, schema, baseline_rows, changed_rows)


def compare_rows(
    kind: ChangeKind | None,
    indices: list[int],
    schema: Schema,
    baseline_rows: FloatArray,
    changed_rows: FloatArray,
) -> Change:
    """Measure a change of ``kind`` in the input columns ``indices``.

    If ``kind`` is None, a numeric column's change is of level or spread, whichever is larger.
    """
    names = tuple(schema.columns[index] for index in indices)
    before, after = (
        values[np.isfinite(values).all(axis=1)]
        for values in (baseline_rows[:, indices], changed_rows[:, indices])
    )
    if len(indices) == 2:
        return Change(names, "correlation", _compute_spearman(before), _compute_spearman(after))
    if kind == "missing" or not (len(before) and len(after)):
        rates = 1 - len(before) / len(baseline_rows), 1 - len(after) / len(changed_rows)
        return Change(names, "missing", *rates)
    if indices[0] in schema.category_codes:
        categories = list(schema.category_codes[indices[0]])
        return _measure_category_change(names, before.ravel(), after.ravel(), categories)
    if _is_indicator_like(before, after):  # the spread of an indicator is a function of its mean
        kind = "level"
    elif kind is None:
        is_level = abs(after.mean() - before.mean()) >= abs(after.std() - before.std())
        kind = "level" if is_level else "spread"
    statistic = np.mean if kind == "level" else _compute_deviation
    return Change(names, kind, float(statistic(before)), float(statistic(after)))


def _compute_deviation(values: FloatArray) -> float:
    """Return the standard deviation, which is 0 for a constant despite rounding error."""
    return float(values.std()) if np.ptp(values) else 0.0


def _is_indicator_like(before: FloatArray, after: FloatArray) -> bool:
    """Return whether a column is mostly constant, and deviates in only one direction."""
    median, values = np.median(before), np.concatenate([before, after])
    return bool((before == median).mean() >= 0.5 and median in (values.min(), values.max()))


def _measure_category_change(
    names: tuple[Hashable, ...], before: FloatArray, after: FloatArray, categories: list[str]
) -> Change:
    # Beyond the schema's limit, a category that dominates the new rows is measured separately.
    values, counts = np.unique(after[after >= OTHER_CODE], return_counts=True)
    dominant = values[counts.argmax()] if counts.max(initial=0) >= _MIN_DOMINANT_COUNT else np.nan
    old_rates, new_rates = (
        np.bincount(codes.astype(np.intp) + (codes == dominant), minlength=OTHER_CODE + 2)
        / len(codes)
        for codes in (before, after)
    )
    # The Kullback-Leibler divergence ranks a new category above the ones that it displaces.
    smoothed = old_rates.clip(0.5 / len(before), 1 - 0.5 / len(before))
    divergences = rel_entr(new_rates, smoothed) + rel_entr(1 - new_rates, 1 - smoothed)
    tie_breaker = 1e-9 * (new_rates - old_rates)
    code = int(np.argmax(divergences * (old_rates + new_rates > 0) + tie_breaker))
    category = (dict(enumerate(categories)) | {OTHER_CODE + 1: UNNAMED_CATEGORY}).get(code)
    return Change(names, "category", float(old_rates[code]), float(new_rates[code]), category)


def _compute_spearman(pairs: FloatArray) -> float:
    """Return the rank correlation of two columns, or 0 if it is undefined.

    This avoids `scipy.stats`, which is slow to import and would delay the first event.
    """
    if len(pairs) < 2:
        return 0.0
    centered_ranks = []
    for values in pairs.T:
        ordered = np.sort(values)
        ranks = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
        centered_ranks.append(ranks - ranks.mean())
    x, y = centered_ranks
    return float(x @ y / max(np.sqrt((x @ x) * (y @ y)), 1e-12))
