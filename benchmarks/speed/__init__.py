"""Timings beside a peer. Each module has ``run()``, which yields `Timing` rows."""
