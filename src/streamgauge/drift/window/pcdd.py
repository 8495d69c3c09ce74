"""PCDD: drift detection and pool member selection by KS tests of columns and t-tests of rows."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Self

lazy from scipy.special import stdtrit

from streamgauge.array_types import FloatArray
from streamgauge.drift.event import Event
from streamgauge.drift.window.base import WindowDetector
from streamgauge.drift.window.similarity import PreparedWindow, TrainingSet
from streamgauge.errors import InputError, check_number, format_names

MIN_PCDD_WINDOW = 2

_TOLERANCE = 1e-12  # a ratio that equals its threshold passes despite rounding error


@dataclass(frozen=True)
class Match:
    """The similarity of one window to each pool member.

    Attributes
    ----------
    member
        The index of the selected member, or None if no member reaches both thresholds.
    closest
        ``member`` if there is one. Otherwise the member with the most similar columns, with ties
        broken by the smallest mean KS distance.
    attribute_ratios
        The dsr of each member: the fraction of columns that pass the KS test.
    record_ratios
        The rsr of each member: the fraction of row pairs that pass the t-test. None if the
        member's dsr is below its threshold.
    columns
        For each member, the indices of the columns that fail the KS test, in descending order of
        the amount by which they exceed the critical distance.
    """

    member: int | None
    closest: int
    attribute_ratios: tuple[float, ...]
    record_ratios: tuple[float | None, ...]
    columns: tuple[tuple[int, ...], ...]


class PCDD(WindowDetector):
    """Selects a pool member for each window, and raises an event when the selection changes.

    Selecting no member also counts, so with a single reference there is one event when the feed
    drifts and another when it returns. Both tests exclude missing values.

    PCDD cannot detect a change in up to 30% of the columns, and on correlated columns it selects
    no member even without drift. Prefer `WindowTest`.

    Parameters
    ----------
    window
        The number of rows in a window.
    attribute_threshold
        The minimum fraction of similar columns (dsr) for a member to be selected; the paper's dsrt.
    record_threshold
        The minimum fraction of similar row pairs (rsr); the paper's rsrt.
    printed_t
        Whether to use Eq. 1 as published, which does not divide the variances by the column count.
    attributes_first
        Whether to rank members by dsr and then rsr, instead of by rsr alone.
    ignore
        The columns to exclude. By default, timestamps, counters and identifiers.

    Attributes
    ----------
    member
        The index of the member selected for the latest window, or None. Initially 0.
    rows, pending, drift_detected, columns, notes
        See `WindowTest`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> pcdd = PCDD(window=50).fit(rng.normal(0, 1, (1000, 10)))
    >>> pcdd = pcdd.add(rng.normal(3, 1, (1000, 10)))
    >>> feed = np.vstack([rng.normal(mean, 1, (100, 10)) for mean in (0, 3)])
    >>> [event.row for event in pcdd.update_many(feed)], pcdd.member
    ([149], 1)
    """

    def __init__(
        self,
        window: int = 50,
        *,
        attribute_threshold: float = 0.7,
        record_threshold: float = 0.6,
        printed_t: bool = False,
        attributes_first: bool = False,
        ignore: Iterable[Hashable] | None = None,
    ) -> None:
        super().__init__(window, MIN_PCDD_WINDOW, ignore)
        self.attribute_threshold = check_number(
            "attribute_threshold", attribute_threshold, minimum=0, maximum=1
        )
        self.record_threshold = check_number(
            "record_threshold", record_threshold, minimum=0, maximum=1
        )
        self.printed_t, self.attributes_first = printed_t, attributes_first
        self.members: list[TrainingSet] = []
        self.member: int | None = 0

    def add(self, X: Any) -> Self:
        """Add a pool member. On an unfitted detector, this is equivalent to `fit`.

        Parameters
        ----------
        X
            The member's training rows: an array, a data frame or a list of dicts.

        Returns
        -------
        self
            The detector.
        """
        if self.schema is None:
            return self.fit(X)
        self.members.append(TrainingSet(self._encode_monitored_columns(X)))
        return self

    def match(self, X: Any) -> Match:
        """Compare one window with every member, without changing the detector.

        Parameters
        ----------
        X
            A window of any positive number of rows.

        Returns
        -------
        Match
            The selected member and the similarity ratios.
        """
        rows = self._encode_monitored_columns(X)
        if not len(rows):
            raise InputError("X must have at least one row.")
        return self._match_window(rows)

    @property
    def changed(self) -> tuple[Hashable, ...]:
        """The columns that fail the KS test, or all if none does. Empty if a member is selected."""
        self._require_schema()
        return () if self.member is not None else self._failed_columns or self.columns

    def _fit_reference(
        self, reference: FloatArray, columns: tuple[Hashable, ...], categorical: list[int]
    ) -> None:
        if categorical:
            raise InputError(
                "PCDD supports only numeric columns. Remove the categorical columns "
                f"{format_names(columns[j] for j in categorical)}."
            )
        self.members, self.member = [TrainingSet(reference)], 0
        self._failed_columns: tuple[Hashable, ...] = ()
        critical_t = float(stdtrit(2 * len(columns) - 2, 0.975))
        self._critical_factor = critical_t**2 / (1 if self.printed_t else len(columns))

    def _match_window(self, rows: FloatArray) -> Match:
        window, column_count = PreparedWindow(rows), rows.shape[1]
        attribute_ratios, record_ratios, failed_columns = [], [], []
        selection_keys, fallback_keys = [], []  # sort keys that end with the member index
        for index, member in enumerate(self.members):
            distances, critical = (array.tolist() for array in member.compute_ks_distances(window))
            margins = sorted((critical[j] - distances[j], j) for j in range(column_count))
            failed = self._column_filter.to_input_indices(j for margin, j in margins if margin < 0)
            dsr, rsr = (column_count - len(failed)) / column_count, None
            if dsr >= self.attribute_threshold - _TOLERANCE:
                rsr = member.compute_record_ratio(window, self._critical_factor)
                if rsr >= self.record_threshold - _TOLERANCE:
                    selection_keys.append((-dsr * self.attributes_first, -rsr, index))
            fallback_keys.append((len(failed), sum(distances), index))
            attribute_ratios.append(dsr)
            record_ratios.append(rsr)
            failed_columns.append(failed)
        closest = min(selection_keys or fallback_keys)[2]
        return Match(
            closest if selection_keys else None,
            closest,
            tuple(attribute_ratios),
            tuple(record_ratios),
            tuple(failed_columns),
        )

    def _detect_events(self, rows: FloatArray, first_row: int) -> list[Event]:
        events, names = [], self._require_schema().columns
        for start in range(0, len(rows), self.window):
            match = self._match_window(rows[start : start + self.window])
            self._failed_columns = tuple(names[j] for j in match.columns[match.closest])
            if match.member != self.member:
                # An event names the columns that differ from the previously selected member.
                indices = () if self.member is None else match.columns[self.member]
                columns, onset = tuple(names[j] for j in indices), first_row + start
                events.append(Event(onset + self.window - 1, onset, columns))
                self.member = match.member
        return events
