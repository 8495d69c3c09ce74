"""The LED display concept (Breiman et al., 1984)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from streamgauge.array_types import IntArray
from streamgauge.data.generators.concepts.base import (
    MAX_FEATURES,
    Columns,
    Concept,
    Sample,
    check_integer,
    create_numeric_columns,
)
from streamgauge.errors import check_count, check_number

_SEGMENT_COUNT = 7
# The digits that light each segment: top, upper left, upper right, middle, lower left, lower right
# and bottom.
_LIT_DIGITS = ("02356789", "045689", "01234789", "2345689", "0268", "013456789", "0235689")
_SEGMENTS = np.array([[str(digit) in lit for lit in _LIT_DIGITS] for digit in range(10)])


@dataclass(frozen=True)
class LED(Concept):
    """The seven segments of a display, which shows one of ten equally likely digits.

    Every feature is categorical, with the values "off" and "on".

    Parameters
    ----------
    feature_noise : float, default=0.1
        Probability that each segment is inverted. At 0.1 the Bayes accuracy is 74%.
    irrelevant_features : int, default=17
        Number of additional random features.
    swapped_features : int, default=0
        Number of segments that exchange columns with irrelevant features, up to 7. Concepts that
        differ in this parameter give the LED drift stream.
    seed : int, default=0
        Seed that selects the swapped columns. For one seed, a larger ``swapped_features`` includes
        the swaps of a smaller one.

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984), Classification and Regression Trees.
    """

    feature_noise: float = 0.1
    irrelevant_features: int = 17
    swapped_features: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        check_number("feature_noise", self.feature_noise, minimum=0, maximum=1)
        check_integer("swapped_features", self.swapped_features, 0, _SEGMENT_COUNT)
        check_integer(
            "irrelevant_features", self.irrelevant_features, self.swapped_features, MAX_FEATURES
        )
        check_count("seed", self.seed, minimum=0)

    @property
    def class_count(self) -> int:
        return len(_SEGMENTS)

    def get_columns(self) -> Columns:
        names = create_numeric_columns(_SEGMENT_COUNT + self.irrelevant_features)
        return dict.fromkeys(names, ("off", "on"))

    def get_segment_columns(self) -> IntArray:
        """Return the column index of each of the seven segments."""
        rng = np.random.default_rng(self.seed)
        columns = np.arange(_SEGMENT_COUNT)
        segments = rng.permutation(_SEGMENT_COUNT)[: self.swapped_features]
        offsets = rng.permutation(self.irrelevant_features)[: self.swapped_features]
        columns[segments] = _SEGMENT_COUNT + offsets
        return columns

    def draw_sample(self, rng: Generator, row_indices: IntArray) -> Sample:
        row_count = len(row_indices)
        digits = rng.integers(len(_SEGMENTS), size=row_count)
        bits = _SEGMENTS.take(digits, axis=0)
        bits ^= rng.random(bits.shape, np.float32) < self.feature_noise
        if self.irrelevant_features:
            shape = (row_count, _SEGMENT_COUNT + self.irrelevant_features)
            segments, bits = bits, rng.integers(2, size=shape, dtype=np.bool_)
            bits[:, self.get_segment_columns()] = segments
        return bits.astype(np.float64), digits
