"""Saved models, atomic writes and the manifest of output files."""
