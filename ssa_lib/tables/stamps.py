"""Dates and clock times as people write them.

The order of day and month is decided once for a whole column.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError

HOUR = 3600  # seconds
YEARS_AHEAD = 10  # a two-digit year that would be further ahead is of the last century
BUDDHIST_YEARS = range(2500, 2600)  # as they are counted in Thailand
BUDDHIST_LEAD = 543
MAX_OFFSETS = 4  # from UTC in one column; a place has two, for summer and winter
INTERVAL_SPREAD = 6 * HOUR  # "offsets" so far apart are the ends of 08:00-09:00 etc.
_SHORTEST_MONTH = np.timedelta64(28, "D")
_CHINESE_QUARTERS = str.maketrans("一二三四季", "1234q")
_FIELDS = {"d": "day", "m": "month", "y": "year"}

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
MONTH = rf"(?:{'|'.join(_MONTHS)})[a-zéû]{{0,6}}\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:星期|周)."
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?"  # 2020-01-31
    r"|\d{4}\.? \d\d?\.? \d\d?\.?(?![\d:])"  # 2020 01 31, 2020. 1. 31.
    r"|\d\d?\.? \d\d?\.? (?:19|20)\d\d"  # 31 01 2020, 31. 1. 2020
    r"|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"  # 31.01.2020, 1/31/20
    r"|\d{4}年第?[1-4一二三四]季度"  # a quarter
    r"|\d{4} ?年(?: ?\d\d? ?月(?: ?\d\d? ?[日号]?)?)?"  # 2020年1月31日
    r"|(?:1[6-9]|2[01])\d\d"  # a year, to begin 20200131, 2020-01, 2020Q1 or 2020-W05
    r"(?:[01]\d[0-3]\d|(?:[-/]| ?m)\d\d?|[- ]?q[1-4]|[- ]?w\d\d)"
    r"|\d\d?[-/]\d{4}"  # 01/2020
    r"|q[1-4][- ]\d{4}"  # Q1 2020
    r"|(?:\d{1,4}(?:st|nd|rd|th)?[-/. ]*)?"  # 31-Jan-20, Jan 2020, January 31st, 2020
    rf"{MONTH}[-/ ]*"
    r"\d{1,4}(?:(?:st|nd|rd|th)?,? \d{4}|[-/ ]\d{2,4}(?![\d:]))?"
    rf"|(?:19|20)\d\d[-/ ]?{MONTH}"  # 2020 Jan
)
# Chinese, Japanese and Korean put a.m. and p.m. before the hour.
_MORNING = "上午|午前|오전"
_AFTERNOON = "下午|午後|오후"
CLOCK = re.compile(
    rf"(?P<early>{_MORNING}|{_AFTERNOON})? ?"
    r"(?P<h>\d\d?)"
    r"(?:(?:[:时点]|h(?=\d\d)) ?"
    r"(?:(?P<m>\d\d?)(?:[:分](?:(?P<s>\d\d?(?:[.,]\d+)?)秒?)?)?)?"
    r"|(?=\s?[ap]\.?m))"  # a bare hour is a time only in 3 pm
    r"\s?(?P<late>[ap](?:\.?\s?m\.?)?)?"  # PM, p. m., p
    r" ?(?P<zone>z|utc|gmt)?"
    r"(?:(?P<sign>[+-])(?P<zh>\d\d?):?(?P<zm>\d\d)?"  # +08:00
    r"| ?[a-z]{3,4}| ?\([a-z/]+\)| ?\*)?"  # CEST, (CET/CEST), * for a repeated hour
    r"(?: - .*)?",  # the end of an interval
    re.I,
)
# Group 1 is the day, and group 2 is the time of day if there is one.
DATE = re.compile(
    rf"(?:(?:{_WEEKDAY}),? )?({_DAY})(?: ?(?:{_WEEKDAY}))?"
    r"(?:(?:,? +|[t_:]|(?<=日))"
    rf"((?:\d\d?(?:\b|[时点\daph])|{_MORNING}|{_AFTERNOON}).*))?",
    re.I,
)
# The commonest shape, with the same two groups: quicker to cut than to match.
_DAY_AND_CLOCK = re.compile(r"(\S{6,10})[ T](\d\d?:.*)")
_CLOCK_AND_DAY = re.compile(r"(\d\d?:[\d:.]+(?: ?[ap]m)?),? +(.+)", re.I)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+Z?)?")
# 01/02/03
_AMBIGUOUS_DATE = re.compile(r"(?<!\d)(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d+)")
_MONTH_AND_NUMBER = re.compile(rf"({MONTH})[-/ ]*([0-2]?\d|3[01])", re.I)  # Jan-20
_TWO_YEARS = re.compile(r"\d\d(\d\d)[-/](\d\d)")
_FULL_YEAR = re.compile(r"\d{4}")
_CLOCK_WITHOUT_COLONS = re.compile(r"^(\d\d)\.?(\d\d)\.?(\d\d)?(?=$|[Z+-])")  # 1330


class Times(NamedTuple):
    """Times, and the order of day, month and year if their text left that open."""

    index: pd.DatetimeIndex
    order: str | None = None
    at_24: np.ndarray | bool = False  # which were written as 24:00 of the day before
    local: pd.DatetimeIndex | None = None  # the same without their offsets from UTC


def in_microseconds(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """In pandas 3's usual unit, unless that would lose digits. pandas 2's is finer."""
    return times if (times.nanosecond > 0).any() else times.as_unit("us")


def named_month(text: str) -> int | None:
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


def _latest_year() -> int:
    return date.today().year + YEARS_AHEAD


def _with_centuries(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Times whose years had two digits, in the centuries that keep them in order."""
    written = times.year.to_numpy(np.int64)
    years = np.unwrap(written, period=100)
    moves = np.diff(years)
    if (moves < 0).any() and (moves > 0).any():  # the rows' order tells nothing
        years = _latest_year() - (_latest_year() - written) % 100
    years += (_latest_year() - years.max()) // 100 * 100
    shifts = years - written
    for shift in np.unique(shifts[shifts != 0]):
        times = times.where(shifts != shift, times + pd.DateOffset(years=int(shift)))
    return times


