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
_FEWEST_DAYS = 2  # that pass midnight: one may only have a late entry
_AFTER_MIDNIGHT = "00:01"  # the start of a day whose last row is at 00:00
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
    """When the days start, if the rows pass midnight and keep their date."""
    rows = pd.DataFrame({"date": dates, "clock": clocks})
    moves = np.sign(np.diff((dates + clocks).asi8))
    # Two rows a day may move as often back as forth, and then the dates decide.
    is_newest_first = moves.sum() < (-1 if dates[0] < dates[-1] else 0)
    if is_newest_first:
        rows = rows[::-1]
    same_date = rows["date"] == rows["date"].shift()
    falls = -rows["clock"].diff()[same_date]
    past_midnight = rows["date"][falls.index[falls >= NOON]].unique()
    if len(past_midnight) < min(_FEWEST_DAYS, dates.nunique() / 2):
        return MIDNIGHT

    firsts = rows[~same_date & rows["date"].isin(past_midnight)]
    start = firsts["clock"].min().floor("min") % DAY
    # Rows that were shuffled, or sorted as text, are in no better order for it.
    since_start = (rows["clock"] - start) % DAY
    still_falls = since_start.diff()[same_date] < MIDNIGHT
    explains = still_falls.sum() < (falls > MIDNIGHT).sum() / 2
    return start if explains else MIDNIGHT


def _found_day_start(
    name: str, dates: pd.DatetimeIndex, clocks: pd.TimedeltaIndex
) -> str | None:
    """00:00 after 23:00 is 24:00. Other rows past midnight may belong to either day."""
    start = _start_shown(dates, clocks)
    if start == MIDNIGHT:
        return None
    if start < NOON and (clocks[clocks < start] == MIDNIGHT).all():
        return _AFTER_MIDNIGHT
    raise InputError(
        f"The rows of column {name!r} run from {_as_text(start)} past midnight under "
        f"one date: give read_table day_start={_as_text(start)!r} (--day-start) if "
        f"that is the date on which they start, {_as_text(start - DAY)!r} if they end "
        "on it, or '00:00' if each row has its own date."
    )


def on_their_own_dates(
    name: str, times: Times, day_start: str | None, repairs: list[Finding]
) -> tuple[pd.DatetimeIndex, str | None]:
    """The times by the calendar, and the `day_start` that was given or found."""
    index = times.index
    local = index if times.local is None else times.local
    if day_start is None and (local.tz or index.is_monotonic_increasing):
        return index, None
    clocks = local - local.normalize()
    clocks = clocks.where(~np.broadcast_to(times.at_24, len(index)), DAY)
    if day_start is None:
        day_start = _found_day_start(name, local - clocks, clocks)
    if day_start is None:
        return index, None

    start = _checked(day_start)
    if start == MIDNIGHT:
        return index, day_start
    if local.tz or (local.is_normalized and local.nunique() > 1):
        raise InputError(
            f"day_start={day_start!r} (--day-start) needs local times of day, "
            f"but column {name!r} has {index[0]}: leave it out."
        )
    days_later = (clocks < start).astype(int)
    if start < MIDNIGHT:
        days_later -= clocks >= start + DAY
    if days_later.any():
        n_moved = int(np.count_nonzero(days_later))
        finding = "rows under the date of the day before or after"
        repairs.append((name, finding, n_moved, "given their own dates"))
    return index + days_later.astype("timedelta64[D]"), day_start


def require_calendar_years(parts: pd.DataFrame) -> None:
    """Refuse months that follow one another past December under one year."""
    year = time_part(parts, "year")
    month = time_part(parts, "month")
    if year is None or month is None:
        return
    months_on = (month.diff() + MONTHS / 2) % MONTHS - MONTHS / 2
    way = direction(months_on[months_on.abs() > 0].to_numpy())
    new_year = (way * months_on > 0) & (way * month.diff() < 0)
    unchanged = new_year & (year.diff() == 0)
    # Stacked series also go back to January, but then have each month again.
    runs = (MONTHS * year + month)[months_on != 0]
    if unchanged.sum() >= max(1, new_year.sum() / 2) and runs.is_unique:
        raise InputError(
            f"Column {year.name!r} keeps {year[unchanged].iloc[0]:.0f} past December, "
            "as a fiscal year does: write each month's calendar year there, "
            'or give time="" (--time "") to take rows as steps.'
        )
