"""Every way of writing time gives the right instants, or a refusal with a remedy."""

import json
from datetime import timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from dateutil import tz

from ssa_lib.errors import InputError
from ssa_lib.tables import Grid, read_table
from ssa_lib.tables.angles import is_angle
from ssa_lib.tables.zones import zone_name

HOUR = pd.Timedelta(hours=1)
HOURS = pd.date_range("2022-03-11", periods=96, freq="h")
DAYS = pd.date_range("2019-12-01", periods=120)
MONTHS = pd.date_range("1950-01-01", "2019-12-01", freq="MS")


@pytest.fixture
def read(tmp_path):
    def read(columns, rows=slice(None), sep=",", **options):
        """Save these columns, with y counting the rows unless it is given."""
        frame = pd.DataFrame(columns)
        if "y" not in frame:
            frame["y"] = np.arange(len(frame))
        frame[rows].to_csv(tmp_path / "file.csv", index=False, sep=sep)
        return read_table(tmp_path / "file.csv", **options)

    return read


def assert_times(frame, times):
    assert list(map(str, frame.index)) == list(map(str, times))
    assert frame["y"].tolist() == list(range(len(times)))


def written(times, form, name="Date"):
    return times, {name: times.strftime(form)}


YEARS = pd.date_range("1904", "2023", freq="YS")
QUARTERS = pd.date_range("2010", periods=30, freq="QS")
WEEKS = pd.date_range("2020-11-02", periods=30, freq="7D")
TEN_DAYS = DAYS[DAYS.day.isin([1, 11, 21])]
FORMS = {
    "two-digit years": written(MONTHS, "%d-%b-%y"),
    "two-digit years, no day": written(MONTHS, "%b-%y"),
    "two-digit years, all numbers": written(MONTHS, "%m/%d/%y"),
    "two-digit years of the sixties": written(MONTHS[120:200], "%b-%y"),
    "two-digit years for 120 years": written(YEARS, "%d-%b-%y"),
    "two-digit year first": written(DAYS, "%y-%m-%d"),
    "spaces": written(HOURS, "%d %m %Y %H:%M"),
    "spaces, few days": written(HOURS[:40].shift(-8, "D"), "%d %m %Y %H:%M"),
    "spaces, year first": written(HOURS, "%Y %m %d %H:%M"),
    "dots and spaces": written(DAYS, "%d. %m. %Y"),
    "day first": written(DAYS[:-20], "%d/%m/%Y"),
    "clock first": written(HOURS, "%H:%M %d/%m/%Y"),
    "clock first, named month": written(HOURS, "%I:%M %p, %b %d %Y"),
    "year and month's name": written(MONTHS, "%Y %b"),
    "year and day": written(DAYS, "%Y-%j"),
    "year and day as a number": written(DAYS, "%Y%j"),
    "year, day": (DAYS, {"YEAR": DAYS.year, "DOY": DAYS.day_of_year}),
    "year, day, hour": (
        HOURS,
        {"Year": HOURS.year, "jday": HOURS.day_of_year, "Hour": HOURS.hour},
    ),
    "year, name": (MONTHS, {"Year": MONTHS.year, "Month": MONTHS.strftime("%B")}),
    "year, quarter": (QUARTERS, {"Year": QUARTERS.year, "Qtr": QUARTERS.quarter}),
    "year, week": (WEEKS, {"year": WEEKS.strftime("%G"), "week": WEEKS.strftime("%V")}),
    "year, month, ten days": (
        TEN_DAYS,
        {"year": TEN_DAYS.year, "month": TEN_DAYS.month, "dekad": [1, 2, 3] * 4},
    ),
    "lone year": (YEARS, {"year": YEARS.year}),
    "Excel's days": (DAYS, {"Time": (DAYS - pd.Timestamp("1899-12-30")).days}),
    "intervals": (
        HOURS,
        {
            "MTU (CET/CEST)": HOURS.strftime("%d.%m.%Y %H:%M - ")
            + (HOURS + HOUR).strftime("%d.%m.%Y %H:%M (CET)")
        },
    ),
    "a peak's hour": (DAYS, {"date": DAYS, "hour": np.arange(120) % 24}),
}


