"""Dates and clock times as people write them.

The order of day and month is decided once for a whole column.
"""

import re
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError

HOUR = 3600  # seconds
CENTURY_PIVOT = 69  # as in POSIX strptime: 68 is 2068, and 69 is 1969
MAX_OFFSETS = 4  # from UTC in one column; a place has two, for summer and winter
INTERVAL_SPREAD = 6 * HOUR  # "offsets" so far apart are the ends of 08:00-09:00 etc.

# How each month's name begins in English, German, French and Spanish.
_MONTHS = [
    "jan|ene",
    "feb|fév",
    "mar|mär|mrz",
    "apr|avr|abr",
    "may|mai",
    "jun|juin",
    "jul|juil",
    "aug|aoû|ago",
    "sep",
    "oct|okt",
    "nov",
    "dec|dez|déc|dic",
]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-zéû]{{0,6}}\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:星期|周)."
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?"  # 2020-01-31
    r"|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"  # 31.01.2020, 1/31/20
    r"|\d{4} ?年(?: ?\d\d? ?月(?: ?\d\d? ?[日号]?)?)?"  # 2020年1月31日
    r"|(?:1[6-9]|2[01])\d\d"  # a year, to begin 20200131, 2020-01, 2020Q1 or 2020-W05
    r"(?:[01]\d[0-3]\d|[-/m]\d\d?|[- ]?q[1-4]|-?w\d\d)"
    r"|\d\d?[-/]\d{4}"  # 01/2020
    r"|q[1-4][- ]\d{4}"  # Q1 2020
    r"|(?:\d{1,4}(?:st|nd|rd|th)?[-/. ]*)?"  # 31-Jan-20, Jan 2020, January 31st, 2020
    rf"{_MONTH}[-/ ]*"
    r"\d{1,4}(?:(?:st|nd|rd|th)?,? \d{4}|[-/]\d{2,4})?"
)
CLOCK = re.compile(
    r"(?P<early>[上下]午)? ?"  # Chinese puts a.m. and p.m. first
    r"(?P<h>\d\d?)"
    r"(?:[:时点] ?(?:(?P<m>\d\d?)(?:[:分](?:(?P<s>\d\d?(?:[.,]\d+)?)秒?)?)?)?"
    r"|(?= ?[ap]m))"  # a bare hour is a time only in 3 pm
    r" ?(?P<late>[ap]\.?m\.?)?"
    r" ?(?P<zone>z|utc|gmt)?"
    r"(?:(?P<sign>[+-])(?P<zh>\d\d?):?(?P<zm>\d\d)?"  # +08:00
    r"| ?[a-z]{3,4}"  # CEST
    r"| - .*)?",  # the end of an interval
    re.I,
)
# Group 1 is the day, and group 2 is the time of day if there is one.
DATE = re.compile(
    rf"(?:(?:{_WEEKDAY}),? )?({_DAY})(?: ?(?:{_WEEKDAY}))?"
    r"(?:(?:,? +|[t_:]|(?<=日))(\d\d?(?:\b|[时点\dap]).*|[上下]午.*))?",
    re.I,
)
# The commonest shape, with the same two groups: quicker to cut than to match.
_DAY_AND_CLOCK = re.compile(r"(\S{6,10})[ T](\d\d?:.*)")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+Z?)?")
_AMBIGUOUS_DATE = re.compile(r"(?<!\d)(\d\d?)[-/.](\d\d?)[-/.](\d+)")  # 01/02/03
_CLOCK_WITHOUT_COLONS = re.compile(r"^(\d\d)\.?(\d\d)\.?(\d\d)?(?=$|[Z+-])")  # 1330


def _named_month(text: str) -> int | None:
    for month, names in enumerate(_MONTHS, start=1):
        if re.search(names, text):
            return month
    return None


