"""A user's Keras network or scikit-learn regressor, in both estimators."""

import random
import re
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from optuna.distributions import CategoricalDistribution, IntDistribution
from simulated import (
    ATTENTION_SPACE,
    TREES,
    TREES_SPACE,
    attention,
    hourly,
    plant,
)
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingRegressor,
    StackingRegressor,
)
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

import ssa_lib as ssa
from ssa_lib.models import registry
from ssa_lib.pipeline.steps import n_workers

QUICK = {"n_trials": 4, "n_jobs": 1, "progress": False}
ONE_TRIAL = QUICK | {"n_trials": 1, "epochs": 1}
LOAD = hourly().assign(load=lambda frame: frame["load"].iloc[:-3])
PLANT = plant(12)


def forecaster(**options):
    return ssa.Forecaster("load", 3, **QUICK | {"known": ["holiday"]} | options)


def sensor(model, **options):
    usual = QUICK | {"group": "run", "lags": 1}
    return ssa.SoftSensor(["titre", "waste"], model, **usual | options)


OWN = {
    "network": (forecaster(network=attention, space=ATTENTION_SPACE), LOAD),
    "regressor": (forecaster(regressor=TREES, space=TREES_SPACE), LOAD),
    "network sensor": (sensor(attention, space=ATTENTION_SPACE, epochs=60), PLANT),
    "regressor sensor": (sensor(TREES, space=TREES_SPACE), PLANT),
}


@pytest.fixture(scope="module", params=OWN)
def fitted(request):
    estimator, table = OWN[request.param]
    return estimator.fit(table), table


def test_it_is_tuned_and_learns(fitted):
    model, _ = fitted
    name = next(iter(model.space))
    assert len({trial.params[name] for trial in model.study_.trials}) > 1
    if isinstance(model, ssa.SoftSensor):
        assert model.scores_.query("model == 'tuned'")["r2"].min() > 0.8
    else:
        rmse = model.scores_["rmse"]
        assert rmse["tuned"] == rmse[model.chosen_] < 0.5 * rmse["persistence"]
        assert model.chosen_ == ("network" if model.network else "regressor")


def test_a_fresh_process_gives_the_same_without_the_users_code(fitted, tmp_path):
    model, table = fitted
    model.save(tmp_path / "model")
    table.to_pickle(tmp_path / "table.pkl")
    script = (
        "import pandas, ssa_lib; table = pandas.read_pickle('table.pkl');"
        "ssa_lib.load('model').predict(table).to_pickle('predicted.pkl')"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    predicted = pd.read_pickle(tmp_path / "predicted.pkl")
    pd.testing.assert_frame_equal(predicted, model.predict(table), rtol=1e-5)

    parts = list((tmp_path / "model").glob("*/*"))
    own_format = ".keras" if "heads" in model.space else ".skops"
    assert {file.suffix for file in parts} == {".npz", own_format}
    inside = [name for file in parts for name in zipfile.ZipFile(file).namelist()]
    assert {Path(name).suffix for name in inside} <= {".npy", ".json", ".h5"}


@pytest.mark.parametrize("model", ["network", "regressor"])
def test_it_learns_a_known_input_itself(model):
    """The base knows nothing of holidays, on which the load is 15 lower."""
    own = OWN[model][0].get_params(deep=False)
    own["space"] = own["space"] | {"base": "persistence"}
    own["n_trials"] = 2
    own["recipe"] = "plain"  # which does not take the holidays' effect out first
    fitted = ssa.Forecaster(**own).fit(LOAD)
    future = pd.DataFrame({"holiday": 1.0}, LOAD.index[-3:])
    effect = fitted.predict(future=future * 0) - fitted.predict(future=future)
    assert effect["forecast"].between(4, 20).all()


def test_a_keras_search_prunes_and_is_the_same_on_two_workers():
    settings = {"network": attention, "space": ATTENTION_SPACE, "n_trials": 8}
    state = random.getstate()
    one = forecaster(epochs=6, **settings).fit(LOAD)
    assert random.getstate() == state
    two = forecaster(epochs=6, n_jobs=2, **settings).fit(LOAD)
    assert "PRUNED" in {trial.state.name for trial in one.study_.trials}
    assert list(one.finalists_.filter(like="seed")) == ["seed_1", "seed_2"]
    pd.testing.assert_frame_equal(one.backtest_, two.backtest_, check_exact=True)

    x, offset, scale = one.keras_inputs()
    copy = one.to_keras()
    before = one.predict()["forecast"]
    np.testing.assert_allclose((offset + scale * copy(x).numpy())[0], before, 1e-5)
    copy.set_weights([0 * weights for weights in copy.get_weights()])
    pd.testing.assert_series_equal(one.predict()["forecast"], before)


@pytest.mark.parametrize(
    ("name", "layer"),
    [("gru", "GRU"), ("bilstm", "Bidirectional"), ("attention", "MultiHeadAttention")],
)
def test_the_named_builders(name, layer, tmp_path):
    space = {"base": "linear", "window": 4, "units": 4, "layers": 2}
    model = forecaster(network=name, space=space, **ONE_TRIAL).fit(LOAD)
    assert f'"class_name": "{layer}"' in model.to_keras().to_json()
    assert model.scores_.loc["tuned", "skill"] > 0.2
    model.save(tmp_path)
    pd.testing.assert_frame_equal(ssa.load(tmp_path).predict(), model.predict())


def test_a_gpu_gets_one_worker(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    monkeypatch.setattr(registry.KerasFamily, "worker_bytes", 0)
    task = forecaster(network="gru", n_jobs=None).check(LOAD)
    assert n_workers(task) > 1
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [kind])
    assert n_workers(task) == 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:Choices for a categorical")
@pytest.mark.parametrize(
    "regressor",
    [
        HistGradientBoostingRegressor(max_iter=3),
        KNeighborsRegressor(),
        GaussianProcessRegressor(alpha=0.1),
        MLPRegressor(max_iter=3),
        GridSearchCV(Ridge(), {"alpha": [1, 2]}, scoring="neg_mean_absolute_error"),
        StackingRegressor(
            [("ridge", make_pipeline(SelectKBest(f_regression, k=2), Ridge()))]
        ),
        make_pipeline(PolynomialFeatures(), Ridge()),
    ],
    ids=lambda each: type(each).__name__,
)
def test_the_usual_regressors_save_and_load(regressor, tmp_path):
    spaces = {
        "MLPRegressor": {"hidden_layer_sizes": CategoricalDistribution([(4,), (3, 2)])},
        "Pipeline": {"polynomialfeatures__degree": IntDistribution(1, 3)},
    }
    model = sensor(regressor, space=spaces.get(type(regressor).__name__)).fit(PLANT)
    model.save(tmp_path)
    loaded = ssa.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.predict(PLANT), model.predict(PLANT))
    assert loaded.study_.best_params == model.study_.best_params
    assert not hasattr(regressor, "n_features_in_")  # the user's own is never fitted


