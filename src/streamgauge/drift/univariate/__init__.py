"""Drift detectors for a univariate series, such as the losses of a model."""
