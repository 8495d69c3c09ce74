import numpy as np

from streamgauge.learners import RLS
from streamgauge.service.http.limits import Limits
from streamgauge.service.http.warm_up import warm_up_model
from tests.service.http.rows import fit_model, generate_rows


def test_warm_up_runs_the_row_methods_on_a_copy(monkeypatch):
    model, (rows, _) = fit_model(RLS()), generate_rows(5)
    expected, learners, learn_one = model.predict(rows), [], RLS.learn_one

    def record_call(learner, x, y):
        learn_one(learner, x, y)
        learners.append(learner)

    monkeypatch.setattr(RLS, "learn_one", record_call)
    warm_up_model(model, Limits())
    assert learners[-1].rows_learned > model.rows_learned
    assert np.array_equal(model.predict(rows), expected)