def _date(text: str, order: str) -> date | None:
    """The date, read in `order` ("dmy", "mdy" or "ymd") if the text leaves it open."""
    found = DATE.fullmatch(text)
    if not found:
        return None
    text = found[1].lower().translate(_CHINESE_QUARTERS)
    if text.isdigit():
        numbers = [text[:4], text[4:6], text[6:]]
    else:
        numbers = re.findall(r"\d+", text)
    month = named_month(text)
    fields = _fields(numbers, month is not None, order)
    written = dict(zip(fields, numbers, strict=False))

    year = int(written["y"])
    if len(written["y"]) <= 2:
        year = _latest_year() - (_latest_year() - year) % 100
    if year in BUDDHIST_YEARS:
        year -= BUDDHIST_LEAD
    period = int(written.get("m", month or 1))  # a month, a week or a quarter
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
        "correct it, say how it is written with date_format= (--date-format), "
        "or name the time column with time= (--time)."
    )


def _possible_orders(cells: list[str]) -> list[str]:
    """The orders of day, month and year in which to try these dates."""
    ambiguous = [found for found in map(_AMBIGUOUS_DATE.search, cells) if found]
    if not ambiguous:
        return ["mdy"]  # any order gives the same dates
    firsts = {found[1] for found in ambiguous}
    lasts = {found[3] for found in ambiguous}
    # In 20-01-31 the year may be first, if the last number varies more than it does.
    if all(len(last) <= 2 for last in lasts) and len(lasts) > len(firsts):
        return ["dmy", "mdy", "ymd"]
    return ["dmy", "mdy"]


def _is_unbroken(dates: np.ndarray, unit: str) -> bool:
    """Whether these are consecutive days ("D") or consecutive months ("M")."""
    steps = np.diff(np.sort(dates).astype(f"datetime64[{unit}]"))
    return bool((steps.astype(int) == 1).all())


def _require_dates(name: str, cells: list[str]) -> None:
    """Refuse what only looks like months: Jan 30, Jan 31, or 2010-11, 2011-12."""
    spans = [match for match in map(_TWO_YEARS.fullmatch, cells) if match]
    fiscal = [span for span in spans if int(span[1]) + 1 == int(span[2])]
    if len(fiscal) == len(cells) > 1:
        raise _unreadable(name, cells[0], "seems to be two years, and not a month")
    found = [match for match in map(_MONTH_AND_NUMBER.fullmatch, cells) if match]
    if len(found) == len(cells):
        new_months = sum(a[1] != b[1] for a, b in pairwise(found))
        new_numbers = sum(a[2] != b[2] for a, b in pairwise(found))
        if new_numbers > new_months:
            raise _unreadable(name, cells[0], "seems to have a day but no year")


