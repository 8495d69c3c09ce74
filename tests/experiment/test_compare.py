from dataclasses import replace

import numpy as np
import pytest
from river import ensemble, linear_model, preprocessing
from sklearn.linear_model import SGDRegressor

import streamgauge as sg
from streamgauge.experiment.entrants import Grid
from streamgauge.experiment.execution import plan


def test_scores_match_prequential_for_any_partition_size_and_job_count(files, monkeypatch):
    monkeypatch.setattr(plan, "MAX_PARTITION_ROWS", 70)
    serial, parallel = (sg.compare(["rls", "sgd"], files, delay=5, jobs=jobs) for jobs in (1, 2))
    assert serial.scores == parallel.scores
    X, y = sg.data.read_dataset(files[1]).load()
    expected = sg.prequential(sg.learners.RLS(), X, y, delay=5).scores["mse"]
    assert serial.scores["set1"]["rls"] == pytest.approx(expected, rel=1e-12)
    assert serial.rows == {"set0": 294, "set1": 294, "set2": 294}


def test_folds_and_seeds_are_averaged_before_ranking(files):
    result = sg.compare(["rls", "mean"], files, protocol="holdout", folds=3, seeds=2)
    expected = sg.holdout(
        sg.learners.RLS(), *sg.data.read_dataset(files[0]).load(), folds=3, seeds=2
    )
    assert result.scores["set0"]["rls"] == pytest.approx(expected.scores["mse"])
    assert result.to_dict()["verdict"]["datasets"] == 3


def test_directory_is_expanded_to_its_data_files(files):
    (files[0].parent / "notes.md").write_text("not data")
    assert list(sg.compare("mean", files[0].parent).scores) == ["set0", "set1", "set2"]


def test_baselines_are_compared_even_if_not_requested():
    walk = np.random.default_rng(0).normal(size=500).cumsum()
    result = sg.compare(["rls"], {"walk": (np.ones((500, 1)), walk)})
    assert "rls scores worse than the last value on 'walk'." in result.notes


def test_duplicates_are_detected_across_column_types():
    X, y = np.arange(60.0).reshape(-1, 1), np.arange(60) % 3
    datasets = {"numbers": (X, y), "texts": ({"x": X[:, 0]}, y.astype(str)), "other": (X, y[::-1])}
    result = sg.compare(["majority", "last"], datasets, task="classification")
    assert "'texts' is not ranked: it is a duplicate of 'numbers'." in result.notes
    assert result.verdict.datasets == 2


def test_duplicate_datasets_are_ranked_once(files):
    result = sg.compare(["rls", "mean"], {"a": files[0], "copy": files[0], "b": files[1]})
    assert result.to_dict()["verdict"]["datasets"] == 2


def test_single_dataset_has_a_race_and_no_verdict():
    data = sg.data.recurring_regimes("regression", order="A", rows_each=3000)
    result = sg.compare(["mean", "rls"], data)
    assert (result.verdict, result.race.leader) == (None, "rls")


def test_tuning_uses_only_unscored_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    noise = rng.normal(size=2000)
    grid = Grid("rls", {"forgetting": [0.8, 1.0]})
    # The coefficient changes sign every 50 scored rows, which would favor forgetting=0.8.
    signs = np.where(np.arange(2000) < 400, 1, (-1) ** (np.arange(2000) // 50))
    result = sg.compare({"tuned": grid, "mean": "mean"}, (X, 5 * X[:, 0] * signs + noise), tune=400)
    assert result.outcomes["data"]["tuned"].chosen == "forgetting=1.0"
    assert result.rows == {"data": 1600}


@pytest.mark.parametrize(("delay", "unlabeled_rows"), [(0, 0), (20, 0), (2, 5)])
def test_rows_before_the_first_label_are_not_scored(delay, unlabeled_rows):
    X = np.random.default_rng(0).normal(size=(600, 1))
    y = np.where(np.arange(600) < unlabeled_rows, np.nan, 500 + X[:, 0])
    datasets, cold_start_rows = {"far": (X, y)}, unlabeled_rows + delay + 1
    result = sg.compare(["rls", "mean"], datasets, delay=delay)
    assert result.rows == {"far": 600 - cold_start_rows}
    assert result.scores["far"]["rls"] < 0.2 * result.scores["far"]["mean"]


def test_fitted_models_are_cloned_unfitted(files):
    X, y = sg.data.read_dataset(files[0]).load()
    factories = {
        "built_in": sg.learners.RLS,
        "pool": lambda: sg.Pool(sg.learners.RLS()),
        "sklearn": lambda: SGDRegressor(random_state=0),
        "river": lambda: preprocessing.StandardScaler() | linear_model.LinearRegression(),
        "ensemble": lambda: ensemble.EWARegressor([linear_model.PARegressor() for _ in range(2)]),
    }
    trained = {name: factory() for name, factory in factories.items()}
    for model in trained.values():
        sg.prequential(model, X, y)
    settings = {"protocol": "holdout", "folds": 2, "seeds": 1}
    expected = sg.compare(factories, files[0], **settings).scores["set0"]
    assert sg.compare(trained, files[0], **settings).scores["set0"] == expected
    single = sg.holdout(trained["built_in"], X, y, folds=2, seeds=1)
    assert single.scores["mse"] == pytest.approx(expected["built_in"])
    pretrained = sg.compare({"fitted": lambda: trained["built_in"]}, files[0], **settings)
    assert pretrained.scores["set0"]["fitted"] < expected["built_in"]


def test_grid_size_and_values_are_validated():
    with pytest.raises(sg.InputError, match="forgetting must be a non-empty list"):
        Grid("rls", {"forgetting": 0.9})
    with pytest.raises(sg.InputError, match="1,001 combinations"):
        Grid("rls", {"penalty": range(1, 1002)})


def test_identical_repeats_are_reported(files):
    spec = "river.tree.HoeffdingAdaptiveTreeRegressor"
    learners = {"fixed": f"{spec}:seed=1", "seeded": spec}
    result = sg.compare(learners, files[0], seeds=3)
    assert [len(set(scores)) for scores in result.seed_scores["set0"].values()] == [1, 3]
    assert any(note.startswith("The 3 repeats are identical for 'fixed',") for note in result.notes)


def test_race_is_withheld_if_it_contradicts_the_mean_over_seeds():
    data = sg.data.recurring_regimes("regression", order="A", rows_each=3000)
    result = sg.compare(["mean", "rls"], data)
    ((name, outcomes),) = result.outcomes.items()
    swapped = replace(result, outcomes={name: {"mean": outcomes["rls"], "rls": outcomes["mean"]}})
    assert (result.race.leader, swapped.race) == ("rls", None)
    assert "first seed" in swapped.explain_missing_test()
