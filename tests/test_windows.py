"""Windows, and the diagnostics that choose them."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from statsmodels.tsa.stattools import acf, pacf

import ssa_lib as ssa
from ssa_lib.forecasting.autocorrelation import correlogram
from ssa_lib.forecasting.diagnostics import window_range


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


def autoregression(*weights, rows=10_000):
    noise = np.random.default_rng(0).normal(size=rows)
    return lfilter([1], np.r_[1, -np.array(weights)], noise)


def with_gaps(values, pattern):
    rows = np.arange(len(values))
    draws = np.random.default_rng(1).random(len(values))
    missing = {
        "10%": draws < 0.1,
        "40%": draws < 0.4,
        "one long gap": (rows > 0.2 * len(rows)) & (rows < 0.7 * len(rows)),
        "every other row": rows % 2 == 1,
        "all but the start": rows > 3,
        "the last row": rows == rows[-1],
    }
    return np.where(missing[pattern], np.nan, values)


@pytest.mark.parametrize("pattern", ["10%", "40%", "one long gap"])
@pytest.mark.parametrize("weight", [0.8, 0.99, -0.6])
def test_gaps_leave_the_correlogram_of_an_ar1_series_right(weight, pattern):
    series = with_gaps(autoregression(weight), pattern)
    table = correlogram(series, 72)
    np.testing.assert_allclose(table["acf"][:4], weight ** np.arange(4), atol=0.05)
    np.testing.assert_allclose(table["pacf"][:4], [1, weight, 0, 0], atol=0.04)
    assert table["pacf"][4:].abs().max() < 0.1
    assert window_range(series) == (10, 20)


@pytest.mark.parametrize("pattern", ["10%", "40%", "one long gap"])
def test_gaps_leave_the_pacf_of_a_smooth_ar2_series_right(pattern):
    table = correlogram(with_gaps(autoregression(1.8, -0.85), pattern), 72)
    assert table["pacf"][2] == pytest.approx(-0.85, abs=0.04)
    assert table["pacf"][3:].abs().max() < 0.1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [6, 15, 60, 1000])
@pytest.mark.parametrize(
    "pattern",
    [
        "10%",
        "40%",
        "one long gap",
        "every other row",
        "all but the start",
        "the last row",
    ],
)
def test_the_pacf_with_gaps_is_a_correlation(rows, pattern):
    t = np.arange(rows)
    centred = (t - t[:-1].mean()) / rows
    shapes = {
        "line": t,
        "sine": np.sin(2 * np.pi * t / 24),
        "nearly periodic": np.sin(t / 4) + 1e-3 * autoregression(0, rows=rows),
        "alternating": (-1.0) ** t,
        "one smooth wave": centred * np.exp(-200 * centred**2),
        "constant": np.ones(rows),
    }
    for name, values in shapes.items():
        table = correlogram(with_gaps(values, pattern))
        assert (table.abs() <= 1).all(axis=None), name


def test_the_band_widens_where_a_lag_has_few_pairs():
    series = autoregression(0.8, rows=2000)
    band = correlogram(with_gaps(series, "every other row"), 4)["band"]
    assert band[[1, 3]].tolist() == [1, 1]
    assert band[2] == pytest.approx(1.96 / np.sqrt(1000))


def test_a_correlogram_with_gaps_is_repeatable_and_leaves_the_series_alone():
    series = with_gaps(autoregression(0.8, rows=300), "40%")
    before = series.copy()
    assert correlogram(series).equals(correlogram(series))
    np.testing.assert_array_equal(series, before)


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
