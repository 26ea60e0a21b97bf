"""Days that do not start at midnight, and years that do not start in January.

A plant's day may run from 08:00 to 07:00 under one date, and an hour-ending one from
01:00 to 00:00. Only the order of the rows shows it, so this comes before sorting.
"""

import re

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.counters import direction
from ssa_lib.tables.numbered_hours import DAY
from ssa_lib.tables.numeric_times import time_part
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.stamps import Times

MIDNIGHT = pd.Timedelta(0)
NOON = pd.Timedelta(hours=12)
MONTHS = 12
_START = re.compile(r"-?([01]?\d|2[0-3]):[0-5]\d")


def _as_text(start: pd.Timedelta) -> str:
    sign = "-" if start < MIDNIGHT else ""
    return sign + f"{pd.Timestamp(0) + abs(start):%H:%M}"


def _checked(day_start: object) -> pd.Timedelta:
    if not isinstance(day_start, str) or not _START.fullmatch(day_start):
        raise InputError(
            f"day_start={day_start!r} (--day-start) is not allowed: give a time such "
            "as '08:00', or '-04:00' for four hours before the date's midnight."
        )
    return pd.Timedelta(f"{day_start}:00")


def _start_shown(dates: pd.DatetimeIndex, clocks: pd.TimedeltaIndex) -> pd.Timedelta:
    """When the days start, if most of them pass midnight and keep their date."""
    rows = pd.DataFrame({"date": dates, "clock": clocks})
    moves = np.sign(np.diff((dates + clocks).asi8))
    if moves.sum() < 0:  # newest first
        rows = rows[::-1]
    same_date = rows["date"] == rows["date"].shift()
    falls = -rows["clock"].diff()[same_date]
    past_midnight = rows["date"][falls.index[falls >= NOON]].unique()
    if len(past_midnight) < dates.nunique() / 2:
        return MIDNIGHT

    firsts = rows[~same_date & rows["date"].isin(past_midnight)]
    start = firsts["clock"].min().floor("min") % DAY
    # Rows that were shuffled, or sorted as text, are in no better order for it.
    since_start = (rows["clock"] - start) % DAY
    still_falls = since_start.diff()[same_date] < MIDNIGHT
    explains = still_falls.sum() < (falls > MIDNIGHT).sum() / 2
    return start if explains else MIDNIGHT


def on_their_own_dates(
    name: str, times: Times, day_start: str | None, repairs: list[Finding]
) -> tuple[pd.DatetimeIndex, str | None]:
    """The times by the calendar, and the `day_start` that was given or found."""
    index = times.index
    if day_start is None and index.is_monotonic_increasing:
        return index, None
    clocks = index - index.normalize()
    clocks = clocks.where(~np.broadcast_to(times.at_24, len(index)), DAY)
    if day_start is None:
        start = _start_shown(index - clocks, clocks)
        if start == MIDNIGHT:
            return index, None
        day_start = _as_text(start)
        if start > NOON:
            raise InputError(
                f"The days of column {name!r} start at {day_start} and pass midnight "
                f"under one date: give day_start={day_start!r} (--day-start) if it is "
                f"the evening's date, or {_as_text(start - DAY)!r} "
                f"(--day-start={_as_text(start - DAY)}) if it is the morning's."
            )

    start = _checked(day_start)
    days_later = (clocks < start).astype(int)
    if start < MIDNIGHT:
        days_later -= clocks >= start + DAY
    if days_later.any():
        finding = f"days that start at {day_start}"
        n_moved = int(np.count_nonzero(days_later))
        repairs.append((name, finding, n_moved, "given their own dates"))
    return index + days_later.astype("timedelta64[D]"), day_start


def require_calendar_years(parts: pd.DataFrame) -> None:
    """Refuse months that follow one another past December under one year."""
    year = time_part(parts, "year")
    month = time_part(parts, "month")
    if year is None or month is None:
        return
    months_on = (month.diff() + MONTHS / 2) % MONTHS - MONTHS / 2
    in_turn = direction(months_on[months_on.abs() > 0].to_numpy())
    new_year = (month.diff().abs() == MONTHS - 1) & (year.diff() == 0)
    # Stacked series also go back to January, but then have each month again.
    runs = (MONTHS * year + month)[months_on != 0]
    if in_turn and new_year.any() and runs.is_unique:
        raise InputError(
            f"Column {year.name!r} keeps {year[new_year].iloc[0]:.0f} from December to "
            "January, as a fiscal year does: write each month's calendar year there, "
            'or give time="" (--time "") to take rows as steps.'
        )
