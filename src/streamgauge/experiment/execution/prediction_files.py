"""The CSV files with each run's predictions."""

import mmap
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import cast

from streamgauge.experiment.cache.outcome import Outcome
from streamgauge.experiment.execution.plan import PlannedRun
from streamgauge.storage.atomic import write_atomically
from streamgauge.storage.manifest import find_writable_path, record_file

_MAX_NAME_BYTES = 80


class PredictionFiles:
    """Collects each run's CSV lines in ``staging_directory``, so that no file is left partial."""

    def __init__(self, staging_directory: Path) -> None:
        self._staging_directory = staging_directory

    def add_lines(self, key: str, partition_index: int, text: str) -> None:
        """Append one partition's lines. The first partition restarts the run's file."""
        with (self._staging_directory / key).open("ab" if partition_index else "wb") as file:
            file.write(text.encode(errors="backslashreplace"))

    def write_files(
        self, directory: Path, runs: Sequence[PlannedRun], outcomes: Mapping[str, Outcome]
    ) -> None:
        """Write ``DATASET--LEARNER.csv``, or ``DATASET--LEARNER--seedN.csv`` for several seeds."""
        runs = [run for run in runs if run.config.records_predictions]
        dataset_stems = _create_file_stems(run.dataset.name for run in runs)
        learner_stems = _create_file_stems(run.learner_name for run in runs)
        has_several_seeds = len({run.config.seed for run in runs}) > 1
        for run in runs:
            if outcomes[run.key].failure is None:
                suffix = f"--seed{run.config.seed}" if has_several_seeds else ""
                stem = f"{dataset_stems[run.dataset.name]}--{learner_stems[run.learner_name]}"
                self._copy_file(run.key, find_writable_path(directory / f"{stem}{suffix}.csv"))

    def _copy_file(self, key: str, path: Path) -> None:
        with (
            (self._staging_directory / key).open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            record_file(path, cast(bytes, content), "predictions")
            write_atomically(path, cast(bytes, content))


def _create_file_stems(names: Iterable[str]) -> dict[str, str]:
    """Map names to safe file name parts that are distinct even if case is ignored."""
    stems: dict[str, str] = {}
    used: set[str] = set()
    for name in dict.fromkeys(names):
        text = re.sub(r"[^\w.=-]+|-{2,}", "_", name).encode()[:_MAX_NAME_BYTES]
        stem = text.decode(errors="ignore").strip("._-") or "unnamed"
        if stem.casefold() in used:
            stem = f"{stem}+{len(stems) + 1}"
        stems[name] = stem
        used.add(stem.casefold())
    return stems
