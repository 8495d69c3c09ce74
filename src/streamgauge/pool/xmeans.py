"""x-means: k-means that selects its number of clusters (Pelleg and Moore, 2000)."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
lazy from sklearn.cluster import KMeans

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.errors import InputError, check_count

# BIC gain per row. Splitting a uniform distribution gains 0, apart from sampling noise.
_MAX_MERGE_GAIN = 0.05


@dataclass(frozen=True, eq=False)
class Clusters:
    """The result of clustering.

    Attributes
    ----------
    centres
        The centroids, of shape (n_clusters, n_features).
    labels
        The cluster index of each training row.
    """

    centres: FloatArray
    labels: IntArray

    def assign(self, X: Any) -> IntArray:
        """Return the index of the nearest centroid for each row.

        Parameters
        ----------
        X
            A matrix of shape (n_rows, n_features).
        """
        origin = self.centres.mean(axis=0)  # avoids cancellation in the expanded squared distance
        centroids = self.centres - origin
        products = (np.asarray(X, np.float64) - origin) @ centroids.T
        return np.asarray((products - (centroids**2).sum(axis=1) / 2).argmax(axis=1))


def compute_bic(rows: FloatArray, labels: IntArray) -> float:
    """Return the BIC of spherical Gaussian clusters with a shared variance. Higher is better.

    The variance is per dimension, which corrects the published formula.
    """
    (R, M), (clusters, sizes) = rows.shape, np.unique(labels, return_counts=True)
    K = len(clusters)
    if R <= K:
        return -math.inf
    inertia = sum(
        rows[labels == j].var(axis=0).sum() * n for j, n in zip(clusters, sizes, strict=True)
    )
    if inertia == 0:
        return math.inf
    log_likelihood = (sizes * np.log(sizes / R)).sum() - M * (R - K) / 2
    log_likelihood -= R * M / 2 * math.log(2 * math.pi * inertia / (M * (R - K)))
    return float(log_likelihood - K * (M + 1) / 2 * math.log(R))


def xmeans(
    X: Any,
    min_clusters: int = 2,
    max_clusters: int = 20,
    *,
    min_cluster_size: int = 2,
    seed: int = 0,
) -> Clusters:
    """Run k-means, split each cluster in two if that increases its BIC, and repeat.

    A cluster is also split in two if a split in four would increase its BIC, which prevents
    premature termination.

    Parameters
    ----------
    X
        A matrix of finite numbers, whose columns have comparable scales.
    min_clusters, max_clusters
        The bounds on the number of clusters.
    min_cluster_size
        The minimum number of rows on each side of a split.
    seed
        The random seed of k-means.

    Returns
    -------
    Clusters
        The centroids, and the cluster of each row.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(mean, 1, (200, 2)) for mean in (0, 10, 30)])
    >>> len(xmeans(X).centres)
    3
    """
    rows = np.asarray(X, np.float64)
    check_count("max_clusters", max_clusters, check_count("min_clusters", min_clusters))
    if rows.ndim != 2 or not rows.size or not np.isfinite(rows).all():
        raise InputError(f"X (shape {rows.shape}) must be a non-empty matrix of finite numbers.")
    if not _has_distinct_rows(rows, min_clusters):
        raise InputError(f"X has fewer than min_clusters={min_clusters} distinct rows.")
    clusters = _fit_kmeans(rows, min_clusters, seed)
    while len(clusters.centres) < max_clusters:
        splits = []
        for j in range(len(clusters.centres)):
            if split := _propose_split(rows[clusters.labels == j], min_cluster_size, seed):
                splits.append((j, *split))
        if not splits:
            break
        splits.sort(key=lambda split: -split[1])
        del splits[max_clusters - len(clusters.centres) :]
        unsplit = np.delete(clusters.centres, [j for j, _, _ in splits], axis=0)
        initial_centroids = np.vstack([unsplit, *(centroids for _, _, centroids in splits)])
        clusters = _fit_kmeans(rows, len(initial_centroids), seed, initial_centroids)
    return clusters


def merge_unimodal_clusters(rows: FloatArray, labels: IntArray, min_clusters: int = 2) -> IntArray:
    """Merge pairs of clusters that are unimodal along the line between their centroids.

    x-means assumes spherical clusters, so it splits an elongated one. Return the new labels.
    """

    def compute_split_gain(pair: tuple[int, int]) -> float:
        first, second = (rows[labels == label] for label in pair)
        direction = first.mean(axis=0) - second.mean(axis=0)
        projected = (np.vstack([first, second]) @ direction)[:, np.newaxis]
        sides = np.repeat([0, 1], [len(first), len(second)])
        return (compute_bic(projected, sides) - compute_bic(projected, 0 * sides)) / len(sides)

    while len(clusters := np.unique(labels).tolist()) > min_clusters:
        gain, (target, source) = min(
            (compute_split_gain(pair), pair) for pair in combinations(clusters, 2)
        )
        if gain > _MAX_MERGE_GAIN:
            break
        labels = np.where(labels == source, target, labels)
    return labels


def _propose_split(rows: FloatArray, min_size: int, seed: int) -> tuple[float, FloatArray] | None:
    """Return the BIC gain and the two centroids of a split, or None if it is rejected."""
    if len(rows) < 2 * min_size or not _has_distinct_rows(rows, 2):
        return None
    halves = _fit_kmeans(rows, 2, seed)
    unsplit_bic = compute_bic(rows, np.zeros(len(rows), np.int64))
    gain = compute_bic(rows, halves.labels) - unsplit_bic
    if gain <= 0 and _has_distinct_rows(rows, 4):  # no two-way split improves a 2 x 2 grid
        gain = compute_bic(rows, _fit_kmeans(rows, 4, seed).labels) - unsplit_bic
    if gain > 0 and np.bincount(halves.labels, minlength=2).min() >= min_size:
        return gain, halves.centres
    return None


def _has_distinct_rows(rows: FloatArray, count: int) -> bool:
    """Return whether there are ``count`` distinct rows. A short prefix usually suffices."""
    return any(len(np.unique(part, axis=0)) >= count for part in (rows[: 10 * count], rows))


def _fit_kmeans(rows: FloatArray, k: int, seed: int, init: FloatArray | None = None) -> Clusters:
    options: dict[str, Any] = {"n_init": 3} if init is None else {"n_init": 1, "init": init}
    model = KMeans(k, random_state=seed % 2**32, **options).fit(rows)
    return Clusters(model.cluster_centers_, model.labels_.astype(np.int64))
