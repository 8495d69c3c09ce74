"""The decisions and confidence intervals of a race at one row."""

import math
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.evaluate.race.decisions import (
    MIN_ROWS,
    RECENT_SIGN,
    RECENT_START_ROW,
    SCORE_SIGN,
    TIGHTEST_ROW,
    WINNER_SIGN,
    Safeguards,
    compute_score_radius,
)
from streamgauge.evaluate.race.statistics import (
    MAX_DIFFERENCE,
    RAW_CUBES,
    RAW_SQUARES,
    RAW_SUM,
    RAW_UNIT,
    RAW_VARIANCE,
    ROW_COUNT,
    SCORE_SQUARES,
    SCORE_SUM,
    SKIPPED_COUNT,
    SNAPSHOT_INTERVAL,
    RaceStatistics,
)
from streamgauge.reportable import Reportable
from streamgauge.stats.confidence_sequences import compute_asymptotic_radius, compute_exact_radius

FIELD_DESCRIPTIONS = {
    "leader": "the long-run mean of the clipped loss difference, adjusted for autocorrelation; "
    "declared only while the raw mean loss agrees and recent rows do not contradict it",
    "contenders": "the learners that no other learner outperforms by the criterion for leader",
    "leader_now": "the expected clipped loss difference, averaged over the rows since a restart",
    "score_long_run": "the long-run mean of the clipped loss difference (approximate)",
    "score_so_far": "the expected clipped loss difference, averaged over the rows so far (exact); "
    "under autocorrelation it can favor one of two learners that are equal in the long run",
    "difference_long_run": "the long-run mean of the raw loss difference (approximate); "
    "null while a few rows dominate it",
}
# The raw difference has an interval only if its Lyapunov ratio, adjusted for autocorrelation, is
# at most this value.
MAX_LYAPUNOV_RATIO = 0.1

type Interval = tuple[float, float]


@dataclass(frozen=True)
class PairComparison:
    """The comparison of two learners in a race.

    Attributes
    ----------
    first, second
        The learners' names. A difference is the loss of ``second`` minus the loss of ``first``.
    winner
        The learner that is significantly better in the long run, or None.
    score
        The mean clipped difference, in [−1, 1].
    score_long_run
        An approximate interval for the long-run mean score.
    score_so_far
        An exact interval for the expected score, averaged over the rows so far.
    difference
        The mean raw difference.
    difference_long_run
        An approximate interval for the long-run mean raw difference. None while a few rows
        dominate it.
    usually_better
        The learner that ``score_long_run`` favors, or None if that interval contains 0.
    withheld
        Why ``usually_better`` is not the winner: ``"raw mean disagrees"``, ``"raw mean unsure"``
        or ``"reversed"``. Otherwise None.
    winner_now, since
        The learner that has been better on average since the row ``since``. Both may be None.
    """

    first: str
    second: str
    winner: str | None
    score: float
    score_long_run: Interval
    score_so_far: Interval
    difference: float
    difference_long_run: Interval | None
    usually_better: str | None
    withheld: str | None
    winner_now: str | None
    since: int | None


