"""The evaluation of one learner on one dataset: tuning on the first rows, then scoring."""

import math
import time
from dataclasses import replace
from itertools import pairwise

import numpy as np

from streamgauge.estimators.protocol import PredictionBatch
from streamgauge.estimators.third_party import ThirdPartyEstimator
from streamgauge.evaluate.holdout import holdout
from streamgauge.evaluate.model_size import measure_model_size
from streamgauge.evaluate.protocol import PreparedChunk
from streamgauge.evaluate.scoring import Scorer
from streamgauge.experiment.cache.outcome import Outcome
from streamgauge.experiment.execution.recorder import Recorder
from streamgauge.experiment.execution.trial_config import TrialConfig


class _Candidate:
    """A model, its pass over the stream and, in a grid, its scores on the validation rows."""

    def __init__(self, config: TrialConfig, label: str) -> None:
        self.learner = config.create_learner(label)
        self.stream = self.learner.stream(config.protocol.row_delay)
        self.metric_options = config.get_metric_options()
        self.metric_options["coverage"] = getattr(self.learner, "coverage", None)
        self.validation_scorer = None
        if len(config.candidates) > 1:
            self.validation_scorer = Scorer(config.metric.task, **self.metric_options)


class Trial:
    """The state of a run between partitions.

    All candidates of a grid learn from the unscored rows. They are validated on the second half of
    the labels that arrive within those rows, where the cold start no longer dominates. Only the
    best candidate continues.
    """

    def __init__(self, config: TrialConfig) -> None:
        self.candidates = {label: _Candidate(config, label) for label in config.candidates}
        self.recorder = Recorder(config, next(iter(self.candidates.values())).metric_options)
        self.holdout_outcome: Outcome | None = None
        self.row_index = 0
        self.processed_rows = 0
        self.seconds = 0.0

    def process_partition(self, config: TrialConfig, partition: PreparedChunk) -> None:
        """Process the next rows."""
        unscored_rows = config.protocol.warm_up
        boundary = min(max(unscored_rows - self.row_index, 0), len(partition))
        for start, stop in pairwise(sorted({0, boundary, len(partition)})):
            rows = partition[start:stop] if stop - start < len(partition) else partition
            if self.row_index < unscored_rows and len(config.candidates) > 1:
                self.recorder.add(self._train_candidates(config, rows), rows)
            elif self.row_index >= unscored_rows and config.fold_count:
                self._evaluate_holdout(config, rows)
            else:
                label = self._select_candidate(config)
                self.recorder.add(self._feed_candidate(config, label, rows), rows)
            self.row_index += stop - start

    def build_outcome(self, config: TrialConfig) -> Outcome:
        """Return the outcome after the last partition."""
        label = self._select_candidate(config)
        outcome = self.holdout_outcome
        if outcome is None:
            learner = self.candidates[label].learner
            model = learner.model if isinstance(learner, ThirdPartyEstimator) else learner
            outcome = replace(self.recorder.build_outcome(), model_size=measure_model_size(model))
        return replace(
            outcome,
            seconds=self.seconds,
            rows_run=self.processed_rows,
            chosen=label,
            encoding_reason=config.encoding_reason,
        )

    def _train_candidates(self, config: TrialConfig, rows: PreparedChunk) -> PredictionBatch:
        """Train and validate every candidate. Return the targets, without predictions."""
        protocol, indices = config.protocol, self.row_index + np.arange(len(rows))
        delays = protocol.row_delay if rows.delays is None else rows.delays
        has_arrived = indices + delays < protocol.warm_up
        is_validation = has_arrived & (indices >= (protocol.warm_up - protocol.row_delay) // 2)
        for label, candidate in list(self.candidates.items()):
            try:
                batch = self._feed_candidate(config, label, rows)
            except Exception:
                # A built-in learner raises only for an invalid parameter, which must be reported.
                if len(self.candidates) == 1 or not config.is_isolated:
                    raise
                del self.candidates[label]
            else:
                if candidate.validation_scorer is not None:
                    candidate.validation_scorer.add(batch, rows.training_weights, is_validation)
        return replace(
            batch,
            values=np.full_like(batch.values, np.nan),
            class_indices=None if batch.classes is None else np.full(len(rows), -1),
            intervals=None if batch.intervals is None else np.full_like(batch.intervals, np.nan),
        )

    def _select_candidate(self, config: TrialConfig) -> str:
        """Return the best candidate's label, and discard the other candidates."""

        def compute_validation_loss(label: str) -> float:
            scorer = self.candidates[label].validation_scorer
            score = (
                scorer.compute_scores().get(config.metric.name, math.nan) if scorer else math.nan
            )
            sign = 1 if config.metric.better == "lower" else -1
            return math.inf if math.isnan(score) else sign * score

        if len(self.candidates) > 1:
            best = min(self.candidates, key=compute_validation_loss)
            self.candidates = {best: self.candidates[best]}
            self.candidates[best].validation_scorer = None
        return next(iter(self.candidates))

    def _feed_candidate(
        self, config: TrialConfig, label: str, rows: PreparedChunk
    ) -> PredictionBatch:
        start_time = _read_clock(config)
        predictions = rows.feed(self.candidates[label].stream)
        self.seconds += _read_clock(config) - start_time
        self.processed_rows += len(rows)
        return predictions

    def _evaluate_holdout(self, config: TrialConfig, rows: PreparedChunk) -> None:
        learner = config.create_learner(self._select_candidate(config))
        start_time = _read_clock(config)
        result = holdout(
            learner,
            rows.X,
            rows.y,
            folds=config.fold_count,
            seeds=[config.seed],
            batch_size=config.batch_size,
            clone=False,
            sample_weight=rows.weights,
            **config.get_metric_options(),
        )
        self.seconds += _read_clock(config) - start_time
        self.processed_rows += result.rows_learned
        self.holdout_outcome = Outcome(result.summary)


def _read_clock(config: TrialConfig) -> float:
    """Return wall time in a subprocess, and otherwise CPU time that excludes other threads."""
    return time.perf_counter() if config.is_isolated else time.thread_time()
