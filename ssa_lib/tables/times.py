"""Find the column or columns that hold a table's time, and make them its index."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import find_column
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.stamps import CLOCK, DATE, parse_stamps

_PARTS = {
    "year": "year|yyyy|yr|jahr|年份?",
    "month": "month|mo|monat|月份?",
    "day": "day|dd|dy|tag|日",
    "hour": r"hour(.?ending|.?of.?day)?|hr|hh(mm)?|he|stunde|heure|hora|小?时|时刻|时次|time|时间",
    "minute": "minute|分钟?",
    "second": "second|秒",
}
_DATE_NAME = re.compile(r"(?<![a-z])(date|datum|fecha|day|month|period)(?![a-z])|日期|月份|年月", re.I)
_TIME_NAME = re.compile(r"time|zeit|hour|heure|hora|^ts$|epoch|unix|时|^(unnamed|column)_\d+$", re.I)
_COMPACT = r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)?([0-2]\d)?([0-5]\d)?([0-5]\d)?"


def _sample(column: pd.Series) -> pd.Series:
    return column.iloc[:: len(column) // 100 + 1]


def _mostly(column: pd.Series, form: re.Pattern[str]) -> bool:
    cells = _sample(column).tolist()
    return sum(isinstance(cell, str) and bool(form.fullmatch(cell.strip())) for cell in cells) > len(cells) / 2


def _numeric_dates(column: pd.Series, chosen: bool, first: bool) -> pd.Series | None:
    """Numbers such as 20200131, Unix times and Excel's day counts as text, if the name says that they are times."""
    dated = chosen or bool(_DATE_NAME.search(str(column.name)))
    timed = dated or bool(_TIME_NAME.search(str(column.name)))
    known = column.dropna()
    if not (timed or first) or len(known) <= len(column) / 2:
        return None
    digits = len(f"{known.iloc[0]:.0f}")
    if digits >= (6 if dated else 8) and all(re.fullmatch(_COMPACT, f"{cell:.15g}") for cell in _sample(known)):
        form = r"\1-\2" if digits == 6 else r"\1-\2-\3" if digits == 8 else r"\1-\2-\3 \4\5\6"
        return known.astype(np.int64).astype(str).str.replace(_COMPACT, form, regex=True).reindex(column.index)
    for scale in (1, 1e3, 1e6, 1e9) if timed and (chosen or "_" not in str(column.name)[6:8]) else ():
        if known.between(6e8 * scale, 4e9 * scale).all():
            return pd.to_datetime((column * (1e6 / scale)).round(), unit="us", utc=True).dt.strftime("%FT%T.%fZ")
    if (chosen or re.match(r"date|datum|日期", str(column.name), re.I)) and known.between(20_000, 60_000).all():
        return pd.to_datetime(column, unit="D", origin="1899-12-30").dt.round("s").astype(str)
    if chosen and known.isin(range(1000, 3000)).all():
        return known.astype(int).astype(str).reindex(column.index) + "-01"
    return None


def _part(frame: pd.DataFrame, part: str, allowed: Sequence[int]) -> pd.Series | None:
    """The column that is named as this part of a time and has values to match."""
    for name in frame.columns:
        if re.fullmatch(_PARTS[part], name.lstrip("#"), re.I) and frame[name].dropna().isin(allowed).all():
            return frame[name] if frame[name].count() > len(frame) / 2 else None
    return None


def _text(part: pd.Series | None, default: str = "00") -> pd.Series | str:
    return default if part is None else part.map({value: f"{value:02.0f}" for value in part.dropna().unique()})


def _find_date(frame: pd.DataFrame, chosen: bool) -> tuple[pd.Series, list[str]] | None:
    """The dates as text, and the columns that they come from. Of several, the one with most distinct values."""
    found = []
    for place, (name, column) in enumerate(frame.items()):
        if column.dtype.kind in "if":
            text = _numeric_dates(column, chosen and place == 0, first=place == 0)
        else:
            text = column if _mostly(column, DATE) else None
        if text is not None:
            found.append((text, [name]))
    year, month, day = (
        _part(frame, *part) for part in [("year", range(1600, 2200)), ("month", range(1, 13)), ("day", range(1, 32))]
    )
    if (
        year is not None
        and month is not None
        and (day is not None or not frame.duplicated([year.name, month.name]).any())
    ):
        used = [str(part.name) for part in (year, month, day) if part is not None]
        found.append((_text(year) + "-" + _text(month) + "-" + _text(day, "01"), used))
    distinct = [text.iloc[:2000].nunique() for text, _ in found]
    return next((pair for pair, count in zip(found, distinct, strict=True) if count > max(distinct) / 2), None)


