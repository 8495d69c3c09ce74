"""Assignment of rows to concepts, from the inputs alone.

The Viterbi recursion tracks the concept with the nearest profile, row by row. Consecutive blocks
of rows that are far from their assigned concepts start a new concept.
"""

import math
from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.drift.index_columns import is_index_column
from streamgauge.drift.rank_scores import KNOT_COUNT, RankScores
from streamgauge.learners.linear.base import dot
from streamgauge.pool.online.concept_profiles import (
    BLOCK_SIZE,
    ConceptProfiles,
    create_initial_profiles,
    fit_concept_profiles,
)
from streamgauge.pool.online.row_buffer import (
    CONCEPT,
    NO_INDEX,
    NOVELTY_WARNING,
    PRECEDES_CONCEPT,
    ROUTED_CONCEPT,
    RowBuffer,
    get_buffer_index,
)
from streamgauge.pool.viterbi import advance_path_costs, decode_uniform_path

REVISION_ROWS = 4 * BLOCK_SIZE  # a row's concept is final after this many later rows
MAX_SAMPLE_SIZE = 8 * BLOCK_SIZE
SWITCH_COST = 8.0  # in nats
# The novelty statistic is a CUSUM of the blocks' standardized distances. They are clipped, so that
# a single block cannot reach the threshold.
CUSUM_SLACK, MAX_BLOCK_SCORE, NOVELTY_THRESHOLD = 4.0, 9.0, 8.0

# Elements of `TrackerState.counters`.
ROW_COUNT, ACTIVE_CONCEPT = range(2)
# Rows of `TrackerState.concept_counters`: the sample size at the last fit (0 for an unused slot),
# the current sample size, the row at which the best path entered the concept, and the row count
# when one of its rows last became final.
FITTED_SIZE, SAMPLE_SIZE, PATH_START, LAST_SEEN = range(4)
# Events that `route_row` returns.
NO_EVENT, SAMPLE_DOUBLED, NOVELTY_DETECTED = range(3)


class TrackerState(NamedTuple):
    """The arrays of a `ConceptTracker`, indexed by concept slot."""

    profiles: ConceptProfiles
    counters: IntArray
    concept_counters: IntArray
    samples: FloatArray
    path_costs: FloatArray
    cusum: FloatArray
    scratch: FloatArray  # a row's selected scores, followed by the path costs after that row


class ScoreTable(NamedTuple):
    """The knots of the score map, and the kernels' work arrays. None of them is saved."""

    knots: FloatArray
    scores: FloatArray  # of one row
    path_costs: FloatArray  # after rows that are predicted but not routed


@inlined
def predict_concept(state: TrackerState, scores: FloatArray, path_costs: FloatArray) -> int:
    """Return the concept of the row after ``path_costs``. Only ``state.scratch`` is modified."""
    indices, discriminant = state.profiles.score_indices, state.profiles.discriminant
    costs = state.scratch[-len(state.path_costs) :]
    for k in range(len(indices)):
        state.scratch[k] = scores[indices[k]]
    for c in range(len(costs)):
        costs[c] = discriminant.offsets[c]
        if state.concept_counters[FITTED_SIZE, c]:
            costs[c] -= dot(discriminant.weights[c], state.scratch[: len(indices)])
    return advance_path_costs(path_costs, costs, SWITCH_COST, costs)


@inlined
def has_novelty_warning(state: TrackerState) -> bool:
    """Return whether the latest rows match no known concept."""
    return bool(state.cusum[0] > NOVELTY_THRESHOLD / 2)


