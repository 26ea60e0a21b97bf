"""An experiment is fair, resumes safely, and gives what plain fits give."""

import subprocess
import sys
from dataclasses import fields

import joblib
import numpy as np
import pandas as pd
import pytest
from optuna.distributions import IntDistribution
from simulated import hourly, plant
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

import ssa_lib as ssa
from ssa_lib.cli import main
from ssa_lib.experiments import running
from ssa_lib.experiments.entries import MODEL_SETTINGS, checked_entries
from ssa_lib.experiments.fingerprints import checksum, holds_own_code
from ssa_lib.forecasting.settings import ForecastSettings
from ssa_lib.sensors.settings import SensorSettings

FRAME = hourly(300)[["load", "temperature"]]
QUIET = {"progress": False, "n_jobs": 1, "storage": None}


def linear(**settings):
    usual = {"horizon": 2, "regressor": "linear", "n_trials": 3, "optimizer": "random"}
    return ssa.Forecaster("load", **usual | settings)


def lstm(**settings):
    return linear(regressor=None, network="lstm", **{"epochs": 1} | settings)


@pytest.fixture(scope="module")
def result():
    models = {"tuned": linear(), "plain": linear(n_trials=1)}
    return ssa.experiment(FRAME, models, seeds=[4, 1], **QUIET)


@pytest.fixture
def fits(monkeypatch):
    """The name and seed of each run that is really made."""
    made = []
    fit_once = running.fit_once

    def counting(name, seed, *others):
        made.append((name, seed))
        return fit_once(name, seed, *others)

    monkeypatch.setattr(running, "fit_once", counting)
    return made


def test_a_run_is_a_plain_fit_with_that_seed(result):
    model = linear(seed=4, n_jobs=1, progress=False).fit(FRAME)
    run = result.runs.loc["tuned", 4]
    assert run["parameters"] == model.best_params_
    for metric in ("mae", "rmse", "r2"):
        assert run[metric] == pytest.approx(model.scores_.loc["tuned", metric])
    persistence = result.scores.loc["Persistence", "rmse"]
    assert persistence == pytest.approx(model.scores_.loc["persistence", "rmse"])
    curve = result.convergence.query("seed == 4")["best_so_far"]
    values = [trial.value for trial in model.study_.trials]
    assert curve.tolist() == np.minimum.accumulate(values).tolist()


def test_one_trial_means_the_usual_settings_and_not_a_random_draw(result):
    first, second = result.runs.loc["plain", "parameters"]
    assert first == second
    assert result.scores.loc["plain", "search"] == "untuned"
    assert set(result.convergence["model"]) == {"tuned"}
    (entry,) = checked_entries(FRAME, {"LSTM": lstm(n_trials=1)})
    assert entry.estimator.space.items() >= {"units": 50, "window": 24}.items()


def test_different_windows_are_scored_on_the_same_values():
    frame = FRAME.copy()
    frame.iloc[258:264, 0] = np.nan
    models = {
        f"window {n}": lstm(n_trials=1, space={"window": n, "units": 4})
        for n in (3, 26)
    }
    result = ssa.experiment(frame, models, seeds=1, **QUIET)
    (entry,) = checked_entries(frame, {"short": models["window 3"]})
    own = entry.estimator.fit(frame).backtest_
    shared = own.merge(result.predictions[["origin", "step"]])
    assert len(own) - len(shared) == 2 * (26 - 3)
    assert "Another 46 were left out" in result.methods()
    expected = ssa.score(shared["actual"], shared["forecast"])["rmse"]
    assert result.scores.loc["window 3", "rmse"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("other", "complaint"),
    [
        (lstm(n_trials=4), "n_trials=3 and b n_trials=4: budgets must be equal"),
        (lstm(epochs=2), "epochs=1 and b epochs=2: budgets must be equal"),
        (lstm(horizon=3), "the same horizon"),
        (lstm(split=(0.6, 0.2, 0.2)), "the same split"),
        (lstm(gap=1), "the same gap"),
        (lstm(issued_at="09:00"), "the same issued_at"),
        (lstm(test_from="2024-01-11"), "the same test_from"),
        (lstm(timeout=5), "timeout=5"),
        (lstm(options={"n_trials": 9}), "overrule"),
        (lstm(inputs=["wind"]), "^b: .*wind"),
        (ssa.SoftSensor("load"), "one kind"),
        (ssa.SoftSensor("load", shuffle=True), "its own test rows"),
        (Ridge(), "b is a Ridge"),
    ],
)
def test_an_unfair_contest_is_refused_before_any_run(other, complaint, fits):
    with pytest.raises(ssa.InputError, match=complaint):
        ssa.experiment(FRAME, {"a": lstm(), "b": other}, **QUIET)
    assert not fits


@pytest.mark.parametrize(
    "arguments",
    [
        {"seeds": 0},
        {"seeds": 2.5},
        {"seeds": [1, 1]},
        {"seeds": []},
        {"reference": "b"},
        {"n_jobs": 0},
        {"storage": 3},
        {"storage": __file__},
        {"models": {}},
        {"models": ["lstm"]},
        {"models": {"Persistence": linear()}},
        {"models": {"two\nlines": linear()}},
    ],
    ids=str,
)
def test_bad_arguments_are_refused_before_any_run(arguments, fits):
    with pytest.raises(ssa.InputError):
        ssa.experiment(FRAME, **QUIET | {"models": {"a": linear()}} | arguments)
    assert not fits


