"""One bad value, or one gap, must not spoil what a forecaster learns."""

import numpy as np
import pandas as pd
import pytest

import ssa_lib as ssa
from ssa_lib.forecasting import gaps

QUICK = {"n_trials": 1, "n_jobs": 1, "progress": False}
DAYS = pd.date_range("2023-01-02", periods=187, name="time")
WEEK = 7


def meter():
    use = np.where(DAYS.day_of_week < 5, 100.0, 50.0)
    noise = np.random.default_rng(0).normal(0, 4, len(DAYS))
    return pd.Series(50_000 + np.cumsum(use + noise), DAYS, name="y")


def forecast(table, **options):
    """Of the last week, which is blanked."""
    table = table.assign(y=table["y"][:-WEEK])
    return ssa.Forecaster("y", WEEK, **QUICK | options).fit(table).predict()["forecast"]


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("n_missing", [3, 9])
def test_a_meter_runs_on_through_a_gap(n_missing, way):
    readings = way * meter()
    broken = readings.copy()
    broken.iloc[-WEEK - 1 - n_missing : -WEEK - 1] = np.nan
    errors = forecast(broken.to_frame()) - readings[-WEEK:]
    assert errors.abs().max() < 30  # a week's use is 600


def test_a_gap_repeats_no_reset_and_reads_no_later_row():
    readings = meter()
    readings.iloc[100:] -= 50_000
    broken = readings.copy()
    broken.iloc[105:110] = np.nan
    assert gaps.accumulates(broken)
    filled = gaps.continued(broken, WEEK)
    assert (filled - readings).abs().max() < 30
    assert gaps.continued(broken[:108], WEEK).equals(filled[:108])


def test_a_series_that_turns_back_is_no_meter():
    assert not gaps.accumulates(meter().diff())
    assert not gaps.accumulates(meter()[:10])


def shop():
    rng = np.random.default_rng(2)
    price = np.repeat(rng.choice([9, 9.5, 10, 10.5], 40), 5)[: len(DAYS)]
    usual = np.array([180, 170, 180, 200, 240, 300, 130])[DAYS.day_of_week]
    sales = usual - 30 * (price - 10) + rng.normal(0, 4, len(DAYS))
    return pd.DataFrame({"y": sales, "price": price}, DAYS)


@pytest.mark.parametrize(
    ("row", "columns"), [(179, ["price"]), (160, ["price"]), (160, ["y", "price"])]
)
def test_one_price_of_zero_does_not_tilt_the_effect(row, columns):
    table = shop()
    table.loc[DAYS[row], columns] = 0
    model = ssa.Forecaster("y", 1, known=["price"], **QUICK).fit(table[:180])
    prices = [pd.DataFrame({"price": price}, DAYS[180:181]) for price in (9, 10.5)]
    cheap, dear = (model.predict(future=each)["forecast"].item() for each in prices)
    assert cheap - dear == pytest.approx(45, abs=10)
    assert cheap == pytest.approx(330, abs=15)


def test_one_price_cut_that_sales_answered_is_learnt():
    table = shop()
    cuts = DAYS[[120, 183]]
    table.loc[cuts, "price"] = 5
    table.loc[cuts, "y"] += 400
    predicted = forecast(table, known=["price"])[cuts[-1]]
    assert predicted == pytest.approx(table["y"][cuts[-1]], rel=0.1)


@pytest.mark.parametrize("own_step", ["15min", "1h"])
def test_one_quarter_hour_is_not_the_mean_of_an_hour(tmp_path, own_step):
    times = pd.date_range("2023-01-02", "2023-01-12", freq=own_step, name="time")
    table = pd.DataFrame(
        {"y": np.random.default_rng(0).normal(50, 5, len(times))}, times
    )
    table[:-1].to_csv(tmp_path / "first.csv")
    table[-1:].to_csv(tmp_path / "next.csv")
    model = ssa.Forecaster("y", 1, **QUICK)
    model.fit(ssa.read_table(tmp_path / "first.csv", step="1h")).save(
        tmp_path / "model"
    )
    model = ssa.load(tmp_path / "model")
    newer = ssa.read_table(tmp_path / "next.csv", **model.reading_)
    if own_step == "1h":
        assert model.update(newer).predict().index[0] == times[-1] + times.freq
    else:
        with pytest.raises(ssa.InputError, match="all of that step's rows"):
            model.update(newer)
