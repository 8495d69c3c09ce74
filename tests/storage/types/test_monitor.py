"""Loading accepts every state that a monitor reaches, and rejects states that are unsafe."""

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.drift.monitor.reference import signals as sig
from streamgauge.drift.monitor.window_sums import SLOT_COUNT


def generate_rows():
    """Return 600 reference rows, then a feed with several overlapping changes."""
    rng = np.random.default_rng(0)
    x = np.convolve(rng.normal(size=2000), [1, 0.6, 0.3], "same")
    x[800:] += 5
    x[950:1100] += 80
    return [
        {
            "category": "new" if i > 1400 else str(rng.integers(3)),
            "x": x[i],
            "id": i,
            "initially_missing": None if i < 700 else "text",
        }
        for i in range(2000)
    ]


@pytest.mark.parametrize("parameters", [{"relearn": 50}, {"relearn": False}, {"period": 7}])
@pytest.mark.filterwarnings("ignore::streamgauge.drift.ShortReferenceWarning")
def test_saving_at_any_row_preserves_events(parameters, tmp_path):
    rows, events = generate_rows(), []
    monitor = sg.drift.Monitor(**parameters).fit(rows[:600])
    for i, row in enumerate(rows[600:]):
        if i % 61 == 0:
            sg.save(monitor, tmp_path / "monitor.sg")
            monitor = sg.load(tmp_path / "monitor.sg")
        events += filter(None, [monitor.update(row)])
    assert len(events) >= 3
    assert events == sg.drift.Monitor(**parameters).fit(rows[:600]).update_many(rows[600:])


CORRUPTIONS = {
    "category codes in buffer": lambda monitor: monitor._engine._buffer[:, 0].fill(5000),
    "category codes in reference": lambda monitor: monitor._engine._state.reference[:, 0].fill(-1),
    "category_lookup": lambda monitor: (
        monitor._engine._state.model.signal_model.category_lookup.fill(6)
    ),
    "predictors": lambda monitor: monitor._engine._state.model.signal_model.layout[
        :, sig.PREDICTOR
    ].fill(9),
    "signal indices": lambda monitor: monitor._engine._state.window_sums.left_signal.fill(1000),
    "slot counts": lambda monitor: monitor._engine._state.window_sums.test_schedule[
        :, SLOT_COUNT
    ].fill(9),
    "categorical in the schema": lambda monitor: monitor._engine.schema.category_codes.clear(),
    "deadlines": lambda monitor: monitor._engine.schedule.set_deadline("recalibrate", 0),
    "relearn deadline": lambda monitor: monitor._engine.schedule.set_deadline("relearn", 33),
    "unknown tasks": lambda monitor: monitor._engine.schedule.set_deadline("other", 100),
    "rows must be": lambda monitor: setattr(monitor, "rows", 2**40),
    "period must be": lambda monitor: setattr(monitor, "period", -1),
    "missing fields": lambda monitor: delattr(monitor._engine, "_buffer"),
}


@pytest.mark.parametrize("message", CORRUPTIONS)
def test_unsafe_state_is_rejected(message, tmp_path):
    monitor = sg.drift.Monitor().fit(generate_rows()[:600])
    CORRUPTIONS[message](monitor)
    sg.save(monitor, tmp_path / "monitor.sg")
    with pytest.raises(sg.InputError, match=message):
        sg.load(tmp_path / "monitor.sg")
