"""The runs of a comparison, and their cache keys."""

import hashlib
import math
import uuid
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from streamgauge.data.dataset import Dataset
from streamgauge.errors import InputError, format_names
from streamgauge.evaluate.custom import CustomMetric
from streamgauge.evaluate.metrics import Metric
from streamgauge.experiment.cache.serialization import SerializedModel, serialize_model
from streamgauge.experiment.cache.versions import compute_environment_digest
from streamgauge.experiment.execution.partitions import collect_classes
from streamgauge.experiment.execution.trial_config import TrialConfig
from streamgauge.experiment.settings import Settings
from streamgauge.tabular.sparse import SparseTable

MAX_PARTITION_ROWS = 32_768
MAX_PARTITION_VALUES = 1 << 20

type Candidates = Mapping[str, SerializedModel]
"""A learner's models by parameter label. Only a grid has more than one."""


@dataclass(frozen=True)
class PlannedRun:
    """One learner on one dataset with one seed.

    Runs with equal keys have equal outcomes. The key of a run that is not cacheable is never
    repeated in another comparison. ``is_encodable`` means that `TrialConfig.encoding_reason`
    changes the model's input.
    """

    key: str
    is_cacheable: bool
    is_encodable: bool
    learner_name: str
    dataset: Dataset
    partition_rows: int
    config: TrialConfig


def plan_runs(
    learners: Mapping[str, Sequence[Candidates]],
    datasets: Sequence[Sequence[Dataset]],
    metric: Metric,
    custom_metrics: tuple[CustomMetric, ...],
    settings: Settings,
    *,
    has_grid: bool,
    race_entrants: Container[str],
    exported_learners: Container[str],
) -> list[PlannedRun]:
    """List the runs. Each item of ``learners`` and ``datasets`` has one element per seed.

    The learners in ``race_entrants`` record their per-row losses under the first seed. Those in
    ``exported_learners`` record their predictions.
    """
    metrics = serialize_model(custom_metrics, "metric", [])
    metrics_key = metrics.fingerprint or uuid.uuid4().hex
    runs = []
    for by_seed in datasets:
        first = by_seed[0]
        partition_rows = first.rows if settings.is_holdout else _compute_partition_rows(first)
        unscored_rows = settings.count_unscored_rows(first.name, first.rows, has_grid=has_grid)
        for seed_index, (seed, dataset) in enumerate(zip(settings.seed_list, by_seed, strict=True)):
            if seed_index == 0 or dataset is not first:
                classes = collect_classes(dataset) if metric.task == "classification" else ()
            base_config = TrialConfig(
                encodes_features=_has_only_derived_categories(first, settings),
                metric=metric,
                metrics_payload=metrics.payload if custom_metrics else None,
                positive_label=_find_positive_label(settings.positive_label, classes, first.name),
                seed=seed,
                protocol=settings.create_protocol(seed, unscored_rows),
                fold_count=settings.fold_count,
                batch_size=settings.batch_size,
                curve_options=settings.get_curve_options(first.rows),
                change_points=first.change_points,
                classes=classes,
                partition_count=math.ceil(first.rows / partition_rows),
                time_limit=settings.time_limit,
            )
            for name, candidates_by_seed in learners.items():
                candidates = candidates_by_seed[seed_index]
                models = candidates.values()
                config = replace(
                    base_config,
                    candidates={label: model.payload for label, model in candidates.items()},
                    is_isolated=any(model.is_isolated for model in models),
                    records_losses=name in race_entrants and seed_index == 0,
                    records_predictions=name in exported_learners,
                )
                is_identified = all(model.fingerprint for model in models)
                key = uuid.uuid4().hex
                if is_identified:
                    key = _compute_key(dataset, candidates, metrics_key, config)
                is_cacheable = is_identified and metrics.fingerprint is not None
                is_encodable = any(model.receives_original_rows for model in models)
                runs.append(
                    PlannedRun(
                        key, is_cacheable, is_encodable, name, dataset, partition_rows, config
                    )
                )
    return runs


def _find_positive_label(
    label: Hashable | None, classes: Sequence[Hashable], dataset_name: str
) -> Hashable | None:
    """Return the class that equals ``label``, which may be its text from the command line."""
    if label is None:
        return None
    if not classes:
        raise InputError(f"positive_label={label!r} requires a classification task.")
    text = str(label)
    for candidate in (text, {"true": "1", "false": "0"}.get(text.casefold())):
        for known in classes:
            if known == label or str(known) == candidate:
                return known
    raise InputError(
        f"positive_label={label!r} is not a class of {dataset_name!r}. Choose from "
        f"{format_names(classes)}."
    )


def _has_only_derived_categories(dataset: Dataset, settings: Settings) -> bool:
    """Return whether calendar features or lagged labels add text to an otherwise numeric table."""
    if not (settings.calendar or (settings.lags and dataset.task == "classification")):
        return False
    time_columns = settings.time_columns
    return all(X.columns[j] in time_columns for X, _ in dataset.chunks() for j in X.categories)


def _compute_partition_rows(dataset: Dataset) -> int:
    X, _ = next(dataset.chunks())
    row_size = X.matrix.nnz // max(len(X), 1) if isinstance(X, SparseTable) else X.column_count
    return max(1, min(MAX_PARTITION_ROWS, MAX_PARTITION_VALUES // max(row_size, 1)))


def _compute_key(
    dataset: Dataset, candidates: Candidates, metrics_key: str, config: TrialConfig
) -> str:
    components = [
        compute_environment_digest(),
        dataset.fingerprint,
        [(label, model.fingerprint) for label, model in candidates.items()],
        (config.protocol, config.fold_count, config.batch_size, config.change_points),
        (metrics_key, config.positive_label, config.curve_options),
        # Every metric is stored, so the metric matters only if it selects a grid's candidate.
        config.metric if len(candidates) > 1 else None,
        # A built-in learner uses only its seed parameter, which is in its fingerprint.
        config.seed if config.is_isolated or config.fold_count else None,
    ]
    return hashlib.sha256(ascii(components).encode()).hexdigest()
