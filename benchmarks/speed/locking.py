"""The cost of a learner's lock in `predict_one` + `learn_one`.

The peer is the same learner, with the lock removed from the source of both methods.
"""

import inspect
import re
import textwrap
import time

import numpy as np

from benchmarks.timing import Timing
from streamgauge.learners import SGD, Softmax

TARGET = 0.91  # the lock may add 10% to a row
ROW_COUNT, REPEATS = 3000, 30


def create_unlocked_class(cls):
    methods = {}
    for method in (cls.predict_one, cls.learn_one):
        source = textwrap.dedent(inspect.getsource(method))
        source, count = re.subn(r"self\._lock\.\w+\(\)", "pass", source)
        assert count == 2, f"{method.__name__} must acquire and release the lock"
        exec(source, method.__globals__, methods)
    return type(cls.__name__, (cls,), methods)


def measure_cpu_seconds(model, rows, targets):
    start = time.process_time()
    for x, y in zip(rows, targets, strict=True):
        model.predict_one(x)
        model.learn_one(x, y)
    return (time.process_time() - start) / len(rows)


def run():
    for cls, scale, feature_count in (
        (SGD, False, 5),
        (SGD, True, 5),
        (SGD, True, 20),
        (Softmax, True, 5),
    ):
        X = np.random.default_rng(0).normal(size=(ROW_COUNT, feature_count))
        targets = (X[:, 0] > 0 if cls is Softmax else X.sum(axis=1)).tolist()
        dict_rows = [dict(enumerate(x)) for x in X.tolist()]
        for row_type, rows in (("dicts", dict_rows), ("arrays", list(X))):
            models = cls(scale=scale), create_unlocked_class(cls)(scale=scale)
            times = [
                [measure_cpu_seconds(m, rows, targets) for m in models] for _ in range(REPEATS)
            ]
            name = f"{cls.__name__}(scale={scale}), {row_type} of {feature_count}"
            yield Timing(name, "without the lock", *np.min(times, 0).tolist(), target=TARGET)
