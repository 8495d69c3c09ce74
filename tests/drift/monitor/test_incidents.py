"""The identifier, severity and resolution of each event."""

import json

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.drift import Change, Event, Monitor
from streamgauge.drift.monitor import incidents
from tests.drift.monitor.feeds import generate_gaussian


def generate_incidents():
    X = generate_gaussian(np.random.default_rng(0), 3, 6000)
    X[2200, 0] = 50
    X[2600:2660, 1] = X[2600, 1]
    X[3500:, 2] += 1.5
    return X[:2000], X[2000:]


def test_each_event_has_a_severity_and_one_later_resolution():
    reference, feed = generate_incidents()
    monitor = Monitor().fit(reference)
    events = monitor.update_many(feed[:1700])
    assert [(e.kind, e.severity) for e in events] == [
        ("spike", "warning"),
        ("stuck", "critical"),
        ("level", "warning"),
    ]
    assert monitor.open_incidents == (events[2],)
    assert not monitor.update_many(feed[1700:])
    resolutions = monitor.pop_resolutions()
    assert [r.event_id for r in resolutions] == [e.event_id for e in events]
    assert [r.reason for r in resolutions] == ["recovered", "recovered", "relearned"]
    assert all(r.row > e.row for r, e in zip(resolutions, events, strict=True))
    assert (monitor.open_incidents, monitor.pop_resolutions()) == ((), [])
    assert json.loads(json.dumps(resolutions[2].to_dict()))["reason"] == "relearned"


def test_incidents_do_not_depend_on_batches_or_restarts(tmp_path):
    reference, feed = generate_incidents()
    expected = Monitor().fit(reference)
    monitor, events = Monitor().fit(reference), []
    for batch in np.array_split(feed, 11):
        events += monitor.update_many(batch)
        sg.save(monitor, tmp_path / "monitor.sg")
        monitor = sg.load(tmp_path / "monitor.sg")
    assert events == expected.update_many(feed)
    assert monitor.pop_resolutions() == expected.pop_resolutions()


def test_event_id_depends_on_the_reference():
    reference, feed = generate_incidents()
    first, second = (
        Monitor().fit(rows).update_many(feed)[0] for rows in (reference, reference[1:])
    )
    assert (first.row, first.kind) == (second.row, second.kind)
    assert first.event_id != second.event_id


def test_incident_stays_open_without_relearning():
    reference, feed = generate_incidents()
    monitor = Monitor(relearn=False).fit(reference)
    assert monitor.update_many(feed)[-1:] == list(monitor.open_incidents)


def test_log_is_bounded(monkeypatch):
    monkeypatch.setattr(incidents, "MAX_OPEN_INCIDENTS", 2)
    monkeypatch.setattr(incidents, "MAX_RESOLUTIONS", 3)
    log, events = incidents.IncidentLog(), [Event(row, row) for row in range(10)]
    for event in events:
        log.open_incident(event)
    assert log.open_events == events[8:]
    expected = [(event.event_id, "expired") for event in events[5:8]]
    assert [(r.event_id, r.reason) for r in log.pop_resolutions()] == expected


@pytest.mark.parametrize(
    ("kind", "before", "after", "deviation", "expected"),
    [
        ("level", 10, 10.8, 2, "info"),
        ("level", 10, 9, 2, "warning"),
        ("level", 10, 16, 2, "critical"),
        ("level", 7, 7.001, 0, "critical"),
        ("spread", 1, 1.2, 1, "info"),
        ("spread", 2, 1, 2, "warning"),
        ("spread", 1, 0, 1, "critical"),
        ("missing", 0, 0.1, 1, "warning"),
        ("missing", 0, 1, 1, "critical"),
        ("correlation", 1, -1, 1, "warning"),
        ("new_column", 0, 1, 1, "info"),
    ],
)
def test_severity_follows_the_documented_rule(kind, before, after, deviation, expected):
    assert incidents.compute_severity(Change(("x",), kind, before, after), deviation) == expected