@pytest.mark.parametrize("sep", ",;")
@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("form", FORMS)
def test_forms_oldest_or_newest_first(read, form, way, sep):
    times, columns = FORMS[form]
    assert_times(read(columns, slice(None, None, way), sep), times)


@pytest.mark.parametrize("form", FORMS)
def test_one_row_is_read_like_its_file(read, form):
    times, columns = FORMS[form]
    reading = json.loads(json.dumps(read(columns).attrs["reading"]))
    assert list(read(columns, slice(-1, None), **reading).index) == [times[-1]]


def test_a_year_that_repeats_is_no_time_even_in_one_row(read):
    columns = {"year": [2011, 2011, 2012]}
    reading = read(columns).attrs["reading"]
    assert read(columns, slice(1), **reading)["year"].tolist() == [2011]


@pytest.mark.parametrize(
    ("times", "form", "name"),
    [
        (HOURS, "%a %b %d %H:%M:%S %Y", "stamp"),
        (HOURS, "%d_%m_%Y %Hh%M", "when"),
        (DAYS, "%d%m%Y", "date"),
        (DAYS, "%y%m%d", "Date"),
        (MONTHS, "%y %b", "Month"),
        (YEARS, "FY%Y", "Year"),
    ],
)
def test_an_unknown_form_needs_its_format(read, times, form, name):
    columns = {name: times.strftime(form)}
    with pytest.raises(InputError, match="date_format="):
        read(columns)
    frame = read(columns, date_format=form)
    assert_times(frame, times)
    assert_times(read({name: times}, **frame.attrs["reading"]), times)
    assert len(read(columns, time="")) == len(times)


def test_digits_with_no_century_are_not_unix_times(read):
    assert_times(read({"time": HOURS.strftime("%y%m%d%H%M")}), HOURS)


def test_stacked_series_share_their_months(read):
    months = MONTHS[:30].repeat(2)
    columns = {"year": months.year, "month": months.month, "store": ["a", "b"] * 30}
    assert_times(read(columns), months)


def test_a_format_with_a_clock_column(read):
    columns = {"d": HOURS.strftime("%d_%m_%Y"), "at": HOURS.strftime("%H:%M")}
    assert_times(read(columns, date_format="%d_%m_%Y"), HOURS)
    assert_times(read(columns, time=["d", "at"], date_format="%d_%m_%Y %H:%M"), HOURS)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"day": DAYS.strftime("%b %d")}, {}, "no year"),
        ({"day": DAYS.strftime("%d/%m")}, {}, "looks like a time"),
        ({"day": DAYS[:50].strftime("%d/%m")}, {"date_format": "%d/%m"}, "no year"),
        ({"time": HOURS[:20].delete(9).strftime("%H:%M")}, {}, 'time=""'),
        ({"Year": ["2009-10", "2010-11", "2011-12"]}, {}, "two years"),
        ({"Datetime": ["00:00.0", "30:00.0"] * 9}, {}, "looks like a time"),
        ({"YEAR": 2023, "DOY": [365, 366]}, {}, "2023, day 366"),
        ({"d": ["1_2_2020", "x"]}, {"date_format": "%d_%m_%Y"}, "'x'.*does not fit"),
        ({"d": DAYS}, {"date_format": "dd/mm/yyyy"}, "not a format"),
        ({"x": [1, 2]}, {"date_format": "%d/%m/%Y"}, "fits no column"),
    ],
)
def test_unreadable_times_are_refused(read, columns, options, message):
    with pytest.raises(InputError, match=message):
        read(columns, **options)


COUNTERS = {
    "Time (h)": np.arange(60) / 4,
    "Time (s)": np.arange(45_000, 45_060),
    "age": np.arange(60) % 20,
    "time": [f"{1 + hour // 24}-{hour % 24:02}:00" for hour in range(60)],
    "elapsed": pd.to_timedelta(np.arange(60), "h").astype(str),
}


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("name", COUNTERS)
def test_a_counter_stays_a_column_and_sets_the_order(read, name, way):
    frame = read({name: COUNTERS[name]}, slice(None, None, way))
    assert_times(frame, range(60))
    assert frame[name].tolist() == list(COUNTERS[name])


def test_a_countdown_is_not_a_clock(read):
    assert_times(read({"time_to_failure": range(9, 0, -1)}), range(9))


