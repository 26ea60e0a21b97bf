"""Laboratory results land on the readings from when their samples were taken."""

import numpy as np
import pandas as pd
import pytest

import ssa_lib as ssa
from ssa_lib.tables import REPORTED


def at(clock):
    return pd.Timestamp(f"2024-02-01 {clock}")


HOURS = pd.DatetimeIndex([at(f"{hour}:00") for hour in (8, 9, 10, 11, 15, 16)])
READINGS = pd.DataFrame({"feed": range(6)}, HOURS.rename("time"))
FILE = """\
known;taken;sample;y;z
01.02.2024 12:00;01.02.2024 08:10;S1;1,5;3
01.02.2024 13:00;01.02.2024 08:10;S2;2,5;<0,1
01.02.2024 14:00;01.02.2024 09:47;S3;n/a;4,5
;01.02.2024 10:00;S4;;
pending;01.02.2024 11:00;S5;pending;
"""


def lab(*clocks, **columns):
    values = np.arange(1.0, len(clocks) + 1)
    return pd.DataFrame({"taken": map(at, clocks), "y": values} | columns)


def landed(joined, name="y"):
    return {f"{time:%H:%M}": value for time, value in joined[name].dropna().items()}


def test_a_result_lands_on_the_last_reading_at_or_before_its_sample():
    joined = ssa.join_lab(READINGS, lab("10:00", "8:59", "12:10", "16:59"), "taken")
    assert landed(joined) == {"08:00": 2, "10:00": 1, "11:00": 3, "16:00": 4}
    assert joined.drop(columns="y").equals(READINGS)


def test_a_sample_without_a_reading_gets_its_own_row():
    results = lab("17:00", "7:59", "12:40", "12:40")
    joined = ssa.join_lab(READINGS, results, "taken")
    assert landed(joined) == {"07:59": 2, "12:40": 3.5, "17:00": 1}
    assert joined["feed"].isna().equals(joined["y"].notna())
    assert joined.index.is_monotonic_increasing


@pytest.mark.parametrize("n_rows", [0, 1])
def test_too_few_readings_to_show_a_step(n_rows):
    joined = ssa.join_lab(READINGS[:n_rows], lab("8:00", "8:10"), "taken")
    assert landed(joined) == {"08:00": 1, "08:10": 2}
    assert len(joined) == 2


def test_order_and_attrs_are_kept_and_a_column_of_times_becomes_the_index():
    readings = READINGS.iloc[[2, 0, 5, 1, 3, 4]].reset_index()
    readings.attrs = {"reading": {"dayfirst": True}}
    joined = ssa.join_lab(readings, lab("9:30", "7:00"), "taken")
    assert joined["feed"].tolist()[:6] == [2, 0, 5, 1, 3, 4]
    assert landed(joined) == {"09:00": 1, "07:00": 2}
    assert joined.attrs == readings.attrs
    assert list(joined) == ["feed", "y"]
    assert list(readings) == ["time", "feed"]


def test_a_result_keeps_to_its_batch():
    readings = pd.concat([READINGS.assign(run=1), READINGS[:2].assign(run=2)])
    results = lab("8:30", "8:30", "11:00", run=["2", "1", "2"])
    joined = ssa.join_lab(readings, results, "taken", group="run")
    assert landed(joined[joined["run"] == 1]) == {"08:00": 2}
    assert landed(joined[joined["run"] == 2]) == {"08:00": 1, "11:00": 3}
    assert joined["feed"].isna().sum() == 1


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_a_laboratory_file_as_read_table_gives_it(tmp_path, zone):
    path = tmp_path / "lab.csv"
    path.write_text(FILE)
    results = ssa.read_table(path, time="taken", dayfirst=True, timezone=zone)
    joined = ssa.join_lab(READINGS.tz_localize(zone), results, "taken", "known")
    assert list(joined) == ["feed", "y", "z", REPORTED]
    assert landed(joined) == {"08:00": 2}
    assert landed(joined, "z") == {"08:00": 3, "09:00": 4.5}
    known = joined[REPORTED].dropna().dt.tz_localize(None)
    assert known.tolist() == [at("13:00"), at("14:00")]


def test_result_times_are_read_in_the_order_that_sample_times_show():
    results = pd.DataFrame({"y": [1, 2], "known": "02/02/2024 12:00"})
    results["taken"] = ["31/01/2024 08:00", "01/02/2024 09:00"]
    results.loc[0, "known"] = "01/02/2024 07:00"
    joined = ssa.join_lab(READINGS, results.set_index("known"), "taken", "known")
    assert joined[REPORTED].iloc[0] == at("7:00")
    assert joined.loc[at("9:00"), "y"] == 2


def test_zones_may_differ():
    results = pd.DataFrame({"taken": ["2024-02-01T18:30+09:00"], "y": [1]})
    joined = ssa.join_lab(READINGS.tz_localize("UTC"), results, "taken")
    assert landed(joined) == {"09:00": 1}


@pytest.mark.parametrize("n_rows", [0, 1])
def test_only_pending_results_add_nothing(n_rows):
    results = lab("7:00", y=np.nan, known=np.nan, run="A")[:n_rows]
    joined = ssa.join_lab(READINGS.assign(run="A"), results, "taken", "known", "run")
    assert joined.index.equals(HOURS)
    assert joined[["y", REPORTED]].isna().all(axis=None)
    assert joined[REPORTED].dtype.kind == "M"


@pytest.mark.parametrize(
    ("readings", "columns", "message"),
    [
        (READINGS, {"known": pd.NaT}, "Row 1 .* nothing in 'known'"),
        (READINGS, {"taken": [None]}, "nothing in 'taken'"),
        (READINGS, {"known": at("8:59")}, "cannot come before its sample"),
        (READINGS, {"known": "soon"}, "'soon', which is not a date"),
        (READINGS, {"taken": ["01/02/2024 09:00"]}, "options of read_table"),
        (READINGS, {"feed": 1}, "column 'feed'"),
        (READINGS.assign(reported=1), {}, "column 'reported'"),
        (READINGS.tz_localize("UTC"), {}, "give both a zone"),
        (READINGS, {"known": at("12:00Z")}, "give both a zone"),
        (READINGS.reset_index(drop=True), {}, "no dates and times"),
    ],
)
def test_what_cannot_be_joined_is_refused(readings, columns, message):
    results = lab("9:00", **{"known": at("12:00")} | columns)
    with pytest.raises(ssa.InputError, match=message):
        ssa.join_lab(readings, results, "taken", "known")


def test_a_result_with_marks_between_its_thousands_is_not_lost():
    times = pd.date_range("2024", periods=3, freq="h")
    lab = pd.DataFrame({"taken": times, "y": ["1,250", "980", "1,010"]})
    with pytest.raises(ssa.InputError, match="'1,250' in 'y' is not a plain number"):
        ssa.join_lab(pd.DataFrame({"feed": [1, 2, 3]}, times), lab, "taken")
