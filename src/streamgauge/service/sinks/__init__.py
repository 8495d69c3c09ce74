"""Sinks, which deliver the results of a processor."""
