"""Join a laboratory's results to the readings from when their samples were taken."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import bare_name, find_column, split_numbers
from ssa_lib.tables.labels import label_of
from ssa_lib.tables.numbers import as_float, decimal_mark
from ssa_lib.tables.reader import read_table
from ssa_lib.tables.times import read_time

REPORTED = "reported"  # the column that says when a row's results became known
_DIGITS = r"\d{1,3}([,.' ]\d{3})+([,.]\d+)?"  # with marks between the thousands
_OLDEST = 1.5  # usual steps: one, with room for a logger that is not punctual


def join_lab(
    readings: pd.DataFrame,
    lab: pd.DataFrame,
    sampled: Hashable,
    reported: Hashable = None,
    group: Hashable = None,
) -> pd.DataFrame:
    """The readings by their times, with each result on the last one before its sample.

    Results that share a row are averaged. A sample with no reading in about one step
    before it gets a row of its own, with blank readings. Text such as "<0.1" is no
    value, and a result without any value is skipped.

    Args:
        readings: Rows with times, as their index or in a column of times.
        lab: A row for each result. Its columns of numbers are joined.
        sampled: The column or index of `lab` that says when each sample was taken.
        reported: The one that says when its result was known. It becomes the column
            "reported", which has the latest time if results share a row.
        group: The column of both tables that names each row's batch.
    """
    readings = _by_time(readings)
    reading = dict(lab.attrs.get("reading", {}))
    lab = lab.reset_index(drop=lab.index.name in [None, *lab.columns])
    sampled = find_column(lab, sampled)
    reported = None if reported is None else find_column(lab, reported)
    lab_group = None if group is None else find_column(lab, group)
    results = _results(
        lab.drop(columns=[sampled, reported, lab_group], errors="ignore")
    )
    lab = lab.loc[results.index]
    added = [*results.columns] if reported is None else [*results.columns, REPORTED]
    for name in added:
        if name in readings or added.count(name) > 1:
            raise InputError(
                f"The readings and the laboratory's results would both give a column "
                f"{name!r}: rename or drop one of them."
            )

    zone = readings.index.tz
    taken = as_times(lab[sampled], reading, zone, earliest=True)
    rules = dict.fromkeys(results.columns, "mean")
    if reported is not None:
        known = as_times(lab[reported], reading, zone, earliest=False)
        if (known < taken).any():
            row = (known < taken).idxmax()
            raise InputError(
                f"The sample of {taken[row]} is reported at {known[row]}: "
                "a result cannot come before its sample, so correct one of the times."
            )
        results[REPORTED] = known
        rules[REPORTED] = "max"

    rows = pd.DataFrame({"time": readings.index.as_unit("ns"), "batch": ""})
    samples = pd.DataFrame({"time": taken, "batch": ""})
    if group is not None:
        group = find_column(readings, group)
        rows["batch"] = readings[group].map(label_of).to_numpy()
        samples["batch"] = _filled(lab[lab_group]).map(label_of)
    places = _places(rows.astype({"batch": str}), samples.astype({"batch": str}))

    alone = samples[places.isna()]
    own_rows = pd.DataFrame(index=alone.drop_duplicates().index)
    places = places.fillna(len(rows) + alone.groupby([*alone], sort=False).ngroup())
    if group is not None:
        spellings = dict(zip(rows["batch"], readings[group], strict=True))
        batches = lab.loc[own_rows.index, lab_group]
        own_rows[group] = [spellings.get(label_of(each), each) for each in batches]
    own_rows.index = pd.Index(taken[own_rows.index], name=readings.index.name)
    joined = pd.concat([readings, own_rows]) if len(own_rows) else readings.copy()
    for name, rule in rules.items():
        by_place = results[name].groupby(places.astype(int)).agg(rule)
        joined[name] = by_place.reindex(range(len(joined))).array
    if readings.index.is_monotonic_increasing:
        joined = joined.sort_index(kind="stable")
    joined.attrs = readings.attrs
    return joined


def join_lab_file(
    readings: pd.DataFrame,
    targets: list[Any],
    group: Any,
    lab: str,
    sampled: str,
    reported: str | None = None,
) -> pd.DataFrame:
    """`join_lab` for the targets in the file `lab`, whose clock is the readings'."""
    reading = readings.attrs.get("reading", {})
    clock = {
        name: reading[name] for name in ("dayfirst", "timezone") if name in reading
    }
    table = read_table(lab, time=sampled, **clock)
    wanted = {bare_name(name) for name in [*targets, group, reported] if name}
    columns = [label for label in table if bare_name(label) in wanted]
    if not any(bare_name(name) in map(bare_name, columns) for name in targets):
        raise InputError(
            f"{lab} has none of the targets {targets}: its columns are {list(table)}."
        )
    return join_lab(readings, table[columns], table.index.name, reported, group)


