"""Times that are written as numbers, in one column or in a column for each part."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ssa_lib.tables.columns import as_text, columns_of_kind
from ssa_lib.tables.stamps import named_month

SAMPLE_CELLS = 100  # spread over a column, to see quickly how its cells are written

UNIX_SECONDS = (6e8, 4e9)  # 1989 to 2096
UNIX_SCALES = (1, 1e3, 1e6, 1e9)  # seconds, milliseconds, microseconds, nanoseconds
EXCEL_DAYS = (20_000, 60_000)  # 1954 to 2064
EXCEL_ORIGIN = "1899-12-30"
CHOSEN_YEARS = range(1000, 3000)
YEARS = range(1600, 2200)
_COMPACT = r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)?([0-2]\d)?([0-5]\d)?([0-5]\d)?"
_YEAR_AND_DAY = r"^((?:19|20)\d\d)[-/ ]?([0-3]\d\d)$"  # 2020-031
_HOUR_SPAN = r"^(\d\d?)\s?-\s?(\d\d?)$"
_ROUNDED_MINUTES = 0.01  # as five decimals of a day are
MONTH_DIGITS = len("202001")
DAY_DIGITS = len("20200131")
FEWEST_HOURS = 23  # of a day, when the clocks go forward
MIN_SHORT_STAMPS = 20  # fewer Unix times may all spell a date by chance

DATE_NAME = re.compile(
    r"(?<![a-z])(date|datum|fecha|day|month|monat|period|yyyymm(dd)?)(?![a-z])"
    r"|aaaamm|日期|月份|年月",
    re.I,
)
TIME_NAME = re.compile(r"time|zeit|hour|heure|hora|^(ts|dt)$|epoch|unix|时", re.I)
_WEEK_NAME = re.compile(r"(iso|year|cal[a-z]*)?.?(week|wk|kw)|yyyyww", re.I)
_YEAR_AND_WEEK = r"^((?:19|20)\d\d)([0-4]\d|5[0-3])$"  # 202041
# With a unit or another word, as in "Time (s)", a time is a duration.
_CALENDAR_NAME = re.compile(
    r"(date|datum|fecha|timestamp|日期).*|time|day|month|period|zeit|时间", re.I
)

# For each part of a time, the names of its column and the values that it may hold.
_YEAR = "year|yyyy|yr|jahr|année|a[ñn]o|年[份度]?"
_HOUR = (
    r"hour(.?end(ing)?|.?of.?day)?|(opr.)?hr(.?end)?|hh(mm)?|he|stunde|heure|h?ora"
    r"|godzina|(hour|hora).?utc"
    r"|delivery.?hour|hour ?\([a-z]{3,4}\)|小?时|时[刻次]|time|时间"
)
_HHMM = [100 * hour + minute for hour in range(25) for minute in range(60)]
_PARTS: dict[str, tuple[str, Sequence[int]]] = {
    "year": (_YEAR, YEARS),
    "quarter": ("quarter|qtr|季度", range(1, 5)),
    "month": ("month|mo|monat|mois|m[eê]s|月份?", range(1, 13)),
    "week": ("(iso.?)?week(.?(no|number|of.?year))?|kw|周次?", range(1, 54)),
    "day": ("day|dd|dy|tag|jour|d[ií]a|日", range(1, 32)),
    "ten days": ("de[ck]ade?|旬", range(1, 4)),
    "day of year": (
        "doy|[jy]?day|day.?(of.?year|no|num(ber)?)|julian(.?day)?|日序",
        range(1, 367),
    ),
    "hour": (_HOUR, range(26)),  # the day on which the clocks go back has 25
    "half hour": ("(settlement|trading).?period|half.?hour", range(1, 51)),
    "quarter hour": ("quarter.?hour", range(1, 101)),
    "quarter of the hour": ("delivery.?interval", range(1, 5)),
    "minute": ("minute|分钟?", range(60)),
    "second": ("second|秒", range(60)),
    "hhmm": (_HOUR, _HHMM),
}
# In English these are a tag and a diameter, so they need their own word for "month".
_DAY_ONLY_BESIDE = {"tag": {"monat"}, "dia": {"mes", "mês"}}
_DEKADS = {"上旬": 1, "中旬": 2, "下旬": 3}
_PERIODS_AN_HOUR = {"half hour": 2, "quarter hour": 4}
_PERIOD_FORMS = {"month": "-{:02.0f}", "quarter": "Q{:.0f}", "week": "-W{:02.0f}"}
# A number, perhaps marked as in Q1, HE02 or 2* (the repeated hour).
_MARKED_NUMBER = re.compile(
    r"(?:he? ?|[qwm])?(\d+(?:[.,]\d+)?)(?: ?dst| ?utc|[x*ab])?", re.I
)


class Stamps(NamedTuple):
    """Dates or times of day as text, and the columns that they come from."""

    text: pd.Series
    columns: list[str]

    def cells(self) -> np.ndarray:
        return np.asarray(self.text, object)


def sample(column: pd.Series) -> pd.Series:
    return column.iloc[:: len(column) // SAMPLE_CELLS + 1]


def _all_match(column: pd.Series, pattern: str) -> bool:
    return bool(sample(column).astype(str).str.match(pattern).all())


def _number(cell: object, month: bool) -> float:
    text = str(cell).strip().lower()
    found = _MARKED_NUMBER.fullmatch(text)
    if found:
        return float(found[1].replace(",", "."))
    if text in _DEKADS:
        return _DEKADS[text]
    return (month and text.rstrip(".").isalpha() and named_month(text)) or np.nan


def _numbers(column: pd.Series, month: bool = False) -> pd.Series | None:
    """The column as numbers, if most of its cells are. A month may have its name."""
    if column.dtype.kind not in "if":
        if all(np.isnan(_number(cell, month)) for cell in sample(column)):
            return None
        numbers = {cell: _number(cell, month) for cell in column.dropna().unique()}
        column = column.map(numbers).astype(float)
    return column if column.count() > len(column) / 2 else None


def _compact_dates(known: pd.Series, fewest_digits: int) -> pd.Series | None:
    """Numbers such as 202001, 20200131 or 202001311200 as text."""
    digits = len(f"{known.iloc[0]:.0f}")
    if digits < fewest_digits:
        return None
    if not all(re.fullmatch(_COMPACT, f"{cell:.15g}") for cell in sample(known)):
        return None
    if digits == MONTH_DIGITS:
        form = r"\1-\2"
    elif digits == DAY_DIGITS:
        form = r"\1-\2-\3"
    else:
        form = r"\1-\2-\3 \4\5\6"
    text = known.astype(np.int64).astype(str)
    return text.str.replace(_COMPACT, form, regex=True)


def _dotted_months(known: pd.Series) -> pd.Series | None:
    """Numbers from 2021.01 to 2021.12 as text."""
    years, months = divmod((100 * known).round(6), 100)
    if years.isin(YEARS).all() and months.isin(range(1, 13)).all():
        return _padded(years) + "-" + _padded(months)
    return None


def _without_century(known: pd.Series) -> pd.Series | None:
    """Numbers such as 2001311200 (%y%m%d%H%M), which have the size of Unix times."""
    if len(known) < MIN_SHORT_STAMPS or not known.between(1e9, 1e10).all():
        return None
    text = known.astype(np.int64).astype(str)
    if pd.to_datetime(sample(text), format="%y%m%d%H%M", errors="coerce").hasnans:
        return None
    return text.str.replace(r"(..)(..)(..)(....)", r"20\1-\2-\3 \4", regex=True)


def _unix_times(column: pd.Series, known: pd.Series) -> pd.Series | None:
    earliest, latest = UNIX_SECONDS
    for scale in UNIX_SCALES:
        if known.between(earliest * scale, latest * scale).all():
            microseconds = (column * (1e6 / scale)).round()
            times = pd.to_datetime(microseconds, unit="us", utc=True)
            return times.dt.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return None


def _padded(part: pd.Series | None) -> pd.Series | str:
    """A part of a time as text of at least two digits."""
    if part is None:
        return "00"
    return part.map({value: f"{value:02.0f}" for value in part.dropna().unique()})


def _days_of_years(year: pd.Series, day: pd.Series) -> pd.Series:
    """The dates. A day that its year lacks stays as written, and is refused later."""
    written = _padded(year) + ", day " + _padded(day)
    dates = pd.to_datetime(written, format="%Y, day %j", errors="coerce")
    return as_text(dates).where(dates.dt.year == year, written)


def _numbers_weeks(column: pd.Series) -> bool:
    is_named = _WEEK_NAME.fullmatch(str(column.name))
    return bool(is_named) and _all_match(column, _YEAR_AND_WEEK)


def numbered_weeks(frame: pd.DataFrame) -> Stamps | None:
    """Weeks like 202041. A shop's own calendar may differ, so any date comes first."""
    for name in frame.columns:
        if _numbers_weeks(frame[name]):
            text = as_text(frame[name])
            weeks = text.str.replace(_YEAR_AND_WEEK, r"\1-W\2", regex=True)
            return Stamps(weeks, [name])
    return None


