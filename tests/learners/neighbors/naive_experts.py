"""The six neighbor votes and their metric learning, by sorting and numerical differentiation."""

import numpy as np

from tests.learners.datasets import compute_running_stds


def compute_smooth_votes(distances, spread):
    return np.exp(-3 * (distances - distances[0]) / spread)


def predict_naive_experts(X, y, start):
    """Return each expert's probabilities for the rows from ``start``, and the final weights.

    The column weights are 1 until that row.
    """
    one_hot, weights, mean_square, outputs = np.eye(y.max() + 1)[y], np.ones(X.shape[1]), None, []
    stds = compute_running_stds(X)
    for i in range(start, len(y)):
        differences, votes = np.abs(X[:i] - X[i])[::-1] / stds[i - 1], []
        for length in (32, 256, 2048):
            nearest = np.argsort(differences[:length] @ weights, kind="stable")[:16]
            distances, labels = differences[nearest] @ weights, one_hot[:i][::-1][nearest]
            spread = np.ptp(distances)
            votes += [compute_smooth_votes(distances, spread) @ labels]
            votes += [(distances[0] / distances) ** 8 @ labels]
        outputs.append(votes / np.sum(votes, axis=1, keepdims=True))
        if 0 < labels[:, y[i]].sum() < 16:
            # The update uses the standard deviations that include this row.
            terms = weights * differences[nearest] * stds[i - 1] / stds[i]
            gradient = compute_gradient(distances, terms, labels[:, y[i]])
            square = np.mean(gradient**2)
            mean_square = square if mean_square is None else 0.99 * mean_square + 0.01 * square
            weights = weights * np.exp(-np.clip(0.02 * gradient / np.sqrt(mean_square), -0.3, 0.3))
            weights = 0.999 * weights / weights.mean() + 0.001
    return np.array(outputs), weights


def compute_gradient(distances, terms, is_correct):
    """Differentiate the loss by the log weights. The neighbors and their spread are constant."""

    def compute_loss(step):
        votes = compute_smooth_votes(distances + terms @ np.expm1(step), np.ptp(distances))
        return -np.log(votes @ is_correct / votes.sum() + 0.1)

    steps = 1e-6 * np.eye(terms.shape[1])
    return np.array([compute_loss(step) - compute_loss(-step) for step in steps]) / 2e-6