def _dates(
    name: str, cells: list[str], order: str | None, within_days: bool
) -> tuple[np.ndarray, str]:
    """Distinct dates, and the one order of day, month and year that fits them all."""
    _require_dates(name, cells)
    attempts = {}
    for tried in [order] if order else _possible_orders(cells):
        dates = [_date(cell, tried) for cell in cells]
        attempts[tried] = np.array(dates, "datetime64[D]")
    fits = [tried for tried in attempts if not np.isnat(attempts[tried]).any()]
    if not fits:
        fewest_failures = min(map(np.isnat, attempts.values()), key=np.sum)
        rule = f"with the {_FIELDS[order[0]]} first" if order else "like the others"
        cell = cells[fewest_failures.argmax()]
        raise _unreadable(name, cell, f"is not a date {rule}")

    # Twelve days in a row could be twelve months in a row, but more could not. Fewer,
    # with readings all through them, are not one day of each month.
    if len(cells) > 12 or (within_days and len(cells) < 12):
        units = "DM" if len(cells) > 12 else "D"
        unbroken = [
            fit
            for fit in fits
            if any(_is_unbroken(attempts[fit], unit) for unit in units)
        ]
        fits = unbroken or fits
    first, *others = (attempts[fit] for fit in fits)
    for other in others:
        differs = other != first
        if differs.any():
            place = differs.argmax()
            raise InputError(
                f"{cells[place]!r} in column {name!r} may be {first[place]} or "
                f"{other[place]}, and no row tells which: give dayfirst=True "
                "(--dayfirst), dayfirst=False (--monthfirst) "
                "or date_format= (--date-format)."
            )
    return first, fits[0] if len(fits) == 1 else ""


def _refuse_half_swapped(name: str, cells: list[str], dates: np.ndarray) -> None:
    """A spreadsheet that expects the other order swaps what it can, and leaves text."""
    converted = np.array([bool(_ISO.fullmatch(cell)) for cell in cells])
    if converted.all() or not converted.any():
        return
    follow_on = (abs(np.diff(dates)) < _SHORTEST_MONTH).all()
    could_be_months = pd.DatetimeIndex(dates).day <= 12
    if (converted == could_be_months).all() and not follow_on:
        raise InputError(
            f"Column {name!r} has dates such as {cells[converted.argmax()]} and text "
            f"such as {cells[converted.argmin()]!r}, so a spreadsheet has swapped day "
            "and month where it could: give the file as it was before it was opened "
            "there, or import it again with its own order of day and month."
        )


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
        afternoon = re.match(f"[pP]|{_AFTERNOON}", half_of_day) or hour > 12
        hour %= 12
        if afternoon:
            hour += 12
    # A leap second and 24:00 are allowed.
    if minute > 59 or second >= 61 or hour + minute / 60 > 24:
        raise _unreadable(name, text)
    return HOUR * hour + 60 * minute + second, _utc_offset(clock)


def split_stamp(cell: str) -> tuple[str, str] | None:
    """The text of a stamp's day and of its time of day, if it is one."""
    cell = cell.strip()
    clock_first = _CLOCK_AND_DAY.fullmatch(cell)
    parts = DATE.fullmatch(clock_first.expand(r"\2 \1") if clock_first else cell)
    return (parts[1], parts[2] or "") if parts else None


def _require_filled(name: str, cells: np.ndarray) -> None:
    blank = pd.isna(cells)
    if blank.any():
        raise InputError(
            f"Row {blank.argmax() + 1} has readings but no time in column {name!r}: "
            "every row needs one, so fill it, "
            "or give time= (--time) another column, or '' to take rows as steps."
        )


