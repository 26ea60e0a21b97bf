"""Putting rows in the order of their times."""

import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.repairs import Finding, copied_rows


def in_order(
    frame: pd.DataFrame, timezone: str | None, sort: bool, repairs: list[Finding]
) -> pd.DataFrame:
    """Oldest first, with identical rows at one time collapsed."""
    times = frame.index
    if not isinstance(times, pd.DatetimeIndex):
        return frame.reset_index(drop=True)
    if not times.is_monotonic_increasing:
        backward = int((times[1:] < times[:-1]).sum())
        forward = int((times[1:] > times[:-1]).sum())
        finding = "rows earlier than the row above"
        repairs.append((times.name, finding, backward, "sorted by time"))
        if backward > forward:
            # Reversed, a newest-first file has the autumn's repeated hour in order.
            frame = frame[::-1]
    if timezone:
        frame = _in_zone(frame, timezone)
    frame = frame.sort_index(kind="stable")
    copies = copied_rows(frame)
    if copies.any():
        finding = "identical duplicate rows"
        repairs.append((times.name, finding, int(copies.sum()), "collapsed"))
        return frame[~copies]
    return frame


def _in_zone(frame: pd.DataFrame, timezone: str) -> pd.DataFrame:
    try:
        if frame.index.tz:
            return frame.tz_convert(timezone)
        return frame.tz_localize(timezone, ambiguous="infer")
    except (ValueError, KeyError) as error:
        # Leave out pandas' advice, which names options that `read_table` lacks.
        first_sentence = str(error).split(". ")[0]
        reason = first_sentence.split(", try")[0]
        raise InputError(
            f"timezone={timezone!r} (--timezone) does not fit ({reason}): "
            "name the clock's zone."
        ) from error
