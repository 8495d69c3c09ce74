"""The sliding-window kernel, compared with windows computed directly."""

import numpy as np
import pytest

from streamgauge.drift.monitor.checks.check_set import create_check_set
from streamgauge.drift.monitor.reference.model import fit_reference_model
from streamgauge.drift.monitor.reference.signals import compute_signals
from streamgauge.drift.monitor.window_sums import (
    ALARM_WINDOW,
    ROW_COUNT,
    bind_kernel,
    create_window_sums,
)
from tests.drift.monitor.feeds import generate_gaussian


@pytest.mark.kernel
@pytest.mark.parametrize("period", [None, 21])
@pytest.mark.parametrize("updates_baseline", [True, False])
def test_first_alarm_matches_direct_window_means(period, updates_baseline):
    X = generate_gaussian(np.random.default_rng(2), 2, 2500)
    X[1500:, 0] += 0.45
    model, feed = fit_reference_model(X[:800], [0, 1], set(), 1e5, period), X[800:]
    sums = create_window_sums(model, 0.0, updates_baseline)
    assert bind_kernel(model.signal_model, sums, create_check_set([], 0), feed)(0, len(feed)) == 0

    signals = compute_signals(model.signal_model, feed)
    scores = signals[model.scores.left_signal] * signals[model.scores.right_signal]
    scores -= model.means[:, None]
    alarms = []
    for window, length in enumerate(model.window_lengths[model.window_lengths < len(feed)]):
        test_count = min(max(length // 8, 1), 8)
        ends = np.arange(test_count, len(feed)) * length // test_count
        ends = ends if length % 8 else ends // 8 * 8
        for end in ends[ends <= len(feed)]:
            baseline_rows = 800 + updates_baseline * (end - length)
            baseline = updates_baseline * scores[:, : end - length].sum(axis=1) / baseline_rows
            shifts = scores[:, end - length : end].mean(axis=1) - baseline
            thresholds = np.where(shifts > 0, *model.thresholds[:, window])
            differences = np.diff(signals[model.scores.left_signal], prepend=0)
            roughness = (differences[:, end - length : end] ** 2).mean(axis=1)
            reference_roughness = np.where(model.roughness > 0, model.roughness, np.inf)
            thresholds *= np.sqrt(np.maximum(roughness / reference_roughness, 1))
            ratio = (np.abs(shifts) / thresholds).max() / np.sqrt(1 + length / baseline_rows)
            if ratio > 1:
                alarms.append((end, -ratio, window))
    end, negative_ratio, window = min(alarms)
    assert (sums.counters[ROW_COUNT], sums.counters[ALARM_WINDOW]) == (end, window)
    assert sums.threshold_ratios.max() == pytest.approx(-negative_ratio)
