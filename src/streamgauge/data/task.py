"""Inference of the learning task from the name and values of the target."""

from collections.abc import Mapping
from typing import get_args

import numpy as np

from streamgauge.errors import InputError, create_unknown_name_error
from streamgauge.tabular.column_names import split_words
from streamgauge.tabular.targets import MAX_CLASSES, Task

_MAX_INFERRED_CLASSES = 30
_CLASS_WORDS = {"class", "classes", "label", "labels", "category", "species", "type", "digit"}
_QUANTITY_WORDS = {"age", "amount", "cnt", "count", "grade", "n", "num", "number", "price"}
_QUANTITY_WORDS |= {"quality", "quantity", "rating", "sales", "score", "stars", "total"}


def infer_task(
    target: str, counts: Mapping[float, int], *, is_text: bool, given: Task | None
) -> tuple[Task, str]:
    """Return the task, which is ``given`` unless that is None, and a note with the reason.

    ``counts`` maps each target value to its frequency. It may be truncated to any size above
    `MAX_CLASSES`.

    >>> infer_task("rain", {0: 70, 1: 30}, is_text=False, given=None)[0]
    'classification'
    """
    if given is not None and given not in get_args(Task):
        raise create_unknown_name_error("task", given, get_args(Task))
    if not counts:
        raise InputError(f"The target {target!r} has no values.")
    task, reason = (given, "") if given else _apply_task_rules(target, counts, is_text)
    if task == "regression" and is_text:
        raise InputError(f"The target {target!r} contains text, so the task cannot be regression.")
    if task == "classification" and len(counts) > MAX_CLASSES:
        raise InputError(
            f"The target {target!r} has more than {MAX_CLASSES:,} distinct values, the limit for "
            "classification. Select the target column with --target."
        )
    if given:
        return task, f"The task is {task}, as set by the options or the learners."
    if is_text and len(counts) > max(sum(counts.values()) / 2, _MAX_INFERRED_CLASSES):
        raise InputError(
            f"The target {target!r} contains mostly distinct strings, like dates or names. "
            "Select the target column with --target, or pass --task classification."
        )
    return task, f"Inferred {task}, because {target!r} {reason} (--task overrides)."


def _apply_task_rules(target: str, counts: Mapping[float, int], is_text: bool) -> tuple[Task, str]:
    """Return the task and the reason from the first rule that matches."""
    values, words = sorted(counts), set(split_words(target))
    if is_text:
        return "classification", "is categorical"
    if len(values) > MAX_CLASSES or any(value % 1 for value in values):
        return "regression", "is quantitative"
    if len(values) == 2:
        return "classification", "is binary"
    has_repeats = sum(counts.values()) >= 3 * len(values)
    if words & _QUANTITY_WORDS or not has_repeats:
        return "regression", "is quantitative"
    is_consecutive = values[0] in (-1, 0, 1) and values[-1] - values[0] == len(values) - 1
    if words & _CLASS_WORDS or (
        is_consecutive
        and 1 < len(values) <= _MAX_INFERRED_CLASSES
        and not _is_count_distribution([counts[value] for value in values])
    ):
        return "classification", f"has {len(values)} integer values that look like class codes"
    return "regression", "has integer values that look like counts or ratings"


def _is_count_distribution(frequencies: list[int]) -> bool:
    """Return whether ``frequencies`` are unimodal with a thin right tail, as for count data."""
    roots = np.sqrt(frequencies)  # variance-stabilizing: the standard deviation is about 0.5
    mode = int(roots.argmax())
    violations = np.concatenate([-np.diff(roots[: mode + 1]), np.diff(roots[mode:])])
    return (
        len(frequencies) > 4
        and bool(violations.max() < 2)
        and 10 * frequencies[-1] < frequencies[mode]
    )
