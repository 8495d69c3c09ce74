"""The result of `compare`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

from streamgauge.data.dataset import Dataset
from streamgauge.evaluate.metrics import Metric
from streamgauge.evaluate.race.race import Race
from streamgauge.experiment.cache.outcome import Outcome
from streamgauge.experiment.execution.trial_config import TrialConfig
from streamgauge.experiment.messages import (
    Outcomes,
    describe_encodings,
    describe_exclusions,
    describe_failures,
    describe_holdout,
    describe_identical_repeats,
    describe_uncached,
    describe_undefined_metric,
    describe_underperformers,
)
from streamgauge.experiment.race.metric import explain_unsupported_metric
from streamgauge.experiment.settings import Settings
from streamgauge.reportable import Reportable
from streamgauge.stats.ranking import rank
from streamgauge.stats.verdict import Verdict


@dataclass(frozen=True)
class DatasetMetadata:
    """The description of a dataset in a comparison. The field names are JSON keys.

    Attributes
    ----------
    target : str
        The name of the target column.
    fingerprint : str
        A hash of the dataset's content.
    unscored : int
        The number of initial rows used only for warm-up or tuning.
    weighted : bool
        Whether the rows have sample weights.
    same_as : str or None
        The name of an earlier dataset with the same rows.
    change_points : tuple of int
        The row indices of known concept changes.
    generated : bool
        Whether the dataset is synthetic.
    notes : tuple of str
        Notes on how the dataset was read.
    """

    target: str
    fingerprint: str
    unscored: int
    weighted: bool
    same_as: str | None
    change_points: tuple[int, ...]
    generated: bool
    notes: tuple[str, ...]

    @classmethod
    def from_dataset(cls, dataset: Dataset, config: TrialConfig, same_as: str | None) -> Self:
        """Describe ``dataset``, given the configuration of any run on it."""
        return cls(
            target=dataset.target,
            fingerprint=dataset.fingerprint,
            unscored=config.protocol.warm_up,
            weighted=dataset.has_weights,
            same_as=same_as,
            change_points=dataset.change_points,
            generated=dataset.generated,
            notes=dataset.notes,
        )


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Reportable):
    """The results of every learner on every dataset, and their statistical analysis.

    Attributes
    ----------
    outcomes : mapping
        Each `Outcome` by dataset, then by learner, averaged over folds and seeds.
    baselines : mapping
        The outcomes of the two baselines, by baseline, then by dataset.
    datasets : mapping
        Each `DatasetMetadata` by name.
    settings : Settings
        The settings, with the task and metric resolved.
    metric : Metric
        The metric of the scores and the ranking.
    first_seed_race : Race or None
        The race on the first seed's losses, even if `race` withholds it.
    ran : int
        The number of runs computed by this call.
    reused : int
        The number of runs loaded from the result store.
    uncached_learners : tuple of str
        The learners that were left out of the result store because they lack a ``cache_key``.
    """

    outcomes: Outcomes
    baselines: Mapping[str, Mapping[str, Outcome]]
    datasets: Mapping[str, DatasetMetadata]
    settings: Settings
    metric: Metric
    first_seed_race: Race | None
    ran: int
    reused: int
    uncached_learners: tuple[str, ...] = ()

    @property
    def learners(self) -> tuple[str, ...]:
        """The names of the learners."""
        return tuple(next(iter(self.outcomes.values())))

    @cached_property
    def scores(self) -> dict[str, dict[str, float]]:
        """The scores by dataset, then by learner: NaN after failure, infinite after divergence."""
        return {
            dataset: {name: outcome.score(self.metric.name) for name, outcome in by_learner.items()}
            for dataset, by_learner in self.outcomes.items()
        }

    @property
    def seed_scores(self) -> dict[str, dict[str, list[float]]]:
        """The score of each seed in ``settings.seed_list``, by dataset, then by learner."""
        return {
            dataset: {name: o.get_seed_scores(self.metric.name) for name, o in by_learner.items()}
            for dataset, by_learner in self.outcomes.items()
        }

    @cached_property
    def race(self) -> Race | None:
        """The sequential test between the learners, which replaces `verdict` for one dataset.

        None if no per-row loss orders models as the metric does, or if the race would eliminate
        the learner with the best score.
        """
        race = self.first_seed_race
        if race is None:
            return None
        scores = next(iter(self.scores.values()))
        select_best = min if self.metric.better == "lower" else max
        scored_names = (name for name in race.names if math.isfinite(scores[name]))
        best = select_best(scored_names, key=scores.__getitem__, default=None)
        return race if best is None or best in race.contenders else None

    def explain_missing_test(self) -> str:
        """Return why there is neither a `verdict` nor a `race`."""
        if self.first_seed_race is not None:
            return (
                "A race uses only the first seed, and its result would contradict the mean scores "
                "over all seeds."
            )
        if len(self.learners) > 1 and len(self._exclusion_reasons) == len(self.datasets):
            return "No dataset has a score for every learner; see the notes."
        is_single_stream = not self.settings.is_holdout and len(self.learners) > 1
        if is_single_stream and (explanation := explain_unsupported_metric(self.metric)):
            return f"A ranking requires two datasets. {explanation}"
        return (
            "A test requires two learners, and either two datasets or one dataset with the "
            "prequential protocol."
        )

    @property
    def rows(self) -> dict[str, int]:
        """The number of scored rows in each dataset."""
        baseline = next(iter(self.baselines.values()))
        return {
            dataset: outcome.summary.rows if outcome.summary else 0
            for dataset, outcome in baseline.items()
        }

    @cached_property
    def verdict(self) -> Verdict | None:
        """The ranking across datasets. None with fewer than two datasets or learners."""
        worst = math.inf if self.metric.better == "lower" else -math.inf
        table = {
            dataset: {name: worst if math.isnan(score) else score for name, score in row.items()}
            for dataset, row in self.scores.items()
            if dataset not in self._exclusion_reasons
        }
        if len(table) < 2 or len(self.learners) < 2:
            return None
        settings, scores = self.settings, [s for row in table.values() for s in row.values()]
        extremes = min(scores), max(scores)
        return rank(
            table,
            better=self.metric.better,
            posthoc=settings.posthoc or "wilcoxon",
            alpha=settings.alpha,
            control=settings.control,
            decimals=settings.decimals,
            keep=[*self.learners, *extremes],  # every score is valid, whatever its sign or scale
        )

    @cached_property
    def notes(self) -> list[str]:
        """Notes on failures, unranked datasets, caching and the baselines."""
        baseline = next(iter(self.baselines.values()))
        return [
            *(describe_holdout(baseline) if self.settings.is_holdout else ()),
            *describe_failures(self.outcomes),
            *describe_encodings(self.outcomes),
            *describe_identical_repeats(self.outcomes),
            *describe_exclusions(self._exclusion_reasons),
            *describe_uncached(self.uncached_learners),
            *self._compare_with_baselines(),
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the results as built-in types, in the structure that ``--json`` prints."""
        has_test = self.verdict is not None or self.race is not None
        return {
            "scores": self.scores,
            "seeds": self.settings.seed_list,
            "seed_scores": self.seed_scores,
            "rows": self.rows,
            "verdict": None if self.verdict is None else self.verdict.to_dict(),
            "race": None if self.race is None else self.race.to_dict(),
            "no_test_reason": None if has_test else self.explain_missing_test(),
            "notes": self.notes,
            "task": self.metric.task,
            "metric": self.metric.name,
            "better": self.metric.better,
            "settings": asdict(self.settings),
            "datasets": {name: asdict(metadata) for name, metadata in self.datasets.items()},
            "runs": {
                dataset: {name: outcome.to_dict() for name, outcome in by_learner.items()}
                for dataset, by_learner in self.outcomes.items()
            },
            "ran": self.ran,
            "reused": self.reused,
        }

    def __repr__(self) -> str:
        size = f"{len(self.learners)} learners, {len(self.datasets)} datasets"
        return f"Comparison({size}, by {self.metric.name})"

    @cached_property
    def _exclusion_reasons(self) -> dict[str, str]:
        """The reason for each dataset that is excluded from the ranking."""
        reasons: dict[str, str] = {}
        for name, metadata in self.datasets.items():
            succeeded = [learner for learner, o in self.outcomes[name].items() if o.succeeded]
            undefined = [learner for learner in succeeded if math.isnan(self.scores[name][learner])]
            if metadata.same_as is not None:
                reasons[name] = f"it is a duplicate of {metadata.same_as!r}"
            elif not succeeded:
                reasons[name] = "every learner failed or diverged"
            elif undefined:
                are_all = undefined == succeeded
                reasons[name] = describe_undefined_metric(self.metric, undefined, are_all)
        return reasons

    def _compare_with_baselines(self) -> Iterator[str]:
        # A learner that is itself a baseline shares its Outcome object, and is not reported.
        baseline_ids = {
            id(outcome) for baseline in self.baselines.values() for outcome in baseline.values()
        }
        outcomes = {
            dataset: {name: o for name, o in by_learner.items() if id(o) not in baseline_ids}
            for dataset, by_learner in self.outcomes.items()
        }
        for name, baseline in self.baselines.items():
            yield from describe_underperformers(name, baseline, outcomes, self.metric)
