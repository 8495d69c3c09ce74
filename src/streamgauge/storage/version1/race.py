"""Migrations of the version 1 classes of a race."""

import numpy as np

from streamgauge.evaluate.race.decisions import Safeguards
from streamgauge.evaluate.race.statistics import BATCH_INFLATION
from streamgauge.storage.field_types import check_field, float_array
from streamgauge.storage.stored_type import State
from streamgauge.storage.version1.migration import Migration

# With these values, a race continues the test with which it started.
_SAFEGUARDS = Safeguards(min_effective_rows=0.0, extrapolation_weight=0.0, initial_unseen_loss=0.0)


def _add_inflation_columns(state: State) -> State:
    for key, shape in (("pair_sums", (None, 24)), ("snapshots", (None, None, 4))):
        check_field(state.get(key), float_array(*shape), {})
        state[key] = np.insert(state[key], [BATCH_INFLATION] * 2, 0.0, axis=-1)
    return state


MIGRATIONS = {
    "evaluate.race:Race": Migration(
        "race",
        {
            "_level": None,  # derived from alpha
            "_passed": "warm_up_rows_seen",
            "_table": None,  # a scratch buffer
            "_tally": "statistics",
            "alpha": "alpha",
            "loss": "loss",
            "names": "names",
            "warm_up": "warm_up",
        },
        convert=lambda state: state | {"safeguards": _SAFEGUARDS},
    ),
    "evaluate.race_tally:Tally": Migration(
        "race_statistics",
        {
            "counts": "counters",
            "members": "pair_indices",
            "losses": "loss_sums",
            "pairs": "pair_sums",
            "batches": "batch_sums",
            "epochs": "restart_numbers",
            "restarts": "restart_sums",
            "history": "snapshots",
        },
        convert=_add_inflation_columns,
    ),
}
