"""Describes the built-in suite, and measures how much its streams disagree in ranking learners."""

from itertools import combinations
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import spearmanr

import streamgauge as sg

LEARNERS = [
    "SGD",
    "MiniBatchGD",
    "LMS",
    "OnlineRidge",
    "OnlineLasso",
    "RLS",
    "PassiveAggressive",
    "OLRWA",
]
FIGURE_PATH = Path(__file__).resolve().parents[2] / "docs" / "images" / "suite.png"


def main():
    streams, scores = sg.data.suite(), []
    figure, axes = plt.subplots(6, 3, figsize=(9, 7), sharex=True, layout="constrained")
    print("| Stream | Columns | Change points | Description |\n|---|--:|--:|---|")
    for stream, ax in zip(streams, axes.flat, strict=True):
        X, y = stream.load()
        results = {name: sg.prequential(getattr(sg.learners, name)(), X, y) for name in LEARNERS}
        scores.append([result.scores["mse"] for result in results.values()])
        description = stream.notes[0].removeprefix("Generated: ").rstrip(".")
        change_count = len(stream.change_points)
        print(f"| `{stream.name}` | {len(X.names)} | {change_count} | {description} |")

        errors = np.abs(results["SGD"].predictions - y).reshape(-1, 50).mean(axis=1) / y.std()
        for row in stream.change_points:
            ax.axvline(row, color="0.75", linewidth=0.8)
        ax.plot(np.arange(len(errors)) * 50 + 25, errors, linewidth=1)
        ax.set_title(stream.name, fontsize=9)
        ax.set_ylim(0, 1.5)
        ax.tick_params(labelsize=8)
    figure.supxlabel("Row", fontsize=10)
    figure.supylabel("SGD's absolute error, in standard deviations of the target", fontsize=10)
    FIGURE_PATH.parent.mkdir(exist_ok=True)
    figure.savefig(FIGURE_PATH, dpi=80)

    correlations = [spearmanr(*pair).statistic for pair in combinations(scores, 2)]
    low, median, high = np.percentile(correlations, [10, 50, 90])
    winners = sorted({LEARNERS[best] for best in np.argmin(scores, axis=1)})
    print(f"\nDistinct rankings of the learners: {len({tuple(np.argsort(row)) for row in scores})}")
    print(f"Best on at least one stream: {', '.join(winners)}")
    print(f"Pairwise Spearman correlation: median {median:.2f}, 80% in [{low:.2f}, {high:.2f}]")


if __name__ == "__main__":
    main()
