"""Make a table's time its index, or refuse one that cannot be read."""

import re
from collections.abc import Hashable, Sequence

import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import as_text, columns_of_kind, find_column
from ssa_lib.tables.numbered_hours import OVERTIME
from ssa_lib.tables.numeric_times import (
    Stamps,
    overtime,
)
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.stamps import Times, fits_format, parse_stamps
from ssa_lib.tables.time_columns import (
    CLOCK_NAME,
    HEAD_ROWS,
    ROW_LABEL_NAME,
    find_stamps,
    with_clock,
)
from ssa_lib.tables.undated import require_unbroken
from ssa_lib.tables.unread_times import (
    fiscal_year,
    unnamed_time,
    unread_parts,
    unread_time,
)
from ssa_lib.tables.working_days import on_their_own_dates, require_calendar_years

Options = dict[str, object]  # of `read_table`

YEAR_FIRST = "%y-%m-%d"  # the order that `dayfirst` cannot give
_DIGITS_ONLY = re.compile(r"(%[YymdjHMS])+(\.(%[YymdjHMS])+)?")
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d[ \d:]*")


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
    joined = with_clock(frame, Stamps(iso, stamps.columns), expected=False)
    as_written = Stamps(stamps.text, joined.columns)
    return as_written, parse_stamps(name, joined.cells(), None, None)


def _refuse_unread(frame: pd.DataFrame, date_format: str | None) -> None:
    """Refuse to take rows as steps where there seems to be a time."""
    columns = [name for name in frame.columns if not ROW_LABEL_NAME.fullmatch(name)]
    name = unread_time(frame[columns].iloc[:HEAD_ROWS])
    if name is not None:
        cell = str(frame[name].dropna().iloc[0])
        raise InputError(
            f"Column {name!r} holds {cell!r}, which looks like a time but cannot be "
            "read: say how it is written with date_format= (--date-format), such as "
            """'%d.%m.%Y %H:%M', or give time="" (--time "") to take rows as steps."""
        )
    if name := unnamed_time(frame[columns].iloc[:HEAD_ROWS]):
        raise InputError(
            f"Column {name!r} holds {frame[name].iloc[0]}, and runs like a time: give "
            f"time={name!r} (--time) if it is one, "
            'or time="" (--time "") to take rows as steps.'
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


def _refuse_unread_clock(frame: pd.DataFrame, stamps: Stamps, times: pd.Index) -> None:
    """Refuse to stamp a day's rows at midnight if a column seems to tell them apart."""
    if not (times.has_duplicates and times.is_normalized):
        return
    others = frame.drop(columns=stamps.columns)
    for name in filter(CLOCK_NAME.fullmatch, columns_of_kind(others, "O")):
        cell = str(frame[name].iloc[0])
        if len(re.findall(r"\d+", cell)) > 1 and frame[name].nunique() > 1:
            raise InputError(
                f"Column {name!r} holds {cell!r}, which looks like a time of day but "
                f"cannot be read: give time={[*stamps.columns, name]} (--time) with "
                "date_format= (--date-format), such as '%d.%m.%Y %H.%M', "
                f"or time={[*stamps.columns, '']} for the dates alone."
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
    """`time`, if one row, or two of different days, would not show these columns."""
    short_files = [frame.iloc[:1], frame.iloc[[0, -1]].reset_index(drop=True)]
    guesses = [find_stamps(rows, chosen, only_chosen=False) for rows in short_files]
    if all((guess.columns if guess else []) == columns for guess in guesses):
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
        stamps = find_stamps(frame, chosen, only_chosen)
        if stamps is None:
            _refuse_unread(frame, date_format)
            return frame, options | _time_option(frame, [], [])
        times = parse_stamps(stamps.columns[0], stamps.cells(), dayfirst, date_format)
        options |= _order_option(times.order)
        if only_chosen:
            _require_used(frame, chosen, stamps, times.index)
        else:
            _refuse_unread_clock(frame[:HEAD_ROWS], stamps, times.index[:HEAD_ROWS])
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