class Mean(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        self.mean_ = float(y.mean())
        return self

    def predict(self, x):
        return np.full(len(x), self.mean_)


class LastStep(keras.layers.Layer):
    def call(self, x):
        return x[:, -1]


def ending_in(layer):
    def build(params, input_shape, horizon):
        layers = [keras.Input(input_shape), layer(), keras.layers.Dense(horizon)]
        return keras.Sequential(layers)

    return build


@pytest.mark.parametrize(
    ("model", "own"), [(Mean(), Mean), (ending_in(LastStep), LastStep)]
)
def test_a_users_class_is_loaded_only_if_she_passes_it(model, own, tmp_path):
    fitted = sensor(model, **ONE_TRIAL).fit(PLANT)
    fitted.save(tmp_path)
    with pytest.raises(ssa.InputError, match=f"{own.__name__}.*trusted="):
        ssa.load(tmp_path)
    with pytest.raises(ssa.InputError, match="classes and functions themselves"):
        ssa.load(tmp_path, trusted=[own.__name__])
    loaded = ssa.load(tmp_path, trusted=[own])
    pd.testing.assert_frame_equal(loaded.predict(PLANT), fitted.predict(PLANT))


def test_training_a_loaded_network_again_needs_its_builder(tmp_path):
    sensor(attention, space=ATTENTION_SPACE, **ONE_TRIAL).fit(PLANT).save(tmp_path)
    with pytest.raises(ssa.InputError, match=r"trusted=\[attention\]"):
        ssa.load(tmp_path).fit(PLANT)
    assert ssa.load(tmp_path, trusted=[attention]).model is attention


def test_a_lambda_is_named_before_training_and_is_not_saved(tmp_path):
    build = ending_in(lambda: keras.layers.Lambda(lambda x: x[:, -1]))
    with pytest.warns(UserWarning, match="cannot be saved.*keras.ops"):
        model = sensor(build, **ONE_TRIAL).fit(PLANT)
    with pytest.raises(ssa.InputError, match="cannot be saved.*keras.ops"):
        model.save(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_regressor_with_a_lambda_is_tuned_but_not_saved(tmp_path):
    regressor = make_pipeline(FunctionTransformer(lambda x: x**2), Ridge())
    model = sensor(regressor).fit(PLANT)
    with pytest.raises(ssa.InputError, match="cannot be saved.*lambda"):
        model.save(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": attention}, "KeyError: 'heads'.*`space`"),
        ({"network": lambda params: None}, r"build\(params, input_shape, horizon\)"),
        ({"network": lambda *_: None}, "returned a NoneType"),
        ({"network": ending_in(keras.layers.ReLU)}, r"not \(None, 3\)"),
        ({"network": keras.Sequential()}, "returns a new Keras model"),
        ({"network": "gru", "space": {"unit": 4}}, "'unit' is not known"),
        ({"regressor": Ridge}, "with its brackets"),
        ({"regressor": ExtraTreesClassifier()}, "scikit-learn regressor"),
        ({"regressor": Ridge(), "space": {"alfa": 1}}, "'alfa' is not known"),
        ({"regressor": Ridge(), "network": "gru"}, "leave one of them out"),
    ],
)
def test_a_model_that_cannot_work_is_refused_by_check(options, message):
    with pytest.raises(ssa.InputError, match=message):
        forecaster(**options).check(LOAD)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("sizes", [(4, 2), CategoricalDistribution([(4,), (3, 2)])])
def test_a_forecaster_with_a_tuple_among_its_parameters_loads(sizes, tmp_path):
    space = {"hidden_layer_sizes": sizes}
    model = forecaster(regressor=MLPRegressor(max_iter=2), space=space).fit(LOAD)
    model.save(tmp_path)
    pd.testing.assert_frame_equal(ssa.load(tmp_path).finalists_, model.finalists_)


def test_an_untuned_rival_that_fails_does_not_lose_the_search():
    space = {"n_neighbors": IntDistribution(1, 5000, log=True)}
    with pytest.warns(UserWarning, match="untuned model is not among the rivals"):
        model = forecaster(regressor=KNeighborsRegressor(5000), space=space).fit(LOAD)
    assert "untuned" not in model.scores_.index
    assert "KNeighborsRegressor" in model.verdict()


def with_activation(activation, params, input_shape, horizon):
    layers = [keras.layers.Flatten(), keras.layers.Dense(horizon, activation)]
    model = keras.Sequential(layers)
    model.compile("sgd", loss=lambda actual, output: actual - output)
    return model


def test_a_stored_search_knows_a_network_by_its_layers():
    def fingerprint(activation):
        with pytest.warns(UserWarning, match="optimiser and loss are not used"):
            task = forecaster(network=partial(with_activation, activation)).check(LOAD)
        return task.identity()["network"]

    assert fingerprint("tanh") == fingerprint("tanh") != fingerprint("relu")


@pytest.mark.filterwarnings("ignore:The builder compiles")
def test_what_a_builder_compiles_is_not_needed_to_load_it(tmp_path):
    model = sensor(partial(with_activation, "tanh"), **ONE_TRIAL).fit(PLANT)
    model.save(tmp_path)
    loaded = ssa.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.predict(PLANT), model.predict(PLANT))


