"""Compare online learners, detect drift in data streams and route rows between models.

The exported names are lazy imports, so importing the package loads no third-party library.
"""

from streamgauge.version import __version__ as __version__
lazy from streamgauge import (
    adapters,
    data,
    drift,
    evaluate,
    learners,
    performance,
    pool,
    report,
    stats,
)
lazy from streamgauge.errors import InputError
lazy from streamgauge.estimators.frozen import FrozenModel
lazy from streamgauge.evaluate.detection.known_changes import KnownChanges
lazy from streamgauge.evaluate.detection.reset.learner import ResetOnDrift
lazy from streamgauge.evaluate.detection.study import judge_detectors
lazy from streamgauge.evaluate.holdout import holdout
lazy from streamgauge.evaluate.prequential import prequential
lazy from streamgauge.evaluate.race.race import Race
lazy from streamgauge.experiment.compare import compare
lazy from streamgauge.performance.estimator import PerformanceEstimator
lazy from streamgauge.pool.online.pool import Pool
lazy from streamgauge.stats.ranking import rank
lazy from streamgauge.storage.archive import load, save
lazy from streamgauge.storage.user_learners import register_learner

__all__ = [
    "FrozenModel",
    "InputError",
    "KnownChanges",
    "PerformanceEstimator",
    "Pool",
    "Race",
    "ResetOnDrift",
    "adapters",
    "compare",
    "data",
    "drift",
    "evaluate",
    "holdout",
    "judge_detectors",
    "learners",
    "load",
    "performance",
    "pool",
    "prequential",
    "rank",
    "register_learner",
    "report",
    "save",
    "stats",
]
