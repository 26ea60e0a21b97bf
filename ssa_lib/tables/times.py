"""Find the column or columns that hold a table's time, and make them its index."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import find_column
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.stamps import CLOCK, DATE, parse_stamps

Found = tuple[pd.Series, list[str]]  # text, and the columns that it comes from
_HOUR = r"hour(.?ending|.?of.?day)?|hr|hh(mm)?|he|stunde|heure|hora|小?时|时刻|时次|time|时间"
_PARTS: dict[str, tuple[str, Sequence[int]]] = {
    "year": ("year|yyyy|yr|jahr|年份?", range(1600, 2200)),
    "month": ("month|mo|monat|月份?", range(1, 13)),
    "day": ("day|dd|dy|tag|日", range(1, 32)),
    "hour": (_HOUR, range(25)),
    "minute": ("minute|分钟?", range(60)),
    "second": ("second|秒", range(60)),
    "hhmm": (
        _HOUR,
        [100 * hour + minute for hour in range(25) for minute in range(60)],
    ),
}
_LABEL_NAME = re.compile(
    r"(batch|lot|run|sample|serial)?[ _]?(id|no\.?|number|code)?|批[次号]+|编号", re.I
)
_DOTTED_CLOCK = re.compile(r"\d\d\.\d\d\.00")
_DATE_NAME = re.compile(
    r"(?<![a-z])(date|datum|fecha|day|month|period)(?![a-z])|日期|月份|年月", re.I
)
_TIME_NAME = re.compile(r"time|zeit|hour|heure|hora|^ts$|epoch|unix|时", re.I)
_MIDNIGHT = r"(0?0:00(:00)?)?"
_COMPACT = r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)?([0-2]\d)?([0-5]\d)?([0-5]\d)?"


def _sample(column: pd.Series) -> pd.Series:
    return column.iloc[:: len(column) // 100 + 1]


def _mostly(column: pd.Series, form: re.Pattern[str]) -> bool:
    cells = _sample(column).tolist()
    return (
        sum(
            isinstance(cell, str) and bool(form.fullmatch(cell.strip()))
            for cell in cells
        )
        > len(cells) / 2
    )


def _numeric_dates(column: pd.Series, chosen: bool, first: bool) -> pd.Series | None:
    """Numbers such as 20200131, Unix times and Excel's day counts as text, if the name says that they are times."""
    dated = chosen or bool(_DATE_NAME.search(str(column.name)))
    timed = dated or bool(_TIME_NAME.search(str(column.name)))
    if not (timed or first) or len(known := column.dropna()) <= len(column) / 2:
        return None
    digits = len(f"{known.iloc[0]:.0f}")
    if digits >= (6 if dated else 8) and all(
        re.fullmatch(_COMPACT, f"{cell:.15g}") for cell in _sample(known)
    ):
        form = (
            r"\1-\2"
            if digits == 6
            else r"\1-\2-\3"
            if digits == 8
            else r"\1-\2-\3 \4\5\6"
        )
        return (
            known.astype(np.int64)
            .astype(str)
            .str.replace(_COMPACT, form, regex=True)
            .reindex(column.index)
        )
    for scale in (
        (1, 1e3, 1e6, 1e9)
        if timed and (first or column.is_monotonic_increasing)
        else ()
    ):
        if known.between(6e8 * scale, 4e9 * scale).all():
            return pd.to_datetime(
                (column * (1e6 / scale)).round(), unit="us", utc=True
            ).dt.strftime("%FT%T.%fZ")
    if (
        chosen or re.match(r"date|datum|timestamp|日期", str(column.name), re.I)
    ) and known.between(20_000, 60_000).all():
        return (
            pd.to_datetime(column, unit="D", origin="1899-12-30")
            .dt.round("s")
            .astype(str)
        )
    if chosen and known.isin(range(1000, 3000)).all():
        return known.astype(int).astype(str).reindex(column.index) + "-01"
    return None


def _part(frame: pd.DataFrame, part: str) -> pd.Series | None:
    """The column that is named as this part of a time and has values to match."""
    names, allowed = _PARTS[part]
    for name in frame.columns:
        if re.fullmatch(names, name, re.I) and frame[name].dropna().isin(allowed).all():
            return frame[name] if frame[name].count() > len(frame) / 2 else None
    return None


def _text(part: pd.Series | None, default: str = "00") -> pd.Series | str:
    return (
        default
        if part is None
        else part.map({value: f"{value:02.0f}" for value in part.dropna().unique()})
    )


