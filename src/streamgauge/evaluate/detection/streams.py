"""The ``streams`` argument of `judge_detectors`, and its default."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from streamgauge.data.dataset import Dataset
from streamgauge.errors import InputError, format_names
from streamgauge.evaluate.detection.known_changes import KnownChanges
from streamgauge.tabular.targets import Task
lazy from streamgauge.data.generators.standard_streams import classification_suite, friedman_drift
lazy from streamgauge.data.generators.suite import suite

DEFAULT_ROW_COUNT = 10_000


def generate_drift_suite(task: Task, rows: int = DEFAULT_ROW_COUNT, seed: int = 0) -> list[Dataset]:
    """Generate the built-in streams of ``task``, except those that drift on every row."""
    if task == "classification":
        datasets = classification_suite(rows, seed)
    else:
        datasets = [
            *suite(rows, seed),
            *(friedman_drift(k, rows, seed) for k in ("lea", "gra", "gsg")),
        ]
    return [data for data in datasets if data.change_points or "stationary" in data.name]


def name_streams(streams: Any) -> dict[str, Dataset | KnownChanges]:
    """Validate a dict of streams by name, a list of datasets or one dataset."""
    if isinstance(streams, Dataset):
        streams = [streams]
    if isinstance(streams, list | tuple) and all(isinstance(entry, Dataset) for entry in streams):
        counts = Counter(dataset.name for dataset in streams)
        if duplicates := [name for name, count in counts.items() if count > 1]:
            raise InputError(
                f"Several datasets are named {format_names(duplicates)}. Pass a dict by name."
            )
        streams = {dataset.name: dataset for dataset in streams}
    check_named("streams", streams)
    for name, stream in streams.items():
        if not isinstance(stream, Dataset | KnownChanges):
            raise InputError(
                f"streams[{name!r}] must be a KnownChanges or a Dataset, got "
                f"{type(stream).__name__}."
            )
    return dict(streams)


def check_named(parameter: str, value: Any) -> None:
    """Raise `InputError` unless ``value`` is a non-empty mapping."""
    if not (isinstance(value, Mapping) and value):
        actual = "an empty one" if isinstance(value, Mapping) else type(value).__name__
        raise InputError(f"{parameter} must be a non-empty dict by name, got {actual}.")


def load_stream(stream: Dataset | KnownChanges, has_learner: bool) -> KnownChanges:
    """Load a dataset into memory, and check that a study with a learner has targets."""
    if isinstance(stream, Dataset):
        if not has_learner:
            raise InputError(
                "A Dataset requires a learner, because its changes may affect only the target. To "
                "monitor its features, pass KnownChanges(X, changes)."
            )
        X, y = stream.load()
        return KnownChanges(X, stream.change_intervals, targets=y)
    if has_learner and stream.targets is None:
        raise InputError("A learner requires targets: pass KnownChanges(X, changes, targets=y).")
    return stream
