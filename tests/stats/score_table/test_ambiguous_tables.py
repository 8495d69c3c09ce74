"""No unit, name, failed run or column is misread, in any container or through the command."""

import csv
import io
import json

import pandas as pd
import polars as pl
import pytest

import streamgauge as sg


def parse_value(cell):
    try:
        return float(cell) if not cell.startswith("3.") else cell
    except ValueError:
        return cell or None


def read_records(text):
    return [
        {k: parse_value(v) for k, v in row.items()} for row in csv.DictReader(io.StringIO(text))
    ]


CONTAINERS = {
    "records": read_records,
    "columns": lambda text: pd.DataFrame(read_records(text)).to_dict("list"),
    "object frame": lambda text: pd.DataFrame(read_records(text)),
    "pandas": lambda text: pd.read_csv(io.StringIO(text), dtype={"model": str}),
    "polars": lambda text: pl.read_csv(io.StringIO(text), schema_overrides={"model": pl.String}),
}


@pytest.fixture(params=[*CONTAINERS, "command"])
def rank_text(request, cli, tmp_path):
    """A function that ranks CSV text, with spaces for newlines, and returns the JSON object."""

    def rank_table(text, better="lower", **options):
        text = text.replace(" ", "\n").replace("~", " ")
        if request.param != "command":
            return sg.rank(CONTAINERS[request.param](text), better, **options).to_dict()
        (path := tmp_path / "scores.csv").write_text(text)
        arguments = [f"--{name}={value}" for name, value in options.items()]
        result = cli("rank", path, "--better", better, "--json", *arguments)
        if result.status == 2:
            raise sg.InputError(result.err)
        return json.loads(result.out)

    return rank_table


@pytest.mark.parametrize(
    "text",
    [
        "dataset,a,b,c x,66.4%,0.924,0.754 y,61.5%,0.9,0.8 z,70.1%,0.95,0.7",
        "dataset,a,b x,500~ms,2~s y,600~ms,3~s",
        "dataset,a,b,c x,66.4%,0.9,0.7 y,0.61,0.8,0.6 z,0.5,0.8,0.6",
        "dataset,a~(ms),b~(s) x,500,2 y,600,3",
        "dataset,a~(%),b x,66.4,0.9 y,61.5,0.8",
        "dataset,a,b,c x,66.4,0.924,0.754 y,61.5,0.9,0.8",
        "dataset,model,score x,a,66% x,b,0.9 y,a,61% y,b,0.8",
        "dataset,model,score,unit x,a,500,ms x,b,2,s y,a,600,ms y,b,3,s",
    ],
)
def test_mixed_units_are_rejected(rank_text, text):
    with pytest.raises(sg.InputError, match="one unit"):
        rank_text(text, "higher")


def test_unmarked_percentages_can_be_confirmed_and_losses_get_a_note(rank_text):
    text = "dataset,a,b,c x,66.4,0.924,0.754 y,61.5,0.9,0.8"
    assert rank_text(text, "higher", keep="a")["mean_ranks"]["a"] == 1
    assert "look like percentages" in rank_text(text)["notes"][0]


def test_numeric_model_names_are_text(rank_text):
    text = "dataset,model,mse x,3.1,1 x,3.10,5 x,3.9,2 y,3.1,1 y,3.10,6 y,3.9,2"
    assert rank_text(text)["mean_ranks"] == {"3.1": 1, "3.9": 2, "3.10": 3}
    transposed = "model,x,y 3.1,1,1 3.10,5,6 3.9,2,2"
    assert rank_text(transposed, model="model")["mean_ranks"] == {"3.1": 1, "3.9": 2, "3.10": 3}


def test_numeric_names_in_a_file_are_text(cli, tmp_path):
    (path := tmp_path / "scores.csv").write_text(
        "dataset,a,b\n1.1,1,2\n1.10,1,2\n01,1,2\n1,1,2\n1.0,1,2\n20news,1,2\n"
    )
    assert json.loads(cli("rank", path, "--better=lower", "--json").out)["datasets"] == 6
    path.write_text("model,x,y\n3.1,0.1,0.2\n3.10,0.5,0.6\n3.9,0.2,0.3\n")
    assert "Pass it to --model" in cli("rank", path, "--better=lower").err


def test_names_that_were_merged_by_parsing_are_rejected():
    table = {"dataset": [*"xxxyyy"], "model": [3.1, 3.10, 3.9] * 2, "mse": [1, 5, 2] * 2}
    with pytest.raises(sg.InputError, match="dtype=str"):
        sg.rank(table, "lower")


@pytest.mark.parametrize("suffix", ["_SE", "-SD", "_var", "~CI", "_std"])
def test_single_dispersion_like_column_is_rejected(rank_text, suffix):
    text = f"dataset,ResNet,ResNet{suffix},VGG x,0.3,0.1,0.4 y,0.35,0.12,0.5"
    name = f"ResNet{suffix}".replace("~", " ")
    with pytest.raises(sg.InputError, match=r"ambiguous.*--keep.*--drop"):
        rank_text(text)
    assert rank_text(text, keep=name)["mean_ranks"] == {name: 1, "ResNet": 2, "VGG": 3}


