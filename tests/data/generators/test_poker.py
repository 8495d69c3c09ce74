"""The Poker Hand generator."""

from itertools import chain, combinations

import numpy as np
from scipy.stats import chisquare

from streamgauge.data.generators.poker import classify_hands, poker_hands


def test_labels_match_the_uci_dataset(shared):
    real = np.loadtxt(shared / "paper" / "poker-hand-training-true.data", int, delimiter=",")
    assert len(real) == 25_010
    assert (classify_hands(real[:, :10]) == real[:, 10]).all()


def test_label_counts_over_all_hands_match_combinatorics():
    cards = np.fromiter(chain.from_iterable(combinations(range(52), 5)), np.int8).reshape(-1, 5)
    hands = np.stack([cards // 13, cards % 13], axis=2).reshape(-1, 10) + 1
    counts = [1302540, 1098240, 123552, 54912, 10200, 5108, 3744, 624, 36, 4]
    assert np.bincount(classify_hands(hands)).tolist() == counts


def test_hands_are_uniform_valid_and_reproducible():
    hands, _ = poker_hands(50_000, seed=1)
    cards = (hands[:, 0::2] - 1) * 13 + hands[:, 1::2] - 1
    assert (np.diff(np.sort(cards), axis=1) > 0).all()
    assert min(chisquare(np.bincount(card, minlength=52)).pvalue for card in cards.T) > 0.001
    assert (hands == poker_hands(50_000, seed=1)[0]).all()
    assert (hands != poker_hands(50_000, seed=2)[0]).any()
