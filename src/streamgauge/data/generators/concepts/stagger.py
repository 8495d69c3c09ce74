"""The STAGGER concepts (Schlimmer and Granger, 1986)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from streamgauge.array_types import IntArray
from streamgauge.data.generators.concepts.base import Columns, Concept, Sample, check_integer

_OBJECTS = np.array(list(np.ndindex(3, 3, 3)), np.float64)


@dataclass(frozen=True)
class STAGGER(Concept):
    """Three uniform categorical features, classified by a Boolean rule.

    Parameters
    ----------
    function : int, default=1
        The class is 1 for objects that are small and red (1), green or a circle (2), or medium or
        large (3).

    References
    ----------
    Schlimmer and Granger (1986), Incremental learning from noisy data.
    """

    function: int = 1

    def __post_init__(self) -> None:
        check_integer("function", self.function, 1, 3)

    def get_columns(self) -> Columns:
        return {
            "size": ("small", "medium", "large"),
            "color": ("red", "blue", "green"),
            "shape": ("circle", "square", "triangle"),
        }

    def draw_sample(self, rng: Generator, row_indices: IntArray) -> Sample:
        size, color, shape = _OBJECTS.T
        labels = ((size == 0) & (color == 0), (color == 2) | (shape == 0), size > 0)
        indices = rng.integers(len(_OBJECTS), size=len(row_indices))
        return _OBJECTS.take(indices, axis=0), labels[self.function - 1].take(indices)
