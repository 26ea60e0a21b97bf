"""Every form of a table gives the clean table, or an error that names the cause."""

import itertools
import subprocess
import sys
import zipfile
from datetime import datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from pandas.testing import assert_frame_equal

from ssa_lib.errors import InputError
from ssa_lib.resources import DATA
from ssa_lib.tables import Grid, audit, files, load_dataset, read_table, target_column

TIMES = pd.date_range("2020-01-30 06:00", periods=24, freq="6h", name="time", unit="us")
NAN = np.nan


def table(times=TIMES, names=("load", "temp"), seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal([2000, 2], [900, 5], (len(times), 2)).round(2)
    return pd.DataFrame(values, times, list(names))


CLEAN = table()


def written(
    frame=CLEAN,
    sep=",",
    stamp="%Y-%m-%d %H:%M",
    number="{:.2f}",
    marks=".,",
    blank="",
    head=None,
):
    """The frame as text. `marks` are the decimal mark and the thousands separator."""

    def cell(value):
        if np.isnan(value):
            text = blank
        else:
            text = number.format(value).translate(str.maketrans(".,", marks))
        return f'"{text}"' if sep in text and '"' not in text else text

    rows = [[head or frame.index.name, *frame.columns]]
    for label, values in zip(frame.index, frame.to_numpy(), strict=True):
        rows.append([label.strftime(stamp), *map(cell, values)])
    return "".join(sep.join(row) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    def read(text, codec="utf-8", **options):
        path = tmp_path / "我的 data.csv"
        path.write_bytes(text.encode(codec))
        return read_table(path, **options)

    return read


def assert_same(found, expected=CLEAN):
    assert_frame_equal(found, expected, check_freq=False, check_exact=True)


def findings(frame):
    return {
        (column, finding): count
        for column, finding, count, _ in audit(frame).to_numpy()
    }


PLAIN = written()
HEADER, BODY = PLAIN.split("\n", 1)
FORMS = {
    "plain": PLAIN,
    "tabs": written(sep="\t"),
    "bars": written(sep="|"),
    "spaces": written(sep="   ", stamp="%Y-%m-%dT%H:%M"),
    "spaces, also in the stamp": written(sep=" "),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "cr cr lf": PLAIN.replace("\n", "\r\r\n"),
    "declared separator": "sep=;\n" + written(sep=";"),
    "decimal commas": written(sep=";", marks=",."),
    "decimal commas and tabs": written(sep="\t", marks=",."),
    "quoted decimal commas": written(marks=",."),
    "quoted": written(number='"{:.2f}"', stamp='"%Y-%m-%d %H:%M"'),
    "padded": written(number="  {:10.2f}  ", stamp=" %Y-%m-%d %H:%M "),
    "thousands commas": written(number="{:,.2f}"),
    "thousands points": written(sep=";", number="{:,.2f}", marks=",."),
    "thousands spaces": written(sep=";", number="{:,.2f}", marks=",\xa0"),
    "thousands apostrophes": written(sep=";", number="{:,.2f}", marks=".'"),
    "units": written(number="{:.2f} kW"),
    "money": written(number="${:,.2f}"),
    "minus sign": written(stamp="%Y/%m/%d %H:%M").replace("-", "−"),
    "full-width digits": written(stamp="%Y/%m/%d %H:%M").replace(".", "．"),
    "title": "Plant 3, monthly export\n\n" + PLAIN,
    "title with as many cells": "Plant 3,Line 2,Export\n\n" + PLAIN,
    "metadata": "Station,Beijing\nLatitude,39.9\nExported,2020-02-05\n" + PLAIN,
    "metadata table": "lat,lon,height,zone\n52.5,13.4,38,0\n\n" + PLAIN,
    "group names": ",Plant,\n" + PLAIN,
    "units row": f"{HEADER}\nUTC,kW,°C\n{BODY}",
    "comments": f"# from the historian\n{HEADER}\n# restarted\n{BODY}# end\n",
    "spaces in names": f" time , load ,temp \n{BODY}",
    "empty rows": "\n\n"
    + PLAIN.replace("\n2020-02-01 00", "\n,,\n\n2020-02-01 00")
    + ",,\n,,\n",
    "empty columns": "".join(f",{line},,\n" for line in PLAIN.splitlines()),
    "trailing separator": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "footer": PLAIN + "Total,48000.5,3\n\nEnd of report\n",
    "joined files": PLAIN + PLAIN,
    "newest first": written(CLEAN[::-1]),
    "shuffled": written(CLEAN.sample(frac=1, random_state=0)),
    "day first": written(stamp="%d/%m/%Y %H:%M"),
    "day first, dots": written(stamp="%d.%m.%y %H:%M:%S"),
    "month first": written(stamp="%m/%d/%Y %I:%M %p"),
    "month name": written(stamp="%d-%b-%y %H:%M"),
    "month name first": written(stamp='"%a, %B %d, %Y %H:%M"'),
    "compact": written(stamp="%Y%m%d %H%M"),
    "compact hours": written(stamp="%Y%m%d%H"),
    "compact seconds": written(stamp="%Y%m%d%H%M%S"),
    "chinese": written(stamp="%Y年%m月%d日 %H:%M").replace("年0", "年"),
    "chinese hours": written(stamp="%Y年%m月%d日%H时"),
    "chinese half days": written(stamp="%Y/%m/%d %p%I:%M")
    .replace("AM", "上午")
    .replace("PM", "下午"),
    "midnight left out": written(stamp="%d/%m/%Y %H:%M").replace(" 00:00", ""),
    "24:00": written(CLEAN.shift(-1, "min"))
    .replace("23:59", "24:00")
    .replace("5:59", "6:00")
    .replace("1:59", "2:00")
    .replace("7:59", "8:00"),
    "date and time": written(stamp="%d/%m/%Y,%H:%M:%S", head="Date,Time"),
    "date and hour": written(stamp="%Y%m%d,%H", head="日期,小时"),
    "date and hhmm": written(stamp="%Y-%m-%d,%H%M", head="date,time"),
    "date at midnight and hour": written(
        stamp="%Y-%m-%d 00:00:00,%H", head="date,hour"
    ),
    "dotted clock": written(stamp="%d/%m/%Y;%H.%M.%S", sep=";", head="Date;Time"),
    "intervals": written(stamp="%Y-%m-%d,%H:00-%H:59", head="date,time"),
    "header as a comment": "# " + written(sep=" ", stamp="%Y-%m-%dT%H:%M"),
    "four parts": written(stamp="%Y,%m,%d,%H", head="year,month,day,hour"),
}


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_clean_table(read, form):
    assert_same(read(FORMS[form]))


@pytest.mark.parametrize(
    ("codec", "names"),
    [
        ("utf-8", ("负荷", "温度")),
        ("utf-8-sig", ("负荷", "温度")),
        ("utf-16", ("负荷", "温度")),
        ("gb18030", ("负荷", "温度")),
        ("cp1252", ("Wärme", "Température")),
        ("cp1252", ("Preis €", "Temp °C")),
        ("cp1252", ("µg", "T (°F)")),
        ("cp1252", ("Jyväskylä–Äänekoski", "jäääär ½×¾ µ±°")),
        ("gb2312", ("pH值", "T℃")),
    ],
)
def test_encodings(read, codec, names):
    assert_same(read(written(table(names=names)), codec), table(names=names))


@pytest.mark.parametrize(
    ("codec", "names"),
    [
        ("gb18030", ("负荷", "面积㎡")),
        ("gb18030", ("負荷", "溫度")),
        ("cp1252", ("Größe", "Produção")),
    ],
)
def test_garbled_text_is_refused_with_its_remedy(read, codec, names):
    expected = table(names=names)
    with pytest.raises(InputError, match=f"no word.*encoding=.*{codec}"):
        read(written(expected), codec)
    assert_same(read(written(expected), codec, encoding=codec), expected)


def test_options_overrule_the_guesses(read):
    expected = table(names=("Höhe", "°C"))
    text = written(expected, sep="~")
    assert_same(
        read(text, "cp1252", encoding="cp1252", separator="~", time=" TIME "), expected
    )


@pytest.mark.parametrize("seed", range(100))
def test_random_dialects(read, seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    codec, names = pick(
        ("utf-8", ("=1+1", "$x_$")),
        ("utf-8-sig", ("load", "温度")),
        ("utf-16", ("<script>", "temp")),
        ("gb18030", ("负荷", "温度")),
        ("cp1252", ("Wärme", "débit")),
    )
    start = pd.Timestamp(
        rng.integers(1990, 2040), rng.integers(1, 13), rng.integers(13, 29)
    )
    times = pd.date_range(
        start,
        periods=rng.integers(8, 260),
        freq=pick("15min", "h", "D"),
        name="time",
        unit="us",
    )
    clean = table(times, names, seed)
    clean.iloc[rng.integers(len(clean), size=2), 1] = NAN
    sep = pick(",", ";", "\t", "|")
    day = pick(
        "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d", "%d %b %Y", "%Y/%m/%d"
    )
    join = pick(" ", sep)
    text = written(
        clean[:: pick(1, -1)],
        sep,
        stamp=day + join + pick("%H:%M", "%H:%M:%S", "%I:%M %p"),
        number=pick("{:.2f}", "{:,.2f}", '"{:.2f}"', " {:9.2f} ", "{:g}"),
        marks=pick(".,", ",.", ", "),
        blank=pick("", "NA", "?", "-", "-9999", "#N/A"),
        head=f"date{sep}time" if join == sep else "time",
    )
    title = pick("", "Export\n", f"Site{sep}North\n\n")
    footer = pick("", "\n\n", sep * 2 + "\n", "End of report\n")
    newline = pick("\n", "\r\n")
    text = (title + text + footer).replace("\n", newline)
    assert_same(read(text, codec), clean)


@pytest.mark.parametrize("title", ["", "Logger\n"])
def test_no_header(read, title):
    text = "".join(f"  {a:9.2f} {b:9.2f} {a:9.2f}\n" for a, b in CLEAN.to_numpy())
    expected = pd.DataFrame(
        CLEAN.to_numpy()[:, [0, 1, 0]], columns=["column_1", "column_2", "column_3"]
    )
    assert_same(read(title + text), expected)
    assert_same(
        read(BODY),
        CLEAN.set_axis(["column_2", "column_3"], axis=1).rename_axis("column_1"),
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "wind speed\n1.5\n\n2.5\nNA\n4\n5\n\n",
            {"wind speed": [1.5, NAN, 2.5, NAN, 4, 5]},
        ),
        ("Last\n1,5\n2,25\n3\n", {"Last": [1.5, 2.25, 3]}),
        ("1.5\n2.5\n", {"column_1": [1.5, 2.5]}),
        ("a,b\n1,2\n1,2\n1,2\n", {"a": [1, 1, 1], "b": [2, 2, 2]}),
        ("a,b\n1.5,x\n", {"a": [1.5], "b": ["x"]}),
        (
            "850,852,fat\n.1,.2,3\n.3,.4,5\n",
            {"850": [0.1, 0.3], "852": [0.2, 0.4], "fat": [3, 5]},
        ),
        ("0,1,2\n5,6,7\n8,9,4\n", {"0": [5, 8], "1": [6, 9], "2": [7, 4]}),
        ("a,b\n1,2\nNA,NA\n3,4\n", {"a": [1, NAN, 3], "b": [2, NAN, 4]}),
        (
            "a,b,c\n" + "1,2,3\n4,5\n" * 20,
            {"a": [1, 4] * 20, "b": [2, 5] * 20, "c": [3, NAN] * 20},
        ),
        (
            "batch,y\n20200101,1\n20200101,1\n20200102,2\n",
            {"batch": [20200101, 20200101, 20200102], "y": [1, 1, 2]},
        ),
        (
            "level,y\nlow,1\nhigh,2\nmax,3\nTotal,6\n",
            {"level": ["low", "high", "max"], "y": [1, 2, 3]},
        ),
        ("a,b,c\n0,1,2\n8,9,4\n", {"a": [0, 8], "b": [1, 9], "c": [2, 4]}),
        ("a,a\n1,2\n3,4\n", {"a": [1, 3], "a_2": [2, 4]}),
        (
            "Time (h),year\n0.5,2011\n1,2011\n0.5,2012\n",
            {"Time (h)": [0.5, 1, 0.5], "year": [2011, 2011, 2012]},
        ),
        (
            "day,y\n2020-01-05,1\n2020-01-05,1\n",
            {"day": ["2020-01-05"] * 2, "y": [1, 1]},
        ),
        (
            "on,kind,y\nTRUE,None,1\nfalse,max,2\nTrue,max,3\n",
            {"on": [True, False, True], "kind": ["None", "max", "max"], "y": [1, 2, 3]},
        ),
        ('n,y\n"1,234",(5.5)\n987,2.5-\n', {"n": [1234, 987], "y": [-5.5, -2.5]}),
        ("n,y\n1,$(5.50)\n2,$2.50\n", {"n": [1, 2], "y": [-5.5, 2.5]}),
        ("n;y\n1.234;0,5\n987;1,234\n", {"n": [1234, 987], "y": [0.5, 1.234]}),
        (
            "n;y\n" + "1.234;0\n" * 300 + "5;0,5\n",
            {"n": [1234] * 300 + [5], "y": [0] * 300 + [0.5]},
        ),
    ],
    ids=itertools.count(),
)
def test_rows_as_steps(read, text, expected):
    assert_same(read(text), pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("freq", "stamp"),
    [
        ("D", "%Y%m%d"),
        ("D", "%Y年%m月%d日"),
        ("D", "%y-%m-%d"),
        ("D", "%d/%m/%y"),
        ("W-MON", "%G-W%V"),
        ("MS", "%Y-%m"),
        ("MS", "%Y%m"),
        ("MS", "%b-%y"),
        ("MS", "%B %Y"),
        ("MS", "%Y年%m月"),
        ("MS", "%m/%Y"),
        ("MS", "%d/%m/%Y"),
        ("MS", "%m/%d/%y"),
    ],
)
def test_dates_without_a_clock(read, freq, stamp):
    clean = table(
        pd.date_range("2020-01-01", periods=40, freq=freq, name="date", unit="us")
    )
    assert_same(read(written(clean, stamp=stamp)), clean)


@pytest.mark.parametrize(
    ("text", "options", "times"),
    [
        ("q,y\n2020Q4,1\n2021Q1,2\n", {}, ["2020-10-01", "2021-01-01"]),
        ("year,month,y\n2020,12,1\n2021,1,2\n", {}, ["2020-12-01", "2021-01-01"]),
        (
            "year,month,y\n2020,12,1\n2021,1,2\n",
            {"time": "year"},
            ["2020-12-01", "2021-01-01"],
        ),
        ("year,y\n2012,2\n2011,1\n", {}, ["2011-01-01", "2012-01-01"]),
        ("year,y\n2020,1\n2021,2\n", {"time": "year"}, ["2020-01-01", "2021-01-01"]),
        (
            "t,y\n43831.5,1\n43832,2\n",
            {"time": "t"},
            ["2020-01-01 12:00", "2020-01-02"],
        ),
        (
            "timestamp,y\n1577836800000,1\n1577840400000,2\n",
            {},
            ["2020-01-01 00:00Z", "2020-01-01 01:00Z"],
        ),
        (
            "date,hour,y\n2020-01-01,23,1\n2020-01-01,24,2\n",
            {},
            ["2020-01-01 23:00", "2020-01-02"],
        ),
        (
            "date,time,y\n2020-01-01,01:00,1\n2020-01-01,02:00,2\n",
            {"time": "time"},
            ["2020-01-01 1:00", "2020-01-01 2:00"],
        ),
        (
            "d,at,y\n2020-01-01,01:00,1\n2020-01-02,02:00,2\n",
            {"time": ["d", "at"]},
            ["2020-01-01 1:00", "2020-01-02 2:00"],
        ),
        (
            "date,hour,y\n2020-01-01,17,1\n2020-01-02,9,2\n",
            {},
            ["2020-01-01", "2020-01-02"],
        ),
        (
            "date,sunrise,y\n2020-01-01,07:10,1\n2020-01-02,07:11,2\n",
            {},
            ["2020-01-01", "2020-01-02"],
        ),
        (
            "a,b,y\n2020-01-01,2021-01-02,1\n2020-01-02,2021-01-03,2\n",
            {"time": "B"},
            ["2021-01-02", "2021-01-03"],
        ),
        (
            "t,y\n01/02/2020,1\n02/02/2020,2\n",
            {"dayfirst": True},
            ["2020-02-01", "2020-02-02"],
        ),
        (
            "t,y\n01/02/2020,1\n02/02/2020,2\n",
            {"dayfirst": False},
            ["2020-01-02", "2020-02-02"],
        ),
        (
            "t,y\n2020-01-02,1\n2020-01-03,2\n",
            {"dayfirst": True},
            ["2020-01-02", "2020-01-03"],
        ),
        (
            "t,y\n2020-01-02 08:00+08:00,1\n2020-01-02 09:00+08:00,2\n",
            {},
            ["2020-01-02 08:00+08:00", "2020-01-02 09:00+08:00"],
        ),
        (
            "t,y\n2020-03-29 00:00+01:00,1\n2020-03-30 00:00+02:00,2\n",
            {},
            ["2020-03-29", "2020-03-30"],
        ),
    ],
)
def test_other_times(read, text, options, times):
    frame = read(text, **options)
    expected = [str(pd.Timestamp(label)) for label in times]
    assert [str(label) for label in frame.index] == expected
    assert frame["y"].tolist() == [1, 2]


def test_time_can_be_turned_off(read):
    assert read(PLAIN, time="").columns.tolist() == ["time", "load", "temp"]


def test_wavelengths_are_names(read):
    spectra = pd.DataFrame(
        np.random.default_rng(0).random((5, 150)).round(4),
        columns=map(str, range(800, 1100, 2)),
    )
    for expected in (
        spectra,
        spectra.assign(fat=1.5),
        spectra.assign(sample=list("abcde")),
    ):
        assert_same(read(expected.to_csv(index=False)), expected)


def test_one_late_row_decides_day_first_for_the_whole_column(read):
    clean = table(
        pd.date_range("2020-02-01", "2020-02-13", freq="h", name="time", unit="us")
    )
    assert_same(read(written(clean, stamp="%d/%m/%Y %H:%M")), clean)


@pytest.mark.parametrize("day", ["2020-03-28", "2020-10-24"])
def test_daylight_saving(read, day):
    clean = table(
        pd.date_range(
            day, periods=48, freq="h", tz="Europe/Berlin", name="time", unit="us"
        )
    )
    assert_same(
        read(written(clean, stamp="%Y-%m-%dT%H:%M:%S%z")), clean.tz_convert("UTC")
    )
    assert_same(read(written(clean[::-1]), timezone="Europe/Berlin"), clean)


@pytest.mark.parametrize(
    "blank",
    ["", "NA", "?", "-", "null", "Bad", "#DIV/0!", "inf", "-9999", "999.9", "-99"],
)
def test_missing_values(read, blank):
    clean = CLEAN.copy()
    clean.iloc[[0, 5, 23], 1] = NAN
    frame = read(written(clean, blank=blank))
    assert_same(frame, clean)
    assert findings(frame)["temp", "missing values"] == 3


def test_a_mark_that_first_appears_deep_in_a_long_file(read):
    frame = read("a;y\n" + "1;2,5\n" * 270_000 + "2;Bad\n")
    assert frame["y"].sum() == 675_000
    assert frame["y"].count() == 270_000
    assert len(frame) == 270_001


def test_several_codes_in_one_column(read):
    frame = read("y\n1\n-9999\n2\n999.9\n-999\n999.9\n3\n")
    np.testing.assert_array_equal(frame["y"], [1, NAN, 2, NAN, NAN, NAN, 3])
    assert findings(frame)["y", "missing-value code 999.9"] == 2


@pytest.mark.parametrize(
    "values",
    [
        [0, 0, 500, 510, 0, 505],
        [1010, 999.9, 1012, 999.9, 1011],
        [99.1, 99.9, 99.2, 99.9],
        [40, 99, 45, 99],
        [1, 2, 5000, 3, 5000],
        [1, 2, 999, 3],
        [0, 999, 0, 999],
        [-999, -900, -999, -950],
        [-99, 500, -60, -99],
    ],
)
def test_real_zeros_and_extremes_stay(read, values):
    assert read("y\n" + "\n".join(map(str, values)))["y"].tolist() == values


def test_rows_that_share_a_time(read):
    frame = read(
        "t,batch,y\n2020-01-01,1,5\n2020-01-01,1,5\n2020-01-02,1,6\n2020-01-01,2,7\n"
    )
    assert frame["y"].tolist() == [5, 7, 6]
    assert findings(frame)["t", "identical duplicate rows"] == 1
    clash = "conflicting readings at one time, first of 'batch' at 2020-01-01 00:00:00"
    assert findings(frame)["t", clash] == 1
    with pytest.raises(InputError, match="2020-01-01 00:00:00 has different readings"):
        Grid.of(frame).align(frame)


def test_stray_text_is_named_and_not_erased(read):
    frame = read("a;y\n1;1,5\n2;2,5\n3;about 3\n4;4,5\n")
    with pytest.raises(InputError, match="'about 3'"):
        target_column(frame, "y")


def test_decimal_option_settles_an_ambiguous_file(read):
    assert read("a;y\n1;1.234\n2;2.345\n", decimal=",")["y"].tolist() == [1234, 2345]
    assert read("a;y\n1;1.234\n2;2.345\n", decimal=".")["y"].tolist() == [1.234, 2.345]
    quoted = 'a,y\n1,"1,234"\n2,"2,345"\n'
    assert read(quoted, decimal=",")["y"].tolist() == [1.234, 2.345]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "t,y\n01/02/2020,1\n02/02/2020,2\n",
            {},
            r"'01/02/2020'.*dayfirst=True \(--dayfirst\).*--monthfirst",
        ),
        ("t,y\n13/02/2020,1\n14/02/2020,1\n02/15/2020,2\n", {}, "'02/15/2020'"),
        (
            "t,y\n13/02/2020,1\n14/02/2020,2\n",
            {"dayfirst": False},
            "'13/02/2020'.*month first",
        ),
        ("t,y\n2020-02-28,1\n2020-02-30,2\n2020-03-01,3\n", {}, "'2020-02-30'"),
        ("t,y\n2020-02-28 10:00,1\n2020-02-28 25:00,2\n", {}, "'25:00'"),
        ("t,y\n2020-02-27,1\n,2\n2020-02-29,3\n", {}, "Row 2 has readings but no time"),
        (
            "t,y\n2020-02-27 01:00+01:00,1\n2020-02-27 02:00,2\n",
            {},
            "'2020-02-27 02:00'.*offset",
        ),
        ("a;y\n1;1.234\n2;2.345\n", {}, r"'1.234'.*--decimal"),
        ("a\ty\n1\t1,234\n2\t2,345\n", {}, r"'1,234'.*--decimal"),
        ("a;y\n1;1.5\n2;2,5\n", {}, "'1.5' and '2,5'"),
        ("a,b\n" + "1,2\n" * 30 + "1,2,5\n", {}, "line 32"),
        ("a,b\n1,2\n1,2,5\n3,4\n3,4\n3,4\n", {}, "Row 2 has more fields"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", {}, "Row 2 has 2 of 3 fields"),
        (PLAIN, {"time": "when"}, "no column 'when'.*'load'"),
        (PLAIN, {"time": "temp"}, "not a date.*--time"),
        (PLAIN, {"sheet": "x"}, "--sheet"),
        (PLAIN, {"timezone": "Mars/Olympus"}, "--timezone"),
        (PLAIN, {"encoding": "klingon"}, "--encoding"),
        (PLAIN, {"separator": "::"}, "--separator"),
        (PLAIN, {"dayfirst": "false"}, "dayfirst='false'"),
        ("", {}, "no rows"),
        ("a,b\n", {}, "no rows"),
        ("PK\x03\x04 cut short", {}, "workbook"),
    ],
    ids=itertools.count(),
)
def test_refusals_name_the_cause_in_one_line(read, text, options, message):
    with pytest.raises(InputError, match=message) as error:
        read(text, **options)
    assert "\n" not in str(error.value)


