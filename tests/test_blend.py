"""The default forecaster: its families, its blend, and a backtest that learns."""

import tracemalloc

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.distributions import CategoricalDistribution
from simulated import hourly, plant
from statsmodels.tsa.holtwinters import SimpleExpSmoothing

import ssa_lib as ssa
from ssa_lib.forecasting.cycles import exact_periods
from ssa_lib.models.boosting import BoostingFamily
from ssa_lib.models.dense import DenseFamily
from ssa_lib.models.examples import Examples, History
from ssa_lib.models.gaussian_process import (
    GaussianProcessFamily,
    covariances,
    likely_variances,
)
from ssa_lib.models.ridge import robust_ridge
from ssa_lib.models.smoothing import smoothed
from ssa_lib.pipeline.blend import blend_shares, finalists, shares_by_output

QUICK = {"n_trials": 8, "epochs": 2, "n_jobs": 1, "progress": False}


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def table(y, step, start="2015-01-01", **inputs):
    times = pd.date_range(start, periods=len(y), freq=step, name="time")
    return pd.DataFrame({"y": y, **inputs}, times)


def test_with_much_evidence_the_shares_are_those_of_least_squares():
    """Independent errors of variance 1 and 4 call for 4 to 1. A copy adds nothing."""
    errors = noise(20_000, 2) * [1, 2]
    errors = np.column_stack([errors, 3 * errors[:, 0]])
    shares = blend_shares(errors, np.full(3, 1 / 3), evidence=20_000)
    np.testing.assert_allclose(shares, [0.8, 0.2, 0], atol=0.015)


def test_with_thin_evidence_the_shares_stay_near_the_prior():
    errors = noise(2000, 2) * [1, 2]
    prior = np.array([0.2, 0.8])
    first = [blend_shares(errors, prior, n)[0] for n in (0.1, 10, 1000)]
    assert first[0] == pytest.approx(0.2, abs=0.01)
    assert first[0] + 0.1 < first[1] < first[2] - 0.1


def test_each_step_ahead_has_its_own_shares_and_a_useless_member_none():
    """The first member is better at the first step. The third step has no value."""
    errors = noise(5000, 3, 3) * [[1, 2, 30], [2, 1, 30], [np.nan] * 3]
    prior = np.array([0.7, 0.28, 0.02])
    shares = shares_by_output(errors, prior, evidence=np.full(3, 5000))
    expected = [[0.8, 0.2, 0], [0.2, 0.8, 0], [0.2, 0.8, 0]]
    np.testing.assert_allclose(shares, expected, atol=0.02)
    assert not shares[:, 2].any()


def test_the_finalists_are_the_starts_and_the_best_of_each_family():
    study = optuna.create_study()
    space = {"family": CategoricalDistribution(["a", "b", "c"])}
    for family, value in zip("ababac", [5, 1, 4, 2, 3, 9], strict=True):
        params = {"family": family}
        study.add_trial(
            optuna.create_trial(params=params, distributions=space, value=value)
        )
    assert [each.number for each in finalists(study, n_starts=2)] == [0, 1, 4, 5]


def test_the_stored_trees_predict_as_scikit_learn_does():
    x = noise(1500, 4).astype(np.float32)
    examples = Examples(x, (np.sin(3 * x[:, :1]) * x[:, 1:2]).astype(float))
    family = BoostingFamily()
    state = family.fit(family.usual, examples, seed=3)
    theirs = family.regressor(family.usual, examples, seed=3).fit(x, examples.y[:, 0])
    new = noise(700, 4, seed=1).astype(np.float32)
    np.testing.assert_allclose(family.predict(state, new)[:, 0], theirs.predict(new))
    assert all(
        isinstance(v, np.ndarray | int | float) for v in state["outputs"][0].values()
    )


def test_the_dense_network_learns_a_product():
    x = noise(5000, 3)
    y = x[:, :1] * x[:, 1:2]
    family = DenseFamily()
    state = family.fit(family.usual | {"penalty": 3}, Examples(x, y), seed=0)
    assert np.std(family.predict(state, x) - y) < 0.3 * y.std()


def test_a_few_wild_values_do_not_drag_the_linear_model():
    x = noise(500, 1)
    y = 2 * x[:, 0] + 1 + 0.1 * noise(500, seed=1)
    y[:10] += 100
    np.testing.assert_allclose(robust_ridge(x, y, 0.01), [2, 1], atol=0.05)


def gains(level=0.0, trend=0.0, season=0.0):
    values = {"level": level, "trend": trend, "damping": 1.0, "carry_over": 0.0}
    arrays = {name: np.array([value]) for name, value in values.items()}
    return arrays | {"seasons": np.full((2, 1), season), "has_season": np.ones((2, 1))}


