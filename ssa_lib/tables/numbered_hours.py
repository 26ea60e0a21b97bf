"""Hours up to 25 and half hours up to 50, on the days when the clocks change.

Each is stamped at its end, and at 24:00 if that is later. Until the zone is known,
the column `OVERTIME` holds what is left over.
"""

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import columns_of_kind

OVERTIME = "\0overtime"  # no name in a file has this first character
MOMENT = pd.Timedelta(1, "us")
HOUR = pd.Timedelta(hours=1)
DAY = pd.Timedelta(days=1)
# A reading in the wrong hour is a spike. Noise does not make a day so much rougher.
ROUGHER = 4
# One for each date on which a market that numbers its hours puts the clocks forward
MARKET_ZONES = (
    "Europe/London",
    "America/New_York",
    "Australia/Sydney",
    "Pacific/Auckland",
)


def _first_pass(clock: pd.DatetimeIndex, zone: str, skipped: str) -> pd.DatetimeIndex:
    summer_time = np.ones(len(clock), bool)
    return clock.tz_localize(zone, ambiguous=summer_time, nonexistent=skipped)


def require_no_short_day(ends: pd.DatetimeIndex) -> None:
    """With no zone, refuse a day that lacks just its last hour as clocks go forward.

    Its steps were counted, so after the change each would be stamped an hour early.
    """
    ends = ends.unique()
    days = (ends - MOMENT).normalize()
    lengths = pd.Series(ends - days).groupby(days).max()
    if (lengths == DAY).mean() < 1 / 2:
        return  # other days end early too
    lengths = lengths.iloc[:-1]  # the last day may only be unfinished
    short = lengths.index[lengths == DAY - HOUR]
    for zone in MARKET_ZONES:
        starts = _first_pass(short, zone, "shift_forward")
        changed = short[_first_pass(short + DAY, zone, "shift_forward") - starts < DAY]
        if len(changed):
            raise InputError(
                f"The numbered steps of {changed[0].date()} end an hour early, as they "
                "do where clocks go forward on that day: give timezone= (--timezone), "
                f"such as {zone!r}, or 'UTC' if the clock never changes."
            )


def _roughness(readings: pd.DataFrame, times: pd.DatetimeIndex) -> pd.Series:
    """The squared bends of each column, with its rows at these times."""
    in_order = readings.iloc[times.argsort()].astype(float)
    return (in_order.diff().diff() ** 2).sum()


def _clearly_smoother(
    readings: pd.DataFrame, times: pd.DatetimeIndex, others: pd.DatetimeIndex
) -> bool:
    """Whether every column that varies says so."""
    own = _roughness(readings, times)
    other = _roughness(readings, others)
    varies = own + other > 0
    return bool(varies.any() and (ROUGHER * own < other)[varies].all())


def numberings(
    frame: pd.DataFrame, zone: str, hour_25: str | None
) -> list[pd.DatetimeIndex]:
    """The instants by each numbering that these rows may have, the likeliest first.

    Some markets count the day's hours, and others give 25 to the repeated hour.
    """
    clock = frame.index
    overtime = frame[OVERTIME].to_numpy()
    days = (clock - MOMENT).normalize()
    starts = _first_pass(days, zone, "shift_forward")
    ends = _first_pass(days + DAY, zone, "shift_forward")
    counted = starts + (clock - days) + overtime
    counted = counted.where(counted <= ends).rename(clock.name)
    late = overtime > pd.Timedelta(0)
    if clock.minute.to_numpy().any() or not late.any() or counted[late].hasnans:
        return [counted]

    by_clock = pd.Series(_first_pass(clock - MOMENT, zone, "NaT") + MOMENT)
    for start in starts[late].unique():
        hours = pd.date_range(start, start + DAY, freq="h")
        second_pass = hours[hours.tz_localize(None).duplicated()]
        by_clock[late & (starts == start)] = second_pass.min() + HOUR
    repeated = pd.DatetimeIndex(by_clock, name=clock.name)
    if hour_25:
        return [repeated if hour_25 == "repeated" else counted]
    if (by_clock.diff()[late] == HOUR).any():  # 1, 2, 25, 3
        return [repeated, counted]
    has_short_day = counted.hasnans or repeated.hasnans
    if has_short_day or repeated.equals(counted):
        return [counted, repeated]
    long_day = days.isin(days[late])
    readings = frame.loc[long_day, columns_of_kind(frame, "iuf")]
    for times, others in (counted, repeated), (repeated, counted):
        if _clearly_smoother(readings, times[long_day], others[long_day]):
            return [times]
    raise InputError(
        f"Hour 25 of {days[late][0].date()} may be the repeated hour or the day's "
        "last, and neither a spring day nor the readings tell which: "
        "give hour_25='repeated' or 'last' (--hour-25), give time= (--time) a column "
        "in UTC, or number that day's hours 1, 2, 2, 3 and so on, in their order."
    )
