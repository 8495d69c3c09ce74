"""The built-in suite: synthetic regression streams that differ in features, noise and drift."""

import zlib
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.data.dataset import Dataset
from streamgauge.data.generators.components import draw_normal
from streamgauge.data.generators.suite_specs import STREAM_SPECS, StreamSpec
from streamgauge.errors import check_count
from streamgauge.tabular.table import Table


def suite(rows: int = 5_000, seed: int = 0) -> list[Dataset]:
    """Generate the 18 built-in regression streams, whose change points are known.

    Parameters
    ----------
    rows : int, default=5000
        Number of rows per stream, at least 100.
    seed : int, default=0
        Seed of the random number generators. Each stream has an independent generator.

    Returns
    -------
    list of Dataset
        The stationary, abrupt, gradual and recurring streams, in that order.

    Examples
    --------
    >>> stream = suite(rows=1000)[5]
    >>> stream.name, stream.change_points, stream.generated
    ('abrupt-weights', (500,), True)
    """
    check_count("rows", rows, minimum=100)
    check_count("seed", seed, minimum=0)
    return [_generate_stream(name, spec, rows, seed) for name, spec in STREAM_SPECS.items()]


def _generate_stream(name: str, spec: StreamSpec, row_count: int, seed: int) -> Dataset:
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    memberships, changes = _build_schedule(rng, spec, row_count)
    concept_count, column_count = memberships.shape[1], spec.feature_count

    x = spec.draw_features(rng, row_count, column_count)
    if "inputs" in spec.drifting:
        x += memberships @ (1.5 * draw_normal(rng, concept_count, column_count))
    weights = draw_normal(rng, concept_count if "weights" in spec.drifting else 1, column_count)
    weights[:, spec.informative_count or column_count :] = 0
    for previous, current in pairwise(weights):  # orthogonalize, so that every change is large
        current -= previous * (current @ previous) / (previous @ previous)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    signal: FloatArray = (spec.transform(x) @ weights.T * memberships).sum(axis=1)
    if "intercept" in spec.drifting:
        signal += memberships @ (2.0 * rng.permutation(concept_count))

    x[rng.random(x.shape) < spec.outlier_rate] *= 100
    x[rng.random(x.shape) < spec.missing_rate] = np.nan
    if spec.log_scale_range:
        x = (x + rng.uniform(0, 20, column_count)) * np.logspace(
            -spec.log_scale_range, spec.log_scale_range, column_count
        )
    table = Table(x, tuple(f"x{j + 1}" for j in range(column_count)))
    if spec.category_count:
        frequencies = 1 / np.arange(1, spec.category_count + 1)
        codes = rng.choice(spec.category_count, row_count, p=frequencies / frequencies.sum())
        signal += rng.standard_normal(spec.category_count)[codes]
        categories = tuple(f"site {k + 1}" for k in range(spec.category_count))
        table = Table(
            np.column_stack([x, codes]), (*table.columns, "site"), {column_count: categories}
        )
    y = signal + spec.noise_scale * spec.draw_noise(rng, signal)
    if spec.log_scale_range:
        y = (y + 10) * 10**spec.log_scale_range

    data = Dataset.from_arrays(table, y, name=name, task="regression", change_points=changes)
    width = int(spec.transition_fraction * row_count / len(spec.order))
    return replace(
        data,
        generated=True,
        notes=(f"Generated: {spec.description}.",),
        change_widths=(width,) * len(changes),
    )


def _build_schedule(
    rng: Generator, spec: StreamSpec, row_count: int
) -> tuple[FloatArray, IntArray]:
    """Return the weight of each concept in each row, and the change points."""
    concept = np.array([ord(letter) - ord("A") for letter in spec.order])
    starts = np.arange(len(concept)) * row_count // len(concept)
    segment = np.searchsorted(starts, np.arange(row_count), side="right") - 1
    elapsed = np.arange(row_count) - starts[segment] + 1
    transition_rows = max(spec.transition_fraction * row_count / len(concept), 1)
    progress = np.minimum(elapsed / transition_rows, 1)[:, None]
    if spec.is_mixture:
        progress = 1.0 * (rng.random((row_count, 1)) < progress)
    one_hot = np.eye(concept.max() + 1)[concept]
    current, previous = one_hot[segment], one_hot[np.maximum(segment - 1, 0)]
    return progress * current + (1 - progress) * previous, starts[1:]
