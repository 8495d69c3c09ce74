"""Synthetic datasets for the learner tests."""

import numpy as np
import pandas as pd

import streamgauge as sg
from streamgauge.learners.preprocessing.scaling import STD

LEARNER_CLASSES = [getattr(sg.learners, name) for name in sg.learners.__all__]


def compute_running_stds(X):
    """Return the scaler's standard deviations after each row. Its own tests check them."""
    model, stds = sg.learners.SGD(), []
    for x in X:
        model.learn_one(x, 0.0)
        stds.append(model.state_.moments[STD, :-1].copy())
    return np.array(stds)


def generate_blobs(row_count=300, column_count=4, class_count=3, seed=0):
    """Return Gaussian clusters and their labels. The first rows have one of each class."""
    rng = np.random.default_rng(seed)
    y = np.r_[np.arange(class_count), rng.integers(class_count, size=row_count - class_count)]
    means = 2 * np.eye(class_count, column_count)
    return rng.normal(size=(row_count, column_count)) + means[y], y


def generate_mixed_frame(task, row_count=400):
    """Return a frame and its targets, both with missing values.

    The frame has a constant column, a category that appears at 75% of the rows, and a categorical
    column that is initially missing. For classification, a third class appears at 62.5%.
    """
    rng, missing_count = np.random.default_rng(0), row_count * 7 // 40
    frame = pd.DataFrame(
        {
            "size": rng.normal(1000, 30, row_count),
            "color": rng.choice(["red", "green", "blue"], row_count).astype(object),
            "constant": 5.0,
            "initially_missing": [None] * missing_count
            + rng.choice(["a", "b"], row_count - missing_count).tolist(),
            "weight": np.where(
                rng.random(row_count) < 0.1, np.nan, rng.exponential(size=row_count)
            ),
        }
    )
    frame.loc[row_count * 3 // 4 : row_count * 4 // 5, "color"] = "violet"
    y = frame["size"].to_numpy() / 10 + 5 * (frame["color"] == "red").to_numpy()
    y += rng.random(row_count)
    if task == "classification":
        y = np.where(y > 102, "high", "low").astype(object)
        y[row_count * 5 // 8 :: 9] = "new"
    y[5::50] = None
    return frame, y
