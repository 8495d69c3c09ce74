"""Stored types of the fixed pool."""

from collections import deque
from collections.abc import Hashable

from streamgauge.drift.index_columns import ColumnFilter
from streamgauge.drift.rank_scores import RankScores
from streamgauge.drift.window.pcdd import PCDD
from streamgauge.drift.window.resampling import MIN_ALPHA, MIN_WINDOW, Resampler
from streamgauge.estimators.encoder import NumericEncoder
from streamgauge.estimators.frozen import FrozenModel
from streamgauge.pool.discriminant import Discriminant
from streamgauge.pool.fixed.assignment import PCDDAssigner, RankAssigner
from streamgauge.pool.fixed.fitted_member import FittedMember
from streamgauge.pool.fixed.member_profiles import MemberProfiles
from streamgauge.pool.fixed.members import FixedMember
from streamgauge.pool.fixed.pool import DEFAULT_WINDOWS, FixedPool
from streamgauge.pool.fixed.results import BIN_COUNT, VERDICTS, RoutingState, Segment
from streamgauge.pool.fixed.selectors import RankSelector
from streamgauge.pool.fixed.training import TrainedMembers
from streamgauge.pool.row_codec import RowCodec
from streamgauge.storage.field_types import (
    MAX_COUNT,
    collection_of,
    dict_of,
    float_array,
    int_array,
    optional,
    require,
    require_range,
)
from streamgauge.storage.stored_type import StoredType
from streamgauge.storage.types.pool.checks import (
    check_row_count,
    require_equal,
    require_shape,
)
from streamgauge.tabular.targets import LabelEncoder

# Boolean parameters are stored as passed, which may be 0, 1 or None.
_FLAG = optional((bool, int))


def _validate_member_profiles(profiles: MemberProfiles) -> None:
    shape = len(profiles.sample_sizes), len(profiles.score_map)
    require_shape("variances", profiles.variances, *shape)
    require_shape("the means", profiles.discriminant.means, *shape)


def _validate_selector(selector: RankSelector) -> None:
    require_range("window", selector.window, MIN_WINDOW, MAX_COUNT)
    require_range("alpha", selector.alpha, MIN_ALPHA, 1)
    require(
        isinstance(selector.tests, list) and isinstance(selector.samples, list),
        "tests and samples must be lists",
    )
    has_columns = hasattr(selector, "_column_filter")
    require(
        hasattr(selector, "_column_count") == has_columns and (has_columns or not selector.tests),
        "column_count and column_filter must be present together, and whenever there are members",
    )
    score_maps = [test.scores for test in selector.tests]
    if (profiles := selector._profiles) is not None:
        require_equal("the member count of profiles", len(profiles.centers), len(selector))
        score_maps.append(profiles.score_map)
    if not selector.tests:
        return
    included, ignored = selector._column_filter.included, selector._column_filter.ignored
    require(
        len(included) + len(ignored) == selector._column_count,
        "column_filter must partition the columns",
    )
    for score_map in score_maps:
        require_equal("the column count of a score map", score_map.column_count, len(included))
    for rows, test in zip(selector.samples, selector.tests, strict=True):
        require_equal("the window of a test", test.window, selector.window)
        require_equal("the column count of a sample", rows.shape[1], len(included))
        require(len(rows), "samples must not be empty")


def _validate_rank_assigner(assigner: RankAssigner) -> None:
    member_count = len(assigner.selector)
    require(member_count, "selector must have a member")
    require_shape("switch_costs", assigner.switch_costs, member_count, member_count)


def _validate_fixed_member(member: FixedMember) -> None:
    require(
        (member.model is None) != (member.constant is None),
        "exactly one of model and constant must be present",
    )


def _validate_trained_members(trained: TrainedMembers) -> None:
    assigner = trained.assigner
    if isinstance(assigner, RankAssigner):
        selector = assigner.selector
        dimensions = len(selector), selector.window, selector._column_count
    else:
        assert isinstance(assigner, PCDDAssigner)
        pcdd = assigner.pcdd
        column_count = 0 if pcdd.schema is None else pcdd.schema.column_count
        dimensions = len(pcdd.members), pcdd.window, column_count
    expected = len(trained.members), trained.window, trained.schema.column_count
    require_equal("the assigner's member count, window and column count", dimensions, expected)
    require(trained.task in ("regression", "classification"), f"invalid task {trained.task!r}")


