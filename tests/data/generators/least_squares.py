"""Ordinary least squares with an intercept, for checking synthetic streams."""

import numpy as np


def fit_weights(X, y):
    return np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), y)[0]


def compute_mse(weights, X, y):
    return np.mean((X @ weights[:-1] + weights[-1] - y) ** 2)
