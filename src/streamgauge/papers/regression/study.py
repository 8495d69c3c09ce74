"""The study of the online regression paper: eight learners on eight datasets."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np
from threadpoolctl import threadpool_limits

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.errors import create_unknown_name_error
from streamgauge.evaluate.holdout import (
    CHECKPOINT_COUNT,
    PAPER_SEEDS,
    shuffle_training_rows,
    split_folds,
)
from streamgauge.experiment.execution.workers import count_available_cores
from streamgauge.papers.regression.datasets import (
    REAL_DATASETS,
    SYNTHETIC_DATASETS,
    generate_dataset,
    load_real_dataset,
)
from streamgauge.papers.regression.settings import (
    LEARNER_NAMES,
    PUBLISHED_SCORES,
    SETTINGS,
    create_learners,
)
from streamgauge.reportable import Reportable
from streamgauge.stats.ranking import rank
from streamgauge.stats.verdict import Verdict

type StudyProtocol = Literal["paper", "fair"]
type ScoresByDataset = dict[str, dict[str, float]]
type CurvesByLearner = dict[str, FloatArray]

FOLDS = 5
DATASET_NAMES = tuple(SETTINGS)


@dataclass(frozen=True, eq=False)
class RegressionStudy(Reportable):
    """The results of the online regression study.

    Attributes
    ----------
    protocol
        The argument of `run_study`.
    curves
        The test MSE at each checkpoint, averaged over folds and seeds, by dataset and learner.
    checkpoints
        The number of training rows at each checkpoint, by dataset.
    row_counts
        The number of rows of each dataset.
    notes
        Messages about files that differ from those of the authors.
    """

    protocol: StudyProtocol
    curves: dict[str, CurvesByLearner]
    checkpoints: dict[str, list[int]]
    row_counts: dict[str, int]
    notes: tuple[str, ...]

    @property
    def scores(self) -> ScoresByDataset:
        """The MSE of the paper's eight learners, averaged over checkpoints as in Table II."""
        return self._average_curves(lambda learner: learner in LEARNER_NAMES)

    @property
    def baseline_scores(self) -> ScoresByDataset:
        """The same scores for the two baselines that the fair protocol adds."""
        return self._average_curves(lambda learner: learner not in LEARNER_NAMES)

    @property
    def published_scores(self) -> ScoresByDataset:
        """The scores in the paper's Table II."""
        return {dataset: PUBLISHED_SCORES[dataset] for dataset in self.curves}

    @cached_property
    def verdict(self) -> Verdict:
        """The Friedman and Nemenyi tests of `scores`, as in the paper."""
        return rank(self.scores, better="lower", posthoc="nemenyi")

    @cached_property
    def published_verdict(self) -> Verdict:
        """The same tests of `published_scores`."""
        return rank(self.published_scores, better="lower", posthoc="nemenyi")

    def to_dict(self) -> dict[str, Any]:
        """Return the results as JSON-serializable values."""
        return {
            "protocol": self.protocol,
            "scores": self.scores,
            "rows": self.row_counts,
            "verdict": self.verdict.to_dict(),
            "rivals": self.baseline_scores if self.protocol == "fair" else None,
            "printed": {
                "scores": self.published_scores,
                "verdict": self.published_verdict.to_dict(),
            },
            "notes": self.notes,
        }

    def _average_curves(self, is_included: Callable[[str], bool]) -> ScoresByDataset:
        return {
            dataset: {name: float(mse.mean()) for name, mse in curves.items() if is_included(name)}
            for dataset, curves in self.curves.items()
        }


