import json
from functools import partial

import pandas as pd
import pytest

from streamgauge.papers.regression import study as regression_study
from streamgauge.papers.regression.settings import PUBLISHED_SCORES

DETERMINISTIC_LEARNERS = ("LMS", "RLS", "PA", "OLR-WA")


@pytest.fixture
def small_pcdd_models(monkeypatch):
    monkeypatch.setattr("streamgauge.papers.pcdd.methods.STUMP_COUNT", 3)
    monkeypatch.setattr("streamgauge.papers.pcdd.methods.DDAL_MARGINS", (0.7, 0.9))


def test_online_regression_reproduces_table_ii(shared, cli, tmp_path):
    result = cli(
        "reproduce", "online-regression", "--data", shared / "paper", "--json", "--out", tmp_path
    )
    study = json.loads(result.out)
    assert list(study["scores"]) == list(PUBLISHED_SCORES)
    for dataset, published in PUBLISHED_SCORES.items():
        sampling_tolerance = {"rel": 0.25 if dataset in ("DS1", "DS2") else 0.08}
        for learner, expected in published.items():
            tolerance = {"abs": 2e-5} if learner in DETERMINISTIC_LEARNERS else sampling_tolerance
            assert study["scores"][dataset][learner] == pytest.approx(expected, **tolerance)
    assert study["verdict"]["mean_ranks"]["OLR-WA"] == 1.25
    assert "OLR-WA" in (tmp_path / "report.html").read_text()


@pytest.mark.filterwarnings("error::UserWarning")  # the paper's batch sizes must not warn
def test_online_regression_prints_measured_and_published_scores(cli, monkeypatch):
    run_small_study = partial(regression_study.run_study, datasets=["DS1", "DS2"])
    monkeypatch.setattr(regression_study, "run_study", run_small_study)
    result = cli("reproduce", "online-regression", "--protocol", "fair")
    assert result.status == 0
    for text in ("DS2, measured", "DS2, published", "Ridge", "Iman-Davenport"):
        assert text in result.out


def test_data_directory_without_the_files_is_rejected(cli, tmp_path):
    result = cli("reproduce", "online-regression", "--data", tmp_path)
    assert result.status == 2
    assert "does not contain insurance.csv" in result.err


@pytest.mark.usefixtures("small_pcdd_models")
def test_pcdd_reproduces_the_detection_rates(cli, tmp_path):
    result = cli("reproduce", "pcdd", "--rows", 30_000, "--seed", 1, "--json", "--out", tmp_path)
    study = json.loads(result.out)
    rates = pd.DataFrame(study["rates"])
    assert len(rates.groupby(["scenario", "method", "fold"])) == len(rates) == 45
    means = rates.groupby(["method", "scenario"]).mean()
    pcdd_rates = means.detection_rate["pcdd"][["gradual", "recurring", "sudden"]]
    assert (pcdd_rates >= [0.92, 0.95, 0.95]).all()
    assert means.detection_rate["rank"].min() >= 0.99
    assert means.miss_rate["rank"].max() <= 0.01
    assert study["tests"]["measured"]["paired_t"]["t"] > 0
    file_names = {path.name for path in tmp_path.iterdir()}
    assert file_names >= {"report.html", "detection-rate.png", "error-rate.pdf"}


@pytest.mark.parametrize(("name", "value"), [("rows", 100), ("rows", 10**9), ("seed", -1)])
def test_invalid_pcdd_option_is_rejected(cli, name, value):
    result = cli("reproduce", "pcdd", f"--{name}={value}")
    assert (result.status, result.out) == (2, "")
    assert f"{name} must be" in result.err
