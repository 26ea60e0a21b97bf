"""Find the column or columns that hold a table's time."""

import re
from collections.abc import Callable, Hashable
from itertools import compress, filterfalse

import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import columns_of_kind
from ssa_lib.tables.numeric_times import (
    TIME_NAME,
    Stamps,
    clock_from_parts,
    date_from_parts,
    lone_years,
    numbered_weeks,
    numeric_dates,
    sample,
    time_part,
)
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.stamps import CLOCK, split_stamp

HEAD_ROWS = 2000  # from a column's top, to see whether its dates repeat
_LEADING_COLUMNS = 4  # a date and its clock, after at most a number and a label

ROW_LABEL_NAME = re.compile(
    r"(batch|lot|run|sample|serial)?[ _]?(id|no\.?|number|code)?|批[次号]+|编号", re.I
)
_STORED = re.compile(
    r"creat|updat|modifi|insert|publi[sc]|upload|receiv|export|创建|更新|录入|发布",
    re.I,
)
_MEASURED = re.compile(
    r"date|datum|zeit|(date.?|start.?|valid.?)?time|time.?stamp|ts|日期|时间"
    r"|(interval|settlement|measur|reading|observ|sampl|采[集样]|数据).*",
    re.I,
)
# The row's own time of day: not "Downtime", or "Time of max".
CLOCK_NAME = re.compile(
    r"((local|utc|start|end|sampl|read|obs|measur|collect|record|log|mess)[a-z]*.?)?"
    r"(time|(uhr)?zeit|hour|heure|hora)"
    r"(.?(stamp|of.?day|ending|local|utc|gmt|[a-z]{1,2}[sde]t|\(.*\)))?"
    r"|(采[集样]|取样|[观监]测|数据|记录|开始)?时[间刻]"
    r"|column_2",  # with no header, the one after the date
    re.I,
)
_DURATION_NAME = re.compile(
    r"(down|up|run|over|lead|cycle|idle|wait|stop).?time|duration|dauer|时长", re.I
)
_DOTTED_CLOCK = re.compile(r"\d\d\.\d\d\.00")
_MIDNIGHT = r"(0?0:00(:00)?)?"


def _mostly(column: pd.Series, fits: Callable[[str], object]) -> bool:
    cells = sample(column).tolist()
    texts = [cell.strip() for cell in cells if isinstance(cell, str)]
    return sum(bool(fits(text)) for text in texts) > len(cells) / 2


def _is_dotted_clock(column: pd.Series) -> bool:
    return _mostly(column, _DOTTED_CLOCK.fullmatch)


def _likeliest(candidates: list[Stamps]) -> Stamps:
    """The first, unless it says when rows were stored and another when measured."""
    if _STORED.search(candidates[0].columns[0]):
        for dates in candidates:
            name = dates.columns[0]
            if _MEASURED.fullmatch(name) and not _STORED.search(name):
                return dates
    return candidates[0]


def _find_date(frame: pd.DataFrame, chosen: bool) -> Stamps | None:
    """The dates: the first column with about as many distinct ones as any other."""
    candidates = []
    for place, name in enumerate(frame.columns):
        if not chosen and ROW_LABEL_NAME.fullmatch(name):
            continue
        column = frame[name]
        first = place == 0
        if _mostly(column, split_stamp) and not _is_dotted_clock(column):
            text = column
        else:
            text = numeric_dates(column, chosen and first, first)
        if text is not None:
            candidates.append(Stamps(text, [name]))
    from_parts = date_from_parts(frame)
    if from_parts:
        # A year that was chosen is no date of its own, if its month and day are there.
        parts = set(from_parts.columns)
        candidates = [dates for dates in candidates if parts.isdisjoint(dates.columns)]
        candidates.append(from_parts)
    if not candidates:
        return numbered_weeks(frame) or lone_years(frame)

    distinct = [dates.text.iloc[:HEAD_ROWS].nunique() for dates in candidates]
    varied = [count > max(distinct) / 2 for count in distinct]
    return _likeliest(list(compress(candidates, varied)))


