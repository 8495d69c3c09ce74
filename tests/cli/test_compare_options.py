"""The options of ``streamgauge compare`` that select tests, names and tables."""

import json
from pathlib import Path
from statistics import mean, stdev

import pandas as pd
import pytest

import streamgauge as sg
from streamgauge.report.figures import curves as curves_figure
from streamgauge.report.pages import comparison_figures
from tests.experiment.fixtures import write_regression_files


@pytest.fixture
def files(tmp_path):
    return write_regression_files(tmp_path)


def test_race_is_withheld_for_a_metric_without_a_per_row_loss(shared, cli):
    path = shared / "classification" / "ozone_8hr.csv.gz"
    options = "--learner", "majority", "--learner", "naive-bayes", "--metric"
    result = json.loads(cli("compare", path, *options, "kappa", "--json").out)
    assert (result["race"], result["verdict"]) == (None, None)
    assert "none orders models as kappa does" in result["no_test_reason"]
    assert "Leader" not in cli("compare", path, *options, "kappa").out
    assert json.loads(cli("compare", path, *options, "accuracy", "--json").out)["race"]


def test_holdout_states_the_rows_learned_and_accepts_a_batch_size(files, cli, tmp_path):
    command = "compare", files[0], "--learner", "rls", "--protocol", "holdout", "--seeds", 1
    command += "--out", tmp_path / "out"
    for batch_size in (5, 7):
        result = json.loads(cli(*command, "--batch-size", batch_size, "--json").out)
        assert f"only {10 * batch_size} of 300 rows" in result["notes"][0]
        assert "shuffled" in result["notes"][0]
    X, y = sg.data.read_dataset(files[0]).load()
    expected = sg.holdout(sg.learners.RLS(), X, y, seeds=1, batch_size=7).scores["mse"]
    assert result["scores"]["set0"]["rls"] == pytest.approx(expected)
    assert "--protocol holdout" in cli("compare", files[0], "--batch-size", 5).err


def test_bonferroni_dunn_takes_a_named_control(files, cli):
    config = files[0].with_name("study.toml")
    config.write_text('posthoc = "bonferroni-dunn"\nlearners = ["sgd", "Baseline=mean"]')
    command = "compare", *files, "--config", config, "--learner", "R=rls:forgetting=0.99"
    result = json.loads(cli(*command, "--control", "R", "--json").out)
    assert list(result["scores"]["set0"]) == ["sgd", "Baseline", "R"]
    assert len(result["verdict"]["pairs"]) == 2
    assert "--control" in cli(*command).err
    assert "Did you mean 'Baseline'" in cli(*command, "--control", "Basline").err


def test_classification_suite_has_per_seed_scores_and_deviations(cli):
    command = "compare", "--task", "classification", "--seeds", 2, "--decimals", 3
    command += "--learner", "majority", "--learner", "last"
    result = json.loads(cli(*command, "--json").out)
    assert result["verdict"]["datasets"] >= 12
    scores = result["seed_scores"]["sea-abrupt"]["last"]
    assert (len(set(scores)), result["seeds"]) == (2, [0, 42])
    assert result["scores"]["sea-abrupt"]["last"] == pytest.approx(mean(scores))
    assert "identical" not in " ".join(result["notes"])
    output = cli(*command).out
    assert f"{mean(scores):.3f} ± {stdev(scores):.3f}" in output
    assert "Mean rank" in output


def test_example_writes_the_tables_and_figures_of_a_paper(cli, tmp_path, monkeypatch):
    for module in (curves_figure, comparison_figures):
        monkeypatch.setattr(module, "MAX_PANELS", 2)  # drawing dominates the test's time
    config = Path(__file__).parents[2] / "examples" / "classification_paper.toml"
    run = cli("compare", "--config", config, "--out", tmp_path, "--suite-rows", 200, "--seeds", 2)
    assert "failed" not in run.out
    latex = (tmp_path / "scores.tex").read_text()
    assert all(text in latex for text in (r"\pm", r"\textbf", "Mean rank", r"\label{tab:scores}"))
    for name in ("critical-difference", "metric-curves", "confusion-matrices"):
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    scores = pd.read_csv(tmp_path / "scores.csv", index_col="Dataset")
    assert scores.shape == (16, 11)
    by_seed = pd.read_csv(tmp_path / "seed-scores.csv").groupby(["dataset", "learner"])
    assert by_seed.kappa.mean()["sea-abrupt", "NB"] == pytest.approx(scores.NB["sea-abrupt"])
    # The window is longer than these streams, so the last point covers every row.
    curves = pd.read_csv(tmp_path / "metric-curves.csv").groupby(["dataset", "learner"])
    assert curves.kappa.last()["sea-abrupt", "NB"] == pytest.approx(scores.NB["sea-abrupt"])
    counts = pd.read_csv(tmp_path / "confusion.csv").groupby(["dataset", "learner"])["count"]
    assert set(counts.sum()) == {199}


def test_suite_is_added_to_files_and_is_generated_for_each_seed(files, cli):
    arguments = "compare", files[0], "--learner", "rls", "--suite-rows", 200, "--seeds", 2, "--json"
    assert "pass --suite" in cli(*arguments).err
    result = json.loads(cli(*arguments, "--suite").out)
    file_scores, *generated = result["seed_scores"].values()
    assert f"identical for 'rls' on {Path(files[0]).stem!r}," in result["notes"][0]
    assert len(set(file_scores["rls"])) == 1
    assert [len(set(scores["rls"])) for scores in generated] == [2] * len(sg.data.suite(rows=200))


@pytest.mark.parametrize(
    "spec", ["frozen:model (1).sg", "frozen:allow_pickle=false,file='model (1).sg'"]
)
def test_frozen_model_is_relative_to_the_experiment_file(spec, files, cli, tmp_path):
    directory = tmp_path / "Ann's study, 2"
    directory.mkdir()
    X, y = sg.data.read_dataset(files[0]).load()
    sg.save(sg.learners.RLS().partial_fit(X, y), directory / "model (1).sg")
    (directory / "study.toml").write_text(f'learners = ["{spec}", "mean"]')
    run = cli("compare", files[0], "--config", directory / "study.toml", "--json")
    [scores] = json.loads(run.out)["scores"].values()
    assert scores[spec] < scores["mean"]


def test_undefined_metric_has_empty_cells_and_one_note(cli):
    arguments = "--learner", "naive-bayes", "--learner", "last", "--suite-rows", 200
    output = cli("compare", "--metric", "f1", *arguments).out
    assert "nan" not in output.split()
    assert output.count("not ranked: f1 is undefined") == 1


def test_interrupt_explains_how_to_resume(files, cli, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("streamgauge.experiment.compare.execute_runs", interrupt)
    run = cli("compare", files[0], "--out", tmp_path / "results")
    assert run.status == 130
    assert "Repeat the command to resume" in run.err
