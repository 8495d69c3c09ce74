"""The critical-difference diagram, the pairwise matrix and the rank intervals."""

import re

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.report.figures.pair_matrix import plot_pair_matrix
from streamgauge.report.figures.rank_diagram import plot_rank_diagram, plot_rank_intervals
from streamgauge.report.figures.tradeoff import plot_tradeoff
from tests.report.drawing import draw_axes


def get_bar_positions(axes):
    return [list(line.get_xdata()) for line in axes.lines if line.get_gid() == "bar"]


def test_non_significant_pair_is_not_joined_across_significant_model():
    # C has few large wins over A, which balance its many small losses.
    rows = [[10, 9, 8]] * 40 + [[10, 9, 13]] * 8 + [[10, 19, 13]] * 8
    verdict = sg.rank(dict(zip("ABC", np.transpose(rows), strict=True)), "higher")
    assert verdict.models == ("A", "B", "C")
    assert [{*pair[:2]} for pair in verdict.pairs if not pair.significant] == [{"A", "C"}]
    assert verdict.groups == ()
    diagram = plot_rank_diagram(verdict)
    assert get_bar_positions(draw_axes(diagram)) == []
    assert re.search(r"no bar can join them: (A vs\. C|C vs\. A)", diagram.caption)
    outcomes = draw_axes(plot_pair_matrix(verdict)).collections[0].get_array()
    assert (outcomes == 0).filled(False).nonzero()[0].tolist() == [0, 2]
    assert not re.search(r"(?m)^(A .* better than .*C|C .* better than .*A)", str(verdict))


@pytest.mark.parametrize(("sign", "better"), [(1, "lower"), (-1, "higher")])
def test_bars_match_groups_and_best_model_is_on_the_left(sign, better):
    losses = np.random.default_rng(0).normal(0.5 * np.arange(6), 1, (20, 6))
    verdict = sg.rank(sign * losses, better)
    axes = draw_axes(plot_rank_diagram(verdict))
    expected = [[verdict.mean_ranks[model] for model in group] for group in verdict.groups]
    assert get_bar_positions(axes) == expected
    assert len(expected) > 1
    assert next(text for text in axes.texts if text.get_text() == "0").xy[0] < 1


def test_control_diagram_marks_significant_models():
    scores = {"better": [1] * 10, "control": [2] * 10, "tied": [2] * 10, "worse": [3] * 10}
    axes = draw_axes(plot_rank_diagram(sg.rank(scores, "lower", control="control")))
    (markers,) = (line for line in axes.lines if line.get_marker() == "o")
    assert sorted(markers.get_xdata()) == [1, 4]


@pytest.mark.parametrize("model_count", [2, 30])
def test_long_labels_do_not_overlap(model_count):
    indices = np.arange(model_count)
    names = [f"river.tree.HoeffdingAdaptiveTreeRegressor:grace_period={j}" for j in indices]
    scores = np.random.default_rng(0).normal(indices[:, None], 1, (model_count, 20))
    verdict = sg.rank(dict(zip(names, scores, strict=True)), "lower")
    for figure in (
        plot_rank_diagram(verdict),
        plot_pair_matrix(verdict),
        plot_rank_intervals(verdict),
        plot_tradeoff(verdict.mean_ranks, dict.fromkeys(names, 1e4)),
    ):
        axes = draw_axes(figure)
        labels = [t for t in [*axes.texts, *axes.get_yticklabels()] if "river" in t.get_text()]
        boxes = [label.get_window_extent() for label in labels]
        assert len(boxes) == model_count
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)
