"""Stored types of the built-in learners."""

from collections.abc import Callable, Hashable
from types import NoneType

from streamgauge import learners
from streamgauge.learners.base import OnlineLearner
from streamgauge.learners.blend.rule import BlendState
from streamgauge.learners.classifier import Classifier
from streamgauge.learners.linear.olr_wa import OLRWAState
from streamgauge.learners.preprocessing.features import FeatureState
from streamgauge.storage.field_types import FieldType, collection_of
from streamgauge.storage.learner_validation import (
    create_expected_state,
    require_same_structure,
    validate_fitted_attributes,
)
from streamgauge.storage.stored_type import StoredType
from streamgauge.storage.types import blend, classifiers, learner_states
from streamgauge.tabular.schema import Schema
from streamgauge.tabular.targets import LabelEncoder

FITTED_ATTRIBUTES = {
    "schema": "schema_",
    "state": "state_",
    "labels": "labels_",
    "declared_classes": "declared_",
}
"""The attribute for each stored key of a fitted learner."""

# Constructors and set_params store any value. Kernels get only those that new_state has validated.
_PARAMETER: FieldType = (NoneType, str, bool, float)


def get_fitted_fields(cls: type[OnlineLearner]) -> dict[str, FieldType]:
    """Return the field type of each key in `FITTED_ATTRIBUTES` that applies to ``cls``."""
    fields: dict[str, FieldType] = {"schema": Schema, "state": FeatureState}
    if issubclass(cls, Classifier):
        fields |= {"labels": LabelEncoder, "declared_classes": collection_of(Hashable)}
    return fields


def _validate_learner(learner: OnlineLearner) -> None:
    validate_fitted_attributes(learner)
    if learner.is_initialized:
        # The stored parameters are not used, because set_params may have changed them since the
        # state was created. The state records those that affect a shape.
        rule_state, template = learner.state_.rule, type(learner)()
        if isinstance(learner, learners.OLRWA) and isinstance(rule_state, OLRWAState):
            template.set_params(batch_size=rule_state.batch_size or None)
        if isinstance(learner, learners.Blend) and isinstance(rule_state, BlendState):
            template.set_params(version=2 if len(rule_state.trees.nodes) else 1)
        require_same_structure(rule_state, create_expected_state(learner, template))


def _define_learner(
    identifier: str,
    cls: type[OnlineLearner],
    *parameters: str,
    validate: Callable[[OnlineLearner], None] = _validate_learner,
) -> StoredType:
    fitted_fields = get_fitted_fields(cls)
    # Where `scale` is not a parameter it is a class attribute, which an instance may override.
    optional_keys = [*fitted_fields] if "scale" in parameters else [*fitted_fields, "scale"]
    return StoredType(
        identifier,
        cls,
        dict.fromkeys([*parameters, "scale"], _PARAMETER) | fitted_fields,
        attributes=FITTED_ATTRIBUTES,
        optional_keys=optional_keys,
        validate=validate,
        has_user_attributes=True,
    )


_LINEAR_PARAMETERS = ("intercept", "scale")
_TREE_PARAMETERS = ("grace_period", "delta", "tau", "leaf_prediction", "max_depth", "max_bytes")

TYPES = (
    _define_learner("running_mean", learners.RunningMean),
    _define_learner("last_value", learners.LastValue),
    _define_learner("majority", learners.Majority),
    _define_learner("last_label", learners.LastLabel),
    _define_learner("naive_bayes", learners.NaiveBayes),
    _define_learner("blend", learners.Blend, "delay", "version"),
    _define_learner("softmax", learners.Softmax, "drift", "penalty", "scale"),
    _define_learner("sgd", learners.SGD, "learning_rate", *_LINEAR_PARAMETERS),
    _define_learner("lms", learners.LMS, "learning_rate", *_LINEAR_PARAMETERS),
    _define_learner("rls", learners.RLS, "forgetting", "penalty", *_LINEAR_PARAMETERS),
    _define_learner(
        "online_ridge", learners.OnlineRidge, "learning_rate", "penalty", *_LINEAR_PARAMETERS
    ),
    _define_learner(
        "online_lasso", learners.OnlineLasso, "learning_rate", "penalty", *_LINEAR_PARAMETERS
    ),
    _define_learner(
        "mini_batch_gd", learners.MiniBatchGD, "learning_rate", "batch_size", *_LINEAR_PARAMETERS
    ),
    _define_learner(
        "olr_wa", learners.OLRWA, "batch_size", "base_weight", "penalty", *_LINEAR_PARAMETERS
    ),
    _define_learner(
        "passive_aggressive",
        learners.PassiveAggressive,
        "C",
        "epsilon",
        "variant",
        *_LINEAR_PARAMETERS,
    ),
    _define_learner(
        "hoeffding_tree",
        learners.HoeffdingTreeClassifier,
        *_TREE_PARAMETERS,
        validate=classifiers.validate_classifier,
    ),
    _define_learner(
        "adaptive_random_forest",
        learners.AdaptiveRandomForestClassifier,
        *_TREE_PARAMETERS,
        *("n_models", "max_features", "lambda_value", "warning_delta", "drift_delta", "seed"),
        validate=classifiers.validate_classifier,
    ),
    _define_learner(
        "knn",
        learners.KNNClassifier,
        *("n_neighbors", "window_size", "weighted", "p"),
        validate=classifiers.validate_classifier,
    ),
    _define_learner(
        "blend_classifier",
        learners.BlendClassifier,
        *("label_history", "max_bytes", "seed"),
        validate=classifiers.validate_classifier,
    ),
    *learner_states.TYPES,
    *blend.TYPES,
    *classifiers.TYPES,
)
