"""Numbered hours, parts of a calendar and means are right, or are refused."""

import numpy as np
import pandas as pd
import pytest

from ssa_lib.errors import InputError
from ssa_lib.tables import read_table

HOUR = pd.Timedelta(hours=1)
PACIFIC = "America/Los_Angeles"
ORDERS = {
    "as it happened": lambda table: table,
    "newest first": lambda table: table[::-1],
    "sorted": lambda table: table.sort_values(list(table.columns[:2])),
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
}


@pytest.fixture
def read(tmp_path):
    def read(table, **options):
        table.to_csv(tmp_path / "file.csv", index=False)
        return read_table(tmp_path / "file.csv", **options)

    return read


def counting(**columns):
    """These columns, with y counting the rows."""
    table = pd.DataFrame(columns)
    return table.assign(y=range(len(table)))


def assert_times(frame, times):
    assert list(frame.index) == list(times)
    assert frame.to_dict("list") == {"y": list(range(len(times)))}


def steps(first, last, zone, step="h"):
    return pd.date_range(first, last, freq=step, tz=zone, inclusive="left")


def noise(starts):
    return np.random.default_rng(0).normal(size=len(starts))


def repeated_as_25(starts):
    hours = np.where(starts.tz_localize(None).duplicated(), 25, starts.hour + 1)
    return counting(OPR_DT=starts.date, OPR_HR=hours)


def counted(starts, name):
    numbers = pd.Series(starts.date).groupby(starts.date).cumcount() + 1
    return counting(date=starts.date, **{name: numbers})


@pytest.mark.parametrize("order", ORDERS)
def test_the_spring_day_tells_which_hour_is_25(read, order):
    starts = steps("2021-03-13", "2021-11-09", PACIFIC)
    for table in (repeated_as_25(starts), counted(starts, "hour")):
        assert_times(read(ORDERS[order](table), timezone=PACIFIC), starts + HOUR)


def test_with_no_spring_day_its_place_tells(read):
    starts = steps("2021-11-06", "2021-11-09", PACIFIC)
    table = repeated_as_25(starts).assign(noise=noise(starts))
    assert_times(read(table, timezone=PACIFIC)[["y"]], starts + HOUR)
    with pytest.raises(InputError, match="Hour 25 of 2021-11-07.*time="):
        read(ORDERS["sorted"](table), timezone=PACIFIC)


@pytest.mark.parametrize(
    ("zone", "day"),
    [("America/Denver", "11-07"), ("US/Eastern", "11-07"), ("Europe/Madrid", "10-31")],
)
def test_a_sorted_hour_25_is_right_or_refused_in_any_zone(read, zone, day):
    starts = steps("2021-10-30", "2021-11-09", zone)
    tables = {"repeated": repeated_as_25(starts), "last": counted(starts, "hour")}
    for meaning, table in tables.items():
        assert_times(read(ORDERS["sorted"](table), timezone=zone), starts + HOUR)
        table = ORDERS["sorted"](table.assign(noise=noise(starts)))
        with pytest.raises(InputError, match=f"Hour 25 of 2021-{day}.*hour_25="):
            read(table, timezone=zone)
        frame = read(table, timezone=zone, hour_25=meaning)
        assert_times(frame[["y"]], starts + HOUR)
        assert_times(read(table, **frame.attrs["reading"])[["y"]], starts + HOUR)


def test_hour_25_in_a_sheet_of_days(read):
    starts = steps("2021-03-13", "2021-11-09", PACIFIC)
    sheet = repeated_as_25(starts).pivot(index="OPR_DT", columns="OPR_HR", values="y")
    frame = read(sheet.add_prefix("HE").reset_index(), timezone=PACIFIC)
    assert_times(frame.rename(columns={"value": "y"}), starts + HOUR)


def test_a_short_day_in_any_order(read):
    starts = steps("2021-03-27", "2021-03-30", "Europe/Madrid")
    table = ORDERS["shuffled"](counted(starts, "hour"))
    assert_times(read(table, timezone="Europe/Madrid"), starts + HOUR)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    ("first", "last", "zone"),
    [
        ("2021-01-04", "2021-01-07", None),
        ("2021-03-27", "2021-03-30", "Europe/London"),
        ("2021-10-30", "2021-11-02", "Europe/London"),
        ("2021-10-30", "2021-10-31 12:00", "Europe/London"),
    ],
)
def test_settlement_periods(read, first, last, zone, order):
    starts = steps(first, last, zone, "30min")
    table = counted(starts, "SETTLEMENT_PERIOD")
    frame = read(ORDERS[order](table), timezone=zone)
    assert_times(frame, starts + HOUR / 2)
    assert read(table[-1:], **frame.attrs["reading"]).index[0] == frame.index[-1]


