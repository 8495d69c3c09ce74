"""Performance estimation.

20 features, and labels that are 1,000 rows late. The experts are refitted for each window of 500
rows. Only the command includes the fit on the reference.
The peer is the requirement of 100,000 rows a second, or for single rows River's rolling metric,
which needs each label at once and estimates nothing.
"""

import contextlib
import copy
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from river import metrics, utils
from scipy.special import expit

from benchmarks.timing import Timing, measure_seconds
from streamgauge import PerformanceEstimator
from streamgauge.cli import main

REFERENCE_ROWS, FEED_ROWS, DELAY = 5000, 100_000, 1000
REQUIREMENT, REQUIRED_SECONDS = "100,000 rows a second", 1e-5


def generate_log(metric, row_count=REFERENCE_ROWS + FEED_ROWS):
    """Return the arguments of ``fit``. P(y|x) drifts in the feed, so that every expert is used."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, 20))
    scores, drift = X[:, :4].sum(axis=1), np.sin(np.arange(row_count) / 5000)
    y = scores + rng.normal(size=row_count) + 3 * drift * X[:, 4]
    if metric == "mae":
        return X, y, scores
    return X, 1 * (y > 0), 1 * (scores > 0), expit(np.outer(scores, [-2, 2]))


def fit_estimator(metric, log):
    return PerformanceEstimator(metric).fit(*(array[:REFERENCE_ROWS] for array in log))


def replay(fitted, log, chunk_rows, estimates):
    X, y, *outputs = log
    estimator = copy.deepcopy(fitted)
    for start in range(REFERENCE_ROWS, len(y), chunk_rows):
        keys = np.arange(start, start + chunk_rows)
        estimator.update_many(X[keys], *(array[keys] for array in outputs), keys=keys)
        keys = keys[keys >= REFERENCE_ROWS + DELAY] - DELAY
        estimator.label_many(keys, y[keys])
        if estimates:
            estimator.estimate()


def write_files(directory, row_count):
    """Write the files of the command, and return its arguments."""
    X, y, predictions = generate_log("mae", REFERENCE_ROWS + row_count)
    frame = pd.DataFrame(X).add_prefix("x").assign(p=predictions, y=y, key=range(len(y))).round(4)
    paths = [Path(directory) / f"{name}.csv" for name in ("reference", "feed", "labels")]
    frame[:REFERENCE_ROWS].to_csv(paths[0], index=False)
    frame[REFERENCE_ROWS:].drop(columns="y").to_csv(paths[1], index=False)
    labels = frame[["key", "y"]][REFERENCE_ROWS:-DELAY].sample(frac=1, random_state=0)
    labels.to_csv(paths[2], index=False)
    options = "--target", "y", "--prediction", "p", "--key", "key", "--labels"
    return ["performance", str(paths[0]), str(paths[1]), *options, str(paths[2])]


def run():
    for metric in ("accuracy", "mae"):
        log = generate_log(metric)
        for name, chunk_rows, estimates in (
            ("batches of 5,000, each with an estimate", 5000, True),
            ("batches of 500", 500, False),
            ("batches of 500, each with an estimate", 500, True),
        ):
            arguments = fit_estimator(metric, log), log, chunk_rows, estimates
            seconds = measure_seconds(lambda a=arguments: replay(*a), per=FEED_ROWS, repeats=2)
            yield Timing(f"{metric}, {name}", REQUIREMENT, seconds, REQUIRED_SECONDS, target=1)

    X, y, predictions = log
    estimator = PerformanceEstimator("mae").fit(X[:1000], y[:1000], predictions[:1000])
    rows = list(zip(X[:20_000], predictions.tolist(), y.tolist(), strict=False))

    def run_rows():
        for x, prediction, label in rows:
            estimator.update(x, prediction)
            estimator.label(estimator.row_count - 1, label)

    def run_river():
        rolling = utils.Rolling(metrics.MAE, window_size=500)
        for _, prediction, label in rows:
            rolling.update(label, prediction)

    ours, river = (
        measure_seconds(work, per=len(rows), repeats=2) for work in (run_rows, run_river)
    )
    yield Timing("mae, by row and by label", "River Rolling(MAE)", ours, river)

    with tempfile.TemporaryDirectory() as directory:
        arguments = write_files(directory, FEED_ROWS)
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            seconds = measure_seconds(lambda: main(arguments), per=FEED_ROWS, repeats=2)
    yield Timing("Command, CSV and shuffled labels", REQUIREMENT, seconds, 1e-5)
