"""A Hoeffding tree that stores its leaves' rows, and recomputes every statistic from them.

It supports numeric columns without missing values.
"""

import numpy as np
from scipy.special import expit, softmax
from scipy.stats import entropy

from tests.learners.datasets import compute_running_stds


class NaiveNode:
    """A node whose leaves observe the columns that ``select_columns()`` returns."""

    def __init__(self, inherited, select_columns):
        self.inherited, self.select_columns = inherited, select_columns
        self.columns, self.split = select_columns(), None
        self.rows = [[] for _ in inherited]  # by class: the values, weight and column variances
        self.last_attempt = self.bayes_lead = 0

    def find_leaf(self, x):
        if self.split is None:
            return self
        column, threshold, left, right = self.split
        return (right if x[column] > threshold else left).find_leaf(x)

    def get_observed_weights(self):
        return np.array([sum(weight for _, weight, _ in rows) for rows in self.rows], float)

    def get_class_weights(self):
        return self.inherited + self.get_observed_weights()

    def fit_gaussian(self, k):
        """Return a class's values, means and variances, and the columns' variances."""
        values, weights, column_variances = map(np.array, zip(*self.rows[k], strict=True))
        means = np.average(values, 0, weights)
        variances = (weights @ (values - means) ** 2 + 0.01 * column_variances[-1]) / weights.sum()
        return values, means, variances, column_variances[-1]

    def predict_naive_bayes(self, x):
        weights, logits = self.get_class_weights(), np.full(len(self.rows), -np.inf)
        if not any(self.rows):
            return weights / weights.sum()
        for k in np.flatnonzero(self.get_observed_weights()):
            _, means, variances, column_variances = self.fit_gaussian(k)
            j = [column for column in self.columns if column_variances[column] > 0]
            squared_z = np.minimum((x - means)[j] ** 2 / variances[j], 36)
            log_ratios = np.log(variances[j] / column_variances[j])
            logits[k] = np.log(weights[k]) - 0.5 * np.sum(squared_z + log_ratios)
        return softmax(logits)

    def find_best_split(self, column, gaussians):
        """Return the gain, the column, the threshold and the class weights of each side."""
        totals, best = self.get_observed_weights(), (0, column, None, None)
        all_values = np.concatenate([values[:, column] for values, *_ in gaussians.values()])
        for threshold in np.linspace(all_values.min(), all_values.max(), 14)[1:-1]:
            left = np.zeros(len(totals))
            for k, (values, means, variances, _) in gaussians.items():
                if threshold >= values[:, column].max():
                    left[k] = totals[k]
                elif threshold >= values[:, column].min():
                    z = (threshold - means[column]) / np.sqrt(variances[column])
                    left[k] = totals[k] * expit(1.702 * z)
            sides = np.array([left, np.maximum(totals - left, 0)])
            fractions = sides.sum(axis=1) / totals.sum()
            if fractions.min() >= 0.01:
                entropies = entropy([totals, *sides], base=2, axis=1)
                gain = entropies[0] - fractions @ entropies[1:]
                best = (gain, column, threshold, sides) if gain > best[0] else best
        return best

    def attempt_split(self, delta, tau, gain_range):
        totals = self.get_observed_weights()
        self.last_attempt = totals.sum()
        gaussians = {k: self.fit_gaussian(k) for k in np.flatnonzero(totals)}
        candidates = [self.find_best_split(column, gaussians) for column in self.columns]
        (gain, column, threshold, sides), second, *_ = sorted(candidates, key=lambda c: -c[0])
        bound = gain_range * np.sqrt(np.log(1 / delta) / (2 * totals.sum()))
        if gain > 1e-9 and (gain - second[0] > bound or bound < tau):
            children = [NaiveNode(side, self.select_columns) for side in sides]
            self.split = column, threshold, *children


def predict_naive_tree(X, y, grace_period, delta, tau):
    """Return the prequential majority-class probabilities, from the second row."""
    root, probabilities = NaiveNode(np.zeros(y.max() + 1), lambda: range(X.shape[1])), []
    stds = compute_running_stds(X)
    for i, (x, label) in enumerate(zip(X, y, strict=True)):
        leaf = root.find_leaf(x)
        if i:
            probabilities.append(leaf.get_class_weights() / leaf.get_class_weights().sum())
        leaf.rows[label].append((x, 1, stds[i] ** 2))
        observed = leaf.get_observed_weights()
        if observed.sum() % grace_period == 0:
            leaf.attempt_split(delta, tau, np.log2(np.count_nonzero(observed)))
    return np.array(probabilities)
