"""Each choice that the pipeline makes, on a case whose right answer is known."""

import re
from dataclasses import replace

import numpy as np
import optuna
import pandas as pd
import pytest
from joblib import Parallel
from optuna.distributions import FloatDistribution, IntDistribution
from simulated import hourly, plant
from sklearn.dummy import DummyRegressor

import ssa_lib as ssa
from ssa_lib.forecasting.regression import HoldOut
from ssa_lib.models.examples import Examples
from ssa_lib.models.family import Family, Stage
from ssa_lib.models.lstm import LSTMFamily
from ssa_lib.models.training import Epoch
from ssa_lib.pipeline.jobs import Jobs
from ssa_lib.pipeline.objective import Objective
from ssa_lib.pipeline.selection import SEARCHED, finals, winner
from ssa_lib.pipeline.space import untuned
from ssa_lib.pipeline.team import Fold, Part
from ssa_lib.pipeline.verdict import against
from ssa_lib.search.sampler import seed_for
from ssa_lib.sensors.results import COMPARED

QUICK = {"n_trials": 3, "epochs": 3, "n_jobs": 1, "progress": False}
RNG = np.random.default_rng(0)


class OneRow(Part):
    """A row whose target is 0, so that a model's output is its error."""

    shape = (1, 1)

    def examples(self, member):
        return Examples(np.zeros((1, 1)), np.zeros((1, 1)))

    def estimates(self, member, state):
        return np.array([[state["output"]]])


class Scripted(Family):
    """A network whose errors after each epoch are `script(params, seed, quick)`."""

    label = "script"
    reads_windows = True

    def __init__(self, script):
        self.script = script

    def fit(self, params, examples, seed):
        raise AssertionError("only a refit calls this")

    def predict(self, state, x):
        raise AssertionError("only a refit calls this")

    def stages(self, params, training, validation, seed, quick):
        for epoch, error in enumerate(self.script(params, seed, quick)):
            errors = np.array([[error]])
            history = [Epoch(1, error, error)]
            handicap = params.get("handicap", 1)
            yield Stage({"output": error}, errors, {"epoch": epoch}, history, handicap)


def objective_of(script):
    folds = [Fold(OneRow(), OneRow())]
    return Objective(Scripted(script), folds, lambda e: {"error": e.item()}, {}, 0)


def study_of(values, **params):
    """Trial n has the n-th of the values, and the parameter `n`."""
    study = optuna.create_study()
    for n, value in enumerate(values):
        own = {"n": n} | {name: each.get(n, 1.0) for name, each in params.items()}
        distributions = {name: FloatDistribution(0, 100) for name in own}
        trial = optuna.trial.create_trial(
            params=own,
            distributions=distributions,
            value=value,
            user_attrs={"error": value},
        )
        study.add_trial(trial)
    return study


def run_finals(errors_by_seed, **params):
    """Trials 7, 8 and 9 lead a search of 40, in that order."""
    seeds = [seed_for(0, 1), seed_for(0, 2)]
    study = study_of([5] * 7 + [1, 2, 3] + [5] * 30, **params)

    def script(params, seed, quick):
        assert not quick
        return [9, errors_by_seed[params["n"]][seeds.index(seed)]]

    return finals(study, objective_of(script), Jobs(Parallel(1), progress=False))


def test_the_finalist_whose_worse_seed_is_best_wins():
    selection = run_finals({7: (1, 6), 8: (4, 5), 9: (7, 7)})
    assert selection.best_params == {"n": 8}
    assert selection.finalists["fitness"].to_dict() == {8: 5, 7: 6, 9: 7}
    assert [member.params for member in selection.teams[SEARCHED]] == [
        {"n": 8, "epoch": 1}
    ] * 2
    assert selection.validated[SEARCHED].item() == 4.5  # the mean of its seeds


def test_a_finalist_that_diverges_loses():
    selection = run_finals({7: (1, np.nan), 8: (4, 5), 9: (7, 7)})
    assert selection.finalists.index.tolist() == [8, 9, 7]


def test_a_near_tie_goes_to_the_cheaper_finalist():
    errors = {7: (4, 4), 8: (4.01, 4.01), 9: (7, 7)}
    assert run_finals(errors, handicap={7: 1.005}).best_params["n"] == 8


