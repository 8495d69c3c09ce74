"""Synthetic streams with recurring regimes."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.data.dataset import Dataset
from streamgauge.errors import InputError, check_count, check_number
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import Task


def recurring_regimes(
    task: Task = "classification",
    *,
    order: Sequence[Hashable] = "ABCABCABC",
    rows_each: int = 1_000,
    features: int = 4,
    separation: float = 2.0,
    noise: float = 0.05,
    seed: int = 0,
) -> Dataset:
    """Generate a stream of regimes, each with its own feature means and linear target function.

    Parameters
    ----------
    task : {"classification", "regression"}, default="classification"
        For classification, the sign of the function gives the balanced classes 0 and 1.
    order : sequence of hashable, default="ABCABCABC"
        The regime of each segment. The regime of each row is ``np.repeat(list(order), rows_each)``.
    rows_each : int, default=1000
        Number of rows per segment.
    features : int, default=4
        Number of features, which are independent and normal with unit variance.
    separation : float, default=2.0
        Root mean square difference between the feature means of two regimes, in standard
        deviations. At 0 only the target function changes.
    noise : float, default=0.05
        For classification, the probability that a label is flipped. For regression, the noise
        variance; the signal variance is 1.
    seed : int, default=0
        Seed of the random number generator.

    Returns
    -------
    Dataset
        The stream, with a change point wherever the regime changes.

    Examples
    --------
    >>> recurring_regimes(order="ABA", rows_each=100).change_points
    (100, 200)
    """
    check_count("rows_each", rows_each)
    check_count("features", features)
    check_number("separation", separation, minimum=0)
    check_number("noise", noise, minimum=0, maximum=1 if task == "classification" else None)
    if not len(order):
        raise InputError(f"order={order!r} must contain at least one regime.")
    rng = np.random.default_rng(check_count("seed", seed, minimum=0))
    regime_indices = {label: index for index, label in enumerate(dict.fromkeys(order))}
    regime = np.repeat([regime_indices[label] for label in order], rows_each)
    # Orthogonal unit vectors are sqrt(2) apart.
    means = (
        _draw_directions(rng, len(regime_indices), features) * separation * np.sqrt(features / 2)
    )
    weights = _draw_directions(rng, len(regime_indices), features)

    centered = rng.standard_normal((len(regime), features))
    signal = np.einsum("ij,ij->i", centered, weights[regime])
    if task == "classification":
        y = ((signal > 0) ^ (rng.random(len(regime)) < noise)).astype(np.float64)
    else:
        y = signal + np.sqrt(noise) * rng.standard_normal(len(regime))
    X = Table(centered + means[regime], tuple(f"x{j + 1}" for j in range(features)))
    changes = np.flatnonzero(np.diff(regime)) + 1
    data = Dataset.from_arrays(X, y, name="recurring-regimes", task=task, change_points=changes)
    return replace(data, generated=True, notes=())


def _draw_directions(rng: np.random.Generator, count: int, features: int) -> FloatArray:
    """Draw unit vectors: orthogonal if ``count <= features``, else by farthest-point sampling."""
    if count <= features:
        return np.linalg.qr(rng.standard_normal((features, count)))[0].T
    candidates = rng.standard_normal((50 * count, features))
    candidates /= np.linalg.norm(candidates, axis=1, keepdims=True)
    selected = [0]
    while len(selected) < count:
        selected.append(int((candidates @ candidates[selected].T).max(axis=1).argmin()))
    return candidates[selected]