@inlined
def route_row(state: TrackerState, buffer: RowBuffer, x: FloatArray, scores: FloatArray) -> int:
    """Assign the next row to a concept and buffer it. Return an event if a refit is required."""
    row, profiles, capacity = state.counters[ROW_COUNT], state.profiles, len(state.path_costs)
    concept = predict_concept(state, scores, state.path_costs)
    for c in range(capacity):
        if state.path_costs[c] > SWITCH_COST or state.path_costs[c] == 0:
            state.concept_counters[PATH_START, c] = row
        state.path_costs[c] = state.scratch[c - capacity]
    if concept != state.counters[ACTIVE_CONCEPT]:
        _switch_concept(state, buffer, concept)
    index = get_buffer_index(buffer, row)
    for j in range(len(x)):
        buffer.X[index, j] = x[j]
    buffer.metadata[index, CONCEPT] = buffer.metadata[index, ROUTED_CONCEPT] = concept
    buffer.metadata[index, NOVELTY_WARNING] = has_novelty_warning(state)
    buffer.metadata[index, PRECEDES_CONCEPT] = 0
    state.counters[ROW_COUNT] = row + 1
    for k in range(len(profiles.score_indices)):
        profiles.residual_sum[k] += state.scratch[k] - profiles.discriminant.means[concept, k]
    has_doubled = row >= REVISION_ROWS and _add_to_sample(state, buffer, row - REVISION_ROWS)
    if (row + 1) % BLOCK_SIZE == 0 and (row < BLOCK_SIZE or _update_cusum(state, concept)):
        return NOVELTY_DETECTED
    return SAMPLE_DOUBLED if has_doubled else NO_EVENT


@inlined
def _switch_concept(state: TrackerState, buffer: RowBuffer, concept: int) -> None:
    """Activate ``concept``, and reassign to it the rows since its best path entered it."""
    row, residual_sum = state.counters[ROW_COUNT], state.profiles.residual_sum
    means = state.profiles.discriminant.means
    first_row = max(state.concept_counters[PATH_START, concept], row - REVISION_ROWS)
    for earlier_row in range(first_row, row):
        index = get_buffer_index(buffer, earlier_row)
        previous = buffer.metadata[index, CONCEPT]
        if earlier_row >= row - row % BLOCK_SIZE and previous != NO_INDEX:
            for k in range(len(residual_sum)):
                residual_sum[k] += means[previous, k] - means[concept, k]
        buffer.metadata[index, CONCEPT] = concept
    state.counters[ACTIVE_CONCEPT] = concept


@inlined
def _add_to_sample(state: TrackerState, buffer: RowBuffer, row: int) -> bool:
    """Add a row to the sample of its final concept. Return whether the sample has doubled."""
    index, counters = get_buffer_index(buffer, row), state.concept_counters
    concept = buffer.metadata[index, CONCEPT]
    if concept == NO_INDEX:
        return False
    counters[LAST_SEEN, concept] = state.counters[ROW_COUNT]
    size = counters[SAMPLE_SIZE, concept]
    if size == MAX_SAMPLE_SIZE:
        return False
    for j in range(buffer.X.shape[1]):
        state.samples[concept, size, j] = buffer.X[index, j]
    counters[SAMPLE_SIZE, concept] = size + 1
    if size + 1 < 2 * counters[FITTED_SIZE, concept]:
        return False
    counters[FITTED_SIZE, concept] = size + 1
    return True


@inlined
def _update_cusum(state: TrackerState, concept: int) -> bool:
    """Add the completed block to the CUSUM. Return whether it exceeds the novelty threshold."""
    profiles, distance = state.profiles, 0.0
    whitener, residual_sum = profiles.discriminant.whitener, profiles.residual_sum
    for k in range(len(residual_sum)):
        whitened = dot(whitener[k, : k + 1], residual_sum[: k + 1]) / BLOCK_SIZE
        distance += whitened**2 / profiles.block_variances[concept, k]
    for k in range(len(residual_sum)):
        residual_sum[k] = 0.0
    expected = profiles.expected_distances[concept]
    block_score = (distance - expected) / math.sqrt(2 * expected)
    state.cusum[0] = max(0.0, state.cusum[0] + min(block_score, MAX_BLOCK_SCORE) - CUSUM_SLACK)
    return bool(state.cusum[0] > NOVELTY_THRESHOLD)


