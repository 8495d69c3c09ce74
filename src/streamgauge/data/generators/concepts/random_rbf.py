"""The random radial basis function concept (Bifet et al., 2009)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.data.generators.concepts.base import (
    MAX_FEATURES,
    Columns,
    Concept,
    Sample,
    check_integer,
    create_numeric_columns,
)
from streamgauge.errors import check_count, check_number
from streamgauge.tabular.targets import MAX_CLASSES

_MAX_CENTROIDS = 10_000


class Centroids(NamedTuple):
    """The parameters of a `RandomRBF`, with one entry per centroid."""

    centers: FloatArray
    labels: IntArray
    deviations: FloatArray
    probabilities: FloatArray
    velocities: FloatArray


@dataclass(frozen=True)
class RandomRBF(Concept):
    """A mixture of centroids, each with a random center, class, weight and standard deviation.

    A row is a centroid's center, displaced in a random direction by a normal distance.

    Parameters
    ----------
    features : int, default=10
        Number of features.
    classes : int, default=2
        Number of classes.
    centroids : int, default=50
        Number of centroids, at least ``classes``.
    drift_speed : float, default=0.0
        The distance that each drifting centroid moves per row. It moves in a straight line and is
        reflected at the faces of the unit cube.
    drifting_centroids : int, optional
        Number of centroids that drift. By default, all.
    seed : int, default=0
        Seed of the centroids.

    References
    ----------
    Bifet, Holmes, Pfahringer, Kirkby and Gavaldà (2009), New ensemble methods for evolving data
    streams.
    """

    features: int = 10
    classes: int = 2
    centroids: int = 50
    drift_speed: float = 0.0
    drifting_centroids: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_integer("features", self.features, 1, MAX_FEATURES)
        check_integer("classes", self.classes, 2, MAX_CLASSES)
        check_integer("centroids", self.centroids, self.classes, _MAX_CENTROIDS)
        check_number("drift_speed", self.drift_speed, minimum=0, maximum=1)
        if self.drifting_centroids is not None:
            check_integer("drifting_centroids", self.drifting_centroids, 0, self.centroids)
        check_count("seed", self.seed, minimum=0)

    @property
    def class_count(self) -> int:
        return self.classes

    @property
    def drifts_continuously(self) -> bool:
        return self.drift_speed > 0 and self.drifting_centroids != 0

    def get_columns(self) -> Columns:
        return create_numeric_columns(self.features)

    def build_centroids(self) -> Centroids:
        """Return the centroids at row 0."""
        rng = np.random.default_rng(self.seed)
        centers, velocities = rng.random((2, self.centroids, self.features))
        deviations, weights = rng.random((2, self.centroids))
        velocities *= self.drift_speed / np.linalg.norm(velocities, axis=1, keepdims=True)
        if self.drifting_centroids is not None:
            velocities[self.drifting_centroids :] = 0
        labels = rng.integers(self.classes, size=self.centroids)
        return Centroids(centers, labels, deviations, weights / weights.sum(), velocities)

    def draw_sample(self, rng: Generator, row_indices: IntArray) -> Sample:
        row_count, centroids = len(row_indices), self.build_centroids()
        counts = rng.multinomial(row_count, centroids.probabilities)
        indices = rng.permutation(np.repeat(np.arange(self.centroids), counts))
        centers = centroids.centers.take(indices, axis=0)
        if self.drifts_continuously:
            centers += centroids.velocities.take(indices, axis=0) * row_indices[:, None]
            centers = np.abs(centers - 2 * np.rint(centers / 2))  # reflect into [0, 1]
        X = rng.random((row_count, self.features))
        X -= 0.5
        distances = rng.standard_normal(row_count) * centroids.deviations.take(indices)
        X *= (distances / np.sqrt(np.einsum("ij,ij->i", X, X)))[:, None]
        X += centers
        return X, centroids.labels.take(indices)