def _fields(numbers: list[str], month_is_named: bool, order: str) -> str:
    """What each number of a date stands for, such as "dmy"."""
    if len(numbers[0]) == 4:
        return "yd" if month_is_named else "ymd"
    if month_is_named:
        fields = "dy"
    elif len(numbers) == 3:
        fields = order
    else:
        fields = "my"
    return fields[-len(numbers) :]  # Jan-20 has only the year


def _date(text: str, order: str) -> date | None:
    """The date, read in `order` ("dmy", "mdy" or "ymd") if the text leaves it open."""
    found = DATE.fullmatch(text)
    if not found:
        return None
    text = found[1].lower()
    if text.isdigit():
        numbers = [text[:4], text[4:6], text[6:]]
    else:
        numbers = re.findall(r"\d+", text)
    named_month = _named_month(text)
    fields = _fields(numbers, named_month is not None, order)
    written = dict(zip(fields, numbers, strict=False))

    year = int(written["y"])
    if len(written["y"]) <= 2:
        year += 2000 if year < CENTURY_PIVOT else 1900
    period = int(written.get("m", named_month or 1))  # a month, a week or a quarter
    day = int(written.get("d", 1))
    with suppress(ValueError):
        if "w" in text:
            return date.fromisocalendar(year, period, 1)
        if "q" in text:
            return date(year, 3 * period - 2, day)
        return date(year, period, day)
    return None


def _unreadable(
    name: str, cell: object, rule: str = "is not a time like the others"
) -> InputError:
    return InputError(
        f"{cell!r} in column {name!r} {rule}: "
        "correct it, or name the time column with time= (--time)."
    )


def _possible_orders(cells: list[str], dayfirst: bool | None) -> list[str]:
    """The orders of day, month and year in which to try these dates."""
    if dayfirst is not None:
        return ["dmy" if dayfirst else "mdy"]
    ambiguous = [found for found in map(_AMBIGUOUS_DATE.search, cells) if found]
    if not ambiguous:
        return ["mdy"]  # any order gives the same dates
    firsts = {found[1] for found in ambiguous}
    lasts = {found[3] for found in ambiguous}
    # In 20-01-31 the year may be first, if the last number varies more than it does.
    if all(len(last) <= 2 for last in lasts) and len(lasts) > len(firsts):
        return ["dmy", "mdy", "ymd"]
    return ["dmy", "mdy"]


def _is_unbroken(dates: np.ndarray) -> bool:
    """Whether these are consecutive days or consecutive months."""
    in_order = np.sort(dates)
    for unit in ("datetime64[D]", "datetime64[M]"):
        steps = np.diff(in_order.astype(unit)).astype(int)
        if (steps == 1).all():
            return True
    return False


def _dates(name: str, cells: list[str], dayfirst: bool | None) -> np.ndarray:
    """Distinct dates, in the one order of day, month and year that fits them all."""
    attempts = []
    for order in _possible_orders(cells, dayfirst):
        dates = [_date(cell, order) for cell in cells]
        attempts.append(np.array(dates, "datetime64[D]"))
    fits = [attempt for attempt in attempts if not np.isnat(attempt).any()]
    if not fits:
        fewest_failures = min(map(np.isnat, attempts), key=np.sum)
        if dayfirst is None:
            rule = "is not a date like the others"
        elif dayfirst:
            rule = "is not a date with the day first"
        else:
            rule = "is not a date with the month first"
        raise _unreadable(name, cells[fewest_failures.argmax()], rule)

    # Twelve days in a row could be twelve months in a row, but more could not.
    if len(fits) > 1 and len(cells) > 12:
        unbroken = [fit for fit in fits if _is_unbroken(fit)]
        fits = unbroken or fits
    first, *others = fits
    for other in others:
        differs = other != first
        if differs.any():
            place = differs.argmax()
            raise InputError(
                f"{cells[place]!r} in column {name!r} may be {first[place]} or "
                f"{other[place]}, and no row tells which: give dayfirst=True "
                "(--dayfirst) or dayfirst=False (--monthfirst), or write YYYY-MM-DD."
            )
    return first


