"""The speed of ranking, compared with baycomp, scikit-posthocs and autorank."""

import tempfile
from functools import partial
from pathlib import Path

import baycomp
import numpy as np
import pandas as pd
import scikit_posthocs

import streamgauge as sg
from benchmarks.timing import Timing, measure_seconds, prepare_command, prepare_python_process

AUTORANK_SCRIPT = """
import sys, autorank, pandas
print(autorank.autorank(pandas.read_csv(sys.argv[1], index_col=0), order="descending"))
"""


def generate_scores(dataset_count, model_count, decimals=15):
    scores = np.random.default_rng(0).normal(0.8, 0.03, (dataset_count, model_count))
    scores += np.linspace(0, 0.02, model_count)
    return pd.DataFrame(scores.round(decimals)).add_prefix("model ")


def time_bayesian_test(dataset_count):
    first, second = generate_scores(dataset_count, 2).to_numpy().T
    return Timing(
        f"Bayesian signed-rank test, {dataset_count} datasets, 50,000 draws",
        "baycomp",
        measure_seconds(partial(sg.stats.bayesian_signed_rank, first, second, 0.01)),
        measure_seconds(partial(baycomp.two_on_multiple, first, second, 0.01), warm=False),
        "pair",
        10,
    )


def time_wilcoxon_holm(dataset_count, model_count, decimals=15, target=None):
    """streamgauge also computes Friedman's test and effect sizes; the baseline only p-values."""
    scores = generate_scores(dataset_count, model_count, decimals)
    run_baseline = partial(
        scikit_posthocs.posthoc_wilcoxon, scores.melt(), "value", "variable", p_adjust="holm"
    )
    return Timing(
        f"Wilcoxon-Holm, {dataset_count} x {model_count}" + ", with ties" * (decimals < 15),
        "scikit-posthocs",
        measure_seconds(partial(sg.rank, scores, "higher")),
        measure_seconds(run_baseline, warm=False),
        "table",
        target,
    )


def time_rank_command():
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "scores.csv")
        generate_scores(14, 4, decimals=3).to_csv(path, index_label="dataset")
        return Timing(
            "rank --json, 14 x 4",
            "a script calling autorank",
            measure_seconds(prepare_command("rank", path, "--better", "higher", "--json")),
            measure_seconds(prepare_python_process("-c", AUTORANK_SCRIPT, path)),
            "run",
            2,
        )


def run():
    yield from map(time_bayesian_test, (20, 54, 128))
    yield time_wilcoxon_holm(1000, 100, target=2)
    yield time_wilcoxon_holm(1000, 100, decimals=3, target=2)
    yield time_wilcoxon_holm(100, 50)
    yield time_rank_command()
