"""Series whose present differs from their training part, and other awkward ones."""

import datetime as dt
import warnings

import numpy as np
import pandas as pd
import pytest
from dateutil import tz
from simulated import plant

import ssa_lib as ssa
from ssa_lib.forecasting.guard import WIDENING, Guard, Present
from ssa_lib.forecasting.present import present_at

QUICK = {"n_trials": 1, "epochs": 2, "n_jobs": 1, "progress": False}


def fit(frame, horizon=3, **options):
    return ssa.Forecaster("y", horizon, **QUICK | options).fit(frame)


def table(y, step="h", start="2023-01-02", zone=None, **inputs):
    times = pd.date_range(start, periods=len(y), freq=step, tz=zone, name="time")
    return pd.DataFrame({"y": y, **inputs}, times)


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def wave(n):
    return 100 + 5 * np.sin(np.arange(n) * np.pi / 12)


def width(forecast):
    return forecast["upper"] - forecast["lower"]


def random_series(seed):
    """A series with some of: a cycle, a trend, a walk, shifts, gaps and odd inputs."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(300, 700))
    rows = np.arange(n)

    def sometimes(values):
        return values * (rng.random() < 0.5)

    driver = np.cumsum(rng.normal(0, 0.3, n))
    y = rng.choice([0, 100, 1e4]) + rng.normal(size=n) + 2 * np.roll(driver, 1)
    y += sometimes(10 * np.sin(rows * np.pi / 12)) + sometimes(
        rng.normal(0, 0.2) * rows
    )
    y += sometimes(np.cumsum(rng.normal(size=n)))
    for latest in (n - 1, n - 60):
        y += sometimes(rng.normal(0, 60) * (rows >= latest - rng.integers(50)))
    steady = 24.0 - (rng.random(n) < 0.01)
    frame = table(y, driver=driver, steady=steady, late=np.maximum(rows - n + 30, 0))
    for column in range(1, frame.shape[1]):
        oddity = rng.choice([0, np.nan, 40, -9999, 1e9])
        frame.iloc[-rng.integers(1, 40) :, column] += oddity
    gap = rng.integers(50, n - 40)
    return frame.drop(frame.index[gap : gap + rng.integers(30)])


@pytest.mark.parametrize("seed", range(16))
def test_a_forecast_is_never_both_absurd_and_sure(seed):
    frame = random_series(seed)
    horizon = [1, 6, 24][seed % 3]
    n_new = [0, 8][seed % 2]  # rows that come after the fit
    with warnings.catch_warnings(action="ignore"):
        model = fit(frame.iloc[: len(frame) - n_new], horizon, n_trials=9)
        forecast = model.predict(frame)
        from_new_rows = model.predict(frame.iloc[-8:])
    pd.testing.assert_frame_equal(from_new_rows, forecast, rtol=1e-6)

    recent = frame["y"].iloc[-24:]
    reach = recent.max() - recent.min() + 3 * frame["y"].diff(horizon).abs().median()
    assert (
        forecast["forecast"].between(recent.min() - reach, recent.max() + reach).all()
    )
    assert (forecast["lower"] < recent.max() + reach / 2).all()
    assert (forecast["upper"] > recent.min() - reach / 2).all()


@pytest.mark.parametrize("rows_ago", [4, 6, 15, 30])
@pytest.mark.parametrize("shift", [50, -50])
@pytest.mark.parametrize("model", [{"n_trials": 8}, {"network": "lstm"}], ids=str)
def test_a_recent_level_shift_is_followed(rows_ago, shift, model):
    level = wave(606) + shift * (np.arange(606) >= 600 - rows_ago)
    forecast = fit(table(level[:600] + noise(600)), 6, **model).predict()
    assert np.abs(forecast["forecast"] - level[600:]).max() < 20
    assert (forecast["lower"] < level[600:]).all()
    assert (forecast["upper"] > level[600:]).all()


@pytest.fixture(scope="module")
def driven():
    """A model, and a table whose target follows its input one row later."""
    x = 0.3 * np.cumsum(noise(600)) + 0.1 * np.arange(600)
    steady = 24.0 - (np.arange(600) % 97 == 0)
    y = 2 * np.append(0, x[:-1]) + 0.5 * noise(600, seed=1)
    frame = table(y, x=x, steady=steady)
    return fit(frame, 1), frame


@pytest.mark.parametrize("n_rows", [1, 4, 60])
@pytest.mark.parametrize(
    ("column", "value"),
    [("x", np.nan), ("x", 1e9), ("x", -500), ("x", 0), ("steady", 2)],
)
def test_an_odd_input_widens_the_interval_and_little_else(
    driven, column, value, n_rows
):
    model, frame = driven
    assert model.left_out_ == {}  # it is a real leading indicator
    usual = model.predict(frame)
    odd = frame.copy()
    odd.iloc[-n_rows:, odd.columns.get_loc(column)] = value
    forecast = model.predict(odd)
    assert (
        forecast["lower"].item() < usual["forecast"].item() < forecast["upper"].item()
    )
    assert abs(forecast["forecast"] - usual["forecast"]).item() < 3
    assert width(forecast).item() > width(usual).item()


def test_an_input_that_sticks_widens_the_interval(driven):
    model, frame = driven
    stuck = frame.copy()
    stuck.iloc[-20:, 1] = frame["x"].iloc[-20]
    task = ssa.Forecaster("y").check(stuck)
    assert task.readings.past_ages[-1].tolist() == [13, 0]  # `steady` is often so
    assert width(model.predict(stuck)).item() > 1.3 * width(model.predict()).item()


def test_a_heater_that_is_off_for_the_summer_is_read_as_off():
    heater = np.abs(noise(2000)) * (np.arange(2000) < 1300)
    task = ssa.Forecaster("y").check(table(wave(2000) + noise(2000, 1), heater=heater))
    assert np.ptp(task.readings.past[1300:]) == 0


def test_a_forecast_far_from_all_recent_readings_is_brought_back():
    """They lie in 90–110, and the simple forecast is 109, usually within 2."""
    row = np.ones((1, 3))
    present = Present(
        origins=np.array([50]),
        actual=np.nan * row,
        simple=109 * row,
        lowest=90 * row,
        highest=110 * row,
        doubt=0 * row,
        at_rest=np.nan * row,
        floor=np.array([[-np.inf]]),
        recent_range=np.array([[90, 110]]),
        level=np.array([[100]]),
    )
    guard = Guard(np.ones(3), 2 * np.ones(3), rests=False, corrects=True)
    forecasts, doubt = guard.apply(np.array([[95.0, 20, 200]]), present)
    assert forecasts.tolist() == [[95, 90, 113]]
    np.testing.assert_allclose(WIDENING * doubt, [[10, 70, 87]])


def promotion(first_day):
    days = np.arange(307)
    promo = (days >= first_day) & (days % 9 == 5)
    y = 100 + 20 * np.sin(days * 2 * np.pi / 7) + 80 * promo
    frame = table(y + noise(307), "D", promo=promo.astype(int))
    frame.iloc[-7:, 0] = np.nan
    return frame, y[-7:]


@pytest.mark.parametrize("first_day", [0, 220, 280])
def test_a_known_flag_is_learnt_however_late_it_starts(first_day):
    frame, coming = promotion(first_day)
    forecast = fit(frame, 7, known=["promo"]).predict()["forecast"]
    assert coming.max() > 160
    np.testing.assert_allclose(forecast, coming, atol=6)


def test_a_known_flag_that_has_never_been_set_is_refused():
    with pytest.raises(ssa.InputError, match="'promo' changes at .* never did"):
        ssa.Forecaster("y", 7, known=["promo"]).check(promotion(300)[0])


def test_an_input_that_starts_after_the_training_part_is_in_the_final_model():
    x = noise(600) * (np.arange(600) >= 450)
    frame = table(10 * np.roll(x, 1) + noise(600, 1), x=x, other=noise(600, 2))
    model = fit(frame, 1)
    assert model.left_out_ == {}
    effect = (
        model.predict(frame.assign(x=np.append(x[:-1], x[-1] + 1))) - model.predict()
    )
    assert effect["forecast"].item() > 1


def test_heat_and_cold_both_raise_the_load():
    hours = np.arange(2424)
    weather = pd.Series(noise(2424)).ewm(span=48).mean().to_numpy()
    temperature = 18 + 50 * weather + 4 * np.sin(hours * np.pi / 12)
    y = wave(2424) + 15 * np.abs(temperature - 18)
    frame = table(y + 5 * noise(2424, 1), temperature=temperature)
    frame.iloc[-24:, 0] = np.nan
    model = fit(frame, 24, known=["temperature"])
    assert model.scores_.loc["tuned", "rmse"] < 7
    usual = model.predict()
    np.testing.assert_allclose(usual["forecast"], y[-24:], atol=10)

    future = frame.iloc[-24:].copy()
    future.iloc[5, 1] = 9999
    wild = model.predict(future=future)
    assert abs(wild["forecast"] - usual["forecast"]).max() < 50
    assert width(wild).iloc[5] > 10 * width(usual).iloc[5]


@pytest.mark.parametrize("n_months", [48, 60, 72])
def test_a_trend_of_a_few_years_goes_on(n_months):
    months = np.arange(n_months + 12)
    y = 100 + 2 * months + 10 * np.sin(months * np.pi / 6)
    known = table(y + noise(len(y)), "MS").iloc[:n_months]
    forecast = fit(known, 12, n_trials=9).predict()["forecast"]
    assert ssa.score(y[n_months:], forecast)["rmse"] < 4  # a sixth of a year's rise


def test_a_straight_line_goes_on_beyond_the_steps_that_could_be_tested():
    y = 5 + 2.0 * np.arange(48 + 14)
    forecast = fit(table(y[:48], "MS"), 14, n_trials=9).predict()["forecast"]
    np.testing.assert_allclose(forecast, y[48:], atol=1)


@pytest.mark.parametrize(("step", "n", "rate"), [("YS", 50, 0.08), ("MS", 96, 0.03)])
def test_compound_growth_is_not_cut_short(step, n, rate):
    y = 100 * (1 + rate) ** np.arange(n + 10) * (1 + 0.01 * noise(n + 10))
    forecast = fit(table(y[:n], step, "1960"), 10, n_trials=9).predict()["forecast"]
    np.testing.assert_allclose(forecast, y[n:], rtol=0.08)


def with_known(y, horizon, known):
    """The forecast of the last values of `y`, which the model does not get."""
    hidden = np.append(y[:-horizon], [np.nan] * horizon)
    frame = table(hidden, "D", x=known)
    return fit(frame, horizon, known=["x"], n_trials=9).predict()


def test_a_promotion_may_multiply_a_series_that_has_grown():
    days = np.arange(500)
    promotion = days % 50 >= 47
    y = (
        (50 + 0.6 * days.clip(max=400))
        * (1 + 1.5 * promotion)
        * (1 + 0.02 * noise(500))
    )
    forecast = with_known(y, 7, promotion.astype(float))["forecast"]
    np.testing.assert_allclose(forecast, y[-7:], rtol=0.07)


def test_the_guard_leaves_room_for_twice_a_known_effect_or_for_none():
    flag = (np.random.default_rng(1).random(300) < 0.1) | (np.arange(300) == 299)
    flag[297:299] = False
    y = 100 + 50 * flag + noise(300)
    frame = table(np.append(y[:-2], [np.nan] * 2), "D", x=flag.astype(float))
    fitted = fit(frame, 2, known=["x"])._fitted
    present = present_at(fitted.last_origin(fitted.rows_for(None, None)))
    np.testing.assert_allclose(present.lowest[0], [100, 100], atol=5)
    np.testing.assert_allclose(present.highest[0], [100, 200], atol=5)


def test_heat_beyond_all_that_was_seen_widens_the_interval():
    heat = np.append(np.random.default_rng(1).uniform(10, 30, 400), [20, 36])
    y = 1000 + 3 * np.maximum(heat - 20, 0) ** 2 + 5 * noise(402)
    forecast = with_known(y, 2, heat)
    assert forecast["forecast"].iloc[1] > y[:-2].max()
    assert forecast["upper"].iloc[1] > y[-1]
    assert width(forecast).iloc[0] < 60


def working_week(n):
    return 100 + 10 * (np.arange(n) % 7 < 5) + noise(n)


@pytest.mark.parametrize("days_ago", [3, 8])
def test_one_outage_is_not_expected_again(days_ago):
    y = working_week(207)
    y[-7 - days_ago] = 0
    forecast = fit(table(y[:-7], "D"), 7, n_trials=9).predict()["forecast"]
    np.testing.assert_allclose(forecast, y[-7:], atol=15)


def test_a_series_that_has_stopped_does_not_turn_negative():
    y = working_week(200)
    y[-3:] = 0
    forecast = fit(table(y, "D"), 7, n_trials=4).predict()
    assert forecast["lower"].min() == 0


def flagged(days, hours, coming_hours):
    """A flag lowers the series by 30. The last day is to be forecast."""
    day, hour = np.divmod(np.arange(24 * 50), 24)
    flag = np.isin(day, days) & np.isin(hour, hours)
    flag[-24:] = np.isin(hour[-24:], coming_hours)
    y = wave(len(flag)) - 30 * flag + noise(len(flag))
    frame = table(np.append(y[:-24], [np.nan] * 24), flag=flag.astype(float))
    return fit(frame, 24, known=["flag"], n_trials=4).predict(), y[-24:]


def test_a_flag_acts_at_hours_at_which_it_was_never_raised():
    forecast, y = flagged(range(3, 48, 5), [17, 18, 19], [3, 4, 5])
    np.testing.assert_allclose(forecast["forecast"], y, atol=6)


def test_the_effect_of_a_flag_that_was_raised_once_is_in_doubt():
    forecast, _ = flagged([20], range(24), range(12))
    assert width(forecast).iloc[:12].min() > 30
    assert width(forecast).iloc[12:].max() < 10


def test_a_series_that_turns_negative_is_followed():
    model = fit(table(430.0 - np.arange(600) + 0.3 * noise(600), "D"))
    np.testing.assert_allclose(model.predict()["forecast"], [-170, -171, -172], atol=1)
    assert model.scores_.loc["persistence", "rmse"] == pytest.approx(2.2, abs=0.1)


def wind(n):
    return np.maximum(0, 100 * pd.Series(noise(n)).ewm(span=20).mean().to_numpy())


@pytest.mark.parametrize("stray_row", [None, 100, 790])
def test_one_stray_reading_does_not_lift_the_floor(stray_row):
    y = np.append(wind(795), np.zeros(5))
    if stray_row:
        y[stray_row] = -0.1
    assert fit(table(y)).predict()["lower"].tolist() == [0, 0, 0]


def test_a_series_that_leaves_its_floor_has_none():
    y = np.append(wind(780), -30 + noise(20))
    assert (fit(table(y)).predict()["forecast"] < -15).all()


def solar(n_days, seed=0):
    sun = np.sin((np.arange(24 * n_days) % 24 - 6) * np.pi / 12).clip(0)
    clearness = np.random.default_rng(seed).uniform(0.3, 1, n_days).repeat(24)
    return table((800 * sun * clearness).round())


def test_solar_intervals_are_wide_at_noon_and_narrow_at_night():
    model = fit(solar(200), 24)
    test = model.backtest_
    noon = test[test["time"].dt.hour == 12]
    assert 0.85 < noon["actual"].between(noon["lower"], noon["upper"]).mean() < 0.97
    forecast = model.predict()
    assert forecast["forecast"].iloc[:6].tolist() == [0] * 6
    assert forecast["upper"].iloc[:6].max() < 10 < 400 < width(forecast).iloc[12]


def test_four_years_of_months_give_a_year_and_say_how_little_was_tested():
    season = 100 + 20 * np.sin(np.arange(60) * np.pi / 6)
    model = fit(table(season[:48] + noise(48), "MS"), 12)
    forecast = model.predict()
    np.testing.assert_allclose(forecast["forecast"], season[48:], atol=6)
    assert width(forecast).between(2, 15).all()
    assert "only 7 values could be tested, and none further than 7" in model.verdict()
    assert model.backtest_["time"].min() == model.split_.loc["test", "first"]


def test_a_stuck_test_part_has_no_r2_and_a_readable_verdict():
    y = np.append(wave(240) + noise(240), np.full(60, 7.1))
    model = fit(table(y), 1)
    assert model.scores_["r2"].isna().all()
    assert "worse than persistence, which made no error" in model.verdict()
    np.testing.assert_allclose(model.predict()["forecast"], 7.1, atol=0.2)


def office(times):
    return np.where((times.hour >= 8) & (times.hour < 17), 160.0, 100.0)


@pytest.mark.parametrize(
    ("last_day", "step", "horizon"),
    [
        ("2023-03-25", "h", 24),  # the clocks go forward in the night that follows
        ("2023-03-26", "h", 24),
        ("2023-10-28", "h", 24),  # and back
        ("2023-10-29", "h", 24),
        ("2023-03-25", "30min", 48),
        ("2023-03-25", "30min", 3),
    ],
)
def test_a_daily_pattern_follows_the_local_clock(last_day, step, horizon):
    end = pd.Timestamp(f"{last_day} 23:59", tz="Europe/London").floor(step)
    times = pd.date_range(end=end, periods=1000, freq=step)
    coming = pd.date_range(end, periods=horizon + 1, freq=step)[1:]
    model = fit(pd.DataFrame({"y": office(times) + noise(1000)}, times), horizon)
    forecast = model.predict()["forecast"]
    assert list(forecast.index) == list(coming)
    np.testing.assert_allclose(forecast, office(coming), atol=4)
    assert model.scores_.loc["seasonal_naive", "rmse"] < 1.6
    assert model.backtest_["time"].isin(times).all()


def test_a_daily_pattern_that_has_followed_the_sun_keeps_to_it():
    times = pd.date_range("2022-10-01", "2023-03-26 23:00", freq="h", tz="UTC")
    frame = pd.DataFrame({"y": office(times) + noise(len(times))}, times)
    forecast = fit(frame[:-24].tz_convert("Europe/London"), 24).predict()["forecast"]
    np.testing.assert_allclose(forecast, office(times[-24:]), atol=15)


@pytest.mark.parametrize("nights", ["absent", "blank target"])
def test_hours_that_a_file_never_has_are_not_forecast(nights):
    frame = table(wave(1200) + noise(1200), x=noise(1200, 1))
    is_open = frame.index.hour.isin(range(8, 18))
    frame.loc[~is_open, "y"] = np.nan
    model = fit(frame[is_open] if nights == "absent" else frame, 12)
    assert model.predict().index.hour.tolist() == [*range(8, 18), 8, 9]
    assert set(model.backtest_["time"].dt.hour) == set(range(8, 18))
    assert model.scores_.loc["tuned", "rmse"] < 1.3


@pytest.mark.parametrize(
    "zone",
    [tz.gettz("Europe/Berlin"), tz.tzutc(), dt.timezone(dt.timedelta(hours=8), "CST")],
    ids=str,
)
def test_a_model_in_any_time_zone_loads(zone, tmp_path):
    model = fit(table(wave(200) + noise(200), zone=zone))
    model.save(tmp_path)
    pd.testing.assert_frame_equal(ssa.load(tmp_path).predict(), model.predict())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.resample("4h").sum(), "at least 4 steps apart"),
        (lambda rows: rows.resample("2h").mean()[-200:], "at least 2 steps apart"),
        (lambda rows: rows.resample("30min").ffill(), "step"),
        (lambda rows: rows[600:605] * 1000, "same unit"),
        (lambda rows: rows[600:601] / 1000, "same unit"),
        (lambda rows: rows * 1000, "same unit"),
    ],
)
def test_new_rows_at_another_step_or_in_another_unit_are_refused(change, message):
    frame = table(wave(900) + noise(900))
    with pytest.raises(ssa.InputError, match=message):
        fit(frame[:600]).predict(change(frame))


def test_a_night_or_a_shutdown_is_not_taken_for_another_unit():
    frame = solar(31)
    model = fit(frame[: 24 * 30])
    assert model.predict(frame[24 * 30 : 24 * 30 + 8])["forecast"].min() > 50
    assert len(model.predict(0 * frame[24 * 30 :])) == 3
    with pytest.raises(ssa.InputError, match="same unit"):
        model.predict(frame[24 * 30 :] / 1000)


def test_an_angle_and_stacked_series_are_refused_with_a_way_on():
    direction = (20 * noise(300)).round() % 360
    with pytest.raises(ssa.InputError, match="is an angle.*sine"):
        fit(table(direction))
    stores = pd.concat([table(wave(200) * n, store=f"S{n}") for n in (1, 2)])
    with pytest.raises(ssa.InputError, match="'store'.*where="):
        fit(stores, inputs=[])


def test_a_newest_first_table_with_only_a_counter_is_not_read_backwards():
    frame = pd.DataFrame({"hour": np.arange(200), "y": np.arange(200) + noise(200)})
    forecast = fit(frame[::-1].reset_index(drop=True), 1).predict()["forecast"]
    assert forecast.item() == pytest.approx(200, abs=3)


def test_a_gap_in_elapsed_hours_is_not_closed():
    hours = np.delete(np.arange(600), range(570, 582))
    frame = pd.DataFrame(
        {"hours": hours / 2, "y": (wave(600) + 0.1 * noise(600))[hours]}
    )
    model = fit(frame, 6, space={"window": 24})
    with pytest.warns(UserWarning, match="A long gap ends 18 rows before"):
        forecast = model.predict()["forecast"]
    np.testing.assert_allclose(forecast, wave(606)[600:], atol=0.5)


@pytest.mark.parametrize(
    "y",
    [
        np.repeat([5, 5.25, 5.5, 6, 5.5], [30, 30, 20, 20, 200]),
        np.tile([5.0, 5, 0], 70),
    ],
    ids=["a rate that holds still", "a timetable"],
)
def test_a_series_that_is_forecast_exactly_gets_a_narrow_interval(y):
    forecast = fit(table(y, "D"), n_trials=8).predict()
    np.testing.assert_allclose(forecast, np.tile(y[-3:, None], 3), atol=0.05)


def test_ten_years_of_quarters_give_a_year():
    y = 100 + np.tile([10, -5, 0, -5], 11)
    forecast = fit(table(y[:40] + noise(40), "QS"), 4, n_trials=8).predict()
    np.testing.assert_allclose(forecast["forecast"], y[40:], atol=2)


@pytest.mark.parametrize("role", ["inputs", "known"])
def test_a_named_column_may_start_late_in_the_training_part(role):
    x = np.where(np.arange(300) >= 170, noise(300), np.nan)
    model = fit(table(wave(300) + noise(300, 1), x=x), **{role: ["x"]})
    assert model.left_out_ == {}


def test_too_large_a_task_is_refused_at_once():
    frame = table(np.arange(432_000) % 7, "min")
    with pytest.raises(ssa.InputError, match="limit of 18,000,000.*step="):
        ssa.Forecaster("y", 1440).check(frame)


def test_a_long_horizon_reads_only_so_many_known_values():
    known = {f"x{n}": noise(3000, n) for n in range(20)}
    frame = table(wave(3000), **known).assign(y=lambda rows: rows["y"][:-200])
    task = ssa.Forecaster("y", 200, "lstm", known=list(known), recipe="plain").check(
        frame
    )
    assert task.sample(task.usual_member()).x.n_known == 400


def test_a_named_input_is_used_or_refused():
    frame = table(wave(300) + noise(300), hours=np.arange(300), note="")
    frame["note"] = [f"n{row}" for row in range(300)]
    assert fit(frame).left_out_.keys() == {"hours", "note"}
    assert fit(frame, inputs=["hours"]).left_out_ == {}
    with pytest.raises(ssa.InputError, match="'note' is free text"):
        fit(frame, inputs=["note"])
    sensor = ssa.SoftSensor("y", inputs=["hours"], **QUICK).fit(frame)
    assert sensor.inputs_ == ["hours"]


def test_a_sensor_follows_the_order_of_its_times():
    ordered = plant().set_axis(pd.date_range("2024", periods=200, freq="h"))
    shuffled = ordered.sample(frac=1, random_state=0)
    settings = QUICK | {"group": "run", "lags": 1}
    sensor = ssa.SoftSensor("titre", **settings).fit(ordered)
    other = ssa.SoftSensor("titre", **settings).fit(shuffled)
    pd.testing.assert_frame_equal(other.scores_, sensor.scores_)
    pd.testing.assert_series_equal(other.parts_, sensor.parts_[shuffled.index])
    expected = sensor.predict(ordered).loc[shuffled.index]
    pd.testing.assert_frame_equal(sensor.predict(shuffled), expected)


def test_a_sensor_follows_a_column_of_times_too():
    table = plant().assign(time=pd.date_range("2024", periods=200, freq="h"))
    sensor = ssa.SoftSensor("titre", lags=1, **QUICK)
    expected = sensor.fit(table).scores_
    pd.testing.assert_frame_equal(sensor.fit(table[::-1]).scores_, expected)


def test_a_rest_ends_when_the_series_wakes():
    frame = solar(61)[: 24 * 60 + 11]
    frame.iloc[24 * 50 : 24 * 60] = 0  # an outage of ten days, which ended at dawn
    forecast = fit(frame, 1).predict().iloc[0]
    assert forecast["forecast"] > 0.5 * frame["y"].iloc[-1] > 100


def test_a_rest_ends_when_a_known_input_says_so():
    days = np.arange(407)
    is_open = (days % 7 != 6) | (days < 100) | (days > 400)
    frame = table(is_open * (200 + noise(407)), "D", open=is_open.astype(int))
    frame.iloc[-7:, 0] = np.nan
    forecast = fit(frame, 7, known=["open"]).predict()["forecast"]
    np.testing.assert_allclose(forecast, 200, atol=10)


def test_a_known_input_just_beyond_its_limit_keeps_its_effect():
    frame, coming = promotion(0)
    model = fit(frame, 7, known=["promo"])
    future = frame[-7:] * 2.1
    assert model.predict(future=future)["forecast"].max() > coming.max() + 70


def test_a_new_category_of_a_known_input_is_refused():
    frame, _ = promotion(0)
    frame["promo"] = frame["promo"].map({0: "none", 1: "flyer"})
    frame.iloc[-1, 1] = "radio"
    with pytest.raises(ssa.InputError, match="'promo' is 'radio'.*'flyer', 'none'"):
        ssa.Forecaster("y", 7, known=["promo"]).check(frame)


def test_new_rows_with_gaps_or_at_standby_are_taken():
    frame = table(wave(620) + noise(620))
    model = fit(frame[:600])
    for missing in ([600], [601, *range(603, 605), *range(606, 620)]):
        rows = frame.drop(frame.index[missing])
        pd.testing.assert_frame_equal(model.predict(rows[600:]), model.predict(rows))
    standby = frame[600:].assign(y=0.5)
    forecast = model.predict(standby)
    assert (forecast["lower"] < 0.5).all()
    assert (forecast["upper"] > 0.5).all()
    assert forecast["forecast"].abs().max() < 20


def test_six_hourly_rows_stay_at_their_local_hours_through_a_clock_change():
    local = pd.date_range(end="2023-03-14 18:00", periods=400, freq="6h")
    times = local.tz_localize("America/New_York")
    frame = pd.DataFrame({"y": office(times) + noise(400)}, times)
    model = fit(frame[:-12], 4)
    assert list(model.predict().index) == list(times[-12:-8])
    np.testing.assert_allclose(
        model.predict(frame)["forecast"], office(times[:4]), atol=4
    )


def promotions(seed, last_days):
    """Flags on one day in twelve, and on the last days."""
    flags = np.random.default_rng(seed).random(500) < 1 / 12
    flags[-7:] = np.arange(7) >= 7 - last_days
    return flags


@pytest.mark.parametrize(("factor", "day"), [(4, 390), (4, 440), (0.3, 390)])
def test_after_a_shift_a_promotion_may_multiply(factor, day):
    flags = promotions(11, last_days=3)
    level = np.where(np.arange(500) > day, 50 * factor, 50)
    y = level * (1 + 1.5 * flags) * (1 + 0.02 * noise(500))
    forecast = with_known(y, 7, flags * 1.0)[-3:]
    assert (forecast["lower"] < y[-3:]).all() and (y[-3:] < forecast["upper"]).all()


def test_a_promotion_that_multiplies_is_not_cut_down_to_one_that_adds():
    days = np.arange(500)
    flags = days % 100 >= 97
    y = np.where(days > 430, 250, 50) * (1 + 1.5 * flags) * (1 + 0.02 * noise(500))
    forecast = with_known(y, 7, flags * 1.0)["forecast"]
    np.testing.assert_allclose(forecast, y[-7:], rtol=0.2)


@pytest.mark.parametrize("met_before", [True, False])
def test_a_promotion_does_not_open_a_shop_on_its_closing_day(met_before):
    is_open = np.arange(500) % 7 != 6
    flags = promotions(12, last_days=7)
    flags[:-7] &= is_open[:-7] | met_before
    y = is_open * (100 + 80 * flags + 3 * noise(500))
    forecast = with_known(y, 7, flags * 1.0)
    (closed,) = forecast[~is_open[-7:]].itertuples()
    assert closed.lower == 0
    assert (closed.forecast == 0) == met_before
    np.testing.assert_allclose(forecast["forecast"], y[-7:], atol=90)


@pytest.mark.parametrize("rate", [0.3, 1])
def test_the_interval_of_a_sparse_count_holds_its_zeros(rate):
    counts = np.random.default_rng(13).poisson(rate, 500).astype(float)
    backtest = fit(table(counts, "D"), 7, n_trials=9).backtest_
    assert (backtest["lower"] == 0).mean() > 0.95
