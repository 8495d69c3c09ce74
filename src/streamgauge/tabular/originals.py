"""The caller's original values, which a table's float matrix cannot represent."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
lazy import narwhals as nw

from streamgauge.tabular.arrow import is_arrow_array

type RowSelector = slice | NDArray[Any]


class OriginalRows:
    """A lazy selection of rows from the container that a table was converted from.

    Parameters
    ----------
    container
        A list of dicts, a data frame, or a mapping from column name to a list or array. A mapping
        may omit the columns that the table represents exactly.
    indices
        The selected rows of ``container``.
    """

    def __init__(self, container: Any, indices: range | NDArray[np.intp]) -> None:
        self.container, self.indices = container, indices

    def __getitem__(self, rows: RowSelector) -> Self:
        indices: Any = self.indices if isinstance(rows, slice) else np.asarray(self.indices)
        return type(self)(self.container, indices[rows])

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the selected rows."""
        return type(self), (self._select_rows(), range(len(self.indices)))

    @property
    def has_all_columns(self) -> bool:
        """Whether a key that is absent from a row was absent from the caller's row too."""
        return not isinstance(self.container, Mapping)

    def __iter__(self) -> Iterator[dict[Hashable, Any]]:
        """Yield each selected row as a new dict."""
        rows = self._select_rows()
        if isinstance(rows, list):
            return map(dict, rows)
        if isinstance(rows, Mapping):
            columns = map(list_values, rows.values())
            return (dict(zip(rows, row, strict=True)) for row in zip(*columns, strict=True))
        frame = nw.from_native(rows, eager_only=True)
        return (dict(zip(frame.columns, row, strict=True)) for row in frame.iter_rows())

    def get_column(self, name: Hashable) -> list[Any] | None:
        """Return the selected values of one column, or None if the container omits it."""
        if isinstance(self.container, Mapping):
            if name not in self.container:
                return None
            return list_values(self._select_values(self.container[name]))
        rows = self._select_rows()
        if isinstance(rows, list):
            return [row.get(name) for row in rows]
        column: Any = name  # pandas allows names that are not strings
        return list(nw.from_native(rows, eager_only=True).get_column(column).to_list())

    def select_frame(self, names: Iterable[Any]) -> Any:
        """Return the columns ``names`` with their dtypes, or None if the container is no frame."""
        if isinstance(self.container, list | Mapping):
            return None
        return nw.from_native(self._select_rows(), eager_only=True)[list(names)].to_native()

    def _select_rows(self) -> Any:
        container = self.container
        if isinstance(container, list):
            return self._select_values(container)
        if isinstance(container, Mapping):
            return {name: self._select_values(values) for name, values in container.items()}
        indices: Any = np.asarray(self.indices, dtype=np.intp)
        return nw.from_native(container, eager_only=True)[indices].to_native()

    def _select_values(self, values: Any) -> Any:
        if isinstance(values, np.ndarray):
            return values[np.asarray(self.indices, dtype=np.intp)]
        return [values[index] for index in self.indices]


def list_values(values: Any) -> list[Any]:
    """Return Python objects. ``tolist`` alone converts nanosecond times to integers."""
    if not isinstance(values, np.ndarray):
        return list(values.to_pylist() if is_arrow_array(values) else values)
    if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] == "ns":
        values = values.astype(f"{values.dtype.kind}8[us]")
    return list(values.tolist())
