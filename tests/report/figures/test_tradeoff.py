"""The figure of score against throughput."""

import numpy as np

from streamgauge.report.figures.tradeoff import plot_tradeoff
from tests.report.drawing import draw_axes


def test_caption_lists_omitted_models():
    figure = plot_tradeoff({"a": 1, "b": np.inf, "c": 2}, {"a": 10, "b": 10, "c": 99})
    assert figure.caption.endswith("finite score or throughput: b.")
    assert draw_axes(figure).collections[0].get_offsets().tolist() == [[10, 1], [99, 2]]
