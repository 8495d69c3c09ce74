"""Every layout of a score table gives the same result, or an error that states the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import streamgauge as sg
from tests.stats.score_table.frames import convert_to_long, extract_test_results


def append_row(wide, name, values):
    return pd.concat([wide, pd.DataFrame([[*values]], [name], wide.columns)])


LAYOUTS = {
    "no names": lambda wide: wide.reset_index(drop=True),
    "name column": lambda wide: wide.reset_index(names="Problem set"),
    "numbered datasets": lambda wide: wide.assign(dataset_id=range(100, 110)),
    "row number column": lambda wide: wide.reset_index(drop=True).reset_index(),
    "metadata columns": lambda wide: wide.assign(n_features=7, a_std=0.1, b_std=0.1),
    "comment column": lambda wide: wide.reset_index(names="Site").assign(remark="fine"),
    "nested dicts": lambda wide: wide.to_dict("index"),
    "dict of columns": lambda wide: wide.to_dict("list"),
    "records": lambda wide: convert_to_long(wide).to_dict("records"),
    "polars": lambda wide: pl.from_pandas(convert_to_long(wide)),
    "long": convert_to_long,
    "long, in the index": lambda wide: convert_to_long(wide).set_index(["dataset", "model"]),
    "series": lambda wide: convert_to_long(wide).set_index(["dataset", "model"])["value"],
    "transposed": lambda wide: wide.T.rename_axis("Model"),
    "transposed, with means": lambda wide: wide.T.assign(Average=1.0).rename_axis("Model"),
    "row of means": lambda wide: pd.concat([wide, wide.mean().to_frame("Mean").T]),
    "margins": lambda wide: convert_to_long(wide).pivot_table(
        "value", "dataset", "model", margins=True
    ),
    "margins of uneven runs": lambda wide: append_row(wide, "All", [1, 2, 3]).assign(All=2.5),
    "one margin": lambda wide: wide.assign(All=wide.mean(axis=1)),
    "long, with a cost": lambda wide: (
        convert_to_long(wide).rename(columns={"value": "score"}).assign(fit_time=np.arange(30) / 7)
    ),
    "mean ranks": lambda wide: append_row(wide, "Average Ranks", [1, 2, 3]),
    "wins": lambda wide: append_row(wide, "# wins", [6, 3, 1]),
    "means with an ambiguous name": lambda wide: append_row(
        wide, "Mean F-measure", wide.mean().round(2)
    ),
    "long, with means": lambda wide: convert_to_long(append_row(wide, "mean", wide.mean())),
    "aggregate columns": lambda wide: wide.assign(mean=wide.mean(axis=1), Best=wide.min(axis=1)),
    "counts": lambda wide: wide.assign(**{"#inst": range(100, 110), "Attributes": 4}),
    "dispersion columns": lambda wide: wide.assign(a_sd=0.01, b_sd=0.02, c_sd=0.1).join(
        (wide / 9).add_suffix("_se")
    ),
    "large dispersion for each model": lambda wide: wide.join(2 * wide.add_suffix(" (SD)")),
    "years": lambda wide: wide.set_axis(range(2001, 2011)).reset_index(names="year"),
    "transposed, with costs": lambda wide: wide.T.assign(**{"Params (M)": 1.5}).rename_axis(
        "Model"
    ),
    "lettered runs": lambda wide: pd.concat(
        convert_to_long(wide).assign(attempt=f"try {x}") for x in "ab"
    ),
    "folds": lambda wide: pd.concat([wide.assign(fold=1), wide.assign(fold=2)]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_all_layouts_give_same_results(wide, layout):
    assert extract_test_results(sg.rank(LAYOUTS[layout](wide), "lower")) == extract_test_results(
        sg.rank(wide, "lower")
    )


@pytest.mark.parametrize(
    "name",
    ["ITER", "REP", "NO", "Size", "Benchmark", "LSTM-std", "VAR", "mean", "Best", "Median"],
)
def test_model_with_keyword_like_name_is_ranked(wide, name):
    assert name in sg.rank(wide.rename(columns={"b": name}), "lower").models


def test_dataset_with_aggregate_like_name_is_ranked(wide):
    verdict = sg.rank(wide.rename(index={"d0": "mean_shift"}), "lower")
    assert verdict.datasets == 10
    assert "'mean_shift'" in verdict.notes[0]
    renamed = wide.rename(index={"d0": "total"}, columns={"a": "rank"})
    for verdict in (
        sg.rank(renamed, "lower", keep=["total", "rank"]),
        sg.rank(renamed.to_dict("index"), "lower"),
    ):
        assert (verdict.datasets, len(verdict.models)) == (10, 3)
    with pytest.raises(sg.InputError, match="Did you mean 'total'"):
        sg.rank(renamed, "lower", keep="totl")


def test_note_lists_possible_count_column(wide):
    assert "'IR'" in sg.rank(wide.assign(IR=range(9000, 9010)), "lower").notes[0]


INVALID_TABLES = {
    "two models": lambda wide: wide[["a"]],
    "two datasets": lambda wide: wide[:1],
    "not datasets": lambda wide: wide.reset_index(drop=True).assign(seed=range(10)),
    "dataset identifiers": lambda wide: wide.set_axis(range(3, 33, 3)).reset_index(names="OpenML"),
    "mixes 'train'": lambda wide: convert_to_long(wide).assign(split=["train", "test"] * 15),
    "'split' contains text": lambda wide: pd.concat(
        wide.reset_index(names="dataset").assign(split=part) for part in ("val", "test")
    ),
    "'a' contains text": lambda wide: wide.assign(a=wide["a"].map("{:.2f} ± 0.1".format)),
    "'b' contains text": lambda wide: wide.assign(
        dataset=wide.index, b=wide["b"].map("{}*".format)
    ),
    "'Jahr' appears to contain": lambda wide: pd.DataFrame(
        {"Jahr": range(2001, 2011), "a": [*wide["a"]], "b": [1, 2] * 5}
    ),
    "--score": lambda wide: convert_to_long(wide).assign(seconds=1.0),
    "mixes 'mae', 'mse'": lambda wide: convert_to_long(wide).assign(metric=["mae", "mse"] * 15),
    "contains text": lambda wide: convert_to_long(wide).rename(columns={"model": "Net"}),
    "long table": lambda wide: convert_to_long(wide).set_axis(["x", "y", "z"], axis=1),
    "has a missing value in row 1.*--keep NA": lambda wide: wide.assign(
        dataset=[None, *wide.index[1:]]
    ),
    "At most 300 models": lambda wide: np.ones((3, 301)),
    "not a path": lambda wide: "scores.csv",
    "2D": lambda wide: [1, 2, 3],
    "one or more columns": lambda wide: {},
    "at least two": lambda wide: wide[:0],
}


@pytest.mark.parametrize("message", INVALID_TABLES)
def test_invalid_table_is_rejected(wide, message):
    with pytest.raises(sg.InputError, match=message):
        sg.rank(INVALID_TABLES[message](wide), "lower")


def test_dataset_or_model_named_all_is_included_with_note(wide):
    for table in (wide.rename(index={"d3": "ALL"}), wide.rename(columns={"b": "All"})):
        verdict = sg.rank(table, "lower")
        assert verdict.table.values.shape == (10, 3)
        assert "Included, although" in " ".join(verdict.table.notes)
