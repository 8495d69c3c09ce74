"""The objects in ``models-N.sg``. Run as a module, this writes the current format's fixture."""

import warnings
from pathlib import Path

import numpy as np

import streamgauge as sg
from streamgauge.storage.archive import FORMAT_VERSION

HALF_ROWS = 1500


def generate_stream():
    """Return two recurring regimes with a text column and missing values."""
    rng, regime = np.random.RandomState(0), np.arange(2 * HALF_ROWS) // 600 % 2
    X = rng.normal(size=(2 * HALF_ROWS, 2))
    y = np.where(regime, X[:, 0], -X[:, 1])
    X += 3 * regime[:, np.newaxis]
    X[::50, 1] = np.nan
    return {"a": X[:, 0], "b": X[:, 1], "kind": np.where(y > 1, "rare", "usual")}, y


def create_subjects():
    columns, y = generate_stream()
    reference = np.column_stack([columns["a"], columns["b"]])[:600]
    subjects = {name: getattr(sg.learners, name)() for name in sg.learners.__all__}
    subjects |= {name: getattr(sg.drift, name)() for name in ("ADWIN", "DDM", "PageHinkley")}
    with warnings.catch_warnings(action="ignore"):  # the reference is short
        subjects["Monitor"] = sg.drift.Monitor().fit(reference)
    subjects["WindowTest"] = sg.drift.WindowTest(window=40).fit(reference)
    subjects["PCDD"] = sg.drift.PCDD().fit(reference)
    estimator = sg.PerformanceEstimator("mae", window=100, max_pending=200)
    subjects["PerformanceEstimator"] = estimator.fit(reference[:200], y[:200], reference[:200, 0])
    subjects["Race"] = sg.Race(["a", "b"])
    subjects["Pool of RLS"] = sg.Pool(sg.learners.RLS(), max_members=2)
    subjects["Pool of Softmax"] = sg.Pool(sg.learners.Softmax(), max_members=2)
    return subjects


def process_half(subject, half):
    """Pass half 0 or 1 of the stream to ``subject``, and return its output as an array."""
    columns, y = generate_stream()
    rows = slice(half * HALF_ROWS, (half + 1) * HALF_ROWS)
    X, y = {name: values[rows] for name, values in columns.items()}, y[rows]
    matrix = np.column_stack([X["a"], X["b"]])
    if isinstance(subject, sg.PerformanceEstimator):
        subject.update_many(matrix, X["a"], y=np.where(np.arange(len(y)) % 3, np.nan, y))
        return np.array([(window.estimated, window.upper) for window in subject.history])
    if isinstance(subject, sg.Race):
        subject.update_many(matrix**2)
        return np.array([subject.leader is None, *subject.standing().mean_losses.values()])
    if hasattr(subject, "update_many"):
        feed = matrix if hasattr(subject, "fit") else X["a"] > 1.5
        return np.array([(event.row, event.onset) for event in subject.update_many(feed)])
    if subject.task == "regression":
        return sg.prequential(subject, X, y, delay=20).predictions
    return sg.prequential(subject, X, np.where(y > 0, "up", "down"), delay=20).probabilities


def create_trained_subjects():
    subjects = create_subjects()
    for subject in subjects.values():
        process_half(subject, 0)
    return subjects


if __name__ == "__main__":
    expected = {
        name: process_half(subject, 1)[:100] for name, subject in create_trained_subjects().items()
    }
    path = Path(__file__).with_name(f"models-{FORMAT_VERSION}.sg")
    sg.save({"saved": create_trained_subjects(), "then": expected}, path)
