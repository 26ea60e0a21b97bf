"""Windows, and the diagnostics that choose them."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.stattools import acf, pacf

import ssa_lib as ssa
from ssa_lib.forecasting.diagnostics import correlogram, window_range


@pytest.mark.parametrize(("horizon", "count"), [(1, 7), (2, 6)])
def test_windows_of_ten_values(horizon, count):
    x, y = ssa.make_windows(range(10), window=3, horizon=horizon)
    assert x.tolist() == [[i, i + 1, i + 2] for i in range(count)]
    assert y.tolist() == [list(range(i + 3, i + 3 + horizon)) for i in range(count)]


def test_no_window_spans_a_gap():
    hours = np.r_[0:10, 20:30]
    x, y = ssa.make_windows(
        pd.Series(hours, pd.Timestamp("2024") + pd.to_timedelta(hours, "h")), window=3
    )
    assert len(x) == 14
    assert (y[:, 0] - x[:, 0] == 3).all()


@pytest.mark.parametrize(
    ("horizon", "ends"), [(0, [1, 2, 3, 7, 8]), (1, [2, 3, 8]), (2, [3])]
)
def test_a_windows_time_is_that_of_the_last_row_it_holds(horizon, ends):
    hours = np.r_[0:4, 6:9]
    series = pd.Series(hours, pd.Timestamp("2024") + pd.to_timedelta(hours, "h"))
    x, y, times = ssa.make_windows(series, window=2, horizon=horizon, return_times=True)
    assert times.hour.tolist() == ends
    assert np.hstack([x, y])[:, -1].tolist() == ends


def test_windows_of_a_table_take_the_named_target():
    x, y = ssa.make_windows(
        pd.DataFrame({"a": range(5), "b": range(10, 15)}), window=2, target="b"
    )
    assert (x[0].tolist(), y[:, 0].tolist()) == ([[0, 10], [1, 11]], [12, 13, 14])


def test_correlogram_is_statsmodels(hourly):
    load = hourly()["load"]
    table = correlogram(load, 30)
    np.testing.assert_allclose(table["acf"], acf(load, nlags=30))
    np.testing.assert_allclose(
        table["pacf"], pacf(load, nlags=30, method="ywm"), atol=1e-9
    )


def test_the_correlogram_has_ticks_at_the_period_and_the_pacf_in_front(hourly):
    ax = ssa.plots.correlogram(hourly()["load"], lags=100)
    assert set(np.diff(ax.get_xticks())) == {24}
    depth = {artist.get_label(): artist.get_zorder() for artist in ax.collections}
    assert depth["PACF"] > depth["ACF"]


@pytest.mark.parametrize("seed", range(5))
def test_periods_are_found_under_a_trend_and_not_in_noise(seed):
    noise, t = np.random.default_rng(seed).normal(size=3000), np.arange(3000)
    assert ssa.find_periods(0.05 * t + 8 * np.sin(2 * np.pi * t / 17) + noise) == [17]
    assert ssa.find_periods(noise) == []
    assert ssa.find_periods(noise.cumsum()) == []


def test_bundled_traffic_has_a_day_and_a_week():
    traffic = ssa.load_dataset("traffic")["traffic"].asfreq("h")
    assert ssa.find_periods(traffic) == [24, 168]
    assert window_range(traffic)[0] == 24


def test_collinearity_keeps_the_partner_closer_to_the_target():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 2000))
    table = ssa.collinearity(
        pd.DataFrame({"copy": a + 0.3 * noise, "a": a, "b": b}), target=pd.Series(a)
    )
    assert table["keep"].tolist() == [False, True, True]
    assert table.loc["a", "partner"] == "copy"
    assert table.loc["a", "vif"] == pytest.approx(
        1 / (1 - table.loc["a", "r"] ** 2), rel=0.01
    )


def test_collinearity_of_exact_copies_and_of_too_few_columns():
    a = np.arange(50.0)
    assert ssa.collinearity(pd.DataFrame({"a": a, "twice": 2 * a}))["vif"].min() > 1e9
    assert ssa.collinearity(pd.DataFrame({"a": a, "text": "x"}))["keep"].to_dict() == {
        "a": True
    }
    assert ssa.collinearity(pd.DataFrame(index=a)).empty
