"""A sensor uses the earlier rows that it was given, and flags what it has not seen."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression

import ssa_lib as ssa
from ssa_lib.sensors import history
from ssa_lib.sensors.recall import ABSENT, UNKNOWN_START, UNPLACED

LENGTH = 20
KNOWN = 10 * LENGTH
ROWS = np.arange(13 * LENGTH)
HOURS = pd.date_range("2024", periods=len(ROWS), freq="h")
SHIFTS = pd.date_range("2024-01-01 09:00", periods=len(ROWS), freq="bh")
CLOCKS = {
    "row numbers": lambda table: table,
    "times": lambda table: table.set_axis(HOURS),
    "a zone": lambda table: table.set_axis(HOURS.tz_localize("Asia/Tokyo")),
    "a column of times": lambda table: table.assign(stamp=HOURS),
    "months": lambda table: table.set_axis(
        pd.period_range("2000", periods=len(ROWS), freq="M")
    ),
    "working hours": lambda table: table.set_axis(SHIFTS),
    "a counter as the index": lambda table: table.set_axis(
        pd.Index(ROWS / 2, name="t")
    ),
    "a counter": lambda table: table.assign(minutes=5 * ROWS),
}
NEW = "a new combination of the inputs"


def process(group=None, seed=0):
    """In batches, y is the feed so far. Otherwise it is the feed two rows before."""
    feed = pd.Series(np.random.default_rng(seed).uniform(1, 2, len(ROWS)))
    feed[[5, 6]] = [1, 2]  # no later row is out of range
    table = pd.DataFrame({"batch": ROWS // LENGTH, "feed": feed})
    return table.assign(
        y=feed.groupby(table[group]).cumsum() if group else feed.shift(2)
    )


def fit(table, group=None, **options):
    settings = {"inputs": ["feed"], "lags": 2, "n_jobs": 1, "progress": False} | options
    sensor = ssa.SoftSensor("y", LinearRegression(), group=group, **settings)
    return sensor.fit(table.iloc[:KNOWN])


def assert_right(result, rows):
    np.testing.assert_allclose(result["y"], rows["y"], rtol=1e-6)
    assert set(result["flag"]) == {""}


def assert_in_doubt(result):
    """The fit is exact, so all the width comes from what is absent."""
    assert set(result["flag"]) == {ABSENT}
    assert (result["y_upper"] - result["y_lower"] > 0.5).all()


@pytest.mark.parametrize("group", [None, "batch"])
@pytest.mark.parametrize("clock", CLOCKS)
def test_row_by_row_equals_the_whole_file(clock, group):
    table = CLOCKS[clock](process(group))
    sensor = fit(table, group)
    new = table.iloc[KNOWN : KNOWN + 25]
    whole = deepcopy(sensor).predict(new)
    assert_right(whole, new)
    one_by_one = pd.concat(sensor.predict(new.iloc[[row]]) for row in range(len(new)))
    assert_frame_equal(one_by_one, whole, check_freq=False)
    assert_right(sensor.predict(new.iloc[[7]]), new.iloc[[7]])  # asked again


@pytest.mark.parametrize("clock", CLOCKS)
def test_absent_rows_and_another_step_are_flagged(clock):
    table = CLOCKS[clock](process())
    sensor = fit(table)
    new = table.iloc[KNOWN:]
    assert_in_doubt(deepcopy(sensor).predict(new.tail(1)))
    assert_in_doubt(deepcopy(sensor).predict(new.iloc[2::3]).iloc[1:])
    assert set(deepcopy(sensor).predict(new.iloc[1::2])["flag"]) == {ABSENT}
    result = sensor.predict(new.drop(new.index[10]))
    assert set(result["flag"].iloc[10:12]) == {ABSENT}
    assert_in_doubt(result.iloc[[11]])  # which lacks the row that matters
    assert_right(result.iloc[12:], new.iloc[13:])


def test_a_shorter_step_is_flagged():
    table = process().set_axis(HOURS)
    quick = pd.date_range(HOURS[KNOWN], periods=9, freq="10min")
    result = fit(table).predict(table.iloc[KNOWN:].head(9).set_axis(quick))
    assert_in_doubt(result.iloc[1:])


def test_an_age_shows_what_a_batch_lacks():
    table = process("batch").assign(age=ROWS % LENGTH / 2)
    sensor = fit(table, "batch")
    last = table.tail(LENGTH).reset_index(drop=True)
    assert_in_doubt(sensor.predict(last.tail(5)))
    assert_in_doubt(sensor.predict(last.drop(range(3, 9))).iloc[3:])
    flags = sensor.predict(last.drop(3))["flag"].tolist()
    assert flags[2:6] == ["", ABSENT, ABSENT, ABSENT]
    assert_right(sensor.predict(last), last)


@pytest.mark.parametrize("clock", ["row numbers", "times"])
def test_with_no_age_a_batch_may_have_begun_earlier(clock):
    table = CLOCKS[clock](process("batch"))
    sensor = fit(table, "batch")
    assert set(sensor.predict(table.tail())["flag"]) == {UNKNOWN_START}
    assert_right(sensor.predict(table.tail(LENGTH)), table.tail(LENGTH))


def test_another_file_does_not_borrow_the_history_of_the_first():
    sensor = fit(process())
    other = process(seed=1)
    assert_in_doubt(sensor.predict(other.iloc[[50]]))
    assert_right(sensor.predict(other).iloc[2:], other.iloc[2:])


def test_row_numbers_that_are_out_of_order_give_no_history():
    table = process()
    sensor = fit(table)
    new = table.iloc[KNOWN:]
    assert set(sensor.predict(new[::-1])["flag"]) == {UNPLACED}
    sensor.predict(new)
    assert_right(sensor.predict(new[::-1]), new[::-1])  # now they are known


def test_a_table_that_was_sorted_for_fit_may_be_sorted_for_predict():
    table = process().set_axis(ROWS[::-1])
    new = table.iloc[KNOWN:]
    assert_right(fit(table).predict(new).iloc[2:], new.iloc[2:])


def test_a_wild_reading_may_be_true():
    table = process()
    new = table.iloc[KNOWN:].assign(feed=50.0)
    result = fit(table).predict(new).iloc[2:]
    assert (result["y"] < 3).all()
    assert (result["y_upper"] > 50).all()


def test_a_row_counts_once_and_needs_its_time():
    table = process("batch").set_axis(HOURS)
    sensor = fit(table, "batch")
    new = table.iloc[KNOWN:].head(LENGTH).copy()
    twice = new.iloc[[0, 1, 1, 2]]
    assert_right(sensor.predict(twice), twice)
    clash = twice.assign(feed=[1.1, 1.2, 1.3, 1.4])
    assert sensor.predict(clash)["flag"].iloc[2] == UNPLACED
    for unplaced in (new.reset_index(drop=True), new.drop(columns="batch")):
        assert set(sensor.predict(unplaced)["flag"]) == {UNPLACED}


@pytest.mark.parametrize("reading", [np.nan, "Bad Input", 1e30])
def test_a_bad_reading_widens_only_the_rows_that_need_it(reading):
    table = process().set_axis(HOURS)
    new = table.iloc[KNOWN:].astype({"feed": object})
    new.loc[new.index[4], "feed"] = reading
    result = fit(table).predict(new)
    assert np.flatnonzero(result["flag"] != "").tolist() == [4]
    wide = np.flatnonzero(result["y_upper"] - result["y_lower"] > 0.5)
    assert set(wide) - {4} == {6}  # row 4 itself is wide if 1e30 may be true
    assert result["y"].between(0.99, 2.01).all()


def test_a_correction_keeps_the_other_rows():
    table = process().set_axis(HOURS)
    sensor = fit(table)
    sensor.predict(table.iloc[[KNOWN - 2]].assign(feed=1.25))
    result = sensor.predict(table.iloc[KNOWN:])
    assert result["y"].iloc[0] == pytest.approx(1.25)
    assert_right(result.iloc[1:], table.iloc[KNOWN + 1 :])


def test_a_frozen_tag_is_flagged_but_not_a_set_point():
    table = process().assign(valve=ROWS // 30 % 2)
    sensor = fit(table, inputs=["feed", "valve"], lags=0)
    new = table.iloc[KNOWN:].assign(valve=0)
    new.loc[new.index[10:30], "feed"] = 1.5
    flags = pd.concat(sensor.predict(new.iloc[[row]]) for row in range(40))["flag"]
    assert flags.tolist() == [""] * 17 + ["frozen: feed"] * 13 + [""] * 10


@pytest.mark.parametrize("group", [None, "batch"])
def test_the_history_is_bounded_and_is_saved(group, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "KEPT_ROWS", LENGTH)
    table = process(group).assign(age=ROWS % LENGTH).set_axis(SHIFTS)
    sensor = fit(table, group)
    sensor.predict(table.iloc[KNOWN:-5])
    assert (
        sum(len(run.places) for run in sensor._fitted.history.runs.values())
        < 2 * LENGTH
    )
    sensor.save(tmp_path)
    assert_right(ssa.load(tmp_path).predict(table.tail()), table.tail())


@pytest.mark.parametrize(
    ("shape", "new"),
    [(lambda flow: flow, -0.7), (np.square, 0.05), (np.sign, 0)],
    ids=["line", "curve", "two modes"],
)
def test_a_new_combination_of_usual_values_is_flagged(shape, new, tmp_path):
    rng = np.random.default_rng(0)
    flow = rng.uniform(-1, 1, 2 * KNOWN)
    head = shape(flow) + rng.normal(0, 0.03, len(flow))
    table = pd.DataFrame({"flow": flow, "head": head, "y": flow + head})
    fit(table, inputs=None, lags=0).save(tmp_path)
    sensor = ssa.load(tmp_path)
    row = pd.DataFrame({"flow": [0.8], "head": [new]})
    result = sensor.predict(row)
    assert result["flag"].tolist() == [NEW]
    assert (result["y_upper"] - result["y_lower"]).item() > 0.5  # the fit is exact
    assert (sensor.predict(table.iloc[KNOWN:])["flag"] == NEW).mean() < 0.01
