"""Holdout evaluation: train on the first mini-batches of each fold, and test after each batch."""

import copy
import math
import time
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.errors import InputError, check_count
from streamgauge.estimators.clone import clone_unfitted
from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.estimators.wrapper import as_learner
from streamgauge.evaluate.accumulator import MetricOptions
from streamgauge.evaluate.curve import CONVERGENCE_FACTOR
from streamgauge.evaluate.metrics import LOSSES
from streamgauge.evaluate.prequential import resolve_metric_options
from streamgauge.evaluate.scoring import Scorer, Summary
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.targets import LabelEncoder, Task, as_vector, convert_targets
from streamgauge.tabular.weights import convert_weights

CHECKPOINT_COUNT = 10
PAPER_SEEDS = (0, 42, 1337, 24601, 8675309)


@dataclass(frozen=True)
class Holdout:
    """The result of `holdout`.

    Attributes
    ----------
    summary
        Means over checkpoints, folds and seeds. Each curve has one point per checkpoint, and
        ``diverged_at`` is the number of rows learned at the first checkpoint that diverged.
    rows_learned
        The total number of training rows over all folds and seeds.
    seconds
        The total wall-clock time, including scoring.
    """

    summary: Summary
    rows_learned: int
    seconds: float

    @property
    def scores(self) -> dict[str, float]:
        """Every metric of the task, by name."""
        return self.summary.scores


class _CheckpointResult(NamedTuple):
    """The performance on the test fold after one mini-batch."""

    scores: dict[str, float]
    mean_losses: dict[str, float]
    abstention_count: int
    has_diverged: bool


def resolve_seeds(seeds: int | Sequence[int]) -> list[int]:
    """Return a list of seeds. A count selects from `PAPER_SEEDS`, then 1, 2, 3 and so on."""
    if isinstance(seeds, Sequence):
        check_count("The number of seeds", len(seeds))
        return [check_count("Each seed", seed, 0) for seed in seeds]
    count = check_count("seeds", seeds)
    return list(dict.fromkeys([*PAPER_SEEDS, *range(1, count + 1)]))[:count]


def split_folds(row_count: int, fold_count: int, seed: int) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield the sorted training and test indices of each fold, as a shuffled ``KFold`` does."""
    # RandomState reproduces the paper's folds, and NumPy guarantees that its output is stable.
    for test in np.array_split(np.random.RandomState(seed).permutation(row_count), fold_count):
        is_test = np.zeros(row_count, dtype=np.bool_)
        is_test[test] = True
        yield np.flatnonzero(~is_test), np.flatnonzero(is_test)


def shuffle_training_rows(train: IntArray, seed: int, fold: int) -> IntArray:
    """Return a fold's training indices in the order that every learner receives them."""
    return np.random.RandomState([seed, fold]).permutation(train)


def holdout(
    model: Any,
    X: Any,
    y: Any,
    *,
    folds: int = 5,
    seeds: int | Sequence[int] = 5,
    batch_size: int | None = None,
    clone: bool = True,
    task: Task | None = None,
    sample_weight: Any = None,
    metrics: Any = (),
    positive_label: Hashable | None = None,
) -> Holdout:
    """Evaluate how quickly a model learns, by repeated k-fold cross-validation.

    In each fold, a copy of the model learns ten mini-batches of the shuffled training rows, and is
    scored on the whole test fold after each. Every model receives the same rows in the same order.

    Parameters
    ----------
    model
        Any model that `prequential` accepts. It is not modified.
    X
        The features: an array, a data frame or a list of dictionaries.
    y
        The target of each row. Rows with a missing target are excluded.
    folds
        The number of folds.
    seeds
        The number of seeds, or a list of seeds. Each seed gives a different split into folds.
    batch_size
        The number of rows between checkpoints. The default is ``max(30, 5 * (n_columns + 1))``,
        limited to a tenth of the training rows.
    clone
        Whether to start from an unfitted clone, if the model supports cloning. If False, each copy
        starts with the model's learned state.
    task, metrics, positive_label
        As in `prequential`.
    sample_weight
        Each row's weight in learning and in the scores. Rows of weight 0 are excluded.

    Returns
    -------
    Holdout
        The ``scores`` and ``summary``, averaged over checkpoints, folds and seeds.
        ``kappa_temporal`` is NaN, because a fold is not a sequence.

    Examples
    --------
    >>> from streamgauge.learners import RLS
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> holdout(RLS(), X, X @ [1, 2], seeds=1).scores["r2"] > 0.95
    True
    """
    table = as_table(X)
    targets = as_vector(y, len(table))
    weights = convert_weights(sample_weight, len(table))
    options = resolve_metric_options(model, y, len(table), task, positive_label, metrics)
    task, encoder = options.task, LabelEncoder()
    encoded = (convert_targets if task == "regression" else encoder.encode)(targets, len(table))
    is_missing = np.isnan(encoded)
    labeled = np.flatnonzero(~is_missing if weights is None else ~is_missing & (weights > 0))
    codes = np.unique(encoded[labeled]).astype(np.intp) if task == "classification" else ()
    classes = tuple(encoder.labels[code] for code in codes)
    fold_count = check_count("folds", folds, 2)
    batch_size = _resolve_batch_size(batch_size, len(labeled), fold_count, len(table.columns))
    model = clone_unfitted(model) if clone else model
    start_time, runs = time.perf_counter(), []
    for seed in resolve_seeds(seeds):
        for fold, (train, test) in enumerate(split_folds(len(labeled), fold_count, seed)):
            order = shuffle_training_rows(train, seed, fold)[: CHECKPOINT_COUNT * batch_size]
            learner = as_learner(copy.deepcopy(model), task, classes)
            test_set = table[labeled[test]], targets[labeled[test]]
            test_weights = None if weights is None else weights[labeled[test]]
            run = []
            for indices in labeled[order].reshape(CHECKPOINT_COUNT, batch_size):
                keywords = {} if weights is None else {"sample_weight": weights[indices]}
                learner = learner.partial_fit(table[indices], targets[indices], **keywords)
                batch = learner.predict_batch(*test_set)
                run.append(_score_checkpoint(options, batch, test_weights))
            runs.append(run)
    summary = _summarize_runs(
        runs,
        batch_size,
        row_count=len(labeled),
        missing_target_count=int(is_missing.sum()),
        missing_value_count=int(np.isnan(table.values).sum()),
    )
    rows_learned = len(runs) * CHECKPOINT_COUNT * batch_size
    return Holdout(summary, rows_learned, time.perf_counter() - start_time)