@dataclass(frozen=True)
class Standing(Reportable):
    """An immutable snapshot of a `Race`. Row indices start at 0 and count scored rows only.

    Attributes
    ----------
    loss, alpha
        The parameters of the race.
    rows
        The number of rows scored.
    skipped
        The number of rows skipped because a loss was missing.
    mean_losses
        The mean loss of each learner, by name.
    leader, contenders, leader_now
        The values of the `Race` properties.
    since
        The first row of the latest restart that supports ``leader_now``, or None.
    duels
        The comparison of each pair of learners.
    history
        An array of shape (n_snapshots, 1 + 2 * n_pairs). Its columns are the row count, then each
        pair's mean score and the radius of its long-run interval.
    """

    loss: str
    alpha: float
    rows: int
    skipped: int
    mean_losses: dict[str, float]
    leader: str | None
    contenders: list[str]
    leader_now: str | None
    since: int | None
    duels: list[PairComparison]
    history: FloatArray = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return all fields except ``history`` as built-in types, and descriptions as ``about``."""
        fields = asdict(self)
        del fields["history"]
        return fields | {"about": dict(FIELD_DESCRIPTIONS)}


def find_contenders(names: list[str], pair_indices: IntArray, signs: IntArray) -> list[str]:
    """Return the learners that lose no pair, or all learners if a cycle of wins leaves none."""
    losers = {*pair_indices[signs > 0, 1].tolist(), *pair_indices[signs < 0, 0].tolist()}
    return [name for index, name in enumerate(names) if index not in losers] or list(names)


def find_winner(names: list[str], pair_indices: IntArray, signs: IntArray) -> str | None:
    """Return the learner that wins all its pairs, or None."""
    wins = Counter([*pair_indices[signs > 0, 0].tolist(), *pair_indices[signs < 0, 1].tolist()])
    return next((names[index] for index, count in wins.items() if count == len(names) - 1), None)


def build_standing(
    statistics: RaceStatistics,
    decisions: IntArray,
    names: list[str],
    alpha: float,
    loss: str,
    safeguards: Safeguards,
) -> Standing:
    """Build the snapshot of ``statistics``, given the table that `find_leader` filled."""
    row_count, pair_alpha = int(statistics.counters[ROW_COUNT]), alpha / len(decisions)
    pair_indices = statistics.pair_indices
    comparisons = [
        _compare_pair(
            names[first], names[second], pair, decision, row_count, pair_alpha, safeguards
        )
        for (first, second), pair, decision in zip(
            pair_indices, statistics.pair_sums, decisions.tolist(), strict=True
        )
    ]
    recent_leader, since = find_winner(names, pair_indices, decisions[:, RECENT_SIGN]), None
    if recent_leader is not None:
        since = max(pair.since or 0 for pair in comparisons if pair.winner_now == recent_leader)
    mean_losses = statistics.loss_sums / (row_count or math.nan)
    return Standing(
        loss=loss,
        alpha=alpha,
        rows=row_count,
        skipped=int(statistics.counters[SKIPPED_COUNT]),
        mean_losses=dict(zip(names, mean_losses.tolist(), strict=True)),
        leader=find_winner(names, pair_indices, decisions[:, WINNER_SIGN]),
        contenders=find_contenders(names, pair_indices, decisions[:, WINNER_SIGN]),
        leader_now=recent_leader,
        since=since,
        duels=comparisons,
        history=_compute_history(statistics, pair_alpha, safeguards),
    )


def _compare_pair(
    first: str,
    second: str,
    pair: FloatArray,
    decision: list[int],
    row_count: int,
    pair_alpha: float,
    safeguards: Safeguards,
) -> PairComparison:
    names_by_sign = {0: None, 1: first, -1: second}
    sign, divisor = decision[SCORE_SIGN], max(row_count, 1)
    score = float(pair[SCORE_SUM]) / divisor
    unit_radius = compute_asymptotic_radius(divisor, pair_alpha, TIGHTEST_ROW)
    exact_radius = compute_exact_radius(float(pair[SCORE_SQUARES]), pair_alpha) / divisor
    difference, difference_interval = _estimate_raw_difference(pair.tolist(), divisor, pair_alpha)
    if not sign or decision[WINNER_SIGN]:
        withheld = None
    elif decision[RECENT_SIGN] == -sign:
        withheld = "reversed"
    else:
        withheld = "raw mean unsure" if sign * difference > 0 else "raw mean disagrees"
    return PairComparison(
        first=first,
        second=second,
        winner=names_by_sign[decision[WINNER_SIGN]],
        score=score,
        score_long_run=_clip_interval(
            score, compute_score_radius(pair, row_count, unit_radius, safeguards)
        ),
        score_so_far=_clip_interval(score, exact_radius),
        difference=difference,
        difference_long_run=difference_interval,
        usually_better=names_by_sign[sign],
        withheld=withheld,
        winner_now=names_by_sign[decision[RECENT_SIGN]],
        since=decision[RECENT_START_ROW] if decision[RECENT_SIGN] else None,
    )


def _clip_interval(score: float, radius: float) -> Interval:
    return max(score - radius, -1.0), min(score + radius, 1.0)


def _estimate_raw_difference(
    pair: list[float], row_count: int, pair_alpha: float
) -> tuple[float, Interval | None]:
    """Return the mean raw difference, and its interval if the normal approximation is adequate."""
    mean, squares, unit = pair[RAW_SUM] / row_count, pair[RAW_SQUARES], pair[RAW_UNIT]
    if squares >= MAX_DIFFERENCE**2:
        return math.copysign(math.inf, mean) if mean else math.nan, None
    variance = squares / row_count - mean * mean
    if row_count < MIN_ROWS or variance <= 1e-12 * mean * mean:
        return mean * unit, None
    long_run_std = math.sqrt(max(variance, pair[RAW_VARIANCE]))
    if pair[RAW_CUBES] / squares**1.5 * long_run_std / math.sqrt(variance) > MAX_LYAPUNOV_RATIO:
        return mean * unit, None
    radius = long_run_std * compute_asymptotic_radius(row_count, pair_alpha)
    return mean * unit, ((mean - radius) * unit, (mean + radius) * unit)


def _compute_history(
    statistics: RaceStatistics, pair_alpha: float, safeguards: Safeguards
) -> FloatArray:
    """Return `Standing.history`: one row per snapshot, ending with the current statistics."""
    row_count = int(statistics.counters[ROW_COUNT])
    interval = int(statistics.counters[SNAPSHOT_INTERVAL])
    snapshots = dict(zip(range(interval, row_count, interval), statistics.snapshots, strict=False))
    if row_count:
        snapshots[row_count] = statistics.pair_sums
    history = np.empty((len(snapshots), 1 + 2 * len(statistics.pair_sums)))
    for entry, (count, pairs) in zip(history, snapshots.items(), strict=True):
        unit_radius = compute_asymptotic_radius(count, pair_alpha, TIGHTEST_ROW)
        entry[0], entry[1::2] = count, pairs[:, SCORE_SUM] / count
        entry[2::2] = [compute_score_radius(pair, count, unit_radius, safeguards) for pair in pairs]
    return history