def test_a_network_twice_as_costly_must_be_half_a_per_cent_better():
    task = ssa.Forecaster("load", network="lstm", **QUICK).check(hourly())

    def handicap(window):
        member = task.usual_member()
        member.params["window"] = window
        examples = task.validation_folds(quick=True)[0].examples(member)
        return next(LSTMFamily().stages(member.params, *examples, 0, True)).handicap

    assert handicap(24) / handicap(12) == pytest.approx(1.005, abs=0.0002)


def test_the_winner_is_the_trial_with_the_lowest_value():
    assert winner(study_of([3, 1, 2]), objective_of(None)).best_params == {"n": 1}


def test_a_trial_reports_each_epoch_and_ends_when_it_stalls():
    errors = [9, 7, 5, 4.999, 4.998, 1]
    trial = objective_of(lambda *_: errors)({"handicap": 2})
    assert list(trial) == [2 * error for error in errors[:5]]


def test_a_network_that_trails_is_pruned():
    objective = objective_of(lambda params, *_: [params["n"] + 2, params["n"] + 1])
    first = [{"n": n} for n in (1, 2, 3, 4, 9, 0)]
    space = {"n": IntDistribution(0, 9)}
    trials = ssa.tune(objective, space, 6, first=first, progress=False).trials
    assert [trial.state.name for trial in trials[4:]] == ["PRUNED", "COMPLETE"]


def test_the_untuned_model_has_the_usual_values_moved_into_the_space():
    space = {
        "units": IntDistribution(4, 8),
        "window": IntDistribution(2, 99),
        "heads": IntDistribution(1, 5),
        "max_depth": IntDistribution(4, 12),
    }
    usual = {"units": 50, "window": 24, "max_depth": None}
    assert untuned(space, usual) == usual | {"units": 8, "heads": 3}


def test_terms_that_do_not_help_are_pruned_from_the_regression():
    """An AR(1) series, driven by one input, beside a calendar that has no effect."""
    drive = RNG.normal(size=900)
    y = pd.Series(np.roll(drive, 1) + 0.3 * RNG.normal(size=900)).ewm(alpha=0.5).mean()
    times = pd.date_range("2024", periods=900, freq="h")
    frame = pd.DataFrame({"y": y.to_numpy(), "drive": drive}, times)
    task = ssa.Forecaster("y", network="lstm").check(frame)
    parts = [(task.readings, task.origins[name]) for name in ("training", "validation")]
    groups, _ = HoldOut(*parts, 1, task.features.lags).pruned()
    assert {"inputs", "level"} <= set(groups)
    assert not {"hour_of_week", "daily_slopes", "calendar"} & set(groups)


def test_the_seasonal_naive_forecast_takes_the_period_that_validates_best():
    week = np.tile(RNG.normal(size=168), 12) + 0.01 * RNG.normal(size=2016)
    frame = pd.DataFrame({"y": week}, pd.date_range("2024", periods=2016, freq="h"))
    model = ssa.Forecaster("y", regressor=DummyRegressor(), **QUICK).fit(frame)
    assert model.periods_ == [24, 168]
    assert model.scores_.loc["seasonal_naive", "rmse"] < 0.02


@pytest.mark.parametrize("network", ["cnn-lstm", "lstm"])
def test_a_named_model_is_what_you_get_even_if_a_baseline_is_better(network):
    """With no base and one epoch, the network is far behind the regressions."""
    settings = QUICK | {"epochs": 1, "space": {"base": "none"}}
    model = ssa.Forecaster("load", 3, network, **settings).fit(hourly())
    rmse = model.scores_["rmse"]
    assert rmse["tuned"] == rmse["network"] > 1.2 * rmse["linear"]
    x, offset, scale = model.keras_inputs()
    own = offset + scale * model.to_keras()(x).numpy()
    assert np.allclose(own, model.predict()["forecast"])


def test_the_test_is_of_a_model_that_has_learnt_from_the_validation_part():
    frame = hourly()
    frame.iloc[420:, 0] += 40  # the validation part starts here
    mean = DummyRegressor()
    settings = QUICK | {"regressor": mean, "recipe": "plain"}
    model = ssa.Forecaster("load", **settings).fit(frame)
    tested = model.backtest_["forecast"].iloc[0]
    assert tested == pytest.approx(frame["load"].iloc[27:510].mean(), abs=0.1)
    final = model.predict()["forecast"].item()
    assert final == pytest.approx(frame["load"].iloc[27:].mean(), abs=0.1)


