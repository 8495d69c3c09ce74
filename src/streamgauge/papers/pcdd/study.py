"""The Poker-Hand study of the PCDD paper. docs/pcdd-paper.md lists the unpublished settings."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np

from streamgauge.data.generators.poker import poker_hands
from streamgauge.drift.window.resampling import MIN_WINDOW
from streamgauge.errors import InputError, check_count
from streamgauge.papers.pcdd.methods import (
    CLUSTER_COUNT,
    DDALParameters,
    FoldModels,
    cluster_hands,
    evaluate_ddal,
    tune_ddal,
)
from streamgauge.papers.pcdd.streams import SCENARIOS, Rates, generate_stream
from streamgauge.reportable import Reportable
from streamgauge.stats.inference.two_sample import paired_t, unpaired_t, wilcoxon

DEFAULT_ROWS = 1_025_010
MAX_ROWS = 10_000_000
FOLD_COUNT = 5
METHODS = ("pcdd", "ddal", "rank")

# The detection rates of the paper's Table 3, by method, scenario and fold. Only for comparison.
PUBLISHED_RATES = {
    "pcdd": {
        "sudden": (0.984, 0.964, 0.95, 0.952, 0.964),
        "gradual": (0.952, 0.946, 0.951, 0.977, 0.962),
        "recurring": (0.968, 0.982, 0.947, 0.955, 0.964),
    },
    "ddal": {
        "sudden": (0.935, 0.821, 0.9, 0.833, 0.83),
        "gradual": (0.823, 0.857, 0.756, 0.841, 0.855),
        "recurring": (0.839, 0.839, 0.816, 0.864, 0.909),
    },
}


@dataclass(frozen=True)
class StreamResult:
    """The rates of one method on one stream. Folds are numbered from 1, as in the paper."""

    scenario: str
    method: str
    fold: int
    rates: Rates


@dataclass(frozen=True)
class PCDDStudy(Reportable):
    """The results of the PCDD study.

    Attributes
    ----------
    rows, seed, window, restarts
        The arguments of `run_study`.
    results
        The result of each of `METHODS`, and of the untuned ``ddal-default``, on each stream.
    ddal_parameters
        The tuned parameters of DDAL, by scenario and fold.
    """

    rows: int
    seed: int
    window: int
    restarts: int
    results: tuple[StreamResult, ...]
    ddal_parameters: dict[tuple[str, int], DDALParameters]

    def get_rates(self, method: str, scenario: str, rate: str = "detection_rate") -> list[float]:
        """Return the `Rates` field named ``rate`` for each fold."""
        return [
            getattr(result.rates, rate)
            for result in self.results
            if (result.method, result.scenario) == (method, scenario)
        ]

    def compute_mean(self, method: str, scenario: str, rate: str = "detection_rate") -> float:
        """Return the mean over the folds of the `Rates` field named ``rate``."""
        return fmean(self.get_rates(method, scenario, rate))

    @property
    def tests(self) -> dict[str, dict[str, Any]]:
        """The tests of PCDD against DDAL, on the 15 measured and the 15 published pairs."""
        methods = "pcdd", "ddal"
        measured = ([rate for s in SCENARIOS for rate in self.get_rates(m, s)] for m in methods)
        published = ([rate for s in SCENARIOS for rate in PUBLISHED_RATES[m][s]] for m in methods)
        return {"measured": compare_rates(*measured), "printed": compare_rates(*published)}

    def to_dict(self) -> dict[str, Any]:
        """Return the results as JSON-serializable values."""
        records = [
            {"scenario": r.scenario, "method": r.method, "fold": r.fold, **asdict(r.rates)}
            for r in self.results
        ]
        return {
            "rows": self.rows,
            "seed": self.seed,
            "window": self.window,
            "restarts": self.restarts,
            "rates": [record for record in records if record["method"] in METHODS],
            "untuned_ddal": [record for record in records if record["method"] not in METHODS],
            "ddal_settings": [
                {"scenario": scenario, "fold": fold, **asdict(parameters)}
                for (scenario, fold), parameters in self.ddal_parameters.items()
            ],
            "tests": self.tests,
        }


def compare_rates(first: Sequence[float], second: Sequence[float]) -> dict[str, Any]:
    """Run the tests of Table 5. The paper does not state which t-test it used, so both are run."""
    return {
        "unpaired_t": asdict(unpaired_t(first, second, equal_variance=True)),
        "paired_t": asdict(paired_t(first, second)),
        "wilcoxon": asdict(wilcoxon(first, second)),
    }


def run_study(
    rows: int = DEFAULT_ROWS,
    seed: int = 0,
    *,
    window: int = 50,
    restarts: int = 64,
    progress: Callable[[int, int], None] = lambda completed, total: None,
) -> PCDDStudy:
    """Generate and cluster poker hands, and evaluate each method on three streams in five folds.

    Parameters
    ----------
    rows
        The number of hands.
    seed
        The random seed for the hands, clusters, folds and streams.
    window
        The number of rows in a window.
    restarts
        The number of k-means runs, of which the one with the best separated clusters is used.
    progress
        Called with the number of completed steps and the total number.

    Returns
    -------
    PCDDStudy
        The rates of each method on each stream.
    """
    check_count("window", window, MIN_WINDOW)
    check_count("restarts", restarts)
    min_rows = 2 * CLUSTER_COUNT * FOLD_COUNT * window
    if not min_rows <= check_count("rows", rows) <= MAX_ROWS:
        raise InputError(
            f"rows must be between {min_rows:,} and {MAX_ROWS:,} for window={window}, got {rows:,}."
        )
    hands = poker_hands(rows, seed)[0].astype(np.float64)
    rng = np.random.default_rng([seed, 1])
    labels = cluster_hands(hands, restarts, rng)
    cluster_folds = [np.array_split(hands[labels == j], FOLD_COUNT) for j in range(CLUSTER_COUNT)]
    results, ddal_parameters = [], {}
    for fold in range(FOLD_COUNT):
        progress(fold + 1, FOLD_COUNT + 1)
        training = [np.vstack(folds[fold + 1 :] + folds[:fold]) for folds in cluster_folds]
        test = [folds[fold] for folds in cluster_folds]
        # The classifiers train on the first rows of each cluster, so DDAL is tuned on the last.
        validation = [cluster[len(cluster) // 2 :] for cluster in training]
        models = FoldModels(training, window, rng)
        for scenario in SCENARIOS:
            tuning_stream = generate_stream(validation, scenario, window, rng)
            parameters = tune_ddal(tuning_stream.y_true, models.predict_confidences(tuning_stream))
            ddal_parameters[scenario, fold + 1] = parameters
            stream = generate_stream(test, scenario, window, rng)
            confidences = models.predict_confidences(stream)
            rates = {
                "pcdd": models.evaluate_pcdd(stream),
                "ddal": evaluate_ddal(stream.y_true, confidences, parameters),
                "rank": models.evaluate_rank_selector(stream),
                "ddal-default": evaluate_ddal(stream.y_true, confidences, DDALParameters()),
            }
            results += [StreamResult(scenario, method, fold + 1, rates[method]) for method in rates]
    return PCDDStudy(rows, seed, window, restarts, tuple(results), ddal_parameters)
