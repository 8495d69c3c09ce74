"""Named streams that are composed of the standard concepts."""

import zlib
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from streamgauge.data.dataset import Dataset
from streamgauge.data.generators.composer import generate_stream
from streamgauge.data.generators.concepts.agrawal import Agrawal
from streamgauge.data.generators.concepts.base import Concept
from streamgauge.data.generators.concepts.friedman import Friedman
from streamgauge.data.generators.concepts.hyperplane import Hyperplane
from streamgauge.data.generators.concepts.led import LED
from streamgauge.data.generators.concepts.random_rbf import RandomRBF
from streamgauge.data.generators.concepts.random_tree import RandomTree
from streamgauge.data.generators.concepts.sea import SEA
from streamgauge.data.generators.concepts.sine import Sine
from streamgauge.data.generators.concepts.stagger import STAGGER
from streamgauge.errors import check_count, create_unknown_name_error


def classification_suite(rows: int = 10_000, seed: int = 0) -> list[Dataset]:
    """Generate the 16 built-in classification streams.

    Parameters
    ----------
    rows : int, default=10000
        Number of rows per stream, at least 100. Change positions, widths and drift speeds scale
        with it.
    seed : int, default=0
        Seed of the rows and of the random concepts. The streams are independent.

    Returns
    -------
    list of Dataset
        The stationary, abrupt, gradual, incremental, recurring and imbalanced streams, in that
        order.

    Examples
    --------
    >>> stream = classification_suite(rows=1000)[2]
    >>> stream.name, stream.change_points
    ('sea-abrupt', (250, 500, 750))
    """
    rows = check_count("rows", rows, minimum=100)
    seed = check_count("seed", seed, minimum=0)
    rng, width = np.random.default_rng(seed), rows // 10

    def draw_seed() -> int:
        return int(rng.integers(2**32))

    def create_stream(
        name: str, description: str, concepts: list[Concept], **options: Any
    ) -> Dataset:
        stream_seed = seed << 32 | zlib.crc32(name.encode())
        stream = generate_stream(concepts, rows, seed=stream_seed, name=name, **options)
        return replace(stream, notes=(f"Generated: {description}.", *stream.notes[1:]))

    def create_agrawal(*functions: int) -> list[Concept]:
        return [Agrawal(function, perturbation=0.05) for function in functions]

    def create_led(*swap_counts: int) -> list[Concept]:
        led_seed = draw_seed()
        return [LED(swapped_features=count, seed=led_seed) for count in swap_counts]

    return [
        create_stream(
            "tree-stationary",
            "a random tree over numeric and categorical features",
            [RandomTree(seed=draw_seed())],
        ),
        create_stream(
            "rbf-stationary",
            "50 fixed centroids in 5 classes",
            [RandomRBF(classes=5, seed=draw_seed())],
        ),
        create_stream(
            "sea-abrupt",
            "SEA functions 1 to 4, with 10% label noise",
            [SEA(1), SEA(2), SEA(3), SEA(4)],
            label_noise=0.1,
        ),
        create_stream(
            "agrawal-abrupt",
            "Agrawal functions 1 to 4, with 5% perturbation",
            create_agrawal(1, 2, 3, 4),
        ),
        create_stream(
            "led-abrupt", "LED with 0, 3, 5 and 7 swapped segments", create_led(0, 3, 5, 7)
        ),
        create_stream(
            "sine-abrupt",
            "SINE1, SINE2 and their reversals, with 2 irrelevant features",
            [Sine(function, irrelevant_features=2) for function in (1, 2, 3, 4)],
        ),
        create_stream(
            "sea-gradual",
            "SEA functions 3, 4, 1 and 2, with 10% label noise",
            [SEA(3), SEA(4), SEA(1), SEA(2)],
            width=width,
            label_noise=0.1,
        ),
        create_stream(
            "agrawal-gradual",
            "Agrawal functions 5, 6 and 7, with 5% perturbation",
            create_agrawal(5, 6, 7),
            width=width,
        ),
        create_stream(
            "led-gradual", "LED with 0, 4 and 7 swapped segments", create_led(0, 4, 7), width=width
        ),
        create_stream(
            "tree-gradual",
            "two random trees of depth 3, with 4 classes",
            [RandomTree(classes=4, max_depth=3, seed=draw_seed()) for _ in range(2)],
            width=2 * width,
        ),
        create_stream(
            "hyperplane-incremental",
            "a rotating hyperplane, with 5% label noise",
            [Hyperplane(drift_speed=4 / rows, reversal_probability=4 / rows, seed=draw_seed())],
            label_noise=0.05,
        ),
        create_stream(
            "rbf-incremental",
            "50 moving centroids in 5 classes",
            [RandomRBF(classes=5, drift_speed=2 / rows, seed=draw_seed())],
        ),
        create_stream(
            "stagger-recurring",
            "the three STAGGER rules twice, with 5% label noise",
            [STAGGER(1), STAGGER(2), STAGGER(3)],
            cycles=2,
            label_noise=0.05,
        ),
        create_stream(
            "rbf-recurring",
            "two sets of 15 centroids in 3 classes alternate",
            [RandomRBF(classes=3, centroids=15, seed=draw_seed()) for _ in range(2)],
            cycles=3,
        ),
        create_stream(
            "hyperplane-imbalanced",
            "three hyperplanes, with a 10% minority class",
            [Hyperplane(seed=draw_seed()) for _ in range(3)],
            class_proportions=[0.9, 0.1],
        ),
        create_stream(
            "sine-imbalanced",
            "SINE2, in which class 1 changes from 10% to 90% of the rows",
            [Sine(3), Sine(3)],
            class_proportions=[[0.9, 0.1], [0.1, 0.9]],
        ),
    ]


def friedman_drift(
    kind: Literal["lea", "gra", "gsg"] = "lea", rows: int = 10_000, seed: int = 0
) -> Dataset:
    """Generate one of the three Friedman regression streams of Ikonomovska et al. (2011).

    For other positions or widths, pass `Friedman` concepts to `generate_stream`.

    Parameters
    ----------
    kind : {"lea", "gra", "gsg"}, default="lea"
        "lea" (local expanding abrupt): two regions change after a quarter of the rows, and expand
        after each further quarter. "gra" (global recurring abrupt): function 2 applies in the
        third quarter. "gsg" (global slow gradual): functions 2 and 3 are introduced after a half
        and three quarters of the rows, each over a tenth of the rows.
    rows : int, default=10000
        Number of rows, at least 100.
    seed : int, default=0
        Seed of the random number generator.

    Returns
    -------
    Dataset
        The stream, with its ``change_points`` and ``change_intervals``.

    Examples
    --------
    >>> friedman_drift("gsg", rows=1000).change_intervals
    ((500, 600), (750, 850))
    """
    rows = check_count("rows", rows, minimum=100)
    concepts = {
        "lea": [Friedman(local_drift=stage) for stage in range(4)],
        "gra": [Friedman(1), Friedman(2), Friedman(1)],
        "gsg": [Friedman(1), Friedman(2), Friedman(3)],
    }
    if not isinstance(kind, str) or kind not in concepts:
        raise create_unknown_name_error("kind", kind, concepts)
    return generate_stream(
        concepts[kind],
        rows,
        positions=None if kind == "lea" else [rows // 2, 3 * rows // 4],
        width=rows // 10 if kind == "gsg" else 0,
        seed=seed,
        name=f"friedman-{kind}",
    )
