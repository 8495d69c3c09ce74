"""Task inference."""

import numpy as np
import pandas as pd
import pytest

from streamgauge.data import Dataset

rng = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("y", rng.normal(size=500), "regression"),
        ("class", rng.normal(size=500), "regression"),
        ("y", rng.poisson(2, 500), "regression"),
        ("y", rng.integers(1000, size=500), "regression"),
        ("y", rng.binomial(6, 0.5, 500) + 3, "regression"),
        ("rating", rng.integers(1, 6, 500), "regression"),
        ("y", 10 + np.arange(500) % 3, "regression"),
        ("y", rng.choice([-1, 1], 500), "classification"),
        ("target", rng.integers(10, size=500), "classification"),
        ("Cover_Type", rng.choice([2, 3, 5, 11], 500), "classification"),
        ("y", rng.choice(["a", "b", "c"], 500), "classification"),
        ("y", rng.random(500) < 0.1, "classification"),
    ],
)
def test_task_is_inferred_and_reported(name, values, task):
    dataset = Dataset.from_arrays(np.zeros((500, 1)), pd.Series(values, name=name))
    assert dataset.task == task
    assert f"Inferred {task}" in dataset.notes[0]
