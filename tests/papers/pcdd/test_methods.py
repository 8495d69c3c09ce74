import numpy as np

from streamgauge.papers.pcdd.methods import DDALParameters, evaluate_ddal
from streamgauge.papers.pcdd.streams import Rates


def test_ddal_detects_changes_in_consecutive_windows():
    y_true = np.array([0, 1, 0, 0])
    confidences = np.where(np.arange(2)[:, None] == y_true, 0.99, 0.6)[:, :, None]
    assert evaluate_ddal(y_true, confidences, DDALParameters()) == Rates(1, 0, 0, 0, 1, 0)
