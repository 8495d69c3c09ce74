"""Discovery of a fixed pool's concepts in a single training set."""

from collections.abc import Iterable

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.drift.rank_scores import subsample_evenly
from streamgauge.pool.fixed.members import fit_encoder
from streamgauge.pool.xmeans import Clusters, merge_unimodal_clusters, xmeans

_MAX_CLUSTERED_ROWS = 50_000


def find_concepts(
    rows: FloatArray, categorical: Iterable[int], max_concepts: int, min_size: int, seed: int
) -> IntArray:
    """Cluster the standardized rows by x-means, and return each row's cluster.

    The rows of a cluster smaller than ``min_size`` are assigned to the nearest other cluster.
    """
    features = fit_encoder(rows, categorical, impute=True).transform(rows)
    scales = features.std(axis=0)
    features = (features - features.mean(axis=0)) / np.where(scales > 0, scales, 1)
    sample = subsample_evenly(features, _MAX_CLUSTERED_ROWS)
    min_sample_size = max(2, min_size * len(sample) // len(rows))
    clusters = xmeans(
        sample, min(2, max_concepts), max_concepts, min_cluster_size=min_sample_size, seed=seed
    )
    sizes = np.bincount(clusters.assign(features), minlength=len(clusters.centres))
    is_large = sizes >= min(min_size, int(sizes.max()))
    clusters = Clusters(clusters.centres[is_large], clusters.labels)
    sample_labels, merged_labels = clusters.assign(sample), np.arange(is_large.sum())
    merged_labels[sample_labels] = merge_unimodal_clusters(sample, sample_labels)
    return merged_labels[clusters.assign(features)]