def _by_time(readings: pd.DataFrame) -> pd.DataFrame:
    from ssa_lib.sensors.clock import times_of  # which itself imports this package

    times = times_of(readings)
    if not isinstance(times, pd.DatetimeIndex):
        raise InputError(
            "The readings have no dates and times, which the samples are matched by: "
            "give them as the index, or read the file with time= (--time)."
        )
    return readings.drop(columns=[times.name], errors="ignore").set_axis(times)


def _results(lab: pd.DataFrame) -> pd.DataFrame:
    """The columns that are not all text, as floats, in the rows that have a value."""
    columns = {}
    for name, column in lab.items():
        values, text = split_numbers(column)
        if decimal_mark(map(str, text)) == ",":
            values = column.map(as_float).to_numpy(float)
        unread = column[np.isnan(values)].astype(str)
        if (digits := unread[unread.str.fullmatch(_DIGITS)]).size:
            raise InputError(
                f"The result {digits.iloc[0]!r} in {name!r} is not a plain number: "
                "read the laboratory's file with read_table, or take the marks out."
            )
        if text.empty or not np.isnan(values).all():
            columns[name] = values
    return pd.DataFrame(columns, lab.index).dropna(how="all")


def _filled(column: pd.Series) -> pd.Series:
    if column.hasnans:
        raise InputError(
            f"Row {column.isna().idxmax() + 1} of the laboratory's table has a value "
            f"but nothing in {column.name!r}: fill that in, or leave the value out."
        )
    return column


def as_times(
    column: pd.Series, reading: dict[str, Any], zone: Any, earliest: bool
) -> pd.Series:
    """A column as times in the readings' zone.

    Text is read with `read_table`'s options in `reading`, which gains the order of day
    and month. In the hour that repeats in autumn, a time is its `earliest` or latest.
    """
    if column.empty:
        return pd.Series(pd.DatetimeIndex([], tz=zone).as_unit("ns"), column.index)
    if _filled(column).dtype.kind == "M":
        times = pd.DatetimeIndex(column)
    else:
        name = str(column.name)
        order = reading.get("dayfirst"), reading.get("date_format")
        try:
            cells = column.map(str).to_frame(name)
            # Results are listed in any order, so theirs shows no day's start.
            dated, options = read_time(cells, name, *order, [], day_start="00:00")
        except InputError as error:
            raise InputError(f"{error} Those are options of read_table.") from None
        reading |= options
        times = dated.index
    if times.tz is None and reading.get("timezone"):
        summer = np.full(len(times), earliest)
        times = times.tz_localize(reading["timezone"], summer, "shift_forward")
    if (times.tz is None) != (zone is None):
        raise InputError(
            f"The zone of the readings is {zone} and that of {column.name!r} is "
            f"{times.tz}: give both a zone with timezone= (--timezone), or neither."
        )
    times = times if zone is None else times.tz_convert(zone)
    return pd.Series(times.as_unit("ns"), column.index)


def _places(rows: pd.DataFrame, samples: pd.DataFrame) -> pd.Series:
    """The position of each sample's reading, or NaN. Both have a time and a batch."""
    rows = rows.assign(place=rows.index, read=rows["time"]).dropna()
    rows = rows.sort_values("time", kind="stable")
    intervals = rows.drop_duplicates(["time", "batch"]).groupby("batch")["time"].diff()
    step = intervals.median() if intervals.count() else pd.Timedelta(1)
    samples = samples.sort_values("time")
    found = pd.merge_asof(
        samples, rows, on="time", by="batch", tolerance=_OLDEST * step
    )
    # A step after the last reading, a sample belongs to one that is still to come.
    too_late = found["time"] >= rows["time"].max() + step
    return found["place"].mask(too_late).set_axis(samples.index).sort_index()
