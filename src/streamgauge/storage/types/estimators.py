"""Stored types of the wrapper for third-party models."""

from collections.abc import Hashable

from streamgauge.estimators.encoder import NumericEncoder
from streamgauge.estimators.frozen import FrozenModel
from streamgauge.estimators.introspection import is_row_model
from streamgauge.estimators.matrix_interface import MatrixInterface
from streamgauge.estimators.missing_values import REPRESENTATIONS, MissingValuePolicy
from streamgauge.estimators.row_encoder import MAX_INDICATORS, IndicatorAssignment, RowEncoder
from streamgauge.estimators.row_interface import RowInterface
from streamgauge.estimators.third_party import ThirdPartyEstimator
from streamgauge.storage.field_types import (
    bool_array,
    collection_of,
    dict_of,
    float_array,
    optional,
    require,
    require_range,
)
from streamgauge.storage.stored_type import StoredType
from streamgauge.tabular.targets import LabelEncoder


def _validate_encoder(encoder: NumericEncoder) -> None:
    require_range("the keys of categories", list(encoder.categories), 0, len(encoder.sums))


def _validate_estimator(estimator: ThirdPartyEstimator) -> None:
    require(estimator.task in ("regression", "classification"), "task is unknown")
    require(estimator.rows_learned >= 0, "rows_learned must not be negative")
    require(
        estimator.total_weight > 0 if estimator.class_weights else estimator.total_weight >= 0,
        "total_weight must be positive once a row has been learned",
    )


def _validate_frozen_model(frozen: FrozenModel) -> None:
    require(frozen.task in ("regression", "classification"), "task is unknown")
    require(hasattr(frozen.model, "predict") or is_row_model(frozen.model), "model cannot predict")


def _validate_matrix_interface(interface: MatrixInterface) -> None:
    indices = list(interface.column_indices.values())
    require_range("column_indices", indices, 0, interface.width)
    require(
        interface.spare_column_count >= 0
        and len(indices) <= interface.width <= len(indices) + interface.spare_column_count,
        "width must be the number of assigned and spare columns",
    )


def _validate_row_encoder(encoder: RowEncoder) -> None:
    require(encoder.sums.keys() == encoder.counts.keys(), "sums and counts must have equal keys")
    require(all(count > 0 for count in encoder.counts.values()), "counts must be positive")


def _validate_assignment(assignment: IndicatorAssignment) -> None:
    indices = sorted(assignment.indices.values())
    require(indices == list(range(len(indices))), "indices must be consecutive")
    require_range("indices", indices, 0, MAX_INDICATORS)


def _validate_policy(policy: MissingValuePolicy) -> None:
    names = set(policy.representations)
    require(bool(names) and names <= set(REPRESENTATIONS), "representations are unknown")


TYPES = (
    StoredType(
        "third_party_estimator",
        ThirdPartyEstimator,
        {
            "interface": (RowInterface, MatrixInterface),
            "task": str,
            "declared_classes": collection_of(Hashable),
            "columns": optional(collection_of(Hashable)),
            "label_encoder": LabelEncoder,
            "class_weights": dict_of(Hashable, float),
            "rows_learned": int,
            "total_weight": float,
            "target_mean": float,
        },
        validate=_validate_estimator,
    ),
    StoredType(
        "row_interface",
        RowInterface,
        {
            "model": object,
            "uses_boolean_labels": bool,
            "encoder": optional(RowEncoder),
            "missing_value_policy": MissingValuePolicy,
        },
    ),
    StoredType(
        "matrix_interface",
        MatrixInterface,
        {
            "model": object,
            "encoder": RowEncoder,
            "column_indices": dict_of(Hashable, int),
            "spare_column_count": int,
            "width": int,
            "is_sparse": bool,
            "is_trained": bool,
        },
        validate=_validate_matrix_interface,
    ),
    StoredType(
        "missing_value_policy",
        MissingValuePolicy,
        {"representations": collection_of(str), "probed_keys": collection_of(Hashable)},
        validate=_validate_policy,
    ),
    StoredType(
        "frozen_model",
        FrozenModel,
        {"model": object, "task": str, "columns": optional(collection_of(Hashable))},
        attributes={"columns": "_columns"},
        validate=_validate_frozen_model,
    ),
    StoredType(
        "row_encoder",
        RowEncoder,
        {
            "imputes": bool,
            "row_count": int,
            "sums": dict_of(Hashable, float),
            "counts": dict_of(Hashable, int),
            "assignments": dict_of(Hashable, IndicatorAssignment),
        },
        validate=_validate_row_encoder,
    ),
    StoredType(
        "indicator_assignment",
        IndicatorAssignment,
        {"indices": dict_of(str, int), "counts": dict_of(str, int), "row_count": int},
        validate=_validate_assignment,
    ),
    StoredType(
        "numeric_encoder",
        NumericEncoder,
        {
            "categories": dict_of(int, float_array(None)),
            "imputed_columns": bool_array("columns"),
            "sums": float_array("columns"),
            "counts": float_array("columns"),
        },
        validate=_validate_encoder,
    ),
)