def test_every_setting_that_may_differ_exists():
    names = {each.name for each in fields(ForecastSettings) + fields(SensorSettings)}
    assert names >= set(MODEL_SETTINGS)


def test_it_resumes_after_ctrl_c(result, tmp_path, monkeypatch, fits, capsys):
    counting = running.fit_once

    def interrupted(name, seed, *others):
        if (name, seed) == ("plain", 4):
            raise KeyboardInterrupt
        return counting(name, seed, *others)

    models = {"tuned": linear(), "plain": linear(n_trials=1)}
    arguments = QUIET | {"seeds": [1, 4], "storage": tmp_path}
    monkeypatch.setattr(running, "fit_once", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ssa.experiment(FRAME, models, **arguments)
    monkeypatch.setattr(running, "fit_once", counting)
    fits.clear()
    resumed = ssa.experiment(FRAME, models, **arguments | {"progress": True})
    assert fits == [("plain", 4)]
    pd.testing.assert_frame_equal(resumed.scores, result.scores)
    pd.testing.assert_frame_equal(resumed.predictions, result.predictions)
    said = capsys.readouterr().err
    assert said.index("1 run to do on 1 worker: roughly") < said.index("Experiment")
    assert resumed.estimated_seconds > 0


def test_a_run_is_used_again_only_for_the_same_data_and_settings(tmp_path, fits):
    def is_run(frame, name, alpha):
        fits.clear()
        model = linear(regressor=Ridge(alpha), n_trials=1)
        ssa.experiment(frame, {name: model}, 1, **QUIET | {"storage": tmp_path})
        return bool(fits)

    assert is_run(FRAME, "a", 1.0)
    assert not is_run(FRAME.copy(), "renamed", 1.0)
    assert is_run(FRAME, "a", 2.0)
    changed = FRAME.copy()
    changed.iloc[-1, 0] += 1e-6  # in the test part, which a search's own log ignores
    assert is_run(changed, "a", 1.0)

    for file in tmp_path.glob("*/arrays.npz"):
        file.write_bytes(file.read_bytes()[:50])
    with pytest.raises(ssa.InputError, match="is damaged"):
        is_run(FRAME, "a", 1.0)


class ByAttribute(Ridge):
    ALPHA = 0.001

    def fit(self, x, y):
        self.alpha = self.ALPHA
        return super().fit(x, y)


def test_a_run_of_a_users_own_code_is_never_used_again(tmp_path, monkeypatch, capsys):
    def rmse(storage, progress=False):
        models = {"mine": linear(regressor=ByAttribute(), n_trials=1)}
        arguments = QUIET | {"storage": storage, "progress": progress}
        return ssa.experiment(FRAME, models, 1, **arguments).scores.loc["mine", "rmse"]

    before = rmse(tmp_path, progress=True)
    assert "Those of mine are not" in capsys.readouterr().err
    monkeypatch.setattr(ByAttribute, "ALPHA", 1e6)
    assert rmse(tmp_path) == rmse(None) != before


def test_own_code_is_found_inside_a_librarys_model():
    def pipeline(function):
        return make_pipeline(FunctionTransformer(function), Ridge())

    assert not holds_own_code(lstm(space={"units": IntDistribution(3, 5)}).get_params())
    assert not holds_own_code(pipeline(np.tanh))
    assert holds_own_code(pipeline(hourly))
    assert holds_own_code(pipeline(lambda x: x))
    assert checksum(pipeline(lambda x: x)) != checksum(pipeline(hourly))


def test_a_checksum_outlasts_the_process():
    script = (
        "from sklearn.linear_model import Ridge\n"
        "from ssa_lib.experiments.fingerprints import checksum\n"
        "print(checksum([Ridge(2), {'a', 'b', 'c'}]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == checksum([Ridge(2), {"a", "b", "c"}])


def test_the_baselines_do_not_depend_on_the_reference_or_the_order():
    models = {
        "blend": linear(regressor=None, n_trials=1, inputs=[]),
        "plain": linear(n_trials=1, recipe="plain"),
    }
    alone = linear(n_trials=1, progress=False, n_jobs=1).fit(FRAME)
    for order in (models, dict(reversed(models.items()))):
        scores = ssa.experiment(FRAME, order, 1, **QUIET).scores
        expected = alone.scores_.loc["linear", "rmse"]
        assert scores.loc["Seasonal linear", "rmse"] == pytest.approx(expected)


def test_the_result_is_the_same_on_workers_and_on_dask(result):
    distributed = pytest.importorskip("distributed")
    models = {"tuned": linear(), "plain": linear(n_trials=1)}
    arguments = QUIET | {"seeds": [1, 4], "n_jobs": 2}
    on_workers = ssa.experiment(FRAME, models, **arguments)
    cluster = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.Client(processes=False, **cluster),
        joblib.parallel_config("dask"),
    ):
        on_dask = ssa.experiment(FRAME, models, **arguments)
    for other in (on_workers, on_dask):
        pd.testing.assert_frame_equal(other.scores, result.scores, check_exact=True)


class Broken(Ridge):
    def fit(self, x, y):
        raise ValueError("no luck")


def test_a_failed_run_is_named_and_never_dropped():
    with pytest.raises(RuntimeError, match="mine failed with seed 0.*no luck"):
        ssa.experiment(FRAME, {"mine": linear(regressor=Broken())}, 1, **QUIET)


def test_soft_sensors_compete_too():
    like = ssa.SoftSensor("titre", group="run", inputs=["age", "feed"], n_trials=3)
    space = {"max_depth": IntDistribution(2, 6)}
    tree = ssa.SoftSensor(**like.get_params() | {"space": space})
    models = ssa.contestants(like, ["PLS"])
    models["tree"] = tree.set_params(model=DecisionTreeRegressor())
    result = ssa.experiment(plant(), models, seeds=1, **QUIET)
    own = tree.set_params(progress=False, n_jobs=1).fit(plant())
    rmse = own.scores_.set_index("model")["rmse"]
    assert result.scores.loc["tree", "rmse"] == pytest.approx(rmse["tuned"])
    assert result.scores.loc["Plain PLS", "rmse"] == pytest.approx(rmse["PLS"])
    assert "Whole batches, by “run”" in result.methods()
    assert len(result.figures()) == 4


def test_short_names():
    like = ssa.Forecaster("load", 24, recipe="plain", options={"n_birds": 8})
    names = ["ISSA-CNN-LSTM-no-cat_map", "woa-gru", "BiLSTM", "ssa-boosting", "blend"]
    ablated, gru, bilstm, boosting, blend = ssa.contestants(like, names).values()
    assert (ablated.optimizer, ablated.network) == ("issa", "cnn-lstm")
    parts = ["shares", "producers", "followers", "cauchy", "tent"]
    assert ablated.options == {"n_birds": 8, "parts": parts}
    assert (gru.optimizer, gru.network, gru.n_trials) == ("woa", "gru", 40)
    assert (bilstm.network, bilstm.n_trials, bilstm.recipe) == ("bilstm", 1, "plain")
    assert (boosting.network, boosting.regressor) == (None, "boosting")
    assert (blend.network, blend.recipe, blend.n_trials) == (None, "corrected", 40)
    assert ssa.contestants(like, ["random-lstm"])["random-lstm"].options is None
    for wrong in (["ssa-lstm-no-tent"], ["xgboost"], ["lstm", "LSTM"], "lstm"):
        with pytest.raises(ssa.InputError):
            ssa.contestants(like, wrong)


def test_the_methods_follow_the_settings():
    space = {"units": IntDistribution(3, 5), "window": 6}
    like = lstm(space=space, repair_outliers=True, known=["temperature"], epochs=2)
    models = ssa.contestants(like, ["issa-lstm-no-tent"])
    result = ssa.experiment(FRAME, models, seeds=[5], **QUIET)
    for words in [
        "the next 2 steps of “load”",
        "test (45 rows, 2024-01-11 15:00 to 2024-01-13 11:00)",
        "LSTM, whose head also read features of each step",
        "units (3 to 5)",
        "window = 6",
        "improved sparrow search without its “tent” part, with a population of 5",
        "a safety threshold of 0.6",
        "repair_outliers = True",
        "coming values of “temperature”",
        "budget of 3 trials",
        "at most 2 epochs",
        "once, with the seed 5",
    ]:
        assert words in result.methods()
    assert "The series is short" not in result.verdict()
    assert "Too few trials: the search of issa-lstm-no-tent" in result.verdict()


def test_the_command_runs_a_morning_task_and_resumes(tmp_path, fits, capsys):
    file = tmp_path / "load.csv"
    hourly(900)[["load"]].to_csv(file)
    out = tmp_path / "thesis"
    command = ["experiment", str(file), "--target", "load", "--out", str(out)]
    command += ["--models", "SSA-linear", "--trials", "2", "--birds", "6"]
    command += ["--horizon", "3", "--gap", "2", "--issued-at", "09:00"]
    command += ["--test-from", "2024-02-01", "--seeds", "1", "--jobs", "1"]
    assert main(command) == 0
    assert "SSA-linear had a mean test RMSE" in capsys.readouterr().out
    times = pd.read_csv(out / "predictions.csv", parse_dates=["time"])["time"]
    assert set(times.dt.hour) == {11, 12, 13}
    assert times.min() == pd.Timestamp("2024-02-01 11:00")
    page = (out / "report.html").read_text(encoding="utf-8")
    assert f"The series is short: only {len(times)} values" in page
    for words in [
        "gap of 2 steps",
        "issued at 09:00",
        "from 2024-02-01",
        "population of 6",
    ]:
        assert words in page

    (out / "report.html").unlink()
    assert main(command) == 0
    assert fits == [("SSA-linear", 0)]
    assert (out / "report.html").is_file()
