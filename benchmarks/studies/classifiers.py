"""Prequential accuracy and CPU time of the classifiers, compared with River's and MOA's.

Usage: python -m benchmarks.studies.classifiers [real|shuffled|delayed|generated|calibration]...

The real streams are the first 20,000 rows of eight datasets, without date columns and with missing
values filled forward. Every row counts, also those before the first label. MOA's accuracies were
measured in the same way with CapyMOA 0.15.1, at its defaults and with one seed.
"""

import gc
import sys
import time
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from river import forest, neighbors, preprocessing, tree
from river.tree.hoeffding_tree import HoeffdingTree

import streamgauge as sg
from benchmarks.timing import SHARED_DATA

STREAMS = {
    "elec2": "class",
    "noaa_weather": "rain",
    "insects_gradual_balanced": "class",
    "outdoor": "class",
    "rialto": "class",
    "keystroke": "class",
    "ozone_8hr": "class",
    "occupancy": "Occupancy",
}
IS_IN_RATIO = np.array([name != "rialto" for name in STREAMS])  # rialto's labels cycle
QUOTED_ACCURACIES = {
    "Last label": [84.8, 68.0, 36.3, 90.2, 0.0, 6.5, 91.5, 99.43],
    "MOA tree": [83.9, 74.0, 63.3, 57.5, 31.3, 80.5, 93.5, 98.91],
    "MOA ARF-10": [90.6, 78.2, 78.3, 63.3, 68.9, 91.6, 93.9, 99.14],
    "MOA ARF-100": [91.3, 79.5, 79.1, 62.4, 70.0, 91.9, 93.8, 99.11],
    "MOA SRP-30": [89.2, 79.5, 80.4, 68.4, 78.0, 95.4, 93.9, 99.17],
    "MOA SAM-kNN": [82.6, 78.3, 71.8, 88.3, 80.0, 91.2, 93.5, 99.00],
}
MODELS = {
    "Tree": sg.learners.HoeffdingTreeClassifier,
    "Forest": sg.learners.AdaptiveRandomForestClassifier,
    "kNN": sg.learners.KNNClassifier,
    "BlendClassifier": sg.learners.BlendClassifier,
    "BlendClassifier(label_history=False)": lambda: sg.learners.BlendClassifier(False),
}
RIVER_MODELS = {
    "River tree": tree.HoeffdingTreeClassifier,
    "River ARF-10": lambda: forest.ARFClassifier(seed=0),
    "River kNN": lambda: preprocessing.StandardScaler() | neighbors.KNNClassifier(),
}


def load_streams(max_rows=20_000, shuffle=False):
    """Return ``(X, y)`` for each stream."""
    streams = []
    for name, target in STREAMS.items():
        frame = pd.read_csv(SHARED_DATA / "classification" / f"{name}.csv.gz", na_values="?")
        frame = frame.drop(columns=["date", "Date"], errors="ignore").ffill().bfill()[:20_000]
        frame = (frame.sample(frac=1, random_state=0) if shuffle else frame)[:max_rows]
        y = pd.factorize(frame.pop(target))[0]
        streams.append((np.ascontiguousarray(frame, dtype=float), y))
    return streams


def evaluate_model(create_model, X, y, delay=0):
    """Return the accuracy in percent and the CPU microseconds per row."""
    sg.prequential(create_model(), X[:300], y[:300], delay=delay)  # compiles
    start = time.process_time()
    predictions = sg.prequential(create_model(), X, y, delay=delay).predictions
    return 100 * np.mean(predictions == y), 1e6 * (time.process_time() - start) / len(y)


def evaluate_river_model(create_model, X, y, delay=0):
    rows = list(X.records()) if hasattr(X, "records") else [dict(enumerate(x)) for x in X.tolist()]
    model, labels, correct_count, start = (
        create_model(),
        y.astype(int).tolist(),
        0,
        time.process_time(),
    )
    for i, row in enumerate(rows):
        correct_count += model.predict_one(row) == labels[i]
        if i >= delay:
            model.learn_one(rows[i - delay], labels[i - delay])
    return 100 * correct_count / len(y), 1e6 * (time.process_time() - start) / len(y)


def evaluate_large_river_model(create_model, X, y):
    """Return the accuracy of `evaluate_river_model` sooner. The time is not River's own."""
    enforce_size_limit = HoeffdingTree._enforce_size_limit

    def enforce_known_size_limit(model):
        """Skip the sort of all leaves after each split while it cannot change any leaf."""
        if model._n_inactive_leaves or model._active_leaf_size_estimate:
            enforce_size_limit(model)

    gc.disable()
    try:
        with patch.object(HoeffdingTree, "_enforce_size_limit", enforce_known_size_limit):
            return evaluate_river_model(create_model, X, y)
    finally:
        gc.enable()


