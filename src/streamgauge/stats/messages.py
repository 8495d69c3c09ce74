"""The summary and the notes of a ranking, as sentences.

No sentence presents a non-significant difference as evidence of equality.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from streamgauge.escaping import escape_single_line
from streamgauge.stats.inference.friedman import FriedmanResult
from streamgauge.stats.inference.mean_ranks import nemenyi_cd
from streamgauge.stats.inference.posthoc import Pair, RankingOptions, find_min_dataset_count
from streamgauge.stats.score_table.table import ScoreTable

_MAX_LISTED_NAMES = 8
_MAX_LISTED_PAIRS = 4


def describe_mean_ranks(
    mean_ranks: Mapping[str, float],
    friedman: FriedmanResult,
    dataset_count: int,
    options: RankingOptions,
) -> Iterator[str]:
    """Report the best mean rank and, for more than two models, Friedman's test."""
    best_rank = min(mean_ranks.values())
    leaders = [model for model, rank in mean_ranks.items() if rank == best_rank]
    yield (
        f"{join_names(leaders)} {'has' if len(leaders) == 1 else 'tie for'} the best mean rank, "
        f"{best_rank:.2f}, of {len(mean_ranks)} models on {dataset_count:,} datasets "
        f"({options.better} scores are better)."
    )
    if len(mean_ranks) > 2:
        p_value = friedman.format_p_value()
        if friedman.p <= options.alpha:
            yield f"Friedman's test is significant ({p_value}): some models differ."
        else:
            yield f"Friedman's test is not significant ({p_value})."


def describe_pairs(
    pairs: Sequence[Pair], rank_intervals: Mapping[str, tuple[int, int]], options: RankingOptions
) -> Iterator[str]:
    """Report the significant pairs and the candidates for the best model.

    Models are listed in the order of ``rank_intervals``.
    """
    significant = {(pair.better, pair.worse) for pair in pairs if pair.significant}
    test = format_test(options)
    if not significant:
        yield (
            f"No pair differs significantly ({test}). "
            "This is not evidence that the models are equal."
        )
        return
    yield f"Significant pairwise differences: {len(significant):,} of {len(pairs):,} ({test})."
    winners = {better for better, _ in significant}
    for winner in [model for model in rank_intervals if model in winners][:_MAX_LISTED_NAMES]:
        losers = [model for model in rank_intervals if (winner, model) in significant]
        yield f"{escape_single_line(winner)} is significantly better than {join_names(losers)}."
    if len(significant) < len(pairs):
        yield "A non-significant difference is not evidence of equality."
    yield _describe_best_model(rank_intervals, options.control)


def describe_posteriors(
    pairs: Sequence[Pair], dataset_count: int, options: RankingOptions
) -> Iterator[str]:
    """Report the pairs for which one outcome has a posterior probability of ``1 - alpha``."""
    if 2.0 ** (1 - dataset_count) > options.alpha:
        # The posterior has no mass beyond the observed differences, so a few wins give it 1.
        yield (
            f"With only {dataset_count} datasets the posterior probabilities are overconfident, "
            "so the summary omits them."
        )
        return
    rope = f"{100 * options.rope:g}%" if options.scale == "ratio" else f"{options.rope:g}"
    threshold, different, equivalent = 1 - options.alpha, [], []
    for pair in pairs:
        assert pair.posterior is not None
        if pair.posterior.within >= threshold:
            equivalent.append(f"{pair.better} vs. {pair.worse}")
        elif pair.posterior.ahead >= threshold:
            different.append(f"{pair.better} over {pair.worse}")
        elif pair.posterior.behind >= threshold:
            different.append(f"{pair.worse} over {pair.better}")
    prefix = f"With a posterior probability of at least {threshold:g} per pair,"
    if different:
        outcome = f"an advantage of more than {rope}" if options.rope else "an advantage"
        names = join_names(different, _MAX_LISTED_PAIRS)
        yield f"{prefix} {outcome} is the most probable outcome for {names}."
    if equivalent:
        names = join_names(equivalent, _MAX_LISTED_PAIRS)
        yield f"{prefix} a difference within {rope} is the most probable outcome for {names}."
    if not different and not equivalent:
        yield f"No outcome reaches a posterior probability of {threshold:g} for any pair."


