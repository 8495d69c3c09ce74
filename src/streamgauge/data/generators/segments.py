"""One segment of a generated stream: a concept with optional class proportions."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from streamgauge.array_types import IntArray
from streamgauge.data.generators.concepts.base import Concept, Sample
from streamgauge.errors import InputError

_MIN_CANDIDATES = 4_096
_MAX_REJECTED_CANDIDATES = 500_000


@dataclass(frozen=True)
class Segment:
    """A concept, and the probability of each class if that overrides the concept's own."""

    concept: Concept
    class_proportions: tuple[float, ...] | None

    def draw_sample(self, rng: Generator, row_indices: IntArray) -> Sample:
        """Draw one row for each of ``row_indices``.

        With class proportions, each row's class is drawn first and its features by rejection
        sampling, which preserves the distribution of the features given the class.
        """
        if self.class_proportions is None:
            return self.concept.draw_sample(rng, row_indices)
        labels = rng.choice(len(self.class_proportions), len(row_indices), p=self.class_proportions)
        X = np.empty((len(labels), len(self.concept.get_columns())))
        is_pending, rejected_count = np.ones(len(labels), np.bool_), 0
        pending = np.arange(len(labels))
        while len(pending):
            rows = np.repeat(pending, max(1, _MIN_CANDIDATES // len(pending)))
            candidates, candidate_labels = self.concept.draw_sample(rng, row_indices[rows])
            accepted = np.flatnonzero(candidate_labels == labels[rows])
            accepted_rows, first = np.unique(rows[accepted], return_index=True)
            X[accepted_rows] = candidates[accepted[first]]
            is_pending[accepted_rows] = False
            pending = pending[is_pending[pending]]
            rejected_count = 0 if len(accepted) else rejected_count + len(rows)
            if rejected_count > _MAX_REJECTED_CANDIDATES:
                raise InputError(
                    f"{self.concept} produced no row of class {labels[pending[0]]} in "
                    f"{rejected_count:,} draws. Set its entry in class_proportions to 0, or change "
                    "the concept's parameters."
                )
        return X, labels
