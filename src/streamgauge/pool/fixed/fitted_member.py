"""A member of a fixed pool whose model was fitted elsewhere, and the input that it expects."""

from collections.abc import Hashable
from typing import Any

from numpy.typing import NDArray

from streamgauge.errors import InputError, format_names
from streamgauge.estimators.frozen import FrozenModel
from streamgauge.estimators.introspection import is_learner, is_row_model
from streamgauge.pool.fixed.frames import create_frame, create_template, list_column
from streamgauge.pool.routing_schema import is_sparse_matrix
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import Task


class FittedMember:
    """Predicts with a model that is never trained or modified.

    A pool buffers single rows. For a model that takes a matrix or a data frame, they are assembled
    again with the column order and the dtypes of the concept's ``rows``.

    Attributes
    ----------
    frozen
        The model and its task.
    columns
        The columns that the model receives. None if it reads rows by name, or a sparse matrix.
    template
        A data frame without rows that has the model's names and dtypes, or None.
    """

    def __init__(self, model: Any, task: Task | None, rows: Table) -> None:
        if isinstance(model, FrozenModel):  # its record of the columns may be of other rows
            model, task = model.model, model.task
        self.frozen = FrozenModel(model, task)
        self.columns: tuple[Hashable, ...] | None = None
        self.template: Any = None
        names = tuple(getattr(model, "feature_names_in_", ()))
        reads_by_name = is_learner(model) or is_row_model(model)
        missing = [name for name in names if name not in (rows.names or names)]
        if missing and not (reads_by_name and rows.is_open):
            raise InputError(
                f"{type(model).__name__} was fitted with the columns "
                f"{format_names(missing)}, which the concept does not have."
            )
        if reads_by_name or is_sparse_matrix(rows):
            return
        self.columns = names if names and rows.names is not None else rows.columns
        if len(names) == len(self.columns):
            self.template = create_template(rows, self.columns, names)
        elif rows.names is not None and not hasattr(model, "n_features_in_"):
            self.template = create_template(rows, self.columns, self.columns)
            try:  # the model records nothing about its input, so test whether it takes a frame
                self.predict(rows[:2])
            except Exception:
                self.template = None

    def predict(self, rows: Table) -> NDArray[Any]:
        """Return each row's predicted value or class label."""
        X: Any = rows
        if self.columns is not None and (self.template is not None or rows.names is not None):
            values = [list_column(rows, column) for column in self.columns]
            if self.template is None:
                X = dict(zip(self.columns, values, strict=True))
            else:
                X = create_frame(values, self.template)
        return self.frozen.predict_batch(X).predictions
