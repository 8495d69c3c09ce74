"""The combination of single runs: means over seeds, and the race between learners."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from streamgauge.evaluate.race.race import Race
from streamgauge.experiment.cache.outcome import Outcome, aggregate_seeds
from streamgauge.experiment.cache.store import ResultStore
from streamgauge.experiment.execution.plan import PlannedRun


def aggregate_outcomes(
    runs: Sequence[PlannedRun], by_key: Mapping[str, Outcome]
) -> dict[tuple[str, str], Outcome]:
    """Aggregate over seeds, by dataset and learner. Equivalent learners share one object."""
    seed_keys: dict[tuple[str, str], tuple[str, ...]] = defaultdict(tuple)
    for run in runs:
        seed_keys[run.dataset.name, run.learner_name] += (run.key,)
    aggregates = {
        keys: aggregate_seeds([by_key[key] for key in keys]) for keys in set(seed_keys.values())
    }
    return {names: aggregates[keys] for names, keys in seed_keys.items()}


def build_race(
    runs: Sequence[PlannedRun],
    by_key: Mapping[str, Outcome],
    store: ResultStore,
    loss: str,
    alpha: float,
) -> Race | None:
    """Race the learners that neither failed nor diverged, if there are at least two."""
    keys = {
        run.learner_name: run.key
        for run in runs
        if run.config.records_losses and by_key[run.key].succeeded
    }
    if len(keys) < 2:
        return None
    race = Race(list(keys), alpha, loss=f"weighted {loss}" if runs[0].dataset.has_weights else loss)
    for partition_index in range(runs[0].config.partition_count):
        losses = [store.find_losses(key, loss, partition_index) for key in keys.values()]
        race.update_many(np.array(losses).T)
    return race
