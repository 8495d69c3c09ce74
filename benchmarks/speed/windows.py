"""Window tests and routing

The data has ten Gaussian columns and a reference of 4,000 rows. SciPy uses the faster of its KS
methods, and runs all of PCDD's t-tests in one call.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LogisticRegression

from benchmarks.timing import Timing, measure_seconds, prepare_command, prepare_python_process
from streamgauge.drift import PCDD, WindowTest
from streamgauge.pool import FixedPool

WINDOW_COUNT = 200
PCDD_SIZES = ((4000, 50), (4000, 200), (68_000, 50))  # training rows and window rows
SCIPY_ROUTING_SCRIPT = """
import sys, numpy as np, pandas as pd
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression
feed, *concepts = (pd.read_csv(path).to_numpy() for path in sys.argv[1:])
models = [LogisticRegression().fit(rows[:, :-1], rows[:, -1]) for rows in concepts]
for window in np.split(feed, len(feed) // 100):
    distances = [ks_2samp(rows[:, :-1], window).statistic.max() for rows in concepts]
    print(*models[np.argmin(distances)].predict(window), sep="\\n")
"""


def run_ks_tests(reference, window, method):
    columns = zip(reference.T, window.T, strict=True)
    return [stats.ks_2samp(first, second, method=method).pvalue for first, second in columns]


def measure_scipy_ks(reference, window):
    return min(
        measure_seconds(partial(run_ks_tests, reference, window, method))
        for method in ("exact", "asymp")
    )


def measure_window_test(reference, feed):
    detector, ks_seconds = WindowTest(200).fit(reference), measure_scipy_ks(reference, feed[:200])
    for label, rows in (("no alarms", feed), ("every window alarming", feed + 0.5)):
        seconds = measure_seconds(partial(detector.update_many, rows), per=WINDOW_COUNT)
        workload = f"Window test of 200 rows, {label}"
        yield Timing(workload, "SciPy KS", seconds, ks_seconds, "window", 20)
    seconds = measure_seconds(lambda: [detector.update(x) for x in feed], per=WINDOW_COUNT)
    yield Timing("Window test, row by row", "SciPy KS", seconds, ks_seconds, "window")
    seconds = measure_seconds(partial(detector.test, feed[:200]), repeats=20)
    yield Timing(
        "Window test, one window's full p-value", "SciPy KS", seconds, ks_seconds, "window"
    )


def measure_pcdd(training, feed, window_size):
    update = partial(
        PCDD(window_size).fit(training).update_many, feed[: window_size * WINDOW_COUNT]
    )
    seconds = measure_seconds(update, per=WINDOW_COUNT)
    ks_seconds, window = measure_scipy_ks(training, feed[:window_size]), feed[:window_size, None]
    workload = f"PCDD, {window_size} rows against {len(training):,}"
    t_seconds = measure_seconds(partial(stats.ttest_ind, window, training[None], axis=2), repeats=1)
    yield Timing(
        workload, "SciPy KS and `ttest_ind`", seconds, ks_seconds + t_seconds, "window", 100
    )
    moments = [(rows.mean(-1), rows.std(-1, ddof=1), 10) for rows in (window, training)]
    t_seconds = measure_seconds(
        partial(stats.ttest_ind_from_stats, *moments[0], *moments[1]), repeats=1
    )
    yield Timing(
        workload, "SciPy KS and `ttest_ind_from_stats`", seconds, ks_seconds + t_seconds, "window"
    )


def measure_routing(rng, directory):
    concepts = {str(i): (X := rng.normal(i, 1, (4000, 10)), X[:, 0] > i) for i in range(3)}
    feed = rng.normal(size=(20_000, 10)) + (np.arange(20_000) // 730 % 3)[:, None]
    pool = FixedPool(LogisticRegression()).fit(concepts)
    seconds = measure_seconds(partial(pool.route, feed), per=len(feed))
    peer_seconds = 3 * measure_scipy_ks(concepts["0"][0], feed[:100]) / 100
    yield Timing("Routing among 3 concepts", "SciPy KS per concept", seconds, peer_seconds)

    paths = [directory / f"{name}.csv" for name in ("feed", *concepts)]
    pd.DataFrame(feed).add_prefix("x").to_csv(paths[0], index=False)
    options = ["--target", "y", "--learner", "sklearn.linear_model.LogisticRegression"]
    for path, (X, y) in zip(paths[1:], concepts.values(), strict=True):
        pd.DataFrame(X).add_prefix("x").assign(y=y * 1).to_csv(path, index=False)
        options += ["--concept", f"{path.stem}={path}"]
    seconds = measure_seconds(prepare_command("route", paths[0], *options), repeats=1)
    peer_seconds = measure_seconds(
        prepare_python_process("-c", SCIPY_ROUTING_SCRIPT, *paths), repeats=1, warm=False
    )
    yield Timing("`route`, 20,000 rows", "a SciPy script", seconds, peer_seconds, "run")


def run():
    rng = np.random.default_rng(0)
    reference, feed = rng.normal(size=(4000, 10)), rng.normal(size=(200 * WINDOW_COUNT, 10))
    yield from measure_window_test(reference, feed)
    for training_size, window_size in PCDD_SIZES:
        yield from measure_pcdd(rng.normal(size=(training_size, 10)), feed, window_size)
    with tempfile.TemporaryDirectory() as directory:
        yield from measure_routing(rng, Path(directory))
