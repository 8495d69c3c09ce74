"""Detection of sentinel values, such as -200 or 9999, that probably denote missing values."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from streamgauge.array_types import FloatArray
from streamgauge.errors import format_names

_SENTINEL = re.compile(r"-9|-?99+(\.9+)?|-[1-9]00+|-(7{3,}|8{3,}|999\.25)|-?3276[78]|65535")
_MIN_OCCURRENCES = 3


class SentinelDetector:
    """Finds conventional sentinels that repeat far outside the range of a column's other values."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[int, float]] = Counter()
        # The range of each column, excluding its sentinels.
        self._minima = np.empty(0)
        self._maxima = np.empty(0)

    def update(self, columns: FloatArray, categorical: Collection[int]) -> None:
        """Add a block of shape (n_columns, n_rows). The ``categorical`` columns are skipped."""
        if (new_count := len(columns) - len(self._minima)) > 0:
            self._minima = np.append(self._minima, np.full(new_count, np.inf))
            self._maxima = np.append(self._maxima, np.full(new_count, -np.inf))
        minima, maxima = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
        for j, extremes in enumerate(zip(minima.tolist(), maxima.tolist(), strict=True)):
            if j in categorical:
                continue
            if sentinels := {x for x in extremes if _SENTINEL.fullmatch(_format_number(x))}:
                values = columns[j]
                for sentinel in sentinels:
                    is_sentinel = values == sentinel
                    self._counts[j, sentinel] += int(is_sentinel.sum())
                    values = np.where(is_sentinel, np.nan, values)
                minima[j], maxima[j] = np.fmin.reduce(values), np.fmax.reduce(values)
        self._minima, self._maxima = np.fmin(self._minima, minima), np.fmax(self._maxima, maxima)

    def build_notes(self, names: Sequence[str]) -> list[str]:
        """Return one note for each sentinel found. ``names`` are the column names."""
        columns_by_sentinel = defaultdict(list)
        for (j, sentinel), count in sorted(self._counts.items()):
            low, high = float(self._minima[j]), float(self._maxima[j])
            is_outlier = max(low - sentinel, sentinel - high) > high - low or sentinel < 0 <= low
            if count >= _MIN_OCCURRENCES and low < high and is_outlier:
                columns_by_sentinel[sentinel].append(j)
        return [
            f"{_format_number(sentinel)} occurs in "
            f"{sum(self._counts[j, sentinel] for j in columns):,} cells, far from the other "
            f"values, in {format_names(names[j] for j in columns)}. If it denotes a missing "
            f"value, pass --missing={_format_number(sentinel)}."
            for sentinel, columns in columns_by_sentinel.items()
        ]


def _format_number(number: float) -> str:
    return f"{number:.15g}"
