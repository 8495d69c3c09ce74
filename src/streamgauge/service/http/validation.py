"""The checks of features and labels against a model, which change nothing."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from streamgauge.errors import InputError, create_unknown_name_error, format_names
from streamgauge.learners.preprocessing.encoding import encode_row
from streamgauge.service.class_labels import format_label, match_class
from streamgauge.service.http.limits import MAX_LABEL_RATIO, MIN_LABEL_RATIO, Limits
from streamgauge.service.http.messages import Label
from streamgauge.service.http.served_model import ServedModel
from streamgauge.service.saved_model import get_columns, get_schema
from streamgauge.tabular.column_set import MAX_NEW_COLUMNS


def list_known_names(model: Any) -> frozenset[Hashable] | None:
    """Return the names of the model's features, or None if its vocabulary is open or unknown."""
    schema, columns = get_schema(model), get_columns(model)
    is_open = schema and (schema.accepts_any_keys or len(schema.new_columns) == MAX_NEW_COLUMNS)
    return None if is_open or not columns else frozenset(columns)


def check_features(served: ServedModel, x: Any, known_names: frozenset[Hashable] | None) -> None:
    """Raise `InputError` unless the model can predict ``x``, which has only ``known_names``."""
    schema = served.schema
    if schema is not None and schema.get_row_packer()(x) is not None:
        return
    if not x:
        raise InputError(
            "features is empty. Pass a value for at least one of the model's features."
        )
    if isinstance(x, dict):
        if schema is not None and schema.names is None and x.keys() != set(schema.columns):
            raise InputError(
                "The model was fitted without column names, so features must be a list of "
                f"{schema.column_count:,} values."
            )
        if known_names is not None and not known_names.issuperset(x):
            name = next(name for name in x if name not in known_names)
            error = create_unknown_name_error("feature", name, sorted(known_names, key=str))
            raise InputError(
                f"{error} Serve with --drop to ignore it, or with --allow-new-features to learn it."
            )
    if schema is None:
        served.check_row(x)
    else:
        encode_row(schema, x, False)


def convert_label(label: Label, task: str, classes: list[Hashable], limits: Limits) -> Hashable:
    """Return ``label`` as the model learns it, and append a new class to ``classes``."""
    if task == "regression":
        if isinstance(label, str | bool):
            raise InputError(f"label must be a number for regression, not {label!r}.")
        if not limits.min_label <= label <= limits.max_label:
            raise InputError(
                f"label {label!r} is outside the range from --min-label {limits.min_label:g} to "
                f"--max-label {limits.max_label:g}."
            )
        return label
    if (known := match_class(label, classes)) is not None:
        return known
    if isinstance(label, float) and not label.is_integer():
        raise InputError(f"label must be text or an integer for classification, not {label!r}.")
    if classes and _get_kind(label) not in map(_get_kind, classes):
        raise InputError(
            f"label {label!r} has another type than the classes {format_names(classes)}."
        )
    if len(classes) >= limits.max_classes:
        raise InputError(
            f"label {label!r} is a new class, but the model already has {len(classes):,} classes. "
            "Raise --max-classes."
        )
    classes.append(int(label) if isinstance(label, float) else label)
    return classes[-1]


class LabelScale(NamedTuple):
    """The largest magnitude of the regression labels so far, and the number of nonzero ones."""

    max_magnitude: float = 0.0
    nonzero_count: int = 0

    def add_label(self, label: float) -> LabelScale:
        """Return the scale that includes ``label``."""
        magnitude = max(self.max_magnitude, abs(float(label)))
        return LabelScale(magnitude, self.nonzero_count + (label != 0))

    def check_label(self, label: float, prediction: float | None) -> None:
        """Reject an extreme ``label``.

        A rejected label never raises the limit, so that must stay wide until rare large values,
        such as claims among zeros, have had time to occur.
        """
        scale = max(abs(prediction or 0), self.max_magnitude)  # 0 for an untrained model
        ratio = max(MAX_LABEL_RATIO / (self.nonzero_count + 1), MIN_LABEL_RATIO)
        if scale and abs(label) > ratio * max(scale, 1):
            raise InputError(
                f"label {label!r} is over {int(ratio):,} times its prediction and all earlier "
                "labels, and would distort the model. If it is valid, serve with a --min-label "
                "and a --max-label that include it."
            )


def is_same_label(first: object, second: object) -> bool:
    """Return whether two labels are equal, or are spellings of one class."""
    return first == second or format_label(first) == format_label(second)


def _get_kind(label: object) -> type:
    return str if isinstance(label, str) else bool if isinstance(label, bool) else int