def test_smoothing_with_only_a_level_is_that_of_statsmodels():
    values = noise(50).cumsum()
    (ours,) = smoothed(History(values, np.array([49]), [], 2), gains(0.3), drift=0)
    theirs = SimpleExpSmoothing(values, "known", initial_level=values[0])
    expected = theirs.fit(smoothing_level=0.3, optimized=False).forecast(2)
    np.testing.assert_allclose(ours[:, 0], expected)


@pytest.mark.parametrize(("drift", "trend"), [(0.5, 0.0), (0.0, 0.2)])
def test_smoothing_goes_on_with_a_trend_and_two_seasons(drift, trend):
    rows = np.arange(1230)
    values = 0.5 * rows + noise(4)[rows % 4] + noise(12, seed=1)[rows % 12]
    history = History(values[:1200], np.array([1199]), [4, 12], 30)
    (forecast,) = smoothed(history, gains(0.3, trend, 0.3), drift)
    np.testing.assert_allclose(forecast[:, 0], values[1200:], atol=1e-3)


def test_smoothing_does_without_a_season_that_is_not_there():
    frame = table(noise(400).cumsum(), "h")
    model = ssa.Forecaster("y", regressor="smoothing", **QUICK).fit(frame)
    assert model.periods_[0] == 24
    assert model.scores_.loc["tuned", "skill"] > -0.03


def test_the_gaussian_process_finds_the_variances_of_noise_and_a_walk():
    """Noise of variance 4 gives changes of variance 8."""
    values = 2 * noise(6001) + noise(6001, seed=1).cumsum()
    parts = covariances(100, [], fading=5)[[0, 2]]
    variances = likely_variances(np.diff(values).reshape(-1, 100), parts)
    np.testing.assert_allclose(variances, [8, 1], rtol=0.2)


def test_a_few_rows_let_no_part_of_the_gaussian_process_vanish():
    parts = covariances(30, [4], fading=5)
    variances = likely_variances(np.diff(noise(1, 31)), parts)
    assert variances.min() > 1e-3 * variances.max()


def test_the_gaussian_process_forecasts_the_conditional_mean():
    """Each change is 0.8 of the last, plus a shock. It reads 17 rows, or all so far."""
    values = noise(40).cumsum()
    origins = np.array([5, 17, 30, 39])
    state = {"covariance": 0.8 ** np.arange(20)}
    forecasts = GaussianProcessFamily().predict(state, History(values, origins, [], 3))
    last = np.diff(values)[origins - 1, None]
    expected = values[origins, None] + last * np.array([0.8, 1.44, 1.952])
    np.testing.assert_allclose(forecasts, expected, atol=1e-6)


