"""Bounded rank-based scores of rows, whose means shift when the distribution changes.

The rank of a value among 31 quantile knots gives four Legendre polynomial scores (location, scale,
skewness and kurtosis). A fifth score indicates a missing value, and each pair of features adds the
product of their location scores.
"""

from collections.abc import Iterable

import numpy as np
from numpy.polynomial.legendre import legvander

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined
from streamgauge.drift.event import ChangeKind
from streamgauge.errors import InputError

KNOT_COUNT = 31
SCORES_PER_FEATURE = 5

MAX_SCORED_CATEGORIES = 16
"""The number of most frequent categories that get an indicator each. All others share one."""

MAX_PAIRED_FEATURES = 64
"""The default limit for pair scores, whose cost is quadratic in the feature count."""

MAX_FEATURES = 1000

# Missing values also shift the other scores, and a location shift also changes the scale and pair
# scores. The kind of a change is therefore the first of these whose scores are large.
_KINDS_BY_PRIORITY: tuple[tuple[list[int], ChangeKind], ...] = (
    ([4], "missing"),
    ([0], "level"),
    ([1, 2, 3], "spread"),
)
_MISSING_RANK = 2 * KNOT_COUNT + 1
_SCORES_BY_RANK = np.zeros((_MISSING_RANK + 1, SCORES_PER_FEATURE))
_SCORES_BY_RANK[:-1, :4] = legvander((np.arange(_MISSING_RANK) - KNOT_COUNT) / 32, 4)[:, 1:]
_SCORES_BY_RANK[:-1, :4] *= np.sqrt([3, 5, 7, 9])
_SCORES_BY_RANK[_MISSING_RANK, 4] = 1.0


@inlined
def _compute_rank(knots: FloatArray, feature: int, x: float) -> int:
    """Return #(knots < x) + #(knots <= x). Counting vectorizes; a binary search would branch."""
    rank = 0
    for i in range(KNOT_COUNT + 1):
        # Without the 0, uncompiled NumPy Booleans add as a logical OR. int() is 40% slower.
        rank += 0 + (knots[feature, i] < x) + (knots[feature, i] <= x)
    return rank if x == x else _MISSING_RANK


@inlined
def write_row_scores(knots: FloatArray, features: FloatArray, out: FloatArray) -> None:
    """Write the scores of one row of `RankScores.encode_rows`, except those of pairs."""
    for j in range(len(knots)):
        rank = _compute_rank(knots, j, features[j])
        for order in range(SCORES_PER_FEATURE):
            out[order * len(knots) + j] = _SCORES_BY_RANK[rank, order]


@compiled
def _sum_block_scores(
    rows: FloatArray,
    knots: FloatArray,
    scores_by_rank: FloatArray,
    block_length: int,
    sums: FloatArray,
) -> None:
    """Write the score sums of each block to a row of ``sums``, with pairs if it is wide enough."""
    d = rows.shape[1]
    location_scores = np.empty((block_length, d))
    for block in range(len(sums)):
        out = sums[block]
        for j in range(d):
            s0 = s1 = s2 = s3 = s4 = 0.0
            for i in range(block_length):
                rank = _compute_rank(knots, j, rows[block * block_length + i, j])
                location_scores[i, j] = scores_by_rank[rank, 0]
                s0 += scores_by_rank[rank, 0]
                s1 += scores_by_rank[rank, 1]
                s2 += scores_by_rank[rank, 2]
                s3 += scores_by_rank[rank, 3]
                s4 += scores_by_rank[rank, 4]
            out[j], out[d + j], out[2 * d + j], out[3 * d + j], out[4 * d + j] = s0, s1, s2, s3, s4
        if len(out) > SCORES_PER_FEATURE * d:
            score_index = SCORES_PER_FEATURE * d
            for j in range(d):
                for k in range(j + 1, d):
                    product_sum = 0.0
                    for i in range(block_length):
                        product_sum += location_scores[i, j] * location_scores[i, k]
                    out[score_index] = product_sum
                    score_index += 1