def test_missing_file_and_folder(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="cannot be read"):
            read_table(path)


def save_workbook(path, sheets):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook(write_only=True)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
    else:
        book = xlwt.Workbook()
        dated = xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm")
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    if isinstance(cell, datetime):
                        sheet.write(row, column, cell, dated)
                    else:
                        sheet.write(row, column, cell)
    book.save(path)
    return path


@pytest.mark.parametrize("suffix", [".xlsx", ".xls"])
def test_workbooks(tmp_path, suffix):
    def rows(frame):
        body = [[label.to_pydatetime(), *row] for label, *row in frame.itertuples()]
        return [["Export"], [], ["time", *frame.columns], *body]

    other = table(seed=1)
    sheets = {"Notes": [["Read me"]], "一月": rows(CLEAN), "Line 2": rows(other)}
    path = save_workbook(tmp_path / f"book{suffix}", sheets)
    assert_same(read_table(path))
    assert findings(read_table(path))["", "other sheets"] == 2
    assert_same(read_table(path, sheet="line 2"), other)
    assert_same(read_table(path, sheet=2), other)
    with pytest.raises(InputError, match="no sheet 'x'.*'Line 2'"):
        read_table(path, sheet="x")


def test_workbook_with_date_and_clock_cells(tmp_path):
    day = datetime(2020, 1, 1)
    rows = [
        ["date", "time", "y", "z"],
        [day, time(23), 1.234, "0,5"],
        [day, timedelta(hours=24), 2.345, "1.234,5"],
    ]
    frame = read_table(save_workbook(tmp_path / "book.xlsx", {"s": rows}))
    times = pd.date_range(
        "2020-01-01 23:00", periods=2, freq="h", name="time", unit="us"
    )
    assert_same(frame, pd.DataFrame({"y": [1.234, 2.345], "z": [0.5, 1234.5]}, times))


