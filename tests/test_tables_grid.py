"""Steps are found from the times, gaps stay gaps, and forecasts get the right dates."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from ssa_lib.errors import InputError
from ssa_lib.tables import Grid


def series(index):
    return pd.DataFrame({"y": np.arange(len(index), dtype=float)}, index)


def steps(freq, start="2020-01-01", n=60, **options):
    return pd.date_range(start, periods=n, freq=freq, **options)


FIXED_STEPS = ["100ms", "s", "7min", "h", "D", "B", "W", "4W"]
MONTH_STEPS = ["MS", "ME", "BMS", "BME", "QS", "QE", "YS", "YE"]
HOURS = steps("h", n=24 * 17)
CALENDARS = {freq: steps(freq) for freq in FIXED_STEPS + MONTH_STEPS}
CALENDARS |= {
    "mid-month": steps("MS") + pd.Timedelta(days=14),
    "the 30th": pd.DatetimeIndex(
        [pd.Timestamp("2020-01-30") + pd.DateOffset(months=n) for n in range(60)]
    ),
    "half past": steps("h", "2020-01-01 00:30"),
    "nanosecond unit": steps("h").as_unit("ns"),
    "Sunday to Thursday": steps(
        pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu")
    ),
    "hours of weekdays": HOURS[HOURS.day_of_week < 5][:-2],
    "hours, clocks go back": steps("h", "2020-10-24", tz="Europe/Berlin"),
    "hours, clocks go forward": steps("h", "2020-03-28", tz="Europe/Berlin"),
    "hours, clocks change next": steps("h", "2020-10-22 18:00", tz="Europe/Berlin"),
    "days, clocks change": steps("D", "2020-03-01", tz="Europe/Berlin"),
    "days, clocks change next": steps("D", "2020-02-01", tz="Europe/Berlin"),
    "six local hours": steps("6h", "2020-03-25").tz_localize("Europe/Berlin"),
    "months in a zone": steps("MS", tz="America/New_York"),
}


def on_days(*days):
    """These days of every month. 31 is the last."""
    dates = steps("D", n=1500)
    return dates[dates.day.isin(days) | (dates.is_month_end & (31 in days))]


def in_hours(index, *spans):
    return index[np.concatenate([index.indexer_between_time(*s) for s in spans])]


MONTH = steps("30min", "2020-03-09", n=48 * 40, tz="Europe/Berlin")
WEEKDAYS = MONTH[MONTH.day_of_week < 5]
SATURDAYS = MONTH[MONTH.day_of_week == 5]
OPEN_HOURS = {
    "daytime": in_hours(MONTH, ("06:00", "18:30")),
    "night shift": in_hours(MONTH, ("22:00", "05:30")),
    "lunch break": in_hours(WEEKDAYS, ("09:30", "11:00"), ("13:00", "14:30")),
    "short Saturdays": in_hours(WEEKDAYS, ("09:00", "18:00")).append(
        in_hours(SATURDAYS, ("09:00", "12:00"))
    ),
    "weekends": MONTH[MONTH.day_of_week >= 5],
}
CALENDARS |= {
    "1st and 15th": on_days(1, 15),
    "1st and 16th": on_days(1, 16),
    "15th and last": on_days(15, 31),
    "ten days": on_days(1, 11, 21),
    "ends of ten days": on_days(10, 20, 31),
    "fortnights": steps("14D"),
    "exactly ten days": steps("10D"),
}


@pytest.mark.parametrize("name", CALENDARS)
def test_gaps_and_following_labels(name):
    index = CALENDARS[name]
    whole = series(index[:-5])
    holed = whole.drop(index[[1, 7, 8]])
    saved = json.dumps(dataclasses.asdict(Grid.of(holed[::-1])))
    grid = Grid(**json.loads(saved))
    assert_frame_equal(
        grid.align(holed[::-1]), holed.reindex(whole.index), check_freq=False
    )
    assert list(grid.after(index[-6], 5)) == list(index[-5:])


@pytest.mark.parametrize("name", OPEN_HOURS)
def test_closed_hours_are_no_steps(name):
    index = OPEN_HOURS[name].sort_values()
    whole = series(index[:-30])
    holed = whole.drop(index[[20, 21, 90]])
    grid = Grid(**json.loads(json.dumps(dataclasses.asdict(Grid.of(holed)))))
    assert_frame_equal(grid.align(holed), holed.reindex(whole.index), check_freq=False)
    assert list(grid.after(index[-31], 30)) == list(index[-30:])


def test_one_late_evening_is_kept_without_opening_the_others():
    index = OPEN_HOURS["daytime"]
    frame = series(index.union(MONTH[[44]]))
    grid = Grid.of(frame)
    assert_frame_equal(grid.align(frame), frame, check_freq=False)
    assert grid.after(index[-1], 1)[0].hour == 6


def test_blank_nights_are_closed():
    frame = series(OPEN_HOURS["daytime"])
    padded = frame.reindex(MONTH)
    assert_frame_equal(Grid.of(padded).align(padded), frame, check_freq=False)


@pytest.mark.parametrize("days", [3, 10, 40])
@pytest.mark.parametrize("share", [0.05, 0.3, 0.6])
def test_readings_missing_at_random_close_no_hour(share, days):
    index = steps("15min", n=96 * days)
    index = index[np.random.default_rng(0).random(len(index)) > share]
    assert Grid.of(series(index)).closing is None


def test_years_as_an_index_run_forwards():
    frame = series(pd.Index([2000, 1995, 1990], name="year"))
    grid = Grid.of(frame)
    assert grid.align(frame)["y"].tolist() == [2, 1, 0]
    assert list(grid.after(2000, 1)) == [2005]


def test_a_gap_breaks_windows():
    frame = series(steps("h", n=30)[np.r_[0:10, 20:30]])
    grid = Grid.of(frame)
    assert grid.seconds == 3600
    assert grid.align(frame)["y"].rolling(3 + 1).sum().count() == 14


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("freq", "jitter"), [("10s", 2), ("min", 4), ("h", 30), ("D", 600)]
)
def test_jitter(freq, jitter, seed):
    index = steps(freq, n=300)
    seconds = np.random.default_rng(seed).integers(-jitter, jitter + 1, 300)
    frame = series(index + pd.to_timedelta(seconds, "s"))
    assert_frame_equal(Grid.of(frame).align(frame), series(index), check_freq=False)


def test_one_working_saturday_is_kept_without_opening_the_others():
    frame = series(steps("B", n=98).union(pd.DatetimeIndex(["2020-02-01"])))
    grid = Grid.of(frame)
    assert_frame_equal(grid.align(frame), frame, check_freq=False)
    assert grid.after(frame.index[-1], 1)[0] == pd.Timestamp("2020-05-18")


def test_a_drifting_clock_keeps_every_row():
    frame = series(steps("60300ms", n=1000).round("s"))
    assert Grid.of(frame).align(frame)["y"].tolist() == frame["y"].tolist()


def test_rows_as_steps():
    frame = series(range(10))[4:]
    grid = Grid.of(frame)
    assert grid.seconds is None
    assert list(grid.after(9, 2)) == [10, 11]
    assert_frame_equal(grid.align(frame), frame)
    assert list(Grid.of(series([1990, 1995, 2000])).after(2000, 2)) == [2005, 2010]
    assert_frame_equal(grid.align(series(["b", "a"])), series(range(2)))


def test_periods_are_times():
    frame = series(pd.period_range("2020-01", periods=5, freq="M"))
    assert Grid.of(frame).align(frame).index.equals(steps("MS", n=5))


def test_duplicates_collapse_only_if_they_agree():
    frame = series(steps("h"))
    grid = Grid.of(frame)
    assert_frame_equal(
        grid.align(pd.concat([frame, frame[3:5]])), frame, check_freq=False
    )
    with pytest.raises(
        InputError, match="2020-01-01 03:00:00 has different readings of 'y'"
    ):
        grid.align(pd.concat([frame, frame[3:5] + 1]))


@pytest.mark.parametrize(
    "stamp",
    ["2020-01-01 00:10:30", "2021-01-01 00:10:00", "2200-01-01 00:10:00", "1020-01-01"],
)
def test_a_misplaced_time_is_named(stamp):
    times = steps("min").as_unit("us")  # nanoseconds do not reach back to 1020
    frame = series(times.delete(10).insert(10, pd.Timestamp(stamp)))
    with pytest.raises(InputError, match=stamp):
        Grid.of(frame).align(frame)


def test_a_block_of_mistyped_years_is_refused():
    frame = series(steps("min").append(steps("min", "2200-01-01", n=20)))
    with pytest.raises(InputError, match="2200-01-01 00:00:00 is .* steps from"):
        Grid.of(frame).align(frame)


def test_newer_rows_must_fit_the_grid():
    frame = series(steps("h", tz="Europe/Berlin"))
    grid = Grid.of(frame)
    assert_frame_equal(grid.align(frame.tz_convert("UTC")), frame, check_freq=False)
    for other, message in [
        (frame.tz_localize(None), "time zone"),
        (frame.reset_index(drop=True), "no times"),
        (series(steps("15min", tz="Europe/Berlin")), "between steps of 1 hour"),
    ]:
        with pytest.raises(InputError, match=message):
            grid.align(other)


@pytest.mark.parametrize(
    ("times", "message"),
    [(["2020"], "at least 2"), (["2020", None], "Row 2 has no time")],
)
def test_no_step(times, message):
    with pytest.raises(InputError, match=message):
        Grid.of(series(pd.DatetimeIndex(times)))
