"""The compiled loops that apply a rule to rows."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import compiled, inlined
from streamgauge.core.state_binding import load_state


class Rule(NamedTuple):
    """An online algorithm: `inlined` functions of a NamedTuple state.

    A regressor's functions return a number. A classifier receives the class code as ``y``, writes
    the probabilities of the classes that it has learned to the start of ``state.scratch``, and
    returns their count.

    Parameters
    ----------
    predict
        ``predict(state, x)``. It may write only to fields named ``scratch``.
    learn
        ``learn(state, x, y)``. It updates the state in place and returns the prediction from
        before the update, so that prequential evaluation computes each prediction once.
    learn_weighted
        ``learn_weighted(state, x, y, weight)``, with a positive weight. A rule that supports sample
        weights defines it instead of ``learn``.
    has_capacity
        ``has_capacity(state)``, for a state that grows. It returns False unless every array is
        large enough to learn one more row, and the learner's ``expand_state`` is then called.
    remember
        ``remember(state, key)``. It is called directly after ``predict`` for a row whose label may
        arrive later. ``key`` is a hash of the row.
    recall
        ``recall(state, key)``. It is called directly before a row is learned, unless the row was
        predicted in the same step. The key need not have been remembered.
    load_raw
        ``load_raw(state, feature_index, value, is_category)``. It is called before ``predict`` and
        ``learn`` with the number, category code or NaN of each column and each late feature. If it
        is called twice for a feature, the second call applies. It may write only to ``scratch``.
    load_target_scale
        ``load_target_scale(state, mean, std, z_limit)``, for a regressor that standardizes its own
        target. It is called like ``load_raw``. ``y`` and predictions then have the original units.
    """

    predict: Callable[[Any, FloatArray], Any]
    learn: Callable[[Any, FloatArray, float], Any] | None = None
    learn_weighted: Callable[[Any, FloatArray, float, float], Any] | None = None
    has_capacity: Callable[[Any], bool] | None = None
    remember: Callable[[Any, Any], None] | None = None
    recall: Callable[[Any, Any], None] | None = None
    load_raw: Callable[[Any, int, float, bool], None] | None = None
    load_target_scale: Callable[[Any, float, float, float], None] | None = None


class Loops(NamedTuple):
    """A rule's entry points for `bind_state`. Each compiles on first use.

    ``run`` is bound to the state. The others are bound to the state, a `DictReader`, and a one-row
    array for a classifier's probabilities. They take a row and an address: if that is a dict's,
    its values overwrite the row, and the function fails if the dict cannot be read.
    """

    run: Callable[..., tuple[int, int]]
    predict_row: Callable[..., Any]
    learn_row: Callable[..., bool]
    remember_row: Callable[..., bool]


@inlined
def _has_fixed_size(state: Any) -> bool:
    return True


@inlined
def _ignore_key(state: Any, key: Any) -> None:
    pass


@inlined
def _ignore_value(state: Any, feature_index: int, value: float, is_category: bool) -> None:
    pass


def fill_defaults(rule: Rule) -> Rule:
    """Return ``rule`` with every optional function defined. ``learn`` ignores the weight."""
    learn: Any = rule.learn

    def learn_unweighted(state: Any, x: FloatArray, y: float, weight: float) -> Any:
        return learn(state, x, y)

    return rule._replace(
        learn_weighted=rule.learn_weighted or inlined(learn_unweighted),
        has_capacity=rule.has_capacity or _has_fixed_size,
        remember=rule.remember or _ignore_key,
        recall=rule.recall or _ignore_key,
        load_raw=rule.load_raw or _ignore_value,
    )


def build_loops(
    rule: Any,
    get_row: Callable[[Any, int], Any],
    store_prediction: Callable[..., int],
    read_row: Callable[[Any, int, Any], bool],
    is_classifier: bool,
) -> Loops:
    """Build the loops for a `Rule` whose ``remember`` and ``recall`` take the row as their key.

    ``get_row(X, i)`` returns a row of a batch.
    ``store_prediction(state, out, index, result)`` writes the latest prediction to ``out[index]``
    and returns the number of missing values in its row.
    ``read_row`` is `read_dict`, or a function that ignores the address.
    """
    predict, _, learn, has_capacity, remember, recall, *_ = rule

    def run(
        handle: Any,
        X: Any,
        y: FloatArray,
        weights: FloatArray,
        out: FloatArray,
        steps: IntArray,
        first_step: int,
    ) -> tuple[int, int]:
        """Predict the last ``len(out)`` rows into ``out``, and learn rows with a label.

        Step ``2 * i`` predicts row ``i`` and step ``2 * i + 1`` learns it. With no ``steps``, each
        row is predicted and learned at once. With no ``weights``, each weight is 1.

        Return the step at which the state had no capacity, or -1, and the number of missing values.
        """
        state = load_state(handle)
        start, missing_count, is_immediate = len(y) - len(out), 0, len(steps) == 0
        for t in range(first_step, len(y) if is_immediate else len(steps)):
            i = t if is_immediate else steps[t] >> 1
            x, weight = get_row(X, i), weights[i] if len(weights) else 1.0
            if (not math.isnan(y[i]) and weight > 0) if is_immediate else steps[t] & 1 == 1:
                if not has_capacity(state):
                    return t, missing_count
                if not is_immediate:
                    recall(state, x)
                prediction = learn(state, x, y[i], weight)
                if is_immediate:
                    missing_count += store_prediction(state, out, i, prediction)
            else:
                missing_count += store_prediction(state, out, i - start, predict(state, x))
                if not is_immediate:
                    remember(state, x)
        return -1, missing_count

    def predict_value(handle: Any, x: FloatArray, address: int) -> Any:
        """Return the prediction, or NaN on failure."""
        state, reader, _ = load_state(handle)
        return predict(state, x) if read_row(reader, address, x) else math.nan

    def predict_probabilities(handle: Any, x: FloatArray, address: int) -> int:
        """Return the most probable class, or -1 on failure or if no probability is positive."""
        state, reader, out = load_state(handle)
        if not read_row(reader, address, x):
            return -1
        for k in range(out.shape[1]):
            out[0, k] = 0.0
        store_prediction(state, out, 0, predict(state, x))
        best_class, max_probability = -1, 0.0
        for k in range(out.shape[1]):
            if out[0, k] > max_probability:
                best_class, max_probability = k, out[0, k]
        return best_class

    def learn_row(handle: Any, x: FloatArray, address: int, y: float, weight: float) -> bool:
        """Return False, without learning, on failure or if the state has no capacity."""
        state, reader, _ = load_state(handle)
        if not (has_capacity(state) and read_row(reader, address, x)):
            return False
        recall(state, x)
        learn(state, x, y, weight)
        return True

    def remember_row(handle: Any, x: FloatArray, address: int) -> bool:
        """Return False on failure."""
        state, reader, _ = load_state(handle)
        if not read_row(reader, address, x):
            return False
        remember(state, x)
        return True

    predict_row: Callable[..., Any] = predict_probabilities if is_classifier else predict_value
    # Single-row calls hold the GIL, which `read_dict` requires.
    return Loops(
        compiled(run, allocates=False),
        compiled(predict_row, nogil=False, allocates=False),
        compiled(learn_row, nogil=False, allocates=False),
        compiled(remember_row, nogil=False, allocates=False),
    )
