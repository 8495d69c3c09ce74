"""Stored types of a race."""

from collections.abc import Hashable
from itertools import combinations

import numpy as np

from streamgauge.evaluate.race.decisions import Safeguards
from streamgauge.evaluate.race.race import MAX_LEARNERS, Race
from streamgauge.evaluate.race.statistics import (
    BATCH_LENGTH,
    BLOCK_COLUMN_COUNT,
    MAX_BATCHES,
    MAX_SNAPSHOTS,
    PAIR_COLUMN_COUNT,
    RESTART_INTERVAL,
    RESTART_SLOTS,
    ROW_COUNT,
    SCORE_SQUARES,
    SNAPSHOT_COLUMN_COUNT,
    SNAPSHOT_INTERVAL,
    RaceStatistics,
)
from streamgauge.storage.field_types import (
    MAX_COUNT,
    collection_of,
    float_array,
    int_array,
    require,
    require_range,
)
from streamgauge.storage.stored_type import StoredType


def _validate_statistics(statistics: RaceStatistics) -> None:
    learner_count = len(statistics.loss_sums)
    require_range("the learner count", learner_count, 2, MAX_LEARNERS + 1)
    require(
        np.array_equal(statistics.pair_indices, list(combinations(range(learner_count), 2))),
        f"pair_indices must list all pairs of {learner_count} learners in order",
    )
    require_range("counters", statistics.counters, 0, MAX_COUNT)
    row_count = int(statistics.counters[ROW_COUNT])
    # The kernels index their arrays by row_count // interval, and double the interval when full.
    for name, index, capacity in (
        ("the batch length", BATCH_LENGTH, MAX_BATCHES),
        ("the snapshot interval", SNAPSHOT_INTERVAL, MAX_SNAPSHOTS),
    ):
        expected = 1 << (row_count // capacity).bit_length()
        require(
            statistics.counters[index] == expected,
            f"{name} must be {expected} after {row_count} rows",
        )
    restart_count = row_count // RESTART_INTERVAL + 1
    require_range("restart_numbers", statistics.restart_numbers, -1, restart_count)
    # This sum bounds the bisection in compute_exact_radius.
    score_squares = statistics.pair_sums[:, SCORE_SQUARES]
    require_range("the sums of squared scores", score_squares, 0, row_count + 1)


def _validate_safeguards(safeguards: Safeguards) -> None:
    require(all(type(value) is float for value in safeguards), "all fields must be floats")
    require_range("all fields", safeguards, 0, np.inf)


def _validate_race(race: Race) -> None:
    learner_count = len(race._statistics.loss_sums)
    require(
        isinstance(race.names, list) and len(race.names) == len(set(race.names)) == learner_count,
        f"names must be a list of {learner_count} unique names",
    )
    require(0 < race.alpha < 1, "alpha must be in (0, 1)")
    require(
        0 <= race._warm_up_rows_seen <= race.warm_up, "warm_up_rows_seen must be in [0, warm_up]"
    )


TYPES = (
    StoredType(
        "race",
        Race,
        {
            "names": collection_of(Hashable),
            "alpha": float,
            "warm_up": int,
            "loss": object,  # only displayed, so the constructor accepts any value
            "warm_up_rows_seen": int,
            "statistics": RaceStatistics,
            "safeguards": Safeguards,
        },
        attributes={
            "warm_up_rows_seen": "_warm_up_rows_seen",
            "statistics": "_statistics",
            "safeguards": "_safeguards",
        },
        validate=_validate_race,
        has_user_attributes=True,
    ),
    StoredType(
        "race_safeguards",
        Safeguards,
        dict.fromkeys(Safeguards._fields, float),
        validate=_validate_safeguards,
    ),
    StoredType(
        "race_statistics",
        RaceStatistics,
        {
            "counters": int_array(SNAPSHOT_INTERVAL + 1),
            "pair_indices": int_array("pairs", 2),
            "loss_sums": float_array("learners"),
            "pair_sums": float_array("pairs", PAIR_COLUMN_COUNT),
            "batch_sums": float_array("pairs", 2, MAX_BATCHES),
            "restart_numbers": int_array(RESTART_SLOTS),
            "restart_sums": float_array("pairs", RESTART_SLOTS, BLOCK_COLUMN_COUNT),
            "snapshots": float_array(MAX_SNAPSHOTS, "pairs", SNAPSHOT_COLUMN_COUNT),
        },
        validate=_validate_statistics,
    ),
)
