"""The k-nearest-neighbors classifier."""

import math
from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.core.jit import inlined
from streamgauge.core.loops import Rule
from streamgauge.errors import InputError, check_count, check_number
from streamgauge.learners.classifier import Classifier, normalize
from streamgauge.learners.neighbors.window import (
    CLASS_COUNT,
    DISTANCE,
    POSITION,
    Neighbors,
    Window,
    add_row,
    compute_distances,
    create_window,
    scan_neighbors,
)
from streamgauge.learners.preprocessing.features import Shape
from streamgauge.learners.preprocessing.raw_row import (
    RawRow,
    add_to_moments,
    create_raw_row,
    load_raw,
)

MAX_WINDOW_SIZE = 1_000_000


class KNNState(NamedTuple):
    row: RawRow
    window: Window
    neighbors: Neighbors
    scratch: FloatArray
    neighbor_count: int
    is_weighted: bool
    is_euclidean: bool


@inlined
def predict(state: KNNState, x: FloatArray) -> int:
    window, found = state.window, state.neighbors.scratch
    probabilities = state.scratch[: window.counts[CLASS_COUNT]]
    probabilities.fill(0.0)
    compute_distances(window, state.row, x[:0], state.is_euclidean)
    for rank in range(scan_neighbors(window, state.neighbors, 0, len(window.labels))):
        position, distance = int(found[POSITION, rank]), found[DISTANCE, rank]
        distance = math.sqrt(distance) if state.is_euclidean else distance
        vote = 1 / (distance + 1e-12) if state.is_weighted else 1.0
        probabilities[window.labels[position]] += vote * window.weights[position]
    normalize(probabilities)
    return len(probabilities)


@inlined
def learn(state: KNNState, x: FloatArray, y: float, weight: float) -> int:
    class_count = predict(state, x)
    add_to_moments(state.row)
    add_row(state.window, state.row, int(y), weight)
    return class_count


class KNNClassifier(Classifier):
    """A vote among the nearest of the most recent rows, by exact search.

    Each numeric column is divided by its running standard deviation, which resists outliers.

    Parameters
    ----------
    n_neighbors
        The number of neighbors that vote.
    window_size
        The number of recent rows that are stored.
    weighted
        Whether each vote is weighted by the inverse of its distance.
    p
        1 for the Manhattan distance, or 2 for the Euclidean distance.

    Examples
    --------
    >>> KNNClassifier(n_neighbors=1).fit([[1], [9]], ["low", "high"]).predict_one([7])
    'high'
    """

    rule = Rule(predict, learn_weighted=learn, load_raw=load_raw)
    scale = False

    def __init__(
        self, n_neighbors: int = 5, window_size: int = 1000, weighted: bool = True, p: int = 2
    ) -> None:
        self.n_neighbors = n_neighbors
        self.window_size = window_size
        self.weighted = weighted
        self.p = p

    def new_state(self, shape: Shape) -> KNNState:
        neighbor_count = check_count("n_neighbors", self.n_neighbors)
        window_size = check_count("window_size", self.window_size, neighbor_count)
        check_number("window_size", window_size, maximum=MAX_WINDOW_SIZE)
        if self.p not in (1, 2):
            raise InputError(f"p must be 1 or 2, not {self.p!r}.")
        if not isinstance(self.weighted, bool | np.bool_):
            raise InputError(f"weighted must be True or False, not {self.weighted!r}.")
        row = create_raw_row(shape)
        return KNNState(
            row=row,
            window=create_window(row, window_size),
            neighbors=Neighbors(np.zeros((POSITION + 1, neighbor_count))),
            scratch=np.zeros(shape.classes),
            neighbor_count=neighbor_count,
            is_weighted=bool(self.weighted),
            is_euclidean=bool(self.p == 2),
        )
