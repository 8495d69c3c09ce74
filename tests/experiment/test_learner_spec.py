import pytest

import streamgauge as sg
from streamgauge.estimators.introspection import get_declared_task
from streamgauge.experiment.learner_spec import BUILT_IN_LEARNERS, build_learner


@pytest.mark.parametrize("task", BUILT_IN_LEARNERS)
def test_every_short_name_builds_a_learner_for_its_task(task):
    assert {
        build_learner(name, task).task for name in [*BUILT_IN_LEARNERS[task], "mean", "pool"]
    } == {task}


def test_parameters_keep_their_types():
    model = build_learner(
        "sklearn.neural_network.MLPRegressor:hidden_layer_sizes=(4, 2), activation=tanh,"
        "alpha=1e-3,shuffle=false,solver='sgd'"
    )
    assert (model.hidden_layer_sizes, model.activation, model.alpha) == ((4, 2), "tanh", 0.001)
    assert (model.shuffle, model.solver) == (False, "sgd")


def test_seed_is_passed_unless_the_spec_sets_it():
    assert build_learner("sklearn.linear_model.SGDRegressor", seed=7).random_state == 7
    assert (
        build_learner("sklearn.linear_model.SGDRegressor:random_state=1", seed=7).random_state == 1
    )


@pytest.mark.parametrize("spec", ["pool:rls:forgetting=0.9", "pool:learner=(rls:forgetting=0.9)"])
def test_pool_accepts_a_member_spec(spec):
    pool = build_learner(spec)
    assert isinstance(pool, sg.Pool)
    assert pool.learner.forgetting == 0.9


def test_river_pipeline_with_a_nested_parameter():
    model = build_learner(
        "river.preprocessing.StandardScaler | "
        "river.linear_model.LinearRegression:optimizer=(river.optim.SGD:lr=0.25)"
    )
    assert get_declared_task(model) == "regression"
    assert model["LinearRegression"].optimizer.learning_rate == 0.25


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("rsl", "Did you mean 'rls'"),
        ("rls:forgeting=0.9", "Did you mean 'forgetting'"),
        ("rls:0.9", "name=value"),
        ("rls:forgetting=1,forgetting=0.9", "set twice"),
        ("rls:forgetting=(1", "brackets"),
        ("mean:rate=1", "takes no parameters"),
        ("no_such_package.Model", "Cannot import"),
        ("river.tree.HoeffdingTreeRegresor", "Did you mean 'HoeffdingTreeRegressor'"),
        ("math.sqrt", "not a class"),
        ("sklearn.linear_model.Ridge", "not an online model"),
        ("rls | sgd", "only River estimators"),
        ("", "no learner"),
    ],
)
def test_invalid_spec_is_rejected(spec, message):
    with pytest.raises(sg.InputError, match=message):
        build_learner(spec)


def test_spec_instantiates_only_models(tmp_path):
    path = tmp_path / "created"
    for spec in (f"io.FileIO:file='{path}',mode=w", f"rls:scale=(io.FileIO:file='{path}',mode=w)"):
        with pytest.raises(sg.InputError, match="not an online model"):
            build_learner(spec)
    assert not path.exists()
    assert build_learner("rls:forgetting=abs(-1)").forgetting == "abs(-1)"