ACTUAL = np.zeros(400)
NOISE = RNG.normal(size=400)
OTHER_NOISE = np.random.default_rng(1).permutation(NOISE)


@pytest.mark.parametrize(
    ("ours", "words"),
    [
        (0.7 * OTHER_NOISE, r"30\.0% better than it \(RMSE .*, p < 0\.001\)"),
        (0.96 * OTHER_NOISE, r"no better than it beyond chance, though 4\.0% ahead"),
        (0.99 * NOISE, r"1\.0% better than it"),  # small, but on every row
        (NOISE, r"no better than it \("),
        (1.04 * OTHER_NOISE, r"4\.0% worse than it, though that may be chance"),
        (1.5 * OTHER_NOISE, r"50\.0% worse than it \("),
    ],
)
def test_the_verdict_needs_evidence_and_words_a_loss_as_one(ours, words):
    assert re.match(words, against("it", ACTUAL, ours, NOISE))


def test_the_verdict_copes_with_one_row_and_with_a_perfect_rival():
    assert against("it", [1], [1], [5]).startswith("not shown to be better")
    assert against("it", ACTUAL, NOISE, ACTUAL).startswith("worse than it")
    assert against("it", ACTUAL, ACTUAL, ACTUAL).startswith("no better than it")


@pytest.fixture(scope="module")
def forecaster():
    return ssa.Forecaster("load", regressor="pls", **QUICK).fit(hourly(2800))


@pytest.fixture(scope="module")
def sensor():
    return ssa.SoftSensor("titre", "pls", **QUICK).fit(plant(108)[["feed", "titre"]])


CASES = [(0.7, "30.0% better"), (0.96, "beyond chance"), (1.5, "50.0% worse")]


@pytest.mark.parametrize(("factor", "words"), CASES)
def test_the_forecasts_verdict_follows_the_rule(forecaster, factor, words):
    rivals = {"linear": NOISE, "ridge": 2 * NOISE, "untuned": 3 * NOISE}
    naive = {"persistence": 5 * NOISE, "seasonal_naive": NOISE}
    forecaster.backtest_ = forecaster.backtest_[:400].assign(
        actual=0, forecast=factor * OTHER_NOISE, **rivals, **naive
    )
    _, against_naive, against_rival, _ = forecaster.verdict().split(". ")
    assert words in against_naive
    assert "than the seasonal naive forecast" in against_naive
    assert words in against_rival
    assert "than the seasonal linear model" in against_rival


@pytest.mark.parametrize(("factor", "words"), CASES)
def test_the_sensors_verdict_follows_the_rule(sensor, factor, words):
    rivals = {"PLS": 2 * NOISE, "default SVR": NOISE, "mean trajectory": 3 * NOISE}
    rivals["dynamic PLS"] = 2 * NOISE
    sensor.predictions_ = sensor.predictions_[:400].assign(
        actual=0, tuned=factor * OTHER_NOISE, **rivals
    )
    assert words in sensor.verdict()
    assert "than the default SVR" in sensor.verdict()


def test_luck_in_a_few_batches_is_not_a_win(sensor, monkeypatch):
    """Both models are as good, and each has one offset for a whole batch."""
    monkeypatch.setattr(sensor, "settings_", replace(sensor.settings_, group="run"))
    rng = np.random.default_rng(0)
    batch = np.repeat(range(5), 80)
    claims = 0
    for _ in range(100):
        tuned, rival = rng.normal(size=(2, 5))[:, batch] + rng.normal(0, 0.1, (2, 400))
        rivals = dict.fromkeys(COMPARED[1:], rival)
        rows = sensor.predictions_[:400]
        sensor.predictions_ = rows.assign(actual=0, tuned=tuned, batch=batch, **rivals)
        claims += "% better" in sensor.verdict()
    assert claims <= 5


def test_a_sensors_weights_decide_what_its_search_minimises():
    settings = QUICK | {"group": "run", "weights": [3, 1]}
    trial = ssa.SoftSensor(["titre", "waste"], **settings).fit(plant()).study_.trials[0]
    titre, waste = trial.user_attrs["errors"]
    assert trial.value == pytest.approx(0.75 * titre + 0.25 * waste)
