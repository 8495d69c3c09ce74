"""The conditions under which the compiled step can replace the models' row methods."""

from typing import Any, TypeIs

from streamgauge.pool.online.concept_profiles import BLOCK_SIZE
from streamgauge.pool.online.engine import PoolEngine
from streamgauge.tabular.schema import Schema
lazy from streamgauge.learners.base import OnlineLearner
lazy from streamgauge.learners.classifier import Classifier
lazy from streamgauge.learners.regressor import Regressor


def is_dense_learner(model: Any, schema: Schema) -> TypeIs[OnlineLearner]:
    """Return whether the ``run`` loop of ``model`` takes the vectors of ``schema`` as they are."""
    return (
        isinstance(model, OnlineLearner)
        and model.is_initialized
        and model.state_.hashed is None
        and (model.schema_.names, model.schema_.column_count) == (schema.names, schema.column_count)
        and not (model.schema_.category_codes or model.schema_.is_sparse)
    )


def supports_generalist(model: Any, engine: PoolEngine) -> bool:
    """Return whether the row methods of ``model`` would only pass a vector to its loops."""
    schema, cls, score_map = engine.schema, type(model), engine.tracker.score_map
    if not (schema.is_numeric and is_dense_learner(model, schema)) or engine.codec.sparse_width:
        return False
    base: Any = Regressor if engine.label_encoder is None else Classifier
    return (
        cls.learn_one is base.learn_one
        and cls.predict_one is base.predict_one
        and (base is Regressor or cls.predict_proba_one is base.predict_proba_one)
        and model.schema_.is_numeric
        and "trained_parameters_" not in vars(model)
        and not (score_map and score_map.categories)
        and not (engine.tracker.row_count < BLOCK_SIZE and engine.store.records)
    )
