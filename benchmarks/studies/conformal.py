"""Coverage and interval score of ConformalRegressor, beside River's RegressionJackknife.

Both wrap the same regressor, on every row of each time-ordered regression set with over 5,000
rows. The first 200 rows are not scored.
"""

from collections import deque
from itertools import product
from statistics import geometric_mean

import numpy as np
import pandas as pd
from river import conf, linear_model, preprocessing

import streamgauge as sg
from benchmarks.timing import SHARED_DATA

COVERAGE, WARM_UP, DELAYS = 0.9, 200, (0, 100)
INDEX_COLUMNS = ["instant", "dteday", "date", "Date", "Time"]
REGRESSORS = {
    "Blend": lambda: sg.learners.Blend(),
    "River linear": lambda: preprocessing.StandardScaler() | linear_model.LinearRegression(),
}


def load_datasets():
    catalog = pd.read_csv(SHARED_DATA / "catalog.csv")
    selected = catalog.query("task == 'regression' and time_ordered == 'yes' and rows > 5000")
    for entry in selected[selected.file.str.startswith("regression/")].itertuples():
        name = entry.file.removeprefix("regression/").removesuffix(".csv.gz")
        frame = pd.read_csv(SHARED_DATA / entry.file, na_values=[-200])
        frame = frame.drop(columns=INDEX_COLUMNS, errors="ignore").dropna(subset=entry.target)
        frame = pd.get_dummies(frame.ffill()).astype(float).dropna()
        yield name, frame, frame.pop(entry.target).to_numpy()


def run_jackknife(regressor, X, y, delay):
    """Return River's intervals, with each label passed to ``learn_one`` ``delay`` rows late."""
    model, pending, intervals = conf.RegressionJackknife(regressor, COVERAGE), deque(), []
    for x, target in zip(X.to_dict("records"), y.tolist(), strict=True):
        interval = model.predict_one(x, with_interval=True)
        intervals.append((interval.lower, interval.upper))
        pending.append((x, target))
        if len(pending) > delay:
            model.learn_one(*pending.popleft())
    return np.array(intervals)


def score_intervals(intervals, y):
    """Return the coverage and the mean interval score."""
    (lower, upper), y = intervals[WARM_UP:].T, y[WARM_UP:]
    excess = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    return np.mean(excess == 0), np.mean(upper - lower + 2 / (1 - COVERAGE) * excess)


def main():
    datasets = list(load_datasets())
    print("| Regressor | Delay | Dataset | Coverage | River's coverage | Interval score ratio |")
    print("|---|--:|---|--:|--:|--:|")
    for (label, create_regressor), delay in product(REGRESSORS.items(), DELAYS):
        ratios = []
        for name, X, y in datasets:
            model, peer_regressor = (
                sg.learners.ConformalRegressor(create_regressor(), COVERAGE),
                create_regressor(),
            )
            if hasattr(peer_regressor, "expect_delay"):  # records outputs, as a delayed stream does
                peer_regressor.set_params(delay=delay)
            coverage, score = score_intervals(model.stream(delay).feed(X, y).intervals, y)
            peer_coverage, peer_score = score_intervals(
                run_jackknife(peer_regressor, X, y, delay), y
            )
            ratios.append(score / peer_score)
            cells = f"{coverage:.1%} | {peer_coverage:.1%} | {ratios[-1]:.2f}"
            print(f"| {label} | {delay} | {name} | {cells} |", flush=True)
        print(f"| {label} | {delay} | Geometric mean | | | {geometric_mean(ratios):.2f} |")


if __name__ == "__main__":
    main()
