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
    table, ends = counted("2023-01-10", None, "1h", "Godzina")
    with pytest.raises(InputError, match="rename it `hour`"):
        require_one_series(read(table))
    assert list(read(table.rename(columns={"Godzina": "hour"})).index) == list(ends)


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
