"""Baseline regressors and classifiers, which ignore the features."""

from typing import ClassVar, NamedTuple

import numpy as np
from sklearn.utils import Tags

from streamgauge.array_types import FloatArray, IntArray
from streamgauge.core.jit import inlined
from streamgauge.core.loops import Rule
from streamgauge.learners.classifier import Classifier
from streamgauge.learners.preprocessing.features import Shape
from streamgauge.learners.regressor import Regressor

# Offsets into `BaselineRegressorState.statistics`.
PREDICTION, TARGET_COUNT = range(2)
# Offsets into `BaselineClassifierState.counts`.
CLASS_COUNT, ROW_COUNT, LAST_LABEL, REPEAT_COUNT = range(4)


class BaselineRegressorState(NamedTuple):
    statistics: FloatArray
    predicts_mean: bool


@inlined
def predict_value(state: BaselineRegressorState, x: FloatArray) -> float:
    return float(state.statistics[PREDICTION])


@inlined
def learn_value(state: BaselineRegressorState, x: FloatArray, y: float, weight: float) -> float:
    prediction, statistics = predict_value(state, x), state.statistics
    statistics[TARGET_COUNT] += weight
    statistics[PREDICTION] = (
        prediction + (y - prediction) / (statistics[TARGET_COUNT] / weight)
        if state.predicts_mean
        else y
    )
    return prediction


class _BaselineRegressor(Regressor):
    rule = Rule(predict_value, learn_weighted=learn_value)
    uses_hashed_features = False
    scale = False
    _predicts_mean: ClassVar[bool]

    def new_state(self, shape: Shape) -> BaselineRegressorState:
        return BaselineRegressorState(np.zeros(TARGET_COUNT + 1), self._predicts_mean)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags


class RunningMean(_BaselineRegressor):
    """Baseline regressor that predicts the mean of all previous targets.

    Examples
    --------
    >>> RunningMean().fit([[0], [0]], [1, 2]).predict_one([0])
    1.5
    """

    _predicts_mean = True


class LastValue(_BaselineRegressor):
    """Baseline regressor that predicts the most recent target.

    Examples
    --------
    >>> LastValue().fit([[0], [0]], [1, 2]).predict_one([0])
    2.0
    """

    _predicts_mean = False


class BaselineClassifierState(NamedTuple):
    class_row_counts: FloatArray
    counts: IntArray
    scratch: FloatArray
    predicts_last: bool


@inlined
def predict_label(state: BaselineClassifierState, x: FloatArray) -> int:
    class_count, row_count = state.counts[CLASS_COUNT], state.counts[ROW_COUNT]
    if state.predicts_last and class_count > 1:
        # The observed repeat rate, bounded below so that the last label is the most probable.
        repeat_rate = max((state.counts[REPEAT_COUNT] + 0.5) / row_count, 1.01 / class_count)
        for k in range(class_count):
            is_last = k == state.counts[LAST_LABEL]
            state.scratch[k] = repeat_rate if is_last else (1 - repeat_rate) / (class_count - 1)
    else:
        max_count = total = 0.0
        for k in range(class_count):
            total += state.class_row_counts[k]
        for k in range(class_count):
            # The factor breaks ties toward the class seen first, in any order of the columns.
            count = state.class_row_counts[k]
            state.scratch[k] = count / total * (1 - 1e-15 * (count == max_count))
            max_count = max(max_count, count)
    return int(class_count)


@inlined
def learn_label(state: BaselineClassifierState, x: FloatArray, y: float, weight: float) -> int:
    class_count, label, counts = predict_label(state, x), int(y), state.counts
    state.class_row_counts[label] += weight
    counts[REPEAT_COUNT] += class_count > 0 and label == counts[LAST_LABEL]
    counts[CLASS_COUNT], counts[LAST_LABEL] = max(class_count, label + 1), label
    counts[ROW_COUNT] += 1
    return class_count


class _BaselineClassifier(Classifier):
    rule = Rule(predict_label, learn_weighted=learn_label)
    uses_hashed_features = False
    scale = False
    _predicts_last: ClassVar[bool]

    def new_state(self, shape: Shape) -> BaselineClassifierState:
        return BaselineClassifierState(
            class_row_counts=np.zeros(shape.classes),
            counts=np.zeros(REPEAT_COUNT + 1, dtype=np.int64),
            scratch=np.zeros(shape.classes),
            predicts_last=self._predicts_last,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


class Majority(_BaselineClassifier):
    """Baseline classifier that predicts the most frequent class.

    The probabilities are the observed class frequencies.

    Examples
    --------
    >>> Majority().fit([[0]] * 4, ["a", "a", "a", "b"]).predict_proba_one([0])
    {'a': 0.75, 'b': 0.25}
    """

    _predicts_last = False


class LastLabel(_BaselineClassifier):
    """Baseline classifier that predicts the most recent label.

    Its probability is the observed rate at which consecutive labels are equal.

    Examples
    --------
    >>> LastLabel().fit([[0]] * 4, ["a", "a", "a", "b"]).predict_one([0])
    'b'
    """

    _predicts_last = True
