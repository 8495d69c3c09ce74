"""An oracle for Blend's boosted trees: recursive greedy splitting, and backfitting."""

import math

import numpy as np

TREE_COUNT, DEPTH, PENALTY, SHRINKAGE = 24, 6, 5.0, 0.4


class Node:
    def __init__(self, value=0.0):
        self.value, self.online_value, self.split = value, 0.0, None

    def find_leaf(self, x):
        if self.split is None:
            return self
        feature, threshold, left, right = self.split
        return (right if x[feature] > threshold else left).find_leaf(x)


def compute_score(z, w):
    return (w @ z) ** 2 / (w.sum() + PENALTY)


def grow_tree(X, z, w, thresholds, gains, scale, depth=0):
    """Fit ``z``. ``thresholds`` maps a feature to its candidates; ``gains`` sums its gains."""
    node = Node(scale * SHRINKAGE * (w @ z) / (w.sum() + PENALTY))
    best_gain, best_split = 0.0, None
    for j, candidates in thresholds.items() if depth < DEPTH and len(z) > 1 else ():
        is_right = X[:, j] > candidates[:, None]
        scores = sum((m @ (w * z)) ** 2 / (m @ w + PENALTY) for m in (is_right, ~is_right))
        for threshold, gain in zip(candidates, scores - compute_score(z, w), strict=True):
            if gain > best_gain + 1e-9:
                best_gain, best_split = gain, (j, threshold)
    if best_split is not None:
        j, threshold = best_split
        gains[j] += best_gain
        children = [
            grow_tree(X[m], z[m], w[m], thresholds, gains, scale, depth + 1)
            for m in (X[:, j] <= threshold, X[:, j] > threshold)
        ]
        node.split = j, threshold, *children
    return node


class NaiveBoosting:
    """Boosted trees for a target with a known mean and standard deviation."""

    def __init__(self, column_count, mean=0.0, std=1.0, slot_count=2048):
        self.mean, self.std, self.slot_count = mean, std, slot_count
        self.trees, self.slots = [Node() for _ in range(TREE_COUNT)], {}
        self.importance, self.priority = np.ones(column_count), np.ones(column_count)
        self.row_count = self.last_refit = self.refit_count = 0

    def predict(self, x):
        leaves = [tree.find_leaf(np.where(np.isnan(x), -np.inf, x)) for tree in self.trees]
        return self.mean + sum(leaf.value + leaf.online_value for leaf in leaves)

    def learn(self, x, y, weight=1.0):
        step = min(0.2 * weight, 1) * (y - self.predict(x)) / TREE_COUNT
        x = np.where(np.isnan(x), -np.inf, x)
        for tree in self.trees:
            tree.find_leaf(x).online_value += step
        self.slots[self.row_count % self.slot_count] = x, y, weight
        self.row_count += 1
        if self.row_count - self.last_refit >= max(len(self.slots) // 16, 12):
            self.refit_oldest_tree()
            self.last_refit, self.refit_count = self.row_count, self.refit_count + 1

    def refit_oldest_tree(self):
        X, y, w = map(np.array, zip(*self.slots.values(), strict=True))
        oldest = self.refit_count % TREE_COUNT
        others = self.trees[:oldest] + self.trees[oldest + 1 :]
        fitted = np.array([sum(tree.find_leaf(x).value for tree in others) for x in X])
        z = np.clip((y - self.mean - fitted) / self.std, -10, 10)

        selected = np.argsort(-self.priority, kind="stable")[:6]
        self.priority[selected] = 0
        self.priority += self.importance + 0.1 / len(self.priority)
        positions = 31 * self.refit_count + np.arange(31)
        sample = (positions * ((math.sqrt(5) - 1) / 2) % 1 * len(X)).astype(int)
        thresholds = {j: np.sort(X[sample, j]) for j in selected}
        gains = np.zeros(X.shape[1])
        self.trees[oldest] = grow_tree(X, z, w, thresholds, gains, self.std)
        shares = gains[selected] / (gains.sum() + 1e-30)
        self.importance[selected] = (self.importance[selected] + shares) / 2
