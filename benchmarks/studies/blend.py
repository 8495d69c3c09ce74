"""Compare Blend with refitted boosting, River, the linear learners, and the paper's learners."""

import argparse
import time

import numpy as np
from scipy.stats import gmean

import streamgauge as sg
from benchmarks.studies.blend_datasets import (
    RIVER_MODELS,
    compute_mse,
    evaluate_refitted_boosting,
    evaluate_river_model,
    load_public_datasets,
)
from benchmarks.timing import SHARED_DATA
from streamgauge.evaluate.holdout import (
    CHECKPOINT_COUNT,
    PAPER_SEEDS,
    shuffle_training_rows,
    split_folds,
)
from streamgauge.learners import Blend
from streamgauge.papers.regression.datasets import (
    REAL_DATASETS,
    generate_dataset,
    load_real_dataset,
)
from streamgauge.papers.regression.settings import SETTINGS
from streamgauge.papers.regression.study import FOLDS, run_study

LINEAR_LEARNERS = ["sgd", "mbgd", "lms", "ridge", "lasso", "rls", "pa", "olr-wa"]


def evaluate_blend(X, y):
    """Return Blend's prequential MSE and CPU seconds."""
    start_time = time.process_time()
    predictions = sg.prequential(Blend(), X, y).predictions
    return compute_mse(predictions, y), time.process_time() - start_time


def compare_with_boosting(arguments):
    evaluate_blend(np.eye(200, 2), np.arange(200.0))  # compiles the kernels
    print("| Dataset | Blend MSE | Boosting MSE | Ratio | Speedup |")
    print("|---|--:|--:|--:|--:|")
    ratios = []
    for name, X, y in load_public_datasets(arguments.seed, arguments.start):
        peer_mse, peer_seconds = evaluate_refitted_boosting(X, y)
        blend_mse, seconds = evaluate_blend(X, y)
        ratios.append(peer_mse / blend_mse)
        cells = f"{blend_mse:.4g} | {peer_mse:.4g} | {ratios[-1]:.2f}"
        print(f"| {name} | {cells} | {peer_seconds / seconds:.0f}x |", flush=True)
    print(f"\nRatio: minimum {min(ratios):.2f}, geometric mean {gmean(ratios):.2f}.")


def compare_with_river(arguments):
    evaluate_blend(np.eye(200, 2), np.arange(200.0))  # compiles the kernels
    print("| Dataset | Blend MSE | Best River model | River MSE | Ratio | Speedup over forest |")
    print("|---|--:|---|--:|--:|--:|")
    ratios, speedups = [], []
    for name, X, y in load_public_datasets(arguments.seed, arguments.start):
        river_results = {model: evaluate_river_model(model, X, y) for model in RIVER_MODELS}
        best_model = min(river_results, key=river_results.get)
        river_mse, (blend_mse, seconds) = river_results[best_model][0], evaluate_blend(X, y)
        ratios.append(river_mse / blend_mse)
        speedups.append(river_results["forest"][1] / seconds)
        cells = f"{blend_mse:.4g} | {best_model} | {river_mse:.4g} | {ratios[-1]:.2f}"
        print(f"| {name} | {cells} | {speedups[-1]:.0f}x |", flush=True)
    win_count = sum(ratio > 1 for ratio in ratios)
    print(f"\nLower MSE on {win_count} of {len(ratios)}; geometric mean ratio {gmean(ratios):.2f}.")
    print(f"Speedup: minimum {min(speedups):.0f}x, geometric mean {gmean(speedups):.0f}x.")


def compare_with_linear_learners(arguments):
    public = {name: (X, y) for name, X, y in load_public_datasets(arguments.seed, arguments.start)}
    synthetic = sg.data.suite(seed=arguments.seed + 2)
    print("| Datasets | Delay | Geometric mean ratio | Minimum ratio | Blend's mean rank of 9 |")
    print("|---|--:|--:|--:|--:|")
    for title, datasets in (("public", public), ("synthetic", synthetic)):
        for delay in (0, 50, 500):
            result = sg.compare(
                ["blend", *LINEAR_LEARNERS], datasets, delay=delay, task="regression", jobs=1
            )
            ratios = [
                min(scores[name] for name in LINEAR_LEARNERS) / scores["blend"]
                for scores in result.scores.values()
            ]
            cells = gmean(ratios), min(ratios), result.verdict.mean_ranks["blend"]
            print(f"| {title} | {delay} |", " | ".join(f"{cell:.2f}" for cell in cells), "|")


def compute_holdout_mse(name, data_directory):
    """Return Blend's entry for Table II, using the training rows of the fair protocol."""
    real_data = load_real_dataset(name, data_directory)[:2] if name in REAL_DATASETS else None
    row_count, losses = CHECKPOINT_COUNT * SETTINGS[name].batch, []
    for seed in PAPER_SEEDS:
        X, y = real_data or generate_dataset(name, seed)
        for fold, (train, test) in enumerate(split_folds(len(y), FOLDS, seed)):
            model, indices = Blend(), shuffle_training_rows(train, seed, fold)[:row_count]
            for batch in indices.reshape(CHECKPOINT_COUNT, -1):
                model.partial_fit(X[batch], y[batch])
                losses.append(np.mean((model.predict(X[test]) - y[test]) ** 2))
    return float(np.mean(losses))


def compare_with_paper_learners(arguments):
    data_directory = SHARED_DATA / "paper"
    scores = run_study("fair", data_directory).scores
    print("| Dataset | Blend MSE | Best other learner | Its MSE | Blend's rank |")
    print("|---|--:|---|--:|--:|")
    for name, row in scores.items():
        best = min(row, key=row.get)
        blend_mse = row["Blend"] = compute_holdout_mse(name, data_directory)
        rank = sum(score <= blend_mse for score in row.values())
        print(f"| {name} | {blend_mse:.4g} | {best} | {row[best]:.4g} | {rank} |", flush=True)
    ranks = sg.rank(scores, better="lower").mean_ranks
    print("\nMean ranks:", ", ".join(f"{name} {rank:.2f}" for name, rank in ranks.items()))


COMPARISONS = {
    "boosting": compare_with_boosting,
    "river": compare_with_river,
    "linear": compare_with_linear_learners,
    "paper": compare_with_paper_learners,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("comparison", choices=COMPARISONS)
    parser.add_argument("--seed", type=int, default=0, help="seed for shuffling unordered datasets")
    parser.add_argument("--start", type=int, default=0, help="rows to skip in the long datasets")
    arguments = parser.parse_args()
    COMPARISONS[arguments.comparison](arguments)


if __name__ == "__main__":
    main()
