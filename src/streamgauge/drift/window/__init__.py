"""Detectors that test windows of rows against a reference."""