def numeric_dates(column: pd.Series, chosen: bool, first: bool) -> pd.Series | None:
    """Numbers as the text of times, if the column's name or place says that they are.

    They may be like 20200131 or 2020031, Unix times, Excel's counts of days, or years.
    """
    name = str(column.name)
    if _numbers_weeks(column):
        return None
    named_date = chosen or DATE_NAME.search(name)
    named_time = named_date or TIME_NAME.search(name)
    if not (named_time or first):
        return None
    named_calendar = chosen or _CALENDAR_NAME.fullmatch(name)
    if named_calendar and _all_match(column, _YEAR_AND_DAY):
        parts = column.astype(str).str.extract(_YEAR_AND_DAY).astype(float)
        return _days_of_years(parts[0], parts[1])
    numbers = _numbers(column)
    if numbers is None:
        return None
    known = numbers.dropna()

    text = _compact_dates(known, MONTH_DIGITS if named_date else DAY_DIGITS)
    if text is None and named_date:
        text = _dotted_months(known)
    if text is not None:
        return text.reindex(column.index)
    one_way = known.is_monotonic_increasing or known.is_monotonic_decreasing
    if named_time and (first or one_way):
        text = _without_century(known)
        if text is None:
            text = _unix_times(numbers, known)
        if text is not None:
            return text.reindex(column.index)
    counts_days = named_calendar and known.between(*EXCEL_DAYS).all()
    if counts_days and (named_date or first or one_way):
        times = pd.to_datetime(numbers, unit="D", origin=EXCEL_ORIGIN)
        return as_text(times.dt.round("s"))
    if chosen and known.isin(CHOSEN_YEARS).all():
        return _padded(numbers) + "-01"
    return None


