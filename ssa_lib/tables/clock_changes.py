"""Local clock times as instants, through the skipped and the repeated hour."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import columns_of_kind
from ssa_lib.tables.numbered_hours import DAY, HOUR, MOMENT, OVERTIME, numberings
from ssa_lib.tables.repairs import copied_rows

_HOURS_IN_A_SHORT_DAY = 23


def _second_pass(repeatable: pd.DatetimeIndex) -> np.ndarray:
    """Which of these times, all in hours that repeat, come after the clock's turn."""
    second = repeatable.duplicated()
    days = repeatable.normalize()
    for day in days.unique():
        rows = np.flatnonzero(days == day)
        turns = np.flatnonzero(np.diff(repeatable[rows].asi8) <= 0)
        if len(turns) == 1:  # with more, the rows are sorted by the clock
            second[rows[turns[0] + 1 :]] = True
    return second


def _in_repeated_hour(clock: pd.DatetimeIndex, zone: str) -> np.ndarray:
    return clock.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna()


def _as_shown(clock: pd.DatetimeIndex, zone: str) -> pd.DatetimeIndex:
    """The instants at which the clock showed these times, or NaT if it never did."""
    repeatable = _in_repeated_hour(clock, zone)
    first_pass = np.ones(len(clock), bool)
    first_pass[repeatable] = ~_second_pass(clock[repeatable])
    # Rows that start in that hour and go straight on from it have only its second pass.
    n_leading = repeatable.argmin()
    if n_leading and first_pass[:n_leading].all():
        steps = clock[n_leading - 1 : n_leading + 2].diff()[1:]
        first_pass[:n_leading] = steps.max() > HOUR
    return clock.tz_localize(zone, ambiguous=first_pass, nonexistent="NaT")


def _as_counted(clock: pd.DatetimeIndex, zone: str, read: np.ndarray) -> pd.Index:
    """For hours that are numbered through the day, as from 1 to 23 in spring.

    If a short or long day has one reading for each of its steps, they are those steps.
    """
    instants = pd.Series(_as_shown(clock, zone))
    step = clock.unique().sort_values().diff().median()
    days = (clock - MOMENT).normalize()
    for day in days.unique():
        bounds = pd.DatetimeIndex([day, day + DAY])
        start, end = _as_shown(bounds, zone)
        if end - start == DAY:
            continue
        rows = np.flatnonzero((days == day) & read)
        rows = rows[clock[rows].argsort(kind="stable")]
        if len(rows) * step == end - start:
            instants[days == day] = pd.NaT
            instants.iloc[rows] = pd.date_range(start + step, end, freq=step)
    return pd.Index(instants, name=clock.name)


def _conventions(
    clock: pd.DatetimeIndex, zone: str, read: np.ndarray
) -> Iterator[pd.DatetimeIndex]:
    """The instants by each way of stamping readings, the commonest first."""
    yield _as_shown(clock, zone)
    # An hour-ending stamp follows the clock that ran during its hour.
    yield _as_shown(clock - MOMENT, zone) + MOMENT
    yield _as_counted(clock, zone, read)


def _numbered(
    frame: pd.DataFrame, zone: str, hour_25: str | None, read: np.ndarray
) -> list[pd.DatetimeIndex]:
    """The conventions for numbered hours. A part of a day may not show its own."""
    clock = frame.index
    numbered = numberings(frame, zone, hour_25)
    in_hours_from_1 = (clock.hour == 1).any() and not clock.minute.to_numpy().any()
    if frame[OVERTIME].to_numpy().any() or not in_hours_from_1:
        return numbered
    (counted,) = numbered
    by_clock = []
    for shown in _conventions(clock, zone, read):  # the last is slow, and seldom needed
        by_clock.append(shown)
        if not _n_faults(shown, read):
            break
    if _n_faults(counted, read) or _n_faults(shown, read):
        return [*by_clock, counted]

    days = (clock - MOMENT).normalize()
    hours = days.value_counts()[days[[0, -1]]]
    is_cut = days.isin(hours.index[hours < _HOURS_IN_A_SHORT_DAY])
    in_doubt = is_cut & (abs(counted - shown) > MOMENT)
    if in_doubt.any() and hour_25 is None:
        raise InputError(
            f"The clocks change on {days[in_doubt][0].date()}, and the file has too "
            "little of that day to show how its hours are numbered: give whole days, "
            "or hour_25='last' (--hour-25) if they count from 1 to 23 or 25, and "
            "'repeated' if they follow the clock."
        )
    return [shown.where(~in_doubt, counted) if hour_25 == "last" else shown]


def _n_faults(times: pd.DatetimeIndex, read: np.ndarray) -> int:
    """Readings at a time that never was, or at one that another row has."""
    return int((times.isna() & read).sum() + times.dropna().duplicated().sum())


def have_readings(frame: pd.DataFrame) -> np.ndarray:
    """Which rows have a number or, in a table with none, any cell."""
    numbers = frame[columns_of_kind(frame, "iuf")]
    return (numbers if numbers.shape[1] else frame).notna().any(axis=1).to_numpy()


def instants(frame: pd.DataFrame, zone: str, hour_25: str | None) -> pd.DatetimeIndex:
    """The times of rows that are oldest first. A blank row's skipped time is NaT."""
    clock = frame.index
    try:
        clock[:1].tz_localize(None).tz_localize("UTC").tz_convert(zone)
    except (ValueError, KeyError, TypeError, OSError) as error:
        raise InputError(
            f"timezone={zone!r} (--timezone) is not known: "
            "give a name such as 'Europe/Berlin'."
        ) from error
    if clock.tz:
        return clock.tz_convert(zone)

    read = have_readings(frame)
    conventions: Iterable[pd.DatetimeIndex] = _conventions(clock, zone, read)
    if OVERTIME in frame:
        conventions = _numbered(frame, zone, hour_25, read)
    attempts = []
    for times in conventions:
        faults = _n_faults(times, read)
        if not faults:
            return times
        attempts.append((faults, times))
    _, times = min(attempts, key=lambda attempt: attempt[0])
    _require_fit(frame, times, zone, read)
    return times


def _require_fit(
    frame: pd.DataFrame, times: pd.DatetimeIndex, zone: str, read: np.ndarray
) -> None:
    skipped = times.isna() & read
    if skipped.any():
        raise InputError(
            f"The time {frame.index[skipped.argmax()]} has readings, but the clocks "
            f"of {zone} skip it: give the clock's own timezone= (--timezone), "
            "or none if it keeps the same time all year."
        )
    surplus = times.duplicated() & ~copied_rows(frame.set_axis(times))
    surplus &= _in_repeated_hour(times.tz_localize(None), zone) & times.notna()
    if surplus.any():
        raise InputError(
            f"The time {frame.index[surplus.argmax()]} has more than two rows, and the "
            f"clocks of {zone} show it twice: keep one series with where= (--where), "
            "or write each time with its offset from UTC."
        )