def _find_clock(frame: pd.DataFrame, expected: bool) -> Stamps | None:
    """The time of day that goes with a date.

    Unless one is `expected`, as it is where dates repeat, only a column named as the
    time will do: sunrise or a peak's hour is a reading.
    """
    clocks = []
    for name in filterfalse(_DURATION_NAME.search, columns_of_kind(frame, "O")):
        if _mostly(frame[name], CLOCK.fullmatch) or _is_dotted_clock(frame[name]):
            clocks.append(name)
    likeliest = list(filter(CLOCK_NAME.fullmatch, clocks))
    if expected:
        likeliest += [*filter(TIME_NAME.search, clocks), *clocks]
    if likeliest:
        return Stamps(frame[likeliest[0]], likeliest[:1])
    return clock_from_parts(frame) if expected else None


def _finer_part(frame: pd.DataFrame) -> pd.Series | None:
    """A column with the time of day, the month or the quarter."""
    if clock := _find_clock(frame, expected=True):
        return clock.text
    month = time_part(frame, "month")
    return time_part(frame, "quarter") if month is None else month


def filled_down(frame: pd.DataFrame, repairs: list[Finding]) -> pd.DataFrame:
    """With a date or a year that stands only on its first row, as merged cells do."""
    leading = frame.iloc[:HEAD_ROWS, :_LEADING_COLUMNS]
    for place, name in enumerate(leading.columns):
        is_blank = leading[name].isna()
        if frame.empty or is_blank.mean() < 1 / 2 or is_blank.iloc[0]:
            continue
        written = leading[[name]].dropna()
        finer = _finer_part(leading.iloc[:, place + 1 :])
        if finer is None or not _find_date(written, chosen=False):
            continue
        if len(written) > 1 or finer.is_unique:  # or it is only the date of the start
            n_blank = int(frame[name].isna().sum())
            repairs.append((name, "blank dates", n_blank, "taken from the row above"))
            return frame.assign(**{name: frame[name].ffill()})
    return frame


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
            "say how it is written with date_format= (--date-format), "
            'or give time= (--time) another column, or "" to take rows as steps.'
        )
    return named


def _all_at_midnight(text: pd.Series) -> bool:
    """Whether these dates have no time of day, or only 00:00."""
    for cell in sample(text).dropna():
        stamp = split_stamp(cell)
        if stamp and not re.fullmatch(_MIDNIGHT, stamp[1]):
            return False
    return True


def _join(dates: Stamps, clock: Stamps) -> Stamps:
    """The dates, with the clock's time of day in place of any 00:00."""
    days = {}
    for cell in dates.text.dropna().unique():
        days[cell] = re.sub(rf"\s+{_MIDNIGHT}$", "", cell).strip() + " "
    return Stamps(dates.text.map(days) + clock.text, dates.columns + clock.columns)


def with_clock(frame: pd.DataFrame, dates: Stamps, expected: bool) -> Stamps:
    """The dates, with the time of day from another column if one has it."""
    dates_repeat = not dates.text.iloc[:HEAD_ROWS].is_unique
    others = frame.drop(columns=dates.columns)
    clock = _find_clock(others, expected or len(frame) == 1 or dates_repeat)
    return _join(dates, clock) if clock else dates


def find_stamps(
    frame: pd.DataFrame, chosen: list[Hashable], only_chosen: bool
) -> Stamps | None:
    """The dates with their time of day, from the chosen columns or else from any."""
    if only_chosen:
        frame = frame[chosen]
    dates = _chosen_date(frame, chosen) if chosen else _find_date(frame, chosen=False)
    if dates is None or not _all_at_midnight(dates.text):
        return dates
    stamps = with_clock(frame, dates, expected=only_chosen)
    if not chosen and len(frame) > 1 and stamps is dates and dates.text.nunique() == 1:
        return None  # the date of the export, not of the rows
    return stamps
