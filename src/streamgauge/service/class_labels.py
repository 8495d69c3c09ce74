"""The spellings of class labels in files and requests."""

import re
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamgauge.data import ReadOptions
from streamgauge.data.parsing.values import BOOLEAN_VALUES, clean_cell, format_cell
from streamgauge.data.reader.notation import Notation
from streamgauge.data.reader.open_file import OpenFile
from streamgauge.tabular.targets import Task
from streamgauge.tabular.values import is_missing

CANONICAL_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")


def format_label(label: object) -> str:
    """Return the text under which the spellings of one class match.

    >>> [format_label(label) for label in (True, "TRUE", 3, 3.0, "3.0", "007", " Cat")]
    ['true', 'true', '3', '3', '3', '007', 'Cat']
    """
    text = str(label).strip()
    if text.lower() in ("true", "false"):
        return text.lower()
    integer, _, fraction = text.partition(".")
    return integer if integer.lstrip("-").isdecimal() and not fraction.strip("0") else text


def match_class(label: Hashable, classes: Iterable[Hashable]) -> Hashable | None:
    """Return the one of ``classes`` that equals ``label`` or is another spelling of it."""
    text, match = format_label(label), None
    for known in classes:
        if known == label:
            return known
        if match is None and format_label(known) == text:
            match = known
    return match


def choose_label_type(
    file: OpenFile, options: ReadOptions, target: str, task: Task | None
) -> Callable[[Any], Hashable]:
    """Return the type in which labels that parse as numbers keep the spelling of the first rows."""
    block, j = file.source.first_block, file.names.index(target)
    cells = block.get_cells(j)
    if isinstance(cells, np.ndarray):
        return bool if block.types.get(j) == "boolean" else _convert_integer
    spellings = set(map(clean_cell, cells)) - Notation(file.source, options).missing_markers - {""}
    is_declared_text = block.types.get(j) in ("string", "text", "category")
    if not is_declared_text and all(map(CANONICAL_INTEGER.fullmatch, spellings)):
        return _convert_integer
    if not is_declared_text and all(text == f"{format_label(text)}.0" for text in spellings):
        return float
    is_boolean = all(text.lower() in BOOLEAN_VALUES for text in spellings)
    is_binary = len(spellings) == 2 and all(map(re.compile(r"[+-]?\d+").fullmatch, spellings))
    is_text = task == "classification" or (task is None and (is_boolean or is_binary))
    return str if is_text else _convert_integer


def _convert_integer(value: float) -> Hashable:
    return int(value) if value.is_integer() else format_cell(value)


def map_labels(y: NDArray[Any], convert_label: Callable[[Any], Hashable]) -> NDArray[Any]:
    """Apply ``convert_label`` once to each distinct label. A missing label becomes None."""
    labels = y.tolist()
    converted = {label: convert_label(label) for label in set(labels) if not is_missing(label)}
    return np.fromiter(map(converted.get, labels), object, len(labels))
