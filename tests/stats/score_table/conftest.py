import numpy as np
import pandas as pd
import pytest

from tests.stats.score_table.frames import convert_to_long


@pytest.fixture
def wide():
    """The losses of three models on ten datasets, with the dataset names in the index."""
    scores = np.exp(np.random.default_rng(0).normal([0, 1, 3], 1, (10, 3)))
    return pd.DataFrame(scores, [f"d{i}" for i in range(10)], ["a", "b", "c"])


@pytest.fixture
def runs(wide):
    """The same losses as a long table with four seeds."""
    frames = [convert_to_long(wide).assign(seed=seed) for seed in range(4)]
    return pd.concat(frames, ignore_index=True)
