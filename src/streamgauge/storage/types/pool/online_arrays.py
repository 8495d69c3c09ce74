"""Stored types of the arrays that the kernels of the online pool read."""

from streamgauge.drift.rank_scores import RankScores
from streamgauge.pool.discriminant import Discriminant
from streamgauge.pool.online.base import MAX_MEMBERS
from streamgauge.pool.online.concept_profiles import ConceptProfiles
from streamgauge.pool.online.concepts import (
    FITTED_SIZE,
    MAX_SAMPLE_SIZE,
    REVISION_ROWS,
    SAMPLE_SIZE,
    ConceptTracker,
    TrackerState,
)
from streamgauge.pool.online.kernels import LABELS_UNTIL_TRAINING, QUEUE_LENGTH, TrainingQueue
from streamgauge.pool.online.row_buffer import (
    BEST_MEMBER,
    CONCEPT,
    METADATA_COLUMNS,
    NO_INDEX,
    ROUTED_CONCEPT,
    RowBuffer,
)
from streamgauge.pool.online.selection import SelectionState
from streamgauge.storage.field_types import (
    MAX_COUNT,
    collection_of,
    float_array,
    int_array,
    optional,
    require,
    require_range,
)
from streamgauge.storage.stored_type import StoredType
from streamgauge.storage.types.pool.checks import require_equal, require_shape


def _validate_concept_profiles(profiles: ConceptProfiles) -> None:
    capacity, score_count = profiles.block_variances.shape
    require_shape("the means", profiles.discriminant.means, capacity, score_count)
    require_shape("the whitener", profiles.discriminant.whitener, score_count, score_count)


def _validate_tracker_state(state: TrackerState) -> None:
    capacity, score_count = state.profiles.block_variances.shape
    require_range("the concept capacity", capacity, 2, MAX_MEMBERS + 1)
    require_shape("path_costs", state.path_costs, capacity)
    require_shape("scratch", state.scratch, score_count + capacity)
    require_range("counters", state.counters, 0, MAX_COUNT)
    require_range("concept_counters", state.concept_counters, 0, MAX_COUNT)
    sizes = state.concept_counters[[FITTED_SIZE, SAMPLE_SIZE]]
    require_range("sample sizes", sizes, 0, MAX_SAMPLE_SIZE + 1)


def _validate_tracker(tracker: ConceptTracker) -> None:
    score_map, state = tracker.score_map, tracker.state
    score_count = 0 if score_map is None else len(score_map)
    require_range("index_columns", tracker.index_columns, 0, state.samples.shape[2])
    require_range("score_indices", state.profiles.score_indices, 0, score_count)
    if score_map is not None:
        column_count = state.samples.shape[2]
        require_equal("the column count of score_map", score_map.column_count, column_count)


def _validate_row_buffer(buffer: RowBuffer) -> None:
    length, capacity = len(buffer.X), buffer.predictions.shape[1] - 2
    require(
        length > REVISION_ROWS and length.bit_count() == 1,
        f"the length must be a power of two above {REVISION_ROWS}, got {length}",
    )
    slots = buffer.metadata[:, [CONCEPT, ROUTED_CONCEPT, BEST_MEMBER]]
    require_range("the slots in metadata", slots, NO_INDEX, capacity)


def _validate_selection(state: SelectionState) -> None:
    require_range("counters", state.counters, 0, MAX_COUNT)
    require_range("visits", state.visits, 0, MAX_COUNT)
    require_range("member_concepts", state.member_concepts, NO_INDEX, len(state.visits))


def _validate_queue(queue: TrainingQueue) -> None:
    capacity = len(queue.y)
    require(capacity > REVISION_ROWS, f"the capacity must exceed {REVISION_ROWS}, got {capacity}")
    require_range("the queue length", queue.counters[QUEUE_LENGTH], 0, capacity + 1)
    countdown = queue.counters[LABELS_UNTIL_TRAINING]
    require_range("the labels until training", countdown, -MAX_COUNT, capacity)
    require_range("rows", queue.rows, 0, MAX_COUNT)


TYPES = (
    StoredType(
        "concept_tracker",
        ConceptTracker,
        {
            "score_map": optional(RankScores),
            "index_columns": collection_of(int),
            "state": TrackerState,
        },
        validate=_validate_tracker,
    ),
    StoredType(
        "concept_tracker_state",
        TrackerState,
        {
            "profiles": ConceptProfiles,
            "counters": int_array(2),
            "concept_counters": int_array(4, "concepts"),
            "samples": float_array("concepts", MAX_SAMPLE_SIZE, None),
            "path_costs": float_array("concepts"),
            "cusum": float_array(1),
            "scratch": float_array(None),
        },
        validate=_validate_tracker_state,
    ),
    StoredType(
        "concept_profiles",
        ConceptProfiles,
        {
            "score_indices": int_array("scores"),
            "discriminant": Discriminant,
            "block_variances": float_array("concepts", "scores"),
            "expected_distances": float_array("concepts"),
            "residual_sum": float_array("scores"),
            "is_autocorrelated": bool,
        },
        validate=_validate_concept_profiles,
    ),
    StoredType(
        "row_buffer",
        RowBuffer,
        {
            "X": float_array("rows", None),
            "y_true": float_array("rows"),
            "predictions": float_array("rows", None),
            "metadata": int_array("rows", METADATA_COLUMNS),
        },
        validate=_validate_row_buffer,
    ),
    StoredType(
        "selection_state",
        SelectionState,
        {
            "is_classifier": bool,
            "counters": int_array(4),
            "member_concepts": int_array("slots"),
            "visits": int_array("slots", 4),
            "path_costs": float_array("slots"),
            "leads": float_array("slots", 2),
            "gains": float_array(3),
            "means": float_array(3),
            "risk": float_array(2),
            "scratch": float_array("slots"),
        },
        validate=_validate_selection,
    ),
    StoredType(
        "training_queue",
        TrainingQueue,
        {
            "counters": int_array(2),
            "rows": int_array("rows"),
            "concepts": int_array("rows"),
            "X": float_array("rows", None),
            "y": float_array("rows"),
        },
        validate=_validate_queue,
    ),
)