def run_study(
    protocol: StudyProtocol = "paper",
    data_directory: Path | None = None,
    *,
    datasets: Sequence[str] = DATASET_NAMES,
    progress: Callable[[int, int], None] = lambda completed, total: None,
) -> RegressionStudy:
    """Run the study on all available cores.

    Parameters
    ----------
    protocol
        ``"paper"`` trains each learner on the rows that the authors' code selects, which include
        test rows. ``"fair"`` trains all learners on the same shuffled training rows.
    data_directory
        The directory of the four real datasets. By default, they are downloaded.
    datasets
        The names of the datasets to run. By default, all eight.
    progress
        Called with the number of completed folds and the total number.

    Returns
    -------
    RegressionStudy
        The learning curves and scores.
    """
    if protocol not in ("paper", "fair"):
        raise create_unknown_name_error("protocol", protocol, ("paper", "fair"))
    real_data, notes, row_counts = {}, [], {}
    for name in datasets:
        if name in REAL_DATASETS:
            X, y, file_notes = load_real_dataset(name, data_directory)
            real_data[name], row_counts[name] = (X, y), len(y)
            notes += file_notes
        elif name in SYNTHETIC_DATASETS:
            row_counts[name] = SYNTHETIC_DATASETS[name][0]
        else:
            raise create_unknown_name_error("dataset", name, DATASET_NAMES)
    fold_curves: dict[str, list[CurvesByLearner]] = {name: [] for name in datasets}
    total = len(datasets) * len(PAPER_SEEDS) * FOLDS
    progress(0, total)
    with (
        ThreadPoolExecutor(count_available_cores()) as executor,
        threadpool_limits(1),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "OLRWA's batch_size")  # the paper's batches are small
        for name, curves in _run_folds(executor, datasets, real_data, protocol == "fair"):
            fold_curves[name].append(curves)
            progress(sum(map(len, fold_curves.values())), total)
    mean_curves = {
        name: {learner: np.mean([fold[learner] for fold in folds], axis=0) for learner in folds[0]}
        for name, folds in fold_curves.items()
    }
    checkpoints = {
        name: [SETTINGS[name].batch * (k + 1) for k in range(CHECKPOINT_COUNT)] for name in datasets
    }
    return RegressionStudy(protocol, mean_curves, checkpoints, row_counts, tuple(notes))


def _run_folds(
    executor: ThreadPoolExecutor,
    datasets: Sequence[str],
    real_data: dict[str, tuple[FloatArray, FloatArray]],
    is_fair: bool,
) -> Iterator[tuple[str, CurvesByLearner]]:
    """Yield each fold's dataset name and curves in order, with at most two seeds' data loaded."""
    pending: deque[tuple[str, Future[CurvesByLearner]]] = deque()
    try:
        for name, seed in product(datasets, PAPER_SEEDS):
            X, y = real_data[name] if name in real_data else generate_dataset(name, seed)
            for fold, split in enumerate(split_folds(len(y), FOLDS, seed)):
                future = executor.submit(_evaluate_fold, name, X, y, *split, seed, fold, is_fair)
                pending.append((name, future))
            while len(pending) > FOLDS:
                oldest_name, future = pending.popleft()
                yield oldest_name, future.result()
        yield from ((name, future.result()) for name, future in pending)
    finally:
        executor.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for queued folds


def _evaluate_fold(
    dataset: str,
    X: FloatArray,
    y: FloatArray,
    train: IntArray,
    test: IntArray,
    seed: int,
    fold: int,
    is_fair: bool,
) -> CurvesByLearner:
    """Return each learner's test MSE at each checkpoint."""
    batch_size, X_test, y_test = SETTINGS[dataset].batch, X[test], y[test]
    shuffled = shuffle_training_rows(train, seed, fold)[: CHECKPOINT_COUNT * batch_size]
    curves = {}
    for index, (name, learner) in enumerate(create_learners(dataset, is_fair).items()):
        rng = np.random.default_rng([seed, fold, index])
        order = shuffled if is_fair else _select_paper_rows(name, train, len(y), batch_size, rng)
        weights = np.empty((CHECKPOINT_COUNT, X.shape[1] + 1))
        for checkpoint, rows in enumerate(order.reshape(CHECKPOINT_COUNT, batch_size)):
            learner.partial_fit(X[rows], y[rows])
            weights[checkpoint, 0], weights[checkpoint, 1:] = learner.intercept_, learner.coef_
        # One matrix product for all checkpoints reads the test fold only once.
        residuals = weights[:, 1:] @ X_test.T + weights[:, :1] - y_test
        curves[name] = np.mean(residuals**2, axis=1)
    return curves


def _select_paper_rows(
    learner: str, train: IntArray, row_count: int, batch_size: int, rng: np.random.Generator
) -> IntArray:
    """Return a learner's training rows in the authors' code. OLR, RLS and PA get test rows."""
    count = CHECKPOINT_COUNT * batch_size
    if learner in ("SGD", "ORR"):
        return rng.choice(train, count)
    if learner == "MBGD":
        return np.concatenate(
            [rng.choice(train, batch_size, replace=False) for _ in range(CHECKPOINT_COUNT)]
        )
    if learner == "OLR":
        return rng.integers(row_count, size=count)
    return np.arange(count) if learner in ("RLS", "PA") else train[:count]
