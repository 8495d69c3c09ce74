"""Cells that are not scores: failed runs, missing-value markers and sentinel numbers."""

import math
import re
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace

import numpy as np

from streamgauge.errors import InputError
from streamgauge.stats.score_table.entries import ScoreEntries
from streamgauge.stats.score_table.metadata_columns import is_integer_valued
from streamgauge.tabular.table import Table

_FAILURE_MARKER = re.compile(
    r"(cuda|gpu)?(oom|outofmemory)|oot|outoftime|timed?out|timelimit|tle|mle|dnf|dnc"
    r"|fail(ed|ure)?|err|(memory|timeout|runtime)?error|crash(ed)?|killed|diverged"
)
_NUMBER = re.compile(r"\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?|nan)\s*", re.I)
_ANNOTATED_NUMBER = re.compile(r"(\\\w+)?\W*\d[\W\d]*(e[\W\d]+)?([^\W\d]{1,7}\W*)?")
_DATE_OR_CITATION = re.compile(r"\d+([-/:]\d|\.\d+\.\d).*|\[[\d, ]+\]")
_NINES = re.compile(r"-?9{2,}(\.9+)?")


def is_failure_marker(text: str) -> bool:
    """Return whether ``text`` denotes a failed run, as 'OOM' and 'Time-out' do."""
    return _FAILURE_MARKER.fullmatch(re.sub(r"[\W_]", "", text.casefold())) is not None


def resembles_score(text: str) -> bool:
    """Return whether ``text`` is a number with any marks or unit, such as '0.81*' or '>24h'."""
    return bool(_ANNOTATED_NUMBER.fullmatch(text)) and not _DATE_OR_CITATION.fullmatch(text)


def parse_numbers(markers: Iterable[object]) -> list[float]:
    """Return the ``markers`` that are numbers, or strings of numbers."""
    return [float(text) for text in map(str, markers) if _NUMBER.fullmatch(text)]


def parse_markers(
    table: Table, missing: Collection[Hashable], failed_score: float
) -> tuple[Table, dict[Hashable, list[str]]]:
    """Convert each text column that has only numbers and markers to a numeric column.

    A string in ``missing`` becomes NaN, and a failure marker becomes ``failed_score``. Return the
    new table, and the failure markers of each converted column.
    """
    values, categories, failure_markers = table.values.copy(), dict(table.categories), {}
    for j, labels in table.categories.items():
        markers = {
            label: math.nan if label in missing else failed_score
            for label in labels
            if not _NUMBER.fullmatch(label)
        }
        failures = [label for label in markers if label not in missing]
        # A column of comments can have a failure marker in some rows and nothing in the others.
        is_comment = len(markers) == len(labels) and np.isnan(values[:, j]).any()
        if markers and all(map(is_failure_marker, failures)) and not is_comment:
            numbers = [markers[label] if label in markers else float(label) for label in labels]
            codes = np.nan_to_num(values[:, j], nan=-1).astype(np.intp)
            values[:, j] = np.array([*numbers, math.nan])[codes]
            failure_markers[table.columns[j]] = failures
            del categories[j]
    return replace(table, values=values, categories=categories), failure_markers


def create_text_error(column: Hashable, labels: Collection[str], hint: str = "") -> InputError:
    """Return the error for a column of scores that contains text. ``hint`` is appended."""
    invalid = (text for text in labels if not (_NUMBER.fullmatch(text) or is_failure_marker(text)))
    example = next(invalid, None) or next(iter(labels))
    return InputError(
        f"Column {column!r} contains text such as {example[:60]!r}, but scores must be numbers in "
        "one unit. Correct the cells, declare a marker of missing scores with --missing, or "
        f"exclude the column with --drop.{hint}"
    )


def check_no_sentinel(entries: ScoreEntries, better: str, keep: Iterable[Hashable]) -> None:
    """Reject a best score that probably marks failed runs, such as -1 among positive errors.

    A sentinel at the other extreme ranks last, as a failed run does.
    """
    scores = entries.scores[np.isfinite(entries.scores)]
    if not scores.size:
        return
    best = float(scores.min() if better == "lower" else scores.max())
    others = scores[scores != best]
    if not others.size or best in parse_numbers(keep):
        return
    text = f"{best:.15g}"
    is_sentinel = bool(_NINES.fullmatch(text)) and abs(best) > 9 * np.abs(others).max()
    if best < 0 < others.max() and is_integer_valued(scores[scores < 0]):
        is_conventional = (best == -1 or bool(_NINES.fullmatch(text))) and others.min() >= 0
        is_sentinel |= is_conventional or not is_integer_valued(others)
    if is_sentinel:
        raise InputError(
            f"{text} would be the best score, but it looks like a marker of failed runs: "
            f"{entries.format_keys(entries.keys[entries.scores == best])}. Pass --missing={text} "
            f"with --gaps worst or, if it is a score, --keep={text}."
        )
