"""Describes the classification suite, and plots a sliding-window classifier's accuracy on it."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

import streamgauge as sg

FIGURE_PATH = Path(__file__).resolve().parents[2] / "docs" / "images" / "classification-suite.png"
STEP, WINDOW = 200, 1_000


def fit_forest(X, y):
    return ExtraTreesClassifier(10, min_samples_leaf=3, max_features=0.5, random_state=0).fit(X, y)


def main():
    figure, axes = plt.subplots(
        4, 4, figsize=(10, 7), sharex=True, sharey=True, layout="constrained"
    )
    print("| Stream | Columns | Classes | Change points | Description |\n|---|--:|--:|--:|---|")
    for stream, ax in zip(sg.data.classification_suite(), axes.flat, strict=True):
        table, y = stream.load()
        X = table.values
        description = stream.notes[0].removeprefix("Generated: ").rstrip(".")
        counts = f"{X.shape[1]} | {len(set(y))} | {len(stream.change_points)}"
        print(f"| `{stream.name}` | {counts} | {description} |")

        starts = np.arange(WINDOW, len(y), STEP)
        static_model, accuracies = fit_forest(X[:WINDOW], y[:WINDOW]), []
        for start in starts:
            model = fit_forest(X[start - WINDOW : start], y[start - WINDOW : start])
            test = X[start : start + STEP], y[start : start + STEP]
            accuracies.append((static_model.score(*test), model.score(*test)))
        for start, stop in stream.change_intervals:
            ax.axvspan(start, stop, facecolor="0.9", edgecolor="0.75", linewidth=0.8)
        lines = ax.plot(starts + STEP / 2, accuracies, linewidth=1)
        ax.set_title(stream.name, fontsize=9)
        ax.tick_params(labelsize=8)
    labels = ["Trained on the first 1,000 rows", "Trained on the latest 1,000 rows"]
    figure.legend(lines, labels, loc="outside upper center", ncols=2, frameon=False)
    figure.supxlabel("Row", fontsize=10)
    figure.supylabel("Accuracy of an extra-trees classifier", fontsize=10)
    figure.savefig(FIGURE_PATH, dpi=80)


if __name__ == "__main__":
    main()
