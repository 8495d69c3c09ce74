"""The window tests of a group's series against a naive oracle."""

import numpy as np
import pytest

from streamgauge.drift.monitor.groups import signals as sig
from streamgauge.drift.monitor.groups import windows as win
from streamgauge.drift.monitor.groups.fitting import GroupSettings, fit_group_state
from streamgauge.drift.monitor.groups.runs import update_run


@pytest.mark.kernel
@pytest.mark.parametrize("block_count", [37, 48])
def test_snapshots_and_variance_ratios_match_the_definition(block_count):
    values = np.random.default_rng(0).normal(size=8 * block_count)
    types, groups = [sig.NUMERIC, sig.INTERVAL], np.zeros(len(values), dtype=np.int64)
    tests = fit_group_state(groups, values[:, None], types, GroupSettings(1e5, 0, 0)).tests
    lower, scale = tests.series[0, 0, [win.LOWER, win.SCALE]]
    scaled = np.clip((values - lower) * scale, 0, 1)

    for level in range(1, 5):
        spacing = 2 ** (level - 1)
        starts = [(block_count // spacing - k) * spacing for k in (1, 0)]
        for snapshot, start in zip(
            sorted(tests.snapshots[0, 0, level].tolist()), starts, strict=True
        ):
            baseline = scaled[: 8 * start]
            expected = [len(baseline), baseline.sum(), baseline.var()]
            assert snapshot[: win.INFLATION] == pytest.approx(expected)

    statistics = []
    for start in range(16, len(values), 8):
        baseline, window = scaled[:start], scaled[start : start + 8]
        variance = (baseline.var() + 0.3 / start) * (1 / 8 + 1 / start)
        statistics.append((window.mean() - baseline.mean()) ** 2 / variance)
    estimator = tests.pooled[0, 0, [win.TOTAL, win.WEIGHT]]
    assert estimator == pytest.approx([sum(statistics), len(statistics)])


@pytest.mark.kernel
def test_run_alarms_at_its_limit_which_then_doubles():
    run, blocks = np.array([0.0, 12.0]), np.ones((5, 8))
    blocks[0, 3] = blocks[2, 7] = 0
    assert [update_run(run, block) for block in blocks] == [False, True, False, False, False]
    assert run.tolist() == [17, 24]


@pytest.mark.kernel
def test_signals_match_the_definition():
    values = np.array([[1.0, 4.0, np.nan, 9.0, 9.0]])
    signals = sig.compute_signals(np.array([[0.0, 5.0, 0.0, 0.0, 0.0]]), sig.NUMERIC, values)
    expected = [
        [1, np.nan, 0, 0, 0],
        [4, 3, 0, 0, 0],
        [np.nan] * 4 + [1],
        [9, np.nan, 1, 0, 0],
        [9, 0, 1, 1, 0],
    ]
    np.testing.assert_array_equal(signals[0], expected)


@pytest.mark.kernel
@pytest.mark.parametrize("jumps", [(0.9, 0.8), (0.3, -0.3), (0.5, 0.01), (0.05, -0.9), (1.0, -0.2)])
@pytest.mark.parametrize("shift", [0.1, 2.0, 30.0, 1e4])
def test_exponent_is_the_legendre_transform_of_the_cumulant_function(jumps, shift):
    tilts = np.geomspace(1e-3, 300, 50_000)
    cumulants = sum((np.expm1(jump * tilts) - jump * tilts) / jump**2 for jump in jumps) / 2
    expected = min(2 * (tilts * shift - cumulants).max(), shift**2)
    assert win.compute_exponent(shift, *jumps) == pytest.approx(expected, rel=1e-3)
