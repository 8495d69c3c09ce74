import pytest

import streamgauge as sg
from streamgauge.papers.regression.datasets import generate_dataset, load_real_dataset
from streamgauge.papers.regression.study import run_study
from tests.papers.regression.naive_study import compute_naive_scores

# Scores under the fair protocol, in the order SGD, MBGD, LMS, ORR, OLR, RLS, PA, OLR-WA, RLS*,
# Ridge. They are not from the paper: a separate float64 prototype, which is not in this repository,
# computed them for this project. naive_study.py is too slow for these two datasets here, so only
# benchmarks/speed/study.py compares their first eight scores with it.
LARGE_DATASET_SCORES = {
    "DS3": (3167.46, 31801.6, 3167.46, 3670.2, 3155.97, 1635.6, 2280.66, 1155.69, 1534.38, 849.322),
    "DS4": (
        5540.32,
        31397.1,
        5540.32,
        5642.38,
        5448.61,
        12654.1,
        5475.43,
        3560.69,
        12662.9,
        3039.9,
    ),
}


@pytest.fixture(scope="module")
def fair_study(shared):
    return run_study("fair", shared / "paper")


def test_fair_protocol_matches_naive_implementation(fair_study, shared):
    loaders = {
        name: lambda seed, name=name: generate_dataset(name, seed) for name in ("DS1", "DS2")
    }
    for name in ("MCPD", "1KC", "KCHSD", "CCPP"):
        data = load_real_dataset(name, shared / "paper")[:2]
        loaders[name] = lambda seed, data=data: data
    for name, load_data in loaders.items():
        scores = fair_study.scores[name] | fair_study.baseline_scores[name]
        assert scores == pytest.approx(compute_naive_scores(name, load_data), rel=1e-6), name


def test_fair_protocol_matches_recorded_scores(fair_study):
    for name, expected in LARGE_DATASET_SCORES.items():
        scores = fair_study.scores[name] | fair_study.baseline_scores[name]
        assert tuple(scores.values()) == pytest.approx(expected, rel=1e-4), name
    assert fair_study.verdict.to_dict()["friedman"]["chi2"] == pytest.approx(29.8333, abs=1e-4)


@pytest.mark.parametrize("arguments", [{"protocol": "unknown"}, {"datasets": ["DS1", "unknown"]}])
def test_unknown_name_is_rejected(arguments):
    with pytest.raises(sg.InputError, match="'unknown'"):
        run_study(**arguments)
