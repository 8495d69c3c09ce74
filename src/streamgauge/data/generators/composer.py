"""Composition of concepts into a stream with known changes."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.random import Generator

from streamgauge.array_types import FloatArray
from streamgauge.data.dataset import Dataset
from streamgauge.data.generators.concepts.base import Concept, Sample, check_integer
from streamgauge.data.generators.segments import Segment
from streamgauge.errors import InputError, check_count, check_number, create_unknown_name_error
from streamgauge.tabular.table import Table

_MAX_VALUES = 1_000_000_000
_FINGERPRINT_ROWS = 256

# The probability of the new concept, as a function of the elapsed fraction of a change.
_TRANSITIONS: dict[str, Callable[[FloatArray], FloatArray]] = {
    "linear": lambda elapsed: elapsed,
    "sigmoid": lambda elapsed: 1 / (1 + np.exp(-16 * (elapsed - 0.5))),
}


def generate_stream(
    concepts: Concept | Sequence[Concept],
    rows: int = 10_000,
    *,
    positions: Sequence[int] | None = None,
    width: int | Sequence[int] = 0,
    transition: Literal["linear", "sigmoid"] = "linear",
    cycles: int = 1,
    label_noise: float = 0.0,
    class_proportions: Sequence[float] | Sequence[Sequence[float]] | None = None,
    seed: int = 0,
    name: str | None = None,
) -> Dataset:
    """Generate a stream that changes from each concept to the next.

    Parameters
    ----------
    concepts : concept or sequence of concepts
        Instances of `SEA`, `Agrawal`, `LED`, `RandomRBF`, `Hyperplane`, `RandomTree`, `Sine`,
        `STAGGER` or `Friedman`, with the same columns and number of classes.
    rows : int, default=10000
        Number of rows. The stream is held in memory, and is limited to 1e9 feature values.
    positions : sequence of int, optional
        The zero-based row at which each change begins. By default they are evenly spaced.
    width : int or sequence of int, default=0
        Number of rows over which each change takes place; 0 is abrupt. During a change, each row
        is drawn from either the previous or the new concept.
    transition : {"linear", "sigmoid"}, default="linear"
        How the probability of the new concept rises during a change. The sigmoid of MOA and River
        with center ``p`` and width ``w`` is ``positions=[p - 2 * w], width=4 * w``.
    cycles : int, default=1
        Number of times that the sequence of concepts occurs.
    label_noise : float, default=0.0
        Probability that a label is replaced by another class, chosen uniformly.
    class_proportions : sequence of float, or one such sequence per concept, optional
        The relative frequency of each class before label noise. By default, the concept's own.
    seed : int, default=0
        Seed of the rows. A random concept has its own ``seed``.
    name : str, optional
        Name of the dataset. By default, the first concept's class name in lowercase.

    Returns
    -------
    Dataset
        The stream, with its ``change_points`` and ``change_intervals``. The classes are 0, 1, ...

    Examples
    --------
    >>> from streamgauge.data import SEA
    >>> generate_stream([SEA(1), SEA(3)], 4000, width=200, cycles=2).change_intervals
    ((1000, 1200), (2000, 2200), (3000, 3200))
    """
    segments = _create_segments(concepts, class_proportions)
    concept = segments[0].concept
    columns, class_count = concept.get_columns(), concept.class_count
    rows = check_integer("rows", rows, 1, _MAX_VALUES // len(columns))
    segments *= check_integer("cycles", cycles, 1, rows)
    intervals = _resolve_intervals(positions, width, len(segments) - 1, rows)
    if not isinstance(transition, str) or transition not in _TRANSITIONS:
        raise create_unknown_name_error("transition", transition, _TRANSITIONS)
    if check_number("label_noise", label_noise, minimum=0, maximum=1) and class_count is None:
        raise InputError("label_noise applies to classification. Set the concept's noise instead.")
    # The spawn key makes the rows independent of a concept that has the same seed.
    rng = np.random.default_rng(np.random.SeedSequence(check_count("seed", seed, 0), spawn_key=[1]))

    blocks = list(_draw_blocks(rng, segments, intervals, rows, transition))
    X, y = blocks[0] if len(blocks) == 1 else map(np.concatenate, zip(*blocks, strict=True))
    y = y.astype(np.float64, copy=False)
    if label_noise and class_count:
        noisy = np.flatnonzero(rng.random(rows) < label_noise)
        y[noisy] = (y[noisy].astype(int) + rng.integers(1, class_count, len(noisy))) % class_count

    # Hashing every value would take longer than generating it. The parameters identify the data,
    # and a sample of rows detects a change in NumPy's algorithms.
    stride = 1 + rows // _FINGERPRINT_ROWS
    parameters = repr((segments, intervals, rows, transition, label_noise, seed)).encode()
    digest = hashlib.sha256(parameters + X[::stride].tobytes() + y[::stride].tobytes())
    changes = [
        interval
        for interval, (previous, current) in zip(intervals, pairwise(segments), strict=True)
        if previous != current
    ]
    notes = [f"Generated from {', '.join(dict.fromkeys(repr(s.concept) for s in segments))}."]
    if any(segment.concept.drifts_continuously for segment in segments):
        notes.append("The stream also drifts continuously, outside its change points.")
    categories = {j: values for j, values in enumerate(columns.values()) if values}
    return Dataset(
        name=type(concept).__name__.lower() if name is None else name,
        target="y",
        task="classification" if class_count else "regression",
        rows=rows,
        fingerprint=digest.hexdigest(),
        parts=((Table(X, tuple(columns), categories), y),),
        notes=tuple(notes),
        change_points=tuple(start for start, _ in changes),
        change_widths=tuple(stop - start for start, stop in changes),
        generated=True,
    )


def _draw_blocks(
    rng: Generator,
    segments: list[Segment],
    intervals: list[tuple[int, int]],
    row_count: int,
    transition: str,
) -> Iterator[Sample]:
    """Yield the rows of each segment, and those of the gradual change that follows it."""
    first_row = 0
    for index, (start, stop) in enumerate([*intervals, (row_count, row_count)]):
        if first_row < start:
            yield segments[index].draw_sample(rng, np.arange(first_row, start))
        if start < stop:
            row_indices = np.arange(start, stop)
            elapsed = (row_indices - start + 0.5) / (stop - start)
            is_new = rng.random(stop - start) < _TRANSITIONS[transition](elapsed)
            old_X, old_y = segments[index].draw_sample(rng, row_indices)
            new_X, new_y = segments[index + 1].draw_sample(rng, row_indices)
            yield np.where(is_new[:, None], new_X, old_X), np.where(is_new, new_y, old_y)
        first_row = stop


def _create_segments(concepts: Any, class_proportions: Any) -> list[Segment]:
    """Validate the concepts, and pair each with its normalized class proportions."""
    concepts = list(concepts) if isinstance(concepts, Iterable) else [concepts]
    if not concepts or not all(isinstance(concept, Concept) for concept in concepts):
        raise InputError(
            f"concepts must be one or more concept instances, such as SEA(1), not {concepts!r}."
        )
    first = concepts[0]
    for concept in concepts[1:]:
        if (concept.get_columns(), concept.class_count) != (first.get_columns(), first.class_count):
            raise InputError(
                f"concepts must have the same columns and classes, but {first} and {concept} "
                "differ."
            )
    if class_proportions is None:
        return [Segment(concept, None) for concept in concepts]
    if first.class_count is None:
        raise InputError(f"class_proportions applies to classification, but {first} is regression.")
    shape = (len(concepts), first.class_count)
    try:
        weights = np.array(class_proportions, np.float64)
    except TypeError, ValueError:
        weights = np.empty(0)
    if (
        weights.shape not in (shape, shape[1:])
        or not (np.isfinite(weights) & (weights >= 0)).all()
        or not weights.any(axis=-1).all()
    ):
        raise InputError(
            f"class_proportions must be {first.class_count} non-negative numbers with a positive "
            f"sum, or one such sequence per concept, not {class_proportions!r}."
        )
    proportions = np.broadcast_to(weights / weights.sum(axis=-1, keepdims=True), shape)
    return list(map(Segment, concepts, map(tuple, proportions.tolist()), strict=True))


def _resolve_intervals(
    positions: Any, width: Any, change_count: int, row_count: int
) -> list[tuple[int, int]]:
    """Return the validated ``(start, stop)`` rows of each change."""
    if change_count >= row_count:
        raise InputError(f"rows={row_count} is too small for {change_count + 1:,} concepts.")
    if positions is None:
        positions = [(k + 1) * row_count // (change_count + 1) for k in range(change_count)]
    starts = list(positions) if np.iterable(positions) else [positions]
    widths = list(width) if np.iterable(width) else [check_count("width", width, 0)] * change_count
    for parameter, values in (("positions", starts), ("width", widths)):
        if len(values) != change_count:
            raise InputError(
                f"{parameter} must have one entry for each of the {change_count} changes between "
                f"the concepts, but it has {len(values)}."
            )
    starts = [check_integer("Each of positions", start, 1, row_count - 1) for start in starts]
    intervals = []
    for (start, limit), length in zip(pairwise([*starts, row_count]), widths, strict=True):
        if start >= limit:
            raise InputError(f"positions must be increasing, but {limit} follows {start}.")
        if start + check_count("width", length, 0) > limit:
            raise InputError(
                f"width={length} extends the change at row {start} past row {limit}, where the "
                "next change begins or the stream ends. Reduce width or change positions."
            )
        intervals.append((start, start + int(length)))
    return intervals
