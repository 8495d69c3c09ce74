"""Ranking of models across datasets, with an omnibus test and post-hoc comparisons."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError, check_number, create_unknown_name_error, format_names
from streamgauge.stats.inference.friedman import run_friedman_test
from streamgauge.stats.inference.posthoc import (
    PROCEDURES,
    RankingOptions,
    compare_pairs,
)
from streamgauge.stats.inference.ties import rank_rows
from streamgauge.stats.score_table.column_roles import ColumnOptions
from streamgauge.stats.score_table.table import (
    CurveReduction,
    MissingScorePolicy,
    ScoreDirection,
    build_score_table,
)
from streamgauge.stats.verdict import Verdict

EffectScale = Literal["auto", "difference", "ratio"]

MAX_BAYESIAN_DIFFERENCES = 100_000
_POSTHOC_ALIASES = {"wilcoxon-holm": "wilcoxon", "sign-holm": "sign", "bayesian": "bayes"}
_ALL_PAIRS_PROCEDURES = ("nemenyi", "shaffer", "wilcoxon-shaffer")


def rank(
    scores: Any,
    better: ScoreDirection | None = None,
    *,
    posthoc: str = "wilcoxon",
    alpha: float = 0.05,
    control: str | None = None,
    rope: float | None = None,
    scale: EffectScale = "auto",
    dataset: Hashable | None = None,
    model: Hashable | None = None,
    score: Hashable | None = None,
    step: Hashable | None = None,
    repeat: str | Sequence[Hashable] = (),
    keep: str | float | Sequence[Hashable] = (),
    missing: str | float | Sequence[str | float] = (),
    curve: CurveReduction | None = None,
    gaps: MissingScorePolicy = "refuse",
    uneven_runs: bool = False,
    decimals: int | None = None,
) -> Verdict:
    """Rank models by their scores on several datasets, and test which pairs differ.

    Parameters
    ----------
    scores
        ``{dataset: {model: score}}``; an array, data frame or dict of columns with one row per
        dataset; or a long table with one row per score. Repeated runs are averaged. An infinite
        loss ranks last, as does a failed run such as ``"OOM"`` or ``"timeout"``.
    better
        ``"lower"`` or ``"higher"``. Required: the direction is never inferred.
    posthoc
        ``"wilcoxon"`` (exact, with Holm's adjustment), ``"wilcoxon-shaffer"`` or ``"sign"``; on
        mean ranks, ``"nemenyi"``, ``"holm"``, ``"shaffer"`` or ``"bonferroni-dunn"``; or
        ``"bayes"``, which adds the Bayesian signed-rank test to the default.
    alpha
        The family-wise significance level of the pairwise tests.
    control
        Test only the pairs that include this model. Choose it before seeing the scores.
    rope
        For ``posthoc="bayes"``, the half-width of the region of practical equivalence, in the
        units of the scores. With ``scale="ratio"`` it is a fraction: 0.01 for 1%.
    scale
        Compare scores by ``"difference"`` or by ``"ratio"``. ``"auto"`` uses ratios for
        nonnegative losses, which makes the result independent of each dataset's units, unless
        ``rope`` is positive.
    dataset, model, score, step
        The columns of dataset names, model names, scores and learning-curve steps. By default
        they are inferred from the column names.
    repeat
        Columns that identify repeated runs, in addition to those with names such as ``seed`` or
        ``fold``.
    keep
        Models or datasets to include even if they are detected as aggregates or metadata, and
        scores such as -1 that are valid although they look like markers of failed runs.
    missing
        Strings or numbers that denote a missing score, such as ``-1`` or ``"--"``.
    curve
        How to reduce a learning curve to one score: its ``"last"`` value or its ``"mean"``.
    gaps
        The policy for missing scores: ``"refuse"`` raises an error, ``"worst"`` ranks them last,
        and ``"drop-models"`` excludes the models that have any.
    uneven_runs
        If true, average the available runs instead of treating a missing run as a missing score.
    decimals
        The number of decimals in the report's table of scores, from 0 to 15. By default, scores
        have about four significant digits.

    Returns
    -------
    Verdict
        The mean ranks, Friedman's test and the pairwise comparisons.

    Raises
    ------
    InputError
        If an option is invalid, or the table is ambiguous, incomplete or too large.

    Examples
    --------
    >>> errors = {"a": [1, 2, 3, 2, 1, 4], "b": [2, 3, 5, 4, 3, 5]}
    >>> verdict = rank(errors, better="lower")
    >>> verdict.mean_ranks, verdict.may_be_best, verdict.pairs[0].p
    ({'a': 1.0, 'b': 2.0}, ('a',), 0.03125)
    """
    if better not in ("lower", "higher"):
        raise InputError(f"better must be 'lower' or 'higher', not {better!r}.")
    alpha = check_number("alpha", alpha, above=0, below=1)
    posthoc = check_posthoc(posthoc, control, rope)
    rope = check_number("rope", 0 if rope is None else rope, minimum=0)
    decimals = check_decimals(decimals)
    columns = ColumnOptions(
        dataset,
        model,
        score,
        step,
        _convert_to_tuple(repeat),
        _convert_to_tuple(keep),
        _convert_to_tuple(missing),
    )
    table = build_score_table(scores, better, columns, curve, gaps, uneven_runs)
    if control is not None and (control := str(control)) not in table.models:
        raise create_unknown_name_error("model", control, table.models)
    dataset_count, model_count = table.values.shape
    pair_count = math.comb(model_count, 2) if control is None else model_count - 1
    if posthoc == "bayes" and dataset_count * pair_count > MAX_BAYESIAN_DIFFERENCES:
        raise InputError(
            f"posthoc='bayes' supports at most {MAX_BAYESIAN_DIFFERENCES:,} paired differences "
            f"(datasets times pairs), not {dataset_count * pair_count:,}. Compare fewer models, "
            "or set --control."
        )

    sign = 1 if better == "lower" else -1
    losses, doubled_ranks = rank_rows(sign * table.values, table.magnitudes)
    means = (doubled_ranks.sum(axis=0) / (2 * dataset_count)).tolist()
    order = sorted(range(model_count), key=lambda j: (means[j], table.models[j]))
    mean_ranks = {table.models[j]: means[j] for j in order}
    options = RankingOptions(
        better, posthoc, alpha, _resolve_scale(scale, losses, rope), control, rope
    )
    pairs = compare_pairs(np.ascontiguousarray(sign * losses.T[order]), mean_ranks, options)
    return Verdict(mean_ranks, run_friedman_test(doubled_ranks), pairs, table, options, decimals)


def check_decimals(decimals: int | None) -> int | None:
    """Return ``decimals``. Raise `InputError` unless it is None or an integer from 0 to 15."""
    if decimals is not None and decimals not in range(16):
        raise InputError(f"decimals must be an integer from 0 to 15, not {decimals!r}.")
    return None if decimals is None else int(decimals)


def check_posthoc(posthoc: str, control: str | None = None, rope: float | None = None) -> str:
    """Return the canonical name of ``posthoc``. Raise `InputError` for incompatible options."""
    name = str(posthoc).casefold().replace("_", "-")
    name = _POSTHOC_ALIASES.get(name, name)
    if name not in PROCEDURES:
        raise create_unknown_name_error("post-hoc test", posthoc, PROCEDURES)
    if control is not None and name in _ALL_PAIRS_PROCEDURES:
        choices = format_names(other for other in PROCEDURES if other not in _ALL_PAIRS_PROCEDURES)
        raise InputError(
            f"posthoc={name!r} tests all pairs. With control={control!r}, choose from {choices}."
        )
    if control is None and name == "bonferroni-dunn":
        raise InputError(
            "posthoc='bonferroni-dunn' requires --control, the model to compare the others with."
        )
    if rope is not None and name != "bayes":
        raise InputError(f"rope={rope!r} requires --posthoc bayes, not {name!r}.")
    return name


def _resolve_scale(scale: str, losses: FloatArray, rope: float) -> str:
    if scale == "auto":
        return "ratio" if (losses >= 0).all() and not rope else "difference"
    if scale not in ("difference", "ratio"):
        raise create_unknown_name_error("scale", scale, ("auto", "difference", "ratio"))
    finite = losses[np.isfinite(losses)]
    if scale == "ratio" and (finite < 0).any() and (finite > 0).any():
        raise InputError(
            "scale='ratio' requires scores of one sign, but the table has positive and negative "
            "scores. Use --scale difference."
        )
    return scale


def _convert_to_tuple(names: str | float | Sequence[Hashable]) -> tuple[Hashable, ...]:
    return (names,) if isinstance(names, str | int | float) else tuple(names)
