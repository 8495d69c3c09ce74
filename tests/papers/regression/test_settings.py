import csv

import pytest

import streamgauge as sg
from streamgauge.papers.regression.settings import LEARNER_NAMES, PUBLISHED_SCORES


def test_published_scores_match_table_ii(shared):
    with (shared / "paper" / "table2.csv").open() as file:
        header, *rows = csv.reader(file)
    assert tuple(header[1:]) == LEARNER_NAMES
    assert {row[0]: list(map(float, row[1:])) for row in rows} == {
        dataset: list(scores.values()) for dataset, scores in PUBLISHED_SCORES.items()
    }


@pytest.mark.parametrize(("alpha", "critical_difference"), [(0.05, 3.712053), (0.10, 3.404648)])
def test_statistics_of_the_published_scores(alpha, critical_difference):
    verdict = sg.rank(PUBLISHED_SCORES, better="lower", posthoc="nemenyi", alpha=alpha).to_dict()
    actual = verdict["friedman"]["chi2"], verdict["friedman"]["f"], verdict["nemenyi_cd"]
    assert actual == pytest.approx((29.208333, 7.631415, critical_difference), abs=1e-6)
