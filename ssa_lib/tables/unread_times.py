"""Notice a column that holds times in a form that is not known."""

import re

import numpy as np
import pandas as pd

from ssa_lib.tables.columns import columns_of_kind
from ssa_lib.tables.counters import DURATION, direction, is_counter_name, moves
from ssa_lib.tables.labels import MAX_CATEGORIES
from ssa_lib.tables.numeric_times import (
    DATE_NAME,
    YEARS,
    numeric_dates,
    sample,
    time_part,
)
from ssa_lib.tables.stamps import MONTH, fits_format

GAP = 1.5  # times the usual move of a clock: nearer to two steps than to one
_FEWEST_TIMES = 10  # fewer numbers may be evenly spaced by chance
_SMALLEST_DATE = 190001
_UNEVEN_MONTHS = 0.1  # by which their lengths differ
_MINUTE = pd.Timedelta(minutes=1)

_YEAR = r"(?<!\d)(?:19|20)\d\d(?!\d)"
# Under any name: two numbers and a clock, a month with a number, or a bare full date.
_ANY_TIME = re.compile(
    r"\d+\D+\d+\D+\d\d?:\d\d|\d:\d\d\D+\d+\D+\d"
    rf"|^\d+\W*{MONTH}\W*\d*$|^{MONTH}\W*\d+$"
    rf"|^{_YEAR}[\W_]+\d\d?[\W_]+\d\d?(?!\d)|^\d\d?[\W_]+\d\d?[\W_]+{_YEAR}",
    re.I,
)
# Under a time's name: a year, two numbers, or the digits of a date such as 310120.
_NAMED_TIME = re.compile(rf"{_YEAR}|\d\D+\d|{MONTH}", re.I)
_QUANTITY = re.compile(r"[-+]?[\d.,]+(?:e[-+]?\d+)? ?[a-z]{0,7}", re.I)  # 1.5 h
_DATE_DIGITS = re.compile(r"\d{5,14}|\d\d:\d\d\.0")  # Excel may save only 30:00.0
_MONTH_NAME = re.compile(r"month|monat|mois|mes|date|datum|fecha", re.I)
_MONTH_DOT_YEAR = re.compile(r"\d\d?\.(19|20)\d\d?")  # as a number, 1.2020 is 1.202
_PARTS = {  # the values that may follow a year, by their codes in a format
    "%m": range(1, 13),
    "%d": range(1, 32),
    "%H": range(25),
    "%M": range(60),
}
_FISCAL_YEAR = re.compile(r"(fiscal|financial|water).?(year|yr)|fy|财年", re.I)
_DATE_ALONE = re.compile(r"date(.?time)?|datum|fecha|日期", re.I)


def _has_gaps(column: pd.Series) -> bool:
    """Whether a clock with no date skips steps, which rows as steps would hide."""
    changes = moves(column)
    way = direction(changes)
    steps = changes[way * changes > 0] * way
    return bool(way and steps.max() > GAP * np.median(steps))


def _looks_like_time(cell: str, name: str) -> bool:
    if _DATE_ALONE.fullmatch(name) and _DATE_DIGITS.fullmatch(cell):
        return True
    if _MONTH_NAME.fullmatch(name) and _MONTH_DOT_YEAR.fullmatch(cell):
        return True
    if DURATION.fullmatch(cell):
        return False
    named = is_counter_name(name) or DATE_NAME.search(name) or _DATE_ALONE.match(name)
    if named and not _QUANTITY.fullmatch(cell) and _NAMED_TIME.search(cell):
        return True
    return bool(_ANY_TIME.search(cell))


def unread_time(frame: pd.DataFrame) -> str | None:
    """The first column that seems to hold the rows' times."""
    for name in frame.columns:
        column = frame[name]
        named = _DATE_ALONE.fullmatch(name) or _MONTH_NAME.fullmatch(name)
        if column.dtype.kind != "O" and not named:
            continue
        # A few values that repeat are labels, and a single date is the export's.
        most_labels = 1 if _DATE_ALONE.fullmatch(name) else MAX_CATEGORIES
        if column.nunique() <= min(most_labels, len(column) / 2):
            continue
        cells = [str(cell).strip() for cell in sample(column).tolist()]
        if np.mean([_looks_like_time(cell, name) for cell in cells]) > 0.5:
            return name
        is_clock = name.lower() == "time" and DURATION.fullmatch(cells[0])
        if is_clock and _has_gaps(column):
            return name
    return None


def unnamed_time(frame: pd.DataFrame) -> str | None:
    """Whole numbers that, read as times, go on by equal steps of a minute or more.

    They must also cross a month's end, or leap, as a serial number does not.
    """
    for name in columns_of_kind(frame, "i"):
        numbers = frame[name].drop_duplicates()
        if len(numbers) < _FEWEST_TIMES or numbers.min() < _SMALLEST_DATE:
            continue
        text = numeric_dates(numbers, chosen=True, first=True)
        if text is None or (numbers.diff().abs() == 1).sum() == len(numbers) - 1:
            continue
        steps = pd.to_datetime(text, format="mixed", errors="coerce").diff()
        usual = steps.median()
        is_regular = (abs(steps / usual - 1) < _UNEVEN_MONTHS).mean() > 1 / 2
        if steps.count() == len(steps) - 1 and is_regular and not usual % _MINUTE:
            return name
    return None


def fiscal_year(frame: pd.DataFrame) -> str | None:
    """A column of fiscal years that, with one of months, gives each row its time."""
    month = time_part(frame, "month")
    if month is None:
        return None
    for name in filter(_FISCAL_YEAR.fullmatch, frame.columns):
        if pd.MultiIndex.from_arrays([frame[name], month]).is_unique:
            return name
    return None


def _clock_format(column: pd.Series) -> str | None:
    cell = str(column.iloc[0])
    forms = (form for form in ("%H:%M", "%H:%M:%S") if fits_format(cell, form))
    return next(forms, None)


def unread_parts(frame: pd.DataFrame) -> dict[str, str]:
    """Columns that count like a year, its months and so on, each with its format.

    Whatever their names, together they give each row its own time, in order.
    """
    for place, year in enumerate(frame.columns):
        if frame[year].dtype.kind != "i" or not frame[year].isin(YEARS).all():
            continue
        parts = {year: "%Y"}
        for name, code in zip(frame.columns[place + 1 :], _PARTS, strict=False):
            if frame[name].isin(_PARTS[code]).all():
                parts[name] = code
            elif code == "%H" and (form := _clock_format(frame[name])):
                parts[name] = form
            else:
                break
            times = pd.MultiIndex.from_frame(frame[list(parts)])
            in_order = times.is_monotonic_increasing or times.is_monotonic_decreasing
            # Two columns say little, unless the second runs through all the months.
            is_calendar = code != "%m" or frame[name].nunique() == len(_PARTS[code])
            if in_order and times.is_unique and is_calendar:
                return parts
    return {}
