"""Blend and the classifiers."""

import numpy as np
from river import forest, linear_model, naive_bayes, preprocessing
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import GaussianNB

from benchmarks.speed.learners import (
    convert_to_dicts,
    generate_stream,
    time_prequential,
    time_single_rows,
)
from benchmarks.studies.blend_datasets import (
    evaluate_refitted_boosting,
    evaluate_river_model,
    load_public_datasets,
)
from benchmarks.timing import Timing, measure_seconds
from streamgauge.learners import Blend, NaiveBayes, Softmax

# The datasets with the fewest rows, the fewest columns and the most columns.
TIMED_DATASETS = ("istanbul_stock", "airfoil", "appliances_energy")


def create_river_forest():
    return preprocessing.StandardScaler() | forest.ARFRegressor(seed=0)


def create_river_softmax():
    return preprocessing.StandardScaler() | linear_model.SoftmaxRegression()


def benchmark_blend():
    peer = "River ARFRegressor"
    for name, X, y in load_public_datasets():
        if name in TIMED_DATASETS:
            peer_seconds = evaluate_river_model("forest", X, y)[1] / len(y)
            seconds = time_prequential(Blend, X, y)
            yield Timing(f"Blend, {name}", peer, seconds, peer_seconds, target=30)
            peer_seconds = evaluate_refitted_boosting(X, y)[1] / len(y)
            yield Timing(f"Blend, {name}", "refitted boosting", seconds, peer_seconds, target=10)
    X, y = generate_stream(20, 10_000)
    rows = convert_to_dicts(X[:1000])
    peer_seconds = time_single_rows(create_river_forest, rows, y)
    seconds = time_prequential(Blend, X, y, delay=500)
    yield Timing("Blend, delay 500, 20 features", peer, seconds, peer_seconds)
    seconds = time_single_rows(Blend, rows, y)
    yield Timing("Blend, row by row, dicts of 20", peer, seconds, peer_seconds)
    X, y = generate_stream(500, 2000)
    peer_seconds = time_single_rows(create_river_forest, convert_to_dicts(X[:200]), y)
    yield Timing("Blend, 500 features", peer, time_prequential(Blend, X, y), peer_seconds)


def benchmark_classifiers(feature_count, class_count):
    X, _ = generate_stream(feature_count, 1_000_000 // feature_count)
    y, labels = X[:, :class_count].argmax(axis=1), np.arange(class_count)
    rows = convert_to_dicts(X[: 20_000 // feature_count])
    peer_factories = {
        Softmax: (create_river_softmax, lambda: SGDClassifier("log_loss")),
        NaiveBayes: (naive_bayes.GaussianNB, GaussianNB),
    }
    for cls, (river_factory, sklearn_factory) in peer_factories.items():
        name = f"{cls.__name__}, {feature_count} features, {class_count} classes"
        seconds, river_seconds = (
            time_prequential(cls, X, y),
            time_single_rows(river_factory, rows, y),
        )
        yield Timing(name, "River", seconds, river_seconds, target=2)
        row_seconds = time_single_rows(cls, rows, y)
        yield Timing(f"{name}, row by row", "River", row_seconds, river_seconds, target=2)
        sklearn_seconds = measure_seconds(
            lambda factory=sklearn_factory: factory().partial_fit(X, y, labels).predict_proba(X),
            per=len(y),
        )
        target = 0.5 if cls is Softmax and feature_count == 200 else 2
        yield Timing(name, "scikit-learn, as one batch", seconds, sklearn_seconds, target=target)


def run():
    yield from benchmark_blend()
    for feature_count, class_count in ((5, 2), (20, 5), (200, 2)):
        yield from benchmark_classifiers(feature_count, class_count)
