"""The rotating hyperplane (Hulten, Spencer and Domingos, 2001)."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Hyperplane(Concept):
    """Features uniform on [0, 1]. The class is 1 if ``sum(w * x) >= sum(w) / 2``.

    The initial weights ``w`` are uniform on [0, 1]. The classes are always balanced.

    Parameters
    ----------
    features : int, default=10
        Number of features.
    drift_speed : float, default=0.0
        The change of each drifting weight after every row.
    drifting_features : int, optional
        Number of weights that drift, starting from the first. By default, all.
    reversal_probability : float, default=0.1
        Probability that a weight reverses its direction after a row. Every weight increases at
        first.
    seed : int, default=0
        Seed of the initial weights and the reversals.

    References
    ----------
    Hulten, Spencer and Domingos (2001), Mining time-changing data streams.
    """

    features: int = 10
    drift_speed: float = 0.0
    drifting_features: int | None = None
    reversal_probability: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        check_integer("features", self.features, 1, MAX_FEATURES)
        check_number("drift_speed", self.drift_speed, minimum=0, maximum=1)
        if self.drifting_features is not None:
            check_integer("drifting_features", self.drifting_features, 0, self.features)
        check_number("reversal_probability", self.reversal_probability, minimum=0, maximum=1)
        check_count("seed", self.seed, minimum=0)

    @property
    def drifts_continuously(self) -> bool:
        return self.drift_speed > 0 and self.drifting_features != 0

    def get_columns(self) -> Columns:
        return create_numeric_columns(self.features)

    def draw_sample(self, rng: Generator, row_indices: IntArray) -> Sample:
        X = rng.random((len(row_indices), self.features))
        weights = np.random.default_rng(self.seed).random(self.features)
        margins = X @ weights - weights.sum() / 2
        if self.drifts_continuously:
            for j in range(self.drifting_features or self.features):
                margins += self._compute_displacements(j, row_indices) * (X[:, j] - 0.5)
        return X, margins >= 0

    def _compute_displacements(self, feature: int, row_indices: IntArray) -> FloatArray:
        """Return the weight of ``feature`` at each row, minus its initial value."""
        last_row = int(row_indices[-1])
        if self.reversal_probability == 0:
            return self.drift_speed * row_indices.astype(np.float64)
        # The runs between reversals have geometric lengths. A longer draw extends a shorter one,
        # so the trajectory does not depend on row_indices.
        run_count, lengths = 16 + int(1.1 * last_row * self.reversal_probability), np.zeros(0, int)
        while lengths.sum() <= last_row:
            rng = np.random.default_rng([self.seed, feature + 1])
            lengths = rng.geometric(self.reversal_probability, run_count).clip(max=last_row + 1)
            run_count *= 2
        run_count = int(np.searchsorted(lengths.cumsum(), last_row, side="right")) + 1
        directions = np.repeat(1 - 2 * (np.arange(run_count) & 1), lengths[:run_count])
        step_counts: IntArray = directions.cumsum() - directions
        return self.drift_speed * step_counts.take(row_indices).astype(np.float64)
