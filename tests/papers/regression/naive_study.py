"""A NumPy implementation of the study's fair protocol that shares no code with streamgauge.

Each learner yields its weights, intercept first, after each batch.
"""

import numpy as np

SEEDS = (0, 42, 1337, 24601, 8675309)

# Batch size; SGD, MBGD and LMS rates; ORR and OLR (rate, penalty); RLS delta; PA C; OLR-WA weight.
HYPERPARAMETERS = {
    "DS1": (10, 0.01, 0.01, 0.01, (0.01, 0.1), (0.01, 0.1), 0.01, 0.1, 0.5),
    "DS2": (30, 0.01, 0.01, 0.01, (0.01, 0.1), (0.01, 0.1), 0.01, 0.1, 0.5),
    "DS3": (300, 0.001, 0.01, 0.001, (0.001, 0.1), (0.001, 0.1), 0.01, 0.1, 0.5),
    "DS4": (1000, 0.001, 0.01, 0.001, (0.001, 0.1), (0.001, 0.1), 0.01, 0.1, 0.5),
    "MCPD": (25, 0.01, 0.01, 0.01, (0.01, 0.1), (0.01, 0.1), 0.01, 0.1, 0.5),
    "1KC": (30, 0.01, 0.1, 0.1, (0.01, 0.01), (0.01, 0.001), 0.1, 0.01, 0.5),
    "KCHSD": (30, 1e-4, 0.01, 1e-4, (0.001, 0.001), (0.001, 1e-4), 0.01, 0.01, 0.9),
    "CCPP": (20, 0.01, 0.01, 1e-4, (0.01, 0.001), (0.01, 0.001), 0.01, 0.01, 0.5),
}


def fit_sgd(batches, rate, l2=0.0, l1=0.0):
    theta = np.zeros(batches[0][0].shape[1])
    for X, y in batches:
        for x, target in zip(X, y, strict=True):
            step = 2 * (target - theta @ x) * x
            if l1 or l2:
                step[1:] -= 2 * l2 * theta[1:] + l1 * np.sign(theta[1:])
            theta += rate * step
        yield theta


def fit_minibatch(batches, rate):
    theta = np.zeros(batches[0][0].shape[1])
    for X, y in batches:
        theta += 2 * rate / len(y) * (y - X @ theta) @ X
        yield theta


def fit_rls(batches, delta, forgetting=0.99):
    theta, P = np.zeros(batches[0][0].shape[1]), delta * np.eye(batches[0][0].shape[1])
    for X, y in batches:
        for x, target in zip(X, y, strict=True):
            u = P @ x
            s = forgetting + x @ u
            theta += u * (target - theta @ x) / s
            P = (P - np.outer(u, u) / s) / forgetting
        yield theta


def fit_passive_aggressive(batches, C):
    theta = np.zeros(batches[0][0].shape[1])
    for X, y in batches:
        for x, target in zip(X, y, strict=True):
            residual = target - theta @ x
            theta += max(0, abs(residual) - C) / (x @ x + 1 / (2 * C)) * np.sign(residual) * x
        yield theta


def fit_olr_wa(batches, base_weight):
    theta = None
    for X, y in batches:
        batch_theta = np.linalg.lstsq(X, y)[0]
        if theta is not None:
            old = base_weight / np.sqrt(1 + theta[1:] @ theta[1:])
            new = (1 - base_weight) / np.sqrt(1 + batch_theta[1:] @ batch_theta[1:])
            batch_theta = (old * theta + new * batch_theta) / (old + new)
        theta = batch_theta
        yield theta


def fit_ridge(batches, penalty, forgetting):
    """Solve the exponentially weighted normal equations, which RLS solves recursively."""
    gram, moments = penalty * np.eye(batches[0][0].shape[1]), 0.0
    for X, y in batches:
        weighted = X.T * forgetting ** np.arange(len(y))[::-1]
        gram = forgetting ** len(y) * gram + weighted @ X
        moments = forgetting ** len(y) * moments + weighted @ y
        yield np.linalg.solve(gram, moments)


def create_learners(dataset, batches, has_baselines):
    _, sgd_rate, mbgd_rate, lms_rate, ridge, lasso, delta, C, base_weight = HYPERPARAMETERS[dataset]
    learners = {
        "SGD": fit_sgd(batches, sgd_rate),
        "MBGD": fit_minibatch(batches, mbgd_rate),
        "LMS": fit_sgd(batches, lms_rate),
        "ORR": fit_sgd(batches, ridge[0], l2=ridge[1]),
        "OLR": fit_sgd(batches, lasso[0], l1=lasso[1]),
        "RLS": fit_rls(batches, delta),
        "PA": fit_passive_aggressive(batches, C),
        "OLR-WA": fit_olr_wa(batches, base_weight),
    }
    if has_baselines:
        learners |= {"RLS*": fit_ridge(batches, 0.01, 0.99), "Ridge": fit_ridge(batches, 0.01, 1.0)}
    return learners


def compute_naive_scores(dataset, load_data, has_baselines=True):
    """Return each learner's mean test MSE. ``load_data(seed)`` returns X and y."""
    batch_size, errors = HYPERPARAMETERS[dataset][0], {}
    for seed in SEEDS:
        X, y = load_data(seed)
        X = np.column_stack([np.ones(len(y)), X])
        test_folds = np.array_split(np.random.RandomState(seed).permutation(len(y)), 5)
        for fold, test in enumerate(test_folds):
            train = np.setdiff1d(np.arange(len(y)), test)
            order = np.random.RandomState([seed, fold]).permutation(train)[: 10 * batch_size]
            batches = [(X[rows], y[rows]) for rows in np.split(order, 10)]
            X_test, y_test = X[test], y[test]
            for name, weights in create_learners(dataset, batches, has_baselines).items():
                curve = [np.mean((X_test @ theta - y_test) ** 2) for theta in weights]
                errors.setdefault(name, []).extend(curve)
    return {name: np.mean(values) for name, values in errors.items()}