CHANGES = [
    ("US/Eastern", "2021-03-13"),
    ("US/Eastern", "2021-11-06"),
    ("Europe/Berlin", "2021-03-27"),
    ("Europe/Berlin", "2021-10-30"),
]


def three_days(zone, day, step="h"):
    end = pd.Timestamp(day) + pd.Timedelta(days=3)
    return pd.date_range(day, end, freq=step, tz=zone, inclusive="left")


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("ending", [False, True])
@pytest.mark.parametrize("step", ["1h", "15min"])
@pytest.mark.parametrize(("zone", "day"), CHANGES)
def test_clock_changes(read, zone, day, step, ending, way):
    starts = three_days(zone, day, step)
    shift = int(ending) * pd.Timedelta(step)
    columns = {"time": starts.tz_localize(None) + shift}
    assert_times(read(columns, slice(None, None, way), timezone=zone), starts + shift)


@pytest.mark.parametrize("style", ["clock", "marked", "counted"])
@pytest.mark.parametrize(("zone", "day"), CHANGES)
def test_a_column_of_hours_ending(read, zone, day, style):
    starts = three_days(zone, day)
    hours = pd.Series(starts.hour + 1)
    repeated = pd.Series(np.where(starts.tz_localize(None).duplicated(), " DST", ""))
    styles = {
        "clock": hours.map("{:02}:00".format) + repeated,
        "marked": hours.astype(str) + repeated.str.replace(" DST", "*"),
        "counted": hours.groupby(starts.date).cumcount() + 1,
    }
    columns = {"Date": starts.strftime("%m/%d/%Y"), "Hour Ending": styles[style]}
    assert_times(read(columns, timezone=zone), starts + HOUR)


def test_a_repeated_hour_that_is_sorted_by_the_clock(read):
    times = three_days(*CHANGES[3], "15min")
    table = pd.DataFrame({"time": times.tz_localize(None), "y": range(len(times))})
    frame = read(table.sort_values("time", kind="stable"), timezone="Europe/Berlin")
    assert_times(frame, times)


def test_only_a_blank_row_may_lie_in_the_skipped_hour(read):
    times = three_days(*CHANGES[2], "30min")
    clock = pd.date_range("2021-03-27", periods=144, freq="30min", name="time")
    y = pd.Series(range(len(times)), times.tz_localize(None), name="y").reindex(clock)
    table = y.reset_index().assign(area="DE")
    assert_times(read(table, timezone="Europe/Berlin"), times)
    with pytest.raises(InputError, match="2021-03-28 02:.*skip"):
        read(table.fillna(1), timezone="Europe/Berlin")


def test_unsorted_keeps_every_row_in_place(read):
    times = HOURS[[3, 2, 2, 0]]
    frame = read({"time": times, "y": [1, 2, 2, 3]}, sort=False, timezone="UTC")
    assert list(frame.index) == list(times.tz_localize("UTC"))
    assert_times(read({"age": [3, 2, 1]}, sort=False), range(3))


QUARTER_HOURS = pd.date_range("2023-01-02", periods=97, freq="15min")


@pytest.mark.parametrize(
    ("names", "first"),
    [
        (QUARTER_HOURS[:-1].strftime("T%H%M"), "00:00"),
        (QUARTER_HOURS[1:].strftime("%H:%M"), "00:15"),
        (QUARTER_HOURS[:-1:2].strftime("%H:%M:%S"), "00:00"),
        ([f"{hour}:00" for hour in range(1, 25)], "01:00"),
        ([f"h{hour}" for hour in range(1, 25)], "01:00"),
        ([f"{hour}时" for hour in range(24)], "00:00"),
        ([f"p{point}" for point in range(1, 97)], "00:15"),
        (list(range(1, 49)), "00:30"),
    ],
)
def test_a_day_in_each_row(read, names, first):
    points = np.arange(20 * len(names)).reshape(20, -1)
    table = pd.DataFrame(points, columns=names)
    table.insert(0, "date", DAYS[:20].strftime("%Y%m%d"))
    frame = read(table.assign(y=np.arange(20) % 3, total=points.sum(axis=1)))
    step = pd.Timedelta(days=1) / len(names)
    times = pd.date_range(f"2019-12-01 {first}", periods=points.size, freq=step)
    assert list(frame.index) == list(times)
    assert list(frame.columns) == ["value", "y"]
    assert frame["value"].tolist() == list(range(points.size))


