"""The tables of a comparison."""

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.report.pages.comparison_tables import build_score_table


def test_mean_rank_row_omits_the_datasets_that_the_verdict_omits():
    X = np.random.default_rng(0).normal(size=(200, 2))
    labels = {"a": X[:, 0] > 0, "b": X[:, 1] > 0, "copy": X[:, 0] > 0, "three": np.arange(200) % 3}
    datasets = {name: (X, y) for name, y in labels.items()}
    result = sg.compare(["softmax", "last"], datasets, metric="f1", jobs=1)
    footer = [float(str(cell)) for cell in build_score_table(result).rows[-1][1:]]
    assert footer == pytest.approx([result.verdict.mean_ranks[name] for name in result.learners])