def _split(name: str, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The text of each cell's day, and of its time of day."""
    days = []
    clocks = []
    for cell in cells:
        common = _DAY_AND_CLOCK.fullmatch(cell)
        parts = common.groups() if common else split_stamp(cell)
        if not parts:
            raise _unreadable(name, cell)
        days.append(parts[0])
        clocks.append(parts[1].partition(" - ")[0])  # an interval's start
    return np.array(days, object), np.array(clocks, object)


def _with_offsets(
    name: str, cells: np.ndarray, local: pd.DatetimeIndex, offsets: np.ndarray
) -> pd.DatetimeIndex:
    """Several offsets give UTC, except in a daily series, which keeps its dates."""
    distinct = np.sort(pd.unique(offsets))
    are_intervals = distinct[0] + INTERVAL_SPREAD <= distinct[-1] <= 0
    if np.isnan(distinct).all() or are_intervals:
        return local
    if np.isnan(distinct).any() or len(distinct) > MAX_OFFSETS:
        # Name a time with no offset, or else the one with the largest.
        row = np.nan_to_num(offsets, nan=np.inf).argmax()
        rule = "does not have an offset from UTC like the others"
        raise _unreadable(name, cells[row], rule)
    if len(distinct) == 1:
        return local.tz_localize(int(distinct[0]) or "UTC")
    daily = (local - local.normalize()).nunique() == 1
    if daily:
        return local
    return (local - offsets.astype("timedelta64[s]")).tz_localize("UTC")


def _as_written(name: str, cells: np.ndarray, order: str | None) -> Times:
    first = str(cells[0])
    if _ISO.fullmatch(first) and int(first[:4]) not in BUDDHIST_YEARS:
        with suppress(ValueError):
            times = pd.to_datetime(cells, format="ISO8601", cache=False)
            if not times.hasnans:
                return Times(in_microseconds(times))

    # Days and times of day repeat, so each distinct one is read only once.
    _require_filled(name, cells)
    days, clocks = _split(name, cells)
    day_codes, day_texts = pd.factorize(days)
    clock_codes, clock_texts = pd.factorize(clocks)
    seconds, offsets = np.array([_clock(name, text) for text in clock_texts]).T
    within_days = len(cells) > 2 * len(day_texts) and len(clock_texts) > 2
    dates, order = _dates(name, day_texts.tolist(), order, within_days)
    _refuse_half_swapped(name, day_texts.tolist(), dates)
    since_midnight = np.rint(seconds * 1e6).astype("timedelta64[us]")
    local = pd.DatetimeIndex(dates[day_codes] + since_midnight[clock_codes])
    if not any(map(_FULL_YEAR.search, day_texts)):
        local = _with_centuries(local)
    times = _with_offsets(name, cells, local, offsets[clock_codes])
    order_was_open = any(map(_AMBIGUOUS_DATE.search, day_texts))
    at_24 = (seconds == 24 * HOUR)[clock_codes]
    return Times(times, order if order_was_open else None, at_24, local)


def _strptime(cells: Sequence[str], date_format: str) -> pd.DatetimeIndex:
    """The times by this format, with NaT where it does not fit."""
    text = pd.Index(cells).str.strip()
    to_utc = "%z" in date_format  # since offsets may differ
    with suppress(ValueError, re.error):
        if "%" in date_format:
            times = pd.to_datetime(
                text, format=date_format, errors="coerce", utc=to_utc
            )
            return in_microseconds(times)
    raise InputError(
        f"date_format={date_format!r} (--date-format) is not a format: "
        "write one such as '%d.%m.%Y %H:%M'."
    )


def fits_format(cell: str, date_format: str) -> bool:
    return not _strptime([cell], date_format).hasnans


def _by_format(name: str, cells: np.ndarray, date_format: str) -> pd.DatetimeIndex:
    times = _strptime(cells.tolist(), date_format)
    if times.hasnans:
        return times
    if "%y" in date_format:
        return _with_centuries(times)
    # With no year, the rows of a new year would be sorted to the top.
    moves = np.sign(np.diff(times.asi8))
    turns = abs(moves.sum()) < np.count_nonzero(moves)
    if turns and not re.search("%[YGcx]", date_format):
        raise InputError(
            f"date_format={date_format!r} (--date-format) has no year, and the times "
            f"in column {name!r} start again: write whole dates, "
            'or give time="" (--time "") to take rows as steps.'
        )
    return times


def parse_stamps(
    name: str, cells: np.ndarray, dayfirst: bool | None, date_format: str | None
) -> Times:
    """Times from text.

    Text that does not fit `date_format`, as when a spreadsheet has saved it again, is
    read as it is written, with the format's order of day, month and year.
    """
    order = {None: None, True: "dmy", False: "mdy"}[dayfirst]
    if date_format is None:
        return _as_written(name, cells, order)
    _require_filled(name, cells)
    times = _by_format(name, cells, date_format)
    if not times.hasnans:
        return Times(times)
    fields = "".join(re.findall("%([dmyY])", date_format)).lower()
    with suppress(InputError):
        found = _as_written(name, cells, fields if len(fields) == 3 else order)
        return found._replace(order=None)
    raise InputError(
        f"{cells[times.isna().argmax()]!r} in column {name!r} does not fit "
        f"date_format={date_format!r} (--date-format): correct one or the other."
    )
