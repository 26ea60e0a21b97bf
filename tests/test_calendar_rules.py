"""Peaks and dips that recur by a rule of the calendar, in simulated series."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import daily_sales

import ssa_lib as ssa
from ssa_lib.experiments import descriptions
from ssa_lib.experiments.entries import checked_entries
from ssa_lib.forecasting.calendar_rules import CalendarRules

QUICK = {"n_trials": 1, "epochs": 2, "n_jobs": 1, "progress": False}
MONTH_END = "the last day of each month"
QUARTER_END = "the last day of March, June, September and December"
LAST_WORKING = "the last working day of each month"
PAY_DAY = "the 25th day of each month (or the working day before)"
BLACK_FRIDAY = "the Friday after the 4th Thursday of November"


def scaled(frame, days, factor=2.0):
    """`days` are dates, or a pandas frequency."""
    dates = frame.index.tz_localize(None).normalize()
    if isinstance(days, str):
        days = pd.date_range(dates[0], dates[-1], freq=days)
    factors = np.where(dates.isin(pd.DatetimeIndex(days)), factor, 1)
    return frame.assign(sales=frame["sales"] * factors)


def found(frame, **options):
    return ssa.Forecaster("sales", **options)._task(frame).series.rules.names


@pytest.mark.parametrize(
    ("name", "country", "day", "not_on"),
    [
        (MONTH_END, None, "2024-02-29", "2024-02-28"),
        (QUARTER_END, None, "2024-06-30", "2024-05-31"),
        (LAST_WORKING, None, "2024-03-29", "2024-03-31"),
        (LAST_WORKING, "US", "2021-05-28", "2021-05-31"),  # Memorial Day
        ("the 1st working day of each month", "US", "2024-01-02", "2024-01-01"),
        (PAY_DAY, None, "2024-08-23", "2024-08-25"),
        (PAY_DAY.replace("before", "after"), None, "2024-08-26", "2024-08-25"),
        (PAY_DAY.replace("25th", "1st"), None, "2024-05-31", "2024-06-01"),
        (BLACK_FRIDAY, None, "2024-11-29", "2024-11-22"),
        (BLACK_FRIDAY, None, "2018-11-23", "2018-11-30"),
        (BLACK_FRIDAY.replace("Fri", "Mon"), None, "2024-12-02", "2024-11-25"),
        ("the 2nd Tuesday of each month", None, "2024-05-14", "2024-05-07"),
    ],
)
def test_a_rule_picks_its_day_even_from_one_row(name, country, day, not_on):
    rules = CalendarRules([name], country=country)
    for date, flag in (day, 1), (not_on, 0):
        row = pd.DataFrame(index=pd.DatetimeIndex([date]))
        assert rules.added_to(row)[name].item() == flag


@pytest.mark.parametrize(
    ("days", "factor", "name"),
    [
        ("ME", 1.15, MONTH_END),
        ("BME", 2, LAST_WORKING),
        ("BMS", 0.5, "the 1st working day of each month"),
        ("QE", 2, QUARTER_END),
        ("WOM-2TUE", 2, "the 2nd Tuesday of each month"),
        (["2022-12-25", "2023-12-25", "2021-12-25"], 0.1, "the 25th day of December"),
        (["2022-11-25", "2023-11-24"], 3, BLACK_FRIDAY),
    ],
)
def test_the_one_rule_that_a_series_follows_is_found(days, factor, name):
    assert found(scaled(daily_sales(), days, factor)) == [name]


@pytest.mark.parametrize("more", [1.5, 5])
def test_quarter_ends_may_be_higher_than_other_month_ends(more):
    frame = scaled(scaled(daily_sales(), "ME"), "QE", more)
    assert set(found(frame)) == {MONTH_END, QUARTER_END}


def test_yearly_peaks_do_not_hide_one_another():
    frame = daily_sales()
    for date in "03-08", "06-18", "09-09", "11-11":
        frame = scaled(frame, [f"2022-{date}", f"2023-{date}"])
    assert len(found(frame)) == 4


@pytest.mark.parametrize("seed", range(4))
def test_noise_spikes_and_walks_follow_no_rule(seed):
    frame = daily_sales(seed=seed)
    rng = np.random.default_rng(seed + 10)
    assert found(frame) == []
    assert found(frame + rng.normal(0, 5, frame.shape).cumsum(axis=0)) == []
    assert found(frame + 100 * (rng.random(frame.shape) < 0.04)) == []


def test_one_peak_is_no_rule_and_later_rows_are_not_read():
    frame = scaled(daily_sales(), ["2022-11-11", "2023-11-11", "2024-11-11"], 10)
    assert found(frame) == ["the 11th day of November"]
    assert found(frame, split=(0.5, 0.1, 0.4)) == []


def test_no_rule_repeats_a_known_flag_or_a_holiday_or_changes_the_plain_recipe():
    frame = scaled(daily_sales(), "ME")
    frame["closing"] = frame.index.is_month_end.astype(int)
    assert found(frame) == [MONTH_END]
    assert found(frame, known=["closing"]) == []
    assert found(frame, recipe="plain") == []
    frame["weather"] = np.random.default_rng(1).normal(size=len(frame))
    assert found(frame, known=["weather"]) == [MONTH_END]
    christmas = scaled(daily_sales(), ["2021-12-25", "2022-12-25", "2023-12-25"], 0.1)
    assert found(christmas, holidays="US") == []


def test_a_shop_may_peak_on_its_last_open_day():
    frame = daily_sales()
    open_days = frame.index[frame.index.day_of_week < 6].to_series()
    last = open_days.groupby(open_days.index.to_period("M")).max()
    frame = scaled(frame, last)
    for shop in frame.loc[open_days], scaled(frame, "W-SUN", 0):
        assert "the last open day of each month" in found(shop)


def test_month_ends_on_closed_days_do_not_water_down_the_others():
    frame = scaled(daily_sales(500, end="2024-11-03"), "ME")
    frame.loc[frame.index.day_of_week >= 5] = 0
    forecast = ssa.Forecaster("sales", 7, **QUICK).fit(frame[:-7]).predict()
    np.testing.assert_allclose(forecast["forecast"], frame["sales"][-7:], 0.1, 1)


def test_a_rule_lasts_through_new_rows_saving_and_updates(tmp_path):
    frame = scaled(daily_sales(400, end="2024-11-03"), "ME")
    model = ssa.Forecaster("sales", 7, **QUICK).fit(frame[:"2024-09-26"])
    assert model.warnings_ == []
    model.save(tmp_path)
    model = ssa.load(tmp_path)
    assert model.calendar_rules_ == [MONTH_END]
    assert MONTH_END in model.verdict()
    assert list(model.importance()["input"]) == [MONTH_END]

    newer = frame["2024-09-27":"2024-10-27"]
    forecasts = [model.predict(), model.predict(newer), model.update(newer).predict()]
    for forecast in forecasts:
        actual = frame["sales"][forecast.index]
        np.testing.assert_allclose(forecast["forecast"], actual, rtol=0.12)


def test_a_morning_forecast_has_the_peak_on_the_local_day():
    hours = pd.date_range("2024-05-01", "2024-10-31 23:00", freq="h", tz="Europe/Rome")
    noise = np.random.default_rng(0).normal(0, 2, len(hours))
    frame = pd.DataFrame({"sales": 100 + 20 * np.sin(hours.hour / 4) + noise}, hours)
    frame = scaled(frame, "ME")
    options = {"gap": 15, "issued_at": "09:00", "regressor": "linear"}
    model = ssa.Forecaster("sales", 24, **options, **QUICK)
    forecast = model.fit(frame[:"2024-10-30 08:00"]).predict()["forecast"]
    np.testing.assert_allclose(forecast, frame["sales"][-24:], rtol=0.1)


def test_an_experiment_says_which_rules_its_models_read():
    frame = scaled(daily_sales(300), "ME")
    (entry,) = checked_entries(frame, {"blend": ssa.Forecaster("sales")})
    words = descriptions.what_it_read(entry)
    assert f"in the training part ({MONTH_END})" in words
    assert "as they stand in the table" not in words


def test_a_stored_model_keeps_its_rule():
    model = ssa.load(Path(__file__).parent / "stored" / "forecaster-rules-6")
    assert model.calendar_rules_ == [MONTH_END]
