"""Reproductions of the experiments of two papers."""
