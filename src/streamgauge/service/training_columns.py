"""The columns of a training file that are not features, which a model file records."""

from pathlib import Path
from typing import Any

import msgspec

from streamgauge.errors import InputError
from streamgauge.experiment.model_file import PICKLE_SUFFIXES
from streamgauge.storage.archive import read_metadata, write_archive


class TrainingColumns(msgspec.Struct, frozen=True):
    """What ``streamgauge train`` did not use as a feature.

    Attributes
    ----------
    target
        The target, or None for a model that was saved from Python.
    excluded
        The key, the dropped columns, and any dates, identifiers and empty columns.
    """

    target: str | None = None
    excluded: tuple[str, ...] = ()


def load_training_columns(path: Path) -> TrainingColumns:
    """Read the columns from a model file that has been loaded successfully."""
    if path.suffix.lower() in PICKLE_SUFFIXES:
        return TrainingColumns()
    try:
        return msgspec.convert(read_metadata(path), TrainingColumns)
    except msgspec.ValidationError as error:
        raise InputError(f"Cannot load {path}: its metadata is invalid ({error}).") from None


def save_model(
    model: Any, columns: TrainingColumns, path: Path, *, allow_pickle: bool, **metadata: object
) -> None:
    """Save ``model`` as `streamgauge.save` does, together with ``columns`` and ``metadata``."""
    metadata |= msgspec.to_builtins(columns)
    write_archive(model, path, allow_pickle=allow_pickle, metadata=metadata)
