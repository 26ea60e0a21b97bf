"""Auditing, encoding, repairing and exporting a table's columns."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from ssa_lib.errors import InputError
from ssa_lib.tables import (
    Encoder,
    audit,
    fill_short_gaps,
    find_column,
    repair_outliers,
    target_column,
    write_csv,
)

NAN = np.nan


@pytest.fixture
def mixed():
    columns = {
        "No": range(1, 41),
        "Load (kW)": np.random.default_rng(0).normal(size=40),
        "on": [True, False] * 20,
        "shift": ["day", "night", "day", None] * 10,
        "plant": 7,
        "spare": NAN,
        "remark": [f"note {row}" for row in range(40)],
    }
    times = pd.date_range("2020", periods=40, freq="h", name="time")
    return pd.DataFrame(columns, times)


def test_audit_lists_every_doubt(mixed):
    mixed.iloc[[3, 4, 20], 1] = [NAN, np.inf, 500]
    frame = pd.concat([mixed.drop(mixed.index[10:12]), mixed[:1]])
    before = frame.copy()
    assert audit(frame).iloc[:, :3].to_numpy().tolist() == [
        ["time", "identical duplicate rows", 1],
        ["time", "gaps: steps of 1 hour with no row, first at 2020-01-01 10:00:00", 2],
        ["No", "row number", 39],
        ["Load (kW)", "missing values", 2],
        ["Load (kW)", "outliers, as far as 500", 1],
        ["shift", "text with few categories", 2],
        ["shift", "missing values", 9],
        ["plant", "constant", 39],
        ["spare", "empty", 39],
        ["remark", "free text (note 0)", 39],
    ]
    assert_frame_equal(frame, before)


def test_audit_of_a_clean_table_is_empty(mixed):
    assert audit(mixed[["Load (kW)"]]).empty


@pytest.mark.parametrize(
    ("frame", "finding"),
    [
        (pd.DataFrame(), "no time column"),
        (pd.DataFrame([[1, 1], [1, 2]], columns=["a", "a"]), "constant"),
        (pd.DataFrame({0: pd.array([1, None, 5], "Int64")}), "missing values"),
        (
            pd.DataFrame({"a": [1, 5]}, pd.DatetimeIndex(["2020", None])),
            "no regular steps",
        ),
        (
            pd.DataFrame({"a": pd.date_range("2020", periods=3)}),
            "free text (2020-01-01 00:00:00)",
        ),
        (pd.DataFrame({"a": pd.Categorical([1, 5, 1, 5])}), "text with few categories"),
    ],
)
def test_audit_takes_any_frame(frame, finding):
    assert finding in audit(frame)["finding"].tolist()


def test_find_column(mixed):
    assert find_column(mixed, " load（KW） ") == "Load (kW)"
    assert find_column(pd.DataFrame(columns=[0, 1]), "1") == 1
    assert find_column(pd.DataFrame(columns=["P", "p"]), "p") == "p"
    with pytest.raises(InputError, match="no column 'lod'.*'Load"):
        find_column(mixed, "lod")
    with pytest.raises(InputError, match="fits the columns"):
        find_column(pd.DataFrame(columns=["P", "p"]), " p")


def test_target_column(mixed):
    target = target_column(pd.DataFrame({"Y": [1, np.inf, "3"]}), "y")
    pd.testing.assert_series_equal(target, pd.Series([1, NAN, 3], name="Y"))
    refusals = {"plant": "constant at 7", "spare": "empty", "remark": "'note 0'"}
    for name, message in refusals.items():
        with pytest.raises(InputError, match=message):
            target_column(mixed, name)


def test_encoder(mixed):
    saved = json.dumps(dataclasses.asdict(Encoder.fit(mixed)))
    encoder = Encoder(**json.loads(saved))
    assert encoder.columns == ["Load (kW)", "on", "shift"]
    assert list(encoder.left_out) == ["No", "plant", "spare", "remark"]
    rows = pd.DataFrame(
        {
            "SHIFT": ["night", "new", None],
            "on": [True, False, None],
            "load (kw)": [1, NAN, 3],
        }
    )
    expected = {
        "Load (kW)": [1, NAN, 3],
        "on": [1, 0, NAN],
        "shift=day": [0, 0, NAN],
        "shift=night": [1, 0, NAN],
    }
    assert_frame_equal(encoder.transform(rows), pd.DataFrame(expected))
    assert_frame_equal(encoder.transform(rows[:1]), pd.DataFrame(expected)[:1])
    with pytest.raises(InputError, match="no column 'on'"):
        encoder.transform(rows.drop(columns="on"))
    with pytest.raises(InputError, match="'on' holds the text 'maybe'"):
        encoder.transform(rows.assign(on="maybe"))


def test_encoder_tells_row_numbers_from_counts():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "row": rng.permutation(50),
            "count": rng.choice(999, 50, replace=False),
            "none": 1,
        }
    )
    assert Encoder.fit(frame).columns == ["count"]
    assert Encoder.fit(frame[["none"]]).transform(frame).shape == (50, 0)


def test_fill_short_gaps():
    frame = pd.DataFrame({"y": [NAN, 1, NAN, NAN, NAN, 5]})
    np.testing.assert_array_equal(
        fill_short_gaps(frame, limit=2)["y"], [NAN, 1, 1, 1, NAN, 5]
    )
    assert_frame_equal(fill_short_gaps(frame, limit=0), frame)


def test_repair_outliers_changes_only_spikes_and_accepts_a_new_level():
    values = np.random.default_rng(0).normal(size=300) + np.repeat([0, 100], 150)
    values[60] = 80
    repaired = repair_outliers(pd.DataFrame({"y": values, "site": "a"}))["y"].to_numpy()
    assert repaired[60] == values[59]
    assert set(np.flatnonzero(repaired != values)) <= {60, *range(150, 160)}


@pytest.mark.parametrize("repair", [fill_short_gaps, repair_outliers])
def test_repairs_never_look_ahead(repair):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_cauchy((120, 2))).mask(rng.random((120, 2)) < 0.4)
    whole = repair(frame)
    assert not whole.equals(frame)
    for end in range(1, 120, 7):
        assert_frame_equal(repair(frame[:end]), whole[:end])


def test_exported_text_stays_text(tmp_path):
    index = pd.Index(["@a", "b"], name="+i")
    frame = pd.DataFrame(
        {"=1+1": ["=2", "-x"], '负荷 "A"': [-1.5, 2], "mixed": [-3, "\t=4"]}, index
    )
    before = frame.copy()
    path = tmp_path / "out.csv"
    write_csv(frame, path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert pd.read_csv(path).to_dict("list") == {
        "'+i": ["'@a", "b"],
        "'=1+1": ["'=2", "'-x"],
        '负荷 "A"': [-1.5, 2],
        "mixed": ["-3", "'\t=4"],
    }
    assert_frame_equal(frame, before)
    assert frame.index.name == "+i"
    write_csv(frame.set_index("=1+1", append=True), path)
    assert pd.read_csv(path).iloc[0, :2].tolist() == ["'@a", "'=2"]
