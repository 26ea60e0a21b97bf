"""When forecasts are issued, and which steps they cover.

    last reading   issued     gap       horizon
       08:00       09:00   09:00–23:00  00:00–23:00

The models forecast every step up to the end of the horizon. Only the steps after the
gap are scored and handed over.
"""

import math
from dataclasses import dataclass, replace
from datetime import date, time
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError, require_count
from ssa_lib.tables import Grid

_DAY = pd.Timedelta(days=1)
_LOOKED_AROUND = 9 * _DAY  # a whole week, and a day on each side
_LATEST_READING = 3 * _DAY  # before an issue: a feed that stopped for the weekend
_NANOSECONDS_A_TICK = 1000


def _time_of_day(issued_at: Any) -> time:
    """Text such as "9:00", or a `datetime.time`."""
    text = str(issued_at).strip()
    hour, _, rest = text.partition(":")
    try:
        moment = time.fromisoformat(f"{hour:0>2}:{rest}")
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo:
        raise InputError(
            f"issued_at={issued_at!r} is not allowed: "
            "give a time of day on the table's clock, such as '09:00'."
        )
    return moment


def iso_time(name: str, value: Any) -> pd.Timestamp:
    """Only the order year, month, day is read, since 01/02/2020 has two meanings."""
    moment = pd.NaT
    if isinstance(value, str | date | np.datetime64):
        moment = pd.to_datetime(str(value), format="ISO8601", errors="coerce")
    if moment is pd.NaT:
        raise InputError(
            f"{name}={value!r} is not allowed: give a date on the table's clock, "
            "such as '2012-10-28'."
        )
    return moment


@dataclass
class Schedule:
    """`Forecaster` documents these."""

    horizon: int
    gap: int = 0
    issued_at: str | None = None  # None issues a forecast after every reading
    issued_on: Any = None  # a day, for one call of `predict`

    @classmethod
    def of(cls, settings: Any) -> Self:
        """The schedule among a forecaster's arguments, checked."""
        require_count("horizon", settings.horizon)
        require_count("gap", settings.gap, least=0)
        schedule = cls(settings.horizon, settings.gap)
        if settings.issued_at is not None:
            schedule.issued_at = _time_of_day(settings.issued_at).isoformat()
        return schedule

    def on(self, day: Any) -> Self:
        """The same, but for the forecast that is issued on that day."""
        if self.issued_at is None:
            raise InputError(
                f"issued_on={day!r} picks one of the daily forecasts, and this model "
                "has no issued_at: leave it out."
            )
        moment = iso_time("issued_on", day)
        return replace(self, issued_on=moment.tz_localize(None).normalize())

    @property
    def furthest(self) -> int:
        """The last step ahead."""
        return self.gap + self.horizon

    def __str__(self) -> str:
        after = f" after gap={self.gap}" if self.gap else ""
        return f"horizon={self.horizon}{after}"

    def require_fit_for(self, grid: Grid, start: Any) -> None:
        """A day must have several rows, and the gap must end at one time of day."""
        if self.issued_at is None:
            return
        if not 0 < (grid.seconds or 0) < _DAY.total_seconds():
            raise InputError(
                f"issued_at needs times with several rows a day, but the step is "
                f"{grid}: leave it out, and count the steps to skip with gap."
            )
        if grid.closing:
            steps, origins = self._issues_after(start.tz_localize(None), grid)
            firsts = sorted(set(steps[origins + self.gap + 1].strftime("%H:%M")))
            if len(firsts) > 1:
                raise InputError(
                    f"With gap={self.gap}, the forecasts would start at {firsts[0]} or "
                    f"at {firsts[-1]}, since some days have fewer open hours: give "
                    "every open day the same hours, with 0 for those that are closed."
                )

    def issues_from(self, steps: pd.Index, grid: Grid) -> np.ndarray:
        """Whether each step is the last that has ended when a forecast is issued.

        A reading stamped 08:00 covers the hour to 09:00.
        """
        if self.issued_at is None:
            return np.ones(len(steps), bool)
        starts = steps.tz_localize(None)
        days = starts.normalize()
        next_issue = self._day_of_next_issue(starts, grid)
        # Of the issues before the next step ends, one must be on a day that is open.
        on_its_day = next_issue[:-1] == days[:-1]
        on_the_next = next_issue[1:] - _DAY == days[1:]
        is_last = next_issue[1:] > next_issue[:-1]
        return np.append(is_last & (on_its_day | on_the_next), False)

    def _day_of_next_issue(self, starts: pd.Index, grid: Grid) -> pd.Index:
        ends = starts + pd.Timedelta(seconds=grid.seconds)
        return (ends - pd.Timedelta(self.issued_at)).ceil("D")

    def _issues_after(
        self, now: pd.Timestamp, grid: Grid
    ) -> tuple[pd.Index, np.ndarray]:
        """Over a week of steps on the clock from the day before, and their origins."""
        n_steps = math.ceil(_LOOKED_AROUND.total_seconds() / (grid.seconds or 1))
        on_the_clock = replace(grid, zone=None, origin=now.value // _NANOSECONDS_A_TICK)
        steps = on_the_clock.after(now - _DAY, n_steps + self.furthest)
        return steps, np.flatnonzero(self.issues_from(steps, grid)[: -self.furthest])

    def covered(self, last: Any, grid: Grid) -> pd.Index:
        """The times of the forecast that follows the `last` reading.

        With `issued_at` that is the forecast `issued_on` a day. By default it is that
        of the reading's own day or, if its times have begun, the next. They go by the
        clock, and a day on which it changes has 23 or 25 hours.
        """
        if self.issued_at is None:
            return grid.after(last, self.furthest)[self.gap :]
        now = last.tz_localize(None)
        steps, origins = self._issues_after(now, grid)
        is_due = steps[origins] >= now.normalize()
        if self.issued_on is not None:
            is_due = self._day_of_next_issue(steps[origins], grid) <= self.issued_on
            is_due &= self._day_of_next_issue(steps[origins + 1], grid) > self.issued_on
            is_due &= self.issued_on - now <= _LATEST_READING
        is_due &= steps[origins + self.gap + 1] > now
        if not is_due.any():
            raise InputError(
                f"No forecast can be issued on {self.issued_on:%Y-%m-%d} from readings "
                f"that end at {last}: its day must be an open one, its times still to "
                f"come, and the readings at most {_LATEST_READING.days} days old."
            )
        origin = origins[is_due][0]

        coming = grid.after(last, len(steps))
        clock = coming.tz_localize(None)
        first = steps[origin + self.gap + 1]
        return coming[(first <= clock) & (clock <= steps[origin + self.furthest])]

    def coming(self, last: Any, grid: Grid) -> pd.Index:
        """The times after the `last` reading that the models, or the forecast, span."""
        end = self.covered(last, grid)[-1]
        times = grid.after(last, self.furthest)
        while times[-1] < end:
            times = grid.after(last, 2 * len(times))
        return times[: max(self.furthest, times.get_loc(end) + 1)]
