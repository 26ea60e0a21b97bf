"""Exports in which one column, or one line, could mislead about another."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ssa_lib.errors import InputError
from ssa_lib.tables import read_table, require_one_series

HOUR = pd.Timedelta(hours=1)
DAYS = pd.date_range("2023-01-10", periods=30)
HOURS = pd.date_range("2023-01-10", periods=72, freq="h")
MONTHS = pd.date_range("2012-04", periods=48, freq="MS")


@pytest.fixture
def read(tmp_path):
    def read(columns, sep=",", footer="", **options):
        table = pd.DataFrame(columns)
        text = table.to_csv(index=False, sep=sep) + footer
        (tmp_path / "file.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "file.csv", **options)

    return read


@pytest.fixture
def read_sheet(tmp_path):
    def read_sheet(columns, **options):
        book = openpyxl.Workbook()
        book.active.append(list(columns))
        for row in zip(*columns.values(), strict=True):
            book.active.append(row)
        book.save(tmp_path / "file.xlsx")
        return read_table(tmp_path / "file.xlsx", **options)

    return read_sheet


@pytest.mark.parametrize("name", ["Dia", "Tag"])
def test_an_english_word_is_not_a_foreign_day(read, name):
    values = np.resize([12, 16, 20], len(MONTHS))
    frame = read({"Year": MONTHS.year, "Month": MONTHS.month, name: values})
    assert list(frame.index) == list(MONTHS)
    assert frame[name].tolist() == values.tolist()


@pytest.mark.parametrize("names", ["Año Mes Dia", "Ano Mês Dia", "Jahr Monat Tag"])
def test_a_foreign_day_beside_its_month(read, names):
    parts = dict(zip(names.split(), [DAYS.year, DAYS.month, DAYS.day], strict=True))
    assert list(read(parts | {"y": range(30)}).index) == list(DAYS)


def counted(first, zone, step, name):
    """Four days of steps, each with its number in its day."""
    last = pd.Timestamp(first) + pd.Timedelta(days=4)
    starts = pd.date_range(first, last, freq=step, tz=zone, inclusive="left")
    table = pd.DataFrame({"Date": starts.strftime("%Y-%m-%d")})
    table[name] = table.groupby("Date").cumcount() + 1
    return table.assign(y=range(len(table))), starts + pd.Timedelta(step)


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize(
    ("first", "zone", "step", "name"),
    [
        ("2023-03-24", "Europe/London", "30min", "Settlement Period"),
        ("2023-03-10", "America/Chicago", "1h", "Hour"),
        ("2023-09-22", "Pacific/Auckland", "30min", "Trading Period"),
    ],
)
def test_a_counted_short_day_needs_its_zone(read, first, zone, step, name, wide):
    table, ends = counted(first, zone, step, name)
    if wide:
        table = table.pivot(index="Date", columns=name, values="y").reset_index()
    with pytest.raises(InputError, match="end an hour early.*timezone="):
        read(table)
    assert list(read(table, timezone=zone).dropna().index) == list(ends)


def test_a_last_hour_may_be_missing_on_other_days_or_at_the_end(read):
    table, _ = counted("2023-03-24", "UTC", "1h", "Hour")
    assert len(read(table.drop(index=47))) == 95  # Saturday's
    assert len(read(table[:71])) == 71  # Sunday's, not yet read
    assert len(read(table.drop(index=71), timezone="UTC")) == 95
    closing_early = table[table["Hour"] < 24]
    assert len(read(closing_early)) == 92


def test_an_hour_with_its_quarter(read):
    starts = pd.date_range("2022-11-05", periods=292, freq="15min", tz="US/Central")
    columns = {
        "Delivery Date": starts.strftime("%m/%d/%Y"),
        "Delivery Hour": starts.hour + 1,
        "Delivery Interval": starts.minute // 15 + 1,
        "price": np.arange(292) / 2,
    }
    frame = read(columns, timezone="US/Central", dayfirst=False)
    assert list(frame.index) == list(starts + HOUR / 4)
    assert frame["price"].is_monotonic_increasing


def test_hours_under_an_unknown_name_get_advice_that_works(read):
    table, ends = counted("2023-01-10", None, "1h", "Tunti")
    with pytest.raises(InputError, match="rename it `hour`"):
        require_one_series(read(table))
    assert list(read(table.rename(columns={"Tunti": "hour"})).index) == list(ends)


@pytest.mark.parametrize("halves", [("오전", "오후"), ("午前", "午後")])
def test_half_days_in_korean_and_japanese(read, halves):
    stamps = [
        f"{time:%Y-%m-%d} {halves[time.hour // 12]} {time:%I}:00" for time in HOURS
    ]
    assert list(read({"time": stamps, "y": range(72)}).index) == list(HOURS)


def test_columns_named_by_a_twelve_hour_clock(read):
    values = np.arange(72).reshape(3, 24).T
    columns = dict(zip(HOURS[:24].strftime("%I:%M %p"), values, strict=True))
    frame = read({"Date": DAYS[:3]} | columns)
    assert list(frame.index) == list(HOURS)
    assert frame["value"].tolist() == list(range(72))


def test_a_working_day_whose_times_have_offsets(read):
    times = pd.date_range("2023-03-24 08:00", periods=95, freq="h", tz="Europe/Berlin")
    days = times.tz_localize(None) - 8 * HOUR
    columns = {"time": days.strftime("%Y-%m-%d ") + times.strftime("%H:%M%z")}
    columns["y"] = range(95)
    with pytest.raises(InputError, match="day_start='08:00'"):
        read(columns)
    assert list(read(columns, day_start="08:00").index) == list(times)


@pytest.mark.parametrize("way", [1, -1])
def test_a_fiscal_year_beside_months_is_not_row_numbers(read, way):
    years = (MONTHS - pd.DateOffset(months=3)).year
    table = pd.DataFrame({"Fiscal Year": years, "Month": MONTHS.strftime("%b")})
    table["y"] = range(48)
    with pytest.raises(InputError, match="'Fiscal Year'.*calendar year"):
        read(table[::way])
    assert list(read(table.assign(year=MONTHS.year)[::way]).index) == list(MONTHS)


@pytest.mark.parametrize(("sep", "cell"), [(",", "3,100"), ("\t", "3.100")])
def test_dotted_dates_put_the_usual_mark_in_doubt(read, sep, cell):
    dotted = {"Datum": DAYS.strftime("%d.%m.%Y"), "y": cell}
    with pytest.raises(InputError, match="decimals or thousands"):
        read(dotted, sep)
    for mark in ".,":
        right = 3.1 if mark in cell else 3100
        assert read(dotted, sep, decimal=mark)["y"].iloc[0] == right
    usual = 3100 if sep == "," else 3.1
    assert read({"date": DAYS, "y": cell}, sep)["y"].iloc[0] == usual


@pytest.mark.parametrize("name", ["Version", "Firmware", "Batch"])
def test_a_label_proves_no_decimal_mark(read, name):
    columns = {"date": DAYS, name: "1.2", "y": "40.860"}
    with pytest.raises(InputError, match="'40.860'.*decimals or thousands"):
        read(columns, ";")
    assert read(columns | {"x": "0,5"}, ";")["y"].iloc[0] == 40860
    assert read(columns | {"x": "0.5"}, ";")["y"].iloc[0] == 40.86


def test_number_cells_prove_nothing_about_text_cells(read_sheet):
    columns = {"x": [1.5, 2.125, 3.0], "y": ["40.860", "41.200", "39.950"]}
    with pytest.raises(InputError, match="'40.860'.*decimals or thousands"):
        read_sheet(columns)
    for mark, right in (",", 40860), (".", 40.86):
        frame = read_sheet(columns, decimal=mark)
        assert frame["x"].tolist() == [1.5, 2.125, 3.0]
        assert frame["y"][0] == right
        next_file = read_sheet(columns, like=frame.attrs["reading"]["like"])
        assert next_file.equals(frame)


def test_number_cells_and_text_cells_in_one_column(read_sheet):
    frame = read_sheet({"x": range(3), "y": [1.125, "50.261,14", "2.500"]})
    assert frame["y"].tolist() == [1.125, 50261.14, 2500]
    frame = read_sheet({"x": range(3), "y": [1.125, 7.5, "2.500"]})
    assert frame["y"].tolist() == [1.125, 7.5, 2.5]


@pytest.mark.parametrize(
    ("first", "footer"),
    [
        ({"kind": "D", "region": "NSW1"}, 'C,"END OF REPORT",75\n'),
        ({"VarName": "T1"}, '"$RT_COUNT$",74,\n'),
        ({}, "Rows,72\n"),
    ],
)
def test_a_last_line_that_counts_the_rows(read, first, footer):
    frame = read(first | {"time": HOURS, "y": np.arange(72) / 2}, footer=footer)
    assert list(frame.index) == list(HOURS)


def test_a_last_row_is_kept_though_its_number_counts_the_rows(read):
    names = [f"sample {number}" for number in range(72)]
    columns = {"name": names, "x": range(72), "y": [0.5] * 71 + [None]}
    assert len(read(columns)) == 72
    assert len(read({"mode": ["run"] * 71 + ["stop"], "x": range(72)})) == 72


def test_a_last_line_of_sums_with_no_label(read):
    users = [f"{1000 + day:,}" for day in range(30)]
    assert len(read({"day": DAYS, "users": users}, footer=',"30,435"\n')) == 30
    with pytest.raises(InputError, match="Row 31 has readings but no time"):
        read({"day": DAYS, "users": users}, footer=',"1,030"\n')


def test_a_closing_remark_under_a_column_of_labels(read):
    columns = {"area": "France", "date": DAYS, "y": range(30)}
    assert len(read(columns, footer="We take no responsibility for these.\n")) == 30


@pytest.mark.parametrize("label", ["Jan Total", "Total January", "小计"])
def test_subtotals_among_the_dates(read, label):
    dates = list(DAYS.strftime("%d/%m/%Y"))
    dates.insert(22, label)
    frame = read({"date": dates, "y": [1] * 22 + [22] + [1] * 8})
    assert list(frame.index) == list(DAYS)
    assert (frame["y"] == 1).all()


@pytest.mark.parametrize("name", ["Downtime", "Sleep time", "Time of max", "Hours"])
def test_a_duration_is_not_the_time_of_day(read, name):
    clocks = [f"{day % 7:02}:{day:02}" for day in range(30)]
    frame = read({"date": DAYS, name: clocks, "y": range(30)})
    assert list(frame.index) == list(DAYS)
    assert frame[name].tolist() == clocks
    sampled = read({"date": DAYS, "Sample time": clocks, "y": range(30)})
    assert list(sampled.index.strftime("%H:%M")) == clocks


def test_downtime_does_not_tell_a_days_shifts_apart(read):
    columns = {"date": DAYS.repeat(2), "Downtime": ["00:10", "01:30"] * 30}
    assert list(read(columns | {"y": range(60)}).index) == list(DAYS.repeat(2))


CLOCKS = {
    "span": [f"{hour:02} - {(hour + 1) % 24:02}" for hour in HOURS.hour],
    "one letter": HOURS.strftime("%I:%M %p").str[:-1].str.lower(),
    "spanish": HOURS.strftime("%I:%M:%S %p").str.lower().str.replace("m", ".\xa0m."),
    "french": HOURS.strftime("%Hh%M"),
    "universal": HOURS.strftime("%H%M UTC"),
    "share of a day": np.round(HOURS.hour / 24, 6),
}


@pytest.mark.parametrize("form", CLOCKS)
def test_more_times_of_day(read, form):
    frame = read({"Date": HOURS.date, "Time": CLOCKS[form], "y": range(72)})
    assert list(frame.index) == list(HOURS)


def test_an_unread_time_of_day_is_refused_with_its_remedy(read):
    columns = {"Date": HOURS.date, "Time": HOURS.strftime("%H_%M"), "y": range(72)}
    with pytest.raises(InputError, match=r"time=\['Date', 'Time'\].*date_format"):
        read(columns)
    frame = read(columns, time=["Date", "Time"], date_format="%Y-%m-%d %H_%M")
    assert list(frame.index) == list(HOURS)
    assert len(read(columns, time=["Date", ""])) == 72


@pytest.mark.parametrize(
    ("times", "numbers"),
    [
        (DAYS, DAYS.strftime("%Y%m%d")),
        (MONTHS, MONTHS.strftime("%Y%m")),
        (HOURS.tz_localize("UTC"), HOURS.as_unit("s").asi8),
    ],
)
def test_numbers_that_run_like_a_time_are_not_row_numbers(read, times, numbers):
    columns = {"poste": 7, "when": numbers, "y": np.arange(len(times)) / 2}
    with pytest.raises(InputError, match="give time='when'"):
        read(columns)
    assert list(read(columns, time="when").index) == list(times)


@pytest.mark.parametrize("first", [20230101, 202301, 1673222400])
def test_a_serial_number_or_a_meter_is_not_a_time(read, first):
    uneven = np.random.default_rng(0).integers(1, 500, 40).cumsum()
    for numbers in np.arange(12), np.arange(40), uneven:
        assert read({"x": 0.5, "count": first + numbers})["count"][0] >= first


def test_parts_under_unknown_names_with_a_clock(read):
    parts = {"Vuosi": HOURS.year, "Kk": HOURS.month, "Pv": HOURS.day}
    parts["Klo"] = HOURS.strftime("%H:%M")
    with pytest.raises(InputError, match="date_format='%Y %m %d %H:%M'"):
        read(parts | {"y": range(72)})


def test_a_year_and_its_week_as_one_number(read):
    mondays = pd.date_range("2020-10-05", periods=30, freq="7D")
    frame = read({"YearWeek": mondays.strftime("%G%V"), "y": range(30)})
    assert list(frame.index) == list(mondays)
    own = mondays + pd.Timedelta(days=33)
    frame = read({"Week": mondays.strftime("%G%V"), "Date": own, "y": range(30)})
    assert list(frame.index) == list(own)


def test_chinese_thirds_of_a_month(read):
    thirds = {"年": 2018, "月": [1, 1, 1, 2], "旬": ["上旬", "中旬", "下旬", "上旬"]}
    assert list(read(thirds | {"y": range(4)}).index.day) == [1, 11, 21, 1]


def test_chinese_quarters(read):
    names = [f"2006年第{number}季度" for number in "一二三四"]
    assert list(read({"季度": names, "y": range(4)}).index.month) == [1, 4, 7, 10]


@pytest.mark.parametrize("clock", [HOURS.hour, HOURS.strftime("%H:%M")])
def test_a_next_file_with_a_row_on_each_side_of_midnight(read, clock):
    name = "Hour" if clock.dtype.kind == "i" else "Clock"
    table = pd.DataFrame({"Date": HOURS.date, name: clock, "y": range(72)})
    reading = read(table).attrs["reading"]
    assert list(read(table[23:25], **reading).index) == list(HOURS[23:25])


def test_one_text_cell_or_a_label_leaves_a_sheet_in_no_doubt(read_sheet):
    columns = {"x": [0.5, 1.5, 2.5], "y": [28001, "28,562", 27950]}
    columns["Cost code"] = ["1.100", "1.200", "1.300"]
    assert read_sheet(columns)["y"].tolist() == [28001, 28562, 27950]


def test_a_firmware_is_not_a_dotted_date(read):
    assert (
        read({"date": DAYS, "fw": "2.4.11", "y": "8.507"}, "\t")["y"].iloc[0] == 8.507
    )


@pytest.mark.parametrize("form", ["%d/%m/2567", "2567-%m-%d"])
def test_buddhist_years(read, form):
    days = pd.date_range("2024-03-01", periods=30)
    assert list(read({"date": days.strftime(form), "y": 1}).index) == list(days)


def test_one_late_january_is_no_fiscal_year(read):
    table = pd.DataFrame({"Year": MONTHS.year, "Month": MONTHS.month, "y": range(48)})
    late = [*range(9), *range(10, 21), 9, *range(21, 48)]
    assert read(table.iloc[late])["y"].tolist() == list(range(48))


@pytest.mark.parametrize(
    ("cells", "right"),
    [
        ([" $   614.14 ", " $-   ", " $  (5.50)"], [614.14, 0, -5.5]),
        (["R$ 1.207,86", "R$ -", "-R$ 2,50"], [1207.86, 0, -2.5]),
        (["1.5", "Shutdown", "2.5"], [1.5, np.nan, 2.5]),
        (["1.5", "9.9E+37", "2.5"], [1.5, np.nan, 2.5]),
    ],
)
def test_cells_of_accountants_and_instruments(read, cells, right):
    np.testing.assert_equal(read({"date": DAYS[:3], "y": cells})["y"].values, right)


def test_a_cover_sheet_is_read_only_if_no_other_has_readings(tmp_path):
    book = openpyxl.Workbook()
    for row in ["Station", 4711], ["Latitude", 52.1], ["Height", 38]:
        book.active.append(row)
    readings = book.create_sheet("Readings")
    book.save(tmp_path / "file.xlsx")
    assert len(read_table(tmp_path / "file.xlsx")) == 3
    for row in ["date", "y"], [DAYS[0], 1.5], [DAYS[1], 2.5]:
        readings.append(row)
    book.save(tmp_path / "file.xlsx")
    assert read_table(tmp_path / "file.xlsx")["y"].tolist() == [1.5, 2.5]
    book.active.insert_rows(1)
    book.active["A1"] = "Sample"
    book.active["B1"] = "Yield"
    book.save(tmp_path / "file.xlsx")
    assert list(read_table(tmp_path / "file.xlsx")) == ["Sample", "Yield"]
