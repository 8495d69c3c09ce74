"""Attribution of an alarm to the columns, or pairs of columns, that changed."""

from typing import NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.drift.monitor.reference import signals as sig
from streamgauge.drift.monitor.reference.model import ReferenceModel
from streamgauge.drift.monitor.reference.scores import CORRELATION, LEVEL

# Threshold ratios. Given an alarm, a ratio below 1 suffices to report a pair or a column, and a
# lower one to choose between explanations.
_MIN_PAIR_RATIO = 0.9
MIN_REPORTED_RATIO = 0.7
MIN_CANDIDATE_RATIO = 0.55


class Attribution(NamedTuple):
    """A shifted score, and the one or two monitored columns that it is attributed to."""

    score: int
    columns: tuple[int, ...]


def attribute_alarm(
    model: ReferenceModel, ratios: FloatArray, window_rows: FloatArray
) -> list[Attribution]:
    """Return an alarm's attributions in descending order of the scores' threshold ``ratios``."""
    scores = model.scores
    order = np.argsort(-ratios, kind="stable").tolist()
    candidates = [k for k in order if ratios[k] >= MIN_CANDIDATE_RATIO]
    top_scores: dict[int, int] = {}
    for k in candidates:
        if scores.kind[k] != CORRELATION:
            top_scores.setdefault(_find_shifted_column(model, k, window_rows), k)
    singles = {
        j: Attribution(k, (j,)) for j, k in top_scores.items() if ratios[k] >= MIN_REPORTED_RATIO
    }
    pairs = []
    for k in candidates:
        if scores.kind[k] != CORRELATION or ratios[k] < _MIN_PAIR_RATIO:
            continue
        pair = int(scores.first_column[k]), int(scores.second_column[k])
        # A change in one column also shifts its nonzero correlations.
        is_correlated = abs(model.means[k]) > 0.1
        causes = [
            j
            for j, score in top_scores.items()
            if j in pair and (is_correlated or ratios[score] > min(ratios[k], 1))
        ]
        if causes:
            singles[causes[0]] = Attribution(top_scores[causes[0]], (causes[0],))
        else:
            pairs.append(Attribution(k, pair))
            singles = {j: single for j, single in singles.items() if j not in pair}
    return sorted([*singles.values(), *pairs], key=lambda attribution: -ratios[attribution.score])


def _find_shifted_column(model: ReferenceModel, score: int, window_rows: FloatArray) -> int:
    """Return the column of ``score``.

    A residual depends on two columns, so return the one that is further from its reference mean.
    """
    layout, column = model.signal_model.layout, int(model.scores.first_column[score])
    if model.scores.kind[score] != LEVEL or model.scores.role[score] != sig.RESIDUAL:
        return column
    predictor = int(np.flatnonzero(layout[:, sig.COLUMN] == layout[column, sig.PREDICTOR])[0])
    pair = [column, predictor]
    signals = sig.compute_signals(model.signal_model, window_rows)
    normal_scores = signals[layout[pair, sig.OFFSET] + sig.NORMAL_SCORE]
    return pair[int(np.abs(normal_scores.mean(axis=1)).argmax())]
