"""The hyperparameters and published scores of the paper's Table II.

The values are from "Unveiling Statistical Significance of Online Regression over Multiple
Datasets" and from the authors' code, which takes precedence where the two differ.
"""

from typing import Any, NamedTuple

from streamgauge.learners import (
    LMS,
    OLRWA,
    RLS,
    SGD,
    MiniBatchGD,
    OnlineLasso,
    OnlineRidge,
    PassiveAggressive,
)

LEARNER_NAMES = ("SGD", "MBGD", "LMS", "ORR", "OLR", "RLS", "PA", "OLR-WA")
FORGETTING_FACTOR = 0.99


class Hyperparameters(NamedTuple):
    """The hyperparameters of all learners on one dataset."""

    batch: int  # rows in a mini-batch, and between checkpoints
    sgd_rate: float
    mbgd_rate: float
    lms_rate: float
    ridge: tuple[float, float]  # learning rate and penalty
    lasso: tuple[float, float]
    rls_delta: float  # P is initialized to δ·I
    pa: float  # both C and ε
    base_weight: float  # of OLR-WA


SETTINGS = {
    "DS1": Hyperparameters(10, 0.01, 0.01, 0.01, (0.01, 0.1), (0.01, 0.1), 0.01, 0.1, 0.5),
    "DS2": Hyperparameters(30, 0.01, 0.01, 0.01, (0.01, 0.1), (0.01, 0.1), 0.01, 0.1, 0.5),
    "DS3": Hyperparameters(300, 0.001, 0.01, 0.001, (0.001, 0.1), (0.001, 0.1), 0.01, 0.1, 0.5),
    "DS4": Hyperparameters(1000, 0.001, 0.01, 0.001, (0.001, 0.1), (0.001, 0.1), 0.01, 0.1, 0.5),
    "MCPD": Hyperparameters(25, 0.01, 0.01, 0.01, (0.01, 0.1), (0.01, 0.1), 0.01, 0.1, 0.5),
    "1KC": Hyperparameters(30, 0.01, 0.1, 0.1, (0.01, 0.01), (0.01, 0.001), 0.1, 0.01, 0.5),
    "KCHSD": Hyperparameters(30, 1e-4, 0.01, 1e-4, (0.001, 0.001), (0.001, 1e-4), 0.01, 0.01, 0.9),
    "CCPP": Hyperparameters(20, 0.01, 0.01, 1e-4, (0.01, 0.001), (0.01, 0.001), 0.01, 0.01, 0.5),
}

# Mean squared errors, in the order of LEARNER_NAMES. Only for comparison.
_TABLE_II = """
DS1 1865.20581 5976.67276 1778.39859 1961.97400 1933.74953 3080.20632 541.27625 455.90216
DS2 2430.97513 23760.09556 2390.53622 2825.94930 2122.09717 4715.74581 1564.91181 841.70463
DS3 3282.66236 31822.14283 3275.53508 3887.32562 3218.66053 1593.63189 2349.97800 1165.10646
DS4 5550.43115 31435.32987 5547.42274 5658.62652 5429.84169 12569.60925 5407.04210 3565.32212
MCPD 0.33973 0.85781 0.31242 0.33924 0.33995 0.36409 0.36793 0.31687
1KC 0.00362 0.00709 0.00138 0.00358 0.00359 0.00151 0.00464 0.00097
KCHSD 0.88983 0.69907 0.89519 0.59394 0.57859 0.49323 0.50757 0.50742
CCPP 0.05089 0.18292 0.23790 0.05065 0.05058 0.09088 0.07098 0.00407
"""
PUBLISHED_SCORES = {
    dataset: dict(zip(LEARNER_NAMES, map(float, scores), strict=True))
    for dataset, *scores in map(str.split, _TABLE_II.strip().splitlines())
}


def create_learners(dataset: str, is_fair: bool) -> dict[str, Any]:
    """Create the learners for ``dataset``, without input scaling.

    The fair protocol gives RLS and PA an intercept, and adds two baselines.
    """
    parameters = SETTINGS[dataset]
    learners: dict[str, Any] = {
        "SGD": SGD(parameters.sgd_rate),
        "MBGD": MiniBatchGD(parameters.mbgd_rate, parameters.batch),
        "LMS": LMS(parameters.lms_rate),
        "ORR": OnlineRidge(*parameters.ridge),
        "OLR": OnlineLasso(*parameters.lasso),
        "RLS": RLS(FORGETTING_FACTOR, 1 / parameters.rls_delta, intercept=is_fair),
        "PA": PassiveAggressive(parameters.pa, parameters.pa, "pa-ii", intercept=is_fair),
        "OLR-WA": OLRWA(parameters.batch, parameters.base_weight),
    }
    if is_fair:
        learners |= {"RLS*": RLS(FORGETTING_FACTOR, 0.01), "Ridge": RLS(1, 0.01)}
    for learner in learners.values():
        learner.scale = False
    return learners
