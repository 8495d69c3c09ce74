"""Evaluation of drift detectors on streams with known changes."""