def test_workbook_text_that_may_be_thousands(tmp_path):
    path = save_workbook(
        tmp_path / "book.xlsx", {"s": [["a", "y"], [1, "1.234"], [2, "2.345"]]}
    )
    with pytest.raises(InputError, match="--decimal"):
        read_table(path)
    assert read_table(path, decimal=",")["y"].tolist() == [1234, 2345]


@pytest.mark.parametrize("what", ["bytes", "rows", "columns"])
def test_text_limits(read, monkeypatch, what):
    monkeypatch.setitem(files.LIMITS, what, 2)
    with pytest.raises(InputError, match=f"{what}: the limit is 2"):
        read(PLAIN)


@pytest.mark.parametrize(
    ("sheet", "what"),
    [(b'<dimension ref="A1:XFD1048576"/>', "cells"), (b" " * 2000, "unpacked bytes")],
    ids=range(2),
)
def test_workbook_is_refused_before_it_is_unpacked(tmp_path, monkeypatch, sheet, what):
    monkeypatch.setitem(files.LIMITS, "unpacked bytes", 1000)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", sheet)
    with pytest.raises(InputError, match=f"{what}: the limit"):
        read_table(tmp_path / "big.xlsx")


@pytest.mark.parametrize("name", sorted(file.stem for file in DATA.glob("*.csv")))
def test_bundled_data_is_what_pandas_reads(name):
    frame = load_dataset(name)
    plain = pd.read_csv(DATA / f"{name}.csv")
    if isinstance(frame.index, pd.DatetimeIndex):
        plain.index = pd.DatetimeIndex(plain.pop(plain.columns[0])).as_unit("us")
    assert_same(frame, plain)
    assert frame.attrs["repairs"] == []


