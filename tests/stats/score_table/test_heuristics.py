"""Each table is misread or wrongly rejected without one heuristic of the score table's parser."""

import io

import pandas as pd
import pytest

import streamgauge as sg


def rank_text(text, better="lower", **options):
    """Rank CSV text that has spaces for newlines and tildes for spaces."""
    frame = pd.read_csv(io.StringIO(text.replace(" ", "\n").replace("~", " ")))
    return sg.rank(frame, better, **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("dataset,#attr,a,b x,0.5,.1,.2 y,0.7,.1,.2", {}),
        ("dataset,a,b,sd x,.1,.2,.01 y,.1,.2,.02", {}),
        ("dataset,a,b,std x,.1,.2,.3 y,.1,.2,.4", {}),
        ("dataset,a,astd,b,bstd x,.1,.01,.2,.01 y,.1,.02,.2,.02", {}),
        ("dataset,a,b,size x,.1,.2,10k y,.1,.2,2M", {}),
        ("dataset,a,b,comment x,.1,.2,OOM y,.1,.2,", {}),
        ("key,a,b 20news,.1,.2 2dplanes,.1,.2", {}),
        ("dataset,a,b,Best~of~both x,.123,.456,.12 y,.217,.789,.22", {}),
        ("dataset,step,a,b x,.5,9,9 x,1.5,1,2 y,.5,9,9 y,1.5,1,2", {"curve": "last"}),
        ("dataset,model,mse,mae x,a,.1, x,b,.2, y,a,.1, y,b,.2,", {}),
        ("dataset,model,mse,mse_sd x,a,.1,.5 x,b,.2,.4 y,a,.1,.5 y,b,.2,.4", {}),
        ("dataset,model,mse,size x,a,.1,1k x,b,.2,2k y,a,.1,1k y,b,.2,2k", {}),
        ("dataset,model,mse,metric x,a,.1,mse x,b,.2,mse y,a,.1,mse y,b,.2,mse", {}),
        (
            "dataset,model,epoch,mse x,a,.5,9 x,a,1.5,1 x,b,.5,9 x,b,1.5,2 "
            "y,a,.5,9 y,a,1.5,1 y,b,.5,9 y,b,1.5,2",
            {"curve": "last"},
        ),
    ],
)
def test_only_the_models_are_ranked(text, options):
    assert rank_text(text, **options).mean_ranks == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("dataset,T,b x,1,2 y,3,4", {}),
        ("dataset,YOLO~(s),b x,.1,.2 y,.1,.2", {}),
        ("dataset,a~(s),a~(ms) x,.1,.2 y,.1,.2", {"keep": ["a (s)", "a (ms)"]}),
        ("dataset,a,b x,.9,1.5 y,.8,2.5", {}),
        ("dataset,a,b x,0,50 y,1,60 z,0,70", {}),
        ("dataset,a,b x,-.5,50 y,.1,60", {}),
        ("dataset,a,b,c x,.5,50,500 y,.6,60,600", {}),
        ("dataset,a,b,Best~fit x,.51,.52,.52 y,.61,.62,.62", {}),
        ("dataset,a,b x,99,80 y,95,70", {}),
        ("dataset,a,b x,5000,8 y,9,7", {}),
        ("dataset,a,b x,-1,-2 y,-3.5,-4", {}),
        ("dataset,a,b x,1,1 y,1,1", {}),
        ("a,b 1,.5 2,.4 3,.3 4,.2", {}),
        ("a,b,c 1,.5,.5 2,.4,.4 3,.3,.3", {}),
        ("a,b,c 1,.5,.5 1,.4,.4 3,.3,.3 4,.2,.2", {}),
        ("a,b,c 7,5,9 2,8,8 3,3,7 4,2,6", {}),
        ("a,b,c 1,.5,.5 2,.4,.4 3,.3,.3 4,.2,.2", {"keep": "a"}),
    ],
)
def test_valid_table_keeps_every_model_without_a_note_on_them(text, options):
    verdict = rank_text(text, "higher", **options)
    header = text.split()[0].replace("~", " ").removeprefix("dataset,")
    assert (verdict.table.models, verdict.table.notes) == (tuple(header.split(",")), ())


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("dataset,a~(%),b x,.5,.2 y,.6,.2", {}, "one unit"),
        ("a,b,c 101,5,9 102,8,8 103,3,7 104,2,6", {}, "dataset identifiers"),
        ("dataset,a,b x,1,2 y,1,2", {"dataset": "a", "model": "a"}, "different columns"),
        ("dataset,a,b x,1,2 y,1,2", {"score": "a"}, "long table requires"),
        ("source,model,mse x,a,1 x,b,2 y,a,1 y,b,2", {}, "long table requires"),
    ],
)
def test_ambiguous_table_is_rejected(text, options, message):
    with pytest.raises(sg.InputError, match=message):
        rank_text(text, **options)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("dataset,a,b x,1,2 x,1,3 y,1,2 y,1,3", "No seed or fold column distinguishes"),
        ("dataset,a,b,max x,.11,.55,.21 y,.22,.99,.91", "although named like aggregates: 'max'."),
    ],
)
def test_doubtful_table_gets_a_note(text, note):
    assert note in " ".join(rank_text(text).notes)


@pytest.mark.parametrize("values", [[0, 1] * 4, [3, 5, 7, 9] * 2])
def test_run_numbers_and_measurements_are_not_hyperparameters(values):
    rows = [(d, m, seed, loss) for d in "xy" for m, loss in ("a1", "b2") for seed in (7, 7)]
    frame = pd.DataFrame(rows, columns=["dataset", "model", "seed", "score"]).assign(k=values)
    assert sg.rank(frame.astype({"score": float}), "lower").mean_ranks == {"a": 1, "b": 2}


def test_only_minus_one_is_a_sentinel_among_integer_losses():
    with pytest.raises(sg.InputError, match="marker of failed runs"):
        rank_text("a,b -1,3 4,5")
    assert rank_text("a,b -2,3 4,5").mean_ranks == {"a": 1, "b": 2}
