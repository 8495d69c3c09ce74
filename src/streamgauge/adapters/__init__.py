"""Adapters from streamgauge's learners to other libraries' estimator interfaces."""

lazy from streamgauge.adapters.river import to_river

__all__ = ["to_river"]
