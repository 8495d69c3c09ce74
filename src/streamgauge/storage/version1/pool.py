"""Version 1 classes of the online pool and the fixed pool."""

from typing import Any

import numpy as np

from streamgauge.pool.online.row_store import RowStore
from streamgauge.storage.codec import copy_arrays
from streamgauge.storage.stored_type import State
from streamgauge.storage.version1.migration import Migration, create_instance


def _create_discriminant(state: State) -> Any:
    """Remove the discriminant's fields from ``state``, and return them as one object."""
    fields = {key: state.pop(key) for key in ("means", "whitener", "weights", "offsets")}
    return create_instance("discriminant", copy_arrays(fields))


def _convert_concept_profiles(state: State) -> State:
    state["discriminant"] = _create_discriminant(state)
    return state


def _convert_member_profiles(state: State) -> State:
    """Version 1 stored the transposed whitener and weights, and no offsets."""
    state["whitener"], state["weights"] = state["whitener"].T, state["weights"].T
    state["offsets"] = (state["centers"] ** 2).sum(axis=1) / 2
    state["discriminant"] = _create_discriminant(state)
    return state


def _convert_pool(state: State) -> State:
    """Recover the constructor's task and classes from the wrapper of a third-party learner."""
    classes = getattr(state["learner"], "declared_classes", None)
    task = None if classes is None else state["learner"].task
    return state | {"declared_task": task, "declared_classes": tuple(classes or ())}


def _create_codec(schema: Any, keeps_originals: bool) -> Any:
    fields = {"is_open": False, "sparse_width": 0, "sparse_names": None}
    state = fields | {"schema": schema, "keeps_originals": keeps_originals}
    return create_instance("row_codec", state)


def _convert_engine(state: State) -> State:
    """Version 1 kept only the encoded rows, and had no weights."""
    keeps_originals = getattr(state["template"], "receives_original_rows", False)
    state["codec"] = _create_codec(state.pop("schema"), keeps_originals)
    return state | {"store": RowStore(), "hidden_columns": [], "increasing_columns": {}}


def _convert_trainer(state: State) -> State:
    """Version 1 stored no row numbers. No row has the number -1."""
    return state | {"row_numbers": np.full(len(state["y"]), -1, np.int64)}


def _convert_batch_encoder(state: State) -> State:
    """Version 1 stored the means, which are the sums for a count of 1."""
    return state | {"counts": np.ones(len(state["sums"]))}


def _convert_selector(state: State) -> State:
    """Version 1 kept the samples in the dtype of the input."""
    return state | {"samples": [np.asarray(rows, np.float64) for rows in state["samples"]]}


def _convert_routing_state(state: State) -> State:
    """Version 1 stored path scores, which are negated costs."""
    return state | {
        "path_costs": -state["path_costs"],
        "pending_records": [None] * len(state["pending_rows"]),
    }


def _convert_trained_members(state: State) -> State:
    """Version 1 trained every member on encoded rows and class codes."""
    state["codec"] = _create_codec(state.pop("schema"), keeps_originals=False)
    return state


