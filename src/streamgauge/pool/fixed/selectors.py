"""Selection of the pool member whose distribution matches a window of unlabeled rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

import numpy as np
lazy from scipy.optimize import nnls

from streamgauge.array_types import FloatArray
from streamgauge.drift.index_columns import ColumnFilter, find_index_columns
from streamgauge.drift.rank_scores import subsample_evenly
from streamgauge.drift.window.resampling import MIN_ALPHA, MIN_WINDOW, VARIANCE_FLOOR, Resampler
from streamgauge.errors import InputError, check_count, check_number
from streamgauge.pool.fixed.member_profiles import MemberProfiles

type WindowVerdict = Literal["known", "mixture", "novel"]

# The 95th percentile of the reduction in (window * squared distance) from one redundant member.
_MIN_MIXTURE_GAIN = 2.7
_CONSTRAINT_WEIGHT = 1000.0  # of the least-squares row that makes mixture weights sum to 1
_MAX_SAMPLE_ROWS = 20_000
_MAX_SAMPLE_SCORES = 4_000_000


@dataclass(frozen=True)
class Choice:
    """The result of `RankSelector.choose` for one window.

    Attributes
    ----------
    member
        The index of the member that should serve. For a novel window, the nearest member.
    verdict
        ``"known"`` if the window fits that member, ``"mixture"`` if it fits a mixture of members,
        and ``"novel"`` otherwise.
    weights
        For a mixture, the fraction of the rows from each member.
    columns
        Unless the verdict is ``"known"``, the indices of the columns that do not fit that member.
        For a novel window, those that do not fit the best mixture instead, if they are fewer.
    """

    member: int
    verdict: WindowVerdict
    weights: tuple[float, ...] = ()
    columns: tuple[int, ...] = ()


class RankSelector:
    """Selects a member by rank scores, and verifies it with that member's window test.

    Inputs are float matrices with a fixed column order, such as those from `Schema.encode`.

    Parameters
    ----------
    window
        The number of rows in a window.
    alpha
        The probability that a window from a member's distribution is not classified as known. A
        member with too few dependent rows for this level is tested at the smallest attainable one.
    text
        The indices of categorical columns, which hold category codes.
    ignore
        The indices of columns to exclude. By default, the columns of the first member that are
        detected as timestamps, counters or identifiers.
    dependent
        Whether consecutive rows are dependent. By default, estimated for each member.
    pairs
        Whether to score pairs of columns, which detects changes in correlation. By default, true
        for up to 64 features.
    seed
        The random seed for resampling.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> selector = RankSelector(window=100)
    >>> [selector.add(rng.normal(mean, 1, (2000, 3))) for mean in (0, 2)]
    [0, 1]
    >>> selector.choose(rng.normal(2, 1, (100, 3)), active=0)
    Choice(member=1, verdict='known', weights=(), columns=())
    >>> selector.choose(rng.normal([0, 2, -2], 1, (100, 3))).verdict
    'novel'
    """

    def __init__(
        self,
        window: int = 200,
        alpha: float = 0.01,
        *,
        text: Iterable[int] = (),
        ignore: Iterable[int] | None = None,
        dependent: bool | None = None,
        pairs: bool | None = None,
        seed: int = 0,
    ) -> None:
        self.window = check_count("window", window, MIN_WINDOW)
        self.alpha = check_number("alpha", alpha, minimum=MIN_ALPHA, below=1)
        self.text, self.dependent, self.pairs = tuple(text), dependent, pairs
        self.seed = check_count("seed", seed, 0)
        self.ignore = None if ignore is None else tuple(ignore)
        self.tests: list[Resampler] = []
        self.samples: list[FloatArray] = []
        self._profiles: MemberProfiles | None = None
        self._column_count: int  # these two are set by the first call of add
        self._column_filter: ColumnFilter

    def __len__(self) -> int:
        return len(self.tests)

    @property
    def profiles(self) -> MemberProfiles:
        """The members' discriminant, which is refitted on first use after `add`."""
        if self._profiles is None:
            self._profiles = MemberProfiles(
                self.samples, self.tests, self._column_filter.categorical, self.pairs
            )
        return self._profiles

    def add(self, rows: FloatArray) -> int:
        """Add a member.

        Parameters
        ----------
        rows
            The member's training rows, in time order.

        Returns
        -------
        int
            The member's index.
        """
        if self.samples:
            rows = self._validate_rows(rows, len(rows))
        else:
            ignored = find_index_columns(rows, self.text) if self.ignore is None else self.ignore
            self._column_count = rows.shape[1]
            self._column_filter = ColumnFilter(self._column_count, self.text, ignored)
            rows = self._column_filter.select_columns(rows)
        test = Resampler(
            rows,
            self.window,
            self.alpha,
            categorical=self._column_filter.categorical,
            dependent=self.dependent,
            pairs=self.pairs,
            seed=self.seed,
        )
        max_rows = max(1000, 2 * self.window, _MAX_SAMPLE_SCORES // len(test.scores))
        max_rows = min(max_rows, _MAX_SAMPLE_ROWS)
        if test.dependent and len(rows) > max_rows:
            # Subsample whole windows, because thinning the rows would remove their dependence.
            windows = rows[len(rows) % self.window :].reshape(-1, self.window, rows.shape[1])
            rows = np.concatenate(subsample_evenly(windows, max_rows // self.window))
        self.samples.append(np.array(subsample_evenly(rows, max_rows), np.float64, order="C"))
        self.tests.append(test)
        self._profiles = None
        return len(self) - 1

    def compute_log_likelihoods(self, rows: FloatArray) -> FloatArray:
        """Evaluate the linear discriminant of each member.

        Parameters
        ----------
        rows
            A matrix with one or more rows.

        Returns
        -------
        ndarray of shape (n_rows, n_members)
            Gaussian log-likelihoods of the rank scores, up to a constant for each row. Their sum
            over the rows is largest for the nearest member.
        """
        rows = self._validate_rows(rows, len(rows))
        return self.profiles.compute_log_likelihoods(rows)

    def choose(self, rows: FloatArray, active: int | None = None) -> Choice:
        """Select the member for one window, without changing the selector.

        Parameters
        ----------
        rows
            A matrix of exactly ``window`` rows.
        active
            The index of the member that currently serves. It is kept unless its test rejects.

        Returns
        -------
        Choice
            The member and the verdict.
        """
        rows = self._validate_rows(rows, self.window)
        rejected = () if active is None else self._find_rejected_columns(rows, active)
        if active is not None and not rejected:
            return Choice(active, "known")
        profiles = self.profiles
        mean = profiles.score_map.compute_mean(rows)
        distances = ((profiles.centers - profiles.discriminant.whiten(mean)) ** 2).sum(axis=1)
        nearest = int(np.argmin(distances))
        if nearest != active:
            rejected = self._find_rejected_columns(rows, nearest)
        if not rejected:
            return Choice(nearest, "known")
        choice = self._test_mixture(mean, nearest, rejected)
        return replace(choice, columns=self._column_filter.to_input_indices(choice.columns))

    def _validate_rows(self, rows: FloatArray, row_count: int) -> FloatArray:
        """Check the shape of ``rows``, which kernels do not, and return the included columns."""
        if not self.samples:
            raise InputError("The selector has no members. Call add first.")
        if rows.shape != (shape := (max(row_count, 1), self._column_count)):
            raise InputError(f"rows must have shape {shape}, got {rows.shape}.")
        return self._column_filter.select_columns(rows)

    def _find_rejected_columns(self, rows: FloatArray, member: int) -> tuple[int, ...]:
        """Return the columns for which the member's test rejects the window; empty if it passes."""
        test = self.tests[member]
        alpha = max(self.alpha, test.min_p_value)
        (p_value,), (z,) = test.test_windows(rows, alpha)
        return test.attribute_columns(z) if p_value <= alpha else ()

    def _test_mixture(self, mean: FloatArray, nearest: int, rejected: tuple[int, ...]) -> Choice:
        """Fit a mixture of members to a window's ``mean`` scores, and test its fit."""
        profiles, window = self.profiles, self.window
        whitened = profiles.discriminant.whiten(mean)
        design = np.vstack([profiles.centers.T, np.full(len(self), _CONSTRAINT_WEIGHT)])
        weights = nnls(design, np.r_[whitened, _CONSTRAINT_WEIGHT], maxiter=100 * len(self))[0]
        weights /= weights.sum()
        variances = (weights / window + weights**2 / profiles.sample_sizes) @ profiles.variances
        residuals = mean - weights @ profiles.discriminant.means
        z = residuals / np.sqrt(np.maximum(variances, VARIANCE_FLOOR / window))
        threshold = NormalDist().inv_cdf(1 - self.alpha / (2 * len(z)))
        if np.abs(z).max() > threshold:
            # One outlying column can bias the mixture in all others, so report the shorter list.
            columns = min(rejected, profiles.score_map.attribute_columns(z, threshold), key=len)
            return Choice(nearest, "novel", columns=columns)
        # The rejection holds unless the mixture fits significantly better than the nearest member.
        errors = np.array([profiles.centers[nearest], weights @ profiles.centers]) - whitened
        member_distance, mixture_distance = window * (errors**2).sum(axis=1)
        if member_distance - mixture_distance < _MIN_MIXTURE_GAIN:
            return Choice(nearest, "novel", columns=rejected)
        return Choice(nearest, "mixture", tuple(weights.tolist()), rejected)
