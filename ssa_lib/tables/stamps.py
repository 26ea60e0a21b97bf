"""Dates and clock times as people write them. The order of day and month is decided once for a whole column."""

import re
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError

_MONTHS = "jan|ene feb|fév mar|mär|mrz apr|avr|abr may|mai jun|juin jul|juil aug|aoû|ago sep oct|okt nov dec|dez|déc|dic"
_MONTH = rf"(?:{_MONTHS.replace(' ', '|')})[a-zéû]{{0,6}}\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:星期|周)."
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|\d{4} ?年(?: ?\d\d? ?月(?: ?\d\d? ?[日号]?)?)?"
    r"|(?:1[6-9]|2[01])\d\d(?:[01]\d[0-3]\d|[-/m]\d\d?|[- ]?q[1-4]|-?w\d\d)|\d\d?[-/]\d{4}|q[1-4][- ]\d{4}"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*)?{_MONTH}[-/ ]*\d{{1,4}}(?:(?:st|nd|rd|th)?,? \d{{4}}|[-/]\d{{2,4}})?"
)
CLOCK = re.compile(
    r"(?P<early>[上下]午)? ?(?P<h>\d\d?)(?:[:时点] ?(?:(?P<m>\d\d?)(?:[:分](?:(?P<s>\d\d?(?:[.,]\d+)?)秒?)?)?)?"
    r"|(?= ?[ap]m))"
    r" ?(?P<late>[ap]\.?m\.?)? ?(?P<zone>z|utc|gmt)?(?:(?P<sign>[+-])(?P<zh>\d\d?):?(?P<zm>\d\d)?| ?[a-z]{3,4}| - .*)?",
    re.I,
)
DATE = re.compile(
    rf"(?:(?:{_WEEKDAY}),? )?({_DAY})(?: ?(?:{_WEEKDAY}))?"
    r"(?:(?:,? +|[t_:]|(?<=日))(\d\d?(?:\b|[时点\dap]).*|[上下]午.*))?",
    re.I,
)
_SPLIT = re.compile(
    r"(\S{6,10})[ T](\d\d?:.*)"
)  # the commonest shape, which is quicker to cut than to match


def _date(text: str, order: str) -> date | None:
    """The date, reading `order` ("dmy", "mdy" or "ymd") only where the text itself leaves it open."""
    found = DATE.fullmatch(text)
    if not found:
        return None
    text = found[1].lower()
    parts = re.findall(r"\d+", text)
    parts = [text[:4], text[4:6], text[6:]] if text.isdigit() else parts
    named = [
        place
        for place, month in enumerate(_MONTHS.split(), 1)
        if re.search(month, text)
    ]
    if len(parts[0]) == 4:
        fields = "yd" if named else "ymd"
    else:
        fields = ("dy" if named else order if len(parts) == 3 else "my")[-len(parts) :]
    value = {"m": named[0] if named else 1, "d": 1} | dict(
        zip(fields, map(int, parts), strict=False)
    )
    year = value["y"] + (len(parts[fields.index("y")]) <= 2) * (
        2000 if value["y"] < 69 else 1900
    )
    with suppress(ValueError):
        if "w" in text:
            return date.fromisocalendar(year, value["m"], 1)
        return date(year, 3 * value["m"] - 2 if "q" in text else value["m"], value["d"])
    return None


def _unreadable(
    name: str, cell: object, rule: str = "is not a time like the others"
) -> InputError:
    return InputError(
        f"{cell!r} in column {name!r} {rule}: correct it, or name the time column with time= (--time)."
    )


