"""Find the column or columns that hold a table's time, and make them its index."""

import re
from collections.abc import Callable, Hashable, Sequence
from itertools import compress

import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import as_text, columns_of_kind, find_column
from ssa_lib.tables.numbered_hours import OVERTIME
from ssa_lib.tables.numeric_times import (
    TIME_NAME,
    Stamps,
    clock_from_parts,
    date_from_parts,
    lone_years,
    numeric_dates,
    overtime,
    sample,
    time_part,
)
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.stamps import CLOCK, Times, fits_format, parse_stamps, split_stamp
from ssa_lib.tables.undated import require_unbroken
from ssa_lib.tables.unread_times import fiscal_year, unread_parts, unread_time
from ssa_lib.tables.working_days import on_their_own_dates, require_calendar_years

Options = dict[str, object]  # of `read_table`

HEAD_ROWS = 2000  # from a column's top, to see whether its dates repeat
_LEADING_COLUMNS = 4  # a date and its clock, after at most a number and a label
YEAR_FIRST = "%y-%m-%d"  # the order that `dayfirst` cannot give

_LABEL_NAME = re.compile(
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
_DOTTED_CLOCK = re.compile(r"\d\d\.\d\d\.00")
_MIDNIGHT = r"(0?0:00(:00)?)?"
_DIGITS_ONLY = re.compile(r"(%[YymdjHMS])+(\.(%[YymdjHMS])+)?")
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d[ \d:]*")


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
        if not chosen and _LABEL_NAME.fullmatch(name):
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
        candidates.append(from_parts)
    if not candidates:
        return lone_years(frame)

    distinct = [dates.text.iloc[:HEAD_ROWS].nunique() for dates in candidates]
    varied = [count > max(distinct) / 2 for count in distinct]
    return _likeliest(list(compress(candidates, varied)))


def _find_clock(frame: pd.DataFrame, expected: bool) -> Stamps | None:
    """The time of day that goes with a date.

    Unless one is `expected`, as it is where dates repeat, only a column named as the
    time will do: sunrise or a peak's hour is a reading.
    """
    clocks = []
    for name in columns_of_kind(frame, "O"):
        if _mostly(frame[name], CLOCK.fullmatch) or _is_dotted_clock(frame[name]):
            clocks.append(name)
    for name in clocks:
        # With no header, the clock is the column after the date.
        if TIME_NAME.search(name) or name == "column_2":
            return Stamps(frame[name], [name])
    if not expected:
        return None
    if clocks:
        return Stamps(frame[clocks[0]], [clocks[0]])
    return clock_from_parts(frame)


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


def _with_clock(frame: pd.DataFrame, dates: Stamps, expected: bool) -> Stamps:
    """The dates, with the time of day from another column if one has it."""
    dates_repeat = not dates.text.iloc[:HEAD_ROWS].is_unique
    others = frame.drop(columns=dates.columns)
    clock = _find_clock(others, expected or len(frame) == 1 or dates_repeat)
    return _join(dates, clock) if clock else dates


def _find_stamps(
    frame: pd.DataFrame, chosen: list[Hashable], only_chosen: bool
) -> Stamps | None:
    """The dates with their time of day, from the chosen columns or else from any."""
    if only_chosen:
        frame = frame[chosen]
    dates = _chosen_date(frame, chosen) if chosen else _find_date(frame, chosen=False)
    if dates is None or not _all_at_midnight(dates.text):
        return dates
    stamps = _with_clock(frame, dates, expected=only_chosen)
    if not chosen and len(frame) > 1 and stamps is dates and dates.text.nunique() == 1:
        return None  # the date of the export, not of the rows
    return stamps


def _as_written(column: pd.Series, date_format: str) -> pd.Series:
    """A column of numbers as it was written, with the 0 of 01022020 or of 2020.10."""
    if column.dtype.kind not in "if":
        return column
    form = "{:.15g}"
    if _DIGITS_ONLY.fullmatch(date_format):
        example = pd.Timestamp(0).strftime(date_format)
        _, _, decimals = example.partition(".")
        form = f"{{:0{len(example)}.{len(decimals)}f}}"
    return as_text(column.map(form.format, na_action="ignore"))


def _formatted_stamps(
    frame: pd.DataFrame, chosen: list[Hashable], date_format: str
) -> Stamps | None:
    """The chosen columns, or else the first column, that `date_format` fits."""
    for names in [chosen] if chosen else [[name] for name in frame.columns]:
        first_row = [
            _as_written(frame[name][:1], date_format).iloc[0] for name in names
        ]
        if fits_format(" ".join(map(str, first_row)), date_format):
            first, *others = (_as_written(frame[name], date_format) for name in names)
            text = first.str.cat(others, sep=" ") if others else first
            return Stamps(text, list(map(str, names)))
    return None


def _by_format(
    frame: pd.DataFrame, stamps: Stamps, date_format: str, only_chosen: bool
) -> tuple[Stamps, Times]:
    """The times. A format for the date alone leaves the clock to its own column."""
    name = stamps.columns[0]
    times = parse_stamps(name, stamps.cells(), None, date_format)
    if only_chosen or times.index.tz or not times.index.is_normalized:
        return stamps, times
    iso = pd.Series(times.index.strftime("%Y-%m-%d"), frame.index)
    joined = _with_clock(frame, Stamps(iso, stamps.columns), expected=False)
    as_written = Stamps(stamps.text, joined.columns)
    return as_written, parse_stamps(name, joined.cells(), None, None)


def _refuse_unread(frame: pd.DataFrame, date_format: str | None) -> None:
    """Refuse to take rows as steps where there seems to be a time."""
    columns = [name for name in frame.columns if not _LABEL_NAME.fullmatch(name)]
    name = unread_time(frame[columns].iloc[:HEAD_ROWS])
    if name is not None:
        cell = str(frame[name].dropna().iloc[0])
        raise InputError(
            f"Column {name!r} holds {cell!r}, which looks like a time but cannot be "
            "read: say how it is written with date_format= (--date-format), such as "
            """'%d.%m.%Y %H:%M', or give time="" (--time "") to take rows as steps."""
        )
    if name := fiscal_year(frame):
        raise InputError(
            f"Column {name!r} does not say in which calendar year a month lies: write "
            "that in a column `year`, "
            'or give time="" (--time "") to take rows as steps.'
        )
    if parts := unread_parts(frame[columns].iloc[:HEAD_ROWS]):
        raise InputError(
            f"The columns {list(parts)} look like the parts of a time: give them as "
            f"time= (--time) with date_format={' '.join(parts.values())!r} "
            '(--date-format), or give time="" (--time "") to take rows as steps.'
        )
    if date_format:
        raise InputError(
            f"date_format={date_format!r} (--date-format) fits no column: "
            "correct it, or name the time's columns with time= (--time)."
        )
    require_unbroken(frame)


def _require_used(
    frame: pd.DataFrame, chosen: list[Hashable], stamps: Stamps, times: pd.Index
) -> None:
    """Refuse a named column that was left out, if the times repeat without it."""
    for name in chosen:
        if name not in stamps.columns and times.has_duplicates:
            raise InputError(
                f"time= (--time) names the column {name!r}, but its "
                f"{str(frame[name].iloc[0])!r} is no known part of a time: leave it "
                "out, say how the named columns are written with date_format= "
                "(--date-format), such as '%Y-%m-%d %I:%M %p', or rename it `hour`, "
                "`half hour` or `quarter hour` if it numbers those."
            )


def _indexed(
    frame: pd.DataFrame, stamps: Stamps, times: pd.DatetimeIndex, repairs: list[Finding]
) -> pd.DataFrame:
    text, columns = stamps
    example = text.iloc[-1]
    if not _PLAIN_ISO.fullmatch(example) or len(columns) > 1:
        finding = f"times written like {example}"
        action = f"read as {times[-1]}"
        repairs.append((" + ".join(columns), finding, len(times), action))
    name = columns[0] if len(columns) == 1 else "time"
    past_midnight = overtime(frame[columns[1:]])
    if past_midnight is not None:
        frame = frame.assign(**{OVERTIME: past_midnight})
    return frame.drop(columns=columns).set_axis(times.rename(name))


def _time_option(
    frame: pd.DataFrame, columns: list[str], chosen: list[Hashable]
) -> Options:
    """`time`, if a file of one row would not show that these columns are its time."""
    guess = _find_stamps(frame.iloc[:1], chosen, only_chosen=False)
    if (guess.columns if guess else []) == columns:
        return {}
    return {"time": [*columns, ""] if len(columns) == 1 else columns or ""}


def _order_option(order: str | None) -> Options:
    if order == "ymd":
        return {"date_format": YEAR_FIRST}
    return {"dayfirst": order == "dmy"} if order else {}


def read_time(
    frame: pd.DataFrame,
    time: str | Sequence[str] | None,
    dayfirst: bool | None,
    date_format: str | None,
    repairs: list[Finding],
    day_start: str | None = None,
) -> tuple[pd.DataFrame, Options]:
    """The table with its time, if it has one, as the index; still in file order.

    With it come the options given, and those that a shorter file would need. Several
    names in `time` are all of its columns, so ["date", ""] is a date with no clock.
    """
    names = [time] if isinstance(time, str) else list(time or [])
    chosen = [find_column(frame, name) for name in names if name]
    given = {"time": names, "dayfirst": dayfirst, "date_format": date_format}
    if isinstance(time, str | None):
        given["time"] = time
    options: Options = {key: value for key, value in given.items() if value is not None}
    if frame.empty or (time is not None and not chosen):
        return frame, options  # time="" takes rows as steps
    only_chosen = len(names) > 1
    stamps = _formatted_stamps(frame, chosen, date_format) if date_format else None
    if stamps and date_format:
        stamps, times = _by_format(frame, stamps, date_format, only_chosen)
    else:
        stamps = _find_stamps(frame, chosen, only_chosen)
        if stamps is None:
            _refuse_unread(frame, date_format)
            return frame, options | _time_option(frame, [], [])
        times = parse_stamps(stamps.columns[0], stamps.cells(), dayfirst, date_format)
        options |= _order_option(times.order)
        if only_chosen:
            _require_used(frame, chosen, stamps, times.index)
        else:
            options |= _time_option(frame, stamps.columns, chosen)

    require_calendar_years(frame[stamps.columns])
    index, day_start = on_their_own_dates(stamps.columns[0], times, day_start, repairs)
    if day_start:
        options["day_start"] = day_start
    return _indexed(frame, stamps, index, repairs), options


def index_by_time(
    frame: pd.DataFrame,
    time: str | Sequence[str] | None,
    dayfirst: bool | None,
    repairs: list[Finding],
) -> pd.DataFrame:
    """The table of `read_time`, without the options."""
    return read_time(frame, time, dayfirst, None, repairs)[0]