def test_unknown_dataset_lists_the_choices():
    with pytest.raises(InputError, match="'load'.*'wind'"):
        load_dataset("lode")


def test_import_needs_only_pandas():
    code = (
        "import sys, ssa_lib.tables; "
        "print({'bs4', 'python_calamine', 'sklearn'} & {*sys.modules})"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stdout == "set()\n"


@pytest.mark.parametrize("last", ["7,8.5,01,on", "x,ERR,B,2", ",,,", "1,2,3,4,5,6"])
def test_a_large_file_reads_alike_on_several_cores(tmp_path, last):
    """pandas reads plain UTF-8 of over 5 MB itself, in pieces."""
    rows = [f"{row % 97},{row % 89},{row % 7},{'idle' * 20}" for row in range(70_000)]
    text = "\n".join(["Export", "", "a,b,batch,state", *rows, last, *rows[:3], ""])
    outcomes = []
    for codec in ("utf-8", "utf-16"):
        (tmp_path / "large.csv").write_text(text, codec)
        try:
            outcomes.append(read_table(tmp_path / "large.csv").tail(5).to_csv())
        except InputError as error:
            outcomes.append(str(error))
    assert outcomes[0] == outcomes[1]
    assert "idle" in outcomes[0] or "line 70004" in outcomes[0]
