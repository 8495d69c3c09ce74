"""Accuracy of the pool on generated regimes (against an oracle), stationary and real streams."""

import csv
import sys
from itertools import product

import numpy as np
from river import drift, forest, tree
from scipy.signal import lfilter

import streamgauge as sg
from benchmarks.timing import SHARED_DATA
from streamgauge.learners import RLS, SGD, Blend, BlendClassifier, NaiveBayes, Softmax

SEEDS = range(5000, 5100)
DEFAULT_LEARNER_SEEDS = 10
RIVER_ROWS = 10_000


def print_row(*values):
    print("|", " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in values), "|")


def generate_autocorrelated_regimes(seed, regime, phi):
    """Return recurring regimes whose inputs are AR(1) around each regime's mean."""
    rng, regime_indices = np.random.default_rng(seed), np.unique(regime, return_inverse=True)[1]
    means, coefficients = np.linalg.qr(rng.normal(size=(2, 4, 4)))[0][:, regime_indices]
    X = lfilter([np.sqrt(1 - phi**2)], [1, -phi], rng.normal(size=(len(regime), 4)), axis=0)
    y = ((X * coefficients).sum(axis=1) > 0) ^ (rng.random(len(X)) < 0.05)
    return X + np.sqrt(8) * means, 1.0 * y


def measure_accuracies(seed, delay, order="ABCABCABC", rows_each=1000, phi=0, **options):
    data = sg.data.recurring_regimes(order=order, rows_each=rows_each, seed=seed, **options)
    regime = np.repeat(list(order), rows_each)
    X, y = generate_autocorrelated_regimes(seed, regime, phi) if phi else data.load()
    oracle = np.empty(len(y), dtype=object)
    for mask in (regime == name for name in set(order)):
        oracle[mask] = sg.prequential(Softmax(), X, np.where(mask, y, np.nan), delay).predictions[
            mask
        ]
    pooled, baseline = (
        sg.prequential(model, X, y, delay).predictions for model in (sg.Pool(Softmax()), Softmax())
    )
    return [
        100 * np.mean((predictions == y)[len(y) // 3 :])
        for predictions in (pooled, oracle, baseline)
    ]


def report_regimes():
    print_row(
        "Case", "Delay", "Pool", "Oracle", "Baseline", "Worst seed vs. oracle", "vs. baseline"
    )
    for name, delay, options in [
        ("Three regimes of 1,000 rows, 4 features", 500, {}),
        ("Same, no delay", 0, {}),
        ("Means 1 sd apart in a typical column", 500, {"separation": 1}),
        ("Regimes of 300 rows", 500, {"rows_each": 300}),
        ("Regimes of 3,000 rows", 500, {"rows_each": 3000}),
        ("Six regimes", 500, {"order": "ABCDEF" * 3}),
        ("2 features", 500, {"features": 2}),
        ("20 features", 500, {"features": 20}),
        ("Inputs AR(1) 0.5", 500, {"phi": 0.5}),
        ("Inputs AR(1) 0.9", 500, {"phi": 0.9}),
        ("Only the target function changes", 0, {"separation": 0}),
        ("Only the target function changes", 500, {"separation": 0}),
    ]:
        runs = np.array([measure_accuracies(seed, delay, **options) for seed in SEEDS])
        print_row(name, delay, *runs.mean(axis=0), *(runs[:, :1] - runs[:, 1:]).min(axis=0))


def report_default_learner():
    """Compare `Pool()` with its learner alone, and with the pool of a linear learner."""
    print_row("Task", "Delay", "Pool()", "Its learner alone", "Pool(Softmax) or Pool(RLS)")
    learners = {"classification": (BlendClassifier, Softmax), "regression": (Blend, RLS)}
    for (task, (default, linear)), delay in product(learners.items(), (0, 500)):
        runs = []
        for seed in SEEDS[:DEFAULT_LEARNER_SEEDS]:
            X, y = sg.data.recurring_regimes(task, seed=seed).load()
            models = sg.Pool(), default(), sg.Pool(linear())
            results = [sg.prequential(model, X, y, delay, warm_up=len(y) // 3) for model in models]
            runs.append([r.scores["mse" if task == "regression" else "accuracy"] for r in results])
        print_row(task, delay, *(f"{score:.3f}" for score in np.mean(runs, axis=0)))


def report_stationary_streams():
    print_row("Inputs", "Runs of 20,000 rows that created a second member")
    for name, sample_inputs in {
        "Gaussian": lambda rng, size: rng.normal(size=size),
        "Student t, 2 df": lambda rng, size: rng.standard_t(2, size),
        "0/1, 5% ones": lambda rng, size: 1.0 * (rng.random(size) < 0.05),
        "AR(1) 0.9": lambda rng, size: lfilter([1], [1, -0.9], rng.normal(size=size), axis=0),
    }.items():
        multi_member_count = 0
        for rng in map(np.random.default_rng, SEEDS):
            X = sample_inputs(rng, (20_000, 5))
            y = X @ rng.normal(size=5) + rng.normal(size=20_000)
            multi_member_count += len(sg.Pool(Softmax()).partial_fit(X, y > 0).members) > 1
        print_row(name, f"{multi_member_count} of {len(SEEDS)}")


def load_real_streams():
    with (SHARED_DATA / "catalog.csv").open() as file:
        entries = [e for e in csv.DictReader(file) if e["time_ordered"] == "yes"]
    for entry in (e for e in entries if e["file"].endswith(".gz")):
        options = sg.data.ReadOptions(missing=[-200] * ("-200" in entry["has_missing"]))
        path = SHARED_DATA / entry["file"]
        yield sg.data.read_dataset(path, entry["target"], options, task=entry["task"])


def compute_score(model, X, y, delay=0):
    scores = sg.prequential(model, X, y, delay).scores
    return scores["accuracy"] if "accuracy" in scores else -scores["mse"]


def report_real_streams():
    print_row("Stream", "RLS or Softmax: delay 0", 100, 500, "SGD or NaiveBayes: delay 0", 100, 500)
    for data in load_real_streams():
        X, y = data.load()
        pairs = [
            (compute_score(sg.Pool(learner()), X, y, delay), compute_score(learner(), X, y, delay))
            for learner in ((RLS, SGD) if data.task == "regression" else (Softmax, NaiveBayes))
            for delay in (0, 100, 500)
        ]
        print_row(
            data.name,
            *(f"{(pooled - baseline) / abs(baseline):+.1%}" for pooled, baseline in pairs),
        )


def report_river_comparison():
    print_row(
        "Stream", "Delay", "Pool(Softmax)", "Pool(NaiveBayes)", "River's wrapper", "River's forest"
    )
    generated = sg.data.recurring_regimes(seed=SEEDS[0])
    for data in (generated, *(d for d in load_real_streams() if d.task == "classification")):
        X, y = (part[:RIVER_ROWS] for part in data.load())
        for delay in (0, 500):
            models = [
                sg.Pool(Softmax()),
                sg.Pool(NaiveBayes()),
                drift.DriftRetrainingClassifier(tree.HoeffdingTreeClassifier()),
                forest.ARFClassifier(seed=0),
            ]
            print_row(
                data.name, delay, *(100 * compute_score(model, X, y, delay) for model in models)
            )


STUDIES = {
    "regimes": report_regimes,
    "default": report_default_learner,
    "stationary": report_stationary_streams,
    "real": report_real_streams,
    "river": report_river_comparison,
}

if __name__ == "__main__":
    for study_name in sys.argv[1:] or STUDIES:
        print(f"\n{study_name}\n")
        STUDIES[study_name]()
