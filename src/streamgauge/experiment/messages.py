"""The notes that accompany a comparison's scores."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from streamgauge.errors import format_names
from streamgauge.evaluate.metrics import Metric
from streamgauge.experiment.cache.outcome import Outcome

type Outcomes = Mapping[str, Mapping[str, Outcome]]
"""Outcomes by dataset, then by learner."""

_MAX_LISTED_DATASETS = 4
_RELATIVE_TOLERANCE = 1e-9


def describe_failures(outcomes: Outcomes) -> Iterator[str]:
    """Yield notes on the learners that failed, diverged or abstained."""
    failures: dict[tuple[str, str], list[str]] = defaultdict(list)
    divergences: dict[str, list[str]] = defaultdict(list)
    abstention_counts: dict[str, int] = defaultdict(int)
    for dataset, by_learner in outcomes.items():
        for learner, outcome in by_learner.items():
            if outcome.failure is not None:
                failures[learner, outcome.failure].append(dataset)
            elif outcome.diverged_at is not None:
                divergences[learner].append(f"{dataset!r} at row {outcome.diverged_at:,}")
            elif outcome.summary is not None and outcome.summary.abstained:
                abstention_counts[learner] += outcome.summary.abstained
    for (learner, reason), datasets in failures.items():
        yield f"{learner} failed on {format_names(datasets)}, and ranks last there: {reason}."
    for learner, locations in divergences.items():
        yield f"{learner} diverged on {', '.join(locations)}, and ranks last there."
    for learner, row_count in abstention_counts.items():
        yield (
            f"{learner} abstained on {row_count:,} rows. The running mean or the class frequencies "
            "were substituted, so that every learner is scored on the same rows."
        )


def describe_encodings(outcomes: Outcomes) -> Iterator[str]:
    """Yield a note for each learner that was evaluated on encoded features."""
    reasons: dict[str, dict[str, str]] = defaultdict(dict)
    for dataset, by_learner in outcomes.items():
        for learner, outcome in by_learner.items():
            if outcome.encoding_reason is not None:
                reasons[learner][dataset] = outcome.encoding_reason
    for learner, by_dataset in reasons.items():
        yield (
            f"{learner} cannot take the original values of {format_names(by_dataset)} "
            f"({next(iter(by_dataset.values()))}), so text was one-hot encoded, missing values "
            "were imputed and dates were dropped, as for scikit-learn's models."
        )


def describe_exclusions(reasons: Mapping[str, str]) -> Iterator[str]:
    """Yield a note for each distinct value of ``reasons``, which is by dataset."""
    for reason in dict.fromkeys(reasons.values()):
        names = [name for name in reasons if reasons[name] == reason]
        yield f"{format_names(names)} {'is' if len(names) == 1 else 'are'} not ranked: {reason}."


def describe_undefined_metric(metric: Metric, learners: Sequence[str], are_all: bool) -> str:
    """Return why a dataset has no score for ``learners``, which may be all that succeeded."""
    reason = f"{metric.name} is undefined"
    if metric.name == "interval_score":
        return f"{reason} for {format_names(learners)}; only conformal learners have intervals"
    if not are_all:
        return f"{reason} for {format_names(learners)}"
    if metric.name in ("precision", "recall", "f1"):
        return f"{reason}. With over two classes, use {metric.name}_macro or --positive-label"
    return reason


def describe_holdout(baseline: Mapping[str, Outcome]) -> Iterator[str]:
    """Yield a note on how few rows the holdout protocol learns, given a baseline by dataset."""
    counts = [
        f"{summary.curve_rows[-1]:,} of {summary.rows:,} rows of {dataset!r}"
        for dataset, outcome in baseline.items()
        if (summary := outcome.summary)
    ]
    if len(counts) > _MAX_LISTED_DATASETS:
        counts[_MAX_LISTED_DATASETS:] = ["and similarly for the other datasets"]
    yield (
        f"In each holdout fold, a learner learns only {', '.join(counts)}. The rows are shuffled, "
        "so the scores measure early learning and ignore drift. --batch-size sets the size of the "
        "ten training batches; --protocol prequential learns every row in order."
    )


def describe_identical_repeats(outcomes: Outcomes) -> Iterator[str]:
    """Yield notes on the learners whose scores are the same for every seed, grouped by datasets."""
    groups = defaultdict(list)
    for learner in next(iter(outcomes.values())):
        runs = {name: row[learner] for name, row in outcomes.items() if row[learner].succeeded}
        datasets = tuple(
            name
            for name, run in runs.items()
            # Unlike floats, their representations are equal for NaN.
            if len({repr(seed.summary and seed.summary.scores) for seed in run.repeats}) == 1
        )
        if datasets:
            scope = "" if len(datasets) == len(runs) else f" on {format_names(datasets)}"
            groups[len(runs[datasets[0]].repeats), scope].append(learner)
    for (seed_count, scope), learners in groups.items():
        yield (
            f"The {seed_count} repeats are identical for {format_names(learners)}{scope}, so they "
            "do not measure variability: the data is fixed, and the model is deterministic or its "
            "seed is fixed. A spec that sets no seed receives each repeat's seed."
        )


def describe_uncached(learners: Sequence[str]) -> Iterator[str]:
    """Yield a note on the learners whose results are not stored."""
    if learners:
        yield (
            f"Results for {format_names(learners)} are not cached and are recomputed every time: "
            "a model or metric with user-defined code is cached only if it declares a cache_key "
            "attribute, such as cache_key = 'v1'."
        )


def describe_underperformers(
    baseline_name: str, baseline: Mapping[str, Outcome], outcomes: Outcomes, metric: Metric
) -> Iterator[str]:
    """Yield notes on the learners that score worse than a baseline, grouped by their datasets."""
    sign = 1 if metric.better == "lower" else -1
    datasets_by_learner = defaultdict(list)
    for dataset, by_learner in outcomes.items():
        baseline_loss = sign * baseline[dataset].score(metric.name)
        threshold = baseline_loss + _RELATIVE_TOLERANCE * abs(baseline_loss)
        for learner, outcome in by_learner.items():
            if outcome.succeeded and sign * outcome.score(metric.name) > threshold:
                datasets_by_learner[learner].append(dataset)
    groups = defaultdict(list)
    for learner, datasets in datasets_by_learner.items():
        groups[tuple(datasets)].append(learner)
    for dataset_names, learners in groups.items():
        verb = "scores" if len(learners) == 1 else "score"
        yield (
            f"{', '.join(learners)} {verb} worse than {baseline_name} on "
            f"{format_names(dataset_names)}."
        )
