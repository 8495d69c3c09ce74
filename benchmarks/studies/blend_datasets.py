"""The 13 public regression datasets of the Blend study, and the models to compare with."""

import time
from itertools import pairwise

import numpy as np
import pandas as pd
from river import forest, linear_model, preprocessing, tree
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from benchmarks.timing import SHARED_DATA

MAX_ROWS, WARM_UP_ROWS = 8_000, 100
INDEX_COLUMNS = ["instant", "dteday", "date", "Date", "Time"]
RIVER_MODELS = {
    "linear": linear_model.LinearRegression,
    "tree": tree.HoeffdingTreeRegressor,
    "forest": lambda: forest.ARFRegressor(seed=0),
}


def load_public_datasets(seed=0, start=0):
    """Yield ``(name, X, y)``. Datasets with enough rows skip the first ``start`` rows."""
    catalog = pd.read_csv(SHARED_DATA / "catalog.csv")
    for entry in catalog[catalog.file.str.startswith("regression/")].itertuples():
        name = entry.file.removeprefix("regression/").removesuffix(".csv.gz")
        sentinels = [-200] if name == "air_quality" else None
        frame = pd.read_csv(SHARED_DATA / entry.file, na_values=sentinels)
        frame = frame.drop(columns=INDEX_COLUMNS, errors="ignore")
        frame = frame.dropna(subset=entry.target)
        if entry.time_ordered == "yes":
            frame["previous"] = frame[entry.target].shift()
        else:
            frame = frame.sample(frac=1, random_state=seed)
        frame = pd.get_dummies(frame.ffill()).astype(float).dropna()
        frame = frame[start if len(frame) >= start + MAX_ROWS else 0 :][:MAX_ROWS]
        y = frame.pop(entry.target).to_numpy()
        yield name, np.ascontiguousarray(frame), y


def compute_mse(predictions, y):
    return float(np.mean((predictions - y)[WARM_UP_ROWS:] ** 2))


def evaluate_river_model(name, X, y):
    """Return the prequential MSE and CPU seconds of ``RIVER_MODELS[name]`` with a scaler."""
    pipeline = preprocessing.StandardScaler() | RIVER_MODELS[name]()
    rows, predictions = [dict(enumerate(row)) for row in X.tolist()], []
    start_time = time.process_time()
    for x, target in zip(rows, y.tolist(), strict=True):
        predictions.append(pipeline.predict_one(x))
        pipeline.learn_one(x, target)
    return compute_mse(np.array(predictions), y), time.process_time() - start_time


def evaluate_refitted_boosting(X, y):
    """Return the prequential MSE and CPU seconds of boosting, refitted on all earlier rows.

    If a column is the previous target, the model predicts the change from it.
    """
    lagged = [column for column in X.T if np.array_equal(column[1:], y[:-1])]
    offsets, predictions = lagged[0] if lagged else np.zeros(len(y)), np.zeros(len(y))
    start_time = time.process_time()
    with threadpool_limits(1):
        for start, stop in pairwise([100, 200, 300, *range(500, len(y), 500), len(y)]):
            model = HistGradientBoostingRegressor(random_state=0)
            model.fit(X[:start], (y - offsets)[:start])
            predictions[start:stop] = model.predict(X[start:stop]) + offsets[start:stop]
    return compute_mse(predictions, y), time.process_time() - start_time
