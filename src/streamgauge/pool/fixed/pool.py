"""A pool with one model for each known concept, which selects among them without labels."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from streamgauge.core.locking import synchronized
from streamgauge.drift.index_columns import ColumnFilter, find_index_columns
from streamgauge.drift.window.resampling import MIN_WINDOW, get_min_reference_rows
from streamgauge.errors import InputError, check_count, create_unknown_name_error
from streamgauge.estimators.introspection import get_declared_task
from streamgauge.estimators.meta_estimator import MetaEstimator
from streamgauge.estimators.row_source import read_rows
from streamgauge.pool.fixed.clustering import find_concepts
from streamgauge.pool.fixed.fitted_models import find_fitted_models, is_model_mapping
from streamgauge.pool.fixed.members import requires_originals
from streamgauge.pool.fixed.results import RoutedBatch, RoutingState
from streamgauge.pool.fixed.routing import route_rows
from streamgauge.pool.fixed.training import MAX_CONCEPTS, TrainedMembers, TrainingSet
from streamgauge.pool.row_codec import RowCodec
from streamgauge.reportable import Reportable
from streamgauge.tabular.table import Table
from streamgauge.tabular.targets import Task, as_vector
from streamgauge.tabular.weights import convert_weights

type RoutingMethod = Literal["rank", "pcdd"]

DEFAULT_WINDOWS = {"rank": 100, "pcdd": 50}
_NOT_FITTED = "The pool is not fitted. Call fit first."


class FixedPool(MetaEstimator, Reportable):
    """Trains a model for each concept, and routes each unlabeled row to the matching one.

    Concepts are distinguished by their inputs alone. Rows are tested in windows, so a prediction
    is delayed by up to one and a half windows. The methods are safe to call from several threads.

    Parameters
    ----------
    learner
        The model to copy for each concept: a streamgauge learner, a River model, or an estimator
        with ``fit`` and ``predict``, which receives a numeric matrix. By default, scikit-learn's
        histogram gradient boosting. Or ``{name: model}`` with a fitted model for each concept.
        A fitted model is used as it is, with the data frame that it expects, and never trained.
    method
        ``"rank"`` for the rank-score selector, or ``"pcdd"`` for the rule of the PCDD paper.
    window
        The number of rows in a window. By default 100, or 50 for PCDD, and fewer if a concept
        is small.
    alpha
        For ``"rank"``, the probability that a window of a known concept gets another verdict.
    task
        ``"regression"`` or ``"classification"``. By default the learner's task, or else inferred
        from the target.
    seed
        The random seed for the default model, clustering and resampling.

    Examples
    --------
    >>> from streamgauge.learners import RLS
    >>> rng = np.random.default_rng(0)
    >>> cold, warm = rng.normal(0, 1, (1000, 2)), rng.normal(4, 1, (1000, 2))
    >>> pool = FixedPool(RLS()).fit({"cold": (cold, cold[:, 0]), "warm": (warm, -warm[:, 0])})
    >>> routed = pool.route(np.vstack([cold[:130], warm[:170]]))
    >>> routed.members[128:132].tolist(), routed.verdicts[::100].tolist()
    (['cold', 'cold', 'warm', 'warm'], ['known', 'mixture', 'known'])
    """

    def __init__(
        self,
        learner: Any = None,
        *,
        method: RoutingMethod = "rank",
        window: int | None = None,
        alpha: float = 0.002,
        task: Task | None = None,
        seed: int = 0,
    ) -> None:
        if method not in DEFAULT_WINDOWS:
            raise create_unknown_name_error("method", method, DEFAULT_WINDOWS)
        self.learner, self.method, self.alpha = learner, method, alpha
        self.window = None if window is None else check_count("window", window, MIN_WINDOW)
        models = learner.values() if is_model_mapping(learner) else [learner]
        self.task = task or next(filter(None, map(get_declared_task, models)), None)
        self.seed = check_count("seed", seed, 0)
        self._trained: TrainedMembers | None = None
        self._progress: RoutingState | None = None

    @property
    def trained(self) -> TrainedMembers:
        """The fitted members, with their ``names``, the ``window`` in use and ``notes``."""
        if self._trained is None:
            raise InputError(_NOT_FITTED)
        return self._trained

    @property
    def progress(self) -> RoutingState:
        """The state of the stream.

        To resume after a restart, fit the pool again and assign a saved state. `InputError` is
        raised if the state's dimensions do not match the fitted pool.
        """
        if self._progress is None:
            raise InputError(_NOT_FITTED)
        return self._progress

    @progress.setter
    @synchronized
    def progress(self, state: RoutingState) -> None:
        trained = self.trained
        if not isinstance(state, RoutingState):
            raise InputError(f"progress must be a RoutingState, got {type(state).__name__}.")
        previous_count, column_count = state.previous_rows.shape
        for name, actual, expected in (
            ("members", len(state.path_costs), len(trained.names)),
            ("columns", column_count, trained.schema.column_count),
            ("rows in its last window", previous_count, min(state.committed_count, trained.window)),
        ):
            if actual != expected:
                raise InputError(
                    f"progress has {actual:,} {name}, but the fitted pool requires {expected:,}."
                )
        self._progress = state

    @synchronized
    def fit(self, concepts: Mapping[str, Any]) -> Self:
        """Train a member for each concept, and reset the stream.

        Parameters
        ----------
        concepts
            ``{name: (X, y)}`` or ``{name: (X, y, sample_weight)}`` for 1 to 100 concepts, each
            with its rows in time order. Rows with weight 0 are skipped. For fitted models,
            ``{name: X}`` is enough.
        """
        if not isinstance(concepts, Mapping) or not 1 <= len(concepts) <= MAX_CONCEPTS:
            raise InputError(
                f"concepts must be a mapping {{name: (X, y)}} of 1 to {MAX_CONCEPTS} concepts."
            )
        arguments = {str(name): _unpack_concept(data) for name, data in concepts.items()}
        models, tables = self._read_training_sets(arguments)
        min_size = min(len(concept.X) for concept in tables.values())
        window = self.window or max(MIN_WINDOW, min(DEFAULT_WINDOWS[self.method], min_size // 4))
        self._trained = TrainedMembers(
            tables, self.learner, models, self.task, self.method, window, self.alpha, self.seed
        )
        self._progress = self._create_state()
        return self

    @synchronized
    def fit_clusters(
        self, X: Any, y: Any, max_concepts: int = 12, *, sample_weight: Any = None
    ) -> Self:
        """Split one training set into concepts by x-means, and `fit` them.

        Parameters
        ----------
        X
            The rows: an array, a data frame or a list of dicts.
        y
            The targets, of shape (n_rows,). Clustering does not use them.
        max_concepts
            The maximum number of concepts. They are named ``"cluster 1"``, ``"cluster 2"``, ...
        sample_weight
            A weight for each row, which is passed to the learner. Rows with weight 0 are skipped.
        """
        if is_model_mapping(self.learner):
            raise InputError(
                "fit_clusters requires one learner. With a mapping of models, use fit."
            )
        models, training_sets = self._read_training_sets({"all": (X, y, sample_weight)})
        table, targets, weights = training_sets["all"]
        min_size = get_min_reference_rows(self.window or DEFAULT_WINDOWS[self.method])
        if len(table) < 2 * min_size:
            raise InputError(f"Clustering needs {2 * min_size:,} rows, but X has {len(table):,}.")
        max_concepts = min(check_count("max_concepts", max_concepts), MAX_CONCEPTS)
        codec = RowCodec(table, requires_originals(self.learner, models))
        schema, rows = codec.schema, codec.encode_rows(table)
        index_columns = find_index_columns(rows, schema.category_codes)
        column_filter = ColumnFilter(schema.column_count, schema.category_codes, index_columns)
        rows = column_filter.select_columns(rows)
        labels = find_concepts(rows, column_filter.categorical, max_concepts, min_size, self.seed)
        concepts = {}
        for number, label in enumerate(dict.fromkeys(labels.tolist()), 1):
            indices = np.flatnonzero(labels == label)
            concepts[f"cluster {number}"] = (
                table[indices],
                None if targets is None else targets[indices],
                None if weights is None else weights[indices],
            )
        return self.fit(concepts)

    @synchronized
    def route(self, X: Any) -> RoutedBatch:
        """Route a complete stream, without reading or changing `progress`.

        Parameters
        ----------
        X
            The rows, in time order.

        Returns
        -------
        RoutedBatch
            The prediction, member and verdict of every row.
        """
        return route_rows(self.trained, self._create_state(), self._read_rows(X), flush=True)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the predictions of `route`.

        Parameters
        ----------
        X
            The rows, in time order.
        """
        return self.route(X).predictions

    @synchronized
    def feed(self, X: Any) -> RoutedBatch:
        """Process the next rows of the stream.

        Parameters
        ----------
        X
            The rows, in time order.

        Returns
        -------
        RoutedBatch
            The rows whose window and lookahead are now complete. It may be empty.
        """
        return route_rows(self.trained, self.progress, self._read_rows(X), flush=False)

    @synchronized
    def finish(self) -> RoutedBatch:
        """Serve the pending rows, in a window that overlaps earlier ones. `feed` may follow.

        These rows may get other results than they would after more rows. To resume a stream
        exactly, save `progress` without calling this method.
        """
        return route_rows(self.trained, self.progress, None, flush=True)

    def stream(self, chunks: Iterable[Any]) -> Iterator[RoutedBatch]:
        """Yield the non-empty results of `feed` for each chunk, and then that of `finish`.

        Parameters
        ----------
        chunks
            Consecutive batches of rows.
        """
        yield from filter(len, map(self.feed, chunks))
        yield self.finish()

    def _get_constructor_arguments(self) -> dict[str, Any]:
        names = ("learner", "method", "window", "alpha", "task", "seed")
        return {name: getattr(self, name) for name in names}

    def _read_training_sets(
        self, concepts: Mapping[str, tuple[Any, Any, Any]]
    ) -> tuple[dict[str, Any] | None, dict[str, TrainingSet]]:
        """Return the fitted models, if the learner is fitted, and each concept's training set."""
        tables = {name: read_rows(X, keeps_originals=True) for name, (X, _, _) in concepts.items()}
        models = find_fitted_models(self.learner, list(tables), next(iter(tables.values())))
        training_sets = {}
        for name, (X, y, sample_weight) in concepts.items():
            if y is None and models is None:
                raise InputError(
                    "Each concept must be (X, y) or (X, y, sample_weight), because the learner is "
                    "not fitted. Pass fitted models as FixedPool({name: model})."
                )
            table = tables[name]
            if table.is_open and not requires_originals(self.learner, models):
                table = read_rows(X, keeps_originals=False)  # rejects nested values
            targets = None if y is None else as_vector(y, len(table))
            weights = convert_weights(sample_weight, len(table))
            if weights is not None:
                kept = np.flatnonzero(weights)
                table, weights = table[kept], weights[kept]
                targets = None if targets is None else targets[kept]
            training_sets[name] = TrainingSet(table, targets, weights)
        return models, training_sets

    def _read_rows(self, X: Any) -> Table:
        return read_rows(X, self.trained.codec.keeps_originals)

    def _create_state(self) -> RoutingState:
        trained = self.trained
        return RoutingState(len(trained.names), trained.schema.column_count, trained.window)


def _unpack_concept(concept: Any) -> tuple[Any, Any, Any]:
    """Return ``(X, y, sample_weight)``. A longer sequence, or any other container, is ``X``."""
    parts: Any = concept if isinstance(concept, tuple | list) and len(concept) <= 3 else [concept]
    X, y, sample_weight = [*parts, None, None, None][:3]
    return X, y, sample_weight
