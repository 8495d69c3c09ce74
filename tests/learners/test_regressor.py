"""With default parameters, every regressor is robust to unscaled and corrupted columns."""

import csv

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.learners import LastValue, RunningMean
from tests.learners.datasets import LEARNER_CLASSES

REGRESSOR_CLASSES = [
    cls
    for cls in LEARNER_CLASSES
    if cls.task == "regression" and cls not in (RunningMean, LastValue)
]


@pytest.fixture(params=REGRESSOR_CLASSES, ids=lambda cls: cls.__name__)
def learner_class(request):
    return request.param


@pytest.fixture(scope="module")
def real_datasets(shared):
    with (shared / "catalog.csv").open() as catalog:
        entries = [row for row in csv.DictReader(catalog) if row["file"].startswith("regression/")]
    assert len(entries) == 13
    return {
        entry["file"]: sg.data.read_dataset(shared / entry["file"], target=entry["target"]).load()
        for entry in entries
    }


def compute_relative_mse(learner_class, X, y):
    """Return the prequential MSE divided by the running mean's, without the first row."""
    model_mse, baseline_mse = (
        np.nanmean((sg.prequential(cls(), X, y).predictions[1:] - y[1:]) ** 2)
        for cls in (learner_class, RunningMean)
    )
    return model_mse / baseline_mse


def corrupt_columns(X, corruption, rng):
    row_count = len(X)
    match corruption:
        case "early outlier":
            X[2, 0] = 1e12
        case "outliers":
            X[rng.random(X.shape) < 0.002] = 1e9
        case "infinities":
            X[::97, 1], X[5::89, 2] = np.inf, -1e300
        case "mixed scales":
            X *= [1e-9, 1, 1e12]
        case "redundant columns":
            X = np.column_stack([X, X[:, 0], np.tile([0, np.nan, 0.1], (row_count, 1))])
        case "variance jump":
            column = np.r_[np.zeros(3000), 1e-9, rng.normal(0, 1e6, row_count - 3001)]
            X = np.column_stack([X, column])
        case _:
            raise ValueError(corruption)
    return X


def test_mse_is_at_most_twice_the_baseline_on_real_datasets(learner_class, real_datasets):
    ratios = {
        name: compute_relative_mse(learner_class, *data) for name, data in real_datasets.items()
    }
    assert {name: ratio for name, ratio in ratios.items() if not ratio <= 2} == {}


def test_nearly_as_many_columns_as_rows(learner_class):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 200)), rng.normal(size=300)
    assert compute_relative_mse(learner_class, X, y) < 2


def test_column_with_a_large_offset(learner_class):
    i = np.arange(200)
    model = learner_class().fit((1000 + i % 50)[:, None], 10 + i % 3)
    assert model.predict_one([1025]) == pytest.approx(11, abs=1)


def test_missing_values_are_counted_and_tolerated(learner_class):
    x = np.arange(500.0) % 10
    y = 2 * x
    x[100], y[200] = np.nan, np.nan
    model = learner_class()
    summary = sg.prequential(model, x[:, None], y).summary
    assert (summary.missing_cells, summary.missing_targets, summary.rows) == (1, 1, 498)
    assert model.predict_one([3]) == pytest.approx(6, abs=0.3)


def test_category_that_appears_late_is_learned(learner_class):
    rng = np.random.default_rng(0)
    color = np.r_[rng.choice(["red", "blue"], 5000), rng.choice(["red", "blue", "gold"], 3000)]
    x = rng.normal(size=8000)
    y = x + 3 * (color == "red") - 5 * (color == "gold") + rng.normal(0, 0.1, 8000)
    model = learner_class()
    result = sg.prequential(model, {"x": x, "color": color}, y)
    assert np.abs(result.predictions[5000:]).max() < 15
    assert model.predict_one({"x": 0, "color": "gold"}) == pytest.approx(-5, abs=1)
    for category in ("unseen", None):
        assert model.predict_one({"x": 0, "color": category}) == pytest.approx(y.mean(), abs=1)


@pytest.mark.parametrize(
    "corruption",
    [
        "early outlier",
        "outliers",
        "infinities",
        "mixed scales",
        "redundant columns",
        "variance jump",
    ],
)
def test_corrupted_columns_are_learned(learner_class, corruption):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(5000, 3))
    y = 100 + X @ [3, -2, 1] + rng.normal(0, 0.5, 5000)
    assert compute_relative_mse(learner_class, corrupt_columns(X, corruption, rng), y) < 0.4


def test_target_outlier_has_no_lasting_effect(learner_class):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(3000, 3))
    y = X @ [3, -2, 1] + rng.normal(0, 0.5, 3000)
    y[1000] = 1e9
    errors = sg.prequential(learner_class(), X, y).predictions - y
    assert np.mean(errors[1500:] ** 2) < 0.5


def test_uninformative_features_barely_increase_the_mse(learner_class):
    rng = np.random.default_rng(3)
    X, y = rng.standard_t(3, size=(3000, 30)), rng.normal(size=3000)
    assert compute_relative_mse(learner_class, X, y) < 1.4


def test_predictions_are_scale_equivariant(learner_class):
    rng = np.random.default_rng(4)
    X = rng.normal(size=(600, 3))
    y = X @ [3, -2, 1] + rng.normal(size=600)
    expected = sg.prequential(learner_class(), X, y).predictions
    scaled = sg.prequential(learner_class(), X * [2.0**-20, 1, 2.0**30], y * 1024).predictions
    np.testing.assert_allclose(scaled / 1024, expected, atol=1e-9)
