"""Every cell keeps its meaning: text, quotes, headers, labels, codes and series."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ssa_lib.errors import InputError
from ssa_lib.tables import Encoder, read_table, require_one_series

NAN = np.nan
ROWS = 120
HOURS = pd.date_range("2024-01-01", periods=ROWS, freq="h", name="time", unit="us")


def noise(mean, spread):
    return np.random.default_rng(0).normal(mean, spread, ROWS).round(2)


def hourly(**columns):
    return pd.DataFrame(columns, HOURS)


def coded(values, code, rows=slice(5, None, 10)):
    values = np.array(values, float)
    values[rows] = code
    return values


def lines(header, rows):
    return "".join(f"{line}\n" for line in [header, *rows])


@pytest.fixture
def read(tmp_path):
    def read(table, codec="utf-8", **options):
        text = table if isinstance(table, str) else table.to_csv()
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(codec))
        return read_table(path, **options)

    return read


def reading(frame):
    """The options as a saved model gives them back."""
    return json.loads(json.dumps(frame.attrs["reading"]))


@pytest.mark.parametrize("word", ["€", "甲", "癈", "é", "µ", "Ω", "№ 1", "😀"])
def test_utf8_is_never_garbled(read, word):
    frame = read(hourly(**{word: 1.5, "site": [word, "north"] * 60}))
    assert frame.columns[0] == word
    assert frame["site"].iloc[0] == word


def test_minus_signs(read):
    frame = read("a,y\n1,−0.7\n2,–2\n3,5e−1\n4,‐3\n")
    assert frame["y"].tolist() == [-0.7, -2, 0.5, -3]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("note", ['"', '"open', '5" pipe', '"a" b'])
@pytest.mark.parametrize("rows", [(5, 20), (5, 6), (3,), (27,), (5, 250), (230, 240)])
@pytest.mark.parametrize("note_first", [True, False])
def test_quotes_swallow_no_rows(read, separator, note, rows, note_first):
    count = max(28, rows[-1] + 1)
    table = [["note", "y"]]
    table += [[note if row in rows else "ok", f"{row}.5"] for row in range(count)]
    order = 1 if note_first else -1
    frame = read("\n".join(separator.join(cells[::order]) for cells in table))
    assert_array_equal(frame["y"], np.arange(count) + 0.5)


def test_a_ditto_mark_is_the_cell_above(read):
    frame = read('site,dose,y\nA,2.5,1\n",",2\nB,",3\nB,4,4\nC,5,5\n')
    expected = {"site": list("AABBC"), "dose": [2.5] * 3 + [4, 5], "y": [1, 2, 3, 4, 5]}
    assert frame.to_dict("list") == expected


@pytest.mark.parametrize("note", ["a\nb", "a, b\nc, d\n", '\nsaid "no"', ",", "a,"])
@pytest.mark.parametrize("place", range(3))
def test_a_quoted_cell_may_have_several_lines(read, note, place):
    table = pd.DataFrame({"x": range(12), "y": np.arange(12) + 0.5})
    table.insert(place, "note", ["ok", note, "ok"] * 4)
    frame = read(table.to_csv(index=False))
    assert_array_equal(frame["y"], table["y"])
    assert frame["note"].iloc[1] == note.strip()


@pytest.mark.parametrize(
    "names", [["b", "a", "c"], ["c", "b", "a"], ["B", "A", "C"], ["c", "a"]]
)
def test_a_repeated_header_is_matched_by_name(read, names):
    table = hourly(a=noise(1, 1), b=noise(900, 9), c=noise(30, 2))
    later = table[60:][[name.lower() for name in names]].set_axis(names, axis=1)
    frame = read(table[:60].to_csv() + later.to_csv())
    if len(names) < 3:
        table.iloc[60:, 1] = NAN
    assert_array_equal(frame, table)


def test_joined_files_repeat_their_marks_titles_and_units(read):
    first = "\ufeffExport\nn,a,b\n,kW,bar\n1,1.5,9\n2,1.5,9\n3,1.5,9\n"
    second = "\ufeffExport\nn,b,a\n,bar,kW\n" + "4,9,1.5\n" * 9
    frame = read(first + second)
    assert frame[["a", "b"]].to_dict("list") == {"a": [1.5] * 12, "b": [9] * 12}


def test_a_repeated_header_with_another_name_is_refused(read):
    table = hourly(a=noise(1, 1), b=noise(900, 9))
    later = table[60:].rename(columns={"b": "flow"})
    with pytest.raises(InputError, match="repeated header has the name 'flow'"):
        read(table[:60].to_csv() + later.to_csv())


def test_joined_files_keep_a_time_in_parts(read):
    header = "year,month,day,y"
    text = lines(header, ["2024,01,30,1", "2024,01,31,2"])
    frame = read(text + lines(header, ["2024,02,01,3", "2024,02,02,4"]))
    assert frame.index.equals(pd.date_range("2024-01-30", periods=4, unit="us"))
    assert frame.columns.tolist() == ["y"]


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("batch", ["01", "1", "001"]),
        ("batch", ["1.10", "1.20", "1.30"]),
        ("batch", ["1", "2", "None"]),
        ("lot_id", ["1E3", "1000", "2E3"]),
        ("lot_id", ["12345678901234567890", "12345678901234567891", "1"]),
        ("line", ["01", "02", "10"]),
        ("grade", ["1.1", "1.10", "1.2"]),
        ("additive", ["None", "salt", "acid"]),
        ("region", ["NA", "EU", "AS"]),
    ],
)
def test_labels_stay_labels(read, name, labels):
    table = hourly(**{name: np.repeat(labels, 40), "y": noise(5, 1)})
    frame = read(table)
    assert frame[name].tolist() == table[name].tolist()
    encoder = Encoder.fit(frame)
    assert encoder.categories[name] == sorted(labels)
    for place, label in enumerate(labels):
        rows = slice(40 * place, 40 * place + 40)
        assert_array_equal(read(table, where={name: label})["y"], table["y"][rows])
        one_row = read(table[rows][:1], **reading(frame))
        assert encoder.transform(one_row)[f"{name}={label}"].tolist() == [1]


@pytest.mark.parametrize(
    "cells",
    [
        [f"{3 * row:03}" for row in range(ROWS)],
        ["1.10", "1.20", "1.25"] * 40,
        ["0.5", "0.50", "1.0"] * 40,
        ["01.5", "02.5", "10.0"] * 40,
    ],
)
def test_numbers_stay_numbers(read, cells):
    assert read(hourly(x=cells, y=1.5))["x"].tolist() == list(map(float, cells))


def test_a_label_that_a_spreadsheet_took_for_a_number(read):
    encoder = Encoder.fit(read(hourly(line=["01", "02"] * 60)))
    encoded = encoder.transform(pd.DataFrame({"line": [2]}))
    assert encoded.to_dict("list") == {"line=01": [0], "line=02": [1]}


METADATA = [
    "Source,Site,Town,Lat,Lon,Units\nMade up,17,-,12.5,34.5,c\n",
    "Source,Site,Lat\nMade up,north,12.5\n",
    "Lat,12.5\nLon,34.5\nHeight,410\n",
]


@pytest.mark.parametrize("metadata", METADATA)
@pytest.mark.parametrize("padding", ["", ",,,"])
@pytest.mark.parametrize("first", ["time", "site"])
def test_metadata_above_the_header(read, metadata, padding, first):
    table = hourly(sun=noise(100, 9), heat=noise(20, 2))
    if first == "site":
        table.index = pd.Index(["north"] * ROWS, name="site")
    frame = read(metadata + table.to_csv().replace("\n", padding + "\n"))
    assert_array_equal(frame[["sun", "heat"]], table)


def test_header_option(read):
    frame = read('"Scan 4\n\n400,500\n1,2\n3,4\n', header=2)
    assert frame.to_dict("list") == {"400": [1, 3], "500": [2, 4]}
    new = read("400;500\n5;6\n", **reading(frame))
    assert new.to_dict("list") == {"400": [5], "500": [6]}
    for line in (1, 9):
        with pytest.raises(InputError, match="--header"):
            read("Scan 4\n\na,b\n1,2\n", header=line)


@pytest.mark.parametrize("code", [-200, -250, -999, -99, 999, 9999, 32767])
@pytest.mark.parametrize("rows", [slice(5, None, 10), slice(15, None)])
def test_a_repeated_far_value_is_missing(read, code, rows):
    frame = read(hourly(y=coded(noise(20, 3), code, rows)))
    assert_array_equal(frame["y"], coded(noise(20, 3), NAN, rows))


def test_a_code_proven_in_one_column_holds_in_another(read):
    table = hourly(a=coded(noise(20, 3), -200), b=coded(noise(0, 5), -200, [7]))
    assert read(table).isna().sum().tolist() == [12, 1]


@pytest.mark.parametrize(
    ("name", "values", "code"),
    [
        ("y", noise(30, 40), -500),
        ("y", abs(noise(300, 300)), -200),
        ("y", noise(500, 9), -1),
        ("y", noise(20, 3), 8888),
        ("y", noise(400, 20), 999),
        ("y", [49, 99] * 60, 999),
        ("price", noise(50, 5), 999),
        ("RRP", noise(50, 5), -1000),
        ("battery kW", np.maximum(noise(0, 20), 0), -200),
    ],
)
def test_a_far_value_that_could_be_real_is_refused(read, name, values, code):
    table = hourly(**{name: coded(values, code)})
    with pytest.raises(InputError, match=rf"'{name}'.*missing=\[{code}\].*--missing"):
        read(table)
    assert_array_equal(read(table, missing=[])[name], table[name])
    assert_array_equal(read(table, missing=[code])[name], coded(values, NAN))


@pytest.mark.parametrize(
    "table",
    [
        hourly(y=[999, 999, 399, 449] * 30),
        hourly(y=coded(noise(500, 9), 0)),
        hourly(y=[-250, 0, 250] * 40),
        hourly(y=coded(abs(noise(0, 300)), -0.1)),
        hourly(y=np.clip(noise(0, 200), -250, 250)),
        hourly(store=[1, 2, 3, 999] * 30),
    ],
)
def test_real_values_stay(read, table):
    assert_array_equal(read(table), table)


@pytest.mark.parametrize("code", [999, 9999, -200, -999])
@pytest.mark.parametrize("last", [600, 20_000, -150, -5000, 0])
def test_a_later_row_does_not_silently_change_earlier_ones(read, code, last):
    values = coded(noise(20, 3), code)
    before = read(hourly(y=values))["y"]
    try:
        after = read(hourly(y=coded(values, last, [-1])))["y"]
    except InputError as error:
        assert "missing=" in str(error)
    else:
        assert_array_equal(after[:-1], before[:-1])


def test_missing_by_column_and_as_text(read):
    text = "a;b\n0;0\nERR;1,5\n2;-1,5\n"
    frame = read(text, missing={"A": [0, "ERR"], "b": ["-1,5"]})
    assert_array_equal(frame, [[NAN, 0], [NAN, 1.5], [2, NAN]])
    with pytest.raises(InputError, match="no column 'c'"):
        read(text, missing={"c": [0]})


def test_a_new_file_has_the_codes_of_the_first(read):
    first = read(hourly(a=coded(noise(20, 3), 9999), b=1.5, c=[9999, 5999] * 60))
    new = read(hourly(a=9999, b=9999, c=9999)[:1], **reading(first))
    assert_array_equal(new, [[NAN, NAN, 9999]])
    new = read(hourly(a=-9999, b=1, c=2)[:1], **reading(first))
    assert_array_equal(new, [[NAN, 1, 2]])


@pytest.mark.parametrize(
    ("first", "new", "expected"),
    [
        ("a;y\n1;1.234,5\n2;7,5\n", "a;y\n1;1.234\n", 1234),
        ("a;y\n1;1.5\n2;7.5\n", "a;y\n1;1.234\n", 1.234),
        ("a\ty\n1\t1,5\n2\t7,5\n", "a\ty\n1\t1.234\n", 1234),
        ("a;y\n1;1,5\n2;7,5\n", "a,y\n1,1.234\n", 1.234),
        ("a;y\n1;1,5\n2;7,5\n", "a;y\n0.5;1.234\n", 1.234),
        ("a,y\n1,1.5\n2,7.5\n", "a;y\n1;1,234\n", 1.234),
    ],
)
def test_a_new_file_has_the_first_dialect_unless_it_shows_another(
    read, first, new, expected
):
    assert read(new, **reading(read(first)))["y"].tolist() == [expected]


def test_given_options_yield_to_a_new_file_in_another_form(read):
    first = read("負荷~y\n1~2\n3~4\n", "big5", encoding="big5", separator="~")
    for text, codec in [("負荷~y\n5~6\n", "big5"), ("負荷,y\n5,6\n", "utf-8")]:
        new = read(text, codec, **reading(first))
        assert new.to_dict("list") == {"負荷": [5], "y": [6]}


def test_the_chosen_sheet_is_remembered(read, tmp_path):
    book = openpyxl.Workbook()
    for value, name in enumerate(["north", "south"]):
        sheet = book.create_sheet(name)
        sheet["A3"], sheet["B3"] = "batch", "y"
        sheet.append(["01", value])
    path = tmp_path / "book.xlsx"
    book.save(path)
    options = reading(read_table(path, sheet="south", header=2))
    assert read_table(path, **options).to_dict("list") == {"batch": ["01"], "y": [1]}
    assert read("batch,y\n02,7\n", **options)["y"].tolist() == [7]


def stores():
    return pd.concat([hourly(y=noise(100 * n, 5), store=n) for n in (1, 2)])


@pytest.mark.parametrize("label", [2, "2", 2.0, np.int64(2)])
def test_where(read, label):
    frame = read(stores(), where={"Store": label})
    assert_array_equal(frame["y"], noise(200, 5))
    assert_array_equal(read(stores(), **reading(frame))["y"], noise(200, 5))
    assert len(read(hourly(y=1.5), **reading(frame))) == ROWS


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"store": 3}, "--where.*no label '3'.*'1', '2'"),
        ({"shop": 1}, "no column 'shop'"),
        ({"store": [1, 2]}, "--where"),
        ("store=1", "--where"),
    ],
)
def test_where_that_does_not_fit(read, where, message):
    with pytest.raises(InputError, match=message):
        read(stores(), where=where)


@pytest.mark.parametrize(
    ("table", "name"),
    [
        (stores(), "store"),
        (stores().assign(y=lambda rows: rows["y"].round() % 7)[:150], "store"),
        (hourly(tag=["TI1", "TI2"] * 60, y=noise(80, 1)), "tag"),
        (hourly(what=["T", "F"] * 60, y=noise(0, 1) + [80, 5] * 60), "what"),
    ],
)
def test_stacked_series_are_refused(table, name):
    with pytest.raises(InputError, match=f"Column '{name}'.*where=.*--where"):
        require_one_series(table)


@pytest.mark.parametrize(
    ("freq", "labels"),
    [
        ("h", np.random.default_rng(0).integers(3, size=ROWS)),
        ("h", np.arange(ROWS) // 8 % 3),
        ("12h", np.arange(ROWS) % 2),
        ("D", np.arange(ROWS) % 7),
        ("MS", np.arange(ROWS) % 12),
        ("QS", np.arange(ROWS) % 4),
    ],
)
def test_a_category_is_not_a_stack(freq, labels):
    table = hourly(kind=labels.astype(str), y=100 * labels + noise(0, 1))
    require_one_series(table.set_axis(pd.date_range("2000", periods=ROWS, freq=freq)))


def test_a_named_column_is_used_or_refused():
    frame = hourly(hours=range(ROWS), promo=0, site="north")
    assert Encoder.fit(frame).columns == []
    encoded = Encoder.fit(frame, named=list(frame)).transform(frame)
    assert encoded.iloc[-1].to_dict() == {"hours": 119, "promo": 0, "site=north": 1}
    notes = [f"note {row}" for row in range(ROWS)]
    for cells in (NAN, notes, ["about 3", *range(1, ROWS)]):
        with pytest.raises(InputError, match="The input 'x' is"):
            Encoder.fit(hourly(x=cells), named=["x"])
