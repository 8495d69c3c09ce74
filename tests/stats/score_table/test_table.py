"""The handling of missing scores and of learning curves."""

import numpy as np
import pandas as pd
import pytest

import streamgauge as sg
from tests.stats.score_table.frames import convert_to_long


def test_missing_scores_never_improve_mean_rank(wide):
    complete_rank = sg.rank(wide, "lower").mean_ranks["b"]
    worst_datasets = wide["b"].nlargest(3).index
    wide.loc[worst_datasets, "b"] = np.nan
    for table in (wide, convert_to_long(wide), convert_to_long(wide).dropna()):
        with pytest.raises(sg.InputError) as error:
            sg.rank(table, "lower")
        assert all(f"'b' on '{name}'" in str(error.value) for name in worst_datasets)
        assert sg.rank(table, "lower", gaps="worst").mean_ranks["b"] >= complete_rank
        assert sg.rank(table, "lower", gaps="drop-models").models == ("a", "c")


@pytest.fixture
def curves():
    points = {"early": [2, 2, 2], "late": [9, 3, 1]}
    return pd.DataFrame(
        {"dataset": dataset, "model": model, "epoch": step, "loss": loss}
        for dataset in "xyz"
        for model, losses in points.items()
        for step, loss in enumerate(losses)
    ).sample(frac=1, random_state=0)


def test_learning_curves_require_curve_option(curves):
    with pytest.raises(sg.InputError, match="learning curves over 'epoch'"):
        sg.rank(curves, "lower")
    assert sg.rank(curves, "lower", curve="last").models[0] == "late"
    assert sg.rank(curves, "lower", curve="mean").models[0] == "early"
    renamed = curves.rename(columns={"epoch": "Tag"})
    assert sg.rank(renamed, "lower", step="Tag", curve="last").models[0] == "late"


def test_curves_are_reduced_per_seed_and_truncation_is_reported(curves):
    truncated = curves.query("not (dataset == 'x' and model == 'late' and epoch == 2)")
    table = pd.concat([curves.assign(seed=0), truncated.assign(seed=1)])
    verdict = sg.rank(table, "lower", curve="last")
    scores = verdict.table
    assert scores.values[scores.datasets.index("x"), scores.models.index("late")] == 2
    assert "not directly comparable: 'late' on 'x'" in str(verdict)


def test_averaging_note_lists_varying_columns(curves):
    verdict = sg.rank(curves.rename(columns={"epoch": "Tag"}), "lower", score="loss")
    assert "'Tag'" in verdict.notes[0]