MIGRATIONS = {
    "pool.concepts:Concepts": Migration(
        "concept_tracker",
        {"score_map": "score_map", "state": "state"},
        convert=lambda state: state | {"index_columns": []},
    ),
    "pool.concepts:Tracking": Migration(
        "concept_tracker_state",
        {
            "profiles": "profiles",
            "counts": "counters",
            "tallies": "concept_counters",
            "samples": "samples",
            "behind": "path_costs",
            "novelty": "cusum",
            "scratch": "scratch",
        },
    ),
    "pool.engine:Engine": Migration(
        "pool_engine",
        {
            "blank": "template",
            "classes": "label_encoder",
            "concepts": "tracker",
            "concepts_opened": "next_concept_number",
            "event": None,
            "history": "history",
            "ledger": "buffer",
            "members": "members",
            "members_opened": "next_member_number",
            "queue": "queue",
            "referee": "selection",
            "rows": None,
            "schema": "schema",
            "teachers": "trainers",
        },
        convert=_convert_engine,
    ),
    "pool.engine:Switch": Migration(
        "pool_switch", {"concept": "concept", "member": "member", "row": "row"}
    ),
    "pool.ledger:Ledger": Migration(
        "row_buffer", {"X": "X", "truth": "y_true", "guesses": "predictions", "marks": "metadata"}
    ),
    "pool.pool:Pool": Migration(
        "pool",
        {
            "_engine": "engine",
            "_pending": "pending_rows",
            "expired": "expired_count",
            "generalist": "generalist",
            "learner": "learner",
            "max_members": "max_members",
            "max_pending": "max_pending",
        },
        convert=_convert_pool,
    ),
    "pool.profiles:Profiles": Migration(
        "concept_profiles",
        {
            "used": "score_indices",
            "means": "means",
            "weights": "weights",
            "offsets": "offsets",
            "whitener": "whitener",
            "spreads": "block_variances",
            "expected": "expected_distances",
            "residual": "residual_sum",
            "wanders": "is_autocorrelated",
        },
        convert=_convert_concept_profiles,
    ),
    "pool.referee:Referee": Migration(
        "selection_state",
        {
            "classifies": "is_classifier",
            "counts": "counters",
            "homes": "member_concepts",
            "visits": "visits",
            "behind": "path_costs",
            "leads": "leads",
            "gains": "gains",
            "means": "means",
            "account": "risk",
            "scratch": "scratch",
        },
    ),
    "pool.routing:FixedPool": Migration(
        "fixed_pool",
        {
            "_trained": "trained_members",
            "alpha": "alpha",
            "learner": "learner",
            "method": "method",
            "progress": "routing_state",
            "seed": "seed",
            "task": "task",
            "window": "window",
        },
        convert=lambda state: {"routing_state": None} | state,
    ),
    "pool.routing_members:Member": Migration(
        "fixed_pool_member",
        {"model": "model", "numbers": "encoder", "only": "constant"},
        convert=lambda state: {"model": None} | state,
    ),
    "pool.routing_members:Numbers": Migration(
        "numeric_encoder",
        {"filled": "imputed_columns", "levels": "categories", "means": "sums"},
        convert=_convert_batch_encoder,
    ),
    "pool.routing_path:ByPCDD": Migration("pcdd_assigner", {"pcdd": "pcdd"}),
    "pool.routing_path:ByRank": Migration(
        "rank_assigner", {"ahead": None, "costs": "switch_costs", "selector": "selector"}
    ),
    "pool.routing_record:Progress": Migration(
        "routing_state",
        {
            "bin_rows": "bin_width",
            "judged": "committed_count",
            "member": "last_member",
            "novel": "novel_segments",
            "previous": "previous_rows",
            "rows": "served_count",
            "served": "histogram",
            "standing": "path_costs",
            "switches": "switch_count",
            "waiting": "pending_rows",
        },
        convert=_convert_routing_state,
    ),
    "pool.routing_record:Stretch": Migration(
        "routed_segment",
        {
            "columns": "columns",
            "start": "start",
            "stop": "stop",
            "verdict": "verdict",
            "weights": "weights",
        },
    ),
    "pool.routing_training:Trained": Migration(
        "trained_members",
        {
            "_clocks": None,
            "classes": "label_encoder",
            "fingerprint": "fingerprint",
            "judge": "assigner",
            "members": "members",
            "method": "method",
            "names": "names",
            "notes": "notes",
            "schema": "schema",
            "sizes": "sizes",
            "task": "task",
            "window": "window",
        },
        convert=_convert_trained_members,
    ),
    "pool.selectors:RankSelector": Migration(
        "rank_selector",
        {
            "_profiles": "profiles",
            "_watched": "column_filter",
            "_width": "column_count",
            "alpha": "alpha",
            "dependent": "dependent",
            "ignore": "ignore",
            "pairs": "pairs",
            "samples": "samples",
            "seed": "seed",
            "tests": "tests",
            "text": "categorical_columns",
            "window": "window",
        },
        convert=_convert_selector,
    ),
    "pool.selectors_profiles:Profiles": Migration(
        "member_profiles",
        {
            "_directions": "weights",
            "centres": "centers",
            "means": "means",
            "scores": "score_map",
            "sizes": "sample_sizes",
            "variances": "variances",
            "whitener": "whitener",
        },
        convert=_convert_member_profiles,
    ),
    "pool.steps:Queue": Migration(
        "training_queue",
        {"counts": "counters", "rows": "rows", "concepts": "concepts", "X": "X", "y": "y"},
    ),
    "pool.teaching:Member": Migration(
        "pool_member",
        {
            "concept": "concept",
            "learner": "learner",
            "level": "mean_loss",
            "number": "number",
            "opened_at": "created_at",
            "rows_learned": "rows_learned",
            "taught_at": "last_trained_at",
        },
    ),
    "pool.teaching:Teacher": Migration(
        "member_trainer",
        {
            "X": "X",
            "current": "active_member",
            "detector": "detector",
            "members": "members",
            "roughness": "squared_differences",
            "unit": "loss_scale",
            "watched": "monitored_count",
            "y": "y",
        },
        convert=_convert_trainer,
    ),
}
