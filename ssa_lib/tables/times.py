"""Find the column or columns that hold a table's time, and make them its index."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import columns_of_kind, find_column
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.stamps import CLOCK, DATE, parse_stamps

# A column is judged from a part of it, which keeps a long file quick.
SAMPLE_CELLS = 100  # spread over the column, to see how its cells are written
HEAD_ROWS = 2000  # from its top, to see whether its dates repeat

# Numbers that may be times
UNIX_SECONDS = (6e8, 4e9)  # 1989 to 2096
UNIX_SCALES = (1, 1e3, 1e6, 1e9)  # seconds, milliseconds, microseconds, nanoseconds
EXCEL_DAYS = (20_000, 60_000)  # 1954 to 2064
EXCEL_ORIGIN = "1899-12-30"
YEARS = range(1000, 3000)
_COMPACT = r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)?([0-2]\d)?([0-5]\d)?([0-5]\d)?"
MONTH_DIGITS = len("202001")
DAY_DIGITS = len("20200131")

# For each part of a time, the names of its column and the values that it may hold.
_HOUR = (
    r"hour(.?ending|.?of.?day)?|hr|hh(mm)?|he|stunde|heure|hora"
    r"|小?时|时刻|时次|time|时间"
)
_HHMM = [100 * hour + minute for hour in range(25) for minute in range(60)]
_PARTS: dict[str, tuple[str, Sequence[int]]] = {
    "year": ("year|yyyy|yr|jahr|年份?", range(1600, 2200)),
    "month": ("month|mo|monat|月份?", range(1, 13)),
    "day": ("day|dd|dy|tag|日", range(1, 32)),
    "hour": (_HOUR, range(25)),
    "minute": ("minute|分钟?", range(60)),
    "second": ("second|秒", range(60)),
    "hhmm": (_HOUR, _HHMM),
}
_LABEL_NAME = re.compile(
    r"(batch|lot|run|sample|serial)?[ _]?(id|no\.?|number|code)?|批[次号]+|编号", re.I
)
_DATE_NAME = re.compile(
    r"(?<![a-z])(date|datum|fecha|day|month|period)(?![a-z])|日期|月份|年月", re.I
)
_TIME_NAME = re.compile(r"time|zeit|hour|heure|hora|^ts$|epoch|unix|时", re.I)
_EXCEL_NAME = re.compile(r"date|datum|timestamp|日期", re.I)
_DOTTED_CLOCK = re.compile(r"\d\d\.\d\d\.00")
_MIDNIGHT = r"(0?0:00(:00)?)?"
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d[ \d:]*")


class Stamps(NamedTuple):
    """Dates or times of day as text, and the columns that they come from."""

    text: pd.Series
    columns: list[str]


def _sample(column: pd.Series) -> pd.Series:
    return column.iloc[:: len(column) // SAMPLE_CELLS + 1]


def _mostly(column: pd.Series, form: re.Pattern[str]) -> bool:
    cells = _sample(column).tolist()
    texts = [cell.strip() for cell in cells if isinstance(cell, str)]
    matching = [text for text in texts if form.fullmatch(text)]
    return len(matching) > len(cells) / 2


def _compact_dates(known: pd.Series, fewest_digits: int) -> pd.Series | None:
    """Numbers such as 202001, 20200131 or 202001311200 as text."""
    digits = len(f"{known.iloc[0]:.0f}")
    if digits < fewest_digits:
        return None
    if not all(re.fullmatch(_COMPACT, f"{cell:.15g}") for cell in _sample(known)):
        return None
    if digits == MONTH_DIGITS:
        form = r"\1-\2"
    elif digits == DAY_DIGITS:
        form = r"\1-\2-\3"
    else:
        form = r"\1-\2-\3 \4\5\6"
    text = known.astype(np.int64).astype(str)
    return text.str.replace(_COMPACT, form, regex=True)


def _unix_times(column: pd.Series, known: pd.Series) -> pd.Series | None:
    earliest, latest = UNIX_SECONDS
    for scale in UNIX_SCALES:
        if known.between(earliest * scale, latest * scale).all():
            microseconds = (column * (1e6 / scale)).round()
            times = pd.to_datetime(microseconds, unit="us", utc=True)
            return times.dt.strftime("%FT%T.%fZ")
    return None


def _numeric_dates(column: pd.Series, chosen: bool, first: bool) -> pd.Series | None:
    """Numbers as the text of times, if the column's name or place says that they are.

    They may be like 20200131, Unix times, Excel's counts of days, or years.
    """
    name = str(column.name)
    named_date = chosen or _DATE_NAME.search(name)
    named_time = named_date or _TIME_NAME.search(name)
    if not (named_time or first):
        return None
    known = column.dropna()
    if len(known) <= len(column) / 2:
        return None

    text = _compact_dates(known, MONTH_DIGITS if named_date else DAY_DIGITS)
    if text is not None:
        return text.reindex(column.index)
    if named_time and (first or column.is_monotonic_increasing):
        text = _unix_times(column, known)
        if text is not None:
            return text
    if (chosen or _EXCEL_NAME.match(name)) and known.between(*EXCEL_DAYS).all():
        times = pd.to_datetime(column, unit="D", origin=EXCEL_ORIGIN)
        return times.dt.round("s").astype(str)
    if chosen and known.isin(YEARS).all():
        years = known.astype(int).astype(str)
        return years.reindex(column.index) + "-01"
    return None


def _part(frame: pd.DataFrame, part: str) -> pd.Series | None:
    """The column that is named as this part of a time and has values to match."""
    names, allowed = _PARTS[part]
    for name in frame.columns:
        if re.fullmatch(names, name, re.I) and frame[name].dropna().isin(allowed).all():
            return frame[name] if frame[name].count() > len(frame) / 2 else None
    return None


def _padded(part: pd.Series | None, default: str = "00") -> pd.Series | str:
    """A part of a time as text of at least two digits."""
    if part is None:
        return default
    return part.map({value: f"{value:02.0f}" for value in part.dropna().unique()})


def _names(*parts: pd.Series | None) -> list[str]:
    return [str(part.name) for part in parts if part is not None]


def _date_from_parts(frame: pd.DataFrame) -> Stamps | None:
    """Dates from columns of years, months and days. Monthly rows need no day."""
    year = _part(frame, "year")
    month = _part(frame, "month")
    day = _part(frame, "day")
    if year is None or month is None:
        return None
    if day is None and not (12 * year + month).is_unique:
        return None
    text = _padded(year) + "-" + _padded(month) + "-" + _padded(day, "01")
    return Stamps(text, _names(year, month, day))


def _find_date(frame: pd.DataFrame, chosen: bool) -> Stamps | None:
    """The dates: the first column with about as many distinct ones as any other."""
    candidates = []
    for place, name in enumerate(frame.columns):
        if not chosen and _LABEL_NAME.fullmatch(name):
            continue
        column = frame[name]
        if column.dtype.kind in "if":
            first = place == 0
            text = _numeric_dates(column, chosen and first, first)
            if text is not None:
                candidates.append(Stamps(text, [name]))
        elif _mostly(column, DATE) and not _mostly(column, _DOTTED_CLOCK):
            candidates.append(Stamps(column, [name]))
    from_parts = _date_from_parts(frame)
    if from_parts:
        candidates.append(from_parts)

    distinct = [dates.text.iloc[:HEAD_ROWS].nunique() for dates in candidates]
    for dates, count in zip(candidates, distinct, strict=True):
        if count > max(distinct) / 2:
            return dates
    return None


def _clock_from_parts(frame: pd.DataFrame) -> Stamps | None:
    """Times of day from columns of hours, minutes and seconds, or one like 1330."""
    hour = _part(frame, "hour")
    if hour is not None:
        minute = _part(frame, "minute")
        second = _part(frame, "second")
        text = _padded(hour) + ":" + _padded(minute) + ":" + _padded(second)
        return Stamps(text, _names(hour, minute, second))
    hhmm = _part(frame, "hhmm")
    if hhmm is not None:
        text = _padded(hhmm // 100) + ":" + _padded(hhmm % 100)
        return Stamps(text, _names(hhmm))
    return None


def _find_clock(frame: pd.DataFrame, expected: bool) -> Stamps | None:
    """The time of day that goes with a date.

    Unless one is `expected`, as it is where dates repeat, only a column named as the
    time will do: sunrise or a peak's hour is a reading.
    """
    clocks = []
    for name in columns_of_kind(frame, "O"):
        if _mostly(frame[name], CLOCK) or _mostly(frame[name], _DOTTED_CLOCK):
            clocks.append(name)
    for name in clocks:
        # With no header, the clock is the column after the date.
        if _TIME_NAME.search(name) or name == "column_2":
            return Stamps(frame[name], [name])
    if not expected:
        return None
    if clocks:
        return Stamps(frame[clocks[0]], [clocks[0]])
    return _clock_from_parts(frame)


def _chosen_date(frame: pd.DataFrame, chosen: list[Hashable]) -> Stamps:
    """The dates that the user named.

    Naming only the year or the clock brings in the columns that go with it.
    """
    named = _find_date(frame[chosen], chosen=True)
    guessed = _find_date(frame, chosen=False)
    if guessed and len(chosen) == 1:
        if chosen[0] in guessed.columns:
            return guessed
        if not named and _find_clock(frame[chosen], expected=True):
            return guessed
    if not named:
        cell = str(frame[chosen[0]].iloc[0])
        raise InputError(
            f"Column {chosen[0]!r} holds {cell!r}, which is not a date: "
            "name another with time= (--time), or leave it out to take rows as steps."
        )
    return named


def _all_at_midnight(text: pd.Series) -> bool:
    """Whether these dates have no time of day, or only 00:00."""
    for cell in _sample(text).dropna():
        stamp = DATE.fullmatch(cell.strip())
        if stamp and not re.fullmatch(_MIDNIGHT, stamp[2] or ""):
            return False
    return True


def _join(dates: Stamps, clock: Stamps) -> Stamps:
    """The dates, with the clock's time of day in place of any 00:00."""
    days = {}
    for cell in dates.text.dropna().unique():
        days[cell] = re.sub(rf"\s+{_MIDNIGHT}$", "", cell).strip() + " "
    return Stamps(dates.text.map(days) + clock.text, dates.columns + clock.columns)


