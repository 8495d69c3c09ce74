"""An adaptive random forest of `NaiveNode` trees, which keeps each member's list of errors.

It draws the same random numbers as the kernel, in the same order.
"""

import numpy as np
from scipy.stats import poisson

from tests.learners.tree.naive_tree import NaiveNode

MODULUS = 2**31 - 1
POISSON_CDF = poisson.cdf(np.arange(100), 6)


def exceeds_adwin_bound(errors, delta):
    n, log_term = len(errors), np.log(2 * np.log(len(errors)) / delta)
    for cut in range(32, n, 32):
        m = 1 / cut + 1 / (n - cut)
        bound = np.sqrt(2 * m * errors.var() * log_term) + 2 / 3 * m * log_term
        if errors[cut:].mean() - errors[:cut].mean() > bound:
            return True
    return False


class NaiveMember:
    def __init__(self):
        self.trees = [None]  # the active tree, then any background tree; None is untrained
        self.errors, self.accuracy, self.is_warning = [], 0.0, False


class NaiveForest:
    """It takes the parameters of ``model``, whose ``max_features`` must be an int."""

    def __init__(self, model, column_count, class_count):
        self.model, self.column_count, self.class_count = model, column_count, class_count
        self.members = [NaiveMember() for _ in range(model.n_models)]
        entropy = int(np.random.SeedSequence(model.seed).generate_state(1)[0])
        self.random_state = entropy % (MODULUS - 1) + 1
        self.replacement_count = 0

    def draw_uniform(self):
        self.random_state = self.random_state * 48271 % MODULUS
        return self.random_state / MODULUS

    def select_columns(self):
        columns = []
        for j in range(self.column_count):
            probability = (self.model.max_features - len(columns)) / (self.column_count - j)
            if self.draw_uniform() < probability:
                columns.append(j)
        return columns

    def predict_tree(self, tree, x):
        if tree is None:
            return np.full(self.class_count, 1 / self.class_count)
        leaf = tree.find_leaf(x)
        weights = leaf.get_class_weights()
        return leaf.predict_naive_bayes(x) if leaf.bayes_lead >= 0 else weights / weights.sum()

    def train_tree(self, tree, x, label, weight):
        """Return the trained tree."""
        leaf = None if tree is None else tree.find_leaf(x)
        if leaf is None:
            tree = leaf = NaiveNode(np.zeros(self.class_count), self.select_columns)
        else:
            bayes, majority = leaf.predict_naive_bayes(x), leaf.get_class_weights()
            lead = int(bayes.argmax() == label) - int(majority.argmax() == label)
            leaf.bayes_lead += weight * lead
        leaf.rows[label].append((x, weight, self.column_variances))
        grace_period = max(self.model.grace_period, leaf.last_attempt / 2)
        if leaf.get_observed_weights().sum() - leaf.last_attempt >= grace_period:
            leaf.attempt_split(self.model.delta, self.model.tau, 1)
        return tree

    def track_error(self, member, is_error):
        member.errors.append(is_error)
        member.accuracy = 0.98 * member.accuracy + 0.02 * (not is_error)
        if len(member.errors) % 32:
            return
        errors, was_warning = np.array(member.errors[-4096:]), member.is_warning
        member.is_warning = exceeds_adwin_bound(errors, self.model.warning_delta)
        if member.is_warning and not was_warning:
            member.trees = [member.trees[0], None]
        if exceeds_adwin_bound(errors, self.model.drift_delta):
            member.trees, member.errors, member.is_warning = member.trees[1:], [], False
            self.replacement_count += 1

    def predict_and_learn(self, x, label, column_variances):
        """Return the class probabilities from before the update."""
        self.column_variances, votes = column_variances, 0
        for member in self.members:
            probabilities = self.predict_tree(member.trees[0], x)
            votes += (member.accuracy**4 + 1e-12) * probabilities
            if weight := np.searchsorted(POISSON_CDF, self.draw_uniform()):
                member.trees = [self.train_tree(tree, x, label, weight) for tree in member.trees]
            self.track_error(member, probabilities.argmax() != label)
        return votes / votes.sum()
