"""Regressors through `sg.prequential`, including input validation."""

import tempfile
from pathlib import Path

import numpy as np
import padasip
import pandas as pd
import vowpalwabbit
from river import linear_model, preprocessing, stats
from sklearn.linear_model import SGDRegressor

import streamgauge as sg
from benchmarks.timing import Timing, measure_seconds
from streamgauge.learners import (
    LMS,
    OLRWA,
    RLS,
    SGD,
    MiniBatchGD,
    OnlineLasso,
    OnlineRidge,
    PassiveAggressive,
    RunningMean,
)

LEARNING_RATE = 0.001
RIVER_PIPELINE = "River scaler and LinearRegression"


def generate_stream(feature_count, row_count):
    rng = np.random.default_rng(feature_count)
    X = rng.normal(size=(row_count, feature_count))
    return X, X @ rng.normal(size=feature_count) + rng.normal(size=row_count)


def convert_to_dicts(X):
    names = [f"x{j}" for j in range(X.shape[1])]
    return [dict(zip(names, row, strict=True)) for row in X.tolist()]


def create_unscaled_sgd():
    return SGD(learning_rate=LEARNING_RATE, scale=False)


def create_river_pipeline():
    return preprocessing.StandardScaler() | linear_model.LinearRegression()


def time_prequential(factory, X, y, **options):
    """Return the seconds per row of `sg.prequential` for the model that ``factory`` creates."""
    return measure_seconds(
        lambda: sg.prequential(factory(), X, y, **options), per=len(y), repeats=5
    )


def time_single_rows(factory, rows, y):
    """Return the seconds per row of ``predict_one`` followed by ``learn_one``."""
    targets = y[: len(rows)].tolist()

    def process_rows():
        model = factory()
        for x, target in zip(rows, targets, strict=True):
            model.predict_one(x)
            model.learn_one(x, target)

    return measure_seconds(process_rows, per=len(rows))


def time_vowpal_wabbit(X, y):
    """Return the seconds per row of one pass over an existing cache file, excluding startup."""
    with tempfile.TemporaryDirectory() as directory:
        data_path, cache_path = Path(directory, "rows.vw"), Path(directory, "rows.cache")
        line_format = "%g | " + " ".join(f"{j}:%g" for j in range(X.shape[1]))
        np.savetxt(data_path, np.column_stack([y, X]), fmt=line_format)

        def train_model(input_options):
            options = f"--quiet --sgd -l {LEARNING_RATE} --power_t 0 {input_options}"
            model = vowpalwabbit.Workspace(options)
            example_count = model.get_weighted_examples()
            model.finish()
            assert example_count == (len(y) if input_options else 0)

        train_model(f"-d {data_path} --cache_file {cache_path}")
        total_seconds = measure_seconds(
            lambda: train_model(f"--cache_file {cache_path} --passes 1")
        )
        return (total_seconds - measure_seconds(lambda: train_model(""))) / len(y)


def benchmark_sgd(X, y, rows):
    feature_count = X.shape[1]
    name = f"Unscaled SGD, {feature_count} features"
    seconds = time_prequential(create_unscaled_sgd, X, y)
    peer_seconds = time_single_rows(linear_model.LinearRegression, rows, y)
    yield Timing(name, "River LinearRegression", seconds, peer_seconds, target=100)
    row_count = len(y) // 4
    peer_seconds = time_vowpal_wabbit(X[:row_count], y[:row_count])
    yield Timing(name, "Vowpal Wabbit, from its cache", seconds, peer_seconds, target=15)
    options = {
        "penalty": None,
        "learning_rate": "constant",
        "eta0": LEARNING_RATE,
        "shuffle": False,
    }
    peer_seconds = measure_seconds(lambda: SGDRegressor(**options).partial_fit(X, y), per=len(y))
    peer = "scikit-learn `partial_fit`, learning only"
    yield Timing(name, peer, seconds, peer_seconds, target=1.5 if feature_count == 5 else 2)
    yield Timing(name, "one read of X", seconds, measure_seconds(X.sum, per=len(y)))

    name = f"Default SGD, {feature_count} features"
    peer_seconds = time_single_rows(create_river_pipeline, rows, y)
    yield Timing(name, RIVER_PIPELINE, time_prequential(SGD, X, y), peer_seconds, target=100)


def benchmark_passive_aggressive(X, y, rows):
    name, peer = f"PA, {X.shape[1]} features", "River PARegressor"
    peer_seconds = time_single_rows(linear_model.PARegressor, rows, y)
    seconds = time_prequential(lambda: PassiveAggressive(1.0, 0.1, scale=False), X, y)
    yield Timing(f"Unscaled {name}", peer, seconds, peer_seconds, target=200)
    seconds = time_prequential(PassiveAggressive, X, y)
    yield Timing(f"Default {name}", f"{peer}, unscaled", seconds, peer_seconds, target=200)


