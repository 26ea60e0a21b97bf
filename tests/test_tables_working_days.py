"""Dates that need the row above, and times under names that are not known."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from ssa_lib.errors import InputError
from ssa_lib.tables import read_table

HOUR = pd.Timedelta(hours=1)
HOURS = pd.date_range("2023-01-10", periods=120, freq="h")
MONTHS = pd.date_range("2012-04", periods=48, freq="MS")
WAYS = pytest.mark.parametrize("way", [1, -1], ids=["oldest first", "newest first"])


@pytest.fixture
def read(tmp_path):
    def read(columns, rows=slice(None), **options):
        """Save some rows of these columns, with y counting them."""
        table = pd.DataFrame(columns)
        table["y"] = range(len(table))
        table.iloc[rows].to_csv(tmp_path / "file.csv", index=False)
        return read_table(tmp_path / "file.csv", **options)

    return read


def assert_times(frame, times):
    assert list(frame.index) == list(times)
    assert frame["y"].tolist() == list(range(len(times)))


def dated(days, clocks):
    return {"Date": days.strftime("%Y-%m-%d"), "Time": clocks.strftime("%H:%M")}


@WAYS
@pytest.mark.parametrize("start", [1, 6, 8, 12])
@pytest.mark.parametrize("form", ["clock", "one column", "0 to 23", "1 to 24"])
def test_rows_after_midnight_get_the_next_date(read, start, form, way):
    times = HOURS + start * HOUR
    columns = {
        "clock": dated(HOURS, times),
        "one column": {"Time": HOURS.strftime("%Y-%m-%d ") + times.strftime("%H:%M")},
        "0 to 23": {"Date": HOURS.date, "Hour": times.hour},
        "1 to 24": {"Date": HOURS.date, "Hour": (times - HOUR).hour + 1},
    }[form]
    rows = slice(None, None, way)
    options = {}
    if start > 1:  # with more than 00:00 past midnight, the dates may also be true
        options["day_start"] = f"{start:02}:00"
        with pytest.raises(InputError, match=f"day_start='{options['day_start']}'"):
            read(columns, rows)
    frame = read(columns, rows, **options)
    assert_times(frame, times)
    for row in 0, 23 - start, 24 - start, 23:  # one row has no order to show it
        assert read(columns, [row], **frame.attrs["reading"]).index == times[row]


@pytest.mark.parametrize(("day_start", "hours"), [("20:00", 20), ("-04:00", -4)])
def test_a_day_that_starts_in_the_evening_may_have_either_date(read, day_start, hours):
    times = HOURS + hours * HOUR
    with pytest.raises(InputError, match=f"day_start=.*'{day_start}'"):
        read(dated(HOURS, times))
    assert_times(read(dated(HOURS, times), day_start=day_start), times)
    with pytest.raises(InputError, match="day_start=8 .*'08:00'"):
        read(dated(HOURS, times), day_start=8)


@pytest.mark.parametrize(
    "kept",
    [HOURS.hour % 12 == 6, (HOURS.hour < 16) | (HOURS.day < 12)],
    ids=["two rows a day", "two nights of five"],
)
def test_few_rows_past_midnight_are_noticed(read, kept):
    with pytest.raises(InputError, match="day_start="):
        read(dated(HOURS[kept], HOURS[kept] + 8 * HOUR))


def test_day_start_may_keep_the_dates_and_needs_a_time_of_day(read):
    by_shift = np.lexsort([(HOURS.hour - 8) % 24, HOURS.date])
    assert_times(read(dated(HOURS, HOURS), by_shift, day_start="00:00"), HOURS)
    for times in MONTHS, HOURS.strftime("%Y-%m-%dT%H:%MZ"):
        with pytest.raises(InputError, match="day_start='08:00'.*leave it out"):
            read({"Time": times}, day_start="08:00")


def test_rows_that_are_only_out_of_order_keep_their_dates(read):
    as_text = np.lexsort([HOURS.hour.astype(str), HOURS.date])
    latest_day_first = np.lexsort([HOURS.hour, -HOURS.day])
    orders = [as_text, latest_day_first, np.r_[:96, 97:120, 96]]
    for seed in range(20):
        within_days = np.random.default_rng(seed).random(len(HOURS))
        orders.append(np.lexsort([within_days, HOURS.date]))
    for rows in orders:
        assert_times(read(dated(HOURS, HOURS), rows), HOURS)


def test_one_late_entry_moves_no_other_day(read):
    times = HOURS[[7, 31, 55, 56, 70, 79, 103]]
    assert_times(read(dated(times, times), [0, 1, 3, 4, 2, 5, 6]), times)


@WAYS
def test_a_fiscal_year_is_not_sorted_as_a_calendar_year(read, way):
    rows = slice(None, None, way)
    fiscal = {"Year": MONTHS.year - (MONTHS.month < 4), "Month": MONTHS.month}
    with pytest.raises(InputError, match="'Year' keeps.*fiscal year"):
        read(fiscal, rows)
    with pytest.raises(InputError, match="fiscal year"):
        read(fiscal, slice(None, None, 3 * way))
    assert_times(read({"Date": MONTHS} | fiscal, rows), MONTHS)
    assert_times(read(fiscal | {"Year": MONTHS.year}, rows), MONTHS)


def test_stacked_months_are_no_fiscal_year(read):
    months = np.tile(np.arange(1, 13), 2)
    frame = read({"Year": 2020, "Month": months, "shop": np.repeat(["a", "b"], 12)})
    assert frame.index.value_counts().tolist() == [2] * 12


def test_a_date_or_year_that_is_written_once_holds_below(read):
    times = HOURS.delete(slice(48, 72))
    columns = dated(times, times)
    columns["Date"] = columns["Date"].where(times.hour == 0)
    assert_times(read(columns), times)
    assert_times(read(columns, time=["Date", "Time"]), times)
    years = pd.Series(MONTHS.year, dtype="Int64").drop_duplicates()
    assert_times(read({"Year": years, "Month": pd.Series(MONTHS.month)}), MONTHS)


def test_dates_are_filled_before_a_series_is_chosen(read):
    times = HOURS.repeat(2)
    dates = times.strftime("%Y-%m-%d").where(~times.normalize().duplicated())
    columns = {"Date": dates, "line": ["a", "b"] * 120, "Time": times.strftime("%H:%M")}
    assert list(read(columns, where={"line": "b"}).index) == list(HOURS)


def test_the_date_of_the_start_alone_does_not_hold_for_days(read):
    columns = dated(HOURS, HOURS)
    columns["Date"] = columns["Date"].where(np.arange(120) == 0)
    assert read(columns)["y"].tolist() == list(range(120))


def test_the_time_of_measuring_is_taken_before_that_of_storing(read):
    later = HOURS + 26 * HOUR
    assert_times(read({"created_at": later, "timestamp": HOURS}), HOURS)
    assert_times(read({"created_at": HOURS, "valid_until": later}), HOURS)


@pytest.mark.parametrize("swapped", [True, False])
@pytest.mark.parametrize("last", ["2023-01-03", "2023-03-31"])
def test_dates_that_a_spreadsheet_half_swapped_are_refused(tmp_path, swapped, last):
    days = pd.date_range("2022-12-13", last)
    cells = [f"{day:%d/%m/%Y}" for day in days]
    for row in np.flatnonzero(days.day <= 12):
        day = days[row]
        cells[row] = datetime(2023, day.day, day.month) if swapped else day
    file = tmp_path / "file.xlsx"
    pd.DataFrame({"Date": cells, "y": range(len(days))}).to_excel(file, index=False)
    if swapped:
        with pytest.raises(InputError, match="'13/12/2022'.*swapped day and month"):
            read_table(file)
    else:
        assert_times(read_table(file), days)


@WAYS
def test_parts_under_unknown_names_are_refused_with_options_that_work(read, way):
    rows = slice(None, None, way)
    parts = {"rok": HOURS.year, "mies": HOURS.month, "dz": HOURS.day, "g": HOURS.hour}
    with pytest.raises(InputError, match="'rok', 'mies', 'dz', 'g'.*'%Y %m %d %H'"):
        read(parts, rows)
    assert_times(read(parts, rows, time=list(parts), date_format="%Y %m %d %H"), HOURS)


@pytest.mark.parametrize("form", ["%Y.%m", "%m.%Y"])
def test_months_with_a_dot_keep_their_zeros(read, form):
    months = pd.date_range("2019-01", periods=30, freq="MS").delete(5)
    columns = {"Monat": months.strftime(form)}
    if form.startswith("%Y"):
        assert_times(read(columns), months)
    else:
        with pytest.raises(InputError, match="'Monat'"):
            read(columns)
    assert_times(read(columns, date_format=form), months)


@pytest.mark.parametrize(
    ("times", "forms"),
    [
        (HOURS, {"STN": "260", "YYYYMMDD": "%Y%m%d", "HH": "%H"}),
        (HOURS, {"Año": "%Y", "Mes": "%m", "Día": "%d", "Hora": "%H"}),
        (MONTHS, {"Year": "%Y", "Period": "M%m"}),
    ],
)
def test_the_names_of_public_records(read, times, forms):
    columns = {name: times.strftime(form) for name, form in forms.items()}
    assert_times(read(columns), times)


@pytest.mark.parametrize(("name", "n"), [("half hour", 48), ("quarter hour", 96)])
def test_a_named_column_of_numbered_steps_is_used_or_refused(read, name, n):
    step = 24 * HOUR / n
    starts = pd.date_range("2023-01-10", periods=3 * n, freq=step)
    numbers = np.tile(np.arange(1, n + 1), 3)
    for unknown in "时段", "time":
        with pytest.raises(InputError, match=f"'{unknown}'.*`{name}`"):
            read({"Date": starts.date, unknown: numbers}, time=["Date", unknown])
    assert_times(read({"Date": starts.date, name: numbers}), starts + step)


@pytest.mark.parametrize("step", ["h", "15min"])
def test_a_file_may_start_in_either_pass_of_the_repeated_hour(read, step):
    zone = "Europe/Berlin"
    times = pd.date_range("2023-10-29 01:00", "2023-10-29 06:00", freq=step, tz=zone)
    for first in np.flatnonzero(times.hour == 2):
        columns = {"Time": times[first:].tz_localize(None)}
        assert_times(read(columns, timezone=zone), times[first:])
