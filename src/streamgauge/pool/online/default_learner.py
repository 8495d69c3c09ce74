"""The learner of a pool that was given none, and inference of its task from the first labels."""

from collections import Counter
from typing import Any

from numpy.typing import NDArray

from streamgauge import learners
from streamgauge.errors import InputError
from streamgauge.estimators.protocol import Learner
from streamgauge.tabular.conversion import as_table
from streamgauge.tabular.targets import Task
lazy from streamgauge.data.task import infer_task

BINARY_LABELS = {-1, 0, 1}
"""Labels that are taken as classes, although they may also be the first values of a quantity."""

_MIN_INFERRED_ROWS = 100


def create_default_learner(task: Task | None) -> Learner:
    """Return the default for ``task``. For None, a model that only validates rows."""
    if task is None:
        return learners.Majority()
    return learners.Blend() if task == "regression" else learners.BlendClassifier()


def infer_pool_task(y: NDArray[Any]) -> Task | None:
    """Return the task of the first labels, or None if all are missing.

    A few whole numbers other than -1, 0 and 1 may be classes or quantities, and are rejected.
    """
    column = as_table({"y": y})
    values = column.values[column.values == column.values]
    counts = Counter(values.tolist())
    if not counts:
        return None
    if column.categories or counts.keys() <= BINARY_LABELS:
        return "classification"
    if len(values) < _MIN_INFERRED_ROWS and not any(value % 1 for value in counts):
        raise InputError(
            f"The label {max(counts, key=abs):g} may be a class or a quantity. "
            "Pass Pool(task='classification') or Pool(task='regression'), or call set_task."
        )
    return infer_task("y", counts, is_text=False, given=None)[0]