def _validate_routing_state(state: RoutingState) -> None:
    require(isinstance(state.novel, deque), "novel_segments must be a deque")
    require(state.bin_rows >= 1, "bin_width must be positive")
    require(state.rows <= BIN_COUNT * state.bin_rows, "histogram must cover served_count rows")
    require_range("histogram", state.served, 0, MAX_COUNT)
    require_range("served_count", state.rows, state.committed_count, state.received_count + 1)
    require_range("last_member", state.last_member, -1, len(state.path_costs))


def _validate_fixed_pool(pool: FixedPool) -> None:
    require(pool.method in DEFAULT_WINDOWS, f"invalid method {pool.method!r}")
    if pool.window is not None:
        require_range("window", pool.window, MIN_WINDOW, MAX_COUNT)
    require(
        (pool._trained is None) == (pool._progress is None),
        "trained_members and routing_state must be present together",
    )
    if pool._progress is not None:
        pool.progress = pool._progress  # the setter compares it with the trained members


TYPES = (
    StoredType(
        "fixed_pool",
        FixedPool,
        {
            "learner": object,
            "method": str,
            "window": optional(int),
            "alpha": optional(float),
            "task": optional(str),
            "seed": int,
            "trained_members": optional(TrainedMembers),
            "routing_state": optional(RoutingState),
        },
        attributes={"trained_members": "_trained", "routing_state": "_progress"},
        validate=_validate_fixed_pool,
        has_user_attributes=True,
    ),
    StoredType(
        "trained_members",
        TrainedMembers,
        {
            "names": collection_of(str, "members"),
            "sizes": collection_of(check_row_count, "members"),
            "members": collection_of((FixedMember, FittedMember), "members"),
            "assigner": (RankAssigner, PCDDAssigner),
            "method": str,
            "window": int,
            "task": str,
            "codec": RowCodec,
            "label_encoder": LabelEncoder,
            "notes": collection_of(str),
            "fingerprint": str,
        },
        validate=_validate_trained_members,
    ),
    StoredType(
        "fixed_pool_member",
        FixedMember,
        {"model": object, "encoder": optional(NumericEncoder), "constant": optional(float)},
        validate=_validate_fixed_member,
    ),
    StoredType(
        "fixed_pool_fitted_member",
        FittedMember,
        {
            "frozen": FrozenModel,
            "columns": optional(collection_of(Hashable)),
            "template": object,
        },
    ),
    StoredType("pcdd_assigner", PCDDAssigner, {"pcdd": PCDD}),
    StoredType(
        "rank_assigner",
        RankAssigner,
        {"selector": RankSelector, "switch_costs": float_array(None, None)},
        validate=_validate_rank_assigner,
    ),
    StoredType(
        "routing_state",
        RoutingState,
        {
            "served_count": check_row_count,
            "committed_count": check_row_count,
            "switch_count": check_row_count,
            "last_member": int,
            "path_costs": float_array("members"),
            "previous_rows": float_array(None, "columns"),
            "pending_rows": float_array("pending", "columns"),
            "pending_records": collection_of(optional(dict_of(Hashable, object)), "pending"),
            "bin_width": check_row_count,
            "histogram": int_array(BIN_COUNT, "members", len(VERDICTS)),
            "novel_segments": collection_of(Segment),
        },
        attributes={
            "served_count": "rows",
            "switch_count": "switches",
            "bin_width": "bin_rows",
            "histogram": "served",
            "novel_segments": "novel",
        },
        validate=_validate_routing_state,
    ),
    StoredType(
        "routed_segment",
        Segment,
        {
            "start": check_row_count,
            "stop": check_row_count,
            "verdict": str,
            "weights": dict_of(str, float),
            "columns": collection_of(Hashable),
        },
    ),
    StoredType(
        "rank_selector",
        RankSelector,
        {
            "window": int,
            "alpha": float,
            "categorical_columns": collection_of(int),
            "ignore": optional(collection_of(int)),
            "dependent": _FLAG,
            "pairs": _FLAG,
            "seed": int,
            "tests": collection_of(Resampler, "members"),
            "samples": collection_of(float_array(None, None), "members"),
            "profiles": optional(MemberProfiles),
            "column_count": int,
            "column_filter": ColumnFilter,
        },
        attributes={
            "categorical_columns": "text",
            "profiles": "_profiles",
            "column_count": "_column_count",
            "column_filter": "_column_filter",
        },
        optional_keys=("column_count", "column_filter"),
        validate=_validate_selector,
        has_user_attributes=True,
    ),
    StoredType(
        "member_profiles",
        MemberProfiles,
        {
            "score_map": RankScores,
            "discriminant": Discriminant,
            "variances": float_array("members", "scores"),
            "centers": float_array("members", "scores"),
            "sample_sizes": float_array("members"),
        },
        validate=_validate_member_profiles,
    ),
)