class ConceptTracker:
    """Adds, removes and refits the concepts to which the kernels assign rows."""

    def __init__(self, column_count: int, capacity: int) -> None:
        profiles = create_initial_profiles(capacity)
        self.score_map: RankScores | None = None
        self.index_columns: list[int] = []  # row numbers, timestamps and identifiers
        self.state = TrackerState(
            profiles,
            counters=np.zeros(2, dtype=np.int64),
            concept_counters=np.zeros((4, capacity), dtype=np.int64),
            samples=np.zeros((capacity, MAX_SAMPLE_SIZE, column_count)),
            path_costs=profiles.discriminant.offsets.copy(),
            cusum=np.zeros(1),
            scratch=np.zeros(capacity),
        )

    @property
    def row_count(self) -> int:
        """The number of rows routed so far."""
        return self.state.counters.item(ROW_COUNT)

    @cached_property
    def score_table(self) -> ScoreTable:
        """The table of the current score map. Before the first fit it has no features."""
        path_costs = np.zeros(len(self.state.path_costs))
        if self.score_map is None:
            return ScoreTable(np.empty((0, KNOT_COUNT + 1)), np.empty(0), path_costs)
        return ScoreTable(self.score_map.knots, np.zeros(len(self.score_map)), path_costs)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "score_table"}

    def encode_features(self, X: FloatArray) -> FloatArray:
        """Return the rows of ``X`` with one element for each row of ``score_table.knots``."""
        score_map = self.score_map
        return score_map.encode_rows(X) if score_map is not None and score_map.categories else X

    def refit_profiles(self, buffer: RowBuffer, categorical: Collection[int]) -> None:
        """Fit the profiles to the samples, and recompute the current block's residuals."""
        state, capacity = self.state, len(self.state.path_costs)
        sizes = state.concept_counters[FITTED_SIZE].tolist()
        samples = {c: state.samples[c, :size] for c, size in enumerate(sizes) if size}
        self.index_columns = [
            j
            for j in range(state.samples.shape[2])
            if all(is_index_column(rows[:, j], j in categorical) for rows in samples.values())
        ]
        self.score_map, profiles = fit_concept_profiles(
            samples, capacity, categorical, self.index_columns
        )
        vars(self).pop("score_table", None)
        scratch = np.zeros(len(profiles.score_indices) + capacity)
        self.state = state._replace(profiles=profiles, scratch=scratch)
        block = self._get_latest_indices(buffer, self.row_count % BLOCK_SIZE)
        scores = self._compute_scores(buffer.X[block])
        means = profiles.discriminant.means[buffer.metadata[block, CONCEPT]]
        profiles.residual_sum[:] = (scores - means).sum(axis=0)

    def add_concept(self, concept: int, buffer: RowBuffer, categorical: Collection[int]) -> None:
        """Initialize a slot from the last block, and reassign the recent rows that match it."""
        recent = self._get_latest_indices(buffer, REVISION_ROWS)
        self.state.samples[concept, :BLOCK_SIZE] = buffer.X[recent[-BLOCK_SIZE:]]
        self.state.concept_counters[:, concept] = BLOCK_SIZE, 0, self.row_count, self.row_count
        self.refit_profiles(buffer, categorical)
        state, profiles = self.state, self.state.profiles
        scores = self._compute_scores(buffer.X[recent])
        costs = -profiles.discriminant.compute_log_likelihoods(scores)
        matching = recent[decode_uniform_path(costs, SWITCH_COST) == concept]
        buffer.metadata[matching, CONCEPT] = state.counters[ACTIVE_CONCEPT] = concept
        buffer.metadata[recent, PRECEDES_CONCEPT] = 1
        state.path_costs[:] = np.inf
        state.path_costs[concept] = state.cusum[0] = 0.0

    def remove_concept(self, concept: int, buffer: RowBuffer) -> None:
        """Free a slot. Its buffered rows then belong to no concept."""
        state = self.state
        state.concept_counters[:, concept] = 0
        state.profiles.discriminant.offsets[concept] = state.path_costs[concept] = np.inf
        for column in (CONCEPT, ROUTED_CONCEPT):
            buffer.metadata[buffer.metadata[:, column] == concept, column] = NO_INDEX

    def _get_latest_indices(self, buffer: RowBuffer, count: int) -> IntArray:
        return np.arange(max(0, self.row_count - count), self.row_count) % len(buffer.X)

    def _compute_scores(self, X: FloatArray) -> FloatArray:
        """Return the rank scores of ``X`` that the discriminant uses."""
        assert self.score_map is not None
        return self.score_map.sum_blocks(X)[:, self.state.profiles.score_indices]
