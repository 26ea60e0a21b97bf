"""Putting rows in the order of their times."""

import pandas as pd

from ssa_lib.tables.clock_changes import have_readings, instants
from ssa_lib.tables.counters import falling_counter
from ssa_lib.tables.numbered_hours import OVERTIME, require_no_short_day
from ssa_lib.tables.repairs import Finding, copied_rows


def in_order(
    frame: pd.DataFrame,
    timezone: str | None,
    hour_25: str | None,
    sort: bool,
    repairs: list[Finding],
) -> pd.DataFrame:
    """In its zone; and if `sort`, oldest first with identical rows collapsed."""
    times = frame.index
    if not isinstance(times, pd.DatetimeIndex):
        counter = falling_counter(frame) if sort else None
        if counter:
            repairs.append((counter, "newest row first", len(frame), "reversed"))
            frame = frame[::-1]
        return frame.reset_index(drop=True)

    backward = int((times[1:] < times[:-1]).sum())
    forward = int((times[1:] > times[:-1]).sum())
    # Reversed, a newest-first file has the autumn's repeated hour in order.
    way = -1 if backward > forward else 1
    frame = frame[::way]
    if timezone:
        frame = _in_zone(frame, timezone, hour_25, repairs)
    elif OVERTIME in frame:
        readings = frame.drop(columns=OVERTIME)
        require_no_short_day(frame.index[have_readings(readings)])
    frame = frame.drop(columns=OVERTIME, errors="ignore")
    if not sort:
        return frame[::way]

    if backward:
        finding = "rows earlier than the row above"
        repairs.append((times.name, finding, backward, "sorted by time"))
    frame = frame.sort_index(kind="stable")
    copies = copied_rows(frame)
    if copies.any():
        finding = "identical duplicate rows"
        repairs.append((times.name, finding, int(copies.sum()), "collapsed"))
        return frame[~copies]
    return frame


def _in_zone(
    frame: pd.DataFrame, timezone: str, hour_25: str | None, repairs: list[Finding]
) -> pd.DataFrame:
    times = instants(frame, timezone, hour_25)
    skipped = times.isna()
    if skipped.any():
        finding = "blank rows in the hour that the clocks skip"
        repairs.append((times.name, finding, int(skipped.sum()), "skipped"))
    return frame.set_axis(times)[~skipped]
