"""Post-hoc tests and effect sizes for pairs of models."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.stats.inference.bayes import Posterior, compute_posteriors
from streamgauge.stats.inference.corrections import adjust_bonferroni, adjust_holm, adjust_shaffer
from streamgauge.stats.inference.differences import (
    DIFFERENCE_TOLERANCE,
    compute_tolerances,
    estimate_hodges_lehmann,
    estimate_median,
    subtract_scores,
)
from streamgauge.stats.inference.mean_ranks import (
    compute_nemenyi_p,
    compute_normal_p,
    compute_standard_error,
)
from streamgauge.stats.inference.signed_rank import (
    MAX_EXACT_SIZE,
    compute_sign_test_p,
    run_signed_rank_tests,
)

_BATCH_ELEMENTS = 1 << 16  # small enough for the CPU cache
# The logarithm used for a score of zero. Its distance from any other logarithm exceeds all
# distances among those, but it is finite, so that zero stays distinct from a failed run.
_LOG_OF_ZERO = -1e200
_CORRECTIONS = {"Bonferroni": adjust_bonferroni, "Holm": adjust_holm, "Shaffer": adjust_shaffer}


class PosthocProcedure(NamedTuple):
    """A pairwise test and its multiple-comparison correction; None if the test needs none."""

    title: str
    test: Literal["wilcoxon", "sign", "range", "z"]
    correction: str | None


PROCEDURES = {
    "wilcoxon": PosthocProcedure("Wilcoxon-Holm", "wilcoxon", "Holm"),
    "wilcoxon-shaffer": PosthocProcedure("Wilcoxon-Shaffer", "wilcoxon", "Shaffer"),
    "sign": PosthocProcedure("sign-Holm", "sign", "Holm"),
    "nemenyi": PosthocProcedure("Nemenyi", "range", None),
    "holm": PosthocProcedure("Holm on mean ranks", "z", "Holm"),
    "shaffer": PosthocProcedure("Shaffer on mean ranks", "z", "Shaffer"),
    "bonferroni-dunn": PosthocProcedure("Bonferroni-Dunn", "z", "Bonferroni"),
    "bayes": PosthocProcedure("Wilcoxon-Holm", "wilcoxon", "Holm"),
}


class Pair(NamedTuple):
    """The post-hoc comparison of two models.

    Attributes
    ----------
    better, worse
        The two models, ordered by the direction of the test statistic. The order is evidence of a
        difference only if ``significant`` is true.
    p
        The two-sided p-value, adjusted for multiple comparisons.
    significant
        Whether ``p <= alpha``.
    p_raw
        The unadjusted two-sided p-value.
    wins, ties, losses
        The numbers of datasets on which ``better`` has a better, an equal and a worse score.
    effect
        The Hodges-Lehmann estimate of ``better / worse`` or, if the scale is ``"difference"``,
        of ``better - worse``. With the sign test, or more than 200 datasets, it is the median.
    low, high
        The bounds of the ``1 - alpha`` confidence interval for ``effect``, not adjusted for
        multiple comparisons.
    p_nemenyi
        The p-value of Nemenyi's test, regardless of the selected test.
    posterior
        With ``posthoc="bayes"``, the posterior probabilities that ``better`` is better,
        practically equivalent or worse. Otherwise None.
    """

    better: str
    worse: str
    p: float
    significant: bool
    p_raw: float
    wins: int
    ties: int
    losses: int
    effect: float
    low: float
    high: float
    p_nemenyi: float
    posterior: Posterior | None = None


@dataclass(frozen=True)
class RankingOptions:
    """The validated test options of `streamgauge.rank`, with ``scale="auto"`` resolved."""

    better: str
    posthoc: str
    alpha: float
    scale: str
    control: str | None
    rope: float

    @property
    def procedure(self) -> PosthocProcedure:
        """The test and the correction that ``posthoc`` selects."""
        return PROCEDURES[self.posthoc]

    def select_estimator(self, dataset_count: int) -> Literal["Hodges-Lehmann", "median"]:
        """Return the name of the effect size estimator for a table of ``dataset_count`` rows."""
        if self.posthoc == "sign" or dataset_count > MAX_EXACT_SIZE:
            return "median"
        return "Hodges-Lehmann"


def compare_pairs(
    scores: FloatArray, mean_ranks: dict[str, float], options: RankingOptions
) -> tuple[Pair, ...]:
    """Test all pairs of models, or those that include the control.

    ``scores`` has shape ``(model_count, dataset_count)``, with rows ordered as ``mean_ranks``.
    """
    models, (model_count, dataset_count) = list(mean_ranks), scores.shape
    first, second = np.triu_indices(model_count, 1)
    if options.control is not None:
        control_index = models.index(options.control)
        has_control = (first == control_index) | (second == control_index)
        first, second = first[has_control], second[has_control]
    utilities, effect_sign = _convert_to_utilities(scores, options)
    uses_median = options.select_estimator(dataset_count) == "median"
    elements_per_pair = dataset_count if uses_median else dataset_count**2 // 2
    batch_size = max(_BATCH_ELEMENTS // elements_per_pair, 1)
    batches = [
        _compare_batch(
            utilities[first[i : i + batch_size]], utilities[second[i : i + batch_size]], options
        )
        for i in range(0, len(first), batch_size)
    ]
    wins, losses, direction, p_raw, effects = map(np.concatenate, zip(*batches, strict=True))
    ranks = np.array(list(mean_ranks.values()))
    z = (ranks[second] - ranks[first]) / compute_standard_error(dataset_count, model_count)
    p_nemenyi = compute_nemenyi_p(z, model_count)
    if options.procedure.test in ("z", "range"):
        direction, p_raw = z, compute_normal_p(z)
    correction = options.procedure.correction
    p = p_nemenyi if correction is None else _CORRECTIONS[correction](p_raw)

    swap = direction < 0
    first, second = np.where(swap, second, first), np.where(swap, first, second)
    wins, losses = np.where(swap, losses, wins), np.where(swap, wins, losses)
    effects = np.where(swap, -effect_sign, effect_sign)[:, None] * effects + 0.0  # no -0.0
    effects[:, 1:].sort(axis=1)
    if options.scale == "ratio":
        with np.errstate(over="ignore"):
            effects = np.exp(effects)
    ties = dataset_count - wins - losses
    statistics = [p, p <= options.alpha, p_raw, wins, ties, losses, *effects.T, p_nemenyi]
    fields: list[list[Any]] = [[models[i] for i in first], [models[j] for j in second]]
    fields += [values.tolist() for values in statistics]
    if options.posthoc == "bayes":
        rope = math.log1p(options.rope) if options.scale == "ratio" else options.rope
        differences, tolerance = _compute_differences(utilities[first], utilities[second], options)
        probabilities = compute_posteriors(differences, tolerance, rope)
        fields.append([Posterior(*row) for row in probabilities.tolist()])
    return tuple(Pair(*row) for row in zip(*fields, strict=True))


def find_min_dataset_count(model_count: int, options: RankingOptions) -> int:
    """Return the smallest number of datasets with which any pair can be significant.

    >>> find_min_dataset_count(8, RankingOptions("lower", "wilcoxon", 0.05, "ratio", None, 0))
    11
    """
    test = options.procedure.test
    pair_count = model_count - 1 if options.control is not None else math.comb(model_count, 2)

    def compute_min_p(dataset_count: int) -> float:
        if test in ("wilcoxon", "sign"):
            return pair_count * 2.0 ** (1 - dataset_count)
        z = np.array([(model_count - 1) / compute_standard_error(dataset_count, model_count)])
        if test == "range":
            return float(compute_nemenyi_p(z, model_count)[0])
        return float(pair_count * compute_normal_p(z)[0])

    dataset_count = 2
    while compute_min_p(dataset_count) > options.alpha:
        dataset_count += 1
    return dataset_count


def _convert_to_utilities(scores: FloatArray, options: RankingOptions) -> tuple[FloatArray, int]:
    """Return the scores, or their logarithms, negated if necessary so that higher is better.

    Also returns the sign that converts a difference of utilities back to an effect.
    """
    sign = 1 if options.better == "higher" else -1
    if options.scale == "difference":
        return sign * scores, sign
    is_failed = np.isinf(scores)
    sign *= -1 if (scores[~is_failed] < 0).any() else 1
    logs = np.log(np.abs(scores), out=np.full(scores.shape, _LOG_OF_ZERO), where=scores != 0)
    return np.where(is_failed, -np.inf, sign * logs), sign


def _compute_differences(
    first: FloatArray, second: FloatArray, options: RankingOptions
) -> tuple[FloatArray, FloatArray | float]:
    """Return the differences of utilities, and the absolute tolerance for ties between them."""
    is_logarithmic = options.scale == "ratio"
    tolerance = DIFFERENCE_TOLERANCE if is_logarithmic else compute_tolerances(first, second)
    return subtract_scores(first, second), tolerance


def _compare_batch(
    first: FloatArray, second: FloatArray, options: RankingOptions
) -> tuple[IntArray, IntArray, FloatArray, FloatArray, FloatArray]:
    """Return each pair's wins, losses, signed statistic, raw p-value and effect with bounds."""
    differences, tolerance = _compute_differences(first, second, options)
    wins, losses = (differences > 0).sum(axis=1), (differences < 0).sum(axis=1)
    if options.procedure.test == "wilcoxon":
        result = run_signed_rank_tests(differences, tolerance)
        direction, p = result.w_plus - result.w_minus, result.p
    else:
        direction, p = (wins - losses).astype(np.float64), compute_sign_test_p(wins, losses)
    uses_median = options.select_estimator(differences.shape[1]) == "median"
    estimate_effects = estimate_median if uses_median else estimate_hodges_lehmann
    return wins, losses, direction, p, estimate_effects(differences, options.alpha)