def _dates(name: str, cells: list[str], dayfirst: bool | None) -> np.ndarray:
    """Distinct dates, in the one order of day, month and year that fits them all."""
    open_ = [
        found.groups()
        for cell in cells
        if (found := re.search(r"(?<!\d)(\d\d?)[-/.](\d\d?)[-/.](\d+)", cell))
    ]
    orders = (
        ["dmy", "mdy"] if dayfirst is None and open_ else ["dmy" if dayfirst else "mdy"]
    )
    if open_ and dayfirst is None and all(len(parts[2]) <= 2 for parts in open_):
        first, _, last = (len(set(field)) for field in zip(*open_, strict=True))
        orders += ["ymd"] * (last > first)
    readings = {
        order: np.array([_date(cell, order) for cell in cells], "M8[D]")
        for order in orders
    }
    fits = [days for days in readings.values() if not np.isnat(days).any()]
    if not fits:
        bad = min((np.isnat(days) for days in readings.values()), key=np.sum)
        rule = "is not a date" + f" with the {'day' if dayfirst else 'month'} first" * (
            dayfirst is not None
        )
        raise _unreadable(
            name, cells[bad.argmax()], rule + " like the others" * (dayfirst is None)
        )
    if (
        len(fits) > 1 and len(cells) > 12
    ):  # an unbroken run of more than twelve days or months has one reading
        runs = [
            days
            for days in fits
            if any(
                (np.diff(np.sort(days).astype(f"M8[{u}]")).astype(int) == 1).all()
                for u in "DM"
            )
        ]
        fits = runs or fits
    for other in fits[1:]:
        if (other != fits[0]).any():
            place = (other != fits[0]).argmax()
            raise InputError(
                f"{cells[place]!r} in column {name!r} may be {fits[0][place]} or {other[place]}, and no row tells "
                "which: give dayfirst=True (--dayfirst) or dayfirst=False (--monthfirst), or write YYYY-MM-DD."
            )
    return fits[0]


def _clock(name: str, text: str) -> tuple[float, float]:
    """Seconds since midnight, and the offset from UTC in seconds or NaN."""
    text = re.sub(
        r"^(\d\d)\.?(\d\d)\.?(\d\d)?(?=$|[Z+-])",
        lambda m: ":".join(m.groups("00")),
        text.strip() or "0",
    )
    clock = CLOCK.fullmatch(text + ":00" * text.isdigit())
    if not clock:
        raise _unreadable(name, text)
    hour, minute, second = (
        float((clock[part] or "0").replace(",", ".")) for part in "hms"
    )
    if half := clock["early"] or clock["late"]:
        hour = hour % 12 + 12 * (half[0] in "pP下" or hour > 12)
    if minute > 59 or second >= 61 or hour + minute / 60 > 24:
        raise _unreadable(name, text)
    offset = 0 if clock["zone"] else np.nan
    if clock["sign"]:
        offset = int(clock["sign"] + "1") * (
            3600 * int(clock["zh"]) + 60 * int(clock["zm"] or 0)
        )
    return 3600 * hour + 60 * minute + second, offset


def parse_stamps(
    name: str, cells: np.ndarray, dayfirst: bool | None
) -> pd.DatetimeIndex:
    """Times from text. Several offsets give UTC, except in a daily series, which keeps its local dates."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d([ T][\d:.]+Z?)?", str(cells[0])):
        with suppress(ValueError):
            times = pd.to_datetime(cells, format="ISO8601", cache=False)
            if not times.hasnans:
                return times
    if (blank := pd.isna(cells)).any():
        raise InputError(
            f"Row {blank.argmax() + 1} has readings but no time in column {name!r}: "
            "every row needs one, so fill it, or give time= (--time) another column, or '' to take rows as steps."
        )
    days, clocks = [], []
    for cell in cells:
        parts = _SPLIT.fullmatch(cell) or DATE.fullmatch(cell.strip())
        if not parts:
            raise _unreadable(name, cell)
        days.append(parts[1])
        clocks.append(parts[2] or "")
    (day_codes, day_texts), (clock_codes, clock_texts) = (
        pd.factorize(np.array(x, object)) for x in (days, clocks)
    )
    seconds, offsets = np.array([_clock(name, text) for text in clock_texts]).T
    dates = _dates(name, day_texts.tolist(), dayfirst)[day_codes]
    local = pd.DatetimeIndex(
        dates + np.rint(seconds * 1e6).astype("m8[us]")[clock_codes]
    )
    distinct = np.unique(offsets)
    if (
        np.isnan(distinct).all() or distinct[0] + 6 * 3600 <= distinct[-1] <= 0
    ):  # 08:00-09:00 is an interval
        return local
    if np.isnan(distinct).any() or len(distinct) > 4:
        odd = cells[np.nan_to_num(offsets, nan=np.inf)[clock_codes].argmax()]
        raise _unreadable(name, odd, "does not have an offset from UTC like the others")
    if len(distinct) == 1:
        return local.tz_localize(int(distinct[0]) or "UTC")
    if np.ptp(seconds) == 0:
        return local
    return (local - offsets.astype("m8[s]")[clock_codes]).tz_localize("UTC")