def _with_colons(clock: re.Match[str]) -> str:
    return ":".join(clock.groups(default="00"))


def _utc_offset(clock: re.Match[str]) -> float:
    """In seconds, or NaN if the clock gives none."""
    if clock["sign"]:
        offset = HOUR * int(clock["zh"]) + 60 * int(clock["zm"] or 0)
        return -offset if clock["sign"] == "-" else offset
    return 0 if clock["zone"] else np.nan


def _clock(name: str, text: str) -> tuple[float, float]:
    """Seconds since midnight, and the offset from UTC in seconds or NaN."""
    text = _CLOCK_WITHOUT_COLONS.sub(_with_colons, text.strip() or "0")
    clock = CLOCK.fullmatch(f"{text}:00" if text.isdigit() else text)
    if not clock:
        raise _unreadable(name, text)
    hour = float(clock["h"])
    minute = float(clock["m"] or "0")
    second = float((clock["s"] or "0").replace(",", "."))
    half_of_day = clock["early"] or clock["late"]
    if half_of_day:
        afternoon = half_of_day[0] in "pP下" or hour > 12
        hour %= 12
        if afternoon:
            hour += 12
    # A leap second and 24:00 are allowed.
    if minute > 59 or second >= 61 or hour + minute / 60 > 24:
        raise _unreadable(name, text)
    return HOUR * hour + 60 * minute + second, _utc_offset(clock)


def _split(name: str, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The text of each cell's day, and of its time of day."""
    blank = pd.isna(cells)
    if blank.any():
        raise InputError(
            f"Row {blank.argmax() + 1} has readings but no time in column {name!r}: "
            "every row needs one, so fill it, "
            "or give time= (--time) another column, or '' to take rows as steps."
        )
    days = []
    clocks = []
    for cell in cells:
        parts = _DAY_AND_CLOCK.fullmatch(cell) or DATE.fullmatch(cell.strip())
        if not parts:
            raise _unreadable(name, cell)
        days.append(parts[1])
        clocks.append(parts[2] or "")
    return np.array(days, object), np.array(clocks, object)


def parse_stamps(
    name: str, cells: np.ndarray, dayfirst: bool | None
) -> pd.DatetimeIndex:
    """Times from text.

    Several offsets give UTC, except in a daily series, which keeps its local dates.
    """
    if _ISO.fullmatch(str(cells[0])):
        with suppress(ValueError):
            times = pd.to_datetime(cells, format="ISO8601", cache=False)
            if not times.hasnans:
                return times

    # Days and times of day repeat, so each distinct one is read only once.
    days, clocks = _split(name, cells)
    day_codes, day_texts = pd.factorize(days)
    clock_codes, clock_texts = pd.factorize(clocks)
    seconds, offsets = np.array([_clock(name, text) for text in clock_texts]).T
    dates = _dates(name, day_texts.tolist(), dayfirst)
    since_midnight = np.rint(seconds * 1e6).astype("timedelta64[us]")
    local = pd.DatetimeIndex(dates[day_codes] + since_midnight[clock_codes])

    distinct = np.unique(offsets)
    are_intervals = distinct[0] + INTERVAL_SPREAD <= distinct[-1] <= 0
    if np.isnan(distinct).all() or are_intervals:
        return local
    if np.isnan(distinct).any() or len(distinct) > MAX_OFFSETS:
        # Name a time with no offset, or else the one with the largest.
        row = np.nan_to_num(offsets, nan=np.inf)[clock_codes].argmax()
        rule = "does not have an offset from UTC like the others"
        raise _unreadable(name, cells[row], rule)
    if len(distinct) == 1:
        return local.tz_localize(int(distinct[0]) or "UTC")
    daily = np.ptp(seconds) == 0
    if daily:
        return local
    utc = local - offsets.astype("timedelta64[s]")[clock_codes]
    return utc.tz_localize("UTC")
