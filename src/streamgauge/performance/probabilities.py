"""Validation of logged probabilities, and the assignment of their columns to classes."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from streamgauge.array_types import FloatArray
from streamgauge.errors import InputError, format_names
from streamgauge.tabular.conversion import as_table, convert_vector
from streamgauge.tabular.table import Table
from streamgauge.tabular.values import format_category

_TOLERANCE = 1e-6


def convert_probabilities(probabilities: Any, row_count: int) -> Table:
    """Convert one column, a matrix, a frame or dicts by class. None has no columns."""
    if probabilities is None:
        return Table(np.empty((row_count, 0)))
    shape = getattr(probabilities, "shape", None)
    if isinstance(probabilities, list | tuple):
        is_vector = not any(hasattr(item, "__len__") for item in probabilities[:1])
    else:
        is_vector = hasattr(probabilities, "type") if shape is None else len(shape) == 1
    if is_vector and not isinstance(probabilities, Table):
        table = Table.from_columns([convert_vector(probabilities, "probabilities")], None)
    else:
        table = as_table(probabilities)
    if len(table) != row_count:
        raise InputError(f"X has {row_count} rows, but probabilities has {len(table)}.")
    if table.categories:
        text = next(iter(table.categories.values()))[:1]
        raise InputError(f"probabilities must be numbers, but contains {format_names(text)}.")
    values = table.select(table.columns).values if table.is_open else table.values
    if (is_invalid := (values < -_TOLERANCE) | (values > 1 + _TOLERANCE)).any():
        raise InputError(
            f"probabilities must be between 0 and 1, but contains {values[is_invalid][0]:g}."
        )
    # A dict omits the classes whose probability is 0.
    return Table(
        np.nan_to_num(values) if table.is_open else values, table.names, is_open=table.is_open
    )


def assign_classes(table: Table, labels: Sequence[Hashable]) -> list[Hashable]:
    """Return the class of each column: from its name, or else in the sorted order of ``labels``."""
    if table.names is not None:
        if set(labels) <= set(table.names):
            return list(table.names)
        matches = [_match_name(str(name), labels) for name in table.names]
        if all(matches) and len({match[0] for match in matches}) == len(matches):
            return [match[0] for match in matches]
    if table.column_count != len(labels):
        raise InputError(
            f"probabilities has {table.column_count} columns, but the reference has "
            f"{len(labels)} classes: {format_names(labels)}. Name each column after its class, or "
            "list the class of each column in classes."
        )
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def check_column_order(
    matrix: FloatArray, predictions: FloatArray, classes: Sequence[Hashable]
) -> None:
    """Reject a matrix whose columns fit the predicted class codes much better in another order."""
    centered = np.nan_to_num(matrix)
    centered -= centered.mean(axis=0)
    agreement = np.zeros((len(classes), len(classes)))
    np.add.at(agreement, predictions.astype(np.intp), centered)
    columns, codes = linear_sum_assignment(agreement.T, maximize=True)
    gain = agreement[codes, columns].sum() - agreement.trace()
    if gain > 5 * np.sqrt((centered**2).sum()) + _TOLERANCE:
        raise InputError(
            f"The columns of probabilities are read as the classes {format_names(classes)}, but "
            f"the predictions indicate {format_names(classes[code] for code in codes)}. Name each "
            "column after its class, or list the class of each column in classes."
        )


def _match_name(name: str, labels: Sequence[Hashable]) -> list[Hashable]:
    """Return the labels that are words of ``name``, as in "p_cat" or "p1", longest first."""
    words = _join_words(name)
    matches = [label for label in labels if _join_words(str(format_category(label))) in words]
    return sorted(matches, key=lambda label: -len(str(label)))


def _join_words(text: str) -> str:
    """Return the words and integers of ``text`` in lower case, each between spaces."""
    return " " + " ".join(re.findall(r"-?\d+|[^\W\d_]+", text.casefold())) + " "
