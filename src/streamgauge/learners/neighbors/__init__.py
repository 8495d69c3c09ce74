"""Nearest-neighbor classification over a sliding window."""
