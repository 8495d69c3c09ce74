"""Version 1 classes of the wrapper for third-party models."""

from typing import Any

from streamgauge.estimators.missing_values import OMITTED
from streamgauge.storage.stored_type import State
from streamgauge.storage.version1.migration import Migration, create_instance

_INDICATOR_COUNT = 64


def _create_matrix_interface(model: Any, schema: Any, numbers: State | None, row_count: int) -> Any:
    """Key the encoder's arrays by column name, and keep the order of the model's inputs."""
    sums, counts, assignments, names = {}, {}, {}, []
    if schema is not None and numbers is not None:
        columns = schema.columns
        for j, name in enumerate(columns):
            if j not in numbers["text"]:
                names.append(name)
                if numbers["counts"][j]:
                    sums[name], counts[name] = float(numbers["sums"][j]), int(numbers["counts"][j])
        for j in numbers["text"]:
            names += [f"{columns[j]}#{index}" for index in range(_INDICATOR_COUNT)]
            codes = schema.category_codes[j]
            assignments[columns[j]] = create_instance(
                "indicator_assignment",
                {
                    "indices": {
                        text: code for text, code in codes.items() if code < _INDICATOR_COUNT
                    },
                    "counts": {},
                    "row_count": row_count,
                },
            )
    encoder = create_instance(
        "row_encoder",
        {
            "imputes": numbers is None or bool(numbers["fills"]),
            "row_count": row_count,
            "sums": sums,
            "counts": counts,
            "assignments": assignments,
        },
    )
    return create_instance(
        "matrix_interface",
        {
            "model": model,
            "encoder": encoder,
            "column_indices": {name: index for index, name in enumerate(names)},
            "spare_column_count": 0,
            "width": len(names),
            "is_sparse": False,
            "is_trained": row_count > 0,
        },
    )


def _convert_estimator(state: State) -> State:
    """Move the model and its encoder to an interface."""
    model, schema, numbers = state.pop("model"), state.pop("schema"), state.pop("encoder", None)
    uses_boolean_labels, row_count = state.pop("uses_boolean_labels"), state["rows_learned"]
    if state.pop("uses_dicts"):
        policy = create_instance(
            "missing_value_policy", {"representations": [OMITTED], "probed_keys": []}
        )
        interface = create_instance(
            "row_interface",
            {
                "model": model,
                "uses_boolean_labels": uses_boolean_labels,
                "encoder": None,
                "missing_value_policy": policy,
            },
        )
    else:
        interface = _create_matrix_interface(model, schema, numbers, row_count)
    return state | {
        "interface": interface,
        "columns": None if schema is None else schema.columns,
        "class_weights": {label: float(count) for label, count in state["class_weights"].items()},
        "total_weight": float(row_count),
    }


MIGRATIONS = {
    "core.foreign:Foreign": Migration(
        "third_party_estimator",
        {
            "binary": "uses_boolean_labels",
            "by_row": "uses_dicts",
            "class_counts": "class_weights",
            "classes": "label_encoder",
            "declared": "declared_classes",
            "mean": "target_mean",
            "model": "model",
            "numbers": "encoder",
            "rows": "rows_learned",
            "schema": "schema",
            "task": "task",
        },
        convert=_convert_estimator,
    ),
    "core.foreign_numbers:RunningNumbers": Migration(
        None, {name: name for name in ("counts", "fills", "sums", "text")}
    ),
}
