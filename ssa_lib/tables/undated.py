"""Calendars that give no dates: a month and a day with no year, or a decimal year.

They stay ordinary columns, so their rows must be steps with none left out.
"""

import re

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import columns_of_kind
from ssa_lib.tables.counters import direction, falling_counter
from ssa_lib.tables.numeric_times import YEARS, time_part
from ssa_lib.tables.unread_times import GAP

# The days before each month, in a common year
DAYS_BEFORE = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30])
LAST_WEEKDAY = 7  # a `day` that goes no higher may be the day of the week
DAYS_A_UNIT = {"day": 1, "hour": 1 / 24, "minute": 1 / 1440}
# The hundredths in 2019.01 to 2019.12, and in 2019.1 to 2019.4
NUMBERED_PERIODS = (np.arange(1, 13), np.arange(10, 50, 10))
_DECIMAL_YEAR = re.compile(
    r"((dec|frac)[a-z]*.?)?(year|yr|date|time)(.?(dec|frac)[a-z]*)?"
    r"|month|monat|quarter|period|年月|月份",
    re.I,
)


def _moves_in_a_year(frame: pd.DataFrame) -> tuple[str, np.ndarray] | None:
    """The column of days, and the days from row to row by the shorter way round."""
    month = time_part(frame, "month")
    day = time_part(frame, "day")
    if month is None or day is None or day.max() <= LAST_WEEKDAY:
        return None
    days = month.map(dict(enumerate(DAYS_BEFORE, start=1)))
    for part, length in DAYS_A_UNIT.items():
        values = time_part(frame, part)
        if values is not None:
            days = days + length * values
    moves = (days.diff() + 365 / 2) % 365 - 365 / 2
    # 29 February has the number of 1 March, so a move between them is a day short.
    leap_day = (month == 2) & (day == 29)
    moves += (leap_day.shift(fill_value=False) & (month == 3)).astype(int)
    moves -= (leap_day & (month.shift() == 3)).astype(int)
    return str(day.name), moves.round(9).to_numpy()


def _moves_in_years(frame: pd.DataFrame) -> tuple[str, np.ndarray] | None:
    """The column of decimal years, and the years from row to row."""
    for name in filter(_DECIMAL_YEAR.fullmatch, columns_of_kind(frame, "f")):
        years, fractions = np.divmod(frame[name], 1)
        if not (years.dropna().isin(YEARS).all() and fractions.any()):
            continue
        hundredths = (100 * fractions).round(6)
        for periods in NUMBERED_PERIODS:
            if hundredths.dropna().isin(periods).all():
                fractions = hundredths / periods[-1]
        return name, (years + fractions).diff().to_numpy()
    return None


def require_unbroken(frame: pd.DataFrame) -> None:
    """Refuse to take rows as steps where such a calendar shows that they are not."""
    found = _moves_in_a_year(frame) or _moves_in_years(frame)
    if found is None:
        return
    name, moves = found
    rows = np.flatnonzero(abs(moves) > 0)
    way = direction(moves[rows])
    if not way:
        return  # the rows are cases, not a series
    step = np.median(abs(moves[rows]))
    breaks = rows[(way * moves[rows] > GAP * step) | (way * moves[rows] < 0)]
    if len(breaks):
        fault = f"has a gap or turns back at row {breaks[0] + 1}"
    elif way < 0 and not falling_counter(frame):
        fault = "runs backwards"
    else:
        return
    raise InputError(
        f"The calendar in column {name!r} {fault}, and gives no whole dates: "
        "add a column of dates, or `year` beside `month` and `day`, "
        'or give time="" (--time "") to take rows as steps.'
    )