def _is_marked(frame: pd.DataFrame, name: str, part: str) -> bool:
    """Whether this is a `period` with the part's initial, as in M01, Q1 or W01."""
    if part not in _PERIOD_FORMS or name.lower() != "period":
        return False
    return all(str(cell).lower().startswith(part[0]) for cell in sample(frame[name]))


def _is_english(frame: pd.DataFrame, name: str) -> bool:
    """Whether a name that could be a foreign word for "day" is not one here."""
    months = _DAY_ONLY_BESIDE.get(name.lower())
    return months is not None and months.isdisjoint(frame.columns.str.lower())


def time_part(frame: pd.DataFrame, part: str) -> pd.Series | None:
    """The column that is named as this part of a time and has values to match."""
    names, allowed = _PARTS[part]
    for name in frame.columns:
        is_named = re.fullmatch(names, name, re.I) and not _is_english(frame, name)
        if is_named or _is_marked(frame, name, part):
            numbers = _numbers(frame[name], month=part == "month")
            if numbers is not None and numbers.dropna().isin(allowed).all():
                return numbers
    return None


def _names(*parts: pd.Series | None) -> list[str]:
    return [str(part.name) for part in parts if part is not None]


def _once_a_series(frame: pd.DataFrame, periods: pd.Series) -> bool:
    """Whether each period has one row, or one for each label of some column.

    Otherwise the rows are at a shorter step, which the periods do not give.
    """
    most_rows = periods.value_counts().max()
    if most_rows == 1:
        return True
    if periods.nunique() == 1 or time_part(frame, "hour") is not None:
        return False
    return any(
        labels.nunique() == most_rows
        and pd.MultiIndex.from_arrays([periods, labels]).is_unique
        for _, labels in frame.items()
    )