def benchmark_rls(X, y, rows):
    feature_count, row_count = X.shape[1], len(rows) // 2

    def run_padasip():
        model = padasip.filters.FilterRLS(feature_count, mu=0.999, w="zeros")
        model.run(y[:row_count], X[:row_count])

    seconds_by_peer = {
        "padasip RLS": measure_seconds(run_padasip, per=row_count),
        "River Bayesian": time_single_rows(
            linear_model.BayesianLinearRegression, rows[:row_count], y
        ),
    }
    peer = min(seconds_by_peer, key=seconds_by_peer.get)
    seconds = time_prequential(RLS, X[: 40 * row_count], y[: 40 * row_count])
    name, target = f"Default RLS, {feature_count} features", 10 if feature_count == 200 else 30
    yield Timing(name, peer, seconds, seconds_by_peer[peer], target=target)


def benchmark_single_rows():
    X, y = generate_stream(20, 20_000)
    dict_rows, peer = convert_to_dicts(X), "River LinearRegression"
    peer_seconds = time_single_rows(linear_model.LinearRegression, dict_rows, y)
    for row_type, rows, target in (("dicts", dict_rows, 1.3), ("arrays", list(X), 2)):
        for variant, factory in (("unscaled", create_unscaled_sgd), ("default", SGD)):
            name = f"`predict_one` + `learn_one`, {variant} SGD, {row_type} of 20"
            yield Timing(
                name, peer, time_single_rows(factory, rows, y), peer_seconds, target=target
            )


def benchmark_other_learners_and_inputs():
    X, y = generate_stream(20, 200_000)
    peer, peer_seconds = (
        RIVER_PIPELINE,
        time_single_rows(create_river_pipeline, convert_to_dicts(X[:5000]), y),
    )
    for cls in (LMS, OnlineRidge, OnlineLasso, MiniBatchGD, OLRWA):
        yield Timing(
            f"{cls.__name__}, 20 features", peer, time_prequential(cls, X, y), peer_seconds
        )
    mean = stats.Mean()
    mean_seconds = measure_seconds(lambda: [mean.update(value) for value in y.tolist()], per=len(y))
    yield Timing("RunningMean", "River Mean", time_prequential(RunningMean, X, y), mean_seconds)
    frame = pd.DataFrame(X).add_prefix("x")
    categories = np.array(list("abcde"))[np.arange(len(y)) % 5]
    inputs = {
        "float32": X.astype(np.float32),
        "column-major": np.asfortranarray(X),
        "a pandas frame": frame,
        "a frame with a categorical column": frame.assign(x0=categories),
    }
    for name, data in inputs.items():
        yield Timing(f"Default SGD, {name}", peer, time_prequential(SGD, data, y), peer_seconds)
    seconds = time_prequential(SGD, X, y, delay=500)
    yield Timing("Default SGD, delay 500", peer, seconds, peer_seconds)
    seconds = time_prequential(SGD, X[:200], y[:200])
    yield Timing("Default SGD, 200 rows in total", peer, seconds, peer_seconds)

    def process_batches(model):
        for start in range(0, 20_000, 100):
            model.partial_fit(X[start : start + 100], y[start : start + 100]).predict(X[:100])

    seconds = measure_seconds(lambda: process_batches(create_unscaled_sgd()), per=200)
    peer_seconds = measure_seconds(lambda: process_batches(SGDRegressor()), per=200)
    name = "`partial_fit` + `predict`, 100 rows"
    yield Timing(name, "scikit-learn", seconds, peer_seconds, "batch")


def benchmark_500_features():
    X, y = generate_stream(500, 20_000)
    rows, peer = convert_to_dicts(X[:300]), RIVER_PIPELINE
    peer_seconds = time_single_rows(create_river_pipeline, rows, y)
    yield Timing("Default SGD, 500 features", peer, time_prequential(SGD, X, y), peer_seconds)
    seconds = time_prequential(OLRWA, X[:10_000], y[:10_000])
    yield Timing("OLRWA, 500 features", peer, seconds, peer_seconds)
    peer_seconds = time_single_rows(linear_model.BayesianLinearRegression, rows[:200], y)
    seconds = time_prequential(RLS, X[:2000], y[:2000])
    yield Timing("Default RLS, 500 features", "River Bayesian", seconds, peer_seconds)


def run():
    for feature_count in (5, 20, 200):
        X, y = generate_stream(feature_count, 8_000_000 // feature_count)
        rows = convert_to_dicts(X[: 100_000 // feature_count])
        yield from benchmark_sgd(X, y, rows)
        yield from benchmark_passive_aggressive(X, y, rows)
        yield from benchmark_rls(X, y, rows)
    yield from benchmark_single_rows()
    yield from benchmark_other_learners_and_inputs()
    yield from benchmark_500_features()
