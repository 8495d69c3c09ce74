"""Seeded rows, and the models and requests that are made from them."""

import numpy as np


def generate_rows(row_count, seed=0):
    """Return dict rows and numeric targets, from two concepts that alternate."""
    rng = np.random.default_rng(seed)
    concepts = np.arange(row_count) // 150 % 2
    X = rng.normal(size=(row_count, 2)) + 4 * concepts[:, None]
    y = X[:, 0] * (1 - 2 * concepts) + X[:, 1] + rng.normal(0, 0.1, row_count)
    return [{"a": a, "b": b} for a, b in X.tolist()], y.tolist()


def convert_targets(model, y):
    is_classifier = model.task == "classification"
    return ["high" if value > 0 else "low" for value in y] if is_classifier else y


def fit_model(model, row_count=100):
    rows, y = generate_rows(row_count, seed=1)
    return model.partial_fit(rows, convert_targets(model, y))


def generate_requests(rows, labels, delay):
    """Yield a prediction for each row, and its label ``delay`` rows later."""
    for index, row in enumerate(rows):
        yield "/predict", {"key": f"k{index}", "features": row}
        if index >= delay:
            yield "/label", {"key": f"k{index - delay}", "label": labels[index - delay]}