def _find_clock(frame: pd.DataFrame, repeated: bool) -> tuple[pd.Series, list[str]] | None:
    """The time of day that goes with a date. Where dates do not repeat, a column such as sunrise is a reading."""
    clocks = [name for name in frame.columns if frame[name].dtype.kind == "O" and _mostly(frame[name], CLOCK)]
    clocks = [name for name in clocks if _TIME_NAME.search(name)] or clocks * repeated
    if clocks:
        return frame[clocks[0]].str.strip(), clocks[:1]
    hour, minute, second = (
        _part(frame, part, range(61 if part != "hour" else 25)) for part in ("hour", "minute", "second")
    )
    if hour is not None:
        used = [str(part.name) for part in (hour, minute, second) if part is not None]
        return _text(hour) + ":" + _text(minute) + ":" + _text(second), used
    hour = _part(frame, "hour", [100 * hour + minute for hour in range(25) for minute in range(60)])
    return None if hour is None else (_text(hour // 100) + ":" + _text(hour % 100), [str(hour.name)])


def index_by_time(
    frame: pd.DataFrame, time: str | Sequence[str] | None, dayfirst: bool | None, repairs: list[Finding]
) -> pd.DataFrame:
    """The frame with its time as the index, still in file order; unchanged if it has no time."""
    chosen = [find_column(frame, name) for name in ([time] if isinstance(time, str) else time or [])]
    found = _find_date(frame[chosen] if chosen else frame, bool(chosen))
    if chosen and (not found or len(chosen) == 1 and frame[chosen[0]].name in _PARTS):
        beside = _find_date(frame, False)  # the name may be of the clock or the year, beside the rest of the date
        found = beside if beside and (chosen[0] in beside[1] or _find_clock(frame[chosen], True)) else found
    if not found:
        if chosen:
            raise InputError(
                f"Column {chosen[0]!r} holds {str(frame[chosen[0]].iloc[0])!r}, which is not a date: "
                "name another with time= (--time), or leave it out to take rows as steps."
            )
        return frame
    text, used = found
    first = (
        DATE.fullmatch(str(text.dropna().iloc[len(text.dropna()) // 2]).strip())
        if text.hasnans
        else DATE.fullmatch(text.iloc[0].strip())
    )
    midnight = _sample(text).str.contains(r" 0?0:00(?::00)?$").all()
    if midnight or not (first and first[2]) and not _sample(text).str.contains(":").any():
        others = frame[chosen] if len(chosen) > 1 else frame
        clock = _find_clock(others.drop(columns=used, errors="ignore"), not text.iloc[:2000].is_unique)
        if clock:
            dates = text.str.replace(r" 0?0:00(:00)?$", "", regex=True) if midnight else text
            text, used = dates.str.strip() + " " + clock[0], used + clock[1]
        elif not chosen and len(text) > 1 and (text == text.iloc[0]).all():
            return frame  # the date of the export, not of the rows
    if text.hasnans:
        row = int(text.isna().argmax())
        raise InputError(
            f"Row {row + 1} has readings but no time in {' and '.join(map(repr, used))}: "
            "every row needs one, so fill or remove it, or name another column with time= (--time)."
        )
    times = parse_stamps(used[0], text.tolist(), dayfirst)
    if not re.match(r"\d{4}-\d\d-\d\d[ \d:]*$", sample := text.iloc[-1]) or len(used) > 1:
        repairs.append((" + ".join(used), f"times written like {sample}", len(times), f"read as {times[-1]}"))
    return frame.drop(columns=used).set_axis(times.rename(used[0] if len(used) == 1 else "time"))