def test_a_regressor_has_no_keras_form():
    model = forecaster(regressor=Ridge()).fit(LOAD)
    with pytest.raises(ssa.InputError, match="Ridge, which has no Keras form"):
        model.to_keras()


def test_a_sensors_window_is_its_lags_oldest_first_beside_the_totals():
    table = pd.DataFrame({"run": np.repeat(range(10), 5), "y": np.arange(50) % 7})
    table["feed"] = np.arange(50) + 0.5
    task = ssa.SoftSensor("y", "lstm", group="run", lags=2).check(table)
    rows = task.all_rows()
    rows.scales.x = (0, 1)
    (window,), _ = rows.examples(task.usual_member()).x[3:4]
    assert window.tolist() == [[1.5, 8], [2.5, 8], [3.5, 8]]


def test_the_new_family_in_the_contributors_guide(monkeypatch, tmp_path):
    guide = (Path(__file__).parent.parent / "CONTRIBUTING.md").read_text("utf-8")
    (source,) = re.findall(r"```python\n(.*?\(Family\):.*?)```", guide, re.DOTALL)
    (line,) = re.findall(r'`("elm": .*?)`', guide)
    assert len(source.splitlines()) + 2 < 60  # with the registry's import and line
    module = {}
    exec(source, module)
    ((name, family),) = eval(f"{{{line}}}", module).items()
    monkeypatch.setitem(registry.FAMILIES, name, family)

    on_load = forecaster(regressor="elm", n_trials=8).fit(LOAD)
    on_plant = sensor("elm", n_trials=8, lags=0).fit(PLANT)
    assert on_load.scores_.loc["tuned", "skill"] > 0.5
    assert on_plant.scores_.query("model == 'tuned'")["r2"].min() > 0.9
    for model, table in (on_load, LOAD), (on_plant, PLANT):
        model.save(tmp_path / type(model).__name__)
        loaded = ssa.load(tmp_path / type(model).__name__)
        pd.testing.assert_frame_equal(loaded.predict(table), model.predict(table))