def test_the_gaussian_process_never_holds_the_rows_of_every_origin_at_once():
    values = noise(20_000).cumsum()
    state = {"covariance": 0.5 ** np.arange(1001)}
    family = GaussianProcessFamily()
    tracemalloc.start()
    forecasts = family.predict(state, History(values, np.arange(1000, 20_000), [], 1))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 19_000 * 1000 * values.itemsize
    expected = values[1000:] + 0.5 * np.diff(values)[999:]
    np.testing.assert_allclose(forecasts[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("slope", [0, 0.5])
def test_the_gaussian_process_goes_on_with_an_exact_trend_and_season(slope):
    y = 50 + slope * np.arange(412) + noise(12)[np.arange(412) % 12]
    model = ssa.Forecaster("y", 12, regressor="gp", **QUICK | {"n_trials": 1})
    forecast = model.fit(table(y[:400], "MS")).predict()["forecast"]
    np.testing.assert_allclose(forecast, y[400:], atol=0.05)


def test_a_year_of_weeks_keeps_its_fraction():
    features = ssa.Forecaster("y", 4).check(table(noise(300), "W")).features
    exact = exact_periods([13, 52], features.grid)
    assert exact == pytest.approx([13, 365.25 / 7])


def test_a_day_goes_on_like_the_earlier_days_that_began_like_it():
    """Six kinds of day come in any order, and the next hour shows in the last ones."""
    kinds = np.random.default_rng(0).integers(6, size=100)
    y = 10 * noise(6, 24)[kinds].ravel() + noise(2400, seed=1)
    space = {"family": "linear", "base": "mean", "penalty": 3.0}
    model = ssa.Forecaster("y", space=space, **QUICK | {"n_trials": 1})
    rmse = model.fit(table(y, "h")).scores_["rmse"]
    assert rmse["tuned"] < 0.8 * rmse["linear"]


def test_a_holiday_takes_away_the_daytime_and_leaves_the_night(tmp_path):
    hours = np.arange(1464)
    holiday = (hours // 24 % 10 == 0).astype(float)
    truth = 100 + 20 * (1 - holiday) * (1 - np.cos(hours * np.pi / 12))
    y = np.where(hours < 1440, truth + noise(1464), np.nan)
    settings = QUICK | {"n_trials": 1, "known": ["holiday"], "regressor": "smoothing"}
    frame = table(y, "h", holiday=holiday)
    ssa.Forecaster("y", 24, **settings).fit(frame).save(tmp_path)
    np.testing.assert_allclose(ssa.load(tmp_path).predict()["forecast"], 100, atol=3)


def test_a_season_that_grows_with_the_level_is_forecast_on_the_log_scale():
    months = np.arange(132)
    truth = 100 * 1.02**months * (1 + 0.3 * np.sin(months * np.pi / 6))
    frame = table(truth[:120] * (1 + 0.005 * noise(120)), "MS")
    model = ssa.Forecaster("y", 12, **QUICK).fit(frame)
    assert model.finalists_.groupby("transform")["share"].sum()["log"] > 0.7
    np.testing.assert_allclose(model.predict()["forecast"], truth[120:], rtol=0.03)


def working_heat(n_rows=2400):
    """Heat raises the load in working hours only, which no sum of effects can say."""
    hours = np.arange(n_rows)
    heat = 8 * pd.Series(noise(n_rows)).ewm(span=12).mean().to_numpy()
    at_work = (hours % 24 >= 8) & (hours % 24 < 18)
    y = 100 + at_work * (20 + 10 * np.abs(heat)) + noise(n_rows, seed=1)
    return table(y, "h", heat=heat)


@pytest.mark.parametrize(
    "model",
    [{}, {"network": "lstm", "n_trials": 1, "epochs": 20}],
    ids=["blend", "the LSTM's step head"],
)
def test_an_effect_that_depends_on_the_hour_is_learnt(model):
    space = {"units": 16, "learning_rate": 0.005, "base": "linear"}
    settings = QUICK | {"known": ["heat"], "space": space} | model
    rmse = ssa.Forecaster("y", 6, **settings).fit(working_heat()).scores_["rmse"]
    assert rmse["tuned"] < 0.7 * rmse["linear"]


@pytest.fixture(scope="module")
def blended():
    return ssa.Forecaster("load", 3, **QUICK).fit(hourly())


def test_the_verdict_gives_the_shares_the_search_s_gain_and_the_learning(blended):
    shares = blended.shares_
    assert shares.sum() == pytest.approx(1)
    assert len(shares) > 1
    verdict = blended.verdict()
    assert f"a blend: {shares.iloc[0]:.0%} {shares.index[0]}, " in verdict
    first_trial = blended.scores_.loc["untuned", "rmse"]
    assert f"against {first_trial:.4g}" in verdict.split("its first trial alone")[1]
    assert "fitted 5 times along the test part" in verdict


def test_the_first_trial_alone_is_what_one_trial_gives(blended):
    alone = ssa.Forecaster("load", 3, **QUICK | {"n_trials": 1}).fit(hourly())
    np.testing.assert_allclose(
        alone.backtest_["forecast"], blended.backtest_["untuned"]
    )


def test_a_blend_has_no_keras_form(blended):
    with pytest.raises(ssa.InputError, match="a blend.*network='lstm'"):
        blended.to_keras()


def test_a_short_series_is_validated_on_several_folds_before_the_test():
    task = ssa.Forecaster("y", 4).check(table(10 + noise(80), "QS"))
    assert len(task.validation) == 4
    for training, held_out in task.validation:
        first = held_out.origins[0]
        assert np.isnan(training.readings.actual[first + 1 :]).all()
        assert np.isnan(held_out.readings.actual[68:]).all()
    assert len(task.origins["validation"]) > 20  # its part has only 12 rows


def test_the_backtest_learns_exactly_as_update_does():
    frame = hourly()
    model = ssa.Forecaster("load", 3, **QUICK).fit(frame)
    backtest = model.backtest_.set_index("origin")["forecast"]
    first, *later = model.refits_
    model._fitted.rows = model._fitted.rows[:first].reindex(frame.index[:513])
    for origin in later:
        model.update(frame[:origin].iloc[-30:])
        np.testing.assert_allclose(model.predict()["forecast"], backtest[origin])
        next_origin = origin + pd.Timedelta("1h")
        between = model.predict(frame[next_origin:next_origin])
        np.testing.assert_allclose(
            between["forecast"], backtest[next_origin], rtol=1e-5
        )


@pytest.mark.parametrize("network", [None, "lstm"])
def test_update_learns_a_new_effect_and_survives_saving(network, tmp_path):
    x = noise(900)
    strength = np.where(np.arange(900) < 300, 0, 10)
    frame = table(strength * np.roll(x, 1) + noise(900, seed=1), "h", x=x)
    ssa.Forecaster("y", 1, network, **QUICK).fit(frame[:300]).save(tmp_path)
    model = ssa.load(tmp_path).update(frame[300:600])
    model.save(tmp_path)
    model = ssa.load(tmp_path).update(frame[600:])
    raised = frame[-1:].assign(x=x[-1] + 1)
    effect = model.predict(raised)["forecast"] - model.predict()["forecast"]
    assert effect.index[0] == frame.index[-1] + pd.Timedelta("1h")
    assert effect.item() > 1.5


def test_update_refuses_rows_that_do_not_follow_on_and_loses_nothing(blended):
    before = blended.predict()
    with pytest.raises(ssa.InputError, match="rows that follow on"):
        blended.update(hourly(5600)[5000:])
    pd.testing.assert_frame_equal(blended.predict(), before)


def test_update_takes_a_revised_value_and_keeps_all_others():
    frame = hourly(305)
    plan = frame.assign(load=frame["load"][:300])
    model = ssa.Forecaster("load", 5, known=["holiday"], **QUICK).fit(plan)
    frame.iloc[270, 0] += 3
    model.update(frame.iloc[[270, 300, 301]])
    kept = model._fitted.rows
    np.testing.assert_array_equal(kept["load"].dropna(), frame["load"][:302])
    np.testing.assert_array_equal(kept["holiday"].dropna(), frame["holiday"])


def test_update_without_dates_goes_by_the_rows_numbers():
    frame = hourly().reset_index(drop=True)
    model = ssa.Forecaster("load", **QUICK).fit(frame[:200])
    with pytest.raises(ssa.InputError, match="no dates.*give the whole table"):
        model.update(frame[200:].reset_index(drop=True))
    assert model.update(frame[200:400]).predict().index.item() == 400
    assert model.update(frame).predict().index.item() == 600


def test_china_s_holidays_and_moved_working_days_are_forecast():
    """In 2024, 1 to 7 October were free, and Sunday 29 September was worked."""
    import holidays

    calendar = holidays.country_holidays("CN")
    days = pd.date_range("2022-01-01", "2024-09-27")
    worked = np.array([calendar.is_working_day(day) for day in days])
    frame = table(60 + 40 * worked + noise(len(days)), "D", start=days[0])
    model = ssa.Forecaster("y", 11, holidays="CN", **QUICK).fit(frame[:-3])
    expected = [60, 100, 100, 60, 60, 60, 60, 60, 60, 60, 100]
    np.testing.assert_allclose(model.predict(frame[-3:])["forecast"], expected, atol=5)


@pytest.mark.parametrize("step", ["MS", "ME"])
def test_a_month_counts_its_holidays_whichever_day_it_goes_by(step):
    import holidays

    calendar = holidays.country_holidays("DE", years=range(2005, 2025))
    months = pd.period_range("2005-01", "2024-04", freq="M")
    counts = pd.DatetimeIndex(list(calendar)).to_period("M").value_counts()
    y = 100 - 10 * counts.reindex(months, fill_value=0).to_numpy()
    frame = table(y[:-2] + noise(len(y) - 2), step, start="2005-01-01")
    model = ssa.Forecaster("y", 2, holidays="DE", **QUICK).fit(frame)
    np.testing.assert_allclose(model.predict()["forecast"], [90, 90], atol=3)


def test_holidays_need_dates_and_one_to_learn_from():
    model = ssa.Forecaster("load", holidays="US")
    with pytest.raises(ssa.InputError, match="needs dates"):
        model.check(hourly().reset_index(drop=True))
    with pytest.raises(ssa.InputError, match="spans no holiday of 'US'"):
        model.check(hourly().shift(60, freq="D"))


@pytest.mark.parametrize("family", ["linear", "boosting", "dense"])
def test_a_sensor_takes_the_families_that_read_a_table(family):
    settings = {"group": "run", "n_trials": 2, "n_jobs": 1, "progress": False}
    sensor = ssa.SoftSensor(["titre", "waste"], family, **settings).fit(plant(60))
    estimates = sensor.predict(plant())
    assert estimates["waste"].corr(plant()["waste"]) > 0.9


def test_a_sensor_refuses_smoothing():
    with pytest.raises(ssa.InputError, match="the target's own past"):
        ssa.SoftSensor("titre", "smoothing").fit(plant())
