"""The result of `rank`."""

import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from streamgauge.errors import InputError
from streamgauge.reportable import Reportable
from streamgauge.stats import messages
from streamgauge.stats.inference.bayes import Posterior
from streamgauge.stats.inference.friedman import FriedmanResult
from streamgauge.stats.inference.mean_ranks import compute_bonferroni_dunn_cd, nemenyi_cd
from streamgauge.stats.inference.posthoc import (
    Pair,
    RankingOptions,
    find_min_dataset_count,
)
from streamgauge.stats.score_table.table import (
    ScoreTable,
)


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Reportable):
    """The result of `rank`. It prints as a summary, and displays its report in a notebook.

    Attributes
    ----------
    mean_ranks
        The mean rank of each model, in ascending order; rank 1 is best.
    friedman
        The omnibus test of whether any models differ.
    pairs
        The post-hoc comparison of each tested pair.
    table
        The ranked scores, one per dataset and model.
    method
        The test options.
    decimals
        The number of decimals in the report's table of scores, or None to select it by magnitude.
    """

    mean_ranks: dict[str, float]
    friedman: FriedmanResult
    pairs: tuple[Pair, ...]
    table: ScoreTable = field(repr=False)
    method: RankingOptions
    decimals: int | None = None

    @property
    def datasets(self) -> int:
        """The number of datasets."""
        return len(self.table.datasets)

    @property
    def models(self) -> tuple[str, ...]:
        """The model names, best mean rank first."""
        return tuple(self.mean_ranks)

    @property
    def nemenyi_cd(self) -> float:
        """Nemenyi's critical difference of mean ranks."""
        return nemenyi_cd(self.datasets, len(self.models), self.method.alpha)

    @property
    def critical_difference(self) -> float | None:
        """The selected test's critical difference of mean ranks, or None if it has none."""
        if self.method.posthoc == "bonferroni-dunn":
            return compute_bonferroni_dunn_cd(self.datasets, len(self.models), self.method.alpha)
        return self.nemenyi_cd if self.method.posthoc == "nemenyi" else None

    @property
    def datasets_needed(self) -> int:
        """The smallest number of datasets with which the selected test can reject for any pair."""
        return find_min_dataset_count(len(self.models), self.method)

    @cached_property
    def rank_intervals(self) -> dict[str, tuple[int, int]]:
        """The simultaneous ``1 - alpha`` interval for each model's rank, as (best, worst)."""
        bounds = {model: [1, len(self.models)] for model in self.models}
        for pair in self.pairs:
            bounds[pair.worse][0] += pair.significant
            bounds[pair.better][1] -= pair.significant
        return {model: (best, worst) for model, (best, worst) in bounds.items()}

    @property
    def may_be_best(self) -> tuple[str, ...]:
        """The models that are not significantly worse than any other."""
        return tuple(model for model, (best, _) in self.rank_intervals.items() if best == 1)

    @cached_property
    def groups(self) -> tuple[tuple[str, ...], ...]:
        """The bars of the critical-difference diagram.

        Each is a maximal sequence of models, consecutive by mean rank, in which every pair was
        tested and is not significant. Models with equal mean ranks have the same position in the
        diagram, so a group contains all of them or none.
        """
        models = self.models
        indices = {model: i for i, model in enumerate(models)}
        can_join = np.eye(len(models), dtype=bool)
        for pair in self.pairs:
            i, j = indices[pair.better], indices[pair.worse]
            can_join[i, j] = can_join[j, i] = not pair.significant
        boundaries = [0, *(np.flatnonzero(np.diff([*self.mean_ranks.values()])) + 1), len(models)]
        groups, previous_stop = [], 0
        for start in boundaries[:-1]:
            for stop in (i for i in reversed(boundaries) if i > max(previous_stop, start + 1)):
                # Checking the first row alone rejects most candidates in linear time.
                if can_join[start, start:stop].all() and can_join[start:stop, start:stop].all():
                    groups.append(models[start:stop])
                    previous_stop = stop
                    break
        return tuple(groups)

    @property
    def ungrouped(self) -> tuple[Pair, ...]:
        """The non-significant pairs that no member of `groups` contains."""
        groups = [set(group) for group in self.groups]
        return tuple(
            pair
            for pair in self.pairs
            if not pair.significant
            and not any(pair.better in group and pair.worse in group for group in groups)
        )

    @property
    def summary(self) -> list[str]:
        """The main results, as sentences."""
        sentences = [
            *messages.describe_mean_ranks(
                self.mean_ranks, self.friedman, self.datasets, self.method
            ),
            *messages.describe_pairs(self.pairs, self.rank_intervals, self.method),
        ]
        if self.method.posthoc == "bayes":
            sentences += messages.describe_posteriors(self.pairs, self.datasets, self.method)
        return sentences

    @property
    def notes(self) -> list[str]:
        """The preprocessing of the table and the limitations of the result, as sentences."""
        return [
            *self.table.notes,
            *messages.describe_test_limitations(
                self.pairs, self.mean_ranks, self.friedman.p, self.datasets, self.method
            ),
            *messages.describe_score_limitations(self.table, self.method),
        ]

    def pair(self, first: str, second: str) -> Pair:
        """Return the comparison of two models.

        Parameters
        ----------
        first, second
            The model names, in either order.

        Returns
        -------
        Pair
            The element of `pairs` for these models.

        Raises
        ------
        InputError
            If the pair was not tested.
        """
        for pair in self.pairs:
            if {first, second} == {pair.better, pair.worse}:
                return pair
        raise InputError(f"The pair ({first!r}, {second!r}) was not tested.")

    def to_dict(self) -> dict[str, Any]:
        """Return the object that ``rank --json`` prints. Non-finite numbers become None."""
        return {
            "datasets": self.datasets,
            "mean_ranks": dict(self.mean_ranks),
            "friedman": _convert_to_json(asdict(self.friedman)),
            "nemenyi_cd": self.nemenyi_cd,
            "pairs": [_convert_to_json(pair._asdict()) for pair in self.pairs],
            "rank_intervals": {model: [*bounds] for model, bounds in self.rank_intervals.items()},
            "may_be_best": [*self.may_be_best],
            "groups": [[*group] for group in self.groups],
            "critical_difference": self.critical_difference,
            "datasets_needed": self.datasets_needed,
            **asdict(self.method),
            "summary": self.summary,
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        return "\n".join([*self.summary, *self.notes])


def _convert_to_json(fields: dict[str, Any]) -> dict[str, Any]:
    """Replace non-finite floats with None, and a `Posterior` with a dict."""
    converted = dict(fields)
    for key, value in fields.items():
        if isinstance(value, float) and not math.isfinite(value):
            converted[key] = None
        elif isinstance(value, Posterior):
            converted[key] = value._asdict()
    return converted