@pytest.mark.parametrize("prefix", ["T", "store_"])
def test_24_variables_are_not_hours(read, prefix):
    columns = {f"{prefix}{number}": range(120) for number in range(1, 25)}
    assert_times(read({"date": DAYS, **columns}), DAYS)


def test_means_of_whole_steps(read):
    times = pd.date_range("2023-01-02 00:30", "2023-01-02 03:10", freq="10min")
    columns = {
        "time": times,
        "wind_dir": [350, 20] * 8 + [0],
        "batch": [1] * 5 + [2] * 12,
        "state": ["on"] * 9 + ["off"] * 8,
    }
    frame = read(columns, step="1h")
    assert list(frame.index.hour) == [1, 2]
    assert frame.to_dict("list") == {
        "wind_dir": [5, 5],
        "batch": [1, 2],
        "state": ["on", "off"],
        "y": [5.5, 11.5],
    }


def test_a_target_that_ends_within_a_step_has_no_mean_there(read):
    columns = {"time": HOURS, "known": range(96), "y": [*range(60), *[None] * 36]}
    frame = read(columns, step="1d")
    np.testing.assert_array_equal(frame["y"], [11.5, 35.5, np.nan, np.nan])


def test_a_step_is_whole_when_its_open_hours_are(read):
    times = pd.date_range("2023-01-02", "2023-01-28", freq="h")
    times = times[times.hour.isin(range(9, 17)) & (times.day_of_week < 5)]
    assert read({"time": times}, step="1d")["y"].tolist() == list(
        np.arange(3.5, 160, 8)
    )
    assert read({"time": times}, step="1w")["y"].tolist() == [19.5, 59.5, 99.5, 139.5]
    assert read({"time": DAYS}, step="1month")["y"].tolist() == [15, 46, 76]


@pytest.mark.parametrize(
    ("columns", "step", "message"),
    [
        ({"time": HOURS}, "15min", "shorter than the file's step of 1 hour"),
        ({"time": HOURS}, "often", "not a length of time"),
        ({"time": HOURS}, "1m", "not a length of time"),
        ({"time": HOURS}, "0h", "not a length of time"),
        ({"time": HOURS}, "1month", "no whole"),
        ({"x": [1, 2]}, "1h", "needs times"),
        ({"time": HOURS.repeat(2), "store": [1, 2] * 96}, "1d", "'store'.*where="),
        ({"time": HOURS, "y": [*range(95), "about 3"]}, "1d", "'about 3'"),
    ],
)
def test_steps_that_are_refused(read, columns, step, message):
    with pytest.raises(InputError, match=message):
        read(columns, step=step)


@pytest.mark.parametrize("seed", range(5))
def test_angles_are_told_by_wrapping_round(seed):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=1000)
    walk = 15 * noise.cumsum()
    for angles in [walk % 360, (8 * noise).round() % 360, walk % 360 - 180]:
        assert is_angle(pd.Series(angles))
    for values in [
        180 + 175 * np.sin(np.arange(1000) / 4) + noise,
        rng.uniform(0, 360, 1000),
        np.where(noise > 0, 350 + noise, 0),
        np.where(noise > 0, 340, 8) + rng.normal(size=1000),
        np.where(noise > 2.5, 355, 30 + 5 * noise),
        np.arange(1000) * 3 % 345 + 5,
        walk,
    ]:
        assert not is_angle(pd.Series(values))


@pytest.mark.parametrize(
    "zone",
    [
        ZoneInfo("Europe/Berlin"),
        tz.gettz("Europe/Berlin"),
        tz.gettz("UTC"),
        tz.tzutc(),
        tz.tzoffset("NST", -12_600),
        timezone(timedelta(hours=8), "CST"),
    ],
    ids=str,
)
def test_every_zone_has_a_name(zone):
    times = pd.date_range("2021-10-29", periods=99, freq="h", tz="UTC").tz_convert(zone)
    assert list(map(str, times.tz_convert(zone_name(zone)))) == list(map(str, times))
    grid = Grid.of(pd.DataFrame(index=times[:40]))
    following = grid.after(times[39].tz_convert("UTC"), 59)
    assert list(map(str, following)) == list(map(str, times[40:]))
