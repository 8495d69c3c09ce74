"""The online regression study, compared with a NumPy implementation."""

from functools import partial

import numpy as np

from benchmarks.timing import SHARED_DATA, Timing, measure_seconds
from streamgauge.papers.regression.datasets import (
    REAL_DATASETS,
    generate_dataset,
    load_real_dataset,
)
from streamgauge.papers.regression.study import DATASET_NAMES, run_study
from tests.papers.regression.naive_study import compute_naive_scores

DATA_DIRECTORY = SHARED_DATA / "paper"


def create_loader(name):
    """Return a function from a seed to X and y."""
    if name not in REAL_DATASETS:
        return partial(generate_dataset, name)
    X, y, _ = load_real_dataset(name, DATA_DIRECTORY)
    return lambda seed: (X, y)


def run_numpy_study(datasets):
    """Score the eight learners under the fair protocol, which is deterministic."""
    return {
        name: compute_naive_scores(name, create_loader(name), has_baselines=False)
        for name in datasets
    }


def run(datasets=DATASET_NAMES):
    run_study("fair", DATA_DIRECTORY, datasets=["DS1"])  # compiles the kernels
    run_protocol = partial(run_study, data_directory=DATA_DIRECTORY, datasets=datasets)
    measure_once = partial(measure_seconds, repeats=1, warm=False)
    expected, actual = {}, {}
    numpy_seconds = measure_once(lambda: expected.update(run_numpy_study(datasets)))
    fair_seconds = measure_once(lambda: actual.update(run_protocol("fair").scores))
    for name, scores in expected.items():
        for learner, score in scores.items():
            np.testing.assert_allclose(actual[name][learner], score, rtol=1e-4)
    paper_seconds = measure_once(lambda: run_protocol("paper"))
    yield Timing("The paper's protocol", "NumPy", paper_seconds, numpy_seconds, "study", target=5)
    yield Timing(
        "The fair protocol, with two more learners",
        "NumPy, without them",
        fair_seconds,
        numpy_seconds,
        "study",
    )
