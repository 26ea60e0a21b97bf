"""When forecasts are issued, and which steps they cover.

    last reading   issued     gap       horizon
       08:00       09:00   09:00–23:00  00:00–23:00

The models forecast every step up to the end of the horizon. Only the steps after the
gap are scored and handed over.
"""

import math
from dataclasses import dataclass, replace
from datetime import time
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError, require_count
from ssa_lib.tables import Grid

_DAY = pd.Timedelta(days=1)
_LOOKED_AROUND = 3 * _DAY  # from the day before a reading to the next day's issue


def _time_of_day(issued_at: Any) -> time:
    """Text such as "9:00", or a `datetime.time`."""
    text = str(issued_at).strip()
    hour, colon, rest = text.partition(":")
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


@dataclass
class Schedule:
    """`Forecaster` documents these."""

    horizon: int
    gap: int = 0
    issued_at: str | None = None  # None issues a forecast after every reading

    @classmethod
    def of(cls, settings: Any) -> Self:
        """The schedule among a forecaster's arguments, checked."""
        require_count("horizon", settings.horizon)
        require_count("gap", settings.gap, least=0)
        schedule = cls(settings.horizon, settings.gap)
        if settings.issued_at is not None:
            schedule.issued_at = _time_of_day(settings.issued_at).isoformat()
        return schedule

    @property
    def furthest(self) -> int:
        """The last step ahead."""
        return self.gap + self.horizon

    def __str__(self) -> str:
        after = f" after gap={self.gap}" if self.gap else ""
        return f"horizon={self.horizon}{after}"

    def require_fit_for(self, grid: Grid) -> None:
        """A time of day picks one of a day's rows, so a day must have several."""
        if self.issued_at and not 0 < (grid.seconds or 0) < _DAY.total_seconds():
            raise InputError(
                f"issued_at needs times with several rows a day, but the step is "
                f"{grid}: leave it out, and count the steps to skip with gap."
            )

    def issues_from(self, steps: pd.Index, grid: Grid) -> np.ndarray:
        """Whether each step is the last that has ended when a forecast is issued.

        A reading stamped 08:00 covers the hour to 09:00.
        """
        if self.issued_at is None:
            return np.ones(len(steps), bool)
        ends = steps.tz_localize(None) + pd.Timedelta(seconds=grid.seconds)
        day_of_next_issue = (ends - pd.Timedelta(self.issued_at)).ceil("D")
        return np.append(day_of_next_issue[1:] > day_of_next_issue[:-1], False)

    def covered(self, last: Any, grid: Grid) -> pd.Index:
        """The times of the forecast that follows the `last` reading.

        With `issued_at` that is the forecast of the reading's own day or, if its times
        have begun, the next. So a late or an early reading does not move them. They go
        by the clock, and a day on which it changes has 23 or 25 hours.
        """
        if self.issued_at is None:
            return grid.after(last, self.furthest)[self.gap :]
        n_steps = math.ceil(_LOOKED_AROUND.total_seconds() / (grid.seconds or 1))
        n_steps += self.furthest
        now = last.tz_localize(None)
        on_the_clock = replace(grid, zone=None, origin=now.value // 1000)
        steps = on_the_clock.after(now - _DAY, n_steps)
        origins = np.flatnonzero(self.issues_from(steps, grid)[: -self.furthest])
        is_due = steps[origins] >= now.normalize()
        is_due &= steps[origins + self.gap + 1] > now
        origin = origins[is_due][0]

        coming = grid.after(last, n_steps)
        clock = coming.tz_localize(None)
        first = steps[origin + self.gap + 1]
        return coming[(first <= clock) & (clock <= steps[origin + self.furthest])]

    def coming(self, last: Any, grid: Grid) -> pd.Index:
        """The times after the `last` reading that the models, or the forecast, span."""
        times = grid.after(last, self.furthest)
        end = self.covered(last, grid)[-1]
        while times[-1] < end:
            times = grid.after(last, len(times) + 1)
        return times