class RankScores:
    """A fitted transformation from rows to rank scores. Its length is the number of scores.

    Parameters
    ----------
    rows
        The float64 matrix from which the knots are computed. NaN is a missing value.
    categorical
        The indices of the categorical columns, which are one-hot encoded.
    pairs
        Whether to score pairs of features. By default, up to `MAX_PAIRED_FEATURES` features.

    Attributes
    ----------
    feature_count
        The feature count d after one-hot encoding. Score ``k * d + j`` is the k-th score of
        feature j, and the pair scores follow.
    categories
        The category codes that have an indicator, by column index.
    source_columns
        The two input columns of each score. They are equal unless it is a pair score.

    Examples
    --------
    >>> scores = RankScores(np.arange(1.0, 33.0).reshape(-1, 1))
    >>> scores.sum_blocks(np.array([[0.0]])).round(3).tolist()
    [[-1.678, 2.03, -2.169, 2.127, 0.0]]
    """

    def __init__(
        self, rows: FloatArray, categorical: Iterable[int] = (), pairs: bool | None = None
    ) -> None:
        self.categories = {
            int(j): find_most_frequent(rows[:, j], MAX_SCORED_CATEGORIES)
            for j in sorted(categorical)
        }
        columns = [j for j in range(rows.shape[1]) if j not in self.categories]
        columns += [j for j, codes in self.categories.items() for _ in range(len(codes) + 1)]
        self.feature_count = d = len(columns)
        if d > MAX_FEATURES:
            raise InputError(
                f"Rank scores support at most {MAX_FEATURES:,} columns after one-hot encoding, "
                f"got {d:,}. Remove some columns."
            )
        has_pairs = d <= MAX_PAIRED_FEATURES if pairs is None else pairs
        source_features = np.arange(SCORES_PER_FEATURE * d).repeat(2).reshape(-1, 2) % max(d, 1)
        if has_pairs:
            source_features = np.vstack([source_features, np.transpose(np.triu_indices(d, 1))])
        self.source_columns: IntArray = np.array(columns)[source_features]
        self.knots = np.array([_compute_knots(feature) for feature in self.encode_rows(rows).T])

    def __len__(self) -> int:
        return len(self.source_columns)

    @property
    def column_count(self) -> int:
        """The number of input columns."""
        return self.feature_count - sum(map(len, self.categories.values()))

    def sum_blocks(self, rows: FloatArray, block_length: int = 1) -> FloatArray:
        """Sum the scores over each complete block of rows, to shape (n_blocks, n_scores)."""
        sums = np.empty((len(rows) // block_length, len(self)))
        _sum_block_scores(self.encode_rows(rows), self.knots, _SCORES_BY_RANK, block_length, sums)
        return sums

    def compute_mean(self, rows: FloatArray) -> FloatArray:
        """Return the mean of each score over ``rows``."""
        mean: FloatArray = self.sum_blocks(rows, len(rows))[0] / len(rows)
        return mean

    def classify_change(
        self, z: FloatArray, threshold: float, column: int
    ) -> tuple[int, ChangeKind]:
        """Return the index of the score that best explains a change in ``column``, and its kind."""
        magnitudes = np.abs(z) * (self.source_columns == column).any(axis=1)
        is_pair = self.source_columns[:, 0] != self.source_columns[:, 1]
        score_orders = np.where(
            is_pair, SCORES_PER_FEATURE, np.arange(len(z)) // self.feature_count
        )
        min_magnitude = max(min(threshold, magnitudes.max()), magnitudes[~is_pair].max() / 2)
        for orders, kind in _KINDS_BY_PRIORITY:
            candidates = magnitudes * np.isin(score_orders, orders)
            if candidates.max() >= min_magnitude:
                is_category_change = column in self.categories and kind in ("level", "spread")
                return int(candidates.argmax()), "category" if is_category_change else kind
        return int(magnitudes.argmax()), "correlation"

    def attribute_columns(self, z: FloatArray, threshold: float) -> tuple[int, ...]:
        """Return the columns that have a score with ``abs(z) >= threshold``, largest first.

        The columns of a pair score follow only if neither has a large marginal score.
        """
        large = np.flatnonzero(np.abs(z) >= threshold)
        sources = self.source_columns[large[np.argsort(-np.abs(z[large]), kind="stable")]].tolist()
        marginal = [first for first, second in sources if first == second]
        explained = set(marginal)
        paired = [j for pair in sources if explained.isdisjoint(pair) for j in pair]
        return tuple(dict.fromkeys(marginal + paired))

    def encode_rows(self, rows: FloatArray) -> FloatArray:
        """Return the numeric columns, followed by the indicators of each categorical column."""
        if self.categories:
            parts = [np.delete(rows, list(self.categories), axis=1)]
            for j, scored_codes in self.categories.items():
                codes = rows[:, j, np.newaxis]
                matches = codes == scored_codes
                indicators = np.c_[matches, ~matches.any(axis=1)]
                parts.append(np.where(np.isnan(codes), np.nan, indicators))
            rows = np.hstack(parts)
        if rows.shape[1] != self.feature_count:  # the kernel checks no bounds
            raise InputError(f"rows must have {self.feature_count} features, got {rows.shape[1]}.")
        # A writable C-ordered array, so that the kernel has a single signature.
        rows = np.ascontiguousarray(rows, np.float64)
        return rows if rows.flags.writeable else rows.copy()


def find_most_frequent(codes: FloatArray, max_count: int) -> FloatArray:
    """Return up to ``max_count`` non-missing category codes, in descending order of frequency."""
    categories, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    return categories[np.argsort(-counts, kind="stable")[:max_count]]


def subsample_evenly(rows: FloatArray, max_count: int) -> FloatArray:
    """Return at most ``max_count`` evenly spaced rows."""
    if len(rows) <= max_count:
        return rows
    return rows[np.arange(max_count) * len(rows) // max_count]


def _compute_knots(feature: FloatArray) -> FloatArray:
    """Return 31 quantiles, padded to the SIMD width with a NaN, which fails every comparison."""
    values, knots = feature[~np.isnan(feature)], np.zeros(KNOT_COUNT + 1)
    if len(values):
        values.sort()
        knots[:-1] = values[np.arange(1, KNOT_COUNT + 1) * len(values) // 32]
    knots[-1] = np.nan
    return knots
