"""The averaging of repeated runs, and the detection of missing ones."""

import numpy as np
import pandas as pd
import pytest

import streamgauge as sg
from tests.stats.score_table.frames import convert_to_long, extract_test_results


def test_shuffled_repeats_with_explicit_column_names_are_averaged(wide):
    runs = [
        convert_to_long(wide * factor).assign(attempt=round(70 * factor))
        for factor in (0.8, 0.9, 1, 1.1, 1.2)
    ]
    table = pd.concat(runs).sample(frac=1, random_state=0)
    table.columns = ["Site", "Net", "Val Loss", "attempt"]
    verdict = sg.rank(table, "lower", dataset="site", model="Net", score="val_loss")
    assert extract_test_results(verdict) == extract_test_results(sg.rank(wide, "lower"))
    assert "Averaged 5 rows" in verdict.notes[0]


@pytest.mark.parametrize(("a", "b"), [([0.1, 0.2], [0.15, 0.15]), ([0.1, 0.2, -0.3], [0, 0, 0])])
def test_means_within_floating_point_error_are_tied(a, b):
    assert np.mean(a) != np.mean(b)
    table = {"dataset": np.repeat(range(9), len(a)), "a": a * 9, "b": b * 9}
    verdict = sg.rank(table, "higher")
    assert (verdict.mean_ranks, verdict.pairs[0].ties) == ({"a": 1.5, "b": 1.5}, 9)


def test_one_nan_repeat_makes_score_missing(wide):
    failed = wide.copy()
    failed.loc["d0", "a"] = np.nan
    with pytest.raises(sg.InputError, match="'a' on 'd0'"):
        sg.rank(pd.concat([wide, failed]), "lower")


def test_missing_runs_follow_missing_score_policy(runs):
    one_missing = runs.query("not (model == 'b' and dataset == 'd3' and seed == 2)")
    one_seed_per_dataset = runs[
        (runs.model != "b") | (runs.seed == runs.dataset.str[1].astype(int) % 4)
    ]
    for table in (one_missing, one_missing.drop(columns="seed"), one_seed_per_dataset):
        with pytest.raises(sg.InputError, match=r"Runs are missing.*'b' on 'd3'"):
            sg.rank(table, "lower")
        assert sg.rank(table, "lower", gaps="drop-models").models == ("a", "c")
        assert "rank last" in str(sg.rank(table, "lower", gaps="worst"))
        assert "fewer runs than others: 'b'" in str(sg.rank(table, "lower", uneven_runs=True))


@pytest.mark.parametrize(
    "query",
    [
        "model != 'b' or seed == 0",
        "dataset != 'd1' or seed < 2",
        "(model != 'b' or seed == 0) and (dataset != 'd1' or seed < 2)",
    ],
)
def test_unbalanced_designs_are_ranked(wide, runs, query):
    table = runs.query(query)
    with_folds = pd.concat([table.assign(fold=0), table.query("dataset < 'd5'").assign(fold=1)])
    unique_seeds = table.assign(seed=range(len(table)))
    for variant in (table, table.drop(columns="seed"), with_folds, unique_seeds):
        assert sg.rank(variant, "lower").mean_ranks == sg.rank(wide, "lower").mean_ranks


@pytest.mark.parametrize(
    ("column", "labels"), [("split", ["val", "test"]), ("variable", ["acc", "time"])]
)
def test_rows_of_different_splits_or_metrics_are_not_averaged(wide, runs, column, labels):
    for table in (convert_to_long(wide), runs):
        mixed = pd.concat(table.assign(**{column: label}) for label in labels)
        with pytest.raises(sg.InputError, match=f"'{column}' mixes '{labels[0]}'"):
            sg.rank(mixed, "lower")
        assert sg.rank(mixed, "lower", repeat=column).datasets == 10
