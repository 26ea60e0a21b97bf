"""What `Forecaster` and `SoftSensor` promise alike."""

import pickle

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from simulated import TREES, TREES_SPACE, hourly, plant
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

import ssa_lib as ssa
from ssa_lib.pipeline import steps

QUICK = {"n_trials": 4, "epochs": 2, "n_jobs": 1, "progress": False}


@pytest.fixture(params=["forecaster", "sensor"])
def case(request):
    if request.param == "forecaster":
        return ssa.Forecaster("load", 2, **QUICK), hourly(300)
    return ssa.SoftSensor("titre", group="run", **QUICK), plant()


def test_the_repr_shows_only_what_was_changed():
    assert repr(ssa.Forecaster("load", 24)) == "Forecaster(horizon=24, target='load')"
    sensor = ssa.SoftSensor("y", Ridge(3))
    assert repr(sensor) == "SoftSensor(model=Ridge(alpha=3), target='y')"
    assert sensor.set_params(model__alpha=5).get_params()["model__alpha"] == 5


def test_a_clone_has_the_arguments_and_not_the_fit(case):
    model, table = case
    check_is_fitted(model.fit(table))
    assert type(model).__name__ in model._repr_html_()
    twin = clone(model)
    assert twin.get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        check_is_fitted(twin)
    pipeline = make_pipeline(FunctionTransformer(), twin).fit(table)
    pd.testing.assert_frame_equal(pipeline.predict(table), model.predict(table))
    with pytest.raises(ssa.InputError, match="one table"):
        twin.fit(table, table.iloc[:, 0])


def test_setting_an_argument_does_not_change_a_fitted_model(case, tmp_path):
    model, table = case
    model.fit(table)
    arguments = model.get_params()
    predicted = model.predict(table)
    verdict = model.verdict()
    model.set_params(**dict.fromkeys(arguments, "nonsense"))
    model.save(tmp_path)
    for each in (model, ssa.load(tmp_path), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(each.predict(table), predicted)
        assert each.verdict() == verdict
    assert ssa.load(tmp_path).get_params() == arguments
    is_sensor = isinstance(model, ssa.SoftSensor)
    plt.close((ssa.plots.estimates if is_sensor else ssa.plots.forecast)(model).figure)
    if is_sensor:
        assert len(model.size_front(table, n_trials=1)) == 1


def test_changing_an_argument_in_place_does_not_either(tmp_path):
    space = dict(TREES_SPACE)
    model = ssa.SoftSensor("titre", clone(TREES), space=space, **QUICK).fit(plant())
    model.model.n_estimators = 0
    space.clear()
    model.save(tmp_path)
    loaded = ssa.load(tmp_path)
    assert loaded.space == TREES_SPACE
    assert loaded.model.n_estimators == TREES.n_estimators


def test_a_fit_that_fails_leaves_the_earlier_one(case, monkeypatch):
    model, table = case
    predicted = model.fit(table).predict(table)
    monkeypatch.setattr(steps, "_refit", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.set_params(seed=1).fit(table)
    pd.testing.assert_frame_equal(model.predict(table), predicted)
    assert model.settings_.seed == 0


def test_options_reach_the_optimiser(case, capsys):
    model, table = case
    model.set_params(optimizer="ssa", options={"n_birds": 7}, n_trials=8, progress=True)
    model.fit(table)
    assert "ssa (sparrow search): 7 birds" in capsys.readouterr().err


def test_a_timeout_ends_the_search(case):
    model, table = case
    assert len(model.set_params(timeout=1e-9).fit(table).study_.trials) == 1


def test_a_stored_search_resumes_and_refuses_another(case, tmp_path):
    model, table = case
    first = model.set_params(storage=tmp_path / "run.db").fit(table).study_.trials
    more = model.set_params(n_trials=6).fit(table).study_.trials
    assert [each.user_attrs for each in more[:4]] == [each.user_attrs for each in first]
    assert len(more) == 6

    changed = table.copy()
    changed.iloc[5, changed.columns.get_loc(model.target)] += 1
    with pytest.raises(ssa.InputError, match="holds another search"):
        model.fit(changed)


def test_a_stored_search_refuses_another_regressor(tmp_path):
    settings = QUICK | {"storage": tmp_path / "run.db"}
    ssa.SoftSensor("titre", Ridge(1), **settings).fit(plant())
    with pytest.raises(ssa.InputError, match="'alpha': 1.* is now .*'alpha': 2"):
        ssa.SoftSensor("titre", Ridge(2), **settings).fit(plant())


@pytest.mark.parametrize(
    "argument",
    [
        {"timeout": -1},
        {"timeout": "1h"},
        {"n_jobs": 0},
        {"n_trials": None},
        {"seed": -1},
        {"optimizer": "owl"},
        {"options": {"n_bird": 5}},
        {"options": 5},
        {"storage": 5},
    ],
    ids=str,
)
def test_check_refuses_a_bad_search_argument(case, argument):
    model, table = case
    (name,) = argument
    with pytest.raises(ssa.InputError, match=name.removesuffix("s")):
        model.set_params(**argument).check(table)


def test_a_long_series_gets_as_many_workers_as_its_table(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    series = hourly(30_000)["load"]
    tasks = [ssa.Forecaster("load").check(each) for each in (series, series.to_frame())]
    assert tasks[0].worker_bytes == tasks[1].worker_bytes < 1e7