def test_variants_of_all_models_with_similar_scores_are_rejected(rank_text):
    with pytest.raises(sg.InputError, match="'A_SE' is ambiguous"):
        rank_text("dataset,A,A_SE,B,B_SE x,0.3,0.28,0.4,0.37 y,0.35,0.3,0.5,0.45")


@pytest.mark.parametrize("better", ["lower", "higher"])
@pytest.mark.parametrize("cells", ["0.95,OOM,timeout", "failed,Time-out,DNF", "OOM,OOM,OOM"])
def test_failed_runs_rank_last(rank_text, cells, better):
    rows = [*zip("xyz", cells.split(","), strict=True)]
    wide = "dataset,a,b,c " + " ".join(f"{name},{cell},0.5,0.6" for name, cell in rows)
    long = "dataset,model,acc " + " ".join(f"{d},a,{cell} {d},b,0.5 {d},c,0.6" for d, cell in rows)
    expected = 7 / 3 if "0.95" in cells and better == "higher" else 3
    for text in (wide, long):
        result = rank_text(text, better)
        assert result["mean_ranks"]["a"] == pytest.approx(expected)
        assert "Read as failed runs" in result["notes"][0]
    assert "a" not in rank_text(wide, better, gaps="drop-models")["mean_ranks"]


def test_failed_runs_in_nested_dicts_and_unnamed_rows():
    nested = {"x": {"a": "OOM", "b": 2}, "y": {"a": 1, "b": 2}, "z": {"a": "timeout", "b": 2}}
    for table in (nested, pd.DataFrame(nested).T, [[*row.values()] for row in nested.values()]):
        assert [*sg.rank(table, "lower").mean_ranks.values()] == pytest.approx([4 / 3, 5 / 3])
    with pytest.raises(sg.InputError, match="text such as 'slow'"):
        sg.rank({**nested, "w": {"a": "slow", "b": 2}}, "lower")


@pytest.mark.parametrize("marker", [">24h", "not~run", "x"])
def test_unknown_text_among_scores_is_rejected(rank_text, marker):
    text = f"dataset,a,b,c x,0.1,0.5,0.6 y,{marker},0.5,0.6 z,{marker},0.5,0.6"
    with pytest.raises(sg.InputError, match=r"'a' contains text.*--missing"):
        rank_text(text)
    result = rank_text(text, missing=marker.replace("~", " "), gaps="worst")
    assert result["mean_ranks"]["a"] == pytest.approx(7 / 3)


@pytest.mark.parametrize(("sentinel", "better"), [(-1, "lower"), (-999, "lower"), (9999, "higher")])
def test_winning_sentinel_is_rejected(rank_text, sentinel, better):
    text = f"dataset,a,b x,{sentinel},0.5 y,{sentinel},0.6"
    with pytest.raises(sg.InputError, match=f"--missing={sentinel}"):
        rank_text(text, better)
    assert rank_text(text, better, missing=sentinel, gaps="worst")["mean_ranks"]["a"] == 2
    assert rank_text(text, better, keep=sentinel)["mean_ranks"]["a"] == 1


def test_negative_scores_are_not_sentinels(rank_text):
    assert rank_text("dataset,a,b x,-1,0.5 y,-0.3,0.6")["mean_ranks"]["a"] == 1


@pytest.mark.parametrize(
    ("column", "first", "second"), [("iteration", 1, 2), ("round", 0, 1), ("lr", 0.1, 0.01)]
)
def test_column_that_may_not_identify_runs_requires_repeat_option(rank_text, column, first, second):
    rows = (f"{d},a,{first},1 {d},a,{second},4 {d},b,{first},3 {d},b,{second},3" for d in "xy")
    text = f"dataset,model,{column},score " + " ".join(rows)
    with pytest.raises(sg.InputError, match="--repeat"):
        rank_text(text)
    assert rank_text(text, repeat=column)["mean_ranks"] == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    "text",
    [
        "date,a,b 2024-01-01,1.5,2 2024-01-02,1.5,2",
        "dataset,source,a,b x,[12],1.5,2 y,[3],1.5,2",
        "dataset,model,mse,status x,a,1.5,ok x,b,inf,failed y,a,1.5,ok y,b,2,ok",
    ],
)
def test_dates_citations_and_statuses_are_not_scores(rank_text, text):
    assert rank_text(text)["mean_ranks"] == {"a": 1, "b": 2}


def test_model_with_only_dashes_has_missing_scores(cli, tmp_path):
    (path := tmp_path / "scores.csv").write_text("dataset,a,b,c\nx,-,1,2\ny,-,1,2\n")
    assert "Scores are missing: 'a' on 'x'" in cli("rank", path, "--better=lower").err


def test_large_losses_in_nested_dict_get_no_note_on_percentages():
    losses = {"x": {"mean": 66.4, "rls": 0.9}, "y": {"mean": 61.5, "rls": 0.8}}
    assert sg.rank(losses, "lower").table.notes == ()
