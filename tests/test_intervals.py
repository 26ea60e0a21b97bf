"""Intervals and quantiles: what they follow, and what they keep to."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor

import ssa_lib as ssa
from ssa_lib.forecasting.guard import Guard, Present
from ssa_lib.forecasting.intervals import Intervals, Record

QUICK = {"n_trials": 2, "n_jobs": 1, "progress": False}


def fit(y, horizon=1, **options):
    times = pd.date_range("2023", periods=len(y), freq="h")
    frame = pd.DataFrame({"y": y}, times)
    return ssa.Forecaster("y", horizon, **QUICK | options).fit(frame)


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def width(forecast):
    return forecast["upper"] - forecast["lower"]


def test_an_interval_follows_only_the_errors_that_were_known():
    """The error two steps ahead of row 500 is known at row 502."""
    errors = np.random.default_rng(0).normal(size=(1000, 2))
    heights = np.full((1000, 2), 0.5)
    intervals = Intervals.fit(Record(errors, heights), horizon=2, period=24, spread=1)
    at = np.array([501, 502])

    def upper(errors):
        record = Record(errors, heights)
        return intervals.quantiles(record, at, heights[at], np.zeros((2, 2)), [0.95])[0]

    shocked = errors.copy()
    shocked[500, 1] = 50
    shocked[502:] = 50
    np.testing.assert_array_equal(upper(shocked)[0], upper(errors)[0])
    assert (upper(shocked)[1] > upper(errors)[1]).all()


def test_one_lucky_error_far_ahead_does_not_narrow_the_interval_there():
    errors = np.full((40, 4), np.nan)
    errors[:, :3] = noise(120).reshape(40, 3)
    errors[0, 3] = 0.01
    record = Record(errors, np.full((40, 4), 0.5))
    by_step = Intervals.fit(record, horizon=4, period=4, spread=1).by_step
    np.testing.assert_allclose(by_step, 0.8, atol=0.15)


def test_a_random_walk_s_interval_grows_with_the_root_of_the_step():
    widths = width(fit(noise(4000).cumsum(), 16).backtest_.set_index("step"))
    by_step = widths.groupby("step").mean()[[1, 4, 16]]
    np.testing.assert_allclose(by_step, 3.29 * np.array([1, 2, 4]), rtol=0.2)


def test_the_interval_follows_the_time_of_day():
    by_day = np.arange(4000) % 24 >= 12
    test = fit(50 + noise(4000) * np.where(by_day, 4, 1)).backtest_
    half = test["time"].dt.hour >= 12
    night, day = width(test).groupby(half).mean()
    assert day / night == pytest.approx(4, rel=0.25)
    held = test["actual"].between(test["lower"], test["upper"])
    assert held.groupby(half).mean().between(0.85, 0.95).all()


@pytest.mark.parametrize("factor", [0.25, 2])
def test_the_interval_follows_the_errors_on_newer_rows(factor):
    model = fit(50 + noise(2000))
    times = pd.date_range("2023", periods=2600, freq="h")[2000:]
    newer = pd.DataFrame({"y": 50 + factor * noise(600, seed=1)}, times)
    from_predict = width(model.predict(newer)).item()
    after_update = width(model.update(newer).predict()).item()
    assert from_predict == pytest.approx(3.29 * factor, rel=0.35)
    assert after_update == pytest.approx(from_predict, rel=0.05)


def test_a_rounded_history_keeps_the_errors_that_were_out_of_sample():
    """These trees know their own rows by heart."""
    model = fit(50 + noise(400), regressor=ExtraTreesRegressor(5))
    rows = model._fitted.rows.dropna()
    pd.testing.assert_frame_equal(
        model.predict(rows.round(6)), model.predict(), atol=1e-3
    )


def test_one_wild_error_does_not_widen_the_intervals_for_weeks():
    errors = noise(1000)[:, None]
    errors[885] = 1000
    record = Record(errors, np.full((1000, 1), 0.5))
    intervals = Intervals.fit(record, horizon=1, period=24, spread=1)
    last = np.array([999])
    upper = intervals.quantiles(record, last, record.heights[last], 0, [0.95])
    assert upper.item() == pytest.approx(1.645, rel=0.25)


def test_the_guard_widens_only_by_what_lasting_errors_have_beyond_the_alarm():
    """The usual error is 1, so the alarm is at 1.5. Then the errors are 2.5."""
    zeros = np.zeros((200, 1))
    calm = Present(np.arange(200), zeros + 1, *[zeros] * 8)
    guard = Guard.fit(zeros, calm, [], corrects=False)
    _, doubt = guard.apply(zeros, replace(calm, actual=zeros + 2.5))
    assert doubt[-1].item() == pytest.approx(1)


def test_the_interval_grows_with_a_series_whose_errors_multiply():
    covered = []
    for seed in range(8):
        y = np.exp(np.cumsum(0.05 + 0.02 * noise(65, seed)))
        model = ssa.Forecaster("y", 5, **QUICK).fit(pd.DataFrame({"y": y[:60]}))
        forecast = model.predict()
        covered += list((forecast["lower"] < y[60:]) & (y[60:] < forecast["upper"]))
    assert np.mean(covered) >= 0.8


def test_no_quantile_crosses_the_interval_or_another():
    counts = np.random.default_rng(0).poisson(0.2, 1000)
    test = fit(counts, coverage=0.5, quantiles=[0.1, 0.6, 0.8]).backtest_
    in_order = test[["q0.1", "lower", "q0.6", "upper", "q0.8"]]
    assert (in_order.diff(axis=1).iloc[:, 1:] >= 0).all(axis=None)


def test_quantiles_are_lopsided_where_the_errors_are():
    y = 10 + np.random.default_rng(0).exponential(size=6000)
    model = fit(y, quantiles=[0.5, 0.25])
    test = model.backtest_
    for column, level in {
        "lower": 0.05,
        "q0.25": 0.25,
        "q0.5": 0.5,
        "upper": 0.95,
    }.items():
        assert (test["actual"] < test[column]).mean() == pytest.approx(level, abs=0.04)
    forecast = model.predict().iloc[0]
    assert list(forecast.index) == ["forecast", "lower", "upper", "q0.5", "q0.25"]
    above = forecast["upper"] - forecast["forecast"]
    assert above > 1.5 * (forecast["forecast"] - forecast["lower"])
    assert model.predict(quantiles=[0.95])["q0.95"].item() == forecast["upper"]


def test_forecasts_and_quantiles_keep_to_the_bounds(tmp_path):
    wind = pd.Series(noise(1500)).ewm(span=30).mean().to_numpy()
    y = np.append((50 + 300 * wind).clip(20, 80), [80] * 5)
    assert fit(y, 6).predict()["upper"].max() > 80
    fit(y, 6, bounds=(20, 80), quantiles=[0.001]).save(tmp_path)
    model = ssa.load(tmp_path)
    assert model.predict()["upper"].tolist() == [80] * 6
    issued = model.backtest_[["forecast", "lower", "upper", "q0.001"]]
    assert (issued.min().min(), issued.max().max()) == (20, 80)