def _find_stamps(frame: pd.DataFrame, chosen: list[Hashable]) -> Stamps | None:
    """The dates with their time of day, from the chosen columns or else from any."""
    dates = _chosen_date(frame, chosen) if chosen else _find_date(frame, chosen=False)
    if dates is None or not _all_at_midnight(dates.text):
        return dates
    several_chosen = len(chosen) > 1
    others = frame[chosen] if several_chosen else frame
    others = others.drop(columns=dates.columns, errors="ignore")
    one_row = len(frame) == 1
    dates_repeat = not dates.text.iloc[:HEAD_ROWS].is_unique
    clock = _find_clock(others, expected=several_chosen or one_row or dates_repeat)
    if clock:
        return _join(dates, clock)
    if not chosen and not one_row and dates.text.nunique() == 1:
        return None  # the date of the export, not of the rows
    return dates


def index_by_time(
    frame: pd.DataFrame,
    time: str | Sequence[str] | None,
    dayfirst: bool | None,
    repairs: list[Finding],
) -> pd.DataFrame:
    """The frame with its time, if it has one, as the index; still in file order."""
    names = [time] if isinstance(time, str) else time
    chosen = [find_column(frame, name) for name in names or [] if name]
    if time is not None and not chosen:
        return frame  # time="" takes rows as steps
    stamps = _find_stamps(frame, chosen)
    if stamps is None:
        return frame
    text, columns = stamps
    times = parse_stamps(columns[0], np.asarray(text, object), dayfirst)
    example = text.iloc[-1]
    if not _PLAIN_ISO.fullmatch(example) or len(columns) > 1:
        finding = f"times written like {example}"
        action = f"read as {times[-1]}"
        repairs.append((" + ".join(columns), finding, len(times), action))
    name = columns[0] if len(columns) == 1 else "time"
    return frame.drop(columns=columns).set_axis(times.rename(name))


def read_time(
    frame: pd.DataFrame,
    time: str | Sequence[str] | None,
    dayfirst: bool | None,
    date_format: str | None,
    repairs: list[Finding],
) -> tuple[pd.DataFrame, dict[str, object]]:
    """The table with its time as the index, and the options that read it so."""
    return index_by_time(frame, time, dayfirst, repairs), {}
