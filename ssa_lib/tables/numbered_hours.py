"""Hours up to 25 and half hours up to 50, on the days when the clocks change.

Each is stamped at its end, and at 24:00 if that is later. Until the zone is known,
the column `OVERTIME` holds what is left over.
"""

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError

OVERTIME = "\0overtime"  # no name in a file has this first character
MOMENT = pd.Timedelta(1, "us")
HOUR = pd.Timedelta(hours=1)
DAY = pd.Timedelta(days=1)
# California's market gives the number 25 to the repeated hour, and not to the last.
CALIFORNIA = ("America/Los_Angeles", "US/Pacific", "PST8PDT")


def _first_pass(clock: pd.DatetimeIndex, zone: str, skipped: str) -> pd.DatetimeIndex:
    summer_time = np.ones(len(clock), bool)
    return clock.tz_localize(zone, ambiguous=summer_time, nonexistent=skipped)


def numberings(
    clock: pd.DatetimeIndex, overtime: np.ndarray, zone: str
) -> list[pd.DatetimeIndex]:
    """The instants by each numbering that these rows may have, the likeliest first."""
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
    if (by_clock.diff()[late] == HOUR).any():  # 1, 2, 25, 3
        return [repeated, counted]
    has_short_day = counted.hasnans or repeated.hasnans
    if zone in CALIFORNIA and not has_short_day:
        raise InputError(
            f"Hour 25 of {days[late][0].date()} may be the repeated hour or the day's "
            "last, and no spring day tells which: give time= (--time) a column in "
            "UTC, or number that day's hours 1, 2, 2, 3 and so on, in their order."
        )
    return [counted, repeated]