def _resolve_batch_size(
    requested: int | None, row_count: int, fold_count: int, column_count: int
) -> int:
    min_training_rows = row_count - -(-row_count // fold_count)
    max_size = min_training_rows // CHECKPOINT_COUNT if row_count >= fold_count else 0
    if not max_size or (requested is not None and check_count("batch_size", requested) > max_size):
        raise InputError(
            f"{row_count:,} labeled rows are too few for folds={fold_count} with "
            f"{CHECKPOINT_COUNT} training batches of batch_size={requested or 1}. "
            "Use the prequential protocol."
        )
    return min(max(30, 5 * (column_count + 1)) if requested is None else requested, max_size)


def _score_checkpoint(
    options: MetricOptions, batch: PredictionBatch, weights: FloatArray | None
) -> _CheckpointResult:
    scorer = Scorer(**vars(options))
    scorer.add(batch, weights)
    scores = scorer.compute_scores()
    if options.task == "classification":
        scores["kappa_temporal"] = math.nan
    weight, *sums = scorer.histogram.sums.sum(axis=1).tolist()
    return _CheckpointResult(
        scores,
        {name: total / weight for name, total in zip(LOSSES[options.task], sums, strict=True)},
        scorer.abstention_count,
        scorer.divergence.diverged_at is not None,
    )


def _summarize_runs(
    runs: list[list[_CheckpointResult]],
    batch_size: int,
    *,
    row_count: int,
    missing_target_count: int,
    missing_value_count: int,
) -> Summary:
    """Average ``runs``, which has a list of checkpoint results for each fold and seed."""
    results = [result for run in runs for result in run]
    curve_rows = [batch_size * (index + 1) for index in range(CHECKPOINT_COUNT)]
    losses = {
        name: np.array([[result.mean_losses[name] for result in run] for run in runs])
        for name in results[0].mean_losses
    }
    curves = {name: values.mean(axis=0).tolist() for name, values in losses.items()}
    diverged_rows = [
        row
        for run in runs
        for row, result in zip(curve_rows, run, strict=True)
        if result.has_diverged
    ]
    errors = next(iter(curves.values()))  # the absolute error or the error rate
    converged_rows = (
        row
        for index, row in enumerate(curve_rows)
        if max(errors[index:]) <= CONVERGENCE_FACTOR * errors[-1]
    )
    return Summary(
        scores={
            name: sum(result.scores[name] for result in results) / len(results)
            for name in results[0].scores
        },
        rows=row_count,
        missing_targets=missing_target_count,
        missing_cells=missing_value_count,
        abstained=sum(result.abstention_count for result in results),
        diverged_at=min(diverged_rows, default=None),
        curve_rows=curve_rows,
        curves=curves,
        rows_to_converge=None if diverged_rows else next(converged_rows, None),
        recovery=[],
        bands={
            name: (values.min(axis=0).tolist(), values.max(axis=0).tolist())
            for name, values in losses.items()
        },
    )
