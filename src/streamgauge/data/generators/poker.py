"""A generator for the UCI Poker Hand dataset: uniformly random hands with their poker rank."""

import numpy as np

from streamgauge.array_types import IntArray
from streamgauge.errors import check_count

HANDS = (
    "nothing",
    "pair",
    "two pairs",
    "three of a kind",
    "straight",
    "flush",
    "full house",
    "four of a kind",
    "straight flush",
    "royal flush",
)

# The label for each number of equal-rank pairs among five cards (0 to 4, or 6).
_LABEL_BY_PAIR_COUNT = np.array([0, 1, 2, 3, 6, -1, 7])


def poker_hands(rows: int, seed: int = 0) -> tuple[IntArray, IntArray]:
    """Generate uniformly random five-card hands and their labels.

    Parameters
    ----------
    rows : int
        Number of hands.
    seed : int, default=0
        Seed of the random number generator.

    Returns
    -------
    X : ndarray of shape (rows, 10)
        The suit (1 to 4) and rank (1 to 13, ace first) of each card, as in the UCI files.
    y : ndarray of shape (rows,)
        The labels, from 0 (nothing) to 9 (royal flush), which are indices into `HANDS`.

    Examples
    --------
    >>> X, y = poker_hands(1000)
    >>> X.shape, HANDS[np.bincount(y).argmax()]
    ((1000, 10), 'nothing')
    """
    rng = np.random.default_rng(check_count("seed", seed, 0))
    cards = np.empty((5, check_count("rows", rows)), np.int8)
    pending_rows = np.arange(rows)
    while len(pending_rows):
        cards[:, pending_rows] = dealt = rng.integers(
            52, size=(5, len(pending_rows)), dtype=np.int8
        )
        pending_rows = pending_rows[_count_equal_pairs(dealt) > 0]
    hands = np.stack(np.divmod(cards.T, 13), axis=2).reshape(rows, 10).astype(np.int64) + 1
    return hands, classify_hands(hands)


def classify_hands(hands: IntArray) -> IntArray:
    """Return the label of each hand. The hands must be valid.

    >>> HANDS[classify_hands(np.array([[1, 10, 1, 11, 1, 13, 1, 12, 1, 1]]))[0]]
    'royal flush'
    """
    columns = np.array(hands.T, np.int8, order="C")
    suits, ranks = columns[0::2], columns[1::2]
    pair_counts = _count_equal_pairs(ranks)
    flush = (suits == suits[0]).all(axis=0)
    ace_high = (pair_counts == 0) & ((ranks == 1) | (ranks >= 10)).all(axis=0)
    straight = ace_high | ((pair_counts == 0) & (np.ptp(ranks, axis=0) == 4))
    conditions = [flush & ace_high, flush & straight, flush, straight]
    return np.select(conditions, [9, 8, 5, 4], _LABEL_BY_PAIR_COUNT[pair_counts])


def _count_equal_pairs(cards: np.ndarray) -> IntArray:
    counts: IntArray = np.sum([cards[i] == cards[j] for i in range(5) for j in range(i)], axis=0)
    return counts