def date_from_parts(frame: pd.DataFrame) -> Stamps | None:
    """Dates from a column of years, and others of days, weeks, months or quarters."""
    year = time_part(frame, "year")
    if year is None:
        return None
    month = time_part(frame, "month")
    day = time_part(frame, "day")
    ten_days = time_part(frame, "ten days")
    if day is None and ten_days is not None:
        day = 10 * ten_days - 9
    if month is not None and day is not None:
        text = _padded(year) + "-" + _padded(month) + "-" + _padded(day)
        return Stamps(text, _names(year, month, day))
    day = time_part(frame, "day of year")
    if day is not None:
        return Stamps(_days_of_years(year, day), _names(year, day))
    for part, form in _PERIOD_FORMS.items():
        period = time_part(frame, part)
        if period is not None and _once_a_series(frame, 100 * year + period):
            text = _padded(year) + period.map(form.format, na_action="ignore")
            return Stamps(text, _names(year, period))
    return None


def lone_years(frame: pd.DataFrame) -> Stamps | None:
    """Dates from a column in which each row has another year."""
    for name in frame.columns:
        if re.fullmatch(_YEAR, name, re.I) or _CALENDAR_NAME.fullmatch(name):
            year = _numbers(frame[name])
            if year is not None and year.is_unique and year.dropna().isin(YEARS).all():
                return Stamps(_padded(year) + "-01", [name])
    return None


def _period_ends(frame: pd.DataFrame) -> pd.Series | None:
    """The hours at which numbered periods end, unless a day has too few of them."""
    for part, n_an_hour in _PERIODS_AN_HOUR.items():
        periods = time_part(frame, part)
        if periods is not None:
            ends = periods / n_an_hour
            return ends if ends.max() >= FEWEST_HOURS or ends.is_unique else None
    return None


def overtime(frame: pd.DataFrame) -> np.ndarray | None:
    """How long after 24:00 each row ends, if these columns may count a day's steps."""
    hours = time_part(frame, "hour")
    if hours is None:
        hours = _period_ends(frame)
        if hours is None:
            return None
    elif hours.max() <= 24:
        may_count = hours.min() == 1 and frame.shape[1] == 1
        if not may_count:
            return None
    return pd.to_timedelta((hours - 24).clip(lower=0), unit="h").to_numpy()


def _as_clock(hours: pd.Series) -> pd.Series:
    """13.25 as 13:15."""
    whole_hours, minutes = divmod((60 * hours).round(), 60)
    return _padded(whole_hours) + ":" + _padded(minutes)


def _hour_spans(frame: pd.DataFrame) -> pd.Series | None:
    """The starts of hours that are written like 00 - 01."""
    for name in filter(TIME_NAME.search, columns_of_kind(frame, "O")):
        if _all_match(frame[name], _HOUR_SPAN):
            ends = frame[name].str.extract(_HOUR_SPAN).astype(float)
            if ((ends[1] - ends[0]) % 24 == 1).all():
                return ends[0].rename(name)
    return None


def _shares_of_a_day(frame: pd.DataFrame) -> pd.Series | None:
    """The hours of a `time` as a spreadsheet holds it: 0.5 is noon."""
    for name in columns_of_kind(frame, "f"):
        if name.lower() == "time" and frame[name].between(0, 1).all():
            minutes = 24 * 60 * frame[name]
            if np.allclose(minutes, minutes.round(), rtol=0, atol=_ROUNDED_MINUTES):
                return minutes.round() / 60
    return None


def clock_from_parts(frame: pd.DataFrame) -> Stamps | None:
    """Times of day from columns of hours and their parts, of periods, or of 1330."""
    hour = time_part(frame, "hour")
    quarter = time_part(frame, "quarter of the hour")
    if hour is not None and quarter is not None and hour.between(1, 24).all():
        return Stamps(_as_clock(hour - 1 + quarter / 4), _names(hour, quarter))
    if hour is not None:
        minute = time_part(frame, "minute")
        second = time_part(frame, "second")
        hours = _padded(hour.clip(upper=24))  # `overtime` has the rest
        text = hours + ":" + _padded(minute) + ":" + _padded(second)
        return Stamps(text, _names(hour, minute, second))
    ends = _period_ends(frame)
    if ends is not None:
        return Stamps(_as_clock(ends.clip(upper=24)), _names(ends))
    hhmm = time_part(frame, "hhmm")
    # Day after day, 1 to 48 are not the minutes after midnight.
    if hhmm is not None and (hhmm.max() >= 100 or hhmm.is_unique):
        text = _padded(hhmm // 100) + ":" + _padded(hhmm % 100)
        return Stamps(text, _names(hhmm))
    for hours in _hour_spans(frame), _shares_of_a_day(frame):
        if hours is not None:
            return Stamps(_as_clock(hours), _names(hours))
    return None
