"""Experiment files in TOML."""

import tomllib
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, get_origin

import msgspec

from streamgauge.data.dataset import Dataset
from streamgauge.data.loading import read_dataset, read_datasets
from streamgauge.data.parsing.options import DEFAULT_READ_OPTIONS, ReadOptions
from streamgauge.errors import InputError, create_unknown_name_error
from streamgauge.experiment.datasets import list_data_files
from streamgauge.experiment.entrants import Grid
from streamgauge.experiment.learner_spec import extend_import_path
from streamgauge.experiment.settings import REQUIRED_PROTOCOL, Settings
from streamgauge.experiment.spec_syntax import resolve_spec_paths, split_named_spec
from streamgauge.tabular.targets import Task


@dataclass(frozen=True, kw_only=True)
class DatasetEntry(ReadOptions):
    """One ``[[datasets]]`` table: a file or directory, and its read options."""

    path: str
    name: str | None = None
    target: str | None = None
    task: Task | None = None
    weight: str | None = None
    change_points: tuple[int, ...] = ()

    def read_files(
        self,
        targets: tuple[str, ...],
        task: Task | None,
        default_options: ReadOptions,
        settings: Settings,
    ) -> list[tuple[Path, Dataset]]:
        """Return each file with its dataset. The arguments are defaults for unset keys."""
        overrides = {
            option.name: getattr(self, option.name)
            for option in fields(ReadOptions)
            if getattr(self, option.name) != getattr(DEFAULT_READ_OPTIONS, option.name)
        }
        options = replace(default_options, **overrides)
        path, target, task = Path(self.path), self.target or targets, self.task or task
        columns: dict[str, Any] = {
            "weight": self.weight or settings.weight,
            "side_columns": settings.time_columns,
        }
        if not path.is_dir():
            dataset = read_dataset(path, target, options, task=task, name=self.name, **columns)
            return [(path, self._add_change_points(dataset))]
        files, prefix = list_data_files(path), f"{self.name}/" if self.name else ""
        datasets = read_datasets(files, target, options, task=task, **columns)
        return [
            (file, self._add_change_points(replace(dataset, name=prefix + dataset.name)))
            for file, dataset in zip(files, datasets, strict=True)
        ]

    def _add_change_points(self, dataset: Dataset) -> Dataset:
        if not all(0 < row < dataset.rows for row in self.change_points):
            raise InputError(
                f"change_points={list(self.change_points)} must be positive and less than the row "
                f"count of {dataset.name!r} ({dataset.rows:,})."
            )
        return replace(dataset, change_points=tuple(sorted(set(self.change_points))))


@dataclass(frozen=True)
class _LearnerEntry:
    """One ``[[learners]]`` table."""

    spec: str
    name: str | None = None
    grid: dict[str, list[Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class ExperimentConfig:
    """The content of an experiment file. ``settings`` has only the keys that the file sets."""

    datasets: tuple[DatasetEntry, ...] = ()
    learners: Mapping[str, str | Grid] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)

    def merge_settings(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """Apply ``overrides``. Overriding the protocol drops the file's keys for the other one."""
        protocol = overrides.get("protocol")
        applicable = {
            key: value
            for key, value in self.settings.items()
            if not protocol or REQUIRED_PROTOCOL.get(key, protocol) == protocol
        }
        return applicable | dict(overrides)


def read_config(path: str | PathLike[str]) -> ExperimentConfig:
    """Read an experiment file. Paths and user modules are resolved in its directory."""
    path = Path(path)
    try:
        return _parse_config(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
    except UnicodeDecodeError:
        raise InputError(f"{path}: a TOML file must be encoded in UTF-8.") from None
    except (InputError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}") from None


def _parse_config(document: dict[str, Any], directory: Path) -> ExperimentConfig:
    datasets = _parse_entries(document.pop("datasets", []), DatasetEntry, "path", "datasets")
    learners: dict[str, str | Grid] = {}
    for entry in _parse_entries(document.pop("learners", []), _LearnerEntry, "spec", "learners"):
        name, spec = split_named_spec(entry.spec)
        extend_import_path(directory.absolute(), spec)
        name = entry.name or (f"{spec} (tuned)" if entry.grid and name == spec else name)
        if name in learners:
            raise InputError(f"Two learners are named {name!r}. Set a unique name for one.")
        spec = resolve_spec_paths(spec, directory)
        learners[name] = Grid(spec, entry.grid) if entry.grid else spec
    # Only types are checked here, because the command line may override or complete the settings.
    settings = _convert_values(document, Settings, other_keys=("datasets", "learners"))
    for spec in (settings.get("metric") or "", *settings.get("metrics", ())):
        extend_import_path(directory.absolute(), spec)
    resolved = tuple(
        replace(entry, path=str(directory / Path(entry.path).expanduser())) for entry in datasets
    )
    return ExperimentConfig(resolved, learners, settings)


def _parse_entries[T](items: Any, cls: type[T], primary_key: str, section: str) -> list[T]:
    """Parse an array of tables. A string is shorthand for a table with only ``primary_key``."""
    if not isinstance(items, list) or not all(isinstance(item, str | dict) for item in items):
        raise InputError(f"{section} must be [[{section}]] tables or a list of strings.")
    entries = []
    for number, item in enumerate(items, 1):
        table = {primary_key: item} if isinstance(item, str) else item
        try:
            entries.append(cls(**_convert_values(table, cls)))
        except InputError as error:
            label = table.get(primary_key, number)
            raise InputError(f"In [[{section}]] {label!r}: {error}") from None
    return entries


def _convert_values(
    table: dict[str, Any], cls: type, other_keys: tuple[str, ...] = ()
) -> dict[str, Any]:
    """Convert a table to a dataclass's arguments. ``other_keys`` are suggested for a typo too."""
    specs = {spec.name: spec for spec in fields(cls)}
    values = {}
    for key, value in table.items():
        if key not in specs:
            raise create_unknown_name_error("key", key, [*specs, *other_keys])
        field_type = specs[key].type
        is_scalar_for_tuple = get_origin(field_type) is tuple and not isinstance(value, list)
        try:
            values[key] = msgspec.convert([value] if is_scalar_for_tuple else value, field_type)
        except msgspec.ValidationError as error:
            cause = str(error).partition(" - at ")[0].replace(" | null", "").replace("`", "")
            raise InputError(f"{key}={value!r} is invalid. {cause}.") from None
    for key, spec in specs.items():
        if spec.default is spec.default_factory is MISSING and key not in table:
            raise InputError(f"The key {key!r} is required.")
    return values
