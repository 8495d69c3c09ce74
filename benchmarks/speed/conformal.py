"""Prediction intervals.

Each row of 10 features is predicted with an interval and then learned. Times are CPU times.
"""

import numpy as np
from river import conf, linear_model, preprocessing

from benchmarks.speed.generators import measure_cpu_seconds
from benchmarks.timing import Timing
from streamgauge.learners import SGD, ConformalRegressor


def run():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 10))
    y = X.sum(axis=1) + rng.normal(size=len(X))
    rows = [
        (dict(enumerate(x)), target)
        for x, target in zip(X[:5_000].tolist(), y.tolist(), strict=False)
    ]

    def run_rows():
        model = ConformalRegressor(SGD())
        for x, target in rows:
            model.predict_interval_one(x)
            model.learn_one(x, target)

    def run_river():
        regressor = preprocessing.StandardScaler() | linear_model.LinearRegression()
        model = conf.RegressionJackknife(regressor, 0.9)
        for x, target in rows:
            model.predict_one(x, with_interval=True)
            model.learn_one(x, target)

    river, row = (
        measure_cpu_seconds(function, 3) / len(rows) for function in (run_river, run_rows)
    )
    stream = measure_cpu_seconds(lambda: ConformalRegressor(SGD()).stream().feed(X, y), 5) / len(X)
    unwrapped = measure_cpu_seconds(lambda: SGD().stream().feed(X, y), 5) / len(X)
    yield Timing("Intervals around SGD, by row", "River RegressionJackknife", row, river)
    yield Timing("Intervals around SGD, stream", "River RegressionJackknife", stream, river)
    yield Timing("Intervals around SGD, stream", "SGD without intervals", stream, unwrapped)