def _find_date(frame: pd.DataFrame, chosen: bool) -> Found | None:
    """The dates as text. Of several columns, the first that has about as many distinct values as any."""
    found = []
    for place, name in enumerate(frame.columns):
        column = frame[name]
        if not chosen and _LABEL_NAME.fullmatch(name):
            continue
        if column.dtype.kind in "if":
            text = _numeric_dates(column, chosen and place == 0, first=place == 0)
        else:
            text = (
                column
                if _mostly(column, DATE) and not _mostly(column, _DOTTED_CLOCK)
                else None
            )
        if text is not None:
            found.append((text, [name]))
    year, month, day = (_part(frame, part) for part in ("year", "month", "day"))
    if (
        year is not None
        and month is not None
        and (day is not None or (12 * year + month).is_unique)
    ):
        used = [str(part.name) for part in (year, month, day) if part is not None]
        found.append((_text(year) + "-" + _text(month) + "-" + _text(day, "01"), used))
    distinct = [text.iloc[:2000].nunique() for text, _ in found]
    return next(
        (
            pair
            for pair, count in zip(found, distinct, strict=True)
            if count > max(distinct) / 2
        ),
        None,
    )


def _find_clock(frame: pd.DataFrame, repeated: bool) -> Found | None:
    """The time of day that goes with a date. Where dates do not repeat, sunrise or a peak's hour is a reading."""
    texts = frame.columns[[dtype.kind == "O" for dtype in frame.dtypes]]
    clocks = [
        name
        for name in texts
        if _mostly(frame[name], CLOCK) or _mostly(frame[name], _DOTTED_CLOCK)
    ]
    if (
        clocks := [
            name for name in clocks if _TIME_NAME.search(name) or name == "column_2"
        ]
        or clocks * repeated
    ):
        return frame[clocks[0]], clocks[:1]
    hour, minute, second, both = (
        _part(frame, part) for part in ("hour", "minute", "second", "hhmm")
    )
    if repeated and hour is not None:
        used = [str(part.name) for part in (hour, minute, second) if part is not None]
        return _text(hour) + ":" + _text(minute) + ":" + _text(second), used
    if repeated and both is not None:
        return _text(both // 100) + ":" + _text(both % 100), [str(both.name)]
    return None


def _chosen_date(frame: pd.DataFrame, chosen: list[str]) -> Found:
    """The dates that the user named. Naming only the year or the clock brings in the columns that go with it."""
    found, whole = (
        _find_date(frame[chosen], chosen=True),
        _find_date(frame, chosen=False),
    )
    if (
        whole
        and len(chosen) == 1
        and (chosen[0] in whole[1] or (not found and _find_clock(frame[chosen], True)))
    ):
        return whole
    if not found:
        raise InputError(
            f"Column {chosen[0]!r} holds {str(frame[chosen[0]].iloc[0])!r}, which is not a date: "
            "name another with time= (--time), or leave it out to take rows as steps."
        )
    return found


def index_by_time(
    frame: pd.DataFrame,
    time: str | Sequence[str] | None,
    dayfirst: bool | None,
    repairs: list[Finding],
) -> pd.DataFrame:
    """The frame with its time as the index, still in file order; unchanged if it has no time."""
    chosen = [
        find_column(frame, name)
        for name in ([time] if isinstance(time, str) else time or [])
        if name
    ]
    found = (
        _chosen_date(frame, chosen)
        if chosen
        else _find_date(frame, chosen=False)
        if time is None
        else None
    )
    if not found:
        return frame
    text, used = found
    stamps = [DATE.fullmatch(cell.strip()) for cell in _sample(text).dropna()]
    if all(re.fullmatch(_MIDNIGHT, stamp[2] or "") for stamp in stamps if stamp):
        others = (frame[chosen] if len(chosen) > 1 else frame).drop(
            columns=used, errors="ignore"
        )
        if clock := _find_clock(
            others,
            repeated=len(chosen) > 1
            or len(text) == 1
            or not text.iloc[:2000].is_unique,
        ):
            dates = {
                cell: re.sub(rf"\s+{_MIDNIGHT}$", "", cell).strip() + " "
                for cell in text.dropna().unique()
            }
            text, used = text.map(dates) + clock[0], used + clock[1]
        elif not chosen and len(text) > 1 and text.nunique() == 1:
            return frame  # the date of the export, not of the rows
    times = parse_stamps(used[0], np.asarray(text, object), dayfirst)
    if (
        not re.fullmatch(r"\d{4}-\d\d-\d\d[ \d:]*", sample := text.iloc[-1])
        or len(used) > 1
    ):
        repairs.append(
            (
                " + ".join(used),
                f"times written like {sample}",
                len(times),
                f"read as {times[-1]}",
            )
        )
    return frame.drop(columns=used).set_axis(
        times.rename(used[0] if len(used) == 1 else "time")
    )
