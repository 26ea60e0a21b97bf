"""Sheets with a day in each row, and a column for each time of day."""

import re

import numpy as np
import pandas as pd

from ssa_lib.tables.numbered_hours import OVERTIME, require_no_short_day
from ssa_lib.tables.repairs import Finding

MINUTES_A_DAY = 24 * 60
POINTS_A_DAY = (24, 48, 96, 144, 288)
LONG_DAY_HOURS = 25  # when the clocks go back
MIN_CLOCK_COLUMNS = 8  # fewer, such as readings at 09:00 and 15:00, are variables
SUMMARY_TOLERANCE = 0.005  # a sheet's totals and means are rounded

# 0:15, 00:15-00:30, 1:15 PM
_CLOCK_NAME = re.compile(r"\D*(\d\d?):(\d\d)(?::00)? ?([ap]m)?(?: ?[-~].*)?", re.I)
_HHMM_NAME = re.compile(r"\D*(\d\d)_?(\d\d)")  # T0015
_HOUR_NAME = re.compile(
    r"(?:he?|hh|hr|hour(?:.?ending)?|period|point|slot|interval|时[段刻]|第)?"
    r"[ _]?(\d+) ?[h时点]?",
    re.I,
)
# T1 to T24 may well be thermometers, so these count only for a finer step.
_POINT_NAME = re.compile(r"[tpv]_?(\d+)", re.I)


def _matches(frame: pd.DataFrame, form: re.Pattern[str]) -> dict[str, re.Match[str]]:
    found = {name: form.fullmatch(name) for name in frame.columns}
    return {name: match for name, match in found.items() if match}


def _minutes(hour: str, minute: str, half_of_day: str | None = None) -> int:
    hours = int(hour)
    if half_of_day:
        hours = hours % 12 + (12 if half_of_day.lower() == "pm" else 0)
    return 60 * hours + int(minute)


def _clock_columns(frame: pd.DataFrame, form: re.Pattern[str]) -> pd.Series | None:
    """The minutes since midnight of columns that are named by the clock."""
    found = _matches(frame, form)
    if len(found) < MIN_CLOCK_COLUMNS:
        return None
    minutes = np.array([_minutes(*match.groups()) for match in found.values()])
    minutes[-1] = minutes[-1] or MINUTES_A_DAY  # 00:00 after 23:45
    steps = np.diff(minutes)
    whole_day = (steps * len(minutes) == MINUTES_A_DAY).all()
    # Without its colon, 1100 may be a wavelength.
    if whole_day or (form is _CLOCK_NAME and (steps > 0).all()):
        return pd.Series(minutes, list(found))
    return None


def _numbered_columns(
    frame: pd.DataFrame, form: re.Pattern[str], counts: tuple[int, ...]
) -> pd.Series | None:
    """The same for columns numbered from 0, or from 1 as hour-ending stamps are."""
    found = _matches(frame, form)
    numbers = np.array([int(match[1]) for match in found.values()])
    points = 24 if len(numbers) == LONG_DAY_HOURS else len(numbers)
    if points not in counts or numbers[0] > 1 or (np.diff(numbers) != 1).any():
        return None
    return pd.Series(numbers * MINUTES_A_DAY // points, list(found))


def _times_of_day(frame: pd.DataFrame) -> pd.Series | None:
    attempts = [
        _clock_columns(frame, _CLOCK_NAME),
        _clock_columns(frame, _HHMM_NAME),
        _numbered_columns(frame, _HOUR_NAME, POINTS_A_DAY),
        _numbered_columns(frame, _POINT_NAME, POINTS_A_DAY[1:]),
    ]
    return next((minutes for minutes in attempts if minutes is not None), None)


def _is_summary(column: pd.Series, points: pd.DataFrame) -> bool:
    """Whether this is each day's total, energy, mean, peak or trough."""
    if column.dtype.kind not in "if":
        return False
    numbers = points.select_dtypes("number")
    mean = numbers.mean(axis=1)
    highest = numbers.max(axis=1)
    lowest = numbers.min(axis=1)
    summaries = [
        numbers.sum(axis=1),
        24 * mean,
        mean,
        highest,
        lowest,
        highest - lowest,
    ]
    return any(
        np.isclose(column, summary, rtol=SUMMARY_TOLERANCE).mean() > 0.5
        for summary in summaries
    )


def one_time_a_row(
    frame: pd.DataFrame, timezone: str | None, repairs: list[Finding]
) -> pd.DataFrame:
    """A sheet of days as one column, `value`. Its other columns hold for all day."""
    days = frame.index
    if not isinstance(days, pd.DatetimeIndex):
        return frame
    minutes = _times_of_day(frame)
    if minutes is None or not days.is_normalized:
        return frame
    points = frame[minutes.index]
    daily = frame.drop(columns=minutes.index)
    for name in list(daily.columns):
        if _is_summary(daily[name], points):
            action = "left out: it would give away the day's later readings"
            repairs.append((name, "a summary of each day", len(daily), action))
            daily = daily.drop(columns=name)

    rows = daily.iloc[np.repeat(np.arange(len(daily)), len(minutes))]
    name = "value"
    while name in rows:
        name += "_"
    rows.insert(0, name, points.to_numpy().ravel())
    offsets = np.tile(minutes.to_numpy(), len(daily))
    since_midnight = offsets.clip(max=MINUTES_A_DAY).astype("timedelta64[m]")
    rows = rows.set_axis((rows.index + since_midnight).rename("time"))
    finding = f"a day in each row, from {minutes.index[0]} to {minutes.index[-1]}"
    action = f"read as one column, whose first row is at {rows.index[0]}"
    repairs.append((name, finding, len(frame), action))
    overtime = offsets.astype("timedelta64[m]") - since_midnight
    in_day = offsets <= MINUTES_A_DAY
    read = rows[name].notna().to_numpy()
    if not timezone and minutes.iloc[0] > 0:
        require_no_short_day(rows.index[read])
    if (read & ~in_day).any():
        rows[OVERTIME] = overtime
    return rows[in_day | read]
