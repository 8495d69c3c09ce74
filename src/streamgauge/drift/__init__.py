"""Drift detectors for the columns of a table and for the errors of a model."""

lazy from streamgauge.drift.event import Change, Event, Resolution
lazy from streamgauge.drift.monitor.detector import Monitor
lazy from streamgauge.drift.monitor.reference.validation import ShortReferenceWarning
lazy from streamgauge.drift.protocol import Detector
lazy from streamgauge.drift.univariate.adwin import ADWIN
lazy from streamgauge.drift.univariate.ddm import DDM
lazy from streamgauge.drift.univariate.page_hinkley import PageHinkley
lazy from streamgauge.drift.window.ddal import DDAL
lazy from streamgauge.drift.window.pcdd import PCDD
lazy from streamgauge.drift.window.rank_window import WindowTest

__all__ = [
    "ADWIN",
    "DDAL",
    "DDM",
    "PCDD",
    "Change",
    "Detector",
    "Event",
    "Monitor",
    "PageHinkley",
    "Resolution",
    "ShortReferenceWarning",
    "WindowTest",
]