def compute_geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def compare_on_streams(streams, peers, quoted, delay=0):
    """Print each model's accuracies, its error ratio to the best peer, and its time."""
    results = {name: (np.array(accuracies), None) for name, accuracies in quoted.items()}
    for name, create_model in peers.items():
        evaluate = evaluate_river_model if name.startswith("River") else evaluate_model
        results[name] = np.array([evaluate(create_model, X, y, delay) for X, y in streams]).T
    best_error = np.min([100 - accuracies for accuracies, _ in results.values()], axis=0)
    for name, create_model in MODELS.items():
        results[name] = np.array([evaluate_model(create_model, X, y, delay) for X, y in streams]).T
    print("| Model |", " | ".join(name.split("_")[0] for name in STREAMS), "| Ratio | µs |")
    print("|---|" + "--:|" * (len(STREAMS) + 2))
    for name, (accuracies, times) in results.items():
        ratio = compute_geometric_mean(((100 - accuracies) / best_error)[IS_IN_RATIO])
        time_text = "" if times is None else f"{compute_geometric_mean(times):.3g}"
        print(
            f"| {name} |",
            " | ".join(f"{a:.2f}" for a in accuracies),
            f"| {ratio:.3f} | {time_text} |",
        )


def compare_on_generated_streams(row_count=200_000):
    concepts = {
        "Agrawal": sg.data.Agrawal(4, perturbation=0.05),
        "RandomTree": sg.data.RandomTree(),
        "RandomRBF": sg.data.RandomRBF(),
        "LED": sg.data.LED(),
    }
    print("| Stream | River ARF-10 | Forest | BlendClassifier |\n|---|--:|--:|--:|")
    for name, concept in concepts.items():
        X, y = sg.data.generate_stream(concept, rows=row_count, seed=0).load()
        nominal = [X.names[j] for j in X.categories] or None
        create_peer = partial(forest.ARFClassifier, nominal_attributes=nominal, seed=0)
        results = [evaluate_large_river_model(create_peer, X, y)]
        results += [evaluate_model(MODELS[model], X, y) for model in ("Forest", "BlendClassifier")]
        print(
            f"| {name} |", " | ".join(f"{accuracy:.2f}" for accuracy, _ in results), "|", flush=True
        )


def measure_calibration(seeds=range(10, 13)):
    """Print the largest mean error of a decile of probabilities, as a mean over the seeds."""
    concepts = {
        "Smooth": lambda X: 1 / (1 + np.exp(-2 * X[:, 0] * X[:, 1] - X[:, 2])),
        "Step from 0.25 to 0.85": lambda X: np.where(X[:, 0] * X[:, 1] > 0, 0.85, 0.25),
        "20% flipped labels": lambda X: np.where(X[:, 0] + X[:, 1] > 0, 0.8, 0.2),
        "Constant 0.7": lambda X: np.full(len(X), 0.7),
    }
    print("| True probability | While learning | After learning stops |\n|---|--:|--:|")
    for name, compute_probability in concepts.items():
        results = []
        for seed in seeds:
            rng, model = np.random.default_rng(seed), sg.learners.BlendClassifier()
            X = rng.normal(size=(12_000, 6))
            expected = compute_probability(X)
            evaluation = sg.prequential(model, X[:8000], rng.random(8000) < expected[:8000])
            learning = evaluation.probabilities[4000:, evaluation.classes.index(True)]
            predicted = np.array([learning, model.predict_proba(X[8000:])[:, 1]])
            errors = predicted - expected[4000:].reshape(2, -1)
            deciles = np.take_along_axis(errors, predicted.argsort(), 1).reshape(2, 10, -1)
            results.append(np.abs(deciles.mean(axis=2)).max(axis=1))
        print(f"| {name} |", " | ".join(f"{e:.3f}" for e in np.mean(results, axis=0)), "|")


def main():
    peers = {name: RIVER_MODELS[name] for name in ("River tree", "River ARF-10")}
    # MOA's figures exist only for the original order without delay.
    extra_peers = {"Last label": sg.learners.LastLabel, "Majority": sg.learners.Majority}
    parts = {
        "real": lambda: compare_on_streams(load_streams(), peers, QUOTED_ACCURACIES),
        "shuffled": lambda: compare_on_streams(load_streams(5000, True), peers | extra_peers, {}),
        "delayed": lambda: compare_on_streams(load_streams(), peers | extra_peers, {}, delay=100),
        "generated": compare_on_generated_streams,
        "calibration": measure_calibration,
    }
    for name in sys.argv[1:] or parts:
        print(f"\n{name}\n")
        parts[name]()


if __name__ == "__main__":
    main()
