"""NumPy oracles for the unscaled linear rules. Each returns ``[intercept, *coefficients]``."""

import numpy as np


def add_bias_column(X, intercept=True):
    return np.column_stack([np.full(len(X), float(intercept)), X])


def split_batches(X, y, batch_size):
    starts = range(0, len(y) - batch_size + 1, batch_size)
    return [(X[i : i + batch_size], y[i : i + batch_size]) for i in starts]


def fit_sgd(X, y, rate, l1=0.0, l2=0.0):
    w, b = np.zeros(X.shape[1]), 0.0
    for x, target in zip(X, y, strict=True):
        e = target - (w @ x + b)
        w, b = w + rate * (2 * e * x - 2 * l2 * w - l1 * np.sign(w)), b + 2 * rate * e
    return np.r_[b, w]


def fit_normalized_sgd(X, y, final_gain):
    theta, squared_norms = np.zeros(X.shape[1] + 1), []
    for t, (x, target) in enumerate(zip(add_bias_column(X), y, strict=True), 1):
        squared_norms.append(x @ x)
        gain = final_gain + (0.5 - final_gain) / (1 + t / (5 * len(x)))
        theta += 2 * gain / (x @ x + np.mean(squared_norms)) * (target - theta @ x) * x
    return theta


def fit_mini_batch(X, y, rate, batch_size):
    theta = np.zeros(X.shape[1] + 1)
    for rows, targets in split_batches(add_bias_column(X), y, batch_size):
        theta += 2 * rate / batch_size * (targets - rows @ theta) @ rows
    return theta


def fit_weighted_ridge(X, y, forgetting, penalty, intercept=True):
    """Minimize the objective of RLS in closed form."""
    Z, weights = add_bias_column(X, intercept), forgetting ** np.arange(len(y) - 1, -1, -1.0)
    ridge = forgetting ** len(y) * penalty * np.eye(Z.shape[1])
    return np.linalg.solve(Z.T * weights @ Z + ridge, Z.T * weights @ y)


def fit_passive_aggressive(X, y, C, epsilon, variant):
    theta = np.zeros(X.shape[1] + 1)
    for x, target in zip(add_bias_column(X), y, strict=True):
        e = target - theta @ x
        loss = max(0, abs(e) - epsilon)
        step_sizes = {
            "pa": loss / (x @ x),
            "pa-i": min(C, loss / (x @ x)),
            "pa-ii": loss / (x @ x + 1 / (2 * C)),
        }
        theta += step_sizes[variant] * np.sign(e) * x
    return theta


def fit_olr_wa(X, y, batch_size, base_weight):
    """Average the unit normals of two hyperplanes, through a point of their intersection."""
    theta = None
    for rows, targets in split_batches(add_bias_column(X), y, batch_size):
        batch_theta = np.linalg.lstsq(rows, targets, rcond=None)[0]
        if theta is None:
            theta = batch_theta
            continue
        normals = np.array([np.r_[theta[1:], -1], np.r_[batch_theta[1:], -1]])
        point = np.linalg.lstsq(normals, -np.array([theta[0], batch_theta[0]]), rcond=None)[0]
        unit_normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        normal = base_weight * unit_normals[0] + (1 - base_weight) * unit_normals[1]
        theta = np.r_[-normal @ point, normal[:-1]] / -normal[-1]
    return theta