def describe_test_limitations(
    pairs: Sequence[Pair],
    mean_ranks: Mapping[str, float],
    friedman_p: float,
    dataset_count: int,
    options: RankingOptions,
) -> Iterator[str]:
    """Report that the post-hoc test cannot reject, or that it disagrees with another result."""
    procedure, model_count = options.procedure, len(mean_ranks)
    min_datasets = find_min_dataset_count(model_count, options)
    if dataset_count < min_datasets:
        yield (
            f"Too few datasets: with {dataset_count}, {procedure.title} cannot reject for any "
            f"pair, regardless of the scores. At least {min_datasets} datasets are needed for "
            f"{model_count} models."
        )
        rejected = [pair for pair in pairs if pair.p_nemenyi <= options.alpha]
        if rejected and model_count > 2 and friedman_p <= options.alpha:
            names = [" over ".join(sorted(p[:2], key=mean_ranks.__getitem__)) for p in rejected]
            critical_difference = nemenyi_cd(dataset_count, model_count, options.alpha)
            yield (
                "For reference only, Nemenyi's test (critical difference "
                f"{critical_difference:.2f}) is significant for {join_names(names)}. Its result "
                "for a pair depends on the other models in the table."
            )
    elif procedure.test in ("wilcoxon", "sign"):
        max_untied_count = max(pair.wins + pair.losses for pair in pairs)
        if max_untied_count < min_datasets:
            yield (
                f"Too many ties: {procedure.title} cannot reject unless a pair's scores differ "
                f"on at least {min_datasets} datasets."
            )
    significant = [pair for pair in pairs if pair.significant]
    if significant and friedman_p > options.alpha:
        yield (
            f"{procedure.title} finds a significant pair although Friedman's test is not "
            "significant. It corrects for multiple comparisons independently of that test."
        )
    if inverted := [p for p in significant if mean_ranks[p.better] > mean_ranks[p.worse]]:
        names = [f"{pair.better} over {pair.worse}" for pair in inverted]
        yield f"Significant in the opposite direction to the mean ranks: {join_names(names)}."


def describe_score_limitations(table: ScoreTable, options: RankingOptions) -> Iterator[str]:
    """Report infinite scores, and datasets whose scales would distort Wilcoxon's test."""
    if names := sorted(table.models[j] for j in np.flatnonzero(np.isinf(table.values).any(axis=0))):
        yield f"Non-finite scores rank last and tie with each other: {join_names(names)}."
    if options.scale == "difference" and options.procedure.test == "wilcoxon":
        scales = table.magnitudes.max(axis=1)
        if scales.any() and scales.max() / 100 > scales[scales > 0].min():
            yield (
                "Score magnitudes vary more than 100-fold between datasets, so datasets with "
                "large scores have more weight in the test. --posthoc sign is scale-invariant."
            )


def format_test(options: RankingOptions) -> str:
    """Return the post-hoc procedure and its level, such as ``"Wilcoxon-Holm, alpha 0.05"``."""
    return f"{options.procedure.title}, alpha {options.alpha:g}"


def join_names(names: Sequence[str], max_count: int = _MAX_LISTED_NAMES) -> str:
    """Join names with commas and "and". Two or more beyond ``max_count`` become a count.

    >>> join_names(["a", "b", "c"]), join_names(["a", "b", "c", "d"], max_count=2)
    ('a, b and c', 'a, b and 2 more')
    """
    items = [escape_single_line(name) for name in names]
    if len(items) > max_count + 1:
        items[max_count:] = [f"{len(items) - max_count:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _describe_best_model(rank_intervals: Mapping[str, tuple[int, int]], control: str | None) -> str:
    if control is not None:
        return f"Only pairs that include the control, {escape_single_line(control)}, were tested."
    candidates = [model for model, (best_rank, _) in rank_intervals.items() if best_rank == 1]
    if not candidates:
        return "Every model is significantly worse than another, so none is the best."
    if len(candidates) > 1:
        return f"Candidates for the best model: {join_names(candidates)}."
    if rank_intervals[candidates[0]] == (1, 1):
        return f"{join_names(candidates)} is the best model."
    return (
        f"{join_names(candidates)} is the only candidate for the best model: "
        "each of the others is significantly worse than at least one model."
    )
