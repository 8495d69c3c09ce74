"""Clustering and model training for the PCDD study, and the evaluation of each method."""

from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean

import numpy as np
from sklearn.cluster import KMeans
from sklearn.ensemble import AdaBoostClassifier

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.drift.window.ddal import DDAL, compute_boosted_probabilities
from streamgauge.drift.window.pcdd import PCDD
from streamgauge.papers.pcdd.streams import NO_MEMBER, Rates, WindowStream, compute_rates
from streamgauge.pool.fixed.selectors import RankSelector
from streamgauge.pool.xmeans import Clusters

CLUSTER_COUNT = 12
MAX_CLUSTERING_ROWS = 50_000
STUMP_COUNT = 30
MAX_BOOSTING_ROWS = 2000
"""The number of training rows of each AdaBoost model from its cluster, and from all others."""

DDAL_MARGINS = (0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.99)
DDAL_THRESHOLDS = (0.005, 0.05, 0.1, 0.125, 0.15, 0.175, 0.2, 0.25, 0.3, 0.4)


@dataclass(frozen=True)
class DDALParameters:
    """DDAL's lambda and theta."""

    margin: float = 0.95
    threshold: float = 0.005


def cluster_hands(hands: FloatArray, restarts: int, rng: np.random.Generator) -> IntArray:
    """Return k-means labels of the standardized hands, from the restart that PCDD separates best.

    PCDD tolerates differences in three of ten columns, so the separation of two clusters is the
    fourth largest coordinate difference of their centers. The hands have no true clusters, so all
    restarts fit equally well.
    """
    standardized = (hands - hands.mean(axis=0)) / hands.std(axis=0)

    def compute_min_separation(model: KMeans) -> float:
        centers = model.cluster_centers_
        separations = np.sort(np.abs(centers[:, np.newaxis] - centers), axis=2)[:, :, -4]
        return float(separations[np.triu_indices(CLUSTER_COUNT, 1)].min())

    sample = standardized[:MAX_CLUSTERING_ROWS].astype(np.float32)
    models = (
        KMeans(CLUSTER_COUNT, n_init=1, random_state=seed).fit(sample)
        for seed in rng.integers(2**31, size=restarts)
    )
    best = max(models, key=compute_min_separation)
    return Clusters(best.cluster_centers_, best.labels_).assign(standardized)


class FoldModels:
    """The models of one fold: both selectors, and a one-vs-rest AdaBoost model for each cluster."""

    def __init__(self, clusters: list[FloatArray], window: int, rng: np.random.Generator) -> None:
        self.pcdd, self.rank_selector = PCDD(window), RankSelector(window)
        self.classifiers = []
        for index, rows in enumerate(clusters):
            self.pcdd.add(rows)
            self.rank_selector.add(rows)
            positives, others = rows[:MAX_BOOSTING_ROWS], clusters[:index] + clusters[index + 1 :]
            negatives = np.vstack([other[: len(positives) // len(others)] for other in others])
            model = AdaBoostClassifier(n_estimators=STUMP_COUNT, random_state=rng.integers(2**31))
            labels = np.repeat([True, False], [len(positives), len(negatives)])
            self.classifiers.append(model.fit(np.vstack([positives, negatives]), labels))

    def evaluate_pcdd(self, stream: WindowStream) -> Rates:
        """Return the rates of PCDD."""
        members = (self.pcdd.match(window).member for window in stream.windows)
        selected = np.array([NO_MEMBER if member is None else member for member in members])
        return compute_rates(stream.y_true, selected)

    def evaluate_rank_selector(self, stream: WindowStream) -> Rates:
        """Return the rates of the rank selector, which selects a member even for a novel window."""
        choices = [self.rank_selector.choose(stream.windows[0])]
        for window in stream.windows[1:]:
            choices.append(self.rank_selector.choose(window, choices[-1].member))
        rates = compute_rates(stream.y_true, np.array([choice.member for choice in choices]))
        return replace(rates, unmatched_rate=fmean(choice.verdict == "novel" for choice in choices))

    def predict_confidences(self, stream: WindowStream) -> FloatArray:
        """Return the larger class probability, with shape (n_classifiers, n_windows, n_rows)."""
        rows = np.concatenate(stream.windows)
        confidences = [
            compute_boosted_probabilities(model, rows).max(axis=1) for model in self.classifiers
        ]
        return np.reshape(confidences, (len(confidences), *stream.windows.shape[:2]))


def evaluate_ddal(y_true: IntArray, confidences: FloatArray, parameters: DDALParameters) -> Rates:
    """Return the rates of DDAL. It cannot select a member, so each alarm selects the true one."""
    densities = (confidences < parameters.margin).mean(axis=2).tolist()
    ddal, active_member = DDAL(parameters.margin, parameters.threshold), y_true[0]
    selected, alarms = y_true.copy(), np.zeros(len(y_true), bool)
    for i in range(len(y_true)):
        if ddal.update_density(densities[active_member][i]):
            alarms[i], active_member = True, y_true[i]
            ddal.update_density(densities[active_member][i])
        selected[i] = active_member
    return compute_rates(y_true, selected, alarms)


def tune_ddal(y_true: IntArray, confidences: FloatArray) -> DDALParameters:
    """Return the grid point with the best F1. The detection rate alone would favor few alarms."""

    def compute_f1(parameters: DDALParameters) -> float:
        rates = evaluate_ddal(y_true, confidences, parameters)
        precision, recall = rates.detection_rate, 1 - rates.miss_rate
        return 2 * precision * recall / (precision + recall) if recall else 0.0

    grid = (DDALParameters(*values) for values in product(DDAL_MARGINS, DDAL_THRESHOLDS))
    return max(grid, key=compute_f1)