HOURS = pd.date_range("2019-12-20", "2020-03-05", freq="h")
DAYS = pd.date_range("2018-11-01", "2020-04-01")
MONTHS = 2015 + np.arange(60) / 12
QUARTERS = [0.1, 0.2, 0.3, 0.4]
YEARLESS = {
    "hours": counting(Month=HOURS.month, Day=HOURS.day, Hour=HOURS.hour + 1),
    "days": counting(Month=DAYS.strftime("%b"), Day=DAYS.day),
    "decimal year": counting(year=MONTHS.round(3)),
    "decimal date": counting(decimal_date=(MONTHS + 1 / 24).round(2)),
    "year.month": counting(Year=(MONTHS // 1 + (np.arange(60) % 12 + 1) / 100)),
    "year.quarter": counting(Date=np.add.outer(range(2000, 2015), QUARTERS).ravel()),
}


@pytest.mark.parametrize("form", YEARLESS)
def test_a_calendar_with_no_dates_is_rows_only_if_unbroken(read, form):
    table = YEARLESS[form]
    assert read(table)["y"].tolist() == table["y"].tolist()
    broken = table.drop(index=len(table) - 9)
    for rows in (broken, broken[::-1]):
        with pytest.raises(InputError, match='gap.*time=""'):
            read(rows)
    assert len(read(broken, time="")) == len(broken)


@pytest.mark.parametrize("form", YEARLESS)
def test_a_calendar_with_no_dates_never_runs_backwards(read, form):
    table = YEARLESS[form]
    assert read(table[::-1])["y"].tolist() == table["y"].tolist()


def test_days_backwards_with_hours_forwards_are_refused(read):
    table = YEARLESS["hours"][-100:].sort_values("Day", ascending=False, kind="stable")
    with pytest.raises(InputError, match='time=""'):
        read(table)


def test_months_and_days_in_no_order_are_readings(read):
    assert len(read(ORDERS["shuffled"](YEARLESS["days"]))) == len(DAYS)


def test_a_day_of_the_week_is_no_calendar(read):
    table = YEARLESS["hours"].assign(Day=HOURS.day_of_week + 1)
    assert read(table)["y"].tolist() == table["y"].tolist()


MINUTES = pd.date_range("2023-01-02", periods=600, freq="min")


@pytest.mark.parametrize(
    ("name", "tags"),
    [
        ("tag", ["TI1", "FI2"] * 300),
        ("what", ["TI1", "FI2"] * 300),
        ("sensor", [1, 2, 3] * 200),
        ("tag", (["TI1"] * 29 + ["FI2"]) * 20),
    ],
)
def test_tags_that_take_turns_are_not_averaged(read, name, tags):
    y = np.where(np.array(tags) == tags[0], 80.5, 5.5) + np.arange(600) / 1000
    table = pd.DataFrame({"time": MINUTES, name: tags, "y": y})
    with pytest.raises(InputError, match=f"'{name}'.*where="):
        read(table, step="1h")
    assert read(table, step="1h", where={name: tags[0]})["y"].between(80, 82).all()


def test_whole_readings_named_signal_are_averaged(read):
    signal = np.random.default_rng(0).integers(9, size=600)
    frame = read(counting(time=MINUTES, signal=signal), step="1h")
    np.testing.assert_allclose(frame["signal"], signal.reshape(10, 60).mean(axis=1))


@pytest.mark.parametrize("first", ["03-13", "03-14", "11-06", "11-07"])
@pytest.mark.parametrize("meaning", ["last", "repeated"])
def test_a_part_of_a_changing_day_is_right_or_refused(read, first, meaning):
    """A morning's file runs from 09:00 to 09:00."""
    starts = steps("2021-03-13", "2021-11-09", PACIFIC)
    table = counted(starts, "hour") if meaning == "last" else repeated_as_25(starts)
    since = starts.tz_localize(None) - pd.Timestamp(f"2021-{first} 09:00")
    sent = (since >= 0 * HOUR) & (since < 24 * HOUR)
    table = table[sent].assign(y=range(sent.sum()))
    assert_times(read(table, timezone=PACIFIC, hour_25=meaning), starts[sent] + HOUR)
    try:
        assert_times(read(table, timezone=PACIFIC), starts[sent] + HOUR)
    except InputError as error:
        assert "hour_25=" in str(error)
